"""Where a run's moments fall on the timeline."""

from bisect import bisect_left

from yksched.decisions import Op
from yksched.engine.history import Goal
from ykui.session.frames import Timeline
from ykui.session.simulated.cursor import START, Cursor
from ykui.text import compact, span

DIVERGENCE = "divergence"


class Axis:
    """Simulated time; or decisions, for a run that takes no time at all."""

    def __init__(self, cursor: Cursor, width: int) -> None:
        self._cursor = cursor
        self._history = history = cursor.history
        self._last = max(1, width - 1)
        scenario, golden = history.simulation.scenario, cursor.golden or ()
        ended = bool(history.decisions) and history.decisions[-1].op is Op.END
        golden_end = golden[-2].t or 0 if len(golden) > 1 else 0
        last_app = max((app.at + app.every * (app.size - 1) for app in scenario.apps), default=0)
        guess = history.furthest_time if ended else max(history.furthest_time, golden_end, last_app)
        duration = guess if scenario.until is None else scenario.until
        self._by_time = duration > 0
        self._extent = duration or max(1, len(history.decisions), 0 if ended else len(golden) or scenario.pod_count)
        self._is_known = ended or (self._by_time and scenario.until is not None)

    def timeline(self, shown: int) -> Timeline:
        history = self._history
        now, furthest = history.simulation.now, history.furthest_time
        position, reached = (now, furthest) if self._by_time else (shown, len(history.decisions))
        end = (span(self._extent) if self._by_time else f"#{compact(self._extent)}") + ("" if self._is_known else "+")
        marks = {column: kind for column, (kind, _) in self._marks().items()}
        return Timeline(self._column(position), self._column(reached), marks, end)

    def goal_at(self, column: int) -> Goal:
        """A column with a mark goes to the very decision."""
        if mark := self._marks().get(column):
            return Goal("decision_count", mark[1] + 1)
        value = min(column, self._last) * self._extent // self._last
        return Goal("now" if self._by_time else "decision_count", value) if column > 0 else START

    def _column(self, value: int) -> int:
        return min(self._last, round(value * self._last / self._extent))

    def _column_of(self, index: int) -> int:
        time = self._history.decisions[index].t
        return self._column((self._history.furthest_time if time is None else time) if self._by_time else index + 1)

    def _marks(self) -> dict[int, tuple[str, int]]:
        """For each column, the kind and the index of its first mark of the kind that matters most."""
        cursor, marks = self._cursor, dict[int, tuple[str, int]]()
        divergence = [] if cursor.divergence is None else [cursor.divergence]
        for kind, indexes in (*reversed(cursor.marked.items()), (DIVERGENCE, divergence)):
            place = 0
            while place < len(indexes):
                column = self._column_of(indexes[place])
                marks[column] = kind, indexes[place]
                place = bisect_left(indexes, column + 1, place + 1, key=self._column_of)
        return marks
