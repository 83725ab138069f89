"""A widget that is drawn line by line from a frame."""

from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from ykui.app.look import Line, ink, spread, style
from ykui.session.frames import Frame, Tone

WHEEL = 3


class Canvas(Widget):
    """Only the lines that have changed are painted again."""

    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self.frame: Frame | None = None
        self._lines: list[Line] = []

    def draw(self, frame: Frame, width: int, height: int) -> list[Line]:
        raise NotImplementedError

    def show(self, frame: Frame) -> None:
        self.frame = frame
        self.redraw()

    def redraw(self) -> None:
        width, height = self.size
        if self.frame is None or not (width and height):
            return
        old, self._lines = self._lines, self.draw(self.frame, width, height)
        changed = [y for y in range(height) if old[y : y + 1] != self._lines[y : y + 1]]
        if changed:
            self.refresh(Region(0, changed[0], width, changed[-1] - changed[0] + 1))

    def on_resize(self) -> None:
        self.redraw()

    def render_line(self, y: int) -> Strip:
        return Strip(self._lines[y] if y < len(self._lines) else []).adjust_cell_length(self.size.width, style())


class Scrolling(Canvas):
    """A canvas with more lines than it has room for."""

    top = 0

    def scroll_lines(self, lines: int) -> None:
        self.top += lines
        self.redraw()

    def on_mouse_scroll_down(self) -> None:
        self.scroll_lines(WHEEL)

    def on_mouse_scroll_up(self) -> None:
        self.scroll_lines(-WHEEL)

    def window(self, lines: list[Line], width: int, height: int, keys: str) -> list[Line]:
        self.top = max(0, min(self.top, len(lines) - height))
        shown = lines[self.top : self.top + height]
        if more := len(lines) - self.top - len(shown):
            shown[-1] = spread([ink(f"↓ {more + 1:,} more lines", Tone.WARN)], [ink(keys, Tone.DIM)], width)
        return shown
