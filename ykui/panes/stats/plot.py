"""A scatter plot, drawn with braille characters. Each character holds two by four dots."""

from ykui.panes.base.lines import Line, fit, heading, ink, spread
from ykui.panes.base.tones import Tone
from ykui.panes.stats.request import Scatter
from ykui.text import compact, machine_time

_NO_DOTS = 0x2800
_DOT_BITS = ((0x40, 0x80), (0x04, 0x20), (0x02, 0x10), (0x01, 0x08))  # Left and right, from the bottom up.
_LABEL_WIDTH = 7
_AXIS = " │"


def scatter_plot(plot: Scatter, width: int, height: int, tone: Tone) -> list[Line]:
    """The slowest hundredth is drawn at the top edge, so that one pause of this machine does not flatten the rest."""
    columns = max(4, width - _LABEL_WIDTH - len(_AXIS))
    largest = max(plot.counts, default=0)
    slowest = 0
    if plot.times_ns:
        slowest = sorted(plot.times_ns)[len(plot.times_ns) * 99 // 100]
    grid = [[0] * columns for _ in range(height)]
    for count, time in zip(plot.counts, plot.times_ns, strict=True):
        x = count * (2 * columns - 1) // max(1, largest)
        y = min(time, slowest) * (4 * height - 1) // max(1, slowest)
        grid[y // 4][x // 2] |= _DOT_BITS[y % 4][x % 2]

    labels = {0: "0", height - 1: machine_time(slowest)}
    lines = [_title(plot, width)]
    for row in reversed(range(height)):
        label = fit(labels.get(row, ""), _LABEL_WIDTH, right=True)
        lines.append([ink(label, Tone.DIM), ink(_AXIS, Tone.FAINT), ink("".join(map(_dots, grid[row])), tone)])
    end = f" {compact(largest)}"
    rule = " " * (_LABEL_WIDTH + 1) + "└" + "─" * (columns - len(end))
    return [*lines, [ink(rule, Tone.FAINT), ink(end, Tone.DIM)]]


def _title(plot: Scatter, width: int) -> Line:
    correlation = []
    if plot.correlation is not None:
        correlation = [ink(f"r = {plot.correlation:.2f}", bold=True)]
    return spread([heading(f"ykui time by {plot.label}")], correlation, width)


def _dots(bits: int) -> str:
    if not bits:
        return " "
    return chr(_NO_DOTS + bits)
