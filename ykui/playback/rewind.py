"""Makes a step back quick in a run that is slow to replay.

While the player is idle, it gives the time machine extra checkpoints behind the cursor, and spare simulations that
stand a few decisions back. Neither changes what a seek arrives at.
"""

from bisect import bisect_left
from time import perf_counter

from yksched.engine.checkpoints import Checkpoint
from yksched.engine.simulation import Simulation
from yksched.engine.time_machine import Goal, TimeMachine
from ykui.playback.state import KeepGoing

_SHORTEST_GAP = 0.025  # Real seconds of simulating between two extra checkpoints.
_SPARE_COUNT = 2  # A step back uses up one spare, and the explanation of the decision there uses another.
_DECISIONS_BEHIND = 3  # How far the spares stand behind the cursor.
_MOST_PODS_FOR_SPARES = 5000  # With more pods, making a spare would delay the answer to a key.


class RewindCache:
    def __init__(self, time_machine: TimeMachine) -> None:
        self._time_machine = time_machine
        self._intervals: dict[int, _Interval] = {}  # By the tick at which each begins.
        self._unfinished: tuple[Simulation, Goal] | None = None  # A spare on its way to a goal.

    def prepare_one_step(self, shown: int, keep_going: KeepGoing) -> None:
        """Prepare a step back from the decision with the number `shown`."""
        self._prepare_spares(shown, keep_going)
        self._add_checkpoints(keep_going, interval_count=1)

    def prepare_many_steps(self, keep_going: KeepGoing) -> None:
        self._add_checkpoints(keep_going, interval_count=2)

    def prepare_spare_at(self, goal: Goal, keep_going: KeepGoing) -> bool:
        """Make a spare at any earlier moment. Return False if told to stop: the next call goes on from there."""
        if self._unfinished and self._unfinished[1] != goal:
            self._unfinished[0].close()
            self._unfinished = None
        spare, _ = self._unfinished = self._unfinished or (self._time_machine.restore_before(goal), goal)
        if not _play_until(spare, goal, keep_going):
            return False
        self._time_machine.spares.append(spare)
        self._unfinished = None
        return True

    def _prepare_spares(self, shown: int, keep_going: KeepGoing) -> None:
        time_machine = self._time_machine
        if shown <= _DECISIONS_BEHIND or len(time_machine.simulation.workload.pods) > _MOST_PODS_FOR_SPARES:
            return
        latest = shown - 1
        behind = time_machine.just_before(latest - _DECISIONS_BEHIND)
        time_machine.keep_spares_for(time_machine.just_before(latest - 1))
        for index in range(_SPARE_COUNT):
            if not keep_going():
                return
            if index == len(time_machine.spares):
                time_machine.spares.append(time_machine.restore_before(behind))
            _play_until(time_machine.spares[index], behind, keep_going)

    def _add_checkpoints(self, keep_going: KeepGoing, interval_count: int) -> None:
        time_machine = self._time_machine
        if not time_machine.has_long_gaps:
            return
        end = time_machine.simulation.tick
        intervals = self._keep_intervals_before(end)
        for interval in intervals[:interval_count]:
            interval.fill(end, keep_going)
            end = interval.start.tick
        time_machine.extra_checkpoints = [checkpoint for each in intervals for checkpoint in each.checkpoints]

    def _keep_intervals_before(self, tick: int) -> list["_Interval"]:
        """The last two intervals that begin before this tick, the nearest first. All others are dropped."""
        checkpoints = self._time_machine.checkpoints
        count = bisect_left(checkpoints, tick, key=lambda checkpoint: checkpoint.tick)
        starts = reversed(checkpoints[max(0, count - 2) : count])
        earlier = self._intervals
        self._intervals = {start.tick: earlier.get(start.tick) or _Interval(start) for start in starts}
        for dropped in earlier.keys() - self._intervals.keys():
            earlier[dropped].close()
        return list(self._intervals.values())


def _play_until(simulation: Simulation, goal: Goal, keep_going: KeepGoing) -> bool:
    """Return whether the goal was reached."""
    while cycles := goal.cycles_to_go(simulation):
        if not keep_going():
            return False
        simulation.step(None, cycles)
    return True


class _Interval:
    """The part of a run between two of the time machine's own checkpoints. It is replayed, and copied on the way."""

    def __init__(self, start: Checkpoint) -> None:
        self.start = start
        self.checkpoints: list[Checkpoint] = []
        self._simulation: Simulation | None = None
        self._work_since_checkpoint = 0.0
        self._gap = _SHORTEST_GAP

    def fill(self, until_tick: int, keep_going: KeepGoing) -> None:
        """If told to stop before `until_tick`, the next call goes on from there."""
        if not keep_going():
            return
        if self._simulation is None:
            self._simulation = self.start.restore()
        goal = Goal("tick", until_tick)
        while keep_going() and (cycles := goal.cycles_to_go(self._simulation)):
            began = perf_counter()
            self._simulation.step(None, cycles)
            self._work_since_checkpoint += perf_counter() - began
            if self._work_since_checkpoint > self._gap:
                self._add_checkpoint(self._simulation)

    def close(self) -> None:
        if self._simulation:
            self._simulation.close()

    def _add_checkpoint(self, simulation: Simulation) -> None:
        began = perf_counter()
        self.checkpoints.append(Checkpoint.of(simulation))
        self._work_since_checkpoint = 0.0
        # On a large cluster a copy is slow. Do not spend more time on copying than on playing.
        self._gap = max(_SHORTEST_GAP, perf_counter() - began)
