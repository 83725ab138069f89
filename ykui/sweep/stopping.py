"""Tells when a run can no longer qualify, whatever happens next. It must never stop a run that still could.

`measuring.py` asks the `Referee` now and then during each run of a sweep, and stops a hopeless run to save time.
A run *qualifies* if no app fails, starves or is newly rejected, and it meets the `requirements` of --require.
A `FigureCondition` is a requirement such as p95<5m. It must hold in each leaf that is its `queue` or is below it.
"""

import math

from yksched.config import Config
from yksched.engine import Simulation
from yksched.results import AMOUNT_FIGURES, OPERATORS, Collector, FigureCondition, Outcome, is_within
from yksched.scenario import Reconfigure, RemoveNode, Scenario
from ykui.sweep.goals import Goals, is_upper_bound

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
