"""The two sides of a comparison, "before" and "after", from two scenarios or from two traces.

Their figures are always counted up to the same horizon.
"""

import time
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext
from typing import Protocol

from attrs import Factory, evolve, frozen

from yksched.decisions import Decision, Op
from yksched.engine.controllers import CYCLE_INTERVAL
from yksched.engine.simulation import Simulation
from yksched.results.collector import Collector
from yksched.results.final import final_result
from yksched.results.model import Ending, Result, Work
from yksched.results.sources import app_of_pod, result_of_trace, simulate
from yksched.scenario.model import Scenario
from yksched.trace import Trace
from ykui.console import Gauge, gauge_of, progress
from ykui.diff.obstacles import ObstacleRecorder, Obstacles
from ykui.wording.clock import SINCE_START, Clock
from ykui.wording.results import run_notes
from ykui.wording.text import plural


class Analysis(Protocol):
    """Follows one run up to the horizon."""

    def record(self, simulation: Simulation, decisions: list[Decision]) -> None: ...

    def finish_at_once(self, simulation: Simulation) -> None: ...


NewAnalysis = Callable[[], Analysis]


@frozen
class Side:
    """One run, or one trace."""

    result: Result  # At the horizon. The tables show this one.
    final: Result  # With what became of the pods past the horizon. Verdicts, gains and losses come from this one.
    decisions: list[Decision]
    notes: list[str]

    @property
    def clock(self) -> Clock:
        return SINCE_START


@frozen
class Run(Side):
    """A side that was simulated, and so can be run again."""

    scenario: Scenario  # As it was run.
    later_decisions: list[Decision]  # Those past the horizon.
    seconds: float  # The processor time that it took.
    obstacles: Obstacles = Factory(dict)
    analysis: Analysis | None = None

    @property
    def clock(self) -> Clock:
        return Clock.of(self.scenario).reaching(self.result.horizon_ms)


def run_both(
    before: Scenario,
    after: Scenario,
    watched: Collection[str] = (),
    new_analysis: NewAnalysis | None = None,
    *,
    quiet: bool = False,
) -> tuple[Run, Run]:
    """The horizon is the end of the longer run. Each run notes the obstacles of the pods in the `watched` queues.

    With `quiet`, no progress is shown.
    """
    first, second = (_RunToItsEnd(scenario, watched, new_analysis, quiet) for scenario in (before, after))
    horizon = max(first.result.horizon_ms, second.result.horizon_ms)
    # A run that settles has gone on for a while after its last decision, and its waiting pods were tried all that time.
    both_settled = first.result.ending is second.result.ending is Ending.SETTLED
    last_cycle_at = max(first.now, second.now) if both_settled else horizon
    return first.judged_at(horizon, last_cycle_at), second.judged_at(horizon, last_cycle_at)


class _RunToItsEnd:
    def __init__(
        self, scenario: Scenario, watched: Collection[str], new_analysis: NewAnalysis | None, quiet: bool
    ) -> None:
        began = time.process_time()
        self._watched = watched
        self._new_analysis = new_analysis
        self._quiet = quiet
        self._recorder = ObstacleRecorder(watched)
        self._listeners = [self._recorder.record] if watched else []
        self._simulation = Simulation(scenario)
        self._collector = Collector(scenario)
        self._analysis = new_analysis() if new_analysis else None
        listeners = [*self._listeners, self._analysis.record] if self._analysis else self._listeners
        with self._progress(gauge_of(self._simulation)):
            self._decisions = list(self._collector.record(self._simulation, listeners=listeners))
        self.result = self._collector.result(self._simulation)
        self._seconds = time.process_time() - began

    @property
    def now(self) -> int:
        return self._simulation.now

    def judged_at(self, horizon: int, last_cycle_at: int) -> Run:
        """If this run was stopped before the horizon while more could still happen, it is run again, up to there."""
        scenario = self._simulation.scenario
        has_the_horizon = self.result.horizon_ms == horizon
        if self.result.ending is Ending.SETTLED:
            result = self.result if has_the_horizon else self._collector.result(self._simulation, horizon)
            return self._judged(result._replace(work=self._work_until(last_cycle_at)), [])
        if has_the_horizon:
            return self._judged(self.result, [])
        longer = _RunToItsEnd(evolve(scenario, until=horizon), self._watched, self._new_analysis, self._quiet)
        end = Clock.of(scenario).ending_at(horizon).in_prose(horizon)
        note = f"One run would have stopped earlier. It was run to {end}, so that both end at the same time."
        return longer._judged(longer.result, [note])

    def _work_until(self, time: int) -> Work | None:
        """Of a run that has settled. If no pod waits, its further cycles would try nothing."""
        more_cycles = time // CYCLE_INTERVAL - self.now // CYCLE_INTERVAL
        if more_cycles == 0 or (more_cycles > 0 and not self._simulation.pending):
            return self._collector.work.work(more_cycles)
        with self._progress(lambda: (None, "counting the work up to the same time")):
            return simulate(self._simulation.scenario, horizon=time).work

    def _progress(self, gauge: Gauge) -> AbstractContextManager[None]:
        return nullcontext() if self._quiet else progress(gauge)

    def _judged(self, result: Result, notes: list[str]) -> Run:
        began = time.process_time()
        simulation, scenario = self._simulation, self._simulation.scenario
        notes = [*notes, *run_notes(simulation, result)]
        if self._analysis:
            self._analysis.finish_at_once(simulation)
        later: list[Decision] = []
        listeners = [*self._listeners, lambda _, decisions: later.extend(decisions)]
        with self._progress(lambda: (None, f"past the horizon, {simulation.pending:,} pods waiting")):
            final = final_result(simulation, self._collector, result, listeners=listeners)
        seconds = self._seconds + time.process_time() - began
        return Run(
            result, final, self._decisions, notes, scenario, later, seconds, self._recorder.obstacles, self._analysis
        )


def sides_of_traces(before: Trace, after: Trace) -> tuple[Side, Side]:
    """The horizon is the time of the latest decision in the two traces."""
    horizon = max(decision.t or 0 for decision in (*before.decisions, *after.decisions))
    return _side_of_trace(before, "first", horizon), _side_of_trace(after, "second", horizon)


def _side_of_trace(trace: Trace, ordinal: str, horizon: int) -> Side:
    result = result_of_trace(trace.decisions, horizon)
    notes = ["A trace holds no arrivals or requests, so waits and usage are not known."]
    if trace.recorded_by:
        notes.append(f"The {ordinal} trace was recorded by {trace.recorded_by}.")
    if trace.release:
        notes.append(f"The {ordinal} trace is of YuniKorn {trace.release}.")
    if trace.policy:
        notes.append(f"The {ordinal} trace was made under the policy {trace.policy}, and not by YuniKorn's own orders.")
    starts = [decision for decision in trace.decisions if decision.op is Op.ALLOCATE]
    unknown = sum(app_of_pod(start.subject) not in result.apps for start in starts)
    if unknown:
        notes.append(f"The {ordinal} trace does not name the app of {plural(unknown, 'pod')}, which the table omits.")
    return Side(result, result, trace.decisions, notes)
