"""Typed access to the keys of a YAML mapping. A fault is noted and reading goes on, so all are reported at once."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Collection, Iterable
from typing import TypeVar

from attrs import define, field

from yksched.errors import InputError, Problem
from yksched.reading.document import Value

T = TypeVar("T")
D = TypeVar("D")

MAX_PROBLEMS = 100


def suggestion(word: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(word.lower()[:100], list(known)[:2000], n=1)
    return f"; did you mean '{close[0]}'?" if close else ""


def one_of(*choices: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text not in choices:
            raise ValueError(f"'{text}' is not one of {', '.join(choices)}")
        return text

    return parse


@define
class Report:
    """The problems found so far in one file."""

    file: str
    problems: list[Problem] = field(factory=list)

    def add(self, line: int, where: str, cause: str) -> None:
        self.problems.append(Problem(self.file, cause, line, where))
        if len(self.problems) >= MAX_PROBLEMS:
            raise InputError(*self.problems, Problem(self.file, f"stopped after {MAX_PROBLEMS} problems"))

    def in_order(self) -> tuple[Problem, ...]:
        return tuple(sorted(dict.fromkeys(self.problems), key=lambda problem: (problem.file, problem.line or 0)))

    def raise_any(self) -> None:
        if self.problems:
            raise InputError(*self.in_order())


class Fields:
    """A mapping whose keys are all known. A null value is like an absent key."""

    def __init__(self, value: Value, known: Collection[str] | None, where: str, report: Report) -> None:
        self.value = value
        self.where = where
        self.report = report
        if not isinstance(value.data, dict | None):
            self.complain("expected keys and values here")
        for key, line in value.repeats:
            report.add(line, where, f"the key '{key}' is given twice")
        for key, entry in self.entries().items():
            if known is not None and key not in known:
                hint = suggestion(key, known) or f"; the keys here are {', '.join(known)}"
                report.add(entry.line, where, f"unknown key '{key}'{hint}")

    def __contains__(self, key: str) -> bool:
        return self.value.get(key) is not None

    def entries(self) -> dict[str, Value]:
        return self.value.data if isinstance(self.value.data, dict) else {}

    def complain(self, cause: str, *keys: str) -> None:
        self.report.add(self.value.line_of(*keys), self.where, cause)

    def require(self, *keys: str) -> None:
        for key in keys:
            if key not in self and isinstance(self.value.data, dict):
                self.complain(f"'{key}' is missing")

    def read(self, key: str, parse: Callable[[str], T], default: D) -> T | D:
        value = self.value.get(key)
        return default if value is None else self.scalar(key, value, parse, default)

    def text(self, key: str, default: str = "") -> str:
        return self.read(key, str, default)

    def scalar(self, key: str, value: Value, parse: Callable[[str], T], default: D) -> T | D:
        try:
            if not isinstance(value.data, str | None):
                raise ValueError("expected a single value, not a list or mapping")
            return parse(value.data or "")
        except ValueError as error:
            self.report.add(value.line, self.where, f"{key}: {error}")
            return default

    def items(self, key: str) -> list[Value]:
        value = self.value.get(key)
        if value is None:
            return []
        if not isinstance(value.data, list):
            self.complain(f"{key}: expected a list", key)
            return []
        return [item for item in value.data if item.data is not None]

    def each(self, key: str, parse: Callable[[str], T]) -> tuple[T, ...]:
        parsed = (self.scalar(key, item, parse, None) for item in self.items(key))
        return tuple(item for item in parsed if item is not None)

    def is_list(self, key: str) -> bool:
        return (value := self.value.get(key)) is not None and isinstance(value.data, list)

    def one_or_each(self, key: str, parse: Callable[[str], T]) -> tuple[T, ...]:
        if self.is_list(key):
            return self.each(key, parse)
        return () if (one := self.read(key, parse, None)) is None else (one,)

    def section(self, key: str, known: Collection[str] | None = None) -> Fields:
        return self.nested(self.value.get(key) or Value(None, self.value.line), known)

    def nested(self, value: Value, known: Collection[str] | None, where: str | None = None) -> Fields:
        return Fields(value, known, self.where if where is None else where, self.report)

    def table(self, key: str, parse: Callable[[str, str], T]) -> dict[str, T]:
        """A mapping with free keys. `parse` gets each key and its text."""
        table = {}
        for name, value in self.section(key).entries().items():
            parsed = self.scalar(f"{key}: {name}", value, lambda text, name=name: parse(name, text), None)  # type: ignore[misc]
            if parsed is not None:
                table[name] = parsed
        return table


def name_in(value: Value, key: str = "name") -> str:
    """An entry's name, for saying where a problem is before the entry has been read."""
    name = value.get(key)
    return name.data if name and isinstance(name.data, str) else ""
