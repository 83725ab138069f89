"""Whole runs, from submitting the first app to the end line."""

import tracemalloc
from collections.abc import Iterable
from functools import cached_property
from hashlib import sha256

from attrs import evolve

from yksched.decisions import Decision, Op
from yksched.engine.cycle_log import CycleLog
from yksched.engine.simulation import Simulation
from yksched.scenario.model import Scenario
from yksched.trace.files import read_trace
from yksched.trace.lines import to_line
from ykui.bench.trials.base import WORKLOADS, Facts, Trial, require, workload


class Run(Trial):
    """Each operation starts from a new simulation, in which nothing has been submitted."""

    simulation: Simulation

    def __init__(self, scenario: Scenario, *, counting: bool = True, metrics: bool = True) -> None:
        self._scenario, self._counting, self._metrics = scenario, counting, metrics
        self.decisions: list[Decision] = []
        self._log: CycleLog | None = None

    def prepare(self) -> None:
        self.decisions, self._log = [], CycleLog() if self._metrics else None
        self.simulation = Simulation(self._scenario, counting=self._counting)

    def operate(self) -> None:
        self.decisions = list(self.simulation.run(self._log))

    def check(self) -> Facts:
        require(self.decisions and self.decisions[-1].op is Op.END, "the run did not reach its end")
        facts: Facts = {"pods": sum(decision.op is Op.ALLOCATE for decision in self.decisions)}
        rows = [self._log[index] for index in range(len(self._log))] if self._log else []
        for name in ("apps_tried", "nodes_tried") if rows else ():
            facts[name] = sum(getattr(row, name) * row.cycles for row in rows) / self.simulation.cycle
        self.decisions = []  # Or they would weigh on the collector in other benchmarks.
        del self.simulation
        return facts


class RecordedRun(Run):
    """It must write the real scheduler's trace."""

    def __init__(self, name: str, *, counting: bool = True, metrics: bool = True) -> None:
        super().__init__(workload(name), counting=counting, metrics=metrics)
        self._recorded = self._digest(read_trace(WORKLOADS / f"{name}.jsonl.gz").decisions)

    def _digest(self, decisions: Iterable[Decision]) -> bytes:
        lines = decisions if self._counting else (evolve(each, nodes_tried=None) for each in decisions)
        return sha256("".join(map(to_line, lines)).encode()).digest()

    def check(self) -> Facts:
        require(self._digest(self.decisions) == self._recorded, "the trace is not the real scheduler's")
        return super().check()


class ScaledRun(Run):
    """The many-apps workload with so many tenths of its nodes and apps."""

    def __init__(self, tenths: int) -> None:
        base = workload("throughput-many-apps")
        nodes = tuple(evolve(group, count=group.size * tenths // 10) for group in base.nodes)
        apps = tuple(evolve(app, count=app.size * tenths // 10) for app in base.apps)
        super().__init__(evolve(base, nodes=nodes, apps=apps))

    @cached_property
    def _peak_bytes(self) -> int:
        tracemalloc.start()
        try:
            list(Simulation(self._scenario).run(CycleLog()))
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    def check(self) -> Facts:
        facts = super().check()
        require(facts["pods"] == self._scenario.pod_count, "not every pod was placed")
        return facts | {"max_heap_bytes": self._peak_bytes}
