"""The life of apps and pods on a real cluster, where YuniKorn's shim stands between Kubernetes and the scheduler.

The shim ticks once a second, and each tick moves an app one step. The first submits it, the second creates its
placeholders, and from the third its pods arrive. Upstream: Application.Schedule.
Ticks are not simulated: actions are only delayed until the time of one.
"""

from __future__ import annotations

from typing import Final, NamedTuple

from yksched.cluster.actions import BEFORE_ALL_ENDS, PodEnd
from yksched.cluster.agenda import Rank
from yksched.cluster.arrivals import batch_from
from yksched.cluster.jobs import (
    APP_SUBMITTED,
    Deletion,
    Failure,
    Fatal,
    Group,
    Job,
    PodId,
    Replacement,
    ShimApp,
    first_pod_of,
)
from yksched.cluster.workload import LOST, POD_END, Workload
from yksched.decisions import Why
from yksched.scenario.model import Scenario
from yksched.scheduler.placement import Submission
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.scheduler import Scheduler
from yksched.units import SECOND

_TICK: Final = SECOND
_FIRST_TICK: Final = 500  # On a real cluster it can be anywhere in the second.
_FOLLOWER_DELAY: Final = 100  # The time that a running pod takes to notice that its `until` group is done.
_SHORTEST_TIMEOUT: Final = 1


class ShimWorkload(Workload):
    """It changes when pods arrive and how they end.

    The methods that every pod passes name their base class, since `super()` costs as much as several calls.
    """

    def __init__(self, scenario: Scenario, scheduler: Scheduler) -> None:
        super().__init__(scenario, scheduler)
        self._starts = 0
        self._start_turns: dict[str, int] = {}  # For each running pod, how many pods had started before it.

    # Apps

    def submission_time(self, job: Job) -> int:
        """A pinned app is submitted at once, and any other no later than a pod of it that arrives running."""
        if job.spec.pinned:
            return job.submit_at
        time = next_tick(job.submit_at)
        for group in job.spec.all_groups:
            if group.running_on.pods and group.after is None:
                time = min(time, job.submit_at + group.delay_of(0))
        return time

    def submit(self, job: Job) -> None:
        spec, now = job.spec, self.scheduler.now
        submission = job.submission(first=True)
        if spec.pinned:
            placeholders_at = ready_at = job.submit_at
        else:
            placeholders_at = next_tick(job.submit_at) + _TICK
            ready_at = placeholders_at + _TICK
            submission = _with_shorter_timeout(submission, now, created_at=job.submit_at - spec.age)
        self.admit(job, submission)
        job.shim = ShimApp(ready_at, first_pod_of(spec), holds_pods=spec.gang is not None)
        job.make_groups(self.scheduler)
        if spec.gang is None:
            job.gathered_at = now
        if not spec.pinned:
            _clear_originators(job)
        for group in job.unblock(APP_SUBMITTED):
            self.plan_group(job, group, placeholders_at if group.spec.placeholder else job.submit_at)

    def _submit_again(self, job: Job, group: Group, number: int) -> None:
        """This pod has come for an app that has completed, so the app is made anew. This is its first tick."""
        now = self.scheduler.now
        # The shim learns of the gang from this pod. If the app has a driver, only the driver describes the gang.
        describes_gang = group.spec.originator or not job.has_driver
        gathers = job.spec.gang is not None and describes_gang and waits_for_gang(group, number)
        submission = job.submission(first=False)
        if gathers:
            with_gang = submission._replace(gang=job.submission(first=True).gang)
            submission = _with_shorter_timeout(with_gang, now, created_at=group.created_at(number) or 0)
        self.admit(job, submission)

        placeholders_at = next_tick(now)
        first_pod = PodId(group.spec.name, number)
        job.shim = ShimApp(placeholders_at + _TICK, first_pod, gathers, _shim_of(job).driver_name)
        _clear_originators(job)
        if gathers:
            self._gather_again(job, placeholders_at)

    def _gather_again(self, job: Job, placeholders_at: int) -> None:
        job.gathered_at = None
        job.resuming = False
        for group in job.groups.values():
            if group.spec.placeholder:
                group.deletion = None
                for _ in range(group.size):
                    self.plan_replacement(job, group, Replacement(placeholders_at, duration=None))

    def gang_gathered(self, job: Job) -> None:
        """The pods that were held back arrive at the next tick."""
        shim = _shim_of(job)
        if not shim.holds_pods:
            return
        now = job.gathered_at = self.scheduler.now
        shim.holds_pods = False
        shim.ready_at = max(shim.ready_at, next_tick(now))
        for pod in shim.held:
            group = job.groups[pod.group]
            group.arrives_at = shim.ready_at
            self.plan_arrival(job, group, pod.number, shim.ready_at)
        shim.held.clear()

    # Pods that arrive

    def arrival_time(self, job: Job, group: Group, number: int) -> int:
        """The tick after the pod's creation, unless it is in the cluster already."""
        without_shim = super().arrival_time(job, group, number)
        if _is_in_cluster_already(job, group, number, without_shim):
            return max(without_shim, self.scheduler.now)
        return max(next_tick(without_shim), _shim_of(job).ready_at, self.scheduler.now)

    def arrive(self, job: Job, group: Group, number: int) -> None:
        """Hand the pod over, unless it must wait for its gang or for a later tick."""
        if job.id not in self.scheduler.apps:
            self._submit_again(job, group, number)
            if job.stopped:
                return
        shim, pod = _shim_of(job), PodId(group.spec.name, number)
        if shim.holds_pods and waits_for_gang(group, number):
            shim.held.append(pod)
            group.arrives_at = None
        elif job.after_driver is not None and not (group.spec.originator or group.spec.placeholder):
            job.after_driver.append(pod)
        elif (time := self.arrival_time(job, group, number)) > self.scheduler.now:
            self.plan_arrival(job, group, number, time)
        else:
            self._pass_on(job, group, pod)

    def _pass_on(self, job: Job, group: Group, pod: PodId) -> None:
        shim = _shim_of(job)
        batch = batch_from(pod.number, group, self.scheduler)
        is_first = pod == shim.first_pod
        if is_first:
            [shim.first_pod_name] = group.spec.pod_names(job.id, batch[:1])
        if group.spec.originator and shim.driver_name is None:
            [shim.driver_name] = group.spec.pod_names(job.id, batch[:1])
        if is_first and not job.spec.pinned:
            self.hand_over(job, group, batch[:1], group.template.as_originator())
        else:
            self.hand_over(job, group, batch, group.template)

    # Pods that run and end

    def plan_run(self, job: Job, group: Group, ask: Ask) -> None:
        self._start_turns[ask.name] = self._starts
        self._starts += 1
        Workload.plan_run(self, job, group, ask)
        if job.after_driver is not None and ask.name == _shim_of(job).driver_name:
            pods, job.after_driver = job.after_driver, None
            for pod in pods:
                self.plan_arrival(job, job.groups[pod.group], pod.number, next_tick(self.scheduler.now))

    def started_too_late(self, ask: Ask, end: int) -> None:
        """Only in the instant in which that group is done. `end_followers` is still to come."""

    def plan_end(self, ask: Ask, delay: int) -> None:
        """Pods that are due to end at the same time end in the order in which they started."""
        time = self.ends[ask.name] = self.scheduler.now + delay
        self.agenda.plan(time, POD_END, PodEnd(self._start_turns[ask.name], ask.name))

    def grace_of(self, ask: Ask) -> int:
        """The shim makes placeholders with a grace period of 0. Upstream: newPlaceholder."""
        return 0 if ask.template.placeholder else super().grace_of(ask)

    def end_as_planned(self, ask: Ask) -> None:
        self._put_off_other_ends(ask)
        Workload.end_as_planned(self, ask)

    def _put_off_other_ends(self, ask: Ask) -> None:
        """Pods that are due together end 1 ms apart, so the scheduler gives away the room of each before the next."""
        agenda, now, delay = self.agenda, self.scheduler.now, 1
        while agenda.earliest <= now and agenda.next_time(self) <= now:
            action = agenda.first()[1]
            if not isinstance(action, PodEnd):
                return
            agenda.pop()
            if action.pod != ask.name:
                self.plan_end(self.pods[action.pod], delay)
                delay += 1

    def end(self, ask: Ask, why: Why) -> None:
        self._start_turns.pop(ask.name, None)
        if why in LOST:
            self._delete_what_it_owns(ask, why)
        Workload.end(self, ask, why)

    # Pods that Kubernetes deletes

    def group_done(self, job: Job, done: Group) -> None:
        if job.followers_of(done.spec.name):
            action = _EndFollowers(BEFORE_ALL_ENDS, job.id, done.spec.name)
            self.agenda.plan(self.scheduler.now, Rank.POD_END, action)

    def end_followers(self, job: Job, done: str) -> None:
        """A follower that has not started is deleted before any cycle can give it the room that has just come free."""
        followers = job.followers_of(done)
        for group in followers:
            self.close(job, group, Deletion.UNTIL_GROUP_DONE)
        for ask in self.pods_of(job, followers):
            if not ask.started:
                self.end(ask, Why.KILLED)
            elif ask.name not in self.ends:
                self.plan_end(ask, _FOLLOWER_DELAY + job.groups[ask.template.group].spec.linger)

    def _delete_what_it_owns(self, owner: Ask, why: Why) -> None:
        """The app's first pod owns the placeholders, and a driver owns the pods that were created after it.

        A driver that is gone creates no more pods, and only the `restart` of its app creates it again.
        """
        job = self.jobs[owner.app.id]
        shim = _shim_of(job)
        is_first_pod = owner.name == shim.first_pod_name
        is_driver = owner.name == shim.driver_name and job.finished_at is None
        if not (is_first_pod or is_driver):
            return
        starts_over = is_driver and job.spec.restart
        if is_driver and not starts_over and job.failure is None:
            job.failure = Failure(Fatal.DRIVER, self.scheduler.now, owner.name, why)
        for group in job.groups.values():
            is_owned = is_first_pod if group.spec.placeholder else is_driver and not starts_over
            if is_owned:
                self.close(job, group, Deletion.OWNER_DELETED)
        for name in sorted(job.pods):
            ask = self.pods[name]
            is_drivers_pod = is_driver and _creation_order(job, ask) > _creation_order(job, owner)
            is_owned = is_first_pod if ask.template.placeholder else is_drivers_pod
            is_losing_its_node = not ask.started and name in self._start_turns  # That will end it.
            if is_owned and not is_losing_its_node:
                self.delete_orphan(ask)
        if starts_over:
            shim.driver_name = None
            job.after_driver = job.after_driver or []


class _EndFollowers(NamedTuple):
    turn: int
    app: str
    done_group: str

    def is_cancelled(self, workload: Workload, time: int) -> bool:
        return workload.jobs[self.app].killed

    def perform(self, workload: Workload) -> None:
        assert isinstance(workload, ShimWorkload)
        workload.end_followers(workload.job_to_change(self.app), self.done_group)


def waits_for_gang(group: Group, number: int) -> bool:
    """The shim holds a pod back while its gang gathers, unless it is a placeholder, is running or existed earlier."""
    return not (group.spec.placeholder or group.spec.running_on.of(number) or group.spec.ages)


def _shim_of(job: Job) -> ShimApp:
    assert job.shim is not None
    return job.shim


def next_tick(after: int) -> int:
    return ((after - _FIRST_TICK) // _TICK + 1) * _TICK + _FIRST_TICK


def _is_in_cluster_already(job: Job, group: Group, number: int, created_at: int) -> bool:
    """The pod has a node, or it belongs to a pinned app and exists when that app appears."""
    if group.spec.running_on.of(number):
        return True
    if not job.spec.pinned:
        return False
    comes_with_app = created_at == job.submit_at and not group.is_replacement(number) and group.spec.after is None
    return comes_with_app and not (job.spec.gang and waits_for_gang(group, number))


def _clear_originators(job: Job) -> None:
    """For the scheduler only the app's first pod is an originator. That pod gets a template of its own."""
    if job.has_driver:
        for group in job.groups.values():
            group.template.originator = False


def _with_shorter_timeout(submission: Submission, now: int, created_at: int) -> Submission:
    """A gang's timeout is shortened by the app's age. Upstream: the core's ConvertSITimeoutWithAdjustment."""
    if submission.gang is None:
        return submission
    age = now - created_at // SECOND * SECOND
    timeout = max(_SHORTEST_TIMEOUT, submission.gang.timeout - age)
    return submission._replace(gang=submission.gang._replace(timeout=timeout))


def _creation_order(job: Job, ask: Ask) -> tuple[int, int, bool]:
    """Pods of the same instant are created in the order of the file. A driver is the first of its group."""
    return ask.arrived, job.groups[ask.template.group].position, ask.name != _shim_of(job).driver_name
