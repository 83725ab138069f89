"""The place in a run that the screen shows, and the ways to move it."""

from collections.abc import Callable
from functools import partial

from attrs import frozen

from yksched.decisions import Decision, Op
from yksched.engine.simulation import Simulation
from yksched.engine.time_machine import END, Goal, TimeMachine
from yksched.scenario.model import Scenario
from ykui.playback.breakpoints import Breakpoint, Names
from ykui.playback.scene import KeepGoing

# WAS playback.decision_index
# What the debugger needs to look up quickly about the decisions made so far.
#
# Each cursor has one index, and calls `catch_up` after it moves. The timeline and the breakpoints read the index.


class DecisionIndex:
    """Decisions are numbered from 1, as on the screen."""

    def __init__(self, time_machine: TimeMachine, golden: list[Decision] | None) -> None:
        self.divergence: int | None = None  # The number of the first decision that differs from the golden.
        self.preemptions: list[int] = []  # The numbers of those decisions, in rising order.
        self.rejections: list[int] = []  # The same, for the decisions that reject an app.
        self._history = time_machine
        self._golden = golden
        self._indexed = 0  # The number of decisions that `catch_up` has read.
        self._queue_of_app: dict[str, str] = {}
        self._app_of_pod: dict[str, str] = {}
        for job in time_machine.simulation.workload.jobs.values():
            for group in job.spec.all_groups:
                self._app_of_pod.update(dict.fromkeys(group.names, job.id))

    def app_of(self, decision: Decision) -> str | None:
        """The app that a decision is about. None if it names neither an app nor a pod."""
        if decision.app or not decision.pod:
            return decision.app
        # A pod that replaces a lost one has a new name, which begins with its app's id.
        return self._app_of_pod.get(decision.pod) or decision.pod.rpartition("/")[0]

    def queue_of(self, app: str | None) -> str | None:
        """The leaf that accepted an app. None if no decision has put it in a queue."""
        return self._queue_of_app.get(app or "")

    def matches_golden(self, number: int) -> bool:
        """False also if there is no golden, or if the golden ends before this decision."""
        if self._golden is None or number > len(self._golden):
            return False
        return self._golden[number - 1] == self._history.decisions[number - 1]

    def catch_up(self) -> None:
        """Take note of the decisions that were made since the last call."""
        first_number = self._indexed + 1
        new = self._history.decisions[self._indexed :]
        for number, decision in enumerate(new, first_number):
            if decision.queue:  # Such a decision puts an app in a queue, and its `subject` is that app.
                self._queue_of_app[decision.subject] = decision.queue
            elif decision.op is Op.PREEMPT:
                self.preemptions.append(number)
            elif decision.op is Op.REJECT:
                self.rejections.append(number)
        if self._golden is not None and self.divergence is None:
            expected = self._golden[self._indexed : self._indexed + len(new)]
            if new != expected:
                numbers = range(first_number, first_number + len(new))
                self.divergence = next(number for number in numbers if not self.matches_golden(number))
        self._indexed += len(new)


# WAS playback.cursor
# The place in a run that the screen shows, and the ways to move it.
#
# A cursor knows nothing of real time or of threads: the player adds those. Decisions are numbered from 1.
# A `Goal` names a place by its tick, its cycle, its count of decisions or its time ("now").
# `Goal.cycles_to_go` is 0 at the goal. Before that, it is how many idle cycles the next step may skip.

START = Goal("tick", 0)
_STEPS_IN_A_BATCH = 16  # `advance` compares with the golden, and calls `keep_going`, after this many steps.


@frozen
class Stop:
    """Why the cursor stopped before its goal. If `breakpoint` is None, it stopped at the divergence from the golden."""

    breakpoint: Breakpoint | None = None


@frozen
class _Hit:
    """A breakpoint, and a place where it holds."""

    breakpoint: Breakpoint
    place: Goal


def _always() -> bool:
    return True


def _cycles_to_nearer(simulation: Simulation, one: Goal, other: Goal) -> int:
    return min(one.cycles_to_go(simulation), other.cycles_to_go(simulation))


class Cursor:
    """A place in a run. `history.simulation` is the state of the run at that place.

    The screen shows the first `shown` decisions. One step can make several, so the simulation may have made more.
    `index` knows the divergence, and the app and the queue of each decision.
    """

    def __init__(self, scenario: Scenario, golden: list[Decision] | None = None) -> None:
        self.time_machine = TimeMachine(scenario)
        self.golden = golden
        self.index = DecisionIndex(self.time_machine, golden)
        self.shown = 0
        self.breakpoints: list[Breakpoint] = []

    @property
    def at_end(self) -> bool:
        simulation = self.time_machine.simulation
        return simulation.finished and self.shown == simulation.decision_count

    @property
    def divergence(self) -> int | None:
        """The number of the first decision that differs from the golden, if that decision is shown."""
        number = self.index.divergence
        if number is None or number > self.shown:
            return None
        return number

    def toggle(self, point: Breakpoint) -> None:
        """Set a breakpoint, or remove it if it is set."""
        if point in self.breakpoints:
            self.breakpoints.remove(point)
        else:
            self.breakpoints.append(point)

    def go_to(self, goal: Goal, keep_going: KeepGoing = _always) -> None:
        """Move forward or back, and ignore breakpoints. If `keep_going` says to stop, stay at the place reached."""
        if goal.value <= 0 and goal.measure != "now":
            goal = START
        arrived = self.time_machine.seek(goal, keep_going)
        self.shown = self.time_machine.simulation.decision_count
        if arrived and goal.measure == "decision_count":
            self.shown = min(self.shown, goal.value)
        self.index.catch_up()

    def step(self, decisions: int, keep_going: KeepGoing = _always) -> None:
        """Move by some decisions. A negative number goes back."""
        target = max(0, self.shown + decisions)
        if self._is_of_latest_step(target):
            self.shown = target
        else:
            self.go_to(Goal("decision_count", target), keep_going)

    def step_cycles(self, cycles: int, keep_going: KeepGoing = _always) -> None:
        """Move by some cycles. A negative number goes back."""
        self.go_to(Goal("cycle", self.time_machine.simulation.cycle + cycles), keep_going)

    def advance(
        self, goal: Goal, keep_going: KeepGoing, *, not_past: Goal = END, use_breakpoints: bool = True
    ) -> Stop | None:
        """Go forward to a goal, but stop at a breakpoint and at the divergence. `not_past` is a second goal.

        Return None if it ends for another reason: either goal is reached, or `keep_going` has said to stop.
        Breakpoints on waits and on a queue's counts (`is_timed`) are not checked here, but in run.py.
        """
        simulation = self.time_machine.simulation
        breakpoints = [point for point in self.breakpoints if use_breakpoints and not point.is_timed]
        cycles_to_go = partial(goal.cycles_to_go, simulation)
        if not_past is not END:
            cycles_to_go = partial(_cycles_to_nearer, simulation, goal, not_past)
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
        """Go back to the latest place where a breakpoint held. If there is none, stay here and return None."""
        hit = self._previous_decision_hit()
        cycle_hit = self._previous_cycle_hit()
        if hit:
            self.go_to(hit.place, keep_going)
        # The cursor now stands at the hit of a decision, if there is one. The hit of a cycle wins if it is later.
        if cycle_hit and (not hit or cycle_hit.place.value > self.time_machine.simulation.cycle):
            hit = cycle_hit
            self.go_to(hit.place, keep_going)
        if not hit:
            return None
        return Stop(hit.breakpoint)

    def _is_of_latest_step(self, number: int) -> bool:
        """Whether the simulation's latest step made the decision with this number."""
        simulation = self.time_machine.simulation
        return 0 < number <= simulation.decision_count and self.time_machine.ticks[number - 1] == simulation.tick

    def _run_batch(self, cycles_to_go: Callable[[], int]) -> None:
        """Take several steps with no check between them, which is quicker."""
        time_machine = self.time_machine
        for _ in range(_STEPS_IN_A_BATCH):
            cycles = cycles_to_go()
            if not cycles:
                return
            time_machine.step(cycles)

    def _run_step_and_check_cycle(self, most_cycles: int) -> Breakpoint | None:
        """Run one step, which may skip up to `most_cycles` idle cycles.

        If the step was exactly one cycle, return a breakpoint that holds for that cycle. Otherwise return None.
        """
        simulation = self.time_machine.simulation
        log = self.time_machine.log
        cycle = simulation.cycle + 1
        self.time_machine.step(most_cycles)
        if simulation.cycle != cycle:
            return None
        # Find the row of the cycle log that holds this cycle. After going back, that may not be the last row.
        rows = len(log) if cycle == log.last_cycle else log.rows_until(cycle)
        row = log[rows - 1]
        if row.first != cycle:  # Equal idle cycles share one row, and only the first of them is a hit.
            return None
        return next((point for point in self.breakpoints if point.stops_cycle(row)), None)

    def _show_until(self, count: int, breakpoints: list[Breakpoint]) -> Stop | None:
        """Show decisions that the simulation has made already, up to number `count`.

        Stop earlier at a breakpoint or at the divergence, and return why. Otherwise return None.
        """
        self.index.catch_up()
        divergence = self.index.divergence
        diverges = False
        if divergence is not None and self.shown < divergence <= count:
            diverges = True
            count = divergence
        hit = self._first_decision_hit(range(self.shown + 1, count + 1), breakpoints)
        if hit:
            self.shown = hit.place.value
            return Stop(hit.breakpoint)
        if diverges:
            self.step(count - self.shown)  # This goes back if a batch has run past the divergence.
            return Stop()
        self.shown = max(self.shown, count)
        return None

    def _first_decision_hit(self, numbers: range, breakpoints: list[Breakpoint]) -> _Hit | None:
        """The first of these decisions at which a breakpoint holds. `numbers` may run backwards."""
        if not breakpoints:
            return None
        for number in numbers:
            decision = self.time_machine.decisions[number - 1]
            app = self.index.app_of(decision)
            pods = (decision.pod, decision.by, decision.placeholder)  # `by` is the pod that a victim leaves for.
            names = Names(pods, app, self.index.queue_of(app), decision.node)
            for point in breakpoints:
                if point.stops_decision(decision, names):
                    return _Hit(point, Goal("decision_count", number))
        return None

    def _previous_decision_hit(self) -> _Hit | None:
        latest = self.shown
        if self._is_of_latest_step(latest):  # The cursor stands on this decision, so it is not a previous one.
            latest -= 1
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
