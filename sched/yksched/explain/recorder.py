"""Watches a cycle as it runs, and notes each verdict."""

from collections import Counter
from collections.abc import Iterator
from itertools import takewhile
from math import inf

from yksched.engine.simulation import Simulation
from yksched.explain.visits import AppRank, AppVisit, AskVisit, CycleStory, Hunt, LeafVisit, QueueRank, Victim, Walk
from yksched.resources import fits, total
from yksched.rules.quirks import Quirk
from yksched.scheduler.cycle import Pass
from yksched.scheduler.passes.gates import Gate
from yksched.scheduler.preemption.credit import WorkingCopy
from yksched.scheduler.preemption.required_node import candidates_on
from yksched.scheduler.preemption.search import Obstacle, Search
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import Ask, PodTemplate
from yksched.scheduler.state.nodes import Node
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler

_EXAMPLES = 3


def record_step(simulation: Simulation, *, one_more_cycle: bool = False) -> CycleStory:
    """Take the next step of a copy of a run, or a cycle here and now. An action's story has only its decisions."""
    scheduler = simulation.scheduler
    recorder = Recorder(scheduler)
    if one_more_cycle:
        decisions = simulation.run_cycle(None, recorder)
    else:
        simulation.wind_clock()
        decisions = simulation.step(observer=recorder)
    binpacking = scheduler.nodes.binpacking
    visits = recorder.queue_order, tuple(recorder.leaves)
    return CycleStory(simulation.cycle, simulation.now, binpacking, *visits, tuple(decisions))


class Recorder:
    def __init__(self, scheduler: Scheduler) -> None:
        self.scheduler = scheduler
        self.queue_order: tuple[QueueRank, ...] = ()
        self.leaves: list[LeafVisit] = []
        self._visits: dict[Ask, AskVisit] = {}
        self._walks: dict[tuple[PodTemplate, int], Walk] = {}

    def leaf_visited(self, during: Pass, leaf: Queue) -> None:
        if not self.leaves:
            self.queue_order = tuple(_queue_ranks(self.scheduler.root))
        keys = Counter(app.sort_key()[:2] for app in leaf.waiting)
        fair = leaf.properties.sort_policy == "fair"
        order = (
            AppRank(app.id, app.priority, app.age_stamp, app.load() if fair else None, keys[app.sort_key()[:2]] > 1)
            for app in leaf.waiting
        )
        self.leaves.append(LeafVisit(during, leaf.path, tuple(order)))

    def app_visited(self, app: App, gate: Gate | None) -> None:
        self.leaves[-1].apps.append(AppVisit(app.id, gate))

    def ask_visited(self, ask: Ask, gate: Gate | None) -> None:
        visit = self._visits[ask] = AskVisit(ask.name, ask.template.group, ask.request, ask.template.priority, gate)
        self.leaves[-1].apps[-1].asks.append(visit)

    def node_asked(self, ask: Ask, node: Node) -> None:
        self._visits[ask].own_node = node.name, node.veto(ask)

    def nodes_walked(self, ask: Ask, index: int, tried: int) -> None:
        key = ask.template, self.scheduler.nodes.version
        if key not in self._walks:
            self._walks[key] = self._walk(ask, index, tried)
        self._visits[ask].walk = self._walks[key]

    def node_picked(self, ask: Ask, node: Node) -> None:
        self._visits[ask].picked = node.name, node.predicate_veto(ask.template)

    def searched(self, search: Search, obstacle: Obstacle | None) -> None:
        books, nodes = WorkingCopy(search.guarantees), self.scheduler.nodes.by_name
        victims = []
        for pod in search.victims:
            highest = search.candidates.highest_priority[pod.app.queue]
            rivals = search.candidates.among(nodes[pod.node or ""].pods.values())
            victims.append(_victim(pod, None if highest == inf else int(highest), books, rivals))
        node = search.node.name if search.node else None
        self._visits[search.ask].hunt = Hunt(
            obstacle, False, search.for_quota, node, books.own_credit(), tuple(victims), tuple(_quirks_of(search))
        )

    def node_cleared(self, ask: Ask, node: Node, victims: list[Ask]) -> None:
        rivals = candidates_on(node, ask)
        overkill = victims and fits(ask.request, total([node.free, *(pod.request for pod in victims[:-1])]))
        self._visits[ask].own_node = node.name, node.veto(ask)
        self._visits[ask].hunt = Hunt(
            obstacle=None if victims else Obstacle.NO_NODE_CAN_BE_CLEARED,
            required=True,
            node=node.name,
            victims=tuple(_victim(pod, ask.template.priority, None, rivals) for pod in victims),
            quirks=(Quirk.DAEMON_IGNORES_FREE_SPACE,) if overkill else (),
        )

    def _walk(self, ask: Ask, index: int, tried: int) -> Walk:
        pool = self.scheduler.nodes
        passed = [(node.name, veto) for _, _, node in pool.open[:index] if (veto := node.veto(ask))]
        vetoes, examples = Counter(veto for _, veto in passed), tuple(passed[:_EXAMPLES])
        if index == len(pool.open):
            return Walk(tried, vetoes, examples)
        score, name, _ = pool.open[index]
        ties = sum(1 for _ in takewhile(lambda entry: entry[0] == score, pool.open[index + 1 :]))
        return Walk(tried, vetoes, examples, name, 1.0 - score if pool.binpacking else score, ties)


def _queue_ranks(parent: Queue) -> Iterator[QueueRank]:
    children = [] if parent.is_leaf else parent.busy_children()
    keys = Counter(child.key[:2] for child in children if child.key)
    for child in children:
        yield QueueRank(child.path, child.priority, child.share(), bool(child.key and keys[child.key[:2]] > 1))
        yield from _queue_ranks(child)


def _victim(pod: Ask, highest: int | None, books: WorkingCopy | None, rivals: list[Ask]) -> Victim:
    template, leaf = pod.template, pod.app.queue
    return Victim(
        pod=pod.name,
        queue=leaf.path,
        request=pod.request,
        priority=template.priority,
        preemptible=template.preemptible,
        originator=template.originator,
        highest_priority=highest,
        credit=books.credit(leaf) if books else None,
        rank=rivals.index(pod) + 1,
        rivals=len(rivals),
    )


def _quirks_of(search: Search) -> Iterator[Quirk]:
    """Those that shaped a search that found victims."""
    if not search.victims or search.node is None:
        return
    freed = [pod.request for pod in search.victims]
    room = total(freed if search.for_quota else [search.node.free, *freed])
    if len(search.victims) < len(search.listed) and not fits(search.request, room):
        yield Quirk.TOO_FEW_VICTIMS
    asker = search.ask.app.queue
    queues = {queue for pod in search.victims for queue in pod.app.queue.lineage if queue not in asker.lineage}
    if any(map(search.guarantees.voids, queues)):
        yield Quirk.NAME_PREFIX_VOIDS_GUARANTEE
    books = WorkingCopy(search.guarantees)
    for pod in search.victims:
        books.take(pod)
    credits = [books.credit(pod.app.queue) for pod in search.victims]
    if any(credit and min(credit.values()) > 0 for credit in credits):
        yield Quirk.VICTIM_MAY_DROP_BELOW_GUARANTEE
