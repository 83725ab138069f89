"""A scene is what a feed can show at one moment. A request reads the data of one pane from it."""

from collections.abc import Callable, Hashable
from enum import StrEnum, auto
from typing import Any, Literal, Protocol, TypeVar

from attrs import frozen

Value = TypeVar("Value")
KeepGoing = Callable[[], bool]  # Long work calls this often, and stops when it returns False.


class Status(StrEnum):
    """What a feed is doing. The header shows this word."""

    PLAYING = auto()
    PAUSED = auto()
    SEEKING = auto()
    ENDED = auto()
    CONNECTING = auto()
    LIVE = auto()
    STALE = auto()  # The last poll of a live cluster failed, so its picture is old.


@frozen
class Subject:
    """Something that can be explained. The name of a decision or a cycle is its number."""

    kind: Literal["decision", "cycle", "queue", "app", "pod", "node"]
    name: str


class Memory:
    """Keeps costly results from one frame to the next: the latest result under each name."""

    def __init__(self) -> None:
        self._versions: dict[Hashable, object] = {}
        self._values: dict[Hashable, Any] = {}

    def get(self, name: Hashable, make: Callable[[], Value], version: object = None) -> Value:
        """Return the kept result. Call `make` first if there is none for this version.

        A `name` can be any hashable value, and is often a class. With no `version`, the result is made only once.
        """
        if not self.has(name, version):
            self._values[name] = make()
            self._versions[name] = version
        value: Value = self._values[name]
        return value

    def has(self, name: Hashable, version: object = None) -> bool:
        """Whether a result of this version is kept, so that `get` would not call `make`."""
        return name in self._values and self._versions[name] == version


@frozen(kw_only=True)
class Scene:
    """What all kinds of scene have. A scene never leaves the worker thread."""

    title: str
    status: Status
    memory: Memory
    version: Hashable  # Two scenes of one feed with the same version have the same state.
    subject: Subject | None = None  # What the user has asked to have explained.


class Request(Protocol):
    """What one pane wants to show. `ykui.panes.base.request` has the base class, and describes each method."""

    def answer(self, scene: Scene) -> object: ...

    def answers_while_seeking(self) -> bool: ...

    def follow_up(self, scene: Scene, keep_going: KeepGoing) -> bool: ...
