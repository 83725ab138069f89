"""The columns in which `run`, `diff` and the Stats tab show the figures of queues."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from yksched.results import Certainty, LostWork, Outcome, QueueResult, Result, Wait
from ykui.text import brief, span, three_digits

NOTHING = "-"
MOST_QUEUES = 20  # A summary shows no more than these, unless it is asked for all.


class Column(NamedTuple):
    """One column of a table that has a row for each queue."""

    heading: str
    cell: Callable[[QueueResult], str]


def wait_text(wait: Wait | None) -> str:
    """Such as "7m". It is "7m+" if pods are still waiting, and "never" if they will not start."""
    if wait is None:
        return NOTHING
    if wait.certainty is Certainty.NEVER:
        return "never"
    if wait.certainty is Certainty.AT_LEAST:
        return f"{span(wait.ms)}+"
    return span(wait.ms)


def length_text(ms: float) -> str:
    """The text of a wait in milliseconds. An infinite wait is that of a pod that never starts."""
    if math.isinf(ms):
        return "never"
    return span(round(ms))


def lost_work_text(lost: LostWork) -> str:
    """What pods had done when preemption or a lost node ended them, such as "36 core-hours, 9 GPU-hours"."""
    if not lost.pods:
        return NOTHING
    text = f"{three_digits(lost.core_hours)} core-hours"
    if lost.gpu_hours:
        text += f", {three_digits(lost.gpu_hours)} GPU-hours"
    return text


def _usage_text(usage: Mapping[str, float]) -> str:
    if not any(usage.values()):
        return NOTHING
    return brief(usage)


def _time_text(ms: int | None) -> str:
    if ms is None:
        return NOTHING
    return span(ms)


def _wait_column(heading: str, figure: str) -> Column:
    """`figure` is the name of a field of `Waits`."""

    def cell(queue: QueueResult) -> str:
        if queue.waits is None:
            return NOTHING
        return wait_text(getattr(queue.waits, figure))

    return Column(heading, cell)


STARTED = Column("started", lambda queue: f"{queue.started:,}")
WAITING = Column("waiting", lambda queue: f"{queue.waiting:,}")
MEDIAN = _wait_column("median wait", "median")
P95 = _wait_column("95th", "p95")
P99 = _wait_column("99th", "p99")
LONGEST = _wait_column("longest", "longest")
# These two show when a pod of the queue last ended. FINISHED shows no time while the queue still has a pod.
FINISHED = Column("finished", lambda queue: _time_text(queue.finished_ms))
LAST_END = Column("last end", lambda queue: _time_text(queue.last_end_ms))
MEAN_USAGE = Column("mean usage", lambda queue: _usage_text(queue.mean_usage))
PEAK_USAGE = Column("peak usage", lambda queue: _usage_text(queue.peak_usage))
PREEMPTED = Column("preempted", lambda queue: f"{queue.preempted:,}")
LOST_WORK = Column("lost work", lambda queue: lost_work_text(queue.lost))

WAIT_COLUMNS = (STARTED, WAITING, MEDIAN, P95, P99, LONGEST, FINISHED)
USAGE_COLUMNS = (MEAN_USAGE, PEAK_USAGE, PREEMPTED, LOST_WORK)
TRACE_COLUMNS = (STARTED, PREEMPTED, LAST_END)  # All that a trace alone can tell.


def headings(columns: Sequence[Column]) -> tuple[str, ...]:
    return tuple(column.heading for column in columns)


def cells(queue: QueueResult, columns: Sequence[Column]) -> tuple[str, ...]:
    return tuple(column.cell(queue) for column in columns)


def queue_rows(result: Result, paths: Iterable[str], columns: Sequence[Column]) -> Iterator[tuple[str, ...]]:
    """A row for each of these queues: its path, and then its cells."""
    for path in paths:
        yield path, *cells(result.queues[path], columns)


def worst_queues(result: Result) -> list[str]:
    """The paths of the queues with the worst results, the worst first. There are at most MOST_QUEUES."""
    paths = sorted(result.queues, key=lambda path: _trouble(result.queues[path]), reverse=True)
    return paths[:MOST_QUEUES]


def _trouble(queue: QueueResult) -> tuple[float, ...]:
    """A sort key. Apps that failed or never started count most. Then come stuck pods, long waits and lost work.

    A stuck pod is one that is known never to start.
    """
    ruined_apps = queue.outcomes.get(Outcome.FAILED, 0) + queue.outcomes.get(Outcome.NEVER_STARTED, 0)
    p95 = 0.0
    if queue.waits:
        p95 = queue.waits.p95.length
    return ruined_apps, queue.stuck, p95, queue.lost.core_hours
