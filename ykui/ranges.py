"""The lowest, middle and highest value of a figure over the variants of `--repeat`.

`ykui diff` and `ykui sweep` use these ranges to see whether a difference is real, or comes from luck.
"""

import math
from collections.abc import Callable, Sequence
from statistics import median_high
from typing import NamedTuple


class Range(NamedTuple):
    low: float
    middle: float  # The median. Of an even number of variants, it is the higher of the two in the middle.
    high: float

    @classmethod
    def of(cls, values: Sequence[float]) -> "Range":
        return cls(min(values), median_high(values), max(values))

    def overlaps(self, other: "Range") -> bool:
        """Whether the two ranges share a value. If they do, the difference between them may be luck."""
        return self.low <= other.high and other.low <= self.high

    def text(self, number_text: Callable[[float], str]) -> str:
        """Such as "2m (1m to 3m)", or only "2m" if the lowest and the highest give the same text."""
        low, middle, high = map(number_text, self)
        if low == high:
            return middle
        return f"{middle} ({low} to {high})"


def finite(number: float) -> float | None:
    """JSON has no infinity, so the wait of a pod that never starts becomes None."""
    if math.isinf(number):
        return None
    return number
