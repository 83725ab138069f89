"""The hand-over between the worker and the screen: commands one way, and only the latest frame the other."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from threading import Event
from time import perf_counter

from ykui.session.frames import Frame, Notice
from ykui.session.requests import Command, View

FRAME_INTERVAL = 0.1
_BUILD_SHARE = 0.12  # Of the worker's time, at most.


class Feed(ABC):
    """The screen's thread calls `send`, `look`, `take`, `cancel` and `stop`, none of which blocks."""

    def __init__(self) -> None:
        self.view = View()
        self.stopped = False
        self._commands: deque[Command] = deque()
        self._wake = Event()
        self._cancelled = False
        self._frame: Frame | None = None
        self._drawn_view: View | None = None
        self._announce: Callable[[], object] = lambda: None
        self._unread = False
        self._notice: Notice | None = None
        self._next_frame_at = 0.0

    def send(self, command: Command) -> None:
        self._commands.append(command)
        self._wake.set()

    def look(self, view: View) -> None:
        self.view = view
        self._wake.set()

    def take(self) -> Frame | None:
        self._unread = False
        return self._frame

    def cancel(self) -> None:
        """Give up a seek, and all that was asked for after it."""
        self._commands.clear()
        self._cancelled = True

    def stop(self) -> None:
        self.stopped = True
        self._wake.set()

    def run(self, announce: Callable[[], object]) -> None:
        """The worker's whole life. `announce` is not called again until the frame has been taken."""
        self._announce = announce
        self._begin()
        while not self.stopped:
            self._wake.clear()
            changed = self.view != self._drawn_view
            if self._commands:
                self._cancelled = False
                self._obey_next()
                changed = True
            changed |= self._work()
            if changed and not self.stopped:
                self._refresh()
            if not (self._commands or self.stopped):
                self._wake.wait(self._rest())

    def _obey_next(self) -> None:
        try:
            command = self._commands.popleft()
        except IndexError:  # The screen has cancelled it meanwhile.
            return
        self._obey(command)

    def _refresh(self) -> None:
        began, self._drawn_view = perf_counter(), self.view
        self._publish(self._build(self._drawn_view))
        ended = perf_counter()
        self._next_frame_at = ended + max(self._frame_interval(), (ended - began) / _BUILD_SHARE)

    def _publish(self, frame: Frame) -> None:
        self._frame = frame
        if not self._unread:
            self._unread = True
            self._announce()

    def _tell(self, text: str, *, error: bool = False) -> None:
        self._notice = Notice(text, error)

    def _frame_interval(self) -> float:
        return FRAME_INTERVAL

    @abstractmethod
    def _begin(self) -> None: ...

    @abstractmethod
    def _obey(self, command: Command) -> None: ...

    @abstractmethod
    def _work(self) -> bool:
        """Do a short slice of work. Returns whether a new frame is due."""

    @abstractmethod
    def _rest(self) -> float | None:
        """How long there is nothing to do, unless the screen asks for something."""

    @abstractmethod
    def _build(self, view: View) -> Frame: ...
