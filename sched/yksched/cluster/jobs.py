"""A job is an app as Kubernetes knows it: which of its pods exist, and which are still to come.

A pod is *created* in Kubernetes, *arrives* when it reaches the scheduler, and *starts* when it gets a node.
"""

from __future__ import annotations

from copy import copy, deepcopy
from datetime import datetime
from enum import StrEnum, auto
from typing import TYPE_CHECKING, Final, NamedTuple

from yksched.cluster.ranks import Ranks
from yksched.decisions import Why
from yksched.scenario.apps import AppGroup, PodGroup
from yksched.scheduler.admission import Admission
from yksched.scheduler.placement import Submission
from yksched.scheduler.state.apps import GangTerms
from yksched.scheduler.state.asks import NEVER, Ask, PodTemplate
from yksched.scheduler.state.scheduler import Scheduler
from yksched.sharing import Copyable

if TYPE_CHECKING:
    from yksched.cluster.spark.driver import Driver


class Milestone(StrEnum):
    SUBMITTED = auto()
    GATHERED = auto()  # The app has no gang, or its gang has all its placeholders, or a soft gang has timed out.
    STARTED = auto()  # All pods of a group have started.


class StartCondition(NamedTuple):
    """What must happen before pods are created. Their delays count from then."""

    milestone: Milestone
    group: str | None = None  # The one that must reach the milestone. None means the app.


APP_SUBMITTED: Final = StartCondition(Milestone.SUBMITTED)
GANG_GATHERED: Final = StartCondition(Milestone.GATHERED)


class Deletion(StrEnum):
    """Why Kubernetes deletes a pod that has not started, or never creates it."""

    OWNER_DELETED = auto()  # Or its app has failed.
    UNTIL_GROUP_DONE = auto()
    WITHDRAWN = auto()  # Spark's driver no longer wants it.
    OVER_QUOTA = auto()  # Only for placeholders: a ResourceQuota had no room for all of the gang.


class Fatal(StrEnum):
    """Why an app does not survive the loss of a pod."""

    DRIVER = auto()
    BACKOFF_LIMIT = auto()
    RANK = auto()  # The other pods work only together with it, and nothing creates it again.


class Failure(NamedTuple):
    cause: Fatal
    at: int
    pod: str
    why: Why  # How that pod was lost.


class Replacement(NamedTuple):
    """A pod that is created in place of a lost one, and runs for as long as that one would have."""

    created_at: int
    duration: int | None


class PodId(NamedTuple):
    """A pod of an app, before it has a name."""

    group: str
    number: int


class Job(Copyable):
    """One app of the scenario, and its progress."""

    # Few jobs have these, so checkpoints do not store them for the others.
    held_by: str | None = None  # The ResourceQuota that last held a pod of it.
    released_at = 0  # The second in which such a pod was last created.
    ranks: Ranks | None = None  # Its pods that work together.
    spark: Driver | None = None  # If it has Spark's stages, from when its executors are due.
    losses = 0  # Real pods that were lost. They are counted only against a `backoff_limit`.
    failure: Failure | None = None
    lost_pod: str | None = None  # The first that was lost and not replaced, so that some of its work is never done.
    finished_at: int | None = None  # When all its work was done, and no real pod was left but those that linger.
    has_driver = False  # Some group is an `originator`.
    _followers: dict[str, list[str]] | None = None  # By group, those that run `until` it is done.
    after_driver: list[PodId] | None = None  # While it starts over, the pods that its new driver will create.

    def __init__(self, app_id: str, spec: AppGroup, submit_at: int) -> None:
        self.id = app_id
        self.spec = spec
        # When it is created, or NEVER while it waits for other apps. With the shim, the scheduler hears of it later.
        self.submit_at = submit_at
        self.planned_at = submit_at  # Its own `at`, or the latest of the apps that it comes after.
        self.groups: dict[str, Group] = {}  # Empty until it is submitted.
        self.blocked: dict[StartCondition, list[str]] = {}  # The names of the groups whose condition is not met yet.
        self.groups_left = 0  # Those of real pods that are not done, and do not merely linger.
        self.pods: set[str] = set()  # Those that have arrived and not ended.
        self.admission: Admission | None = None  # None until it is submitted.
        self.gathered_at: int | None = None
        self.resuming = False  # Its soft gang has timed out, so it goes on without placeholders.
        self.killed = False
        self.failed = False  # Its hard gang has timed out.
        self.shim: ShimApp | None = None

    @property
    def stopped(self) -> bool:
        """Nothing more of it arrives."""
        return self.killed or self.failed or bool(self.admission and self.admission.refusal)

    @property
    def is_given_up(self) -> bool:
        """It will never finish."""
        return self.finished_at is None and (self.stopped or self.failure is not None or self.lost_pod is not None)

    def due_at(self, start: datetime | None) -> int | None:
        """None if it has no deadline, or one that counts from a submission whose time is not known."""
        deadline = self.spec.deadline
        if deadline is None or (self.submit_at == NEVER and not deadline.is_by_the_clock):
            return None
        return deadline.due(start, self.planned_at, self.submit_at - self.spec.age)

    def submission(self, *, first: bool) -> Submission:
        """What the scheduler is told. A completed app that gets another pod is submitted again, without its gang."""
        spec = self.spec
        gang = GangTerms(spec.gang.total, spec.gang.hard, spec.gang.timeout) if first and spec.gang else None
        age = spec.age if first else 0
        return Submission(self.id, spec.queue, spec.user, spec.groups, spec.tags, gang, spec.pinned, age)

    def make_groups(self, scheduler: Scheduler) -> None:
        """Each group is blocked at first."""
        for position, spec in enumerate(self.spec.all_groups):
            kind = Group if spec.spark is None else Executors
            self.groups[spec.name] = kind(spec, position, _template_of(spec, scheduler))
            self.blocked.setdefault(self._start_condition(spec), []).append(spec.name)
            if not spec.placeholder and (spec.count or spec.spark):
                self.groups_left += 1
            if spec.originator:
                self.has_driver = True
            if spec.until is not None:
                self._followers = self._followers or {}
                self._followers.setdefault(spec.until, []).append(spec.name)
        if counts := {spec.name: spec.count for spec in self.spec.pods if spec.together and spec.count}:
            self.ranks = Ranks(counts)

    def unblock(self, condition: StartCondition) -> list[Group]:
        """The condition is met. Returns the groups that waited for it."""
        return [self.groups[name] for name in self.blocked.pop(condition, ())]

    def executors(self, name: str) -> Executors:
        group = self.groups[name]
        assert isinstance(group, Executors)
        return group

    def why_deleted(self, group: str) -> Deletion | Why:
        """For a pod of this group that has gone without having started."""
        is_withdrawn = isinstance(self.groups[group], Executors) and not self.stopped
        return self.groups[group].deletion or (Deletion.WITHDRAWN if is_withdrawn else Why.KILLED)

    def followers_of(self, done: str) -> list[Group]:
        """The groups that run `until` this one is done, as a driver runs until its executors are."""
        return [self.groups[name] for name in self._followers.get(done, ())] if self._followers else []

    def needs(self, group: Group) -> bool:
        """False for placeholders, and for pods that only linger or are being deleted."""
        spec = group.spec
        return not (spec.placeholder or group.deletion or (spec.until and self.groups[spec.until].done))

    def lingers(self, group: Group) -> bool:
        """Its work is over, and its pods only stay for their time to live."""
        spec = group.spec
        return spec.linger > 0 and spec.until is not None and self.groups[spec.until].done

    def is_at_rest(self, ask: Ask) -> bool:
        """The app can finish while this pod is there."""
        return ask.template.placeholder or self.lingers(self.groups[ask.template.group])

    def copy_for(self, scheduler: Scheduler) -> Job:
        """A copy that shares nothing that can change. The job must have no pods."""
        if self.admission is None:  # Nothing has happened to it yet, and a new one is quicker to make than a copy.
            job = Job(self.id, self.spec, self.submit_at)
            job.planned_at = self.planned_at
            return job
        job = copy(self)
        job.groups = {name: group.copy_for(scheduler) for name, group in self.groups.items()}
        job.blocked = self.blocked.copy()
        job.pods = set()
        job.shim = deepcopy(self.shim)
        if self.ranks is not None:
            job.ranks = deepcopy(self.ranks)
        if self.spark is not None:
            job.spark = deepcopy(self.spark, {id(spec): spec for spec in self.spec.pods})
        if self.after_driver is not None:
            job.after_driver = self.after_driver.copy()
        return job

    def _start_condition(self, spec: PodGroup) -> StartCondition:
        if spec.after is not None:
            return StartCondition(Milestone.STARTED, spec.after)
        # A pod with an age exists already. With the shim all pods do, and it is the shim that holds them back.
        if spec.placeholder or spec.ages or self.shim is not None:
            return APP_SUBMITTED
        return GANG_GATHERED


_NO_PODS: Final[frozenset[int]] = frozenset()


class Group(Copyable):
    """The progress of a group of identical pods. They are numbered from 0, and replacements follow the last."""

    done_at = 0
    withdrawn = 0  # Pods that were replaced, or no longer wanted, before they had started.
    cancelled: frozenset[int] = _NO_PODS  # The numbers of those that had not even arrived.
    vain_waits: list[int] | None = None  # Of the others.
    stranded: list[int] | None = None  # When each pod arrived that was deleted while pending, with none in its place.

    def __init__(self, spec: PodGroup, position: int, template: PodTemplate) -> None:
        self.spec = spec
        self.position = position  # Among the app's groups, with the task groups first.
        self.template = template
        self.size = spec.count  # How many pods it wants.
        self.next_number = spec.count
        self.expected_at: int | None = None  # When its start condition was met.
        self.arrives_at: int | None = None  # When its first pod arrives, if that is known.
        self.arrived = 0  # This and `started` count replacements too.
        self.started = 0
        self.ended = 0  # A pod that was replaced does not count.
        self.deletion: Deletion | None = None  # If set, no further pod of the group starts.
        self.deleted_at = 0
        self.durations: dict[str, int | None] = {}  # By pod name. Used only if each pod has its own.
        self._replacements: dict[int, Replacement] = {}  # Those that have not arrived, by number.
        self._arrived_in_order = 0  # All pods with a lower number have arrived.
        self._arrived_early: set[int] = set()

    @property
    def done(self) -> bool:
        return self.ended >= self.size

    @property
    def restarts(self) -> int:
        return self.next_number - self.size

    def is_replacement(self, number: int) -> bool:
        return number >= self.size

    def add_replacement(self, pod: Replacement) -> int:
        """Returns the new pod's number."""
        number = self.next_number
        self.next_number += 1
        self._replacements[number] = pod
        return number

    def note_vain_wait(self, wait: int) -> None:
        if self.vain_waits is None:
            self.vain_waits = []
        self.vain_waits.append(wait)

    def note_stranded(self, arrived: int) -> None:
        if self.stranded is None:
            self.stranded = []
        self.stranded.append(arrived)

    def created_at(self, number: int) -> int | None:
        """When a pod that has not arrived yet is created, or was. None if that is not known yet."""
        if number in self._replacements:
            return self._replacements[number].created_at
        if self.expected_at is None or number >= self.size:
            return None
        return self.expected_at + self.spec.delay_of(number) - self.spec.age_of(number)

    def numbers_to_come(self) -> list[int]:
        """The pods that have not arrived."""
        originals = range(self._arrived_in_order, self.size)
        return [number for number in originals if number not in self._arrived_early] + list(self._replacements)

    def note_arrival(self, numbers: range, names: list[str]) -> None:
        """A replacement always arrives alone."""
        self.arrived += len(numbers)
        if self.is_replacement(numbers.start):
            replacement = self._replacements.pop(numbers.start)
            if self.spec.durations:
                self.durations[names[0]] = replacement.duration
            return
        if self.spec.durations:
            self.durations.update(zip(names, map(self.spec.duration_of, numbers), strict=True))
        if numbers.start == self._arrived_in_order:
            self._arrived_in_order = numbers.stop
        else:
            self._arrived_early.update(numbers)

    def copy_for(self, scheduler: Scheduler) -> Group:
        group = copy(self)
        group.template = _template_of(self.spec, scheduler)
        group.durations = self.durations.copy()
        group._replacements = self._replacements.copy()
        group._arrived_early = self._arrived_early.copy()
        if self.vain_waits:
            group.vain_waits = self.vain_waits.copy()
        if self.stranded:
            group.stranded = self.stranded.copy()
        return group


class Executors(Group):
    """Spark's executors. Their driver creates each as a replacement is created, and says when the group is done.

    Its `size` counts only pods to which the scenario gives times or nodes of their own.
    """

    def __init__(self, spec: PodGroup, position: int, template: PodTemplate) -> None:
        super().__init__(spec, position, template)
        if not (spec.delays or spec.ages or spec.running_on.pods or spec.reserved_on.pods):
            self.size = self.next_number = 0
        self.is_over = False
        self.lost = 0

    @property
    def done(self) -> bool:
        return self.is_over

    @property
    def restarts(self) -> int:
        return self.lost

    def cancel(self, numbers: list[int]) -> None:
        if numbers:
            self.cancelled = self.cancelled.union(numbers)
            self.withdrawn += len(numbers)
        for number in numbers:
            if self._replacements.pop(number, None) is None:
                self._arrived_early.add(number)


def _template_of(spec: PodGroup, scheduler: Scheduler) -> PodTemplate:
    return PodTemplate(
        group=spec.name,
        shape=scheduler.shape(spec.resources, spec.constraints),
        priority=spec.priority,
        task_group=spec.task_group,
        placeholder=spec.placeholder,
        originator=spec.originator,
        preemptible=spec.preemptible,
        may_preempt=spec.may_preempt,
        required_node=spec.required_node,
        max_per_node=spec.max_per_node,
    )


class ShimApp(Copyable):
    """What the shim knows of an app. It starts afresh each time that the app is submitted."""

    def __init__(
        self, ready_at: int, first_pod: PodId | None, holds_pods: bool, driver_name: str | None = None
    ) -> None:
        self.ready_at = ready_at  # No pending pod arrives before this tick.
        # The pod for which the app was submitted. It is the scheduler's originator, and owns the placeholders.
        self.first_pod = first_pod
        self.first_pod_name: str | None = None  # None until it has arrived.
        self.driver_name = driver_name  # The first pod of a group with `originator`. It owns the pods created after it.
        self.holds_pods = holds_pods  # True while its gang gathers.
        self.held: list[PodId] = []


def first_pod_of(app: AppGroup) -> PodId | None:
    """The pod that is created first. Ties go by the order of the file."""
    first, first_time = None, 0
    for group in app.pods:
        if group.after is not None:
            continue
        have_own_times = group.delays or len(group.ages) > 1
        for number in range(group.count if have_own_times else min(1, group.count)):
            time = group.delay_of(number) - group.age_of(number)
            if first is None or time < first_time:
                first, first_time = PodId(group.name, number), time
    return first
