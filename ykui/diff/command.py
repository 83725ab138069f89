"""`ykui diff`."""

import shlex
from pathlib import Path

import click

from yksched.engine.simulation import Simulation
from yksched.results.summary import Summary
from yksched.scenario.model import Scenario
from yksched.trace.files import is_trace_name, read_trace
from ykui.console import options
from ykui.console.output import Exit, leave, say, say_json, say_prose, say_sections, say_table
from ykui.console.progress import gauge_of, progress
from ykui.diff import wording
from ykui.diff.changes import Changes, Side, changes_between
from ykui.run.wording import run_notes
from ykui.text import plural
from ykui.why.wording.decisions import one_line, work_change


@click.command("diff")
@click.argument("name", metavar="SCENARIO")
@click.argument("other", required=False)
@options.config_option
@options.json_option
def command(name: str, other: str | None, config: Path | None, as_json: bool) -> None:
    """Show what changes from SCENARIO to OTHER, or to SCENARIO with another config. Exit 1 if any decision does.

    The two may also be trace files (*.jsonl, *.jsonl.gz), whoever recorded them.

    \b
    Examples:
      ykui diff cluster.yaml --config new-queues.yaml
      ykui diff gang-soft-timeout gang-hard-timeout
      ykui diff before.jsonl after.jsonl
    """
    if (other is None) == (config is None):
        raise click.UsageError("give either a second scenario or --config")
    traces = [is_trace_name(Path(each)) for each in (name, other or "")]
    if any(traces) and not all(traces):
        raise click.UsageError("a trace can only be compared with another trace")
    notes: list[str] = []
    if all(traces):
        before, after = (Side.of_trace(read_trace(each)) for each in (name, other or ""))
    else:
        first = options.open_scenario(name)
        second = options.overridden(first, config, None) if other is None else options.open_scenario(other)
        before, after = _run(first, notes), _run(second, notes)
    changes = changes_between(before, after)
    notes = list(dict.fromkeys([*notes, *wording.trace_notes(changes)]))
    opener = None
    if (index := changes.comparison.divergence) is not None and not all(traces):
        words = [
            "ykui",
            "watch",
            other or name,
            *(("--config", str(config)) if config else ()),
            "--at",
            f"#{index + 1}",
        ]
        opener = shlex.join(words)
    if as_json:
        say_json(wording.changes_json(changes) | {"open": opener, "notes": notes})
    else:
        _show(changes, opener, notes)
    leave(Exit.FINE if changes.comparison.same_decisions else Exit.FINDING)


def _run(scenario: Scenario, notes: list[str]) -> Side:
    simulation, summary = Simulation(scenario), Summary()
    with progress(gauge_of(simulation)):
        decisions = list(summary.record(simulation))
    notes += run_notes(simulation, summary)
    return Side(summary, decisions)


def _show(changes: Changes, opener: str | None, notes: list[str]) -> None:
    comparison = changes.comparison
    say_table(wording.queue_header(changes), wording.queue_rows(changes), text_columns=2)
    say_sections(wording.app_sections(changes))
    say()
    if (index := comparison.divergence) is None:
        work = "" if comparison.identical else f" ({work_change(comparison)})"
        say(f"No difference in {plural(len(comparison.actual), 'decision')}{work}.", "green")
    else:
        say(f"The first difference is decision {index + 1:,}", "cyan")
        say(f"  before  {one_line(comparison.expected[index])}")
        say(f"  after   {one_line(comparison.actual[index])}")
    if opener:
        say(f"  Open it: {opener}")
    for note in notes:
        say_prose(note, colour="yellow")
