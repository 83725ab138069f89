"""The 99.9% confidence interval of a mean, as JMH computes it. It tells a real change from chance."""

import math
from collections.abc import Sequence
from statistics import stdev

from attrs import frozen

_CONFIDENCE = 0.999
_HALVINGS = 60  # A float has 53 bits of precision, so more would change nothing.


@frozen
class Estimate:
    """A mean time in seconds. `error` is half the width of its interval, if there were enough samples for one."""

    mean: float
    error: float | None

    def differs_from(self, other: "Estimate") -> bool:
        """Whether the two intervals do not overlap. Only then does `ykui bench` report a change as real."""
        if self.error is None or other.error is None:
            return False
        return abs(self.mean - other.mean) > self.error + other.error


def error_of(samples: Sequence[float]) -> float | None:
    """Half the width of the interval. Like JMH, it gives none for fewer than three samples."""
    count = len(samples)
    if count < 3:
        return None
    return t_quantile(count - 1) * stdev(samples) / math.sqrt(count)


def t_quantile(freedom: int) -> float:
    """The number x for which Student's t lies between -x and x with a probability of 99.9%.

    `freedom` is the number of degrees of freedom.
    x is √freedom · tan(angle) for an angle between 0 and π/2. The angle is found by halving that range.
    """
    low = 0.0
    high = math.pi / 2
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        if _chance_within(middle, freedom) < _CONFIDENCE:
            low = middle
        else:
            high = middle
    return math.sqrt(freedom) * math.tan(low)


def _chance_within(angle: float, freedom: int) -> float:
    """The chance that |t| < √freedom · tan(angle). For whole degrees of freedom it is a finite series."""
    first_power = freedom % 2
    cosine = math.cos(angle)
    term = cosine**first_power
    series = 0.0
    for power in range(first_power, freedom - 1, 2):
        series += term
        term *= cosine * cosine * (power + 1) / (power + 2)
    if freedom % 2 == 0:
        return math.sin(angle) * series
    return (angle + math.sin(angle) * series) * 2 / math.pi
