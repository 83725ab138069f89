"""Finds the queues for which a condition holds, in one result or between two."""

import math
import operator
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from enum import Enum, auto
from fractions import Fraction

from attrs import frozen

from yksched.reading.fields import suggestion
from yksched.results.changes import Harm, new_harm
from yksched.results.model import QueueResult, Result, Wait
from yksched.units import milliseconds

# WAS results.conditions
# Conditions on the figures of queues, such as `starved`, `p95>+10%` or `root.ml:longest>5m`.
#
# Users type them on the command line. This file only parses them, and `judging.py` finds where they hold.
# A condition can compare two runs, one *before* a change and one after it.
# `p95` is the 95th percentile of the waits of a queue's pods.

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


# WAS results.judging
# Finds the queues for which a condition holds, in one result or between two.
#
# A condition is a test that a user typed, such as `starved` or `p95>+10%`. `conditions.py` parses it.
# `after` is the result that is judged. `before` is the result without the change, if two runs are compared.
# A `Wait` is a figure such as p95. Its `ms` counts up to the horizon, and its `length` is infinite if a pod never
# starts.

Figure = Wait | float


@frozen
class Match:
    """A condition holds for a queue. A `HarmCondition` sets `apps`, and a `FigureCondition` sets the figures."""

    condition: Condition
    queue: str | None  # None for apps that no queue ever accepted.
    apps: tuple[str, ...] = ()  # The apps that starve, fail or are rejected.
    # The apps are pinned, and would be rejected only if they were submitted again. `ykui diff` sets this.
    if_resubmitted: bool = False
    before: Figure | None = None  # None if there is no earlier figure.
    after: Figure | None = None


def matches(condition: Condition, after: Result, before: Result | None = None) -> list[Match]:
    """Where the condition holds. With `before`, an app that has the same harm in both results does not count."""
    if isinstance(condition, HarmCondition):
        return _harm_matches(condition, after, before)
    return _figure_matches(condition, after, before)


def is_within(queue: str | None, ancestor: str) -> bool:
    """Whether a queue is this one or lies below it. An app that has no queue counts as within root."""
    return f"{queue or 'root'}.".startswith(f"{ancestor}.")


def _harm_matches(condition: HarmCondition, after: Result, before: Result | None) -> list[Match]:
    harmed: dict[str | None, list[str]] = defaultdict(list)
    for app_id, app in after.apps.items():
        earlier = None
        queue = app.queue
        if before is not None and app_id in before.apps:
            earlier = before.apps[app_id]
            queue = earlier.queue or app.queue  # The harm is to the queue that the app had.
        concerned = is_within(queue, condition.queue) or is_within(app.queue, condition.queue)
        if concerned and new_harm(earlier, app) is condition.harm:
            harmed[queue].append(app_id)
    return [Match(condition, queue, apps=tuple(apps)) for queue, apps in harmed.items()]


def _figure_matches(condition: FigureCondition, after: Result, before: Result | None) -> list[Match]:
    earlier_queues: dict[str, QueueResult] = {}
    if before is not None:
        earlier_queues = _earlier_queues(before, after)
    found = []
    for path, queue in after.queues.items():
        new = figure_of(queue, condition.figure)
        old = None
        if path in earlier_queues:
            old = figure_of(earlier_queues[path], condition.figure)
        if new is not None and is_within(path, condition.queue) and _holds(condition, old, new):
            found.append(Match(condition, path, before=old, after=new))
    return found


def _earlier_queues(before: Result, after: Result) -> dict[str, QueueResult]:
    """What to compare each queue with: itself, or for a new queue the one that most of its apps came from."""
    origins: dict[str, Counter[str]] = defaultdict(Counter)
    for app_id, app in after.apps.items():
        earlier = before.apps.get(app_id)
        if app.queue and earlier and earlier.queue:
            origins[app.queue][earlier.queue] += 1
    queues = dict(before.queues)
    for path, counts in origins.items():
        commonest_origin, _ = counts.most_common(1)[0]
        queues.setdefault(path, before.queues[commonest_origin])
    return queues


def figure_of(queue: QueueResult, name: str) -> Figure | None:
    """The queue's figure with this name. A figure of waits is None if no pod of the queue had to be scheduled."""
    if name in AMOUNT_FIGURES:
        return AMOUNT_FIGURES[name](queue)
    if queue.waits is None:
        return None
    wait: Wait = getattr(queue.waits, name)
    return wait


def _holds(condition: FigureCondition, old: Figure | None, new: Figure) -> bool:
    """Whether the figure passes the condition's threshold. `old` is None if there is no earlier figure."""
    compare = OPERATORS[condition.operator]
    if condition.basis is Basis.ABSOLUTE or old is None:  # If there was nothing before, all of it is an increase.
        return compare(size_of(new), condition.threshold(0))
    if isinstance(old, Wait) and isinstance(new, Wait) and old.length == new.length == math.inf:
        # In both runs, some pods never start. So compare the waits as they are counted up to the horizon.
        return compare(new.ms, condition.threshold(old.ms))
    if condition.basis is Basis.PERCENT and size_of(old) == size_of(new) == 0:
        return compare(0, float(condition.number))  # From 0 to 0 is a change of 0%.
    if size_of(old) == math.inf:
        return compare(size_of(new), math.inf)
    return compare(size_of(new), condition.threshold(size_of(old)))


def size_of(figure: Figure) -> float:
    """The number to compare. It is infinite for the wait of a pod that never starts."""
    if isinstance(figure, Wait):
        return figure.length
    return figure
