"""Lines of coloured text, of which all panes are drawn. A width is a number of the terminal's columns.

A line is a list of Rich's segments, each a text with one style. So users' names are never read as markup.
"""

import textwrap
from functools import cache

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style

from ykui.panes.base.colours import BACKGROUND, COLOURS
from ykui.panes.base.tones import Tone
from ykui.text import harmless

Line = list[Segment]
_NARROWEST_TO_KEEP_END = 6
_REVERSED = Style(reverse=True)


@cache
def style(tone: Tone = Tone.PLAIN, background: str = BACKGROUND, bold: bool = False) -> Style:
    return Style(color=COLOURS[tone], bgcolor=background, bold=bold)


def ink(text: str, tone: Tone = Tone.PLAIN, background: str = BACKGROUND, *, bold: bool = False) -> Segment:
    """A piece of a line, in one tone. Control characters become escape codes, and line breaks become spaces."""
    return Segment(harmless(text).replace("\n", " "), style(tone, background, bold))


def patch(text: str, tone: Tone) -> Segment:
    """Dark text on a patch of colour."""
    return Segment(text, style(tone) + _REVERSED)


def blank(width: int, background: str = BACKGROUND) -> Segment:
    return Segment(" " * width, style(Tone.PLAIN, background))


def heading(text: str) -> Segment:
    return ink(text, Tone.COOL, bold=True)


def width_of(line: Line) -> int:
    return Segment.get_line_length(line)


def cut(text: str, width: int, *, keep_end: bool = False) -> str:
    """Shorten a text that is too wide. `keep_end` cuts the middle, since names often differ only at the end."""
    if cell_len(text) <= width:
        return text
    if width <= 0:
        return ""
    end = ""
    if keep_end and width >= _NARROWEST_TO_KEEP_END and text.isascii():
        end = text[-(width // 2) :]
    return set_cell_size(text, width - 1 - len(end)) + "…" + end


def fit(text: str, width: int, *, right: bool = False, keep_end: bool = False) -> str:
    """Shorten or pad a text to exactly this width. `right` aligns it to the right, and `keep_end` is as for `cut`."""
    padding = width - cell_len(text)
    if padding < 0:
        return cut(text, width, keep_end=keep_end)
    if right:
        return " " * padding + text
    return text + " " * padding


def spread(left: Line, right: Line, width: int, background: str = BACKGROUND) -> Line:
    """Put one part at each end of a line. The right part is left out if there is no room for both."""
    gap = width - width_of(left) - width_of(right)
    if gap <= 0:
        return left
    return [*left, blank(gap, background), *right]


def paragraph(text: str, width: int, tone: Tone = Tone.PLAIN, *, bold: bool = False, indent: str = "") -> list[Line]:
    """Wrap a text. Each line after the first begins with `indent`."""
    width = max(width, 8)
    lines = textwrap.wrap(text, width, subsequent_indent=indent[: width // 2], break_on_hyphens=False)
    return [[ink(line, tone, bold=bold)] for line in lines]
