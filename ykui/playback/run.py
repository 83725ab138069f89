"""One simulated run in the debugger: its cursor, and all that has been worked out for it."""

from bisect import bisect_right
from pathlib import Path

from attrs import frozen

from yksched.decisions import Op
from yksched.engine.checkpoints import Checkpoint
from yksched.engine.simulation import Simulation
from yksched.engine.time_machine import Goal, TimeMachine
from yksched.errors import InputError
from yksched.trace import Trace, write_trace
from ykui.playback.breakpoints import Breakpoint, hit_times
from ykui.playback.cursor import Cursor, Stop
from ykui.playback.inside import Inspection
from ykui.playback.look_ahead import LookAhead
from ykui.playback.pace import Pace
from ykui.playback.rewind import RewindCache
from ykui.playback.setup import RunSetup
from ykui.playback.state import Cache, FeedState, KeepGoing
from ykui.playback.visit_search import Scout, previous_hit
from ykui.wording.text import Explanation

_STEPS_OF_SCOUT = 32  # Before the cursor catches up with it.


class Run:
    """Adds timed breakpoints, and those on visits, to those at which the cursor stops by itself."""

    def __init__(self, setup: RunSetup, breakpoints: list[Breakpoint]) -> None:
        self.setup = setup
        self.cursor = Cursor(setup.scenario, setup.golden)
        self.cursor.breakpoints = breakpoints  # Two runs that are compared share one list.
        time_machine = self.cursor.time_machine
        self.look_ahead = LookAhead(time_machine)
        self.rewind_cache = RewindCache(time_machine)
        self.cache = Cache()
        self._hit_times: dict[Breakpoint, list[int]] = {}
        self._inspection: Inspection | None = None
        self._scout: Scout | None = None
        self._scouted_from = 0  # A tick. No visit is a hit between it and the scout's latest step.
        if setup.is_fork:  # It opens on the imported state, which the actions before the first cycle build.
            time_machine.run_due_actions()
            self.cursor.go_to(Goal("tick", time_machine.simulation.tick))

    @property
    def now(self) -> int:
        return self.cursor.time_machine.simulation.now

    @property
    def cycle(self) -> int:
        return self.cursor.time_machine.simulation.cycle

    @property
    def is_inspected(self) -> bool:
        """Whether the inside of the latest cycle is known already."""
        return self._inspection is not None and self._inspection.story.cycle == self.cycle

    def inspection(self) -> Inspection:
        """The inside of the latest cycle. There must be one."""
        if self._inspection is None or not self.is_inspected:
            self._inspection = Inspection(self.cursor, self.cycle)
        return self._inspection

    def prepare_inspection(self, keep_going: KeepGoing) -> bool:
        """Return False if no cycle has run, or if told to stop before the latest has been replayed."""
        if not self.cycle:
            return False
        is_far = not self.is_inspected and self.cursor.time_machine.is_slow_to_replay and self.cycle > 2
        # The replay starts when the cycle before it is done. A spare is used only if it stands before that goal.
        if is_far and not self.rewind_cache.prepare_spare_at(Goal("cycle", self.cycle - 2), keep_going):
            return False
        self.inspection()
        return True

    @property
    def visit_breakpoints(self) -> list[Breakpoint]:
        return [point for point in self.cursor.breakpoints if point.visited]

    def work_ahead(self, keep_going: KeepGoing) -> None:
        self.look_ahead.work(keep_going)
        self.cursor.index.catch_up()

    def take_golden(self, golden: Trace) -> None:
        self.setup = self.setup.with_golden(golden)
        self.cursor.golden = golden.decisions
        self.cursor.index.compare_anew(golden.decisions)
        self.cache = Cache()
        self._inspection = None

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
            return self._advance_behind_scout(goal, keep_going)
        next_hit = Goal("now", min(hits))
        stop = self._advance_behind_scout(goal, keep_going, next_hit)
        if stop or self.now < next_hit.value:
            return stop
        self.cursor.go_to(next_hit)  # One instant can have several steps. Go to the last of them.
        return Stop(hits[next_hit.value])

    def _advance_behind_scout(self, goal: Goal, keep_going: KeepGoing, *not_past: Goal) -> Stop | None:
        """On a visit, this stops at the end of its cycle, and names any of the breakpoints on visits."""
        points, simulation = self.visit_breakpoints, self.cursor.time_machine.simulation
        while points and not simulation.finished:
            try:
                scout = self._send_scout(points, keep_going)
            except InputError:  # The run will fail at the same step, and knows how to recover.
                self._scout = None
                break
            reach = Goal("tick", scout.simulation.tick)
            stop = self.cursor.advance(goal, keep_going, not_past=(reach, *not_past))
            if stop or simulation.tick < reach.value:
                return stop
            if scout.is_at_hit:
                self.cursor.go_to(reach)
                return Stop(points[0])
            if not keep_going():
                return None
        return self.cursor.advance(goal, keep_going, not_past=not_past)

    def _send_scout(self, points: list[Breakpoint], keep_going: KeepGoing) -> Scout:
        """A scout that is ahead of the cursor, and has passed no hit on its way."""
        scout, simulation = self._scout, self.cursor.time_machine.simulation
        if not (scout and scout.points == points and self._scouted_from <= simulation.tick <= scout.simulation.tick):
            if scout:
                scout.close()
            scout = self._scout = Scout(Checkpoint.of(simulation).restore(), points)
        if scout.simulation.tick == simulation.tick:
            self._scouted_from = simulation.tick
            for _ in range(_STEPS_OF_SCOUT):
                scout.step()
                if scout.is_at_hit or scout.simulation.finished or not keep_going():
                    break
        return scout

    def go_to_previous_hit(self, keep_going: KeepGoing) -> Stop | None:
        points = self.visit_breakpoints
        cycle = previous_hit(self.cursor.time_machine, points, self.cycle, keep_going) if points else None
        stop = self._go_to_previous_hit_but_for_visits(keep_going)
        if cycle is None or (stop and self.cycle >= cycle):
            return stop
        self.cursor.go_to(Goal("cycle", cycle), keep_going)
        return Stop(points[0])

    def _go_to_previous_hit_but_for_visits(self, keep_going: KeepGoing) -> Stop | None:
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
