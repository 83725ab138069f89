"""The list of benchmarks, with the real scheduler's times."""

import os
from collections.abc import Callable, Iterator
from functools import partial

from attrs import frozen

from yksched.scheduler.shortcuts.switches import Shortcuts
from ykui.bench.trials.base import WORKLOADS, Trial
from ykui.bench.trials.commands import Command, ImportDump
from ykui.bench.trials.cycles import FailingCycle, VetoCycle
from ykui.bench.trials.runs import RecordedRun, ScaledRun
from ykui.bench.trials.seeks import StepBack
from ykui.bench.trials.terminal import AppOpen
from ykui.shipped import FOLDER, LIVELY

# Seconds that yunikorn-core be3bb487 took, on a machine where the calibration loop takes REFERENCE_LOOP.
REFERENCE_LOOP = 0.125
_RUNS = {
    "throughput-500": 3.0,
    "throughput-1000": 2.9,
    "throughput-2000": 2.6,
    "throughput-5000": 2.7,
    "throughput-many-apps": 4.8,
    "busy-hour": 35.0,
}
_VETOES = {
    "veto-constraint-mismatch": 13.7e-3,
    "veto-insufficient-resources": 0.68e-3,
    "veto-preemptor-fallback": 177e-3,
}
_USER_LIMIT = 0.148e-3


@frozen
class Benchmark:
    """One with a `baseline` is measured in turns with it, and its time is also given as a multiple of that."""

    name: str
    start: Callable[[], Trial]
    real_seconds: float | None = None
    baseline: str | None = None
    samples: int = 10
    traced: bool = True  # Its allocations can be counted.


def _all() -> Iterator[Benchmark]:
    for name, seconds in _RUNS.items():
        yield Benchmark(name, partial(RecordedRun, name), seconds)
    for name, seconds in _VETOES.items():
        yield Benchmark(f"{name}-cold", partial(VetoCycle, name, cold=True), seconds, samples=30)
        yield Benchmark(f"{name}-warm", partial(VetoCycle, name, cold=False), seconds, f"{name}-cold", 30)
    below = None
    for rung, cached, remembered, diagnostics in (
        ("plain", False, False, True),
        ("cached", True, False, True),
        ("remembered", True, True, True),
        ("on-demand", True, True, False),
    ):
        shortcuts = Shortcuts(cache_user_limits=cached, remember_refusals=remembered)
        start = partial(FailingCycle, "user-limit", shortcuts, diagnostics=diagnostics)
        yield Benchmark(f"user-limit-{rung}", start, _USER_LIMIT, below, 30)
        below = f"user-limit-{rung}"
    bare = partial(RecordedRun, "throughput-2000")
    yield Benchmark("cost-bare", partial(bare, counting=False, metrics=False), samples=40)
    yield Benchmark("cost-counting", partial(bare, metrics=False), baseline="cost-bare", samples=40)
    yield Benchmark("cost-metrics", bare, baseline="cost-counting", samples=40)
    if os.name == "posix":
        yield Benchmark(
            "cost-app", partial(AppOpen, "throughput-many-apps"), baseline="throughput-many-apps", traced=False
        )
    yield Benchmark("scale-15000", partial(ScaledRun, 3), samples=5, traced=False)
    yield Benchmark("scale-150000", partial(ScaledRun, 30), baseline="scale-15000", samples=5, traced=False)
    for path in (FOLDER / f"{LIVELY}.yaml", WORKLOADS / "busy-hour.yaml", WORKLOADS / "throughput-many-apps.yaml"):
        yield Benchmark(
            f"step-back-{path.stem.removeprefix('throughput-')}", partial(StepBack, path), samples=30, traced=False
        )
    yield Benchmark("start-up", partial(Command, "run", "pod-slots", expected="16 decisions"), traced=False)
    yield Benchmark("import-dump", partial(ImportDump, 5_000, 50_000), samples=3, traced=False)


SUITE = {benchmark.name: benchmark for benchmark in _all()}
