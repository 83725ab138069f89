"""`ykui check`: prints a verdict on each file, and exits with the highest code among them."""

import sys
from typing import Any

import click
from attrs import asdict

from yksched.errors import Problem
from yksched.rules.releases import DEFAULT_RULES, Rules
from ykui.check.verdicts import Status, Verdict, judge
from ykui.cli import options
from ykui.console import Exit, complain, leave, say, say_json, say_prose
from ykui.shipped import find_scenario
from ykui.wording.text import plural


@click.command("check")
@click.argument("names", metavar="FILE...", nargs=-1, required=True)
@options.yunikorn_option
@click.option("--strict", is_flag=True, help="Exit with 1 if there is any warning.")
@options.json_option
def command(names: tuple[str, ...], rules: Rules | None, strict: bool, as_json: bool) -> None:
    """Say whether YuniKorn would load each queue config, and warn of what would not work as meant.

    A config may be bare, a ConfigMap, Helm values or the reply of /ws/v1/config. Scenarios are checked too.
    FILE may be - for standard input.

    \b
    Examples:
      ykui check values.yaml --yunikorn 1.8 --strict
      kubectl -n yunikorn get configmap yunikorn-configs -o yaml | ykui check -
    """
    verdicts = [judge(sys.stdin.buffer if name == "-" else find_scenario(name), rules) for name in names]
    code = max(_exit_code(verdict, strict=strict) for verdict in verdicts)
    if as_json:
        all_valid = all(verdict.status is Status.VALID for verdict in verdicts)
        say_json({"valid": all_valid, "passed": code is Exit.FINE, "files": [_as_json(each) for each in verdicts]})
    else:
        for verdict in verdicts:
            _show(verdict, strict=strict)
    leave(code)


def _exit_code(verdict: Verdict, *, strict: bool) -> Exit:
    if verdict.status is Status.UNUSABLE:
        return Exit.UNUSABLE
    if verdict.status is Status.INVALID or (strict and verdict.warnings):
        return Exit.FINDING
    return Exit.FINE


def _show(verdict: Verdict, *, strict: bool) -> None:
    if verdict.status is Status.UNUSABLE:
        complain("\n".join(str(problem) for problem in verdict.errors))
        return
    headline = f"{verdict.file}: {_summary(verdict)}"
    if verdict.errors:
        say(f"✗ {headline}", "red")
    elif strict and verdict.warnings:
        say(f"✗ {headline}; --strict allows no warning", "red")
    elif verdict.caveat:
        say(f"! {headline}", "yellow")
    else:
        say(f"✓ {headline}", "green")
    for problem in verdict.errors:
        say_prose(f"error: {problem}", "  ")
    for problem in verdict.warnings:
        say_prose(f"warning: {problem}", "  ", "yellow")
    if verdict.notes:
        opening, *details = verdict.notes
        say_prose(f"note: {opening}", "  ")
        for detail in details:
            say_prose(f"- {detail}", "    ")


def _summary(verdict: Verdict) -> str:
    release = "" if verdict.release == DEFAULT_RULES.release else f" {verdict.release}"
    if verdict.errors:
        return f"invalid; YuniKorn{release} would refuse it, for {plural(len(verdict.errors), 'error')}"
    summary = f"valid {verdict.kind}"
    if release:
        summary += f" for YuniKorn{release}"
    if verdict.warnings:
        summary += f", with {plural(len(verdict.warnings), 'warning')}"
    if verdict.caveat:
        summary += f", but {verdict.caveat}"
    return summary


def _as_json(verdict: Verdict) -> dict[str, Any]:
    return {
        "file": verdict.file,
        "kind": verdict.kind,
        "yunikorn": verdict.release,
        "status": verdict.status,
        "valid": verdict.status is Status.VALID,
        "errors": [_problem_as_json(problem) for problem in verdict.errors],
        "warnings": [_problem_as_json(problem) for problem in verdict.warnings],
        "notes": list(verdict.notes),
    }


def _problem_as_json(problem: Problem) -> dict[str, Any]:
    return asdict(problem) | {"message": str(problem)}
