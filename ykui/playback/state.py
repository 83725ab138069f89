"""The state of a feed at one moment, and the requests with which panes read it."""

from collections.abc import Callable, Hashable
from enum import StrEnum, auto
from time import perf_counter
from typing import Any, Literal, Protocol, TypeVar

from attrs import frozen

from ykui.wording.clock import Clock

_Value = TypeVar("_Value")
KeepGoing = Callable[[], bool]  # Long work calls this often, and stops when it returns False.


def for_at_most(seconds: float, keep_going: KeepGoing) -> KeepGoing:
    deadline = perf_counter() + seconds
    return lambda: keep_going() and perf_counter() < deadline


class Status(StrEnum):
    """What a feed is doing, as the header shows it."""

    PLAYING = auto()
    PAUSED = auto()
    SEEKING = auto()
    ENDED = auto()
    CONNECTING = auto()
    LIVE = auto()
    STALE = auto()  # The last poll of a live cluster failed.


@frozen
class Subject:
    """Something that can be explained. The name of a decision or a cycle is its number."""

    kind: Literal["decision", "cycle", "queue", "app", "pod", "node"]
    name: str


class Cache:
    """Keeps costly results from frame to frame: under each key, that of the latest version."""

    def __init__(self) -> None:
        self._entries: dict[Hashable, tuple[object, Any]] = {}

    def get(self, key: Hashable, make: Callable[[], _Value], version: object = None) -> _Value:
        if not self.has(key, version):
            self._entries[key] = version, make()
        value: _Value = self._entries[key][1]
        return value

    def has(self, key: Hashable, version: object = None) -> bool:
        return key in self._entries and self._entries[key][0] == version


@frozen(kw_only=True)
class FeedState:
    """It refers to objects that the worker changes, so it never leaves that thread."""

    title: str
    status: Status
    clock: Clock
    cache: Cache
    version: Hashable  # Two states of one feed with the same version have the same content.
    subject: Subject | None = None  # What the user has asked to have explained.


class Request(Protocol):
    """A frozen value that says what a pane wants, such as which rows. Its methods run in the worker thread."""

    def answer(self, state: FeedState) -> object:
        """The pane's data. It goes to the screen's thread, so it must share nothing that the worker changes."""

    def answers_while_seeking(self) -> bool:
        """Whether the pane shows the progress of a long seek. Its answer must then be very cheap."""

    def follow_up(self, state: FeedState, keep_going: KeepGoing) -> bool:
        """Do slow work after the answer is shown, and cache the result. Return whether the answer now differs."""
