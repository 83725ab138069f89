"""Maps the moments of a run to the columns of the timeline, and back."""

from bisect import bisect_left
from enum import Enum, auto

from attrs import frozen

from yksched.decisions import Op
from yksched.engine.time_machine import Goal
from ykui.playback.cursor import START, Cursor


class MarkKind(Enum):
    PREEMPTION = auto()
    EVICTION = auto()
    REJECTION = auto()
    DIVERGENCE = auto()


@frozen
class Mark:
    """A decision that the timeline points out."""

    kind: MarkKind
    decision_number: int


class Axis:
    """Its `length` is in milliseconds or, for a run that takes no time at all, in decisions."""

    def __init__(self, cursor: Cursor, width: int) -> None:
        self._cursor = cursor
        self._time_machine = cursor.time_machine
        self._last_column = max(1, width - 1)
        decisions = self._time_machine.decisions
        self._has_ended = bool(decisions) and decisions[-1].op is Op.END
        duration = self._duration()
        self.measures_time = duration > 0
        self.length = duration or self._decision_count()
        has_end_time = self._time_machine.simulation.scenario.until is not None
        self.length_is_known = self._has_ended or (self.measures_time and has_end_time)

    def column_at(self, time: int, decision_count: int) -> int:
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
        return Goal("now" if self.measures_time else "decision_count", measure)

    def marks(self) -> dict[int, Mark]:
        """The marks by column. In one column, a later `MarkKind` hides an earlier one."""
        index = self._cursor.index
        marks = self.marks_of(MarkKind.PREEMPTION, index.preemptions)
        marks |= self.marks_of(MarkKind.EVICTION, index.evictions)
        marks |= self.marks_of(MarkKind.REJECTION, index.rejections)
        if index.divergence is not None:
            marks |= self.marks_of(MarkKind.DIVERGENCE, [index.divergence])
        return marks

    def marks_of(self, kind: MarkKind, numbers: list[int]) -> dict[int, Mark]:
        """The first mark in each column. A binary search skips the others, since there may be very many."""
        marks = {}
        position = 0
        while position < len(numbers):
            column = self._column_of_decision(numbers[position])
            marks[column] = Mark(kind, numbers[position])
            position = bisect_left(numbers, column + 1, lo=position + 1, key=self._column_of_decision)
        return marks

    def _column_of_decision(self, number: int) -> int:
        time = self._time_machine.decisions[number - 1].t  # The last decision, `end`, has none.
        return self.column_at(self._time_machine.furthest_time if time is None else time, number)

    def _duration(self) -> int:
        """While the run's end is unknown, this is the latest time that it is expected to reach."""
        scenario = self._time_machine.simulation.scenario
        if scenario.until is not None:
            return scenario.until
        if self._has_ended:
            return self._time_machine.furthest_time
        golden = self._cursor.golden or []
        golden_end = max((decision.t or 0 for decision in golden[-2:]), default=0)
        return max(self._cursor.clock.last, golden_end)

    def _decision_count(self) -> int:
        """While the run's end is unknown, this is a guess from the golden or from the number of pods."""
        count = max(1, len(self._time_machine.decisions))
        if self._has_ended:
            return count
        if self._cursor.golden:
            return max(count, len(self._cursor.golden))
        return max(count, self._time_machine.simulation.scenario.pod_count)
