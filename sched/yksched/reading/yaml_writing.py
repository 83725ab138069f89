"""Writes plain data as YAML, laid out much as by PyYAML, which is too slow for a large scenario."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, Final

import yaml
from mypy_extensions import mypyc_attr

from yksched.reading.document import TEXT_TAG

_LINE_WIDTH: Final = 120
_LONGEST_PLAIN_KEY: Final = 1000  # A parser looks no further for the colon, unless a question mark comes first.
_COLLECTIONS: Final = (dict, list, tuple)
_RESOLVER: Final[Any] = yaml.resolver.Resolver()
# Text with these needs quotes. The last two are text for PyYAML, but numbers for YuniKorn's YAML library.
_NOT_PLAIN: Final = re.compile(
    r"""^(?:[ ,\[\]{}#&*!|>'"%@`]|[-?](?: |$)|---|\.\.\.|[+-]?(?:0o[0-7_]+|[0-9_.]+[eE][+-]?[0-9]+)$)|: | #|[ :]$"""
)
_NOT_PLAIN_IN_BRACKETS: Final = re.compile(r"[,?:\[\]{}]")
_SINGLE_SPACE: Final = re.compile(r"(?<=\S) (?=\S)")


@mypyc_attr(native_class=False)
class OneLine(dict[str, Any]):
    """A mapping that is written in brackets, whatever it holds."""


def yaml_text(data: Any) -> str:
    """YAML with the keys in their order. A list or a mapping that holds only single values is written in brackets."""
    if not _is_block(data):
        return _in_brackets(data) + "\n"
    lines: list[str] = []
    _add_block(data, "", "", lines)
    return "\n".join(lines) + "\n"


def _is_block(data: Any) -> bool:
    if isinstance(data, _COLLECTIONS) and not isinstance(data, OneLine):
        for value in data.values() if isinstance(data, dict) else data:
            if isinstance(value, _COLLECTIONS):
                return True
    return False


def _add_block(data: Any, start: str, indent: str, lines: list[str]) -> None:
    """`start` takes the place of the first line's indent, and may hold the dashes of the lists around it."""
    inner = indent + "  "
    if isinstance(data, dict):
        for key, value in data.items():
            if _is_block(value):
                lines.append(f"{start}{_single(key)}:")
                below = inner if isinstance(value, dict) else indent
                _add_block(value, below, below, lines)
            else:
                _add_value(f"{start}{_single(key)}: ", value, inner, lines)
            start = indent
        return
    for value in data:
        if _is_block(value):
            _add_block(value, f"{start}- ", inner, lines)
        else:
            _add_value(f"{start}- ", value, inner, lines)
        start = indent


def _add_value(start: str, value: Any, indent: str, lines: list[str]) -> None:
    is_collection = isinstance(value, _COLLECTIONS)
    text = _in_brackets(value) if is_collection else _single(value)
    if len(start) + len(text) <= _LINE_WIDTH or text.startswith('"'):
        lines.append(start + text)
    elif is_collection and value:
        parts = [f"{entry}," for entry in _entries(value)]
        parts[-1] = parts[-1][:-1] + text[-1]
        _add_wrapped(start + text[0], parts, indent, lines)
    else:
        _add_wrapped(start, _SINGLE_SPACE.split(text), indent, lines)


def _add_wrapped(start: str, parts: list[str], indent: str, lines: list[str]) -> None:
    line = start + parts[0]
    for part in parts[1:]:
        if len(line) + len(part) < _LINE_WIDTH:
            line = f"{line} {part}"
        else:
            lines.append(line)
            line = indent + part
    lines.append(line)


def _in_brackets(value: Any) -> str:
    if isinstance(value, str):
        return _text(value, True)
    if not isinstance(value, _COLLECTIONS):
        return _single(value)
    entries = ", ".join(_entries(value))
    return f"{{{entries}}}" if isinstance(value, dict) else f"[{entries}]"


def _entries(collection: Any) -> Iterable[str]:
    if not isinstance(collection, dict):
        return map(_in_brackets, collection)
    entries = []
    for key, value in collection.items():
        name = _in_brackets(key)
        mark = "? " if len(name) > _LONGEST_PLAIN_KEY else ""
        entries.append(f"{mark}{name}: {_in_brackets(value)}")
    return entries


def _single(value: Any) -> str:
    if isinstance(value, str):
        return _text(value, False)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return str(value)
    return _by_the_library(value)


@lru_cache(maxsize=4096)
def _text(text: str, is_in_brackets: bool) -> str:
    """In quotes if it could be read as anything else, such as a number, a boolean or null."""
    if not text.isprintable():
        return _by_the_library(text, style='"')
    has_marks = _NOT_PLAIN.search(text) or (is_in_brackets and _NOT_PLAIN_IN_BRACKETS.search(text))
    if has_marks or _RESOLVER.resolve(yaml.ScalarNode, text, (True, False)) != TEXT_TAG:
        return "'" + text.replace("'", "''") + "'"
    return text


@lru_cache(maxsize=256)
def _by_the_library(value: object, style: str | None = None) -> str:
    text = yaml.dump(value, Dumper=yaml.CSafeDumper, default_style=style, width=2**31 - 1, allow_unicode=True)
    return text.partition("\n")[0]
