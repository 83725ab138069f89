"""Totals and peaks of any range of cycles. They are exact, and cost about the same however long the range is."""

from array import array
from bisect import bisect_left
from operator import add, mul
from typing import Literal, NamedTuple

from yksched.decisions import Op
from yksched.engine.controllers import CYCLE_INTERVAL
from yksched.engine.cycle_log import OUTCOME_INDEX, CycleLog

Count = Literal["apps_tried", "nodes_tried"]
_BLOCK = 128  # Rows of the log.
_ALLOCATE = OUTCOME_INDEX[Op.ALLOCATE]


class Totals(NamedTuple):
    """Skipped cycles count too, since YuniKorn would have run them."""

    apps: int = 0
    nodes: int = 0
    started: int = 0  # Pods that a cycle gave a node. One that takes its placeholder's place is not counted again.

    @property
    def tries(self) -> int:
        """The measure of work: one for each app tried, and one for each node tried."""
        return self.apps + self.nodes


class Peak(NamedTuple):
    tried: int
    cycle: int  # The first that tried so many.


class WorkIndex:
    """Running totals and maxima for each block of a log's rows, so that a query reads only the rows at its two ends."""

    def __init__(self, log: CycleLog) -> None:
        self.log = log
        self._before_block = [Totals()]
        self._most_in_block: dict[Count, array[int]] = {"apps_tried": array("q"), "nodes_tried": array("q")}

    def catch_up(self) -> None:
        """Index the new rows. Queries do this too, but calling it now and then keeps each of them quick."""
        whole_blocks = (len(self.log) - 1) // _BLOCK  # The last row still grows.
        for block in range(len(self._before_block) - 1, whole_blocks):
            start = block * _BLOCK
            self._before_block.append(self._plus_rows(self._before_block[-1], start, start + _BLOCK))
            for count, maxima in self._most_in_block.items():
                maxima.append(max(self.log.column(count, start, start + _BLOCK)))

    def cycle_at(self, time: int) -> int:
        """The last cycle at or before this time, or 0.

        The log has no times inside an idle stretch, so there it counts one cycle for each interval.
        """
        rows = self.log.rows_until_time(time)
        if not rows:
            return 0
        row = self.log[rows - 1]
        return row.first + min(row.cycles - 1, time // CYCLE_INTERVAL - row.t // CYCLE_INTERVAL)

    def rows_of(self, cycles: range) -> range:
        """The rows that hold any of these cycles."""
        if not cycles:
            return range(0)
        return range(self.log.rows_until(cycles[0]) - 1, self.log.rows_until(cycles[-1]))

    def totals(self, cycles: range) -> Totals:
        if not cycles:
            return Totals()
        before, after = self.totals_until(cycles[0] - 1), self.totals_until(cycles[-1])
        return Totals(after.apps - before.apps, after.nodes - before.nodes, after.started - before.started)

    def started(self, cycles: range) -> int:
        """As in `totals`, but quicker for a short range."""
        rows = self.rows_of(cycles)
        if len(rows) > 2 * _BLOCK:
            return self.totals(cycles).started
        return self.log.column("outcome_index", rows.start, rows.stop).count(_ALLOCATE)

    def totals_until(self, cycle: int) -> Totals:
        self.catch_up()
        index = self.log.rows_until(cycle) - 1
        if index < 0:
            return Totals()
        block, row = index // _BLOCK, self.log[index]
        apps, nodes, started = self._plus_rows(self._before_block[block], block * _BLOCK, index)
        repeats = min(row.cycles, cycle + 1 - row.first)
        started += row.outcome_index == _ALLOCATE
        return Totals(apps + repeats * row.apps_tried, nodes + repeats * row.nodes_tried, started)

    def cycle_of_try(self, number: int) -> int:
        """The cycle that made this try. The run's tries are numbered from 1."""
        self.catch_up()
        block = bisect_left(self._before_block, number, key=lambda totals: totals.tries) - 1
        number -= self._before_block[block].tries
        start, stop = block * _BLOCK, (block + 1) * _BLOCK
        firsts, repeats, apps, nodes = (
            self.log.column(name, start, stop) for name in ("first", "cycles", "apps_tried", "nodes_tried")
        )
        for first, cycles, tries in zip(firsts, repeats, map(add, apps, nodes), strict=True):
            if number <= cycles * tries:
                return int(first + (number - 1) // tries)
            number -= cycles * tries
        raise IndexError("the run has not made so many tries")

    def peak(self, count: Count, cycles: range) -> Peak:
        rows = self.rows_of(cycles)
        if not rows:
            return Peak(0, 0)
        self.catch_up()
        maxima = self._most_in_block[count]
        first_block, stop_block = -(-rows.start // _BLOCK), min(rows.stop // _BLOCK, len(maxima))
        parts = [rows]
        if first_block < stop_block:  # Of the whole blocks, only the one with the largest count is read.
            best = maxima.index(max(maxima[first_block:stop_block]), first_block) * _BLOCK
            head, tail = range(rows.start, first_block * _BLOCK), range(stop_block * _BLOCK, rows.stop)
            parts = [head, range(best, best + _BLOCK), tail]
        most, index = -1, 0
        for part in filter(None, parts):
            counts = self.log.column(count, part.start, part.stop)
            if (largest := max(counts)) > most:
                most, index = largest, part.start + counts.index(largest)
        return Peak(most, max(cycles[0], self.log[index].first))

    def _plus_rows(self, totals: Totals, start: int, stop: int) -> Totals:
        column = self.log.column
        repeats = column("cycles", start, stop)
        return Totals(
            totals.apps + sum(map(mul, column("apps_tried", start, stop), repeats)),
            totals.nodes + sum(map(mul, column("nodes_tried", start, stop), repeats)),
            totals.started + column("outcome_index", start, stop).count(_ALLOCATE),
        )
