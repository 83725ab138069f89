"""Comparing two traces."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from yksched.decisions import Decision


class Work(NamedTuple):
    """How much the scheduler looked at to reach its decisions."""

    apps_tried: int
    nodes_tried: int


class Comparison(NamedTuple):
    """The result of comparing two traces.

    The *work* of a decision is its counts of apps and nodes tried. A difference in work alone is not a divergence.
    """

    expected: Sequence[Decision]
    actual: Sequence[Decision]  # If there is a divergence, this ends with the decision that differs.
    divergence: int | None  # The index of the first decision that differs. None if all are the same.
    work_differs_at: int | None  # The index of the first decision that is the same, but whose work differs.

    @property
    def same_decisions(self) -> bool:
        return self.divergence is None

    @property
    def identical(self) -> bool:
        """The decisions are the same, and so is the work."""
        return self.divergence is None and self.work_differs_at is None


def compare(expected: Sequence[Decision], actual: Iterable[Decision]) -> Comparison:
    """Compare two traces up to the first decision that differs.

    The lengths need no check. Every trace ends with the decision `end`, so a longer trace differs at that place.
    """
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
