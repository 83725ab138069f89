"""A pod's explanation. It is shown at once, and its remedies are added as the search finds them.

The side pane's request keeps a `PodQuestion` in the worker thread, and calls `search_on` while the run is paused.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from attrs import frozen

from yksched.engine import History
from yksched.explain import explain_pod
from yksched.scenario import Event
from ykui.playback.scene import KeepGoing
from ykui.text import Explanation
from ykui.why.wording.pods import pod_explanation

if TYPE_CHECKING:
    from yksched.explain.remedies import Remedies, RemedySearch

_SLICE = 0.01  # Real seconds of searching between two calls of `keep_going`.


@frozen
class RemedyToTry:
    """A remedy that the user can take with a key."""

    change: str  # In words.
    events: tuple[Event, ...]  # Adding these to the scenario makes the change.


class PodQuestion:
    """Why one pod waits, at the moment where the history stands. Make a new one when the history moves."""

    def __init__(self, history: History, pod: str) -> None:
        self._answer = explain_pod(history, pod)
        self._history = history
        self._pod = pod
        self._search: RemedySearch | None = None
        self._to_try: tuple[RemedyToTry, ...] = ()
        self._remedies: Remedies | None = None  # None until the search has begun. A running pod needs none.

    def explanation(self, *, with_remedies: bool) -> Explanation:
        if with_remedies:
            return pod_explanation(self._answer, self._remedies)
        return pod_explanation(self._answer)

    def remedies(self) -> tuple[RemedyToTry, ...]:
        return self._to_try

    def search_on(self, keep_going: KeepGoing) -> bool:
        """Search for remedies until the result changes, or until told to stop. Return whether it changed."""
        # These are slow to import, and neither the first screen nor the first answer needs them.
        from yksched.explain.remedies import RemedySearch
        from ykui.why.wording.remedies import what_to_change

        if self._search is None:
            self._search = RemedySearch(self._history, self._pod)
        while keep_going() and not self._search.result.done:
            self._search.advance(_SLICE)
            result = self._search.result
            if result != self._remedies:
                self._remedies = result
                self._to_try = tuple(RemedyToTry(what_to_change(each, result.t), each.events) for each in result.found)
                return True
        return False
