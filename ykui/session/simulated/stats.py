"""The figures of the stats page, from the start of a run to where it stands."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import StatisticsError, correlation

from yksched.decisions import Op
from ykui.run.wording import wait_cells
from ykui.session.frames import Scatter, Stats
from ykui.session.process import process_facts
from ykui.session.simulated.cursor import Cursor
from ykui.text import plural, rounded

_HEADER = ("queue", "allocated", "preempted", "median wait", "95th", "longest")
_LATEST_ROWS = 20_000
_POINTS = 1500


def stats(cursor: Cursor) -> Stats:
    history, simulation = cursor.history, cursor.history.simulation
    outcomes = Counter(decision.op for decision in history.decisions[: cursor.shown])
    stop = history.log.rows_until(simulation.cycle)
    spent, runs, apps, nodes = (
        history.log.column(name, max(0, stop - _LATEST_ROWS), stop)
        for name in ("total_ns", "runs", "apps_tried", "nodes_tried")
    )
    times = [total // count for total, count in zip(spent, runs, strict=True)]
    kept = rounded("memory", sum(len(each.data) for each in history.checkpoints))
    facts = (
        f"{plural(simulation.cycle, 'cycle')}, of which ykui skipped {simulation.skipped:,} as idle",
        f"{plural(len(history.checkpoints), 'checkpoint')} for going back, {kept}B",
        *process_facts(),
    )
    plots = _scatter("apps tried", apps, times), _scatter("nodes tried", nodes, times)
    return Stats(tuple(outcomes.most_common()), _HEADER, tuple(_queue_rows(cursor)), plots, facts)


def _queue_rows(cursor: Cursor) -> Iterator[tuple[str, ...]]:
    history = cursor.history
    counts: Counter[tuple[str | None, Op]] = Counter()
    waits: defaultdict[str, list[int]] = defaultdict(list)
    for decision, wait in zip(history.decisions[: cursor.shown], history.waits, strict=False):
        if decision.op is Op.ALLOCATE or decision.op is Op.PREEMPT:
            queue = cursor.owner(decision)[1] or ""
            counts[queue, decision.op] += 1
            waits[queue] += () if wait is None else (wait,)
    for queue, values in sorted(waits.items()):
        yield queue, f"{counts[queue, Op.ALLOCATE]:,}", f"{counts[queue, Op.PREEMPT]:,}", *wait_cells(values)


def _scatter(label: str, counts: Sequence[int], times: Sequence[int]) -> Scatter:
    try:
        strength = correlation(counts, times)
    except StatisticsError:  # Too few cycles, or a count that never varies.
        strength = None
    every = max(1, len(times) // _POINTS)
    return Scatter(label, tuple(zip(counts[::every], times[::every], strict=True)), strength)
