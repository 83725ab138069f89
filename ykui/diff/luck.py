"""`diff --repeat`: finds out whether a difference comes from the change or from luck.

Both scenarios are run in several variants. A difference that luck can explain is called *noise*.
A `Condition` is a test that the user wrote. `matches` finds the queues for which it holds between two results.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from yksched.results import Basis, Condition, HarmCondition, Match, Result, figure_of, matches, size_of
from yksched.variants import original_id, with_luck
from ykui.diff.sides import Side, sides_of_scenarios
from ykui.ranges import Range


class Variant(NamedTuple):
    """The results of both sides, run with the same luck. The apps have the ids that they have in the scenario."""

    before: Result
    after: Result


class Ranges(NamedTuple):
    """One figure of one queue, over all variants."""

    before: Range
    after: Range

    @property
    def is_noise(self) -> bool:
        """Whether the two ranges differ, but overlap. Luck can then explain their difference."""
        return self.before != self.after and self.before.overlaps(self.after)


class Judgement(NamedTuple):
    """Where one condition of --fail-if holds. A match is one queue for which it does."""

    holding: list[Match]  # The condition holds, and luck does not explain that.
    noise: list[Match]  # The condition holds in some variants, but luck can explain that.


def run_variants(before: Side, after: Side, count: int) -> list[Variant]:
    """Returns `count` variants. The first is the two sides as they are, and is not run again."""
    assert before.scenario is not None and after.scenario is not None
    variants = [Variant(before.result, after.result)]
    for seed in range(1, count):
        first, second = sides_of_scenarios(with_luck(before.scenario, seed), with_luck(after.scenario, seed))
        variants.append(Variant(_with_original_ids(first.result, seed), _with_original_ids(second.result, seed)))
    return variants


def ranges_of(variants: Sequence[Variant], queue: str, figure: str) -> Ranges | None:
    """None unless the queue has this figure on both sides of every variant."""
    before = _range([variant.before for variant in variants], queue, figure)
    after = _range([variant.after for variant in variants], queue, figure)
    if before is None or after is None:
        return None
    return Ranges(before, after)


def judge(condition: Condition, variants: Sequence[Variant]) -> Judgement:
    """Find the queues for which the condition holds in any variant, and divide them into `holding` and `noise`."""
    found_in: dict[str | None, list[Match]] = defaultdict(list)
    for variant in variants:
        for match in matches(condition, variant.after, variant.before):
            found_in[match.queue].append(match)
    judgement = Judgement([], [])
    for queue, found in found_in.items():
        if _is_more_than_luck(condition, queue, len(found), variants):
            judgement.holding.append(found[0])
        else:
            judgement.noise.append(found[0])
    return judgement


def _is_more_than_luck(condition: Condition, queue: str | None, count: int, variants: Sequence[Variant]) -> bool:
    """Whether the change, and not luck, makes the condition hold for this queue.

    `count` is the number of variants in which the condition holds for the queue.
    """
    if isinstance(condition, HarmCondition):  # Such as `starved`. The others are about a figure.
        return count == len(variants) or not _luck_alone_harms(condition, queue, variants)
    if 2 * count < len(variants):  # It holds in fewer than half of the variants.
        return False
    if condition.basis is Basis.ABSOLUTE or queue is None:  # An absolute one, such as p95>5m, looks at one side only.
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


def _range(results: Sequence[Result], queue: str, figure: str) -> Range | None:
    """The lowest, middle and highest value of the queue's figure. None if one of the results lacks the figure."""
    values = []
    for result in results:
        if queue not in result.queues:
            return None
        value = figure_of(result.queues[queue], figure)
        if value is None:
            return None
        values.append(size_of(value))  # A plain number. It is infinite for the wait of a pod that never starts.
    return Range.of(values)


def _with_original_ids(result: Result, seed: int) -> Result:
    """A variant renames the apps, so that ties are broken in another order. This gives them their own ids back."""
    return result._replace(apps={original_id(app_id, seed): app for app_id, app in result.apps.items()})
