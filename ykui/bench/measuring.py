"""Times benchmarks for `ykui bench`, and gives a `Result` for each."""

import gc
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import fmean, stdev
from tempfile import TemporaryDirectory
from time import perf_counter

from attrs import define, evolve, field, frozen

from ykui.bench.operations import Facts, Operation
from ykui.bench.suite import Benchmark

# WAS bench.interval
# The 99.9% confidence interval of a mean. It is computed as JMH, the Java benchmark tool, computes it.
#
# `ykui bench` shows it beside each time, and uses it to tell a real change from chance.

_CONFIDENCE = 0.999
_HALVINGS = 60  # A float has 53 bits of precision, so more would change nothing.


@frozen
class Estimate:
    """A mean time in seconds. `error` is half the width of its interval, if there were enough samples for one."""

    mean: float
    error: float | None

    def differs_from(self, other: "Estimate") -> bool:
        """Whether the two intervals do not overlap. Only then does `ykui bench` report a change as real."""
        if self.error is None or other.error is None:
            return False
        return abs(self.mean - other.mean) > self.error + other.error


def error_of(samples: Sequence[float]) -> float | None:
    """Half the width of the interval. Like JMH, it gives none for fewer than three samples."""
    count = len(samples)
    if count < 3:
        return None
    return t_quantile(count - 1) * stdev(samples) / math.sqrt(count)


def t_quantile(freedom: int) -> float:
    """The number x for which Student's t lies between -x and x with a probability of 99.9%.

    `freedom` is the number of degrees of freedom.
    x is √freedom · tan(angle) for an angle between 0 and π/2. The angle is found by halving that range.
    """
    low = 0.0
    high = math.pi / 2
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        if _chance_within(middle, freedom) < _CONFIDENCE:
            low = middle
        else:
            high = middle
    return math.sqrt(freedom) * math.tan(low)


def _chance_within(angle: float, freedom: int) -> float:
    """The chance that |t| < √freedom · tan(angle). For whole degrees of freedom it is a finite series."""
    first_power = freedom % 2
    cosine = math.cos(angle)
    term = cosine**first_power
    series = 0.0
    for power in range(first_power, freedom - 1, 2):
        series += term
        term *= cosine * cosine * (power + 1) / (power + 2)
    if freedom % 2 == 0:
        return math.sin(angle) * series
    return (angle + math.sin(angle) * series) * 2 / math.pi


# WAS bench.allocations
# Counts how much memory one operation of a benchmark asks for, for the table of `ykui bench`.
#
# Here an allocation is one of memory, and not of a pod. The library memray counts them, in an extra untimed run.
# An `Operation` does its work in `operate`. `prepare` sets that work up, and `check` makes sure that it was done right.


@frozen
class Allocations:
    """`count` is the number of requests for memory, and `bytes` is the sum of their sizes."""

    count: int
    bytes: int


def count_allocations(operation: Operation) -> Allocations | None:
    """Run the operation once, and count. Returns None if memray is not installed."""
    try:
        import memray
    except ImportError:
        return None
    # memray also records each time that memory is freed. Those records are not counted.
    frees = {memray.AllocatorType.FREE, memray.AllocatorType.PYMALLOC_FREE, memray.AllocatorType.MUNMAP}
    with TemporaryDirectory() as folder:
        capture = Path(folder, "capture.bin")
        operation.prepare()
        with memray.Tracker(capture, trace_python_allocators=True):
            operation.operate()
        operation.check()
        with memray.FileReader(capture) as reader:
            sizes = [record.size for record in reader.get_allocation_records() if record.allocator not in frees]
    return Allocations(count=len(sizes), bytes=sum(sizes))


# WAS bench.measuring
# Times benchmarks for `ykui bench`, and gives a `Result` for each.
#
# Benchmarks that are compared with each other take turns, because the speed of a shared machine drifts.

_SAMPLE_SECONDS = 0.03  # A sample repeats the operation for at least this time, and is the mean of those times.

# A function that is called with a text about the present work, for the progress bar.
Report = Callable[[str], None]


@frozen
class Result:
    """What was measured of one benchmark. Times are in seconds, for one operation."""

    name: str
    samples: int
    mean: float
    stdev: float | None
    error: float | None  # Half the width of the confidence interval of the mean.
    worst: float
    baseline: str | None  # The name of the benchmark that this one is compared with.
    facts: Facts  # Other figures, by name, such as the number of pods placed.
    allocations: int | None = None  # Requests for memory. This and `bytes` are None if they were not counted.
    bytes: int | None = None

    @property
    def estimate(self) -> Estimate:
        return Estimate(self.mean, self.error)


@define
class _Measurement:
    """The samples of one benchmark so far."""

    benchmark: Benchmark
    operation: Operation
    samples: list[float] = field(factory=list)
    worst: float = 0.0  # The longest time of a single operation.
    facts: defaultdict[str, list[float]] = field(factory=lambda: defaultdict(list))

    def take_sample(self) -> None:
        gc.collect()  # Old garbage is collected now, so that it is not collected during the timing.
        times: list[float] = []
        deadline = perf_counter() + _SAMPLE_SECONDS
        while not times or perf_counter() < deadline:
            seconds, facts = time_once(self.operation)
            times.append(seconds)
        self.samples.append(fmean(times))
        self.worst = max(self.worst, *times)
        for name, value in facts.items():  # Only the facts of the sample's last operation are kept.
            self.facts[name].append(value)

    def result(self) -> Result:
        deviation = None
        if len(self.samples) > 1:
            deviation = stdev(self.samples)
        return Result(
            name=self.benchmark.name,
            samples=len(self.samples),
            mean=fmean(self.samples),
            stdev=deviation,
            error=error_of(self.samples),
            worst=self.worst,
            baseline=self.benchmark.baseline,
            facts={name: _summed_up(name, values) for name, values in self.facts.items()},
        )


def time_once(operation: Operation) -> tuple[float, Facts]:
    """The seconds that one operation took, and what its check found."""
    operation.prepare()
    began = perf_counter()
    operation.operate()
    seconds = perf_counter() - began
    return seconds, operation.check()


def _summed_up(fact: str, values: list[float]) -> float:
    """One value for a fact over all samples: the largest if its name begins with "max_", and otherwise the mean."""
    if fact.startswith("max_"):
        return max(values)
    return fmean(values)


def families(benchmarks: Sequence[Benchmark]) -> list[list[Benchmark]]:
    """Sorts benchmarks into groups, so that each is with its baseline. A baseline must come earlier in the list."""
    groups: list[list[Benchmark]] = []
    group_of: dict[str, list[Benchmark]] = {}
    for benchmark in benchmarks:
        if benchmark.baseline in group_of:
            group = group_of[benchmark.baseline]
        else:
            group = []
            groups.append(group)
        group.append(benchmark)
        group_of[benchmark.name] = group
    return groups


def measure(family: Sequence[Benchmark], samples: int | None, allocations: bool, report: Report) -> Iterator[Result]:
    """Time one group from `families`. Its benchmarks take turns, with one sample in each turn.

    If `samples` is None, the first benchmark's number of samples is used for all.
    With `allocations`, the requests for memory are counted afterwards.
    """
    measurements = []
    for benchmark in family:
        report(f"{benchmark.name}: warming up")
        measurements.append(_Measurement(benchmark, _warmed_up(benchmark)))
    count = samples or family[0].samples
    for number in range(1, count + 1):
        for measurement in measurements:
            report(f"{measurement.benchmark.name}: sample {number} of {count}")
            measurement.take_sample()
    for measurement in measurements:
        result = measurement.result()
        if allocations and measurement.benchmark.counts_allocations:
            report(f"{result.name}: counting allocations")
            result = _with_allocations(result, measurement.operation)
        yield result


def _warmed_up(benchmark: Benchmark) -> Operation:
    """The benchmark's operation, after one sample that is thrown away. The first sample is slow, as it fills caches."""
    operation = benchmark.start()
    _Measurement(benchmark, operation).take_sample()
    return operation


def _with_allocations(result: Result, operation: Operation) -> Result:
    counted = count_allocations(operation)
    if counted is None:
        return result
    return evolve(result, allocations=counted.count, bytes=counted.bytes)
