"""Runs the two sides of a comparison, and finds the causes of their difference."""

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


class Request(NamedTuple):
    """What the user asks to compare. The fields from `other` on make the second side."""

    name: str
    rules: Rules | None
    other: str | None
    config: Path | None
    overrides: Mapping[str, str]
    new_rules: Rules | None


def compare_traces(first: str, second: str) -> Report:
    return Report.of(*sides_of_traces(read_trace(first), read_trace(second)))


def compare_scenarios(request: Request, *, repeat: int, try_all: bool) -> Report:
    before = options.open_scenario(request.name, rules=request.rules)
    after = _second_scenario(before, request)
    report = Report.of(*sides_of_scenarios(before, after))
    report.watch_command = _watch_command(report, after, request)

    # Causes can be told apart only if nothing else differs.
    budget = Budget(report.before, report.after, unlimited=try_all)
    is_about_release = request.new_rules is not None or "yunikorn" in request.overrides
    differs_only_in_config = evolve(after, config=before.config, rollout=before.rollout) == before
    if is_about_release and request.config is None and set(request.overrides) <= {"yunikorn"}:
        report.upgrade = try_upgrade(report.before, report.after, budget)
    elif before.rules != after.rules:
        releases = f"{before.rules.release}, and the second on {after.rules.release}"
        report.notes.append(f"The first side runs on YuniKorn {releases}.")
    if request.other is None and report.upgrade is None:
        old_config, new_config = config_in_force(before), config_in_force(after)
        resubmitter = Resubmitter(before, old_config)
        report.resubmissions = resubmitter.differences(old_config, new_config)
        if differs_only_in_config:
            report.config_changes = try_config_changes(report.before, report.after, resubmitter, budget)
            report.notes += _config_notes(old_config, new_config, resubmitter)

    if repeat > 1:
        report.variants = run_variants(report.before, report.after, repeat)
    return report


def _second_scenario(first: Scenario, request: Request) -> Scenario:
    scenario = first
    if request.other is not None:
        scenario = options.open_scenario(request.other, rules=request.rules)
    if request.new_rules is not None:
        try:
            scenario = scenario.with_rules(request.new_rules)
        except InputError as error:
            refusal = Problem(request.name, f"YuniKorn {request.new_rules.release} would refuse its config")
            raise InputError(refusal, *error.problems) from None
    return options.changed(scenario, request.config, request.overrides)


def _config_notes(old: Config, new: Config, resubmitter: Resubmitter) -> Iterator[str]:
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


def _watch_command(report: Report, after: Scenario, request: Request) -> str | None:
    """The command that opens the second run at its first different decision."""
    index = report.comparison.divergence
    if index is None or request.config == options.STANDARD_STREAM:  # The debugger needs standard input for its keys.
        return None
    words = ["ykui", "watch", request.other or request.name]
    if request.config is not None:
        words += ["--config", str(request.config)]
    rules = request.new_rules or request.rules
    if rules is not None:
        words += ["--yunikorn", rules.release]
    words += options.set_arguments(request.overrides)
    as_it_was_run = report.after.scenario
    if as_it_was_run is not None and as_it_was_run.until != after.until:
        words += ["--until", duration_text(report.after.result.horizon_ms)]
    return shlex.join([*words, "--at", f"#{index + 1}"])
