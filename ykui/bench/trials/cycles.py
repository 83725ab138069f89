"""Single failing cycles on the final state of a workload."""

from collections import deque

from yksched.decisions import Decision
from yksched.engine.cycle_log import CycleLog
from yksched.engine.simulation import Simulation
from yksched.explain.recorder import Recorder
from yksched.scheduler.preemption.attempts import RETRY_AFTER
from yksched.scheduler.shortcuts.switches import ALL_SHORTCUTS, Shortcuts
from ykui.bench.trials.base import Facts, Trial, require, workload


class FailingCycle(Trial):
    """The cycle is run directly, so it cannot be skipped as idle."""

    def __init__(self, name: str, shortcuts: Shortcuts = ALL_SHORTCUTS, *, diagnostics: bool = False) -> None:
        self.simulation = Simulation(workload(name), shortcuts)
        deque(self.simulation.run(), maxlen=0)
        self._diagnostics = diagnostics
        self._waiting = [ask for app in self.simulation.scheduler.apps.values() for ask in app.pending]
        self._log = CycleLog()
        self._lines: list[Decision] | None = None

    def prepare(self) -> None:
        self._log, self._lines = CycleLog(), None

    def operate(self) -> None:
        simulation = self.simulation
        self._lines = simulation.run_cycle(self._log, Recorder(simulation.scheduler) if self._diagnostics else None)

    def check(self) -> Facts:
        require(self._lines == [] and len(self._log) == 1, "the cycle was not run, or decided something")
        row = self._log[0]
        require(row.apps_tried == len(self._waiting) > 0, "not every waiting app was tried")
        return {"apps_tried": row.apps_tried, "nodes_tried": row.nodes_tried}


class VetoCycle(FailingCycle):
    """The clock moves on before each cycle, so that preemption is due again."""

    def __init__(self, name: str, *, cold: bool) -> None:
        super().__init__(name)
        self._cold = cold

    def prepare(self) -> None:
        super().prepare()
        scheduler = self.simulation.scheduler
        scheduler.now += RETRY_AFTER
        if self._cold:
            scheduler.forget_shortcuts()

    def check(self) -> Facts:
        scheduler = self.simulation.scheduler
        require(all(ask.attempted_at == scheduler.now for ask in self._waiting), "preemption was not tried")
        require(not any(ask.has_preempted for ask in self._waiting), "a search for victims succeeded")
        return super().check()
