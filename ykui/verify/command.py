"""`ykui verify`."""

import shlex
from collections import Counter
from pathlib import Path

import click

from yksched.engine.history import Goal, History
from yksched.engine.simulation import Simulation
from yksched.errors import InputError, Problem
from yksched.explain.decisions import explain_divergence
from yksched.golden import Verification, golden_folder, golden_path, scenarios_in, traces_in, verify
from yksched.scenario.reader import load_scenario
from yksched.trace.compare import Comparison, compare
from yksched.trace.files import SIMULATOR, read_trace, recorded_by, write_trace
from ykui import shipped
from ykui.console import options
from ykui.console.output import Exit, complain, leave, say, say_explanation
from ykui.console.progress import progress
from ykui.text import plural
from ykui.why.wording.decisions import divergence_explanation, one_line, work_change

_CONTEXT = 3


@click.command("verify")
@click.argument("names", metavar="[SCENARIO|DIR]...", nargs=-1)
@click.option("--golden", type=options.FILE, metavar="FILE|DIR", help="The golden, or the folder of goldens.")
@click.option("--strict", is_flag=True, help="Also fail if the counts of apps and nodes tried differ.")
@click.option("--update", is_flag=True, help="Write the goldens that are missing or differ, if ykui recorded them.")
def command(names: tuple[str, ...], golden: Path | None, strict: bool, update: bool) -> None:
    """Compare each scenario's decisions with its golden trace. With no argument, the shipped scenarios.

    The golden of scenarios/x.yaml is golden/x.jsonl; for a scenario elsewhere, x.jsonl beside it.

    \b
    Examples:
      ykui verify
      ykui verify scenarios --strict
      ykui verify scenarios/mine.yaml --update
    """
    pairs, strays = _collect(names, golden)
    codes: Counter[Exit] = Counter()
    for scenario, path in pairs:
        try:
            codes[_update(scenario, path) if update else _verify(scenario, path, strict)] += 1
        except InputError as error:
            complain(str(error))
            codes[Exit.UNUSABLE] += 1
    for path in strays:
        say(f"✗ {path}: this golden has no scenario; delete it, or add the scenario", "red")
    verb = "are up to date" if update else "match"
    orphaned = f"; {plural(len(strays), 'orphaned golden')}" if strays else ""
    say(f"{codes[Exit.FINE]:,} of {len(pairs):,} {verb}{orphaned}", bold=True)
    leave(max(*+codes, Exit.FINDING if strays else Exit.FINE))


def _collect(names: tuple[str, ...], golden: Path | None) -> tuple[list[tuple[Path, Path]], list[Path]]:
    """Each scenario with its golden, and the goldens of whole folders that no scenario has."""
    targets = [shipped.find_scenario(name) for name in names] or [shipped.FOLDER]
    one_file = len(targets) == 1 and not targets[0].is_dir()
    if golden and one_file and not golden.is_dir():
        return [(targets[0], golden)], []
    if golden and golden.is_file():
        raise click.UsageError("--golden is one file, so it takes one scenario")
    pairs: dict[Path, Path] = {}
    for target in targets:
        for scenario in _scenarios_at(target):
            path = golden_path(scenario, golden)
            if pairs.setdefault(path, scenario).resolve() != scenario.resolve():
                raise InputError(Problem(str(scenario), f"shares the golden {path} with {pairs[path]}"))
    folders = dict.fromkeys(golden or golden_folder(target) for target in targets if target.is_dir())
    strays = [path for folder in folders for path in traces_in(folder) if path not in pairs]
    return [(scenario, path) for path, scenario in pairs.items()], strays


def _scenarios_at(target: Path) -> list[Path]:
    if not target.exists():
        raise InputError(Problem(str(target), "there is no such file or folder"))
    if found := scenarios_in(target) if target.is_dir() else [target]:
        return found
    raise InputError(Problem(str(target), "holds no scenario (*.yaml)"))


def _verify(scenario: Path, golden: Path, strict: bool) -> Exit:
    name = shipped.short_name(scenario)
    if not golden.exists():
        load_scenario(scenario)
        say(f"✗ {name}: its golden {golden} is missing; record one with --update", "red")
        return Exit.FINDING
    with progress(lambda: (None, name)):
        result = verify(scenario, golden)
    comparison = result.comparison
    if comparison.divergence is not None:
        _show_divergence(result, comparison.divergence)
    elif comparison.work_differs_at is not None:
        first = f", first at decision {comparison.work_differs_at + 1:,}"
        say(f"{'✗' if strict else '✓'} {name}: {work_change(comparison)}{first}", "red" if strict else "yellow")
    else:
        say(f"✓ {name}: {plural(len(comparison.actual), 'decision')}", "green")
    return Exit.FINE if result.passed(strict=strict) else Exit.FINDING


def _show_divergence(result: Verification, index: int) -> None:
    name, comparison = shipped.short_name(result.scenario), result.comparison
    say(f"✗ {name}: differs from {result.golden} at decision {index + 1:,}", "red")
    for number in range(max(0, index - _CONTEXT), index):
        say(f"    {number + 1:>8,}  {one_line(comparison.actual[number])}")
    say(f"    expected  {one_line(comparison.expected[index])}", "green")
    say(f"      actual  {one_line(comparison.actual[index])}", "red")
    say()
    history = History(load_scenario(result.scenario))
    history.seek(Goal("decision_count", index + 1))
    divergence = explain_divergence(history, index, comparison.expected[index])
    say_explanation(divergence_explanation(divergence, index + 1), "    ")
    say()
    say(f"    Open it: {shlex.join(['ykui', 'watch', name, '--golden', str(result.golden), '--at', f'#{index + 1}'])}")


def _update(scenario: Path, golden: Path) -> Exit:
    name = shipped.short_name(scenario)
    with progress(lambda: (None, name)):
        decisions = list(Simulation(load_scenario(scenario)).run())
    change = f"recorded {plural(len(decisions), 'decision')}"
    if golden.is_file() and golden.stat().st_size:
        recorder = recorded_by(golden)
        try:
            comparison = compare(read_trace(golden).decisions, decisions)
            change = _change(comparison, len(decisions))
        except InputError:
            change += " in place of a damaged trace"
        if not change:
            say(f"✓ {name}: unchanged", "green")
            return Exit.FINE
        if recorder != SIMULATOR:
            who = f"{recorder} recorded it" if recorder else "its header does not say that ykui recorded it"
            say(f"✗ {name}: refused to replace {golden}: {who}. It would change so: {change}", "red")
            return Exit.FINDING
    golden.parent.mkdir(exist_ok=True)
    write_trace(golden, decisions)
    say(f"✓ {name}: wrote {golden}: {change}", "yellow")
    return Exit.FINE


def _change(comparison: Comparison, count: int) -> str:
    if (index := comparison.divergence) is None:
        return "" if comparison.identical else work_change(comparison)
    old, new = one_line(comparison.expected[index]), one_line(comparison.actual[index])
    return f"{count:,} decisions in place of {len(comparison.expected):,}; number {index + 1:,} was '{old}', is '{new}'"
