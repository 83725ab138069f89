"""Where the moments of a run fall on a line of columns, such as the timeline.

The timeline's request uses an `Axis` to place the cursor and the marks. A click uses one to find where to go.
"""

from bisect import bisect_left
from enum import Enum, auto

from attrs import frozen

from yksched.decisions import Op
from yksched.engine.time_machine import Goal
from ykui.playback.cursor import START, Cursor


class MarkKind(Enum):
    """The kinds of decision that the timeline points out."""

    PREEMPTION = auto()
    REJECTION = auto()
    DIVERGENCE = auto()


@frozen
class Mark:
    """A symbol on the timeline, for one decision. It has nothing to do with marking a pod as unschedulable."""

    kind: MarkKind
    decision_number: int


class Axis:
    """A line of `width` columns for a whole run. It measures time, or decisions if the run takes no time at all.

    `length` is the measure of the whole run. It is a guess unless `length_is_known`.
    `measures_time` says whether that measure is in milliseconds or in decisions.
    """

    def __init__(self, cursor: Cursor, width: int) -> None:
        self._cursor = cursor
        self._history = cursor.time_machine
        self._last_column = max(1, width - 1)
        decisions = self._history.decisions
        self._has_ended = bool(decisions) and decisions[-1].op is Op.END
        duration = self._duration()
        self.measures_time = duration > 0
        self.length = duration or self._decision_count()
        has_end_time = self._history.simulation.scenario.until is not None
        self.length_is_known = self._has_ended or (self.measures_time and has_end_time)

    def column_at(self, time: int, decision_count: int) -> int:
        """The column of the moment that has this time and this many decisions."""
        measure = time if self.measures_time else decision_count
        return min(self._last_column, round(measure * self._last_column / self.length))

    def goal_at(self, column: int) -> Goal:
        """Where a click on this column goes. A column with a mark goes exactly to the marked decision."""
        mark = self.marks().get(column)
        if mark:
            return Goal("decision_count", mark.decision_number)
        if column <= 0:
            return START
        measure = min(column, self._last_column) * self.length // self._last_column
        if self.measures_time:
            return Goal("now", measure)
        return Goal("decision_count", measure)

    def marks(self) -> dict[int, Mark]:
        """The marks by column. In one column, the divergence hides a rejection, which hides a preemption."""
        index = self._cursor.index
        marks = self._marks_of(MarkKind.PREEMPTION, index.preemptions)
        marks |= self._marks_of(MarkKind.REJECTION, index.rejections)
        if index.divergence is not None:
            marks |= self._marks_of(MarkKind.DIVERGENCE, [index.divergence])
        return marks

    def _marks_of(self, kind: MarkKind, numbers: list[int]) -> dict[int, Mark]:
        """The first mark in each column. `numbers` are those of the decisions to mark, in rising order.

        The other decisions of a column are skipped by a binary search, since there may be very many.
        """
        marks = {}
        position = 0
        while position < len(numbers):
            column = self._column_of_decision(numbers[position])
            marks[column] = Mark(kind, numbers[position])
            position = bisect_left(numbers, column + 1, lo=position + 1, key=self._column_of_decision)
        return marks

    def _column_of_decision(self, number: int) -> int:
        time = self._history.decisions[number - 1].t
        if time is None:  # The last decision, `end`, has no time.
            time = self._history.furthest_time
        return self.column_at(time, number)

    def _duration(self) -> int:
        """The run's length in time. While its end is unknown, this is the latest time that it is expected to reach."""
        scenario = self._history.simulation.scenario
        if scenario.until is not None:
            return scenario.until
        if self._has_ended:
            return self._history.furthest_time
        # An entry of `scenario.apps` stands for `size` apps. They arrive from time `at` on, at intervals of `every`.
        last_arrival = max((app.at + app.every * (app.size - 1) for app in scenario.apps), default=0)
        golden = self._cursor.golden or []
        # The last decision has no time, so the one before it is read too.
        golden_end = max((decision.t or 0 for decision in golden[-2:]), default=0)
        return max(self._history.furthest_time, last_arrival, golden_end)

    def _decision_count(self) -> int:
        """The run's length in decisions. While its end is unknown, guess from the golden or from the number of pods."""
        count = max(1, len(self._history.decisions))
        if self._has_ended:
            return count
        if self._cursor.golden:
            return max(count, len(self._cursor.golden))
        return max(count, self._history.simulation.scenario.pod_count)
