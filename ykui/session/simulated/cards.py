"""The sparklines, from the cycle log up to where the run stands."""

from collections.abc import Sequence

from yksched.decisions import Op
from yksched.engine.cycle_log import OUTCOME_INDEX
from yksched.engine.history import History
from ykui.session.frames import Card
from ykui.text import compact, machine_time

_ALLOCATE = OUTCOME_INDEX[Op.ALLOCATE]


def cards(history: History, width: int, rows_per_bar: int) -> tuple[Card, ...]:
    """A value is the last cycle's, and its aside is of the stretch that the sparkline covers."""
    log, simulation = history.log, history.simulation
    stop = log.rows_until(simulation.cycle)
    size = max(1, min(rows_per_bar, stop // max(1, width)))
    start = max(0, -(-stop // size) - width) * size  # Bars keep their rows as the window moves on.
    apps, nodes, spent, runs, outcomes, running = (
        log.column(name, start, stop)
        for name in ("apps_tried", "nodes_tried", "total_ns", "runs", "outcome_index", "running")
    )
    bars = [slice(first, first + size) for first in range(0, stop - start, size)]

    def means(values: Sequence[int]) -> tuple[float, ...]:
        return tuple(sum(values[bar]) / len(values[bar]) for bar in bars)

    def tried(title: str, values: Sequence[int]) -> Card:
        return (
            Card(title, f"{values[-1]:,}", f"max {compact(max(values))}", means(values)) if stop else Card(title, "-")
        )

    def rate(rows: slice) -> float:
        return outcomes[rows].count(_ALLOCATE) * 1e9 / max(1, sum(spent[rows]))

    times = [total // count for total, count in zip(spent, runs, strict=True)]
    slowest = f"p99 {machine_time(sorted(times)[len(times) * 99 // 100])}" if times else ""
    speed = f"{rate(slice(None)):,.0f} pods/s" if stop else "-"
    pods = f"{compact(simulation.workload.running)} run", f"{compact(simulation.pending)} wait"
    return (
        tried("apps tried", apps),
        tried("nodes tried", nodes),
        Card("ykui cycle time", machine_time(times[-1]) if times else "-", slowest, means(times), "ykui cycle"),
        Card("ykui throughput", speed, "", tuple(map(rate, bars)), "ykui speed"),
        Card("allocations", *pods, means(running)),
    )
