"""`ykui check`."""

import sys
from typing import Any

import click
from attrs import asdict

from yksched.errors import Problem
from ykui.check.verdicts import Verdict, judge
from ykui.console import options
from ykui.console.output import Exit, complain, leave, say, say_json, say_prose
from ykui.shipped import find_scenario
from ykui.text import plural

_EXITS = {"valid": Exit.FINE, "invalid": Exit.FINDING, "unusable": Exit.UNUSABLE}


@click.command("check")
@click.argument("names", metavar="FILE...", nargs=-1, required=True)
@options.json_option
def command(names: tuple[str, ...], as_json: bool) -> None:
    """Say whether YuniKorn would load each queue config, and warn of legal traps. Scenarios are checked too.

    A config may be bare, a ConfigMap, Helm values or the reply of /ws/v1/config. FILE may be - for standard input.

    \b
    Examples:
      ykui check queues.yaml
      kubectl -n yunikorn get configmap yunikorn-configs -o yaml | ykui check -
    """
    verdicts = [judge(sys.stdin.buffer if name == "-" else find_scenario(name)) for name in names]
    if as_json:
        say_json({"valid": all(each.status == "valid" for each in verdicts), "files": list(map(_json, verdicts))})
    for verdict in () if as_json else verdicts:
        _show(verdict)
    leave(max(_EXITS[verdict.status] for verdict in verdicts))


def _show(verdict: Verdict) -> None:
    if verdict.status == "unusable":
        complain("\n".join(map(str, verdict.errors)))
        return
    if verdict.errors:
        say(f"✗ {verdict.file}: invalid; YuniKorn would refuse it, for {plural(len(verdict.errors), 'error')}", "red")
    else:
        warned = f", with {plural(len(verdict.warnings), 'warning')}" if verdict.warnings else ""
        say(f"✓ {verdict.file}: valid {verdict.kind}{warned}", "green")
    for problem in verdict.errors:
        say_prose(f"error: {problem}", "  ")
    for problem in verdict.warnings:
        say_prose(f"warning: {problem}", "  ", "yellow")


def _json(verdict: Verdict) -> dict[str, Any]:
    def listed(problems: tuple[Problem, ...]) -> list[dict[str, Any]]:
        return [asdict(problem) | {"message": str(problem)} for problem in problems]

    head = {"file": verdict.file, "kind": verdict.kind, "status": verdict.status, "valid": verdict.status == "valid"}
    return head | {"errors": listed(verdict.errors), "warnings": listed(verdict.warnings)}
