"""What can be said of a pod. A finding holds only names and numbers, so it stays true when the run moves on.

The fields are the keys of `ykui why --json`, so their names are public.
"""

from __future__ import annotations

from collections.abc import Mapping
from enum import StrEnum, auto
from typing import TYPE_CHECKING

from attrs import field, frozen

from yksched.decisions import Cause
from yksched.resources import Resource
from yksched.rules.quirks import Quirk
from yksched.scheduler.admission import Admission
from yksched.scheduler.predicates import Veto

if TYPE_CHECKING:
    from yksched.cluster.karpenter.reasons import Removal
    from yksched.explain.apps import Gang, OtherQueue
    from yksched.explain.autoscaler import ScaleUp
    from yksched.explain.jobs import Awaited, FatalLoss, Together
    from yksched.explain.past import Choice, Eviction
    from yksched.explain.preemption import Preemption, StuckHolder

APPLICATIONS = "applications"  # Takes the place of a resource where a limit counts apps.


class Reason(StrEnum):
    """The first check that stops a pod, or that it runs or has ended. docs/why.md describes each."""

    NOT_ARRIVED = auto()
    RESOURCE_QUOTA = auto()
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


LACKS_A_NODE = (Reason.NO_NODE, Reason.CLUSTER_FULL)
LACKS_HEADROOM = (Reason.QUEUE_MAX, Reason.CLUSTER_FULL)


@frozen
class Excess:
    """What is used and what is asked add up to more than the limit."""

    resource: str
    used: int
    asked: int
    limit: int

    @property
    def short(self) -> int:
        return self.used + self.asked - self.limit


@frozen
class ScatteredRoom:
    """The nodes together have enough of a resource free, but no single node has."""

    resource: str
    asked: int
    free: int
    most_on_one_node: int


@frozen
class AboveLargestNode:
    resource: str
    asked: int
    largest: int


@frozen
class NearMiss:
    """Everything that keeps a pod off one node."""

    node: str
    too_small: bool = False
    lacks: tuple[Excess, ...] = ()
    reserved_for: str | None = None
    cordoned: bool = False
    selector: bool = False  # The node fails the pod's selector or affinity.
    missing_labels: Mapping[str, str] = field(factory=dict)
    taint: str | None = None
    max_per_node: int = 0  # Set if the node already runs that many pods of the group.
    occupied: Resource = field(factory=dict)  # What other schedulers' pods hold of the lacking resources.


@frozen(kw_only=True)
class Finding:
    """A reason, and the quirks that play a part in it. Each subclass adds the facts behind its reason."""

    reason: Reason
    quirks: tuple[Quirk, ...] = ()


@frozen(kw_only=True)
class NotArrived(Finding):
    """The pod arrives `at` a known time, or `after` another group has started, or after other apps, or never."""

    reason: Reason = Reason.NOT_ARRIVED
    at: int | None = None
    app_submitted: bool = True
    after: str | None = None
    started: int = 0  # Pods of the `after` group, out of `needed`.
    needed: int = 0
    after_apps: Awaited | None = None
    restart: bool = False  # It would be created only to replace a lost pod.
    executor: bool = False  # It would be created only if Spark's driver asked for so many.
    killed: bool = False
    in_shim: bool = False  # It exists, or its app does, and waits for the shim's next tick.


@frozen(kw_only=True)
class OverQuota(Finding):
    """Kubernetes does not create the pod. It either `lacks` something that the quota demands, or would go `over`."""

    reason: Reason = Reason.RESOURCE_QUOTA
    quota: str
    namespace: str
    lacks: tuple[str, ...] = ()
    counts_limits: bool = False  # `over` is about the limits of pods, and not their requests.
    over: tuple[Excess, ...] = ()


@frozen(kw_only=True)
class Rejected(Finding):
    reason: Reason = Reason.REJECTED
    admission: Admission
    user: str
    groups: tuple[str, ...]
    gang_total: Resource | None = None


@frozen(kw_only=True)
class GangWaiting(Finding):
    """The pod's gang is gathering, or some placeholders must leave before the pod can start."""

    reason: Reason = Reason.GANG_WAITING
    leaving: int = 0  # The placeholders that must go first. 0 while the gang is gathering.
    in_shim: bool = False
    placeholders_at: int | None = None  # When the placeholders reach the scheduler, if they have not yet.
    blocked: str | None = None  # The first placeholder without a node.
    blocker: Finding | None = None  # What stops that placeholder.


@frozen(kw_only=True)
class GangFailed(Finding):
    reason: Reason = Reason.GANG_FAILED
    stranded: bool = False  # The gang did not time out. The pod's swap was interrupted, or its app has left.


@frozen(kw_only=True)
class MaxApplications(Finding):
    reason: Reason = Reason.MAX_APPLICATIONS
    queue: str
    running: int
    starting: int
    limit: int
    gone: tuple[str, ...] = ()  # Apps that have left the scheduler and still hold a slot.


@frozen(kw_only=True)
class Backoff(Finding):
    reason: Reason = Reason.BACKOFF
    until: int
    misses: int
    otherwise: Finding  # What the pod would meet if it were tried.


@frozen(kw_only=True)
class OverLimit(Finding):
    """The pod would exceed a limit of a user, a group, a queue or the whole cluster."""

    queue: str  # Where the limit is set.
    over: tuple[Excess, ...]
    user: str | None = None
    group: str | None = None
    gone: tuple[str, ...] = ()  # Apps that have left the scheduler and still hold a slot.
    reserved_on: str | None = None


@frozen(kw_only=True)
class NoNodeYet(OverLimit):
    """The cluster is "full" because it has only pools, and none of them has a node."""

    reason: Reason = Reason.CLUSTER_FULL


@frozen(kw_only=True)
class NoNode(Finding):
    reason: Reason = Reason.NO_NODE
    nodes: Mapping[Veto, int]  # Counted by their first veto.
    nearest: NearMiss | None = None
    scattered: ScatteredRoom | None = None
    required_node: str | None = None
    reserved_on: str | None = None
    unreservable: str | None = None  # The one node that it tries to reserve, if a predicate refuses it there.


@frozen(kw_only=True)
class Swapping(Finding):
    """The pod starts when its placeholder has left the node."""

    reason: Reason = Reason.SWAPPING
    placeholder: str
    node: str
    at: int | None


@frozen(kw_only=True)
class InLine(Finding):
    """No check stops the pod, and `node` would take it."""

    reason: Reason = Reason.IN_LINE
    node: str | None = None
    ahead: str | None = None  # The pod at which the next cycle ends, before it reaches this one.
    starved: bool = False  # No cycle will ever reach it.
    hidden_by: str | None = None  # A queue that changed between leaf and parent, so that the app is not visited.


@frozen
class Drain:
    """Karpenter evicted a pod."""

    at: int
    removal: Removal | None  # None if a replay did not come to the same.


@frozen(kw_only=True)
class Running(Finding):
    reason: Reason = Reason.RUNNING
    node: str
    since: int
    placeholder: str | None = None  # The one whose place it took.
    choice: Choice | None = None  # None if it arrived with a node.
    is_reproduced: bool = True  # If not, a replay of its start decided otherwise, so there is no `choice`.
    leaving: str | None = None  # Why it was told to leave.
    cause: Cause | None = None  # Why it expired, for a placeholder.
    eviction: Eviction | None = None
    drain: Drain | None = None


@frozen(kw_only=True)
class Ended(Finding):
    reason: Reason = Reason.ENDED
    why: str
    at: int | None = None
    node: str | None = None
    successor: str | None = None  # The real pod that took this placeholder's place.
    cause: Cause | None = None  # Why it expired, for a placeholder.
    eviction: Eviction | None = None
    drain: Drain | None = None


@frozen(kw_only=True)
class PodAnswer:
    """All that is known about one pod at the time `t`."""

    pod: str
    t: int
    finding: Finding
    request: Resource
    waited: int | None = None  # Set while it is pending, or held by the shim.
    too_large: tuple[AboveLargestNode, ...] = ()
    other_queue: OtherQueue | None = None
    preemption: Preemption | None = None  # Set while it is pending.
    scale_up: ScaleUp | None = None
    gang: Gang | None = None
    together: Together | None = None  # For a pod that works together with others.
    failure: FatalLoss | None = None  # Of its app.
    holder: StuckHolder | None = None
