"""`ykui sweep`: checks the options, calls `sweep`, and prints or saves the table and the best scenario."""

import logging
from collections.abc import Sequence
from pathlib import Path

import click

from yksched.errors import InputError, Problem
from yksched.files import OutputKind, check_replaceable, replacing
from yksched.policy import Policy
from yksched.rules.releases import Rules
from yksched.scenario.model import AutoscalerKind, Scenario
from ykui.cli import options
from ykui.cli.options import STANDARD_STREAM
from ykui.console import Exit, leave, say, say_json, say_prose, say_table
from ykui.sweep import exports, text
from ykui.sweep.api import sweep
from ykui.sweep.exports import FollowUp
from ykui.sweep.rows import Sweep

_AT_LEAST_ONE = click.IntRange(min=1)


@click.command("sweep")
@click.argument("name", metavar="SCENARIO")
@click.option(
    "--set",
    "values",
    multiple=True,
    callback=options.paths_and_values,
    metavar="PATH=VALUES",
    help="The values to try for a setting, such as nodes.gpu.count=6..12 or nodesortpolicy=fair,binpacking.",
)
@click.option("--require", multiple=True, metavar="CONDITIONS", help="What must hold in every queue, such as 'p95<5m'.")
@click.option(
    "--minimize",
    default="node_hours",
    metavar="FIGURE",
    help="node_hours (the default), cost, a wait, runtime, or work such as nodes_tried.",
)
@options.repeat_option
@click.option("--budget", type=_AT_LEAST_ONE, metavar="N", help="Search the grid, and try only N combinations.")
@click.option("--jobs", type=_AT_LEAST_ONE, metavar="N", help="Use N processes. The default is one for each core.")
@click.option("--dask", metavar="ADDRESS", help="Run on the Dask cluster at this address, such as tcp://host:8786.")
@click.option("-o", "--output", type=options.FILE, metavar="FILE", help="Write the scenario of the best run.")
@click.option(
    "--csv", type=options.FILE, is_flag=False, flag_value="-", metavar="[FILE]", help="Print or save the table as CSV."
)
@options.force_option
@options.configs_option
@options.until_option
@options.yunikorn_option
@options.policy_option
@options.plain_option
@click.option("--all", "show_all", is_flag=True, help=f"Show every row, and not only the best {text.MOST_ROWS}.")
@options.json_option
def command(
    name: str,
    values: dict[str, str],
    require: tuple[str, ...],
    minimize: str,
    repeat: int,
    budget: int | None,
    jobs: int | None,
    dask: str | None,
    output: Path | None,
    csv: Path | None,
    force: bool,
    configs: tuple[Path, ...],
    until: str | None,
    rules: Rules | None,
    policy: Policy | None,
    plain: bool,
    show_all: bool,
    as_json: bool,
) -> None:
    """Run SCENARIO with every combination of some values, and find the best run that qualifies.

    The exit code is 1 if no run qualifies.

    \b
    Examples:
      ykui sweep month.yaml --set nodes.gpu.count=6..12 --require 'p95<5m'
      ykui sweep month.yaml --set nodes.spot.max=10..50:10 --set load=1.5 --minimize p95 --repeat 5
    """
    if output == STANDARD_STREAM or (as_json and csv == STANDARD_STREAM):
        raise click.UsageError("standard output takes either --json or --csv; give the other outputs a file")
    if output and csv and output.resolve() == csv.resolve():
        raise click.UsageError("-o and --csv name the same file")
    if jobs and dask:
        raise click.UsageError("--jobs is for local processes, and a Dask cluster has its own workers")
    if dask:
        logging.disable(logging.ERROR)  # Dask logs a traceback for a failure that we report in one sentence.
    scenario = options.open_scenario(name, configs, until, rules, policy=policy, plain=plain)
    _check_output(output, exports.WINNER_FILE, scenario, configs, force)
    _check_output(csv, exports.TABLE_FILE, scenario, configs, force)

    result = sweep(
        scenario,
        values,
        require=require,
        minimize=minimize,
        repeat=repeat,
        budget=budget,
        jobs=jobs,
        dask=dask,
        show_progress=True,
    )

    follow_up = FollowUp(
        _scenario_arguments(name, configs, until, rules) + options.policy_arguments(scenario),
        _config_file(scenario),
        [pool.name for pool in scenario.pools if scenario.autoscaler is AutoscalerKind.KARPENTER],
    )
    output_is_data = as_json or csv == STANDARD_STREAM
    if as_json:
        say_json(exports.sweep_json(result, follow_up))
    elif csv == STANDARD_STREAM:
        say(exports.sweep_csv(result).removesuffix("\n"))
    else:
        _show(result, follow_up, show_all)
    for note in result.notes:
        say(note, "yellow", err=output_is_data)

    if result.interrupted:
        leave(Exit.INTERRUPTED)
    if csv is not None and csv != STANDARD_STREAM:
        with replacing(csv) as stream:
            stream.write(exports.sweep_csv(result).encode())
    if result.best is None:
        leave(Exit.FINDING)
    if output is not None:
        exports.write_winner(output, scenario, result.best)
        needs = f", which does not hold the policy {policy.name}" if policy else ""
        say(f"Wrote {output}{needs}", err=output_is_data)


def _check_output(
    path: Path | None, kind: OutputKind, scenario: Scenario, configs: Sequence[Path], force: bool
) -> None:
    """This comes first, so that a long sweep does not end in a refusal."""
    if path is None or path == STANDARD_STREAM:
        return
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(Problem(str(path), "cannot be written: it must be a file in a folder that exists"))
    config = scenario.first_config
    policy_file = scenario.policy.file if scenario.policy else None
    options.refuse_to_overwrite(path, scenario.file, scenario.config.file, config.file, policy_file, *configs)
    check_replaceable(path, kind, force=force)


def _scenario_arguments(name: str, configs: Sequence[Path], until: str | None, rules: Rules | None) -> list[str]:
    words = [name, *options.config_arguments(configs)]
    if until is not None:
        words += ["--until", until]
    if rules is not None:
        words += ["--yunikorn", rules.release]
    return words


def _config_file(scenario: Scenario) -> str | None:
    file = scenario.first_config.file
    return file if file != scenario.file and Path(file).is_file() else None


def _show(result: Sweep, follow_up: FollowUp, show_all: bool) -> None:
    rows = result.rows if show_all else text.best_rows(result)
    if rows:
        say_table(*text.table(result, rows), ends_in_text=True)
    if len(rows) < len(result.rows):
        say_prose(f"These are the best {len(rows)} of {len(result.rows):,} rows. Add --all to see every one.")
    if longer_rows := text.longer_rows_text(result, rows):
        say_prose(longer_rows)
    if chart := text.chart_lines(result):
        say()
        say("\n".join(chart))
    say()
    say(text.conclusion(result), bold=True)
    best = result.best
    if result.saving and best is not result.today:
        if longer_bill := text.longer_bill_text(result, result.saving):
            say(longer_bill)
        say(text.saving_text(result, result.saving))
    if best is not None:
        say(f"Open it, or any row with its own values: {follow_up.watch(best)}")
    elif rows:
        say(f"Open any row with its own values: {follow_up.watch(rows[-1])}")
    if edit := follow_up.edit(result):
        say(f"Put its change into your queue config: {edit}")
    if edit := follow_up.edit_pools(result):
        say(f"Put its change into your NodePool: {edit}")
