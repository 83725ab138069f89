"""A table in the worker thread: its records and columns, and the request that filters, sorts and pages it.

Only the records in view become rows of cells, so a table may have a million.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from enum import Enum, auto
from typing import Any, Generic, TypeVar

from attrs import frozen

from yksched.resources import Amounts
from ykui.live.view import ClusterFeedState, ClusterView
from ykui.playback.run import RunState
from ykui.playback.state import FeedState, KeepGoing, Subject
from ykui.tui.widgets.charts import Usage
from ykui.tui.widgets.request import PaneRequest
from ykui.tui.widgets.theme import Tone, Toned
from ykui.wording.clock import Clock
from ykui.wording.text import brief, natural, span

_Record = TypeVar("_Record")
Cell = Toned | Usage

_RECORDS_IN_A_BATCH = 2000
_BATCHES_IN_A_FRAME = 8
_EXTRA_ROWS = 8  # Above and below those in view, so that scrolling need not wait for the worker.

NOTHING = Toned("·", Tone.DIM)  # The cell for a zero, or for no amount.


class ColumnKind(Enum):
    """It decides how a column is aligned, shortened and first sorted."""

    NAME = auto()
    PROSE = auto()
    NUMBER = auto()
    BAR = auto()


@frozen
class Heading:
    """When room is short, the column with the highest `drop_rank` is left out first. One with 0 always stays."""

    title: str
    kind: ColumnKind = ColumnKind.NAME
    drop_rank: int = 0


@frozen
class Column(Generic[_Record]):
    heading: Heading
    cell: Callable[[_Record], Cell]
    sort_key: Callable[[_Record], Any]


@frozen
class LazyList(Generic[_Record]):
    """Each record is made only when it is needed."""

    count: int
    at: Callable[[int], _Record]

    @staticmethod
    def of(records: Sequence[_Record]) -> LazyList[_Record]:
        return LazyList(len(records), records.__getitem__)

    def __iter__(self) -> Iterator[_Record]:
        return map(self.at, range(self.count))


@frozen
class TableModel(Generic[_Record]):
    records: LazyList[_Record]
    columns: tuple[Column[_Record], ...]
    subject: Callable[[_Record], Subject | None]  # What Enter explains.
    searched_text: Callable[[_Record], str]  # What a filter looks in.
    when_empty: str
    immutable: int = 0  # How many of the first records never change. A filter or a sort reads those only once.
    version: Hashable = None  # For records that can change although the feed's state does not.


@frozen
class Query:
    filter: str = ""
    sort_column: int | None = None  # None keeps the table's own order.
    descending: bool = False
    top: int | None = None  # The index of the first row in view. None asks for the last rows.
    height: int = 30


@frozen
class Row:
    subject: Subject | None
    cells: tuple[Cell, ...]


@frozen
class Page:
    """The rows from index `start` on, out of the `total` that pass the filter."""

    headings: tuple[Heading, ...]
    rows: tuple[Row, ...]
    start: int
    total: int
    total_without_filter: int
    when_empty: str
    unread: int = 0  # The number of records that have not been filtered and sorted yet.

    def row(self, index: int) -> Row | None:
        """The row with this index in the whole table, if it is on this page."""
        if self.start <= index < self.start + len(self.rows):
            return self.rows[index - self.start]
        return None


@frozen
class TableRequest(PaneRequest[Page]):
    """A subclass says what the table is. This cuts it down to the page that the query asks for."""

    query: Query = Query()

    @abstractmethod
    def table_of_run(self, state: RunState) -> TableModel[Any]: ...

    @abstractmethod
    def table_of_cluster(self, view: ClusterView) -> TableModel[Any]: ...

    def from_run(self, state: RunState) -> Page:
        return self._page(self.table_of_run(state), state)

    def from_cluster(self, state: ClusterFeedState, view: ClusterView) -> Page:
        return self._page(self.table_of_cluster(view), state)

    def follow_up(self, state: FeedState, keep_going: KeepGoing) -> bool:
        """Filter and sort some more rows of a long table."""
        filters_or_sorts = self.query.filter or self.query.sort_column is not None
        if not isinstance(state, RunState) or not filters_or_sorts:
            return False
        table = self.table_of_run(state)
        row_order = state.cache.get(type(self), _RowOrder, table.version)
        batches = 0
        while batches < _BATCHES_IN_A_FRAME and row_order.unread(table, self.query) and keep_going():
            row_order.read_batch(table, self.query)
            batches += 1
        return batches > 0

    def _page(self, table: TableModel[_Record], state: FeedState) -> Page:
        query = self.query
        row_order = state.cache.get(type(self), _RowOrder, table.version)
        order = row_order.indexes(table, query, (state.version, table.version))
        last_top = max(0, len(order) - query.height)
        top = last_top if query.top is None else min(query.top, last_top)
        start, stop = max(0, top - _EXTRA_ROWS), top + query.height + _EXTRA_ROWS
        unread = row_order.unread(table, query)
        when_empty = f"No row matches '{query.filter}'." if table.records.count else table.when_empty
        return Page(
            headings=tuple(column.heading for column in table.columns),
            rows=tuple(_row(table, table.records.at(index)) for index in order[start:stop]),
            start=start,
            total=len(order),
            total_without_filter=table.records.count,
            when_empty="" if unread else when_empty,
            unread=unread,
        )


@frozen
class SelectedRow:
    table: TableRequest
    index: int | None  # None is the last row.

    def find(self, state: FeedState) -> tuple[Page, int] | None:
        """A page that has the row, and the row's index. Rows come and go, so it may be the last one by now."""
        page = self.table.answer(state)
        if page is None:
            return None
        return page, page.total - 1 if self.index is None else min(self.index, page.total - 1)


def _row(table: TableModel[_Record], record: _Record) -> Row:
    return Row(table.subject(record), tuple(column.cell(record) for column in table.columns))


class _RowOrder:
    """The rows that pass the filter, in order. Immutable records are read in batches, with keys answered between."""

    def __init__(self) -> None:
        self._read_for: Hashable = None  # The filter and the sort column.
        self._read = 0
        self._sort_keys: dict[int, Any] = {}  # Of the immutable records that pass the filter, by index.
        self._matches: list[int] = []  # The same indexes, in the order in which they were last shown.
        self._order: Sequence[int] = ()
        self._ordered_for: Hashable = None

    def indexes(self, table: TableModel[_Record], query: Query, version: Hashable) -> Sequence[int]:
        """Unread records are missing. `version` must change whenever the records do."""
        if _is_unchanged(table, query):
            return range(table.records.count)
        self.read_batch(table, query)
        wanted = version, self._read_for, self._read, query.descending
        if wanted != self._ordered_for:
            self._order = self._ordered(table, query)
            self._ordered_for = wanted
        return self._order

    def unread(self, table: TableModel[_Record], query: Query) -> int:
        return 0 if _is_unchanged(table, query) else max(0, table.immutable - self._read)

    def read_batch(self, table: TableModel[_Record], query: Query) -> None:
        if self._read_for != (query.filter, query.sort_column):
            self._read_for = (query.filter, query.sort_column)
            self._read, self._sort_keys, self._matches = 0, {}, []
        batch = range(self._read, min(self._read + _RECORDS_IN_A_BATCH, table.immutable))
        keys = _sort_keys_of_matches(table, query, batch)
        self._sort_keys |= keys
        self._matches += keys
        self._read += len(batch)

    def _ordered(self, table: TableModel[_Record], query: Query) -> list[int]:
        """Sorting is quick when most rows are in order already. Rows with equal keys keep the order of the table."""
        descending = query.descending and _is_sorted(table, query)
        self._matches.sort(key=self._sort_keys.__getitem__, reverse=descending)
        # After the user has gone back in the run, the table is shorter, and some matches are no longer in it.
        indexes = [index for index in self._matches if index < table.immutable]
        changing = _sort_keys_of_matches(table, query, range(table.immutable, table.records.count))
        if changing:
            indexes += changing
            indexes.sort(key=(self._sort_keys | changing).__getitem__, reverse=descending)
        return indexes


def _is_sorted(table: TableModel[_Record], query: Query) -> bool:
    return query.sort_column is not None and query.sort_column < len(table.columns)


def _is_unchanged(table: TableModel[_Record], query: Query) -> bool:
    return not query.filter and not _is_sorted(table, query)


def _sort_keys_of_matches(table: TableModel[_Record], query: Query, indexes: range) -> dict[int, Any]:
    words = query.filter.lower().split()
    is_sorted = _is_sorted(table, query)
    keys = {}
    for index in indexes:
        record = table.records.at(index)
        if words and not _passes(table.searched_text(record).lower(), words):
            continue
        keys[index] = table.columns[query.sort_column or 0].sort_key(record) if is_sorted else index
    return keys


def _passes(text: str, words: list[str]) -> bool:
    """Whether the text has each plain word, and none of the words that begin with '!'."""
    for word in words:
        if word.startswith("!") and len(word) > 1:
            if word[1:] in text:
                return False
        elif word not in text:
            return False
    return True


def name_column(
    title: str, name: Callable[[_Record], str], *, tone: Tone = Tone.PLAIN, drop_rank: int = 0
) -> Column[_Record]:
    """It sorts node-2 before node-10."""
    return Column(
        Heading(title, ColumnKind.NAME, drop_rank),
        cell=lambda record: Toned(name(record), tone),
        sort_key=lambda record: natural(name(record)),
    )


def queue_column(path: Callable[[_Record], str], *, drop_rank: int = 0) -> Column[_Record]:
    """A click on a cell explains that queue."""
    return Column(
        Heading("queue", ColumnKind.NAME, drop_rank),
        cell=lambda record: Toned(path(record), Tone.DIM, Subject("queue", path(record))),
        sort_key=lambda record: natural(path(record)),
    )


def toned_column(title: str, toned: Callable[[_Record], Toned], kind: ColumnKind = ColumnKind.NAME) -> Column[_Record]:
    return Column(Heading(title, kind), cell=toned, sort_key=lambda record: toned(record).text)


def prose_column(title: str, text: Callable[[_Record], str], *, drop_rank: int = 0) -> Column[_Record]:
    return Column(
        Heading(title, ColumnKind.PROSE, drop_rank),
        cell=lambda record: Toned(text(record), Tone.DIM),
        sort_key=text,
    )


def count_column(title: str, count: Callable[[_Record], int], *, drop_rank: int = 0) -> Column[_Record]:
    def cell(record: _Record) -> Toned:
        number = count(record)
        return Toned(f"{number:,}") if number else NOTHING

    return Column(Heading(title, ColumnKind.NUMBER, drop_rank), cell, sort_key=count)


def duration_column(title: str, ms: Callable[[_Record], int], *, drop_rank: int = 0) -> Column[_Record]:
    return Column(
        Heading(title, ColumnKind.NUMBER, drop_rank), cell=lambda record: Toned(span(ms(record))), sort_key=ms
    )


def amounts_column(title: str, amounts: Callable[[_Record], Amounts], *, drop_rank: int = 0) -> Column[_Record]:
    def sort_key(record: _Record) -> tuple[int, int]:
        return amounts(record).get("vcore", 0), amounts(record).get("memory", 0)

    return Column(Heading(title, ColumnKind.PROSE, drop_rank), lambda record: Toned(brief(amounts(record))), sort_key)


def bar_column(title: str, usage: Callable[[_Record], Usage]) -> Column[_Record]:
    return Column(Heading(title, ColumnKind.BAR), cell=usage, sort_key=lambda record: usage(record).used)


def time_cell(at: int | None, clock: Clock) -> Toned:
    return Toned("") if at is None else Toned(clock.cell(at), Tone.DIM)
