"""The scene of a simulated run. The player makes it, and each pane's request reads its data from it."""

from bisect import bisect_right
from pathlib import Path

from attrs import frozen

from yksched.decisions import Op
from yksched.engine.simulation import Simulation
from yksched.engine.time_machine import END, Goal, TimeMachine
from yksched.trace import write_trace
from ykui.playback.breakpoints import Breakpoint, hit_times
from ykui.playback.cursor import Cursor, Stop
from ykui.playback.look_ahead import LookAhead, WayBack
from ykui.playback.pace import Pace
from ykui.playback.scene import KeepGoing, Memory, Scene
from ykui.playback.setup import RunSetup
from ykui.wording.text import Explanation

# WAS playback.run
# One simulated run in the debugger, with its cursor and what has been worked out for it.
#
# A player has one run, or two that are compared.
# A cursor can stop only at decisions and cycles. `Run` adds the *timed* breakpoints, which are on waits and on a
# queue's
# counts. Their hits are times, which come from the look-ahead.


class Run:
    """The methods that move return a `Stop` if they end at a breakpoint or at the divergence, and None otherwise."""

    def __init__(self, setup: RunSetup, breakpoints: list[Breakpoint]) -> None:
        self.setup = setup
        self.cursor = Cursor(setup.scenario, setup.golden)
        self.cursor.breakpoints = breakpoints  # Two runs that are compared share one list.
        self.look_ahead = LookAhead(self.cursor.time_machine)
        self.way_back = WayBack(self.cursor.time_machine)  # It makes a step back quick.
        self.memory = Memory()  # The panes' requests keep their results for this run here.
        self._hit_times: dict[Breakpoint, list[int]] = {}
        if setup.is_fork:  # A fork of a real cluster opens on the imported state, and not on an empty cluster.
            time_machine = self.cursor.time_machine
            time_machine.run_due_actions()  # These are the actions before the first cycle. They build that state.
            self.cursor.go_to(Goal("tick", time_machine.simulation.tick))

    @property
    def now(self) -> int:
        return self.cursor.time_machine.simulation.now

    def work_ahead(self, keep_going: KeepGoing) -> None:
        """Work out more of the run, until it is all known or `keep_going` says to stop. The cursor does not move."""
        self.look_ahead.work(keep_going)
        self.cursor.index.catch_up()

    def write_trace(self, path: Path) -> bool:
        """Return False, and write nothing, if the end of the run is not known yet."""
        decisions = self.cursor.time_machine.decisions
        if not decisions or decisions[-1].op is not Op.END:
            return False
        write_trace(path, decisions, release=self.setup.scenario.rules.release)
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

    def go_to_next_hit(self, keep_going: KeepGoing) -> Stop | None:
        return self.advance(END, keep_going)

    def go_to_previous_hit(self, keep_going: KeepGoing) -> Stop | None:
        """Go back to the latest hit of any breakpoint, whether it is timed or not."""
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
        """Timed breakpoints need the whole run, so work that out if any is set. Return False if told to stop first."""
        if not any(point.is_timed for point in self.cursor.breakpoints):
            return True
        self.work_ahead(keep_going)
        return self.look_ahead.is_done

    def _timed_hits(self) -> list[tuple[Breakpoint, list[int]]]:
        """Each timed breakpoint, with the times of its hits in rising order."""
        points = [point for point in self.cursor.breakpoints if point.is_timed]
        for point in points:
            if point not in self._hit_times:
                self._hit_times[point] = hit_times(point, self.look_ahead.survey.series)
        return [(point, self._hit_times[point]) for point in points]


# WAS playback.run_scene
# The scene of a simulated run. The player makes it, and each pane's request reads its data from it.


@frozen(kw_only=True)
class RunScene(Scene):
    """A simulated run, at the place where its cursor stands."""

    run: Run
    compared: tuple[Run, ...] = ()  # Empty, or the run before a change and the run after it. `run` is one of them.
    pace: Pace  # The speed at which the run is played.
    introduction: Explanation | None = None  # The side pane shows it until the user's first command.
    # True if the user has moved or paused, and has not opened or closed an explanation since.
    # The side pane may then explain the latest decision without being asked.
    just_arrived: bool = False

    @property
    def cursor(self) -> Cursor:
        return self.run.cursor

    @property
    def time_machine(self) -> TimeMachine:
        return self.cursor.time_machine

    @property
    def simulation(self) -> Simulation:
        return self.cursor.time_machine.simulation
