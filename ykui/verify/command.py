"""`ykui verify`: checks or updates the golden of each scenario, and exits with the worst outcome.

A *pair* is the path of a scenario and the path of its golden. An *orphan* is a golden that has no scenario.
`Exit.FINDING` means that something is wrong, such as a difference. `Exit.UNUSABLE` means that a file cannot be used.
"""

from pathlib import Path

import click

from yksched.errors import InputError
from yksched.rules import Rules
from ykui.console import options
from ykui.console.output import Exit, complain, leave, say
from ykui.text import plural
from ykui.verify.checking import check_golden
from ykui.verify.finding import Found, find_pairs
from ykui.verify.updating import update_golden


@click.command("verify")
@click.argument("names", metavar="[SCENARIO|DIR]...", nargs=-1)
@click.option("--golden", type=options.FILE, metavar="FILE|DIR", help="The golden, or the folder of goldens.")
@click.option("--strict", is_flag=True, help="Also fail if the counts of apps and nodes tried differ.")
@click.option("--update", is_flag=True, help="Write the goldens that are missing, and ykui's own that differ.")
@options.yunikorn_option
def command(names: tuple[str, ...], golden: Path | None, strict: bool, update: bool, rules: Rules | None) -> None:
    """Compare each scenario's decisions with its golden trace. With no argument, check the shipped scenarios.

    The golden of scenarios/x.yaml is golden/x.jsonl. For a scenario anywhere else, it is x.jsonl beside it.

    \b
    Examples:
      ykui verify
      ykui verify scenarios --strict
      ykui verify scenarios/mine.yaml --update
    """
    found = find_pairs(names, golden)
    codes = []
    for pair in found.pairs:
        try:
            if update:
                codes.append(update_golden(pair, rules))
            else:
                codes.append(check_golden(pair, rules, strict=strict))
        except InputError as error:
            complain(str(error))
            codes.append(Exit.UNUSABLE)
    for orphan in found.orphans:
        say(f"✗ {orphan}: this golden has no scenario; delete it, or add the scenario", "red")
        codes.append(Exit.FINDING)
    say(_summary(found, codes.count(Exit.FINE), update), bold=True)
    leave(max(codes))  # The worst outcome has the highest code.


def _summary(found: Found, fine: int, update: bool) -> str:
    summary = f"{fine:,} of {len(found.pairs):,}"
    if update:
        summary += " are up to date"
    else:
        summary += " match"
    if found.orphans:
        summary += f"; {plural(len(found.orphans), 'orphaned golden')}"
    return summary
