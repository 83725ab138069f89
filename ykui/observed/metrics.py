"""YuniKorn's counters, and the rates between two readings of them.

`ykui attach` reads the counters from YuniKorn's Prometheus metrics in each poll, and shows the rates.
"""

import math

from attrs import frozen
from prometheus_client.parser import text_string_to_metric_families

_PREFIX = "yunikorn_scheduler_"
_STARTED = "process_start_time_seconds"
# These two histograms are named for milliseconds, but hold seconds.
_ALL_CYCLES = "scheduling_cycle_milliseconds"
_CYCLES_WITH_A_RESULT = "scheduling_latency_milliseconds"
# The start time of one process can differ by this number of seconds between readings.
_START_TIME_SLACK = 2


@frozen
class Counters:
    """One reading of the metrics. None means that YuniKorn does not export the figure.

    `at` is the time of the reading, in seconds on this machine's monotonic clock.
    `cycles`, `cycle_seconds` (the time spent in cycles) and `allocations` are totals since YuniKorn started.
    """

    at: float
    started: float | None = None  # When YuniKorn's process started, in seconds since 1970.
    cycles: float | None = None
    cycle_seconds: float | None = None
    allocations: float | None = None
    # YuniKorn resets these two in every cycle, so they describe only the last cycle.
    apps_tried: float | None = None
    nodes_tried: float | None = None
    # YuniKorn 1.6 counts only the cycles that have a result.
    only_cycles_with_a_result: bool = False


@frozen
class Rates:
    """Cycles and allocations are per second. `cycle_ns` is the mean time of a cycle, in nanoseconds."""

    cycles: float | None = None
    cycle_ns: float | None = None
    allocations: float | None = None


def read_counters(text: str, at: float) -> Counters:
    """Read the reply to /ws/v1/metrics, which came at the time `at`. Raises ValueError if it cannot be parsed."""
    values = _values(text)
    cycle = _ALL_CYCLES
    if f"{_ALL_CYCLES}_count" not in values and f"{_CYCLES_WITH_A_RESULT}_count" in values:
        cycle = _CYCLES_WITH_A_RESULT
    cycles = values.get(f"{cycle}_count")
    allocations = values.get("container_allocation_attempt/allocated")
    if allocations is None and cycles is not None:
        allocations = 0  # A counter with labels appears only when it has counted something.
    return Counters(
        at,
        started=values.get(_STARTED),
        cycles=cycles,
        cycle_seconds=values.get(f"{cycle}_sum"),
        allocations=allocations,
        apps_tried=values.get("tryapplication_count"),
        nodes_tried=values.get("trynode_count"),
        only_cycles_with_a_result=cycle == _CYCLES_WITH_A_RESULT,
    )


def _values(text: str) -> dict[str, float]:
    """The figures by their names, without the prefix and without "_total".

    A figure with the label `state` has the key "name/state".
    """
    wanted_lines = [line for line in text.splitlines() if line.startswith((_PREFIX, _STARTED))]
    values = {}
    for family in text_string_to_metric_families("\n".join(wanted_lines)):
        for sample in family.samples:
            name = sample.name.removeprefix(_PREFIX).removesuffix("_total")
            if "state" in sample.labels:
                name = f"{name}/{sample.labels['state']}"
            if math.isfinite(sample.value):
                values[name] = sample.value
    return values


def rates_between(old: Counters, new: Counters) -> Rates:
    if _has_restarted(old, new):  # Then each counter has started again from 0, so all of its value is new.
        old = Counters(old.at, cycles=0, cycle_seconds=0, allocations=0)
    seconds = new.at - old.at
    cycles = _growth(old.cycles, new.cycles)
    cycle_seconds = _growth(old.cycle_seconds, new.cycle_seconds)
    cycle_ns = None
    if cycles and cycle_seconds is not None:
        cycle_ns = cycle_seconds * 1e9 / cycles
    allocations = _growth(old.allocations, new.allocations)
    return Rates(_per_second(cycles, seconds), cycle_ns, _per_second(allocations, seconds))


def _has_restarted(old: Counters, new: Counters) -> bool:
    if abs((new.started or 0) - (old.started or 0)) > _START_TIME_SLACK:
        return True
    growths = (
        _growth(old.cycles, new.cycles),
        _growth(old.cycle_seconds, new.cycle_seconds),
        _growth(old.allocations, new.allocations),
    )
    return any(growth is not None and growth < 0 for growth in growths)


def _growth(old: float | None, new: float | None) -> float | None:
    if old is None or new is None:
        return None
    return new - old


def _per_second(count: float | None, seconds: float) -> float | None:
    if count is None or seconds <= 0:
        return None
    return count / seconds
