"""The JSON of `ykui bench --json` and `--save`, and reading a saved file back for `--compare`."""

import math
import os
import platform
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from attrs import asdict

from yksched.files import MIB, OutputKind, read_file
from yksched.reading.items import Source
from ykui import __version__
from ykui.bench import wording
from ykui.bench.beside import Comparison, OtherYkui
from ykui.bench.interval import Estimate
from ykui.bench.measuring import Result

_MAX_BYTES = 16 * MIB  # The largest file that --compare reads.
_BEGINNING = re.compile(rb'\{\s*"ykui":')
SAVED_RESULTS = OutputKind("a file of benchmark results", recognises=lambda data: bool(_BEGINNING.match(data)))


def results_json(results: Mapping[str, Result], saved: Mapping[str, Estimate]) -> dict[str, Any]:
    entries = []
    for result in results.values():
        entry = asdict(result)
        speed = wording.rate(result)
        if speed:
            entry[f"{speed.unit}_per_second"] = speed.per_second
        entry["remarks"] = list(wording.remarks(result, results, saved))
        entries.append(entry)
    return _about_this_run() | {"benchmarks": entries}


def comparisons_json(comparisons: Iterable[Comparison], other: OtherYkui) -> dict[str, Any]:
    return _about_this_run() | {"beside": other.version, "commands": [asdict(each) for each in comparisons]}


def _about_this_run() -> dict[str, Any]:
    machine = {"python": platform.python_version(), "platform": platform.platform(), "cores": os.cpu_count()}
    return {"ykui": __version__, "machine": machine}


def read_saved(path: Path) -> dict[str, Estimate]:
    """The time of each benchmark in a file that `--save` wrote. Raises InputError."""
    data = read_file(path, _MAX_BYTES) or b"{}"  # An empty file then gets the error that "benchmarks" is missing.
    saved = {}
    for document in Source(str(path), data, by_hand=False).items():
        for entry in document["benchmarks"].required():
            mean = entry["mean"].required().read(_seconds, 0.0)
            if mean == 0:
                raise entry["mean"].fault("must be more than 0")
            saved[entry["name"].name()] = Estimate(mean, entry["error"].read(_seconds, None))
    return saved


def _seconds(text: str) -> float:
    seconds = float(text)
    if not math.isfinite(seconds) or seconds < 0:
        raise ValueError(f"{text} is not a time")
    return seconds
