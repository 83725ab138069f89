"""Benchmarks that time a whole ykui command, from the start of its process to its exit."""

import json
import subprocess
import sys
import time
import tracemalloc
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from attrs import evolve

from yksched.decisions import Decision, Op
from yksched.engine.cycle_log import CycleLog
from yksched.engine.simulation import Simulation
from yksched.engine.time_machine import END, Goal
from yksched.errors import InputError
from yksched.explain.cycles import Recorder
from yksched.scenario.model import Scenario
from yksched.scenario.reading import load_scenario
from yksched.scheduler.caches.switches import ALL_SHORTCUTS, WITH_ALL_ATTEMPTS, Shortcuts
from yksched.scheduler.preemption.attempts import RETRY_AFTER
from yksched.scheduler.state.asks import Ask
from yksched.trace import read_trace
from ykui.bench.large_dump import large_dump
from ykui.bench.workloads import digest, recorded_decisions, recorded_digest, workload, workload_text
from ykui.playback.cursor import Cursor

# WAS bench.operations.base
# An operation is the work that one benchmark times, such as a whole run or a single cycle.
#
# The other files of this folder hold the kinds of operation. `ykui.bench.measuring` runs and times them.

# Figures about one operation, such as how many pods it placed.
# Over many operations, the largest value is reported if the name begins with max_, and otherwise the mean.
Facts = dict[str, float]


class WrongOutcomeError(Exception):
    """A benchmark did not do the work that it is timed for."""


class Operation(ABC):
    """To get one time, the caller calls `prepare`, `operate` and `check`, in this order.

    Only `operate` is timed. The caller repeats the three calls on the same object, to get many times.
    """

    @abstractmethod
    def prepare(self) -> None:
        """Get ready for one operation. This is not timed."""

    @abstractmethod
    def operate(self) -> None:
        """Do the work that is timed."""

    @abstractmethod
    def check(self) -> Facts:
        """Raise WrongOutcomeError unless `operate` really did its work, and return figures about that work.

        This is not timed.
        """


def require(condition: object, complaint: str) -> None:
    """Raise WrongOutcomeError, with the `complaint` as its message, unless the condition is true."""
    if not condition:
        raise WrongOutcomeError(complaint)


# WAS bench.operations.runs
# Benchmarks that time a whole run of the simulator, from submitting the first app to the end.
#
# `prepare`, `operate` and `check` are called in this order for each timing, and only `operate` is timed.
# So reading the scenario and building the simulation are not part of the time.
# `check` fails unless the run did the intended work. It returns `Facts`, which are figures to show beside the time.


class Run(Operation):
    """Each operation starts from a new simulation, in which nothing has been submitted.

    With `counting`, the scheduler counts the nodes that it tries. With `metrics`, each cycle is timed and logged.
    """

    simulation: Simulation

    def __init__(self, scenario: Scenario, *, counting: bool = True, metrics: bool = True) -> None:
        self._scenario = scenario
        self._counting = counting
        self._metrics = metrics
        self._log: CycleLog | None = None
        self.decisions: list[Decision] = []

    def prepare(self) -> None:
        self.decisions = []
        if self._metrics:
            self._log = CycleLog()
        self.simulation = Simulation(self._scenario, counting=self._counting)

    def operate(self) -> None:
        self.decisions = list(self.simulation.run(self._log))

    def check(self) -> Facts:
        require(self.decisions and self.decisions[-1].op is Op.END, "the run did not reach its end")
        facts: Facts = {"pods": sum(decision.op is Op.ALLOCATE for decision in self.decisions)}  # The pods placed.
        if self._log:
            facts |= _tried_per_cycle(self._log, self.simulation.cycle)
        # If these stayed in memory, the garbage collector would be slower in the other benchmarks.
        self.decisions = []
        del self.simulation
        return facts


def _tried_per_cycle(log: CycleLog, cycles: int) -> Facts:
    """The mean numbers of apps and of nodes that a cycle tried. One row of the log may stand for many cycles."""
    apps = 0
    nodes = 0
    for index in range(len(log)):
        row = log[index]
        apps += row.apps_tried * row.cycles
        nodes += row.nodes_tried * row.cycles
    return {"apps_tried": apps / cycles, "nodes_tried": nodes / cycles}


class RecordedRun(Run):
    """A run of the benchmark scenario `name`. It must make the decisions that are stored with that scenario."""

    def __init__(self, name: str, *, counting: bool = True, metrics: bool = True) -> None:
        super().__init__(workload(name), counting=counting, metrics=metrics)
        if counting:
            self._expected = recorded_digest(name)
        else:
            self._expected = self._digest(recorded_decisions(name))

    def check(self) -> Facts:
        require(self._digest(self.decisions) == self._expected, "the decisions are not the recorded ones")
        return super().check()

    def _digest(self, decisions: Iterable[Decision]) -> str:
        """A checksum of the decisions. A run that does not count nodes is compared without those counts."""
        if self._counting:
            return digest(decisions)
        return digest(evolve(decision, nodes_tried=None) for decision in decisions)


class ScaledRun(Run):
    """A run of the scenario `throughput-many-apps` at another size.

    The numbers of its nodes and apps are multiplied by `tenths` / 10. So 30 makes it three times as large.
    """

    def __init__(self, tenths: int) -> None:
        original = workload("throughput-many-apps")
        nodes = tuple(evolve(group, count=group.size * tenths // 10) for group in original.nodes)
        apps = tuple(evolve(group, count=group.size * tenths // 10) for group in original.apps)
        super().__init__(evolve(original, nodes=nodes, apps=apps))

    def check(self) -> Facts:
        facts = super().check()
        require(facts["pods"] == self._scenario.pod_count, "not every pod was placed")
        return facts | {"max_heap_bytes": self._peak_bytes}

    @cached_property
    def _peak_bytes(self) -> int:
        """The most memory that Python's objects take in a run. Measuring it is slow, so it gets a run of its own."""
        tracemalloc.start()
        try:
            list(Simulation(self._scenario).run(CycleLog()))
            _, peak = tracemalloc.get_traced_memory()
            return peak
        finally:
            tracemalloc.stop()


# WAS bench.operations.cycles
# Benchmarks that time one cycle in which pods wait and none can start.
#
# A benchmark scenario is first run to its end. Then `prepare`, `operate` and `check` are called again and again.
# Only `operate`, which runs one more cycle, is timed. The cycle decides nothing, so it can be repeated.
# `check` fails unless the cycle did the intended work. It returns `Facts`, which are figures to show beside the time.


class FailingCycle(Operation):
    """Times a cycle that tries every waiting app, and places nothing.

    The cycle is run directly, so the simulator cannot skip it as idle.
    `name` is a benchmark scenario, in which each app that waits has one pending ask.
    With `diagnostics`, a `Recorder` observes the cycle and notes why each ask fails, as it does for an explanation.
    """

    def __init__(self, name: str, shortcuts: Shortcuts = ALL_SHORTCUTS, *, diagnostics: bool = False) -> None:
        self.simulation = Simulation(workload(name), shortcuts)
        for _ in self.simulation.run():
            pass
        self._diagnostics = diagnostics
        self._waiting: list[Ask] = []
        for app in self.simulation.scheduler.apps.values():
            self._waiting.extend(app.pending)
        self._log = CycleLog()
        # What the timed cycle decided. It is None until `operate` has run.
        self._decisions: list[Decision] | None = None

    def prepare(self) -> None:
        self._log = CycleLog()
        self._decisions = None

    def operate(self) -> None:
        recorder = None
        if self._diagnostics:
            recorder = Recorder(self.simulation.scheduler)
        self._decisions = self.simulation.run_cycle(self._log, recorder)

    def check(self) -> Facts:
        require(len(self._log) == 1, "the cycle was not run")
        require(self._decisions == [], "the cycle decided something")
        require(self._waiting, "no ask is waiting")
        cycle = self._log[0]
        require(cycle.apps_tried == len(self._waiting), "not every waiting app was tried")
        return {"apps_tried": cycle.apps_tried, "nodes_tried": cycle.nodes_tried}


class VetoCycle(FailingCycle):
    """Times a cycle in which each waiting ask also tries preemption, and fails.

    The simulated clock moves on before each cycle, so that preemption is due again.

    Before a `cold` cycle, the scheduler forgets all that its shortcuts remember.
    """

    def __init__(self, name: str, *, cold: bool) -> None:
        super().__init__(name, WITH_ALL_ATTEMPTS)  # No shortcut may skip an attempt at preemption.
        self._cold = cold

    def prepare(self) -> None:
        super().prepare()
        scheduler = self.simulation.scheduler
        scheduler.now += RETRY_AFTER  # The time that an ask must wait between two attempts.
        if self._cold:
            scheduler.forget_shortcuts()

    def check(self) -> Facts:
        now = self.simulation.scheduler.now
        require(all(ask.attempted_at == now for ask in self._waiting), "preemption was not tried")
        require(not any(ask.has_preempted for ask in self._waiting), "a search for victims succeeded")
        return super().check()


# WAS bench.operations.seeks
# The benchmark that times how long the debugger takes to go back by one decision.
#
# `prepare`, `operate` and `check` are called in this order for each timing, and only `operate` is timed.


class StepBack(Operation):
    """Times the worst cases in turn: going back from the end, and from just after each checkpoint.

    To go back, the debugger runs the simulation again from an earlier checkpoint.
    These cases run the most again, compared with any other jump to a moment that was already visited.
    """

    def __init__(self, scenario: Path) -> None:
        self._cursor = Cursor(load_scenario(scenario))  # The debugger's place in a run.
        self._cursor.go_to(END)
        time_machine = self._cursor.time_machine
        # The first checkpoint is the start of the run, so it is left out.
        after_checkpoints = [checkpoint.decision_count + 1 for checkpoint in time_machine.checkpoints[1:]]
        # The places to go back from, as counts of decisions. The list repeats without end.
        self._starts = cycle([len(time_machine.decisions), *after_checkpoints])
        self._start = 0

    def prepare(self) -> None:
        self._start = next(self._starts)
        self._cursor.go_to(Goal("decision_count", self._start))

    def operate(self) -> None:
        self._cursor.step(-1)

    def check(self) -> Facts:
        time_machine = self._cursor.time_machine
        target = self._start - 1
        require(self._cursor.shown == target, "the step did not end on the decision before")
        # `ticks` has the tick at which each decision was made. Its index counts from 0, and `target` counts from 1.
        require(time_machine.simulation.tick == time_machine.ticks[target - 1], "the simulation did not go back")
        return {"max_rss_bytes": psutil.Process().memory_info().rss}  # The memory that this process holds.


# WAS bench.operations.commands
# Benchmarks that time a whole ykui command, from the start of its process to its exit.
#
# `prepare`, `operate` and `check` are called in this order for each timing, and only `operate` is timed.
# For `ykui bench --beside`, the same commands are also run with another installation of ykui.
# `check` raises WrongOutcomeError if the command did the wrong thing. It returns `Facts`: further figures, by name.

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


class ImportDump(Command):
    """Times `ykui import` on a large state dump. It also reports the most memory that the process held."""

    # The size of the dump.
    NODES = 5_000
    PODS = 50_000

    def __init__(self, program: Program = THIS_YKUI) -> None:
        arguments = ["import", "dump.json", "-o", "scenario.yaml", "--force"]
        super().__init__(program, arguments, expected=f"{self.PODS:,} pods")
        with (self.folder / "dump.json").open("w") as stream:
            json.dump(large_dump(self.NODES, self.PODS), stream, indent=2)  # A real dump is indented too.
        self._most_memory = 0

    def _watch(self, process: psutil.Process) -> None:
        self._most_memory = 0
        try:
            while process.status() != psutil.STATUS_ZOMBIE:  # A zombie is a process that has exited.
                self._most_memory = max(self._most_memory, process.memory_info().rss)
                time.sleep(_SECONDS_BETWEEN_MEMORY_READINGS)
        except psutil.NoSuchProcess:
            return

    def check(self) -> Facts:
        return super().check() | {"max_rss_bytes": self._most_memory}
