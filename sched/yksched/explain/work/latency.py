"""How long cycles take under the plain rules, in this thread's CPU time, and on what the time is spent.

A run's own times say nothing about that, because its caches skip the very work that the tried counts count.
These are still ykui's times on this machine. They show how the algorithm's cost grows, and are not YuniKorn's.
"""

import gc
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from enum import StrEnum, auto
from statistics import StatisticsError, correlation, median_low
from time import thread_time_ns
from typing import NamedTuple

from attrs import evolve

from yksched.engine.cycle_log import CycleRow
from yksched.engine.simulation import Simulation
from yksched.engine.time_machine import TimeMachine
from yksched.explain.work.sampling import Sampler, Survey, evenly, run_next_cycle, sample_size
from yksched.explain.work.totals import WorkIndex
from yksched.scheduler.caches.switches import PLAIN, Shortcuts
from yksched.scheduler.cycle import Pass
from yksched.scheduler.gates import Gate
from yksched.scheduler.preemption.search import Obstacle, Search
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.nodes import Node
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler

_FEWEST_TO_CORRELATE = 5
_CLEARLY_BETTER = 0.1
_LAPS_TO_CALIBRATE = 9
_MOST_TRIES_PER_TIMING = 200_000  # Of heavier cycles fewer are timed, since each try takes its time here.
# YuniKorn keeps its nodes sorted, and sorts queues and apps in each cycle. That sorting is timed on its own.
_TIMED_RULES = evolve(PLAIN, keep_order=True)


class Phase(StrEnum):
    SORTING = auto()
    CHECKS = auto()  # Going through the apps and their pods, with their gates.
    NODES = auto()
    RESERVING = auto()  # Choosing the node to reserve.
    PREEMPTION = auto()


class Timing(NamedTuple):
    """One cycle, up to its decision. Carrying that out is not timed."""

    cycle: int
    apps: int
    nodes: int
    phases: Mapping[Phase, int]  # Nanoseconds.

    @property
    def ns(self) -> int:
        return sum(self.phases.values())


class Latency(NamedTuple):
    cycles: range
    timings: tuple[Timing, ...]  # Of a sample of the log's rows, so an idle stretch is timed at most once.

    @property
    def best_count(self) -> str:
        """The field of the timings to plot their time against: nodes, unless it follows apps clearly better."""
        with_nodes, with_apps = self.correlation_with("nodes"), self.correlation_with("apps")
        return "apps" if (with_apps or 0) > (with_nodes or 0) + _CLEARLY_BETTER else "nodes"

    def correlation_with(self, count: str) -> float | None:
        """Pearson's r. None if there are too few timings, or if the count never varies."""
        if len(self.timings) < _FEWEST_TO_CORRELATE:
            return None
        try:
            return correlation([getattr(each, count) for each in self.timings], [each.ns for each in self.timings])
        except StatisticsError:
            return None

    def shares(self) -> dict[Phase, float]:
        """Of the time of all timings, the largest first."""
        spent = {phase: sum(each.phases[phase] for each in self.timings) for phase in Phase}
        whole = sum(spent.values())
        return {phase: ns / whole for phase, ns in sorted(spent.items(), key=lambda item: -item[1]) if ns}


class LatencySurvey(Survey[Latency]):
    def __init__(self, time_machine: TimeMachine, index: WorkIndex) -> None:
        self.sampler = Sampler(time_machine, time_next_cycle)
        self._index = index

    def of(self, cycles: range, *, rough: bool = False) -> Iterator[Latency | None]:
        size = sample_size(rough)
        sample = self._sample(cycles, size)
        tries = sum(row.apps_tried + row.nodes_tried for row in sample.values())
        most_tries = size * _MOST_TRIES_PER_TIMING
        if tries > most_tries:
            sample = self._sample(cycles, max(_FEWEST_TO_CORRELATE, size * most_tries // tries))
        if not rough:
            self.sampler.keep_only(sample)
        yield from self.sampler.visit(sample)
        phases = self.sampler.findings
        timings = tuple(Timing(cycle, row.apps_tried, row.nodes_tried, phases[cycle]) for cycle, row in sample.items())
        yield Latency(cycles, timings)

    def _sample(self, cycles: range, size: int) -> dict[int, CycleRow]:
        rows = map(self._index.log.__getitem__, evenly(self._index.rows_of(cycles), size))
        return {max(row.first, cycles.start): row for row in rows if row.apps_tried or row.nodes_tried}


def time_next_cycle(simulation: Simulation, check: Callable[[], None] = lambda: None) -> dict[Phase, int]:
    """Run the next cycle of a copy of a run under the plain rules. Returns the nanoseconds of each phase."""
    stopwatch = _Stopwatch(simulation.scheduler, check)
    with _plain_rules(simulation.scheduler):
        run_next_cycle(simulation, stopwatch)
    return stopwatch.phases()


@contextmanager
def _plain_rules(scheduler: Scheduler) -> Iterator[None]:
    """A garbage collection would be timed too, so there is none."""
    own, collects = scheduler.shortcuts, gc.isenabled()
    _take_shortcuts(scheduler, _TIMED_RULES)
    for app in scheduler.apps.values():
        scheduler.ledgers.leave_account(app)
    gc.disable()
    try:
        yield
    finally:
        if collects:
            gc.enable()
        _take_shortcuts(scheduler, own)


def _take_shortcuts(scheduler: Scheduler, shortcuts: Shortcuts) -> None:
    scheduler.shortcuts = scheduler.caches.shortcuts = shortcuts
    scheduler.caches.reset()


class _Stopwatch:
    """The `Observer` of one cycle. Each call ends a lap, and says what that lap was spent on."""

    def __init__(self, scheduler: Scheduler, check: Callable[[], None]) -> None:
        self._scheduler = scheduler
        self._check = check
        self._spent = dict.fromkeys(Phase, 0)
        self._lap_began = 0  # It stays 0 until the cycle's first visit.
        self._own_cost = 0  # Of a lap. Reading the clock takes as long as trying a node or two.

    def phases(self) -> dict[Phase, int]:
        return {phase: max(0, ns) for phase, ns in self._spent.items()}

    def _lap(self, phase: Phase) -> None:
        self._check()
        now = thread_time_ns()
        self._spent[phase] += now - self._lap_began - self._own_cost
        self._lap_began = now

    def _start(self) -> None:
        empty_laps = []
        for _ in range(_LAPS_TO_CALIBRATE):
            began = self._lap_began
            self._lap(Phase.SORTING)
            empty_laps.append(self._lap_began - began)
        self._own_cost = median_low(empty_laps)
        self._spent[Phase.SORTING] = 0

    def leaf_visited(self, during: Pass, leaf: Queue) -> None:
        if self._lap_began:
            self._lap(Phase.CHECKS)
            return
        self._start()
        # The cycle has its own list of the leaves, and sorting again gives each the order that it has.
        root = self._scheduler.root
        for queue in root.subtree():
            queue.sort_afresh()
        root.busy_leaves()
        self._lap(Phase.SORTING)

    def app_visited(self, app: App, gate: Gate | None) -> None:
        if gate:  # Otherwise its first ask ends the lap.
            self._lap(Phase.CHECKS)

    def ask_visited(self, ask: Ask, gate: Gate | None) -> None:
        self._lap(Phase.CHECKS)

    def node_asked(self, ask: Ask, node: Node) -> None:
        pass

    def nodes_walked(self, ask: Ask, index: int, tried: int) -> None:
        self._lap(Phase.NODES if tried else Phase.CHECKS)

    def node_picked(self, ask: Ask, node: Node) -> None:
        self._lap(Phase.RESERVING)

    def searched(self, search: Search, obstacle: Obstacle | None) -> None:
        self._lap(Phase.PREEMPTION)

    def node_cleared(self, ask: Ask, node: Node, victims: list[Ask]) -> None:
        self._lap(Phase.PREEMPTION)
