"""For `ykui verify`: runs one scenario, compares its decisions with its golden, and prints how it went."""

import shlex

from yksched.engine import Goal, History
from yksched.explain import explain_divergence
from yksched.golden import DECISIONS_OF_CONTEXT, Verification, verify
from yksched.rules import Rules
from yksched.scenario import load_scenario
from ykui import shipped
from ykui.console.output import Exit, say, say_explanation, say_prose
from ykui.console.progress import progress
from ykui.text import plural
from ykui.verify.finding import Pair
from ykui.why.wording.decisions import divergence_explanation, one_line, work_change

_INDENT = "    "


def check_golden(pair: Pair, rules: Rules | None, *, strict: bool) -> Exit:
    """Print the outcome, and return its exit code. Raises InputError if a file cannot be used.

    `rules` is the release that the user asked for, if any.
    With `strict`, the check also fails if the decisions are the same but their tried counts differ.
    """
    name = shipped.short_name(pair.scenario)
    if not pair.golden.exists():
        load_scenario(pair.scenario, rules)  # A fault in the scenario is the more useful thing to report.
        say(f"✗ {name}: its golden {pair.golden} is missing; record one with --update", "red")
        return Exit.FINDING

    with progress(lambda: (None, name)):  # None: the share that is done is not known.
        verification = verify(pair.scenario, pair.golden, rules=rules)
    comparison = verification.comparison
    if comparison.divergence is not None:
        _show_divergence(verification, comparison.divergence, rules)
    elif comparison.work_differs_at is not None:  # "Work" is the counts of apps and nodes tried.
        change = f"{work_change(comparison)}, first at decision {comparison.work_differs_at + 1:,}"
        if strict:
            say(f"✗ {name}: {change}", "red")
        else:
            say(f"✓ {name}: {change}", "yellow")
    else:
        say(f"✓ {name}: {plural(len(comparison.actual), 'decision')}", "green")

    passed = verification.passed(strict=strict)
    if verification.is_of_another_release:
        say_prose(_release_note(verification, passed), _INDENT, "yellow")
    if passed:
        return Exit.FINE
    return Exit.FINDING


def _release_note(verification: Verification, passed: bool) -> str:
    recorded = verification.golden_release
    note = f"The golden is of YuniKorn {recorded}, and this run was of {verification.rules.release}."
    if not passed:
        note += f" To compare like with like, add --yunikorn {recorded}."
    return note


def _show_divergence(verification: Verification, index: int, rules: Rules | None) -> None:
    """Print the two decisions that differ, those before them, an explanation, and a command that opens that moment.

    `index` is the place of the divergence in the trace, counted from 0.
    """
    name = shipped.short_name(verification.scenario)
    comparison = verification.comparison
    say(f"✗ {name}: differs from {verification.golden} at decision {index + 1:,}", "red")
    for earlier in range(max(0, index - DECISIONS_OF_CONTEXT), index):
        say(f"{_INDENT}{earlier + 1:>8,}  {one_line(comparison.actual[earlier])}")
    say(f"{_INDENT}expected  {one_line(comparison.expected[index])}", "green")
    say(f"{_INDENT}  actual  {one_line(comparison.actual[index])}", "red")
    say()

    history = History(load_scenario(verification.scenario, rules))
    history.seek(Goal("decision_count", index + 1))
    divergence = explain_divergence(history, index, comparison.expected[index])
    say_explanation(divergence_explanation(divergence, index + 1), _INDENT)
    say()

    words = ["ykui", "watch", name, "--golden", str(verification.golden), "--at", f"#{index + 1}"]
    if rules is not None:
        words += ["--yunikorn", rules.release]
    say(f"{_INDENT}Open it: {shlex.join(words)}")
