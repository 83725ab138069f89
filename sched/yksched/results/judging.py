"""Finds the queues for which a condition holds, in one result or between two.

A condition is a test that a user typed, such as `starved` or `p95>+10%`. `conditions.py` parses it.
`after` is the result that is judged. `before` is the result without the change, if two runs are compared.
A `Wait` is a figure such as p95. Its `ms` counts up to the horizon, and its `length` is infinite if a pod never starts.
"""

import math
from collections import Counter, defaultdict

from attrs import frozen

from yksched.results.changes import new_harm
from yksched.results.conditions import AMOUNT_FIGURES, OPERATORS, Basis, Condition, FigureCondition, HarmCondition
from yksched.results.model import QueueResult, Result
from yksched.results.waits import Wait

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
