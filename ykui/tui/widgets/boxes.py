"""Titled boxes of lines, and putting blocks of lines side by side. A widget for each would be slow to lay out."""

from collections.abc import Sequence

from rich.segment import Segment

from ykui.tui.widgets.lines import Line, blank, style, styled, width_of
from ykui.tui.widgets.theme import Tone

BORDER = 2  # The columns, and the rows, that a box needs around its content.
_SIDE = styled("│", Tone.FAINT)


def sized(line: Line, width: int) -> Line:
    """Crop or pad a line."""
    return Segment.adjust_line_length(line, width, style())


def block(lines: Sequence[Line], width: int, height: int) -> list[Line]:
    """Crop or pad lines to a rectangle."""
    return [sized(line, width) for line in lines[:height]] + [[blank(width)]] * (height - len(lines))


def beside(*blocks: Sequence[Line]) -> list[Line]:
    return [[segment for line in row for segment in line] for row in zip(*blocks, strict=True)]


def edge(width: int, left: Sequence[Segment] = (), right: Sequence[Segment] = (), corners: str = "╭╮") -> Line:
    """A box's top or bottom. A label that does not fit is left out, since a number that is cut short would mislead."""
    start = _label(left, width - BORDER)
    end = _label(right, width - BORDER - width_of(start))
    rule = styled("─" * (width - BORDER - width_of(start + end)), Tone.FAINT)
    return [styled(corners[0], Tone.FAINT), *start, rule, *end, styled(corners[1], Tone.FAINT)]


def _label(segments: Sequence[Segment], room: int) -> Line:
    padded = [blank(1), *segments, blank(1)]
    return padded if any(segment.text for segment in segments) and width_of(padded) <= room else []


def bottom_edge(width: int, left: Sequence[Segment] = (), right: Sequence[Segment] = ()) -> Line:
    return edge(width, left, right, corners="╰╯")


def box(top: Line, content: Sequence[Line], bottom: Line, height: int) -> list[Line]:
    inside = block(content, width_of(top) - BORDER, height - BORDER)
    return [top, *([_SIDE, *line, _SIDE] for line in inside), bottom]


def first_that_fits(room: int, *texts: str) -> str:
    return next((text for text in texts if len(text) <= room), "")


def share_bar(share: float, width: int) -> str:
    """A solid bar, padded to the width. Any share above 0 is visible."""
    whole, eighths = divmod(max(1, round(share * width * 8)) if share > 0 else 0, 8)
    return ("█" * whole + " ▏▎▍▌▋▊▉"[eighths]).rstrip().ljust(width)
