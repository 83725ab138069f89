"""`verify --update` for one scenario: writes its golden, if that is missing or out of date."""

from pathlib import Path

from yksched.decisions import Decision
from yksched.engine import Simulation
from yksched.errors import InputError
from yksched.rules import Rules
from yksched.scenario import load_scenario
from yksched.trace import SIMULATOR, compare, read_header, read_trace, write_trace
from ykui import shipped
from ykui.console.output import Exit, say
from ykui.console.progress import progress
from ykui.text import plural
from ykui.verify.finding import Pair
from ykui.why.wording.decisions import one_line, work_change


def update_golden(pair: Pair, rules: Rules | None) -> Exit:
    """Run the scenario, write its golden if needed, print what happened, and return the exit code.

    `pair` has the paths of the scenario and of its golden. `Exit.FINDING` means that a golden was not replaced.
    A golden that differs, and that ykui did not record, is not replaced, since it may be a real scheduler's.
    """
    name = shipped.short_name(pair.scenario)
    golden = pair.golden
    with progress(lambda: (None, name)):  # None: the share that is done is not known.
        scenario = load_scenario(pair.scenario, rules)
        decisions = list(Simulation(scenario).run())
    release = scenario.rules.release

    change = f"recorded {plural(len(decisions), 'decision')}"
    if golden.is_file() and golden.stat().st_size > 0:
        header = read_header(golden)
        is_ours = header.recorded_by == SIMULATOR
        change = _difference(golden, decisions)
        if is_ours and header.release not in ("", release):
            change = f"YuniKorn {release} in place of {header.release}; {change or 'the same decisions'}"
        if not change:
            say(f"✓ {name}: unchanged", "green")
            return Exit.FINE
        if not is_ours:
            say(f"✗ {name}: refused to replace {golden}: {_origin(header.recorded_by)}. The change: {change}", "red")
            return Exit.FINDING

    golden.parent.mkdir(exist_ok=True)
    write_trace(golden, decisions, release=release)
    say(f"✓ {name}: wrote {golden}: {change}", "yellow")
    return Exit.FINE


def _difference(golden: Path, decisions: list[Decision]) -> str:
    """How the new decisions differ from the golden's. It is empty if they do not."""
    count = plural(len(decisions), "decision")
    try:
        comparison = compare(read_trace(golden).decisions, decisions)
    except InputError:
        return f"recorded {count} in place of a damaged trace"
    if comparison.identical:
        return ""
    index = comparison.divergence
    if index is None:
        return work_change(comparison)  # The decisions are the same, and only their tried counts differ.
    old, new = one_line(comparison.expected[index]), one_line(comparison.actual[index])
    return f"{count} in place of {len(comparison.expected):,}; number {index + 1:,} was '{old}', and is now '{new}'"


def _origin(recorded_by: str) -> str:
    if recorded_by:
        return f"{recorded_by} recorded it"
    return "its header does not say that ykui recorded it"
