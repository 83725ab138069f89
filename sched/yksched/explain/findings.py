"""What can be said of a pod. A finding holds only names and numbers, so it stays true when the run moves on."""

from collections.abc import Mapping
from enum import StrEnum, auto

from attrs import field, frozen

from yksched.decisions import Cause
from yksched.explain.gangs import Gang
from yksched.explain.growth import Growth
from yksched.explain.preemption.status import Preemption, StuckHolder
from yksched.explain.shortages import AboveLargestNode, Excess, ScatteredRoom
from yksched.explain.visits import Choice, Eviction
from yksched.resources import Resource
from yksched.rules import Quirk
from yksched.scheduler.admission import Admission
from yksched.scheduler.state.nodes import Veto


class Reason(StrEnum):
    """The first check that stops a pod; or that it runs, or has ended. docs/why.md describes each."""

    NOT_ARRIVED = auto()
    REJECTED = auto()
    GANG_WAITING = auto()
    GANG_FAILED = auto()
    MAX_APPLICATIONS = auto()
    BACKOFF = auto()
    USER_LIMIT = auto()
    GROUP_LIMIT = auto()
    QUEUE_MAX = auto()
    CLUSTER_FULL = auto()
    NO_NODE = auto()
    SWAPPING = auto()
    IN_LINE = auto()
    RUNNING = auto()
    ENDED = auto()


@frozen(kw_only=True)
class Finding:
    """A reason, and the quirks that play a part in it. Each subclass adds the facts behind its reason."""

    reason: Reason
    quirks: tuple[Quirk, ...] = ()


@frozen(kw_only=True)
class NotArrived(Finding):
    """The pod has not arrived. It arrives `at` a known time, or `after` another group has started, or never."""

    reason: Reason = Reason.NOT_ARRIVED
    at: int | None = None
    app_submitted: bool = True
    after: str | None = None
    started: int = 0  # Pods of that other group that have started.
    needed: int = 0  # Pods of that other group that must start.
    restart: bool = False  # It is created only to replace a lost pod.
    killed: bool = False
    in_shim: bool = False  # It exists, or its app does, and waits for a tick of the shim.


@frozen(kw_only=True)
class Rejected(Finding):
    """The scheduler refused the pod's app."""

    reason: Reason = Reason.REJECTED
    admission: Admission
    user: str
    groups: tuple[str, ...]
    gang_total: Resource | None = None


@frozen(kw_only=True)
class GangWaiting(Finding):
    """The pod's gang is gathering, or the pod waits until `leaving` placeholders of its task group have gone."""

    reason: Reason = Reason.GANG_WAITING
    leaving: int = 0
    in_shim: bool = False  # The pod exists, and the shim holds it back.
    placeholders_at: int | None = None  # When they reach the scheduler, if they have not yet.
    blocked: str | None = None  # The first placeholder that has no node.
    blocker: Finding | None = None  # What stops that placeholder.


@frozen(kw_only=True)
class GangFailed(Finding):
    """The pod will never start, because of what happened to its gang."""

    reason: Reason = Reason.GANG_FAILED
    stranded: bool = False  # The gang did not time out. The pod's swap was interrupted, and is not tried again.


@frozen(kw_only=True)
class MaxApplications(Finding):
    """A queue lets no further app start."""

    reason: Reason = Reason.MAX_APPLICATIONS
    queue: str
    running: int
    starting: int
    limit: int
    gone: tuple[str, ...] = ()  # Apps that still count, although they have left.


@frozen(kw_only=True)
class Backoff(Finding):
    """The pod's app is not tried for a while, because its pods have found no node `misses` times."""

    reason: Reason = Reason.BACKOFF
    until: int
    misses: int
    otherwise: Finding  # What the pod would meet if it were tried.


@frozen(kw_only=True)
class OverLimit(Finding):
    """The pod would go over a limit of a user, a group, a queue or the whole cluster."""

    queue: str
    over: tuple[Excess, ...]
    user: str | None = None
    group: str | None = None
    gone: tuple[str, ...] = ()  # Apps that still count, although they have left.
    reserved_on: str | None = None


@frozen
class NearMiss:
    """Everything that keeps an ask off one node."""

    node: str
    too_small: bool = False
    lacks: tuple[Excess, ...] = ()
    reserved_for: str | None = None
    cordoned: bool = False
    selector: bool = False
    missing_labels: Mapping[str, str] = field(factory=dict)
    taint: str | None = None
    max_per_node: int = 0
    occupied: Resource = field(factory=dict)  # What other schedulers' pods hold, of the resources that it lacks.


@frozen(kw_only=True)
class NoNode(Finding):
    """No node takes the pod. `nodes` counts them by their first veto."""

    reason: Reason = Reason.NO_NODE
    nodes: Mapping[Veto, int]
    nearest: NearMiss | None = None
    scattered: ScatteredRoom | None = None
    required_node: str | None = None
    reserved_on: str | None = None
    unreservable: str | None = None  # The one node that it tries to reserve, where a selector or taint forbids that.


@frozen(kw_only=True)
class Swapping(Finding):
    """The pod starts `at` the time when its placeholder has left."""

    reason: Reason = Reason.SWAPPING
    placeholder: str
    node: str
    at: int | None


@frozen(kw_only=True)
class InLine(Finding):
    """Nothing stops the pod, and `node` would take it."""

    reason: Reason = Reason.IN_LINE
    node: str | None = None
    ahead: str | None = None  # The other ask that the next cycle ends on.
    starved: bool = False  # No cycle will ever reach this pod.
    hidden_by: str | None = None  # A queue that changed between leaf and parent, so that this app is not visited.


@frozen(kw_only=True)
class Running(Finding):
    """The pod holds a node. `choice` is None if it was already bound to the node when it arrived."""

    reason: Reason = Reason.RUNNING
    node: str
    since: int
    placeholder: str | None = None  # The one whose place it took.
    choice: Choice | None = None
    leaving: str | None = None  # Why it was told to leave, if it was.
    cause: Cause | None = None  # Why it expired, if it is a placeholder that did.
    eviction: Eviction | None = None


@frozen(kw_only=True)
class Ended(Finding):
    """The pod is gone. `node` is None if it never had one."""

    reason: Reason = Reason.ENDED
    why: str
    at: int | None = None
    node: str | None = None
    successor: str | None = None  # The real pod that took this placeholder's place.
    cause: Cause | None = None  # Why it expired, if it is a placeholder that did.
    eviction: Eviction | None = None


@frozen
class OtherQueue:
    """An app `asked` for one queue, and the placement rules `placed` it in another."""

    asked: str
    placed: str


@frozen(kw_only=True)
class PodAnswer:
    """All that is known about one pod at the time `t`."""

    pod: str
    t: int
    finding: Finding
    request: Resource
    waited: int | None = None
    too_large: tuple[AboveLargestNode, ...] = ()
    other_queue: OtherQueue | None = None
    preemption: Preemption | None = None
    growth: Growth | None = None
    gang: Gang | None = None
    holder: StuckHolder | None = None
