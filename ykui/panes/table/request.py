"""Filtering and sorting a table, and cutting it down to the rows that are in view."""

from abc import abstractmethod
from bisect import bisect_left
from collections.abc import Hashable, Sequence
from typing import Any

from attrs import frozen

from ykui.live.feed.picture import ClusterScene, Picture
from ykui.panes.base.request import PaneRequest
from ykui.panes.table.model import Page, Query, Record, Row, Table
from ykui.playback.run_scene import RunScene
from ykui.playback.scene import Scene

_SPARE_ROWS = 8  # Above and below those in view, so that scrolling need not wait for the worker.


@frozen
class TableRequest(PaneRequest[Page]):
    """Asks for a page of a table. A subclass says what the table is."""

    query: Query = Query()

    @abstractmethod
    def table_of_run(self, scene: RunScene) -> Table[Any]: ...

    @abstractmethod
    def table_of_cluster(self, picture: Picture) -> Table[Any]: ...

    def from_run(self, scene: RunScene) -> Page:
        return self._page(self.table_of_run(scene), scene)

    def from_cluster(self, scene: ClusterScene, picture: Picture) -> Page:
        return self._page(self.table_of_cluster(picture), scene)

    def _page(self, table: Table[Record], scene: Scene) -> Page:
        query = self.query
        pager = scene.memory.get(type(self), _Pager)
        order = pager.order(table, query, (scene.version, table.version))
        top = max(0, len(order) - query.height)
        if query.top is not None:
            top = min(top, query.top)
        start = max(0, top - _SPARE_ROWS)
        stop = top + query.height + _SPARE_ROWS
        when_empty = table.when_empty
        if table.records.count:
            when_empty = f"No row matches '{query.filter}'."
        return Page(
            headings=tuple(column.heading for column in table.columns),
            rows=tuple(_row(table, table.records.at(index)) for index in order[start:stop]),
            start=start,
            total=len(order),
            total_without_filter=table.records.count,
            when_empty=when_empty,
        )


def _row(table: Table[Record], record: Record) -> Row:
    return Row(table.subject(record), tuple(column.cell(record) for column in table.columns))


class _Pager:
    """Remembers the order of one table's rows, so that scrolling does not filter and sort them again."""

    def __init__(self) -> None:
        self._order: Sequence[int] = ()
        self._ordered_for: Hashable = None
        self._filter = ""
        self._matches: list[int] = []
        self._searched = 0  # How many records the filter has read.

    def order(self, table: Table[Record], query: Query, version: Hashable) -> Sequence[int]:
        """The indexes of the records that pass the filter, in the order in which they are shown."""
        wanted = version, query.filter, query.sort_column, query.descending
        if wanted != self._ordered_for:
            self._order = self._sorted(table, query)
            self._ordered_for = wanted
        return self._order

    def _sorted(self, table: Table[Record], query: Query) -> Sequence[int]:
        indexes = self._filtered(table, query.filter)
        if query.sort_column is None or query.sort_column >= len(table.columns):
            return indexes
        sort_key = table.columns[query.sort_column].sort_key
        return sorted(indexes, key=lambda index: sort_key(table.records.at(index)), reverse=query.descending)

    def _filtered(self, table: Table[Record], text: str) -> Sequence[int]:
        records = table.records
        words = text.lower().split()
        if not words:
            return range(records.count)
        if not table.only_grows or text != self._filter:
            self._filter = text
            self._matches = []
            self._searched = 0
        for index in range(self._searched, records.count):
            if _passes(table.searched_text(records.at(index)).lower(), words):
                self._matches.append(index)
        self._searched = max(self._searched, records.count)
        # After going back, some of the matches lie in the future.
        return self._matches[: bisect_left(self._matches, records.count)]


def _passes(text: str, words: list[str]) -> bool:
    """Whether the text has each plain word, and none of the words that begin with '!'."""
    for word in words:
        if word.startswith("!") and len(word) > 1:
            if word[1:] in text:
                return False
        elif word not in text:
            return False
    return True
