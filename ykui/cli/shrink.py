"""`ykui shrink`: finds what a scenario shows, and writes the smallest one that still shows it."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from yksched.blame import PLAIN_BUT_FOR_IDLE_CYCLES
from yksched.errors import InputError, Problem
from yksched.scenario.model import Scenario
from yksched.scheduler.caches.switches import PLAIN
from ykui.cli import options
from ykui.cli.case_options import Given, shared_options
from ykui.console import Exit, leave, progress
from ykui.workbench.cases import Case, config_beside, renamed, say_case, shrunk, write_case
from ykui.workbench.findings import ExitsWith, Finding, difference_in, fault_in


@click.command("shrink")
@click.argument("name", metavar="SCENARIO")
@shared_options
@click.option(
    "--while",
    "command_line",
    metavar="'COMMAND {}'",
    help="Keep the exit code that this shell command has for SCENARIO. {} stands for the file of each candidate.",
)
@options.until_option
@click.option("--rename", is_flag=True, help="Replace all names, so that the case can go into a public bug report.")
def command(name: str, command_line: str | None, until: str | None, rename: bool, **shared: Any) -> None:
    """Remove apps, pods, nodes, events, queues and time from SCENARIO, for as long as a difference stays.

    The difference is given as for diff, or by --plain or --while. After Ctrl-C, the smallest case so far is written.

    \b
    Examples:
      ykui shrink spark-teams --policy mine.py -o small.yaml
      ykui shrink cluster.yaml --yunikorn 1.7 --to 1.9 --fail-if starved --rename -o small.yaml
      ykui shrink cluster.yaml --plain -o small.yaml
      ykui shrink cluster.yaml --while 'ykui run {} --trace - | grep -q preempt' -o small.yaml
    """
    given = Given.of(shared)
    if (command_line is not None) == (given.has_change or given.plain):
        raise click.UsageError("give either --while, or what to compare: --policy, --to, --config, --set or --plain")
    if command_line is not None and "{}" not in command_line:
        raise click.UsageError("the command of --while needs {}, which stands for the file of each candidate")
    scenario = options.open_scenario(name, until=until, rules=given.rules)
    config_output = config_beside(given.output) if rename and given.configs else None
    for path in filter(None, (given.output, config_output)):
        given.check_writable(path, scenario.file, scenario.config.file)

    with TemporaryDirectory(prefix="ykui-") as folder:
        if command_line is None:
            finding = _finding_in(scenario, given, name)
        else:
            finding = ExitsWith.of(scenario, command_line, Path(folder, "candidate.yaml"))
        case = shrunk(Case(scenario, finding))
        if rename:
            case = renamed(case)
    write_case(case, given.output, config_output)
    say_case(
        scenario, case, given.output, options.config_arguments([config_output] if config_output else given.configs)
    )
    if not case.is_smallest:
        leave(Exit.INTERRUPTED)


def _finding_in(scenario: Scenario, given: Given, name: str) -> Finding:
    change = given.change(scenario.rules)
    with progress(lambda: (None, "looking for the difference")):
        if given.plain:
            finding = fault_in(scenario, change, [PLAIN_BUT_FOR_IDLE_CYCLES, PLAIN])  # The first is far cheaper.
            absence = "the fast run is the plain one, and the invariants hold"
        else:
            finding = difference_in(scenario, change, given.conditions)
            absence = "no condition of --fail-if holds" if given.conditions else "the two sides make the same decisions"
    if finding is None:
        raise InputError(Problem(name, f"{absence}, so there is nothing to shrink"))
    return finding
