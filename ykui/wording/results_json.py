"""The results of a run as JSON. docs/json.md describes the keys."""

from typing import Any

from yksched.results.model import (
    AppResult,
    Certainty,
    Ending,
    NodeBill,
    Outcome,
    QueueResult,
    Result,
    Wait,
    Waits,
)
from yksched.scheduler.state.scheduler import Crash
from ykui.wording.clock import Clock

Json = dict[str, Any]


def result_json(result: Result, clock: Clock) -> Json:
    # A run that settled has no set end to count to, so the wait of a pod that never starts is given as null.
    has_horizon = result.ending is not Ending.SETTLED
    return {
        "yunikorn": result.release,
        "t": result.horizon_ms,
        **({"start": clock.iso(0), "end": clock.iso(result.horizon_ms)} if clock.zero else {}),
        "decisions": result.decisions,
        "cycles": result.cycles,
        "running": result.running,
        "pending": result.pending,
        "rejected": result.apps_with(Outcome.REJECTED),
        "failed": result.apps_with(Outcome.FAILED),
        "late": [app_id for app_id, app in result.apps.items() if app.is_late],
        "stopped_as_endless": result.ending is Ending.ENDLESS,
        "crashes": [_crash_json(crash) for crash in result.crashes],
        **bill_json(result.nodes),
        **unused_cost_json(result),
        "pools": {name: bill_json(bill) for name, bill in result.pools.items()},
        "cluster": cluster_json(result),
        "work": work_json(result),
        "queues": {path: queue_json(result, path, has_horizon) for path in result.queues},
        "fairness": fairness_json(result),
        "apps": {app_id: app_json(app, clock, has_horizon) for app_id, app in result.apps.items()},
    }


def lower_bounds_json(keys: list[str]) -> Json:
    """Names the keys of an object whose figures are only lower bounds, if there are any."""
    return {"lower_bounds": keys} if keys else {}


def bill_json(bill: NodeBill) -> Json:
    return {
        "node_hours": bill.node_hours,
        "idle_node_hours": bill.idle_node_hours,
        "peak_nodes": bill.peak_nodes,
        "cost": bill.cost,
        "unpriced_node_hours": bill.unpriced_node_hours,
    }


def unused_cost_json(result: Result) -> Json:
    """The parts of the cost that no queue pays."""
    costs = result.costs
    return {"idle_cost": costs and costs.idle.known, "occupied_cost": costs and costs.occupied.known}


def fairness_json(result: Result) -> Json:
    return {path: fairness._asdict() for path, fairness in result.fairness.items()}


def cluster_json(result: Result) -> Json:
    return {"nodes_in_use": {"mean": result.cluster.mean_nodes_in_use, "peak": result.cluster.peak_nodes_in_use}}


def work_json(result: Result) -> Json | None:
    if result.work is None:
        return None
    return {name: tried._asdict() for name, tried in result.work._asdict().items()}


def queue_json(result: Result, path: str, has_horizon: bool = True) -> Json:
    queue = result.queues[path]
    cost = result.costs.queues[path] if result.costs else None
    return {
        "apps": {outcome.value: queue.outcomes.get(outcome, 0) for outcome in Outcome},
        "started": queue.started,
        "running": queue.running,
        "waiting": queue.waiting,
        "never_start": queue.stuck,
        "preempted": queue.preempted,
        "evicted": queue.evicted,
        **_waits_json(queue.waits, has_horizon),
        **_losses_json(queue),
        "mean_usage": queue.mean_usage,
        "peak_usage": queue.peak_usage,
        "finished_ms": queue.finished_ms,
        "cost": cost and cost.known,
        **lower_bounds_json(["cost"] if cost and cost.is_lower_bound else []),
    }


def app_json(app: AppResult, clock: Clock, has_horizon: bool = True) -> Json:
    times = {"wait_ms": app.wait, "runtime_ms": app.runtime, "late_ms": app.late}
    by_the_clock = {"submitted": app.submitted_ms, "finished": app.finished_ms, "deadline": app.due_ms}
    return {
        "queue": app.queue,
        "outcome": app.outcome.value,
        "submitted_ms": app.submitted_ms,
        "started_ms": app.started_ms,
        "finished_ms": app.finished_ms,
        "wait_ms": _milliseconds(app.wait, has_horizon),
        "runtime_ms": _milliseconds(app.runtime, has_horizon=False),
        "deadline_ms": app.due_ms,
        "late": app.is_late,
        "late_ms": _milliseconds(app.late, has_horizon=False),
        **lower_bounds_json([key for key, time in times.items() if time and time.is_lower_bound]),
        **{key: clock.iso(at) for key, at in by_the_clock.items() if clock.zero},
        "started": app.started,
        "running": app.running,
        "waiting": app.waiting,
        "never_start": app.stuck,
        "preempted": app.preempted,
        "evicted": app.evicted,
        **_losses_json(app),
    }


def _crash_json(crash: Crash) -> Json:
    return {"t": crash.t, "queue": crash.queue, "quirk": None if crash.quirk is None else crash.quirk.label}


def _waits_json(waits: Waits | None, has_horizon: bool) -> Json:
    if waits is None:
        return {"wait_ms": None, "wait_lower_bounds": []}
    figures: dict[str, Wait] = waits._asdict()
    return {
        "wait_ms": {name: _milliseconds(wait, has_horizon) for name, wait in figures.items()},
        "wait_lower_bounds": [name for name, wait in figures.items() if wait.is_lower_bound],
    }


def _milliseconds(wait: Wait | None, has_horizon: bool) -> int | None:
    if wait is None or (wait.certainty is Certainty.NEVER and not has_horizon):
        return None
    return wait.ms


def _losses_json(owner: AppResult | QueueResult) -> Json:
    return {
        "lost_core_hours": owner.lost.core_hours,
        "lost_gpu_hours": owner.lost.gpu_hours,
        "lost_to": {str(cause): lost._asdict() for cause, lost in owner.lost_to.items()},
    }
