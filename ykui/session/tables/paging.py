"""Filtering, sorting and cutting a table down to the rows that are on the screen."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, Generic, TypeVar

from attrs import frozen

from ykui.session.frames import Cell, Heading, Page, Row, Subject
from ykui.session.requests import Query

R = TypeVar("R")
_MARGIN = 12  # Rows beyond the screen, so that scrolling need not wait.


@frozen
class Column(Generic[R]):
    heading: Heading
    cell: Callable[[R], Cell]
    key: Callable[[R], Any]


@frozen
class Table(Generic[R]):
    """`words` are what a filter looks in. If `grows`, rows are only ever added at the end, and never change."""

    name: str
    columns: tuple[Column[R], ...]
    subject: Callable[[R], Subject | None]
    words: Callable[[R], str]
    empty: str
    grows: bool = False


@frozen
class Records(Generic[R]):
    """A table's records, each made only when it is needed."""

    count: int
    at: Callable[[int], R]

    @classmethod
    def of(cls, records: Sequence[R]) -> Records[R]:
        return Records(len(records), records.__getitem__)

    def __iter__(self) -> Iterator[R]:
        return map(self.at, range(self.count))


def _passes(words: str, terms: list[str]) -> bool:
    return all(term[1:] not in words if term[0] == "!" and term[1:] else term in words for term in terms)


class Pager:
    """Remembers the order of the table last shown, for as long as its `version` stays the same."""

    def __init__(self) -> None:
        self._order: Sequence[int] = ()
        self._ordered_for: Hashable = None
        self._matches: list[int] = []
        self._matched_for: Hashable = None
        self._scanned = 0

    def page(self, table: Table[R], records: Records[R], query: Query, version: Hashable) -> Page:
        key = table.name, version, query.filter, query.sort, query.descending
        if key != self._ordered_for:
            self._order, self._ordered_for = self._sorted(table, records, query), key
        total = len(self._order)
        last_top = max(0, total - query.height)
        top = last_top if query.top is None else min(query.top, last_top)
        start = max(0, top - _MARGIN)
        shown = map(records.at, self._order[start : top + query.height + _MARGIN])
        rows = (Row(table.subject(each), tuple(column.cell(each) for column in table.columns)) for each in shown)
        empty = f"No row has '{query.filter}'." if records.count else table.empty
        headings = tuple(column.heading for column in table.columns)
        return Page(table.name, headings, tuple(rows), start, total, records.count, empty)

    def _sorted(self, table: Table[R], records: Records[R], query: Query) -> Sequence[int]:
        indexes = self._filtered(table, records, query.filter)
        if query.sort is None or query.sort >= len(table.columns):
            return indexes
        key = table.columns[query.sort].key
        return sorted(indexes, key=lambda index: key(records.at(index)), reverse=query.descending)

    def _filtered(self, table: Table[R], records: Records[R], text: str) -> Sequence[int]:
        terms = text.lower().split()
        if not terms:
            return range(records.count)
        if not table.grows or self._matched_for != (table.name, text):
            self._matches, self._matched_for, self._scanned = [], (table.name, text), 0
        fresh = range(self._scanned, records.count)
        self._matches += (index for index in fresh if _passes(table.words(records.at(index)).lower(), terms))
        self._scanned = max(self._scanned, records.count)
        return self._matches[: bisect_left(self._matches, records.count)]
