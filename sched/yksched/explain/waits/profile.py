"""The waits of a run, added up by hold, like the top list of a profiler.

`WaitRecorder.profile` makes a `WaitProfile`. `ykui why`, `ykui run`, the report and the debugger read it.
A *top list* is a list of `Share`s, the largest first. A *real* pod is one that is not a placeholder.
Where a method takes a `queue` and an `app`, it covers that app if one is given, and otherwise all apps below the queue.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from attrs import field, frozen

from yksched.explain.findings import Reason
from yksched.explain.waits.lives import AppRecord, Phase, PodLife, PodRecord, Span
from yksched.explain.waits.reasons import Hold


class Share(NamedTuple):
    """The waiting that one hold caused. `ms` is its sum over all pods, and `fraction` is its share of its top list."""

    hold: Hold
    ms: int
    fraction: float


class Stretch(NamedTuple):
    """The time from `start` to `end`."""

    start: int
    end: int


@frozen
class AppSummary:
    """The waits of all pods of one app."""

    by_hold: Counter[Hold]  # The milliseconds that its real pods waited, by hold.
    stretches: dict[Reason, list[Stretch]]  # When each reason held at least one pod or placeholder.


@frozen
class WaitProfile:
    """The waits up to the simulated time `until`.

    It shares its notes with the `WaitRecorder`, which goes on changing them. So get a new profile after further steps.
    """

    until: int
    records: Mapping[str, AppRecord]  # By app.
    held_back: Mapping[str, list[PodRecord]]  # By app: the real pods that wait outside the scheduler.
    # If True, the holds may not be exact. Too many groups of pods waited to look them up after every change.
    sampled: bool
    _summaries: dict[str, AppSummary] = field(factory=dict, init=False, eq=False, repr=False)

    @property
    def apps(self) -> dict[str, str]:
        """The queue of each app that was accepted."""
        return {app: record.queue for app, record in self.records.items()}

    def apps_in(self, queue: str) -> list[str]:
        """The apps in this queue, or below it."""
        return [app for app, record in self.records.items() if f"{record.queue}.".startswith(f"{queue}.")]

    def lives(self, app: str) -> list[PodLife]:
        """Each of the app's pods and placeholders, in the order of arrival. Empty if the app was never accepted."""
        record = self.records.get(app)
        if record is None:
            return []
        return [pod.life(record, self.until) for pod in [*record.pods, *self.held_back.get(app, ())]]

    def waiting_spans(self, queue: str = "root", app: str | None = None) -> Iterator[Span]:
        """Each span in which a real pod waited. A placeholder's wait appears as the real pods' GATHERING spans."""
        for each in self._apps_of(queue, app):
            yield from _waits_of_real_pods(self.lives(each))

    def summary(self, app: str) -> AppSummary:
        """The waits of one app. They are added up only once, so that the figures of a large queue are quick."""
        if app not in self._summaries:
            self._summaries[app] = _summary_of(self.lives(app))
        return self._summaries[app]

    def top(self, queue: str = "root", app: str | None = None) -> list[Share]:
        """The waiting of real pods by hold, the largest first."""
        by_hold: Counter[Hold] = Counter()
        for each in self._apps_of(queue, app):
            by_hold.update(self.summary(each).by_hold)
        return _shares(by_hold)

    def top_by_app(self, queue: str = "root") -> dict[str, list[Share]]:
        """The top list of each app in this queue, or below it, that has waited."""
        tops = {app: self.top(app=app) for app in self.apps_in(queue)}
        return {app: shares for app, shares in tops.items() if shares}

    def top_by_leaf(self, by_app: Mapping[str, list[Share]]) -> dict[str, list[Share]]:
        """Adds up the result of `top_by_app` for each leaf."""
        in_leaf = defaultdict(list)
        for app, shares in by_app.items():
            in_leaf[self.records[app].queue].append(shares)
        return {leaf: self.added_up(tops) for leaf, tops in in_leaf.items()}

    @staticmethod
    def added_up(tops: Iterable[list[Share]]) -> list[Share]:
        """Several top lists as one."""
        by_hold: Counter[Hold] = Counter()
        for shares in tops:
            for share in shares:
                by_hold[share.hold] += share.ms
        return _shares(by_hold)

    def waited_by_reason(self, queue: str = "root", app: str | None = None) -> dict[Reason, int]:
        """The time in which at least one pod or placeholder was held by each reason, the longest first."""
        stretches: defaultdict[Reason, list[Stretch]] = defaultdict(list)
        for each in self._apps_of(queue, app):
            for reason, of_app in self.summary(each).stretches.items():
                stretches[reason] += of_app
        return dict(Counter({reason: _time_covered(each) for reason, each in stretches.items()}).most_common())

    def _apps_of(self, queue: str, app: str | None) -> list[str]:
        if app is not None:
            return [app]
        return self.apps_in(queue)


def _waits_of_real_pods(lives: list[PodLife]) -> Iterator[Span]:
    for life in lives:
        if not life.placeholder:
            yield from (span for span in life.spans if span.hold is not None)


def _summary_of(lives: list[PodLife]) -> AppSummary:
    by_hold: Counter[Hold] = Counter()
    for span in _waits_of_real_pods(lives):
        assert span.hold is not None
        by_hold[span.hold] += span.end - span.start
    stretches: defaultdict[Reason, list[Stretch]] = defaultdict(list)
    for life in lives:
        for span in life.spans:
            if span.phase is Phase.WAITING and span.hold and span.hold.reason:
                stretches[span.hold.reason].append(Stretch(span.start, span.end))
    return AppSummary(by_hold, {reason: _joined(each) for reason, each in stretches.items()})


def _shares(by_hold: Counter[Hold]) -> list[Share]:
    whole = by_hold.total()
    return [Share(hold, ms, ms / whole) for hold, ms in by_hold.most_common()]


def _joined(stretches: list[Stretch]) -> list[Stretch]:
    """Stretches that overlap or touch become one."""
    joined: list[Stretch] = []
    for stretch in sorted(stretches):
        if not joined or stretch.start > joined[-1].end:
            joined.append(stretch)
        elif stretch.end > joined[-1].end:
            joined[-1] = Stretch(joined[-1].start, stretch.end)
    return joined


def _time_covered(stretches: list[Stretch]) -> int:
    """Time in which several stretches overlap is counted once. Time before the run began is not counted."""
    return sum(max(0, end) - max(0, start) for start, end in _joined(stretches))
