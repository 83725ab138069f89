"""A run that can be moved through in both directions: going back restores a checkpoint and replays."""

from __future__ import annotations

from array import array
from collections.abc import Callable
from time import perf_counter
from typing import Literal

from attrs import frozen

from yksched.cluster.waits import wait_until
from yksched.decisions import Decision, Op
from yksched.engine.checkpoints import Checkpoint, thinned
from yksched.engine.cycle_log import CycleLog
from yksched.engine.simulation import CYCLE_INTERVAL, Simulation
from yksched.scenario.model import Scenario
from yksched.scheduler.state.asks import NEVER

# Seconds of this machine. They decide where checkpoints fall, and nothing about the run.
_SHORTEST_GAP = 0.02
_LONGEST_GAP = 0.5
_COPY_COST = 2e-6  # For each pod; a node or an app counts as several.


@frozen
class Goal:
    """The first moment with so many ticks, cycles or decisions `written`; or the last at or before a time, `now`."""

    measure: Literal["tick", "cycle", "decision_count", "now"]
    value: int

    def lies_ahead_of(self, place: Checkpoint | Simulation) -> bool:
        at: int = getattr(place, self.measure)
        return at <= self.value if self.measure in ("tick", "now") else at < self.value

    def cycles_to_go(self, simulation: Simulation) -> int:
        """How many idle cycles may be skipped at once; 0 at the goal."""
        if simulation.finished:
            return 0
        if self.measure == "now":
            whole_cycles = self.value // CYCLE_INTERVAL - simulation.now // CYCLE_INTERVAL
            return max(1, whole_cycles) if simulation.next_time() <= self.value else 0
        distance: int = max(0, self.value - getattr(simulation, self.measure))
        return NEVER if distance and self.measure == "decision_count" else distance


END = Goal("tick", NEVER)
_ALLOCATE = Op.ALLOCATE


class History:
    """`decisions` and `log` reach as far as the run has ever been; `simulation` is where it is now."""

    def __init__(self, scenario: Scenario, *, checkpoints: bool = True) -> None:
        self.simulation = Simulation(scenario)
        self.decisions: list[Decision] = []
        self.ticks = array("q")  # Of the step that wrote each decision.
        self.waits: list[int | None] = []  # For each decision that starts a real pod, how long that waited.
        self.log = CycleLog()
        self.furthest_tick = 0
        self.furthest_time = 0
        self.checkpoints = [Checkpoint.of(self.simulation)]
        self._work = 0.0  # Since the last checkpoint.
        self._gap = _SHORTEST_GAP if checkpoints else float("inf")

    def step(self, most: int = NEVER) -> list[Decision]:
        simulation = self.simulation
        began, skipped = perf_counter(), simulation.skipped
        lines = simulation.step(self.log, most)
        if simulation.tick > self.furthest_tick:
            self.furthest_tick, self.furthest_time = simulation.tick, simulation.scheduler.now
            workload = simulation.workload
            for line in lines:
                ask = workload.pods[line.subject] if line.op is _ALLOCATE else None
                self.decisions.append(line)
                self.ticks.append(simulation.tick)
                self.waits.append(wait_until(workload, ask, self.furthest_time) if ask else None)
            if simulation.skipped == skipped:  # Idling, however slowly it is played, earns no checkpoint.
                self._work += perf_counter() - began
            if self._work > self._gap:
                self._consider_checkpoint()
        return lines

    def seek(self, goal: Goal, keep_going: Callable[[], bool] = lambda: True) -> bool:
        """Returns False, and stays where it has got to, if `keep_going` says to stop."""
        checkpoint = self._checkpoint_before(goal)
        if not goal.lies_ahead_of(self.simulation) or self.simulation.tick < checkpoint.tick:
            self.simulation = checkpoint.restore()
        while most := goal.cycles_to_go(self.simulation):
            if not keep_going():
                return False
            self.step(most)
        return True

    def run_due_actions(self) -> None:
        """Up to the next cycle. At the start of an imported scenario, that is the state which was imported."""
        while self.simulation.action_due:
            self.step()

    def fork(self, goal: Goal) -> Simulation:
        """A copy of the run at another moment. This one stays as it is."""
        simulation = self._checkpoint_before(goal).restore()
        while most := goal.cycles_to_go(simulation):
            simulation.step(None, most)
        return simulation

    def _checkpoint_before(self, goal: Goal) -> Checkpoint:
        return next((each for each in reversed(self.checkpoints) if goal.lies_ahead_of(each)), self.checkpoints[0])

    def _consider_checkpoint(self) -> None:
        """Copying should take a small share of the run, yet leave little to replay."""
        workload = self.simulation.workload
        cost = _COPY_COST * (len(workload.pods) + 3 * len(workload.scheduler.nodes.by_name) + 10 * len(workload.jobs))
        self._gap = max(_SHORTEST_GAP, min(4.5 * cost, _LONGEST_GAP), 2.5 * cost)
        if self._work > self._gap:
            self.checkpoints = thinned([*self.checkpoints, Checkpoint.of(self.simulation)])
            self._work = 0.0
