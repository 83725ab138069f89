"""The base classes of the panes' widgets."""

from typing import ClassVar, Generic, TypeVar

from textual import on
from textual.containers import Horizontal
from textual.message import Message
from textual.scrollbar import ScrollBar, ScrollDown, ScrollTo, ScrollUp

from ykui.panes.base.canvas import Canvas
from ykui.panes.base.lines import Line
from ykui.panes.base.request import PaneRequest
from ykui.playback.commands import Command

Data = TypeVar("Data")
_LINES_PER_WHEEL_STEP = 3


class RequestChanged(Message):
    """A pane wants something else now, so the screen must ask the feed again."""


class CommandGiven(Message):
    """The user has done something in a pane that the feed must carry out."""

    def __init__(self, command: Command) -> None:
        super().__init__()
        self.command = command


class Pane(Canvas, Generic[Data]):
    """A part of the screen. It says what it wants in `request`, and draws the answer in `draw_data`."""

    NAME: ClassVar[str]  # Its id in the stylesheet, and the name of its answer in a frame.

    def __init__(self) -> None:
        super().__init__(id=self.NAME)
        self.data: Data | None = None

    def request(self) -> PaneRequest[Data]:
        raise NotImplementedError

    def draw_data(self, data: Data, width: int, height: int) -> list[Line]:
        raise NotImplementedError

    def show(self, data: Data | None) -> None:
        """Take the feed's answer. None empties the pane."""
        if data != self.data:
            self.data = data
            self.redraw()

    def reset(self) -> None:
        """Forget all about the feed, because another takes its place."""
        self.show(None)

    def cursor_moved(self) -> None:
        """The user has moved to another moment of the run."""

    def draw(self, width: int, height: int) -> list[Line]:
        if self.data is None:
            return []
        return self.draw_data(self.data, width, height)

    def on_resize(self) -> None:
        self.post_message(RequestChanged())


class ScrollingPane(Pane[Data]):
    """A pane with more lines than it has room for. It goes inside a `WithScrollbar`."""

    def __init__(self) -> None:
        super().__init__()
        self.top = 0  # The index of the first line in view.
        self.scrollbar = ScrollBar()
        self.scrollbar.window_virtual_size = 0

    def move(self, lines: int) -> None:
        """Answer the arrow keys and the mouse wheel."""
        self.scroll_to_line(self.top + lines)

    def move_by_pages(self, pages: int) -> None:
        self.move(pages * max(1, self.size.height - 2))

    def scroll_to_line(self, top: int) -> None:
        self.top = top
        self.redraw()

    def lines_in_view(self, lines: list[Line], height: int) -> list[Line]:
        self.keep_top_within(len(lines), height)
        return lines[self.top : self.top + height]

    def keep_top_within(self, total: int, in_view: int) -> None:
        """Do not scroll past either end, and put the scrollbar in the right place."""
        self.top = max(0, min(self.top, total - in_view))
        self.scrollbar.window_size = in_view
        self.scrollbar.window_virtual_size = max(total, in_view)
        self.scrollbar.position = self.top

    def on_mouse_scroll_down(self) -> None:
        self.move(_LINES_PER_WHEEL_STEP)

    def on_mouse_scroll_up(self) -> None:
        self.move(-_LINES_PER_WHEEL_STEP)


class TabPane(ScrollingPane[Data]):
    """A pane that has a tab. Those that are listed in `ykui.app.tabs` are on the screen."""

    TITLE: ClassVar[str]
    COUNT: ClassVar[PaneRequest[int] | None] = None  # For a number beside the title.
    TAKES_WHOLE_WIDTH: ClassVar[bool] = False  # It leaves no room for the side pane.
    SHOWS_LATEST_DECISION: ClassVar[bool] = False  # After a move, the side pane explains that decision unasked.


class WithScrollbar(Horizontal, Generic[Data]):
    """Puts Textual's scrollbar beside a pane.

    A ScrollView would lay out the whole screen again each time that a table grows, which slows a playing run.
    """

    def __init__(self, pane: ScrollingPane[Data]) -> None:
        super().__init__(pane, pane.scrollbar, id=f"{pane.NAME}-box")
        self._pane = pane

    @on(ScrollTo)
    def _dragged(self, event: ScrollTo) -> None:
        self._pane.scroll_to_line(round(event.y or 0))

    @on(ScrollUp)
    def _clicked_above(self) -> None:
        self._pane.move_by_pages(-1)

    @on(ScrollDown)
    def _clicked_below(self) -> None:
        self._pane.move_by_pages(1)
