"""The pods of one group of executors, from the driver's request to their end. Upstream: ExecutorPodsAllocator."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from yksched.cluster.jobs import Executors, Job, Replacement
from yksched.cluster.spark.allocation import DynamicTarget
from yksched.cluster.spark.slots import Slots
from yksched.cluster.spark.stages import Stages
from yksched.decisions import Why
from yksched.scenario.apps import PodGroup
from yksched.scenario.spark import Spark
from yksched.scheduler.state.asks import NEVER
from yksched.sharing import Copyable

if TYPE_CHECKING:
    from yksched.cluster.workload import Workload


class _Request(NamedTuple):
    number: int
    created_at: int


class Allocator(Copyable):
    def __init__(self, spec: PodGroup, profile: int) -> None:
        self.spec = spec
        self.profile = profile
        self.slots = Slots(self.spark.slots_of(spec.resources))
        dynamic = self.spark.dynamic
        self.dynamic = None if dynamic is None else DynamicTarget(dynamic, spec.count, self.slots)
        self.first_target = self.target
        self.begins_at = NEVER  # When the driver begins to ask.
        self.requested: dict[str, _Request] = {}  # The pods without a node, with the oldest first.
        self.starting: dict[str, int] = {}  # Those with one, and when each registers with the driver.
        self.registered: set[str] = set()
        self._next_batch = 0
        self._keeps_idle = False  # An executor has timed out, and stays only because of the target.

    @property
    def spark(self) -> Spark:
        assert self.spec.spark is not None
        return self.spec.spark

    @property
    def target(self) -> int:
        return self.spec.count if self.dynamic is None else self.dynamic.value

    @property
    def pods(self) -> int:
        return len(self.requested) + len(self.starting) + len(self.registered)

    def adopt_given_pods(self, job: Job, group: Executors) -> None:
        """The scenario says when these come, so they count as requested."""
        names = self.spec.pod_names(job.id, range(group.size))
        requests = [_Request(number, group.created_at(number) or 0) for number in range(group.size)]
        self.requested.update(sorted(zip(names, requests, strict=True), key=lambda pod: pod[1].created_at))

    def note_start(self, name: str, now: int) -> int:
        """Returns when it registers. A pod that ran before the scenario began has done so already."""
        was_running = self.requested.pop(name).number < self.spec.running_on.pods
        time = self.starting[name] = now if was_running else now + self.spark.startup
        return time

    def advance(self, now: int) -> None:
        """Catch up with the tasks that have ended while the driver slept."""
        self.slots.advance(now)
        if self.dynamic is not None:
            self.dynamic.catch_up()

    def register(self, now: int) -> None:
        for name in [name for name, time in self.starting.items() if time <= now]:
            del self.starting[name]
            self.registered.add(name)
            self.slots.add_executor(name, now)

    def forget(self, name: str, stages: Stages, now: int) -> bool:
        """Returns whether the driver still counted on this pod."""
        if name in self.registered:
            self.registered.remove(name)
            stages.remove_executor(self.profile, name, now)
            return True
        return self.requested.pop(name, None) is not None or self.starting.pop(name, None) is not None

    # Following the target

    def follow_target(self, workload: Workload, job: Job, stages: Stages) -> int:
        """Create and delete the pods that are due now. Returns when the next are, if no task ends before that."""
        if workload.scheduler.now < self.begins_at:
            return self.begins_at
        if self.dynamic is None:
            return self._request(workload, job)
        return min(
            self._give_back_idle(workload, stages, self.dynamic),
            self._withdraw_surplus(workload, job, self.dynamic.rules.idle_timeout),
            self._request(workload, job),
            self.dynamic.next_growth,
        )

    def next_change(self, horizon: int) -> int:
        """When the tasks that end will next give the driver something to do, or else `horizon`."""
        dynamic = self.dynamic
        if dynamic is None:
            return self.slots.next_change(horizon, tasks_left=0, idle_timeout=NEVER)
        tasks_left = 0
        if self.requested and self.pods <= dynamic.value:
            tasks_left = dynamic.tasks_for_fewer_than(self.pods)
        elif self._keeps_idle:
            tasks_left = dynamic.tasks_for_fewer_than(self.slots.executors)
        may_give_back = self.slots.executors > dynamic.rules.min
        return self.slots.next_change(horizon, tasks_left, dynamic.rules.idle_timeout if may_give_back else NEVER)

    def _request(self, workload: Workload, job: Job) -> int:
        """One batch at a time, whether or not the last has got nodes."""
        wanted = self.target - self.pods
        if wanted <= 0:
            return NEVER
        now, spark, group = workload.scheduler.now, self.spark, job.executors(self.spec.name)
        if spark.max_pending is not None:
            wanted = min(wanted, spark.max_pending - len(self.requested) - len(self.starting))
        if wanted > 0 and now >= self._next_batch:
            numbers = range(group.next_number, group.next_number + min(wanted, spark.batch))
            for number in numbers:
                [name] = self.spec.pod_names(job.id, range(number, number + 1))
                self.requested[name] = _Request(number, now)
                workload.plan_replacement(job, group, Replacement(now, duration=None))
            wanted -= len(numbers)
            self._next_batch = now + spark.batch_delay
        return self._next_batch if wanted > 0 else NEVER

    def _give_back_idle(self, workload: Workload, stages: Stages, dynamic: DynamicTarget) -> int:
        now = workload.scheduler.now
        self._keeps_idle = False
        for time, name in dynamic.timeouts(stages, self.profile):
            if time > now:
                return time
            if not dynamic.lets_one_go():
                self._keeps_idle = True
                break
            self.forget(name, stages, now)
            workload.plan_end(workload.pods[name], 0)
        return NEVER

    def _withdraw_surplus(self, workload: Workload, job: Job, timeout: int) -> int:
        """A pending pod that is no longer wanted goes once it is older than the idle timeout."""
        surplus = self.pods - self.target
        if surplus <= 0:
            return NEVER
        now, given = workload.scheduler.now, job.groups[self.spec.name].size
        old: list[str] = []
        next_time = NEVER
        for name, request in self.requested.items():
            if request.number < given and name not in workload.pods:  # The scenario says that it comes.
                continue
            if request.created_at + timeout > now:
                next_time = request.created_at + timeout
                break
            old.append(name)
            if len(old) == surplus:
                break
        self.withdraw(workload, job, old)
        return next_time

    def withdraw(self, workload: Workload, job: Job, names: list[str]) -> None:
        """Delete these pods, which have no node. Those that have not reached the scheduler never will."""
        group, now = job.executors(self.spec.name), workload.scheduler.now
        cancelled = []
        for name in names:
            request = self.requested.pop(name)
            if name in workload.pods:
                workload.end(workload.pods[name], Why.KILLED)
                continue
            cancelled.append(request.number)
            if job.held_by and request.created_at < now:
                group.note_vain_wait(now - request.created_at)
        group.cancel(cancelled)

    def release_all(self, workload: Workload, job: Job) -> list[str]:
        """Withdraw all pending pods. Returns the others, which the caller must end."""
        self.withdraw(workload, job, list(self.requested))
        running = sorted([*self.starting, *self.registered])
        self.starting, self.registered = {}, set()
        return running
