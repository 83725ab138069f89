"""The counters in YuniKorn's Prometheus metrics, and the rates between two readings of them."""

import math
from collections.abc import Mapping
from enum import Enum

from attrs import field, frozen

_PREFIX = "yunikorn_scheduler_"
_STARTED = "process_start_time_seconds"
# All histograms are named for milliseconds, but hold seconds.
_ALL_CYCLES = "scheduling_cycle_milliseconds"
_CYCLES_WITH_A_RESULT = "scheduling_latency_milliseconds"
_START_TIME_SLACK = 2  # The seconds by which one process's start time can differ between readings.


class Step(Enum):
    """A part of the cycle that YuniKorn times, with the sums that hold its time. No step is inside another.

    `trynode_latency` is of no use here, since it times only the node that takes the pod.
    """

    # It sorts no nodes, despite the name. Once a second, the search for pods that need a new node also sorts.
    SORTING = ("node_sorting_latency_milliseconds_sum/queue", "node_sorting_latency_milliseconds_sum/app")
    # `tryNodes`, whether or not it finds one. Walks for reserved pods and placeholders' swaps are not timed.
    NODE_WALKS = ("trynode_evaluation_milliseconds_sum",)
    # `TryPreemption`, once the pod has met the preconditions.
    PREEMPTION = ("trypreemption_latency_milliseconds_sum",)


@frozen
class Tried:
    """The counts of upstream's pull request 1041.

    Each cycle deletes them, and only one with a result sets them again, so most readings lack them.
    """

    apps: float | None  # In the winning app's queue, up to that app. None for a reserved pod or a placeholder's swap.
    nodes: float | None  # For the winning app alone.


@frozen
class Counters:
    """One reading. None means that YuniKorn does not export the figure."""

    at: float  # In seconds, on this machine's monotonic clock.
    started: float | None = None  # When YuniKorn's process started, in seconds since 1970.
    # Totals since then.
    cycles: float | None = None
    cycle_seconds: float | None = None
    allocations: float | None = None
    step_seconds: Mapping[Step, float] = field(factory=dict)
    tried: Tried | None = None
    only_cycles_with_a_result: bool = False  # As YuniKorn 1.6 counts them.


@frozen
class Rates:
    cycles: float | None = None  # Per second, as are the allocations.
    cycle_ns: float | None = None  # The mean time of a cycle.
    allocations: float | None = None
    step_load: Mapping[Step, float] = field(factory=dict)  # The seconds that each step took, per second.
    step_shares: Mapping[Step, float] = field(factory=dict)  # Of the time of all cycles, if that is known.


def read_counters(text: str, at: float) -> Counters:
    """Reads the reply to /ws/v1/metrics. Raises ValueError if it cannot be parsed."""
    values = _values(text)
    only_with_a_result = f"{_ALL_CYCLES}_count" not in values and f"{_CYCLES_WITH_A_RESULT}_count" in values
    histogram = _CYCLES_WITH_A_RESULT if only_with_a_result else _ALL_CYCLES
    cycles = values.get(f"{histogram}_count")
    tried = Tried(values.get("tryapplication_count"), values.get("trynode_count"))
    return Counters(
        at,
        started=values.get(_STARTED),
        cycles=cycles,
        cycle_seconds=values.get(f"{histogram}_sum"),
        # A counter with labels appears only when it has counted something.
        allocations=values.get("container_allocation_attempt/allocated", None if cycles is None else 0),
        step_seconds=_step_seconds(values),
        tried=None if tried == Tried(None, None) else tried,
        only_cycles_with_a_result=only_with_a_result,
    )


def _step_seconds(values: Mapping[str, float]) -> dict[Step, float]:
    seconds = {step: sum(values.get(key, 0) for key in step.value) for step in Step if values.keys() & step.value}
    return {Step.SORTING: 0, **seconds} if seconds else {}  # Its histogram has labels, so it appears late too.


def _values(text: str) -> dict[str, float]:
    """By name, without the prefix and "_total". A figure with a `state` or a `level` is under name/label."""
    from prometheus_client.parser import text_string_to_metric_families  # It is slow to import.

    wanted_lines = [line for line in text.splitlines() if line.startswith((_PREFIX, _STARTED))]
    values = {}
    for family in text_string_to_metric_families("\n".join(wanted_lines)):
        for sample in family.samples:
            name = sample.name.removeprefix(_PREFIX).removesuffix("_total")
            label = sample.labels.get("state") or sample.labels.get("level")
            key = f"{name}/{label}" if label else name
            if math.isfinite(sample.value):
                values[key] = sample.value
    return values


def rates_between(old: Counters, new: Counters) -> Rates:
    if _has_restarted(old, new):
        old = Counters(old.at, cycles=0, cycle_seconds=0, allocations=0)
    seconds = new.at - old.at
    cycles, cycle_seconds, allocations = _growths(old, new)
    cycle_ns = cycle_seconds * 1e9 / cycles if cycles and cycle_seconds is not None else None
    spent = {step: max(0.0, total - old.step_seconds.get(step, 0)) for step, total in new.step_seconds.items()}
    return Rates(
        cycles=_per_second(cycles, seconds),
        cycle_ns=cycle_ns,
        allocations=_per_second(allocations, seconds),
        step_load={step: time / seconds for step, time in spent.items()} if seconds > 0 else {},
        step_shares={} if new.only_cycles_with_a_result else _shares(spent, cycle_seconds),
    )


def _shares(spent: Mapping[Step, float], cycle_seconds: float | None) -> dict[Step, float]:
    """The steps can add up to more than the cycles, since they are counted before their cycle has ended."""
    if not cycle_seconds:
        return {}
    whole = max(cycle_seconds, sum(spent.values()))
    return {step: time / whole for step, time in spent.items()}


def _has_restarted(old: Counters, new: Counters) -> bool:
    is_another_process = abs((new.started or 0) - (old.started or 0)) > _START_TIME_SLACK
    return is_another_process or any(growth is not None and growth < 0 for growth in _growths(old, new))


def _growths(old: Counters, new: Counters) -> list[float | None]:
    pairs = ((old.cycles, new.cycles), (old.cycle_seconds, new.cycle_seconds), (old.allocations, new.allocations))
    return [None if before is None or after is None else after - before for before, after in pairs]


def _per_second(count: float | None, seconds: float) -> float | None:
    return None if count is None or seconds <= 0 else count / seconds
