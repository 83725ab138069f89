"""Builds the series of a recording for the debugger's charts: each queue's figures over time.

Each pod adds to a figure at one time, and takes away from it at a later time.
`steps_of_changes` then sums those changes up, to give the figure's value at each time.
A *timeline* has the recorded values of one queue or node over time. Its value is None while that does not exist.
"""

from collections import Counter, defaultdict

from yksched.resources import least
from yksched.results import PodWait, Series, path_and_ancestors, steps_of_changes
from ykui.recording.model import RecordedPod, Recording, Topic


class _Changes:
    """By how much each figure of one queue changes, at each time."""

    def __init__(self) -> None:
        self.usage: defaultdict[str, Counter[int]] = defaultdict(Counter)
        self.running: Counter[int] = Counter()
        self.pending: Counter[int] = Counter()


def series_of(recording: Recording) -> Series:
    series = Series(recording.began_at)
    series.end = recording.ended_at
    leaf_of_app = {app.id: app.queue for app in recording.apps}
    changes: defaultdict[str, _Changes] = defaultdict(_Changes)
    for pod in recording.pods:
        leaf = leaf_of_app.get(pod.app or "") or "root"
        for path in path_and_ancestors(leaf):
            _add_life(changes[path], pod)
        stopped_waiting = pod.started_at or pod.ended_at or recording.ended_at
        wait_is_known = pod.start_is_exact or pod.started_at is None
        if stopped_waiting > recording.began_at and wait_is_known:
            series.note_if_longest(
                PodWait(pod.name or pod.key, pod.app or "", leaf, pod.first_seen_at, stopped_waiting)
            )
        if pod.told_to_leave_at is not None:
            series.add_preemption(pod.told_to_leave_at, leaf)
    for path, changed in changes.items():
        queue = series.queues[path]
        queue.preemptions.sort()
        queue.running = steps_of_changes(changed.running)
        queue.pending = steps_of_changes(changed.pending)
        queue.usage.update({resource: steps_of_changes(each) for resource, each in changed.usage.items()})
    _add_limits(series, recording)
    _add_nodes(series, recording)
    return series


def _add_life(changes: _Changes, pod: RecordedPod) -> None:
    """Count the pod as pending until it starts or ends. From its start to its end, count it as running."""
    _add_stretch(changes.pending, pod.first_seen_at, pod.started_at or pod.ended_at, 1)
    if pod.started_at is None:
        return
    _add_stretch(changes.running, pod.started_at, pod.ended_at, 1)
    for resource, amount in (pod.request or {}).items():
        _add_stretch(changes.usage[resource], pod.started_at, pod.ended_at, amount)


def _add_stretch(changes: Counter[int], start: int, end: int | None, amount: int) -> None:
    """Raise a figure by `amount` from `start` to `end`. With no end, it stays raised."""
    changes[start] += amount
    if end is not None:
        changes[max(start, end)] -= amount


def _add_limits(series: Series, recording: Recording) -> None:
    """Add each queue's guarantee, and its ceiling, which is the least maximum of the queue and those above it."""
    for path in recording.timelines[Topic.QUEUE]:
        timelines = [recording.timeline(Topic.QUEUE, above) for above in path_and_ancestors(path)]
        times = {recording.began_at}.union(*(timeline.times for timeline in timelines))
        for time in sorted(times):
            # The limits from root down to this queue, whose own are the last.
            limits = [timeline.at_or_first(time) or {} for timeline in timelines]
            series.queues[path].guarantee.set(time, limits[-1].get("guarantee") or {})
            series.queues[path].ceiling.set(time, least(each.get("maximum") or None for each in limits) or {})


def _add_nodes(series: Series, recording: Recording) -> None:
    """Add the number of nodes, and of nodes in use.

    A pod with a required node does not make its node count as in use.
    """
    present: Counter[int] = Counter()
    for timeline in recording.timelines[Topic.NODE].values():
        was_there = False
        for time, node in zip(timeline.times, timeline.values, strict=True):
            is_there = node is not None
            present[time] += is_there - was_there  # +1 when the node comes, and -1 when it goes.
            was_there = is_there
    series.nodes = steps_of_changes(present)

    pods_by_node: defaultdict[str, Counter[int]] = defaultdict(Counter)
    for pod in recording.pods:
        if pod.node and pod.started_at is not None and not pod.required_node:
            _add_stretch(pods_by_node[pod.node], pod.started_at, pod.ended_at, 1)
    in_use: Counter[int] = Counter()
    for changes in pods_by_node.values():
        was_in_use = False
        for time, pods in steps_of_changes(changes):
            in_use[time] += (pods > 0) - was_in_use
            was_in_use = pods > 0
    series.nodes_in_use = steps_of_changes(in_use)
