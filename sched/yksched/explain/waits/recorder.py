"""Follows a run step by step, and notes the life of every pod. A run without a recorder is not slowed."""

from collections.abc import Mapping
from itertools import takewhile
from typing import NamedTuple

from yksched.cluster.jobs import Group, Job
from yksched.cluster.shim import waits_for_gang
from yksched.cluster.workload import Workload
from yksched.decisions import Decision, Op, Why
from yksched.engine.simulation import Simulation
from yksched.explain.waits.lives import AppRecord, PodRecord
from yksched.explain.waits.profile import WaitProfile
from yksched.explain.waits.reasons import GANG_WAITING, IN_LINE, IN_SHIM, Hold, Holds
from yksched.scheduler.state.asks import Ask

# WAS explain.waits.sampler
# Looks up what holds each group of pending pods, as often as that can be afforded.
#
# A hold can change at any step, and a full cluster has thousands of waiting groups. To look all of them up every time
# would take far longer than the run. So the sampler has an allowance of *work*.
# Each step of the run adds a little to it, and each look-up takes from it. When it is low, some look-ups are left out.
# A small run never uses it up. Work is counted and not timed, so the result is the same on every machine.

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


# WAS explain.waits.recorder
# Follows a run step by step, and notes the life of every pod. A run without a recorder is not slowed.
#
# The recorder notes when each pod arrives, starts and ends. Its `Sampler` notes what holds the pending ones.
# The result is a `WaitProfile`, which says where the waiting went.
# An app's `gathering` is a timeline of the holds of its gang. The hold `IN_SHIM` means that the shim still has the
# pods.


class WaitRecorder:
    """Call `record` after every step of one run, from its start."""

    def __init__(self) -> None:
        self._apps: dict[str, AppRecord] = {}  # By app id.
        self._sampler = Sampler(self._apps)
        self._pods: dict[str, tuple[GroupOfApp, PodRecord]] = {}  # By name, the pods that have arrived and not ended.
        self._gathering: set[str] = set()  # The apps whose gang is gathering.
        # The simulation's counts of skipped cycles and of all cycles, after the previous step.
        self._skipped = 0
        self._cycle = 0
        self._last_change = 0  # The time of the latest decision, or of the latest change in the number of pods.

    def record(self, simulation: Simulation, decisions: list[Decision]) -> None:
        """`decisions` are those of the step that has just been taken."""
        now, workload = simulation.now, simulation.workload
        if simulation.finished:
            return
        if simulation.skipped == self._skipped:  # The step was no jump over idle cycles.
            was_action = simulation.cycle == self._cycle
            self._note_step(workload, decisions, now)
            self._sampler.step_taken(now, has_changed=was_action or bool(decisions))
        self._skipped, self._cycle = simulation.skipped, simulation.cycle
        if simulation.next_time() > now:  # It was the last step of this instant.
            self._note_gangs_that_stopped_gathering(workload, now)
            self._sampler.instant_ended(simulation, is_settled=not decisions)

    def profile(self, simulation: Simulation, until: int | None = None) -> WaitProfile:
        """The waits up to the time `until`, which is now by default.

        If the run has ended and its scenario sets no end time, the default is the last change.
        The idle time that such a run adds at its end is not counted as waiting.
        """
        if until is None and simulation.finished and simulation.scenario.until is None:
            until = self._last_change
        if until is None:
            until = simulation.now
        jobs = simulation.workload.jobs
        held_back = {app: _held_back(jobs[app], record, until) for app, record in self._apps.items()}
        return WaitProfile(until, self._apps, held_back, sampled=self._sampler.has_skipped)

    def _note_step(self, workload: Workload, decisions: list[Decision], now: int) -> None:
        pods_before = len(self._pods)
        for decision in decisions:
            if decision.op is Op.ACCEPT:
                self._note_app(workload.jobs[decision.subject], decision)
        self._note_arrivals(workload, now)
        for decision in decisions:
            if decision.pod in self._pods:
                self._note_decision(workload, decision, now)
        if len(self._pods) != len(workload.pods):  # A pod has gone without a decision.
            self._note_deleted_pods(workload, now)
        if decisions or len(self._pods) != pods_before:
            self._last_change = now

    def _note_app(self, job: Job, accepted: Decision) -> None:
        """Note an app that has been accepted, and whether its gang begins to gather.

        An app that has completed is accepted again when another pod comes. It keeps its first record.
        """
        record = self._apps.setdefault(job.id, AppRecord(accepted.queue or "", has_shim=job.shim is not None))
        if job.spec.gang is None or job.gathered_at is not None:
            return
        record.gathering_from, record.gathering_until = job.submit_at, None
        self._gathering.add(job.id)
        if record.has_shim and not record.gathering.times:
            record.gathering.note(job.submit_at, IN_SHIM)

    def _note_arrivals(self, workload: Workload, now: int) -> None:
        """Note the pods that have just reached the scheduler. They are the last ones in `workload.pods`."""
        new_names = list(takewhile(lambda name: name not in self._pods, reversed(workload.pods)))
        for name in reversed(new_names):
            ask = workload.pods[name]
            group = GroupOfApp(ask.app.id, ask.template.group)
            pod = _record_of(ask, workload.jobs[group.app], now)
            self._apps[group.app].pods.append(pod)
            self._pods[name] = (group, pod)
            self._sampler.add(group, name)

    def _note_decision(self, workload: Workload, decision: Decision, now: int) -> None:
        group, pod = self._pods[decision.subject]
        match decision.op:
            case Op.ALLOCATE:
                pod.started = now
                # Only a pod that arrived running has no `order`. It has run since its creation.
                if workload.pods[pod.name].order is None:
                    pod.started = pod.created
                self._sampler.remove(group, pod.name)
            case Op.REPLACE:
                pod.swapped = now
                self._sampler.remove(group, pod.name)
            case Op.PREEMPT:
                pod.preempted = now
            case Op.RELEASE:
                self._end(pod.name, now, decision.why)
            case Op.EXPIRE if pod.started is None:
                self._end(pod.name, now, Why.EXPIRED)

    def _note_deleted_pods(self, workload: Workload, now: int) -> None:
        """End the pods that the workload no longer has. No decision tells of a pod that is deleted while pending."""
        for name in self._pods.keys() - workload.pods.keys():
            group, _ = self._pods[name]
            self._end(name, now, workload.jobs[group.app].groups[group.group].deletion or Why.KILLED)

    def _end(self, name: str, now: int, why: str | None) -> None:
        group, pod = self._pods.pop(name)
        pod.ended, pod.why_ended = now, why
        self._sampler.remove(group, name)

    def _note_gangs_that_stopped_gathering(self, workload: Workload, now: int) -> None:
        for app in list(self._gathering):
            job = workload.jobs[app]
            if job.gathered_at is not None or job.stopped:
                self._apps[app].gathering_until = now
                self._apps[app].gathering.note(now, IN_SHIM)  # If there is a shim, it still holds the pods.
                self._gathering.remove(app)


def _record_of(ask: Ask, job: Job, now: int) -> PodRecord:
    group = job.groups[ask.template.group]
    spec = group.spec
    held_by_gang = _is_held_by_gang(job, group, ask.arrived)
    # The pod reaches the scheduler now. `ask.arrived` is when its wait began, which can be earlier.
    return PodRecord(ask.name, spec.name, spec.placeholder, held_by_gang, created=ask.arrived, arrived=now)


def _is_held_by_gang(job: Job, group: Group, created: int) -> bool:
    """Whether the pod of this group that has this time of creation must wait until its gang has gathered."""
    # The pod's own number is not known here, so `count` is used. That is the first number after the original pods.
    if job.spec.gang is None or not waits_for_gang(group, number=group.spec.count):
        return False
    if job.shim is not None:
        return True
    if group.spec.after is not None:  # It waits for another group, and not for the gang.
        return False
    if group.expected_at is None:  # The gang still holds the group back.
        return True
    # `expected_at` is when the gang released the group. Each of its pods is created one of these delays later.
    delays = group.spec.delays or (group.spec.delay,)
    return created - group.expected_at in delays  # A pod that replaces a lost one is created at another time.


def _held_back(job: Job, app: AppRecord, until: int) -> list[PodRecord]:
    """The real pods that have not reached the scheduler, although they exist or only their gang is in the way."""
    pods = []
    for group in job.groups.values():
        if group.spec.placeholder:
            continue
        for number in group.numbers_to_come():
            created = group.created_at(number)
            if group.expected_at is None and group.spec.after is None:  # Without the shim, it is not created yet.
                created = until
            if created is not None and created <= until:
                pods.append(_pod_outside(job, group, number, created, app))
    return pods


def _pod_outside(job: Job, group: Group, number: int, created: int, app: AppRecord) -> PodRecord:
    """The record of a real pod that has not reached the scheduler."""
    [name] = group.spec.pod_names(job.id, range(number, number + 1))
    held_by_gang = _is_held_by_gang(job, group, created)
    pod = PodRecord(name, group.spec.name, placeholder=False, held_by_gang=held_by_gang, created=created)
    if group.deletion:
        pod.ended, pod.why_ended = group.deleted_at, group.deletion
    elif job.stopped:
        pod.ended = app.gathering_until or created
    return pod
