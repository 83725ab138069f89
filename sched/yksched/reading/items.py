"""Reads JSON that may be very large, such as a state dump."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

from attrs import frozen

from yksched.errors import InputError, Problem
from yksched.files import MIB
from yksched.reading.document import Value
from yksched.reading.fields import one_of
from yksched.scenario import values

if TYPE_CHECKING:
    from ykui.importers.sources import Source


# WAS importers.items.yaml_text
# Turns parsed YAML into plain data, as kubectl does.
#
# `Source` calls it, so that the importers get the same dicts and lists from YAML as from JSON.

_OTHER_BASE = re.compile(r"0(?:[0-7_]{1,30}|o[0-7_]{1,30}|x[0-9a-fA-F_]{1,20}|b[01_]{1,64})")


class OtherBaseNumber(str):
    """An unquoted whole number that is not decimal. For kubectl, 010 is 8 and 0x10 is 16.

    It stays text, because it may also be a name or the value of a label.
    """

    def as_decimal(self) -> str:
        digits = self.replace("_", "")
        if digits.isdecimal():
            return str(int(digits, 8))
        return str(int(digits, 0))


@frozen
class RepeatedKey:
    """A key that one mapping has twice. The last value counts."""

    key: str
    line: int


def plain_data(value: Value, repeated: list[RepeatedKey]) -> Any:
    """The value as dicts, lists, text and None, without line numbers.

    Each key that a mapping has twice is added to `repeated`, except YAML's merge key (<<), which may repeat.
    """
    data = value.data
    if isinstance(data, dict):
        repeated += [RepeatedKey(each.key, each.line) for each in value.repeats if each.key != "<<"]
        return {key: plain_data(inner, repeated) for key, inner in data.items()}
    if isinstance(data, list):
        return [plain_data(inner, repeated) for inner in data]
    # `style` is the text's quote or block sign, such as " or |. Only a text without one can be a number.
    if data and data[0] == "0" and not value.style and _OTHER_BASE.fullmatch(data):
        return OtherBaseNumber(data)
    return data


# WAS importers.items.item
# `Item`, through which the importers read every value of a JSON or YAML file.
#
# It reads a value as the type that is expected. If that fails, the error names the file, the line and the path.

Parsed = TypeVar("Parsed")
Default = TypeVar("Default")
# The number of the document, then the keys and list positions that lead to a value.
ItemPath = tuple[str | int, ...]

_SHORTEST_KEY_WITH_SLIPS = 4


@lru_cache(maxsize=10_000)
def is_slip(typed: str, key: str) -> bool:
    """Whether `typed` looks like `key` with a typing mistake, which is called a *slip* here.

    It does if only upper and lower case differ, or if one letter is added, missing, wrong or out of place.
    """
    longest = max(len(typed), len(key))
    if longest < _SHORTEST_KEY_WITH_SLIPS or abs(len(typed) - len(key)) > 1:
        return False
    blocks = SequenceMatcher(None, typed.lower(), key.lower()).get_matching_blocks()
    return sum(block.size for block in blocks) >= longest - 1


class Item:
    """A value (`data`), and the place where it stands (`source` and `path`).

    An item whose value is absent or null is false in an `if`, and acts as an empty list or mapping.
    Every method raises InputError if the value is not of the type that it reads.
    """

    __slots__ = ("data", "path", "source")

    def __init__(self, data: Any, source: Source, path: ItemPath) -> None:
        self.data = data
        self.source = source
        self.path = path

    def __bool__(self) -> bool:
        return self.data is not None

    def __getitem__(self, key: str) -> Item:
        """The value under a key.

        If a person may have typed the source, and the key is there only with a typing mistake, it raises InputError.
        """
        if self.data is None:
            return Item(None, self.source, (*self.path, key))
        mapping = self._mapping()
        if key not in mapping and self.source.by_hand:
            for typed in mapping:
                if is_slip(typed, key):
                    raise self.exactly(typed).fault(f"unknown key '{typed}'; did you mean '{key}'?")
        return Item(mapping.get(key), self.source, (*self.path, key))

    def exactly(self, key: str) -> Item:
        """The value under a key, with no check for a misspelling.

        Use it when another valid key is spelt almost the same, such as `resource` and `resources`.
        """
        return Item(self._mapping().get(key), self.source, (*self.path, key))

    def __iter__(self) -> Iterator[Item]:
        """The entries of a list, without those that are null."""
        if self.data is None:
            return
        if not isinstance(self.data, list):
            raise self.fault("expected a list here")
        for index, each in enumerate(self.data):
            if each is not None:
                yield Item(each, self.source, (*self.path, index))

    def holding(self, data: Any) -> Item:
        """A new item with this data, whose errors name the same place as this item's."""
        return Item(data, self.source, self.path)

    def entries(self) -> dict[str, Item]:
        if self.data is None:
            return {}
        return {key: self.exactly(key) for key in self._mapping()}

    def texts(self) -> dict[str, str]:
        """A mapping of text to text, such as labels."""
        texts = dict(self._mapping())
        for key, value in texts.items():
            if type(value) is not str:
                texts[key] = self.exactly(key).text()
        return texts

    def required(self) -> Item:
        """The item itself. Raises InputError if it is absent."""
        if self.data is None:
            raise self.fault("is missing")
        return self

    def read(self, parse: Callable[[str], Parsed], default: Default) -> Parsed | Default:
        """The result of `parse` for the value's text, or `default` if the value is absent.

        A ValueError from `parse` becomes an InputError with the same message.
        """
        if self.data is None:
            return default
        if isinstance(self.data, dict | list):
            raise self.fault("expected a single value, not a list or mapping")
        text = str(self.data)
        if isinstance(self.data, bool):
            text = text.lower()
        try:
            return parse(text)
        except ValueError as error:
            raise self.fault(str(error)) from None

    def read_numeric(self, parse: Callable[[str], Parsed], default: Default) -> Parsed | Default:
        """Like `read`, but a YAML number such as 010 or 0x10 is turned into decimal before `parse` gets it."""
        if isinstance(self.data, OtherBaseNumber):
            number = self.data
            return self.read(lambda _: parse(number.as_decimal()), default)
        return self.read(parse, default)

    def text(self, default: str = "") -> str:
        """The value as text. It is `default` if the value is absent or empty."""
        return self.read(str, default) or default

    def choice(self, default: str, *others: str) -> str:
        """The value, which must be exactly `default` or one of `others`. An absent or empty value gives `default`."""
        if not self.text():
            return default
        return self.read(one_of(default, *others), default)

    def name(self) -> str:
        """Text that must be there, and that is valid as a name in a scenario."""
        return self.required().read(values.name, "")

    def number(self, default: int = 0, lowest: int = 0, highest: int = 2**63 - 1) -> int:
        if type(self.data) is int and lowest <= self.data <= highest:
            return self.data
        return self.read_numeric(values.whole_number(lowest, highest), default)

    def flag(self, default: bool = False) -> bool:
        """A value that is true or false."""
        return self.read(values.flag, default)

    def fault(self, cause: str) -> InputError:
        """An error that names this value's file, line and path."""
        where = ""
        for step in self.path[1:]:  # The first step is the document's number, which is not shown.
            if isinstance(step, int):
                where += f"[{step}]"
            else:
                where += f".{step}"
        return InputError(Problem(self.source.name, cause, self.source.line_at(self.path), where.lstrip(".")))

    def _mapping(self) -> dict[str, Any]:
        if isinstance(self.data, dict):
            return self.data
        if self.data is None:
            return {}
        raise self.fault("expected keys and values here")


# WAS importers.items.json_text
# Reads JSON that may be very large, such as a state dump.
#
# `Source` calls it. It gives plain dicts and lists, without the large parts that no importer needs.

MAX_JSON_BYTES = 512 * MIB
MAX_JSON_VALUES = 20_000_000

# These lists of Kubernetes objects are large or private, and no importer needs them.
_DROPPED_LISTS = frozenset(("env", "envFrom", "args", "command", "managedFields", "images"))
# Every running pod has these conditions, and none of them is about scheduling.
_DROPPED_CONDITIONS = ("Initialized", "Ready", "ContainersReady", "PodReadyToStartContainers")
_LISTS_TO_SLIM = _DROPPED_LISTS | {"conditions"}
# An escaped UTF-16 surrogate without its partner. Python accepts it, but cannot print it.
_HALF_A_CHARACTER = re.compile(
    r"\\u(?<!\\\\u)[dD](?:[89abAB]..(?!\\u[dD][c-fC-F])|(?<!\\u[dD][89abAB]..\\u[dD])[c-fC-F])"
)
_NOT_BLANK = re.compile(r"\S")
_BLANKS_AND_BYTE_ORDER_MARKS = b"\0\xef\xbb\xbf\xfe\xff \t\r\n"


class CutShortError(InputError):
    """The last document of the JSON is incomplete or invalid. `whole_documents` are the documents before it."""

    whole_documents: list[Any]


def looks_like_json(data: bytes) -> bool:
    """Whether the data begins like a JSON object or a list of objects, or is the word null.

    Only the start is checked. Zero bytes are ignored there, so that UTF-16 is recognised too.
    """
    start = data[:256].translate(None, _BLANKS_AND_BYTE_ORDER_MARKS)
    return start[:2] in (b'{"', b"[{", b"[]", b"{}") or start == b"null"


def decode_json_text(data: bytes, file: str) -> str:
    """The bytes as text. Raises InputError if they hold too many values, which is estimated by counting commas."""
    if data.count(b",") > MAX_JSON_VALUES:
        raise InputError(Problem(file, f"holds more than the limit of {MAX_JSON_VALUES:,} values"))
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(Problem(file, "not UTF-8 text", line)) from None


def parse_json(text: str, file: str) -> list[Any]:
    """All top-level values of the text. There are several when the outputs of two commands were joined."""
    documents: list[Any] = []
    try:
        _add_documents(text, documents)
    except json.JSONDecodeError as error:
        problem = Problem(file, f"not valid JSON, or cut short: {error.msg}", error.lineno)
        if "\n{" in text[max(0, error.pos - 1) :]:  # Another document follows, so this is not the last one.
            raise InputError(problem) from None
        cut_short = CutShortError(problem)
        cut_short.whole_documents = documents
        raise cut_short from None
    except (RecursionError, ValueError):
        raise InputError(Problem(file, "the JSON is nested too deeply, or a number is too long")) from None
    return documents


def _add_documents(text: str, documents: list[Any]) -> None:
    half = _HALF_A_CHARACTER.search(text)
    if half:
        raise json.JSONDecodeError("an escape is only half of a character", text, half.start())
    # Fractions stay text, so that a quantity such as 0.1 is exact.
    decoder = json.JSONDecoder(object_hook=_slimmed, parse_float=str, parse_constant=str)
    position = 0
    while start := _NOT_BLANK.search(text, position):
        document, position = decoder.raw_decode(text, start.start())
        documents.append(document)


def _slimmed(entries: dict[str, Any]) -> dict[str, Any]:
    """The JSON object without what no importer needs. The parser calls this for each object, which saves memory."""
    for key in _LISTS_TO_SLIM.intersection(entries):
        if not isinstance(entries[key], list):
            continue
        if key == "conditions":
            entries[key] = [each for each in entries[key] if not _is_dropped_condition(each)]
        else:
            del entries[key]
    return entries


def _is_dropped_condition(condition: Any) -> bool:
    return isinstance(condition, dict) and condition.get("type") in _DROPPED_CONDITIONS
