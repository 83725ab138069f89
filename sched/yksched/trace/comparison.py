"""Comparing two traces."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from yksched.decisions import Decision


class Work(NamedTuple):
    """How much the scheduler looked at to reach its decisions."""

    apps_tried: int
    nodes_tried: int


class Comparison(NamedTuple):
    """Two traces side by side. A difference in the counts of apps and nodes tried is work, and not a decision."""

    expected: Sequence[Decision]
    actual: Sequence[Decision]  # It reaches only as far as the divergence.
    divergence: int | None  # The index of the first decision that differs.
    work_differs_at: int | None  # The index of the first decision that took other work.

    @property
    def same_decisions(self) -> bool:
        return self.divergence is None

    @property
    def identical(self) -> bool:
        """The decisions are the same, and so is the work."""
        return self.divergence is None and self.work_differs_at is None


def compare(expected: Sequence[Decision], actual: Iterable[Decision]) -> Comparison:
    """Stops at the first difference. Both traces close with `end`, so a longer one differs there."""
    seen: list[Decision] = []
    work_differs_at = None
    for index, (wanted, made) in enumerate(zip(expected, actual, strict=False)):
        seen.append(made)
        if wanted != made:
            return Comparison(expected, seen, index, work_differs_at)
        same_work = wanted.apps_tried == made.apps_tried and wanted.nodes_tried == made.nodes_tried
        if work_differs_at is None and not same_work:
            work_differs_at = index
    return Comparison(expected, seen, None, work_differs_at)


def work_of(decisions: Sequence[Decision]) -> Work:
    """The sum over the decisions that carry counts."""
    return Work(
        apps_tried=sum(decision.apps_tried or 0 for decision in decisions),
        nodes_tried=sum(decision.nodes_tried or 0 for decision in decisions),
    )
