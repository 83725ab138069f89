"""YAML as a tree of values that know their line, and keep each scalar's text as it was written.

The tree is built from libyaml's events. PyYAML's own composer recurses in C, which deep nesting can crash,
and sets no bound on what aliases expand to.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from attrs import define, evolve

from yksched.errors import InputError, Problem
from yksched.files import MIB, read_file

MAX_YAML_BYTES = 64 * MIB
MAX_DEPTH = 100
MAX_VALUES = 3_000_000
_NULLS = frozenset(("", "~", "null", "Null", "NULL"))


class YamlSyntaxError(InputError):
    """The file is text, but not YAML."""


@define(eq=False, weakref_slot=False, getstate_setstate=False)
class Value:
    data: str | list[Value] | dict[str, Value] | None
    line: int
    style: str = ""  # Empty for a plain scalar; otherwise its quote or block sign.
    repeats: tuple[tuple[str, int], ...] = ()  # Keys that a mapping has more than once, with their lines.

    def get(self, key: str) -> Value | None:
        """The value under a key, unless it is null or this is no mapping."""
        value = self.data.get(key) if isinstance(self.data, dict) else None
        return None if value is None or value.data is None else value

    def line_of(self, *keys: str) -> int:
        """The line of a nested key, or of the nearest one above it that exists."""
        inner = self.get(keys[0]) if keys else None
        return inner.line_of(*keys[1:]) if inner else self.line

    def bare(self) -> Any:
        """The content alone, as dicts, lists, strings and None."""
        if isinstance(self.data, dict):
            return {key: value.bare() for key, value in self.data.items()}
        return [item.bare() for item in self.data] if isinstance(self.data, list) else self.data


def read_documents(path: Path) -> list[Value]:
    return parse_documents(read_file(path, MAX_YAML_BYTES), str(path))


def parse_documents(text: bytes | str, file: str, first_line: int = 1) -> list[Value]:
    """The documents that are not empty."""
    builder = _Builder(yaml.parse(text, Loader=yaml.CSafeLoader), file, first_line)
    try:
        return [document for document in builder.documents() if document.data is not None]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + first_line if error.problem_mark else None
        cause = ", ".join(part for part in (error.problem, error.context) if part)
        cause += "; is there a tab, or a backtick?" * ("cannot start any token" in cause)
        raise YamlSyntaxError(Problem(file, f"not valid YAML: {cause}", line)) from None
    except yaml.reader.ReaderError as error:
        data = text.encode() if isinstance(text, str) else text
        line = data.count(b"\n", 0, error.position) + first_line
        raise InputError(Problem(file, f"not UTF-8 text: {error.reason}", line)) from None


class _Builder:
    def __init__(self, events: Iterator[Any], file: str, first_line: int) -> None:
        self._events = events
        self._file = file
        self._first_line = first_line
        self._anchors: dict[str, tuple[Value, int, int]] = {}  # Each with its size and its height.
        self._size = 0
        self._deepest = 0

    def documents(self) -> Iterator[Value]:
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                self._anchors.clear()
                yield self._value(next(self._events), 1)

    def _value(self, event: Any, depth: int) -> Value:
        line = event.start_mark.line + self._first_line
        kind = type(event)
        if kind is yaml.AliasEvent:
            return self._alias(event.anchor, line, depth)
        size_before, deepest_before = self._size, self._deepest
        self._deepest = 0
        self._grow(1, depth, line)
        if kind is yaml.ScalarEvent:
            style = event.style or ("'" if event.tag == "tag:yaml.org,2002:str" else "")
            value = Value(None if not style and event.value in _NULLS else event.value, line, style)
        elif kind is yaml.SequenceStartEvent:
            value = Value([self._value(item, depth + 1) for item in self._until(yaml.SequenceEndEvent)], line)
        else:
            value = self._mapping(line, depth)
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - size_before, self._deepest - depth
        self._deepest = max(self._deepest, deepest_before)
        return value

    def _until(self, end: type) -> Iterator[Any]:
        while type(event := next(self._events)) is not end:
            yield event

    def _alias(self, anchor: str, line: int, depth: int) -> Value:
        if anchor not in self._anchors:
            raise self._error(f"the alias *{anchor} has no complete anchor above it", line)
        value, size, height = self._anchors[anchor]
        self._grow(size, depth + height, line)
        return evolve(value, line=line)

    def _mapping(self, line: int, depth: int) -> Value:
        entries: dict[str, Value] = {}
        merged: dict[str, Value] = {}
        repeats = []
        for event in self._until(yaml.MappingEndEvent):
            key, value = self._value(event, depth + 1), self._value(next(self._events), depth + 1)
            if not isinstance(key.data, str | None):
                raise self._error("a key must be plain text; is this a template that was not filled in?", key.line)
            name = getattr(event, "value", key.data) or ""
            if name == "<<" and not key.style:
                merged = self._merged(value) | merged
                continue
            if name in entries:
                repeats.append((name, key.line))
            if not isinstance(value.data, str):
                value.line = key.line
            entries[name] = value
        return Value(merged | entries if merged else entries, line, repeats=tuple(repeats))

    def _merged(self, value: Value) -> dict[str, Value]:
        merged: dict[str, Value] = {}
        for source in value.data if isinstance(value.data, list) else [value]:
            if not isinstance(source.data, dict):
                raise self._error("only mappings can be merged with <<", source.line)
            merged = source.data | merged
        return merged

    def _grow(self, size: int, depth: int, line: int) -> None:
        self._size += size
        if depth > self._deepest:
            self._deepest = depth
        if depth > MAX_DEPTH:
            raise self._error(f"nested deeper than the limit of {MAX_DEPTH} levels", line)
        if self._size > MAX_VALUES:
            raise self._error(f"holds more than the limit of {MAX_VALUES:,} values, aliases expanded", line)

    def _error(self, cause: str, line: int) -> InputError:
        return InputError(Problem(self._file, cause, line))
