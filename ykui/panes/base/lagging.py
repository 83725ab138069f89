"""Keeps a value that can be slow to make. The old value is shown for a moment, so that a key is answered at once.

For example, the side pane's request keeps its overview in one. It runs in the worker thread.
"""

from collections.abc import Callable, Hashable
from time import thread_time
from typing import Generic, TypeVar

from ykui.playback.scene import Scene, Status

Value = TypeVar("Value")
_QUICK = 0.01  # Seconds of processor time. A value that takes longer to make is slow.


class Lagging(Generic[Value]):
    """If making the value was slow the last time, `get` returns the old one. `catch_up` makes the new one later."""

    def __init__(self) -> None:
        self.version: Hashable = None  # The version of the scene for which the value was made.
        self._value: Value | None = None
        self._is_slow = False

    def get(self, scene: Scene, make: Callable[[], Value]) -> Value:
        """The value to show now. It may be of an earlier scene, unless the run is playing."""
        may_lag = self._is_slow and scene.status is not Status.PLAYING
        if self._value is None or not may_lag:
            self.catch_up(scene, make)
        assert self._value is not None
        return self._value

    def catch_up(self, scene: Scene, make: Callable[[], Value]) -> bool:
        """Call this in a request's `follow_up`. Return whether the value is new."""
        if self._value is not None and self.version == scene.version:
            return False
        began = thread_time()
        self._value = make()
        self.version = scene.version
        self._is_slow = thread_time() - began > _QUICK
        return True
