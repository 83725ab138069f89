"""The worker thread's half of a pane: the base class of requests, and a cache for values that are slow to make."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from time import thread_time
from typing import Generic, TypeVar

from attrs import frozen

from ykui.live.view import ClusterFeedState, ClusterView
from ykui.playback.run import RunState
from ykui.playback.state import FeedState, KeepGoing, Status

_Answer = TypeVar("_Answer", covariant=True)
_Value = TypeVar("_Value")
_SLOW = 0.01  # Seconds of CPU time.


@frozen
class PaneRequest(ABC, Generic[_Answer]):
    """A `Request` that has one method for a simulated run, and one for a real cluster."""

    def answer(self, state: FeedState) -> _Answer | None:
        if isinstance(state, RunState):
            return self.from_run(state)
        assert isinstance(state, ClusterFeedState)
        if state.view is None:
            return self.before_first_poll(state)
        return self.from_cluster(state, state.view)

    @abstractmethod
    def from_run(self, state: RunState) -> _Answer: ...

    @abstractmethod
    def from_cluster(self, state: ClusterFeedState, view: ClusterView) -> _Answer: ...

    def before_first_poll(self, state: ClusterFeedState) -> _Answer | None:
        """None leaves the pane empty."""
        return None

    def answers_while_seeking(self) -> bool:
        return False

    def follow_up(self, state: FeedState, keep_going: KeepGoing) -> bool:
        return False


class DeferredValue(Generic[_Value]):
    """While paused, a value that was slow to make stays as it is until `catch_up`, so a key is answered at once."""

    def __init__(self) -> None:
        self._version: Hashable = None
        self._value: _Value | None = None
        self._is_slow = False

    def get(self, state: FeedState, make: Callable[[], _Value], about: Hashable = None) -> _Value:
        """The value is out of date when the state has changed, or `about` has."""
        may_lag = self._is_slow and state.status is not Status.PLAYING
        if self._value is None or not may_lag:
            self.catch_up(state, make, about)
        assert self._value is not None
        return self._value

    def catch_up(self, state: FeedState, make: Callable[[], _Value], about: Hashable = None) -> bool:
        """Call this in a request's `follow_up`. Return whether the value is new."""
        if self._value is not None and self._version == (state.version, about):
            return False
        began = thread_time()
        self._value = make()
        self._version = state.version, about
        self._is_slow = thread_time() - began > _SLOW
        return True
