"""Groups the latest rows of the cycle log into the bars of the sparklines. This runs in the worker thread.

The cycle log has a row for each cycle, except that equal idle cycles which follow each other share one row.
At full speed one bar covers a thousand rows, so each bar is summed up once, and kept for the next frames.
"""

import math

from attrs import frozen

from yksched.decisions import Op
from yksched.engine import OUTCOME_INDEX, CycleLog


@frozen
class Column:
    """The values of one field of the cycle log, such as `apps_tried`, summed up over the rows of one bar."""

    mean: float
    largest: int
    last: int


@frozen
class Bar:
    """The rows of one bar, summed up."""

    first_at: int  # The simulated time of its first row.
    apps_tried: Column
    nodes_tried: Column
    running: Column  # The number of running pods.
    cycle_time: Column  # The real time that ykui took for one cycle, in nanoseconds.
    cycle_times: list[int]  # That time for each row, the shortest first.
    total_ns: int  # The real time that ykui took for all of these cycles.
    started: int  # The number of pods that were allocated.


class RecentBars:
    """The bars of one run's log."""

    def __init__(self, log: CycleLog) -> None:
        self._log = log
        self._kept: dict[range, Bar] = {}  # By their rows.

    def until(self, cycle: int, bar_count: int, most_rows_per_bar: int) -> list[Bar]:
        """The latest bars, the oldest first. There are at most `bar_count`, and the last ends with this cycle's row."""
        stop = self._log.rows_until(cycle)
        rows_per_bar = max(1, min(most_rows_per_bar, stop // bar_count))
        # Bars are counted from the start of the run, so that each keeps its rows as the sparkline moves on.
        first_bar = max(0, math.ceil(stop / rows_per_bar) - bar_count)
        bars = {}
        for first in range(first_bar * rows_per_bar, stop, rows_per_bar):
            rows = range(first, min(first + rows_per_bar, stop))
            bars[rows] = self._kept.get(rows) or self._sum_up(rows)
        # The log's last row still changes when further idle cycles join it.
        self._kept = {rows: bar for rows, bar in bars.items() if rows.stop < len(self._log)}
        return list(bars.values())

    def _sum_up(self, rows: range) -> Bar:
        def values(name: str) -> list[int]:
            return self._log.column(name, rows.start, rows.stop).tolist()

        # `runs` is the number of a row's cycles that were really run, and not skipped.
        times = [ns // runs for ns, runs in zip(values("total_ns"), values("runs"), strict=True)]
        return Bar(
            first_at=self._log[rows.start].t,
            apps_tried=_column_of(values("apps_tried")),
            nodes_tried=_column_of(values("nodes_tried")),
            running=_column_of(values("running")),
            cycle_time=_column_of(times),
            cycle_times=sorted(times),
            total_ns=sum(values("total_ns")),
            started=values("outcome_index").count(OUTCOME_INDEX[Op.ALLOCATE]),
        )


def _column_of(values: list[int]) -> Column:
    return Column(mean=sum(values) / len(values), largest=max(values), last=values[-1])
