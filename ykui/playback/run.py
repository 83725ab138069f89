"""One simulated run in the debugger: its cursor, and all that has been worked out for it."""

from bisect import bisect_right
from pathlib import Path

from attrs import frozen

from yksched.decisions import Op
from yksched.engine.simulation import Simulation
from yksched.engine.time_machine import Goal, TimeMachine
from yksched.trace import write_trace
from ykui.playback.breakpoints import Breakpoint, hit_times
from ykui.playback.cursor import Cursor, Stop
from ykui.playback.look_ahead import LookAhead
from ykui.playback.pace import Pace
from ykui.playback.rewind import RewindCache
from ykui.playback.setup import RunSetup
from ykui.playback.state import Cache, FeedState, KeepGoing
from ykui.wording.text import Explanation


class Run:
    """Adds timed breakpoints to those at which the cursor stops by itself."""

    def __init__(self, setup: RunSetup, breakpoints: list[Breakpoint]) -> None:
        self.setup = setup
        self.cursor = Cursor(setup.scenario, setup.golden)
        self.cursor.breakpoints = breakpoints  # Two runs that are compared share one list.
        time_machine = self.cursor.time_machine
        self.look_ahead = LookAhead(time_machine)
        self.rewind_cache = RewindCache(time_machine)
        self.cache = Cache()
        self._hit_times: dict[Breakpoint, list[int]] = {}
        if setup.is_fork:  # It opens on the imported state, which the actions before the first cycle build.
            time_machine.run_due_actions()
            self.cursor.go_to(Goal("tick", time_machine.simulation.tick))

    @property
    def now(self) -> int:
        return self.cursor.time_machine.simulation.now

    def work_ahead(self, keep_going: KeepGoing) -> None:
        self.look_ahead.work(keep_going)
        self.cursor.index.catch_up()

    def write_trace(self, path: Path) -> bool:
        """Return False, and write nothing, if the end of the run is not known yet."""
        decisions = self.cursor.time_machine.decisions
        if not decisions or decisions[-1].op is not Op.END:
            return False
        scenario = self.setup.scenario
        write_trace(path, decisions, release=scenario.rules.release, policy=scenario.policy_name)
        return True

    def advance(self, goal: Goal, keep_going: KeepGoing) -> Stop | None:
        """Go forward to a goal, but stop at a breakpoint and at the divergence."""
        if not self._work_out_timed_hits(keep_going):
            return None
        hits = {}  # The next hit of each timed breakpoint, by its time.
        for point, times in self._timed_hits():
            passed = bisect_right(times, self.now)
            if passed < len(times):
                hits[times[passed]] = point
        if not hits:
            return self.cursor.advance(goal, keep_going)
        next_hit = Goal("now", min(hits))
        stop = self.cursor.advance(goal, keep_going, not_past=next_hit)
        if stop or self.now < next_hit.value:
            return stop
        self.cursor.go_to(next_hit)  # One instant can have several steps. Go to the last of them.
        return Stop(hits[next_hit.value])

    def go_to_previous_hit(self, keep_going: KeepGoing) -> Stop | None:
        if not self._work_out_timed_hits(keep_going):
            return None
        hits = {}  # The previous hit of each timed breakpoint, by its time.
        for point, times in self._timed_hits():
            passed = bisect_right(times, self.now - 1)
            if passed:
                hits[times[passed - 1]] = point
        stop = self.cursor.go_to_previous_hit(keep_going)
        if not hits or (stop and self.now > max(hits)):
            return stop
        self.cursor.go_to(Goal("now", max(hits)), keep_going)
        return Stop(hits[max(hits)])

    def _work_out_timed_hits(self, keep_going: KeepGoing) -> bool:
        """Timed breakpoints need the whole run. Return False if told to stop before it is known."""
        if not any(point.is_timed for point in self.cursor.breakpoints):
            return True
        self.work_ahead(keep_going)
        return self.look_ahead.is_done

    def _timed_hits(self) -> list[tuple[Breakpoint, list[int]]]:
        points = [point for point in self.cursor.breakpoints if point.is_timed]
        for point in points:
            if point not in self._hit_times:
                self._hit_times[point] = hit_times(point, self.look_ahead.analysis.series)
        return [(point, self._hit_times[point]) for point in points]


@frozen(kw_only=True)
class RunState(FeedState):
    run: Run
    compared: tuple[Run, ...] = ()  # Empty, or the runs before and after a change. `run` is one of them.
    pace: Pace
    introduction: Explanation | None = None
    just_arrived: bool = False  # The user has moved or paused, and has not opened or closed an explanation since.

    @property
    def cursor(self) -> Cursor:
        return self.run.cursor

    @property
    def time_machine(self) -> TimeMachine:
        return self.cursor.time_machine

    @property
    def simulation(self) -> Simulation:
        return self.cursor.time_machine.simulation
