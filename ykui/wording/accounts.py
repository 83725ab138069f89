"""What a run means for those who share the cluster: their deadlines, their guarantees, and their parts of the cost."""

from collections.abc import Iterable
from typing import NamedTuple

from yksched.cluster.guarantees import Fairness
from yksched.results.model import AppResult, Certainty, Cost, Outcome, Result
from ykui.wording.clock import Clock
from ykui.wording.results import IN_ALL, MOST_QUEUES, NOTHING, money, wait_text
from ykui.wording.text import brief, plural, share_text, span

DEADLINE_HEADINGS = ("app", "deadline", "finished", "runtime", "late by")
FAIRNESS_HEADINGS = ("guarantee", "mean share", "share while waiting", "waited below it")
COST_HEADINGS = ("cost", "share")
_MOST_DEADLINES = 10


class Table(NamedTuple):
    """It has no rows if it has nothing to tell."""

    headings: tuple[str, ...]
    rows: list[tuple[str, ...]]
    left_out: str = ""  # A sentence, if it has only the worst rows.


def deadlines_sentence(result: Result, clock: Clock, title: str = "Deadlines") -> str:
    text = deadlines_met(result, clock)
    return text and f"{title}: {text}"


def deadlines_met(result: Result, clock: Clock) -> str:
    """Such as "2 met, 1 missed."; empty if no app has a deadline."""
    apps = {app_id: app for app_id, app in result.apps.items() if app.late is not None}
    if not apps:
        return ""
    answers = [app.is_late for app in apps.values()]
    words = {False: "met", True: "missed", None: "not known when the run ended"}
    counts = ", ".join(f"{answers.count(answer):,} {word}" for answer, word in words.items() if answer in answers)
    if set(answers) != {False}:
        return f"{counts}."
    closest = min(apps, key=lambda app_id: _time_to_spare(apps[app_id]))
    spare, due = span(_time_to_spare(apps[closest])), clock.in_prose(apps[closest].due_ms or 0)
    return f"{counts}. The closest is that of {closest} at {due}, with {spare} to spare."


def _time_to_spare(app: AppResult) -> int:
    return (app.due_ms or 0) - (app.finished_ms or app.submitted_ms or 0)


def deadline_table(result: Result, clock: Clock, show_all: bool = False) -> Table:
    """The deadlines that are not known to be met, the latest app first."""
    lateness = {app_id: app.late for app_id, app in result.apps.items() if app.late and app.is_late is not False}
    ids = sorted(lateness, key=lambda app_id: lateness[app_id].length, reverse=True)
    rows: list[tuple[str, ...]] = []
    for app_id in ids if show_all else ids[:_MOST_DEADLINES]:
        app = result.apps[app_id]
        due = NOTHING if app.due_ms is None else clock.short(app.due_ms)
        runtime = NOTHING if app.submitted_ms is None else wait_text(app.runtime)
        rows.append((app_id, due, end_text(app, clock), runtime, late_text(app)))
    return Table(DEADLINE_HEADINGS, rows, _left_out(len(rows), len(ids), "deadlines"))


def end_text(app: AppResult, clock: Clock) -> str:
    """When the work of an app with a deadline was done, or else what became of it."""
    if app.submitted_ms is None:
        return "never submitted" if app.outcome is Outcome.NEVER_STARTED else "not yet submitted"
    if app.finished_ms is None or app.late is None:
        return app.outcome.value
    return "cut short" if app.late.is_lower_bound else clock.short(app.finished_ms)


def late_text(app: AppResult) -> str:
    if app.late is None:
        return "no deadline"
    if app.late.certainty is Certainty.NEVER:
        return "never done"
    return {True: wait_text(app.late), False: "on time", None: "not known"}[app.is_late]


def fairness_table(result: Result, show_all: bool = False) -> Table:
    paths = guaranteed_queues(result, show_all)
    rows = [(path, *fairness_cells(result.fairness[path])) for path in paths]
    return Table(("queue", *FAIRNESS_HEADINGS), rows, _left_out(len(rows), len(result.fairness), "guarantees"))


def guaranteed_queues(result: Result, show_all: bool) -> list[str]:
    """If there are many, only those that waited longest below their guarantee."""
    fairness = result.fairness
    if show_all or len(fairness) <= MOST_QUEUES:
        return list(fairness)
    return sorted(fairness, key=lambda path: fairness[path].waited_below_ms, reverse=True)[:MOST_QUEUES]


def fairness_cells(fairness: Fairness | None) -> tuple[str, ...]:
    """The cells under FAIRNESS_HEADINGS."""
    if fairness is None:
        return (NOTHING,) * len(FAIRNESS_HEADINGS)
    meanwhile = NOTHING if fairness.share_while_waiting is None else f"{fairness.share_while_waiting:.0%}"
    below = span(fairness.waited_below_ms) + ("+" if fairness.still_waits_below else "")
    return brief(fairness.guarantee), share_text(fairness.mean_share), meanwhile, below


def cost_table(result: Result, show_all: bool = False) -> Table:
    """It has no rows if no node has a price."""
    cells = cost_cells(result, costliest_queues(result, show_all))
    return Table(("used by", *COST_HEADINGS), [(name, *row) for name, row in cells.items()])


def costliest_queues(result: Result, show_all: bool) -> list[str]:
    queues = result.costs.queues if result.costs else {}
    return sorted(queues, key=lambda path: queues[path].amount, reverse=True)[: None if show_all else MOST_QUEUES]


def cost_cells(result: Result, paths: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """The cells under COST_HEADINGS, by the name of their row: these queues, all other parts, and the sum."""
    costs, total = result.costs, result.nodes.cost
    if costs is None or total is None:
        return {}
    parts = {path: costs.queues.get(path, Cost()) for path in paths}
    if rest := [cost for path, cost in costs.queues.items() if path not in parts]:
        amount, is_bound = sum(cost.amount for cost in rest), any(cost.is_lower_bound for cost in rest)
        parts[plural(len(rest), "other queue")] = Cost(amount, is_lower_bound=is_bound)
    if costs.occupied != Cost():
        parts["pods outside YuniKorn"] = costs.occupied
    parts |= {"idle": costs.idle, IN_ALL: Cost(total, is_lower_bound=costs.idle.is_lower_bound)}
    return {
        name: (_cost_text(cost), share_text(cost.amount / total) if total and cost.known is not None else NOTHING)
        for name, cost in parts.items()
    }


def _cost_text(cost: Cost) -> str:
    return "not known" if cost.known is None else money(cost.amount) + ("+" if cost.is_lower_bound else "")


def cost_parts(result: Result) -> dict[str, Cost]:
    """All parts of the cost, by the keys that they have where nothing is nested."""
    if result.costs is None:
        return {}
    queues = {f"{path}:cost": cost for path, cost in result.costs.queues.items()}
    return {"idle_cost": result.costs.idle, "occupied_cost": result.costs.occupied, **queues}


def _left_out(shown: int, count: int, noun: str) -> str:
    return f"These are the worst {shown} of {count:,} {noun}." if shown < count else ""
