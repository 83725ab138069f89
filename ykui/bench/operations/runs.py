"""Benchmarks that time a whole run of the simulator, from submitting the first app to the end.

`prepare`, `operate` and `check` are called in this order for each timing, and only `operate` is timed.
So reading the scenario and building the simulation are not part of the time.
`check` fails unless the run did the intended work. It returns `Facts`, which are figures to show beside the time.
"""

import tracemalloc
from collections.abc import Iterable
from functools import cached_property

from attrs import evolve

from yksched.decisions import Decision, Op
from yksched.engine import CycleLog, Simulation
from yksched.scenario import Scenario
from ykui.bench.operations.base import Facts, Operation, require
from ykui.bench.workload import digest, recorded_decisions, recorded_digest, workload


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
        if self._metrics:
            self._log = CycleLog()
        self.simulation = Simulation(self._scenario, counting=self._counting)

    def operate(self) -> None:
        self.decisions = list(self.simulation.run(self._log))

    def check(self) -> Facts:
        require(self.decisions and self.decisions[-1].op is Op.END, "the run did not reach its end")
        facts: Facts = {"pods": sum(decision.op is Op.ALLOCATE for decision in self.decisions)}  # The pods placed.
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
        if counting:
            self._expected = recorded_digest(name)
        else:
            self._expected = self._digest(recorded_decisions(name))

    def check(self) -> Facts:
        require(self._digest(self.decisions) == self._expected, "the decisions are not the recorded ones")
        return super().check()

    def _digest(self, decisions: Iterable[Decision]) -> str:
        """A checksum of the decisions. A run that does not count nodes is compared without those counts."""
        if self._counting:
            return digest(decisions)
        return digest(evolve(decision, nodes_tried=None) for decision in decisions)


class ScaledRun(Run):
    """A run of the scenario `throughput-many-apps` at another size.

    The numbers of its nodes and apps are multiplied by `tenths` / 10. So 30 makes it three times as large.
    """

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
