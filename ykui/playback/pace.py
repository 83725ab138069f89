"""The speeds at which a run is played, and the clock that keeps to them."""

from time import perf_counter

from attrs import frozen

from yksched.engine.time_machine import END, Goal
from yksched.units import SECOND
from ykui.playback.cursor import Cursor

_LONGEST_LAG = 0.3  # Real seconds. A run that falls further behind its pace does not catch up on the rest.


@frozen
class Pace:
    """A number of decisions a second, or a multiple of real time. With neither, it is as fast as possible."""

    label: str
    decisions_per_second: int = 0
    times_real_time: int = 0

    @property
    def is_limited(self) -> bool:
        return bool(self.decisions_per_second or self.times_real_time)


PACES = (
    Pace("1/s", decisions_per_second=1),
    Pace("5/s", decisions_per_second=5),
    Pace("1×", times_real_time=1),
    Pace("5×", times_real_time=5),
    Pace("30×", times_real_time=30),
    Pace("120×", times_real_time=120),
    Pace("600×", times_real_time=600),
    Pace("max"),
)
DEFAULT_PACE = 4


class PaceClock:
    """Turns real time into how far the run may go."""

    def __init__(self, cursor: Cursor, pace_index: int) -> None:
        self._cursor = cursor
        self._pace_index = pace_index
        self.restart()

    @property
    def pace(self) -> Pace:
        return PACES[self._pace_index]

    def change_pace(self, by: int) -> None:
        self._pace_index = min(max(self._pace_index + by, 0), len(PACES) - 1)
        self.restart()

    def restart(self) -> None:
        """Count from now, and from where the cursor stands."""
        self._counted_until = perf_counter()
        self._allowed_decisions = self._cursor.shown
        self._allowed_ms = float(self._cursor.time_machine.simulation.now)

    def goal(self) -> Goal:
        if self.pace.decisions_per_second:
            return self._goal_in_decisions()
        if self.pace.times_real_time:
            return self._goal_in_time()
        return END

    def _goal_in_decisions(self) -> Goal:
        now = perf_counter()
        if now - self._counted_until >= 1 / self.pace.decisions_per_second:
            self._counted_until = now
            self._allowed_decisions = self._cursor.shown + 1
        return Goal("decision_count", self._allowed_decisions)

    def _goal_in_time(self) -> Goal:
        now = perf_counter()
        ms_per_second = SECOND * self.pace.times_real_time
        self._allowed_ms += (now - self._counted_until) * ms_per_second
        self._counted_until = now
        furthest = self._cursor.time_machine.simulation.next_time() + _LONGEST_LAG * ms_per_second
        self._allowed_ms = min(self._allowed_ms, furthest)
        return Goal("now", int(self._allowed_ms))
