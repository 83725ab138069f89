"""`ykui bench`: chooses benchmarks by name, times them, and prints or saves the results."""

import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import click
from attrs import define, evolve, frozen

from yksched.files import check_replaceable, replacing
from yksched.policy import Policy
from yksched.reading.scalars import suggestion
from ykui.bench import wording
from ykui.bench.beside import find_other, time_beside
from ykui.bench.interval import Estimate
from ykui.bench.measuring import Result, families, measure
from ykui.bench.operations import RepeatedRun, WrongOutcomeError
from ykui.bench.saving import SAVED_RESULTS, comparisons_json, read_saved, results_json
from ykui.bench.suite import FULL_CLUSTERS, ROOMY_CLUSTERS, SUITE, USUAL, Benchmark
from ykui.bench.workloads import workload
from ykui.cli import options
from ykui.console import Exit, complain, leave, progress, say, say_json, say_prose, say_table
from ykui.shipped import shipped_paths


@frozen
class _Outcome:
    """The results in both forms: as JSON, and as a table with notes below it."""

    document: dict[str, Any]
    header: tuple[str, ...]
    rows: list[list[str]]
    notes: list[str]


@click.command("bench", epilog=f"Benchmarks: {', '.join(SUITE)}.")
@click.argument("names", metavar="[NAME|SCENARIO]...", nargs=-1)
@click.option("--samples", type=click.IntRange(1, 10_000), help="For each benchmark. Default: 3 to 40, by its length.")
@click.option("--allocations/--no-allocations", default=True, help="Count them with memray, in an untimed run.")
@click.option("--beside", metavar="YKUI", help="Time whole commands, in turns with this other ykui command.")
@click.option("--save", type=options.FILE, metavar="FILE", help="Write the results as JSON.")
@click.option("--compare", type=options.FILE, metavar="FILE", help="Compare with saved results.")
@options.policy_option
@options.plain_option
@options.force_option
@options.json_option
def command(
    names: tuple[str, ...],
    samples: int | None,
    allocations: bool,
    beside: str | None,
    save: Path | None,
    compare: Path | None,
    policy: Policy | None,
    plain: bool,
    force: bool,
    as_json: bool,
) -> None:
    """Run the benchmarks whose names begin with a NAME. With no NAME it runs all but tenfold-*, in several minutes.

    A SCENARIO is timed as a whole run, which must match its golden if it has one.

    \b
    Examples:
      ykui bench veto user-limit
      ykui bench my.yaml --policy mine.py
      ykui bench throughput-500 --save before.json
      ykui bench throughput-500 --compare before.json
      ykui bench full --beside ../old/.venv/bin/ykui
    """
    if beside is not None and compare:
        raise click.UsageError("give either --beside or --compare")
    if beside is not None and (policy or plain):
        raise click.UsageError("--beside times the suite's own commands, so it takes no --policy or --plain")
    benchmarks = _chosen(names, policy, plain)
    saved = read_saved(compare) if compare else {}
    with ExitStack() as stack:
        stream = None
        if save:  # It is opened first, so that a bad path is found before the long work.
            check_replaceable(save, SAVED_RESULTS, force=force)
            stream = stack.enter_context(replacing(save))
        if beside is None:
            outcome = _run_here(benchmarks, samples, allocations, saved)
        else:
            outcome = _run_beside(benchmarks, samples, beside)
        if stream:
            stream.write(json.dumps(outcome.document, indent=2).encode())
    if as_json:
        say_json(outcome.document)
    else:
        _show(outcome)


def _chosen(names: tuple[str, ...], policy: Policy | None, plain: bool) -> list[Benchmark]:
    """The benchmarks whose names begin with one of the `names`, in the order of the suite, and then the scenarios.

    No names choose `USUAL`. A complete name chooses only that benchmark, even if other names begin with it.
    """
    chosen: set[str] = set() if names else set(USUAL)
    of_scenarios = []
    for name in dict.fromkeys(names):
        matches = [each for each in SUITE if each.startswith(name)]
        if matches:
            chosen.update([name] if name in SUITE else matches)
        elif _is_a_scenario(name):
            scenario = options.open_scenario(name, policy=policy, plain=plain)
            of_scenarios.append(Benchmark(name, partial(RepeatedRun.of_file, scenario)))
        else:
            raise click.UsageError(f"no benchmark's name begins with '{name}'{suggestion(name, SUITE)}")
    of_the_suite = [benchmark for benchmark in SUITE.values() if benchmark.name in chosen]
    if policy or plain:
        of_the_suite = [_run_otherwise(benchmark, policy, plain) for benchmark in of_the_suite]
    return of_the_suite + of_scenarios


def _is_a_scenario(name: str) -> bool:
    return bool(Path(name).suffix) or Path(name).is_file() or name in {path.stem for path in shipped_paths()}


def _run_otherwise(benchmark: Benchmark, policy: Policy | None, plain: bool) -> Benchmark:
    whole_runs = (*ROOMY_CLUSTERS, *FULL_CLUSTERS)
    if benchmark.name not in whole_runs:
        raise click.UsageError(f"--policy and --plain take only scenarios, and the whole runs: {', '.join(whole_runs)}")
    return evolve(benchmark, start=lambda: RepeatedRun(evolve(workload(benchmark.name), policy=policy, is_plain=plain)))


def _run_here(
    benchmarks: list[Benchmark], samples: int | None, allocations: bool, saved: Mapping[str, Estimate]
) -> _Outcome:
    results: dict[str, Result] = {}
    with _working_on(benchmarks) as work:
        for family in families(benchmarks):
            for result in measure(family, samples, allocations, work.report):
                results[result.name] = result
                work.done += 1
    notes = []
    for result in results.values():
        remarks = "; ".join(wording.remarks(result, results, saved))
        if remarks:
            notes.append(f"{result.name}: {remarks}.")
    rows = [wording.row(result) for result in results.values()]
    return _Outcome(results_json(results, saved), wording.HEADER, rows, [*notes, wording.LEGEND])


def _run_beside(benchmarks: list[Benchmark], samples: int | None, other_command: str) -> _Outcome:
    """Time whole commands with this ykui and with another, for --beside. Other kinds of benchmark are skipped."""
    commands = [benchmark for benchmark in benchmarks if benchmark.as_command]
    if not commands:
        possible = ", ".join(name for name, benchmark in SUITE.items() if benchmark.as_command)
        raise click.UsageError(f"--beside times only whole commands: {possible}")
    other = find_other(other_command)
    comparisons = []
    with _working_on(commands) as work:
        for benchmark in commands:
            comparisons.append(time_beside(benchmark, other, samples, work.report))
            work.done += 1
    rows = [wording.beside_row(comparison) for comparison in comparisons]
    notes = [f"The other is ykui {other.version}.", wording.BESIDE_LEGEND]
    return _Outcome(comparisons_json(comparisons, other), wording.BESIDE_HEADER, rows, notes)


@define
class _Work:
    """How many benchmarks are done, and what is being done now."""

    done: int = 0
    doing: str = ""

    def report(self, doing: str) -> None:
        self.doing = doing


@contextmanager
def _working_on(benchmarks: list[Benchmark]) -> Iterator[_Work]:
    """Show a progress bar. If a benchmark's own check of its result fails, print the error and exit."""
    work = _Work()
    try:
        with progress(lambda: (work.done / len(benchmarks), work.doing)):
            yield work
    except WrongOutcomeError as error:
        complain(f"{work.doing}: {error}")
        leave(Exit.FINDING)


def _show(outcome: _Outcome) -> None:
    say_table(outcome.header, outcome.rows)
    say()
    for note in outcome.notes:
        say_prose(note)
