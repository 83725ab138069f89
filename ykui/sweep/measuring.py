"""One run of a sweep. This is what the workers do."""

from collections.abc import Mapping
from typing import NamedTuple

from yksched.engine import Simulation
from yksched.errors import InputError
from yksched.results import WAIT_FIGURES, Collector, Ending, NodeBill, Result, run_until_told, simulate
from yksched.scenario import Scenario
from yksched.variants import with_luck, with_overrides
from ykui import __version__
from ykui.sweep.goals import Goals, worst_wait
from ykui.sweep.qualifying import shortcoming
from ykui.sweep.stopping import Referee
from ykui.text import span

# Stopping a run this short would save almost nothing, and its figures would be missing from the table and the plot.
_STEPS_OF_GRACE = 10_000


class Job:
    """What all runs of a sweep have in common. Each worker gets it once."""

    def __init__(self, scenario: Scenario, goals: Goals) -> None:
        self.scenario = scenario
        self.goals = goals
        self.version = __version__
        self._baselines: dict[int, Result] = {}

    def baseline(self, seed: int) -> Result:
        """The result of the scenario without overrides."""
        if seed not in self._baselines:
            self._baselines[seed] = simulate(with_luck(self.scenario, seed))
        return self._baselines[seed]


class Task(NamedTuple):
    overrides: Mapping[str, str]
    seed: int


class Measurement(NamedTuple):
    """What came of a task. It is small, and can be stored as JSON."""

    reason: str  # Why the run does not qualify. It is empty if it does.
    refused: bool = False
    horizon_ms: int = 0
    # These two are None if the run was refused or was stopped early.
    waits: Mapping[str, float] | None = None  # The worst queue's, by label.
    nodes: NodeBill | None = None
    crashed: bool = False  # The real scheduler would have crashed.


def measure(job: Job, task: Task) -> Measurement:
    if job.version != __version__:  # A worker can join a cluster after its versions were checked.
        raise RuntimeError(f"a worker has ykui {__version__}, and the sweep comes from {job.version}")
    try:
        return _run(job, task)
    except InputError as error:
        first = error.problems[0]
        return Measurement(": ".join(filter(None, ("refused", first.where, first.cause))), refused=True)


def _run(job: Job, task: Task) -> Measurement:
    scenario = with_luck(with_overrides(job.scenario, task.overrides), task.seed)
    simulation = Simulation(scenario)
    collector = Collector()
    referee = Referee(scenario, job.goals)
    run_until_told(simulation, collector, lambda: bool(referee.reason_to_stop(collector, simulation)), _STEPS_OF_GRACE)
    if not simulation.finished:
        reason = referee.reason_to_stop(collector, simulation)
        return Measurement(f"{reason}; stopped at {span(simulation.now)}", horizon_ms=simulation.now)

    result = collector.result(simulation)
    reason = shortcoming(result, job.goals, task.seed, lambda: job.baseline(task.seed))
    if result.ending is Ending.ENDLESS:
        reason = "it would never end, as pods preempt each other for ever"
    waits = {label: worst_wait(result, label) for label in (*WAIT_FIGURES, *job.goals.wait_labels)}
    return Measurement(reason, False, result.horizon_ms, waits, result.nodes, crashed=bool(result.crashes))
