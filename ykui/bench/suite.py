"""The list of benchmarks. docs/benchmarks.md says what each is for."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

from attrs import frozen

from yksched.scenario.reading import scenario_from_data
from yksched.scheduler.caches.switches import Shortcuts
from ykui import shipped
from ykui.bench.commands import CheckWideConfig, ImportDump, ImportTable, Program, RunCommand, StartUp
from ykui.bench.elastic_day import elastic_day
from ykui.bench.operations import (
    FailingCycle,
    Operation,
    RecordedRun,
    Run,
    ScaledRun,
    StepBack,
    VetoCycle,
)
from ykui.bench.screen import AppOpen, KeysOnFullDay
from ykui.bench.shapes import SHAPES, shaped
from ykui.bench.workloads import WORKLOADS, workload

ROOMY_CLUSTERS = (
    "throughput-500",
    "throughput-1000",
    "throughput-2000",
    "throughput-5000",
    "throughput-many-apps",
    "busy-hour",
)
FULL_CLUSTERS = ("full-backlog", "full-guarantees", "full-gangs", "full-namespaces", "full-day", *SHAPES)
_VETOES = ("veto-constraint-mismatch", "veto-insufficient-resources", "veto-preemptor-fallback")


@frozen
class Benchmark:
    name: str
    start: Callable[[], Operation]
    samples: int = 10
    # The name of another benchmark. The two take turns, and this one's time is also given as a multiple of that one's.
    baseline: str | None = None
    # Allocations of memory cannot be counted in another process, and counting takes too long in the largest runs.
    counts_allocations: bool = True
    # For `ykui bench --beside`: given an installation of ykui, it makes an operation that runs that as a command.
    as_command: Callable[[Program], Operation] | None = None
    is_long: bool = False  # It takes minutes, so it runs only when it is asked for.


def _whole_runs() -> Iterator[Benchmark]:
    for name in ROOMY_CLUSTERS:
        yield Benchmark(name, partial(RecordedRun, name), as_command=partial(RunCommand, name))
    for name in FULL_CLUSTERS:
        start = partial(RecordedRun, name)
        yield Benchmark(name, start, samples=3, counts_allocations=False, as_command=partial(RunCommand, name))


def _vetoes() -> Iterator[Benchmark]:
    """One cycle in which no pod can start: with the shortcuts' memos emptied (cold), and with them kept (warm)."""
    for name in _VETOES:
        yield Benchmark(f"{name}-cold", partial(VetoCycle, name, cold=True), samples=30)
        yield Benchmark(f"{name}-warm", partial(VetoCycle, name, cold=False), samples=30, baseline=f"{name}-cold")


def _user_limit() -> Iterator[Benchmark]:
    """One cycle in which a user's limit stops the waiting apps. Each benchmark adds one speed-up to the one before."""
    plain = Shortcuts(cache_user_limits=False, remember_refusals=False)
    cached = Shortcuts(cache_user_limits=True, remember_refusals=False)
    remembered = Shortcuts(cache_user_limits=True, remember_refusals=True)
    starts = {
        "user-limit-plain": partial(FailingCycle, "user-limit", plain, diagnostics=True),
        "user-limit-cached": partial(FailingCycle, "user-limit", cached, diagnostics=True),
        "user-limit-remembered": partial(FailingCycle, "user-limit", remembered, diagnostics=True),
        "user-limit-on-demand": partial(FailingCycle, "user-limit", remembered, diagnostics=False),
    }
    previous = None
    for name, start in starts.items():
        yield Benchmark(name, start, samples=30, baseline=previous)
        previous = name


def _costs() -> Iterator[Benchmark]:
    """What it costs to count the nodes tried, to time and log each cycle (metrics), and to have the screen open."""
    run = partial(RecordedRun, "throughput-2000")
    yield Benchmark("cost-bare", partial(run, counting=False, metrics=False), samples=40)
    yield Benchmark("cost-counting", partial(run, metrics=False), samples=40, baseline="cost-bare")
    yield Benchmark("cost-metrics", run, samples=40, baseline="cost-counting")
    if os.name == "posix":
        start = partial(AppOpen, "throughput-many-apps")
        yield Benchmark("cost-app", start, baseline="throughput-many-apps", counts_allocations=False)


def _keys() -> Iterator[Benchmark]:
    """How quickly the debugger answers keys. It needs a pseudo-terminal, which only POSIX systems have."""
    if os.name == "posix":
        yield Benchmark("keys-full-day", KeysOnFullDay, samples=3, counts_allocations=False)


def _scale() -> Iterator[Benchmark]:
    """The same run at two sizes, named by its number of pods."""
    yield Benchmark("scale-15000", partial(ScaledRun, 3), samples=5, counts_allocations=False)
    yield Benchmark("scale-150000", partial(ScaledRun, 30), samples=5, baseline="scale-15000", counts_allocations=False)


def _ten_times(name: str) -> Run:
    return Run(scenario_from_data(shaped(name, 10 * SHAPES[name].usual_size), name))


def _growth() -> Iterator[Benchmark]:
    """Karpenter and elastic Spark beside fixed nodes and jobs, and each shape at ten times its usual size."""
    large = partial(Benchmark, samples=3, counts_allocations=False)
    yield large("elastic-day", lambda: Run(elastic_day()), baseline="full-day")
    yield large("tenfold-elastic-day", lambda: Run(elastic_day(copies=10)), baseline="elastic-day", is_long=True)
    yield Benchmark("year-of-backoffs", lambda: Run(workload("year-of-backoffs"), metrics=False))
    for name in SHAPES:
        yield large(f"tenfold-{name}", partial(_ten_times, name), baseline=name, is_long=True)


def _steps_back() -> Iterator[Benchmark]:
    scenarios = {
        "step-back-spark-teams": shipped.FOLDER / "spark-teams.yaml",
        "step-back-busy-hour": WORKLOADS / "busy-hour.yaml",
        "step-back-many-apps": WORKLOADS / "throughput-many-apps.yaml",
    }
    for name, path in scenarios.items():
        yield Benchmark(name, partial(StepBack, path), samples=30, counts_allocations=False)


def _commands() -> Iterator[Benchmark]:
    yield Benchmark("start-up", StartUp, counts_allocations=False, as_command=StartUp)
    yield Benchmark("import-dump", ImportDump, samples=3, counts_allocations=False, as_command=ImportDump)
    yield Benchmark("import-table", ImportTable, samples=3, counts_allocations=False, as_command=ImportTable)
    yield Benchmark("check-wide", CheckWideConfig, samples=5, counts_allocations=False, as_command=CheckWideConfig)


_ALL = chain(
    _whole_runs(), _vetoes(), _user_limit(), _costs(), _keys(), _scale(), _growth(), _steps_back(), _commands()
)
SUITE = {benchmark.name: benchmark for benchmark in _ALL}
USUAL = [name for name, benchmark in SUITE.items() if not benchmark.is_long]
