"""`diff --repeat`: whether a difference comes from the change or from luck, in which case it is called noise."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from yksched.results.conditions import Basis, Condition, HarmCondition
from yksched.results.judge import Match, Untested, figure_in, matches, size_of, why_untested
from yksched.results.model import Result, Wait
from yksched.variants.luck import original_id, with_luck
from ykui.diff.sides import Run, run_both
from ykui.wording.results import Range


class Variant(NamedTuple):
    """The final results of both sides, run with the same luck. The apps have the ids that they have in the scenario."""

    before: Result
    after: Result


class Ranges(NamedTuple):
    """One figure of one queue, over all variants."""

    before: Range
    after: Range
    lower_bounds: list[str]  # "before" and "after", if the figure is a lower bound there in any variant.

    @property
    def is_noise(self) -> bool:
        return self.before != self.after and self.before.overlaps(self.after)


class Judgement(NamedTuple):
    """What one condition of --fail-if finds over all variants."""

    condition: Condition
    holding: list[Match]
    noise: list[Match]  # The condition holds in some variants, but luck can explain that.
    untested: Untested | None  # None if it holds anywhere.


def run_variants(before: Run, after: Run, count: int) -> list[Variant]:
    """The first of the `count` variants is the two sides as they are."""
    variants = [Variant(before.final, after.final)]
    for seed in range(1, count):
        first, second = run_both(with_luck(before.scenario, seed), with_luck(after.scenario, seed))
        variants.append(Variant(_with_original_ids(first.final, seed), _with_original_ids(second.final, seed)))
    return variants


def judge(condition: Condition, variants: Sequence[Variant]) -> Judgement:
    found_in: dict[str | None, list[Match]] = defaultdict(list)
    for variant in variants:
        for match in matches(condition, variant.after, variant.before):
            found_in[match.queue].append(match)
    holding: list[Match] = []
    noise: list[Match] = []
    for queue, found in found_in.items():
        is_real = len(variants) == 1 or _is_more_than_luck(condition, queue, len(found), variants)
        (holding if is_real else noise).append(found[0])
    reasons = (why_untested(condition, variant.after, variant.before) for variant in variants)
    return Judgement(condition, holding, noise, None if holding else next(filter(None, reasons), None))


def ranges_of(variants: Sequence[Variant], queue: str, figure: str) -> Ranges | None:
    """None unless the queue has this figure on both sides of every variant."""
    ranges, lower_bounds = [], []
    for side, results in zip(Variant._fields, zip(*variants, strict=True), strict=True):
        figures = [figure_in(result, queue, figure) for result in results]
        sizes = [size_of(each) for each in figures if each is not None]
        if len(sizes) < len(results):
            return None
        ranges.append(Range.of(sizes))
        if any(isinstance(each, Wait) and each.is_lower_bound for each in figures):
            lower_bounds.append(side)
    return Ranges(ranges[0], ranges[1], lower_bounds)


def _is_more_than_luck(condition: Condition, queue: str | None, count: int, variants: Sequence[Variant]) -> bool:
    """`count` is the number of variants in which the condition holds for the queue."""
    if isinstance(condition, HarmCondition):
        return count == len(variants) or not _luck_alone_harms(condition, queue, variants)
    if 2 * count < len(variants):
        return False
    if condition.basis is Basis.ABSOLUTE or queue is None:
        return True
    ranges = ranges_of(variants, queue, condition.figure)
    return ranges is None or not ranges.is_noise


def _luck_alone_harms(condition: HarmCondition, queue: str | None, variants: Sequence[Variant]) -> bool:
    """Whether the condition also holds between two variants of the first scenario."""
    first = variants[0].before
    for variant in variants[1:]:
        found = matches(condition, variant.before, first) + matches(condition, first, variant.before)
        if any(match.queue == queue for match in found):
            return True
    return False


def _with_original_ids(result: Result, seed: int) -> Result:
    return result._replace(apps={original_id(app_id, seed): app for app_id, app in result.apps.items()})
