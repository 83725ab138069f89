"""What `ykui bench` prints: the rows of a table, and remarks below it."""

from collections.abc import Iterator, Mapping

from attrs import frozen

from ykui.bench.beside import Comparison
from ykui.bench.interval import Estimate
from ykui.bench.measuring import Result
from ykui.bench.operations import Facts
from ykui.wording.text import compact, machine_time, rounded, three_digits

HEADER = ("benchmark", "mean", "± 99.9%", "stdev", "rate", "apps/nodes", "allocs/op", "bytes/op")
LEGEND = "apps/nodes are the apps and the nodes tried in a mean cycle."
BESIDE_HEADER = ("command", "this ykui", "the other", "times as fast", "range", "× real")
BESIDE_LEGEND = (
    "Times are medians of whole commands. The range is that of the single turns. "
    "× real compares this ykui with the real scheduler. It is given only beside ykui 0.1.0, which was timed beside it."
)
NOT_MEASURED = "not measured"
_NOTHING = "-"


@frozen
class Rate:
    """A speed, such as 500 pods per second. `unit` is "pods" or "cycles"."""

    per_second: float
    unit: str


def rate(result: Result) -> Rate | None:
    """Pods placed per second for a whole run, or cycles per second for a single cycle. None for other benchmarks."""
    if "pods" in result.facts:
        return Rate(result.facts["pods"] / result.mean, "pods")
    if "apps_tried" in result.facts:
        return Rate(1 / result.mean, "cycles")
    return None


def row(result: Result) -> list[str]:
    """The cells under HEADER."""
    times = [_time(result.mean), _time(result.error), _time(result.stdev)]
    return [result.name, *times, _rate_cell(result), _tried_cell(result), *_allocation_cells(result)]


def _time(seconds: float | None) -> str:
    return _NOTHING if seconds is None else machine_time(seconds * 1e9)


def _rate_cell(result: Result) -> str:
    speed = rate(result)
    return f"{speed.per_second:,.0f} {speed.unit}/s" if speed else _NOTHING


def _tried_cell(result: Result) -> str:
    if "apps_tried" not in result.facts:
        return _NOTHING
    return f"{_mean_count(result.facts['apps_tried'])}/{_mean_count(result.facts['nodes_tried'])}"


def _mean_count(count: float) -> str:
    return f"{count:,.0f}" if count >= 10 else f"{count:.2g}"


def _allocation_cells(result: Result) -> list[str]:
    if result.allocations is None or result.bytes is None:
        return [NOT_MEASURED, NOT_MEASURED]
    return [compact(result.allocations), rounded("memory", result.bytes)]


def facts_sentence(facts: Facts) -> str:
    """What pytest-benchmark's own table does not show."""
    parts = []
    if "pods_per_second" in facts:
        parts.append(f"{facts['pods_per_second']:,.0f} pods/s")
    if "apps_tried" in facts:
        apps, nodes = _mean_count(facts["apps_tried"]), _mean_count(facts["nodes_tried"])
        parts.append(f"{apps} apps and {nodes} nodes tried in a mean cycle")
    if "allocations" in facts:
        parts.append(f"{compact(facts['allocations'])} allocations of {rounded('memory', facts['bytes'])}B in all")
    else:
        parts.append(f"allocations {NOT_MEASURED}")
    return "; ".join(parts)


def beside_row(comparison: Comparison) -> list[str]:
    """The cells under BESIDE_HEADER."""
    times_real = _NOTHING if comparison.times_real is None else three_digits(comparison.times_real)
    return [
        comparison.name,
        _time(comparison.seconds),
        _time(comparison.other_seconds),
        three_digits(comparison.times_as_fast),
        f"{three_digits(comparison.lowest)} to {three_digits(comparison.highest)}",
        times_real,
    ]


def remarks(result: Result, results: Mapping[str, Result], saved: Mapping[str, Estimate]) -> Iterator[str]:
    """What the table has no column for. `saved` has the times of --compare."""
    facts = result.facts
    if result.baseline and result.baseline in results:
        yield _against_baseline(result, results[result.baseline])
    if result.name.startswith("step-back"):
        yield f"the slowest took {_time(result.worst)}"
    if "key_seconds" in facts:
        yield f"a key is answered in {_time(facts['key_seconds'])}, at worst {_time(facts['max_key_seconds'])}"
    if "max_rss_bytes" in facts:
        yield f"process memory {rounded('memory', int(facts['max_rss_bytes']))}B"
    if "max_heap_bytes" in facts:
        yield f"peak heap {rounded('memory', int(facts['max_heap_bytes']))}B"
    if result.name in saved:
        yield _against_saved(result.estimate, saved[result.name])


def _against_baseline(result: Result, baseline: Result) -> str:
    remark = f"{result.mean / baseline.mean:.3g} times the time of {baseline.name}"
    if result.estimate.differs_from(baseline.estimate):
        return remark
    return f"{remark}, but the intervals overlap, so this may be chance"


def _against_saved(new: Estimate, saved: Estimate) -> str:
    if not new.differs_from(saved):
        return f"no real change from the saved {_time(saved.mean)}"
    change = new.mean / saved.mean - 1
    if change > 0:
        return f"really {change:.0%} slower than the saved {_time(saved.mean)}"
    return f"really {-change:.0%} faster than the saved {_time(saved.mean)}"
