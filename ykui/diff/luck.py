"""`diff --repeat`: whether a difference comes from the change or from luck, in which case it is called noise."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from yksched.results.conditions import Basis, Condition, HarmCondition
from yksched.results.final import with_original_ids
from yksched.results.judge import Figure, Match, Untested, figure_in, matches, size_of, why_untested
from yksched.results.model import Cost, Result, Wait
from yksched.variants.luck import with_luck
from ykui.diff.sides import Run, run_both
from ykui.wording.accounts import bill_figures
from ykui.wording.results import Range


class Variant(NamedTuple):
    """The final results of both sides, run with the same luck. The apps have the ids that they have in the scenario."""

    before: Result
    after: Result


class Ranges(NamedTuple):
    """One figure, over all variants."""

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
        variants.append(Variant(with_original_ids(first.final, seed), with_original_ids(second.final, seed)))
    return variants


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
    return _ranges([[figure_in(result, subject, figure) for result in variant] for variant in variants])


def bill_ranges(variants: Sequence[Variant]) -> dict[str, Ranges]:
    """The node-hours, the cost and its parts, by their keys in JSON. What any variant cannot know is left out."""
    bills = [(bill_figures(before), bill_figures(after)) for before, after in variants]
    labels = [label for label in bills[0][0] if label in bills[0][1]]
    ranges = {label: _ranges([(before.get(label), after.get(label)) for before, after in bills]) for label in labels}
    return {label: each for label, each in ranges.items() if each}


def _ranges(pairs: Sequence[Sequence[Figure | Cost | None]]) -> Ranges | None:
    """Each variant has a pair of figures: before and after."""
    ranges, lower_bounds = [], []
    for side, figures in zip(Variant._fields, zip(*pairs, strict=True), strict=True):
        sizes = [each.amount if isinstance(each, Cost) else size_of(each) for each in figures if each is not None]
        if len(sizes) < len(figures):
            return None
        ranges.append(Range.of(sizes))
        if any(isinstance(each, Wait | Cost) and each.is_lower_bound for each in figures):
            lower_bounds.append(side)
    return Ranges(ranges[0], ranges[1], lower_bounds)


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
