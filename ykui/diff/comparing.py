"""Runs the two sides of a comparison, and finds the causes of their difference.

`ykui diff` calls `compare_traces` or `compare_scenarios`, and prints the `Report` that it gets.
That holds both runs, their divergence, and the apps that gain or lose.
A *trial* here is a further run: the first side with only one of the changes, or the second side without it.
"""

import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from attrs import evolve

from yksched.config import Config
from yksched.errors import InputError, Problem
from yksched.rules import Rules
from yksched.scenario import Scenario
from yksched.trace import read_trace
from yksched.units import duration_text
from ykui.console import options
from ykui.diff.configs import config_in_force, try_config_changes
from ykui.diff.luck import run_variants
from ykui.diff.releases import try_upgrade
from ykui.diff.report import Report
from ykui.diff.resubmission import Resubmitter
from ykui.diff.settings import changed_partitions, changed_settings
from ykui.diff.sides import sides_of_scenarios, sides_of_traces
from ykui.diff.trials import Budget
from ykui.text import listing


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
    return options.changed(scenario, question.config, question.overrides)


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
