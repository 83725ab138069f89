"""`ykui bench`."""

import json
import math
import os
import platform
from contextlib import nullcontext
from pathlib import Path
from statistics import fmean
from typing import Any

import click
from attrs import asdict

from yksched.files import MIB, read_file, replacing
from yksched.reading.fields import suggestion
from ykui import __version__
from ykui.bench import wording
from ykui.bench.measuring import Result, families, measure
from ykui.bench.suite import REFERENCE_LOOP, SUITE, Benchmark
from ykui.bench.trials.base import WrongOutcomeError
from ykui.console import options
from ykui.console.output import Exit, complain, leave, say, say_json, say_prose, say_table
from ykui.console.progress import progress
from ykui.importers.items import Source


@click.command("bench", epilog=f"Benchmarks: {', '.join(SUITE)}.")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--samples", type=click.IntRange(1, 10_000), help="For each benchmark. Default: 3 to 40, by its length.")
@click.option("--allocations/--no-allocations", default=True, help="Count them with memray, in an untimed pass.")
@click.option("--save", type=options.FILE, metavar="FILE", help="Write the results as JSON.")
@click.option("--compare", type=options.FILE, metavar="FILE", help="Compare with saved results.")
@options.json_option
def command(
    names: tuple[str, ...],
    samples: int | None,
    allocations: bool,
    save: Path | None,
    compare: Path | None,
    as_json: bool,
) -> None:
    """Run the benchmarks whose names begin with a NAME, or all, which takes several minutes.

    \b
    Examples:
      ykui bench veto user-limit
      ykui bench throughput-500 --save before.json
      ykui bench throughput-500 --compare before.json
    """
    groups, saved = families(_chosen(names)), _saved(compare) if compare else {}
    results: dict[str, Result] = {}
    label = [""]
    with (
        replacing(save) if save else nullcontext() as stream,
        progress(lambda: (len(results) / sum(map(len, groups)), label[-1])),
    ):
        try:
            for group in groups:
                results |= {each.name: each for each in measure(group, samples, allocations, label.append)}
        except WrongOutcomeError as error:
            complain(f"{label[-1]}: {error}")
            leave(Exit.FINDING)
        document = _document(results, saved)
        if stream:
            stream.write(json.dumps(document, indent=2).encode())
    say_json(document) if as_json else _show(results, saved)


def _chosen(names: tuple[str, ...]) -> list[Benchmark]:
    chosen: set[str] = set()
    for name in names or ("",):
        matches = [name] if name in SUITE else [each for each in SUITE if each.startswith(name)]
        if not matches:
            raise click.UsageError(f"no benchmark's name begins with '{name}'{suggestion(name, SUITE)}")
        chosen.update(matches)
    return [benchmark for name, benchmark in SUITE.items() if name in chosen]


def _seconds(text: str) -> float:
    if not (math.isfinite(float(text)) and float(text) >= 0):
        raise ValueError(f"{text} is not a time")
    return float(text)


def _saved(path: Path) -> wording.Saved:
    documents = Source(str(path), read_file(path, 16 * MIB) or b"{}", by_hand=False).items()
    results = (each for document in documents for each in document["benchmarks"].required())
    return {
        each["name"].name(): (each["mean"].required().read(_seconds, 0) or math.inf, each["error"].read(_seconds, None))
        for each in results
    }


def _document(results: dict[str, Result], saved: wording.Saved) -> dict[str, Any]:
    def entry(result: Result) -> dict[str, Any]:
        speed = wording.rate(result)
        rates = {speed[1].replace("/s", "_per_second"): speed[0]} if speed else {}
        return asdict(result) | rates | {"remarks": list(wording.remarks(result, results, saved))}

    machine = {"python": platform.python_version(), "platform": platform.platform(), "cores": os.cpu_count()}
    return {"ykui": __version__, "machine": machine, "benchmarks": [entry(result) for result in results.values()]}


def _show(results: dict[str, Result], saved: wording.Saved) -> None:
    say_table(wording.HEADER, map(wording.row, results.values()))
    say()
    for result in results.values():
        if said := "; ".join(wording.remarks(result, results, saved)):
            say_prose(f"{result.name}: {said}.")
    loop = fmean(result.loop for result in results.values())
    say_prose(
        f"The calibration loop took {loop:.3f} s here, and {REFERENCE_LOOP} s where the real scheduler was timed; "
        "× real is scaled by that. apps/nodes are those tried per cycle."
    )
