"""The outcome of a comparison as JSON, for `ykui diff --json`. docs/diff.md describes the keys.

The `Report` here is all that the comparison found. Its `noise` has the matches of --fail-if that luck can explain.
"""

from typing import Any

from attrs import asdict

from yksched.decisions import Decision
from yksched.results.changes import AppChange, Harm
from yksched.results.conditions import WAIT_FIGURES
from yksched.results.judge import Figure, Match
from yksched.results.model import AppResult, Ending, NodeBill, Result, Wait
from yksched.rules.catalogue import CATALOGUE
from yksched.rules.quirks import Quirk
from yksched.trace import Comparison
from ykui.diff.causes import Effect, TriedChange, Upgrade
from ykui.diff.comparing import Report, Variant, ranges_of
from ykui.diff.sections import values_of
from ykui.wording.results import bill_json, finite
from ykui.wording.results_json import Json, app_json, cluster_json, queue_json

# If a side is a trace and not a scenario, only these keys of an app are known.
_APP_KEYS_OF_A_TRACE = ("queue", "outcome", "submitted_ms", "started_ms", "started", "running", "preempted")


def report_json(report: Report) -> Json:
    """The whole document. Some keys appear only for some kinds of comparison."""
    changes = report.changes
    before, after = report.before.result, report.after.result
    app_ids = [*before.apps, *changes.only_after]
    document = {
        "same": report.comparison.same_decisions,
        "t": after.horizon_ms,
        "first_difference": _first_difference(report.comparison),
        "starved": _ids(changes.harmed(Harm.STARVED)),
        "failed": _ids(changes.harmed(Harm.FAILED)),
        "rejected": _ids(changes.harmed(Harm.REJECTED)),
        "accepted": _ids(changes.accepted),
        "losses": [_app_change(change) for change in changes.losses],
        "gains": [_app_change(change) for change in changes.gains],
        "moved": [{"app": each.app, "before": each.before.queue, "after": each.after.queue} for each in changes.moved],
        "only_before": changes.only_before,
        "only_after": changes.only_after,
        "queues": {path: {"before": _queue(before, path), "after": _queue(after, path)} for path in report.queue_paths},
        "apps": {app: {"before": _app(before, app), "after": _app(after, app)} for app in app_ids},
        "cluster": {"before": cluster_json(before), "after": cluster_json(after)},
        "open": report.watch_command,
        "notes": report.notes,
    }
    if not report.is_of_traces:
        document |= _bills(before, after)
    if report.config_changes is not None:
        document["config_changes"] = [_config_change(each) for each in report.config_changes]
        document["if_resubmitted"] = [asdict(each) for each in report.resubmissions]
    if report.upgrade is not None:
        document |= _upgrade(report.upgrade)
    if report.conditions:
        document["fail_if"] = [_match(match) for match in report.matches]
    if report.variants:
        document["ranges"] = {path: _ranges(report.variants, path) for path in report.queue_paths}
        document["noise"] = [_match(match) for match in report.noise]
    return document


def _ranges(variants: list[Variant], path: str) -> Json:
    """For each wait figure of the queue at `path`: its lowest, middle and highest value over all variants."""
    figures = {}
    for figure in WAIT_FIGURES:
        ranges = ranges_of(variants, path, figure)
        if ranges is not None:
            before, after = list(map(finite, ranges.before)), list(map(finite, ranges.after))
            figures[figure] = {"before": before, "after": after, "noise": ranges.is_noise}
    return figures


def _bills(before: Result, after: Result) -> Json:
    """The node-hours and the cost, before and after: first of all nodes together, and then of each pool."""
    old, new = bill_json(before.nodes), bill_json(after.nodes)
    document: Json = {key: {"before": old[key], "after": new[key]} for key in old}
    document["pools"] = {}
    for name in {**before.pools, **after.pools}:
        document["pools"][name] = {
            "before": bill_json(before.pools.get(name, NodeBill())),
            "after": bill_json(after.pools.get(name, NodeBill())),
        }
    return document


def _ids(changes: list[AppChange]) -> list[str]:
    return [change.app for change in changes]


def _first_difference(comparison: Comparison) -> Json | None:
    """The divergence, with its number counted from 1. None if all decisions are the same."""
    index = comparison.divergence
    if index is None:
        return None
    # In a `Comparison`, `expected` has the decisions of the first side, and `actual` those of the second.
    return {
        "decision": index + 1,
        "before": _decision(comparison.expected[index]),
        "after": _decision(comparison.actual[index]),
    }


def _decision(decision: Decision) -> Json:
    """A decision with the keys that it has in a trace file."""
    return asdict(decision, filter=lambda field, value: value is not None and field.name != "cause")


def _app_change(change: AppChange) -> Json:
    """One app that gains or loses. The keys `before` and `after` are the mean wait of its pods.

    `outcome` is added if the app now starves, fails or is rejected, or if it no longer does.
    Three more keys are added if the two sides differ in the work that the app lost.
    """
    entry: Json = {"app": change.app, "before": _wait_ms(change.before), "after": _wait_ms(change.after)}
    if change.harm or change.is_rescued:
        entry["outcome"] = change.after.outcome.value
    if change.before.lost != change.after.lost:
        entry["lost_core_hours"] = change.after.lost.core_hours - change.before.lost.core_hours
        entry["lost_gpu_hours"] = change.after.lost.gpu_hours - change.before.lost.gpu_hours
        entry["ends_later_ms"] = change.ends_later_ms
    return entry


def _wait_ms(app: AppResult) -> int:
    if app.wait is None:
        return 0  # Its pods were running from the start.
    return app.wait.ms


def _queue(result: Result, path: str) -> Json | None:
    """One side's figures for a queue, or None if that side lacks it. A side that is a trace has fewer figures."""
    queue = result.queues.get(path)
    if queue is None:
        return None
    if result.ending is not Ending.TRACE:
        return queue_json(queue)
    return {
        "started": queue.started,
        "preempted": queue.preempted,
        "running": queue.running,
        "last_end_ms": queue.last_end_ms,
    }


def _app(result: Result, app_id: str) -> Json | None:
    if app_id not in result.apps:
        return None
    figures = app_json(result.apps[app_id])
    if result.ending is Ending.TRACE:
        return {key: figures[key] for key in _APP_KEYS_OF_A_TRACE}
    return figures


def _config_change(tried: TriedChange) -> Json:
    """Its effect is "changes decisions", "only if resubmitted", "never reached" (it changes none), or "not tried"."""
    change = tried.change
    before, after = values_of(change)
    return {"queue": change.queue, "key": change.key, "before": before, "after": after, "effect": tried.effect.value}


def _upgrade(upgrade: Upgrade) -> Json:
    """Of the quirks that only one release has: those that change decisions, and those that were not tried."""
    return {
        "yunikorn": {"before": upgrade.before.release, "after": upgrade.after.release},
        "behaviours": [_behaviour(quirk) for quirk in upgrade.quirks_with(Effect.CHANGES_DECISIONS)],
        "behaviours_not_tried": [quirk.label for quirk in upgrade.quirks_with(Effect.NOT_TRIED)],
    }


def _behaviour(quirk: Quirk) -> Json:
    entry = CATALOGUE[quirk]
    return {"name": quirk.label, "sentence": entry.sentence, "ticket": entry.ticket, "releases": entry.releases}


def _match(match: Match) -> Json:
    """One queue for which a condition of --fail-if holds. It has the harmed apps, or else the figure of each side."""
    entry: Json = {"condition": match.condition.text, "queue": match.queue}
    if match.apps:
        return entry | {"apps": match.apps}
    return entry | {"before": _figure(match.before), "after": _figure(match.after)}


def _figure(figure: Figure | None) -> Any:
    if isinstance(figure, Wait):
        return figure.ms
    return figure
