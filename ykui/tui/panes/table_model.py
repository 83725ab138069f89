"""Cuts a table down to the rows that are in view. This is the base of the request of each tab that is a table."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from enum import Enum, auto
from typing import Any, Generic, TypeVar

from attrs import frozen

from yksched.resources import Amounts
from ykui.live.scene import ClusterScene, ClusterView
from ykui.playback.run import RunScene
from ykui.playback.scene import KeepGoing, Scene, Subject
from ykui.tui.drawing import Tone, Toned
from ykui.tui.panes.base import PaneRequest
from ykui.tui.panes.figures import Usage
from ykui.wording.text import brief, clock, natural, span

# WAS panes.table.model
# A table as the worker knows it, and the page of it that goes to the screen.
#
# A tab's request describes a `Table`, which has a *record* with the data of each row. The screen sends a `Query`.
# Only the records that it asks for become `Row`s of cells, and those go back as a `Page`.

Record = TypeVar("Record")
Cell = Toned | Usage  # A text, or a bar.


class Holds(Enum):
    """The kind of value that a column holds. This decides how it is aligned, shortened and first sorted."""

    NAME = auto()
    PROSE = auto()
    NUMBER = auto()
    BAR = auto()


@frozen
class Heading:
    """When room is short, the column with the highest `drop_rank` is left out first. One with 0 always stays."""

    title: str
    holds: Holds = Holds.NAME
    drop_rank: int = 0


@frozen
class Column(Generic[Record]):
    heading: Heading
    cell: Callable[[Record], Cell]
    sort_key: Callable[[Record], Any]


@frozen
class Records(Generic[Record]):
    """The records of a table. Each is made only when it is needed, since few of them are in view."""

    count: int
    at: Callable[[int], Record]  # It makes the record with this index.

    @staticmethod
    def of(records: Sequence[Record]) -> Records[Record]:
        return Records(len(records), records.__getitem__)

    def __iter__(self) -> Iterator[Record]:
        return map(self.at, range(self.count))


@frozen
class Table(Generic[Record]):
    records: Records[Record]
    columns: tuple[Column[Record], ...]
    subject: Callable[[Record], Subject | None]  # What Enter explains.
    searched_text: Callable[[Record], str]  # What a filter looks in.
    when_empty: str
    # The number of records, from the first on, that never change. A filter or a sort reads them only once.
    settled: int = 0
    version: Hashable = None  # It changes if the records change although the scene does not.


@frozen
class Query:
    """Which rows of a table the screen wants. A `top` of None asks for the last rows."""

    filter: str = ""
    sort_column: int | None = None  # The index of a column. None keeps the table's own order.
    descending: bool = False
    top: int | None = None  # The index of the first row in view.
    height: int = 30  # The number of rows.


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


# WAS panes.table.order
# Which rows of a table pass the filter, and in which order they are shown.
#
# `TableRequest` asks a `RowOrder` for this, in the worker thread.
# The first `table.settled` records never change, so they are read only once. The others are read for each new order.

_RECORDS_IN_A_BATCH = 2000


class RowOrder:
    """The order of one table's rows. It is kept from frame to frame, so that scrolling does not sort them again.

    A table can have a million settled records. They are read in batches, so that keys can be answered in between.
    """

    def __init__(self) -> None:
        self._read_for: Hashable = None  # The filter and the sort column for which the records were read.
        self._read = 0  # How many of the settled records have been read.
        self._sort_keys: dict[int, Any] = {}  # For each settled record that passes the filter, by its index.
        self._matches: list[int] = []  # The same indexes, in the order in which they were last shown.
        self._order: Sequence[int] = ()
        self._ordered_for: Hashable = None  # All that `_order` depends on.

    def indexes(self, table: Table[Record], query: Query, version: Hashable) -> Sequence[int]:
        """The indexes of the records to show, in order. Those that are `unread` are missing.

        `version` must change whenever the records do.
        """
        if _shows_all_as_they_are(table, query):
            return range(table.records.count)
        self.read_batch(table, query)
        wanted = version, self._read_for, self._read, query.descending
        if wanted != self._ordered_for:
            self._order = self._ordered(table, query)
            self._ordered_for = wanted
        return self._order

    def unread(self, table: Table[Record], query: Query) -> int:
        """How many settled records are still to be filtered and sorted."""
        if _shows_all_as_they_are(table, query):
            return 0
        return max(0, table.settled - self._read)

    def read_batch(self, table: Table[Record], query: Query) -> None:
        """Read some more settled records. If the filter or the sort column has changed, begin again."""
        if self._read_for != (query.filter, query.sort_column):
            self._read_for = (query.filter, query.sort_column)
            self._read, self._sort_keys, self._matches = 0, {}, []
        batch = range(self._read, min(self._read + _RECORDS_IN_A_BATCH, table.settled))
        keys = _sort_keys_of_matches(table, query, batch)
        self._sort_keys |= keys
        self._matches += keys
        self._read += len(batch)

    def _ordered(self, table: Table[Record], query: Query) -> list[int]:
        """Sorting is quick when most rows are in order already. Rows with equal keys keep the order of the table."""
        descending = query.descending and _is_sorted(table, query)
        self._matches.sort(key=self._sort_keys.__getitem__, reverse=descending)
        # After the user has gone back in the run, the table is shorter, and some matches are no longer in it.
        indexes = [index for index in self._matches if index < table.settled]
        changing = _sort_keys_of_matches(table, query, range(table.settled, table.records.count))
        if changing:
            indexes += changing
            indexes.sort(key=(self._sort_keys | changing).__getitem__, reverse=descending)
        return indexes


def _is_sorted(table: Table[Record], query: Query) -> bool:
    return query.sort_column is not None and query.sort_column < len(table.columns)


def _shows_all_as_they_are(table: Table[Record], query: Query) -> bool:
    return not query.filter and not _is_sorted(table, query)


def _sort_keys_of_matches(table: Table[Record], query: Query, indexes: range) -> dict[int, Any]:
    """The sort key of each of these records that passes the filter. With no column to sort by, it is the index."""
    words = query.filter.lower().split()
    is_sorted = _is_sorted(table, query)
    keys = {}
    for index in indexes:
        record = table.records.at(index)
        if words and not _passes(table.searched_text(record).lower(), words):
            continue
        keys[index] = index
        if is_sorted:
            keys[index] = table.columns[query.sort_column or 0].sort_key(record)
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


# WAS panes.table.columns
# The usual kinds of column, of which the tabs build their tables.
#
# Each takes a function that reads its value from a record. A record is the data of one row.
# When room is short, the column with the highest `drop_rank` is left out first. One with 0 always stays.
# `Holds` is the kind of content in a column. It decides how far the column may be shortened.

NOTHING = Toned("·", Tone.DIM)  # The cell for a zero, or for no amount.


def name_column(
    title: str, name: Callable[[Record], str], *, tone: Tone = Tone.PLAIN, drop_rank: int = 0
) -> Column[Record]:
    """A column of names. It sorts node-2 before node-10."""
    return Column(
        Heading(title, Holds.NAME, drop_rank),
        cell=lambda record: Toned(name(record), tone),
        sort_key=lambda record: natural(name(record)),
    )


def toned_column(title: str, toned: Callable[[Record], Toned], holds: Holds = Holds.NAME) -> Column[Record]:
    """A column of texts, in which each record chooses its own tone."""
    return Column(Heading(title, holds), cell=toned, sort_key=lambda record: toned(record).text)


def prose_column(title: str, text: Callable[[Record], str], *, drop_rank: int = 0) -> Column[Record]:
    """A column of free text, in a dim tone."""
    return Column(
        Heading(title, Holds.PROSE, drop_rank),
        cell=lambda record: Toned(text(record), Tone.DIM),
        sort_key=text,
    )


def count_column(title: str, count: Callable[[Record], int], *, drop_rank: int = 0) -> Column[Record]:
    """Zero is a faint dot, so that the other numbers stand out."""

    def cell(record: Record) -> Toned:
        number = count(record)
        if number == 0:
            return NOTHING
        return Toned(f"{number:,}")

    return Column(Heading(title, Holds.NUMBER, drop_rank), cell, sort_key=count)


def duration_column(title: str, ms: Callable[[Record], int], *, drop_rank: int = 0) -> Column[Record]:
    return Column(Heading(title, Holds.NUMBER, drop_rank), cell=lambda record: Toned(span(ms(record))), sort_key=ms)


def amounts_column(title: str, amounts: Callable[[Record], Amounts], *, drop_rank: int = 0) -> Column[Record]:
    """A column of resources, such as "2 cpu 4Gi". It sorts by cpu, and then by memory."""

    def sort_key(record: Record) -> tuple[int, int]:
        return amounts(record).get("vcore", 0), amounts(record).get("memory", 0)

    return Column(Heading(title, Holds.PROSE, drop_rank), lambda record: Toned(brief(amounts(record))), sort_key)


def bar_column(title: str, usage: Callable[[Record], Usage]) -> Column[Record]:
    return Column(Heading(title, Holds.BAR), cell=usage, sort_key=lambda record: usage(record).used)


def time_cell(ms: int | None) -> Toned:
    """A simulated time. The hours are left out in the first hour."""
    if ms is None:
        return Toned("")
    return Toned(clock(ms).removeprefix("00:"), Tone.DIM)


# WAS panes.table.request
# Cuts a table down to the rows that are in view. This is the base of the request of each tab that is a table.
#
# It runs in the worker thread. It filters and sorts the table as the `Query` says, and answers with one `Page`.

_BATCHES_IN_A_FRAME = 8
_SPARE_ROWS = 8  # Above and below those in view, so that scrolling need not wait for the worker.


@frozen
class TableRequest(PaneRequest[Page]):
    """Asks for a page of a table. A subclass says what the table is.

    The scene's memory keeps one `RowOrder` for each subclass. It knows which rows pass the filter, and their order.
    It reads a long table in batches of records. `unread` counts the records that it has still to filter and sort.
    """

    query: Query = Query()

    @abstractmethod
    def table_of_run(self, scene: RunScene) -> Table[Any]: ...

    @abstractmethod
    def table_of_cluster(self, picture: ClusterView) -> Table[Any]: ...

    def from_run(self, scene: RunScene) -> Page:
        return self._page(self.table_of_run(scene), scene)

    def from_cluster(self, scene: ClusterScene, picture: ClusterView) -> Page:
        return self._page(self.table_of_cluster(picture), scene)

    def follow_up(self, scene: Scene, keep_going: KeepGoing) -> bool:
        """Filter and sort some more rows of a long table. Return whether any were read."""
        filters_or_sorts = self.query.filter or self.query.sort_column is not None
        if not isinstance(scene, RunScene) or not filters_or_sorts:
            return False
        table = self.table_of_run(scene)
        row_order = scene.memory.get(type(self), RowOrder)
        batches = 0
        while batches < _BATCHES_IN_A_FRAME and row_order.unread(table, self.query) and keep_going():
            row_order.read_batch(table, self.query)
            batches += 1
        return batches > 0

    def _page(self, table: Table[Record], scene: Scene) -> Page:
        query = self.query
        row_order = scene.memory.get(type(self), RowOrder)
        order = row_order.indexes(table, query, (scene.version, table.version))
        top = max(0, len(order) - query.height)  # The last rows, unless the query asks for earlier ones.
        if query.top is not None:
            top = min(top, query.top)
        start = max(0, top - _SPARE_ROWS)
        stop = top + query.height + _SPARE_ROWS
        when_empty = table.when_empty
        unread = row_order.unread(table, query)
        if unread:
            when_empty = ""
        elif table.records.count:
            when_empty = f"No row matches '{query.filter}'."
        return Page(
            headings=tuple(column.heading for column in table.columns),
            rows=tuple(_row(table, table.records.at(index)) for index in order[start:stop]),
            start=start,
            total=len(order),
            total_without_filter=table.records.count,
            when_empty=when_empty,
            unread=unread,
        )


def _row(table: Table[Record], record: Record) -> Row:
    return Row(table.subject(record), tuple(column.cell(record) for column in table.columns))
