"""`Item`, through which the importers read every value of a JSON or YAML file.

It reads a value as the type that is expected. If that fails, the error names the file, the line and the path.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

from yksched.errors import InputError, Problem
from yksched.reading import one_of
from yksched.scenario import values
from ykui.importers.items.yaml_text import OtherBaseNumber

if TYPE_CHECKING:
    from ykui.importers.items.source import Source

Parsed = TypeVar("Parsed")
Default = TypeVar("Default")
# The number of the document, then the keys and list positions that lead to a value.
Path = tuple[str | int, ...]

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

    def __init__(self, data: Any, source: Source, path: Path) -> None:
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
