"""The stats page."""

from itertools import zip_longest

from rich.segment import Segment

from ykui.app.look import LINE, Line, fit, ink, spread
from ykui.app.widgets.canvas import Scrolling
from ykui.session.frames import Frame, Scatter, Stats, Tone
from ykui.session.tables.history import OP_TONES
from ykui.text import compact, machine_time

_BRAILLE = 0x2800
_DOTS = ((0x40, 0x80), (0x04, 0x20), (0x02, 0x10), (0x01, 0x08))  # From the bottom of a character up.
_AXIS = 9


class StatsPage(Scrolling):
    def draw(self, frame: Frame, width: int, height: int) -> list[Line]:
        stats = frame.stats
        if stats is None:
            return []
        half = max(_AXIS + 4, width // 2 - 2)
        outcomes, queues = _outcomes(stats, 36), _queues(stats)
        lines = _beside(outcomes, queues, 41) if width >= 110 else [*queues, [], *outcomes]
        facts = [[ink(fact, Tone.DIM)] for fact in stats.facts]
        tall = max(5, min(14, height - len(lines) - len(facts) - 6))
        plots = [
            _plot(plot, half, tall, tone) for plot, tone in zip(stats.plots, (Tone.INFO, Tone.SPECIAL), strict=False)
        ]
        lines = [[], *lines, [], *(_beside(plots[0], plots[1], half + 2) if plots else []), [], *facts]
        return [[ink(" "), *line] for line in self.window(lines, width - 2, height, "↑ ↓ scroll")]


def _beside(left: list[Line], right: list[Line], column: int) -> list[Line]:
    pairs = zip_longest(left, right, fillvalue=Line())
    return [[*one, ink(" " * (column - Segment.get_line_length(one))), *other] for one, other in pairs]


def _outcomes(stats: Stats, width: int) -> list[Line]:
    most = max((count for _, count in stats.outcomes), default=1)
    bars = (
        [
            ink(fit(op, 13)),
            ink(f"{count:>9,} "),
            ink("■" * max(1, (width - 23) * count // most), OP_TONES.get(op, Tone.DIM)),
        ]
        for op, count in stats.outcomes
    )
    return [[ink("Decisions by outcome", Tone.COOL, bold=True)], *bars]


def _queues(stats: Stats) -> list[Line]:
    widths = [min(28, max(map(len, column))) for column in zip(stats.header, *stats.queues, strict=True)]

    def text(row: tuple[str, ...]) -> str:
        cells = zip(row, widths, strict=True)
        return "  ".join(fit(cell, width, right=index > 0, keep_end=True) for index, (cell, width) in enumerate(cells))

    return [[ink(text(stats.header), Tone.COOL, bold=True)], *([ink(text(row))] for row in stats.queues)]


def _plot(plot: Scatter, width: int, height: int, tone: Tone) -> list[Line]:
    """The slowest hundredth is drawn at the top edge, so that one pause of this machine does not flatten the rest."""
    columns = width - _AXIS
    widest = max((count for count, _ in plot.points), default=0)
    times = sorted(time for _, time in plot.points)
    slowest = times[len(times) * 99 // 100] if times else 0
    grid = [[0] * columns for _ in range(height)]
    for count, time in plot.points:
        x = count * (2 * columns - 1) // max(1, widest)
        y = min(time, slowest) * (4 * height - 1) // max(1, slowest)
        grid[y // 4][x // 2] |= _DOTS[y % 4][x % 2]
    strength = "r: none" if plot.correlation is None else f"r = {plot.correlation:.2f}"
    lines = [spread([ink(f"ykui cycle time by {plot.label}", Tone.COOL, bold=True)], [ink(strength, bold=True)], width)]
    for row in reversed(range(height)):
        label = machine_time(slowest) if row == height - 1 else "" if row else "0"
        dots = "".join(chr(_BRAILLE + cell) if cell else " " for cell in grid[row])
        lines.append([ink(fit(label, _AXIS - 2, right=True), Tone.DIM), ink(" │", LINE), ink(dots, tone)])
    end = f" {compact(widest)}"
    return [*lines, [ink(" " * (_AXIS - 1) + "└" + "─" * (columns - len(end)), LINE), ink(end, Tone.DIM)]]
