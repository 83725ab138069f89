"""Typed access to a YAML mapping whose keys are all known. Reading goes on after a fault, so all are reported."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from typing import Final, TypeVar

from yksched.errors import InputError, Problem
from yksched.reading.document import MERGE_KEY, Value
from yksched.reading.scalars import NOT_A_LIST, NOT_A_MAPPING, scalar_text, unknown_key

T = TypeVar("T")
D = TypeVar("D")

_MOST_PROBLEMS: Final = 100


class Fields:
    """A mapping that is being read. A null value counts as an absent key.

    `known` lists the keys that it may have, or is None if it may have any. `where` names it in messages.
    """

    def __init__(self, value: Value, known: Collection[str] | None, where: str, report: Report) -> None:
        self.value = value
        self.where = where
        self.report = report
        entries = value.entries()
        self.given = {key: entry for key, entry in entries.items() if entry.data is not None}
        if value.data is not None and not isinstance(value.data, dict):
            self.complain(NOT_A_MAPPING)
        for repeat in value.repeats:
            if repeat.key != MERGE_KEY:
                report.add(repeat.line, where, f"the key '{repeat.key}' is given twice")
        if known is not None:
            for key in entries:
                if key not in known:
                    self.complain(unknown_key(key, known), key)

    def __contains__(self, key: str) -> bool:
        return key in self.given

    def entries(self) -> dict[str, Value]:
        """All keys with their values, the null ones too."""
        return self.value.entries()

    def complain(self, cause: str, *keys: str) -> None:
        """Note a fault at the line of the value that these keys lead to."""
        self.report.add(self.value.line_of(*keys), self.where, cause)

    def require(self, *keys: str) -> None:
        for key in keys:
            if key not in self.given and isinstance(self.value.data, dict):
                self.complain(f"'{key}' is missing")

    def read(self, key: str, parse: Callable[[str], T], default: D) -> T | D:
        """The single value under a key. It is the default if the key is absent or the value is wrong."""
        if key not in self.given:
            return default
        return self.scalar(key, self.given[key], parse, default)

    def text(self, key: str) -> str:
        return self.read(key, str, "")

    def scalar(self, label: str, value: Value, parse: Callable[[str], T], default: D) -> T | D:
        """Parse a value that the caller already has, such as a list item. `label` names it in a message."""
        try:
            return parse(scalar_text(value.data))
        except ValueError as error:
            self.report.add(value.line, self.where, f"{label}: {error}")
            return default

    def is_list(self, key: str) -> bool:
        return key in self.given and isinstance(self.given[key].data, list)

    def items(self, key: str, *, keep_nulls: bool = False) -> list[Value]:
        if key not in self.given:
            return []
        items = self.given[key].data
        if not isinstance(items, list):
            self.complain(f"{key}: {NOT_A_LIST}", key)
            return []
        return [item for item in items if keep_nulls or item.data is not None]

    def each(self, key: str, parse: Callable[[str], T]) -> tuple[T, ...]:
        """A list of single values. Those that are wrong are left out."""
        if key not in self.given:
            return ()
        parsed = [self.scalar(key, item, parse, None) for item in self.items(key)]
        return tuple(item for item in parsed if item is not None)

    def one_or_each(self, key: str, parse: Callable[[str], T]) -> tuple[T, ...]:
        """As `each`, but a single value counts as a list of one."""
        if self.is_list(key):
            return self.each(key, parse)
        one = self.read(key, parse, None)
        return () if one is None else (one,)

    def section(self, key: str, known: Collection[str] | None = None) -> Fields:
        """The mapping under a key. It is empty if the key is absent."""
        return self.nested(self.given.get(key) or Value(None, self.value.line), known)

    def nested(self, value: Value, known: Collection[str] | None, where: str | None = None) -> Fields:
        return Fields(value, known, where or self.where, self.report)

    def table(self, key: str, parse: Callable[[str, str], T]) -> dict[str, T]:
        """The mapping under a key, in which the user chooses the names. `parse` gets each name and its text."""
        table: dict[str, T] = {}
        if key not in self.given:
            return table
        for name, value in self.section(key).entries().items():
            try:
                table[name] = parse(name, scalar_text(value.data))
            except ValueError as error:
                self.report.add(value.line, self.where, f"{key}: {name}: {error}")
        return table

    def text_table(self, key: str) -> dict[str, str]:
        return self.table(key, lambda _, text: text)


class Report:
    """The problems found so far in one file."""

    def __init__(self, file: str, problems: Iterable[Problem] = ()) -> None:
        self.file = file
        self.problems = list(problems)

    def add(self, line: int, where: str, cause: str) -> None:
        self.problems.append(Problem(self.file, cause, line or None, where))
        if len(self.problems) >= _MOST_PROBLEMS:
            raise InputError(*self.problems, Problem(self.file, f"stopped after {_MOST_PROBLEMS} problems"))

    def raise_any(self) -> None:
        if self.problems:
            raise InputError(*in_order(self.problems))


def in_order(problems: Iterable[Problem]) -> tuple[Problem, ...]:
    """Each problem once, by file and line."""
    return tuple(sorted(dict.fromkeys(problems), key=lambda problem: (problem.file, problem.line or 0)))


def name_in(value: Value, key: str = "name") -> str:
    """The text under a key, or "". It reports no fault, so it can name a mapping before that is read."""
    name = value.get(key)
    return name.data if name is not None and isinstance(name.data, str) else ""
