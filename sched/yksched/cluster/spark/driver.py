"""The driver of one Spark job. It sleeps until a pod comes or goes, or until it has worked out that it must act.

The workload's calls only take note, and wake it. All that it does to pods happens in an action of its own.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from yksched.cluster.agenda import Rank
from yksched.cluster.jobs import Executors, Failure, Fatal, Group, Job
from yksched.cluster.spark.pods import Allocator
from yksched.cluster.spark.stages import Stages
from yksched.decisions import Why
from yksched.scenario.apps import AppGroup
from yksched.scheduler.state.asks import NEVER, Ask
from yksched.sharing import Copyable

if TYPE_CHECKING:
    from yksched.cluster.workload import Workload


class Driver(Copyable):
    def __init__(self, app: AppGroup) -> None:
        self.wakes_at = NEVER
        self.first_began_at: int | None = None  # `began_at` is later if it has started over.
        self.ended_at: int | None = None
        self.lost_executors = 0
        self._is_down = False  # Its own pod was lost, and is to be created again.
        self.began_at: int | None = None  # When it began to ask for its first group of executors.
        self.ready_at: int | None = None  # When it stopped waiting for the first ones.
        self.allocators = _allocators_of(app)  # Empty once it has ended.
        self.stages = _stages_of(self.allocators)

    # What the workload tells it

    def begin(self, workload: Workload, job: Job, group: Group) -> None:
        """The start condition of this group of executors is met."""
        allocator = self.allocators.get(group.spec.name)
        if allocator is not None and group.expected_at is not None:
            allocator.adopt_given_pods(job, job.executors(group.spec.name))
            self._begin_asking(workload, job, allocator, group.expected_at)

    def pod_started(self, workload: Workload, job: Job, group: Group, ask: Ask) -> None:
        now = workload.scheduler.now
        allocator = self.allocators.get(group.spec.name)
        if allocator is not None:
            self._wake_by(workload, job, allocator.note_start(ask.name, now))
        elif self._is_down and group.spec.originator:
            self._start_over(workload, job)

    def pod_leaves(self, workload: Workload, job: Job, ask: Ask) -> None:
        """An executor stops work as soon as it is told to leave, and the driver asks for another."""
        allocator = self.allocators.get(ask.template.group)
        if allocator is None or job.killed or job.failure is not None:
            return
        now = workload.scheduler.now
        had_started = ask.name not in allocator.requested
        allocator.advance(now)
        if allocator.forget(ask.name, self.stages, now):
            if had_started:
                self.lost_executors += 1
                job.executors(ask.template.group).lost += 1
            self._wake_by(workload, job, now)

    def executor_ended(self, workload: Workload, job: Job, ask: Ask, had_started: bool) -> None:
        self.pod_leaves(workload, job, ask)
        if had_started:
            return
        group = job.executors(ask.template.group)
        if job.stopped or job.failure is not None:
            group.note_stranded(ask.arrived)
        else:
            group.withdrawn += 1
            group.note_vain_wait(workload.scheduler.now - ask.arrived)

    def own_pod_lost(self, workload: Workload, job: Job, group: Group, ask: Ask, why: Why) -> None:
        """All progress was in its memory."""
        if self.ended_at is not None or job.failure is not None:
            return
        now = workload.scheduler.now
        if job.spec.restart or group.spec.restart:
            self._is_down = True
            self._wake_by(workload, job, now)
        else:
            workload.fail(job, Failure(Fatal.DRIVER, now, ask.name, why))

    def _begin_asking(self, workload: Workload, job: Job, allocator: Allocator, since: int) -> None:
        spec = allocator.spec
        allocator.begins_at = max(workload.scheduler.now, since + min(spec.delays, default=spec.delay))
        if allocator.profile == 0:
            self.began_at = allocator.begins_at
            if self.first_began_at is None:
                self.first_began_at = self.began_at
        self._wake_by(workload, job, allocator.begins_at)

    def _start_over(self, workload: Workload, job: Job) -> None:
        self._is_down = False
        self.ready_at = None
        self.allocators = _allocators_of(job.spec)
        self.stages = _stages_of(self.allocators)
        for name, allocator in self.allocators.items():
            if job.groups[name].expected_at is not None:
                self._begin_asking(workload, job, allocator, workload.scheduler.now)

    def _wake_by(self, workload: Workload, job: Job, time: int) -> None:
        if time < self.wakes_at:
            self.wakes_at = time
            workload.agenda.plan(time, Rank.TIMER, _Wake(job.id))

    # What it does

    def wake(self, workload: Workload, job: Job) -> None:
        now, allocators = workload.scheduler.now, list(self.allocators.values())
        self.wakes_at = NEVER
        if self._is_down:
            for allocator in allocators:
                for name in allocator.release_all(workload, job):
                    workload.delete_orphan(workload.pods[name])
            return
        for allocator in allocators:
            allocator.advance(now)
            if allocator.starting:
                allocator.register(now)
        next_time = self._await_first_executors(allocators[0], now) if self.ready_at is None else NEVER
        if self.ready_at is not None:
            self.stages.update(now)
            if self.stages.is_done:
                self._finish(workload, job)
                return
        next_time = min(next_time, self.stages.next_due)
        for allocator in allocators:
            if allocator.dynamic is not None:
                allocator.dynamic.update(now, has_begun=bool(self.stages.active or self.stages.ended))
            next_time = min(
                [next_time, allocator.follow_target(workload, job, self.stages), *allocator.starting.values()]
            )
        for allocator in allocators:
            next_time = allocator.next_change(next_time)
        self._wake_by(workload, job, next_time)

    def _await_first_executors(self, first: Allocator, now: int) -> int:
        """Returns when it stops waiting for them. Upstream: sufficientResourcesRegistered."""
        if now < first.begins_at:
            return NEVER
        deadline = first.begins_at + first.spark.max_wait
        if now < deadline and len(first.registered) < first.first_target * first.spark.min_registered:
            return deadline
        self.ready_at = now
        self.stages.begin(now)
        return NEVER

    def _finish(self, workload: Workload, job: Job) -> None:
        """All its pods are deleted, also those that never started."""
        self.ended_at = workload.scheduler.now
        allocators, self.allocators = self.allocators, {}
        self.stages.slots = []
        for allocator in allocators.values():
            for name in allocator.release_all(workload, job):
                workload.plan_end(workload.pods[name], 0)
        for group in job.groups.values():
            if isinstance(group, Executors):
                group.is_over = True
                workload.note_done(job, group)


def _allocators_of(app: AppGroup) -> dict[str, Allocator]:
    groups = [group for group in app.pods if group.spark is not None]
    return {group.name: Allocator(group, profile) for profile, group in enumerate(groups)}


def _stages_of(allocators: dict[str, Allocator]) -> Stages:
    return Stages([each.spark for each in allocators.values()], [each.slots for each in allocators.values()])


class _Wake(NamedTuple):
    app: str

    def is_cancelled(self, workload: Workload, time: int) -> bool:
        job = workload.jobs[self.app]
        return job.spark is None or job.spark.wakes_at != time or job.stopped or job.failure is not None

    def perform(self, workload: Workload) -> None:
        job = workload.job_to_change(self.app)
        assert job.spark is not None
        job.spark.wake(workload, job)
