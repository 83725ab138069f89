"""Does one run of a sweep, and measures it. A worker process calls `measure` for each task that it gets.

A run qualifies if no app fails, starves or is newly rejected, and every condition of --require is met.
An app *starves* if one of its pods can never start, or if none has started after a long wait.
It is *newly* rejected if the scenario without overrides does not reject it.
A run that can no longer qualify is stopped early.
"""

from collections.abc import Mapping
from typing import NamedTuple

from yksched.engine.simulation import Simulation
from yksched.errors import InputError
from yksched.results.collector import Collector
from yksched.results.conditions import WAIT_FIGURES
from yksched.results.model import Ending, NodeBill, Result
from yksched.results.sources import run_until_told, simulate
from yksched.scenario.model import Scenario
from yksched.variants.luck import with_luck
from yksched.variants.overrides import with_overrides
from ykui import __version__
from ykui.sweep.goals import Goals, Referee, shortcoming, worst_wait
from ykui.wording.text import span

# No run is stopped before this number of steps.
# Stopping a short run would save almost nothing, and its figures would be missing from the table and the plot.
_STEPS_OF_GRACE = 10_000


class SharedInput:
    """What all runs of a sweep have in common. Each worker gets it once."""

    def __init__(self, scenario: Scenario, goals: Goals) -> None:
        self.scenario = scenario
        self.goals = goals
        self.version = __version__  # The version of ykui in the process that started the sweep.
        self._baselines: dict[int, Result] = {}

    def baseline(self, seed: int) -> Result:
        """The result of the scenario without overrides, with the luck of this seed. A worker runs it only once."""
        if seed not in self._baselines:
            self._baselines[seed] = simulate(with_luck(self.scenario, seed))
        return self._baselines[seed]


class Task(NamedTuple):
    """One run to do. `overrides` has a value for each setting, and `seed` chooses the variant's luck."""

    overrides: Mapping[str, str]
    seed: int


class Measurement(NamedTuple):
    """The result of a task. It is small, and can be stored as JSON."""

    reason: str  # Why the run does not qualify. It is empty if it does.
    refused: bool = False  # The scenario cannot be run with these values.
    horizon_ms: int = 0  # The time at which the run ended or was stopped.
    # These two are None if the run was refused or was stopped early.
    waits: Mapping[str, float] | None = None  # For each wait figure, such as "p95", its highest value in any queue.
    nodes: NodeBill | None = None  # The node-hours and the cost.
    crashed: bool = False  # The real scheduler would have crashed.


def measure(shared: SharedInput, task: Task) -> Measurement:
    """Run the task. If its values make the scenario invalid, the measurement says so, and nothing is raised."""
    if shared.version != __version__:  # A worker can join a cluster after its versions were checked.
        raise RuntimeError(f"a worker has ykui {__version__}, and the sweep comes from {shared.version}")
    try:
        return _run(shared, task)
    except InputError as error:
        first = error.problems[0]
        return Measurement(": ".join(filter(None, ("refused", first.where, first.cause))), refused=True)


def _run(shared: SharedInput, task: Task) -> Measurement:
    scenario = with_luck(with_overrides(shared.scenario, task.overrides), task.seed)
    simulation = Simulation(scenario)
    collector = Collector()
    referee = Referee(scenario, shared.goals)
    run_until_told(simulation, collector, lambda: bool(referee.reason_to_stop(collector, simulation)), _STEPS_OF_GRACE)
    if not simulation.finished:  # The referee stopped it, because it can no longer qualify.
        reason = referee.reason_to_stop(collector, simulation)
        return Measurement(f"{reason}; stopped at {span(simulation.now)}", horizon_ms=simulation.now)

    result = collector.result(simulation)
    reason = shortcoming(result, shared.goals, task.seed, lambda: shared.baseline(task.seed))
    if result.ending is Ending.ENDLESS:
        reason = "it would never end, as pods preempt each other for ever"
    waits = {label: worst_wait(result, label) for label in (*WAIT_FIGURES, *shared.goals.wait_labels)}
    return Measurement(reason, False, result.horizon_ms, waits, result.nodes, crashed=bool(result.crashes))
