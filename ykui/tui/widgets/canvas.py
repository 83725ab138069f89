"""A widget that is drawn line by line. It paints only the lines that change, and its text can be selected."""

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.geometry import Region, Size
from textual.selection import Selection
from textual.strip import Strip
from textual.widget import Widget

from ykui.playback.state import Subject
from ykui.tui.widgets.lines import Line, link_in, style, underlined
from ykui.tui.widgets.schemes import painted

_SELECTED_TEXT = Style(reverse=True)  # This also shows without colour.


class Canvas(Widget):
    """A subclass implements `draw`, and calls `redraw` when its content has changed."""

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.auto_links = False
        self._drawn: list[Line] = []
        self._drawn_size = Size(0, 0)
        self._is_painting = False
        self._hovered: tuple[int, Subject] | None = None  # The line and the link that the mouse is over.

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
        elif old and not height:
            self.refresh()  # Textual would paint the old lines again, if it came back at its old size.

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
        if self._hovered and self._hovered[0] == y:
            line = [underlined(each) if link_in(each.style) == self._hovered[1] else each for each in line]
        theme = self.app.theme
        coloured = [Segment(text, painted(roles or style(), theme)) for text, roles, _ in line]
        strip = Strip(coloured).adjust_cell_length(self._drawn_size.width, painted(style(), theme))
        if not self._is_painting:
            # Textual finds the text under the mouse by these offsets. They would only slow painting down.
            return strip.apply_offsets(0, y)
        if self.text_selection:
            return _highlighted(strip, self.text_selection.get_span(y))
        return strip

    def link_at(self, x: int, y: int) -> Subject | None:
        for segment in self._drawn[y] if 0 <= y < len(self._drawn) else ():
            x -= segment.cell_length
            if x < 0:
                return link_in(segment.style)
        return None

    def on_mouse_move(self, event: events.MouseMove) -> None:
        link = self.link_at(event.x, event.y)
        self._hover((event.y, link) if link else None)

    def on_leave(self) -> None:
        self._hover(None)

    def _hover(self, hovered: tuple[int, Subject] | None) -> None:
        if hovered != self._hovered:
            self._hovered = hovered
            self.refresh()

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
