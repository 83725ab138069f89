"""The life of apps and pods on a real cluster, where the shim stands between Kubernetes and the scheduler."""

from __future__ import annotations

from typing import NamedTuple

from attrs import evolve

from yksched.cluster import workload as arrivals
from yksched.cluster.agenda import Rank
from yksched.cluster.jobs import Deletion, Group, Job, PodId, Recreated, ShimApp, first_pod_of
from yksched.cluster.workload import LOST, PodEnd, Workload
from yksched.decisions import Why
from yksched.resources import Resource
from yksched.scenario.model import AddNodes, AppGroup, Event, NodeGroup, PodGroup, ResizeNode, Scenario
from yksched.scheduler.admission import FORCE_TAG
from yksched.scheduler.placement import Submission
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.scheduler import Scheduler
from yksched.units import SECOND

# WAS cluster.shim.ticks
# The shim *ticks* once a second, and each tick moves an app one step. Upstream: Application.Schedule.
#
# The first tick submits the app. The second creates its placeholders. At the third, its pods reach the scheduler.
# The simulator runs nothing for a tick itself. It only delays other actions until the time of a tick.

TICK = SECOND
_FIRST_TICK = 500  # The time of the first tick, in milliseconds. On a real cluster it can be anywhere in the second.


def next_tick(after: int) -> int:
    """The first tick that is later than this time."""
    return ((after - _FIRST_TICK) // TICK + 1) * TICK + _FIRST_TICK


# WAS cluster.shim.defaults
# What every pod, node and app has on Kubernetes, although a scenario need not write it.

POD_SLOTS = "pods"
DEFAULT_POD_SLOTS = 110  # The kubelet's default.


def with_kubernetes_defaults(scenario: Scenario) -> Scenario:
    """The scenario as it is run. It is unchanged if it has no shim, or if it has these defaults already."""
    if not scenario.shim:
        return scenario
    return evolve(
        scenario,
        nodes=tuple(map(_nodes_with_defaults, scenario.nodes)),
        apps=tuple(map(_app_with_defaults, scenario.apps)),
        events=tuple(map(event_with_defaults, scenario.events)),
    )


def event_with_defaults(event: Event) -> Event:
    match event.change:
        case AddNodes(nodes):
            return evolve(event, change=AddNodes(_nodes_with_defaults(nodes)))
        case ResizeNode(name, capacity):
            return evolve(event, change=ResizeNode(name, _with_slots(capacity)))
    return event


def _nodes_with_defaults(nodes: NodeGroup) -> NodeGroup:
    return evolve(nodes, capacity=_with_slots(nodes.capacity))


def _with_slots(capacity: Resource) -> Resource:
    if POD_SLOTS in capacity:
        return capacity
    return capacity | {POD_SLOTS: DEFAULT_POD_SLOTS}


def _app_with_defaults(app: AppGroup) -> AppGroup:
    gang = app.gang
    if gang is not None:
        gang = evolve(gang, task_groups=tuple(map(_pods_with_defaults, gang.task_groups)))
    return evolve(app, pods=tuple(map(_pods_with_defaults, app.pods)), gang=gang, tags=_tags_of(app))


def _pods_with_defaults(group: PodGroup) -> PodGroup:
    """Every pod and placeholder takes one slot. Upstream: GetPodResource."""
    if group.resources.get(POD_SLOTS):
        return group
    return evolve(group, resources=group.resources | {POD_SLOTS: 1})


def _tags_of(app: AppGroup) -> dict[str, str]:
    """The app's tags as the shim sends them. The namespace is "default" unless the app has one.

    With FORCE_TAG, an app that no placement rule places goes to YuniKorn's recovery queue, and is not rejected.
    The shim sets that tag only if the app's first pod already has a node, whatever the scenario says.
    """
    tags = {name: value for name, value in app.tags.items() if name.lower() != FORCE_TAG}
    if not any(name.lower() == "namespace" for name in tags):
        tags["namespace"] = "default"
    if _first_pod_is_running(app):
        tags[FORCE_TAG] = "true"
    return tags


def _first_pod_is_running(app: AppGroup) -> bool:
    running = [group for group in app.pods if group.running_on.pods]
    if not running:
        return False
    first = first_pod_of(app)
    return any(first and group.name == first.group and group.running_on.of(first.number) for group in running)


# WAS cluster.shim.deletions
# Pods that Kubernetes deletes: those whose owner was deleted, and those whose job is over.
#
# `ShimWorkload` calls this when a pod is lost, and when all pods of a group have ended.
# A *follower* is a pod that runs `until` another group is done, as a driver runs until its executors are.

FOLLOWER_DELAY = 100  # The milliseconds that a running follower takes to notice that the other group is done.
# Actions of the rank POD_END that are due together are sorted by `turn`. That of a pod's end is 0 or more.
_BEFORE_ALL_ENDS = -1


class EndFollowers(NamedTuple):
    """The action that ends the followers of one group. It runs before the ends of pods that are due at that time."""

    turn: int
    app: str
    done_group: str

    def is_cancelled(self, workload: Workload, time: int) -> bool:
        return workload.jobs[self.app].killed

    def perform(self, workload: Workload) -> None:
        """A pod that has not started is deleted before any cycle can give it the room that has just come free."""
        job = workload.job_to_change(self.app)
        pods = workload.pods_lasting_until(job, job.groups[self.done_group])
        for group in _followers(job, self.done_group):
            _close(workload, job, group, Deletion.UNTIL_GROUP_DONE)
        for ask in pods:
            if not ask.started:
                workload.end(ask, Why.KILLED)
            elif ask.name not in workload.ends:  # It is running, and no end is planned for it yet.
                workload.plan_end(ask, FOLLOWER_DELAY)


def plan_end_of_followers(workload: Workload, job: Job, done: Group) -> None:
    if _followers(job, done.spec.name):
        action = EndFollowers(_BEFORE_ALL_ENDS, job.id, done.spec.name)
        workload.agenda.plan(workload.scheduler.now, Rank.POD_END, action)


def delete_what_it_owns(workload: ShimWorkload, owner: Ask) -> None:
    """Delete the pods that belong to this lost pod, as Kubernetes does.

    The app's first pod owns the placeholders. A driver owns the pods that were created after it.
    Nothing creates a driver again, and a driver that is gone creates no more pods.
    """
    job = workload.jobs[owner.app.id]
    assert job.shim is not None
    is_first_pod, is_driver = owner.name == job.shim.first_pod_name, owner.name == job.shim.driver_name
    if not (is_first_pod or is_driver):
        return
    for group in job.groups.values():
        is_owned = is_first_pod if group.spec.placeholder else is_driver
        if is_owned:
            _close(workload, job, group, Deletion.OWNER_DELETED)
    for name in sorted(job.pods):
        ask = workload.pods[name]
        if ask.template.placeholder:
            is_owned = is_first_pod
        else:
            is_owned = is_driver and _creation_order(job, ask) > _creation_order(job, owner)
        if is_owned:
            _delete_orphan(workload, ask)


def _creation_order(job: Job, ask: Ask) -> tuple[int, int, bool]:
    """Pods of the same instant are created in the order of the file. A driver is the first of its group."""
    assert job.shim is not None
    return ask.arrived, job.groups[ask.template.group].position, ask.name != job.shim.driver_name


def _delete_orphan(workload: ShimWorkload, ask: Ask) -> None:
    """Delete a pod whose owner is lost.

    A running pod leaves after its grace period. The scheduler does not know of that until the pod has gone.
    """
    if not ask.started:
        # `start_turns` holds the pods that have started and not ended. If this pod is there, its node is being removed.
        # `remove_node` in cluster/events.py will then end it.
        has_lost_its_node = ask.name in workload.start_turns
        if not has_lost_its_node:
            workload.end(ask, Why.OWNER_DELETED)
    elif not ask.leaving:
        workload.orphans.add(ask.name)
        workload.plan_end(ask, workload.grace_of(ask))


def _followers(job: Job, done_group: str) -> list[Group]:
    return [group for group in job.groups.values() if group.spec.until == done_group]


def _close(workload: Workload, job: Job, group: Group, deletion: Deletion) -> None:
    """The pods of the group that have not arrived never will. They count as ended."""
    if group.deletion:
        return
    group.deletion, group.deleted_at = deletion, workload.scheduler.now
    was_done = group.done
    group.ended += len(group.numbers_to_come())
    if group.done and not was_done:
        workload.group_done(job, group)


# WAS cluster.shim.submissions
# How the shim submits an app, the first time and again after it has completed.
#
# `ShimWorkload` calls these functions. A tick is the shim's turn, once a second.
# The first tick submits an app, the second creates its placeholders, and from the third its pods reach the scheduler.
# `arrivals.admit` gives the app to the scheduler, which accepts or rejects it. A `ShimApp` is what the shim knows of
# one
# app. A pod *arrives running* if the scenario gives it a node in `running_on`.

_SHORTEST_TIMEOUT = 1  # The least that a gang's timeout is shortened to, in milliseconds.


def submission_time(job: Job) -> int:
    """When the scheduler hears of the app. That is usually the first tick after the app's creation.

    A pinned app is submitted at once. An app with a pod that arrives running is submitted no later than that pod.
    """
    if job.spec.pinned:
        return job.submit_at
    time = next_tick(job.submit_at)
    for group in job.spec.all_groups:
        if group.running_on.pods and group.after is None:
            time = min(time, job.submit_at + group.delay_of(0))
    return time


def is_in_cluster_already(job: Job, group: Group, number: int, created_at: int) -> bool:
    """The pod has a node, or it belongs to a pinned app and exists when that app appears."""
    if group.spec.running_on.of(number):
        return True
    comes_with_app = created_at == job.submit_at and number < group.spec.count and group.spec.after is None
    was_held = bool(job.spec.gang) and waits_for_gang(group, number)
    return job.spec.pinned and comes_with_app and not was_held


def waits_for_gang(group: Group, number: int) -> bool:
    """Whether the shim holds this pod back while its gang gathers.

    It does not hold a placeholder, a pod that arrives running, or a pod with an age, which existed earlier.
    """
    return not (group.spec.placeholder or group.spec.running_on.of(number) or group.spec.ages)


def submit_first(workload: ShimWorkload, job: Job) -> None:
    """Submit a new app to the scheduler, and plan the arrival of each group that waits for no other group."""
    spec, now = job.spec, workload.scheduler.now
    submission = job.submission(first=True)
    second_tick = ready_at = job.submit_at  # `ready_at` is when its pods may reach the scheduler.
    if not spec.pinned:
        second_tick = next_tick(job.submit_at) + TICK
        ready_at = second_tick + TICK
        submission = _with_shorter_timeout(submission, now, created_at=job.submit_at - spec.age)
    arrivals.admit(workload, job, submission)
    job.make_groups(workload.scheduler)
    job.shim = ShimApp(ready_at, first_pod_of(spec), holds_pods=spec.gang is not None)
    if spec.gang is None:
        job.gathered_at = now
    for group in job.groups.values():
        if not spec.pinned:
            # Only the app's first pod is an originator. `ShimWorkload._hand_over` gives it a template of its own.
            group.template.originator = False
        if group.spec.after is None:
            group.expected_at = second_tick if group.spec.placeholder else job.submit_at
            workload.plan_group(job, group)


def submit_again(workload: ShimWorkload, job: Job, pod: PodId) -> None:
    """A pod has come for an app that has completed. This is the first tick after that, and the app is made anew."""
    now, group = workload.scheduler.now, job.groups[pod.group]
    has_driver = any(each.originator for each in job.spec.pods)
    # The shim learns of the gang from this pod. If the app has a driver, only the driver describes the gang.
    carries_gang_terms = group.spec.originator or not has_driver
    gathers = job.spec.gang is not None and carries_gang_terms and waits_for_gang(group, pod.number)
    submission = job.submission(first=False)
    if gathers:
        with_gang = submission._replace(gang=job.submission(first=True).gang)
        submission = _with_shorter_timeout(with_gang, now, created_at=group.created_at(pod.number) or 0)
    arrivals.admit(workload, job, submission)

    second_tick = next_tick(now)
    assert job.shim is not None
    job.shim = ShimApp(second_tick + TICK, pod, holds_pods=gathers, driver_name=job.shim.driver_name)
    for each in job.groups.values():
        each.template.originator = False
    if gathers:
        job.gathered_at, job.resuming = None, False
        _create_placeholders_again(workload, job, second_tick)


def _create_placeholders_again(workload: ShimWorkload, job: Job, created_at: int) -> None:
    for group in job.groups.values():
        if group.spec.placeholder:
            group.deletion = None
            for _ in range(group.spec.count):
                workload.create_again(job, group, Recreated(created_at, duration=None))


def _with_shorter_timeout(submission: Submission, now: int, created_at: int) -> Submission:
    """A gang's timeout is shortened by the app's age. Upstream: the core's ConvertSITimeoutWithAdjustment."""
    if submission.gang is None:
        return submission
    age = now - created_at // SECOND * SECOND
    timeout = max(_SHORTEST_TIMEOUT, submission.gang.timeout - age)
    return submission._replace(gang=submission.gang._replace(timeout=timeout))


# WAS cluster.shim.workload
# The life of apps and pods on a real cluster, where the shim stands between Kubernetes and the scheduler.
#
# The simulation uses this class in place of `Workload`, unless the scenario has `shim: false`.
# Each public method overrides one step of a pod's life. `Workload` and the actions on the agenda call them.


class ShimWorkload(Workload):
    """It changes when pods arrive and how they end. All else is as without the shim."""

    def __init__(self, scenario: Scenario, scheduler: Scheduler) -> None:
        super().__init__(scenario, scheduler)
        self.start_turns: dict[str, int] = {}  # For each running pod, how many pods had started before it.
        self.starts = 0  # The number of pods that have started so far.
        self.orphans: set[str] = set()  # Pods that are leaving because their owner was deleted.

    def submission_time(self, job: Job) -> int:
        return submission_time(job)

    def submit(self, job: Job) -> None:
        submit_first(self, job)

    def arrival_time(self, job: Job, group: Group, number: int) -> int:
        """The tick after the pod's creation. What is in the cluster already is not delayed."""
        assert job.shim is not None
        without_shim = super().arrival_time(job, group, number)
        if is_in_cluster_already(job, group, number, without_shim):
            return max(without_shim, self.scheduler.now)
        return max(next_tick(without_shim), job.shim.ready_at, self.scheduler.now)

    def arrive(self, job: Job, group: Group, number: int) -> None:
        """Hand the pod to the scheduler, unless it must wait for its gang or for a later tick."""
        pod, now = PodId(group.spec.name, number), self.scheduler.now
        if job.id not in self.scheduler.apps:  # The app has completed, so this pod submits it again.
            submit_again(self, job, pod)
            if job.stopped:
                return
        assert job.shim is not None
        arrives_at = self.arrival_time(job, group, number)
        if job.shim.holds_pods and waits_for_gang(group, number):
            job.shim.held.append(pod)
            group.arrives_at = None  # Not known until `let_pods_come` is called.
        elif arrives_at > now:
            self.plan_arrival(job, group, number, arrives_at)
        else:
            self._hand_over(job, group, pod)

    def let_pods_come(self, job: Job) -> None:
        """The pods that were held for the gang reach the scheduler at the next tick."""
        assert job.shim is not None
        if not job.shim.holds_pods:
            return
        now = job.gathered_at = self.scheduler.now
        job.shim.holds_pods = False
        job.shim.ready_at = max(job.shim.ready_at, next_tick(now))
        for pod in job.shim.held:
            group = job.groups[pod.group]
            group.arrives_at = job.shim.ready_at
            self.plan_arrival(job, group, pod.number, job.shim.ready_at)
        job.shim.held.clear()

    def plan_run(self, job: Job, group: Group, ask: Ask) -> None:
        self.start_turns[ask.name] = self.starts
        self.starts += 1
        if group.spec.until is None:
            super().plan_run(job, group, ask)  # For a pod with `until`, `group_done` plans the end.

    def plan_end(self, ask: Ask, delay: int) -> None:
        """Pods that are due to end at the same time end in the order in which they started."""
        time = self.ends[ask.name] = self.scheduler.now + delay
        self.agenda.plan(time, Rank.POD_END, PodEnd(self.start_turns[ask.name], ask.name))

    def grace_of(self, ask: Ask) -> int:
        """The shim makes placeholders with a grace period of 0. Upstream: newPlaceholder."""
        if ask.template.placeholder:
            return 0
        return super().grace_of(ask)

    def told_to_leave(self, ask: Ask) -> None:
        if ask.name not in self.orphans:  # The end of an orphan is planned already.
            super().told_to_leave(ask)

    def end_as_planned(self, ask: Ask) -> None:
        self._put_off_other_ends(ask)
        if ask.name in self.orphans:
            self.end(ask, Why.OWNER_DELETED)
        else:
            super().end_as_planned(ask)

    def end(self, ask: Ask, why: Why) -> None:
        self.start_turns.pop(ask.name, None)
        self.orphans.discard(ask.name)
        # It was preempted or lost its node. A killed app is not included, because all its pods end anyway.
        if why in LOST:
            delete_what_it_owns(self, ask)
        super().end(ask, why)

    def group_done(self, job: Job, done: Group) -> None:
        plan_end_of_followers(self, job, done)

    def _hand_over(self, job: Job, group: Group, pod: PodId) -> None:
        """The app's first pod is the scheduler's originator, so it has a template of its own."""
        shim, template = job.shim, group.template
        assert shim is not None
        numbers = arrivals.numbers_arriving_with(pod.number, group, self.scheduler)
        is_first = pod == shim.first_pod
        if is_first and not job.spec.pinned:
            numbers, template = numbers[:1], evolve(template, originator=True)
        first = arrivals.hand_over(self, job, group, numbers, template)[0]
        if is_first:
            shim.first_pod_name = first.name
        if group.spec.originator and shim.driver_name is None:
            shim.driver_name = first.name
        self.plan_rest_of_group(job, group, numbers.stop)

    def _put_off_other_ends(self, ask: Ask) -> None:
        """Delay the other pods that are due to end now, so that they end 1 ms apart.

        The scheduler then gives each pod's room to other pods before it hears of the next end.
        """
        delay = 1
        while entry := self.agenda.peek(self):
            time, _, action = entry
            if time > self.scheduler.now or not isinstance(action, PodEnd):
                return
            self.agenda.pop()
            if action.pod != ask.name:
                self.plan_end(self.pods[action.pod], delay)
                delay += 1
