"""What the debugger knows of a real cluster at one moment."""

from attrs import frozen

from yksched.decisions import Decision
from ykui.live import wording
from ykui.live.feed.readings import Reading
from ykui.live.snapshot import Snapshot
from ykui.playback.scene import Scene, Subject
from ykui.text import Explanation
from ykui.why.wording.decisions import one_line


@frozen
class SeenDecision:
    """A decision that YuniKorn's events told of. With no decision, it is a gap in the events, and `gap` says why."""

    number: int
    decision: Decision | None
    gap: str = ""


@frozen
class Picture:
    """One poll of a cluster, with the decisions and the readings that came before it."""

    url: str
    snapshot: Snapshot
    decisions: list[SeenDecision]
    readings: list[Reading]
    poll_number: int

    def explain(self, subject: Subject) -> Explanation:
        gone = Explanation(subject.name, f"This {subject.kind} is no longer in the table.")
        return self._find_and_explain(subject) or gone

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
            case "decision":
                return self._explain_decision(int(subject.name))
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
    seconds_between_polls: float
    is_unreachable: bool  # The last poll failed.
