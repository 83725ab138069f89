"""The waits of a run, added up by hold, like the top list of a profiler."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from attrs import frozen

from yksched.explain.findings import Reason
from yksched.explain.waits.holds import Hold
from yksched.explain.waits.lives import AppRecord, Phase, PodLife, PodRecord, Span


class Share(NamedTuple):
    """The waiting that one hold caused, summed over pods, and its `fraction` of all the waiting."""

    hold: Hold
    ms: int
    fraction: float


@frozen
class WaitProfile:
    """The waits up to the time `until`. It shares its recorder's notes, so ask for a new one after further steps."""

    until: int
    records: Mapping[str, AppRecord]
    held_back: Mapping[str, list[PodRecord]]  # By app: the real pods that wait outside the scheduler.
    sampled: bool  # So many groups of pods waited that their holds were not looked up after every change.

    @property
    def apps(self) -> dict[str, str]:
        """The queue of each app that was accepted."""
        return {app: record.queue for app, record in self.records.items()}

    def apps_in(self, queue: str) -> list[str]:
        """Those in this queue, or below it."""
        return [app for app, record in self.records.items() if f"{record.queue}.".startswith(f"{queue}.")]

    def lives(self, app: str) -> list[PodLife]:
        """Each of the app's pods and placeholders, in the order of arrival. Empty if the app was never accepted."""
        record = self.records.get(app)
        if record is None:
            return []
        return [pod.life(record, self.until) for pod in [*record.pods, *self.held_back.get(app, ())]]

    def waiting_spans(self, queue: str = "root", app: str | None = None) -> Iterator[Span]:
        """Each stretch of each real pod's wait. A placeholder's wait is counted as the gathering of the real pods."""
        for life in self._lives_of(queue, app):
            if not life.placeholder:
                yield from (span for span in life.spans if span.hold is not None)

    def top(self, queue: str = "root", app: str | None = None) -> list[Share]:
        """The waiting of real pods by hold, the largest first."""
        by_hold: Counter[Hold] = Counter()
        for span in self.waiting_spans(queue, app):
            assert span.hold is not None
            by_hold[span.hold] += span.end - span.start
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
        spans: defaultdict[Reason, set[Span]] = defaultdict(set)
        for life in self._lives_of(queue, app):
            for span in life.spans:
                if span.phase is Phase.WAITING and span.hold and span.hold.reason:
                    spans[span.hold.reason].add(span)
        return dict(Counter({reason: _time_covered(each) for reason, each in spans.items()}).most_common())

    def _lives_of(self, queue: str, app: str | None) -> Iterator[PodLife]:
        if app is not None:
            yield from self.lives(app)
            return
        for each in self.apps_in(queue):
            yield from self.lives(each)


def _shares(by_hold: Counter[Hold]) -> list[Share]:
    whole = by_hold.total()
    return [Share(hold, ms, ms / whole) for hold, ms in by_hold.most_common()]


def _time_covered(spans: Iterable[Span]) -> int:
    """Time in which several spans overlap is counted once."""
    covered, reached = 0, 0
    for span in sorted(spans, key=lambda span: span.start):
        covered += max(0, span.end - max(span.start, reached))
        reached = max(reached, span.end)
    return covered
