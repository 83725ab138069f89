"""The hand-over between the worker and the screen. Commands and requests go in, and the latest frame comes out.

A request's `answer(scene)` gives the data that its pane draws. A `Status` says what the feed does, such as playing.
"""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Mapping
from threading import Event
from time import perf_counter

from attrs import frozen

from ykui.playback.commands import Command
from ykui.playback.scene import Memory, Request, Scene, Status

FRAME_INTERVAL = 0.1  # Seconds of real time.
_LARGEST_SHARE_FOR_FRAMES = 0.12  # Making frames may take at most this share of the worker's time.


@frozen(eq=False)
class Notice:
    """A message for the user. Later frames carry the same object, so the screen knows that it has shown it already."""

    text: str
    error: bool = False


@frozen
class Frame:
    """The answer to each pane's request, by the pane's name. It shares nothing that the worker changes."""

    status: Status
    answers: Mapping[str, object]
    notice: Notice | None = None
    moves: int = 0  # Counts steps and seeks. After each, the Decisions and Cycles tabs go to their latest row.


class Feed(ABC):
    """A source of frames, such as a simulated run or a live cluster.

    The worker thread calls `run`. The screen's thread calls the other public methods, and none of them blocks.
    """

    def __init__(self) -> None:
        self.requests: Mapping[str, Request] = {}  # By the name of the pane.
        self.stopped = False
        self._commands: deque[Command] = deque()
        self._wake = Event()  # It is set when the screen wants something.
        self._cancelled = False
        self._key_was_pressed = False  # `note_key` sets it, and a subclass may read and clear it.
        self._memory = Memory()  # For the scenes that a subclass makes.
        self._moves = 0  # A subclass adds 1 for each step or seek. See `Frame.moves`.
        self._notice: Notice | None = None
        self._frame: Frame | None = None
        self._frame_is_unread = False
        self._answered: Mapping[str, Request] | None = None  # The requests that the latest frame answers.
        self._announce: Callable[[], object] = lambda: None
        self._next_frame_at = 0.0  # On the clock of `perf_counter`.

    def send(self, command: Command) -> None:
        """Queue a command. Commands are carried out in order."""
        self._commands.append(command)
        self._wake.set()

    def ask(self, requests: Mapping[str, Request]) -> None:
        """Say what the visible panes want. This replaces the earlier requests."""
        self.requests = requests
        self._wake.set()

    def note_key(self) -> None:
        """The user has pressed a key. Background work stops for a moment, so that the screen can paint its answer."""
        self._key_was_pressed = True
        self._wake.set()

    def take(self) -> Frame | None:
        """Return the latest frame, or None if there is none yet. Allow the next frame to be announced."""
        self._frame_is_unread = False
        return self._frame

    def cancel(self) -> None:
        """Drop all commands that wait. Also set `_cancelled`, which tells a subclass to stop a seek that is running."""
        self._commands.clear()
        self._cancelled = True

    def stop(self) -> None:
        """Make `run` return soon."""
        self.stopped = True
        self._wake.set()

    def run(self, announce: Callable[[], object]) -> None:
        """Work until `stop` is called.

        It calls `announce` when there is a new frame. It does not call it again until the screen has called `take`.
        """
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
        """Return whether there was a command."""
        try:
            command = self._commands.popleft()
        except IndexError:
            return False
        self._cancelled = False
        self._obey(command)
        return True

    def _follow_up(self) -> bool:
        """Let a pane do slow work, which stops as soon as the screen wants something. Return whether any was done."""
        scene = self._scene()
        return any(request.follow_up(scene, self._is_left_alone) for request in self.requests.values())

    def _is_left_alone(self) -> bool:
        """Whether the screen has wanted nothing since this turn of the loop in `run` began."""
        return not self._wake.is_set()

    def _publish_new_frame(self) -> None:
        began = perf_counter()
        requests = self._answered = self.requests
        self._publish(self._scene(), requests)
        ended = perf_counter()
        # A frame that was slow to make is followed by a longer pause.
        pause = max(self._frame_interval(), (ended - began) / _LARGEST_SHARE_FOR_FRAMES)
        self._next_frame_at = ended + pause

    def _publish(self, scene: Scene, requests: Mapping[str, Request]) -> None:
        """Answer the requests, and put the frame where `take` finds it."""
        answers = {name: request.answer(scene) for name, request in requests.items()}
        self._frame = Frame(scene.status, answers, self._notice, self._moves)
        if not self._frame_is_unread:
            self._frame_is_unread = True
            self._announce()

    def _tell(self, text: str, *, error: bool = False) -> None:
        """Show a message with the next frame."""
        self._notice = Notice(text, error)

    def _frame_interval(self) -> float:
        """The least pause between two frames of a feed that plays, in seconds."""
        return FRAME_INTERVAL

    @abstractmethod
    def _begin(self) -> None:
        """Do the slow part of starting, in the worker thread."""

    @abstractmethod
    def _obey(self, command: Command) -> None:
        """Carry out one command."""

    @abstractmethod
    def _work(self) -> bool:
        """Do a short slice of work. Return whether a new frame is due."""

    @abstractmethod
    def _idle_seconds(self) -> float | None:
        """How long there is nothing to do. None means until something wakes the worker."""

    @abstractmethod
    def _scene(self) -> Scene:
        """Describe the present moment."""
