"""What can be said about preemption for a waiting pod, as names and numbers.

A *candidate* here is a running pod that may be a victim.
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
    HAS_PLACEHOLDERS = auto()
    REQUIRED_NODE_WITHOUT_HEADROOM = auto()
    REQUIRED_NODE_UNSUITABLE = auto()  # That node is missing, too small, or has a veto other than a lack of room.
    NO_ATTEMPT_LEFT = auto()  # The pods ahead of it use up the attempts of every cycle.
    NOT_VISITED = auto()  # No cycle reaches the pod.


@frozen
class GuaranteeExcess:
    """The asking `queue`, or one above it, would go `over` its guarantee if it took the `victim`'s resources.

    Without a victim, the pod's own request is too much already.
    """

    queue: str
    over: tuple[Excess, ...]
    victim: str | None = None


@frozen(kw_only=True)
class Preemption:
    """Why preemption has not helped. If there is no `obstacle`, it will help at the attempt that is due `at`."""

    obstacle: Obstacle | None
    at: int | None = None
    not_tried: NotTried | None = None

    # The nearest guarantee of the asking leaf, and the part of all its guarantees that is unused.
    queue: str | None = None
    guarantee: Resource | None = None
    credit: Resource | None = None
    above_guarantee: GuaranteeExcess | None = None

    # Where it looks for victims: inside `scope` only, because of a fence or because of a maximum.
    scope: str | None = None
    fenced: bool = False
    scope_limited_by: str | None = None  # The queue that has this maximum. Root's is the sum of all nodes.
    scope_has_maximum: bool = False

    # Which pods may be victims.
    spared: Mapping[str, Spared] = field(factory=dict)
    candidates: int = 0
    outranked: int = 0  # Pods that only their priority protects.
    candidates_too_small: bool = False  # All the candidates on a node together would not make room, on any node.
    stops_at_guarantee_of: str | None = None  # A victims' queue that is back within its guarantee too early.

    # Which nodes it may clear.
    nodes: Mapping[Veto, int] = field(factory=dict)
    node: str | None = None
    shielded_by: str | None = None  # The pod whose reservation keeps preemption off `node`.
    shielded_until: int | None = None

    # What it took, or would take.
    victims: tuple[str, ...] = ()
    victims_leaving: int = 0
    freed: Resource | None = None
    free: Resource | None = None  # On `node`, before any victim leaves.
    quirks: tuple[Quirk, ...] = ()


@frozen
class StuckHolder:
    """A pod that has reserved a node that another needs. It cannot start there, although its victims have left."""

    pod: str
    request: Resource
    preemption: Preemption
