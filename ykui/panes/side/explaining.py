"""Asks the simulator to explain a subject, and keeps the answer from frame to frame.

The side pane's request calls this, in the worker thread. The answer is an `Explanation`, in words.
`scene.memory.get(name, make, version)` gives the result that is kept under `name`. For a new version it calls `make`.
The name of a decision or a cycle is its number. `cursor.shown` is the number of the latest decision shown, or 0.
"""

from collections.abc import Hashable
from time import perf_counter

from yksched.engine import Goal
from yksched.explain import explain_cycle, explain_decision, explain_divergence
from ykui.panes.side.remedies import PodQuestion
from ykui.playback.cursor import Cursor
from ykui.playback.run_scene import RunScene
from ykui.playback.scene import KeepGoing, Status, Subject
from ykui.text import Explanation
from ykui.why.wording import overviews
from ykui.why.wording.cycles import cycle_explanation
from ykui.why.wording.decisions import decision_explanation, divergence_explanation

_QUICK = 0.12  # Real seconds. An `Offer` that takes longer to prepare is slow.
_MOST_SLOW_OFFERS = 2  # After this many slow offers in a row, a decision is explained only if the user asks.


def explanation_of(scene: RunScene, subject: Subject) -> Explanation:
    if subject.kind == "pod":
        # While the run plays, no remedies are searched for, since each would be out of date at once.
        return pod_question(scene, subject).explanation(with_remedies=scene.status is not Status.PLAYING)
    version = scene.version
    if subject.kind in ("decision", "cycle"):  # These are in the past, so their explanation never changes.
        version = None
    return scene.memory.get("explanation", lambda: _explain(scene.cursor, subject), (subject, version))


def needs_long_replay(scene: RunScene, subject: Subject) -> bool:
    """Whether the subject is a past moment of a large run, whose replay would delay the answer to a key."""
    if subject.kind not in ("decision", "cycle") or not scene.history.is_slow_to_replay:
        return False
    is_known = scene.memory.has("explanation", (subject, None))
    return not is_known and not scene.history.spares_for(_just_before(scene, subject))


def replay(scene: RunScene, subject: Subject, keep_going: KeepGoing) -> bool:
    """Work out the explanation of a decision or a cycle, and keep it in the scene's memory.

    Return False if told to stop first.
    """
    if not scene.run.way_back.prepare_spare_at(_just_before(scene, subject), keep_going):
        return False
    explanation_of(scene, subject)
    return True


def _just_before(scene: RunScene, subject: Subject) -> Goal:
    """A moment from which the decision or the cycle can be replayed."""
    number = int(subject.name)
    if subject.kind == "cycle":
        # The replay starts when `number - 1` cycles are done. A spare is used only if it stands before that goal.
        return Goal("cycle", number - 2)
    return scene.history.just_before(number - 1)


def pod_question(scene: RunScene, subject: Subject) -> PodQuestion:
    """The question why this pod waits, with its search for remedies. It is kept until the cursor moves."""
    return scene.memory.get(PodQuestion, lambda: PodQuestion(scene.history, subject.name), (subject, scene.version))


def _explain(cursor: Cursor, subject: Subject) -> Explanation:
    history = cursor.history
    match subject.kind:
        case "decision":
            return _explain_decision(cursor, int(subject.name))
        case "cycle":
            return cycle_explanation(explain_cycle(history, int(subject.name)))
        case "queue":
            return overviews.queue_explanation(history.simulation, subject.name)
        case "app":
            return overviews.app_explanation(history.simulation, subject.name)
        case _:
            return overviews.node_explanation(history.simulation, subject.name)


def _explain_decision(cursor: Cursor, number: int) -> Explanation:
    index = number - 1
    if cursor.golden and number == cursor.index.divergence:
        return divergence_explanation(explain_divergence(cursor.history, index, cursor.golden[index]), number)
    return decision_explanation(explain_decision(cursor.history, index), number)


class Offer:
    """The explanation of the latest decision, which is shown after a move although the user has not asked for it."""

    def __init__(self) -> None:
        self._explanation: Explanation | None = None
        self._version: Hashable = None
        self._slow_in_a_row = 0

    def ready_for(self, scene: RunScene) -> Explanation | None:
        """The explanation, or None if `prepare` has not made it for this scene."""
        if self._version != scene.version:
            return None
        return self._explanation

    def prepare(self, scene: RunScene) -> bool:
        """Work the explanation out, unless that has been too slow. Return whether there is a new one."""
        has_given_up = self._slow_in_a_row >= _MOST_SLOW_OFFERS
        if has_given_up or self.ready_for(scene) or not scene.cursor.shown:
            return False
        began = perf_counter()
        self._explanation = explanation_of(scene, Subject("decision", str(scene.cursor.shown)))
        self._version = scene.version
        if perf_counter() - began > _QUICK:
            self._slow_in_a_row += 1
        else:
            self._slow_in_a_row = 0
        return True
