"""Bars and sparklines, drawn with characters, for any pane. A sparkline is a small bar chart with no axes.

A `Line` is a list of coloured pieces of text, and `ink` makes one piece.
"""

from collections.abc import Sequence

from ykui.panes.base.colours import BACKGROUND
from ykui.panes.base.lines import Line, fit, ink
from ykui.panes.base.tones import Tone
from ykui.panes.base.usage import Usage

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
