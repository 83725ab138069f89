"""What can be said about preemption for a waiting pod, as names and numbers.

A *candidate* here is a running pod that may be a victim.
The *asking* leaf or queue is that of the waiting pod. `why_no_preemption` in prospects.py makes a `Preemption`.
"""

from collections.abc import Mapping
from enum import StrEnum, auto

from attrs import field, frozen

from yksched.explain.shortages import Excess
from yksched.resources import Resource
from yksched.rules import Quirk
from yksched.scheduler.preemption.candidates import Spared
from yksched.scheduler.preemption.obstacles import Obstacle
from yksched.scheduler.state.nodes import Veto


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
