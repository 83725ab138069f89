"""Makes a step back quick in a run that is slow to replay, because it is large or long.

A paused player calls this when the screen wants nothing.
If the run's checkpoints are far apart, it adds more just behind the cursor, to `History.extra_checkpoints`.
It also keeps *spares* in `History.spares`: copies of the run that stand a few decisions behind the cursor.
A step back, or the explanation of the latest decision, then takes a spare and has almost nothing to do.
"""

from bisect import bisect_left
from time import perf_counter

from yksched.engine import Checkpoint, Goal, History, Simulation, free_when_unused
from ykui.playback.scene import KeepGoing

_SHORTEST_GAP = 0.025  # The least time of simulating between two extra checkpoints, in real seconds.
_SPARE_COUNT = 2  # A step back uses up one spare, and the explanation of the decision there uses another.
_DECISIONS_BEHIND = 3  # How far the spares stand behind the cursor.
_MOST_PODS_FOR_SPARES = 5000  # With more pods, making a spare would delay the answer to a key.


class WayBack:
    """It keeps extra checkpoints in two stretches of the history: the cursor's own, and the one before.

    A *stretch* is the part of the run from one of the history's own checkpoints to the next.
    """

    def __init__(self, history: History) -> None:
        self._history = history
        self._stretches: dict[int, _Stretch] = {}  # By the tick at which each begins.
        self._unfinished: Simulation | None = None  # A spare that is still on its way to `_unfinished_goal`.
        self._unfinished_goal: Goal | None = None

    def prepare_one_step(self, shown: int, keep_going: KeepGoing) -> None:
        """Make the spares, and add checkpoints between the history's own last one and the cursor.

        `shown` is the number of the decision at which the cursor stands.
        """
        self._prepare_spares(shown, keep_going)
        self._prepare(keep_going, stretch_count=1)

    def prepare_spare_at(self, goal: Goal, keep_going: KeepGoing) -> bool:
        """Make a spare that stands at `goal`, which may be any earlier moment. The side pane uses it to explain that.

        Return False if `keep_going` said to stop first. The next call with the same goal goes on from there.
        """
        if self._unfinished is None or self._unfinished_goal != goal:
            self._unfinished = self._history.restore_before(goal)
            self._unfinished_goal = goal
        if not _play_until(self._unfinished, goal, keep_going):
            return False
        self._history.spares.append(self._unfinished)
        self._unfinished = None
        return True

    def _prepare_spares(self, shown: int, keep_going: KeepGoing) -> None:
        history = self._history
        if shown <= _DECISIONS_BEHIND or len(history.simulation.workload.pods) > _MOST_PODS_FOR_SPARES:
            return
        latest = shown - 1  # The index of the decision at which the cursor stands.
        behind = history.just_before(latest - _DECISIONS_BEHIND)
        one_step_back = history.just_before(latest - 1)
        history.spares = history.spares_for(one_step_back)  # Drop the spares that are of no use here.
        for index in range(_SPARE_COUNT):
            if not keep_going():
                return
            if index == len(history.spares):
                history.spares.append(history.restore_before(behind))
            _play_until(history.spares[index], behind, keep_going)

    def prepare_many_steps(self, keep_going: KeepGoing) -> None:
        """Add checkpoints in the cursor's stretch, and also in the stretch before it."""
        self._prepare(keep_going, stretch_count=2)

    def _prepare(self, keep_going: KeepGoing, stretch_count: int) -> None:
        """Add checkpoints in the last `stretch_count` stretches, unless the history's own are close enough together."""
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


def _play_until(simulation: Simulation, goal: Goal, keep_going: KeepGoing) -> bool:
    """Return whether the goal was reached."""
    # `cycles_to_go` is 0 at the goal, and at the end of the run.
    while cycles := goal.cycles_to_go(simulation):
        if not keep_going():
            return False
        simulation.step(None, cycles)  # It logs no cycle, and may skip up to `cycles` idle ones.
    return True


class _Stretch:
    """The part of a run that follows one checkpoint. It is played once more, and copied on the way."""

    def __init__(self, start: Checkpoint) -> None:
        self.start = start
        self.checkpoints: list[Checkpoint] = []
        self._simulation: Simulation | None = None  # The copy that is played. The first `fill` makes it.
        self._work_since_checkpoint = 0.0
        self._gap = _SHORTEST_GAP  # After this many real seconds of playing, the next checkpoint is made.

    def fill(self, until_tick: int, keep_going: KeepGoing) -> None:
        """Play on up to this tick, and add checkpoints. If it is told to stop, the next call goes on from there."""
        if not keep_going():
            return
        if self._simulation is None:
            self._simulation = self.start.restore()
            free_when_unused(self._simulation)  # Its apps and queues are emptied once nothing uses the copy.
        goal = Goal("tick", until_tick)
        while keep_going() and (cycles := goal.cycles_to_go(self._simulation)):
            began = perf_counter()
            self._simulation.step(None, cycles)
            self._work_since_checkpoint += perf_counter() - began
            if self._work_since_checkpoint > self._gap:
                self._add_checkpoint(self._simulation)

    def _add_checkpoint(self, simulation: Simulation) -> None:
        began = perf_counter()
        self.checkpoints.append(Checkpoint.of(simulation))
        self._work_since_checkpoint = 0.0
        # On a large cluster a copy is slow. Do not spend more time on copying than on playing.
        self._gap = max(_SHORTEST_GAP, perf_counter() - began)
