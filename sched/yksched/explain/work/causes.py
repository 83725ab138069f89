"""Work by cause: every app and node that some cycles tried, grouped by what came of the try.

The totals are always those of the log. The split is exact if every cycle can be replayed. Otherwise it is estimated
from cycles that are drawn in proportion to their work.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import StrEnum, auto
from itertools import accumulate, pairwise
from typing import NamedTuple

from yksched.engine.simulation import Simulation
from yksched.engine.time_machine import TimeMachine
from yksched.explain.rankings import refusals_of_all
from yksched.explain.work.sampling import Sampler, Survey, evenly, run_next_cycle, sample_size
from yksched.explain.work.totals import Totals, WorkIndex
from yksched.scheduler.cycle import Pass
from yksched.scheduler.gates import Gate
from yksched.scheduler.predicates import Veto, node_veto, veto_key
from yksched.scheduler.preemption.search import Obstacle, Search
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.nodes import Node
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler

# Within both limits, every cycle that tried anything is replayed. That takes a second or two.
MOST_EXACT_CYCLES = 4000
MOST_EXACT_TRIES = 500_000
_MOST_TRIES_AT_ONCE = 5000  # With no more than these, even a rough answer is exact.


class Outcome(StrEnum):
    """What came of a try, if it was neither a node's veto nor a gate."""

    TAKEN = auto()
    NO_OPEN_NODE = auto()
    REQUIRED_NODE = auto()  # The pod asked only the node that it requires, which does not count as tried.
    REFUSED_BY_QUEUE = auto()  # A node had room, but a queue was above its maximum in a type that the pod has 0 of.
    NOT_SAMPLED = auto()  # No cycle of the sample tried any app, or any node.


class Cause(NamedTuple):
    """A node's try has the node's own verdict. An app's has the commonest verdict on its first pod."""

    verdict: Veto | Gate | Outcome
    during: Pass = Pass.NORMAL


class Source(NamedTuple):
    """The pods on whose behalf something was tried."""

    queue: str
    app: str
    group: str


class Tally:
    """The tries with one cause. They are whole numbers, except in an estimate."""

    def __init__(self) -> None:
        self.apps = 0.0
        self.nodes = 0.0
        self.walks = 0.0  # Those that met a node with this verdict.
        self.tries: defaultdict[Source, float] = defaultdict(float)
        self.example = ""  # The first pod.

    def add(self, other: "Tally", weight: float) -> None:
        self.example = self.example or other.example
        self.apps += other.apps * weight
        self.nodes += other.nodes * weight
        self.walks += other.walks * weight
        for source, tries in other.tries.items():
            self.tries[source] += tries * weight


class Part(NamedTuple):
    """The work that has one cause."""

    cause: Cause
    apps: int
    nodes: int
    walks: int = 0
    queues: tuple[tuple[str, float], ...] = ()  # Each with its share of this part, the largest first.
    top_source: tuple[Source, float] | None = None
    example: str = ""  # A pod.

    @property
    def tries(self) -> int:
        return self.apps + self.nodes


class Work(NamedTuple):
    """The parts add up to the totals."""

    cycles: range
    totals: Totals
    parts: tuple[Part, ...]  # The largest first.
    sampled: int | None = None  # How many cycles the split is estimated from. None if it is exact.


class CauseSurvey(Survey[Work]):
    def __init__(self, time_machine: TimeMachine, index: WorkIndex) -> None:
        self.sampler = Sampler(time_machine, tally_next_cycle)
        self._index = index

    def of(self, cycles: range, *, rough: bool = False) -> Iterator[Work | None]:
        totals = self._index.totals(cycles)
        most_tries = _MOST_TRIES_AT_ONCE if rough else MOST_EXACT_TRIES
        is_small = min(len(cycles), totals.tries) <= MOST_EXACT_CYCLES and totals.tries <= most_tries
        is_exact = is_small or len(cycles) <= 1 or not totals.tries
        if is_exact:
            weights = self._every_cycle(cycles) if totals.tries else {}
        else:
            weights = self._sample(cycles, totals, sample_size(rough))
        if not rough:
            self.sampler.keep_only(weights)
        yield from self.sampler.visit(weights)
        tallies: defaultdict[Cause, Tally] = defaultdict(Tally)
        for cycle, weight in weights.items():
            for cause, tally in self.sampler.findings[cycle].items():
                tallies[cause].add(tally, weight)
            yield None
        yield Work(cycles, totals, _parts(tallies, totals), None if is_exact else len(weights))

    def _every_cycle(self, cycles: range) -> dict[int, float]:
        weights: dict[int, float] = {}
        for index in self._index.rows_of(cycles):
            row = self._index.log[index]
            if row.apps_tried or row.nodes_tried:
                in_view = range(max(row.first, cycles.start), min(row.first + row.cycles, cycles.stop))
                weights |= dict.fromkeys(in_view, 1)
        return weights

    def _sample(self, cycles: range, totals: Totals, size: int) -> dict[int, float]:
        """Draw tries from all over the range. Each stands for as much work as any other, in the mix of its cycle."""
        index, log = self._index, self._index.log
        first = index.totals_until(cycles.start - 1).tries + 1
        tries = evenly(range(first, first + totals.tries), size)
        weights = {}
        for cycle, hits in Counter(map(index.cycle_of_try, tries)).items():
            row = log[log.rows_until(cycle) - 1]
            weights[cycle] = hits * totals.tries / len(tries) / (row.apps_tried + row.nodes_tried)
        return weights


def _parts(tallies: Mapping[Cause, Tally], totals: Totals) -> tuple[Part, ...]:
    apps = _scaled([tally.apps for tally in tallies.values()], totals.apps)
    nodes = _scaled([tally.nodes for tally in tallies.values()], totals.nodes)
    parts = list(map(_part, tallies, tallies.values(), apps, nodes))
    parts.append(Part(Cause(Outcome.NOT_SAMPLED), totals.apps - sum(apps), totals.nodes - sum(nodes)))
    return tuple(sorted((part for part in parts if part.tries), key=lambda part: -part.tries))


def _scaled(estimates: Sequence[float], total: int) -> list[int]:
    """Whole numbers in these proportions, which add up to the total unless all estimates are 0."""
    running = [0, *accumulate(estimates)]
    bounds = [round(each * total / (running[-1] or 1)) for each in running]
    return [after - before for before, after in pairwise(bounds)]


def _part(cause: Cause, tally: Tally, apps: int, nodes: int) -> Part:
    whole = tally.apps + tally.nodes
    by_queue: defaultdict[str, float] = defaultdict(float)
    for source, tries in tally.tries.items():
        by_queue[source.queue] += tries / whole
    queues = tuple(sorted(by_queue.items(), key=lambda item: -item[1]))
    top = max(tally.tries, key=tally.tries.__getitem__)
    return Part(cause, apps, nodes, round(tally.walks), queues, (top, tally.tries[top] / whole), tally.example)


def tally_next_cycle(simulation: Simulation, check: Callable[[], None] = lambda: None) -> dict[Cause, Tally]:
    """Run the next cycle of a copy of a run, and sort its tries by cause."""
    counter = _TryCounter(simulation.scheduler, check)
    run_next_cycle(simulation, counter)
    return counter.tallies


class _TryCounter:
    """The `Observer` of one cycle."""

    def __init__(self, scheduler: Scheduler, check: Callable[[], None]) -> None:
        self.tallies: defaultdict[Cause, Tally] = defaultdict(Tally)
        self._scheduler = scheduler
        self._check = check
        self._during = Pass.NORMAL
        self._app_is_uncounted = False
        self._walks: dict[object, Counter[Veto | Outcome]] = {}  # Identical asks share one until a node changes.
        self._open_and_tainted: dict[int, list[Node]] = {}  # By the version of the nodes.

    def leaf_visited(self, during: Pass, leaf: Queue) -> None:
        self._during = during

    def app_visited(self, app: App, gate: Gate | None) -> None:
        self._app_is_uncounted = self._during is Pass.NORMAL and gate is None

    def ask_visited(self, ask: Ask, gate: Gate | None) -> None:
        self._check()
        if gate:
            self._count_app(ask, gate)
        elif ask.template.required_node:
            self._count_app(ask, Outcome.REQUIRED_NODE)

    def nodes_walked(self, ask: Ask, index: int, tried: int) -> None:
        nodes = self._scheduler.nodes
        if not tried:
            self._count_app(ask, Veto.TOO_SMALL if nodes.open else Outcome.NO_OPEN_NODE)
            return
        key = veto_key(ask.template), nodes.version, index
        if key not in self._walks:
            is_refused_by_all = index == len(nodes.open) and not ask.template.shape.has_zero
            self._walks[key] = self._refusals(ask, tried) if is_refused_by_all else self._verdicts(ask, index)
        verdicts = self._walks[key]
        self._count_app(ask, max(verdicts, key=verdicts.__getitem__))
        for verdict, count in verdicts.items():
            tally = self._charge(ask, verdict, count)
            tally.nodes += count
            tally.walks += 1

    def _verdicts(self, ask: Ask, index: int) -> Counter[Veto | Outcome]:
        scheduler = self._scheduler
        is_taken = index < len(scheduler.nodes.open)
        entries = scheduler.walk_order(ask) if is_taken else scheduler.nodes.open
        verdicts: Counter[Veto | Outcome] = Counter({Outcome.TAKEN: 1} if is_taken else {})
        verdicts.update(node_veto(node, ask) or Outcome.REFUSED_BY_QUEUE for _, _, node in entries[:index])
        del verdicts[Veto.TOO_SMALL]  # YuniKorn does not count such a node as tried.
        return verdicts

    def _refusals(self, ask: Ask, tried: int) -> Counter[Veto | Outcome]:
        """The same as `_verdicts`, in the same order, without asking every node."""
        nodes = self._scheduler.nodes
        if nodes.version not in self._open_and_tainted:
            self._open_and_tainted[nodes.version] = [node for _, _, node in nodes.open if node.taints]
        vetoes = (node_veto(node, ask) for _, _, node in nodes.open)
        first = next(veto for veto in vetoes if veto and veto is not Veto.TOO_SMALL)
        verdicts: Counter[Veto | Outcome] = Counter({first: 0})
        verdicts.update(refusals_of_all(ask, nodes.open, self._open_and_tainted[nodes.version], tried))
        del verdicts[Veto.TOO_SMALL]
        return verdicts

    def _count_app(self, ask: Ask, verdict: Veto | Gate | Outcome) -> None:
        if self._app_is_uncounted:
            self._app_is_uncounted = False
            self._charge(ask, verdict, 1).apps += 1

    def _charge(self, ask: Ask, verdict: Veto | Gate | Outcome, tries: int) -> Tally:
        tally = self.tallies[Cause(verdict, self._during)]
        tally.tries[Source(ask.app.queue.path, ask.app.id, ask.template.group)] += tries
        tally.example = tally.example or ask.name
        return tally

    def node_asked(self, ask: Ask, node: Node) -> None:
        pass

    def node_picked(self, ask: Ask, node: Node) -> None:
        pass

    def searched(self, search: Search, obstacle: Obstacle | None) -> None:
        pass

    def node_cleared(self, ask: Ask, node: Node, victims: list[Ask]) -> None:
        pass
