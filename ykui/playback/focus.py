"""What the side pane explains, and how that changes as the cursor moves.

The player keeps one `Focus`, and copies its fields into each scene.
Decisions and cycles are numbered from 1. `cursor.shown` is the number of the latest decision at the cursor, or 0.
"""

from attrs import define

from yksched.engine.simulation import Simulation
from yksched.results.series import path_and_ancestors
from ykui.playback.cursor import Cursor
from ykui.playback.scene import Subject
from ykui.wording.text import Explanation


@define
class Focus:
    """The subject that is being explained, if any."""

    subject: Subject | None = None
    # A text that the run opens with. The player clears it at the first command.
    introduction: Explanation | None = None
    # True if the user has moved or paused, and has not opened or closed an explanation since.
    # The side pane may then explain the latest decision without being asked.
    just_arrived: bool = False

    def choose(self, subject: Subject | None) -> None:
        """The user has opened an explanation, or closed it."""
        self.subject = subject
        self.just_arrived = False

    def close_if_about(self, *kinds: str) -> None:
        """Close the explanation if its subject is of one of these kinds, such as "decision"."""
        if self.subject and self.subject.kind in kinds:
            self.subject = None

    def follow(self, cursor: Cursor) -> None:
        """Update the subject after the cursor has moved."""
        self.just_arrived = True
        self.subject = self._subject_at(cursor)

    def _subject_at(self, cursor: Cursor) -> Subject | None:
        """What to explain at the cursor's new place. None closes the explanation.

        If the cursor stands on the divergence, that decision is explained.
        The explanation of a decision or a cycle moves to the latest one. Any other keeps its subject.
        """
        if cursor.divergence == cursor.shown:
            return Subject("decision", str(cursor.shown))
        latest = {"decision": cursor.shown, "cycle": cursor.time_machine.simulation.cycle}
        if self.subject is None or self.subject.kind not in latest:
            return self.subject
        number = latest[self.subject.kind]
        if number == 0:
            return None
        return Subject(self.subject.kind, str(number))


def longest_wait_in(simulation: Simulation, queue: str) -> Subject:
    """The pod that has been pending longest in this queue or below it. If none is pending, the queue itself."""
    apps = [app for app in simulation.scheduler.apps.values() if queue in path_and_ancestors(app.queue.path)]
    asks = [ask for app in apps for ask in app.pending]
    if not asks:
        return Subject("queue", queue)
    return Subject("pod", min(asks, key=lambda ask: ask.arrived).name)
