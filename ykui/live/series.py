"""A real cluster's figures over time, and the reasons for its waits, for the debugger's charts."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping

from yksched.decisions import Decision, Op
from yksched.explain.findings import Reason
from yksched.resources import least
from yksched.results.series import PodWait, Series, path_and_ancestors, steps_of_changes
from yksched.units import DAY, HOUR
from ykui.live.cluster import LiveDiagnosis
from ykui.live.diagnosis import Diagnosis
from ykui.live.view import WaitReasons
from ykui.observed.lives import PodLife
from ykui.observed.recording import Recording, Topic

_TIME_KEPT = DAY


class PolledSeries:
    """What the polls have seen in about the last day. The figures of one poll hold until the next."""

    def __init__(self) -> None:
        self.series = Series()
        self.reasons = WaitReasons()
        self._earlier_leaves: dict[str, str] = {}  # By app. A victim's app may be gone when we hear of its preemption.

    def add(self, diagnosis: LiveDiagnosis) -> None:
        snapshot = diagnosis.snapshot
        series = self.series
        now = series.end = max(snapshot.now, series.end)
        if not series.queues:
            series.start = now
        if now - series.start > _TIME_KEPT + HOUR:  # So that this is done only once an hour.
            self._forget_before(now - _TIME_KEPT)
        self._add_queues(diagnosis, now)
        self._add_reasons(diagnosis.pending_by_reason, now)
        series.nodes.set(now, len(snapshot.nodes))
        in_use = {ask.node for app in snapshot.apps for ask in app.running if not ask.required_node}
        series.nodes_in_use.set(now, len(in_use))
        for app, ask in diagnosis.pending:
            series.note_if_longest(PodWait(ask.name, app.id, app.queue, ask.created, now))
        leaves = {app.id: app.queue for app in snapshot.apps}
        self._add_preemptions(diagnosis, self._earlier_leaves | leaves, now)
        self._earlier_leaves = leaves

    def _forget_before(self, time: int) -> None:
        self.series.forget_before(time)
        for by_reason in self.reasons.waiting_for.values():
            for steps in by_reason.values():
                steps.forget_before(time)

    def _add_queues(self, diagnosis: Diagnosis, now: int) -> None:
        queues = diagnosis.snapshot.queues
        pending = diagnosis.pending_by_queue()
        running: Counter[str] = Counter()
        for app in diagnosis.snapshot.apps:
            running.update(dict.fromkeys(path_and_ancestors(app.queue), len(app.running)))
        for path in {*queues, *self.series.queues}:
            series = self.series.queues[path]
            series.running.set(now, running[path])
            series.pending.set(now, pending[path])
            if path not in queues:
                series.usage.set(now, {})
                continue
            maxima = [queues[above].maximum for above in path_and_ancestors(path) if above in queues]
            series.usage.set(now, queues[path].usage)
            series.guarantee.set(now, queues[path].guarantee)
            series.ceiling.set(now, least(maxima) or {})

    def _add_reasons(self, counts: Counter[tuple[str, Reason | None]], now: int) -> None:
        waiting_for = self.reasons.waiting_for
        known = [(path, reason) for path, by_reason in waiting_for.items() for reason in by_reason]
        for path, reason in [*known, *counts]:
            waiting_for[path][reason].set(now, counts[path, reason])
        self.reasons.version += 1

    def _add_preemptions(self, diagnosis: LiveDiagnosis, leaves: Mapping[str, str], now: int) -> None:
        for each in diagnosis.decisions:
            # The first poll also brings events from before the series begins.
            if isinstance(each, Decision) and each.op is Op.PREEMPT and (each.t or 0) >= self.series.start:
                app = each.subject.rpartition("/")[0]
                self.series.add_preemption(now, leaves.get(app, "root"))


class RecordedReasons(WaitReasons):
    """They are known only for the milliseconds that the chart has asked about. In between, the counts are 0."""

    def __init__(self, diagnose: Callable[[int], Diagnosis], series: Callable[[], Series]) -> None:
        super().__init__()
        self._diagnose = diagnose
        self._series = series
        self._learned: set[int] = set()
        self._changes: defaultdict[tuple[str, Reason | None], Counter[int]] = defaultdict(Counter)

    def can_learn(self, time: int) -> bool:
        return time not in self._learned

    def learn(self, time: int) -> None:
        self._learned.add(time)
        for (path, reason), pods in self._counts_at(time).items():
            changes = self._changes[path, reason]
            _add_stretch(changes, time, time + 1, pods)
            self.waiting_for[path][reason] = steps_of_changes(changes)
        self.version += 1

    def _counts_at(self, time: int) -> Counter[tuple[str, Reason | None]]:
        """The chart counts a pod from its creation, but a snapshot has it only once the shim has handed it over."""
        diagnosis = self._diagnose(time)
        counts = diagnosis.pending_by_reason.copy()
        handed_over = diagnosis.pending_by_queue()
        for path, queue in self._series().queues.items():
            counts[path, Reason.NOT_ARRIVED] += queue.pending.at(time) - handed_over[path]
        return +counts


def recorded_series(recording: Recording) -> Series:
    series = Series(recording.began_at)
    series.end = recording.ended_at
    leaves = {app.id: app.queue for app in recording.apps}
    changes: defaultdict[str, _QueueChanges] = defaultdict(_QueueChanges)
    for pod in recording.pods:
        leaf = leaves.get(pod.app or "") or "root"
        for path in path_and_ancestors(leaf):
            changes[path].add(pod)
        waited_until = pod.started_at or pod.ended_at or recording.ended_at
        if waited_until > recording.began_at and (pod.start_is_exact or pod.started_at is None):
            series.note_if_longest(PodWait(pod.name or pod.key, pod.app or "", leaf, pod.first_seen_at, waited_until))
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


class _QueueChanges:
    """By how much each figure of one queue changes, at each time."""

    def __init__(self) -> None:
        self.usage: defaultdict[str, Counter[int]] = defaultdict(Counter)
        self.running: Counter[int] = Counter()
        self.pending: Counter[int] = Counter()

    def add(self, pod: PodLife) -> None:
        _add_stretch(self.pending, pod.first_seen_at, pod.started_at or pod.ended_at, 1)
        if pod.started_at is not None:
            _add_stretch(self.running, pod.started_at, pod.ended_at, 1)
            for resource, amount in (pod.request or {}).items():
                _add_stretch(self.usage[resource], pod.started_at, pod.ended_at, amount)


def _add_stretch(changes: Counter[int], start: int, end: int | None, amount: int) -> None:
    changes[start] += amount
    if end is not None:
        changes[max(start, end)] -= amount


def _add_limits(series: Series, recording: Recording) -> None:
    for path in recording.timelines[Topic.QUEUE]:
        timelines = [recording.timeline(Topic.QUEUE, above) for above in path_and_ancestors(path)]
        for time in sorted({recording.began_at}.union(*(timeline.times for timeline in timelines))):
            limits = [timeline.at_or_first(time) or {} for timeline in timelines]
            series.queues[path].guarantee.set(time, limits[-1].get("guarantee") or {})
            series.queues[path].ceiling.set(time, least(each.get("maximum") or None for each in limits) or {})


def _add_nodes(series: Series, recording: Recording) -> None:
    """A DaemonSet's pod does not make its node count as in use."""
    present: Counter[int] = Counter()
    for timeline in recording.timelines[Topic.NODE].values():
        _count_while_true(present, zip(timeline.times, timeline.values, strict=True))
    series.nodes = steps_of_changes(present)

    pods_by_node: defaultdict[str, Counter[int]] = defaultdict(Counter)
    for pod in recording.pods:
        if pod.node and pod.started_at is not None and not pod.required_node:
            _add_stretch(pods_by_node[pod.node], pod.started_at, pod.ended_at, 1)
    in_use: Counter[int] = Counter()
    for changes in pods_by_node.values():
        _count_while_true(in_use, steps_of_changes(changes))
    series.nodes_in_use = steps_of_changes(in_use)


def _count_while_true(changes: Counter[int], values: Iterable[tuple[int, object]]) -> None:
    was_true = False
    for time, value in values:
        changes[time] += bool(value) - was_true
        was_true = bool(value)
