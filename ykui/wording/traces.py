"""A decision in one line, two traces side by side, and how the work of two traces differs."""

import shutil
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, zip_longest
from typing import NamedTuple, TypeVar

from yksched.alignment import Kind, Stretch, align, count_lines
from yksched.decisions import Decision, Op
from yksched.trace import Comparison, work_of
from yksched.upstream_golden import Notice, UpstreamComparison
from ykui.wording.clock import Clock
from ykui.wording.text import plural, span

_SMALLEST_SHARE = 0.01  # A smaller change of work would be shown as 0%.
_MOST_ROWS = 20
_MARGIN = 4  # Columns of the terminal that are left for an indent.
_NO_TERMINAL = (10_000, 0)
_ROWS_OF_CONTEXT = 3
_MARKS = {Kind.SAME: " ", Kind.CHANGED: "~", Kind.MISSING: "<", Kind.EXTRA: ">"}
_WORDS_OF_FIELDS = {
    "node": "on",
    "app": "of",
    "queue": "in",
    "by": "for",
    "why": "as",
    "placeholder": "takes",
    "running": "running",
    "pending": "pending",
}

T = TypeVar("T")


class _Row(NamedTuple):
    left: str
    kind: Kind = Kind.SAME
    right: str = ""


def detail(decision: Decision) -> str:
    """What a decision says besides its time, kind, subject and node."""
    if decision.op is Op.END:
        return f"{decision.running:,} running, {decision.pending:,} pending"
    if decision.op is Op.PREEMPT:
        return f"for {decision.by or 'quota'}"
    if decision.placeholder:
        return f"takes {decision.placeholder.rpartition('/')[2]}"
    return decision.queue or decision.why or decision.state or decision.type or ""


def one_line(decision: Decision, clock: Clock) -> str:
    parts = [decision.op, decision.subject, decision.node, detail(decision)]
    if decision.t is not None:
        parts.insert(0, clock(decision.t))
    return "  ".join(part for part in parts if part)


def aligned_difference(
    expected: Sequence[Decision],
    actual: Sequence[Decision],
    clock: Clock,
    *,
    strict: bool = False,
    titles: tuple[str, str] = ("expected", "actual"),
) -> list[str]:
    """Two traces side by side. With `strict`, the tried counts are compared and shown too."""
    stretches = align(expected, actual, strict=strict)
    describe = _with_work if strict else one_line
    return side_by_side(stretches, expected, actual, lambda decision: describe(decision, clock), titles)


def side_by_side(
    stretches: Sequence[Stretch],
    expected: Sequence[T],
    actual: Sequence[T],
    describe: Callable[[T], str],
    titles: tuple[str, str] = ("expected", "actual"),
) -> list[str]:
    """The first differences in two numbered columns, with equal stretches folded, and then a count of them all."""
    digits = len(f"{max(len(expected), len(actual)):,}")

    def cell(side: Sequence[T], index: int | None) -> str:
        return "" if index is None else f"{index + 1:>{digits},}  {describe(side[index])}"

    def rows_of(stretch: Stretch, part: slice) -> Iterator[_Row]:
        for left, right in zip_longest(stretch.expected[part], stretch.actual[part]):
            yield _Row(cell(expected, left), stretch.kind, cell(actual, right))

    def all_rows() -> Iterator[_Row]:
        for stretch in stretches:
            head = 0 if stretch is stretches[0] else _ROWS_OF_CONTEXT
            tail = 0 if stretch is stretches[-1] else _ROWS_OF_CONTEXT
            folded = stretch.size - head - tail
            if stretch.kind is Kind.SAME and folded > 1:
                yield from rows_of(stretch, slice(head))
                yield _Row(f"{'':{digits}}  ... {folded:,} the same")
                yield from rows_of(stretch, slice(head + folded, None))
            else:
                yield from rows_of(stretch, slice(None))

    rows = list(islice(all_rows(), _MOST_ROWS + 1))
    if len(rows) > _MOST_ROWS:
        rows[-1] = _Row(f"{'':{digits}}  ... and so on")
    lines = _two_columns([_Row(titles[0], right=titles[1]), *rows])
    if max(map(len, lines)) + _MARGIN > shutil.get_terminal_size(_NO_TERMINAL).columns:
        lines = [f"< {titles[0]}, > {titles[1]}", *_one_column(rows)]
    return [*lines, count_of_differences(count_lines(stretches), titles)]


def _two_columns(rows: list[_Row]) -> list[str]:
    width = max(len(row.left) for row in rows)
    return [f"{row.left:{width}}  {_MARKS[row.kind]}  {row.right}".rstrip() for row in rows]


def _one_column(rows: list[_Row]) -> Iterator[str]:
    """For a narrow terminal, which would wrap two columns."""
    for left, kind, right in rows:
        if kind is Kind.SAME:
            yield f"   {left}"
        else:
            mark = "~" if kind is Kind.CHANGED else " "
            yield from (f"{mark}{side} {text}" for side, text in (("<", left), (">", right)) if text)


def count_of_differences(counts: Counter[Kind], titles: tuple[str, str], *, marks: bool = True) -> str:
    same = counts[Kind.SAME]
    labels = {Kind.CHANGED: "changed", Kind.MISSING: f"only in {titles[0]}", Kind.EXTRA: f"only in {titles[1]}"}
    if marks:
        labels = {kind: f"{label} ({_MARKS[kind]})" for kind, label in labels.items()}
    parts = [f"{counts[kind]:,} {label}" for kind, label in labels.items() if counts[kind]]
    if not parts:
        return f"0 differences: all {same:,} are the same"
    return f"{plural(counts.total() - same, 'difference')}: {', '.join([*parts, f'and {same:,} the same'])}"


def changed_fields(expected: Decision, actual: Decision) -> str:
    """Such as "2s later; on n1 in place of n2"."""
    changes = []
    if actual.t is not None and expected.t is not None and actual.t != expected.t:
        changes.append(f"{span(abs(actual.t - expected.t))} {'later' if actual.t > expected.t else 'earlier'}")
    for name, word in _WORDS_OF_FIELDS.items():
        old, new = (getattr(each, name) for each in (expected, actual))
        if old != new:
            changes.append(f"{word} {'none' if new is None else new} in place of {'none' if old is None else old}")
    return "; ".join(changes)


def _with_work(decision: Decision, clock: Clock) -> str:
    if decision.apps_tried is None:
        return one_line(decision, clock)
    return f"{one_line(decision, clock)}  (tried {decision.apps_tried}/{decision.nodes_tried})"


def upstream_difference(comparison: UpstreamComparison) -> list[str]:
    return side_by_side(comparison.stretches, comparison.expected, comparison.actual, _notice_line)


def _notice_line(notice: Notice) -> str:
    return f"{notice.app}  {notice.pod}  {notice.node or notice.termination or 'rejected'}"


def upstream_note(comparison: UpstreamComparison) -> str:
    note = (
        "This is one of upstream's goldens. It holds no times, reservations, queues, states or tried counts, "
        "so those were not compared."
    )
    if any(notice.is_rejection for notice in comparison.expected):
        note += " It has a rejected pod, which cannot match: ykui rejects only whole apps."
    return note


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
