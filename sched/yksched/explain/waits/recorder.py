"""Follows a run step by step, and notes the life of every pod. A run without a recorder is not slowed.

The recorder notes when each pod arrives, starts and ends. Its `Sampler` notes what holds the pending ones.
The result is a `WaitProfile`, which says where the waiting went.
An app's `gathering` is a timeline of the holds of its gang. The hold `IN_SHIM` means that the shim still has the pods.
"""

from itertools import takewhile

from yksched.cluster.jobs import Group, Job
from yksched.cluster.shim.submissions import waits_for_gang
from yksched.cluster.workload import Workload
from yksched.decisions import Decision, Op, Why
from yksched.engine.simulation import Simulation
from yksched.explain.waits.holds import IN_SHIM
from yksched.explain.waits.lives import AppRecord, PodRecord
from yksched.explain.waits.profile import WaitProfile
from yksched.explain.waits.sampler import GroupOfApp, Sampler
from yksched.scheduler.state.asks import Ask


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
