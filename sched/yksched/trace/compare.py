"""Comparing two traces."""

from collections.abc import Iterable, Sequence

from attrs import frozen

from yksched.decisions import Decision


@frozen
class Work:
    apps_tried: int
    nodes_tried: int


@frozen
class Comparison:
    """`divergence` is the index of the first decision that differs. Tried counts are work, not decisions."""

    expected: Sequence[Decision]
    actual: Sequence[Decision]
    divergence: int | None
    work_differs_at: int | None

    @property
    def same_decisions(self) -> bool:
        return self.divergence is None

    @property
    def identical(self) -> bool:
        return self.divergence is None and self.work_differs_at is None


def compare(expected: Sequence[Decision], actual: Iterable[Decision]) -> Comparison:
    """Stops at the first difference. Both end with an `end` line, so one that is longer differs there."""
    seen: list[Decision] = []
    work_differs_at = None
    for index, (want, got) in enumerate(zip(expected, actual, strict=False)):
        seen.append(got)
        if want != got:
            return Comparison(expected, seen, index, work_differs_at)
        if work_differs_at is None and (want.apps_tried, want.nodes_tried) != (got.apps_tried, got.nodes_tried):
            work_differs_at = index
    return Comparison(expected, seen, None, work_differs_at)


def work_of(decisions: Sequence[Decision]) -> Work:
    """Summed over the lines that carry counts."""
    return Work(sum(each.apps_tried or 0 for each in decisions), sum(each.nodes_tried or 0 for each in decisions))
