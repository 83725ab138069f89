"""Follows a run step by step, and notes the life of every pod and the causes of its wait."""

from collections.abc import Container, Mapping
from itertools import takewhile
from typing import Final, NamedTuple

from yksched.cluster.jobs import Group, Job
from yksched.cluster.quotas import QuotaWorkload
from yksched.cluster.shim import waits_for_gang
from yksched.cluster.workload import Workload
from yksched.decisions import Decision, Op, Why
from yksched.engine.simulation import Simulation
from yksched.explain.apps import over_quota
from yksched.explain.waits.causes import GANG_WAITING, IN_LINE, IN_SHIM, CauseFinder, WaitCause
from yksched.explain.waits.lives import AppRecord, PodRecord, Timeline
from yksched.explain.waits.profile import WaitProfile
from yksched.scheduler.state.asks import Ask
from yksched.units import HOUR, SECOND

ENDLESS_WAIT: Final = HOUR  # How long past the run's last change a wait that never ends is counted.
_REPLACED_WITHIN: Final = 5 * SECOND  # Of an evicted pod's end. Spark asks for another executor only if it needs one.

# The sampler's unit of work is the look-up of one group. Tests change the first two, which so cannot be `Final`.
_WORK_AT_THE_START = 20_000.0
_WORK_FOR_A_STEP = 1.3
_WORK_OF_AN_ITEM: Final = 0.05  # The check of one node, or of one pod with the autoscaler.
_LONGEST_GAP: Final = 0.1  # As a share of the simulated time so far. After that, all groups are looked up at any cost.


class _GroupOfApp(NamedTuple):
    app: str
    group: str


class WaitRecorder:
    """Call `record` after every step of one run, from its start.

    With less `effort`, the causes in a large run are looked up less often. That is enough for the sums of whole queues.
    With `only`, they are looked up for just those apps, and the causes of all others mean nothing.
    """

    def __init__(self, effort: float = 1.0, only: Container[str] | None = None) -> None:
        self._only = only
        self._apps: dict[str, AppRecord] = {}
        self._sampler = _Sampler(self._apps, effort)
        self._pods: dict[str, tuple[_GroupOfApp, PodRecord]] = {}  # Those that have arrived and not ended.
        self._gathering: set[str] = set()
        self._may_have_gathered = False  # The run has changed since those were last looked at.
        self._evicted: dict[_GroupOfApp, list[int]] = {}  # For each pod: until when a new one counts as replacing it.
        # The simulation's counts after the previous step.
        self._skipped = 0
        self._cycle = 0

    def record(self, simulation: Simulation, decisions: list[Decision]) -> None:
        now, workload = simulation.scheduler.now, simulation.workload
        if simulation.finished:
            return
        if simulation.skipped == self._skipped:  # The step was no jump over idle cycles.
            was_action = simulation.cycle == self._cycle
            has_changed = was_action or bool(decisions)
            if has_changed:
                self._note_step(workload, decisions, now)
                self._may_have_gathered = True
            self._sampler.step_taken(now, has_changed=has_changed)
        self._skipped, self._cycle = simulation.skipped, simulation.cycle
        if simulation.next_time() > now:
            if self._gathering and self._may_have_gathered:
                self._note_gangs_that_stopped_gathering(workload, now)
            self._sampler.instant_ended(simulation, is_settled=not decisions)

    def profile(self, simulation: Simulation, until: int | None = None) -> WaitProfile:
        """The waits up to `until`, which is now by default.

        For a run that has ended by itself, the default is its last change. If pods are left that can never start, it
        is `ENDLESS_WAIT` later, since a deadlock would otherwise account for no time at all.
        """
        has_ended_by_itself = simulation.finished and simulation.scenario.until is None and not simulation.endless
        workload = simulation.workload
        quota_holds_pods = isinstance(workload, QuotaWorkload) and workload.holds_pods
        is_stuck = has_ended_by_itself and (simulation.pending > 0 or quota_holds_pods)
        if until is None and has_ended_by_itself:
            until = simulation.active_at + (ENDLESS_WAIT if is_stuck else 0)
        elif until is None:
            until = simulation.now
        for app, record in self._apps.items():
            record.job = workload.jobs[app]
        held_back = {app: _held_back(workload, workload.jobs[app], record, until) for app, record in self._apps.items()}
        return WaitProfile(until, self._apps, held_back, sampled=self._sampler.has_skipped, is_stuck=is_stuck)

    def _note_step(self, workload: Workload, decisions: list[Decision], now: int) -> None:
        for decision in decisions:
            if decision.op is Op.ACCEPT:
                self._note_app(workload.jobs[decision.subject], decision)
        if workload.pods and next(reversed(workload.pods)) not in self._pods:
            self._note_arrivals(workload, now)
        for decision in decisions:
            if decision.pod in self._pods:
                self._note_decision(workload, decision, now)
        if len(self._pods) != len(workload.pods):
            self._note_deleted_pods(workload, now)

    def _note_app(self, job: Job, accepted: Decision) -> None:
        """A completed app is accepted again when another pod comes. It keeps its first record."""
        is_new = job.id not in self._apps
        if is_new:
            self._apps[job.id] = AppRecord(job.spec, accepted.queue or "", has_shim=job.shim is not None)
        if job.spec.gang is None or job.gathered_at is not None:
            return
        record = self._apps[job.id]
        record.gathering_from, record.gathering_until = job.submit_at, None
        self._gathering.add(job.id)
        if record.has_shim and is_new:
            record.gathering.note(job.submit_at, IN_SHIM)

    def _note_arrivals(self, workload: Workload, now: int) -> None:
        """The pods that have just reached the scheduler are the last in `workload.pods`."""
        new_names = list(takewhile(lambda name: name not in self._pods, reversed(workload.pods)))
        for name in reversed(new_names):
            ask = workload.pods[name]
            group, record = _GroupOfApp(ask.app.id, ask.template.group), self._apps[ask.app.id]
            has_own_causes = bool(workload.autoscaler.pools)
            timeline = Timeline() if has_own_causes else record.timelines[group.group]
            pod = _arrived_pod(ask, workload.jobs[group.app], timeline, now)
            if group in self._evicted:
                still_open = [until for until in self._evicted[group] if pod.created <= until]
                pod.after_eviction, self._evicted[group] = bool(still_open), still_open[1:]
            record.pods.append(pod)
            self._pods[name] = (group, pod)
            if self._only is None or group.app in self._only:
                self._sampler.add(group, pod, has_own_causes=has_own_causes)

    def _note_decision(self, workload: Workload, decision: Decision, now: int) -> None:
        group, pod = self._pods[decision.subject]
        match decision.op:
            case Op.ALLOCATE:
                arrived_running = workload.pods[pod.name].order is None
                pod.started = pod.created if arrived_running else now
                pod.node = workload.scheduler.nodes.by_name[decision.node or ""]
                self._sampler.remove(group, pod.name)
            case Op.REPLACE:
                pod.swapped = now
                self._sampler.remove(group, pod.name)
            case Op.PREEMPT:
                pod.preempted = now
            case Op.EVICT if not pod.template.placeholder:
                self._evicted.setdefault(group, []).append(workload.ends[pod.name] + _REPLACED_WITHIN)
            case Op.RELEASE:
                self._end(pod.name, now, decision.why)
            case Op.EXPIRE if pod.started is None:
                self._end(pod.name, now, Why.EXPIRED)

    def _note_deleted_pods(self, workload: Workload, now: int) -> None:
        """No decision tells of a pod that is deleted while it is pending."""
        for name in self._pods.keys() - workload.pods.keys():
            group, _ = self._pods[name]
            self._end(name, now, workload.jobs[group.app].why_deleted(group.group))

    def _end(self, name: str, now: int, why: str | None) -> None:
        group, pod = self._pods.pop(name)
        pod.ended, pod.why_ended = now, why
        self._sampler.remove(group, name)

    def _note_gangs_that_stopped_gathering(self, workload: Workload, now: int) -> None:
        self._may_have_gathered = False
        jobs = workload.jobs
        for app in [app for app in self._gathering if jobs[app].gathered_at is not None or jobs[app].stopped]:
            self._apps[app].gathering_until = now
            self._apps[app].gathering.note(now, IN_SHIM)  # If there is a shim, it still holds the pods.
            self._gathering.remove(app)


class _Sampler:
    """Looks up the cause for each group of pending pods, as often as that can be afforded.

    A cause can change at any step, and a full cluster has thousands of waiting groups. So each step adds to an
    allowance of work, and each look-up takes from it. A small run never uses it up. Work is counted and not timed, so
    the result is the same on every machine.
    """

    def __init__(self, apps: Mapping[str, AppRecord], effort: float) -> None:
        self._apps = apps
        self._work_for_a_step = effort * _WORK_FOR_A_STEP
        self._pending: dict[_GroupOfApp, dict[str, PodRecord]] = {}  # The first pod of each stands for all.
        self._new_groups: set[_GroupOfApp] = set()  # These are looked up even when the others are not.
        self._changed_apps: set[str] = set()  # If one has a gathering gang, that needs a new cause.
        self._work_left = _WORK_AT_THE_START
        self._looked_up_at = 0  # All groups, that is.
        self._changed_at: int | None = None  # None if all groups were looked up since.
        self._may_back_off = False
        self.has_skipped = False

    def add(self, group: _GroupOfApp, pod: PodRecord, *, has_own_causes: bool) -> None:
        if has_own_causes or group not in self._pending:
            self._new_groups.add(group)
        self._pending.setdefault(group, {})[pod.name] = pod

    def remove(self, group: _GroupOfApp, pod: str) -> None:
        pods = self._pending.get(group)
        if pods is None:
            return
        pods.pop(pod, None)
        if not pods:
            del self._pending[group]
            self._new_groups.discard(group)
            self._changed_apps.add(group.app)

    def step_taken(self, now: int, *, has_changed: bool) -> None:
        self._work_left += self._work_for_a_step
        # A back-off begins and ends in cycles that seem to change nothing.
        if has_changed or (self._may_back_off and self._changed_at is None):
            self._changed_at = now

    def instant_ended(self, simulation: Simulation, *, is_settled: bool) -> None:
        """`is_settled` says that the last step decided nothing, so the causes are likely to last."""
        if self._changed_at is None:
            return
        now = simulation.now
        if self._may_look_up_all(now, is_settled):
            self._look_up(simulation.workload, self._changed_at, only_new=False)
            self._looked_up_at, self._changed_at = now, None
        else:
            self.has_skipped = True
            self._look_up(simulation.workload, now, only_new=True)

    def _may_look_up_all(self, now: int, is_settled: bool) -> bool:
        if self._work_left > _WORK_AT_THE_START / 2:
            return True
        is_overdue = now - self._looked_up_at > _LONGEST_GAP * now
        return is_settled and (self._work_left > 0 or is_overdue)

    def _look_up(self, workload: Workload, since: int, *, only_new: bool) -> None:
        groups = list(self._new_groups if only_new else self._pending)
        self._new_groups.clear()
        if groups:
            causes = CauseFinder(workload)
            for group in groups:
                self._look_up_group(workload, causes, group, since, only_new)
            self._work_left -= len(groups) + _WORK_OF_AN_ITEM * causes.items_checked
        for app in self._changed_apps:
            record = self._apps[app]
            if record.gathering_from is not None and record.gathering_until is None:
                record.gathering.note(since, self._cause_of_gang(workload.jobs[app]))
        self._changed_apps.clear()

    def _look_up_group(
        self, workload: Workload, causes: CauseFinder, group: _GroupOfApp, since: int, only_new: bool
    ) -> None:
        pods = self._pending[group]
        ask = workload.pods[next(iter(pods))]
        cause = causes.of(ask)
        if cause == IN_LINE:  # That seldom lasts, so look again at the next chance.
            self._new_groups.add(group)
        if workload.autoscaler.pools:
            for pod in pods.values():
                if not only_new or pod.timeline.latest == IN_LINE:
                    pod.timeline.note(since, causes.with_autoscaler(workload.pods[pod.name], cause))
            self._work_left -= _WORK_OF_AN_ITEM * len(pods)
            # A gang waits for its last member, so a pool at its maximum matters more than a node that boots.
            cause = max((pod.timeline.latest for pod in pods.values()), key=lambda each: each.pool is not None)
        self._apps[group.app].timelines[group.group].note(since, cause)
        self._changed_apps.add(group.app)
        self._may_back_off |= bool(ask.app.queue.properties.backoff_misses)

    def _cause_of_gang(self, job: Job) -> WaitCause:
        """That of its first pending group of placeholders. With none, the gang can only wait for its timeout."""
        for name, group in job.groups.items():
            if group.spec.placeholder and _GroupOfApp(job.id, name) in self._pending:
                return self._apps[job.id].timelines[name].latest
        return GANG_WAITING


def _arrived_pod(ask: Ask, job: Job, timeline: Timeline, now: int) -> PodRecord:
    created = ask.arrived  # That is when its wait began, which can be before it reaches the scheduler.
    held_by_gang = _is_held_by_gang(job, job.groups[ask.template.group], created)
    pod = PodRecord(ask.name, ask.template, timeline, held_by_gang, created, arrived=now)
    if ask.created > created:
        pod.quota, pod.released = job.held_by, ask.created
    return pod


def _is_held_by_gang(job: Job, group: Group, created: int) -> bool:
    """Whether the pod of this group that was created at this time must wait until its gang has gathered."""
    # The pod's own number is not known here, so the first after those of the original pods stands in for it.
    if job.spec.gang is None or not waits_for_gang(group, number=group.size):
        return False
    if job.shim is not None:
        return True
    if group.spec.after is not None:
        return False
    if group.expected_at is None:
        return True
    # Each original pod is created one of these delays after the gang has gathered. A replacement is not.
    return created - group.expected_at in (group.spec.delays or (group.spec.delay,))


def _held_back(workload: Workload, job: Job, app: AppRecord, until: int) -> list[PodRecord]:
    """The real pods that have not reached the scheduler, although they exist or only their gang is in the way."""
    pods = []
    for group in job.groups.values():
        if group.spec.placeholder:
            continue
        awaits_creation = group.expected_at is None and group.spec.after is None  # Only without the shim.
        for number in group.numbers_to_come():
            created = until if awaits_creation else group.created_at(number)
            if created is not None and created <= until:
                pod = _pod_outside(job, group, number, created, app)
                if finding := over_quota(workload, job, group, number, until):
                    pod.quota = finding.quota
                pods.append(pod)
    return pods


def _pod_outside(job: Job, group: Group, number: int, created: int, app: AppRecord) -> PodRecord:
    [name] = group.spec.pod_names(job.id, range(number, number + 1))
    timeline = app.timelines[group.spec.name]
    pod = PodRecord(name, group.template, timeline, _is_held_by_gang(job, group, created), created)
    if group.deletion:
        pod.ended, pod.why_ended = group.deleted_at, group.deletion
    elif job.stopped:
        pod.ended = app.gathering_until or created
    return pod
