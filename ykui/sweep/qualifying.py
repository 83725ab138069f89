"""Decides whether a finished run of a sweep qualifies, and says why not. `measuring.py` asks after each run.

A run qualifies if no app fails, starves or is newly rejected, and every condition of --require is met.
`Goals` has those conditions as its `requirements`, and the figure of --minimize as its `objective`.
`matches` gives the queues in which a condition is true. For a `HarmCondition`, those are where the harm has happened.
"""

from collections.abc import Callable

from yksched.reading import suggestion
from yksched.results import AppResult, Basis, Condition, HarmCondition, Outcome, Result, is_within, matches
from yksched.variants import copied_app, original_id
from ykui.sweep.goals import Goals, is_upper_bound, queue_of_label
from ykui.text import listing, plural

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
