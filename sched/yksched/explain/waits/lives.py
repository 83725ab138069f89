"""The life of a pod as spans of time, worked out from the times that were noted during the run."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterator
from enum import StrEnum, auto
from typing import NamedTuple

from attrs import frozen

from yksched.cluster.jobs import Job
from yksched.explain.findings import Reason
from yksched.explain.waits.causes import BEFORE_THE_RUN, IN_LINE, IN_SHIM, SWAPPING, WaitCause
from yksched.scenario.apps import AppGroup
from yksched.scheduler.state.asks import PodTemplate
from yksched.scheduler.state.nodes import Node


class Phase(StrEnum):
    GATHERING = auto()  # Not all placeholders of its gang have a node yet.
    WAITING = auto()
    RUNNING = auto()
    PREEMPTED = auto()  # It was told to leave, and has not left yet.


class Span(NamedTuple):
    start: int
    end: int
    phase: Phase
    cause: WaitCause | None = None  # None once the pod runs. While its gang gathers, that of the placeholders.

    @property
    def length(self) -> int:
        return self.end - self.start


@frozen
class PodLife:
    pod: str
    placeholder: bool
    spans: tuple[Span, ...]
    ended: str | None  # Why, if it has.


class Timeline:
    """The causes of a wait over time. Each holds from its own time until the next."""

    __slots__ = ("_causes", "_times")

    def __init__(self) -> None:
        self._times: list[int] = []
        self._causes: list[WaitCause] = []

    @property
    def latest(self) -> WaitCause:
        return self._causes[-1] if self._causes else IN_LINE

    def note(self, time: int, cause: WaitCause) -> None:
        """The cause replaces the latest one, unless the time is later."""
        if self._times and time <= self._times[-1]:
            self._causes[-1] = cause
        elif not self._causes or cause != self._causes[-1]:
            self._times.append(time)
            self._causes.append(cause)

    def spans(self, start: int, end: int, phase: Phase) -> Iterator[Span]:
        times = self._times
        index = bisect_right(times, start)
        while start < end:
            stop = min(end, times[index]) if index < len(times) else end
            yield Span(start, stop, phase, self._causes[index - 1] if index else IN_LINE)
            start, index = stop, index + 1


class AppRecord:
    def __init__(self, spec: AppGroup, queue: str, has_shim: bool) -> None:
        self.spec = spec
        self.queue = queue
        self.has_shim = has_shim
        self.pods: list[PodRecord] = []
        self.timelines: defaultdict[str, Timeline] = defaultdict(Timeline)  # By pod group.
        self.job: Job | None = None  # As it stood when the latest profile was made.
        # A cache of how long a Spark job takes with all the room it asks for.
        self.times_alone: tuple[int, int] | None = None
        self.gathering_from: int | None = None
        self.gathering_until: int | None = None
        self.gathering = Timeline()  # The causes of its first pending group of placeholders.


class PodRecord:
    """The times in one pod's life. A time is None until that has happened."""

    def __init__(
        self,
        name: str,
        template: PodTemplate,
        timeline: Timeline,
        held_by_gang: bool,
        created: int,
        arrived: int | None = None,
    ) -> None:
        self.name = name
        self.template = template
        self.timeline = timeline  # That of its group, unless the cluster has pools.
        self.held_by_gang = held_by_gang
        self.created = created
        self.arrived = arrived  # At the scheduler.
        self.quota: str | None = None  # The ResourceQuota that held it, from `created` until it was `released`.
        self.released: int | None = None
        self.swapped: int | None = None  # When its swap with a placeholder began.
        self.started: int | None = None
        self.node: Node | None = None
        self.preempted: int | None = None
        self.ended: int | None = None
        self.why_ended: str | None = None
        self.after_eviction = False

    def life(self, app: AppRecord, until: int) -> PodLife:
        spans = *self.waits(app, until), *self._running_spans(until)
        return PodLife(self.name, self.template.placeholder, spans, self.why_ended)

    def waits_key(self) -> Hashable:
        """Pods of one app that have the same key have the same `waits`."""
        end = self.ended if self.started is None else self.started
        times = self.created, self.released, self.arrived, self.swapped, end
        return self.timeline, self.held_by_gang, self.quota, self.after_eviction, times

    def waits(self, app: AppRecord, until: int) -> list[Span]:
        """In order, a pod waits outside the scheduler, is pending, and may swap with a placeholder."""
        waits_until = _earliest(self.started, _earliest(self.ended, until))
        arrived = _earliest(self.arrived, waits_until)
        pending_until = _earliest(self.swapped, waits_until)
        waits = [
            *(self._spans_in_shim(app, arrived) if app.has_shim else self._spans_without_shim(app, arrived, until)),
            *self.timeline.spans(arrived, pending_until, Phase.WAITING),
            Span(pending_until, waits_until, Phase.WAITING, SWAPPING),
        ]
        spans = [span for span in waits if span.start < span.end]
        if self.after_eviction:
            return [span._replace(cause=span.cause and span.cause._replace(after_eviction=True)) for span in spans]
        return spans

    def _spans_in_shim(self, app: AppRecord, arrived: int) -> Iterator[Span]:
        yield Span(self.created, min(0, arrived), Phase.WAITING, BEFORE_THE_RUN)
        start = max(0, self.created)
        if self.quota is not None:
            released = _earliest(self.released, arrived)
            yield Span(start, released, Phase.WAITING, WaitCause(Reason.RESOURCE_QUOTA, owner=self.quota))
            start = released
        if not self.held_by_gang:
            yield Span(start, arrived, Phase.WAITING, IN_SHIM)
            return
        for span in app.gathering.spans(start, arrived, Phase.GATHERING):
            # Before and after the gang gathers, only the shim keeps the pod waiting.
            yield span._replace(phase=Phase.WAITING) if span.cause == IN_SHIM else span

    def _spans_without_shim(self, app: AppRecord, arrived: int, until: int) -> Iterator[Span]:
        """Here a gang's pod is not created until the gang has gathered. That time still counts as its wait."""
        if self.held_by_gang and app.gathering_from is not None:
            yield from app.gathering.spans(app.gathering_from, _earliest(app.gathering_until, until), Phase.GATHERING)
        yield Span(self.created, arrived, Phase.WAITING, BEFORE_THE_RUN)

    def _running_spans(self, until: int) -> list[Span]:
        if self.started is None:
            return []
        end = _earliest(self.ended, until)
        if self.preempted is None:
            return [Span(self.started, end, Phase.RUNNING)]
        return [Span(self.started, min(self.preempted, end), Phase.RUNNING), Span(self.preempted, end, Phase.PREEMPTED)]


def _earliest(time: int | None, other: int) -> int:
    return other if time is None or other < time else time
