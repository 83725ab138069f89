"""The work that the benchmarks time in this process: whole runs, single cycles and steps back."""

import tracemalloc
from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property
from itertools import cycle
from pathlib import Path

import psutil
from attrs import evolve

from yksched.decisions import Decision, Op
from yksched.engine.cycle_log import CycleLog
from yksched.engine.simulation import Simulation
from yksched.engine.time_machine import END, Goal
from yksched.explain.cycles import Recorder
from yksched.golden import golden_path
from yksched.scenario.model import Scenario
from yksched.scenario.reading import load_scenario
from yksched.scheduler.caches.switches import ALL_SHORTCUTS, WITH_ALL_ATTEMPTS, Shortcuts
from yksched.scheduler.preemption.attempts import RETRY_AFTER
from yksched.scheduler.state.asks import Ask
from yksched.trace import read_trace
from ykui.bench.workloads import digest, recorded_decisions, recorded_digest, workload
from ykui.playback.cursor import Cursor

# Figures about one operation, such as how many pods it placed.
# Over many operations, the largest value is reported if the name begins with max_, and otherwise the mean.
Facts = dict[str, float]


class WrongOutcomeError(Exception):
    """A benchmark did not do the work that it is timed for."""


class Operation(ABC):
    """`prepare`, `operate` and `check` are called in this order, many times. Only `operate` is timed."""

    @abstractmethod
    def prepare(self) -> None: ...

    @abstractmethod
    def operate(self) -> None: ...

    @abstractmethod
    def check(self) -> Facts:
        """Raise WrongOutcomeError unless `operate` really did its work, and return figures about that work."""


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise WrongOutcomeError(complaint)


class Run(Operation):
    """Each operation starts from a new simulation, in which nothing has been submitted.

    With `counting`, the scheduler counts the nodes that it tries. With `metrics`, each cycle is timed and logged.
    """

    simulation: Simulation

    def __init__(self, scenario: Scenario, *, counting: bool = True, metrics: bool = True) -> None:
        self._scenario = scenario
        self._counting = counting
        self._metrics = metrics
        self._log: CycleLog | None = None
        self.decisions: list[Decision] = []

    def prepare(self) -> None:
        self.decisions = []
        self._log = CycleLog() if self._metrics else None
        self.simulation = Simulation(self._scenario, counting=self._counting)

    def operate(self) -> None:
        self.decisions = list(self.simulation.run(self._log))

    def check(self) -> Facts:
        require(self.decisions and self.decisions[-1].op is Op.END, "the run did not reach its end")
        facts: Facts = {"pods": sum(decision.op is Op.ALLOCATE for decision in self.decisions)}
        if self._log:
            facts |= _tried_per_cycle(self._log, self.simulation.cycle)
        # If these stayed in memory, the garbage collector would be slower in the other benchmarks.
        self.decisions = []
        del self.simulation
        return facts


def _tried_per_cycle(log: CycleLog, cycles: int) -> Facts:
    """The mean numbers of apps and of nodes that a cycle tried. One row of the log may stand for many cycles."""
    apps = 0
    nodes = 0
    for index in range(len(log)):
        row = log[index]
        apps += row.apps_tried * row.cycles
        nodes += row.nodes_tried * row.cycles
    return {"apps_tried": apps / cycles, "nodes_tried": nodes / cycles}


class RecordedRun(Run):
    """A run of the benchmark scenario `name`. It must make the decisions that are stored with that scenario."""

    def __init__(self, name: str, *, counting: bool = True, metrics: bool = True) -> None:
        super().__init__(workload(name), counting=counting, metrics=metrics)
        self._expected = recorded_digest(name) if counting else self._digest(recorded_decisions(name))

    def check(self) -> Facts:
        require(self._digest(self.decisions) == self._expected, "the decisions are not the recorded ones")
        return super().check()

    def _digest(self, decisions: Iterable[Decision]) -> str:
        """A checksum of the decisions. A run that does not count nodes is compared without those counts."""
        if self._counting:
            return digest(decisions)
        return digest(decision.replace(nodes_tried=None) for decision in decisions)


class RepeatedRun(Run):
    """A run of any scenario. It must make the decisions of the `golden` or, without one, those of a first run."""

    def __init__(self, scenario: Scenario, golden: Path | None = None) -> None:
        super().__init__(scenario)
        self._expected = read_trace(golden).decisions if golden else list(Simulation(scenario).run())
        self._complaint = f"the decisions are not those of {golden or 'the first run'}"

    @classmethod
    def of_file(cls, scenario: Scenario) -> "RepeatedRun":
        """For a scenario that is as its file has it, and so may have a golden."""
        golden = golden_path(Path(scenario.file), policy=scenario.policy_name)
        return cls(scenario, golden if golden.is_file() else None)

    def check(self) -> Facts:
        require(self.decisions == self._expected, self._complaint)
        require(not self.simulation.endless, "the run would never end, and was stopped")
        return super().check()


class ScaledRun(Run):
    """A run of `throughput-many-apps` with this many tenths of its nodes and apps."""

    def __init__(self, tenths: int) -> None:
        original = workload("throughput-many-apps")
        nodes = tuple(evolve(group, count=group.size * tenths // 10) for group in original.nodes)
        apps = tuple(evolve(group, count=group.size * tenths // 10) for group in original.apps)
        super().__init__(evolve(original, nodes=nodes, apps=apps))

    def check(self) -> Facts:
        facts = super().check()
        require(facts["pods"] == self._scenario.pod_count, "not every pod was placed")
        return facts | {"max_heap_bytes": self._peak_bytes}

    @cached_property
    def _peak_bytes(self) -> int:
        """The most memory that Python's objects take in a run. Measuring it is slow, so it gets a run of its own."""
        tracemalloc.start()
        try:
            list(Simulation(self._scenario).run(CycleLog()))
            _, peak = tracemalloc.get_traced_memory()
            return peak
        finally:
            tracemalloc.stop()


class FailingCycle(Operation):
    """Times a cycle that tries every waiting app, and places nothing.

    The cycle is run directly, so the simulator cannot skip it as idle.
    `name` is a benchmark scenario, in which each app that waits has one pending ask.
    With `diagnostics`, a `Recorder` observes the cycle and notes why each ask fails, as it does for an explanation.
    """

    def __init__(self, name: str, shortcuts: Shortcuts = ALL_SHORTCUTS, *, diagnostics: bool = False) -> None:
        self.simulation = Simulation(workload(name), shortcuts)
        for _ in self.simulation.run():
            pass
        self._diagnostics = diagnostics
        self._waiting: list[Ask] = []
        for app in self.simulation.scheduler.apps.values():
            self._waiting.extend(app.pending)
        self._log = CycleLog()
        self._decisions: list[Decision] | None = None

    def prepare(self) -> None:
        self._log = CycleLog()
        self._decisions = None

    def operate(self) -> None:
        recorder = Recorder(self.simulation.scheduler) if self._diagnostics else None
        self._decisions = self.simulation.run_cycle(self._log, recorder)

    def check(self) -> Facts:
        require(len(self._log) == 1, "the cycle was not run")
        require(self._decisions == [], "the cycle decided something")
        require(self._waiting, "no ask is waiting")
        cycle = self._log[0]
        require(cycle.apps_tried == len(self._waiting), "not every waiting app was tried")
        return {"apps_tried": cycle.apps_tried, "nodes_tried": cycle.nodes_tried}


class VetoCycle(FailingCycle):
    """Times a cycle in which each waiting ask also tries preemption, and fails.

    The simulated clock moves on before each cycle, so that preemption is due again.

    Before a `cold` cycle, the scheduler forgets all that it knows of nodes, visits and searches.
    """

    def __init__(self, name: str, *, cold: bool) -> None:
        super().__init__(name, WITH_ALL_ATTEMPTS)  # No shortcut may skip an attempt at preemption.
        self._cold = cold

    def prepare(self) -> None:
        super().prepare()
        scheduler = self.simulation.scheduler
        scheduler.now += RETRY_AFTER
        if self._cold:
            scheduler.caches.forget_failures()

    def check(self) -> Facts:
        now = self.simulation.scheduler.now
        require(all(ask.attempted_at == now for ask in self._waiting), "preemption was not tried")
        require(not any(ask.has_preempted for ask in self._waiting), "a search for victims succeeded")
        return super().check()


class StepBack(Operation):
    """Times the worst cases in turn: going back from the end, and from just after each checkpoint.

    To go back, the debugger runs the simulation again from an earlier checkpoint.
    These cases run the most again, compared with any other jump to a moment that was already visited.
    """

    def __init__(self, scenario: Path) -> None:
        self._cursor = Cursor(load_scenario(scenario))
        self._cursor.go_to(END)
        time_machine = self._cursor.time_machine
        # The first checkpoint is the start of the run, so it is left out.
        after_checkpoints = [checkpoint.decision_count + 1 for checkpoint in time_machine.checkpoints[1:]]
        self._starts = cycle([len(time_machine.decisions), *after_checkpoints])
        self._start = 0

    def prepare(self) -> None:
        self._start = next(self._starts)
        self._cursor.go_to(Goal("decision_count", self._start))

    def operate(self) -> None:
        self._cursor.step(-1)

    def check(self) -> Facts:
        time_machine = self._cursor.time_machine
        target = self._start - 1
        require(self._cursor.shown == target, "the step did not end on the decision before")
        require(time_machine.simulation.tick == time_machine.ticks[target - 1], "the simulation did not go back")
        return {"max_rss_bytes": psutil.Process().memory_info().rss}
