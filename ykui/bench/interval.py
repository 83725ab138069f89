"""The 99.9% confidence interval of a mean, as JMH computes it."""

import math
from collections.abc import Sequence
from statistics import stdev

_CONFIDENCE = 0.999


def error_of(samples: Sequence[float]) -> float | None:
    """Half the interval's width. Like JMH, it gives none for fewer than three samples."""
    count = len(samples)
    return t_quantile(count - 1) * stdev(samples) / math.sqrt(count) if count > 2 else None


def t_quantile(freedom: int) -> float:
    low, high = 0.0, math.pi / 2
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if _within(middle, freedom) < _CONFIDENCE else (low, middle)
    return math.sqrt(freedom) * math.tan(low)


def _within(angle: float, freedom: int) -> float:
    """P(|T| < √freedom · tan(angle)), which for whole degrees of freedom is a finite series."""
    odd, cosine = freedom % 2, math.cos(angle)
    series, term = 0.0, cosine if odd else 1.0
    for power in range(odd, freedom - 1, 2):
        series += term
        term *= cosine * cosine * (power + 1) / (power + 2)
    return (angle + math.sin(angle) * series) * 2 / math.pi if odd else math.sin(angle) * series
