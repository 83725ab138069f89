"""Finds the runs of similar decisions in a trace, such as the allocations of one app's executors."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Iterable

from yksched.decisions import Decision
from yksched.units import SECOND
from ykui.playback.cursor import Cursor

_DECISIONS_IN_A_BATCH = 4000
_SHORTEST_FOLD = 3
_LONGEST_GAP = SECOND  # Between two decisions of a fold.


class FoldIndex:
    """Groups the decisions, by their indexes. A group is a fold, or one decision."""

    def __init__(self, cursor: Cursor) -> None:
        self.starts = array("q")
        self.read = 0  # How many decisions have been grouped.
        self._cursor = cursor
        self._likeness: Hashable = None  # Of the latest decision.
        self._in_a_row = 0
        self._latest_time = 0

    def read_batch(self) -> bool:
        """Return whether there was anything to read."""
        cursor = self._cursor
        batch = range(self.read, min(cursor.shown, self.read + _DECISIONS_IN_A_BATCH))
        for index in batch:
            self._add(index, cursor.time_machine.decisions[index])
        self.read += len(batch)
        return bool(batch)

    def _add(self, index: int, decision: Decision) -> None:
        index_of_run = self._cursor.index
        app = index_of_run.app_of(decision)
        is_divergence = index + 1 == index_of_run.divergence
        likeness = decision.op, app, decision.why, decision.state, is_divergence
        time = decision.t or 0
        goes_on = likeness == self._likeness and time - self._latest_time <= _LONGEST_GAP
        self._in_a_row = self._in_a_row + 1 if goes_on else 1
        self._likeness, self._latest_time = likeness, time
        if self._in_a_row < _SHORTEST_FOLD:
            self.starts.append(index)
        elif self._in_a_row == _SHORTEST_FOLD:
            del self.starts[2 - _SHORTEST_FOLD :]


class FoldedRows:
    """The first `count` decisions as rows. Each row is a range of indexes, and an open fold is followed by its own.

    The latest decision has a row to itself, as have those that the index has not read yet.
    """

    def __init__(self, index: FoldIndex, count: int, toggled: Iterable[int] = ()) -> None:
        """A fold is open if an odd number of the indexes in `toggled` are in it."""
        self._starts = index.starts
        self._grouped = max(0, min(index.read, count - 1))
        self._groups = bisect_left(index.starts, self._grouped)
        opened: set[int] = set()
        for each in toggled:
            if each < self._grouped:
                opened ^= {bisect_right(index.starts, each) - 1}
        self._opened = sorted(group for group in opened if len(self._group(group)) > 1)
        members = sum(len(self._group(group)) for group in self._opened)
        self.count = self._groups + members + count - self._grouped

    def at(self, row: int) -> tuple[range, bool]:
        """The row's decisions, and whether it is an open fold or in one."""
        for group in self._opened:
            if row < group:
                break
            fold = self._group(group)
            if row <= group + len(fold):
                return (fold if row == group else fold[row - group - 1 : row - group]), True
            row -= len(fold)
        return self._group(row), False

    def row_of(self, index: int) -> int:
        """For a decision that is in no fold."""
        group = bisect_left(self._starts, index) if index < self._grouped else self._groups + index - self._grouped
        return group + sum(len(self._group(each)) for each in self._opened if each < group)

    def _group(self, group: int) -> range:
        if group >= self._groups:
            index = self._grouped + group - self._groups
            return range(index, index + 1)
        return range(self._starts[group], self._starts[group + 1] if group + 1 < self._groups else self._grouped)
