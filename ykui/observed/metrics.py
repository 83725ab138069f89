"""The counters in YuniKorn's Prometheus metrics, and the rates between two readings of them."""

import math

from attrs import frozen
from prometheus_client.parser import text_string_to_metric_families

_PREFIX = "yunikorn_scheduler_"
_STARTED = "process_start_time_seconds"
# These two histograms are named for milliseconds, but hold seconds.
_ALL_CYCLES = "scheduling_cycle_milliseconds"
_CYCLES_WITH_A_RESULT = "scheduling_latency_milliseconds"
_START_TIME_SLACK = 2  # The seconds by which one process's start time can differ between readings.


@frozen
class Counters:
    """One reading. None means that YuniKorn does not export the figure."""

    at: float  # In seconds, on this machine's monotonic clock.
    started: float | None = None  # When YuniKorn's process started, in seconds since 1970.
    # Totals since then.
    cycles: float | None = None
    cycle_seconds: float | None = None
    allocations: float | None = None
    # YuniKorn resets these two in every cycle.
    apps_tried: float | None = None
    nodes_tried: float | None = None
    only_cycles_with_a_result: bool = False  # As YuniKorn 1.6 counts them.


@frozen
class Rates:
    cycles: float | None = None  # Per second, as are the allocations.
    cycle_ns: float | None = None  # The mean time of a cycle.
    allocations: float | None = None


def read_counters(text: str, at: float) -> Counters:
    """Reads the reply to /ws/v1/metrics. Raises ValueError if it cannot be parsed."""
    values = _values(text)
    only_with_a_result = f"{_ALL_CYCLES}_count" not in values and f"{_CYCLES_WITH_A_RESULT}_count" in values
    histogram = _CYCLES_WITH_A_RESULT if only_with_a_result else _ALL_CYCLES
    cycles = values.get(f"{histogram}_count")
    return Counters(
        at,
        started=values.get(_STARTED),
        cycles=cycles,
        cycle_seconds=values.get(f"{histogram}_sum"),
        # A counter with labels appears only when it has counted something.
        allocations=values.get("container_allocation_attempt/allocated", None if cycles is None else 0),
        apps_tried=values.get("tryapplication_count"),
        nodes_tried=values.get("trynode_count"),
        only_cycles_with_a_result=only_with_a_result,
    )


def _values(text: str) -> dict[str, float]:
    """By name, without the prefix and "_total". A figure with the label `state` is under name/state."""
    wanted_lines = [line for line in text.splitlines() if line.startswith((_PREFIX, _STARTED))]
    values = {}
    for family in text_string_to_metric_families("\n".join(wanted_lines)):
        for sample in family.samples:
            name = sample.name.removeprefix(_PREFIX).removesuffix("_total")
            key = f"{name}/{sample.labels['state']}" if "state" in sample.labels else name
            if math.isfinite(sample.value):
                values[key] = sample.value
    return values


def rates_between(old: Counters, new: Counters) -> Rates:
    if _has_restarted(old, new):
        old = Counters(old.at, cycles=0, cycle_seconds=0, allocations=0)
    seconds = new.at - old.at
    cycles, cycle_seconds, allocations = _growths(old, new)
    cycle_ns = cycle_seconds * 1e9 / cycles if cycles and cycle_seconds is not None else None
    return Rates(_per_second(cycles, seconds), cycle_ns, _per_second(allocations, seconds))


def _has_restarted(old: Counters, new: Counters) -> bool:
    is_another_process = abs((new.started or 0) - (old.started or 0)) > _START_TIME_SLACK
    return is_another_process or any(growth is not None and growth < 0 for growth in _growths(old, new))


def _growths(old: Counters, new: Counters) -> list[float | None]:
    pairs = ((old.cycles, new.cycles), (old.cycle_seconds, new.cycle_seconds), (old.allocations, new.allocations))
    return [None if before is None or after is None else after - before for before, after in pairs]


def _per_second(count: float | None, seconds: float) -> float | None:
    return None if count is None or seconds <= 0 else count / seconds
