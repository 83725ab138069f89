"""Conditions as users type them, such as `starved`, `p95>+10%`, `root.ml:longest>5m` or `etl:late`."""

import operator
import re
from collections.abc import Callable
from enum import Enum, auto
from fractions import Fraction

from attrs import frozen

from yksched.reading.scalars import suggestion
from yksched.results.changes import Harm
from yksched.results.model import QueueResult, Tried, Waits, Work
from yksched.units import milliseconds


def work_figure(count: str, part: str) -> str:
    """Such as nodes_tried_p99. The total is plain nodes_tried."""
    return count if part == "total" else f"{count}_{part}"


WAIT_FIGURES = Waits._fields
APP_FIGURES = ("runtime", "late")  # Fields of `AppResult`. They are tested on each app.
TIME_FIGURES = (*WAIT_FIGURES, *APP_FIGURES)
AMOUNT_FIGURES: dict[str, Callable[[QueueResult], float]] = {
    "preempted": lambda queue: queue.preempted,
    "evicted": lambda queue: queue.evicted,
    "lost_core_hours": lambda queue: queue.lost.core_hours,
    "lost_gpu_hours": lambda queue: queue.lost.gpu_hours,
}
WORK_FIGURES: dict[str, Callable[[Work], float]] = {
    work_figure(count, part): operator.attrgetter(f"{count}.{part}") for count in Work._fields for part in Tried._fields
}
_FIGURES = (*TIME_FIGURES, *AMOUNT_FIGURES, *WORK_FIGURES)
OPERATORS: dict[str, Callable[[float, float], bool]] = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
}
_COMPARISON = re.compile(r"(?P<figure>\w+)(?P<operator>[<>]=?)(?P<sign>[+-]?)(?P<value>[^%]+)(?P<percent>%?)")
_NUMBER = re.compile(r"[0-9]{1,15}(\.[0-9]{1,15})?")


class Basis(Enum):
    """What the number in a condition means."""

    ABSOLUTE = auto()  # p95>5m: the figure itself.
    DIFFERENCE = auto()  # p95>+30s: how much the figure has grown.
    PERCENT = auto()  # p95>+10%: how much it has grown, in percent of the figure before.


@frozen
class HarmCondition:
    """Some app starves, fails, is rejected or is late."""

    text: str  # As the user typed it.
    queue: str  # The condition is about this queue and those below it.
    harm: Harm
    app: str = ""  # If set, it is only about the app, or the entry of apps, that has this id.


@frozen
class FigureCondition:
    """A figure of a queue or an app, or the work of the run, is above or below a threshold."""

    text: str
    queue: str
    figure: str  # A name in `TIME_FIGURES`, `AMOUNT_FIGURES` or `WORK_FIGURES`.
    operator: str  # A key of `OPERATORS`.
    basis: Basis
    number: Fraction  # For a time it is milliseconds, unless it is a percentage.
    app: str = ""

    def threshold(self, before: float) -> float:
        """The value to compare with, given the figure before the change. It is worked out without rounding."""
        if self.basis is Basis.PERCENT:
            return float(Fraction(before) * (1 + self.number / 100))
        if self.basis is Basis.DIFFERENCE:
            return float(Fraction(before) + self.number)
        return float(self.number)


Condition = HarmCondition | FigureCondition


def is_within(queue: str | None, ancestor: str) -> bool:
    """Whether a queue is this one or lies below it. An app that has no queue counts as within root."""
    return f"{queue or 'root'}.".startswith(f"{ancestor}.")


def figure_named_by(condition: Condition) -> str:
    """Plain `late` names that figure too. Other harms name none."""
    if isinstance(condition, FigureCondition):
        return condition.figure
    return condition.harm.value if condition.harm is Harm.LATE else ""


def queue_and_app(scope: str, figure: str) -> tuple[str, str]:
    """What the text before a colon names. Only the figures of apps take an app, whose id keeps its case."""
    queue = scope.lower() or "root"
    return ("root", scope) if figure in APP_FIGURES and not is_within(queue, "root") else (queue, "")


def parse_conditions(text: str) -> list[Condition]:
    """Read conditions that are separated by commas. Raises ValueError with a cause that a user can act on."""
    parts = [part.strip() for part in text.split(",") if part.strip()]
    if not parts:
        raise ValueError("give at least one condition, such as 'starved,failed,rejected,p95>+10%'")
    return [_parse_condition(part) for part in parts]


def _parse_condition(text: str) -> Condition:
    scope, _, test = "".join(text.split()).rpartition(":")
    test = test.lower()
    if test in list(Harm):
        queue, app = queue_and_app(scope, test)
        return HarmCondition(text, queue, Harm(test), app)

    match = _COMPARISON.fullmatch(test)
    if match is None:
        raise ValueError(_what_is_wrong_with(text, test))
    figure = match["figure"]
    if figure not in _FIGURES:
        raise ValueError(f"'{figure}' is not one of the figures {', '.join(_FIGURES)}{suggestion(figure, _FIGURES)}")
    queue, app = queue_and_app(scope, figure)
    if figure in WORK_FIGURES and queue != "root":
        raise ValueError(f"in '{text}', {figure} is counted for whole cycles, so it takes no queue")

    basis = _basis(match, text)
    is_duration = figure in TIME_FIGURES and basis is not Basis.PERCENT
    if not is_duration and not _NUMBER.fullmatch(match["value"]):
        raise ValueError(f"in '{text}', '{match['value']}' is not a number")
    size = Fraction(milliseconds(match["value"]) if is_duration else match["value"])
    number = -size if match["sign"] == "-" else size
    return FigureCondition(text, queue, figure, match["operator"], basis, number, app)


def _basis(match: re.Match[str], text: str) -> Basis:
    if match["percent"] and not match["sign"]:
        raise ValueError(f"in '{text}', a percentage needs a sign: +10% means a tenth more than before")
    if match["percent"]:
        return Basis.PERCENT
    return Basis.DIFFERENCE if match["sign"] else Basis.ABSOLUTE


def _what_is_wrong_with(text: str, test: str) -> str:
    if test in _FIGURES:
        return f"'{text}' needs a threshold, such as {test}>+10%. Use quotes, or the shell takes the > for itself"
    hint = suggestion(test, [harm.value for harm in Harm])
    return f"'{text}' is not a condition, such as starved, failed, rejected, late, p95>+10% or p95>5m{hint}"
