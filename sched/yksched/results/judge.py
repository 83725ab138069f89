"""The one judge of conditions. It takes final results, in which the run has gone on past its horizon.

`after` is the result that is judged, and `before` is the one without the change, if two are compared.
A wait that cannot be known is left out: it counts against a target with what it is known to be at least, and never
in its favour. A condition that nothing could test is neither met nor missed, and its verdict says so.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from enum import StrEnum
from typing import NamedTuple

from attrs import frozen

from yksched.results.changes import Harm, is_newly_late, new_harm
from yksched.results.conditions import (
    AMOUNT_FIGURES,
    APP_FIGURES,
    OPERATORS,
    WAIT_FIGURES,
    WORK_FIGURES,
    Basis,
    Condition,
    FigureCondition,
    HarmCondition,
    figure_named_by,
    is_within,
)
from yksched.results.model import AppResult, Certainty, Ending, Outcome, QueueResult, Result, Wait
from yksched.scenario.values import stem_of

Figure = Wait | float
_NEVER = Wait(0, Certainty.NEVER)


class Untested(StrEnum):
    """Why a condition could not be tested."""

    NO_APPS = "no apps"
    NO_WAITS = "no waits"  # No pod had to be scheduled.
    ALL_LEFT_OUT = "all left out"
    NONE_START = "none start"  # The waits to compare are "never" on both sides.
    NO_DEADLINES = "no deadlines"
    NO_RUNTIMES = "no runtimes"  # No app is known to finish.
    END_NOT_KNOWN = "end not known"  # Of an app on which the answer depends.
    NEVER_ENDS = "never ends"
    TRACE_ENDS = "trace ends"  # It ends with pods pending, and cannot be run on.
    CRASH = "crash"  # The real scheduler would have crashed.


@frozen
class Match:
    """What a condition finds in one queue: the harmed `apps`, a figure of the queue, or a figure of one app."""

    condition: Condition
    queue: str | None  # None for apps that no queue ever accepted.
    apps: tuple[str, ...] = ()
    if_resubmitted: bool = False  # The apps are pinned, and would be harmed only if they were submitted again.
    before: Figure | None = None  # None if there is no earlier figure.
    after: Figure | None = None
    # If the wait is "never" on both sides: how many pods never start on each. If that is the same number, the figures
    # are those of the other pods.
    never_start: tuple[int, int] | None = None


class Verdict(NamedTuple):
    matches: list[Match]
    untested: Untested | None

    @property
    def is_clear(self) -> bool:
        """The condition was tested, and nothing was found."""
        return not self.matches and self.untested is None


class _App(NamedTuple):
    id: str
    queue: str | None  # A harm is to the queue that the app had.
    before: AppResult | None
    after: AppResult


def matches(condition: Condition, after: Result, before: Result | None = None) -> list[Match]:
    """Where the condition holds. With `before`, an app that has the same harm in both results does not count."""
    if isinstance(condition, HarmCondition):
        return _harm_matches(condition, after, before)
    return [match for match, holds in _figure_tests(condition, after, before) if holds]


def misses(requirement: Condition, after: Result, before: Result | None = None) -> Verdict:
    """Where a requirement is not met. To require `starved` is to require that no app starves."""
    if isinstance(requirement, HarmCondition):
        missed = _harm_matches(requirement, after, None)
    else:
        missed = [match for match, holds in _figure_tests(requirement, after, before) if not holds]
    return Verdict(missed, why_untested(requirement, after, baseline=before))


def why_untested(
    condition: Condition, after: Result, before: Result | None = None, *, baseline: Result | None = None
) -> Untested | None:
    """What keeps a run in which the condition finds nothing from being a pass. None if nothing does.

    A `baseline` only has the figures to compare with, while `before` is also the side that a change is blamed against.
    """
    queues = [queue for path, queue in after.queues.items() if is_within(path, condition.queue)]
    if after.ending is Ending.TRACE:
        if before is not None and _may_starve_after_the_trace(condition, after, before):
            return Untested.TRACE_ENDS
    elif after.ending is not Ending.SETTLED and any(each.waiting or each.preempted or each.evicted for each in queues):
        return Untested.NEVER_ENDS
    if before is not None and after.crashes and not before.crashes:
        return Untested.CRASH

    if figure_named_by(condition) in APP_FIGURES:
        return _why_apps_untested(condition, after, before or baseline)
    if isinstance(condition, HarmCondition):
        apps = [app for result in (after, before or after) for app in result.apps.values()]
        return None if any(is_within(app.queue, condition.queue) for app in apps) else Untested.NO_APPS
    if not queues:
        return Untested.NO_APPS
    if condition.figure not in WAIT_FIGURES or any(queue.known_waits for queue in queues):
        return None
    if any(queue.stuck for queue in queues):
        return None if condition.basis is Basis.ABSOLUTE else Untested.NONE_START
    return Untested.ALL_LEFT_OUT if any(queue.waits for queue in queues) else Untested.NO_WAITS


def ruined_apps(
    after: Result, baseline: Callable[[], Result], same_app: Callable[[str], str] = lambda app_id: app_id
) -> dict[Harm, list[str]]:
    """The apps that rule a run out whatever is required of it. Without this, the cheapest run would run nothing.

    An app that is rejected, locked out or never submitted even in the `baseline` does not count. That costs a run, so
    it is asked for only if it is needed. `same_app` gives the id that an app has there.
    """

    def is_new(app_id: str, app: AppResult) -> bool:
        return new_harm(baseline().apps.get(same_app(app_id)), app) is not None

    ruined: dict[Harm, list[str]] = defaultdict(list)
    for app_id, app in after.apps.items():
        if app.outcome is Outcome.REJECTED:
            if is_new(app_id, app):
                ruined[Harm.REJECTED].append(app_id)
        elif app.outcome is Outcome.FAILED:
            ruined[Harm.FAILED].append(app_id)
        elif app.stuck or app.gave_up or ((app.locked_out or _is_never_submitted(app)) and is_new(app_id, app)):
            ruined[Harm.STARVED].append(app_id)
    return {harm: ruined[harm] for harm in (Harm.FAILED, Harm.STARVED, Harm.REJECTED) if harm in ruined}


def figure_of(queue: QueueResult, name: str) -> Figure | None:
    """The figure by which the queue is judged. A wait is None if no pod had to be scheduled."""
    return AMOUNT_FIGURES[name](queue) if name in AMOUNT_FIGURES else _wait_of(queue, name)


def figure_in(result: Result, subject: str, name: str) -> Figure | None:
    """That of a leaf or an app, or the work of the run. None if it has none."""
    if name in APP_FIGURES:
        return getattr(result.apps.get(subject), name, None)
    if name in WORK_FIGURES:
        return None if result.work is None else WORK_FIGURES[name](result.work)
    return figure_of(result.queues[subject], name) if subject in result.queues else None


def worst_time(result: Result, queue: str, app: str, figure: str) -> Wait | None:
    """The highest value of a time among the leaves or the apps in question. It is a lower bound if any of them is."""
    if figure in APP_FIGURES:
        candidates = [getattr(each.after, figure) for each in _apps_in(queue, app, result, None)]
    else:
        candidates = [_wait_of(each, figure) for path, each in result.queues.items() if is_within(path, queue)]
    waits = [wait for wait in candidates if wait is not None]
    worst = max(waits, key=size_of, default=None)
    if worst and not worst.is_lower_bound and any(wait.is_lower_bound for wait in waits):
        return Wait(worst.ms, Certainty.AT_LEAST)
    return worst


def size_of(figure: Figure) -> float:
    """The number to compare. It is infinite for the wait of a pod that never starts."""
    return figure.length if isinstance(figure, Wait) else figure


def _wait_of(queue: QueueResult, name: str) -> Wait | None:
    if queue.waits is None:
        return None
    wait: Wait = getattr(queue.waits, name)
    if wait.certainty is Certainty.AT_LEAST and queue.known_waits:
        # Many short lower bounds must not hide the long waits among the known ones.
        return Wait(max(wait.ms, getattr(queue.known_waits, name).ms), Certainty.AT_LEAST)
    return wait


def _is_never_submitted(app: AppResult) -> bool:
    return app.submitted_ms is None and app.outcome is Outcome.NEVER_STARTED


def _may_starve_after_the_trace(condition: Condition, after: Result, before: Result) -> bool:
    if not (isinstance(condition, HarmCondition) and condition.harm is Harm.STARVED and after.pending):
        return False
    apps = {app_id: app for app_id, app in before.apps.items() if is_within(app.queue, condition.queue)}
    return any(app_id in after.apps and after.apps[app_id].started < app.started for app_id, app in apps.items())


def _apps_in(queue: str, name: str, after: Result, before: Result | None) -> Iterator[_App]:
    """Those with this name, if one is given. An app that is still to be submitted may be of any queue."""
    for app_id, app in after.apps.items():
        earlier = before.apps.get(app_id) if before else None
        home = (earlier.queue if earlier else None) or app.queue
        if name:
            is_meant = name in (app_id, stem_of(app_id))
        else:
            may_be_anywhere = home is None and app.submitted_ms is None
            is_meant = may_be_anywhere or is_within(home, queue) or is_within(app.queue, queue)
        if is_meant:
            yield _App(app_id, home, earlier, app)


def _why_apps_untested(condition: Condition, after: Result, before: Result | None) -> Untested | None:
    """No deadline is left out. A runtime that is only a lower bound is, unless it was known before."""
    apps = list(_apps_in(condition.queue, condition.app, after, before))
    if not apps:
        return Untested.NO_APPS
    if figure_named_by(condition) == "late":
        apps = [app for app in apps if app.after.late is not None]
        if not apps:
            return Untested.NO_DEADLINES
        if isinstance(condition, HarmCondition):
            is_known = all(app.after.is_late is not None for app in apps)
        else:
            is_known = all(_app_holds(condition, app) is not None for app in apps if _has_figures(condition, app))
        return None if is_known else Untested.END_NOT_KNOWN

    assert isinstance(condition, FigureCondition)
    answers = [(app, _app_holds(condition, app)) for app in apps if _has_figures(condition, app)]
    unknown_before = [app.before.runtime for app, holds in answers if holds is None and app.before]
    if any(runtime and not runtime.is_lower_bound for runtime in unknown_before):
        return Untested.END_NOT_KNOWN
    return Untested.NO_RUNTIMES if all(holds is None for _, holds in answers) else None


def _has_figures(condition: FigureCondition, app: _App) -> bool:
    """Whether there is anything to compare. Two times of "never" cannot be compared with each other."""
    old, new = _figures_of(condition, app)
    if condition.basis is Basis.ABSOLUTE:
        return new is not None
    return old is not None and new is not None and min(old.length, new.length) < math.inf


def _figures_of(condition: FigureCondition, app: _App) -> tuple[Wait | None, Wait | None]:
    old, new = getattr(app.before, condition.figure, None), getattr(app.after, condition.figure)
    ended_before = app.before is not None and app.before.finished_ms is not None
    if new is None and ended_before and condition.figure == "runtime":  # It is no service, but runs for ever now.
        return old, _NEVER
    return old, new


def _app_holds(condition: FigureCondition, app: _App) -> bool | None:
    """None if that depends on how far above its lower bound a figure really is."""
    old, new = _figures_of(condition, app)
    assert new is not None
    at_least = _holds(condition, _NEVER if old and old.is_lower_bound else old, new)
    at_most = _holds(condition, old, _NEVER if new.is_lower_bound else new)
    return at_least if at_least == at_most else None


def _app_tests(condition: FigureCondition, after: Result, before: Result | None) -> list[tuple[Match, bool]]:
    """The app whose figure has grown most comes first."""
    tests = []
    for app in _apps_in(condition.queue, condition.app, after, before):
        if _has_figures(condition, app) and (holds := _app_holds(condition, app)) is not None:
            old, new = _figures_of(condition, app)
            tests.append((Match(condition, app.queue, apps=(app.id,), before=old, after=new), holds))
    return sorted(tests, key=lambda test: _growth(test[0]), reverse=True)


def _growth(match: Match) -> float:
    old, new = size_of(match.before or 0), size_of(match.after or 0)
    return 0 if old == new else new - old


def _harm_matches(condition: HarmCondition, after: Result, before: Result | None) -> list[Match]:
    harmed: dict[str | None, list[str]] = defaultdict(list)
    for app in _apps_in(condition.queue, condition.app, after, before):
        if _has_harm(condition, app):
            harmed[app.queue].append(app.id)
    return [Match(condition, queue, apps=tuple(apps)) for queue, apps in harmed.items()]


def _has_harm(condition: HarmCondition, app: _App) -> bool:
    if condition.harm is Harm.LATE:
        return is_newly_late(app.before, app.after)
    harm = new_harm(app.before, app.after)
    is_starved_too = harm is not None and condition.harm is Harm.STARVED and bool(app.after.locked_out)
    return harm is condition.harm or is_starved_too


def _figure_tests(condition: FigureCondition, after: Result, before: Result | None) -> Iterator[tuple[Match, bool]]:
    """The figures of each queue or app that the condition is about, and whether it holds there."""
    if condition.figure in WORK_FIGURES:
        yield from _work_test(condition, after, before)
        return
    if condition.figure in APP_FIGURES:
        yield from _app_tests(condition, after, before)
        return
    earlier_queues = _earlier_queues(before, after) if before else {}
    for path, queue in after.queues.items():
        new = figure_of(queue, condition.figure)
        if new is None or not is_within(path, condition.queue):
            continue
        earlier = earlier_queues.get(path, QueueResult())
        old = figure_of(earlier, condition.figure) if path in earlier_queues else None
        if condition.basis is not Basis.ABSOLUTE and old is not None and size_of(old) == size_of(new) == math.inf:
            yield _test_of_never_against_never(condition, path, earlier, queue)
        else:
            yield Match(condition, path, before=old, after=new), _holds(condition, old, new)


def _work_test(condition: FigureCondition, after: Result, before: Result | None) -> Iterator[tuple[Match, bool]]:
    old = figure_in(before, condition.queue, condition.figure) if before else None
    new = figure_in(after, condition.queue, condition.figure)
    if new is not None:
        yield Match(condition, condition.queue, before=old, after=new), _holds(condition, old, new)


def _earlier_queues(before: Result, after: Result) -> dict[str, QueueResult]:
    """What to compare each queue with: itself, or for a new queue the one that most of its apps came from."""
    origins: dict[str, Counter[str]] = defaultdict(Counter)
    for app_id, app in after.apps.items():
        earlier = before.apps.get(app_id)
        if app.queue and app.queue not in before.queues and earlier and earlier.queue:
            origins[app.queue][earlier.queue] += 1
    commonest = {path: before.queues[counts.most_common(1)[0][0]] for path, counts in origins.items()}
    return {**before.queues, **commonest}


def _test_of_never_against_never(
    condition: FigureCondition, path: str, before: QueueResult, after: QueueResult
) -> tuple[Match, bool]:
    """More pods that never start is an increase. If it is the same number, the other pods are compared."""
    compare = OPERATORS[condition.operator]
    never_start = before.stuck, after.stuck
    if before.stuck != after.stuck:
        old, new = _wait_of(before, condition.figure), _wait_of(after, condition.figure)
        return Match(condition, path, before=old, after=new, never_start=never_start), compare(
            after.stuck, before.stuck
        )
    old, new = (getattr(each.known_waits, condition.figure, Wait(0)) for each in (before, after))
    return Match(condition, path, before=old, after=new, never_start=never_start), _holds(condition, old, new)


def _holds(condition: FigureCondition, old: Figure | None, new: Figure) -> bool:
    compare = OPERATORS[condition.operator]
    if condition.basis is Basis.ABSOLUTE or old is None:  # If there was nothing before, all of it is an increase.
        return compare(size_of(new), condition.threshold(0))
    if condition.basis is Basis.PERCENT and size_of(old) == size_of(new) == 0:
        return compare(0, float(condition.number))  # From 0 to 0 is a change of 0%.
    if size_of(old) == math.inf:
        return compare(size_of(new), math.inf)
    return compare(size_of(new), condition.threshold(size_of(old)))
