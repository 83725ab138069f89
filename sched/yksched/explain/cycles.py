"""Watches one cycle as it runs, and notes what it finds at each queue, app, ask and node."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum, auto
from itertools import islice
from math import inf, isclose

from attrs import define, field, frozen

from yksched.decisions import Decision
from yksched.engine.simulation import Simulation
from yksched.explain.nodes import share_in_use
from yksched.explain.rankings import NodeCopies, NodeRanking, refusals_of_all
from yksched.policy import Rank
from yksched.resources import Resource, add_to, fits, total
from yksched.rules.quirks import Quirk
from yksched.scheduler.cycle import Pass
from yksched.scheduler.gates import Gate
from yksched.scheduler.ordering import app_key, app_load
from yksched.scheduler.predicates import Veto, node_veto, predicate_veto, veto_key
from yksched.scheduler.preemption.candidates import WorkingCopy
from yksched.scheduler.preemption.required_node import candidates_on
from yksched.scheduler.preemption.search import Obstacle, Search
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.nodes import Entry, Node
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler
from yksched.scheduler.views import Purpose, VictimView

_EXAMPLES_PER_WALK = 3
_FOR_RANKINGS = {"in_json": False}  # Marks a field that the answer about a pod leaves out.


@frozen
class QueueRank:
    """What a queue is sorted by among its siblings."""

    path: str
    priority: int
    share: float  # The largest fraction that it uses of any resource's guarantee, or else of its fair maximum.
    tied: bool
    usage: Resource = field(metadata=_FOR_RANKINGS)
    own_key: object = None  # What a user's policy returned for it. Then only that counts.


@define  # A frozen class is slower to make, and a cycle makes one for each waiting app.
class AppRank:
    """What an app is sorted by in its leaf."""

    app: str
    priority: int
    age_stamp: int  # The time from which its age counts, which a FIFO leaf sorts by.
    load: tuple[float, ...] | None  # Set only in a fair leaf, which sorts by it.
    tied: bool  # Only its id sets it apart from another app.
    usage: Resource = field(metadata=_FOR_RANKINGS)
    is_reserving: bool = field(metadata=_FOR_RANKINGS)
    has_placeholders: bool = field(metadata=_FOR_RANKINGS)
    own_key: object = None


@frozen
class NodeVerdict:
    node: str
    veto: Veto | None


class NodeOrder(StrEnum):
    """What the nodes of a walk were sorted by."""

    USAGE = auto()  # Each score followed from its node's usage.
    SCORE = auto()  # Some did not.
    POLICY = auto()  # A user's.


@frozen
class Walk:
    """One walk over the nodes for an ask."""

    tried: int
    passed_over: Mapping[Veto, int]
    examples: tuple[tuple[str, Veto], ...]  # The first nodes that were passed over.
    node: str | None = None  # The first that took the ask.
    used: float = 0.0  # The weighted share of that node that was in use.
    score: object = None
    order: NodeOrder = NodeOrder.USAGE
    ties: int = 0  # Later nodes with the same score.


@frozen(kw_only=True)
class Victim:
    """A pod that a search chose, with the facts that made it eligible."""

    pod: str
    queue: str
    request: Resource
    priority: int
    preemptible: bool
    originator: bool
    rank: int  # Its place, from 1, among the `rivals`: all candidates on its node.
    rivals: int
    highest_priority: int | None  # The most that a victim may have. None if any will do.
    credit: Resource | None  # The unused part of its queue's guarantee, negative if the queue is above it.


@frozen
class VictimRank:
    """What a candidate for preemption is sorted by."""

    pod: str
    queue: str
    request: Resource
    priority: int
    preemptible: bool
    originator: bool
    created: int
    own_key: object = None


@frozen(kw_only=True)
class VictimSearch:
    obstacle: Obstacle | None  # None if it succeeded.
    required: bool = False  # It was for a pod with a required node.
    for_quota: bool = False  # The pod lacked headroom, rather than a node.
    node: str | None = None
    credit: Resource | None = None  # The unused part of the asking queue's guarantee.
    victims: tuple[Victim, ...] = ()
    # Those on the node, and any victims elsewhere, in order.
    candidates: tuple[VictimRank, ...] = field(default=(), metadata=_FOR_RANKINGS)
    quirks: tuple[Quirk, ...] = ()


@define
class AskVisit:
    pod: str
    group: str
    request: Resource
    priority: int
    gate: Gate | None  # The check that stopped it before any node was tried.
    own_node: NodeVerdict | None = None  # Its reserved or required node.
    walk: Walk | None = None
    picked: NodeVerdict | None = None  # The node that it tried to reserve.
    search: VictimSearch | None = None
    nodes: NodeRanking | None = field(default=None, eq=False, metadata=_FOR_RANKINGS)  # None if it looked at no node.


@define
class AppVisit:
    app: str
    gate: Gate | None  # The check that made the cycle skip the whole app.
    asks: list[AskVisit] = field(factory=list)

    @property
    def nodes_tried(self) -> int:
        return sum(ask.walk.tried for ask in self.asks if ask.walk)


@define
class LeafVisit:
    """What one pass did in one leaf. `order` has all of its waiting apps, and `apps` those that the pass reached."""

    during: Pass
    path: str
    order: tuple[AppRank, ...]
    apps: list[AppVisit] = field(factory=list)

    def ask_visits(self) -> list[AskVisit]:
        return [ask for app in self.apps for ask in app.asks]


@frozen(kw_only=True)
class CycleStory:
    """All that one cycle visited, in order, and what it decided."""

    cycle: int
    t: int
    binpacking: bool = False
    has_node_policy: bool = False
    queue_order: tuple[QueueRank, ...] = ()  # The queues with pending pods, each parent followed by its children.
    leaves: tuple[LeafVisit, ...] = ()
    decisions: tuple[Decision, ...] = ()
    is_faithful: bool = True  # If not, the run itself decided otherwise than this replay of it.

    def app_visits(self) -> list[AppVisit]:
        return [app for leaf in self.leaves for app in leaf.apps]

    def ask_visits(self) -> list[AskVisit]:
        return [ask for leaf in self.leaves for ask in leaf.ask_visits()]


def record_step(simulation: Simulation) -> CycleStory:
    """Takes the next step of a copy of a run. If that is an action, the story has only its decisions."""
    simulation.scheduler.caches.reset()  # The recorder would not see a search whose result is cached.
    recorder = Recorder(simulation.scheduler)
    simulation.wind_clock()
    decisions = simulation.step(observer=recorder)
    return recorder.story(simulation.cycle, decisions)


def record_extra_cycle(simulation: Simulation) -> CycleStory:
    """Runs one cycle on a copy of a run, now, whatever else is due."""
    recorder = Recorder(simulation.scheduler)
    decisions = simulation.run_cycle(None, recorder)
    return recorder.story(simulation.cycle, decisions)


class Recorder:
    """The `Observer` of one cycle. Each method is called before its step changes anything."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._queue_order: tuple[QueueRank, ...] = ()
        self._leaves: list[LeafVisit] = []
        self._visits: dict[Ask, AskVisit] = {}
        self._walks: dict[object, Walk] = {}  # Asks that no node tells apart share one, until a node changes.
        self._copies: NodeCopies | None = None

    def story(self, cycle: int, decisions: list[Decision]) -> CycleStory:
        return CycleStory(
            cycle=cycle,
            t=self._scheduler.now,
            binpacking=self._scheduler.nodes.binpacking,
            has_node_policy=self._scheduler.own_order.node_score is not None,
            queue_order=self._queue_order,
            leaves=tuple(self._leaves),
            decisions=tuple(decisions),
        )

    def leaf_visited(self, during: Pass, leaf: Queue) -> None:
        if not self._leaves:
            self._queue_order = tuple(_queue_ranks(self._scheduler.root))
        self._leaves.append(LeafVisit(during, leaf.path, tuple(_app_ranks(leaf))))

    def app_visited(self, app: App, gate: Gate | None) -> None:
        self._leaves[-1].apps.append(AppVisit(app.id, gate))

    def ask_visited(self, ask: Ask, gate: Gate | None) -> None:
        template = ask.template
        visit = self._visits[ask] = AskVisit(ask.name, template.group, template.shape.request, template.priority, gate)
        self._leaves[-1].apps[-1].asks.append(visit)

    def node_asked(self, ask: Ask, node: Node) -> None:
        visit = self._visits[ask]
        visit.own_node = NodeVerdict(node.name, node_veto(node, ask))
        visit.nodes = NodeRanking(ask, self._nodes_now(), node.name)

    def nodes_walked(self, ask: Ask, index: int, tried: int) -> None:
        visit, nodes = self._visits[ask], self._nodes_now()
        own = visit.own_node.node if visit.own_node else None
        if index < len(nodes.open):
            order = list(self._scheduler.walk_order(ask))
            visit.walk = _successful_walk(self._scheduler, ask, order, index, tried)
            visit.nodes = NodeRanking(ask, nodes, own, order, index + 1)
            return
        key = (veto_key(ask.template), nodes.version)
        if key not in self._walks:
            refusals = refusals_of_all(ask, nodes.open, nodes.open_and_tainted, tried)
            self._walks[key] = Walk(tried, refusals, _first_vetoes(ask, nodes.open))
        visit.walk = self._walks[key]
        visit.nodes = NodeRanking(ask, nodes, own, nodes.open, index)

    def node_picked(self, ask: Ask, node: Node) -> None:
        self._visits[ask].picked = NodeVerdict(node.name, predicate_veto(node, ask.template))

    def searched(self, search: Search, obstacle: Obstacle | None) -> None:
        self._visits[search.ask].search = _queue_search(search, obstacle)

    def node_cleared(self, ask: Ask, node: Node, victims: list[Ask]) -> None:
        self.node_asked(ask, node)
        self._visits[ask].search = _required_node_search(ask, node, victims)

    def _nodes_now(self) -> NodeCopies:
        if self._copies is None or self._copies.version != self._scheduler.nodes.version:
            self._copies = NodeCopies(self._scheduler.nodes)
        return self._copies


def _queue_ranks(parent: Queue) -> Iterator[QueueRank]:
    if parent.is_leaf:
        return
    children = parent.busy_children()
    own_keys = [own_value(child.key) for child in children]
    ties = _ties(own_keys if parent.own_order.queue_key else [(child.priority, child.share()) for child in children])
    for child, tied, own_key in zip(children, ties, own_keys, strict=True):
        yield QueueRank(child.path, child.priority, child.share(), tied, dict(child.usage), own_key)
        yield from _queue_ranks(child)


def _app_ranks(leaf: Queue) -> Iterator[AppRank]:
    apps = leaf.waiting
    has_own_keys = bool(leaf.own_order.app_key)
    # The last item of YuniKorn's key is the app's id.
    keys = [own_value(app.key) for app in apps] if has_own_keys else [app_key(app)[:-1] for app in apps]
    is_fair = leaf.app_policy.depends_on_usage
    for app, tied, key in zip(apps, _ties(keys), keys, strict=True):
        load = app_load(app) if is_fair else None
        usage = app.usage.copy()
        for placeholder in app.placeholders.values():
            add_to(usage, placeholder.request)
        is_reserving, has_placeholders = app.id in leaf.reserving, bool(app.placeholders)
        own_key = key if has_own_keys else None
        yield AppRank(app.id, app.priority, app.age_stamp, load, tied, usage, is_reserving, has_placeholders, own_key)


def own_value(key: object) -> object:
    """What a user's policy returned, if this is its key. None for one of YuniKorn's."""
    return key.value if isinstance(key, Rank) else None


def score_of(key: object) -> object:
    """The score in a node's entry, whoever gave it."""
    return key.value if isinstance(key, Rank) else key


def _ties(keys: Sequence[object]) -> list[bool]:
    """For each of these sorted keys, whether another is equal."""
    return [key in (*keys[max(0, index - 1) : index], *keys[index + 1 : index + 2]) for index, key in enumerate(keys)]


def _first_vetoes(ask: Ask, entries: list[Entry]) -> tuple[tuple[str, Veto], ...]:
    vetoes = ((name, veto) for _, name, node in entries if (veto := node_veto(node, ask)))
    return tuple(islice(vetoes, _EXAMPLES_PER_WALK))


def _successful_walk(scheduler: Scheduler, ask: Ask, order: list[Entry], index: int, tried: int) -> Walk:
    key, name, chosen = order[index]
    score = score_of(key)
    return Walk(
        tried=tried,
        passed_over=Counter(veto for _, _, node in order[:index] if (veto := node_veto(node, ask))),
        examples=_first_vetoes(ask, order[:index]),
        node=name,
        used=share_in_use(chosen),
        score=score,
        order=_node_order(scheduler),
        ties=sum(score_of(later) == score for later, _, _ in order[index + 1 :]),
    )


def _node_order(scheduler: Scheduler) -> NodeOrder:
    if scheduler.own_order.node_score:
        return NodeOrder.POLICY
    for score, _, node in scheduler.nodes.open:
        if not isclose(1.0 - score if scheduler.nodes.binpacking else score, share_in_use(node), abs_tol=1e-9):
            return NodeOrder.SCORE
    return NodeOrder.USAGE


def _required_node_search(ask: Ask, node: Node, victims: list[Ask]) -> VictimSearch:
    candidates = candidates_on(node, ask)
    ranks = _victim_ranks(candidates, ask, Purpose.REQUIRED_NODE)
    if not victims:
        return VictimSearch(obstacle=Obstacle.NO_NODE_CAN_BE_CLEARED, required=True, node=node.name, candidates=ranks)
    last_is_needless = fits(ask.request, total([node.free, *(pod.request for pod in victims[:-1])]))
    return VictimSearch(
        obstacle=None,
        required=True,
        node=node.name,
        victims=tuple(_victim(pod, candidates, ask.template.priority, credit=None) for pod in victims),
        candidates=ranks,
        quirks=(Quirk.DAEMON_IGNORES_FREE_SPACE,) if last_is_needless else (),
    )


def _queue_search(search: Search, obstacle: Obstacle | None) -> VictimSearch:
    credit = WorkingCopy(search.guarantees).own_credit()
    if search.node is None:
        return VictimSearch(obstacle=obstacle, for_quota=search.for_quota, credit=credit)
    candidates = search.candidates.among(dict.fromkeys([*search.node.pods.values(), *search.victims]))
    return VictimSearch(
        obstacle=obstacle,
        for_quota=search.for_quota,
        credit=credit,
        node=search.node.name,
        victims=tuple(_queue_victim(search, pod) for pod in search.victims),
        candidates=_victim_ranks(candidates, search.ask, Purpose.GUARANTEE),
        quirks=tuple(_quirks_of(search, search.node)) if search.victims else (),
    )


def _victim_ranks(candidates: list[Ask], ask: Ask, purpose: Purpose) -> tuple[VictimRank, ...]:
    own = ask.app.queue.own_order
    # The scheduler does not ask a policy about a sole candidate.
    function = own.victim_key if len(candidates) > 1 else None
    return tuple(
        VictimRank(
            pod=pod.name,
            queue=pod.app.queue.path,
            request=pod.request,
            priority=pod.template.priority,
            preemptible=pod.template.preemptible,
            originator=pod.template.originator,
            created=pod.created,
            own_key=function and function.rank(pod.name, VictimView(pod, own.types, purpose, ask.request)).value,
        )
        for pod in candidates
    )


def _queue_victim(search: Search, pod: Ask) -> Victim:
    leaf, node = pod.app.queue, search.scheduler.nodes.by_name[pod.node or ""]
    highest_priority = search.candidates.highest_priority[leaf]
    return _victim(
        pod,
        search.candidates.among(node.pods.values()),
        None if highest_priority == inf else int(highest_priority),
        WorkingCopy(search.guarantees).credit(leaf),
    )


def _victim(pod: Ask, candidates: list[Ask], highest_priority: int | None, credit: Resource | None) -> Victim:
    return Victim(
        pod=pod.name,
        queue=pod.app.queue.path,
        request=pod.request,
        priority=pod.template.priority,
        preemptible=pod.template.preemptible,
        originator=pod.template.originator,
        rank=candidates.index(pod) + 1,
        rivals=len(candidates),
        highest_priority=highest_priority,
        credit=credit,
    )


def _quirks_of(search: Search, node: Node) -> Iterator[Quirk]:
    if _took_too_few(search, node):
        yield Quirk.TOO_FEW_VICTIMS
    if _ignored_a_guarantee(search):
        yield Quirk.NAME_PREFIX_VOIDS_GUARANTEE
    if _leaves_a_queue_below_its_guarantee(search):
        yield Quirk.VICTIM_MAY_DROP_BELOW_GUARANTEE


def _took_too_few(search: Search, node: Node) -> bool:
    freed = total(pod.request for pod in search.victims)
    room = freed if search.for_quota else total((freed, node.free))
    return len(search.victims) < len(search.listed) and not fits(search.request, room)


def _ignored_a_guarantee(search: Search) -> bool:
    """YuniKorn compares paths as text, so it treats root.a as if it were above root.ab."""
    victim_queues = {queue for pod in search.victims for queue in pod.app.queue.lineage}
    return any(search.guarantees.voids(queue) for queue in victim_queues.difference(search.ask.app.queue.lineage))


def _leaves_a_queue_below_its_guarantee(search: Search) -> bool:
    usage = WorkingCopy(search.guarantees)
    for pod in search.victims:
        usage.take(pod)
    credits = [usage.credit(pod.app.queue) for pod in search.victims]
    return any(credit and min(credit.values()) > 0 for credit in credits)
