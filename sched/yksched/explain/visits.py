"""What one cycle visited, in order, and what it found at each place.

The `Recorder` in recorder.py fills these in while a cycle is run again on a copy. ykui turns them into sentences.
"""

from collections.abc import Mapping

from attrs import define, field, frozen

from yksched.decisions import Decision
from yksched.resources import Resource
from yksched.rules import Quirk
from yksched.scheduler.cycle import Pass
from yksched.scheduler.passes.gates import Gate
from yksched.scheduler.preemption.obstacles import Obstacle
from yksched.scheduler.state.nodes import Veto
from yksched.scheduler.state.scheduler import Enforcement


@frozen
class QueueRank:
    """What a queue is sorted by among its siblings. It is `tied` if a sibling has the same priority and share."""

    path: str
    priority: int
    share: float  # The largest fraction that it uses of any resource's guarantee, or else of its fair maximum.
    tied: bool


@frozen
class AppRank:
    """What an app is sorted by in its leaf. It is `tied` if only its id sets it apart from another app."""

    app: str
    priority: int
    age_stamp: int  # The time from which the app's age counts. A FIFO leaf sorts by this.
    load: tuple[float, ...] | None  # How much the app uses, which a fair leaf sorts by. None in any other leaf.
    tied: bool


@frozen
class NodeVerdict:
    """What one node said to an ask. With no `veto`, it would take it."""

    node: str
    veto: Veto | None


@frozen
class Walk:
    """One walk over the nodes for an ask. `node` is the first that took it, if any did."""

    tried: int  # The number of nodes that the walk tried.
    passed_over: Mapping[Veto, int]  # The number of nodes that refused the ask, by veto.
    examples: tuple[tuple[str, Veto], ...]  # The first nodes that were passed over, each with its veto.
    node: str | None = None
    used: float = 0.0  # The weighted share of that node that was in use.
    ties: int = 0  # The number of later nodes with the same score as that node.


@frozen(kw_only=True)
class Victim:
    """A pod that a search chose, with the facts that made it eligible."""

    pod: str
    queue: str
    request: Resource
    priority: int
    preemptible: bool  # A pod with False can still be a victim, but others are preferred.
    originator: bool
    rank: int  # Its place among the candidates on its node, from 1.
    rivals: int  # The number of those candidates.
    highest_priority: int | None = None  # The highest priority that a victim may have. None if any will do.
    credit: Resource | None = None  # The unused part of its queue's guarantee; negative if the queue is above it.


@frozen(kw_only=True)
class VictimSearch:
    """One search for pods to preempt. With no `obstacle`, it succeeded."""

    obstacle: Obstacle | None
    required: bool = False  # The search was for a pod with a required node.
    for_quota: bool = False  # The pod lacked headroom. Otherwise it lacked a node with room.
    node: str | None = None  # The node on which the search would place the pod.
    credit: Resource | None = None  # The unused part of the asking queue's guarantee.
    victims: tuple[Victim, ...] = ()
    quirks: tuple[Quirk, ...] = ()


@define
class AskVisit:
    """What a cycle did with one ask. `gate` is the check that stopped it before any node was tried."""

    pod: str
    group: str  # The name of its group of like pods.
    request: Resource
    priority: int
    gate: Gate | None
    own_node: NodeVerdict | None = None  # The answer of its reserved or required node.
    walk: Walk | None = None
    picked: NodeVerdict | None = None  # The node that it tried to reserve.
    search: VictimSearch | None = None


@define
class AppVisit:
    """What a cycle did with one app. `gate` is the check that made it skip the whole app."""

    app: str
    gate: Gate | None
    asks: list[AskVisit] = field(factory=list)

    @property
    def nodes_tried(self) -> int:
        return sum(ask.walk.tried for ask in self.asks if ask.walk)


@define
class LeafVisit:
    """What one pass did in one leaf. `order` has all of its waiting apps, and `apps` those that the pass reached."""

    during: Pass  # Which of the cycle's three passes made the visit.
    path: str
    order: tuple[AppRank, ...]
    apps: list[AppVisit] = field(factory=list)

    def ask_visits(self) -> list[AskVisit]:
        visits = []
        for app in self.apps:
            visits += app.asks
        return visits


@frozen(kw_only=True)
class CycleStory:
    """All that one cycle did."""

    cycle: int  # The number of the cycle.
    t: int
    binpacking: bool
    # The queues with pending pods, in the order of visits. Each parent is followed by its children.
    queue_order: tuple[QueueRank, ...]
    leaves: tuple[LeafVisit, ...]
    decisions: tuple[Decision, ...]

    def app_visits(self) -> list[AppVisit]:
        visits = []
        for leaf in self.leaves:
            visits += leaf.apps
        return visits

    def ask_visits(self) -> list[AskVisit]:
        visits = []
        for leaf in self.leaves:
            visits += leaf.ask_visits()
        return visits


@frozen(kw_only=True)
class Choice:
    """Why a cycle placed a pod, or reserved a node for it."""

    cycle: int
    during: Pass  # The pass in which the pod was chosen.
    binpacking: bool
    queue: str
    app: str
    queue_order: tuple[QueueRank, ...]  # The siblings at each level of its queue's path.
    app_order: tuple[AppRank, ...]  # The waiting apps of its leaf, in the order of visits.
    failed_before: int  # The number of other asks that the cycle tried first.
    visit: AskVisit | None  # None for a swap.


@frozen(kw_only=True)
class Eviction:
    """Why a pod was preempted at the time `at`.

    Either another pod needed its room, or its queue was above its maximum. Only the fields for that cause are set.
    """

    at: int
    # For another pod: its name, queue and request, its search, and what the search noted of the preempted pod.
    by: str | None = None
    by_queue: str | None = None
    by_request: Resource | None = None
    search: VictimSearch | None = None
    victim: Victim | None = None
    # For a queue above its maximum: the record of that quota preemption.
    enforcement: Enforcement | None = None
    originators_last: bool = False  # It took originators last. See Quirk.QUOTA_SPARES_ORIGINATORS.
