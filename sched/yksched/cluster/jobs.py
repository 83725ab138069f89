"""A job is an app as Kubernetes knows it: which of its pods exist, and which are still to come."""

from __future__ import annotations

from attrs import define, evolve, field

from yksched.scenario.model import AppGroup, PodGroup
from yksched.scheduler.admission import Admission
from yksched.scheduler.placement import Submission
from yksched.scheduler.state.apps import GangTerms
from yksched.scheduler.state.asks import PodTemplate
from yksched.scheduler.state.scheduler import Scheduler


@define(eq=False, getstate_setstate=False)
class Group:
    """How far one group of like pods has got. The counts include pods that were created again."""

    spec: PodGroup
    position: int  # In its app, with the task groups first.
    template: PodTemplate
    next_number: int  # For the next pod that is created again.
    arrives_at: int | None = None  # None while it waits for its gang, or for another group.
    arrived: int = 0
    started: int = 0
    ended: int = 0  # Only the pods that were not created again.

    @property
    def done(self) -> bool:
        return self.ended >= self.spec.count


@define(eq=False, getstate_setstate=False)
class Job:
    id: str
    spec: AppGroup
    submit_at: int
    groups: dict[str, Group] = field(factory=dict)  # Empty until it is submitted.
    pods: set[str] = field(factory=set)  # Those that have arrived and not ended.
    admission: Admission | None = None
    gathered_at: int | None = None  # When its gang stopped holding its pods back. With no gang, its submission.
    resuming: bool = False  # Its soft gang has run out of time.
    killed: bool = False
    failed: bool = False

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
        """A copy that shares nothing that can change. The job must have no pods."""
        groups = {
            name: evolve(group, template=_template_of(group.spec, scheduler)) for name, group in self.groups.items()
        }
        return evolve(self, groups=groups, pods=set())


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
