"""What the debugger's panes see of a real cluster, whether it is running or recorded.

The panes import this at every start, so it loads nothing that only a real cluster needs.
"""

from __future__ import annotations

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from attrs import frozen

from yksched.decisions import Decision
from yksched.engine.time_machine import Goal
from yksched.explain.findings import Reason
from yksched.resources import Amounts
from yksched.results.series import Series, Steps
from ykui.observed.allocation_log import whole_log
from ykui.playback.axis import Mark, MarkKind
from ykui.playback.feed import Feed
from ykui.playback.state import FeedState, Subject
from ykui.wording.clock import Clock
from ykui.wording.text import Explanation

if TYPE_CHECKING:
    from ykui.live.diagnosis import Diagnosis
    from ykui.live.readings import Reading

MOST_DECISIONS = 100_000  # A view has only the latest.


@frozen
class ReportedDecision:
    """A row of the table of decisions: one that YuniKorn's events reported, or a gap in them."""

    number: int  # A gap has that of the decision before it.
    decision: Decision | None
    gap: str = ""


class WaitReasons:
    """How many pods waited over time, by queue and reason. The reason is None where ykui cannot tell."""

    def __init__(self) -> None:
        self.waiting_for: defaultdict[str, defaultdict[Reason | None, Steps]] = defaultdict(lambda: defaultdict(Steps))
        self.version = 0  # It goes up with each change.

    def can_learn(self, time: int) -> bool:
        return False

    def learn(self, time: int) -> None:
        """Work out the reasons at a moment that lacks them. That is slow on a large cluster."""


@frozen(kw_only=True)
class ClusterView:
    """One moment of a cluster, with what led up to it."""

    description: str  # A sentence that says which cluster or recording this is.
    clock: Clock
    diagnosis: Diagnosis
    decisions: list[ReportedDecision]
    readings: list[Reading]
    series: Callable[[], Series]  # That of a recording is built only when it is needed.
    reasons: WaitReasons
    explain: Callable[[Subject], Explanation]


@frozen
class Extent:
    """The time that a recording covers, and where it falls on a timeline of some width."""

    began_at: int
    ended_at: int
    preemptions: Sequence[tuple[int, int]]  # The time and the number of each such decision.

    @property
    def length(self) -> int:
        return self.ended_at - self.began_at

    def column_at(self, time: int, width: int) -> int:
        return round((time - self.began_at) / max(1, self.length) * (width - 1))

    def time_at(self, column: int, width: int) -> int:
        return self.began_at + self.length * column // max(1, width - 1)

    def marks(self, width: int) -> Mapping[int, Mark]:
        """By column. Where several preemptions share one, the earliest is kept."""
        inside = [(at, number) for at, number in self.preemptions if at >= self.began_at]
        return {self.column_at(at, width): Mark(MarkKind.PREEMPTION, number) for at, number in reversed(inside)}


@frozen(kw_only=True)
class ClusterFeedState(FeedState):
    view: ClusterView | None  # None until the first poll has succeeded.
    pace: str  # For the header: the time between polls, or the speed at which a recording plays.
    is_unreachable: bool = False  # The last poll failed.
    extent: Extent | None = None  # Only a recording has one.


class RecordingFeed(Feed):
    """A feed whose places are wall-clock times."""

    @abstractmethod
    def parse_place(self, text: str) -> Goal:
        """Where to go for the time or the decision number that the user typed. Raises ValueError."""


@frozen(kw_only=True)
class PendingPod:
    """A row of the table of pending pods."""

    name: str
    key: str
    queue: str
    waited: int
    priority: int
    request: Amounts
    reason: Reason | None
    reason_text: str
    detail: str
    logged: str  # YuniKorn's own log, on one line.


def pending_pod(diagnosis: Diagnosis, index: int) -> PendingPod:
    app, ask = diagnosis.pending[index]
    why = diagnosis.of(app, ask)
    return PendingPod(
        name=ask.name,
        key=ask.key,
        queue=app.queue,
        waited=diagnosis.waited(ask),
        priority=ask.priority,
        request=ask.request,
        reason=why.reason,
        reason_text=why.reason_text,
        detail=why.detail,
        logged=whole_log(ask.log),
    )
