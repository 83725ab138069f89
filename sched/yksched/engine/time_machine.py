"""A run that can be moved through in both directions. Going back restores a checkpoint and replays from it."""

from __future__ import annotations

import gc
import io
import math
import pickle
import zlib
from array import array
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any, Literal
from weakref import finalize

from attrs import evolve, frozen

from yksched.cluster.waits import PodStart, pod_start
from yksched.config.model import Config, RuleConfig, Settings
from yksched.config.properties import Properties
from yksched.constraints import Constraints
from yksched.decisions import Decision, Op
from yksched.engine.controllers import CYCLE_INTERVAL
from yksched.engine.cycle_log import CycleLog
from yksched.engine.simulation import Simulation
from yksched.files import MIB
from yksched.rules.releases import Rules
from yksched.scenario.model import AppGroup, NodeGroup, PodGroup, Scenario
from yksched.scheduler.admission import Admission
from yksched.scheduler.caches.memos import AppMemo, LeafMemo
from yksched.scheduler.caches.switches import WITH_ALL_ATTEMPTS
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import NEVER
from yksched.scheduler.state.queues import Queue
from yksched.sharing import Shared

# WAS engine.disposal
# Frees a copy of a run as soon as nobody uses it, without the garbage collector.
#
# Queues, apps and pods point at each other, so only the collector could free them, and it stops every thread meanwhile.
# Each step back needs a new copy. `History` calls `free_when_unused` for each, so the old ones cause no such pauses.


def free_when_unused(simulation: Simulation) -> None:
    """Have Python empty the run's apps and queues when nothing refers to its scheduler any longer.

    So whoever keeps an app or a queue must keep the scheduler too.
    """
    scheduler = simulation.scheduler
    # A remembered search points back at the scheduler, and would keep it alive. Neither call is needed at exit.
    finalize(simulation, lambda: scheduler.searches.forget()).atexit = False
    finalize(scheduler, _cut_links, scheduler.apps, scheduler.root).atexit = False


def _cut_links(apps: dict[str, App], root: Queue) -> None:
    """Drop most of the links that lead in a circle. The collector deals with the few that remain."""
    for app in apps.values():
        app.asks.clear()
        app.pending.clear()
        app.reservations.clear()
        app.placeholders.clear()
        app.ask_list.forget_all()
        if app.account is not None:
            app.account.apps.clear()
        app.memo = AppMemo()
    for queue in root.subtree():
        queue.apps.clear()
        queue.waiting.clear()
        queue.reserving.clear()
        queue.gangs.clear()
        queue.memo = LeafMemo()


# WAS engine.checkpoints
# Copies of a simulation's state, kept within a bound on memory.
#
# `Checkpoint.of` makes a copy, and `restore` gives a new simulation that goes on from there, as often as is wanted.
# `History` uses checkpoints to go back, and `explain` uses them to try things without changing the run.

MAX_CHECKPOINT_BYTES = 128 * MIB
_BYTES_PER_LISTED_JOB = 8  # A job that is not active is shared, but each checkpoint has its own list of jobs.

# Objects of these types never change, so all copies share them.
_SHARED_TYPES = (Scenario, AppGroup, NodeGroup, PodGroup, Constraints, Config, RuleConfig, Settings, Properties)
_SHARED_TYPES_OF_A_RUN = (Rules, Admission, Shared)


@frozen
class Checkpoint:
    """A pickled simulation, and the place in the run at which it was taken."""

    tick: int
    cycle: int
    decision_count: int
    now: int
    data: bytes
    shared: list[object]  # Objects that are not copied. The pickle names them by their index.
    job_count: int = 0  # Only for `size`.
    work: float = 0.0  # How many seconds this machine took to get here from the start.
    is_compressed: bool = False

    @classmethod
    def of(cls, simulation: Simulation, work: float = 0.0) -> Checkpoint:
        """Copy the simulation as it stands. `work` is how many seconds it took to get there."""
        shared: list[object] = []

        def by_reference(value: object) -> Any:
            """Pickle calls this for each shared object, and stores the call `_shared_object(index)` in its place."""
            shared.append(value)
            return _shared_object, (len(shared) - 1,)

        stream = io.BytesIO()
        pickler = pickle.Pickler(stream, pickle.HIGHEST_PROTOCOL)
        pickler.dispatch_table = dict.fromkeys(_SHARED_TYPES + _SHARED_TYPES_OF_A_RUN, by_reference)
        with _garbage_collector_paused():
            pickler.dump(simulation)
            pickler.clear_memo()  # It holds many short-lived objects, which would start a collection.
        return cls(
            tick=simulation.tick,
            cycle=simulation.cycle,
            decision_count=simulation.decision_count,
            now=simulation.now,
            data=stream.getvalue(),
            shared=shared,
            job_count=len(simulation.workload.jobs),
            work=work,
        )

    @property
    def size(self) -> int:
        """About how many bytes it keeps in memory."""
        return len(self.data) + _BYTES_PER_LISTED_JOB * self.job_count

    def compressed(self) -> Checkpoint:
        """The same checkpoint in a fraction of the memory."""
        return evolve(self, data=zlib.compress(self.data, level=zlib.Z_BEST_SPEED), is_compressed=True)

    def restore(self) -> Simulation:
        """A new simulation that stands where the copy was taken."""
        with _garbage_collector_paused():
            simulation: Simulation = _Restorer(self).load()
        return simulation


def thinned(checkpoints: list[Checkpoint], limit: int = MAX_CHECKPOINT_BYTES) -> list[Checkpoint]:
    """The checkpoints that fit in `limit` bytes. The first always stays.

    While they are over the limit, the one that leaves the shortest gap is dropped.
    """
    kept = list(checkpoints)
    excess = sum(each.size for each in kept) - limit
    while excess > 0 and len(kept) > 1:
        excess -= kept.pop(_least_needed(kept)).size
    return kept


def _least_needed(checkpoints: list[Checkpoint]) -> int:
    """The index of the checkpoint whose neighbours are nearest to each other. Of only two, it is the second."""
    last = len(checkpoints) - 1

    def gap_without(index: int) -> float:
        return checkpoints[index + 1].work - checkpoints[index - 1].work

    return min(range(1, last), key=gap_without, default=last)


def _shared_object(index: int) -> object:
    raise AssertionError("This is only a name in the pickle. The restorer puts a look-up in its place.")


class _Restorer(pickle.Unpickler):
    """Reads a checkpoint's pickle, and puts the shared objects back in."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        data = checkpoint.data
        if checkpoint.is_compressed:
            data = zlib.decompress(data)
        super().__init__(io.BytesIO(data))
        self._shared = checkpoint.shared

    def find_class(self, module: str, name: str) -> Any:
        if name == _shared_object.__name__:
            return self._shared.__getitem__
        return super().find_class(module, name)


@contextmanager
def _garbage_collector_paused() -> Iterator[None]:
    """Copying makes no garbage, but it makes so many objects that the collector would triple its time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


# WAS engine.history
# A run that can be moved through in both directions. Going back restores a checkpoint and replays from it.
#
# The debugger's cursor moves a `History`, and `explain` uses one to replay a past decision.
# A *gap* is the work between two checkpoints, in seconds of this machine. A short gap makes going back quick, and a
# long
# one makes going forward cheap.

# These are seconds of this machine. They decide where checkpoints fall, and nothing about the run.
_SHORTEST_GAP = 0.02
_LONGEST_GAP = 0.5
_COPY_COST = 2e-6  # The time to copy one pod.
# A node or an app takes as long to copy as several pods.
_PODS_PER_NODE = 3
_PODS_PER_APP = 10
# The gap, as a multiple of the time that one copy takes. The least multiple holds even beyond `_LONGEST_GAP`.
_USUAL_WORK_PER_COPY = 4.5
_LEAST_WORK_PER_COPY = 2.5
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
        if self.measure == "decision_count":
            return NEVER  # Idle cycles decide nothing, so any number of them may be skipped.
        return distance


END = Goal("tick", NEVER)  # No run reaches this tick, so a seek to it stops only at the end of the run.


class TimeMachine:
    """A simulation, with all that it has decided and the checkpoints to go back to.

    `simulation` is where the run stands now. A seek may replace it with another object.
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
        self.extra_checkpoints: list[Checkpoint] = []  # A caller may add some, to make certain seeks quick.
        self.spares: list[Simulation] = []  # A caller may add these too. A seek or a fork uses one up.
        self._work_before_checkpoint = 0.0  # From the start of the run to the latest checkpoint.
        self._work_since_checkpoint = 0.0
        self._gap = _SHORTEST_GAP  # After so much work, the next checkpoint is considered.
        if not checkpoints:
            self._gap = math.inf

    @property
    def has_long_gaps(self) -> bool:
        """Whether the run is so long that its checkpoints have been spread out."""
        return self._gap_for_length() > 2 * _SHORTEST_GAP

    @property
    def is_slow_to_replay(self) -> bool:
        """Whether the run is so large or so long that a replay from a checkpoint can be noticed."""
        return self._gap > _SHORTEST_GAP

    def step(self, most: int = NEVER) -> list[Decision]:
        """Take one step, which skips at `most` so many idle cycles. Returns its decisions."""
        simulation = self.simulation
        skipped_before = simulation.skipped
        began = perf_counter()
        decisions = simulation.step(self.log, most)
        if simulation.tick > self.furthest_tick:
            self._remember(decisions)
            if simulation.skipped == skipped_before:  # Idle cycles earn no checkpoint, however slowly they are played.
                self._work_since_checkpoint += perf_counter() - began
            if self._work_since_checkpoint > self._gap:
                self._consider_checkpoint()
        return decisions

    def seek(self, goal: Goal, keep_going: Callable[[], bool] = lambda: True) -> bool:
        """Move to the goal, and return True. If `keep_going` says to stop, stay at that place and return False."""
        checkpoint = self._checkpoint_before(goal)
        must_go_back = not goal.lies_ahead_of(self.simulation)
        checkpoint_is_nearer = self.simulation.tick < checkpoint.tick
        if must_go_back or checkpoint_is_nearer:
            self.simulation = self._copy_before(goal)
        while most := goal.cycles_to_go(self.simulation):
            if not keep_going():
                return False
            self.step(most)
        return True

    def run_due_actions(self) -> None:
        """Go on up to the next cycle. At the start of an imported scenario, that gives the imported state."""
        while self.simulation.action_due:
            self.step()

    def fork(self, goal: Goal) -> Simulation:
        """A copy of the run at another moment. This history stays where it is."""
        simulation = self._copy_before(goal)
        while most := goal.cycles_to_go(simulation):
            simulation.step(None, most)
        return simulation

    def just_before(self, index: int) -> Goal:
        """The moment just before the step that made `decisions[index]`."""
        return Goal("tick", self.ticks[index] - 1)

    def restore_before(self, goal: Goal) -> Simulation:
        """A new copy of the run, at the latest checkpoint from which the goal can be reached.

        Its apps and queues are emptied when its scheduler is no longer in use. See disposal.py.
        """
        simulation = self._checkpoint_before(goal).restore()
        free_when_unused(simulation)
        return simulation

    def spares_for(self, goal: Goal) -> list[Simulation]:
        """The spares that can reach the goal, and are at least as near to it as any checkpoint."""
        checkpoint = self._checkpoint_before(goal)
        return [spare for spare in self.spares if spare.tick >= checkpoint.tick and goal.lies_ahead_of(spare)]

    def _copy_before(self, goal: Goal) -> Simulation:
        """A copy of the run from which the goal can be reached. It is a spare, if one will do."""
        spares = self.spares_for(goal)
        if not spares:
            return self.restore_before(goal)
        nearest = max(spares, key=lambda spare: spare.tick)
        self.spares.remove(nearest)
        return nearest

    def _remember(self, decisions: list[Decision]) -> None:
        """Keep the decisions of a step that has been taken for the first time."""
        simulation = self.simulation
        self.furthest_tick = simulation.tick
        self.furthest_time = simulation.scheduler.now
        for decision in decisions:
            start = None
            if decision.op is _ALLOCATE:
                start = pod_start(simulation.workload, decision.subject, self.furthest_time)
            self.decisions.append(decision)
            self.ticks.append(simulation.tick)
            self.starts.append(start)

    def _checkpoint_before(self, goal: Goal) -> Checkpoint:
        """The latest checkpoint from which the goal can be reached. If there is none, the start."""
        usable = filter(goal.lies_ahead_of, self.checkpoints + self.extra_checkpoints)
        return max(usable, key=lambda checkpoint: checkpoint.tick, default=self.checkpoints[0])

    def _consider_checkpoint(self) -> None:
        """Work out the gap for the run's present size, and take a checkpoint if that much work has been done.

        Copying should take a small share of the run, and yet leave little to replay.
        """
        copy_time = self._seconds_to_copy()
        usual_gap = min(_USUAL_WORK_PER_COPY * copy_time, _LONGEST_GAP)
        self._gap = max(_SHORTEST_GAP, usual_gap, _LEAST_WORK_PER_COPY * copy_time, self._gap_for_length())
        if self._work_since_checkpoint > self._gap:
            self._work_before_checkpoint += self._work_since_checkpoint
            checkpoint = Checkpoint.of(self.simulation, self._work_before_checkpoint)
            if self.has_long_gaps:
                checkpoint = checkpoint.compressed()
            # `thinned` drops some checkpoints if together they take too much memory.
            self.checkpoints = thinned([*self.checkpoints, checkpoint])
            self._work_since_checkpoint = 0.0

    def _gap_for_length(self) -> float:
        """The least gap for a run of this length. It is negative while the run is short."""
        further_work = self._work_before_checkpoint - _WORK_OF_A_SHORT_RUN
        return min(_GAP_AS_SHARE_OF_FURTHER_WORK * further_work, _LONGEST_GAP_FOR_LENGTH)

    def _seconds_to_copy(self) -> float:
        """An estimate of how long a checkpoint would take now."""
        workload = self.simulation.workload
        nodes = len(workload.scheduler.nodes.by_name)
        size = len(workload.pods) + _PODS_PER_NODE * nodes + _PODS_PER_APP * len(workload.active_jobs)
        return size * _COPY_COST
