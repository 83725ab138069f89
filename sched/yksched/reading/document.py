"""YAML is read as a tree of values that know their line, and keep each scalar's text as written.

The tree is built from libyaml's events. PyYAML's own builder is not used: deep nesting can crash it, and it does not
limit what aliases expand to.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from sys import intern
from typing import Any, Final, NamedTuple

import yaml
from mypy_extensions import mypyc_attr
from yaml import AliasEvent, MappingEndEvent, ScalarEvent, SequenceEndEvent, SequenceStartEvent

from yksched.errors import InputError, Problem
from yksched.files import MIB, read_file
from yksched.reading.scalars import scalar_text
from yksched.sharing import Copyable

MAX_YAML_BYTES: Final = 64 * MIB
MAX_DEPTH: Final = 100
MAX_VALUES: Final = 6_000_000
MERGE_KEY: Final = "<<"
NO_LINE: Final = 0  # The line of a value that did not come from a file.
_NULLS: Final = frozenset(("", "~", "null", "Null", "NULL"))
_NO_BREAK_SPACE: Final = "\N{NO-BREAK SPACE}".encode()  # Text that is copied from a web page often has these.
TEXT_TAG: Final = "tag:yaml.org,2002:str"
_WHOLE_NUMBER: Final = re.compile(r"0|-?[1-9][0-9]{0,14}")  # At most 15 digits, which a float can hold exactly.

Data = dict[str, Any]
Content = str | list["Value"] | dict[str, "Value"] | None


@mypyc_attr(native_class=False)
class YamlSyntaxError(InputError):
    """The file is text, but not YAML."""


class Repeat(NamedTuple):
    """A key that appears again in the same mapping, with the line on which it does."""

    key: str
    line: int


class Value(Copyable):
    """A scalar's text, a list, a mapping or null. Under a key that is repeated, a mapping has the last value."""

    __slots__ = ("data", "line", "repeats", "style")

    def __init__(self, data: Content, line: int, style: str = "", repeats: tuple[Repeat, ...] = ()) -> None:
        self.data = data
        self.line = line
        self.style = style  # How a scalar was written: ' or " for quotes, | or > for a block. Otherwise it is empty.
        self.repeats = repeats

    def with_data(self, data: Content) -> Value:
        return Value(data, self.line, self.style, self.repeats)

    def entries(self) -> dict[str, Value]:
        """Only a mapping has any."""
        return self.data if isinstance(self.data, dict) else {}

    def get(self, key: str) -> Value | None:
        """The value under a key, unless it is null or this is no mapping."""
        value = self.entries().get(key)
        return None if value is None or value.data is None else value

    def entries_under(self, key: str) -> dict[str, Value]:
        value = self.get(key)
        return {} if value is None else value.entries()

    def line_of(self, *path: str | int) -> int:
        """The line of the value that these keys and list positions lead to, or of the last one on the way."""
        value = self
        for step in path:
            inner: dict[Any, Value] = dict(enumerate(value.data)) if isinstance(value.data, list) else value.entries()
            if step not in inner:
                break
            value = inner[step]
        return value.line

    def walk(self) -> Iterator[Value]:
        """This value and all that are inside it, in no fixed order."""
        remaining = [self]
        while remaining:
            value = remaining.pop()
            yield value
            if isinstance(value.data, dict):
                remaining.extend(value.data.values())
            elif isinstance(value.data, list):
                remaining.extend(value.data)

    def bare(self) -> Any:
        """The content alone, as dicts, lists, strings and None."""
        if isinstance(self.data, dict):
            return {key: value.bare() for key, value in self.data.items()}
        if isinstance(self.data, list):
            return [item.bare() for item in self.data]
        return self.data


def read_documents(path: Path) -> list[Value]:
    return parse_documents(read_file(path, MAX_YAML_BYTES), str(path))


def parse_documents(
    text: bytes | str, file: str, first_line: int = 1, *, as_kubectl: bool = False, keep_empty: bool = False
) -> list[Value]:
    """The documents of a YAML text. `first_line` is the line of the file at which the text begins.

    With `as_kubectl`, a merge key overrides the keys before it, as in kubectl and Helm.
    Without it, a merge key overrides no key, as in YuniKorn.
    Empty documents are left out, unless `keep_empty` is set.
    """
    if isinstance(text, str):
        text = text.encode()
    try:
        documents = list(_Builder(text, file, first_line, as_kubectl).documents())
    except yaml.MarkedYAMLError as error:
        raise YamlSyntaxError(_syntax_problem(error, text, file, first_line)) from None
    except yaml.reader.ReaderError as error:
        line = text.count(b"\n", 0, error.position) + first_line
        raise InputError(Problem(file, f"not UTF-8 text: {error.reason}", line)) from None
    return [document for document in documents if keep_empty or document.data is not None]


def _syntax_problem(error: yaml.MarkedYAMLError, text: bytes, file: str, first_line: int) -> Problem:
    line = error.problem_mark.line + first_line if error.problem_mark else None
    cause = ", ".join(part for part in (error.problem, error.context) if part)
    if "cannot start any token" in cause:
        cause += "; is there a tab, or a backtick?"
    if _NO_BREAK_SPACE in text:
        space_line = text.count(b"\n", 0, text.index(_NO_BREAK_SPACE)) + first_line
        cause += f"; line {space_line} has a no-break space, which YAML does not take for a space"
    return Problem(file, f"not valid YAML: {cause}", line)


class _Anchor(NamedTuple):
    """A value that an alias can repeat, with how many values and levels that adds."""

    value: Value
    size: int
    levels: int


class _Builder:
    """Builds the trees of one text, and refuses the text as soon as it is too large or too deep."""

    def __init__(self, text: bytes, file: str, first_line: int, as_kubectl: bool) -> None:
        self._next_event = yaml.CSafeLoader(text).get_event
        self._file = file
        self._first_line = first_line
        self._as_kubectl = as_kubectl
        self._anchors: dict[str, _Anchor] = {}
        self._size = 0  # Values so far, with the aliases expanded.
        self._deepest = 0  # The greatest depth so far. Inside a value with an anchor, only that value counts.

    def documents(self) -> Iterator[Value]:
        for event in iter(self._next_event, None):
            if isinstance(event, yaml.DocumentStartEvent):
                self._anchors.clear()
                yield self._value(self._next_event(), depth=1)

    def _value(self, event: Any, depth: int) -> Value:
        line = event.start_mark.line + self._first_line
        kind = type(event)
        if kind is AliasEvent:
            return self._alias(event.anchor, line, depth)
        if event.anchor:
            return self._anchored(event, depth)
        self._size += 1
        if depth > self._deepest or self._size > MAX_VALUES:
            self._reach(depth, line)
        if kind is ScalarEvent:
            return _scalar(event, line)
        if kind is SequenceStartEvent:
            return self._list(line, depth)
        return self._mapping(line, depth)

    def _anchored(self, event: Any, depth: int) -> Value:
        """Build a value that has an anchor, and measure it for its aliases."""
        name, event.anchor = event.anchor, None  # With the anchor removed, `_value` does not call this method again.
        size_before = self._size
        deepest_before = self._deepest
        self._deepest = 0
        value = self._value(event, depth)
        self._anchors[name] = _Anchor(value, size=self._size - size_before, levels=self._deepest - depth)
        self._deepest = max(self._deepest, deepest_before)
        return value

    def _alias(self, name: str, line: int, depth: int) -> Value:
        if name not in self._anchors:
            raise self._error(f"the alias *{name} has no complete anchor above it", line)
        anchor = self._anchors[name]
        self._size += anchor.size
        self._reach(depth + anchor.levels, line)
        return Value(anchor.value.data, line, anchor.value.style, anchor.value.repeats)

    def _list(self, line: int, depth: int) -> Value:
        items = []
        while type(event := self._next_event()) is not SequenceEndEvent:
            items.append(self._value(event, depth + 1))
        return Value(items, line)

    def _mapping(self, line: int, depth: int) -> Value:
        entries: dict[str, Value] = {}
        merges: list[dict[str, Value]] = []
        repeats = []
        event: Any
        while type(event := self._next_event()) is not MappingEndEvent:
            key_line = event.start_mark.line + self._first_line
            if type(event) is ScalarEvent and not event.anchor and event.value != MERGE_KEY:
                name, is_merge = event.value, False  # The usual key needs no `Value`. Its value checks the limits.
                self._size += 1
                value = self._value(self._next_event(), depth + 1)
            else:
                key = self._value(event, depth + 1)
                value = self._value(self._next_event(), depth + 1)
                name = key.data if isinstance(key.data, str) else self._odd_key(key, event)
                is_merge = name == MERGE_KEY and not key.style  # In quotes, << is an ordinary key.
            if is_merge:
                if merges:
                    repeats.append(Repeat(name, key_line))
                merges.append(self._merged(value))
                if self._as_kubectl:
                    entries = {each: kept for each, kept in entries.items() if each not in merges[-1]}
                continue
            if name in entries:
                repeats.append(Repeat(name, key_line))
            if not isinstance(value.data, str):
                value.line = key_line  # A message about a list or mapping points at its key.
            entries[intern(name)] = value  # A dict finds a key sooner if equal keys are one object.
        if self._as_kubectl:
            merges.reverse()  # Below, the first merge that has a key wins. For kubectl the last one must win.
        for merged in merges:
            entries = merged | entries
        return Value(entries, line, "", tuple(repeats))

    def _odd_key(self, key: Value, event: Any) -> str:
        """The name of a key that is not text. `null` stays as it was written. A list or a mapping raises an error."""
        if key.data is None:
            return getattr(event, "value", "")
        cause = "a key must be plain text; is this a template that was not filled in?"
        raise YamlSyntaxError(Problem(self._file, cause, key.line))

    def _merged(self, value: Value) -> dict[str, Value]:
        """The entries that one merge key brings. In a list of mappings, the first that has a key wins."""
        sources = value.data if isinstance(value.data, list) else [value]
        merged: dict[str, Value] = {}
        for source in sources:
            if not isinstance(source.data, dict):
                raise self._error("only mappings can be merged with <<", source.line)
            merged = source.data | merged
        return merged

    def _reach(self, depth: int, line: int) -> None:
        """Note that a value lies at this depth, and check both limits."""
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            raise self._error(f"nested deeper than the limit of {MAX_DEPTH} levels", line)
        if self._size > MAX_VALUES:
            raise self._error(f"holds more than the limit of {MAX_VALUES:,} values, with its aliases expanded", line)

    def _error(self, cause: str, line: int) -> InputError:
        return InputError(Problem(self._file, cause, line))


def _scalar(event: Any, line: int) -> Value:
    if event.style:
        return Value(event.value, line, event.style)
    if event.tag == TEXT_TAG:
        return Value(event.value, line, "'")  # The tag !!str has the same effect as quotes.
    if event.value in _NULLS:
        return Value(None, line)
    return Value(event.value, line)


def value_of(data: Any, file: str, depth: int = 1) -> Value:
    """The tree that reading the same data as JSON would give. It has no lines."""
    if depth > MAX_DEPTH:
        raise InputError(Problem(file, f"is nested deeper than the limit of {MAX_DEPTH} levels"))
    if isinstance(data, str):
        return Value(data, NO_LINE, '"')
    if data is None:
        return Value(None, NO_LINE)
    if isinstance(data, (int, float)):
        return Value(scalar_text(data), NO_LINE)
    if isinstance(data, (list, tuple)):
        return Value([value_of(item, file, depth + 1) for item in data], NO_LINE)
    if isinstance(data, (dict, Mapping)):
        return Value({str(key): value_of(item, file, depth + 1) for key, item in data.items()}, NO_LINE)
    raise InputError(Problem(file, f"holds a {type(data).__name__}, which is not plain data"))


def number_or_text(text: str) -> int | str:
    """A plain whole number becomes an int, so that YAML writes it without quotes."""
    return int(text) if _WHOLE_NUMBER.fullmatch(text) else text


def without_empty(data: Data) -> Data:
    """A copy without the keys whose value is None or empty. 0 and False are kept."""
    return {key: value for key, value in data.items() if value not in (None, "", [], {})}
