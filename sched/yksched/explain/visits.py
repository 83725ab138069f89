"""What one cycle visited, in order, and the verdict on each."""

from __future__ import annotations

from collections.abc import Mapping

from attrs import define, field, frozen

from yksched.decisions import Decision
from yksched.resources import Resource
from yksched.rules.quirks import Quirk
from yksched.scheduler.cycle import Pass
from yksched.scheduler.passes.gates import Gate
from yksched.scheduler.preemption.quota import Enforcement
from yksched.scheduler.preemption.search import Obstacle
from yksched.scheduler.state.nodes import Veto


@frozen
class QueueRank:
    """`tied`: only its name sets it apart from a sibling."""

    path: str
    priority: int
    share: float
    tied: bool


@frozen
class AppRank:
    """A fair leaf sorts by `load`, a FIFO one by `age_stamp`. `tied`: only its id sets it apart from another."""

    app: str
    priority: int
    age_stamp: int
    load: tuple[float, ...] | None
    tied: bool


@frozen
class Walk:
    tried: int
    passed_over: Mapping[Veto, int]
    examples: tuple[tuple[str, Veto], ...]
    node: str | None = None
    used: float = 0.0  # The weighted share of the node that was in use.
    ties: int = 0  # Later nodes with the same score.


@frozen
class Victim:
    pod: str
    queue: str
    request: Resource
    priority: int
    preemptible: bool
    originator: bool
    highest_priority: int | None  # That a victim may have; None if any will do.
    credit: Resource | None  # Of its queue.
    rank: int  # Among the candidates on its node.
    rivals: int


@frozen
class Hunt:
    """A search for victims. `required` if it was for a required node."""

    obstacle: Obstacle | None
    required: bool = False
    for_quota: bool = False
    node: str | None = None
    credit: Resource | None = None
    victims: tuple[Victim, ...] = ()
    quirks: tuple[Quirk, ...] = ()


@define
class AskVisit:
    pod: str
    group: str
    request: Resource
    priority: int
    gate: Gate | None
    own_node: tuple[str, Veto | None] | None = None  # Its reserved or required node.
    walk: Walk | None = None
    picked: tuple[str, Veto | None] | None = None  # To reserve.
    hunt: Hunt | None = None


@define
class AppVisit:
    app: str
    gate: Gate | None
    asks: list[AskVisit] = field(factory=list)

    @property
    def nodes_tried(self) -> int:
        return sum(ask.walk.tried for ask in self.asks if ask.walk)


@define
class LeafVisit:
    during: Pass
    path: str
    order: tuple[AppRank, ...]
    apps: list[AppVisit] = field(factory=list)


@frozen
class CycleStory:
    cycle: int
    t: int
    binpacking: bool
    queue_order: tuple[QueueRank, ...]  # Depth first.
    leaves: tuple[LeafVisit, ...]
    decisions: tuple[Decision, ...]


@frozen
class Choice:
    """Why a pod was placed, or a node reserved for it, in one cycle."""

    cycle: int
    during: Pass
    binpacking: bool
    queue: str
    app: str
    queue_order: tuple[QueueRank, ...]  # The siblings at each level of its path.
    app_order: tuple[AppRank, ...]
    failed_before: int  # Asks that were tried earlier in the cycle.
    visit: AskVisit | None


@frozen
class Eviction:
    """`by` and `hunt` are None for quota preemption, which has `enforcement`."""

    at: int
    by: str | None = None
    by_queue: str | None = None
    by_request: Resource | None = None
    hunt: Hunt | None = None
    victim: Victim | None = None
    enforcement: Enforcement | None = None
