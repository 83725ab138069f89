"""When Karpenter plans for waiting pods, and the nominations that its plans make.

A marked pod or a tainted node is a trigger, and is one again every 10 s. A plan is made 1 s after the last trigger, or
10 s after the first. YuniKorn's marks come a little more than a second apart, so within one second the order is: the
repeated triggers, the plan, the new marks.
"""

from typing import Final

from yksched.cluster.karpenter.packing import Plan
from yksched.cluster.karpenter.state import NOMINATION, Claim, State
from yksched.scheduler.state.asks import NEVER
from yksched.sharing import Copyable
from yksched.units import SECOND

_PHASES: Final = 10  # The seconds until a trigger repeats.
_LONGEST_WINDOW: Final = 10 * SECOND
# While nothing changes, the windows repeat after 10 s, or after 11 s if every second has a trigger.
_PERIOD: Final = 110 * SECOND


class Provisioner(Copyable):
    def __init__(self, state: State) -> None:
        self._state = state
        self._triggers = [0] * _PHASES  # How many repeat in each of those seconds.
        self._repeats = 0  # A bit for each second that had any, at the end of the last turn.
        self._triggers_changed = False
        self._triggered_at = -1  # By a new trigger.

        self._turn_at = 0
        self._opened_at = 0
        self._closes_at = NEVER
        self._planned_at = 0
        self._planned_version = -1
        self._expected: list[Claim] = []

    def add_trigger(self) -> None:
        now = self._triggered_at = self._state.scheduler.now
        self._triggers[_phase_of(now)] += 1
        self._triggers_changed = True

    def remove_trigger(self, added_at: int) -> None:
        self._triggers[_phase_of(added_at)] -= 1
        self._triggers_changed = True

    def plan_if_due(self) -> Plan | None:
        """The first half of a turn. If nothing has changed since the last plan, the same nodes just stay nominated."""
        state, now = self._state, self._state.scheduler.now
        self._catch_up(now)
        new_now = self._triggered_at == now
        repeats_now = self._repeats >> _phase_of(now) & 1 if new_now else self._triggers[_phase_of(now)]
        planned_before = self._planned_at
        if not self._tick(now, bool(repeats_now)):
            return None
        if state.version == self._planned_version and not state.is_plain:
            return None
        plan = Plan(state, marked_before=now)
        self._expect([state.claims[name] for name in plan.old_nodes if name in state.claims], planned_before)
        self._planned_version = -1 if new_now else state.version
        return plan

    def end_turn(self) -> int:
        """Returns when a plan is next needed."""
        now = self._turn_at = self._state.scheduler.now
        if self._triggered_at == now:
            self._trigger(now)
        if self._triggers_changed:
            self._triggers_changed = False
            self._repeats = sum(1 << phase for phase, count in enumerate(self._triggers) if count)
        if self._closes_at == NEVER and not self._repeats:
            self._expect([], self._planned_at)
            return NEVER
        return NEVER if self._state.version == self._planned_version else self.next_plan()

    def next_plan(self) -> int:
        """When the window closes, unless another trigger keeps it open."""
        if self._closes_at != NEVER:
            return self._closes_at
        seconds = range(self._turn_at + SECOND, self._turn_at + (_PHASES + 1) * SECOND, SECOND)
        return next((time for time in seconds if self._repeats >> _phase_of(time) & 1), self._turn_at) + SECOND

    def _catch_up(self, now: int) -> None:
        """Go through the seconds that had no turn. Nothing changed in them, so no plan would have been different."""
        start = self._turn_at + SECOND
        if start >= now or (self._closes_at == NEVER and not self._repeats):
            return
        settled = min(now, start + _PERIOD)
        self._tick_through(start, settled)
        skipped = (now - settled) // _PERIOD * _PERIOD
        if self._repeats:
            self._opened_at += skipped
            self._planned_at += skipped
            if self._closes_at != NEVER:
                self._closes_at += skipped
            self._tick_through(settled + skipped, now)

    def _tick_through(self, start: int, end: int) -> None:
        for time in range(start, end, SECOND):
            self._tick(time, bool(self._repeats >> _phase_of(time) & 1))

    def _tick(self, time: int, is_triggered: bool) -> bool:
        """Returns whether the window closes."""
        if is_triggered:
            self._trigger(time)
        if time < self._closes_at:
            return False
        self._closes_at = NEVER
        self._planned_at = time
        return True

    def _trigger(self, time: int) -> None:
        if self._closes_at == NEVER:
            self._opened_at = time
        self._closes_at = min(time + SECOND, self._opened_at + _LONGEST_WINDOW)

    def _expect(self, claims: list[Claim], last_plan: int) -> None:
        """The nominations that are not renewed run from the last plan that made them."""
        if claims == self._expected:
            return
        for claim in self._expected:
            claim.is_expected = False
            claim.nominated_until = max(claim.nominated_until, last_plan + NOMINATION)
        for claim in claims:
            claim.is_expected = True
        self._expected = claims
        self._state.changes += 1


def _phase_of(time: int) -> int:
    return time // SECOND % _PHASES
