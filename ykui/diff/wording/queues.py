"""The tables in the report of `ykui diff`: the figures of each queue, and the cost of the nodes, before and after.

A `Report` here is all that the comparison found. Its `before` and `after` are the two sides.
A `Part` is a piece of the output, such as a `Table` or a `Sentence`. The functions here only build them.
"""

from collections import Counter
from collections.abc import Sequence

from yksched.results import NodeBill, QueueResult
from ykui.diff.report import Report
from ykui.diff.wording.luck import range_parts
from ykui.diff.wording.parts import Part, Sentence, Table
from ykui.run import bills, tables
from ykui.run.tables import Column
from ykui.run.wording import nodes_in_use

_UNUSED = QueueResult()  # The empty figures that are shown for a queue on a side where it has no app.


def queue_parts(report: Report, show_all: bool) -> list[Part]:
    """The tables, and the sentences below them. `show_all` is the option --all, which leaves out no row."""
    all_paths = report.queue_paths
    if not all_paths:
        return []
    paths = all_paths
    if len(paths) > tables.MOST_QUEUES and not show_all:
        paths = _worst_queues(report)

    parts: list[Part]
    if report.is_of_traces:  # Two trace files are compared. They hold no requests, so usage and cost are unknown.
        parts = [_table(report, paths, tables.TRACE_COLUMNS)]
    else:
        parts = [_table(report, paths, tables.WAIT_COLUMNS), _table(report, paths, tables.USAGE_COLUMNS)]
    if report.variants:  # Only with --repeat. This adds the range of each figure over the variants.
        parts += range_parts(report.variants, paths)
    if len(paths) < len(all_paths):
        parts.append(Sentence(f"These are the worst {len(paths)} of {len(all_paths):,} queues. --all shows every one."))
    if not report.is_of_traces:
        parts.append(_bill_table(report, show_all))
    parts.append(_nodes_in_use(report))
    return parts


def _table(report: Report, paths: Sequence[str], columns: Sequence[Column]) -> Table:
    rows = []
    for path in paths:
        before = tables.cells(report.before.result.queues.get(path, _UNUSED), columns)
        after = tables.cells(report.after.result.queues.get(path, _UNUSED), columns)
        rows += before_and_after(path, before, after)
    return Table(("queue", "", *tables.headings(columns)), rows)


def _bill_table(report: Report, show_all: bool) -> Table:
    """The node-hours and the cost of each group of nodes. A total follows, unless exactly one group is shown.

    A result's `pools` has every entry of the scenario's nodes, even one that the autoscaler does not change.
    """
    before, after = report.before.result, report.after.result
    names = bills.pools_to_show(before, show_all) + bills.pools_to_show(after, show_all)
    rows = []
    for name in dict.fromkeys(names):
        old, new = before.pools.get(name, NodeBill()), after.pools.get(name, NodeBill())
        rows += before_and_after(name, bills.bill_cells(old), bills.bill_cells(new))
    if len(set(names)) != 1:
        rows += before_and_after(bills.IN_ALL, bills.bill_cells(before.nodes), bills.bill_cells(after.nodes))
    return Table(("nodes", "", *bills.HEADINGS), rows)


def before_and_after(name: str, before: Sequence[str], after: Sequence[str]) -> list[tuple[str, ...]]:
    """Two rows, or one if they are the same."""
    if before == after:
        return [(name, "both", *before)]
    return [(name, "before", *before), ("", "after", *after)]


def _worst_queues(report: Report) -> list[str]:
    """The queues to show if there are too many to show all.

    First come those with the most harmed apps. An app is *harmed* if it newly fails, is rejected, or has pods that do
    not start. Then come the queues whose apps lose most time, and then any whose figures change.
    """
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

    return sorted(report.queue_paths, key=badness, reverse=True)[: tables.MOST_QUEUES]


def _nodes_in_use(report: Report) -> Sentence:
    before, after = nodes_in_use(report.before.result), nodes_in_use(report.after.result)
    if before == after:
        return Sentence(f"Nodes in use: {before}.")
    return Sentence(f"Nodes in use: {before} → {after}.")
