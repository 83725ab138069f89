"""Reads the rows of the Cycles tab, in the worker thread: the cycles of a run so far, or the polls of a cluster.

The base class, `TableRequest`, calls one of the two `table_of_` methods, and cuts the table down to the rows in view.
`Records` is a number of rows, with a function that makes one row when it is needed.
A `Reading` holds the scheduler's metrics from one poll.
"""

from attrs import evolve

from yksched.engine import CycleRow
from ykui.live.feed.picture import Picture
from ykui.live.feed.readings import Reading
from ykui.panes.cycles.columns import cycle_table, poll_table
from ykui.panes.table.model import Records, Table
from ykui.panes.table.request import TableRequest
from ykui.playback.run_scene import RunScene


class CyclesRequest(TableRequest):
    def table_of_run(self, scene: RunScene) -> Table[CycleRow]:
        # Equal idle cycles share a row. A row stands for `cycles` cycles, from number `first` on.
        log = scene.history.log
        latest = scene.simulation.cycle

        def row_at(index: int) -> CycleRow:
            """After going back, the last row may also count cycles that lie in the future. Leave those out."""
            row = log[index]
            return row._replace(cycles=min(row.cycles, latest + 1 - row.first))

        count = log.rows_until(latest)
        # `settled` is the number of rows that never change. The last row can, since further idle cycles may join it.
        return evolve(cycle_table(Records(count, row_at)), settled=max(0, count - 1))

    def table_of_cluster(self, picture: Picture) -> Table[Reading]:
        return poll_table(Records.of(picture.readings))
