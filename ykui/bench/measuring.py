"""Times benchmarks. Those that are compared take turns, because the speed of a shared machine drifts."""

import gc
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import fmean, stdev
from tempfile import TemporaryDirectory
from time import perf_counter

from attrs import define, evolve, field, frozen

from ykui.bench.interval import Estimate, error_of
from ykui.bench.operations import Facts, Operation
from ykui.bench.suite import Benchmark

_SAMPLE_SECONDS = 0.03  # A sample repeats the operation for at least this time, and is the mean of those times.

Report = Callable[[str], None]  # Tells the progress bar what is being done.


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
        gc.collect()  # Now, and not during the timing.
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
        return Result(
            name=self.benchmark.name,
            samples=len(self.samples),
            mean=fmean(self.samples),
            stdev=stdev(self.samples) if len(self.samples) > 1 else None,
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
    return max(values) if fact.startswith("max_") else fmean(values)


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


@frozen
class Allocations:
    """`count` is the number of requests for memory, and `bytes` is the sum of their sizes."""

    count: int
    bytes: int


def count_allocations(operation: Operation) -> Allocations | None:
    """Counts requests for memory in an untimed run. None if memray is not installed."""
    try:
        import memray
    except ImportError:
        return None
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
