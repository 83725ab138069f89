"""YuniKorn's counters, and the rates between two readings of them."""

import math

from attrs import frozen
from prometheus_client.parser import text_string_to_metric_families

_PREFIX = "yunikorn_scheduler_"
_STARTED = "process_start_time_seconds"


@frozen
class Counters:
    """None is not exported. `at` is in seconds, on this machine's steady clock."""

    at: float
    started: float | None = None
    cycles: float | None = None
    cycle_seconds: float | None = None
    allocations: float | None = None
    # These two start from 0 in every cycle, so they are the last cycle's.
    apps_tried: float | None = None
    nodes_tried: float | None = None


@frozen
class Rates:
    cycles: float | None = None  # A second.
    cycle_ns: float | None = None
    allocations: float | None = None  # A second.


def read_counters(text: str, at: float) -> Counters:
    """Raises ValueError. The histograms are named for milliseconds, and hold seconds."""
    wanted = "\n".join(line for line in text.splitlines() if line.startswith((_PREFIX, _STARTED)))
    found = {
        (sample.name.removeprefix(_PREFIX).removesuffix("_total"), sample.labels.get("state")): sample.value
        for family in text_string_to_metric_families(wanted)
        for sample in family.samples
        if math.isfinite(sample.value)
    }
    cycle = "scheduling_cycle_milliseconds"
    cycle = cycle if (f"{cycle}_count", None) in found else "scheduling_latency_milliseconds"  # Before 1.7.
    has_counters = (f"{cycle}_count", None) in found
    return Counters(
        at,
        started=found.get((_STARTED, None)),
        cycles=found.get((f"{cycle}_count", None)),
        cycle_seconds=found.get((f"{cycle}_sum", None)),
        # A labelled counter appears only once it has counted something.
        allocations=found.get(("container_allocation_attempt", "allocated"), 0 if has_counters else None),
        apps_tried=found.get(("tryapplication_count", None)),
        nodes_tried=found.get(("trynode_count", None)),
    )


def rates_between(old: Counters, new: Counters) -> Rates:
    """After a restart a counter has started again from 0, so all of its value is new."""
    pairs = (old.cycles, new.cycles), (old.cycle_seconds, new.cycle_seconds), (old.allocations, new.allocations)
    fell = any(before is not None and after is not None and after < before for before, after in pairs)
    restarted = fell or abs((new.started or 0) - (old.started or 0)) > 2
    cycles, spent, allocations = (
        None if before is None or after is None else after if restarted else after - before for before, after in pairs
    )
    seconds = new.at - old.at
    return Rates(
        None if cycles is None or seconds <= 0 else cycles / seconds,
        spent * 1e9 / cycles if cycles and spent is not None else None,
        None if allocations is None or seconds <= 0 else allocations / seconds,
    )
