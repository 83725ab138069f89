"""What can be said of a pod. A finding holds only names and numbers, so it stays true when the run moves on."""

from collections.abc import Mapping
from enum import StrEnum, auto

from attrs import field, frozen

from yksched.decisions import Cause
from yksched.explain.autoscaler import Growth
from yksched.explain.cycles import Choice, Eviction
from yksched.explain.gangs import Gang
from yksched.resources import Amounts, Resource, within
from yksched.rules.quirks import Quirk
from yksched.scheduler.admission import Admission
from yksched.scheduler.preemption.candidates import Spared
from yksched.scheduler.preemption.obstacles import Obstacle
from yksched.scheduler.state.nodes import Veto

# WAS explain.shortages
# Ways in which there is too little of one resource.

APPLICATIONS = "applications"  # Stands for the resource, where a user's or group's limit counts apps.


@frozen
class Excess:
    """What is `used` and what is `asked` add up to more than the `limit`."""

    resource: str
    used: int
    asked: int
    limit: int

    @property
    def short(self) -> int:
        """How much is missing."""
        return self.used + self.asked - self.limit


@frozen
class ScatteredRoom:
    """The nodes together have enough of a resource `free`, but no single node has what is `asked`."""

    resource: str
    asked: int
    free: int
    most_on_one_node: int


@frozen
class AboveLargestNode:
    """A pod asks for more of a resource than the `largest` node has, even when it is empty."""

    resource: str
    asked: int
    largest: int


def excesses(request: Amounts, used: Amounts, limit: Amounts) -> tuple[Excess, ...]:
    """Each resource of the request that is not within what is left of the limit."""
    found = []
    for name, asked in request.items():
        if name not in limit:
            continue
        in_use = used.get(name, 0)
        if not within({name: asked}, {name: limit[name] - in_use}):
            found.append(Excess(name, used=in_use, asked=asked, limit=limit[name]))
    return tuple(found)


# WAS explain.preemption.status
# What can be said about preemption for a waiting pod, as names and numbers.
#
# A *candidate* here is a running pod that may be a victim.
# The *asking* leaf or queue is that of the waiting pod. `why_no_preemption` in prospects.py makes a `Preemption`.


class NotTried(StrEnum):
    """Why the scheduler does not even try preemption for a pod."""

    OTHER_CAUSE = auto()  # The pod lacks neither a node nor headroom.
    BACKED_OFF = auto()
    HAS_PLACEHOLDERS = auto()  # It is a real pod whose task group has placeholders, so it waits for a swap.
    REQUIRED_NODE_WITHOUT_HEADROOM = auto()
    REQUIRED_NODE_UNSUITABLE = auto()  # That node is missing, too small, or has a veto other than a lack of room.
    NO_ATTEMPT_LEFT = auto()  # The pods ahead of it use up the attempts of every cycle.
    NOT_VISITED = auto()  # No cycle reaches the pod.


@frozen
class GuaranteeExcess:
    """A guarantee that is too small. It belongs to `queue`, which is the asking leaf or a queue above it.

    `over` has each resource in which that queue would be above its guarantee, if it got what the `victim` holds.
    If `victim` is None, the pod's own request is too much already.
    """

    queue: str
    over: tuple[Excess, ...]
    victim: str | None = None


@frozen(kw_only=True)
class Preemption:
    """Why preemption has not helped a pod. If there is no `obstacle`, the next attempt will succeed.

    A field keeps its default if the search did not get far enough to fill it.
    """

    obstacle: Obstacle | None  # The check at which an attempt fails, such as NO_GUARANTEE.
    at: int | None = None  # When the next attempt is due. For a pod that has preempted already, when it did.
    not_tried: NotTried | None = None  # Set only if the obstacle is NOT_TRIED.

    # `queue` is the first with a guarantee, from the asking leaf upwards. `credit` is that of the asking leaf.
    queue: str | None = None
    guarantee: Resource | None = None
    credit: Resource | None = None
    above_guarantee: GuaranteeExcess | None = None

    # Victims are looked for only inside the queue `scope`. It is root, unless a fence or a maximum limits the search.
    scope: str | None = None
    fenced: bool = False  # `scope` is a fence.
    scope_limited_by: str | None = None  # The queue whose maximum limits the search. Root's is the sum of all nodes.
    scope_has_maximum: bool = False  # In that case, whether `scope` has a maximum of its own.

    # Which pods may be victims.
    spared: Mapping[str, Spared] = field(factory=dict)  # By path, why a queue gives no victims.
    candidates: int = 0
    outranked: int = 0  # The number of pods that would be candidates if their priority were lower.
    candidates_too_small: bool = False  # On no node would the pod fit, even if all candidates there left.
    # A queue that stops giving victims before there is enough room, because it is back within its guarantee.
    stops_at_guarantee_of: str | None = None

    # Which nodes it may clear.
    nodes: Mapping[Veto, int] = field(factory=dict)  # The number of nodes that it may not use, by veto.
    node: str | None = None  # The node that the search chose, or else the reserved node of the next two fields.
    shielded_by: str | None = None  # The pod whose reservation keeps preemption off `node`.
    shielded_until: int | None = None  # When that reservation becomes stale, if an attempt may then drop it.

    # What it took, or would take.
    victims: tuple[str, ...] = ()
    victims_leaving: int = 0  # The number of victims that were told to leave, and have not left yet.
    freed: Resource | None = None  # What the victims hold together.
    free: Resource | None = None  # On `node`, before any victim leaves.
    quirks: tuple[Quirk, ...] = ()  # The quirks that keep preemption from helping this pod.


@frozen
class StuckHolder:
    """A pod that has reserved a node that another needs. It cannot start there, although its victims have left."""

    pod: str
    request: Resource
    preemption: Preemption  # What its own preemption took.


# WAS explain.findings
# What can be said of a pod. A finding holds only names and numbers, so it stays true when the run moves on.
#
# `explain_pod` in pods.py returns a `PodAnswer`, which holds one finding. `ykui.why` turns it into sentences.
# Pods, apps and nodes are given by name, and queues by path.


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
    app_submitted: bool = True  # False if its app has not reached the scheduler either.
    after: str | None = None  # The name of that other group.
    started: int = 0  # Pods of that other group that have started.
    needed: int = 0  # Pods of that other group that must start.
    restart: bool = False  # It is created only to replace a lost pod.
    killed: bool = False  # Its app was killed first, so it never arrives.
    in_shim: bool = False  # It exists, or its app does, and waits for a tick of the shim.


@frozen(kw_only=True)
class Rejected(Finding):
    """The scheduler refused the pod's app."""

    reason: Reason = Reason.REJECTED
    admission: Admission  # What each placement rule answered, and why the app was refused.
    user: str
    groups: tuple[str, ...]  # The user's groups.
    gang_total: Resource | None = None  # What all placeholders of its gang request together. None without a gang.


@frozen(kw_only=True)
class GangWaiting(Finding):
    """The pod's gang is gathering, or the pod waits until some placeholders of its task group have gone."""

    reason: Reason = Reason.GANG_WAITING
    leaving: int = 0  # The number of placeholders that must go first. 0 while the gang is gathering.
    in_shim: bool = False  # The pod exists, and the shim holds it back.
    placeholders_at: int | None = None  # When the placeholders reach the scheduler, if they have not yet.
    blocked: str | None = None  # The first placeholder that has no node.
    blocker: Finding | None = None  # What stops that placeholder.


@frozen(kw_only=True)
class GangFailed(Finding):
    """The pod will never start, because of what happened to its gang."""

    reason: Reason = Reason.GANG_FAILED
    # False: the gang timed out.
    # True: the pod's swap was interrupted, or its app has left the scheduler. The pod is not tried again.
    stranded: bool = False


@frozen(kw_only=True)
class MaxApplications(Finding):
    """A queue lets no further app start. Its numbers of `running` and `starting` apps have reached its `limit`."""

    reason: Reason = Reason.MAX_APPLICATIONS
    queue: str
    running: int
    starting: int
    limit: int
    gone: tuple[str, ...] = ()  # Apps that still hold a slot, although they have left the scheduler.


@frozen(kw_only=True)
class Backoff(Finding):
    """The pod's app is not tried for a while, because its pods have found no node `misses` times."""

    reason: Reason = Reason.BACKOFF
    until: int  # When the back-off ends.
    misses: int
    otherwise: Finding  # What the pod would meet if it were tried.


@frozen(kw_only=True)
class OverLimit(Finding):
    """The pod would go over a limit of a user, a group, a queue or the whole cluster."""

    queue: str  # The queue in which the limit is set. For the whole cluster, it is root.
    over: tuple[Excess, ...]  # One for each resource that is short.
    user: str | None = None  # Set only for a user's limit.
    group: str | None = None  # Set only for a group's limit.
    gone: tuple[str, ...] = ()  # Apps that still hold a slot, although they have left the scheduler.
    reserved_on: str | None = None  # The node that the pod has reserved, if any.


@frozen
class NearMiss:
    """Everything that keeps an ask off one node."""

    node: str
    too_small: bool = False  # The ask would not fit even if the node were empty.
    lacks: tuple[Excess, ...] = ()  # Each resource of which the node has too little free.
    reserved_for: str | None = None  # The other pod that has reserved the node.
    cordoned: bool = False
    selector: bool = False  # The node does not match the ask's node selector or affinity.
    missing_labels: Mapping[str, str] = field(factory=dict)  # The labels of the selector that the node lacks.
    taint: str | None = None  # A taint of the node that the ask does not tolerate.
    max_per_node: int = 0  # If not 0, the node already has this number of the group's pods, and may have no more.
    occupied: Resource = field(factory=dict)  # What other schedulers' pods hold, of the resources that it lacks.


@frozen(kw_only=True)
class NoNode(Finding):
    """No node takes the pod. `nodes` counts them by their first veto."""

    reason: Reason = Reason.NO_NODE
    nodes: Mapping[Veto, int]
    nearest: NearMiss | None = None  # The node that is closest to taking the pod.
    scattered: ScatteredRoom | None = None  # Set if the nodes have enough room together, but no single node has.
    required_node: str | None = None
    reserved_on: str | None = None  # The node that the pod has reserved, if any.
    # The only node that the pod tries to reserve, if a selector or a taint makes that fail.
    unreservable: str | None = None


@frozen(kw_only=True)
class Swapping(Finding):
    """The pod takes the place of a placeholder, and starts when that has left the node."""

    reason: Reason = Reason.SWAPPING
    placeholder: str
    node: str
    at: int | None  # When the placeholder leaves. None if that is not known.


@frozen(kw_only=True)
class InLine(Finding):
    """Nothing stops the pod, and `node` would take it."""

    reason: Reason = Reason.IN_LINE
    node: str | None = None
    ahead: str | None = None  # Another pod, with which the next cycle ends before it reaches this one.
    starved: bool = False  # No cycle will ever reach this pod.
    hidden_by: str | None = None  # A queue that changed between leaf and parent, so that this app is not visited.


@frozen(kw_only=True)
class Running(Finding):
    """The pod holds a node."""

    reason: Reason = Reason.RUNNING
    node: str
    since: int  # When it started.
    placeholder: str | None = None  # The one whose place it took.
    choice: Choice | None = None  # Why a cycle chose this pod and node. None if the pod had its node when it arrived.
    leaving: str | None = None  # Why it was told to leave, if it was.
    cause: Cause | None = None  # Why it expired, if it is a placeholder that did.
    eviction: Eviction | None = None  # Why it was preempted, if it was.


@frozen(kw_only=True)
class Ended(Finding):
    """The pod is gone. `node` is None if it never had one."""

    reason: Reason = Reason.ENDED
    why: str  # One word, such as `finished` or `killed`.
    at: int | None = None
    node: str | None = None
    successor: str | None = None  # The real pod that took this placeholder's place.
    cause: Cause | None = None  # Why it expired, if it is a placeholder that did.
    eviction: Eviction | None = None  # Why it was preempted, if it was.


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
    waited: int | None = None  # How long it has waited. None unless it is pending, or the shim holds it.
    too_large: tuple[AboveLargestNode, ...] = ()  # Each resource in which the pod is larger than every node.
    other_queue: OtherQueue | None = None  # Set if its app is not in the queue that it asked for.
    preemption: Preemption | None = None  # For a pending pod: whether preemption will help, and if not, why.
    growth: Growth | None = None  # Whether the autoscaler will add a node for it.
    gang: Gang | None = None  # The state of its app's gang.
    holder: StuckHolder | None = None  # A pod that has reserved the node that this one needs, and cannot start there.
