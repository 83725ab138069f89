"""The tables of a comparison: the figures of each queue, its fairness and the cost, before and after."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from yksched.results.model import NodeBill, QueueResult, Work
from ykui.diff.comparing import Report
from ykui.diff.luck import Ranges, Variant, ranges_of, totals_of_both
from ykui.diff.output import Figures, Part, Sentence
from ykui.wording import accounts
from ykui.wording.results import (
    BILL_HEADINGS,
    IN_ALL,
    MOST_QUEUES,
    NOTHING,
    TRACE_COLUMNS,
    WORK_HEADINGS,
    Column,
    bill_cells,
    cells,
    headings,
    length_text,
    lost_work_sentence,
    nodes_in_use,
    pools_to_show,
    usage_columns,
    wait_columns,
    work_cells,
)
from ykui.wording.totals import total_rows

_BOTH = "both"
_RANGE_FIGURES = {"median": "median wait", "p95": "95th"}


def tables(report: Report, show_all: bool, *, with_work: bool) -> list[Part]:
    all_paths = report.queue_paths
    if not all_paths:
        return []
    paths = all_paths if show_all or len(all_paths) <= MOST_QUEUES else _worst_queues(report)
    parts: list[Part] = [*_queue_tables(report, paths), *_causes_of_loss(report)]
    if report.variants:
        parts.append(_range_table(report.variants, paths))
        parts.append(
            Sentence("A difference is noise if the two ranges overlap. All other figures are of the first variant.")
        )
    if len(paths) < len(all_paths):
        parts.append(Sentence(f"These are the worst {len(paths)} of {len(all_paths):,} queues. --all shows every one."))
    if not report.is_of_traces:
        parts += [*_fairness_table(report, show_all), _bill_table(report, show_all), *_cost_table(report, show_all)]
    before, after = report.before.result.work, report.after.result.work
    if with_work and before and after:
        parts.append(_work_table(before, after))
    return [*parts, _nodes_in_use(report)]


def _queue_tables(report: Report, paths: Sequence[str]) -> Iterator[Figures]:
    if report.is_of_traces:
        yield _queue_table(report, paths, TRACE_COLUMNS, TRACE_COLUMNS)
        return
    yield _queue_table(report, paths, wait_columns(report.before.clock), wait_columns(report.after.clock))
    usage = usage_columns(report.before.result, report.after.result)
    yield _queue_table(report, paths, usage, usage)


def _queue_table(report: Report, paths: Sequence[str], old: Sequence[Column], new: Sequence[Column]) -> Figures:
    """Each side has its own columns, since it may have its own clock."""
    rows = []
    for path in paths:
        before, after = (side.result.queues.get(path, QueueResult()) for side in (report.before, report.after))
        rows += _before_and_after(path, cells(before, old), cells(after, new))
    return Figures(("queue", "", *headings(new)), rows)


def _causes_of_loss(report: Report) -> Iterator[Sentence]:
    if report.is_of_traces:
        return
    for name, side in (("before", report.before), ("after", report.after)):
        if sentence := lost_work_sentence(side.result, f"Lost work {name}"):
            yield Sentence(sentence)


def _fairness_table(report: Report, show_all: bool) -> Iterator[Figures]:
    """Only if it has changed."""
    before, after = report.before.result, report.after.result
    rows = []
    for path in sorted({*accounts.guaranteed_queues(before, show_all), *accounts.guaranteed_queues(after, show_all)}):
        rows += _before_and_after(path, *(accounts.fairness_cells(side.fairness.get(path)) for side in (before, after)))
    if any(side != _BOTH for _, side, *_ in rows):
        yield Figures(("queue", "", *accounts.FAIRNESS_HEADINGS), rows)


def _cost_table(report: Report, show_all: bool) -> Iterator[Figures]:
    sides = report.before.result, report.after.result
    paths = dict.fromkeys(path for side in sides for path in accounts.costliest_queues(side, show_all))
    before, after = (accounts.cost_cells(side, paths) for side in sides)
    nothing = (NOTHING,) * len(accounts.COST_HEADINGS)
    rows = []
    for name in sorted(before | after, key=lambda name: name == IN_ALL):
        rows += _before_and_after(name, before.get(name, nothing), after.get(name, nothing))
    if rows:
        yield Figures(("used by", "", *accounts.COST_HEADINGS), rows)


def _range_table(variants: Sequence[Variant], paths: Sequence[str]) -> Figures:
    rows = []
    for path in paths:
        for figure, name in _RANGE_FIGURES.items():
            if ranges := ranges_of(variants, path, figure):
                rows.append((path, name, *_range_cells(ranges, length_text, "longer", "shorter")))
    before, after = totals_of_both(variants)
    for key, owner, name, number_text in total_rows(paths, before, after):
        ranges = Ranges.of_totals(before[key], after[key])
        rows.append((owner, name, *_range_cells(ranges, number_text, "more", "less")))
    return Figures(("queue", f"over {len(variants)} variants", "before", "after", "difference"), rows)


def _range_cells(ranges: Ranges, number_text: Callable[[float], str], more: str, less: str) -> tuple[str, str, str]:
    before = ranges.before.text(number_text, is_bound="before" in ranges.lower_bounds)
    after = ranges.after.text(number_text, is_bound="after" in ranges.lower_bounds)
    if ranges.before == ranges.after:
        return before, after, "none"
    if ranges.is_noise:
        return before, after, "noise"
    return before, after, more if ranges.after.middle > ranges.before.middle else less


def _bill_table(report: Report, show_all: bool) -> Figures:
    """A total follows the entries of nodes, unless exactly one is shown."""
    before, after = report.before.result, report.after.result
    names = pools_to_show(before, show_all) + pools_to_show(after, show_all)
    rows = []
    for name in dict.fromkeys(names):
        old, new = before.pools.get(name, NodeBill()), after.pools.get(name, NodeBill())
        rows += _before_and_after(name, bill_cells(old), bill_cells(new))
    if len(set(names)) != 1:
        rows += _before_and_after(IN_ALL, bill_cells(before.nodes), bill_cells(after.nodes))
    return Figures(("nodes", "", *BILL_HEADINGS), rows)


def _work_table(before: Work, after: Work) -> Figures:
    rows = []
    for (name, cells_before), cells_after, old, new in zip(
        work_cells(before).items(), work_cells(after).values(), before, after, strict=True
    ):
        change = f"{new.total / old.total - 1:+.1%}" if old.total and new.total != old.total else ""
        rows += _before_and_after(name, (*cells_before, ""), (*cells_after, change))
    return Figures(("work", "", *WORK_HEADINGS, "change"), rows)


def _before_and_after(name: str, before: Sequence[str], after: Sequence[str]) -> list[tuple[str, ...]]:
    """Two rows, or one if they are the same."""
    if before == after:
        return [(name, _BOTH, *before)]
    return [(name, "before", *before), ("", "after", *after)]


def _worst_queues(report: Report) -> list[str]:
    """First those with the most harmed apps, then those whose apps lose most time, then any whose figures change."""
    harmed: Counter[str | None] = Counter()
    time_lost: Counter[str | None] = Counter()
    for change in report.changes.losses:
        for queue in {change.before.queue, change.after.queue}:  # An app that has moved counts in both.
            time_lost[queue] += change.extra_ms
            if change.harm:
                harmed[queue] += 1

    def badness(path: str) -> tuple[int, int, bool]:
        changed = report.before.result.queues.get(path) != report.after.result.queues.get(path)
        return harmed[path], time_lost[path], changed

    return sorted(report.queue_paths, key=badness, reverse=True)[:MOST_QUEUES]


def _nodes_in_use(report: Report) -> Sentence:
    before, after = nodes_in_use(report.before.result), nodes_in_use(report.after.result)
    return Sentence(f"Nodes in use: {before}." if before == after else f"Nodes in use: {before} → {after}.")
