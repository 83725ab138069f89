"""Finds the times at which a breakpoint on a wait, or on a queue's count of pods, begins to hold.

No decision is made at those moments, so they are read from the series of the whole run. `Run` stops the cursor there.
"""

import math
from collections.abc import Iterator
from types import SimpleNamespace

from yksched.engine import CYCLE_INTERVAL
from yksched.results import QueueSeries, Series
from ykui.playback.breakpoints import Breakpoint, Names


def hit_times(point: Breakpoint, series: Series) -> list[int]:
    """The times of the hits, in rising order. Each is that of a cycle, since the cursor cannot stand between two."""
    if point.longest_wait is None:  # The breakpoint is on counts, such as "queue=root.ml pending>50".
        times = set(_times_of_counts(point, series))
    else:
        times = set(_times_of_long_waits(point, point.longest_wait, series))
    return sorted(times)


def _next_cycle(time: int) -> int:
    """The first multiple of the cycle interval at or after this time."""
    return math.ceil(max(0, time) / CYCLE_INTERVAL) * CYCLE_INTERVAL


def _times_of_long_waits(point: Breakpoint, longest: int, series: Series) -> Iterator[int]:
    """For each matching pod, the first moment at which it has waited for longer than `longest`, and still waits."""
    # Each is one pod's wait, which began at `since` and ended at `until`.
    for wait in series.waits:
        time = _next_cycle(wait.since + longest + 1)
        if time < wait.until and point.names_match(Names(pods=(wait.pod,), app=wait.app, queue=wait.queue)):
            yield time


def _times_of_counts(point: Breakpoint, series: Series) -> Iterator[int]:
    """The hits in each queue that matches the breakpoint's patterns. A queue's counts include the queues below it."""
    for path, queue in series.queues.items():
        if all(pattern.matches(path) for pattern in point.patterns):
            yield from map(_next_cycle, _times_when_it_begins_to_hold(point, queue))


def _times_when_it_begins_to_hold(point: Breakpoint, queue: QueueSeries) -> Iterator[int]:
    """The times at which the queue's counts meet all thresholds, when they did not just before."""
    held = False
    for time in sorted({0, *queue.pending.times, *queue.running.times}):
        counts = SimpleNamespace(pending=queue.pending.at(time), running=queue.running.at(time))
        holds = all(threshold.holds(counts) for threshold in point.thresholds)
        if holds and not held:
            yield time
        held = holds
