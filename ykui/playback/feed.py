"""The hand-over between the worker and the screen: commands and requests go in, and the latest frame comes out."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Mapping
from threading import Event
from time import perf_counter

from attrs import frozen

from ykui.playback.commands import Command
from ykui.playback.state import Cache, FeedState, Request, Status
from ykui.wording.clock import SINCE_START

FRAME_INTERVAL = 0.1  # In seconds.
_LARGEST_SHARE_FOR_FRAMES = 0.12  # Of the worker's time.


@frozen(eq=False)
class Notice:
    """A message for the user. Later frames carry the same object, so that the screen shows it only once."""

    text: str
    error: bool = False


@frozen
class Frame:
    status: Status
    answers: Mapping[str, object]  # By the name of the pane.
    notice: Notice | None = None
    moves: int = 0  # Steps and seeks so far. After each, the logs go to their latest row.


class Feed(ABC):
    """A source of frames, such as a simulated run or a live cluster.

    The worker thread calls `run`. The screen's thread calls the other public methods, and none of them blocks.
    """

    def __init__(self) -> None:
        self.requests: Mapping[str, Request] = {}
        self.clock = SINCE_START  # That of the latest frame.
        self.stopped = False
        self._commands: deque[Command] = deque()
        self._wake = Event()  # Set when the screen wants something.
        self._cancelled = False
        self._key_was_pressed = False
        self._cache = Cache()
        self._moves = 0
        self._notice: Notice | None = None
        self._frame: Frame | None = None
        self._frame_is_unread = False
        self._answered: Mapping[str, Request] | None = None  # The requests that the latest frame answers.
        self._announce: Callable[[], object] = lambda: None
        self._next_frame_at = 0.0

    def send(self, command: Command) -> None:
        self._commands.append(command)
        self._wake.set()

    def ask(self, requests: Mapping[str, Request]) -> None:
        """Say what the visible panes want from now on."""
        self.requests = requests
        self._wake.set()

    def note_key(self) -> None:
        """Make background work pause, so that the screen can paint its answer to a key."""
        self._key_was_pressed = True
        self._wake.set()

    def take(self) -> Frame | None:
        """The latest frame. The next one will be announced."""
        self._frame_is_unread = False
        return self._frame

    def cancel(self) -> None:
        """Drop the commands that wait, and stop a seek."""
        self._commands.clear()
        self._cancelled = True

    def stop(self) -> None:
        self.stopped = True
        self._wake.set()

    def run(self, announce: Callable[[], object]) -> None:
        """Work until stopped. `announce` is called for a new frame, and not again until the screen has taken one."""
        self._announce = announce
        self._begin()
        while not self.stopped:
            self._wake.clear()
            obeyed = self._obey_next_command()
            frame_is_due = self._work()
            if self.stopped:
                return
            if obeyed or frame_is_due or self.requests is not self._answered:
                self._publish_new_frame()
            if self._commands:
                continue
            if not self._follow_up():
                self._wake.wait(self._idle_seconds())
            elif not self._commands:  # Otherwise the next command's frame shows what the follow-up found.
                self._publish_new_frame()

    def _obey_next_command(self) -> bool:
        try:
            command = self._commands.popleft()
        except IndexError:
            return False
        self._cancelled = False
        self._obey(command)
        return True

    def _follow_up(self) -> bool:
        """Let a pane do slow work until the screen wants something. Return whether there is news.

        The last request goes first. It is the side pane's, which has the user's own question.
        """
        state = self._state()
        return any(request.follow_up(state, self._is_left_alone) for request in reversed([*self.requests.values()]))

    def _is_left_alone(self) -> bool:
        """Whether the screen has wanted nothing in this turn of the loop."""
        return not self._wake.is_set()

    def _publish_new_frame(self) -> None:
        began = perf_counter()
        requests = self._answered = self.requests
        self._publish(self._state(), requests)
        ended = perf_counter()
        pause = max(self._frame_interval(), (ended - began) / _LARGEST_SHARE_FOR_FRAMES)
        self._next_frame_at = ended + pause

    def _publish(self, state: FeedState, requests: Mapping[str, Request]) -> None:
        answers = {name: request.answer(state) for name, request in requests.items()}
        self.clock = state.clock
        self._frame = Frame(state.status, answers, self._notice, self._moves)
        if not self._frame_is_unread:
            self._frame_is_unread = True
            self._announce()

    def _tell(self, text: str, *, error: bool = False) -> None:
        """Show a message with the next frame."""
        self._notice = Notice(text, error)

    def _frame_interval(self) -> float:
        return FRAME_INTERVAL

    @abstractmethod
    def _begin(self) -> None:
        """Do the slow part of starting, in the worker thread."""

    @abstractmethod
    def _obey(self, command: Command) -> None: ...

    @abstractmethod
    def _work(self) -> bool:
        """Do a short slice of work. Return whether a new frame is due."""

    @abstractmethod
    def _idle_seconds(self) -> float | None:
        """How long there is nothing to do. None means until something wakes the worker."""

    @abstractmethod
    def _state(self) -> FeedState: ...
