"""Watches a cycle as it runs, and notes what it finds at each queue, app, ask and node.

A decision is explained by running its cycle again on a copy, with a `Recorder`. The notes become a `CycleStory`.
"""

from collections import Counter
from collections.abc import Iterator

from attrs import evolve

from yksched.decisions import Decision
from yksched.engine.simulation import Simulation
from yksched.explain.victims import record_queue_search, record_required_node_search
from yksched.explain.visits import AppRank, AppVisit, AskVisit, CycleStory, LeafVisit, NodeVerdict, QueueRank, Walk
from yksched.scheduler.cycle import Pass
from yksched.scheduler.passes.gates import Gate
from yksched.scheduler.preemption.obstacles import Obstacle
from yksched.scheduler.preemption.search import Search
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import Ask, PodTemplate
from yksched.scheduler.state.nodes import Node
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler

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
