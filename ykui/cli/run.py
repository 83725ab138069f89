"""`ykui run`: runs a scenario to its end, prints a summary, and writes the files that the options ask for."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from yksched.decisions import Decision
from yksched.engine.cycle_log import CycleLog
from yksched.engine.simulation import Simulation
from yksched.files import OutputKind, check_replaceable, replacing
from yksched.results.collector import Collector, Listener
from yksched.results.model import Result
from yksched.rules.releases import Rules
from ykui.cli import options
from ykui.cli.options import STANDARD_STREAM
from ykui.console import gauge_of, progress, say, say_json, say_prose, say_sections, say_table
from ykui.wording import results as bills
from ykui.wording import results as tables
from ykui.wording import results as wording
from ykui.wording.text import Section

# WAS run.cycles
# Writes the CSV file of `ykui run --cycles`, which says what each cycle tried and what came of it.
#
# One row may stand for several cycles in a row. The column `cycles` says how many.
# `outcome` is the kind of decision that the cycle made. `running` and `pending` are the numbers of pods after it.
# `simulator_ns` is the mean real time that the simulator took for one of the row's cycles, in nanoseconds.

_HEADER = b"cycle,cycles,t_ms,outcome,apps_tried,nodes_tried,running,pending,simulator_ns\n"

# How the command recognises a file that it wrote earlier. It replaces no other file without `--force`.
_CYCLES_FILE = OutputKind("a table of cycles from ykui", lambda beginning: beginning.startswith(_HEADER))


class CyclesFile:
    """It is made before the run, so that a wrong path is refused at once. The run then fills its `log`."""

    def __init__(self, path: Path, *, force: bool) -> None:
        check_replaceable(path, _CYCLES_FILE, force=force)
        self._path = path
        self.log = CycleLog()

    def write(self) -> None:
        """Write the rows of `log`. They hold no text from the user, so no value needs quotes or escaping."""
        with replacing(self._path) as stream:
            stream.write(_HEADER)
            for index in range(len(self.log)):
                row = self.log[index]
                stream.write(
                    f"{row.first},{row.cycles},{row.t},{row.outcome or 'none'},{row.apps_tried},{row.nodes_tried},"
                    f"{row.running},{row.pending},{row.mean_ns}\n".encode()
                )


# WAS run.explaining
# `ykui run --explain`: adds up the time that pods waited, by the reason for which they waited.


class WaitExplanation:
    """The command passes every step of the run to `recorder`. After the run, it calls `sections` or `json`.

    They count the waiting up to the simulated time `horizon`.
    """

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        from yksched.explain.waits.recorder import WaitRecorder

        self.recorder = WaitRecorder()

    def sections(self, horizon: int) -> list[Section]:
        from ykui.wording.waits import run_sections

        return run_sections(self.recorder.profile(self._simulation, until=horizon))

    def json(self, horizon: int) -> dict[str, Any]:
        from ykui.wording.waits import waits_json

        return waits_json(self.recorder.profile(self._simulation, until=horizon))


# WAS run.command
# `ykui run`: runs a scenario to its end, prints a summary, and writes the files that the options ask for.
#
# The code for each kind of output is imported only when an option asks for it, so that a plain run starts quickly.


@click.command("run")
@click.argument("name", metavar="SCENARIO")
@click.option("--trace", type=options.FILE, metavar="FILE|-", help="Write the decisions; gzipped if it ends in .gz.")
@click.option("--cycles", type=options.FILE, metavar="FILE", help="Write each cycle's figures as CSV.")
@click.option("--series", type=options.FILE, metavar="FILE", help="Write each queue's figures over time as CSV.")
@click.option("--report", type=options.FILE, metavar="FILE", help="Write a page of charts, as one HTML file.")
@click.option("--explain", is_flag=True, help="Also show where the waiting went: its reasons, and their shares.")
@options.force_option
@options.config_option
@options.until_option
@options.yunikorn_option
@options.set_option
@click.option("--all", "show_all", is_flag=True, help="Show every queue, and not only the worst twenty.")
@options.json_option
def command(
    name: str,
    trace: Path | None,
    cycles: Path | None,
    series: Path | None,
    report: Path | None,
    explain: bool,
    force: bool,
    config: Path | None,
    until: int | None,
    rules: Rules | None,
    overrides: dict[str, str],
    show_all: bool,
    as_json: bool,
) -> None:
    """Run SCENARIO, and sum up the waits, usage and lost work of each queue.

    SCENARIO is a file, or the name of a shipped scenario.

    \b
    Examples:
      ykui run spark-teams
      ykui run spark-teams --until 5m --trace run.jsonl --cycles cycles.csv
    """
    _check_outputs_differ({"--trace": trace, "--cycles": cycles, "--series": series, "--report": report}, as_json)
    if explain and trace == STANDARD_STREAM:
        raise click.UsageError("--trace - and --explain both need standard output; give --trace a file")
    scenario = options.open_scenario(name, config, until, rules, overrides)
    for path in (trace, cycles, series, report):
        if path != STANDARD_STREAM:
            options.refuse_to_overwrite(path, scenario.file, scenario.config.file, config)
    if trace is not None and trace != STANDARD_STREAM:
        from yksched.trace import SIMULATED_TRACE

        check_replaceable(trace, SIMULATED_TRACE, force=force)

    simulation = Simulation(scenario)
    collector = Collector()  # It gathers the waits and the usage while the run goes on.
    cycles_file = log = None
    if cycles is not None:
        cycles_file = CyclesFile(cycles, force=force)
        log = cycles_file.log
    listeners: list[Listener] = []  # Each is told of every step of the run.
    explanation = None
    if explain:
        explanation = WaitExplanation(simulation)
        listeners.append(explanation.recorder.record)
    files = None
    if series or report:
        from ykui.report.writing import RunFiles

        files = RunFiles(series, report, force=force)
        listeners += files.listeners
    with progress(gauge_of(simulation)):
        _run_to_the_end(collector.record(simulation, log, listeners), trace, scenario.rules.release)
    if cycles_file is not None:
        cycles_file.write()

    result = collector.result(simulation)
    if files is not None:
        files.write(simulation, result)
    # Standard output is then for a program to read, so notes go to standard error.
    output_is_data = as_json or trace == STANDARD_STREAM
    if as_json:
        from ykui.wording.results_json import result_json

        document = result_json(result)
        if explanation is not None:
            document["waiting"] = explanation.json(result.horizon_ms)
        say_json(document)
    if not output_is_data:
        _show(result, show_all)
        if explanation is not None:
            say_sections(explanation.sections(result.horizon_ms))
    for note in wording.run_notes(simulation, result):
        say(note, "yellow", err=output_is_data)


def _check_outputs_differ(outputs: dict[str, Path | None], as_json: bool) -> None:
    """Refuse two outputs that go to the same place. `outputs` has the file of each option, or None."""
    if outputs["--trace"] == STANDARD_STREAM and as_json:
        raise click.UsageError("--trace - and --json both need standard output; give --trace a file")
    option_of_file: dict[Path, str] = {}
    for option, path in outputs.items():
        if path is None:
            continue
        if path == STANDARD_STREAM and option != "--trace":
            raise click.UsageError(f"{option} needs a file, and cannot write to standard output")
        earlier = option_of_file.setdefault(path.resolve(), option)
        if earlier != option:
            raise click.UsageError(f"{earlier} and {option} name the same file")


def _run_to_the_end(decisions: Iterator[Decision], trace: Path | None, release: str) -> None:
    """The run goes on as its decisions are taken from the iterator."""
    if trace is None:
        for _ in decisions:
            pass
        return
    from yksched.trace import write_lines, write_trace

    if trace == STANDARD_STREAM:
        write_lines(sys.stdout.buffer, decisions, release=release)
    else:
        write_trace(trace, decisions, release=release)


def _show(result: Result, show_all: bool) -> None:
    say_prose(wording.run_headline(result))
    say_prose(wording.outcomes_sentence(result))
    say_prose(f"Nodes in use: {wording.nodes_in_use(result)}.")
    _show_queues(result, show_all)
    say()
    say_table(("nodes", *bills.HEADINGS), bills.bill_rows(result, show_all))


def _show_queues(result: Result, show_all: bool) -> None:
    paths = list(result.queues)
    if not paths:
        return
    if len(paths) > tables.MOST_QUEUES and not show_all:
        paths = tables.worst_queues(result)
    for columns in (tables.WAIT_COLUMNS, tables.USAGE_COLUMNS):
        say()
        say_table(("queue", *tables.headings(columns)), tables.queue_rows(result, paths, columns))
    if len(paths) < len(result.queues):
        say()
        say_prose(f"These are the worst {len(paths)} of {len(result.queues):,} queues. Add --all to see every one.")
