"""Writes the CSV of `ykui run --series`: the usage, the pods and the oldest wait of each leaf over time."""

import csv
import heapq
import io
from collections.abc import Iterator
from pathlib import Path

from yksched.files import OutputKind, replacing
from yksched.results import NOBODY_WAITS, QueueSeries, Series
from yksched.units import MINUTE
from ykui.text import ordered

# How ykui recognises a table that it wrote, which it may replace.
SERIES_FILE = OutputKind("a table of series from ykui", lambda beginning: beginning.startswith(b"t_ms,queue,"))
_MOST_EXTRA_ROWS = 1000  # About this many rows may be added to each queue for times at which nothing changed.
_BEGINS_A_FORMULA = ("=", "+", "-", "@")


def write_series(path: Path, series: Series) -> None:
    """One row for each leaf and each time at which it changed. Raises InputError."""
    resources = ordered(series.resources())
    rows = [_rows_of(series, leaf, resources) for leaf in series.leaves()]
    with replacing(path) as stream:
        text = io.TextIOWrapper(stream, encoding="utf-8", newline="")
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(["t_ms", "queue", *map(_as_text, resources), "running", "pending", "oldest_wait_ms"])
        writer.writerows(heapq.merge(*rows, key=lambda row: int(row[0])))
        text.detach()  # This flushes it, and leaves the stream open.


def _as_text(name: str) -> str:
    """Put a quote before a name that a spreadsheet would treat as a formula."""
    if name.startswith(_BEGINS_A_FORMULA):
        return f"'{name}"
    return name


def _rows_of(series: Series, leaf: str, resources: list[str]) -> Iterator[list[int | str]]:
    queue = series.queues[leaf]
    usage = [queue.usage.of(resource) for resource in resources]
    for time in _times_of(queue, series.end):
        since = queue.waiting_since.at(time)
        oldest_wait = 0 if since == NOBODY_WAITS else time - since
        amounts = [steps.at(time) for steps in usage]
        yield [time, leaf, *amounts, queue.running.at(time), queue.pending.at(time), oldest_wait]


def _times_of(queue: QueueSeries, end: int) -> list[int]:
    """The times of a queue's rows: the start, the end, and each change.

    A wait grows while nothing changes, so there is also a row each minute while any pod waits.
    In a very long run, these extra rows are further apart.
    """
    times = {0, end}
    for steps in (*queue.usage.values(), queue.running, queue.pending, queue.waiting_since):
        times.update(steps.times)
    interval = max(MINUTE, end // _MOST_EXTRA_ROWS)
    times.update(time for time in range(0, end, interval) if queue.pending.at(time))
    return sorted(time for time in times if time <= end)
