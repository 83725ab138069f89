"""`ykui run`."""

import sys
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import click

from yksched.decisions import Decision
from yksched.engine.cycle_log import CycleLog
from yksched.engine.simulation import Simulation
from yksched.errors import InputError, Problem
from yksched.files import replacing
from yksched.results.summary import Summary
from yksched.trace.files import SIMULATOR, recorded_by, write_lines, write_trace
from ykui.console import options
from ykui.console.output import say, say_json, say_prose, say_table
from ykui.console.progress import gauge_of, progress
from ykui.run.wording import QUEUE_HEADER, queue_rows, run_headline, run_notes, summary_json

CYCLES_HEADER = "cycle,cycles,t_ms,outcome,apps_tried,nodes_tried,running,pending,simulator_ns"


@click.command("run")
@click.argument("name", metavar="SCENARIO")
@click.option("--trace", type=options.FILE, metavar="FILE|-", help="Write the decisions; gzipped if it ends in .gz.")
@click.option("--cycles", type=options.FILE, metavar="FILE", help="Write each cycle's figures as CSV.")
@options.config_option
@options.until_option
@options.json_option
def command(
    name: str, trace: Path | None, cycles: Path | None, config: Path | None, until: int | None, as_json: bool
) -> None:
    """Run SCENARIO, a file or a shipped name, and sum up waits, usage and preemptions per queue.

    \b
    Examples:
      ykui run spark-teams
      ykui run spark-teams --until 5m --trace run.jsonl --cycles cycles.csv
    """
    to_stdout = str(trace) == "-"
    if (to_stdout and as_json) or str(cycles) == "-":
        raise click.UsageError("standard output takes either --trace - or --json; give the others a file")
    if trace and cycles and trace.resolve() == cycles.resolve():
        raise click.UsageError("--trace and --cycles name the same file")
    scenario = options.open_scenario(name, config, until)
    for output in (trace, cycles):
        options.refuse_to_overwrite(output, scenario.file, scenario.config.file, config)
    simulation, summary, log = Simulation(scenario), Summary(), CycleLog() if cycles else None
    with progress(gauge_of(simulation)):
        _write(summary.record(simulation, log), trace)
    if cycles and log is not None:
        _write_cycles(cycles, log)
    if as_json:
        say_json(summary_json(summary) | {"stopped_as_endless": simulation.endless})
    elif not to_stdout:
        say_prose(run_headline(summary))
        if summary.queues:
            say()
            say_table(QUEUE_HEADER, queue_rows(summary))
    for note in run_notes(simulation, summary):
        say(note, "yellow", err=as_json or to_stdout)


def _write(decisions: Iterator[Decision], trace: Path | None) -> None:
    if trace is None:
        deque(decisions, maxlen=0)
    elif str(trace) == "-":
        write_lines(sys.stdout.buffer, decisions)
    else:
        _spare_recording(trace)
        write_trace(trace, decisions)


def _spare_recording(trace: Path) -> None:
    try:
        recorder = recorded_by(trace) if trace.is_file() else SIMULATOR
    except InputError:
        return
    if recorder != SIMULATOR:
        raise InputError(Problem(str(trace), "is a trace that ykui did not record, so it is not replaced"))


def _write_cycles(path: Path, log: CycleLog) -> None:
    """It holds no user's text, so nothing in it can be taken for a formula."""
    with replacing(path) as stream:
        stream.write(f"{CYCLES_HEADER}\n".encode())
        for index in range(len(log)):
            row = log[index]
            tried = f"{row.apps_tried},{row.nodes_tried}"
            line = f"{row.first},{row.cycles},{row.t},{row.outcome or 'none'},{tried},{row.running},{row.pending}"
            stream.write(f"{line},{row.mean_ns}\n".encode())
