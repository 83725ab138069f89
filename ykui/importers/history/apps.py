"""Turns an app of a history into an app of the scenario. Its pods keep their sizes and run times, but not their waits.

`converting.py` calls `convert_app` for each app. A `Work` is one pod, together with any pods that took its place after
it was lost. Its `first` and `last` are the earliest and the latest of those pods.
A *withdrawn* pod is one that was deleted before it started.
The times of a history are milliseconds of the wall clock. `history.start` becomes the scenario's time 0.
"""

from collections.abc import Sequence

from attrs import evolve, frozen

from yksched.scenario import AppGroup, Gang, PodGroup
from ykui.importers.draft import Draft, unused
from ykui.importers.history.drivers import LONGEST_TIDYING_UP, find_driver
from ykui.importers.history.groups import pod_groups
from ykui.importers.history.observed import Fate, ObservedApp, ObservedHistory
from ykui.importers.history.pods import Planner
from ykui.importers.history.work import Work, usual_run_times, work_of


@frozen
class ConvertedApp:
    """An app as it was seen, and as the scenario has it. `works` are the app's works that the scenario includes.

    `killed_at` is when it was deleted, on the wall clock, if none of its pods had started. Otherwise it is None.
    """

    observed: ObservedApp
    app: AppGroup
    works: Sequence[Work]
    killed_at: int | None


def convert_app(observed: ObservedApp, history: ObservedHistory, draft: Draft) -> ConvertedApp | None:
    """The app for the scenario, or None if it has no work between the history's start and its end."""
    all_works = work_of(observed.pods)
    works = _without_early_withdrawals([work for work in all_works if _is_inside(work, history)], draft)
    if not works:
        return None
    driver = find_driver(observed, all_works)
    if driver not in works:
        driver = None
    if driver and len(works) > 1:
        draft.notes.assume("Executors follow their driver's start, and a driver lasts until they end", observed.id)
    created = all_works[0].first.created
    arrival = max(history.start, works[0].first.created)
    # The planner gives each work a name, a delay and a run time. `pod_groups` then folds like pods into groups.
    planner = Planner(
        draft=draft, start=history.start, arrival=arrival, driver=driver, usual_run_times=usual_run_times(all_works)
    )
    pods = [planner.plan(work) for work in works]
    ran_before = any(pod.started is not None and pod.started < history.start for pod in observed.pods)
    gang = _gang(observed, ran_before, draft)
    groups = pod_groups(observed.id, pods, driver, taken={group.name for group in _task_groups(gang)})
    app = AppGroup(
        id=unused(observed.id, draft.apps),
        pods=tuple(_within_gang(group, gang) for group in groups),
        at=arrival - history.start,
        queue=observed.asked_queue,
        user=observed.user,
        groups=observed.groups,
        tags=observed.tags,
        gang=gang,
    )
    if created < history.start and arrival == history.start:
        app = evolve(app, age=history.start - created)
    if observed.queue and any(pod.running_on for pod in pods):
        app = evolve(app, queue=observed.queue, pinned=True)
    return ConvertedApp(observed, app, works, _time_of_kill(works, draft, observed.id))


def _is_inside(work: Work, history: ObservedHistory) -> bool:
    has_ended_before = work.last.ended is not None and work.last.ended <= history.start
    return work.first.created <= history.end and not has_ended_before


def _without_early_withdrawals(works: list[Work], draft: Draft) -> list[Work]:
    """Leaves out the pods that were deleted while they waited, long before their app ended.

    A pod that was deleted as its app ended is assumed to run until then. For the others, no run time is known.
    """
    others = [work for work in works if work.first.fate is not Fate.WITHDRAWN]
    if not others:
        return works
    app_end = max(work.last.ended or float("inf") for work in others)
    kept = []
    for work in works:
        pod = work.first
        if pod.fate is not Fate.WITHDRAWN:
            kept.append(work)
        elif (pod.ended or 0) >= app_end - LONGEST_TIDYING_UP:
            draft.notes.assume("Pods that still waited when their app ended would have run until then", pod.name)
            kept.append(work)
        else:
            draft.notes.omit("Pods that were deleted while they waited", pod.name)
    return kept


def _time_of_kill(works: Sequence[Work], draft: Draft, app_id: str) -> int | None:
    """When the app's last pod was deleted, if all were deleted before they started. Otherwise None."""
    if any(work.first.fate is not Fate.WITHDRAWN for work in works):
        return None
    draft.notes.assume("Apps that were deleted before any pod started are killed at that time", app_id)
    return max(work.first.ended or 0 for work in works)


def _gang(observed: ObservedApp, ran_before: bool, draft: Draft) -> Gang | None:
    """The app's gang. An app that ran before the history's start has gathered already, and gets none."""
    if observed.gang and ran_before:
        draft.notes.omit("Cut off at the start: the placeholders of gangs that ran already", observed.id)
        return None
    return observed.gang


def _task_groups(gang: Gang | None) -> tuple[PodGroup, ...]:
    if gang is None:
        return ()
    return gang.task_groups


def _within_gang(group: PodGroup, gang: Gang | None) -> PodGroup:
    """The group, without its task group if the gang has no placeholders for that. Its pods are then ordinary pods."""
    if any(each.task_group == group.task_group for each in _task_groups(gang)):
        return group
    return evolve(group, task_group=None)
