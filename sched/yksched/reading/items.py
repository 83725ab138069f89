"""Typed access to the JSON and YAML of other programs, which may be very large and have keys that ykui ignores.

The values are plain dicts and lists. The first fault raises InputError, and only then is its line looked up.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from mypy_extensions import mypyc_attr

from yksched.errors import InputError, Problem
from yksched.files import MIB
from yksched.reading import scalars
from yksched.reading.document import MAX_YAML_BYTES, MERGE_KEY, Repeat, Value, parse_documents
from yksched.reading.json_text import decode_json_text, looks_like_json, parse_json
from yksched.reading.scalars import NOT_A_LIST, NOT_A_MAPPING, did_you_mean, is_typo, scalar_text

T = TypeVar("T")
D = TypeVar("D")
ItemPath = tuple[str | int, ...]  # The number of the document, then the keys and positions that lead to a value.

_MOST_JSON_BYTES_KEPT = 8 * MIB  # Larger JSON is dropped once parsed, to save memory. Its faults then have no line.
_OTHER_BASE = re.compile(r"0(?:[0-7_]{1,30}|o[0-7_]{1,30}|x[0-9a-fA-F_]{1,20}|b[01_]{1,64})")


class Item:
    """A value, and the place where it stands. One that is absent or null is false, and acts as empty."""

    __slots__ = ("_parent", "_step", "data", "source")

    def __init__(self, data: Any, source: Source, parent: Item | None, step: str | int) -> None:
        self.data = data
        self.source = source
        self._parent = parent
        self._step = step

    @property
    def path(self) -> ItemPath:
        return (self._step,) if self._parent is None else (*self._parent.path, self._step)

    @classmethod
    def of(cls, data: Any, name: str) -> Item:
        """Plain data that a program made. `name` is what messages call it."""
        return cls(data, Source(name, b"", by_hand=False), None, 0)

    def __bool__(self) -> bool:
        return self.data is not None

    def __getitem__(self, key: str) -> Item:
        """In a source that a person may have typed, a key that is only nearly this one is a fault."""
        mapping = self.data if type(self.data) is dict else self.mapping()
        value = mapping.get(key)
        if value is None and self.source.by_hand and not self.source.no_typos_of[key].issuperset(mapping):
            self._refuse_typos_of(key)
        return Item(value, self.source, self, key)

    def _refuse_typos_of(self, key: str) -> None:
        if key in self.data:
            return
        for typed in self.data:
            if is_typo(typed, key):
                raise self.exactly(typed).fault(f"unknown key '{typed}'{did_you_mean(key)}")
        self.source.no_typos_of[key].update(self.data)

    def exactly(self, key: str) -> Item:
        """With no check for typos, for valid keys that are nearly the same, such as `resource` and `resources`."""
        return Item(self.mapping().get(key), self.source, self, key)

    def __iter__(self) -> Iterator[Item]:
        """The entries of a list, without those that are null."""
        if self.data is None:
            return
        if not isinstance(self.data, list):
            raise self.fault(f"{NOT_A_LIST} here")
        for index, each in enumerate(self.data):
            if each is not None:
                yield Item(each, self.source, self, index)

    def holding(self, data: Any) -> Item:
        """Other data, whose faults name this item's place."""
        return Item(data, self.source, self._parent, self._step)

    def entries(self) -> dict[str, Item]:
        return {key: self.exactly(key) for key in self.mapping()}

    def texts(self) -> dict[str, str]:
        """A mapping of text to text, such as labels."""
        texts = dict(self.mapping())
        for key, value in texts.items():
            if type(value) is not str:
                texts[key] = self.exactly(key).text()
        return texts

    def required(self) -> Item:
        if self.data is None:
            raise self.fault("is missing")
        return self

    def read(self, parse: Callable[[str], T], default: D) -> T | D:
        if self.data is None:
            return default
        try:
            return parse(scalar_text(self.data))
        except ValueError as error:
            raise self.fault(str(error)) from None

    def read_numeric(self, parse: Callable[[str], T], default: D) -> T | D:
        """As `read`, but a YAML number such as 010 or 0x10 is first turned into decimal."""
        number = self.data
        if isinstance(number, _OtherBaseNumber):
            return self.read(lambda _: parse(number.as_decimal()), default)
        return self.read(parse, default)

    def text(self, default: str = "") -> str:
        """An empty value gives the default too."""
        data = self.data
        return (data if data is None or type(data) is str else self.read(str, default)) or default

    def choice(self, default: str, *others: str) -> str:
        return self.read(scalars.one_of(default, *others), default) if self.text() else default

    def name(self) -> str:
        """Text that must be there, and that is valid as a name in a scenario."""
        return self.required().read(scalars.name, "")

    def number(self, default: int = 0, lowest: int = 0, highest: int = 2**63 - 1) -> int:
        if type(self.data) is int and lowest <= self.data <= highest:
            return self.data
        return self.read_numeric(scalars.whole_number(lowest, highest), default)

    def flag(self, default: bool = False) -> bool:
        return default if self.data is None else self.read(scalars.flag, default)

    def fault(self, cause: str) -> InputError:
        where = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.path[1:])
        return InputError(Problem(self.source.name, cause, self.source.line_at(self.path), where.lstrip(".")))

    def mapping(self) -> dict[str, Any]:
        if isinstance(self.data, dict):
            return self.data
        if self.data is None:
            return {}
        raise self.fault(NOT_A_MAPPING)


@mypyc_attr(allow_interpreted_subclasses=True)
class Source:
    """The bytes of a file or a reply, which are parsed as JSON or YAML when they are first needed.

    `name` is what messages call it, and `by_hand` says that a person may have typed it.
    """

    def __init__(self, name: str, data: bytes, *, by_hand: bool = True) -> None:
        self.name = name
        self.data = data
        self.by_hand = by_hand
        self.is_json = looks_like_json(data)
        self.repeated_keys: list[Repeat] = []  # Known once YAML is parsed. The last value counts, as for kubectl.
        self.no_typos_of: defaultdict[str, set[str]] = defaultdict(set)  # By key, those that were checked against it.
        self._documents: list[Value] | None = None
        self._parsed: list[Any] | None = None

    @property
    def documents(self) -> list[Value]:
        """The input as YAML, which takes JSON too."""
        if len(self.data) > MAX_YAML_BYTES:
            cause = f"holds more YAML than the limit of {MAX_YAML_BYTES // MIB} MiB; use JSON"
            raise InputError(Problem(self.name, cause))
        if self._documents is None:
            self._documents = parse_documents(self.data, self.name, as_kubectl=True)
        return self._documents

    def items(self) -> list[Item]:
        """One item for each document. Raises InputError if the input is neither YAML nor JSON."""
        if self._parsed is None:
            self._parsed = self._parse()
        return [Item(data, self, None, number) for number, data in enumerate(self._parsed)]

    def line_at(self, path: ItemPath) -> int | None:
        """The JSON parser gives no lines, so JSON is parsed again here as YAML."""
        try:
            documents = self.documents
        except InputError:
            return None
        return Value(documents, 1).line_of(*path) if documents else None

    def _parse(self) -> list[Any]:
        if not self.is_json:
            return [_plain_data(document, self.repeated_keys) for document in self.documents]
        text = decode_json_text(self.data, self.name)
        if len(self.data) > _MOST_JSON_BYTES_KEPT:
            self.data = b""
        return parse_json(text, self.name)


@mypyc_attr(native_class=False)
class _OtherBaseNumber(str):
    """An unquoted whole number that is not decimal. For kubectl, 010 is 8 and 0x10 is 16.

    It stays text, because it may also be a name or the value of a label.
    """

    def as_decimal(self) -> str:
        digits = self.replace("_", "")
        return str(int(digits, 8 if digits.isdecimal() else 0))


def _plain_data(value: Value, repeated: list[Repeat]) -> Any:
    """The value as dicts, lists, text and None. Each key that a mapping has twice is added to `repeated`."""
    data = value.data
    if isinstance(data, dict):
        repeated += [each for each in value.repeats if each.key != MERGE_KEY]
        return {key: _plain_data(inner, repeated) for key, inner in data.items()}
    if isinstance(data, list):
        return [_plain_data(inner, repeated) for inner in data]
    if data and data[0] == "0" and not value.style and _OTHER_BASE.fullmatch(data):
        return _OtherBaseNumber(data)
    return data
