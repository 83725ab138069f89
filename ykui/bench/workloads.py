"""The scenarios that the benchmarks run, each with its trace. For a full cluster, a digest stands in for the trace."""

import json
import lzma
from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from pathlib import Path

from yksched.decisions import Decision
from yksched.scenario.model import Scenario
from yksched.scenario.reading import parse_scenario
from yksched.trace import read_trace, to_line
from ykui.bench.shapes import SHAPES, shaped

WORKLOADS = Path(__file__).with_name("workloads")


def workload_text(name: str) -> str:
    if name in SHAPES:
        return json.dumps(shaped(name, SHAPES[name].usual_size))
    compressed = WORKLOADS / f"{name}.yaml.xz"
    if compressed.exists():
        return lzma.decompress(compressed.read_bytes()).decode()
    return (WORKLOADS / f"{name}.yaml").read_text(encoding="utf-8")


@cache
def workload(name: str) -> Scenario:
    return parse_scenario(workload_text(name), str(WORKLOADS / f"{name}.yaml"))


def recorded_decisions(name: str) -> list[Decision]:
    return read_trace(WORKLOADS / f"{name}.jsonl.gz").decisions


def recorded_digest(name: str) -> str:
    stored = WORKLOADS / f"{name}.sha256"
    if stored.exists():
        return stored.read_text(encoding="utf-8").strip()
    return digest(recorded_decisions(name))


def digest(decisions: Iterable[Decision]) -> str:
    """The SHA-256 of the lines that these decisions have in a trace file. The file's header is not included."""
    checksum = sha256()
    for decision in decisions:
        checksum.update(f"{to_line(decision)}\n".encode())
    return checksum.hexdigest()
