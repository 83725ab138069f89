"""A place in a run, and the ways to move it. No clock of this machine and no threads: the player adds those."""

from collections.abc import Callable

from yksched.decisions import Decision, Op
from yksched.engine.history import END, Goal, History
from yksched.scenario.model import Scenario
from ykui.session.breakpoints import Breakpoint

KeepGoing = Callable[[], bool]
_BATCH = 16  # Steps between looks at the golden and at the keyboard.
START = Goal("tick", 0)
MARKED = (Op.REJECT, Op.PREEMPT)


class Cursor:
    """`shown` decisions lie behind it. One step can write several, so the simulation may be a few ahead."""

    def __init__(self, scenario: Scenario, golden: list[Decision] | None = None) -> None:
        self.history = History(scenario)
        self.golden = golden
        self.shown = 0
        self.breakpoints: list[Breakpoint] = []
        self.divergence: int | None = None  # An index, among the decisions made so far.
        self.marked: dict[Op, list[int]] = {op: [] for op in MARKED}
        self._indexed = 0
        self._queue_of: dict[str, str | None] = {}
        jobs = self.history.simulation.workload.jobs.values()
        self._app_of = {name: job.id for job in jobs for group in job.spec.all_groups for name in group.names}

    @property
    def at_end(self) -> bool:
        simulation = self.history.simulation
        return simulation.finished and self.shown == simulation.decision_count

    @property
    def at_divergence(self) -> bool:
        return self.shown - 1 == self.divergence

    def owner(self, decision: Decision) -> tuple[str | None, str | None]:
        """Its app and that app's queue."""
        app = decision.app or (decision.pod and (self._app_of.get(decision.pod) or decision.pod.rpartition("/")[0]))
        return app, self._queue_of.get(app or "")

    def matches(self, index: int) -> bool:
        golden = self.golden or ()
        return index < len(golden) and golden[index] == self.history.decisions[index]

    def toggle(self, point: Breakpoint | None) -> None:
        """None clears them all."""
        if point is None or point in self.breakpoints:
            self.breakpoints = [each for each in self.breakpoints if point and each != point]
        else:
            self.breakpoints.append(point)

    def go_to(self, goal: Goal, keep_going: KeepGoing = lambda: True) -> None:
        if goal.value <= 0 and goal.measure != "now":
            goal = START
        arrived = self.history.seek(goal, keep_going)
        written = self.history.simulation.decision_count
        self.shown = min(goal.value, written) if arrived and goal.measure == "decision_count" else written
        self.catch_up()

    def step(self, decisions: int, keep_going: KeepGoing = lambda: True) -> None:
        simulation, target = self.history.simulation, max(0, self.shown + decisions)
        if 0 < target <= simulation.decision_count and self.history.ticks[target - 1] == simulation.tick:
            self.shown = target
        else:
            self.go_to(Goal("decision_count", target), keep_going)

    def step_cycles(self, cycles: int, keep_going: KeepGoing = lambda: True) -> None:
        self.go_to(Goal("cycle", self.history.simulation.cycle + cycles), keep_going)

    def advance(self, goal: Goal, keep_going: KeepGoing, *, breaking: bool = True) -> Breakpoint | bool:
        """Go forward towards a goal. Returns the breakpoint that was hit, or whether it stopped at the divergence."""
        history, simulation = self.history, self.history.simulation
        breakpoints = self.breakpoints if breaking else []
        last = goal.value if goal.measure == "decision_count" else END.value
        while not (stop := self._reveal(min(last, simulation.decision_count), breakpoints)):
            if not (goal.cycles_to_go(simulation) and keep_going()):
                break
            cycle = simulation.cycle
            for _ in range(1 if breakpoints else _BATCH):
                if most := goal.cycles_to_go(simulation):
                    history.step(most)
            if breakpoints and simulation.cycle == cycle + 1 and (hit := self._cycle_hit()):
                return self._reveal(simulation.decision_count, []) or hit
        return stop

    def go_to_previous_hit(self, keep_going: KeepGoing) -> Breakpoint | None:
        log, simulation = self.history.log, self.history.simulation
        own_lines = bool(self.shown) and self.history.ticks[self.shown - 1] == simulation.tick
        indexes = range(self.shown - 1 - own_lines, -1, -1)
        line = next(((index, hit) for index in indexes if (hit := self._decision_hit(index, self.breakpoints))), None)
        on_cycles = [each for each in self.breakpoints if each.on_cycles]
        rows = map(log.__getitem__, reversed(range(log.rows_until(simulation.cycle - 1) if on_cycles else 0)))
        cycle = next(((row.first, each) for row in rows for each in on_cycles if each.stops_cycle(row)), None)
        if line:
            self.go_to(Goal("decision_count", line[0] + 1), keep_going)
        if cycle and not (line and cycle[0] <= self.history.simulation.cycle):
            self.go_to(Goal("cycle", cycle[0]), keep_going)
            return cycle[1]
        return line[1] if line else None

    def catch_up(self) -> None:
        """Take note of the decisions that are new."""
        decisions = self.history.decisions
        for index in range(self._indexed, len(decisions)):
            decision = decisions[index]
            if decision.queue:
                self._queue_of[decision.subject] = decision.queue
            elif decision.op in MARKED:
                self.marked[decision.op].append(index)
        fresh = slice(self._indexed, len(decisions))
        if self.golden is not None and self.divergence is None and decisions[fresh] != self.golden[fresh]:
            self.divergence = next(index for index in range(fresh.start, fresh.stop) if not self.matches(index))
        self._indexed = len(decisions)

    def _reveal(self, count: int, breakpoints: list[Breakpoint]) -> Breakpoint | bool:
        self.catch_up()
        diverges = self.divergence is not None and self.shown <= self.divergence < count
        count = self.divergence + 1 if diverges and self.divergence is not None else count
        for index in range(self.shown, count) if breakpoints else ():
            if hit := self._decision_hit(index, breakpoints):
                self.shown = index + 1
                return hit
        if diverges:
            self.step(count - self.shown)  # A batch may have run past it.
        self.shown = max(self.shown, count)
        return diverges

    def _decision_hit(self, index: int, breakpoints: list[Breakpoint]) -> Breakpoint | None:
        decision = self.history.decisions[index]
        for each in breakpoints:
            if each.stops_decision(decision, *self.owner(decision)):
                return each
        return None

    def _cycle_hit(self) -> Breakpoint | None:
        """Of a stretch of like cycles, only the first is a hit."""
        log, cycle = self.history.log, self.history.simulation.cycle
        row = log[len(log) - 1 if cycle == log.last_cycle else log.rows_until(cycle) - 1]
        return next((each for each in self.breakpoints if row.first == cycle and each.stops_cycle(row)), None)
