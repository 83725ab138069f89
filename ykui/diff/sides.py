"""Makes the two sides of `ykui diff`, "before" and "after", from two scenarios or from two traces.

The figures of both sides are always counted up to the same horizon, so that they can be compared.
"""

import time

from attrs import evolve, frozen

from yksched.decisions import Decision, Op
from yksched.engine.simulation import Simulation
from yksched.results.collector import Collector
from yksched.results.model import Ending, Result
from yksched.results.sources import app_of_pod, result_of_trace
from yksched.scenario.model import Scenario
from yksched.trace import Trace
from ykui.console import gauge_of, progress
from ykui.wording.results import run_notes
from ykui.wording.text import plural, span


@frozen
class Side:
    """One run, or one trace."""

    result: Result
    decisions: list[Decision]
    notes: list[str]  # Sentences for the user about this side.
    scenario: Scenario | None = None  # As it was run. None for a trace.
    seconds: float = 0.0  # The processor time that the run took. `trials.py` sets its time limit by this.


class _Run:
    """A finished run, whose figures can still be counted up to a later horizon."""

    def __init__(self, scenario: Scenario) -> None:
        began = time.process_time()
        self.simulation = Simulation(scenario)
        self.collector = Collector()
        with progress(gauge_of(self.simulation)):
            self.decisions = list(self.collector.record(self.simulation))
        self.result = self.collector.result(self.simulation)
        self.seconds = time.process_time() - began

    def side(self, horizon: int) -> Side:
        """This run with its figures up to `horizon`, in milliseconds.

        If it was stopped before the horizon while more could still happen, it is run again, up to the horizon.
        """
        scenario = self.simulation.scenario
        result = self.result
        if result.horizon_ms < horizon:
            if result.ending is not Ending.SETTLED:
                return _run_longer(scenario, horizon)
            result = self.collector.result(self.simulation, horizon)  # Nothing more would happen in it.
        return Side(result, self.decisions, list(run_notes(self.simulation, result)), scenario, self.seconds)


def sides_of_scenarios(before: Scenario, after: Scenario) -> tuple[Side, Side]:
    """Run both. The horizon is the end of the longer run."""
    first = _Run(before)
    second = _Run(after)
    horizon = max(first.result.horizon_ms, second.result.horizon_ms)
    return first.side(horizon), second.side(horizon)


def _run_longer(scenario: Scenario, horizon: int) -> Side:
    """Run again a scenario that was cut off before the other one ended."""
    run = _Run(evolve(scenario, until=horizon))
    notes = [f"One run would have stopped earlier. It was run to {span(horizon)}, so that both end at the same time."]
    notes += run_notes(run.simulation, run.result)
    return Side(run.result, run.decisions, notes, run.simulation.scenario, run.seconds)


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
    starts = [decision for decision in trace.decisions if decision.op is Op.ALLOCATE]
    unknown = sum(app_of_pod(start.subject) not in result.apps for start in starts)
    if unknown:
        notes.append(f"The {ordinal} trace does not name the app of {plural(unknown, 'pod')}, which the table omits.")
    return Side(result, trace.decisions, notes)
