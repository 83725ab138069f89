"""What a sweep requires of a run, which figure it minimizes, and why a run falls short.

A label names a figure. "p95" is that wait in the worst queue, and "root.ml:p95" in the worst one within root.ml.
"runtime" is that of the slowest app, and "etl:runtime" that of the app etl.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from yksched.decisions import Why
from yksched.errors import InputError, Problem
from yksched.reading.scalars import suggestion
from yksched.results.changes import Harm
from yksched.results.conditions import (
    TIME_FIGURES,
    WORK_FIGURES,
    Basis,
    Condition,
    FigureCondition,
    HarmCondition,
    figure_named_by,
    parse_conditions,
    queue_and_app,
)
from yksched.results.judge import Untested, misses, ruined_apps, why_untested, worst_time
from yksched.results.model import Result, Wait
from yksched.variants.load import copied_app
from ykui.diff.resubmission import Resubmission
from ykui.wording.text import listing, plural
from ykui.wording.verdicts import name_hint, untested_text

NODE_HOURS = "node_hours"
COST = "cost"
UNPRICED = "unpriced_node_hours"
LATE_APPS = "late_apps"
_NONE_STARVES = HarmCondition("starved", "root", Harm.STARVED)


class Goals(NamedTuple):
    requirements: tuple[Condition, ...]
    objective: str  # NODE_HOURS, COST, a name in WORK_FIGURES, or the label of a time.

    @property
    def minimizes_a_time(self) -> bool:
        return is_time(self.objective)

    @property
    def work_labels(self) -> list[str]:
        """The figures of work that this sweep is about."""
        named = {self.objective, *(each.figure for each in self.requirements if isinstance(each, FigureCondition))}
        return [name for name in WORK_FIGURES if name in named]

    @property
    def time_labels(self) -> list[str]:
        """The times that matter to this sweep, the most important first. There is at least one."""
        labels = [self.objective] if self.minimizes_a_time else []
        for each in self.requirements:
            if (figure := figure_named_by(each)) in TIME_FIGURES:
                labels.append(_label(each.queue, each.app, figure))
        return list(dict.fromkeys(labels)) or ["p95"]


def read_goals(require: str | Iterable[str], minimize: str) -> Goals:
    texts = [require] if isinstance(require, str) else require
    try:
        requirements = tuple(condition for text in texts for condition in parse_conditions(text))
    except ValueError as error:
        raise InputError(Problem("--require", str(error))) from None

    scope, _, figure = minimize.rpartition(":")
    figure = figure.lower()
    choices = [NODE_HOURS, COST, *TIME_FIGURES, *WORK_FIGURES]
    if figure not in choices or (scope and figure not in TIME_FIGURES):
        raise InputError(Problem("--minimize", f"must be one of {', '.join(choices)}{suggestion(minimize, choices)}"))
    return Goals(requirements, _label(*queue_and_app(scope, figure), figure))


def parts_of(label: str) -> tuple[str, str, str]:
    """The queue, the app or "", and the figure."""
    scope, _, figure = label.rpartition(":")
    return *queue_and_app(scope, figure), figure


def _label(queue: str, app: str, figure: str) -> str:
    return figure if queue == "root" and not app else f"{app or queue}:{figure}"


def is_time(label: str) -> bool:
    return label.rpartition(":")[2] in TIME_FIGURES


def time_called(label: str, result: Result) -> Wait | None:
    return worst_time(result, *parts_of(label))


def shortcomings(final: Result, goals: Goals, baseline: Callable[[], Result]) -> Iterator[str]:
    """Why a run does not qualify, the gravest reason first.

    `baseline` gives the final result without overrides, with the same luck. That costs a run, so it is asked for late.
    """
    if why_untested(_NONE_STARVES, final) is Untested.NEVER_ENDS:
        yield untested_text(Untested.NEVER_ENDS, _NONE_STARVES)
    for harm, app_ids in ruined_apps(final, baseline, copied_app).items():
        yield _harmed(app_ids, harm)
    # Work that is never done again costs nothing, so such a run would look cheap.
    if app_ids := [app_id for app_id, app in final.apps.items() if app.cut_short_by == Why.EVICTED]:
        yield _harmed(app_ids, "cut short by eviction")
    if goals.minimizes_a_time:
        (any_target,) = parse_conditions(f"{goals.objective}<365d")
        today = baseline() if _needs_the_baseline(any_target, final) else None
        yield from _untested(why_untested(any_target, final, baseline=today), any_target, final)

    for condition in goals.requirements:
        verdict = misses(condition, final, baseline() if _needs_the_baseline(condition, final) else None)
        app_ids = [app_id for match in verdict.matches for app_id in match.apps]
        if verdict.matches and isinstance(condition, HarmCondition):
            yield _harmed(app_ids, condition.harm)
        elif verdict.matches:
            subjects = app_ids or [match.queue or "root" for match in verdict.matches]
            yield f"misses {condition.text} in {listing(subjects, most=3)}"
        yield from _untested(verdict.untested, condition, final)

    # Work that a recording cut off is excused only as far as it is today. Otherwise a cluster could qualify by being so
    # small that its pods are still waiting when the recording ends.
    if (
        final.left_out.cut_off
        and _rests_on_a_bound(final, goals)
        and _unknown_share(final) > _unknown_share(baseline())
    ):
        yield "not known to qualify: more pods than today are still waiting when the recording ends"


def resubmission_shortcoming(resubmissions: Sequence[Resubmission]) -> str:
    """No run harms a pinned app by its placement. Without this, a config that locks its users out could be best."""
    for harm in (Harm.STARVED, Harm.REJECTED):
        if app_ids := [each.app for each in resubmissions if each.harm is harm]:
            return f"{_harmed(app_ids, harm)} if submitted again"
    return ""


def _needs_the_baseline(condition: Condition, final: Result) -> bool:
    """An app whose runtime is not known is left out, but only if it is not known today either."""
    if not isinstance(condition, FigureCondition):
        return False
    if condition.basis is not Basis.ABSOLUTE:
        return True
    runtimes = (app.runtime for app in final.apps.values())
    return condition.figure == "runtime" and any(each is None or each.is_lower_bound for each in runtimes)


def _rests_on_a_bound(final: Result, goals: Goals) -> bool:
    waits = [time_called(label, final) for label in goals.time_labels]
    return any(wait and wait.is_lower_bound for wait in waits)


def _unknown_share(final: Result) -> float:
    return final.left_out.cut_off / max(1, sum(app.started + app.not_started for app in final.apps.values()))


def _untested(untested: Untested | None, condition: Condition, final: Result) -> Iterator[str]:
    # With NO_WAITS, every pod is running already. That must not rule out a size at which all of them keep their nodes.
    if untested not in (None, Untested.NO_WAITS):
        yield untested_text(untested, condition) + (name_hint(condition, final) if untested is Untested.NO_APPS else "")


def _harmed(app_ids: list[str], harm: str) -> str:
    return f"{plural(len(app_ids), 'app')} {harm} ({listing(app_ids, most=2)})"
