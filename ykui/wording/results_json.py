"""The figures of a finished run as JSON, for `ykui run --json`. `ykui diff` uses the parts too.

docs/results.md describes the keys.
"""

from typing import Any

from yksched.results.model import AppResult, Certainty, Ending, LostWork, Outcome, QueueResult, Result, Wait, Waits
from yksched.scheduler.state.scheduler import Crash
from ykui.wording.results import bill_json

Json = dict[str, Any]


def result_json(result: Result) -> Json:
    """What `run --json` prints."""
    # A run has settled if it ended because nothing more could happen.
    # Such a run has no set end time to count to, so the wait of a pod that never starts is given as null.
    has_horizon = result.ending is not Ending.SETTLED
    return {
        "yunikorn": result.release,
        "t": result.horizon_ms,
        "decisions": result.decisions,
        "cycles": result.cycles,
        "running": result.running,
        "pending": result.pending,
        "rejected": result.apps_with(Outcome.REJECTED),
        "failed": result.apps_with(Outcome.FAILED),
        "stopped_as_endless": result.ending is Ending.ENDLESS,
        "crashes": [_crash_json(crash) for crash in result.crashes],
        **bill_json(result.nodes),
        "pools": {name: bill_json(bill) for name, bill in result.pools.items()},
        "cluster": cluster_json(result),
        "queues": {path: queue_json(queue, has_horizon) for path, queue in result.queues.items()},
        "apps": {app_id: app_json(app, has_horizon) for app_id, app in result.apps.items()},
    }


def cluster_json(result: Result) -> Json:
    return {"nodes_in_use": {"mean": result.cluster.mean_nodes_in_use, "peak": result.cluster.peak_nodes_in_use}}


def queue_json(queue: QueueResult, has_horizon: bool = True) -> Json:
    return {
        "apps": {outcome.value: queue.outcomes.get(outcome, 0) for outcome in Outcome},
        "started": queue.started,
        "running": queue.running,
        "waiting": queue.waiting,
        "never_start": queue.stuck,
        "preempted": queue.preempted,
        **_waits_json(queue.waits, has_horizon),
        **_lost_work_json(queue.lost),
        "mean_usage": queue.mean_usage,
        "peak_usage": queue.peak_usage,
        "finished_ms": queue.finished_ms,
    }


def app_json(app: AppResult, has_horizon: bool = True) -> Json:
    return {
        "queue": app.queue,
        "outcome": app.outcome.value,
        "submitted_ms": app.submitted_ms,
        "started_ms": app.started_ms,
        "finished_ms": app.finished_ms,
        "wait_ms": _milliseconds(app.wait, has_horizon),
        "started": app.started,
        "running": app.running,
        "waiting": app.waiting,
        "never_start": app.stuck,
        "preempted": app.preempted,
        **_lost_work_json(app.lost),
    }


def _crash_json(crash: Crash) -> Json:
    quirk = None
    if crash.quirk is not None:
        quirk = crash.quirk.label
    return {"t": crash.t, "queue": crash.queue, "quirk": quirk}


def _waits_json(waits: Waits | None, has_horizon: bool) -> Json:
    """The figures of a queue's waits, such as the median. Those that may still grow are named as lower bounds."""
    if waits is None:
        return {"wait_ms": None, "wait_lower_bounds": []}
    figures: dict[str, Wait] = waits._asdict()
    return {
        "wait_ms": {name: _milliseconds(wait, has_horizon) for name, wait in figures.items()},
        "wait_lower_bounds": [name for name, wait in figures.items() if wait.certainty is not Certainty.EXACT],
    }


def _milliseconds(wait: Wait | None, has_horizon: bool) -> int | None:
    """The length of a wait. None if there is no wait, or if it never ends and the run has no end time to count to."""
    if wait is None or (wait.certainty is Certainty.NEVER and not has_horizon):
        return None
    return wait.ms


def _lost_work_json(lost: LostWork) -> Json:
    return {"lost_core_hours": lost.core_hours, "lost_gpu_hours": lost.gpu_hours}
