"""Timing benchmarks, each in turns with a calibration loop, since a shared machine's speed drifts."""

import gc
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean, stdev
from time import perf_counter
from timeit import timeit

from attrs import define, field, frozen

from ykui.bench.allocations import count_allocations
from ykui.bench.interval import error_of
from ykui.bench.suite import REFERENCE_LOOP, Benchmark
from ykui.bench.trials.base import Facts, Trial

_SAMPLE_SECONDS = 0.03  # A sample is the mean of as many operations as take this long.
_LOOP_SHARE = 10  # A tenth of the reference loop is run at a time.


@frozen
class Result:
    """Times are seconds for one operation. `loop` is what the calibration loop took meanwhile."""

    name: str
    samples: int
    mean: float
    stdev: float | None
    error: float | None
    worst: float
    loop: float
    times_real: float | None
    baseline: str | None
    allocations: int | None
    bytes: int | None
    facts: Facts


@define
class _Measurement:
    benchmark: Benchmark
    trial: Trial
    samples: list[float] = field(factory=list)
    loops: list[float] = field(factory=list)
    worst: float = 0.0
    facts: defaultdict[str, list[float]] = field(factory=lambda: defaultdict(list))

    def sample(self) -> None:
        gc.collect()
        self.loops.append(_calibration())
        times, deadline = list[float](), perf_counter() + _SAMPLE_SECONDS
        while not times or perf_counter() < deadline:
            self.trial.prepare()
            began = perf_counter()
            self.trial.operate()
            times.append(perf_counter() - began)
            facts = self.trial.check()
        self.loops.append(_calibration())
        self.samples.append(fmean(times))
        self.worst = max(self.worst, *times)
        for name, value in facts.items():
            self.facts[name].append(value)

    def result(self, counted: tuple[int, int] | None) -> Result:
        benchmark, mean, loop = self.benchmark, fmean(self.samples), fmean(self.loops)
        return Result(
            benchmark.name,
            len(self.samples),
            mean,
            stdev=stdev(self.samples) if len(self.samples) > 1 else None,
            error=error_of(self.samples),
            worst=self.worst,
            loop=loop,
            times_real=benchmark.real_seconds and benchmark.real_seconds * loop / REFERENCE_LOOP / mean,
            baseline=benchmark.baseline,
            allocations=counted[0] if counted else None,
            bytes=counted[1] if counted else None,
            facts={
                name: max(values) if name.startswith("max_") else fmean(values) for name, values in self.facts.items()
            },
        )


def _calibration() -> float:
    return _LOOP_SHARE * timeit(
        f"for i in range({2_000_000 // _LOOP_SHARE}): t[i & 4095] = (i, i * 3)", "t = {}", number=1
    )


def families(benchmarks: Sequence[Benchmark]) -> list[list[Benchmark]]:
    """Each benchmark together with its baselines."""
    family_of: dict[str | None, list[Benchmark]] = {}
    for benchmark in benchmarks:
        family = family_of[benchmark.name] = family_of.get(benchmark.baseline, [])
        family.append(benchmark)
    return list({id(family): family for family in family_of.values()}.values())


def measure(
    family: Sequence[Benchmark], samples: int | None, allocations: bool, report: Callable[[str], object]
) -> Iterator[Result]:
    """The first sample of each is a warm-up, and is thrown away."""
    report(f"{family[0].name}: warming up")
    warm = [_Measurement(benchmark, benchmark.start()) for benchmark in family]
    for each in warm:
        each.sample()
    measurements = [_Measurement(each.benchmark, each.trial) for each in warm]
    count = samples or family[0].samples
    for number in range(count):
        for each in measurements:
            report(f"{each.benchmark.name}: sample {number + 1} of {count}")
            each.sample()
    for each in measurements:
        report(f"{each.benchmark.name}: counting allocations")
        yield each.result(count_allocations(each.trial) if allocations and each.benchmark.traced else None)


def change(old: tuple[float, float | None], new: tuple[float, float | None]) -> float | None:
    """Of two means with their errors: the new over the old, or None unless their intervals lie apart."""
    if old[1] is None or new[1] is None or abs(new[0] - old[0]) <= old[1] + new[1]:
        return None
    return new[0] / old[0]
