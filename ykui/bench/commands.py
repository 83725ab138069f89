"""Benchmarks that time a whole ykui command, from the start of its process to its exit."""

import json
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from yksched.errors import InputError
from yksched.trace import read_trace
from ykui.bench.large_dump import large_dump
from ykui.bench.operations import Facts, Operation, WrongOutcomeError, require
from ykui.bench.shapes import job_table, wide_config
from ykui.bench.workloads import digest, recorded_digest, workload_text

# The command line that starts an installation of ykui, before any of ykui's own arguments.
Program = Sequence[str]
THIS_YKUI: Program = (sys.executable, "-m", "ykui")
_SECONDS_BETWEEN_MEMORY_READINGS = 0.02


class Command(Operation):
    """A command that must succeed, and must print the text `expected`. It runs in an empty folder."""

    def __init__(self, program: Program, arguments: Sequence[str], expected: str) -> None:
        self._words = [*program, *arguments]
        self._expected = expected
        self._temporary = TemporaryDirectory()
        self.folder = Path(self._temporary.name)
        self._output = self.folder / "output.txt"
        self._exit_code: int | None = None

    def prepare(self) -> None:
        self._exit_code = None

    def operate(self) -> None:
        with self._output.open("wb") as output:
            process = psutil.Popen(self._words, cwd=self.folder, stdout=output, stderr=subprocess.STDOUT)
        with process:
            self._watch(process)
        self._exit_code = process.returncode

    def _watch(self, process: psutil.Process) -> None:
        """Called while the process runs, so that a subclass can measure it."""

    def check(self) -> Facts:
        require(self._exit_code == 0, f"the command ended with the exit code {self._exit_code}")
        require(self._expected.encode() in self._output.read_bytes(), f"the command did not say '{self._expected}'")
        return {}


class StartUp(Command):
    """Times `ykui run` on the tiny example "pod-slots". Nearly all of that time is the start of the program."""

    def __init__(self, program: Program = THIS_YKUI) -> None:
        super().__init__(program, ["run", "pod-slots"], expected="16 decisions")


class RunCommand(Command):
    """Times `ykui run` on the benchmark scenario `name`. The trace that it writes must hold the stored decisions."""

    def __init__(self, name: str, program: Program = THIS_YKUI) -> None:
        super().__init__(program, ["run", "scenario.yaml", "--trace", "trace.jsonl"], expected="decisions")
        (self.folder / "scenario.yaml").write_text(workload_text(name), encoding="utf-8")
        self._trace = self.folder / "trace.jsonl"
        self._recorded = recorded_digest(name)

    def prepare(self) -> None:
        super().prepare()
        self._trace.unlink(missing_ok=True)

    def check(self) -> Facts:
        facts = super().check()
        try:
            decisions = read_trace(self._trace).decisions
        except InputError:
            raise WrongOutcomeError("the command wrote no whole trace") from None
        require(digest(decisions) == self._recorded, "the decisions are not the recorded ones")
        return facts


class MeasuredCommand(Command):
    """It also reports the most memory that the process held."""

    _most_memory = 0

    def _watch(self, process: psutil.Process) -> None:
        self._most_memory = 0
        try:
            while process.status() != psutil.STATUS_ZOMBIE:
                self._most_memory = max(self._most_memory, process.memory_info().rss)
                time.sleep(_SECONDS_BETWEEN_MEMORY_READINGS)
        except psutil.NoSuchProcess:
            return

    def check(self) -> Facts:
        return super().check() | {"max_rss_bytes": self._most_memory}


class ImportDump(MeasuredCommand):
    """Times `ykui import` on a large state dump."""

    NODES = 5_000
    PODS = 50_000

    def __init__(self, program: Program = THIS_YKUI) -> None:
        arguments = ["import", "dump.json", "-o", "scenario.yaml", "--force"]
        super().__init__(program, arguments, expected=f"{self.PODS:,} pods")
        with (self.folder / "dump.json").open("w") as stream:
            json.dump(large_dump(self.NODES, self.PODS), stream, indent=2)  # A real dump is indented too.


class ImportTable(MeasuredCommand):
    """Times `ykui import` on a table of past jobs, with the replay that compares their starts with ours."""

    JOBS = 10_000

    def __init__(self, program: Program = THIS_YKUI) -> None:
        columns = "app=job,at=at,started=started,ended=ended,pods=pods,cpu=cpu,namespace=team"
        nodes = "count=24,cpu=16,memory=64Gi"
        arguments = ["import", "jobs.csv", "--map", columns, "--nodes", nodes, "-o", "jobs.yaml", "--force"]
        super().__init__(program, arguments, expected=f"{self.JOBS:,} apps")
        (self.folder / "jobs.csv").write_text(job_table(self.JOBS), encoding="utf-8")


class CheckWideConfig(MeasuredCommand):
    """Times `ykui check` on a config of 500 queues, each with limits for its own users and for all others."""

    def __init__(self, program: Program = THIS_YKUI) -> None:
        super().__init__(program, ["check", "queues.yaml"], expected="valid")
        (self.folder / "queues.yaml").write_text(json.dumps(wide_config(500)), encoding="utf-8")
