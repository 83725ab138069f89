"""`ykui fuzz`: tries generated scenarios, and shrinks the first that shows something."""

from pathlib import Path
from typing import Any

import click

from yksched.rules.releases import DEFAULT_RULES
from ykui.cli import options
from ykui.cli.case_options import Given, shared_options
from ykui.console import Exit, leave, progress, say, say_prose
from ykui.wording.text import plural
from ykui.workbench.cases import say_case, shrunk, write_case
from ykui.workbench.fuzzing import Fuzzer, Hunt
from ykui.workers import usable_cores


@click.command("fuzz")
@click.option(
    "--runs", type=click.IntRange(1, 10**9), default=1000, metavar="N", help="How many to try. Default: 1000."
)
@click.option(
    "--seed", type=click.IntRange(0), default=0, metavar="S", help="Run number n has the seed S+n. Default: 0."
)
@click.option(
    "--jobs", type=click.IntRange(1, 256), metavar="N", help="How many processes. Default: one for each core."
)
@shared_options
@click.option(
    "--base",
    "bases",
    type=options.FILE,
    multiple=True,
    metavar="FILE",
    help="Use this queue config in place of generated ones. --config is compared with it.",
)
def command(runs: int, seed: int, jobs: int | None, bases: tuple[Path, ...], **shared: Any) -> None:
    """Generate scenarios, check the invariants, and compare the fast run with the plain rules, or else two sides.

    The two sides are given as for diff. The first finding is shrunk and written, and the exit code is then 1.

    \b
    Examples:
      ykui fuzz -o found.yaml
      ykui fuzz --policy mine.py --fail-if starved -o found.yaml
      ykui fuzz --yunikorn 1.8 --to 1.9 --runs 200 --seed 5000 -o found.yaml
    """
    given = Given.of(shared)
    if given.configs and not bases:
        raise click.UsageError("--config needs --base, the config to compare it with")
    given.check_writable(given.output, *bases)
    rules = given.rules or DEFAULT_RULES
    base = options.open_config(bases, rules) if bases else None
    hunt = Hunt(given.change(rules), given.plain or not given.has_change, given.conditions, given.rules, base)

    fuzzer = Fuzzer(hunt, range(seed, seed + runs), jobs or usable_cores())
    try:
        with progress(fuzzer.gauge):
            found_at = fuzzer.first_seed_with_a_finding()
    except KeyboardInterrupt:
        _say_nothing_found(hunt, fuzzer, seed)
        raise
    if found_at is None:
        _say_nothing_found(hunt, fuzzer, seed)
        return

    say(f"✗ Found after {plural(fuzzer.done, 'scenario')}, with --seed {found_at}.", "red")
    case = hunt.case(found_at)
    if case is None:
        raise click.ClickException("the finding did not come again. Does the policy use chance, or keep any state?")
    small = shrunk(case)
    write_case(small, given.output)
    say_case(case.scenario, small, given.output, options.config_arguments(given.configs))
    leave(Exit.FINDING)


def _say_nothing_found(hunt: Hunt, fuzzer: Fuzzer, first_seed: int) -> None:
    if hunt.against_plain:
        compared = "the fast run is the plain one"
    else:
        compared = "no condition holds" if hunt.conditions else "the two sides make the same decisions"
    tried = plural(fuzzer.done - fuzzer.skipped, "scenario")
    say_prose(f"✓ In {tried}, the invariants hold and {compared}.", colour="green")
    if fuzzer.skipped:
        say_prose(f"The options did not fit {fuzzer.skipped:,} more, which were skipped.", colour="yellow")
    say(f"To try others, add --seed {first_seed + fuzzer.done}.")
