"""Colours, and the small pictures that several widgets draw. Every state also has a word or a symbol."""

from collections.abc import Sequence
from functools import cache

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual.theme import Theme

from ykui.session.frames import Bar, Tone
from ykui.text import harmless

BACKGROUND, PANEL, SELECTED, LINE = "#10131c", "#181d2b", "#28324d", "#333c58"
COLOURS = {
    Tone.PLAIN: "#d9def2",
    Tone.DIM: "#8590b4",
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
    accent=COLOURS[Tone.SPECIAL],
    warning=COLOURS[Tone.WARN],
    error=COLOURS[Tone.BAD],
    success=COLOURS[Tone.GOOD],
    foreground=COLOURS[Tone.PLAIN],
    background=BACKGROUND,
    surface=PANEL,
    panel=LINE,
)
Line = list[Segment]
_BLOCKS = " ▁▂▃▄▅▆▇█"


@cache
def style(colour: Tone | str = Tone.PLAIN, ground: str = BACKGROUND, bold: bool = False) -> Style:
    return Style(color=COLOURS[colour] if isinstance(colour, Tone) else colour, bgcolor=ground, bold=bold)


def ink(text: str, colour: Tone | str = Tone.PLAIN, ground: str = BACKGROUND, *, bold: bool = False) -> Segment:
    return Segment(harmless(text).replace("\n", " "), style(colour, ground, bold))


def fit(text: str, width: int, *, right: bool = False, keep_end: bool = False) -> str:
    """A name keeps its end, which is where like names differ."""
    length = cell_len(text)
    if length <= width:
        return " " * (width - length) + text if right else text + " " * (width - length)
    tail = text[-(width // 2) :] if keep_end and width > 5 and text.isascii() else ""
    return set_cell_size(text, width - 1 - len(tail)) + "…" + tail if width > 0 else ""


def spread(left: Line, right: Line, width: int, ground: str = BACKGROUND) -> Line:
    """The right part is left out if there is no room for both."""
    gap = width - Segment.get_line_length(left) - Segment.get_line_length(right)
    return [*left, ink(" " * gap, ground=ground), *right] if gap > 0 else left


def bar(shares: Bar, width: int, ground: str = BACKGROUND) -> Line:
    """Green within the guarantee, which a tick marks; amber beyond it; red when full."""
    filled = min(width, max(round(shares.used * width), int(shares.used > 0)))
    above = shares.mark is not None and shares.used > shares.mark
    tone = Tone.BAD if shares.used >= 0.995 else Tone.WARN if above else Tone.GOOD if shares.mark else Tone.INFO
    if shares.mark is None or width < 2:
        return [ink("━" * filled, tone, ground), ink("─" * (width - filled), LINE, ground)]
    tick = min(width - 1, max(0, round(shares.mark * width) - 1))
    return [
        ink("━" * min(filled, tick), Tone.GOOD, ground),
        ink("─" * (tick - filled), LINE, ground),
        ink("╋" if filled > tick else "┼", Tone.PLAIN, ground),
        ink("━" * (filled - tick - 1), tone, ground),
        ink("─" * (width - max(filled, tick + 1)), LINE, ground),
    ]


def level(share: float) -> str:
    """Never the full block, so that rows of them do not run together."""
    return _BLOCKS[min(7, max(1, round(share * 7)))]


def sparkline(series: Sequence[float], width: int, height: int) -> list[str]:
    """From zero up, so that a steady load does not look like none. The top row comes first."""
    series = series[-width:] if width > 0 else ()
    peak = max(series, default=0) or 1
    levels = [max(1, round(value / peak * 8 * height)) for value in series]
    rows = ("".join(_BLOCKS[min(8, max(0, level - 8 * row))] for level in levels) for row in reversed(range(height)))
    return [row.rjust(width) for row in rows]
