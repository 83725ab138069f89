"""Benchmarks that time one cycle in which pods wait and none can start.

A benchmark scenario is first run to its end. Then `prepare`, `operate` and `check` are called again and again.
Only `operate`, which runs one more cycle, is timed. The cycle decides nothing, so it can be repeated.
`check` fails unless the cycle did the intended work. It returns `Facts`, which are figures to show beside the time.
"""

from yksched.decisions import Decision
from yksched.engine import CycleLog, Simulation
from yksched.explain import Recorder
from yksched.scheduler import ALL_SHORTCUTS, RETRY_AFTER, WITH_ALL_ATTEMPTS, Ask, Shortcuts
from ykui.bench.operations.base import Facts, Operation, require
from ykui.bench.workload import workload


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
        # What the timed cycle decided. It is None until `operate` has run.
        self._decisions: list[Decision] | None = None

    def prepare(self) -> None:
        self._log = CycleLog()
        self._decisions = None

    def operate(self) -> None:
        recorder = None
        if self._diagnostics:
            recorder = Recorder(self.simulation.scheduler)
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

    Before a `cold` cycle, the scheduler forgets all that its shortcuts remember.
    """

    def __init__(self, name: str, *, cold: bool) -> None:
        super().__init__(name, WITH_ALL_ATTEMPTS)  # No shortcut may skip an attempt at preemption.
        self._cold = cold

    def prepare(self) -> None:
        super().prepare()
        scheduler = self.simulation.scheduler
        scheduler.now += RETRY_AFTER  # The time that an ask must wait between two attempts.
        if self._cold:
            scheduler.forget_shortcuts()

    def check(self) -> Facts:
        now = self.simulation.scheduler.now
        require(all(ask.attempted_at == now for ask in self._waiting), "preemption was not tried")
        require(not any(ask.has_preempted for ask in self._waiting), "a search for victims succeeded")
        return super().check()
