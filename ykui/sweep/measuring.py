"""One run of a sweep, as a worker does it: simulated, run on past its horizon, judged and measured."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from attrs import evolve

from yksched.engine.simulation import Simulation
from yksched.errors import InputError
from yksched.policy import PolicyError
from yksched.results.collector import Collector
from yksched.results.conditions import AMOUNT_FIGURES, WAIT_FIGURES, WORK_FIGURES, FigureCondition, is_within
from yksched.results.final import final_result, simulate_to_the_end, with_original_ids
from yksched.results.model import Cost, Ending, NodeBill, Result, Wait
from yksched.results.sources import run_until_told, simulate
from yksched.scenario.events import AddNodes, Kill, RemoveNode
from yksched.scenario.model import Scenario, Topic
from yksched.variants.luck import with_luck
from yksched.variants.overrides import apply_overrides, with_overrides
from ykui import __version__
from ykui.diff.resubmission import Resubmission, Resubmitter
from ykui.sweep.goals import COST, LATE_APPS, Goals, parts_of, resubmission_shortcoming, shortcomings, time_called
from ykui.sweep.stopping import EarlyStop
from ykui.wording.accounts import cost_parts
from ykui.wording.clock import Clock
from ykui.wording.totals import late_apps
from ykui.wording.verdicts import caveat_notes, left_out_note, ran_on_note

# Stopping a run sooner would save almost nothing, and its figures would be missing from the table.
_STEPS_BEFORE_A_STOP = 10_000


class SharedInput:
    """What all runs of a sweep have in common. Each worker gets it once."""

    def __init__(self, scenario: Scenario, goals: Goals, today: Mapping[str, str]) -> None:
        self.scenario = scenario
        self.goals = goals
        self.today = today  # The values that change nothing.
        self.version = __version__
        self._baselines: dict[int, Result] = {}

    def baseline(self, seed: int) -> Result:
        if seed not in self._baselines:
            self._baselines[seed] = with_original_ids(simulate_to_the_end(with_luck(self.scenario, seed)), seed)
        return self._baselines[seed]

    def resubmissions(self, changed: Scenario) -> list[Resubmission]:
        """The pinned apps that would fare differently under the config of `changed`."""
        if changed.rollout is None or changed.rollout == self.scenario.rollout:
            return []
        today = self.scenario.first_config
        return Resubmitter(self.scenario, today).differences(today, changed.rollout)


class Task(NamedTuple):
    overrides: Mapping[str, str]
    seed: int  # Chooses the run's luck.


class Measurement(NamedTuple):
    """The result of a task. It is small, and can be stored as JSON."""

    reason: str  # Why the run does not qualify. Empty if it does.
    refused: bool = False  # The scenario cannot be run with these values.
    horizon_ms: int = 0
    nodes: NodeBill | None = None  # None if the run was refused or stopped early. It then has no figures either.
    figures: Mapping[str, float] = {}  # By label, apart from the bill.
    costs: Mapping[str, Cost] = {}  # The parts of the bill, by label.
    lower_bounds: Sequence[str] = ()  # The labels of the figures that may really be higher.
    left_out: int = 0  # The number of pods whose wait cannot be known.
    crashed: bool = False  # The real scheduler would have crashed.
    remarks: Sequence[str] = ()  # On this run's own figures.
    notes: Sequence[str] = ()  # On the sweep. Many runs have the same ones.


def measure(shared: SharedInput, task: Task) -> Measurement:
    if shared.version != __version__:  # A worker can join a cluster after its versions were checked.
        raise RuntimeError(f"a worker has ykui {__version__}, and the sweep comes from {shared.version}")
    try:
        return _run(shared, task)
    except PolicyError:  # That is no fault of this row's values.
        raise
    except InputError as error:
        first = error.problems[0]
        return Measurement(": ".join(filter(None, ("refused", first.where, first.cause))), refused=True)


def _run(shared: SharedInput, task: Task) -> Measurement:
    scenario, problems = apply_overrides(shared.scenario, task.overrides)
    # The saving needs today's bill, which with pools only the whole run can tell.
    may_stop = not (scenario.pools and task.overrides == shared.today)
    result, reason_to_stop = _simulated(with_luck(scenario, task.seed), shared.goals, may_stop)
    result = with_original_ids(result, task.seed)
    notes = [str(problem) for problem in problems]
    if task.seed == 0:
        notes += _notes_on(scenario, result, shared.goals)
    if reason_to_stop:
        return Measurement(reason_to_stop, horizon_ms=result.horizon_ms, notes=notes)

    has_deadlines = any(app.deadline for app in shared.scenario.apps)
    labels = dict.fromkeys((*WAIT_FIGURES, *(["late"] if has_deadlines else []), *shared.goals.time_labels))
    times = {label: time_called(label, result) or Wait(0) for label in labels}
    missed = late_apps(result)
    late = {LATE_APPS: missed.amount} if has_deadlines else {}
    costs = cost_parts(result)
    bounds = [label for label, figure in (times | costs).items() if figure.is_lower_bound]
    if costs and result.nodes.unpriced_node_hours:
        bounds.append(COST)
    if missed.is_lower_bound:
        bounds.append(LATE_APPS)
    losses = {name: round(sum(map(of, result.queues.values())), 9) for name, of in AMOUNT_FIGURES.items()}
    assert result.work is not None
    work = {name: of(result.work) for name, of in WORK_FIGURES.items()}
    of_the_run = shortcomings(result, shared.goals, lambda: shared.baseline(task.seed))
    return Measurement(
        reason=next(of_the_run, "") or resubmission_shortcoming(shared.resubmissions(scenario)),
        horizon_ms=result.horizon_ms,
        nodes=result.nodes,
        figures={label: time.length for label, time in times.items()} | late | losses | work,
        costs={label: cost for label, cost in costs.items() if cost.known is not None},
        lower_bounds=bounds,
        left_out=result.left_out.pods,
        crashed=bool(result.crashes),
        remarks=list(filter(None, (ran_on_note(Clock.of(scenario), result), left_out_note(result)))),
        notes=notes,
    )


def bill_without_pools(shared: SharedInput, horizon: int) -> Measurement:
    """Today's bill, for a scenario whose nodes do not depend on its work."""
    events = tuple(event for event in shared.scenario.events if not isinstance(event.change, Kill))
    idle = with_overrides(evolve(shared.scenario, apps=(), events=events), shared.today)
    return Measurement("", horizon_ms=horizon, nodes=simulate(idle, horizon=horizon).nodes)


def _simulated(scenario: Scenario, goals: Goals, may_stop: bool) -> tuple[Result, str]:
    """The result to judge, and "". If the run is stopped as hopeless: its result so far, and the reason."""
    simulation, collector = Simulation(scenario), Collector(scenario)
    early_stop = EarlyStop(scenario, goals)
    reason = ""

    def is_hopeless() -> bool:
        nonlocal reason
        reason = early_stop.reason(collector, simulation) if may_stop else ""
        return bool(reason)

    run_until_told(simulation, collector, is_hopeless, _STEPS_BEFORE_A_STOP)
    result = collector.result(simulation)
    if result.ending is Ending.SETTLED and (changed_at := _last_change_of_nodes(scenario)) > result.horizon_ms:
        result = collector.result(simulation, changed_at)  # From its horizon on, a row is billed for unchanging nodes.
    if not reason:
        result = final_result(simulation, collector, result, lambda: _is_long(simulation) and is_hopeless())
    return result, f"{reason}; stopped at {Clock.of(scenario).in_prose(simulation.now)}" if reason else ""


def _last_change_of_nodes(scenario: Scenario) -> int:
    return max((event.at for event in scenario.events if isinstance(event.change, AddNodes | RemoveNode)), default=0)


def _is_long(simulation: Simulation) -> bool:
    return simulation.tick - simulation.skipped >= _STEPS_BEFORE_A_STOP


def _notes_on(scenario: Scenario, result: Result, goals: Goals) -> Iterator[str]:
    # Starvation in any queue rules a run out, and the bill is always shown, so those two always matter.
    topics = [Topic.WAITS, Topic.COST]
    limits_losses = any(
        isinstance(each, FigureCondition) and each.figure in AMOUNT_FIGURES for each in goals.requirements
    )
    if limits_losses or any(queue.preempted for queue in result.queues.values()):
        topics.append(Topic.PREEMPTIONS)
    yield from caveat_notes(scenario, result, topics)
    for label in goals.time_labels:
        queue, _, figure = parts_of(label)
        has_apps = any(is_within(path, queue) for path in result.queues)
        if figure in WAIT_FIGURES and has_apps and time_called(label, result) is None:
            yield f"In some rows no pod in {queue} had to be scheduled, so they do not test the waits."
