"""Bars and sparklines, drawn with characters."""

from collections.abc import Sequence

from attrs import frozen

from ykui.tui.widgets.lines import Line, fit, styled
from ykui.tui.widgets.theme import BACKGROUND, Tone

_EIGHTHS = " ▁▂▃▄▅▆▇█"  # The index of each character is its height, in eighths of a row.
_FULL = 0.995  # A share that would be shown as 100%.


@frozen
class Usage:
    """Both numbers are shares of a whole bar, from 0 to 1."""

    used: float
    guarantee: float | None = None


def usage_tone(used: float, guarantee: float | None, maximum: float = 1) -> Tone:
    if maximum and used >= _FULL * maximum:
        return Tone.BAD
    if guarantee is None:
        return Tone.NODES
    return Tone.WARN if used > guarantee else Tone.GOOD


def usage_bar(usage: Usage, width: int, background: str = BACKGROUND) -> Line:
    """A thick line for what is used, and a thin one for the rest. A cross marks the guarantee."""
    filled = max(1, min(width, round(usage.used * width))) if usage.used > 0 else 0
    tone = usage_tone(usage.used, usage.guarantee)

    def part(start: int, stop: int, tone: Tone) -> Line:
        thick = max(0, min(filled, stop) - start)
        return [styled("━" * thick, tone, background), styled("─" * (stop - start - thick), Tone.FAINT, background)]

    if usage.guarantee is None or width < 2:
        return part(0, width, tone)
    cross_at = min(width - 1, max(0, round(usage.guarantee * width) - 1))
    cross = "╋" if filled > cross_at else "┼"
    return [*part(0, cross_at, Tone.GOOD), styled(cross, Tone.PLAIN, background), *part(cross_at + 1, width, tone)]


def count_bar(label: str, count: int, largest: int, width: int, tone: Tone) -> Line:
    """One row of a bar chart. The bar of the `largest` count reaches the edge."""
    text = f"{fit(label, 17)}{count:>7,} "
    length = max(1, (width - len(text)) * count // largest)
    return [styled(text), styled("■" * length, tone)]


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
