"""The figures of a whole run whose range `--repeat` gives: its bill, and the harm that luck can do."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from yksched.results.model import Outcome, Result
from ykui.wording.accounts import cost_parts
from ykui.wording.results import IN_ALL, Range, money
from ykui.wording.text import three_digits

_HARMS = {
    "failed_apps": "failed apps",
    "late_apps": "missed deadlines",
    "preempted": "preempted pods",
    "evicted": "evicted pods",
    "lost_core_hours": "lost core-hours",
}


class Total(NamedTuple):
    amount: float
    is_lower_bound: bool = False


class TotalRange(NamedTuple):
    range: Range
    is_lower_bound: bool  # In any variant.


class TotalRow(NamedTuple):
    key: str
    owner: str
    name: str
    number_text: Callable[[float], str]


def totals_of(result: Result) -> dict[str, Total]:
    """By their keys in JSON. A cost that is not known is left out."""
    bill, queues, apps = result.nodes, result.queues.values(), result.apps.values()
    totals = {"node_hours": Total(bill.node_hours)}
    if bill.cost is not None:
        totals["cost"] = Total(bill.cost, bill.unpriced_node_hours > 0)
    for key, cost in cost_parts(result).items():
        if cost.known is not None:
            totals[key] = Total(cost.amount, cost.is_lower_bound)
    return totals | {
        "failed_apps": Total(len(result.apps_with(Outcome.FAILED))),
        "late_apps": late_apps(result),
        "preempted": Total(sum(queue.preempted for queue in queues)),
        "evicted": Total(sum(queue.evicted for queue in queues)),
        "lost_core_hours": Total(sum(app.lost.core_hours for app in apps)),
    }


def late_apps(result: Result) -> Total:
    answers = [app.is_late for app in result.apps.values() if app.late is not None]
    return Total(answers.count(True), None in answers)


def total_ranges(variants: Sequence[Mapping[str, Total]]) -> dict[str, TotalRange]:
    """Of the totals that every variant has."""
    ranges = {}
    for key in variants[0]:
        if all(key in totals for totals in variants):
            amounts, bounds = zip(*(totals[key] for totals in variants), strict=True)
            ranges[key] = TotalRange(Range.of(amounts), any(bounds))
    return ranges


def total_rows(paths: Iterable[str], *sides: Mapping[str, TotalRange]) -> Iterator[TotalRow]:
    """Those that all sides have, with the costs of these queues. A harm that never happens has no row."""
    rows = [TotalRow(f"{path}:cost", path, "cost", money) for path in paths]
    rows += [
        TotalRow("idle_cost", "idle", "cost", money),
        TotalRow("cost", IN_ALL, "cost", money),
        TotalRow("node_hours", IN_ALL, "node-hours", three_digits),
    ]
    yield from (row for row in rows if all(row.key in side for side in sides))
    for key, name in _HARMS.items():
        if any(side[key].range.high or side[key].is_lower_bound for side in sides):
            yield TotalRow(key, IN_ALL, name, three_digits)
