"""A table as the worker knows it, and the page of it that goes to the screen.

A tab's request describes a `Table`, which has a *record* with the data of each row. The screen sends a `Query`.
Only the records that it asks for become `Row`s of cells, and those go back as a `Page`.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from enum import Enum, auto
from typing import Any, Generic, TypeVar

from attrs import frozen

from ykui.panes.base.tones import Toned
from ykui.panes.base.usage import Usage
from ykui.playback.scene import Subject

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
