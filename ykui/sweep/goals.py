"""Tells when a run can no longer qualify, whatever happens next. It must never stop a run that still could."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

from yksched.config.model import Config
from yksched.engine.simulation import Simulation
from yksched.errors import InputError, Problem
from yksched.reading.fields import suggestion
from yksched.results.collector import Collector
from yksched.results.conditions import (
    AMOUNT_FIGURES,
    OPERATORS,
    WAIT_FIGURES,
    Basis,
    Condition,
    FigureCondition,
    HarmCondition,
    is_within,
    matches,
    parse_conditions,
)
from yksched.results.model import AppResult, Outcome, Result
from yksched.scenario.model import Reconfigure, RemoveNode, Scenario
from yksched.variants.load import copied_app
from yksched.variants.luck import original_id
from ykui.wording.text import listing, plural

# WAS sweep.goals
# What a sweep requires of a run (--require), and which figure it minimizes (--minimize).
#
# A label names a figure. For example, "p95" is that wait in all queues, and "root.ml:p95" only in root.ml and below it.

NODE_HOURS = "node_hours"
COST = "cost"


class Goals(NamedTuple):
    """The conditions that a run must meet, and the figure (the objective) of which the lowest value is best."""

    requirements: tuple[Condition, ...]
    objective: str  # NODE_HOURS, COST, or the label of a wait.

    @property
    def wait_targets(self) -> list[FigureCondition]:
        """The requirements that are about waits."""
        figures = [each for each in self.requirements if isinstance(each, FigureCondition)]
        return [each for each in figures if each.figure in WAIT_FIGURES]

    @property
    def wait_labels(self) -> list[str]:
        """The waits that matter to this sweep, such as "p95" or "root.ml:longest". There is at least one."""
        labels = [_label(each.queue, each.figure) for each in self.wait_targets]
        if self.objective not in (NODE_HOURS, COST):
            labels.insert(0, self.objective)
        return list(dict.fromkeys(labels)) or ["p95"]


def read_goals(require: str | Iterable[str], minimize: str) -> Goals:
    """Read the texts of --require and --minimize. Raises InputError."""
    texts = list(require)
    if isinstance(require, str):
        texts = [require]
    requirements: list[Condition] = []
    try:
        for text in texts:
            requirements += parse_conditions(text)
    except ValueError as error:
        raise InputError(Problem("--require", str(error))) from None

    queue, _, figure = minimize.lower().rpartition(":")
    choices = [NODE_HOURS, COST, *WAIT_FIGURES]
    if figure not in choices or (queue and figure not in WAIT_FIGURES):
        raise InputError(Problem("--minimize", f"must be one of {', '.join(choices)}{suggestion(minimize, choices)}"))
    return Goals(tuple(requirements), _label(queue or "root", figure))


def is_upper_bound(condition: FigureCondition) -> bool:
    """Whether the condition keeps a figure below a fixed number, as `p95<5m` does and `p95<+10%` does not."""
    return condition.basis is Basis.ABSOLUTE and condition.operator in ("<", "<=")


def queue_of_label(label: str) -> str:
    return label.rpartition(":")[0] or "root"


def worst_wait(result: Result, label: str) -> float:
    """The highest value of a wait among the queues that the label means. It is infinite if pods never start."""
    figure = label.rpartition(":")[2]
    worst = 0.0
    for path, queue in result.queues.items():
        if queue.waits is not None and is_within(path, queue_of_label(label)):
            worst = max(worst, getattr(queue.waits, figure).length)
    return worst


def _label(queue: str, figure: str) -> str:
    if queue == "root":
        return figure
    return f"{queue}:{figure}"


# WAS sweep.qualifying
# Decides whether a finished run of a sweep qualifies, and says why not. `measuring.py` asks after each run.
#
# A run qualifies if no app fails, starves or is newly rejected, and every condition of --require is met.
# `Goals` has those conditions as its `requirements`, and the figure of --minimize as its `objective`.
# `matches` gives the queues in which a condition is true. For a `HarmCondition`, those are where the harm has happened.

# Gives the result of the scenario without overrides. It costs a run, so it is called only when it is needed.
Baseline = Callable[[], Result]


def shortcoming(result: Result, goals: Goals, seed: int, baseline: Baseline) -> str:
    """The first reason why the run does not qualify. It is empty if the run does.

    `seed` is that of the run's variant. A variant renames the apps, and the seed gives their names back.
    """
    reason = _ruined_apps(result, goals, seed, baseline) or _missing_queue(result, goals)
    for condition in goals.requirements:
        reason = reason or _unmet(condition, result, seed, baseline)
    return reason


def _ruined_apps(result: Result, goals: Goals, seed: int, baseline: Baseline) -> str:
    """A text about the apps that failed, starved or were newly rejected. It is empty if there are none.

    Without this check, the cheapest run would be one with too few nodes to run the apps.
    """
    patience = _patience(result, goals)
    ruined = {
        "failed": result.apps_with(Outcome.FAILED),
        "starved": [app_id for app_id, app in result.apps.items() if _is_starved(app, patience)],
    }
    rejected = result.apps_with(Outcome.REJECTED)
    if rejected:
        # An app that is rejected even without overrides does not count against this run.
        # Nor does a copy of it, which `--set load` can add. `copied_app` gives the id of the app that was copied.
        anyway = {original_id(app_id, seed) for app_id in baseline().apps_with(Outcome.REJECTED)}
        ruined["rejected"] = [app_id for app_id in rejected if copied_app(original_id(app_id, seed)) not in anyway]
    for word, app_ids in ruined.items():
        if app_ids:
            return f"{plural(len(app_ids), 'app')} {word} ({_names(app_ids, seed)})"
    return ""


def _patience(result: Result, goals: Goals) -> float:
    """How many milliseconds an app may have waited at the end of the run, before it counts as starved.

    An app that came just before the end has not started, and yet it is not starved.
    The result is the highest limit that --require puts on a wait, or else half of the run's length.
    """
    # The argument of `threshold` matters only for a relative condition, such as p95<+10%. These limits are fixed.
    limits = [target.threshold(0) for target in goals.wait_targets if is_upper_bound(target)]
    return max(limits, default=result.horizon_ms / 2)


def _is_starved(app: AppResult, patience: float) -> bool:
    """Whether a pod of the app is known never to start (`stuck`), or none has started after waiting for `patience`."""
    if app.outcome is Outcome.REJECTED or app.wait is None:
        return False
    return app.stuck > 0 or (app.outcome is Outcome.NEVER_STARTED and app.wait.ms >= patience)


def _missing_queue(result: Result, goals: Goals) -> str:
    """A complaint if a goal names a queue without apps, or else "".

    Without this check, every run would meet a goal whose queue has a typing mistake.
    """
    for queue in [queue_of_label(goals.objective), *(condition.queue for condition in goals.requirements)]:
        if queue != "root" and not any(is_within(path, queue) for path in result.queues):
            return f"no app is in {queue}{suggestion(queue, result.queues)}"
    return ""


def _unmet(condition: Condition, result: Result, seed: int, baseline: Baseline) -> str:
    """How the run misses this one requirement. It is empty if the run meets it."""
    if isinstance(condition, HarmCondition):  # To require `starved` is to require that no app starves.
        harmed = [app_id for match in matches(condition, result) for app_id in match.apps]
        if harmed:
            return f"{plural(len(harmed), 'app')} {condition.harm} ({_names(harmed, seed)})"
        return ""

    before = None
    if condition.basis is not Basis.ABSOLUTE:  # Such as p95<+10%, which compares with the run without overrides.
        before = baseline()
    met = {match.queue for match in matches(condition, result, before)}
    concerned = [path for path, queue in result.queues.items() if queue.waits and is_within(path, condition.queue)]
    missed = [path for path in concerned if path not in met]
    if missed:
        return f"misses {condition.text} in {listing(missed, most=3)}"
    return ""


def _names(app_ids: list[str], seed: int) -> str:
    return listing([original_id(app_id, seed) for app_id in app_ids], most=2)


# WAS sweep.stopping
# Tells when a run can no longer qualify, whatever happens next. It must never stop a run that still could.
#
# `measuring.py` asks the `Referee` now and then during each run of a sweep, and stops a hopeless run to save time.
# A run *qualifies* if no app fails, starves or is newly rejected, and it meets the `requirements` of --require.
# A `FigureCondition` is a requirement such as p95<5m. It must hold in each leaf that is its `queue` or is below it.

_PERCENTILES = {"median": 50, "p95": 95, "p99": 99}


class Referee:
    """Judges an unfinished run by its best case, in which every future pod starts without waiting.

    A pod's wait and a queue's lost work never shrink. So if the best case misses a requirement, the run will too.
    """

    def __init__(self, scenario: Scenario, goals: Goals) -> None:
        figures = [each for each in goals.requirements if isinstance(each, FigureCondition)]
        self._bounds = [each for each in figures if is_upper_bound(each)]  # The requirements of the form p95<5m.
        self._most_pods = _most_pods(scenario)

    def reason_to_stop(self, collector: Collector, simulation: Simulation) -> str:
        """Why the run can no longer qualify. It is empty while the run still can."""
        result = collector.result(simulation)
        if result.apps_with(Outcome.FAILED):
            return "an app failed"
        waits_in = collector.waits_by_queue(simulation)
        pods_to_come = self._most_pods - sum(map(len, waits_in.values()))
        for bound in self._bounds:
            for path, queue in result.queues.items():
                if not is_within(path, bound.queue):
                    continue
                if bound.figure in AMOUNT_FIGURES:  # A figure that is no wait, such as lost work.
                    least = AMOUNT_FIGURES[bound.figure](queue)
                else:
                    least = _least_possible(bound.figure, waits_in[path], pods_to_come)
                # The argument of `threshold` matters only for a relative condition. These bounds are fixed.
                if not OPERATORS[bound.operator](least, bound.threshold(0)):
                    return f"misses {bound.text} in {path}"
        return ""


def _least_possible(figure: str, waits: list[int], pods_to_come: float) -> float:
    """The lowest value that a wait figure of one queue can still reach. `waits` are those of its pods so far.

    `pods_to_come` is the highest possible number of future pods. At best, all come to this queue and none waits.
    """
    if figure == "longest":
        return max(waits, default=0)
    if not waits or pods_to_come == math.inf:
        return 0
    pods = len(waits) + int(pods_to_come)
    if figure == "mean":
        return sum(waits) // pods
    # In sorted order, the pods to come are first, with waits of 0. This is the percentile's place among the others.
    index = math.ceil(pods * _PERCENTILES[figure] / 100) - 1 - int(pods_to_come)
    if index < 0:
        return 0
    return sorted(waits)[index]


def _most_pods(scenario: Scenario) -> float:
    """The largest number of real pods that a run can have. It is infinite if pods can be lost and then restarted."""
    groups = [pods for app in scenario.apps for pods in app.pods]
    if any(pods.restart for pods in groups) and _can_lose_pods(scenario):
        return math.inf
    return sum(app.size * pods.count for app in scenario.apps for pods in app.pods)


def _can_lose_pods(scenario: Scenario) -> bool:
    """Whether anything in the scenario might end a pod early. In doubt the answer is yes."""
    if any(isinstance(event.change, RemoveNode | Reconfigure) for event in scenario.events):
        return True
    for app in scenario.apps:
        # A tag can give a dynamic queue a guarantee, and a pod with a required node can preempt without one.
        has_guarantee_tag = any("guaranteed" in key.lower() for key in app.tags)
        if has_guarantee_tag or any(pods.required_node for pods in app.pods):
            return True
    return _can_preempt(scenario.config) or (scenario.rollout is not None and _can_preempt(scenario.rollout))


def _can_preempt(config: Config) -> bool:
    """Whether the config allows any preemption: for a guarantee, or to enforce a maximum."""
    partition = config.default
    assert partition is not None
    for _, queue in partition.root.walk():
        if queue.settings.guarantee or (queue.template and queue.template.guarantee):
            return True
    return partition.quota_preemption
