"""Serves what ykui knows of a running cluster as Prometheus metrics. docs/on-call.md lists them.

The cluster's figures are served only while they are current. Otherwise they are left out, since an old value or a zero
would look like good news.
"""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager

from attrs import frozen
from prometheus_client import CollectorRegistry, Metric, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from yksched.errors import InputError, Problem
from yksched.results.series import path_and_ancestors
from yksched.units import MILLICORES_PER_CORE, MINUTE, SECOND
from ykui.live.diagnosis import UNKNOWN_REASON, Diagnosis
from ykui.live.waiting import WaitingGroup, waiting_groups
from ykui.observed.snapshot import QueueState

_SECONDS_OF_GRACE = 90.0  # Beyond the interval. It covers slow polls, and the longer pauses after them.
_MOST_DYNAMIC_QUEUES = 100  # For each of the two ways to get a label.
_SECONDS_TO_KEEP_A_LABEL = 3600.0
_WAIT_WORTH_A_LABEL = MINUTE  # On a busy cluster, shorter waits would take up all the labels.


@frozen
class _Published:
    polled_at: float  # When its poll began.
    metrics: Sequence[Metric] | None  # None once a later poll has failed.


class Exporter(Collector):
    """One thread reports the polls, and others scrape. `interval` and `clock` are in seconds."""

    def __init__(self, interval: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._longest_age = interval + _SECONDS_OF_GRACE
        self._clock = clock
        self._published = _Published(clock(), None)
        self._failures = 0
        self._busy_queues = _LabelPool()
        self._waiting_queues = _LabelPool()

    def publish(self, diagnosis: Diagnosis, began: float) -> None:
        """`began` is the clock's time at the start of the poll."""
        if not diagnosis.knows_the_time:
            self.note_failure()
            return
        queues = diagnosis.snapshot.queues
        groups = waiting_groups(diagnosis, diagnosis.pending)
        labelled = self._labelled(queues, groups)
        missing = GaugeMetricFamily(
            "ykui_missing_parts", "Parts of the last poll, such as the config, that failed.", len(diagnosis.troubles)
        )
        amounts = _amount_metrics([queue for queue in queues.values() if queue.path in labelled])
        self._published = _Published(began, [missing, *_wait_metrics(groups, labelled, queues), *amounts])

    def note_failure(self) -> None:
        self._failures += 1
        self._published = _Published(self._published.polled_at, None)

    def collect(self) -> Iterator[Metric]:
        published = self._published
        age = self._clock() - published.polled_at
        current = published.metrics if age <= self._longest_age else None  # A poll that hangs reports no failure.
        yield GaugeMetricFamily("ykui_up", "1 if the cluster's figures are current, else 0.", current is not None)
        yield GaugeMetricFamily("ykui_poll_age_seconds", "Time since the last good poll began.", age)
        yield CounterMetricFamily("ykui_poll_failures", "Polls that failed.", self._failures)
        yield from current or ()

    @contextmanager
    def serving(self, host: str, port: int) -> Iterator[int]:
        """Gives the port that it listens on. Raises InputError if it cannot listen."""
        registry = CollectorRegistry()
        registry.register(self)
        try:
            server, _ = start_http_server(port, host, registry)
        except (OSError, UnicodeError) as error:  # The second is for a malformed host name.
            cause = error.strerror if isinstance(error, OSError) else "that is no host name"
            raise InputError(Problem("--metrics", f"cannot listen on port {port} of {host}: {cause}")) from None
        try:
            yield server.server_port
        finally:
            server.shutdown()
            server.server_close()

    def _labelled(self, queues: Mapping[str, QueueState], groups: Sequence[WaitingGroup]) -> set[str]:
        """The queues that go by their own name: those of the config, and a limited number of dynamic ones."""
        configured = {path for path, queue in queues.items() if queue.managed}
        busy = (path for path, queue in queues.items() if any(queue.usage.values()))
        waiting = (group.queue for group in groups if group.longest_ms >= _WAIT_WORTH_A_LABEL)
        now = self._clock()
        return {
            *configured,
            *self._busy_queues.admit((path for path in busy if path not in configured), now),
            *self._waiting_queues.admit((path for path in waiting if path not in configured), now),
        }


class _LabelPool:
    """A queue keeps its place long after it last needed it. That limits new series over time, not only in a scrape."""

    def __init__(self) -> None:
        self._needed_at: dict[str, float] = {}

    def admit(self, paths: Iterable[str], now: float) -> Set[str]:
        """Gives free places to the first of these queues, and returns all that have one."""
        self._needed_at = {path: at for path, at in self._needed_at.items() if now - at < _SECONDS_TO_KEEP_A_LABEL}
        for path in paths:
            if path in self._needed_at or len(self._needed_at) < _MOST_DYNAMIC_QUEUES:
                self._needed_at[path] = now
        return self._needed_at.keys()


def _wait_metrics(groups: Iterable[WaitingGroup], labelled: Set[str], queues: Mapping[str, QueueState]) -> list[Metric]:
    # This series is always there, so that a sum is 0 when no pod waits, and is missing only when ykui cannot tell.
    pods = Counter({("root", UNKNOWN_REASON): 0})
    longest_ms = pods.copy()
    for group in groups:
        key = (group.queue if group.queue in labelled else _shared_label(group.queue, queues), group.reason)
        pods[key] += group.pods
        longest_ms[key] = max(longest_ms[key], group.longest_ms)
    longest = {key: ms / SECOND for key, ms in longest_ms.items()}
    return [
        _by_queue("ykui_waiting_pods", "Pods that wait in a leaf queue.", "reason", pods),
        _by_queue(
            "ykui_longest_wait_seconds", "How long the oldest of the waiting pods has waited.", "reason", longest
        ),
    ]


def _shared_label(path: str, queues: Mapping[str, QueueState]) -> str:
    """Such as root.teams.*, after the nearest configured queue above."""
    configured = [above for above in path_and_ancestors(path) if above in queues and queues[above].managed]
    return f"{max(configured, key=len, default='root')}.*"


def _amount_metrics(queues: Sequence[QueueState]) -> list[Metric]:
    """A resource with a limit has a usage even if that is 0, so that the two can be compared."""
    usage = {queue.path: dict.fromkeys([*queue.guarantee, *queue.maximum], 0) | queue.usage for queue in queues}
    guarantee = {queue.path: queue.guarantee for queue in queues}
    maximum = {queue.path: queue.maximum for queue in queues}
    return [
        _by_resource("ykui_queue_usage", "What a queue and those below it use", usage),
        _by_resource("ykui_queue_guarantee", "A queue's guarantee", guarantee),
        _by_resource("ykui_queue_maximum", "A queue's own maximum", maximum),
    ]


def _by_resource(name: str, meaning: str, by_queue: Mapping[str, Mapping[str, int]]) -> Metric:
    values = {
        (path, resource): amount / MILLICORES_PER_CORE if resource == "vcore" else amount
        for path, amounts in by_queue.items()
        for resource, amount in amounts.items()
    }
    return _by_queue(name, f"{meaning}, in cores, bytes or units.", "resource", values)


def _by_queue(name: str, meaning: str, second_label: str, values: Mapping[tuple[str, str], float]) -> Metric:
    gauge = GaugeMetricFamily(name, meaning, labels=("queue", second_label))
    for labels, value in values.items():
        gauge.add_metric(labels, value)
    return gauge
