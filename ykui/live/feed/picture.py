"""What the debugger knows of a real cluster at one moment.

The feeds of a live cluster and of a recording both give the screen a `ClusterScene`, which holds a `Picture`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from attrs import frozen

from yksched.decisions import Decision
from yksched.results import Series
from ykui.live import wording
from ykui.live.feed.past import Extent
from ykui.live.feed.readings import Reading
from ykui.live.feed.reasons import Reasons
from ykui.playback.scene import Scene, Subject
from ykui.text import Explanation
from ykui.why.wording.decisions import one_line

if TYPE_CHECKING:  # The screen imports this module at every start, and only a real cluster needs that one.
    from ykui.live.snapshot import Snapshot


@frozen
class SeenDecision:
    """One row of the table of decisions: a decision that YuniKorn's events reported, or a gap in those events.

    For a gap, `decision` is None, `gap` gives the cause, and `number` is that of the decision before it.
    """

    number: int
    decision: Decision | None
    gap: str = ""


@frozen
class Picture:
    """One moment of a cluster, with the decisions and the readings that came before it."""

    description: str  # A sentence for the side pane, which says what cluster or recording this is.
    snapshot: Snapshot
    decisions: list[SeenDecision]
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

    picture: Picture | None
    pace: str  # Text for the header: the time between polls, or the speed at which a recording plays.
    is_unreachable: bool = False  # The last poll failed.
    extent: Extent | None = None  # The time that a recording covers. None for a live cluster.
