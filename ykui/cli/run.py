"""`ykui run`: runs a scenario to its end, prints a summary, and writes the files that the options ask for."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click
from attrs import evolve

from yksched.decisions import Decision
from yksched.engine.cycle_log import CycleLog
from yksched.engine.simulation import Simulation
from yksched.files import OutputKind, check_replaceable, replacing
from yksched.policy import Policy
from yksched.results.collector import Collector, Listener
from yksched.results.model import Result
from yksched.results.running import locked_out_at_the_start, newly_overused
from yksched.results.sources import simulate
from yksched.rules.releases import Rules
from yksched.scenario.model import Scenario
from yksched.trace import SIMULATED_TRACE, write_lines, write_trace
from ykui.cli import options
from ykui.cli.options import STANDARD_STREAM
from ykui.console import gauge_of, progress, say, say_json, say_prose, say_sections, say_table
from ykui.wording import accounts
from ykui.wording import results as wording
from ykui.wording.clock import Clock
from ykui.wording.results_json import result_json
from ykui.wording.text import listing
from ykui.wording.totals import Total, TotalRange, total_ranges, total_rows, totals_of

if TYPE_CHECKING:
    from yksched.explain.waits.profile import WaitProfile

_Ranges = dict[str, TotalRange]

_CYCLES_HEADER = b"cycle,cycles,t_ms,outcome,apps_tried,nodes_tried,running,pending,simulator_ns"
_CYCLES_FILE = OutputKind("a table of cycles from ykui", lambda beginning: beginning.startswith(_CYCLES_HEADER))


@click.command("run")
@click.argument("name", metavar="SCENARIO")
@click.option("--trace", type=options.FILE, metavar="FILE|-", help="Write the decisions; gzipped if it ends in .gz.")
@click.option("--cycles", type=options.FILE, metavar="FILE", help="Write each cycle's figures as CSV.")
@click.option("--series", type=options.FILE, metavar="FILE", help="Write each queue's figures over time as CSV.")
@click.option("--report", type=options.FILE, metavar="FILE", help="Write a page of charts, as one HTML file.")
@click.option("--explain", is_flag=True, help="Also show where the waiting went: its reasons, and their shares.")
@options.force_option
@options.configs_option
@options.until_option
@options.yunikorn_option
@options.set_option
@options.policy_option
@options.plain_option
@options.repeat_option
@click.option("--all", "show_all", is_flag=True, help="Show every queue and missed deadline, not only the worst.")
@options.json_option
def command(
    name: str,
    trace: Path | None,
    cycles: Path | None,
    series: Path | None,
    report: Path | None,
    explain: bool,
    force: bool,
    configs: tuple[Path, ...],
    until: str | None,
    rules: Rules | None,
    overrides: dict[str, str],
    policy: Policy | None,
    plain: bool,
    repeat: int,
    show_all: bool,
    as_json: bool,
) -> None:
    """Run SCENARIO, and sum up its deadlines and the waits, usage, lost work and cost of each queue.

    SCENARIO is a file, or the name of a shipped scenario.

    \b
    Examples:
      ykui run spark-teams
      ykui run spark-teams --until 5m --trace run.jsonl --cycles cycles.csv
    """
    _check_outputs_differ({"--trace": trace, "--cycles": cycles, "--series": series, "--report": report}, as_json)
    if explain and trace == STANDARD_STREAM:
        raise click.UsageError("--trace - and --explain both need standard output; give --trace a file")
    if repeat > 1 and trace == STANDARD_STREAM:
        raise click.UsageError("--trace - and --repeat both need standard output; give --trace a file")
    scenario = options.open_scenario(name, configs, until, rules, overrides, policy=policy, plain=plain)
    for path, kind in ((trace, SIMULATED_TRACE), (cycles, _CYCLES_FILE), (series, None), (report, None)):
        if path is not None and path != STANDARD_STREAM:
            options.refuse_to_overwrite(
                path, scenario.file, scenario.config.file, policy.file if policy else None, *configs
            )
            if kind is not None:  # `RunFiles` checks the others.
                check_replaceable(path, kind, force=force)

    listeners: list[Listener] = []
    recorder = files = None
    if explain and not report:  # A report finds the causes too.
        from yksched.explain.waits.recorder import WaitRecorder

        recorder = WaitRecorder()
        listeners.append(recorder.record)
    if series or report:
        from ykui.report.writing import RunFiles  # It loads `explain`.

        files = RunFiles(series, report, explain=explain, force=force)
        listeners.append(files.listener)

    simulation, collector = Simulation(scenario), Collector(scenario)
    log = CycleLog() if cycles else None
    with progress(gauge_of(simulation)):
        _run_to_the_end(collector.record(simulation, log, listeners), trace, scenario)
    result = collector.result(simulation)
    clock = Clock.of(scenario).ending_at(result.horizon_ms)
    if cycles is not None and log is not None:
        _write_cycles(cycles, log, clock)
    notes = [*wording.run_notes(simulation, result), *_notes_on_running_pods(scenario)]
    profile = recorder.profile(simulation) if recorder else None
    if files is not None:
        files.write(simulation, result, [_policy_sentence(policy), *notes] if policy else notes)
        if explain and files.analysis:
            profile = files.analysis.profile

    ranges = _ranges_over_variants(scenario, result, repeat) if repeat > 1 else {}
    if as_json:
        _show_json(result, profile, policy, clock, ranges)
    elif trace != STANDARD_STREAM:
        if policy is not None:
            say_prose(_policy_sentence(policy))
        _show(result, profile, clock, show_all)
        if ranges:
            _show_ranges(ranges, accounts.costliest_queues(result, show_all), repeat)
    for note in notes:
        say(note, "yellow", err=as_json or trace == STANDARD_STREAM)


def _policy_sentence(policy: Policy) -> str:
    return f"Under the policy {policy.name}, with its {listing(list(policy.functions))}."


def _check_outputs_differ(outputs: dict[str, Path | None], as_json: bool) -> None:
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


def _run_to_the_end(decisions: Iterator[Decision], trace: Path | None, scenario: Scenario) -> None:
    """The run goes on as its decisions are taken from the iterator."""
    release, policy = scenario.rules.release, scenario.policy_name
    if trace == STANDARD_STREAM:
        write_lines(sys.stdout.buffer, decisions, release=release, policy=policy)
    elif trace is not None:
        write_trace(trace, decisions, release=release, policy=policy)
    else:
        for _ in decisions:
            pass


def _write_cycles(path: Path, log: CycleLog, clock: Clock) -> None:
    """The rows hold no text from the user, so no value needs quotes."""
    with replacing(path) as stream:
        stream.write(_CYCLES_HEADER + (b",time\n" if clock.zero else b"\n"))
        for index in range(len(log)):
            row = log[index]
            time = f",{clock.iso(row.t)}" if clock.zero else ""
            stream.write(
                f"{row.first},{row.cycles},{row.t},{row.outcome or 'none'},{row.apps_tried},{row.nodes_tried},"
                f"{row.running},{row.pending},{row.mean_ns}{time}\n".encode()
            )


def _ranges_over_variants(scenario: Scenario, first: Result, count: int) -> _Ranges:
    from ykui.workers import other_variants

    return total_ranges([totals_of(first), *other_variants(_totals_of_variant, scenario, count)])


def _totals_of_variant(scenario: Scenario, seed: int) -> dict[str, Total]:
    from yksched.variants.luck import with_luck

    return totals_of(simulate(with_luck(scenario, seed)))


def _show_ranges(ranges: _Ranges, paths: list[str], count: int) -> None:
    rows = [
        (owner, name, ranges[key].range.text(number_text, ranges[key].is_lower_bound))
        for key, owner, name, number_text in total_rows(paths, ranges)
    ]
    say()
    say_table(("", f"over {count} variants", "median and range"), rows, text_columns=2)


def _show_json(
    result: Result, profile: "WaitProfile | None", policy: Policy | None, clock: Clock, ranges: _Ranges
) -> None:
    document = result_json(result, clock)
    if ranges:
        document["total_ranges"] = {key: list(each.range) for key, each in ranges.items()}
    if policy is not None:
        document["policy"] = policy.name
    if profile is not None:
        from ykui.wording.waits import waits_json

        document["waiting"] = waits_json(profile)
    say_json(document)


def _show(result: Result, profile: "WaitProfile | None", clock: Clock, show_all: bool) -> None:
    say_prose(wording.run_headline(result, clock))
    say_prose(wording.outcomes_sentence(result))
    say_prose(f"Nodes in use: {wording.nodes_in_use(result)}.")
    if deadlines := accounts.deadlines_sentence(result, clock):
        say_prose(deadlines)
    _show_table(accounts.deadline_table(result, clock, show_all))
    if result.queues:
        _show_queues(result, clock, show_all)
    if causes := wording.lost_work_sentence(result):
        say()
        say_prose(causes)
    _show_table(accounts.fairness_table(result, show_all))
    say()
    say_table(("nodes", *wording.BILL_HEADINGS), wording.bill_rows(result, show_all))
    _show_table(accounts.cost_table(result, show_all))
    if result.work is not None:
        say()
        rows = [(name, *cells) for name, cells in wording.work_cells(result.work).items()]
        say_table(("work", *wording.WORK_HEADINGS), rows)
    if profile is not None:
        from ykui.wording.waits import run_sections

        say_sections(run_sections(profile, clock))


def _show_table(table: accounts.Table) -> None:
    if table.rows:
        say()
        say_table(table.headings, table.rows)
    if table.left_out:
        say_prose(f"{table.left_out} Add --all to see every one.")


def _show_queues(result: Result, clock: Clock, show_all: bool) -> None:
    shows_all = show_all or len(result.queues) <= wording.MOST_QUEUES
    paths = list(result.queues) if shows_all else wording.worst_queues(result)
    for columns in (wording.wait_columns(clock), wording.usage_columns(result)):
        say()
        say_table(("queue", *wording.headings(columns)), wording.queue_rows(result, paths, columns))
    if not shows_all:
        say()
        say_prose(f"These are the worst {len(paths)} of {len(result.queues):,} queues. Add --all to see every one.")


def _notes_on_running_pods(scenario: Scenario) -> Iterator[str]:
    """What a new config means for pinned apps. Their pods are left alone, so the figures do not show it."""
    if scenario.rollout is None:
        return
    from ykui.wording.verdicts import locked_out_text, overuse_text  # It loads the judge, which no other run needs.

    yield from map(overuse_text, newly_overused(evolve(scenario, rollout=None), scenario))
    locked_out = locked_out_at_the_start(scenario)
    if locked_out:
        first, *others = locked_out
        also = f" The same goes for pods of {listing(others)}." if others else ""
        yield f"In {first}, {locked_out_text(locked_out[first][0])}.{also}"
