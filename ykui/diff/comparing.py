"""One function for each kind of comparison. Each returns a report."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from yksched.errors import InputError, Problem
from yksched.rules import Rules
from yksched.scenario.model import Scenario
from yksched.trace.files import read_trace
from yksched.units import duration_text
from ykui.console import options
from ykui.diff.configs import config_in_force, try_config_changes
from ykui.diff.releases import try_upgrade
from ykui.diff.report import Report
from ykui.diff.resubmission import Resubmitter
from ykui.diff.settings import changed_partitions
from ykui.diff.sides import sides_of_scenarios, sides_of_traces
from ykui.diff.trials import Budget
from ykui.text import listing


def compare_traces(first: str, second: str) -> Report:
    return Report.of(*sides_of_traces(read_trace(first), read_trace(second)))


def compare_scenarios(first: str, second: str, rules: Rules | None) -> Report:
    before = options.open_scenario(first, rules=rules)
    after = options.open_scenario(second, rules=rules)
    report = Report.of(*sides_of_scenarios(before, after))
    if before.rules != after.rules:
        releases = f"{before.rules.release}, and the second on {after.rules.release}"
        report.notes.append(f"The first scenario runs on YuniKorn {releases}.")
    report.watch_command = _watch_command(report, after, [second], rules)
    return report


def compare_configs(name: str, config_file: Path, rules: Rules | None, *, try_all: bool) -> Report:
    """A scenario as it is, and with another config."""
    before = options.open_scenario(name, rules=rules)
    after = options.overridden(before, config_file, until=None)
    report = Report.of(*sides_of_scenarios(before, after))
    budget = Budget(report.before, report.after, unlimited=try_all)

    old_config, new_config = config_in_force(before), config_in_force(after)
    resubmitter = Resubmitter(before, old_config)
    report.config_changes = try_config_changes(report.before, report.after, resubmitter, budget)
    report.resubmissions = resubmitter.differences(old_config, new_config)

    rules_changed = any(tried.change.key == "placementrules" for tried in report.config_changes)
    if rules_changed and resubmitter.not_placed_by_rules:
        report.notes.append(
            f"The new placement rules could not be tried for {listing(resubmitter.not_placed_by_rules)}. "
            "The scenario does not tell how the old rules placed them; a tag may be missing."
        )
    other_partitions = changed_partitions(old_config, new_config)
    for partition in other_partitions:
        report.notes.append(f"The partition '{partition}' changed too. No pod runs there, so that is not tested.")
    if not report.config_changes and not other_partitions:
        report.notes.append("The two configs have the same settings.")
    if config_file != options.STANDARD_STREAM:  # The debugger needs standard input for its keys.
        report.watch_command = _watch_command(report, after, [name, "--config", str(config_file)], rules)
    return report


def compare_releases(name: str, old: Rules | None, new: Rules, *, try_all: bool) -> Report:
    """A scenario on two releases. If `old` is None, the first is the scenario's own."""
    before = options.open_scenario(name, rules=old)
    try:
        after = before.with_rules(new)
    except InputError as error:
        refusal = Problem(name, f"YuniKorn {new.release} would refuse its config")
        raise InputError(refusal, *error.problems) from None
    report = Report.of(*sides_of_scenarios(before, after))
    budget = Budget(report.before, report.after, unlimited=try_all)
    report.upgrade = try_upgrade(report.before, report.after, budget)
    report.watch_command = _watch_command(report, after, [name], new)
    return report


def _watch_command(report: Report, after: Scenario, arguments: Sequence[str], rules: Rules | None) -> str | None:
    """The command that opens the second run at its first different decision."""
    index = report.comparison.divergence
    if index is None:
        return None
    words = ["ykui", "watch", *arguments]
    if rules is not None:
        words += ["--yunikorn", rules.release]
    as_it_was_run = report.after.scenario
    if as_it_was_run is not None and as_it_was_run.until != after.until:
        words += ["--until", duration_text(report.after.result.horizon_ms)]
    return shlex.join([*words, "--at", f"#{index + 1}"])
