"""The waits of a run, added up by cause like the top list of a profiler.

A method that takes a `queue` and an `app` covers that app if one is given, and otherwise all apps below the queue.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import NamedTuple, TypeVar

from attrs import field, frozen

from yksched.explain.findings import Reason
from yksched.explain.waits.causes import WaitCause, WaitKind
from yksched.explain.waits.lives import AppRecord, Phase, PodLife, PodRecord, Span
from yksched.results.conditions import is_within

_Key = TypeVar("_Key")
Interval = tuple[int, int]


class Share(NamedTuple):
    """One row of a top list: the waiting that one cause accounts for, summed over pods."""

    cause: WaitCause
    ms: int
    fraction: float


class SharedWaits(NamedTuple):
    spans: list[Span]
    real_pods: int  # 0 for placeholders.


@frozen
class AppSummary:
    by_cause: Counter[WaitCause]  # Milliseconds, summed over its real pods.
    intervals: dict[WaitCause, list[Interval]]  # When at least one pod or placeholder waited for each cause.
    still_waiting: int  # Real pods.


@frozen
class WaitProfile:
    """The waits up to `until`. It shares its records with the recorder, so get a new one after further steps."""

    until: int
    records: Mapping[str, AppRecord]  # For each app that was accepted.
    held_back: Mapping[str, list[PodRecord]]  # By app, the real pods that wait outside the scheduler.
    sampled: bool  # Too many pods waited to look up their causes after every change.
    is_stuck: bool  # Nothing more can happen, so the pods that still wait do so for ever.
    _summaries: dict[str, AppSummary] = field(factory=dict, init=False, eq=False, repr=False)

    def apps_in(self, queue: str) -> list[str]:
        return [app for app, record in self.records.items() if is_within(record.queue, queue)]

    def lives(self, app: str) -> list[PodLife]:
        """Each of the app's pods and placeholders, in the order of arrival."""
        return [pod.life(self.records[app], self.until) for pod in self._pods_of(app)]

    def waiting_spans(self, queue: str = "root", app: str | None = None) -> Iterator[Span]:
        """Each span in which a real pod waited. A placeholder's wait appears as the real pods' gathering."""
        for each in self._apps_of(queue, app):
            for pod in self._pods_of(each):
                if not pod.template.placeholder:
                    yield from pod.waits(self.records[each], self.until)

    def shared_waits(self, app: str) -> list[SharedWaits]:
        """The waits of the app's pods and placeholders. Most pods of a group wait alike, and have one entry."""
        alike: defaultdict[Hashable, list[PodRecord]] = defaultdict(list)
        for pod in self._pods_of(app):
            alike[pod.waits_key()].append(pod)
        return [
            SharedWaits(pods[0].waits(self.records[app], self.until), 0 if pods[0].template.placeholder else len(pods))
            for pods in alike.values()
        ]

    def summary(self, app: str, waits: list[SharedWaits] | None = None) -> AppSummary:
        """A caller who has the app's `shared_waits` saves the work of finding them again."""
        if app not in self._summaries:
            self._summaries[app] = _summary_of(waits or self.shared_waits(app), self.until)
        return self._summaries[app]

    def top(self, queue: str = "root", app: str | None = None) -> list[Share]:
        """The waiting of real pods by cause, the largest first."""
        by_cause: Counter[WaitCause] = Counter()
        for each in self._apps_of(queue, app):
            by_cause.update(self.summary(each).by_cause)
        return _shares(by_cause)

    def top_by_app(self, queue: str = "root") -> dict[str, list[Share]]:
        """The top list of each app that has waited."""
        return {app: shares for app in self.apps_in(queue) if (shares := self.top(app=app))}

    def top_by_leaf(self) -> dict[str, list[Share]]:
        """The top list of each leaf in which an app has waited."""
        by_leaf: defaultdict[str, Counter[WaitCause]] = defaultdict(Counter)
        for app, record in self.records.items():
            if by_cause := self.summary(app).by_cause:
                by_leaf[record.queue].update(by_cause)
        return {leaf: _shares(by_cause) for leaf, by_cause in by_leaf.items()}

    def waited_by_reason(self, queue: str = "root", app: str | None = None) -> dict[Reason | None, int]:
        """For each reason, the time in which at least one pod or placeholder waited for it, the longest first."""
        return self._time_waited(queue, app, lambda cause: cause.reason)

    def waited_by_kind(self, queue: str = "root", app: str | None = None) -> dict[WaitKind, int]:
        """As `waited_by_reason`, with the waits for the autoscaler set apart."""
        return self._time_waited(queue, app, lambda cause: cause.kind)

    def never_start(self, queue: str = "root", app: str | None = None) -> int:
        """How many real pods are known to wait for ever."""
        if not self.is_stuck:
            return 0
        return sum(self.summary(each).still_waiting for each in self._apps_of(queue, app))

    def _time_waited(self, queue: str, app: str | None, key_of: Callable[[WaitCause], _Key]) -> dict[_Key, int]:
        intervals: defaultdict[_Key, list[Interval]] = defaultdict(list)
        for each in self._apps_of(queue, app):
            for cause, of_app in self.summary(each).intervals.items():
                intervals[key_of(cause)] += of_app
        return dict(Counter({key: time_covered(each) for key, each in intervals.items()}).most_common())

    def _pods_of(self, app: str) -> list[PodRecord]:
        return [*self.records[app].pods, *self.held_back.get(app, ())] if app in self.records else []

    def _apps_of(self, queue: str, app: str | None) -> list[str]:
        return self.apps_in(queue) if app is None else [app]


def _summary_of(waits: list[SharedWaits], until: int) -> AppSummary:
    by_cause: Counter[WaitCause] = Counter()
    intervals: defaultdict[WaitCause, list[Interval]] = defaultdict(list)
    still_waiting = 0
    for spans, real_pods in waits:
        for start, end, phase, cause in spans:
            assert cause is not None
            if real_pods:
                by_cause[cause] += (end - start) * real_pods
                still_waiting += real_pods if end == until else 0
            if phase is Phase.WAITING and cause.reason:
                intervals[cause].append((start, end))
    return AppSummary(by_cause, {cause: _joined(each) for cause, each in intervals.items()}, still_waiting)


def _shares(by_cause: Counter[WaitCause]) -> list[Share]:
    whole = by_cause.total()
    return [Share(cause, ms, ms / whole) for cause, ms in by_cause.most_common()]


def _joined(intervals: Iterable[Interval]) -> list[Interval]:
    """Intervals that overlap or touch become one."""
    joined: list[Interval] = []
    for start, end in sorted(intervals):
        if not joined or start > joined[-1][1]:
            joined.append((start, end))
        elif end > joined[-1][1]:
            joined[-1] = (joined[-1][0], end)
    return joined


def time_covered(intervals: list[Interval]) -> int:
    """Overlaps count once, and the time before the run began does not count."""
    return sum(max(0, end) - max(0, start) for start, end in _joined(intervals))
