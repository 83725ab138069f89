"""Compares two sides, and gathers all that is found in a `Report`, from which text, Markdown and JSON are made."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import Enum, auto

from attrs import Factory, define

from yksched.results.changes import Changes, Harm, changes_between
from yksched.results.conditions import AMOUNT_FIGURES, Condition, FigureCondition, HarmCondition, is_within
from yksched.results.judge import Match
from yksched.results.model import Ending
from yksched.results.running import Overuse, newly_overused
from yksched.scenario.model import Scenario, Topic
from yksched.trace import Comparison, Trace, compare
from ykui.diff.config_changes import TriedChange, config_changes, try_config_changes
from ykui.diff.luck import Judgement, Variant, judge, run_variants
from ykui.diff.resubmission import Resubmission, Resubmitter
from ykui.diff.settings import changed_partitions
from ykui.diff.sides import NewAnalysis, Run, Side, run_both, sides_of_traces
from ykui.diff.trials import Budget, Upgrade, try_upgrade
from ykui.wording.results import crash_note
from ykui.wording.text import listing
from ykui.wording.verdicts import caveat_notes, left_out_note, ran_on_note


class Subject(Enum):
    """What the user asks about, which decides the causes to look for."""

    SETTINGS = auto()  # One scenario, with another config or other settings.
    RELEASE = auto()  # One scenario, on two releases.
    SCENARIOS = auto()


@define
class Report:
    """The fields with defaults are filled in only for some kinds of comparison."""

    before: Side
    after: Side
    comparison: Comparison  # Up to the horizon. `expected` is before, and `actual` after.
    changes: Changes
    notes: list[str]
    config_changes: list[TriedChange] | None = None  # Set if nothing but the queue config is changed.
    resubmissions: list[Resubmission] = Factory(list)
    overuses: list[Overuse] = Factory(list)
    upgrade: Upgrade | None = None
    variants: list[Variant] = Factory(list)  # Those of --repeat.
    judgements: list[Judgement] = Factory(list)  # One for each condition of --fail-if.
    watch_words: list[str] = Factory(list)  # The command that opens the second side in the debugger, if there is one.

    @classmethod
    def of(cls, before: Side, after: Side) -> "Report":
        return cls(
            before=before,
            after=after,
            comparison=compare(before.decisions, after.decisions),
            changes=changes_between(before.final, after.final),
            notes=list(dict.fromkeys(before.notes + after.notes)),
        )

    @property
    def is_of_traces(self) -> bool:
        return self.before.result.ending is Ending.TRACE

    @property
    def queue_paths(self) -> list[str]:
        """The leaves that have an app at the horizon, on either side."""
        return sorted({*self.before.result.queues, *self.after.result.queues})

    @property
    def differs_past_the_horizon(self) -> bool:
        before, after = self.before, self.after
        return isinstance(before, Run) and isinstance(after, Run) and before.later_decisions != after.later_decisions

    @property
    def holding(self) -> list[Match]:
        return [match for judgement in self.judgements for match in judgement.holding]

    @property
    def noise(self) -> list[Match]:
        return [match for judgement in self.judgements for match in judgement.noise]

    @property
    def is_finding(self) -> bool:
        """Whether the command exits with 1."""
        if self.judgements:
            return any(judgement.holding or judgement.untested for judgement in self.judgements)
        return not self.comparison.same_decisions


def compare_traces(before: Trace, after: Trace, conditions: Sequence[Condition]) -> Report:
    report = Report.of(*sides_of_traces(before, after))
    report.judgements = [_judgement(condition, report) for condition in conditions]
    return report


def compare_scenarios(
    before: Scenario,
    after: Scenario,
    subject: Subject,
    conditions: Sequence[Condition],
    *,
    repeat: int,
    try_all: bool,
    new_analysis: NewAnalysis | None = None,
) -> Report:
    """`repeat` is the number of variants. With `try_all`, the search for causes has no time limit."""
    changes = config_changes(before, after) if subject is Subject.SETTINGS else None
    sides = run_both(before, after, {change.queue for change in changes or ()}, new_analysis)
    report = Report.of(*sides)
    budget = Budget(*sides, unlimited=try_all)
    if subject is Subject.RELEASE:
        report.upgrade = try_upgrade(*sides, budget)
    else:
        old, new = before.first_config, after.first_config
        resubmitter = Resubmitter(before, old)
        if subject is Subject.SETTINGS or before.apps == after.apps:
            starved = {change.app for change in report.changes.harmed(Harm.STARVED)}
            differences = resubmitter.differences(old, new)
            report.resubmissions = [
                each for each in differences if each.before != each.after or each.app not in starved
            ]
        report.overuses = newly_overused(before, after)
        if changes is not None:
            report.config_changes = try_config_changes(
                changes, sides, resubmitter, report.resubmissions, report.overuses, budget
            )
            report.notes += _config_notes(report.config_changes, changed_partitions(old, new), resubmitter)
        if before.rules != after.rules:
            releases = f"{before.rules.release}, and the second on {after.rules.release}"
            report.notes.append(f"The first side runs on YuniKorn {releases}.")
        if after.policy:
            report.notes.append(f"The second side runs under the policy {after.policy.name}.")

    if repeat > 1:
        report.variants = run_variants(*sides, repeat)
    report.judgements = [_judgement(condition, report) for condition in conditions]
    report.notes += dict.fromkeys(filter(None, [*_final_notes(*sides), *_caveats(report, sides)]))
    return report


def holding_matches(before: Scenario, after: Scenario, conditions: Sequence[Condition]) -> list[Match]:
    """What --fail-if finds for one workload under other settings, without the search for causes."""
    report = Report.of(*run_both(before, after, quiet=True))
    old, new = before.first_config, after.first_config
    if old != new:
        report.resubmissions = Resubmitter(before, old).differences(old, new)
    return [match for condition in conditions for match in _judgement(condition, report).holding]


def _judgement(condition: Condition, report: Report) -> Judgement:
    judgement = judge(condition, report.variants or [Variant(report.before.final, report.after.final)])
    if not isinstance(condition, HarmCondition):
        return judgement
    # No run harms a pinned app by its placement. Without this, a config that locks its users out would pass.
    apps_in: dict[str | None, list[str]] = defaultdict(list)
    for each in report.resubmissions:
        if each.harm is condition.harm and is_within(each.before, condition.queue):
            apps_in[each.before].append(each.app)
    found = [Match(condition, queue, apps=tuple(apps), if_resubmitted=True) for queue, apps in apps_in.items()]
    return judgement._replace(holding=judgement.holding + found, untested=None) if found else judgement


def _config_notes(changes: list[TriedChange], partitions: list[str], resubmitter: Resubmitter) -> Iterator[str]:
    """`partitions` are the changed ones other than default."""
    if resubmitter.not_placed_by_rules and any(each.change.setting.key == "placementrules" for each in changes):
        yield (
            f"The new placement rules could not be tried for {listing(resubmitter.not_placed_by_rules)}. "
            "The scenario does not tell how the old rules placed them; a tag may be missing."
        )
    for partition in partitions:
        yield f"The partition '{partition}' changed too. No pod runs there, so that is not tested."
    if not changes and not partitions:
        yield "The two configs have the same settings."


def _final_notes(before: Run, after: Run) -> Iterator[str]:
    if note := ran_on_note(after.clock, before.final, after.final):
        yield f"{note} Verdicts, gains and losses come from that; the tables end at the horizon."
    for side in (before, after):
        for crash in side.final.crashes[len(side.result.crashes) :]:
            yield crash_note(crash, side.final.release, side.clock)
    first, second = left_out_note(before.final), left_out_note(after.final)
    if first == second:
        yield first
    else:
        yield first and f"Before: {first}"
        yield second and f"After: {second}"


def _caveats(report: Report, sides: tuple[Run, Run]) -> Iterator[str]:
    """Those of an import that touch what was asked, or what differs."""
    before, after = (side.final for side in sides)
    conditions = [judgement.condition for judgement in report.judgements]
    topics = {Topic.WAITS}
    if before.nodes._replace(idle_node_hours=0) != after.nodes._replace(idle_node_hours=0):
        topics.add(Topic.COST)
    asks_about_losses = any(isinstance(each, FigureCondition) and each.figure in AMOUNT_FIGURES for each in conditions)
    if asks_about_losses or any(queue.preempted for final in (before, after) for queue in final.queues.values()):
        topics.add(Topic.PREEMPTIONS)

    queues = {condition.queue for condition in conditions}
    queues.update(tried.change.queue for tried in report.config_changes or ())
    queues.update(path for path in report.queue_paths if before.queues.get(path) != after.queues.get(path))
    for side in sides:
        yield from caveat_notes(side.scenario, side.final, topics, queues or {"root"})
