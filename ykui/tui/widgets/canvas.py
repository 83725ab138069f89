"""A widget that is drawn line by line. It paints only the lines that change, and its text can be selected."""

from rich.segment import Segment
from rich.style import Style
from textual.geometry import Region, Size
from textual.selection import Selection
from textual.strip import Strip
from textual.widget import Widget

from ykui.tui.widgets.lines import Line, style

_SELECTED_TEXT = Style(reverse=True)  # This also shows without colour.


class Canvas(Widget):
    """A subclass implements `draw`, and calls `redraw` when its content has changed."""

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.auto_links = False
        self._drawn: list[Line] = []
        self._drawn_size = Size(0, 0)
        self._is_painting = False

    def draw(self, width: int, height: int) -> list[Line]:
        raise NotImplementedError

    def redraw(self) -> None:
        """A hidden canvas has no size. It is drawn when it comes into view."""
        old = self._drawn
        self._draw_at(self.size)
        width, height = self._drawn_size
        changed = [y for y in range(height) if old[y : y + 1] != self._drawn[y : y + 1]]
        if changed:
            self.refresh(Region(0, changed[0], width, changed[-1] - changed[0] + 1))

    def _draw_at(self, size: Size) -> None:
        self._drawn_size = size
        self._drawn = self.draw(size.width, size.height) if size.area else []

    def render_lines(self, crop: Region) -> list[Strip]:
        if self.size != self._drawn_size:
            self._draw_at(self.size)
        self._is_painting = True
        try:
            return super().render_lines(crop)
        finally:
            self._is_painting = False

    def render_line(self, y: int) -> Strip:
        line = self._drawn[y] if y < len(self._drawn) else []
        strip = Strip(line).adjust_cell_length(self._drawn_size.width, style())
        if not self._is_painting:
            # Textual finds the text under the mouse by these offsets. They would only slow painting down.
            return strip.apply_offsets(0, y)
        if self.text_selection:
            return _highlighted(strip, self.text_selection.get_span(y))
        return strip

    def get_selection(self, selection: Selection) -> tuple[str, str]:
        lines = [self.render_line(y).text for y in range(self.size.height)]
        selected = selection.extract("\n".join(lines))
        return "\n".join(line.rstrip() for line in selected.splitlines()), "\n"


def _highlighted(strip: Strip, span: tuple[int, int] | None) -> Strip:
    if span is None:
        return strip
    first, last = span  # A `last` of -1 is the end of the line.
    start = strip.index_to_cell_position(first)
    end = strip.index_to_cell_position(len(strip.text) if last == -1 else last)
    selected = Segment.apply_style(strip.crop(start, end), post_style=_SELECTED_TEXT)
    return Strip([*strip.crop(0, start), *selected, *strip.crop(end)], strip.cell_length)
