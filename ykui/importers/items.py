"""Typed access to other programs' JSON and YAML. Unknown keys are fine here; a fault names its place."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from functools import cached_property, lru_cache
from typing import Any, TypeVar

from yksched.errors import InputError, Problem
from yksched.files import MIB
from yksched.reading.document import MAX_YAML_BYTES, Value, parse_documents
from yksched.scenario import values

T = TypeVar("T")
D = TypeVar("D")

MAX_JSON_BYTES = 512 * MIB
MAX_JSON_VALUES = 20_000_000
_LOCATABLE_BYTES = 8 * MIB  # In larger JSON, a fault is given by its path alone.
# Lists that are bulky or private, and never needed.
_DROPPED = frozenset(("env", "envFrom", "args", "command", "managedFields", "conditions", "images"))
_HALF_A_CHARACTER = re.compile(
    r"\\u(?<!\\\\u)[dD](?:[89abAB]..(?!\\u[dD][c-fC-F])|(?<!\\u[dD][89abAB]..\\u[dD])[c-fC-F])"
)
_BLANKS = re.compile(r"\s*")


class Source:
    """One file or reply. With `by_hand`, a key that is nearly one that we read is taken for a slip."""

    def __init__(self, name: str, data: bytes, *, by_hand: bool = True, in_folder: bool = False) -> None:
        self.name = name
        self.by_hand = by_hand
        self.in_folder = in_folder
        self.is_json = data[:256].translate(None, b"\0\xef\xbb\xbf\xfe\xff \t\r\n")[:2] in (b'{"', b"[{", b"[]", b"{}")
        self.is_null = data[:16].strip() == b"null"
        self._data = data

    @cached_property
    def documents(self) -> list[Value]:
        if len(self._data) > MAX_YAML_BYTES:
            raise InputError(
                Problem(self.name, f"holds more YAML than the limit of {MAX_YAML_BYTES // MIB} MiB; use JSON")
            )
        return parse_documents(self._data, self.name)

    def items(self) -> list[Item]:
        for document in () if self.is_json else self.documents:
            self._refuse_repeats(document)
        bare = self._json() if self.is_json else (document.bare() for document in self.documents)
        return [Item(data, self, (number,)) for number, data in enumerate(bare)]

    def _refuse_repeats(self, value: Value) -> None:
        for key, line in value.repeats:
            raise InputError(Problem(self.name, f"the key '{key}' is given twice", line))
        inner = value.data.values() if isinstance(value.data, dict) else value.data
        for each in () if inner is None or isinstance(inner, str) else inner:
            self._refuse_repeats(each)

    def _json(self) -> Iterator[Any]:
        """Several documents may follow each other, as when the outputs of two commands are joined."""
        if self._data.count(b",") > MAX_JSON_VALUES:
            raise InputError(Problem(self.name, f"holds more than the limit of {MAX_JSON_VALUES:,} values"))
        try:
            text, position = self._data.decode(json.detect_encoding(self._data)), 0
            self._data = self._data if len(self._data) <= _LOCATABLE_BYTES else b""
            if half := _HALF_A_CHARACTER.search(text):
                raise json.JSONDecodeError("an escape is only half of a character", text, half.start())
            decoder = json.JSONDecoder(object_hook=_slimmed, parse_float=str, parse_constant=str)
            while (position := _BLANKS.match(text, position).end()) < len(text):  # type: ignore[union-attr]
                document, position = decoder.raw_decode(text, position)
                yield document
        except json.JSONDecodeError as error:
            raise InputError(Problem(self.name, f"not valid JSON, or cut short: {error.msg}", error.lineno)) from None
        except UnicodeDecodeError as error:
            raise InputError(
                Problem(self.name, "not UTF-8 text", self._data.count(b"\n", 0, error.start) + 1)
            ) from None
        except (RecursionError, ValueError):
            raise InputError(Problem(self.name, "the JSON is nested too deeply, or a number is too long")) from None

    def line_at(self, path: tuple[str | int, ...]) -> int | None:
        try:
            value = Value(self.documents, 1)
        except InputError:
            return None
        for step in path:
            try:
                value = value.data[step]  # type: ignore[index, assignment]
            except (LookupError, TypeError):
                break
        return value.line if self.documents else None


def _slimmed(entries: dict[str, Any]) -> dict[str, Any]:
    for key in _DROPPED.intersection(entries):
        if isinstance(entries[key], list):
            del entries[key]
    return entries


@lru_cache(maxsize=10_000)
def is_slip(written: str, key: str) -> bool:
    """Only its case differs, or one letter is added, missing, wrong or out of place."""
    longest = max(len(written), len(key))
    if longest < 4 or abs(len(written) - len(key)) > 1:
        return False
    blocks = SequenceMatcher(None, written.lower(), key.lower()).get_matching_blocks()
    return sum(block.size for block in blocks) >= longest - 1


class Item:
    """A value at a path. One that is absent is false, and acts as empty."""

    __slots__ = ("data", "path", "source")

    def __init__(self, data: Any, source: Source, path: tuple[str | int, ...]) -> None:
        self.data, self.source, self.path = data, source, path

    def __bool__(self) -> bool:
        return self.data is not None

    def __getitem__(self, key: str) -> Item:
        mapping = self._of_type(dict, "keys and values")
        if key not in mapping and self.source.by_hand:
            for written in mapping:
                if is_slip(written, key):
                    raise self[written].fault(f"unknown key '{written}'; did you mean '{key}'?")
        return Item(mapping.get(key), self.source, (*self.path, key))

    def __iter__(self) -> Iterator[Item]:
        for index, each in enumerate(self._of_type(list, "a list")):
            if each is not None:
                yield Item(each, self.source, (*self.path, index))

    def entries(self) -> dict[str, Item]:
        return {key: self[key] for key in self._of_type(dict, "keys and values")}

    def texts(self) -> dict[str, str]:
        mapping = self._of_type(dict, "keys and values")
        return {key: each if type(each) is str else self[key].text() for key, each in mapping.items()}

    def required(self) -> Item:
        if self.data is None:
            raise self.fault("is missing")
        return self

    def read(self, parse: Callable[[str], T], default: D) -> T | D:
        if self.data is None:
            return default
        if isinstance(self.data, dict | list):
            raise self.fault("expected a single value, not a list or mapping")
        try:
            return parse(str(self.data).lower() if isinstance(self.data, bool) else str(self.data))
        except ValueError as error:
            raise self.fault(str(error)) from None

    def text(self, default: str = "") -> str:
        return self.read(str, default) or default

    def name(self) -> str:
        return self.required().read(values.name, "")

    def number(self, default: int = 0, lowest: int = 0, highest: int = 2**63 - 1) -> int:
        if type(self.data) is int and lowest <= self.data <= highest:
            return self.data
        return self.read(values.whole_number(lowest, highest), default)

    def flag(self, default: bool = False) -> bool:
        return self.read(values.flag, default)

    def fault(self, cause: str) -> InputError:
        where = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.path[1:]).lstrip(".")
        return InputError(Problem(self.source.name, cause, self.source.line_at(self.path), where))

    def _of_type(self, kind: type, wanted: str) -> Any:
        if self.data is not None and not isinstance(self.data, kind):
            raise self.fault(f"expected {wanted} here")
        return self.data or kind()
