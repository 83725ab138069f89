"""The stand-in for Kubernetes. It submits apps, creates their pods, and runs and ends them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from yksched.cluster.agenda import Agenda, Entry, Rank
from yksched.cluster.jobs import Group, Job, Recreated
from yksched.cluster.pools import Autoscaler
from yksched.decisions import Decision, Op, Why
from yksched.errors import InputError, Problem
from yksched.scenario import model as events
from yksched.scenario.model import NodeGroup, Scenario
from yksched.scheduler import gangs, updates
from yksched.scheduler.admission import ImpossibleQueueError, submit
from yksched.scheduler.allocations import add_asks, add_running, remove_app, reserve
from yksched.scheduler.app_states import Signal, count_as_starting, signal
from yksched.scheduler.configuration import configure, try_out
from yksched.scheduler.placement import Submission
from yksched.scheduler.preemption.quota_deadlines import note_running_arrival
from yksched.scheduler.state.apps import State
from yksched.scheduler.state.asks import Ask, PodTemplate
from yksched.scheduler.state.nodes import Node
from yksched.scheduler.state.scheduler import Scheduler, Timer
from yksched.sharing import Shared
from yksched.units import SECOND, duration_text

# WAS cluster.arrivals
# Handing apps and pods over to the scheduler: pending, already running, or with a reservation.
#
# The workload calls these functions when an app is submitted, and when its pods arrive.
# The pods of a group are numbered from 0. The first ones are `running_on` a node, and the next ones `reserved_on` one.
# A number of `spec.count` or more belongs to a pod that was created again after one was lost.

LARGEST_BATCH = 2000  # The most pods that arrive in one action. The limit keeps each step short.


def admit(workload: Workload, job: Job, submission: Submission) -> None:
    """Submit the app, and note the scheduler's verdict in the job."""
    try:
        job.admission = submit(workload.scheduler, submission)
    except ImpossibleQueueError as error:
        raise InputError(Problem(workload.scenario.file, str(error), job.spec.line, f"app {job.id}")) from None


def numbers_arriving_with(number: int, group: Group, scheduler: Scheduler) -> range:
    """The pods that can be handed over together with this one, because only their names differ."""
    spec = group.spec
    is_created_again = number >= spec.count
    has_own_node = number < spec.running_on.pods + spec.reserved_on.pods
    has_own_time = len(spec.ages) > 1 or bool(spec.delays)
    if is_created_again or has_own_node or has_own_time or not scheduler.shortcuts.batch_arrivals:
        return range(number, number + 1)
    return range(number, min(spec.count, number + LARGEST_BATCH))


def hand_over(workload: Workload, job: Job, group: Group, numbers: range, template: PodTemplate) -> list[Ask]:
    """Make asks of these pods, give them to the scheduler, and return them.

    A pod that runs already, or has a reservation, always comes alone.
    """
    scheduler, spec = workload.scheduler, group.spec
    asks = _make_asks(workload, job, group, numbers, template)
    running_on = spec.running_on.of(numbers.start)
    reserved_on = spec.reserved_on.of(numbers.start - spec.running_on.pods)
    if running_on:
        _add_running(workload, asks[0], running_on, spec.line)
    else:
        add_asks(scheduler, asks)
    if reserved_on:
        _restore_reservation(scheduler, asks[0], reserved_on)
    if job.spec.pinned:
        _restore_app_state(scheduler, job, asks[0])
    return asks


def _make_asks(workload: Workload, job: Job, group: Group, numbers: range, template: PodTemplate) -> list[Ask]:
    app = workload.scheduler.apps[job.id]
    created_at = group.created_at(numbers.start)
    assert created_at is not None
    whole_second = created_at // SECOND * SECOND  # Kubernetes reports the time of creation in whole seconds.
    names = group.spec.pod_names(job.id, numbers)
    asks = [Ask(name, app, template, whole_second, created_at) for name in names]
    if group.spec.has_preempted and numbers.start < group.spec.count:
        for ask in asks:
            ask.has_preempted = True
    workload.pods.update(zip(names, asks, strict=True))
    job.pods.update(names)
    if group.spec.durations:
        _note_durations(group, numbers, names)
    group.note_arrival(numbers)
    return asks


def _note_durations(group: Group, numbers: range, names: list[str]) -> None:
    for number, name in zip(numbers, names, strict=True):
        if number in group.recreated:
            group.durations[name] = group.recreated[number].duration
        else:
            group.durations[name] = group.spec.duration_of(number)


def _add_running(workload: Workload, ask: Ask, node_name: str, line: int) -> None:
    """Put the pod on its node. `line` is that of the pod's group in the scenario, for the error message."""
    scheduler = workload.scheduler
    node = scheduler.nodes.by_name.get(node_name)
    if node is None:
        when = duration_text(scheduler.now)
        cause = f"{ask.name} arrives at {when} running on '{node_name}', which does not exist at that time"
        raise InputError(Problem(workload.scenario.file, cause, line))
    add_running(scheduler, ask, node)
    note_running_arrival(scheduler, ask.app.queue)


def _restore_reservation(scheduler: Scheduler, ask: Ask, node_name: str) -> None:
    """Reserve the node for the pod, if the node exists and has no reservation yet.

    As an exception, several pods can reserve one node if each of them has a required node.
    """
    node = scheduler.nodes.by_name.get(node_name)
    if node is None:
        return
    all_require_it = all(each.template.required_node for each in (ask, *node.reservations.values()))
    if not node.reservations or all_require_it:
        reserve(scheduler, ask, node)


def _restore_app_state(scheduler: Scheduler, job: Job, ask: Ask) -> None:
    """Make a pinned app running or starting, so that it counts against maxapplications as in its real cluster."""
    if job.spec.started and ask.app.state is State.ACCEPTED and scheduler.now == 0:
        signal(scheduler, ask.app, Signal.RUN)
    if ask.started or ask.reserved:
        count_as_starting(scheduler, ask.app)


# WAS cluster.events
# Carrying out the events of a scenario.
#
# The action `ScenarioEvent` calls `apply_change`. The autoscaler adds and removes nodes with the same functions.
# An event is a time and a `Change`, which says what happens at that time.


def apply_change(workload: Workload, change: events.Change) -> None:
    """Carry out one change. As in YuniKorn, a change to a node that does not exist at this time is ignored."""
    scheduler, nodes = workload.scheduler, workload.scheduler.nodes
    match change:
        case events.AddNodes(group):
            add_nodes(scheduler, group, group.names(), cordoned=group.cordoned)
            updates.update_root_maximum(scheduler)
        case events.RemoveNode(name) if name in nodes.by_name:
            remove_node(workload, nodes.by_name[name])
        case events.Cordon(name, cordoned) if name in nodes.by_name:
            nodes.cordon(nodes.by_name[name], cordoned)
        case events.ResizeNode(name, capacity) if name in nodes.by_name:
            nodes.resize(nodes.by_name[name], capacity)
            updates.update_root_maximum(scheduler)
        case events.Kill(app_id):
            workload.kill(workload.job_to_change(app_id))
        case events.Reconfigure():
            _reconfigure(scheduler, change)


def add_nodes(scheduler: Scheduler, group: NodeGroup, names: Iterable[str], *, cordoned: bool) -> None:
    """Add nodes of this group's kind. As in YuniKorn, a name that is in use is ignored.

    The caller must then call `update_root_maximum`, because root's maximum is the size of the cluster.
    """
    for name in names:
        if name not in scheduler.nodes.by_name:
            scheduler.nodes.add(name, group.capacity, group.occupied, group.labels, group.taints, cordoned)


def remove_node(workload: Workload, node: Node) -> None:
    """Take the node out of the cluster, and end the pods that were on it."""
    workload.autoscaler.forget_node(node.name)
    for ask in updates.remove_node(workload.scheduler, node):
        workload.end(ask, Why.NODE_REMOVED)


def _reconfigure(scheduler: Scheduler, change: events.Reconfigure) -> None:
    """Load the new config, or record that YuniKorn refuses it."""
    if change.config:
        configure(scheduler, change.config)
        scheduler.decisions.append(Decision(scheduler.now, Op.RECONFIGURE))
        return
    if change.unbuildable_config:
        # The config was refused only because a placement rule cannot be built.
        # With Quirk.LIMITS_LOAD_TWICE, its user and group limits still take effect.
        try_out(scheduler, change.unbuildable_config)
    scheduler.decisions.append(Decision(scheduler.now, Op.REJECT_CONFIG))


# WAS cluster.actions
# The kinds of action. Each is a named tuple. Those of one kind and time run in the order of their fields.
#
# When an action is due, the simulation calls its `perform`.
# Before that, the agenda calls `is_cancelled` with the action's planned time, and drops the action if that is true.
# So nothing has to be taken off the agenda when a plan changes.
# Between the kinds, `Rank` in agenda.py gives the order.
#
# `workload.job_to_change` gives a job that may be changed: it first copies one that checkpoints may share.


class Rollout(NamedTuple):
    """The scenario's `rollout` replaces its config."""

    def is_cancelled(self, workload: Workload, time: int) -> bool:
        return False

    def perform(self, workload: Workload) -> None:
        assert workload.scenario.rollout is not None
        configure(workload.scheduler, workload.scenario.rollout)


class ScenarioEvent(NamedTuple):
    """One of the scenario's events happens, such as the loss of a node."""

    position: int  # Among the scenario's events.

    def is_cancelled(self, workload: Workload, time: int) -> bool:
        return False

    def perform(self, workload: Workload) -> None:
        apply_change(workload, workload.scenario.events[self.position].change)


class PodEnd(NamedTuple):
    """A pod finishes, or has left after it was told to."""

    # With the shim, this is the number of pods that started before this one, so pods end in the order of their starts.
    # Without the shim it is 0, so pods end in the order of their names.
    turn: int
    pod: str

    def is_cancelled(self, workload: Workload, time: int) -> bool:
        # The pod has gone already, or its end has been planned again for another time.
        return workload.ends.get(self.pod) != time

    def perform(self, workload: Workload) -> None:
        workload.end_as_planned(workload.pods[self.pod])


class Timeout(NamedTuple):
    """One of the scheduler's timers fires."""

    app: str
    timer: Timer  # Either the timeout of the app's placeholders, or the end of its state Completing.

    def is_cancelled(self, workload: Workload, time: int) -> bool:
        app = workload.scheduler.apps.get(self.app)
        if app is None:
            return True
        if self.timer is Timer.PLACEHOLDER:
            return app.placeholder_deadline != time
        return app.completing_deadline != time

    def perform(self, workload: Workload) -> None:
        scheduler = workload.scheduler
        if self.timer is Timer.PLACEHOLDER:
            gangs.placeholder_timeout(scheduler, scheduler.apps[self.app])
        else:
            gangs.completing_timeout(scheduler, scheduler.apps[self.app])


class Submit(NamedTuple):
    """An app is submitted."""

    position: int  # Of its entry in the scenario.
    number: int  # Among the apps of that entry.
    app: str

    def is_cancelled(self, workload: Workload, time: int) -> bool:
        return workload.jobs[self.app].killed

    def perform(self, workload: Workload) -> None:
        workload.submit(workload.job_to_change(self.app))


class Arrive(NamedTuple):
    """A pod reaches the scheduler. The next pods of its group may come with it."""

    app: str
    position: int  # Of its group in the app, with the task groups first.
    number: int  # Of the pod in its group.
    group: str

    def is_cancelled(self, workload: Workload, time: int) -> bool:
        job = workload.jobs[self.app]
        return job.stopped or job.groups[self.group].deletion is not None

    def perform(self, workload: Workload) -> None:
        job = workload.job_to_change(self.app)
        workload.arrive(job, job.groups[self.group], self.number)


# WAS cluster.workload
# The stand-in for Kubernetes. It submits apps, creates their pods, and runs and ends them.
#
# The actions on the agenda call `submit`, `arrive`, `end_as_planned` and `kill`.
# After each step that decides anything, the simulation calls `react`, which plans what follows, such as a pod's end.
# To *plan* is to put an action on the agenda. Actions that are due at the same time run in the order of their `Rank`.
# A `spec` is the entry of the scenario for an app or a group of pods.
# A group's `spec.after` names a group that must start before it. Its `spec.until` names one whose end also ends it.

# Looking up a member of an enum is slow, and these are used for every pod.
_ALLOCATE, _RELEASE, _STATE = Op.ALLOCATE, Op.RELEASE, Op.STATE
_TELLS_TO_LEAVE = (Op.PREEMPT, Op.EXPIRE, Op.REPLACE)
LOST = (Why.PREEMPTED, Why.NODE_REMOVED)  # A pod that ends for one of these reasons was stopped before it finished.


class Workload:
    """Pods go straight to the scheduler. The subclass in shim/workload.py adds the shim in between."""

    def __init__(self, scenario: Scenario, scheduler: Scheduler) -> None:
        self.scenario = scenario
        self.scheduler = scheduler
        self.jobs: dict[str, Job] = {}
        # Only these jobs may change. All others are *resting*: still to come, or over. Checkpoints share those.
        self.active_jobs: dict[str, Job] = {}
        self.pods: dict[str, Ask] = {}  # Those that have arrived and not ended.
        self.ends: dict[str, int] = {}  # When each pod ends, if that is known.
        self.running = 0  # How many pods have started and not ended.
        self.autoscaler = Autoscaler.of(list(scenario.pools))
        self.agenda = Agenda.of([*self._make_jobs(), *self._events()])
        self._job_ids = Shared(tuple(self.jobs))  # The keys of `jobs`, for `__setstate__`.

    def __getstate__(self) -> dict[str, Any]:
        """A checkpoint keeps the resting jobs in a tuple, which takes a fifth of the memory of a dict."""
        resting = self.jobs | dict.fromkeys(self.active_jobs)  # An active job becomes None, to keep the positions.
        return self.__dict__ | {"jobs": Shared(tuple(resting.values()))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self.jobs = dict(zip(self._job_ids.value, state["jobs"].value, strict=True))
        self.jobs.update(self.active_jobs)

    def job_to_change(self, app_id: str) -> Job:
        """The job, which is first copied if checkpoints may share it."""
        if app_id not in self.active_jobs:
            self.jobs[app_id] = self.active_jobs[app_id] = self.jobs[app_id].copy_for(self.scheduler)
        return self.active_jobs[app_id]

    def submit(self, job: Job) -> None:
        """Submit a new app, and plan the arrival of the groups that nothing holds back."""
        admit(self, job, job.submission(first=True))
        job.make_groups(self.scheduler)
        for group in job.groups.values():
            exists_already = group.spec.ages and group.spec.after is None  # A pod with an age was created earlier.
            if group.spec.placeholder or exists_already:
                self.expect(job, group)
        if job.spec.gang is None:
            self.let_pods_come(job)

    def arrive(self, job: Job, group: Group, number: int) -> None:
        """A pod reaches the scheduler, and with it as many of the following ones as are just like it."""
        if job.id not in self.scheduler.apps:  # The app has completed, so this pod submits it again.
            admit(self, job, job.submission(first=False))
            if job.stopped:
                return
        numbers = numbers_arriving_with(number, group, self.scheduler)
        hand_over(self, job, group, numbers, group.template)
        self.plan_rest_of_group(job, group, numbers.stop)

    def end_as_planned(self, ask: Ask) -> None:
        """End the pod for the reason for which it was told to leave. If it was not told to, it has finished."""
        self.end(ask, ask.leaving or Why.FINISHED)

    def end(self, ask: Ask, why: Why) -> None:
        """The pod is gone, whether it ran or was pending."""
        scheduler = self.scheduler
        # A pod that ran on a removed node no longer counts as `started`: `updates.remove_node` has taken it off.
        if ask.started or why is Why.NODE_REMOVED:
            text = why._value_  # All decisions share this one string, where str() would make one for each.
            scheduler.decisions.append(Decision(scheduler.now, _RELEASE, ask.name, ask.node, why=text))
            self.running -= 1
        updates.end_pod(scheduler, ask, why)
        job = self._delete(ask)
        group = job.groups[ask.template.group]
        duration = group.durations.pop(ask.name, None)
        if group.spec.restart and why in LOST and group.deletion is None:
            self.create_again(job, group, Recreated(scheduler.now, duration))
            return
        group.ended += 1
        if group.ended == group.spec.count:
            self.group_done(job, group)

    def kill(self, job: Job) -> None:
        job.killed = True
        for name in sorted(job.pods):
            self.end(self.pods[name], Why.KILLED)

    def react(self, decisions: list[Decision]) -> None:
        """Do what follows from the decisions that the scheduler has just made."""
        for decision in decisions:
            op = decision.op
            if op is _ALLOCATE:
                self._started(self.pods[decision.pod or ""])
            elif op is _STATE:
                self.state_changed(self.jobs[decision.app or ""], decision.state)
            elif op in _TELLS_TO_LEAVE:
                # In a swap it is the placeholder that leaves. Otherwise it is the decision's own pod.
                self.told_to_leave(self.pods[decision.placeholder or decision.subject])
        timers = self.scheduler.timers
        while timers:
            started = timers.pop()
            self.agenda.plan(started.due, Rank.TIMER, Timeout(started.app, started.timer))

    # The steps of a pod's life. `ShimWorkload` overrides some of them.

    def submission_time(self, job: Job) -> int:
        return job.submit_at

    def let_pods_come(self, job: Job) -> None:
        """Plan the arrival of the real pods. The app has no gang, or its gang has gathered or has timed out."""
        if job.gathered_at is not None:
            return
        job.gathered_at = self.scheduler.now
        for group in job.groups.values():
            if group.expected_at is None and group.spec.after is None:
                self.expect(job, group)

    def expect(self, job: Job, group: Group) -> None:
        """Nothing holds the group back any longer, so its pods arrive after their delay."""
        group.expected_at = self.scheduler.now
        self.plan_group(job, group)

    def plan_group(self, job: Job, group: Group) -> None:
        """Plan the arrival of a group's pods.

        If each pod has its own delay, all are planned. Otherwise only the first is, and `arrive` handles the rest.
        """
        count = group.spec.count if group.spec.delays else min(1, group.spec.count)
        times = [self.arrival_time(job, group, number) for number in range(count)]
        for number, time in enumerate(times):
            self.plan_arrival(job, group, number, time)
        group.arrives_at = min(times, default=self.scheduler.now)

    def plan_rest_of_group(self, job: Job, group: Group, number: int) -> None:
        """Plan the arrival of the pod with this number, if there is one and `plan_group` has not planned it."""
        if number < group.spec.count and not group.spec.delays:
            self.plan_arrival(job, group, number, self.arrival_time(job, group, number))

    def arrival_time(self, job: Job, group: Group, number: int) -> int:
        """When a pod whose time of creation is known reaches the scheduler."""
        created_at = group.created_at(number)
        assert created_at is not None
        return created_at + group.spec.age_of(number)  # A pod with an age was created that long before it arrives.

    def plan_arrival(self, job: Job, group: Group, number: int, time: int) -> None:
        rank = Rank.PINNED_ARRIVAL if job.spec.pinned and time == 0 else Rank.ARRIVAL
        self.agenda.plan(time, rank, Arrive(job.id, group.position, number, group.spec.name))

    def plan_run(self, job: Job, group: Group, ask: Ask) -> None:
        """Plan the end of a pod that has just started, if that is known."""
        spec = group.spec
        duration = group.durations[ask.name] if spec.durations else spec.duration
        if duration is not None:
            self.plan_end(ask, duration)
        elif spec.until is not None and job.groups[spec.until].done:
            self.plan_end(ask, 0)

    def plan_end(self, ask: Ask, delay: int) -> None:
        """This replaces any earlier plan for the pod's end."""
        time = self.ends[ask.name] = self.scheduler.now + delay
        self.agenda.plan(time, Rank.POD_END, PodEnd(0, ask.name))  # With 0 for all, ties go by the name of the pod.

    def told_to_leave(self, ask: Ask) -> None:
        """A running pod ends after its grace period. One that has not started is deleted at once."""
        if ask.started:
            self.plan_end(ask, self.grace_of(ask))
        else:
            self._delete(ask)

    def grace_of(self, ask: Ask) -> int:
        """How long the pod takes to leave."""
        grace = self.jobs[ask.app.id].groups[ask.template.group].spec.grace
        return self.scenario.grace if grace is None else grace

    def create_again(self, job: Job, group: Group, pod: Recreated) -> None:
        """Give a new pod the group's next number, and plan its arrival."""
        number = group.next_number
        group.next_number += 1
        group.recreated[number] = pod
        self.plan_arrival(job, group, number, self.arrival_time(job, group, number))

    def group_done(self, job: Job, done: Group) -> None:
        """All pods of the group `done` have ended. The running pods whose `until` names that group end now."""
        for ask in self.pods_lasting_until(job, done):
            if ask.started and not ask.leaving:
                self.plan_end(ask, 0)

    def pods_lasting_until(self, job: Job, done: Group) -> list[Ask]:
        groups = {name for name, group in job.groups.items() if group.spec.until == done.spec.name}
        if not groups:
            return []
        return [self.pods[name] for name in sorted(job.pods) if self.pods[name].template.group in groups]

    def state_changed(self, job: Job, state: str | None) -> None:
        """Follow a change of the app's state in the scheduler."""
        if state == State.FAILING:
            job.failed = True
        elif state == State.RESUMING:
            job.resuming = True
        elif state == State.ACCEPTED and job.resuming:
            self.let_pods_come(job)
        elif state in (State.COMPLETED, State.FAILED):
            remove_app(self.scheduler, self.scheduler.apps[job.id])
            self._put_to_rest(job)

    def _started(self, ask: Ask) -> None:
        """Plan the pod's end, and let the pods come that waited for its group or for its gang."""
        self.running += 1
        # The node is no longer empty. For the autoscaler, a pod with a required node does not count.
        if self.autoscaler.empty_since and not ask.template.required_node:
            self.autoscaler.empty_since.pop(ask.node or "", None)
        job = self.jobs[ask.app.id]
        group = job.groups[ask.template.group]
        group.started += 1
        self.plan_run(job, group, ask)
        if group.started == group.spec.count:
            for other in job.groups.values():
                if other.spec.after == group.spec.name:
                    self.expect(job, other)
        gang = job.spec.gang
        if group.spec.placeholder and gang and len(ask.app.placeholders) == gang.members:
            self.let_pods_come(job)

    def _delete(self, ask: Ask) -> Job:
        job = self.jobs[ask.app.id]
        job.pods.remove(ask.name)
        del self.pods[ask.name]
        self.ends.pop(ask.name, None)
        return job

    def _put_to_rest(self, job: Job) -> None:
        """The app has left its queue. If another pod of it arrives, `job_to_change` brings the job back."""
        if not job.pods:
            del self.active_jobs[job.id]
            for group in job.groups.values():
                self.scheduler.forget_shape(group.template.shape)

    def _make_jobs(self) -> list[Entry]:
        """Fill `jobs`, and return the agenda's entries that submit them."""
        submissions: list[Entry] = []
        for position, spec in enumerate(self.scenario.apps):
            for number, app_id in enumerate(spec.ids()):
                job = self.jobs[app_id] = Job(app_id, spec, spec.at + number * spec.every)
                rank = Rank.PINNED_SUBMISSION if spec.pinned and job.submit_at == 0 else Rank.SUBMISSION
                submissions.append((self.submission_time(job), rank, Submit(position, number, app_id)))
        return submissions

    def _events(self) -> list[Entry]:
        events = enumerate(self.scenario.events)
        entries: list[Entry] = [(event.at, Rank.EVENT, ScenarioEvent(position)) for position, event in events]
        if self.scenario.rollout:
            entries.append((0, Rank.ROLLOUT, Rollout()))
        return entries
