"""A run that can be moved through in both directions. Going back restores a checkpoint and replays from it."""

import math
from array import array
from collections.abc import Callable
from time import perf_counter
from typing import Literal

from attrs import frozen

from yksched.cluster.waits import PodStart, pod_start
from yksched.decisions import Decision, Op
from yksched.engine.checkpoints import Checkpoint, thinned
from yksched.engine.controllers import CYCLE_INTERVAL
from yksched.engine.cycle_log import CycleLog
from yksched.engine.simulation import Simulation
from yksched.scenario.model import Scenario
from yksched.scheduler.caches.switches import WITH_ALL_ATTEMPTS
from yksched.scheduler.state.asks import NEVER

# The gap is the work between two checkpoints. A short one makes going back quick, and a long one going forward.
# These are seconds of this machine. They decide where checkpoints fall, and nothing about the run.
_SHORTEST_GAP = 0.02
_LONGEST_GAP = 0.5
_COPY_COST = 2e-6  # Of one pod. A node or an app costs as much as several pods.
_PODS_PER_NODE = 3
_PODS_PER_APP = 10
# The gap, as a multiple of the time that one copy takes. The least multiple holds even beyond `_LONGEST_GAP`.
_USUAL_WORK_PER_COPY = 4.5
_LEAST_WORK_PER_COPY = 2.5
_WORK_PER_COPY_IN_A_HURRY = 12
# In a long run, the gap grows with the work that has been done, so that copies cost little time and memory.
_WORK_OF_A_SHORT_RUN = 2.5
_GAP_AS_SHARE_OF_FURTHER_WORK = 0.025
_LONGEST_GAP_FOR_LENGTH = 0.3

_ALLOCATE = Op.ALLOCATE  # Looking up a member of an enum is slow.


@frozen
class Goal:
    """A moment of a run.

    For `now`, it is the last moment at or before that time.
    For the other measures, it is the first moment at which the simulation has counted so many.
    """

    measure: Literal["tick", "cycle", "decision_count", "now"]
    value: int

    def lies_ahead_of(self, place: Checkpoint | Simulation) -> bool:
        """Whether the goal can be reached from this place without going back."""
        reached: int = getattr(place, self.measure)
        if self.measure in ("tick", "now"):
            return reached <= self.value
        # Several moments have the same count of cycles or decisions, and the place may not be the first of them.
        return reached < self.value

    def cycles_to_go(self, simulation: Simulation) -> int:
        """How many idle cycles the next step may skip without passing the goal. It is 0 at the goal."""
        if simulation.finished:
            return 0
        if self.measure == "now":
            if simulation.next_time() > self.value:
                return 0
            return max(1, self.value // CYCLE_INTERVAL - simulation.now // CYCLE_INTERVAL)
        distance: int = self.value - getattr(simulation, self.measure)
        if distance <= 0:
            return 0
        return NEVER if self.measure == "decision_count" else distance  # Idle cycles decide nothing.


END = Goal("tick", NEVER)


class TimeMachine:
    """A simulation, with all that it has decided and the checkpoints to go back to.

    `simulation` is where the run stands now. A seek may close it and put another in its place, so do not keep it.
    `decisions`, `ticks`, `starts` and `log` reach as far as the run has ever been.
    With `checkpoints=False` only the start is copied, so going back replays from there.
    """

    def __init__(self, scenario: Scenario, *, checkpoints: bool = True) -> None:
        # To explain a run, no attempt at preemption may be skipped, even one that cannot succeed.
        self.simulation = Simulation(scenario, WITH_ALL_ATTEMPTS)
        self.decisions: list[Decision] = []
        self.ticks = array("q")  # For each decision, the tick of the step that made it.
        self.starts: list[PodStart | None] = []  # For each decision, the pod that it starts, if any.
        self.log = CycleLog()
        self.furthest_tick = 0
        self.furthest_time = 0
        self.checkpoints = [Checkpoint.of(self.simulation)]
        # A caller may add these, to make certain seeks quick. A seek or a fork uses a spare up.
        self.extra_checkpoints: list[Checkpoint] = []
        self.spares: list[Simulation] = []
        self.is_in_a_hurry = False  # Going forward matters more for now, so a large run is copied less often.
        self._has_hurried = False
        self._work_before_checkpoint = 0.0
        self._work_since_checkpoint = 0.0
        self._gap = _SHORTEST_GAP if checkpoints else math.inf

    @property
    def has_long_gaps(self) -> bool:
        """Whether its checkpoints have been spread out, because the run is long or was played in a hurry."""
        return self._has_hurried or self._is_long

    @property
    def _is_long(self) -> bool:
        return self._gap_for_length() > 2 * _SHORTEST_GAP

    @property
    def is_slow_to_replay(self) -> bool:
        """Whether the run is so large or so long that a replay from a checkpoint can be noticed."""
        return self._gap > _SHORTEST_GAP

    def step(self, most: int = NEVER) -> list[Decision]:
        """Take one step, which skips at `most` so many idle cycles."""
        return self.step_ahead(self.simulation, most)

    def step_ahead(self, simulation: Simulation, most: int = NEVER) -> list[Decision]:
        """Step any copy of the run. If no copy has been that far, keep its decisions and perhaps a checkpoint."""
        skipped_before = simulation.skipped
        began = perf_counter()
        decisions = simulation.step(self.log, most)
        if simulation.tick > self.furthest_tick:
            self._remember(simulation, decisions)
            if simulation.skipped == skipped_before:  # Idle cycles earn no checkpoint, however slowly they are played.
                self._work_since_checkpoint += perf_counter() - began
            if self._work_since_checkpoint > self._gap:
                self._consider_checkpoint(simulation)
        return decisions

    def seek(self, goal: Goal, keep_going: Callable[[], bool] = lambda: True) -> bool:
        """Move to the goal, and return True. If `keep_going` says to stop, stay at that place and return False."""
        checkpoint_is_nearer = self.simulation.tick < self._checkpoint_before(goal).tick
        if checkpoint_is_nearer or not goal.lies_ahead_of(self.simulation):
            left_behind = self.simulation
            self.simulation = self._copy_before(goal)
            left_behind.close()
        while most := goal.cycles_to_go(self.simulation):
            if not keep_going():
                return False
            self.step_ahead(self.simulation, most)
        return True

    def run_due_actions(self) -> None:
        """Go on up to the next cycle. At the start of an imported scenario, that gives the imported state."""
        while self.simulation.action_due:
            self.step()

    def fork(self, goal: Goal) -> Simulation:
        """A copy of the run at another moment. The caller should `close` it."""
        simulation = self._copy_before(goal)
        while most := goal.cycles_to_go(simulation):
            simulation.step(None, most)
        return simulation

    def just_before(self, index: int) -> Goal:
        """The moment just before the step that made `decisions[index]`."""
        return Goal("tick", self.ticks[index] - 1)

    def restore_before(self, goal: Goal) -> Simulation:
        """A new copy of the run, at the latest checkpoint from which the goal can be reached."""
        return self._checkpoint_before(goal).restore()

    def spares_for(self, goal: Goal) -> list[Simulation]:
        """The spares that can reach the goal, and are at least as near to it as any checkpoint."""
        checkpoint = self._checkpoint_before(goal)
        return [spare for spare in self.spares if spare.tick >= checkpoint.tick and goal.lies_ahead_of(spare)]

    def keep_spares_for(self, goal: Goal) -> None:
        """Close and drop the spares that are of no use for this goal."""
        useful = self.spares_for(goal)
        for spare in self.spares:
            if spare not in useful:
                spare.close()
        self.spares = useful

    def _copy_before(self, goal: Goal) -> Simulation:
        spares = self.spares_for(goal)
        if not spares:
            return self.restore_before(goal)
        nearest = max(spares, key=lambda spare: spare.tick)
        self.spares.remove(nearest)
        return nearest

    def _checkpoint_before(self, goal: Goal) -> Checkpoint:
        usable = filter(goal.lies_ahead_of, self.checkpoints + self.extra_checkpoints)
        return max(usable, key=lambda checkpoint: checkpoint.tick, default=self.checkpoints[0])

    def _remember(self, simulation: Simulation, decisions: list[Decision]) -> None:
        self.furthest_tick = simulation.tick
        now = self.furthest_time = simulation.scheduler.now
        for decision in decisions:
            start = pod_start(simulation.workload, decision.subject, now) if decision.op is _ALLOCATE else None
            self.decisions.append(decision)
            self.ticks.append(simulation.tick)
            self.starts.append(start)

    def _consider_checkpoint(self, simulation: Simulation) -> None:
        """Work out the gap for the run's present size, and take a checkpoint if that much work has been done."""
        copy_time = _seconds_to_copy(simulation)
        usual_gap = min(_USUAL_WORK_PER_COPY * copy_time, _LONGEST_GAP)
        self._gap = max(_SHORTEST_GAP, usual_gap, _LEAST_WORK_PER_COPY * copy_time, self._gap_for_length())
        if self.is_in_a_hurry and _WORK_PER_COPY_IN_A_HURRY * copy_time > max(self._gap, _LONGEST_GAP_FOR_LENGTH):
            self._gap = _WORK_PER_COPY_IN_A_HURRY * copy_time
            self._has_hurried = True
        if self._work_since_checkpoint > self._gap:
            self._work_before_checkpoint += self._work_since_checkpoint
            self._work_since_checkpoint = 0.0
            checkpoint = Checkpoint.of(simulation, self._work_before_checkpoint)
            if self._is_long:
                checkpoint = checkpoint.compressed()
            self.checkpoints = thinned([*self.checkpoints, checkpoint])

    def _gap_for_length(self) -> float:
        """The least gap for a run of this length. It is negative while the run is short."""
        further_work = self._work_before_checkpoint - _WORK_OF_A_SHORT_RUN
        return min(_GAP_AS_SHARE_OF_FURTHER_WORK * further_work, _LONGEST_GAP_FOR_LENGTH)


def _seconds_to_copy(simulation: Simulation) -> float:
    workload = simulation.workload
    nodes = len(simulation.scheduler.nodes.by_name)
    return _COPY_COST * (len(workload.pods) + _PODS_PER_NODE * nodes + _PODS_PER_APP * len(workload.active_jobs))
