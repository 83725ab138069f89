"""The base classes of the panes. All of this runs in the screen's thread."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from time import thread_time
from typing import Any, ClassVar, Generic, TypeVar

from attrs import frozen
from rich.segment import Segment
from rich.style import Style
from textual import events, on
from textual.containers import Horizontal
from textual.geometry import Region, Size
from textual.message import Message
from textual.scrollbar import ScrollBar, ScrollDown, ScrollTo, ScrollUp
from textual.selection import Selection
from textual.strip import Strip
from textual.widget import Widget

from ykui.live.scene import ClusterScene, ClusterView
from ykui.playback.commands import Command
from ykui.playback.run import RunScene
from ykui.playback.scene import KeepGoing, Scene, Status
from ykui.tui.drawing import Line, style

# WAS panes.base.request
# The base class of what a pane asks of the worker.
#
# For each frame, the feed calls `answer` on each visible pane's request. When no command waits, it calls `follow_up`.

Answer = TypeVar("Answer", covariant=True)


@frozen
class PaneRequest(ABC, Generic[Answer]):
    """A frozen value that says what a pane wants, such as which rows. Its methods run in the worker thread.

    The data goes to the screen's thread, so it must share nothing that the worker changes later.
    """

    def answer(self, scene: Scene) -> Answer | None:
        """The pane's data for this scene. None leaves the pane empty."""
        if isinstance(scene, RunScene):
            return self.from_run(scene)
        assert isinstance(scene, ClusterScene)
        if scene.picture is None:
            return self.before_first_poll(scene)
        return self.from_cluster(scene, scene.picture)

    @abstractmethod
    def from_run(self, scene: RunScene) -> Answer:
        """The pane's data for a simulated run."""

    @abstractmethod
    def from_cluster(self, scene: ClusterScene, picture: ClusterView) -> Answer:
        """The pane's data for a real cluster."""

    def before_first_poll(self, scene: ClusterScene) -> Answer | None:
        """Most panes stay empty until a cluster has answered."""
        return None

    def answers_while_seeking(self) -> bool:
        """Whether the pane shows the progress of a long seek. Its answer must then be very cheap."""
        return False

    def follow_up(self, scene: Scene, keep_going: KeepGoing) -> bool:
        """Do slow work after the answer is on the screen, and keep the result in the scene's memory.

        Return True if the answer is now different. Return soon after `keep_going` says to stop.
        """
        return False


# WAS panes.base.lagging
# Keeps a value that can be slow to make. The old value is shown for a moment, so that a key is answered at once.
#
# For example, the side pane's request keeps its overview in one. It runs in the worker thread.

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


# WAS panes.base.canvas
# A widget that is drawn line by line. It paints only the lines that change, and its text can be selected.

_SELECTED_TEXT = Style(reverse=True)  # This also shows without colour.


class Canvas(Widget):
    """A subclass implements `draw`, and calls `redraw` when its content has changed.

    A `Line` is a list of texts with their styles. A `Strip` is Textual's own type for such a line.
    """

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.auto_links = False  # Textual need not look for links in the text.
        self._drawn: list[Line] = []
        self._drawn_size = Size(0, 0)
        self._is_painting = False

    def draw(self, width: int, height: int) -> list[Line]:
        """The lines to show in this many columns and rows."""
        raise NotImplementedError

    def redraw(self) -> None:
        """Draw again, and have Textual paint the lines that have changed.

        A hidden canvas has no size. It is drawn when it comes into view.
        """
        old = self._drawn
        self._draw_at(self.size)
        width, height = self._drawn_size
        changed = [y for y in range(height) if old[y : y + 1] != self._drawn[y : y + 1]]
        if changed:
            self.refresh(Region(0, changed[0], width, changed[-1] - changed[0] + 1))

    def _draw_at(self, size: Size) -> None:
        self._drawn_size = size
        self._drawn = []
        if size.area:
            self._drawn = self.draw(size.width, size.height)

    def render_lines(self, crop: Region) -> list[Strip]:
        """Textual calls this to paint."""
        if self.size != self._drawn_size:
            self._draw_at(self.size)
        self._is_painting = True
        try:
            return super().render_lines(crop)
        finally:
            self._is_painting = False

    def render_line(self, y: int) -> Strip:
        """Textual calls this for one line: to paint it, or to find the text under the mouse."""
        line = self._drawn[y] if y < len(self._drawn) else []
        strip = Strip(line).adjust_cell_length(self._drawn_size.width, style())
        if not self._is_painting:
            # Textual finds the text under the mouse by these offsets. They would only slow painting down.
            return strip.apply_offsets(0, y)
        if self.text_selection:
            return _highlighted(strip, self.text_selection.get_span(y))
        return strip

    def get_selection(self, selection: Selection) -> tuple[str, str]:
        """Textual calls this to copy the selected text. It expects the text, and the line ending to put after it."""
        lines = [self.render_line(y).text for y in range(self.size.height)]
        selected = selection.extract("\n".join(lines))
        return "\n".join(line.rstrip() for line in selected.splitlines()), "\n"


def _highlighted(strip: Strip, span: tuple[int, int] | None) -> Strip:
    """The line, with the colours of its selected characters reversed.

    `span` is the start and the end of the selection, or None if there is none. An end of -1 is the end of the line.
    """
    if span is None:
        return strip
    start, end = span
    if end == -1:
        end = len(strip.text)
    start = strip.index_to_cell_position(start)
    end = strip.index_to_cell_position(end)
    selected = Segment.apply_style(strip.crop(start, end), post_style=_SELECTED_TEXT)
    return Strip([*strip.crop(0, start), *selected, *strip.crop(end)], strip.cell_length)


# WAS panes.base.widgets
# The Textual widgets on which panes are drawn. They pass the mouse on to the pane.
#
# A `Canvas` is a widget that paints the lines which its `draw` returns. A `Line` is a list of texts with their styles.

_LINES_PER_WHEEL_STEP = 3


class RequestChanged(Message):
    """A pane wants something else now, so the screen must ask the feed again."""


class CommandGiven(Message):
    """The user has done something in a pane that the feed must carry out."""

    def __init__(self, command: Command) -> None:
        super().__init__()
        self.command = command


class PaneWidget(Canvas):
    """Shows one pane at a time. Textual calls `allow_select` and the methods that begin with `on_`."""

    def __init__(self, id: str, pane: Pane[Any]) -> None:
        super().__init__(id=id)
        self.pane = pane
        self.scrollbar: ScrollBar | None = None

    @property
    def allow_select(self) -> bool:
        return self.pane.IS_SELECTABLE

    def draw(self, width: int, height: int) -> list[Line]:
        return self.pane.draw(width, height)

    def show_scroll(self, top: int, in_view: int, total: int) -> None:
        """Set the scrollbar, if there is one: of `total` lines, `in_view` are shown, from the index `top` on."""
        if self.scrollbar is not None:
            self.scrollbar.window_size = in_view
            self.scrollbar.window_virtual_size = max(total, in_view)
            self.scrollbar.position = top

    def tell_screen(self, message: Message) -> None:
        # Textual does not pass a message on beyond its sender, which might otherwise be the box with the scrollbar.
        self.post_message(message.set_sender(self))

    def on_resize(self) -> None:
        self.tell_screen(RequestChanged())

    def on_click(self, event: events.Click) -> None:
        if not self.text_selection:  # Selecting text ends with a click too.
            self.pane.click(event.x, event.y)

    def on_mouse_scroll_down(self) -> None:
        self.pane.move(_LINES_PER_WHEEL_STEP)

    def on_mouse_scroll_up(self) -> None:
        self.pane.move(-_LINES_PER_WHEEL_STEP)


class WithScrollbar(Horizontal):
    """Puts Textual's scrollbar beside the widget of a pane.

    A ScrollView would lay out the whole screen again each time that a table grows, which slows a playing run.
    """

    def __init__(self, id: str, pane: ScrollingPane[Any]) -> None:
        pane.widget.scrollbar = ScrollBar()
        super().__init__(pane.widget, pane.widget.scrollbar, id=id)
        self.pane = pane

    def switch_to(self, pane: ScrollingPane[Any]) -> None:
        """Give the widget to another pane that shares it. The old lines stay until the new pane is drawn."""
        self.pane = pane
        pane.widget.pane = pane

    @on(ScrollTo)
    def _dragged(self, event: ScrollTo) -> None:
        self.pane.scroll_to_line(round(event.y or 0))

    @on(ScrollUp)
    def _clicked_above(self) -> None:
        self.pane.move_by_pages(-1)

    @on(ScrollDown)
    def _clicked_below(self) -> None:
        self.pane.move_by_pages(1)


# WAS panes.base.pane
# The base classes of the panes. All of this runs in the screen's thread.
#
# The screen calls a pane's `request`, and sends the result to the feed. When the answer comes, it calls `show`.
# The pane's widget then calls `draw` for the lines, and later `click` and `move` for the mouse.

Data = TypeVar("Data")


@frozen
class PaneKeys:
    """Keys that belong to some tabs only. They go to `TabPane.press`, and are listed in the help."""

    keys: tuple[str, ...]
    meaning: str


NEXT_RESOURCE = PaneKeys(("u",), "In History and Map, show the usage of the next resource")


def next_in(choices: list[str], current: str) -> str:
    """The choice after this one. The first comes after the last."""
    if current not in choices:
        return choices[0]
    return choices[(choices.index(current) + 1) % len(choices)]


class Pane(Generic[Data]):
    """A part of the screen. It says what it wants in `request`, and draws the answer on its widget in `draw_data`."""

    NAME: ClassVar[str]  # The name of its answer in a frame, and its widget's id in the stylesheet.
    IS_SELECTABLE: ClassVar[bool] = True  # Whether the mouse can select its text.

    def __init__(self, shared_widget: PaneWidget | None = None) -> None:
        self.data: Data | None = None  # The feed's latest answer.
        self.widget = shared_widget or PaneWidget(self.NAME, self)

    def request(self) -> PaneRequest[Data]:
        raise NotImplementedError

    def draw_data(self, data: Data, width: int, height: int) -> list[Line]:
        raise NotImplementedError

    def draw(self, width: int, height: int) -> list[Line]:
        """The lines to show. There are none until the feed has answered."""
        if self.data is None:
            return []
        return self.draw_data(self.data, width, height)

    def show(self, data: Data | None) -> None:
        """Take the feed's answer. None empties the pane."""
        if data != self.data:
            self.data = data
            self.redraw()

    def reset(self) -> None:
        """Forget all about the feed, because another takes its place."""
        self.show(None)

    def click(self, x: int, y: int) -> None:
        """The user has clicked at this place in the pane."""

    def move(self, lines: int) -> None:
        """The user has pressed an arrow key or turned the mouse wheel."""

    def redraw(self) -> None:
        """Draw again, unless the widget is showing another pane now."""
        if self.widget.pane is self:
            self.widget.redraw()

    def ask_again(self) -> None:
        """Call this when `request` has changed."""
        self.widget.tell_screen(RequestChanged())

    def send(self, command: Command) -> None:
        """Have the feed carry out a command."""
        self.widget.tell_screen(CommandGiven(command))


class ScrollingPane(Pane[Data]):
    """A pane with more lines than it has room for. Its widget goes inside a `WithScrollbar`."""

    top = 0  # The index of the first line in view.

    def move(self, lines: int) -> None:
        self.scroll_to_line(self.top + lines)

    def move_by_pages(self, pages: int) -> None:
        self.move(pages * max(1, self.widget.size.height - 2))

    def scroll_to_line(self, top: int) -> None:
        self.top = top
        self.redraw()

    def lines_in_view(self, lines: list[Line], height: int) -> list[Line]:
        self.keep_top_within(len(lines), height)
        return lines[self.top : self.top + height]

    def keep_top_within(self, total: int, in_view: int) -> None:
        """Do not scroll past either end, and set the scrollbar. Of the `total` lines, `in_view` fit on the screen."""
        self.top = max(0, min(self.top, total - in_view))
        self.widget.show_scroll(self.top, in_view, total)


class TabPane(ScrollingPane[Data]):
    """A pane that has a tab. Those that are listed in `ykui.app.tabs` are on the screen.

    All tabs share one widget, because showing another widget would lay out the whole screen again.
    """

    TITLE: ClassVar[str]  # It is shown in the row of tabs.
    COUNT: ClassVar[PaneRequest[int] | None] = None  # For a number beside the title.
    KEYS: ClassVar[tuple[PaneKeys, ...]] = ()  # The keys that go to `press`.
    HAS_OVERVIEW: ClassVar[bool] = True  # If not, the side pane appears only with an explanation that was asked for.
    TAKES_WHOLE_WIDTH: ClassVar[bool] = False  # It never leaves room for the side pane.
    # If True, the side pane explains the latest decision after each move, without being asked.
    SHOWS_LATEST_DECISION: ClassVar[bool] = False

    def press(self, key: str) -> None:
        """The user has pressed one of this pane's `KEYS`."""

    def explain(self) -> None:
        """The user has pressed Enter."""

    def cursor_moved(self) -> None:
        """The user has moved to another moment of the run."""
