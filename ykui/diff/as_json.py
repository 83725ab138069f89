"""A report as JSON. docs/json.md describes the keys."""

from collections.abc import Mapping

from yksched.decisions import Decision
from yksched.results.changes import AppChange, Harm
from yksched.results.conditions import WAIT_FIGURES
from yksched.results.judge import Figure, Match
from yksched.results.model import Ending, NodeBill, Result, Wait
from yksched.rules.catalogue import CATALOGUE
from yksched.rules.quirks import Quirk
from ykui.diff.comparing import Report
from ykui.diff.config_changes import TriedChange
from ykui.diff.luck import Ranges, Variant, ranges_of, totals_of_both
from ykui.diff.resubmission import Resubmission
from ykui.diff.sections import no_effect_text, watch_command
from ykui.diff.settings import values_of
from ykui.diff.sides import Side
from ykui.diff.trials import Effect, Upgrade
from ykui.wording.results import finite
from ykui.wording.results_json import (
    Json,
    app_json,
    bill_json,
    cluster_json,
    fairness_json,
    lower_bounds_json,
    queue_json,
    unused_cost_json,
    work_json,
)
from ykui.wording.verdicts import overuse_text

_APP_KEYS_OF_A_TRACE = ("queue", "outcome", "submitted_ms", "started_ms", "started", "running", "preempted")


def report_json(report: Report) -> Json:
    changes = report.changes
    before, after = report.before.result, report.after.result
    app_ids = {**before.apps, **after.apps}
    divergence = report.comparison.divergence
    document = {
        "same": report.comparison.same_decisions,
        "t": after.horizon_ms,
        "first_difference": None if divergence is None else _first_difference(report, divergence),
        "starved": _ids(changes.harmed(Harm.STARVED)),
        "failed": _ids(changes.harmed(Harm.FAILED)),
        "rejected": _ids(changes.harmed(Harm.REJECTED)),
        "late": _ids(changes.late),
        "no_longer_late": _ids(changes.no_longer_late),
        "accepted": _ids(changes.accepted),
        "losses": [_app_change(change) for change in changes.losses],
        "gains": [_app_change(change) for change in changes.gains],
        "moved": [{"app": each.app, "before": each.before.queue, "after": each.after.queue} for each in changes.moved],
        "only_before": changes.only_before,
        "only_after": changes.only_after,
        "queues": {path: {"before": _queue(before, path), "after": _queue(after, path)} for path in report.queue_paths},
        "apps": {app: {"before": _app(report.before, app), "after": _app(report.after, app)} for app in app_ids},
        "cluster": {"before": cluster_json(before), "after": cluster_json(after)},
        "open": None if divergence is None else watch_command(report, f"#{divergence + 1}"),
        "warnings": [overuse_text(overuse) for overuse in report.overuses],
        "notes": report.notes,
    }
    if not report.is_of_traces:
        document |= _bills(before, after)
        document["work"] = {"before": work_json(before), "after": work_json(after)}
        document["fairness"] = {"before": fairness_json(before), "after": fairness_json(after)}
        document["if_resubmitted"] = [_resubmission(each) for each in report.resubmissions]
        document["left_out"] = {
            "before": report.before.final.left_out._asdict(),
            "after": report.after.final.left_out._asdict(),
        }
    if report.config_changes is not None:
        document["config_changes"] = [_config_change(each) for each in report.config_changes]
    if report.upgrade is not None:
        document |= _upgrade(report.upgrade)
    if report.judgements:
        document["passed"] = not report.is_finding
        document["fail_if"] = [_match(match) for match in report.holding]
        document["untested"] = [
            {"condition": each.condition.text, "reason": each.untested} for each in report.judgements if each.untested
        ]
    if report.variants:
        document["ranges"] = {path: _ranges(report.variants, path) for path in report.queue_paths}
        old, new = totals_of_both(report.variants)
        document["total_ranges"] = {key: _range(Ranges.of_totals(old[key], new[key])) for key in old if key in new}
        document["noise"] = [_match(match) for match in report.noise]
    return document


def _ranges(variants: list[Variant], path: str) -> Json:
    return {figure: _range(ranges) for figure in WAIT_FIGURES if (ranges := ranges_of(variants, path, figure))}


def _range(ranges: Ranges) -> Json:
    return {
        "before": list(map(finite, ranges.before)),
        "after": list(map(finite, ranges.after)),
        "noise": ranges.is_noise,
        **lower_bounds_json(ranges.lower_bounds),
    }


def _before_and_after(before: Figure | None, after: Figure | None) -> Json:
    figures: Mapping[str, Figure | None] = {"before": before, "after": after}
    numbers = {side: figure.ms if isinstance(figure, Wait) else figure for side, figure in figures.items()}
    bounds = [side for side, figure in figures.items() if isinstance(figure, Wait) and figure.is_lower_bound]
    return numbers | lower_bounds_json(bounds)


def _bills(before: Result, after: Result) -> Json:
    """The node-hours and the cost, before and after: first of all nodes together, and then of each pool."""
    old, new = (bill_json(side.nodes) | unused_cost_json(side) for side in (before, after))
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


def _first_difference(report: Report, index: int) -> Json:
    before, after = report.comparison.expected[index], report.comparison.actual[index]
    return {"decision": index + 1, "before": _decision(before), "after": _decision(after)}


def _decision(decision: Decision) -> Json:
    """A decision with the keys that it has in a trace file."""
    return {name: value for name, value in decision.fields().items() if name != "cause"}


def _app_change(change: AppChange) -> Json:
    no_wait = Wait(0)  # Its pods were running from the start.
    entry = {"app": change.app, **_before_and_after(change.before.wait or no_wait, change.after.wait or no_wait)}
    entry["ends_later_ms"] = change.ends_later_ms
    if change.harm or change.is_rescued:
        entry["outcome"] = change.after.outcome.value
    if change.before.lost != change.after.lost:
        entry["lost_core_hours"] = change.after.lost.core_hours - change.before.lost.core_hours
        entry["lost_gpu_hours"] = change.after.lost.gpu_hours - change.before.lost.gpu_hours
    return entry


def _resubmission(resubmission: Resubmission) -> Json:
    entry: Json = {"app": resubmission.app, "before": resubmission.before, "after": resubmission.after}
    return entry | {"starved": True} if resubmission.locked_out else entry


def _queue(result: Result, path: str) -> Json | None:
    queue = result.queues.get(path)
    if queue is None:
        return None
    if result.ending is not Ending.TRACE:
        return queue_json(result, path)
    return {
        "started": queue.started,
        "preempted": queue.preempted,
        "running": queue.running,
        "last_end_ms": queue.last_end_ms,
    }


def _app(side: Side, app_id: str) -> Json | None:
    result = side.result
    if app_id not in result.apps:
        return None
    figures = app_json(result.apps[app_id], side.clock)
    if result.ending is Ending.TRACE:
        return {key: figures[key] for key in _APP_KEYS_OF_A_TRACE}
    return figures


def _config_change(tried: TriedChange) -> Json:
    setting = tried.change.setting
    before, after = values_of(setting)
    return {
        "queue": setting.queue,
        "key": setting.key,
        "t": tried.change.at,
        "before": before,
        "after": after,
        "effect": tried.effect.value,
        "reason": no_effect_text(tried),
    }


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
    entry: Json = {"condition": match.condition.text, "queue": match.queue}
    if match.apps:
        entry["apps"] = match.apps
    if match.after is None:
        return entry
    entry |= _before_and_after(match.before, match.after)
    if match.never_start:
        entry["never_start"] = dict(zip(("before", "after"), match.never_start, strict=True))
    return entry
