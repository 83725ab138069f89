"""Lines of coloured text. They are lists of segments, so users' names are never read as markup."""

import textwrap
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import groupby

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style

from ykui.playback.state import Subject
from ykui.tui.widgets.theme import BACKGROUND, COLOURS, Tone, Toned
from ykui.wording.text import harmless

Line = list[Segment]
_NARROWEST_TO_KEEP_END = 6
_REVERSED = Style(reverse=True)
_UNDERLINED = Style(underline=True)


@cache
def style(tone: Tone = Tone.PLAIN, background: str = BACKGROUND, bold: bool = False) -> Style:
    return Style(color=COLOURS[tone], bgcolor=background, bold=bold)


def styled(text: str, tone: Tone = Tone.PLAIN, background: str = BACKGROUND, *, bold: bool = False) -> Segment:
    """Control characters become escape codes, and line breaks become spaces."""
    return Segment(harmless(text).replace("\n", " "), style(tone, background, bold))


def inverted(text: str, tone: Tone) -> Segment:
    return Segment(harmless(text), style(tone) + _REVERSED)


def underlined(segment: Segment) -> Segment:
    return Segment(segment.text, (segment.style or style()) + _UNDERLINED)


def linked(segment: Segment, subject: Subject | None) -> Segment:
    """A click on it explains the subject. It is underlined while the mouse is over it."""
    return Segment(segment.text, _link_style(segment.style or style(), subject)) if subject else segment


@lru_cache(maxsize=2048)
def _link_style(plain: Style, subject: Subject) -> Style:
    return plain + Style.from_meta({"subject": (subject.kind, subject.name)})


def link_in(style: Style | None) -> Subject | None:
    found = style.meta.get("subject") if style else None
    return Subject(*found) if found else None


def blank(width: int, background: str = BACKGROUND) -> Segment:
    return Segment(" " * width, style(Tone.PLAIN, background))


def heading(text: str) -> Segment:
    return styled(text, bold=True)


def width_of(line: Line) -> int:
    return Segment.get_line_length(line)


def runs_of(cells: Iterable[Toned], background: str = BACKGROUND) -> Line:
    """Equal neighbours become one segment, which paints faster."""
    return [styled(cell.text * len(list(run)), cell.tone, background) for cell, run in groupby(cells)]


def cut(text: str, width: int, *, keep_end: bool = False) -> str:
    """Shorten a text that is too wide. `keep_end` cuts the middle, since names often differ only at the end."""
    if cell_len(text) <= width:
        return text
    if width <= 0:
        return ""
    app, slash, pod = text.rpartition("/")
    room_for_pod = width - cell_len(app + slash)
    if keep_end and slash and room_for_pod >= _NARROWEST_TO_KEEP_END:  # Half an app's id can read as another app's.
        return app + slash + cut(pod, room_for_pod, keep_end=True)
    end = text[-(width // 2) :] if keep_end and width >= _NARROWEST_TO_KEEP_END and text.isascii() else ""
    return set_cell_size(text, width - 1 - len(end)) + "…" + end


def fit(text: str, width: int, *, right: bool = False, keep_end: bool = False) -> str:
    """Shorten or pad a text to exactly this width."""
    padding = width - cell_len(text)
    if padding < 0:
        return cut(text, width, keep_end=keep_end)
    return " " * padding + text if right else text + " " * padding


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
    return [[styled(line, tone, bold=bold)] for line in lines]


def flowed(entries: Iterable[Line], width: int) -> list[Line]:
    """Put the entries of a legend side by side, on as few lines as they need."""
    lines: list[Line] = [[]]
    for entry in entries:
        if lines[-1] and width_of(lines[-1] + entry) > width:
            lines.append([])
        lines[-1] += [*entry, blank(2)]
    return lines


def in_rows(cells: Sequence[Line], per_row: int) -> list[Line]:
    firsts = range(0, len(cells), per_row)
    return [[segment for cell in cells[first : first + per_row] for segment in cell] for first in firsts]
