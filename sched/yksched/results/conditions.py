"""Conditions on the figures of queues, such as `starved`, `p95>+10%` or `root.ml:longest>5m`.

Users type them on the command line. This file only parses them, and `judging.py` finds where they hold.
A condition can compare two runs, one *before* a change and one after it.
`p95` is the 95th percentile of the waits of a queue's pods.
"""

import operator
import re
from collections.abc import Callable
from enum import Enum, auto
from fractions import Fraction

from attrs import frozen

from yksched.reading.fields import suggestion
from yksched.results.changes import Harm
from yksched.results.model import QueueResult
from yksched.units import milliseconds

WAIT_FIGURES = ("mean", "median", "p95", "p99", "longest")  # The fields of `Waits`.
# The figures that are not waits, each with the function that reads it from a queue's result.
AMOUNT_FIGURES: dict[str, Callable[[QueueResult], float]] = {
    "preempted": lambda queue: queue.preempted,
    "lost_core_hours": lambda queue: queue.lost.core_hours,
    "lost_gpu_hours": lambda queue: queue.lost.gpu_hours,
}
OPERATORS: dict[str, Callable[[float, float], bool]] = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
}
# It splits `p95>+10%` into `p95`, `>`, `+`, `10` and `%`.
_COMPARISON = re.compile(r"(?P<figure>\w+)(?P<operator>[<>]=?)(?P<sign>[+-]?)(?P<value>[^%]+)(?P<percent>%?)")
# A decimal number, with at most 15 digits on each side of the point.
_NUMBER = re.compile(r"[0-9]{1,15}(\.[0-9]{1,15})?")


class Basis(Enum):
    """What the number in a condition means."""

    ABSOLUTE = auto()  # p95>5m: the figure itself.
    DIFFERENCE = auto()  # p95>+30s: how much the figure has grown.
    PERCENT = auto()  # p95>+10%: how much it has grown, in percent of the figure before.


@frozen
class HarmCondition:
    """Some app starves, fails or is rejected."""

    text: str  # As the user typed it.
    queue: str  # The condition is about this queue and those below it.
    harm: Harm


@frozen
class FigureCondition:
    """A figure of a queue is above or below a threshold.

    `text` and `queue` are as in `HarmCondition`.
    """

    text: str
    queue: str
    figure: str  # A name in `WAIT_FIGURES` or `AMOUNT_FIGURES`.
    operator: str  # A key of `OPERATORS`.
    basis: Basis
    number: Fraction  # For a wait it is milliseconds, unless it is a percentage.

    def threshold(self, before: float) -> float:
        """The value to compare with, given the figure before the change. It is worked out without rounding."""
        if self.basis is Basis.PERCENT:
            return float(Fraction(before) * (1 + self.number / 100))
        if self.basis is Basis.DIFFERENCE:
            return float(Fraction(before) + self.number)
        return float(self.number)


Condition = HarmCondition | FigureCondition


def parse_conditions(text: str) -> list[Condition]:
    """Read conditions that are separated by commas. Raises ValueError with a cause that a user can act on."""
    parts = [part.strip() for part in text.split(",") if part.strip()]
    if not parts:
        raise ValueError("give at least one condition, such as 'starved,failed,rejected,p95>+10%'")
    return [_parse_condition(part) for part in parts]


def _parse_condition(text: str) -> Condition:
    queue, _, test = "".join(text.split()).lower().rpartition(":")  # Spaces and case are ignored.
    queue = queue or "root"
    if test in list(Harm):
        return HarmCondition(text, queue, Harm(test))

    match = _COMPARISON.fullmatch(test)
    if match is None:
        raise ValueError(_what_is_wrong_with(text, test))
    figure = match["figure"]
    figures = [*WAIT_FIGURES, *AMOUNT_FIGURES]
    if figure not in figures:
        raise ValueError(f"'{figure}' is not one of the figures {', '.join(figures)}{suggestion(figure, figures)}")

    basis = _basis(match, text)
    if figure in WAIT_FIGURES and basis is not Basis.PERCENT:
        number = Fraction(milliseconds(match["value"]))
    elif _NUMBER.fullmatch(match["value"]):
        number = Fraction(match["value"])
    else:
        raise ValueError(f"in '{text}', '{match['value']}' is not a number")
    if match["sign"] == "-":
        number = -number
    return FigureCondition(text, queue, figure, match["operator"], basis, number)


def _basis(match: re.Match[str], text: str) -> Basis:
    if match["percent"] and not match["sign"]:
        raise ValueError(f"in '{text}', a percentage needs a sign: +10% means a tenth more than before")
    if match["percent"]:
        return Basis.PERCENT
    if match["sign"]:
        return Basis.DIFFERENCE
    return Basis.ABSOLUTE


def _what_is_wrong_with(text: str, test: str) -> str:
    if test in WAIT_FIGURES or test in AMOUNT_FIGURES:
        return f"'{text}' needs a threshold, such as {test}>+10%. Use quotes, or the shell takes the > for itself"
    hint = suggestion(test, [harm.value for harm in Harm])
    return f"'{text}' is not a condition, such as starved, failed, rejected, p95>+10% or p95>5m{hint}"
