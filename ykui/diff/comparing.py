"""Runs the two sides of a comparison, and finds the causes of their difference."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from attrs import Factory, define, evolve

from yksched.config.model import Config
from yksched.errors import InputError, Problem
from yksched.results.changes import Changes, Harm, changes_between
from yksched.results.conditions import Basis, Condition, HarmCondition, is_within
from yksched.results.judge import Match, figure_of, matches, size_of
from yksched.results.model import Ending, Result
from yksched.rules.releases import Rules
from yksched.scenario.model import Scenario
from yksched.trace import Comparison, compare, read_trace
from yksched.units import duration_text
from yksched.variants.luck import original_id, with_luck
from ykui.cli import options
from ykui.diff.causes import (
    Budget,
    Resubmission,
    Resubmitter,
    TriedChange,
    Upgrade,
    config_in_force,
    try_config_changes,
    try_upgrade,
)
from ykui.diff.settings import changed_partitions, changed_settings
from ykui.diff.sides import Side, sides_of_scenarios, sides_of_traces
from ykui.wording.results import Range
from ykui.wording.text import listing

# WAS diff.luck
# `diff --repeat`: finds out whether a difference comes from the change or from luck.
#
# Both scenarios are run in several variants. A difference that luck can explain is called *noise*.
# A `Condition` is a test that the user wrote. `matches` finds the queues for which it holds between two results.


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


# WAS diff.report
# Everything that `diff` finds out, as data. The text, the Markdown and the JSON are all made from it.
#
# A `Condition` is one test of --fail-if. It is about a figure, or about a *harm*: apps that starve, fail or are
# rejected.
# A `Match` says that a condition holds for one queue.


@define
class Report:
    """The fields with defaults are filled in only for some kinds of comparison."""

    before: Side
    after: Side
    comparison: Comparison  # Where the decisions of the two sides first differ, if they do.
    changes: Changes  # Which apps gain, lose, or are in another queue.
    notes: list[str]  # Sentences for the user about the runs, and about what could not be tested.
    config_changes: list[TriedChange] | None = None  # Set if --config or --set changes nothing but the queue config.
    resubmissions: list[Resubmission] = Factory(list)  # Pinned apps that would be placed differently as new apps.
    upgrade: Upgrade | None = None  # Set if the release is all that the user asked to change.
    watch_command: str | None = None  # It opens the first difference in the debugger.
    conditions: list[Condition] = Factory(list)  # Those of --fail-if.
    matches: list[Match] = Factory(list)  # One for each condition and queue for which the condition holds.
    variants: list[Variant] = Factory(list)  # Those of --repeat.
    noise: list[Match] = Factory(list)  # Like `matches`, but luck can explain these, so they cause no failure.

    @classmethod
    def of(cls, before: Side, after: Side) -> "Report":
        return cls(
            before=before,
            after=after,
            comparison=compare(before.decisions, after.decisions),
            changes=changes_between(before.result, after.result),
            notes=list(dict.fromkeys(before.notes + after.notes)),
        )

    @property
    def is_of_traces(self) -> bool:
        """Whether the sides were read from trace files, and were not run."""
        return self.before.result.ending is Ending.TRACE

    @property
    def queue_paths(self) -> list[str]:
        """The queues of both sides."""
        return sorted({*self.before.result.queues, *self.after.result.queues})

    @property
    def is_finding(self) -> bool:
        """Whether the command exits with 1."""
        if self.conditions:
            return bool(self.matches)
        return not self.comparison.same_decisions

    def judge(self, conditions: Sequence[Condition]) -> None:
        """Find where the conditions of --fail-if hold."""
        self.conditions = list(conditions)
        for condition in conditions:
            judgement = judge(condition, self.variants or [Variant(self.before.result, self.after.result)])
            self.matches += judgement.holding
            self.noise += judgement.noise
            if isinstance(condition, HarmCondition) and condition.harm is Harm.REJECTED:
                self.matches += self._rejected_if_resubmitted(condition)

    def _rejected_if_resubmitted(self, condition: Condition) -> list[Match]:
        """The pinned apps that the new config would reject if they were submitted again, by queue.

        The apps of an imported cluster are in their queues already, so no run rejects them.
        Without this check, a config that rejects all new apps of the same users would pass.
        """
        apps_in: dict[str | None, list[str]] = defaultdict(list)
        for each in self.resubmissions:
            # `before` and `after` are the app's queue under each config. None means that it is rejected.
            if each.after is None and is_within(each.before, condition.queue):
                apps_in[each.before].append(each.app)
        return [Match(condition, queue, apps=tuple(apps), if_resubmitted=True) for queue, apps in apps_in.items()]


# WAS diff.comparing
# Runs the two sides of a comparison, and finds the causes of their difference.
#
# `ykui diff` calls `compare_traces` or `compare_scenarios`, and prints the `Report` that it gets.
# That holds both runs, their divergence, and the apps that gain or lose.
# A *trial* here is a further run: the first side with only one of the changes, or the second side without it.


class Question(NamedTuple):
    """What the user asks to compare. The last four fields say how the second side differs from the first."""

    name: str  # The first scenario or trace.
    rules: Rules | None  # --yunikorn
    other: str | None  # The second scenario or trace.
    config: Path | None  # --config
    overrides: Mapping[str, str]  # --set
    new_rules: Rules | None  # --to


def compare_traces(first: str, second: str) -> Report:
    return Report.of(*sides_of_traces(read_trace(first), read_trace(second)))


def compare_scenarios(question: Question, *, repeat: int, try_all: bool) -> Report:
    """Run both sides, and try each config change or quirk alone to see which ones matter.

    `repeat` is the number of variants. With `try_all`, those trials have no time limit.
    """
    before = options.open_scenario(question.name, rules=question.rules)
    after = _second_scenario(before, question)
    report = Report.of(*sides_of_scenarios(before, after))
    report.watch_command = _watch_command(report, after, question)

    budget = Budget(report.before, report.after, unlimited=try_all)
    # Quirks are tried only if nothing but the release differs, and config changes only if nothing but the config does.
    is_about_release = question.new_rules is not None or "yunikorn" in question.overrides
    differs_only_in_config = evolve(after, config=before.config, rollout=before.rollout) == before
    changes_nothing_else = question.config is None and set(question.overrides) <= {"yunikorn"}
    if is_about_release and changes_nothing_else:
        report.upgrade = try_upgrade(report.before, report.after, budget)
    elif before.rules != after.rules:
        releases = f"{before.rules.release}, and the second on {after.rules.release}"
        report.notes.append(f"The first side runs on YuniKorn {releases}.")
    if question.other is None and report.upgrade is None:
        old_config, new_config = config_in_force(before), config_in_force(after)
        # Pinned apps stay in their queues under a new config. This finds where they would go if they were new apps.
        resubmitter = Resubmitter(before, old_config)
        report.resubmissions = resubmitter.differences(old_config, new_config)
        if differs_only_in_config:
            report.config_changes = try_config_changes(report.before, report.after, resubmitter, budget)
            report.notes += _config_notes(old_config, new_config, resubmitter)

    if repeat > 1:
        report.variants = run_variants(report.before, report.after, repeat)
    return report


def _second_scenario(first: Scenario, question: Question) -> Scenario:
    scenario = first
    if question.other is not None:
        scenario = options.open_scenario(question.other, rules=question.rules)
    if question.new_rules is not None:
        try:
            scenario = scenario.with_rules(question.new_rules)
        except InputError as error:
            refusal = Problem(question.name, f"YuniKorn {question.new_rules.release} would refuse its config")
            raise InputError(refusal, *error.problems) from None
    return options.changed(scenario, [question.config] if question.config else [], question.overrides)[0]


def _config_notes(old: Config, new: Config, resubmitter: Resubmitter) -> Iterator[str]:
    """Sentences that say which config changes could not be tested, or that there are no changes."""
    changes = changed_settings(old, new)
    if resubmitter.not_placed_by_rules and any(change.key == "placementrules" for change in changes):
        yield (
            f"The new placement rules could not be tried for {listing(resubmitter.not_placed_by_rules)}. "
            "The scenario does not tell how the old rules placed them; a tag may be missing."
        )
    other_partitions = changed_partitions(old, new)
    for partition in other_partitions:
        yield f"The partition '{partition}' changed too. No pod runs there, so that is not tested."
    if not changes and not other_partitions:
        yield "The two configs have the same settings."


def _watch_command(report: Report, after: Scenario, question: Question) -> str | None:
    """The command that opens the second run at its first different decision. None if there is no such command."""
    index = report.comparison.divergence
    if index is None or question.config == options.STANDARD_STREAM:  # The debugger needs standard input for its keys.
        return None
    words = ["ykui", "watch", question.other or question.name]
    if question.config is not None:
        words += ["--config", str(question.config)]
    rules = question.new_rules or question.rules
    if rules is not None:
        words += ["--yunikorn", rules.release]
    words += options.set_arguments(question.overrides)
    as_it_was_run = report.after.scenario
    # If the second run was made longer to match the first (see `sides.py`), the debugger must run as long.
    if as_it_was_run is not None and as_it_was_run.until != after.until:
        words += ["--until", duration_text(report.after.result.horizon_ms)]
    return shlex.join([*words, "--at", f"#{index + 1}"])
