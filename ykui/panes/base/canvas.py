"""A widget that is drawn line by line. It paints only the lines that change, and its text can be selected."""

from functools import lru_cache

from rich.segment import Segment
from rich.style import Style
from textual.geometry import Region
from textual.selection import Selection
from textual.strip import Strip
from textual.widget import Widget

from ykui.panes.base.lines import Line, style

_SELECTED_TEXT = Style(reverse=True)  # This also shows without colour.


class Canvas(Widget):
    """A subclass gives `draw`, and calls `redraw` when what it draws has changed."""

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.auto_links = False
        self._drawn: list[Line] = []

    def draw(self, width: int, height: int) -> list[Line]:
        raise NotImplementedError

    def redraw(self) -> None:
        width, height = self.size
        if not width or not height:
            return
        old = self._drawn
        self._drawn = self.draw(width, height)
        changed = [y for y in range(height) if old[y : y + 1] != self._drawn[y : y + 1]]
        if changed:
            self.refresh(Region(0, changed[0], width, changed[-1] - changed[0] + 1))

    def on_resize(self) -> None:
        self.redraw()

    def on_show(self) -> None:
        self.redraw()

    def render_line(self, y: int) -> Strip:
        line = self._drawn[y] if y < len(self._drawn) else []
        strip = Strip(line).adjust_cell_length(self.size.width, style())
        if self.text_selection:
            strip = _highlighted(strip, self.text_selection.get_span(y))
        return _with_offsets(strip, y)

    def get_selection(self, selection: Selection) -> tuple[str, str]:
        """Textual calls this to copy the selected text."""
        lines = [self.render_line(y).text for y in range(self.size.height)]
        selected = selection.extract("\n".join(lines))
        return "\n".join(line.rstrip() for line in selected.splitlines()), "\n"


def _highlighted(strip: Strip, span: tuple[int, int] | None) -> Strip:
    if span is None:
        return strip
    start, end = span
    if end == -1:
        end = len(strip.text)
    start = strip.index_to_cell_position(start)
    end = strip.index_to_cell_position(end)
    selected = Segment.apply_style(strip.crop(start, end), post_style=_SELECTED_TEXT)
    return Strip([*strip.crop(0, start), *selected, *strip.crop(end)], strip.cell_length)


def _with_offsets(strip: Strip, y: int) -> Strip:
    """Textual finds the text under the mouse by these offsets. Its `apply_offsets` is too slow for every frame."""
    segments = []
    x = 0
    for segment in strip:
        if segment.text:
            segments.append(Segment(segment.text, _style_at(segment.style, x, y)))
            x += len(segment.text)
    return Strip(segments, strip.cell_length)


@lru_cache(maxsize=8192)
def _style_at(plain: Style | None, x: int, y: int) -> Style:
    return (plain or style()) + Style.from_meta({"offset": (x, y)})
