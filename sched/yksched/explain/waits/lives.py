"""The life of a pod, as spans of time: gathering, waiting, running, preempted.

During a run, the `WaitRecorder` fills an `AppRecord` for each app and a `PodRecord` for each pod.
Afterwards, the `WaitProfile` calls `PodRecord.life` to turn those notes into spans.

The hold IN_SHIM means that the shim has not given the pod to the core yet, and IN_LINE that its turn has not come.
SWAPPING is the wait for its placeholder to leave. BEFORE_THE_RUN is an imported pod's wait before time 0.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from enum import StrEnum, auto
from functools import partial
from typing import NamedTuple

from attrs import define, field, frozen

from yksched.explain.waits.reasons import BEFORE_THE_RUN, IN_LINE, IN_SHIM, SWAPPING, Hold


class Phase(StrEnum):
    GATHERING = auto()  # Its gang's placeholders do not all have a node yet.
    WAITING = auto()
    RUNNING = auto()
    PREEMPTED = auto()  # It was told to leave, and has not left yet.


class Span(NamedTuple):
    """A stretch of one pod's life, in milliseconds.

    `hold` is None once the pod runs. While its gang gathers, a pod's `hold` is that of the placeholders.
    """

    start: int
    end: int
    phase: Phase
    hold: Hold | None = None


@frozen
class PodLife:
    """`ended` says why the pod ended. It is None if the pod still waits or runs, or was never created."""

    pod: str
    placeholder: bool
    spans: tuple[Span, ...]
    ended: str | None


@define
class Timeline:
    """The holds of one group of pods over time. `holds[i]` applies from `times[i]` until the next time."""

    times: list[int] = field(factory=list)
    holds: list[Hold] = field(factory=list)

    def note(self, time: int, hold: Hold) -> None:
        """From this time on, the pods have this hold. It replaces the last hold, unless the time is later."""
        if self.times and time <= self.times[-1]:
            self.holds[-1] = hold
        elif not self.holds or hold != self.holds[-1]:
            self.times.append(time)
            self.holds.append(hold)

    def spans(self, start: int, end: int, phase: Phase) -> Iterator[Span]:
        """Spans that cover the time from `start` to `end`, one for each hold in it."""
        index = bisect_right(self.times, start)
        while start < end:
            hold = IN_LINE  # Before the first entry, nothing had stopped the pods.
            if index:
                hold = self.holds[index - 1]
            stop = end
            if index < len(self.times):
                stop = min(end, self.times[index])
            yield Span(start, stop, phase, hold)
            start, index = stop, index + 1


@define
class AppRecord:
    """All that is noted about one app."""

    queue: str  # The path of its leaf.
    has_shim: bool  # Whether the run simulates the shim.
    pods: list["PodRecord"] = field(factory=list)
    timelines: defaultdict[str, Timeline] = field(factory=partial(defaultdict, Timeline))  # By pod group.
    # For a gang: when it was created, when it stopped gathering, and the holds of its first pending placeholder.
    gathering_from: int | None = None
    gathering_until: int | None = None
    gathering: Timeline = field(factory=Timeline)


@define(weakref_slot=False)
class PodRecord:
    """The times in one pod's life. A time is None as long as that has not happened."""

    name: str
    group: str
    placeholder: bool
    held_by_gang: bool  # It was kept from the scheduler until its gang had gathered.
    created: int
    arrived: int | None = None  # When it reached the scheduler.
    swapped: int | None = None  # When its swap with a placeholder began.
    started: int | None = None
    preempted: int | None = None
    ended: int | None = None
    why_ended: str | None = None

    def life(self, app: AppRecord, until: int) -> PodLife:
        """The pod's spans up to the time `until`.

        In order, a pod waits outside the scheduler, is pending, may swap with a placeholder, and runs.
        """
        waits_until = _earliest(self.started, self.ended, until)
        arrived = _earliest(self.arrived, waits_until)
        pending_until = _earliest(self.swapped, waits_until)
        spans = [
            *self._spans_before_arrival(app, arrived, until),
            *app.timelines[self.group].spans(arrived, pending_until, Phase.WAITING),
            Span(pending_until, waits_until, Phase.WAITING, SWAPPING),
        ]
        spans = [span for span in spans if span.start < span.end] + self._running_spans(until)
        return PodLife(self.name, self.placeholder, tuple(spans), self.why_ended)

    def _spans_before_arrival(self, app: AppRecord, arrived: int, until: int) -> Iterator[Span]:
        """The wait before the scheduler heard of the pod. A span may be empty, and `life` drops those."""
        if not app.has_shim:
            yield from self._spans_without_shim(app, arrived, until)
            return
        # An imported pod can have been created before the run began, at a negative time.
        yield Span(self.created, min(0, arrived), Phase.WAITING, BEFORE_THE_RUN)
        start = max(0, self.created)
        if not self.held_by_gang:
            yield Span(start, arrived, Phase.WAITING, IN_SHIM)
            return
        for span in app.gathering.spans(start, arrived, Phase.GATHERING):
            # Before and after the gang gathers, it is only the shim that keeps the pod waiting.
            if span.hold == IN_SHIM:
                yield span._replace(phase=Phase.WAITING)
            else:
                yield span

    def _spans_without_shim(self, app: AppRecord, arrived: int, until: int) -> Iterator[Span]:
        """Without the shim, a gang's pod is not created until the gang has gathered. That time counts as its wait."""
        if self.held_by_gang and app.gathering_from is not None:
            yield from app.gathering.spans(app.gathering_from, _earliest(app.gathering_until, until), Phase.GATHERING)
        yield Span(self.created, arrived, Phase.WAITING, BEFORE_THE_RUN)

    def _running_spans(self, until: int) -> list[Span]:
        if self.started is None:
            return []
        end = _earliest(self.ended, until)
        spans = [Span(self.started, _earliest(self.preempted, end), Phase.RUNNING)]
        if self.preempted is not None:
            spans.append(Span(self.preempted, end, Phase.PREEMPTED))
        return spans


def _earliest(*times: int | None) -> int:
    return min(time for time in times if time is not None)
