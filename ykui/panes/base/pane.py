"""The base classes of the panes. All of this runs in the screen's thread.

The screen calls a pane's `request`, and sends the result to the feed. When the answer comes, it calls `show`.
The pane's widget then calls `draw` for the lines, and later `click` and `move` for the mouse.
"""

from typing import ClassVar, Generic, TypeVar

from attrs import frozen

from ykui.panes.base.lines import Line
from ykui.panes.base.request import PaneRequest
from ykui.panes.base.widgets import CommandGiven, PaneWidget, RequestChanged
from ykui.playback.commands import Command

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
