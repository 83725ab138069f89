"""Makes a step back quick in a long run, whose checkpoints are far apart, by adding some just behind the cursor.

A paused player calls this when the screen wants nothing. The new checkpoints go into `History.extra_checkpoints`.
"""

from bisect import bisect_left
from time import perf_counter

from yksched.engine import Checkpoint, Goal, History, Simulation
from ykui.playback.scene import KeepGoing

_SHORTEST_GAP = 0.025  # The least work between two extra checkpoints, in seconds of this machine.


class WayBack:
    """It keeps extra checkpoints in two stretches of the history: the cursor's own, and the one before."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._stretches: dict[int, _Stretch] = {}  # By the tick at which each begins.

    def prepare_one_step(self, keep_going: KeepGoing) -> None:
        """Add checkpoints between the history's own last one and the cursor."""
        self._prepare(keep_going, stretch_count=1)

    def prepare_many_steps(self, keep_going: KeepGoing) -> None:
        """Add checkpoints in the cursor's stretch, and also in the stretch before it."""
        self._prepare(keep_going, stretch_count=2)

    def _prepare(self, keep_going: KeepGoing, stretch_count: int) -> None:
        history = self._history
        if not history.has_long_gaps:
            return
        end = history.simulation.tick
        stretches = self._stretches_before(end)
        for stretch in stretches[:stretch_count]:
            stretch.fill(end, keep_going)
            end = stretch.start.tick
        history.extra_checkpoints = [checkpoint for stretch in stretches for checkpoint in stretch.checkpoints]

    def _stretches_before(self, tick: int) -> list["_Stretch"]:
        """The last two stretches that begin before this tick, the nearest first. All others are forgotten."""
        checkpoints = self._history.checkpoints
        count = bisect_left(checkpoints, tick, key=lambda checkpoint: checkpoint.tick)
        starts = reversed(checkpoints[max(0, count - 2) : count])
        self._stretches = {start.tick: self._stretches.get(start.tick) or _Stretch(start) for start in starts}
        return list(self._stretches.values())


class _Stretch:
    """The part of a run that follows one checkpoint. It is played once more, and copied on the way."""

    def __init__(self, start: Checkpoint) -> None:
        self.start = start
        self.checkpoints: list[Checkpoint] = []
        self._simulation: Simulation | None = None
        self._work_since_checkpoint = 0.0
        self._gap = _SHORTEST_GAP

    def fill(self, until_tick: int, keep_going: KeepGoing) -> None:
        """Play on up to this tick, and add checkpoints. If it is told to stop, the next call goes on from there."""
        if not keep_going():
            return
        if self._simulation is None:
            self._simulation = self.start.restore()
        goal = Goal("tick", until_tick)
        while keep_going() and goal.cycles_to_go(self._simulation):
            began = perf_counter()
            self._simulation.step(None, goal.cycles_to_go(self._simulation))
            self._work_since_checkpoint += perf_counter() - began
            if self._work_since_checkpoint > self._gap:
                self._add_checkpoint(self._simulation)

    def _add_checkpoint(self, simulation: Simulation) -> None:
        began = perf_counter()
        self.checkpoints.append(Checkpoint.of(simulation))
        self._work_since_checkpoint = 0.0
        # On a large cluster, it does not pay to save less work than one copy takes.
        self._gap = max(_SHORTEST_GAP, perf_counter() - began)
