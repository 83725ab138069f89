"""Tells when a run can no longer qualify, whatever happens next. It must never stop one that still could."""

import math

from yksched.engine.simulation import Simulation
from yksched.results.collector import Collector
from yksched.results.conditions import AMOUNT_FIGURES, OPERATORS, WAIT_FIGURES, Basis, FigureCondition, is_within
from yksched.results.model import Outcome
from yksched.scenario.events import Reconfigure, RemoveNode
from yksched.scenario.model import AutoscalerKind, Scenario
from ykui.sweep.goals import Goals

_PERCENTILES = {"median": 50, "p95": 95, "p99": 99}


class EarlyStop:
    """Judges a run by its best case, in which every future pod starts without waiting.

    A pod's wait and a queue's lost work never shrink. So if the best case misses a target, the run will too.
    """

    def __init__(self, scenario: Scenario, goals: Goals) -> None:
        self._most_pods = _most_pods(scenario)
        self._targets = [
            each
            for each in goals.requirements
            if isinstance(each, FigureCondition) and each.basis is Basis.ABSOLUTE and each.operator in ("<", "<=")
            if each.figure in WAIT_FIGURES or each.figure in AMOUNT_FIGURES
        ]

    def reason(self, collector: Collector, simulation: Simulation) -> str:
        """Empty while the run can still qualify."""
        result = collector.result(simulation)
        if result.apps_with(Outcome.FAILED):
            return "an app failed"
        waits_in = collector.waits_by_queue(simulation) if self._targets else {}
        pods_to_come = self._most_pods - sum(map(len, waits_in.values()))
        for target in self._targets:
            for path, queue in result.queues.items():
                if not is_within(path, target.queue):
                    continue
                if target.figure in AMOUNT_FIGURES:
                    least = AMOUNT_FIGURES[target.figure](queue)
                else:
                    least = _least_possible(target.figure, waits_in[path], pods_to_come)
                if not OPERATORS[target.operator](least, float(target.number)):
                    return f"misses {target.text} in {path}"
        return ""


def _least_possible(figure: str, waits: list[int], pods_to_come: float) -> float:
    """The lowest value that a queue's figure can still reach: all future pods come to this queue, and none waits."""
    if figure == "longest":
        return max(waits, default=0)
    if not waits or pods_to_come == math.inf:
        return 0
    pods = len(waits) + int(pods_to_come)
    if figure == "mean":
        return sum(waits) // pods
    index = math.ceil(pods * _PERCENTILES[figure] / 100) - 1 - int(pods_to_come)  # The future pods sort first.
    return sorted(waits)[index] if index >= 0 else 0


def _most_pods(scenario: Scenario) -> float:
    """Of real pods. There is no limit if pods can be lost and then restarted, or if Spark asks for them."""
    if any(pods.spark for app in scenario.apps for pods in app.pods):
        return math.inf
    if any(app.restart or pods.restart for app in scenario.apps for pods in app.pods) and _can_lose_pods(scenario):
        return math.inf
    return sum(app.size * pods.count for app in scenario.apps for pods in app.pods)


def _can_lose_pods(scenario: Scenario) -> bool:
    """In doubt, the answer is yes."""
    return (
        scenario.has_guarantees
        or scenario.autoscaler is AutoscalerKind.KARPENTER
        or any(config.default and config.default.quota_preemption for config in scenario.all_configs)
        or any(isinstance(event.change, RemoveNode | Reconfigure) for event in scenario.events)
        or any(pods.required_node for app in scenario.apps for pods in app.pods)  # These preempt without a guarantee.
    )
