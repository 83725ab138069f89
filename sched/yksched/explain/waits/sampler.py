"""Looks up what holds each group of pending pods, as often as that can be afforded.

A hold can change at any step, and a full cluster has thousands of waiting groups. To look all of them up every time
would take far longer than the run. So the sampler has an allowance of *work*.
Each step of the run adds a little to it, and each look-up takes from it. When it is low, some look-ups are left out.
A small run never uses it up. Work is counted and not timed, so the result is the same on every machine.
"""

from collections.abc import Mapping
from typing import NamedTuple

from yksched.engine.simulation import Simulation
from yksched.explain.waits.holds import GANG_WAITING, IN_LINE, Hold, Holds
from yksched.explain.waits.lives import AppRecord

# The unit of work is the look-up of one group.
_WORK_AT_THE_START = 20_000.0  # The allowance when the run begins.
_WORK_FOR_A_STEP = 1.3  # What each step adds to it.
_WORK_OF_A_NODE = 0.05  # What the check of one node takes from it.
# Even with no allowance left, all holds are looked up once this share of the simulated time has had no look-up.
_LONGEST_GAP = 0.1


class GroupOfApp(NamedTuple):
    """One group of like pods, by the app's id and the group's name. Its first pending pod stands for all."""

    app: str
    group: str


class Sampler:
    """Notes each group's hold in the timelines of the `apps`. The `WaitRecorder` calls it as the run goes on."""

    def __init__(self, apps: Mapping[str, AppRecord]) -> None:
        self._apps = apps
        # The names of each group's pending pods, in the order of arrival. The inner dict serves as an ordered set.
        self._pending: dict[GroupOfApp, dict[str, None]] = {}
        self._new_groups: set[GroupOfApp] = set()  # These are looked up even when the others are not.
        self._gathering_apps: set[str] = set()  # The apps whose gang, if it is gathering, needs a new hold.
        self._work_left = _WORK_AT_THE_START
        self._looked_up_at = 0  # When all groups were last looked up.
        self._changed_at: int | None = None  # The time of the latest change. None if all groups were looked up since.
        self._may_back_off = False  # A pod has waited in a queue that has a back-off.
        self.has_skipped = False  # A full look-up has been left out, so the holds may not be exact.

    def add(self, group: GroupOfApp, pod: str) -> None:
        """The pod is pending from now on."""
        if group not in self._pending:
            self._pending[group] = {}
            self._new_groups.add(group)
        self._pending[group][pod] = None

    def remove(self, group: GroupOfApp, pod: str) -> None:
        """The pod is not pending any more, if it was."""
        pods = self._pending.get(group)
        if pods is None:
            return
        pods.pop(pod, None)
        if not pods:
            del self._pending[group]
            self._new_groups.discard(group)
            self._gathering_apps.add(group.app)

    def step_taken(self, now: int, *, has_changed: bool) -> None:
        """An action or a cycle has run, which adds to the allowance. With `has_changed`, holds may have changed."""
        self._work_left += _WORK_FOR_A_STEP
        # A back-off begins and ends in cycles that seem to change nothing.
        if has_changed or (self._may_back_off and self._changed_at is None):
            self._changed_at = now

    def instant_ended(self, simulation: Simulation, *, is_settled: bool) -> None:
        """Nothing more happens at this time, so look up the holds if anything has changed.

        `is_settled` says that the last step decided nothing. Otherwise the next cycle may soon change the holds again.
        """
        if self._changed_at is None:
            return
        now = simulation.now
        if self._may_look_up_all(now, is_settled):
            self._look_up(simulation, list(self._pending), self._changed_at)
            self._looked_up_at, self._changed_at = now, None
        else:
            self.has_skipped = True
            self._look_up(simulation, list(self._new_groups), now)

    def _may_look_up_all(self, now: int, is_settled: bool) -> bool:
        """Whether the allowance permits it. A low one is kept for settled states, because their holds last longer."""
        if self._work_left > _WORK_AT_THE_START / 2:
            return True
        is_overdue = now - self._looked_up_at > _LONGEST_GAP * now
        return is_settled and (self._work_left > 0 or is_overdue)

    def _look_up(self, simulation: Simulation, groups: list[GroupOfApp], since: int) -> None:
        """Note the hold of each of these groups, and of their gangs, as holding from the time `since`."""
        self._new_groups.clear()
        holds = Holds(simulation.scheduler)
        for group in groups:
            ask = simulation.workload.pods[next(iter(self._pending[group]))]
            hold = holds.of(ask)
            self._apps[group.app].timelines[group.group].note(since, hold)
            self._gathering_apps.add(group.app)
            self._may_back_off |= bool(ask.app.queue.properties.backoff_misses)
            if hold == IN_LINE:  # Nothing stops the pod. That seldom lasts, so look again at the next chance.
                self._new_groups.add(group)
        self._work_left -= len(groups) + _WORK_OF_A_NODE * holds.nodes_checked
        for app in self._gathering_apps:
            record = self._apps[app]
            if record.gathering_from is not None and record.gathering_until is None:
                record.gathering.note(since, self._hold_of_gang(simulation, app))
        self._gathering_apps.clear()

    def _hold_of_gang(self, simulation: Simulation, app: str) -> Hold:
        """The hold of the gang's first pending group of placeholders. With none, it can only wait for its timeout."""
        for name, group in simulation.workload.jobs[app].groups.items():
            if group.spec.placeholder and GroupOfApp(app, name) in self._pending:
                return self._apps[app].timelines[name].holds[-1]
        return GANG_WAITING
