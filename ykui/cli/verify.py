"""`ykui verify`: checks or updates the golden of each scenario, and exits with the worst outcome."""

import shlex
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click
from attrs import evolve

from yksched.engine.time_machine import Goal, TimeMachine
from yksched.errors import InputError, Problem
from yksched.explain.decisions import explain_divergence
from yksched.golden import (
    Verification,
    existing_golden,
    golden_folder,
    golden_path,
    scenarios_in,
    traces_in,
    verify,
)
from yksched.policy import Policy
from yksched.rules.releases import Rules
from yksched.scenario.model import Scenario
from yksched.scenario.reading import load_scenario
from yksched.upstream_golden import compare_with_upstream, is_upstream_golden
from ykui import shipped
from ykui.cli import options
from ykui.console import Exit, complain, leave, progress, say, say_explanation, say_prose
from ykui.goldens import difference_from_golden, update_golden, whose
from ykui.wording.blame import blame_sentence
from ykui.wording.clock import Clock
from ykui.wording.decisions import divergence_explanation
from ykui.wording.text import plural
from ykui.wording.traces import upstream_difference, upstream_note, work_change

_INDENT = "    "


class _Pair(NamedTuple):
    scenario: Path
    golden: Path  # It need not exist.


class _Found(NamedTuple):
    pairs: list[_Pair]
    orphans: list[Path]  # Goldens that belong to no scenario. Only whole folders are searched for them.


@click.command("verify")
@click.argument("names", metavar="[SCENARIO|DIR]...", nargs=-1)
@click.option("--golden", type=options.FILE, metavar="FILE|DIR", help="The golden, or the folder of goldens.")
@click.option("--strict", is_flag=True, help="Also fail if the counts of apps and nodes tried differ.")
@click.option("--update", is_flag=True, help="Write the goldens that are missing, and ykui's own that differ.")
@options.yunikorn_option
@options.policy_option
@options.plain_option
def command(
    names: tuple[str, ...],
    golden: Path | None,
    strict: bool,
    update: bool,
    rules: Rules | None,
    policy: Policy | None,
    plain: bool,
) -> None:
    """Compare each scenario's decisions with its golden trace. With no argument, check the shipped scenarios.

    The golden of scenarios/x.yaml is golden/x.jsonl. For a scenario anywhere else, it is x.jsonl beside it.
    Under --policy mine.py it is x+mine.jsonl. Until --update has written that, the run is compared with x.jsonl.
    --golden also takes a JSON golden of yunikorn-core's own tests.

    \b
    Examples:
      ykui verify
      ykui verify scenarios --strict
      ykui verify scenarios/mine.yaml --update
    """
    locate = partial(golden_path if update else existing_golden, policy=policy.name if policy else "")
    found = _find_pairs(names, golden, locate)
    codes = []
    for pair in found.pairs:
        try:
            scenario = evolve(load_scenario(pair.scenario, rules), policy=policy, is_plain=plain)
            codes.append(_update_golden(pair, scenario) if update else _check_golden(pair, scenario, rules, strict))
        except InputError as error:
            complain(str(error))
            codes.append(Exit.UNUSABLE)
    for orphan in found.orphans:
        say(f"✗ {orphan}: this golden has no scenario; delete it, or add the scenario", "red")
        codes.append(Exit.FINDING)
    say(_summary(found, codes.count(Exit.FINE), update), bold=True)
    leave(max(codes))  # The worst outcome has the highest code.


def _summary(found: _Found, fine: int, update: bool) -> str:
    summary = f"{fine:,} of {len(found.pairs):,} {'are up to date' if update else 'match'}"
    if found.orphans:
        summary += f"; {plural(len(found.orphans), 'orphaned golden')}"
    return summary


def _find_pairs(names: Sequence[str], golden: Path | None, locate: Callable[[Path, Path | None], Path]) -> _Found:
    targets = [shipped.find_scenario(name) for name in names] or [shipped.FOLDER]
    is_one_scenario = len(targets) == 1 and not targets[0].is_dir()
    if golden and is_one_scenario and not golden.is_dir():
        return _Found([_Pair(targets[0], golden)], orphans=[])
    if golden and golden.is_file():
        raise click.UsageError("--golden is one file, so it takes one scenario")

    scenario_of: dict[Path, Path] = {}  # By the path of its golden.
    for target in targets:
        for scenario in _scenarios_at(target):
            path = locate(scenario, golden)
            owner = scenario_of.setdefault(path, scenario)
            if owner.resolve() != scenario.resolve():
                raise InputError(Problem(str(scenario), f"shares the golden {path} with {owner}"))

    orphans = []
    stems = {scenario.stem for scenario in scenario_of.values()}
    for folder in {golden or golden_folder(target) for target in targets if target.is_dir()}:
        orphans += [path for path in traces_in(folder) if not _belongs_to_any(path, stems)]
    return _Found([_Pair(scenario, path) for path, scenario in scenario_of.items()], sorted(orphans))


def _belongs_to_any(golden: Path, stems: set[str]) -> bool:
    """Whether it is named after one of these scenarios, with a policy or without."""
    stem = golden.name.removesuffix(".gz").removesuffix(".jsonl")
    return stem in stems or stem.rpartition("+")[0] in stems


def _scenarios_at(target: Path) -> list[Path]:
    if not target.exists():
        raise InputError(Problem(str(target), "there is no such file or folder"))
    if not target.is_dir():
        return [target]
    scenarios = scenarios_in(target)
    if not scenarios:
        raise InputError(Problem(str(target), "holds no scenario (*.yaml)"))
    return scenarios


def _check_golden(pair: _Pair, scenario: Scenario, rules: Rules | None, strict: bool) -> Exit:
    name = shipped.short_name(pair.scenario)
    if not pair.golden.exists():
        say(f"✗ {name}: its golden {pair.golden} is missing; record one with --update", "red")
        return Exit.FINDING
    if is_upstream_golden(pair.golden):
        return _check_upstream_golden(pair, scenario, strict)

    with progress(lambda: (None, name)):
        verification = verify(scenario, pair.golden)
    if verification.lacks_policy:
        origin = f"was made under the policy {verification.golden_policy}, so it is not YuniKorn's"
        say(f"✗ {name}: {pair.golden} {origin}; add --policy", "red")
        return Exit.FINDING
    comparison = verification.comparison
    if comparison.divergence is not None:
        _show_divergence(verification, comparison.divergence, rules)
    elif comparison.work_differs_at is not None:
        change = f"{work_change(comparison)}, first at decision {comparison.work_differs_at + 1:,}"
        if strict:
            say(f"✗ {name}: {change}", "red")
            _show_blame(verification)
        else:
            say(f"✓ {name}: {change}", "yellow")
    else:
        say(f"✓ {name}: {plural(len(comparison.actual), 'decision')}", "green")

    passed = verification.passed(strict=strict)
    if verification.is_of_another_release:
        say_prose(_release_note(verification, passed), _INDENT, "yellow")
    if verification.golden_policy != scenario.policy_name:
        note = f"The golden is {whose(verification.golden_policy)}, and this run was {whose(scenario.policy_name)}."
        say_prose(note, _INDENT, "yellow")
    return Exit.FINE if passed else Exit.FINDING


def _check_upstream_golden(pair: _Pair, scenario: Scenario, strict: bool) -> Exit:
    if strict:
        raise InputError(Problem(str(pair.golden), "is one of upstream's goldens, with no tried counts for --strict"))
    name = shipped.short_name(pair.scenario)
    with progress(lambda: (None, name)):
        comparison = compare_with_upstream(scenario, pair.golden)
    if comparison.passed:
        say(f"✓ {name}: {plural(len(comparison.actual), 'allocation or release', 'allocations and releases')}", "green")
    else:
        say(f"✗ {name}: differs from {pair.golden}", "red")
        _say_lines(upstream_difference(comparison))
    say_prose(upstream_note(comparison), _INDENT, "yellow")
    return Exit.FINE if comparison.passed else Exit.FINDING


def _say_lines(lines: list[str]) -> None:
    for line in lines:
        say(_INDENT + line)


def _show_blame(verification: Verification) -> None:
    with progress(lambda: (None, "trying the plain rules")):
        blame = verification.blame()
    say_prose(blame_sentence(blame, Clock.of(verification.run)), _INDENT, "red" if blame.differs else None)


def _release_note(verification: Verification, passed: bool) -> str:
    recorded = verification.golden_release
    note = f"The golden is of YuniKorn {recorded}, and this run was of {verification.rules.release}."
    if not passed:
        note += f" To compare like with like, add --yunikorn {recorded}."
    return note


def _show_divergence(verification: Verification, index: int, rules: Rules | None) -> None:
    name = shipped.short_name(verification.scenario)
    comparison = verification.comparison
    say(f"✗ {name}: differs from {verification.golden} at decision {index + 1:,}", "red")
    with progress(lambda: (None, name)):
        lines = difference_from_golden(verification)
    _say_lines(lines)
    say()
    _show_blame(verification)
    say()

    time_machine = TimeMachine(verification.run, checkpoints=False)  # A checkpoint would empty a cache that is wrong.
    time_machine.seek(Goal("decision_count", index + 1))
    if time_machine.decisions[: index + 1] == comparison.actual:  # Otherwise it would explain another decision.
        divergence = explain_divergence(time_machine, index, comparison.expected[index])
        say_explanation(divergence_explanation(divergence, index + 1, Clock.of(verification.run)), _INDENT)
        say()

    words = ["ykui", "watch", name, "--golden", str(verification.golden), "--at", f"#{index + 1}"]
    if rules is not None:
        words += ["--yunikorn", rules.release]
    words += options.policy_arguments(verification.run)
    say(f"{_INDENT}Open it: {shlex.join(words)}")


def _update_golden(pair: _Pair, scenario: Scenario) -> Exit:
    name = shipped.short_name(pair.scenario)
    with progress(lambda: (None, name)):
        update = update_golden(scenario, pair.golden)
    if update.is_refused:
        say(f"✗ {name}: {update.outcome}", "red")
    else:
        say(f"✓ {name}: {update.outcome}", "yellow" if update.is_written else "green")
    if update.note:
        say_prose(update.note, _INDENT, "red" if update.is_refused else "yellow")
    return Exit.FINDING if update.is_refused else Exit.FINE
