"""What a remedy is to start, which is one pod or a whole app, and what stands in its way."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping
from typing import ClassVar

from attrs import frozen

from yksched.cluster.jobs import Job
from yksched.engine.simulation import Simulation
from yksched.explain.apps import rejection_of
from yksched.explain.blockers import Blockers
from yksched.explain.findings import LACKS_A_NODE, Backoff, Finding, MaxApplications, OverLimit, Reason
from yksched.explain.pods import PodInScenario
from yksched.explain.preemption import Preemption, why_no_preemption
from yksched.explain.spark import executors_alone
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler
from yksched.units import MINUTE, SECOND

_LONGEST_DELAY = 30 * MINUTE  # A pod that comes later than this after the pods before it is a new phase of its app.


class Target(ABC):
    app: str
    # How long after a change to look for the next obstacle. The first look that finds one counts.
    looks_after: ClassVar[tuple[int, ...]] = (0,)

    @abstractmethod
    def starts_with(self, ask: Ask, job: Job, now: int) -> bool:
        """Whether the target has started, now that this pod of its app has."""

    def starts_needed(self, job: Job) -> int:
        """At least so many more pods of its app must start, for the target to start."""
        return 1

    def succeeded_at(self, job: Job, started_at: int) -> int | None:
        return started_at

    def is_own(self, job: Job) -> bool:
        """Whether the app's other pods belong to the target, rather than go ahead of it."""
        return job.spec.gang is not None

    @abstractmethod
    def needs(self, app: App, job: Job) -> tuple[Ask, ...]:
        """The pending asks that must get a node first. Empty if it waits for none."""

    def further_needs(self, app: App, job: Job, needs: tuple[Ask, ...]) -> tuple[Ask, ...]:
        """The asks that must get a node after those, arrived or not."""
        return ()

    def waiting_since(self, job: Job, needs: tuple[Ask, ...]) -> int:
        return max(0, min((ask.arrived for ask in needs), default=job.submit_at))  # An imported pod can be older.


class PodTarget(Target):
    def __init__(self, name: str, pod: PodInScenario) -> None:
        self.name = name
        self.app = pod.job.id
        self._group = pod.group
        self._number = pod.number

    def starts_with(self, ask: Ask, job: Job, now: int) -> bool:
        return ask.name == self.name

    def succeeded_at(self, job: Job, started_at: int) -> int | None:
        """A placeholder is useless alone, so it succeeds when its gang gathers, and not by a soft gang's timeout."""
        if not self._group.placeholder:
            return started_at
        return None if job.resuming else job.gathered_at

    def needs(self, app: App, job: Job) -> tuple[Ask, ...]:
        """A pending real pod needs only itself. Any other needs its gang, or else the group that it comes after."""
        group = job.groups[self._group.name]
        if self.name in job.pods and not self._group.placeholder:
            return tuple(ask for ask in app.pending if ask.name == self.name)
        comes_by_itself = group.arrives_at is not None or group.is_replacement(self._number)
        if self.name not in job.pods and (group.deletion or comes_by_itself):
            return ()
        return _placeholders(app) or tuple(ask for ask in app.pending if ask.template.group == self._group.after)


class AppTarget(Target):
    """The real pods of an app that wait at `moment`, come up to `cutoff`, or are held back by those."""

    looks_after = (0, 10 * SECOND, MINUTE, 10 * MINUTE)  # Executors arrive only once their driver has started.

    def __init__(self, job: Job, moment: int, cutoff: int, restarted_at: int | None) -> None:
        self.app = job.id
        self._wanted = _wanted_pods(job, moment, cutoff)
        # If the pods wait to run again, their first start does not count.
        self._restarted_at = restarted_at

    def starts_with(self, ask: Ask, job: Job, now: int) -> bool:
        return now >= (self._restarted_at or 0) and not any(self._missing(job).values())

    def starts_needed(self, job: Job) -> int:
        return max(1, sum(self._missing(job).values()))

    def is_own(self, job: Job) -> bool:
        return True

    def needs(self, app: App, job: Job) -> tuple[Ask, ...]:
        return _placeholders(app) or tuple(app.pending)[:1]

    def further_needs(self, app: App, job: Job, needs: tuple[Ask, ...]) -> tuple[Ask, ...]:
        first = set(needs)
        asks = [ask for ask in app.pending if ask not in first]
        pending = Counter(ask.template.group for ask in app.pending)
        # A pod that will take a placeholder's place needs no room of its own.
        places = Counter(app.placeholder_counts) + Counter(ask.template.task_group for ask in _placeholders(app))
        for name, missing in self._missing(job).items():
            template = job.groups[name].template
            to_come = max(0, missing - pending[name])
            swapped = min(to_come, places[template.task_group])
            places[template.task_group] -= swapped
            asks += [Ask(f"{job.id}/{name}", app, template, 0, 0) for _ in range(to_come - swapped)]
        return tuple(asks)

    def waiting_since(self, job: Job, needs: tuple[Ask, ...]) -> int:
        return job.submit_at if self._restarted_at is None else self._restarted_at

    def _missing(self, job: Job) -> dict[str, int]:
        """By group, the pods that have yet to start. A pod that was lost and created again must start again."""
        groups = job.groups
        return {
            name: max(0, count - groups[name].started + groups[name].restarts) for name, count in self._wanted.items()
        }


def _wanted_pods(job: Job, moment: int, cutoff: int) -> Mapping[str, int]:
    wanted = {}
    for spec in job.spec.pods:
        group = job.groups.get(spec.name)
        if group and group.deletion and group.deleted_at <= moment:
            continue
        expected_at = group.expected_at if group else None
        longest = _LONGEST_DELAY if expected_at is None or expected_at > moment else cutoff - expected_at
        wanted[spec.name] = sum(spec.delay_of(number) <= longest for number in range(spec.count))
        if spec.spark and spec.spark.dynamic:
            wanted[spec.name] = executors_alone(job, spec)
    return wanted


def _placeholders(app: App) -> tuple[Ask, ...]:
    return tuple(ask for ask in app.pending if ask.template.placeholder)


@frozen(kw_only=True)
class Situation:
    """What stops a target, in a copy of the run that takes no further steps."""

    simulation: Simulation
    finding: Finding  # For an app that is backed off, what its pod would meet if it were tried.
    waiting_since: int
    backed_off: bool = False
    needs: tuple[Ask, ...] = ()  # Empty for a rejected app.
    further_needs: tuple[Ask, ...] = ()
    preemption: Preemption | None = None

    @property
    def scheduler(self) -> Scheduler:
        return self.simulation.scheduler

    @property
    def ask(self) -> Ask:
        """The one that the finding is about."""
        return self.needs[0]

    @property
    def leaf(self) -> Queue:
        return self.ask.app.queue

    def queue(self, path: str) -> Queue:
        queue = self.scheduler.queue(path)
        assert queue is not None
        return queue

    def other_asks(self, inside: Queue) -> list[Ask]:
        """The asks besides `needs` that new room in this queue may have to hold, the most likely first.

        Those are the target's own, the asks ahead in its leaf, those of other leaves, and those behind in its leaf.
        """
        own_leaf = _pending_in(self.leaf)
        place = own_leaf.index(self.ask)
        other_leaves = [ask for queue in inside.subtree() if queue is not self.leaf for ask in _pending_in(queue)]
        own = {*self.needs, *self.further_needs}
        rivals = [ask for ask in (*own_leaf[:place], *other_leaves, *own_leaf[place:]) if ask not in own]
        return [*self.further_needs, *rivals]

    def comes_later(self, ask: Ask) -> bool:
        """Whether the ask is still to come at a time of its own, when others of its app may have ended."""
        group = self.simulation.workload.jobs[ask.app.id].groups[ask.template.group]
        return bool(group.spec.delays) and not self.is_pending(ask.name)

    def is_pending(self, pod: str) -> bool:
        ask = self.simulation.workload.pods.get(pod)
        return ask is not None and ask.node is None

    @property
    def obstacle(self) -> tuple[object, ...]:
        """This is equal for two situations in which the same check stops the same group of pods."""
        finding, group = self.finding, self.ask.template.group if self.needs else None
        if finding.reason in LACKS_A_NODE:  # The same changes help with both reasons.
            return self.backed_off, group, Reason.NO_NODE
        queue = finding.queue if isinstance(finding, OverLimit | MaxApplications) else None
        return self.backed_off, group, finding.reason, queue


def situation_of(simulation: Simulation, target: Target) -> Situation | None:
    """None if the target waits for nothing that the scheduler could give it."""
    job = simulation.workload.jobs[target.app]
    if job.admission and job.admission.refusal:
        return Situation(simulation=simulation, finding=rejection_of(job), waiting_since=job.submit_at)
    app = simulation.scheduler.apps.get(job.id)
    if app is None or job.stopped or not (needs := target.needs(app, job)):
        return None
    blockers = Blockers(simulation.scheduler)
    finding = blockers.of(needs[0])
    return Situation(
        simulation=simulation,
        finding=finding.otherwise if isinstance(finding, Backoff) else finding,
        waiting_since=target.waiting_since(job, needs),
        backed_off=isinstance(finding, Backoff),
        needs=needs,
        further_needs=target.further_needs(app, job, needs),
        preemption=why_no_preemption(blockers, needs[0]),
    )


def _pending_in(queue: Queue) -> list[Ask]:
    return [ask for app in queue.waiting for ask in app.pending]
