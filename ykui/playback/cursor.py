"""The place in a run that the screen shows, and the ways to move it. Decisions are numbered from 1.

A cursor knows nothing of real time or of threads: the player adds those.
"""

from collections.abc import Callable, Sequence
from functools import partial

from attrs import frozen

from yksched.decisions import Decision, Op
from yksched.engine.simulation import Simulation
from yksched.engine.time_machine import END, Goal, TimeMachine
from yksched.scenario.model import Scenario
from ykui.playback.breakpoints import Breakpoint, Names
from ykui.playback.state import KeepGoing
from ykui.wording.clock import Clock

START = Goal("tick", 0)
_STEPS_IN_A_BATCH = 16  # Between two comparisons with the golden.


@frozen
class Stop:
    """Why the cursor stopped before its goal: at a breakpoint or, with none, at the divergence from the golden."""

    breakpoint: Breakpoint | None = None


@frozen
class _Hit:
    breakpoint: Breakpoint
    place: Goal


def _always() -> bool:
    return True


def _cycles_to_nearest(simulation: Simulation, goals: Sequence[Goal]) -> int:
    return min(goal.cycles_to_go(simulation) for goal in goals)


class _DecisionIndex:
    """Facts about all decisions made so far, including those after the cursor."""

    def __init__(self, time_machine: TimeMachine, golden: list[Decision] | None) -> None:
        self.divergence: int | None = None  # The number of the first decision that differs from the golden.
        self.preemptions: list[int] = []  # Numbers of decisions, in order.
        self.evictions: list[int] = []
        self.rejections: list[int] = []
        self._time_machine = time_machine
        self._golden = golden
        self._indexed = 0
        self._queue_of_app: dict[str, str] = {}
        self._app_of_pod: dict[str, str] = {}
        for job in time_machine.simulation.workload.jobs.values():
            for group in job.spec.all_groups:
                self._app_of_pod.update(dict.fromkeys(group.names, job.id))

    def app_of(self, decision: Decision) -> str | None:
        if decision.app or not decision.pod:
            return decision.app
        # A pod that replaces a lost one has a new name, which begins with its app's id.
        return self._app_of_pod.get(decision.pod) or decision.pod.rpartition("/")[0]

    def queue_of(self, app: str | None) -> str | None:
        return self._queue_of_app.get(app or "")

    def matches_golden(self, number: int) -> bool:
        if self._golden is None or number > len(self._golden):
            return False
        return self._golden[number - 1] == self._time_machine.decisions[number - 1]

    def compare_anew(self, golden: list[Decision]) -> None:
        self._golden = golden
        self.divergence = next((each for each in range(1, self._indexed + 1) if not self.matches_golden(each)), None)

    def catch_up(self) -> None:
        first_number = self._indexed + 1
        new = self._time_machine.decisions[self._indexed :]
        marked = {Op.PREEMPT: self.preemptions, Op.EVICT: self.evictions, Op.REJECT: self.rejections}
        for number, decision in enumerate(new, first_number):
            if decision.queue:
                self._queue_of_app[decision.subject] = decision.queue
            elif decision.op in marked:
                marked[decision.op].append(number)
        if self._golden is not None and self.divergence is None:
            expected = self._golden[self._indexed : self._indexed + len(new)]
            if new != expected:
                numbers = range(first_number, first_number + len(new))
                self.divergence = next(number for number in numbers if not self.matches_golden(number))
        self._indexed += len(new)


class Cursor:
    """The screen shows the first `shown` decisions. One step can make several, so the simulation may be ahead."""

    def __init__(self, scenario: Scenario, golden: list[Decision] | None = None) -> None:
        self.time_machine = TimeMachine(scenario)
        self.golden = golden
        self.index = _DecisionIndex(self.time_machine, golden)
        self.shown = 0
        self.breakpoints: list[Breakpoint] = []
        self._planned_clock = Clock.of(scenario)

    @property
    def clock(self) -> Clock:
        """With all that is known by now of how long the run lasts."""
        decisions, furthest = self.time_machine.decisions, self.time_machine.furthest_time
        clock = self._planned_clock.reaching(furthest)
        return clock.ending_at(clock.last) if decisions and decisions[-1].op is Op.END else clock

    @property
    def at_end(self) -> bool:
        simulation = self.time_machine.simulation
        return simulation.finished and self.shown == simulation.decision_count

    @property
    def divergence(self) -> int | None:
        """The number of the first decision that differs from the golden, if that decision is shown."""
        number = self.index.divergence
        return number if number is not None and number <= self.shown else None

    def toggle(self, point: Breakpoint) -> None:
        if point in self.breakpoints:
            self.breakpoints.remove(point)
        else:
            self.breakpoints.append(point)

    def go_to(self, goal: Goal, keep_going: KeepGoing = _always) -> None:
        """Move forward or back, and ignore breakpoints. If told to stop, stay at the place reached."""
        if goal.value <= 0 and goal.measure != "now":
            goal = START
        arrived = self.time_machine.seek(goal, keep_going)
        self.shown = self.time_machine.simulation.decision_count
        if arrived and goal.measure == "decision_count":
            self.shown = min(self.shown, goal.value)
        self.index.catch_up()

    def step(self, decisions: int, keep_going: KeepGoing = _always) -> None:
        target = max(0, self.shown + decisions)
        if self._is_of_latest_step(target):
            self.shown = target
        else:
            self.go_to(Goal("decision_count", target), keep_going)

    def step_cycles(self, cycles: int, keep_going: KeepGoing = _always) -> None:
        self.go_to(Goal("cycle", self.time_machine.simulation.cycle + cycles), keep_going)

    def advance(
        self, goal: Goal, keep_going: KeepGoing, *, not_past: Sequence[Goal] = (), use_breakpoints: bool = True
    ) -> Stop | None:
        """Go forward to the nearest goal, but stop at the divergence and at breakpoints on decisions and cycles."""
        simulation = self.time_machine.simulation
        breakpoints = [point for point in self.breakpoints if use_breakpoints and not (point.is_timed or point.visited)]
        cycles_to_go = partial(goal.cycles_to_go, simulation)
        if not_past:
            cycles_to_go = partial(_cycles_to_nearest, simulation, (goal, *not_past))
        most_shown = goal.value if goal.measure == "decision_count" else END.value
        while True:
            stop = self._show_until(min(most_shown, simulation.decision_count), breakpoints)
            if stop or not cycles_to_go() or not keep_going():
                return stop
            if not breakpoints:
                self._run_batch(cycles_to_go)
                continue
            point = self._run_step_and_check_cycle(cycles_to_go())
            if point:
                at_divergence = self._show_until(simulation.decision_count, [])
                return at_divergence or Stop(point)

    def go_to_previous_hit(self, keep_going: KeepGoing) -> Stop | None:
        """Go back to the latest place where a breakpoint held, if there is one."""
        hit = self._previous_decision_hit()
        cycle_hit = self._previous_cycle_hit()
        if hit:
            self.go_to(hit.place, keep_going)
        # Only by going to a decision do we learn its cycle, and so which of the two hits is later.
        if cycle_hit and (not hit or cycle_hit.place.value > self.time_machine.simulation.cycle):
            hit = cycle_hit
            self.go_to(hit.place, keep_going)
        return Stop(hit.breakpoint) if hit else None

    def _is_of_latest_step(self, number: int) -> bool:
        simulation = self.time_machine.simulation
        return 0 < number <= simulation.decision_count and self.time_machine.ticks[number - 1] == simulation.tick

    def _run_batch(self, cycles_to_go: Callable[[], int]) -> None:
        time_machine = self.time_machine
        for _ in range(_STEPS_IN_A_BATCH):
            cycles = cycles_to_go()
            if not cycles:
                return
            time_machine.step(cycles)

    def _run_step_and_check_cycle(self, most_cycles: int) -> Breakpoint | None:
        """Run one step. If it was exactly one cycle, return a breakpoint that holds for that cycle."""
        simulation = self.time_machine.simulation
        log = self.time_machine.log
        cycle = simulation.cycle + 1
        self.time_machine.step(most_cycles)
        if simulation.cycle != cycle:
            return None
        # After going back, the cycle is not in the last row of the log.
        rows = len(log) if cycle == log.last_cycle else log.rows_until(cycle)
        row = log[rows - 1]
        if row.first != cycle:  # Equal idle cycles share one row, and only the first of them is a hit.
            return None
        return next((point for point in self.breakpoints if point.stops_cycle(row)), None)

    def _show_until(self, count: int, breakpoints: list[Breakpoint]) -> Stop | None:
        """Show decisions that are already made, up to number `count`, a breakpoint or the divergence."""
        self.index.catch_up()
        divergence = self.index.divergence
        last = divergence if divergence is not None and self.shown < divergence < count else count
        if hit := self._first_decision_hit(range(self.shown + 1, last + 1), breakpoints):
            self.shown = hit.place.value
            return Stop(hit.breakpoint)
        if self.shown < last and last == divergence:
            self.step(last - self.shown)  # This goes back if a batch has run past the divergence.
            return Stop()
        self.shown = max(self.shown, last)
        return None

    def _first_decision_hit(self, numbers: range, breakpoints: list[Breakpoint]) -> _Hit | None:
        if not breakpoints:
            return None
        for number in numbers:
            decision = self.time_machine.decisions[number - 1]
            app = self.index.app_of(decision)
            pods = (decision.pod, decision.by, decision.placeholder)
            names = Names(pods, app, self.index.queue_of(app), decision.node)
            for point in breakpoints:
                if point.stops_decision(decision, names):
                    return _Hit(point, Goal("decision_count", number))
        return None

    def _previous_decision_hit(self) -> _Hit | None:
        stands_on_one = self._is_of_latest_step(self.shown)
        latest = self.shown - 1 if stands_on_one else self.shown
        return self._first_decision_hit(range(latest, 0, -1), self.breakpoints)

    def _previous_cycle_hit(self) -> _Hit | None:
        points = [point for point in self.breakpoints if point.is_about_cycles]
        if not points:
            return None
        log = self.time_machine.log
        for index in reversed(range(log.rows_until(self.time_machine.simulation.cycle - 1))):
            row = log[index]
            for point in points:
                if point.stops_cycle(row):
                    return _Hit(point, Goal("cycle", row.first))
        return None
