"""A decision in one line, and how the work of two traces differs."""

from yksched.decisions import Decision, Op
from yksched.trace import Comparison, work_of
from ykui.wording.text import clock

_SMALLEST_SHARE = 0.01  # A smaller change of work would be shown as 0%.


def detail(decision: Decision) -> str:
    """What a decision says besides its time, kind, subject and node."""
    if decision.op is Op.END:
        return f"{decision.running:,} running, {decision.pending:,} pending"
    if decision.op is Op.PREEMPT:
        return f"for {decision.by or 'quota'}"
    if decision.placeholder:
        return f"takes {decision.placeholder.rpartition('/')[2]}"
    return decision.queue or decision.why or decision.state or ""


def one_line(decision: Decision) -> str:
    parts = [decision.op, decision.subject, decision.node, detail(decision)]
    if decision.t is not None:
        parts.insert(0, clock(decision.t))
    return "  ".join(part for part in parts if part)


def work_change(comparison: Comparison) -> str:
    """For traces with the same decisions and other tried counts. Their sums can still be equal."""
    old, new = work_of(comparison.expected), work_of(comparison.actual)
    changes = []
    if old.apps_tried != new.apps_tried:
        changes.append(_count_change("apps", old.apps_tried, new.apps_tried))
    if old.nodes_tried != new.nodes_tried:
        changes.append(_count_change("nodes", old.nodes_tried, new.nodes_tried))
    return f"same decisions, {' and '.join(changes) or 'the same work in other cycles'}"


def _count_change(things: str, before: int, after: int) -> str:
    difference = abs(after - before)
    if not before or difference / before < _SMALLEST_SHARE:
        return f"{after:,} {things} tried in place of {before:,}"
    return f"{difference / before:.0%} {'fewer' if after < before else 'more'} {things} tried"
