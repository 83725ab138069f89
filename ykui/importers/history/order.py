"""Makes the apps of a history wait for those that they came after, in place of arriving at their real times."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

from attrs import evolve

from ykui.importers.history.apps import ConvertedApp
from ykui.importers.history.model import Period
from ykui.importers.history.work import CLOCK_SLACK
from ykui.importers.notes import WAITS, Notes


def linked(apps: Sequence[ConvertedApp], period: Period, notes: Notes) -> list[ConvertedApp]:
    """An app does not wait for one that is outside the period, nor if it runs at time 0."""
    by_id = {each.observed.id: each for each in apps}
    awaited = {
        name: [other for other in each.observed.after if other in by_id]
        for name, each in by_id.items()
        if each.observed.after and _first_start(each, period.start) >= period.start
    }
    if not awaited:
        return list(apps)
    try:
        in_order = list(TopologicalSorter(awaited).static_order())
    except CycleError:
        in_order = list(awaited)  # The scenario's own checks name the circle.
    for name in in_order:
        if awaited.get(name):
            by_id[name] = _following(by_id[name], [by_id[other] for other in awaited[name]], period, notes)
    return [by_id[each.observed.id] for each in apps]


def _first_start(app: ConvertedApp, default: int) -> int:
    return min((work.first.started for work in app.works if work.first.started), default=default)


def _following(later: ConvertedApp, earlier: list[ConvertedApp], period: Period, notes: Notes) -> ConvertedApp:
    app = evolve(later.app, after=tuple(each.app.id for each in earlier))
    ready = max(work.last.ended or period.end for each in earlier for work in each.works)
    arrival = period.start + app.at
    if not all(each.observed.has_known_waits for each in earlier):
        remark = "The table does not say when jobs ended, so one that comes after others keeps its time as the earliest"
        notes.assume(remark, app.id, touches=WAITS)
    elif arrival >= ready:
        remark = "A job that came when those before it had ended keeps its distance from them, not its time"
        notes.assume(remark, app.id, touches=WAITS if arrival > ready else ())
        app = evolve(app, at=max(each.app.at for each in earlier), delay=arrival - ready)
    elif _first_start(later, ready) < ready - CLOCK_SLACK:
        notes.warn("These really started before a job that they come after had ended, and now wait for it", app.id)
    return evolve(later, app=app, held_until=ready)
