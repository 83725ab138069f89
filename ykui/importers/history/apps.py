"""Turns an app of a history into an app of a scenario. Its pods keep their sizes and run times, but not their waits."""

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence

from attrs import evolve, frozen

from yksched.scenario.apps import AppGroup, Gang, NodePerPod, PodGroup
from yksched.units import MINUTE
from ykui.importers.draft import Draft, unused
from ykui.importers.history.executors import Sharing, sharing_among
from ykui.importers.history.model import Fate, ObservedApp, ObservedPod, Period
from ykui.importers.history.work import CLOCK_SLACK, Work, find_driver, median_run_times, template_key, work_of
from ykui.importers.notes import ALL_RESULTS, NO_RESULT, RAN_AS_LONG, WAITS, Notes

_LONGEST_SHUTDOWN = MINUTE  # Pods that end within this time of each other count as ending together.
_NUMBERED_ENDING = re.compile(r"(-[a-z]*[0-9][a-z0-9]*)+$")
_LONGEST_NAME = 63


@frozen
class ConvertedApp:
    observed: ObservedApp
    app: AppGroup
    works: Sequence[Work]  # Those that the scenario includes.
    killed_at: int | None  # When it was deleted, if none of its pods had started.
    held_until: int = 0  # When the apps that it comes after had really ended.


def convert_app(observed: ObservedApp, period: Period, draft: Draft) -> ConvertedApp | None:
    """None if the app has no work in the period."""
    notes = draft.notes
    all_works = work_of(observed.pods)
    works = _without_early_withdrawals([work for work in all_works if _is_inside(work, period)], notes)
    if not works:
        return None
    if observed.pod_groups and all_works[0].first.created >= period.start:
        return ConvertedApp(observed, _as_it_wanted(observed, works[0], period, draft), works, killed_at=None)
    notes.assume(RAN_AS_LONG)
    driver = find_driver(observed, all_works)
    if driver not in works:
        driver = None
    if driver and len(works) > 1:
        notes.assume("Executors follow their driver's start, and a driver lasts until they end", observed.id)
    arrival = max(period.start, works[0].first.created)
    ranks = [work.last.started or 0 for work in works if work.last.template.together]
    planner = _Planner(draft, period.start, arrival, driver, median_run_times(all_works), max(ranks, default=0))
    pods = [planner.plan(work) for work in works]
    gang = _gang(observed, period, notes)
    sharing = _sharing(works, driver, period.start, observed.id, notes)
    is_pinned = bool(observed.queue) and any(pod.running_on for pod in pods)
    app = AppGroup(
        id=unused(observed.id, draft.apps),
        pods=_pod_groups(observed.id, pods, driver, gang.task_groups if gang else (), sharing),
        at=arrival - period.start,
        queue=observed.queue if is_pinned else observed.asked_queue,
        user=observed.user,
        groups=observed.groups,
        tags=observed.tags,
        gang=gang,
        deadline=observed.deadline,
        pinned=is_pinned,
        age=arrival - all_works[0].first.created if arrival == period.start else 0,
        cut_off=any(_is_cut_off(work, period) for work in all_works),
    )
    return ConvertedApp(observed, app, works, _killed_at(works, observed.id, notes))


def _as_it_wanted(observed: ObservedApp, first: Work, period: Period, draft: Draft) -> AppGroup:
    return AppGroup(
        id=unused(observed.id, draft.apps),
        pods=observed.pod_groups,
        at=first.first.created - period.start,
        queue=observed.asked_queue,
        user=observed.user,
        groups=observed.groups,
        tags=observed.tags,
        gang=observed.gang,
        deadline=observed.deadline,
    )


def _sharing(works: Sequence[Work], driver: Work | None, start: int, app_id: str, notes: Notes) -> Sharing | None:
    """None unless it is a Spark job that was seen in a cluster, and whose driver ended with its executors."""
    executors = [work for work in works if work is not driver]
    if driver is None or not driver.first.is_named_driver or not executors or driver.first.node is None:
        return None
    if (driver.last.ended or math.inf) > max(work.last.ended or math.inf for work in executors) + _LONGEST_SHUTDOWN:
        return None
    return sharing_among(executors, start, app_id, notes)


def _is_inside(work: Work, period: Period) -> bool:
    return work.first.created <= period.end and _outlives(work.last, period.start)


def _outlives(pod: ObservedPod, time: int) -> bool:
    return pod.ended is None or pod.ended > time


def _is_cut_off(work: Work, period: Period) -> bool:
    """Whether the scenario lacks this work, or its true run time, because the input or the period ended too soon."""
    if work.last.is_service:
        return False
    return work.last.fate is Fate.STILL_THERE or work.first.created > period.end


def _without_early_withdrawals(works: list[Work], notes: Notes) -> list[Work]:
    """Leaves out the pods that were deleted as they waited, long before their app ended. They have no run time."""
    app_end = max((work.last.ended or math.inf for work in works if not work.was_withdrawn), default=None)
    if app_end is None:
        return works
    kept = []
    for work in works:
        pod = work.first
        if not work.was_withdrawn:
            kept.append(work)
        elif (pod.ended or 0) >= app_end - _LONGEST_SHUTDOWN:
            notes.assume("Pods that still waited when their app ended would have run until then", pod.name)
            kept.append(work)
        else:
            notes.omit("Pods that were deleted while they waited", pod.name)
    return kept


def _killed_at(works: Sequence[Work], app_id: str, notes: Notes) -> int | None:
    if not all(work.was_withdrawn for work in works):
        return None
    notes.assume("Apps that were deleted before any pod started are killed at that time", app_id)
    return max(work.first.ended or 0 for work in works)


def _gang(observed: ObservedApp, period: Period, notes: Notes) -> Gang | None:
    """An app that ran before the period has gathered already, and gets no gang."""
    if observed.gang and any(_started_before(pod, period.start) for pod in observed.pods):
        notes.omit("Cut off at the start: the placeholders of gangs that ran already", observed.id, touches=WAITS)
        return None
    return observed.gang


def _started_before(pod: ObservedPod, time: int) -> bool:
    return pod.started is not None and pod.started < time


@frozen(kw_only=True)
class _PlannedPod:
    """One pod of the scenario, before it is folded into a group."""

    work: Work
    name: str
    delay: int  # From its driver's start if it `follows_driver`, and otherwise from its app's arrival.
    follows_driver: bool
    duration: int | None
    restarts: bool
    running_on: str | None  # Its node at time 0.


@frozen
class _Planner:
    """Works out when each pod of one app arrives, and how long it runs."""

    draft: Draft
    start: int
    arrival: int
    driver: Work | None
    median_run_times: Mapping[Hashable, int]
    last_rank_started: int  # Of the pods that work together.

    def plan(self, work: Work) -> _PlannedPod:
        notes = self.draft.notes
        pod = next(pod for pod in work.attempts if _outlives(pod, self.start))
        name = self.draft.claim_pod_name(pod.name, pod.namespace)
        is_running = _started_before(pod, self.start)
        stays_on_node = is_running and not self.draft.lacks_node(pod.node)
        if stays_on_node:
            notes.assume("Cut off at the start: pods that ran already go on for the rest of their time", name)
        if len(work.attempts) > 1:
            notes.assume("A lost pod and the pod that took its place are the same work", name)
        driver_start = self._driver_start(work, pod)
        delay = pod.created - (driver_start or self.arrival)
        return _PlannedPod(
            work=work,
            name=name,
            delay=delay if delay >= CLOCK_SLACK else 0,
            follows_driver=driver_start is not None,
            duration=self._duration(work, name, is_running and pod is work.last),
            restarts=work is not self.driver and work.last.fate is not Fate.LOST,
            running_on=pod.node if stays_on_node else None,
        )

    def _driver_start(self, work: Work, pod: ObservedPod) -> int | None:
        """When the driver that created this pod started. None if no driver did, or if that was before time 0."""
        if self.driver is None or work is self.driver:
            return None
        started = self.driver.first.started
        if started is None or started < self.start or pod.created < started - CLOCK_SLACK:
            return None
        return started

    def _duration(self, work: Work, name: str, last_is_running: bool) -> int | None:
        notes = self.draft.notes
        last = work.last
        if last.template.together:
            return max(1, (last.ended or 0) - max(self.start, self.last_rank_started))
        if last.fate is Fate.FINISHED and last_is_running:
            return max(1, (last.ended or 0) - self.start)
        if work.run_time is not None:
            return max(1, work.run_time)
        if last.fate is Fate.STILL_THERE and last.started is not None:
            touches = NO_RESULT if last.is_service else ALL_RESULTS
            notes.assume("Cut off at the end: pods that still ran go on for ever", name, touches=touches)
            return None
        usual = self.median_run_times.get(template_key(last.template), self.draft.options.duration)
        if last.fate is Fate.LOST:
            remark = "Pods that were lost and not recreated run as long as identical pods, or as they did"
            notes.assume(remark, name, touches=ALL_RESULTS)
            return max(1, usual or 0, work.longest_attempt)
        if last.fate is Fate.STILL_THERE:
            notes.assume(
                "Cut off at the end: pods that still waited run as long as identical pods of their app, "
                "or else for --duration or for ever",
                name,
                touches=ALL_RESULTS,
            )
        return usual


@frozen
class _Batch:
    """Pods that differ only in their names and times."""

    name: str
    pods: Sequence[_PlannedPod]

    @property
    def work(self) -> Work:
        return self.pods[0].work

    @property
    def end(self) -> float:
        return max(pod.work.last.ended or math.inf for pod in self.pods)


def _pod_groups(
    app_id: str,
    pods: Sequence[_PlannedPod],
    driver: Work | None,
    placeholders: Sequence[PodGroup],
    sharing: Sharing | None,
) -> tuple[PodGroup, ...]:
    """Folds the pods into groups. Executors come `after` their driver, which runs `until` the last of them end."""
    batches = _batches(app_id, pods, driver, sharing, taken={group.name for group in placeholders})
    driver_batch = next((batch for batch in batches if batch.work is driver), None)
    workers = [batch for batch in batches if batch is not driver_batch and not batch.work.was_withdrawn]
    last_workers = max(workers, key=lambda batch: batch.end, default=None)
    last = last_workers or driver_batch
    task_groups = {group.task_group for group in placeholders}
    groups = []
    for batch in batches:
        group = _group(batch, app_id)
        if group.task_group and group.task_group not in task_groups:
            group = evolve(group, task_group=None)
        if driver_batch and batch.pods[0].follows_driver:
            group = evolve(group, after=driver_batch.name)
        if batch is driver_batch:
            group = evolve(group, originator=True)
            if last_workers and batch.end <= last_workers.end + _LONGEST_SHUTDOWN:
                group = _lasting_until(group, last_workers)
        elif sharing and batch.work in sharing.executors:
            group = evolve(group, spark=sharing.spark, duration=None, durations=(), restart=False)
        elif batch.work.was_withdrawn and last:
            group = _lasting_until(group, last)
        groups.append(group)
    return tuple(groups)


def _lasting_until(group: PodGroup, other: _Batch) -> PodGroup:
    return evolve(group, until=other.name, duration=None, durations=())


def _batches(
    app_id: str, pods: Sequence[_PlannedPod], driver: Work | None, sharing: Sharing | None, taken: set[str]
) -> list[_Batch]:
    identical: defaultdict[Hashable, list[_PlannedPod]] = defaultdict(list)
    for pod in pods:
        if sharing and pod.work in sharing.executors:
            identical[sharing.executors].append(pod)
            continue
        role = (pod.work is driver, pod.follows_driver, pod.restarts, pod.running_on is None, pod.work.was_withdrawn)
        identical[template_key(pod.work.first.template), role].append(pod)
    batches = []
    for members in identical.values():
        members.sort(key=lambda pod: (pod.running_on is None, pod.work.was_withdrawn))
        name = unused(_group_name(members[0].name, app_id), taken)
        taken.add(name)
        batches.append(_Batch(name, members))
    return batches


def _group_name(pod_name: str, app_id: str) -> str:
    """Such as executor, for the pod etl-7-executor-12 of the app etl-7."""
    own_part = pod_name.rpartition("/")[2].removeprefix(f"{app_id}-")
    return _NUMBERED_ENDING.sub("", own_part)[:_LONGEST_NAME] or "pods"


def _group(batch: _Batch, app_id: str) -> PodGroup:
    """Names, run times and delays are listed pod by pod only where they have to be."""
    pods = batch.pods
    nodes = tuple(pod.running_on for pod in pods if pod.running_on)
    group = evolve(
        batch.work.first.template,
        name=batch.name,
        count=len(pods),
        names=(),
        restart=pods[0].restarts,
        running_on=NodePerPod(nodes, len(nodes)),
        duration=pods[0].duration,
        delay=pods[0].delay,
    )
    names = [pod.name for pod in pods]
    if names != group.pod_names(app_id, range(group.count)):
        group = evolve(group, names=tuple(names))
    if any(pod.duration != group.duration for pod in pods):
        group = evolve(group, duration=None, durations=tuple(pod.duration for pod in pods))
    if any(pod.delay != group.delay for pod in pods):
        group = evolve(group, delay=0, delays=tuple(pod.delay for pod in pods))
    return group
