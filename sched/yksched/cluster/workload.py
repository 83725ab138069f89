"""The stand-in for Kubernetes. It submits apps, creates, runs and ends their pods, and carries out the events.

Actions on the agenda change the scheduler, and `Workload.react` plans the actions that follow from its decisions.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final

from yksched.cluster import arrivals
from yksched.cluster.actions import (
    BEFORE_ALL_ENDS,
    Arrival,
    DeletePods,
    PodEnd,
    RanksFinish,
    Rollout,
    ScenarioEvent,
    Submit,
    Timeout,
)
from yksched.cluster.agenda import Agenda, Entry, Rank
from yksched.cluster.autoscaler import Autoscaler
from yksched.cluster.cluster_autoscaler import ClusterAutoscaler
from yksched.cluster.followers import Followers
from yksched.cluster.guarantees import GuaranteeMeter
from yksched.cluster.jobs import (
    APP_SUBMITTED,
    GANG_GATHERED,
    Deletion,
    Failure,
    Fatal,
    Group,
    Job,
    Milestone,
    Replacement,
    StartCondition,
)
from yksched.cluster.ranks import Ranks
from yksched.cluster.spark.driver import Driver
from yksched.decisions import Decision, Op, Why
from yksched.scenario.model import AutoscalerKind, Scenario
from yksched.scenario.nodes import NodeGroup
from yksched.scheduler import updates
from yksched.scheduler.allocations import remove_app
from yksched.scheduler.placement import Submission
from yksched.scheduler.state.apps import State
from yksched.scheduler.state.asks import NEVER, Ask, PodTemplate
from yksched.scheduler.state.nodes import Node
from yksched.scheduler.state.scheduler import Scheduler
from yksched.sharing import Copyable, Shared

LOST: Final = (Why.PREEMPTED, Why.NODE_REMOVED, Why.EVICTED)

# Looking up a member of an enum is slow, and these are used for every pod.
POD_END: Final = Rank.POD_END
_ALLOCATE: Final = Op.ALLOCATE
_RELEASE: Final = Op.RELEASE
_FINISHED: Final = Why.FINISHED
_STATE: Final = Op.STATE
_UNSCHEDULABLE: Final = Op.UNSCHEDULABLE
_STATES_THAT_NEED_NOTHING: Final = frozenset((State.RUNNING, State.COMPLETING))
_TELLS_TO_LEAVE: Final = (Op.PREEMPT, Op.EXPIRE, Op.REPLACE)


class Workload(Copyable):
    """Pods go straight to the scheduler. `ShimWorkload` overrides the steps in which a real cluster differs."""

    def __init__(self, scenario: Scenario, scheduler: Scheduler) -> None:
        self.scenario = scenario
        self.scheduler = scheduler
        self.jobs = _jobs_of(scenario)
        self.followers = Followers(scenario.apps, self.jobs)
        self.job_ids = Shared(tuple(self.jobs))
        # Only these jobs may change. The others are still to come or over, and checkpoints share them.
        self.active_jobs: dict[str, Job] = {}
        self.pods: dict[str, Ask] = {}  # Those that have arrived and not ended, in the order of their arrival.
        self.ends: dict[str, int] = {}  # When each pod ends, if that is known.
        # Pods that leave without the scheduler knowing: they were evicted, or deleted with their owner or app.
        self.deleted: dict[str, Why] = {}
        self.running = 0
        self.guarantees = GuaranteeMeter()
        self.last_creation = NEVER  # Apps, and whole pipelines, that are planned for after this time are left out.
        self.autoscaler = _autoscaler_for(scenario, scheduler)
        self.agenda = Agenda(self._fixed_actions())

    def _fixed_actions(self) -> list[Entry]:
        entries: list[Entry] = []
        for position, job in enumerate(self.jobs.values()):
            if job.submit_at == NEVER:
                continue
            rank = Rank.PINNED_SUBMISSION if job.spec.pinned and job.submit_at == 0 else Rank.SUBMISSION
            entries.append((self.submission_time(job), rank, Submit(position, job.id)))
        for position, event in enumerate(self.scenario.events):
            entries.append((event.at, Rank.EVENT, ScenarioEvent(position)))
        if self.scenario.rollout:
            entries.append((0, Rank.ROLLOUT, Rollout()))
        return entries

    def react(self, decisions: list[Decision]) -> None:
        """Do what follows from the decisions that the scheduler has just made."""
        for decision in decisions:
            op = decision.op
            if op is _ALLOCATE:
                self._started(self.pods[decision.pod or ""])
            elif op is _STATE:
                self.state_changed(self.jobs[decision.app or ""], decision.state)
            elif op in _TELLS_TO_LEAVE:
                # In a swap it is the placeholder that leaves.
                ask = self.pods[decision.placeholder or decision.subject]
                self.guarantees.note(ask.app.queue, self.scheduler.now)
                self.told_to_leave(ask)
            elif op is _UNSCHEDULABLE:
                self.autoscaler.note_mark(self.pods[decision.subject])
        timers = self.scheduler.timers
        while timers:
            started = timers.pop()
            self.agenda.plan(started.due, Rank.TIMER, Timeout(started.app, started.timer))

    # Apps

    def job_to_change(self, app_id: str) -> Job:
        """The job, which is first copied if checkpoints may share it."""
        if app_id not in self.active_jobs:
            self.jobs[app_id] = self.active_jobs[app_id] = self.jobs[app_id].copy_for(self.scheduler)
        return self.active_jobs[app_id]

    def submission_time(self, job: Job) -> int:
        return job.submit_at

    def submit(self, job: Job) -> None:
        self.admit(job, job.submission(first=True))
        job.make_groups(self.scheduler)
        self._meet(job, APP_SUBMITTED)
        if job.spec.gang is None:
            self.gang_gathered(job)

    def admit(self, job: Job, submission: Submission) -> None:
        arrivals.admit(self.scheduler, job, submission, self.scenario.file)

    def gang_gathered(self, job: Job) -> None:
        if job.gathered_at is None:
            job.gathered_at = self.scheduler.now
            self._meet(job, GANG_GATHERED)

    def kill(self, job: Job) -> None:
        job.killed = True
        for name in sorted(job.pods):
            self.end(self.pods[name], Why.KILLED)

    def state_changed(self, job: Job, state: str | None) -> None:
        if state in _STATES_THAT_NEED_NOTHING:
            return
        if state == State.FAILING:
            job.failed = True
        elif state == State.RESUMING:
            job.resuming = True
        elif state == State.ACCEPTED and job.resuming:
            self.gang_gathered(job)
        elif state in (State.COMPLETED, State.FAILED):
            remove_app(self.scheduler, self.scheduler.apps[job.id])
            # One that will get more pods stays active, or all its groups would be copied each time that it comes back.
            if not job.pods and (not job.groups_left or job.is_given_up):
                self._deactivate(job)

    def note_if_finished(self, job: Job) -> None:
        """If it has, the apps that waited only for this one are created."""
        if job.groups_left or job.is_given_up or job.finished_at is not None:
            return
        if not all(job.is_at_rest(self.pods[name]) for name in job.pods):  # Spark's executors are still leaving.
            return
        now = job.finished_at = self.scheduler.now
        for app_id in self.followers.released_by(job.id):
            follower = self.job_to_change(app_id)
            follower.submit_at = max(follower.planned_at, now + follower.spec.delay)
            action = Submit(self.followers.links.value.positions[app_id], app_id)
            self.agenda.plan(self.submission_time(follower), Rank.SUBMISSION, action)

    def fail(self, job: Job, failure: Failure) -> None:
        """Its pods go in an action of their own, since the scheduler may be in the middle of removing their node."""
        job.failure = failure
        for group in job.groups.values():
            self.close(job, group, Deletion.OWNER_DELETED)
        self.agenda.plan(self.scheduler.now, Rank.POD_END, DeletePods(BEFORE_ALL_ENDS, job.id))

    def _deactivate(self, job: Job) -> None:
        del self.active_jobs[job.id]
        for group in job.groups.values():
            self.scheduler.forget_shape(group.template.shape)

    # Pods that arrive

    def _meet(self, job: Job, condition: StartCondition) -> None:
        for group in job.unblock(condition):
            self.plan_group(job, group, self.scheduler.now)

    def plan_group(self, job: Job, group: Group, expected_at: int) -> None:
        """Unless each pod has its own delay, only the first is planned, and each arrival plans the next."""
        group.expected_at = expected_at
        count = group.size if group.spec.delays else min(1, group.size)
        times = [self.arrival_time(job, group, number) for number in range(count)]
        for number, time in enumerate(times):
            self.plan_arrival(job, group, number, time)
        group.arrives_at = min(times, default=self.scheduler.now)
        if group.spec.spark is not None:
            job.spark = job.spark or Driver(job.spec)
            job.spark.begin(self, job, group)

    def plan_replacement(self, job: Job, group: Group, pod: Replacement) -> None:
        number = group.add_replacement(pod)
        self.plan_arrival(job, group, number, self.arrival_time(job, group, number))

    def plan_arrival(self, job: Job, group: Group, number: int, time: int) -> None:
        rank = Rank.PINNED_ARRIVAL if job.spec.pinned and time == 0 else Rank.ARRIVAL
        self.agenda.plan(time, rank, Arrival(job.id, group.position, number, group.spec.name))

    def creation_time(self, job: Job, group: Group, number: int) -> int:
        """When a pod that arrives now was really created."""
        return group.created_at(number) or 0

    def arrival_time(self, job: Job, group: Group, number: int) -> int:
        """The pod's time of creation must be known."""
        created_at = group.created_at(number)
        assert created_at is not None
        return created_at + group.spec.age_of(number)

    def arrive(self, job: Job, group: Group, number: int) -> None:
        if job.id not in self.scheduler.apps:  # The app has completed, so this pod submits it again.
            self.admit(job, job.submission(first=False))
            if job.stopped:
                return
        self.hand_over(job, group, arrivals.batch_from(number, group, self.scheduler), group.template)

    def hand_over(self, job: Job, group: Group, batch: range, template: PodTemplate) -> None:
        created_at = self.creation_time(job, group, batch.start)
        for ask in arrivals.hand_over(self.scheduler, job, group, batch, template, created_at, self.scenario.file):
            self.pods[ask.name] = ask
        self.guarantees.note(self.scheduler.apps[job.id].queue, self.scheduler.now)
        if batch.stop < group.size and not group.spec.delays:
            self.plan_arrival(job, group, batch.stop, self.arrival_time(job, group, batch.stop))

    # Pods that run and end

    def _started(self, ask: Ask) -> None:
        self.running += 1
        if ask.app.queue.with_guarantee:
            self.guarantees.note(ask.app.queue, self.scheduler.now)
        job = self.jobs[ask.app.id]
        group = job.groups[ask.template.group]
        if self.autoscaler.pools:
            self.autoscaler.note_start(ask, is_evictable=group.spec.evictable)
        group.started += 1
        self.plan_run(job, group, ask)
        if job.spark is not None:
            job.spark.pod_started(self, job, group, ask)
        if job.blocked and group.started == group.size:
            self._meet(job, StartCondition(Milestone.STARTED, group.spec.name))
        gang = job.spec.gang
        if group.spec.placeholder and gang and len(ask.app.placeholders) == gang.members:
            self.gang_gathered(job)

    def plan_run(self, job: Job, group: Group, ask: Ask) -> None:
        """Plan the end of a pod that has just started, if that is known."""
        spec = group.spec
        duration = group.durations[ask.name] if spec.durations else spec.duration
        if job.ranks is not None and spec.name in job.ranks.missing:
            job.ranks.start(ask.name, spec.name, duration, self.scheduler.now)
            self.plan_ranks(job.id, job.ranks)
        elif duration is not None:
            self.plan_end(ask, duration)
        if spec.until is not None and job.groups[spec.until].done:
            self.started_too_late(ask, job.groups[spec.until].done_at + spec.linger)

    def started_too_late(self, ask: Ask, end: int) -> None:
        """The group that it runs `until` is done already."""
        self.plan_end(ask, max(0, end - self.scheduler.now))

    def plan_ranks(self, app_id: str, ranks: Ranks) -> None:
        if (time := ranks.next_end()) is not None:
            self.agenda.plan(time, Rank.POD_END, RanksFinish(BEFORE_ALL_ENDS, app_id))

    def _stop_rank(self, ask: Ask, *, is_lost: bool) -> None:
        job = self.jobs[ask.app.id]
        if job.ranks is not None and ask.name in job.ranks.running:
            group = job.groups[ask.template.group]
            job.ranks.stop(ask.name, group.spec.name, self.scheduler.now, is_needed=is_lost and job.needs(group))
            self.plan_ranks(job.id, job.ranks)

    def plan_end(self, ask: Ask, delay: int) -> None:
        """This replaces any earlier plan for the pod's end."""
        time = self.ends[ask.name] = self.scheduler.now + delay
        self.agenda.plan(time, POD_END, PodEnd(0, ask.name))

    def told_to_leave(self, ask: Ask) -> None:
        if ask.name in self.deleted:  # Its end is planned already.
            return
        job = self.jobs[ask.app.id]
        if job.spark is not None:
            job.spark.pod_leaves(self, job, ask)
        if ask.started:
            self._stop_rank(ask, is_lost=True)
            self.autoscaler.note_leaving(ask)
            self.plan_end(ask, self.grace_of(ask))
            return
        self.autoscaler.note_end(ask, is_deleted=True)
        self.delete(ask)
        group = job.groups[ask.template.group]
        if group.spec.spark is not None:  # Its driver asks for another.
            group.withdrawn += 1
            group.note_vain_wait(self.scheduler.now - ask.arrived)
        elif not ask.template.placeholder:
            group.note_stranded(ask.arrived)

    def grace_of(self, ask: Ask) -> int:
        grace = self.jobs[ask.app.id].groups[ask.template.group].spec.grace
        return self.scenario.grace if grace is None else grace

    def end_as_planned(self, ask: Ask) -> None:
        why = self.deleted.get(ask.name)
        if why is None or (why is Why.EVICTED and ask.partner):  # A swap that has begun since then goes through.
            why = ask.leaving or _FINISHED
        self.end(ask, why)

    def end(self, ask: Ask, why: Why) -> None:
        """The pod is gone, whether it ran or was pending."""
        scheduler = self.scheduler
        had_started = ask.started or why is Why.NODE_REMOVED  # The scheduler has taken the pods off a removed node.
        if had_started:
            text = why._value_  # All decisions share this one string, where str() would make one for each.
            scheduler.decisions.append(Decision(scheduler.now, _RELEASE, ask.name, ask.node, why=text))
            self.running -= 1
        updates.end_pod(scheduler, ask, why)
        job = self.delete(ask)
        group = job.groups[ask.template.group]
        if self.autoscaler.pools:  # A pod that finishes is left in the cluster, but Spark deletes its executors.
            self.autoscaler.note_end(ask, is_deleted=why is not _FINISHED or group.spec.spark is not None)
        if job.spark is not None:
            if group.spec.spark is not None:
                job.spark.executor_ended(self, job, ask, had_started)
                self.note_if_finished(job)
                return
            if group.spec.originator and why in LOST:
                job.spark.own_pod_lost(self, job, group, ask, why)
        duration = group.durations.pop(ask.name, None)
        if job.ranks is not None:
            self._stop_rank(ask, is_lost=why is not _FINISHED)
        if why is not _FINISHED and self._is_replaced(job, group, ask, why):
            self.plan_replacement(job, group, Replacement(scheduler.now, duration))
            if not had_started:
                group.withdrawn += 1
                group.note_vain_wait(scheduler.now - ask.arrived)
        else:
            self._count_ends(job, group, 1)

    def _is_replaced(self, job: Job, group: Group, ask: Ask, why: Why) -> bool:
        """Whether a pod that did not finish is created again. Its loss may make the app fail instead."""
        if why not in LOST:
            return why is Why.OWNER_DELETED and job.spec.restart and job.needs(group)
        restarts = group.spec.restart or (job.spec.restart and group.spec.originator)
        if job.needs(group):
            if job.spec.backoff_limit is not None and (why is Why.PREEMPTED or not job.spec.ignores_disruptions):
                job.losses += 1
                if job.losses > job.spec.backoff_limit:
                    self.fail(job, Failure(Fatal.BACKOFF_LIMIT, self.scheduler.now, ask.name, why))
            if not restarts and job.failure is None:
                job.lost_pod = job.lost_pod or ask.name
                if group.spec.together:
                    self.fail(job, Failure(Fatal.RANK, self.scheduler.now, ask.name, why))
        return restarts and group.deletion is None

    def _count_ends(self, job: Job, group: Group, count: int) -> None:
        group.ended += count
        if group.ended - count < group.size <= group.ended:
            self.note_done(job, group)

    def note_done(self, job: Job, group: Group) -> None:
        group.done_at = self.scheduler.now
        self.group_done(job, group)
        for follower in job.followers_of(group.spec.name):
            if job.ranks is not None:
                job.ranks.stop_waiting_for(follower.spec.name, self.scheduler.now)
            if follower.spec.linger and not follower.done:
                job.groups_left -= 1
        if job.ranks is not None:
            self.plan_ranks(job.id, job.ranks)
        if not group.spec.placeholder:
            if not job.lingers(group):
                job.groups_left -= 1
            self.note_if_finished(job)

    def group_done(self, job: Job, done: Group) -> None:
        for ask in self.pods_of(job, job.followers_of(done.spec.name)):
            if ask.started and not ask.leaving and ask.name not in self.deleted:
                self.plan_end(ask, job.groups[ask.template.group].spec.linger)

    def pods_of(self, job: Job, groups: list[Group]) -> list[Ask]:
        """In the order of their names."""
        if not groups:
            return []
        names = {group.spec.name for group in groups}
        return [self.pods[name] for name in sorted(job.pods) if self.pods[name].template.group in names]

    def delete(self, ask: Ask) -> Job:
        job = self.jobs[ask.app.id]
        job.pods.remove(ask.name)
        del self.pods[ask.name]
        self.ends.pop(ask.name, None)
        self.deleted.pop(ask.name, None)
        if ask.app.queue.with_guarantee:
            self.guarantees.note(ask.app.queue, self.scheduler.now)
        return job

    # Pods that Kubernetes deletes

    def close(self, job: Job, group: Group, deletion: Deletion) -> None:
        """The pods of the group that have not arrived never will. They count as ended."""
        if not group.deletion:
            group.deletion = deletion
            group.deleted_at = self.scheduler.now
            self._count_ends(job, group, len(group.numbers_to_come()))

    def delete_orphan(self, ask: Ask) -> None:
        """A running pod leaves after its grace period. The scheduler does not know of that until the pod has gone."""
        if not ask.started:
            self.end(ask, Why.OWNER_DELETED)
        elif not ask.leaving and ask.name not in self.deleted:
            self.told_to_leave(ask)
            self.deleted[ask.name] = Why.OWNER_DELETED

    def evict(self, ask: Ask) -> None:
        """The autoscaler drains the node of a running pod that is not leaving yet."""
        self.scheduler.decisions.append(Decision(self.scheduler.now, Op.EVICT, ask.name, ask.node))
        self.told_to_leave(ask)
        self.deleted[ask.name] = Why.EVICTED

    # Nodes

    def add_nodes(self, group: NodeGroup, names: Iterable[str], *, cordoned: bool) -> None:
        """As in YuniKorn, a name that is in use is ignored. The caller must then update root's maximum."""
        nodes = self.scheduler.nodes
        for name in names:
            if name not in nodes.by_name:
                pool = self.autoscaler.pool_of.get(name)
                node_type = pool.members[name] if pool else group.node_types[0]
                nodes.add(name, node_type.capacity, group.occupied, group.labels_of(node_type), group.taints, cordoned)

    def remove_node(self, node: Node) -> None:
        self.autoscaler.forget_node(node.name)
        for ask in updates.remove_node(self.scheduler, node):
            self.end(ask, Why.NODE_REMOVED)


def _autoscaler_for(scenario: Scenario, scheduler: Scheduler) -> Autoscaler:
    if scenario.autoscaler is not AutoscalerKind.KARPENTER:
        return ClusterAutoscaler(scenario.pools, scheduler)
    from yksched.cluster.karpenter.autoscaler import Karpenter  # Other runs would start slower.

    return Karpenter(scenario.pools, scheduler)


def _jobs_of(scenario: Scenario) -> dict[str, Job]:
    return {
        app_id: Job(app_id, spec, spec.at + number * spec.every)
        for spec in scenario.apps
        for number, app_id in enumerate(spec.ids())
    }
