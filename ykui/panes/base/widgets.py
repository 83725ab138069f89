"""The Textual widgets on which panes are drawn. They pass the mouse on to the pane.

A `Canvas` is a widget that paints the lines which its `draw` returns. A `Line` is a list of texts with their styles.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from textual import events, on
from textual.containers import Horizontal
from textual.message import Message
from textual.scrollbar import ScrollBar, ScrollDown, ScrollTo, ScrollUp

from ykui.panes.base.canvas import Canvas
from ykui.panes.base.lines import Line
from ykui.playback.commands import Command

if TYPE_CHECKING:
    from ykui.panes.base.pane import Pane, ScrollingPane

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
