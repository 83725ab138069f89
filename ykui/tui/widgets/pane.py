"""The screen thread's half of a pane: its base classes, and the Textual widgets on which it is drawn.

The screen sends a pane's `request` to the feed, and gives the answer to `show`. The widget then calls `draw`.
"""

from __future__ import annotations

from typing import Any, ClassVar, Generic, TypeVar

from attrs import frozen
from textual import events, on
from textual.containers import Horizontal
from textual.message import Message
from textual.scrollbar import ScrollBar, ScrollDown, ScrollTo, ScrollUp

from ykui.playback.commands import Command
from ykui.playback.state import Subject
from ykui.tui.widgets.canvas import Canvas
from ykui.tui.widgets.lines import Line
from ykui.tui.widgets.request import PaneRequest

_Data = TypeVar("_Data")
_LINES_PER_WHEEL_STEP = 3
_KEY_LABELS = {"escape": "Esc", "left": "←", "right": "→", "up": "↑", "down": "↓", "backspace": "Bksp"}


class RequestChanged(Message):
    """A pane wants something else now, so the screen must ask the feed again."""


class CommandGiven(Message):
    def __init__(self, command: Command) -> None:
        super().__init__()
        self.command = command


class LinkClicked(Message):
    def __init__(self, subject: Subject) -> None:
        super().__init__()
        self.subject = subject


class ViewWanted(Message):
    """Show the tab or the view with this name. None goes back from a view to its tab."""

    def __init__(self, name: str | None, subject: Subject | None = None) -> None:
        super().__init__()
        self.name = name
        self.subject = subject


@frozen
class PaneKeys:
    """Keys of one pane, and one row of the help. While the pane is in view, they come before the general keys."""

    keys: tuple[str, ...]  # Characters such as "h" and ".", or Textual's names such as "enter" and "left".
    meaning: str
    hint: str = ""  # A word or two for the footer. Without one, they are not shown there.
    commands: tuple[str, ...] = ()  # For the palette: a title for each key.
    everywhere: bool = False  # They also work while another tab is in view.
    needs_simulator: bool = False

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(_KEY_LABELS.get(key, key if len(key) == 1 else key.title()) for key in self.keys)


MOVE_CURSOR = PaneKeys(("h", "l", "H", "L"), "Move the chart's cursor by 1 or by 10 columns", "move")
ZOOM = PaneKeys(("i", "I"), "Zoom in, or out", "zoom", ("Zoom in on the chart", "Zoom out of the chart"))
NEXT_RESOURCE = PaneKeys(("u",), "Show the usage of the next resource", "resource", ("Show the next resource",))


def next_in(choices: list[str], current: str) -> str:
    """The choice after this one. The first comes after the last."""
    if current not in choices:
        return choices[0]
    return choices[(choices.index(current) + 1) % len(choices)]


class Pane(Generic[_Data]):
    """A part of the screen. A subclass says what it wants in `request`, and draws the answer in `draw_data`."""

    NAME: ClassVar[str]  # The key of its answer in a frame, and its widget's id in the stylesheet.
    IS_SELECTABLE: ClassVar[bool] = True  # Whether the mouse can select its text.

    def __init__(self, shared_widget: PaneWidget | None = None) -> None:
        self.data: _Data | None = None  # The feed's latest answer.
        self.widget = shared_widget or PaneWidget(self.NAME, self)

    def request(self) -> PaneRequest[_Data]:
        raise NotImplementedError

    def draw_data(self, data: _Data, width: int, height: int) -> list[Line]:
        raise NotImplementedError

    def draw(self, width: int, height: int) -> list[Line]:
        return [] if self.data is None else self.draw_data(self.data, width, height)

    def show(self, data: _Data | None) -> None:
        if data != self.data:
            self.data = data
            self.redraw()

    def reset(self) -> None:
        """Another feed has taken the place of this one."""
        self.show(None)

    def click(self, x: int, y: int) -> None:
        pass

    def move(self, lines: int) -> None:
        """The user has pressed an arrow key or turned the mouse wheel."""

    def redraw(self) -> None:
        if self.widget.pane is self:
            self.widget.redraw()

    def ask_again(self) -> None:
        """Call this when `request` has changed."""
        self.widget.tell_screen(RequestChanged())

    def send(self, command: Command) -> None:
        self.widget.tell_screen(CommandGiven(command))

    def open_view(self, name: str | None, subject: Subject | None = None) -> None:
        """Show the tab or the view with this `NAME`, and call its `opened`. None goes back from a view to its tab."""
        self.widget.tell_screen(ViewWanted(name, subject))


class ScrollingPane(Pane[_Data]):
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
        """Do not scroll past either end, and set the scrollbar."""
        self.top = max(0, min(self.top, total - in_view))
        self.widget.show_scroll(self.top, in_view, total)


class TabPane(ScrollingPane[_Data]):
    """All tabs share one widget, because showing another widget would lay out the whole screen again."""

    TITLE: ClassVar[str]
    COUNT: ClassVar[PaneRequest[int] | None] = None  # Gives the number beside the title.
    KEYS: ClassVar[tuple[PaneKeys, ...]] = ()
    HAS_OVERVIEW: ClassVar[bool] = True  # If not, the side pane appears only with an explanation that was asked for.
    TAKES_WHOLE_WIDTH: ClassVar[bool] = False  # The side pane never appears.
    PREVIEWS_DECISION: ClassVar[bool] = False  # After each move, the side pane explains the latest decision unasked.

    def draw_on(self, widget: PaneWidget) -> None:
        """Take over a widget. Its old lines stay until this pane is drawn."""
        self.widget = widget
        widget.pane = self

    def redraw_if_known(self) -> None:
        if self.data is not None:
            self.redraw()

    def lines_wanted(self) -> int | None:
        """How many lines it can fill. None is any number."""
        return None

    def keys_now(self) -> tuple[PaneKeys, ...]:
        """Those of its `KEYS` that do something at this moment."""
        return self.KEYS

    def opened(self, subject: Subject | None) -> None:
        """A pane has called `open_view` for this one."""

    def press(self, key: str) -> None:
        """The user has pressed one of this pane's `KEYS`."""

    def explain(self) -> None:
        """The user has pressed Enter."""

    def cursor_moved(self) -> None:
        """The user has moved to another moment of the run."""


class PaneWidget(Canvas):
    """Shows one pane at a time, and passes the mouse on to it."""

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
        if self.text_selection:  # Selecting text ends with a click too.
            return
        if link := self.link_at(event.x, event.y):
            self.tell_screen(LinkClicked(link))
        else:
            self.pane.click(event.x, event.y)

    def on_mouse_scroll_down(self) -> None:
        self.pane.move(_LINES_PER_WHEEL_STEP)

    def on_mouse_scroll_up(self) -> None:
        self.pane.move(-_LINES_PER_WHEEL_STEP)


class WithScrollbar(Horizontal):
    """Puts Textual's scrollbar beside the widget of a pane.

    A ScrollView would lay out the whole screen again each time that a table grows, which slows a playing run.
    """

    def __init__(self, id: str, widget: PaneWidget) -> None:
        widget.scrollbar = ScrollBar()
        super().__init__(widget, widget.scrollbar, id=id)
        self._widget = widget

    @property
    def pane(self) -> ScrollingPane[Any]:
        assert isinstance(self._widget.pane, ScrollingPane)
        return self._widget.pane

    @on(ScrollTo)
    def _dragged(self, event: ScrollTo) -> None:
        self.pane.scroll_to_line(round(event.y or 0))

    @on(ScrollUp)
    def _clicked_above(self) -> None:
        self.pane.move_by_pages(-1)

    @on(ScrollDown)
    def _clicked_below(self) -> None:
        self.pane.move_by_pages(1)
