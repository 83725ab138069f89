"""`diff --repeat`: whether a difference comes from the change or from luck, in which case it is called noise."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from yksched.results.conditions import Basis, Condition, HarmCondition
from yksched.results.final import with_original_ids
from yksched.results.judge import Match, Untested, figure_in, matches, size_of, why_untested
from yksched.results.model import Result, Wait
from yksched.scenario.model import Scenario
from yksched.variants.luck import with_luck
from ykui.diff.sides import Run, run_both
from ykui.wording.results import Range
from ykui.wording.totals import TotalRange, total_ranges, totals_of


class Variant(NamedTuple):
    """The final results of both sides, run with the same luck. The apps have the ids that they have in the scenario."""

    before: Result
    after: Result


class Ranges(NamedTuple):
    """One figure, over all variants."""

    before: Range
    after: Range
    lower_bounds: list[str]  # "before" and "after", if the figure is a lower bound there in any variant.

    @classmethod
    def of_totals(cls, before: TotalRange, after: TotalRange) -> "Ranges":
        bounds = [side for side, total in zip(Variant._fields, (before, after), strict=True) if total.is_lower_bound]
        return cls(before.range, after.range, bounds)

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
    from ykui.workers import other_variants

    return [Variant(before.final, after.final), *other_variants(_variant, (before.scenario, after.scenario), count)]


def _variant(scenarios: tuple[Scenario, Scenario], seed: int) -> Variant:
    before, after = (with_luck(scenario, seed) for scenario in scenarios)
    return Variant(*(with_original_ids(run.final, seed) for run in run_both(before, after, quiet=True)))


def judge(condition: Condition, variants: Sequence[Variant]) -> Judgement:
    found_in: dict[str | None, list[Match]] = defaultdict(list)  # By queue, or by app for the figure of one.
    for variant in variants:
        for match in matches(condition, variant.after, variant.before):
            is_about_one_app = match.apps and not isinstance(condition, HarmCondition)
            found_in[match.apps[0] if is_about_one_app else match.queue].append(match)
    holding: list[Match] = []
    noise: list[Match] = []
    for subject, found in found_in.items():
        is_real = len(variants) == 1 or _is_more_than_luck(condition, subject, len(found), variants)
        (holding if is_real else noise).append(found[0])
    reasons = (why_untested(condition, variant.after, variant.before) for variant in variants)
    return Judgement(condition, holding, noise, None if holding else next(filter(None, reasons), None))


def ranges_of(variants: Sequence[Variant], subject: str, figure: str) -> Ranges | None:
    """None unless the queue or the app has this figure on both sides of every variant."""
    ranges, lower_bounds = [], []
    for side, results in zip(Variant._fields, zip(*variants, strict=True), strict=True):
        figures = [figure_in(result, subject, figure) for result in results]
        sizes = [size_of(each) for each in figures if each is not None]
        if len(sizes) < len(figures):
            return None
        ranges.append(Range.of(sizes))
        if any(isinstance(each, Wait) and each.is_lower_bound for each in figures):
            lower_bounds.append(side)
    return Ranges(ranges[0], ranges[1], lower_bounds)


def totals_of_both(variants: Sequence[Variant]) -> list[dict[str, TotalRange]]:
    """Before, and after."""
    return [total_ranges([totals_of(result) for result in side]) for side in zip(*variants, strict=True)]


def _is_more_than_luck(condition: Condition, subject: str | None, count: int, variants: Sequence[Variant]) -> bool:
    """`count` is the number of variants in which the condition holds for the queue or the app."""
    if isinstance(condition, HarmCondition):
        return count == len(variants) or not _luck_alone_harms(condition, subject, variants)
    if 2 * count < len(variants):
        return False
    if condition.basis is Basis.ABSOLUTE or subject is None:
        return True
    ranges = ranges_of(variants, subject, condition.figure)
    return ranges is None or not ranges.is_noise


def _luck_alone_harms(condition: HarmCondition, queue: str | None, variants: Sequence[Variant]) -> bool:
    """Whether the condition also holds between two variants of the first scenario."""
    first = variants[0].before
    for variant in variants[1:]:
        found = matches(condition, variant.before, first) + matches(condition, first, variant.before)
        if any(match.queue == queue for match in found):
            return True
    return False
