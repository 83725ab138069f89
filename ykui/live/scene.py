"""What the debugger knows of a real cluster at one moment."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from attrs import frozen

from yksched.decisions import Decision
from yksched.engine.time_machine import Goal
from yksched.explain.findings import Reason
from yksched.resources import Amounts
from yksched.results.series import Series
from ykui.live import wording
from ykui.live.readings import Reading, Reasons
from ykui.live.reasons import whole_log
from ykui.playback.axis import Mark, MarkKind
from ykui.playback.feed import Feed
from ykui.playback.scene import Scene, Subject
from ykui.wording.decisions import one_line
from ykui.wording.text import Explanation

if TYPE_CHECKING:
    from ykui.live.polling import Snapshot


# WAS live.feed.past
# What the screen knows of a feed that shows a recording. The feed itself is in `ykui.live.replay`.
#
# The screen's timeline uses `Extent` to turn times into columns, and columns into times.


class RecordingFeed(Feed):
    """The screen checks for this class to learn that it shows a recording."""

    @abstractmethod
    def parse_place(self, text: str) -> Goal:
        """Where to go for the wall-clock time or the decision number that the user typed. Raises ValueError."""


@frozen
class Extent:
    """The time that a recording covers, in milliseconds since 1970.

    `preemptions` has a pair for each preemption: its time, and the number of its decision.
    """

    began_at: int
    ended_at: int
    preemptions: Sequence[tuple[int, int]]

    @property
    def length(self) -> int:
        return self.ended_at - self.began_at

    def column_at(self, time: int, width: int) -> int:
        """Where a time falls on a timeline of this width."""
        return round((time - self.began_at) / max(1, self.length) * (width - 1))

    def time_at(self, column: int, width: int) -> int:
        return self.began_at + self.length * column // max(1, width - 1)

    def marks(self, width: int) -> Mapping[int, Mark]:
        """The marks of preemptions on the timeline, by column. Where several share a column, the earliest is kept."""
        inside = [(at, number) for at, number in self.preemptions if at >= self.began_at]
        return {self.column_at(at, width): Mark(MarkKind.PREEMPTION, number) for at, number in reversed(inside)}


# WAS live.feed.pending
# The pending pods of a real cluster, each with ykui's reason and with YuniKorn's own log.
#
# They are the rows of the debugger's table of pending pods, for a live cluster and for a recording.


@frozen(kw_only=True)
class PendingPod:
    name: str
    key: str  # The key of its ask, which is the pod's uid.
    queue: str
    waited: int  # Milliseconds.
    priority: int
    request: Amounts
    reason: Reason | None  # None if ykui cannot tell.
    reason_text: str  # The reason as a word, or "unknown".
    detail: str  # A few words on the reason.
    logged: str  # YuniKorn's own log of the ask, on one line.


def pending_pod(snapshot: Snapshot, index: int) -> PendingPod:
    """Describe one entry of `snapshot.pending`."""
    app, ask = snapshot.pending[index]
    verdict = snapshot.verdict(app, ask)
    return PendingPod(
        name=ask.name,
        key=ask.key,
        queue=app.queue,
        waited=snapshot.waited(ask),
        priority=ask.priority,
        request=ask.request,
        reason=verdict.reason,
        reason_text=verdict.reason_text,
        detail=verdict.detail,
        logged=whole_log(ask),
    )


def pending_pods(snapshot: Snapshot) -> list[PendingPod]:
    return [pending_pod(snapshot, index) for index in range(len(snapshot.pending))]


# WAS live.feed.picture
# What the debugger knows of a real cluster at one moment.
#
# The feeds of a live cluster and of a recording both give the screen a `ClusterScene`, which holds a `Picture`.


@frozen
class ReportedDecision:
    """One row of the table of decisions: a decision that YuniKorn's events reported, or a gap in those events.

    For a gap, `decision` is None, `gap` gives the cause, and `number` is that of the decision before it.
    """

    number: int
    decision: Decision | None
    gap: str = ""


@frozen
class ClusterView:
    """One moment of a cluster, with the decisions and the readings that came before it."""

    description: str  # A sentence for the side pane, which says what cluster or recording this is.
    snapshot: Snapshot
    decisions: list[ReportedDecision]
    readings: list[Reading]  # The metrics of each poll, the oldest first.
    # For the History tab. It is a function, so that the series of a recording is built only when it is needed.
    series: Callable[[], Series]
    reasons: Reasons  # Why pods waited, over time. The History tab colours its chart by this.
    # For a recording, this tells the whole life of a pod, or of a decision's pod. For a live cluster it gives None.
    explain_from_past: Callable[[Subject], Explanation | None] = lambda subject: None

    def explain(self, subject: Subject) -> Explanation:
        """The explanation of the pod, app, queue, node or decision that the user has chosen."""
        gone = Explanation(subject.name, f"This {subject.kind} is no longer in the table.")
        if subject.kind == "decision":
            return self.explain_from_past(subject) or self._explain_decision(int(subject.name)) or gone
        return self._find_and_explain(subject) or self.explain_from_past(subject) or gone

    def _find_and_explain(self, subject: Subject) -> Explanation | None:
        state = self.snapshot.state
        match subject.kind:
            case "pod":
                for app, ask in self.snapshot.pending:
                    if ask.key == subject.name:
                        return wording.pod_explanation(self.snapshot, app, ask)
            case "app":
                for app in state.apps:
                    if app.id == subject.name:
                        return wording.app_explanation(app)
            case "queue" if subject.name in state.queues:
                return wording.queue_explanation(state.queues[subject.name])
            case "node":
                for node in state.nodes:
                    if node.name == subject.name:
                        return wording.node_explanation(self.snapshot, node)
        return None

    def _explain_decision(self, number: int) -> Explanation | None:
        for seen in self.decisions:
            if seen.decision and seen.number == number:
                advice = "YuniKorn's events do not say why. Press f to fork: the simulator explains what comes next."
                return Explanation(one_line(seen.decision), advice)
        return None


@frozen(kw_only=True)
class ClusterScene(Scene):
    """The scene of a real cluster. It has no picture until the first poll has succeeded."""

    picture: ClusterView | None
    pace: str  # Text for the header: the time between polls, or the speed at which a recording plays.
    is_unreachable: bool = False  # The last poll failed.
    extent: Extent | None = None  # The time that a recording covers. None for a live cluster.
