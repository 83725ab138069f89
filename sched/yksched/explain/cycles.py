"""Watches a cycle as it runs, and notes what it finds at each queue, app, ask and node."""

from collections import Counter
from collections.abc import Iterator, Mapping
from math import inf

from attrs import define, evolve, field, frozen

from yksched.decisions import Decision
from yksched.engine.simulation import Simulation
from yksched.resources import Resource, fits, total
from yksched.rules.quirks import Quirk
from yksched.scheduler.cycle import Pass
from yksched.scheduler.gates import Gate
from yksched.scheduler.preemption.candidates import WorkingCopy
from yksched.scheduler.preemption.obstacles import Obstacle
from yksched.scheduler.preemption.required_node import candidates_on
from yksched.scheduler.preemption.search import Search
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import Ask, PodTemplate
from yksched.scheduler.state.nodes import Node, Veto
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Enforcement, Scheduler

# WAS explain.visits
# What one cycle visited, in order, and what it found at each place.
#
# The `Recorder` in recorder.py fills these in while a cycle is run again on a copy. ykui turns them into sentences.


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


# WAS explain.victims
# Records a search for victims, before they are preempted: who was chosen, and which quirks played a part.
#
# The recorder of a cycle calls these functions. A *candidate* here is a running pod that may be a victim.
# A `WorkingCopy` is a copy of the queues' usage, on which victims can be moved without any change to the run.
# `search.victims` are the chosen pods, and `search.listed` are the pods that they were chosen from.
# `search.for_quota` is true if the ask is above its leaf's headroom. Otherwise no node had room for it.


def record_queue_search(search: Search, obstacle: Obstacle | None) -> VictimSearch:
    """Records the search of an ask in other queues. `obstacle` is why it failed, or None."""
    credit = WorkingCopy(search.guarantees).own_credit()
    record = VictimSearch(obstacle=obstacle, for_quota=search.for_quota, credit=credit)
    if search.node is None:
        return record
    return evolve(
        record,
        node=search.node.name,
        victims=tuple(_queue_victim(search, pod) for pod in search.victims),
        quirks=tuple(_quirks_of(search, search.node)),
    )


def record_required_node_search(scheduler: Scheduler, ask: Ask, node: Node, victims: list[Ask]) -> VictimSearch:
    """Records the search of an ask on its required node. `victims` is empty if it failed."""
    if not victims:
        return VictimSearch(obstacle=Obstacle.NO_NODE_CAN_BE_CLEARED, required=True, node=node.name)
    candidates = candidates_on(node, ask)
    described = tuple(evolve(_victim(pod, candidates), highest_priority=ask.template.priority) for pod in victims)
    record = VictimSearch(obstacle=None, required=True, node=node.name, victims=described)
    # If the ask would fit without the last victim, YuniKorn has ignored the room that was free already.
    room_without_the_last = total([node.free, *(pod.request for pod in victims[:-1])])
    if fits(ask.request, room_without_the_last):
        return evolve(record, quirks=(Quirk.DAEMON_IGNORES_FREE_SPACE,))
    return record


def _victim(pod: Ask, candidates_on_its_node: list[Ask]) -> Victim:
    return Victim(
        pod=pod.name,
        queue=pod.app.queue.path,
        request=pod.request,
        priority=pod.template.priority,
        preemptible=pod.template.preemptible,
        originator=pod.template.originator,
        rank=candidates_on_its_node.index(pod) + 1,
        rivals=len(candidates_on_its_node),
    )


def _queue_victim(search: Search, pod: Ask) -> Victim:
    leaf = pod.app.queue
    node = search.scheduler.nodes.by_name[pod.node or ""]
    victim = _victim(pod, search.candidates.among(node.pods.values()))
    victim = evolve(victim, credit=WorkingCopy(search.guarantees).credit(leaf))
    highest_priority = search.candidates.highest_priority[leaf]
    if highest_priority == inf:  # A pod of any priority in this leaf may be a victim.
        return victim
    return evolve(victim, highest_priority=int(highest_priority))


def _quirks_of(search: Search, node: Node) -> Iterator[Quirk]:
    if not search.victims:
        return
    if _took_too_few(search, node):
        yield Quirk.TOO_FEW_VICTIMS
    if _ignored_a_guarantee(search):
        yield Quirk.NAME_PREFIX_VOIDS_GUARANTEE
    if _leaves_a_queue_below_its_guarantee(search):
        yield Quirk.VICTIM_MAY_DROP_BELOW_GUARANTEE


def _took_too_few(search: Search, node: Node) -> bool:
    """Whether the search took only some of the pods that it had listed, and they do not make room for the ask."""
    room = total(pod.request for pod in search.victims)
    if not search.for_quota:
        room = total((room, node.free))
    return len(search.victims) < len(search.listed) and not fits(search.request, room)


def _ignored_a_guarantee(search: Search) -> bool:
    """Whether a victim's guarantee was ignored because the asker's path begins with the path of the victim's queue.

    YuniKorn compares the paths as text, so it treats root.a as if it were above root.ab.
    """
    own_queues = search.ask.app.queue.lineage
    for pod in search.victims:
        for queue in pod.app.queue.lineage:
            if queue not in own_queues and search.guarantees.voids(queue):
                return True
    return False


def _leaves_a_queue_below_its_guarantee(search: Search) -> bool:
    usage = WorkingCopy(search.guarantees)
    for pod in search.victims:
        usage.take(pod)
    credits = [usage.credit(pod.app.queue) for pod in search.victims]
    return any(credit and min(credit.values()) > 0 for credit in credits)


# WAS explain.recorder
# Watches a cycle as it runs, and notes what it finds at each queue, app, ask and node.
#
# A decision is explained by running its cycle again on a copy, with a `Recorder`. The notes become a `CycleStory`.

_EXAMPLES = 3  # The number of refusing nodes that are noted by name for each walk.


def record_step(simulation: Simulation) -> CycleStory:
    """Takes the next step of a copy of a run. If that is an action, the story has only its decisions."""
    recorder = Recorder(simulation.scheduler)
    simulation.wind_clock()  # This moves the clock to the time of the next step, without taking that step.
    decisions = simulation.step(observer=recorder)
    return recorder.story(simulation.cycle, decisions)


def record_extra_cycle(simulation: Simulation) -> CycleStory:
    """Runs one cycle on a copy of a run, now, whatever else is due."""
    recorder = Recorder(simulation.scheduler)
    decisions = simulation.run_cycle(None, recorder)
    return recorder.story(simulation.cycle, decisions)


class Recorder:
    """An observer for one cycle. The scheduler calls a method for each of its steps, before that changes anything.

    A `gate` argument is the check that stopped the app or the ask. It is None if none did.
    """

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._queue_order: tuple[QueueRank, ...] = ()
        self._leaves: list[LeafVisit] = []
        self._visits: dict[Ask, AskVisit] = {}
        self._walks: dict[tuple[PodTemplate, int], Walk] = {}  # By template, and by the version of the nodes.

    def story(self, cycle: int, decisions: list[Decision]) -> CycleStory:
        """All that was noted, once the cycle is over."""
        return CycleStory(
            cycle=cycle,
            t=self._scheduler.now,
            binpacking=self._scheduler.nodes.binpacking,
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
        visit = AskVisit(ask.name, template.group, template.shape.request, template.priority, gate)
        self._visits[ask] = visit
        self._leaves[-1].apps[-1].asks.append(visit)

    def node_asked(self, ask: Ask, node: Node) -> None:
        """The ask tries its reserved or required node."""
        self._visits[ask].own_node = NodeVerdict(node.name, node.veto(ask))

    def nodes_walked(self, ask: Ask, index: int, tried: int) -> None:
        """A walk tried `tried` nodes, and ended at this index of the open nodes.

        Like asks share one `Walk` for as long as no node changes.
        """
        key = (ask.template, self._scheduler.nodes.version)
        if key not in self._walks:
            self._walks[key] = self._walk(ask, index, tried)
        self._visits[ask].walk = self._walks[key]

    def node_picked(self, ask: Ask, node: Node) -> None:
        """The ask tries to reserve this node."""
        self._visits[ask].picked = NodeVerdict(node.name, node.predicate_veto(ask.template))

    def searched(self, search: Search, obstacle: Obstacle | None) -> None:
        """An ask has looked for victims in other queues."""
        self._visits[search.ask].search = record_queue_search(search, obstacle)

    def node_cleared(self, ask: Ask, node: Node, victims: list[Ask]) -> None:
        """The ask has looked for victims on its required node."""
        self.node_asked(ask, node)
        self._visits[ask].search = record_required_node_search(self._scheduler, ask, node, victims)

    def _walk(self, ask: Ask, index: int, tried: int) -> Walk:
        """Describes a walk that ended at this index. An index past the last open node means that none took the ask."""
        nodes = self._scheduler.nodes
        passed_over = []
        for _, name, node in nodes.open[:index]:
            if veto := node.veto(ask):
                passed_over.append((name, veto))
        walk = Walk(tried, Counter(veto for _, veto in passed_over), tuple(passed_over[:_EXAMPLES]))
        if index == len(nodes.open):
            return walk
        score, name, chosen = nodes.open[index]
        ties = sum(later_score == score for later_score, _, _ in nodes.open[index + 1 :])
        return evolve(walk, node=name, used=share_in_use(self._scheduler, chosen), ties=ties)


def share_in_use(scheduler: Scheduler, node: Node) -> float:
    """How full the node is, by the score that it is sorted by."""
    if scheduler.nodes.binpacking:
        return 1.0 - node.score
    return node.score


def _queue_ranks(parent: Queue) -> Iterator[QueueRank]:
    """The queues below `parent` that have something pending, in the order in which a pass visits them."""
    if parent.is_leaf:
        return
    children = parent.busy_children()
    alike = Counter((child.priority, child.share()) for child in children)
    for child in children:
        share = child.share()
        yield QueueRank(child.path, child.priority, share, tied=alike[child.priority, share] > 1)
        yield from _queue_ranks(child)


def _app_ranks(leaf: Queue) -> Iterator[AppRank]:
    keys_without_id = [app.sort_key()[:-1] for app in leaf.waiting]  # The last item of a sort key is the app's id.
    alike = Counter(keys_without_id)
    is_fair = leaf.properties.sort_policy == "fair"
    for app, key in zip(leaf.waiting, keys_without_id, strict=True):
        load = None
        if is_fair:
            load = app.load()
        is_tied = alike[key] > 1
        yield AppRank(app.id, app.priority, app.age_stamp, load, is_tied)
