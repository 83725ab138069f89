"""Charts of braille dots. A character has two dots across and four down."""

from collections.abc import Iterable, Sequence
from math import log1p
from statistics import median
from typing import NamedTuple

DOTS_ACROSS = 2
DOTS_DOWN = 4
_NO_DOTS = 0x2800
_BITS = ((0x40, 0x04, 0x02, 0x01), (0x80, 0x20, 0x10, 0x08))  # Of the left and the right dots, from the bottom up.
_SPREAD_FOR_LOGARITHMS = 15  # The largest value, as a multiple of the median.


def _character(bits: int) -> str:
    return chr(_NO_DOTS + bits) if bits else " "


# By the number of dots on the left, and then on the right.
_BARS = [[_character(sum(_BITS[0][:left] + _BITS[1][:right])) for right in range(5)] for left in range(5)]


class Scale(NamedTuple):
    """An axis that begins at zero."""

    top: float
    is_logarithmic: bool = False

    @classmethod
    def of(cls, values: Sequence[float]) -> "Scale":
        """It is logarithmic if one peak would flatten the rest."""
        above_zero = [value for value in values if value > 0]
        if not above_zero:
            return cls(0)
        return cls(max(above_zero), max(above_zero) > _SPREAD_FOR_LOGARITHMS * median(above_zero))

    def share(self, value: float) -> float:
        if value <= 0:
            return 0
        return log1p(value) / log1p(self.top) if self.is_logarithmic else value / self.top

    def height(self, value: float, rows: int) -> int:
        """In dots. Any value above zero is visible."""
        return max(1, round(self.share(value) * rows * DOTS_DOWN)) if value > 0 else 0


def bars(heights: Sequence[int], rows: int) -> list[str]:
    """One bar for each height, which is in dots. The top row comes first."""
    lines = []
    for floor in reversed(range(0, rows * DOTS_DOWN, DOTS_DOWN)):
        dots = [0] * floor + [0, 1, 2, 3] + [DOTS_DOWN] * (rows * DOTS_DOWN)  # In this row, by a bar's height.
        pairs = zip(heights[::2], heights[1::2], strict=False)
        lines.append("".join([_BARS[dots[left]][dots[right]] for left, right in pairs]))
    return lines


def scatter(points: Iterable[tuple[float, float]], width: int, rows: int) -> list[str]:
    """Each point is a share of the width, and one of the height. The top row comes first."""
    cells = [[0] * width for _ in range(rows)]
    for x, y in points:
        column, across = divmod(round(x * (width * DOTS_ACROSS - 1)), DOTS_ACROSS)
        row, up = divmod(round(y * (rows * DOTS_DOWN - 1)), DOTS_DOWN)
        cells[row][column] |= _BITS[across][up]
    return ["".join(map(_character, row)) for row in reversed(cells)]
