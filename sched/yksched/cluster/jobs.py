"""A job is an app as Kubernetes knows it: which of its pods exist, and which are still to come."""

from __future__ import annotations

from copy import deepcopy
from enum import StrEnum, auto
from typing import NamedTuple

from attrs import define, evolve, field

from yksched.scenario.model import AppGroup, PodGroup
from yksched.scheduler.admission import Admission
from yksched.scheduler.placement import Submission
from yksched.scheduler.state.apps import GangTerms
from yksched.scheduler.state.asks import PodTemplate
from yksched.scheduler.state.scheduler import Scheduler

# WAS cluster.shim.apps
# What the shim knows of one app, and which of the app's pods comes first.


class PodId(NamedTuple):
    """A pod of an app, before it has a name."""

    group: str
    number: int


class ShimApp:
    """What the shim knows of one app. submissions.py makes a new one each time that the app is submitted."""

    def __init__(
        self, ready_at: int, first_pod: PodId | None, holds_pods: bool, driver_name: str | None = None
    ) -> None:
        self.ready_at = ready_at  # No pending pod reaches the scheduler before this tick.
        # The pod for which the shim submitted the app. It is the scheduler's originator, and owns the placeholders.
        self.first_pod = first_pod
        self.holds_pods = holds_pods  # True while its gang gathers. The shim keeps the real pods back until then.
        self.held: list[PodId] = []  # The pods that are kept back. They go to the scheduler once the gang has gathered.
        self.first_pod_name: str | None = None  # None until `first_pod` has reached the scheduler.
        self.driver_name = driver_name  # The first pod of a group with `originator`. It owns the pods created after it.


def first_pod_of(app: AppGroup) -> PodId | None:
    """The pod that is created first. Of those that are created at the same time, it is the first in the file."""
    first, first_time = None, 0
    for group in app.pods:
        if group.after is not None:  # It is created only after another group has started.
            continue
        for number in range(_pods_with_own_time(group)):
            # Its creation, relative to the app's. A pod with an age was created that long before it arrives.
            time = group.delay_of(number) - group.age_of(number)
            if first is None or time < first_time:
                first, first_time = PodId(group.name, number), time
    return first


def _pods_with_own_time(group: PodGroup) -> int:
    """The number of the group's pods that must be compared. If all are created together, the first is enough."""
    if group.delays or len(group.ages) > 1:
        return group.count
    return min(1, group.count)


# WAS cluster.jobs
# A job is an app as Kubernetes knows it: which of its pods exist, and which are still to come.
#
# The workload keeps one `Job` for each app, and updates it as pods arrive, start and end.
# The pods of a group are numbered from 0. Pods that are created again are numbered from the group's `count` upwards.
# A pod *arrives* when it reaches the scheduler. A `spec` is the entry of the scenario that describes a group or an app.


class Deletion(StrEnum):
    """Why Kubernetes deletes a pod that has not started, or never creates it."""

    OWNER_DELETED = auto()
    UNTIL_GROUP_DONE = auto()  # The pod was to run until another group is done, and that group is done.


class Recreated(NamedTuple):
    """A pod that is created in the place of one that was lost."""

    created_at: int
    duration: int | None  # That of the lost pod.


@define(eq=False, repr=False, getstate_setstate=False)
class Group:
    """The progress of one group of like pods. The counts include pods that were created again."""

    spec: PodGroup
    position: int  # Its index among the app's groups. The task groups come first.
    template: PodTemplate
    next_number: int  # For the next pod that is created again.
    # The time from which `spec.delay` counts. None while its gang or another group holds it back.
    expected_at: int | None = None
    arrives_at: int | None = None  # When its first pod reaches the scheduler, if that is known.
    arrived: int = 0
    started: int = 0
    ended: int = 0  # A pod that was lost and created again does not count as ended.
    deletion: Deletion | None = None  # If set, no further pod of the group starts.
    deleted_at: int = 0  # When `deletion` was set.

    recreated: dict[int, Recreated] = field(factory=dict)  # By pod number. A pod is removed when it arrives.
    durations: dict[str, int | None] = field(factory=dict)  # By pod name. Used only if each pod has its own.
    arrived_in_order: int = 0  # All pods with a lower number have arrived.
    arrived_early: set[int] = field(factory=set)  # The pods that arrived before one with a lower number.

    @property
    def done(self) -> bool:
        return self.ended >= self.spec.count

    def created_at(self, number: int) -> int | None:
        """When a pod that has not arrived yet is created, or was. None if that is not known yet."""
        if number in self.recreated:
            return self.recreated[number].created_at
        if self.expected_at is None or number >= self.spec.count:
            return None
        return self.expected_at + self.spec.delay_of(number) - self.spec.age_of(number)

    def numbers_to_come(self) -> list[int]:
        """The pods that have not reached the scheduler."""
        first_ones = range(self.arrived_in_order, self.spec.count)
        return [number for number in first_ones if number not in self.arrived_early] + list(self.recreated)

    def note_arrival(self, numbers: range) -> None:
        """The pods with these numbers have reached the scheduler."""
        self.arrived += len(numbers)
        if numbers.start >= self.spec.count:
            del self.recreated[numbers.start]
        elif numbers.start == self.arrived_in_order:
            self.arrived_in_order = numbers.stop
        else:
            self.arrived_early.update(numbers)

    def copy_with(self, template: PodTemplate) -> Group:
        """A copy with another template. It has its own dicts and its own set."""
        copies = {name: getattr(self, name).copy() for name in ("recreated", "durations", "arrived_early")}
        return evolve(self, template=template, **copies)


@define(eq=False, repr=False, getstate_setstate=False)
class Job:
    """One app of the scenario, and its progress."""

    id: str
    spec: AppGroup
    submit_at: int  # When it is created. With the shim, the scheduler hears of it a little later.
    groups: dict[str, Group] = field(factory=dict)  # Empty until it is submitted.
    pods: set[str] = field(factory=set)  # Those that have arrived and not ended.
    admission: Admission | None = None  # The scheduler's verdict. None until the app is submitted.
    gathered_at: int | None = None  # When its gang stopped holding its pods back. With no gang, its submission.
    resuming: bool = False  # Its soft gang has timed out, so the app goes on without placeholders.
    killed: bool = False
    failed: bool = False
    shim: ShimApp | None = None  # What the shim knows of it, once it has been submitted.

    @property
    def stopped(self) -> bool:
        """Nothing more of it arrives."""
        return self.killed or self.failed or bool(self.admission and self.admission.refusal)

    def submission(self, *, first: bool) -> Submission:
        """What the scheduler is told. A completed app that gets another pod is submitted again, without its gang."""
        spec = self.spec
        gang, age = None, 0
        if first:
            age = spec.age
            if spec.gang:
                gang = GangTerms(spec.gang.total, spec.gang.hard, spec.gang.timeout)
        return Submission(self.id, spec.queue, spec.user, spec.groups, spec.tags, gang, spec.pinned, age)

    def make_groups(self, scheduler: Scheduler) -> None:
        for position, spec in enumerate(self.spec.all_groups):
            self.groups[spec.name] = Group(spec, position, _template_of(spec, scheduler), next_number=spec.count)

    def copy_for(self, scheduler: Scheduler) -> Job:
        """A copy that shares nothing that can change, with new templates from this scheduler.

        The job must have no pods. `Workload.job_to_change` uses this for a job that checkpoints may share.
        """
        groups = {name: group.copy_with(_template_of(group.spec, scheduler)) for name, group in self.groups.items()}
        return evolve(self, groups=groups, pods=set(), shim=deepcopy(self.shim))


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
