"""Cuts a table down to the rows that are in view. This is the base of the request of each tab that is a table.

It runs in the worker thread. It filters and sorts the table as the `Query` says, and answers with one `Page`.
"""

from abc import abstractmethod
from typing import Any

from attrs import frozen

from ykui.live.feed.picture import ClusterScene, Picture
from ykui.panes.base.request import PaneRequest
from ykui.panes.table.model import Page, Query, Record, Row, Table
from ykui.panes.table.order import RowOrder
from ykui.playback.run_scene import RunScene
from ykui.playback.scene import KeepGoing, Scene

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
    def table_of_cluster(self, picture: Picture) -> Table[Any]: ...

    def from_run(self, scene: RunScene) -> Page:
        return self._page(self.table_of_run(scene), scene)

    def from_cluster(self, scene: ClusterScene, picture: Picture) -> Page:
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
