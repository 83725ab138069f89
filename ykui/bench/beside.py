"""`ykui bench --beside`: times whole commands with this ykui and with another installation, and compares them.

The two take turns, so a change in the machine's speed affects both alike.
"""

import shutil
import subprocess
from pathlib import Path
from statistics import median

from attrs import frozen

from yksched.errors import InputError, Problem
from ykui.bench.commands import THIS_YKUI, Program
from ykui.bench.measuring import Report, time_once
from ykui.bench.suite import Benchmark

# The only version of ykui that was timed together with the real YuniKorn scheduler, on the same machine.
MEASURED_VERSION = "0.1.0"
# By benchmark, the real scheduler's time divided by that version's. docs/benchmarks.md has the times and the method.
TIMES_AS_FAST_AS_REAL = {
    "throughput-500": 11.0,
    "throughput-5000": 11.0,
    "throughput-many-apps": 5.1,
    "busy-hour": 15.0,
    "full-backlog": 2.0,
    "full-guarantees": 2.9,
    "full-gangs": 9.9,
}
_SECONDS_TO_ANSWER = 60


@frozen
class OtherYkui:
    path: str
    version: str


@frozen
class Comparison:
    """The median times of one command."""

    name: str
    samples: int
    seconds: float
    other_seconds: float
    times_as_fast: float
    lowest: float  # The extremes of that ratio over the single turns.
    highest: float
    times_real: float | None  # Against the real scheduler. Known only beside MEASURED_VERSION.


def find_other(command: str) -> OtherYkui:
    """Find the program that the user named, and ask for its version. Raises InputError unless it is a ykui."""
    found = shutil.which(command)
    if found is None:
        raise InputError(Problem(command, "is not a program; name a ykui command, such as old/.venv/bin/ykui"))
    path = str(Path(found).absolute())
    try:
        reply = subprocess.run([path, "--version"], capture_output=True, timeout=_SECONDS_TO_ANSWER, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise InputError(Problem(command, f"cannot be run: {error}")) from None
    words = reply.stdout.decode(errors="replace").split()
    if not words or not words[0].startswith("ykui"):
        raise InputError(Problem(command, "is not ykui, by its answer to --version"))
    return OtherYkui(path, version=" ".join(words[2:]))


def time_beside(benchmark: Benchmark, other: OtherYkui, samples: int | None, report: Report) -> Comparison:
    assert benchmark.as_command is not None
    programs: dict[str, Program] = {"this ykui": THIS_YKUI, "the other ykui": [other.path]}
    operations = {who: benchmark.as_command(program) for who, program in programs.items()}
    times: dict[str, list[float]] = {who: [] for who in programs}
    count = samples or benchmark.samples
    for number in range(1, count + 1):
        for who, operation in operations.items():
            report(f"{benchmark.name}: sample {number} of {count}, {who}")
            seconds, _ = time_once(operation)
            times[who].append(seconds)
    return compare(benchmark.name, times["this ykui"], times["the other ykui"], other.version)


def compare(name: str, our_times: list[float], other_times: list[float], other_version: str) -> Comparison:
    ratios = [theirs / ours for ours, theirs in zip(our_times, other_times, strict=True)]
    times_as_fast = median(other_times) / median(our_times)
    times_real = None
    if other_version == MEASURED_VERSION and name in TIMES_AS_FAST_AS_REAL:
        times_real = times_as_fast * TIMES_AS_FAST_AS_REAL[name]
    return Comparison(
        name=name,
        samples=len(ratios),
        seconds=median(our_times),
        other_seconds=median(other_times),
        times_as_fast=times_as_fast,
        lowest=min(ratios),
        highest=max(ratios),
        times_real=times_real,
    )
