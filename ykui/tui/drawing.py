"""Bars and sparklines, drawn with characters, for any pane. A sparkline is a small bar chart with no axes."""

import textwrap
from collections.abc import Sequence
from enum import Enum, auto
from functools import cache

from attrs import frozen
from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual.theme import Theme

from yksched.decisions import Op
from yksched.explain.findings import Reason
from ykui.tui.panes.figures import Usage
from ykui.wording.text import harmless

# WAS panes.base.tones
# The tones, which are the roles of colours. A pane chooses a tone, and colours.py gives each tone its colour.


class Tone(Enum):
    PLAIN = auto()
    DIM = auto()
    FAINT = auto()  # Thin lines, and the empty part of a bar.
    GOOD = auto()
    WARN = auto()
    BAD = auto()
    INFO = auto()
    COOL = auto()  # Headings, and some neutral states.
    SPECIAL = auto()  # What should stand out, and is neither good nor bad.


@frozen
class Toned:
    """A text with its tone."""

    text: str
    tone: Tone = Tone.PLAIN


_DECISION_TONES: dict[Op | None, Tone] = {
    Op.ALLOCATE: Tone.GOOD,
    Op.REPLACE: Tone.COOL,
    Op.RESERVE: Tone.WARN,
    Op.PREEMPT: Tone.BAD,
    Op.REJECT: Tone.BAD,
    Op.REJECT_CONFIG: Tone.BAD,
    Op.EXPIRE: Tone.WARN,
    Op.ACCEPT: Tone.INFO,
    Op.RECONFIGURE: Tone.SPECIAL,
    Op.UNSCHEDULABLE: Tone.WARN,
    Op.SCALE_UP: Tone.INFO,
    Op.NODE_READY: Tone.COOL,
    Op.SCALE_DOWN: Tone.SPECIAL,
    Op.END: Tone.SPECIAL,
}
_REASON_TONES: dict[Reason | None, Tone] = {
    Reason.IN_LINE: Tone.GOOD,
    Reason.SWAPPING: Tone.COOL,
    Reason.GANG_WAITING: Tone.COOL,
    Reason.NO_NODE: Tone.BAD,
    Reason.CLUSTER_FULL: Tone.INFO,
    Reason.USER_LIMIT: Tone.SPECIAL,
    Reason.GROUP_LIMIT: Tone.SPECIAL,
    Reason.MAX_APPLICATIONS: Tone.PLAIN,
    Reason.BACKOFF: Tone.PLAIN,
}


def decision_tone(kind: Op | None) -> Tone:
    return _DECISION_TONES.get(kind, Tone.DIM)


def reason_tone(reason: Reason | None) -> Tone:
    """The tone of the reason why a pod waits."""
    return _REASON_TONES.get(reason, Tone.WARN)


# WAS panes.base.colours
# The colour of each tone, and the same colours as a theme for Textual's own widgets.
#
# Every state also has a word or a symbol, so the screen can be read without colour.

BACKGROUND = "#10131c"
PANEL = "#181d2b"  # Behind the header, the headings of a table and the footer.
SELECTED = "#28324d"  # Behind the chosen row or tab.
SHADED = "#4a3d22"  # Behind the parts of the timeline in which pods waited.
COLOURS = {
    Tone.PLAIN: "#d9def2",
    Tone.DIM: "#8590b4",
    Tone.FAINT: "#3a4466",
    Tone.GOOD: "#7fdca4",
    Tone.WARN: "#f2c879",
    Tone.BAD: "#ff8095",
    Tone.INFO: "#74b4ff",
    Tone.COOL: "#62d6dc",
    Tone.SPECIAL: "#c3a0ff",
}
THEME = Theme(
    "ykui",
    primary=COLOURS[Tone.INFO],
    secondary=COLOURS[Tone.DIM],
    accent=COLOURS[Tone.SPECIAL],
    warning=COLOURS[Tone.WARN],
    error=COLOURS[Tone.BAD],
    success=COLOURS[Tone.GOOD],
    foreground=COLOURS[Tone.PLAIN],
    background=BACKGROUND,
    surface=PANEL,
    panel=COLOURS[Tone.FAINT],
    variables={
        "block-cursor-background": SELECTED,
        "block-cursor-foreground": COLOURS[Tone.PLAIN],
        "footer-background": PANEL,
        "footer-key-foreground": COLOURS[Tone.INFO],
        "footer-description-foreground": COLOURS[Tone.DIM],
        "scrollbar": COLOURS[Tone.FAINT],
        "scrollbar-background": BACKGROUND,
    },
)


# WAS panes.base.lines
# Lines of coloured text, of which all panes are drawn. A width is a number of the terminal's columns.
#
# A line is a list of Rich's segments, each a text with one style. So users' names are never read as markup.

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


# WAS panes.base.charts
# Bars and sparklines, drawn with characters, for any pane. A sparkline is a small bar chart with no axes.
#
# A `Line` is a list of coloured pieces of text, and `ink` makes one piece.

_EIGHTHS = " ▁▂▃▄▅▆▇█"  # The index of each character is its height, in eighths of a row.
_FULL = 0.995  # A share that would be shown as 100%.


def usage_bar(usage: Usage, width: int, background: str = BACKGROUND) -> Line:
    """A thick line for what is used, and a thin one for the rest. A cross marks the guarantee.

    `usage.used` and `usage.guarantee` are shares of the whole bar, from 0 to 1.
    """
    filled = min(width, round(usage.used * width))
    if usage.used > 0:
        filled = max(filled, 1)
    tone = _usage_tone(usage)

    def part(start: int, stop: int, tone: Tone) -> Line:
        """The columns of the bar from `start` up to `stop`."""
        thick = max(0, min(filled, stop) - start)
        return [ink("━" * thick, tone, background), ink("─" * (stop - start - thick), Tone.FAINT, background)]

    if usage.guarantee is None or width < 2:
        return part(0, width, tone)
    cross_at = min(width - 1, max(0, round(usage.guarantee * width) - 1))
    cross = "╋" if filled > cross_at else "┼"
    return [*part(0, cross_at, Tone.GOOD), ink(cross, Tone.PLAIN, background), *part(cross_at + 1, width, tone)]


def _usage_tone(usage: Usage) -> Tone:
    if usage.used >= _FULL:
        return Tone.BAD
    if usage.guarantee is None:
        return Tone.INFO
    if usage.used > usage.guarantee:
        return Tone.WARN
    return Tone.GOOD


def count_bar(label: str, count: int, largest: int, width: int, tone: Tone) -> Line:
    """One row of a bar chart: a label, a count, and a bar. The bar of the `largest` count reaches the edge."""
    text = f"{fit(label, 17)}{count:>7,} "  # 17 columns for the label, and 7 for the count.
    length = max(1, (width - len(text)) * count // largest)
    return [ink(text), ink("■" * length, tone)]


def level(share: float) -> str:
    """One character whose height shows a share from 0 to 1. It is never the full block, so that rows do not touch."""
    return _EIGHTHS[min(7, max(1, round(share * 7)))]


def column_symbol(share: float, row: int, rows: int) -> str:
    """One character of a column that is several rows high. Row 0 is the lowest. Any share above 0 is visible."""
    if share <= 0:
        return " "
    eighths = max(1, round(share * 8 * rows)) - 8 * row
    return _EIGHTHS[min(8, max(0, eighths))]


def sparkline(series: Sequence[float], width: int, height: int) -> list[str]:
    """The rows of a sparkline, the top one first.

    Textual's own Sparkline starts at the least value, so a steady load looks like none. This one starts at zero.
    """
    if width <= 0:
        return []
    series = series[-width:]
    peak = max(series, default=0) or 1
    heights = [max(1, round(value / peak * 8 * height)) for value in series]  # In eighths of a row.
    rows = []
    for row in reversed(range(height)):
        eighths = [min(8, max(0, each - 8 * row)) for each in heights]
        rows.append("".join(_EIGHTHS[each] for each in eighths).rjust(width))
    return rows
