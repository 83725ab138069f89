"""What Kubernetes knows about an app: which of its pods exist, and which are still to come."""

from attrs import define, field

from yksched.scenario.model import AppGroup, PodGroup
from yksched.scheduler.admission import Admission
from yksched.scheduler.placement import Submission
from yksched.scheduler.state.apps import GangTerms
from yksched.scheduler.state.asks import PodTemplate
from yksched.scheduler.state.scheduler import Scheduler


@define(eq=False, getstate_setstate=False)
class Group:
    spec: PodGroup
    position: int
    template: PodTemplate
    next_number: int  # For a restarted pod.
    arrives_at: int | None = None
    arrived: int = 0
    started: int = 0
    ended: int = 0  # Without being restarted.

    @property
    def done(self) -> bool:
        return self.ended >= self.spec.count


@define(eq=False, getstate_setstate=False)
class Job:
    id: str
    spec: AppGroup
    submit_at: int
    groups: dict[str, Group] = field(factory=dict)
    pods: set[str] = field(factory=set)
    admission: Admission | None = None
    gathered_at: int | None = None
    resuming: bool = False
    killed: bool = False
    failed: bool = False

    @property
    def stopped(self) -> bool:
        """Nothing more of it arrives."""
        return self.killed or self.failed or bool(self.admission and self.admission.refusal)

    def submission(self, *, first: bool) -> Submission:
        """A completed app that gets another pod is submitted again, without its gang."""
        spec = self.spec
        gang = GangTerms(spec.gang.total, spec.gang.hard, spec.gang.timeout) if spec.gang and first else None
        age = spec.age if first else 0
        return Submission(self.id, spec.queue, spec.user, spec.groups, spec.tags, gang, spec.pinned, age)

    def make_groups(self, scheduler: Scheduler) -> None:
        for position, spec in enumerate(self.spec.all_groups):
            template = PodTemplate(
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
            self.groups[spec.name] = Group(spec, position, template, next_number=spec.count)
