"""Typed access to the keys of a YAML mapping. A fault is noted and reading goes on, so all are reported at once.

A `Value` is a piece of parsed YAML with its line. Its `data` is a text, a list, a dict, or None for null.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from functools import partial
from itertools import islice
from typing import TypeVar

from attrs import define, field

from yksched.errors import InputError, Problem
from yksched.reading.document import MERGE_KEY, Value

T = TypeVar("T")
D = TypeVar("D")

MAX_PROBLEMS = 100
# These keep the search for a close word quick, whatever the input is.
_MAX_WORD_LENGTH = 100
_MAX_CANDIDATES = 2000


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message that offers the closest known word. It is empty if none is close."""
    import difflib  # Only faulty input needs it.

    close = difflib.get_close_matches(word.lower()[:_MAX_WORD_LENGTH], islice(known, _MAX_CANDIDATES), n=1)
    if not close:
        return ""
    return f"; did you mean '{close[0]}'?"


def one_of(*choices: str) -> Callable[[str], str]:
    """A parser that takes only these texts."""

    def parse(text: str) -> str:
        if text not in choices:
            raise ValueError(f"'{text}' is not one of {', '.join(choices)}")
        return text

    return parse


def name_in(value: Value, key: str = "name") -> str:
    """The text under a key, or "" if there is none. It reports no fault, so it can be used before a mapping is read."""
    name = value.get(key)
    if name is not None and isinstance(name.data, str):
        return name.data
    return ""


def in_order(problems: Iterable[Problem]) -> tuple[Problem, ...]:
    """Each problem once, by file and line."""
    return tuple(sorted(dict.fromkeys(problems), key=lambda problem: (problem.file, problem.line or 0)))


@define
class Report:
    """The problems found so far in one file."""

    file: str
    problems: list[Problem] = field(factory=list)

    def add(self, line: int, where: str, cause: str) -> None:
        """Note a problem. `where` names the part of the file, such as "app etl". A `line` of 0 means no line."""
        self.problems.append(Problem(self.file, cause, line or None, where))
        if len(self.problems) >= MAX_PROBLEMS:
            raise InputError(*self.problems, Problem(self.file, f"stopped after {MAX_PROBLEMS} problems"))

    def raise_any(self) -> None:
        if self.problems:
            raise InputError(*in_order(self.problems))


class Fields:
    """A mapping that is being read. A null value is like an absent key.

    `known` lists the keys that it may have, or is None if it may have any. `where` names it in messages.
    A parser takes a scalar's text, and raises ValueError with the cause if the text is wrong.
    """

    def __init__(self, value: Value, known: Collection[str] | None, where: str, report: Report) -> None:
        self.value = value
        self.where = where
        self.report = report
        self._given = {key: entry for key, entry in value.entries().items() if entry.data is not None}
        if value.data is not None and not isinstance(value.data, dict):
            self.complain("expected keys and values here")
        for repeat in value.repeats:
            if repeat.key != MERGE_KEY:
                report.add(repeat.line, where, f"the key '{repeat.key}' is given twice")
        if known is not None:
            self._check_keys(known)

    def _check_keys(self, known: Collection[str]) -> None:
        for key, entry in self.entries().items():
            if key not in known:
                hint = suggestion(key, known) or f"; the keys here are {', '.join(known)}"
                self.report.add(entry.line, self.where, f"unknown key '{key}'{hint}")

    def __contains__(self, key: str) -> bool:
        return key in self._given

    def entries(self) -> dict[str, Value]:
        """All keys with their values, the null ones too."""
        return self.value.entries()

    def complain(self, cause: str, *keys: str) -> None:
        """Note a fault at the line of the value that these keys lead to. With no keys, it is the mapping's own line."""
        self.report.add(self.value.line_of(*keys), self.where, cause)

    def require(self, *keys: str) -> None:
        for key in keys:
            if key not in self._given and isinstance(self.value.data, dict):
                self.complain(f"'{key}' is missing")

    def read(self, key: str, parse: Callable[[str], T], default: D) -> T | D:
        """The single value under a key. It is the default if the key is absent or the value is wrong."""
        if key not in self._given:
            return default
        return self.scalar(key, self._given[key], parse, default)

    def text(self, key: str) -> str:
        return self.read(key, str, "")

    def scalar(self, label: str, value: Value, parse: Callable[[str], T], default: D) -> T | D:
        """Parse a single value that the caller already has, such as a list item. `label` names it in a message."""
        text = value.data
        if text is None:
            text = ""
        try:
            if not isinstance(text, str):
                raise ValueError("expected a single value, not a list or mapping")
            return parse(text)
        except ValueError as error:
            self.report.add(value.line, self.where, f"{label}: {error}")
            return default

    def items(self, key: str, *, keep_nulls: bool = False) -> list[Value]:
        """The items of the list under a key."""
        if key not in self._given:
            return []
        items = self._given[key].data
        if not isinstance(items, list):
            self.complain(f"{key}: expected a list", key)
            return []
        return [item for item in items if keep_nulls or item.data is not None]

    def each(self, key: str, parse: Callable[[str], T]) -> tuple[T, ...]:
        """A list of single values. Those that are wrong are left out."""
        if key not in self._given:
            return ()
        parsed = [self.scalar(key, item, parse, None) for item in self.items(key)]
        return tuple(item for item in parsed if item is not None)

    def is_list(self, key: str) -> bool:
        return key in self._given and isinstance(self._given[key].data, list)

    def one_or_each(self, key: str, parse: Callable[[str], T]) -> tuple[T, ...]:
        """As `each`, but a single value counts as a list of one."""
        if self.is_list(key):
            return self.each(key, parse)
        one = self.read(key, parse, None)
        if one is None:
            return ()
        return (one,)

    def section(self, key: str, known: Collection[str] | None = None) -> Fields:
        """The mapping under a key. It is empty if the key is absent."""
        return self.nested(self._given.get(key) or Value(None, self.value.line), known)

    def nested(self, value: Value, known: Collection[str] | None, where: str | None = None) -> Fields:
        """A mapping inside this one. In messages it has the same name, unless `where` gives another."""
        return Fields(value, known, where or self.where, self.report)

    def table(self, key: str, parse: Callable[[str, str], T]) -> dict[str, T]:
        """The mapping under a key, in which the user chooses the names. `parse` gets each name and its text."""
        table: dict[str, T] = {}
        if key not in self._given:
            return table
        for name, value in self.section(key).entries().items():
            parsed = self.scalar(f"{key}: {name}", value, partial(parse, name), None)
            if parsed is not None:
                table[name] = parsed
        return table

    def text_table(self, key: str) -> dict[str, str]:
        return self.table(key, lambda _, text: text)
