"""Turns the apps of a history into the apps of a scenario."""

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from statistics import median_low

from attrs import astuple, define, evolve, frozen

from yksched.scenario.model import AppGroup, Gang, NodePerPod, PodGroup
from yksched.units import MINUTE, SECOND
from ykui.importers.draft import Draft, unused
from ykui.importers.history.model import Fate, ObservedApp, ObservedHistory, ObservedPod

# WAS importers.history.work
# Joins the real pods of an app into pieces of work. A lost pod and the pod that replaced it are one piece.
#
# A pod is *lost* if it was preempted, or its node went away. Times are milliseconds of the wall clock.
# A scenario must hold each piece of work once, because the simulator makes its own preemptions and replacements.

# A Job waits up to six minutes before it creates a failed pod again.
_LONGEST_WAIT_FOR_A_REPLACEMENT = 6 * MINUTE
# The time of a pod's creation is known only to the second.
CLOCK_SLACK = SECOND


@define(eq=False)
class Work:
    """One piece of work. `attempts` are the pods that did it, one after the other."""

    attempts: list[ObservedPod]

    @property
    def first(self) -> ObservedPod:
        return self.attempts[0]

    @property
    def last(self) -> ObservedPod:
        return self.attempts[-1]

    @property
    def run_time(self) -> int | None:
        """How long it ran in the pod that finished it, without any waiting. None if it was not finished."""
        if self.last.fate is not Fate.FINISHED:
            return None
        return _time_on_node(self.last)

    @property
    def longest_attempt(self) -> int:
        """The longest time for which one of its pods ran."""
        return max(_time_on_node(pod) for pod in self.attempts)


def _time_on_node(pod: ObservedPod) -> int:
    """How long the pod ran, without the time that it took to leave as a victim. It is 0 if a time is missing."""
    if pod.started is None or pod.ended is None:
        return 0
    return max(0, (pod.told_to_leave or pod.ended) - pod.started)


def likeness(template: PodGroup) -> Hashable:
    """A key for a dict, which is equal for pods with equal templates.

    `resources` is a dict, so it is turned into a set. `line` is only a place in a file, so it is left out.
    """
    others = astuple(template, recurse=False, filter=lambda field, _: field.name not in ("resources", "line"))
    return frozenset(template.resources.items()), others


def work_of(pods: Sequence[ObservedPod]) -> list[Work]:
    """Joins each lost pod of an app with the like pod that replaced it. The works are in the order of creation."""
    works = []
    unfinished: defaultdict[Hashable, list[Work]] = defaultdict(list)
    for pod in sorted(pods, key=lambda pod: (pod.created, pod.name)):
        candidates = unfinished[likeness(pod.template)]
        work = next((work for work in candidates if _replaces(pod, work.last)), None)
        if work:
            candidates.remove(work)
            work.attempts.append(pod)
        else:
            work = Work([pod])
            works.append(work)
        if pod.fate is Fate.LOST:
            candidates.append(work)
    return works


def _replaces(new: ObservedPod, lost: ObservedPod) -> bool:
    """Whether `new` was created at a time at which a Kubernetes controller would replace the lost pod."""
    ended = lost.ended or lost.created
    lost_at = lost.told_to_leave or ended
    return lost_at - CLOCK_SLACK <= new.created <= ended + _LONGEST_WAIT_FOR_A_REPLACEMENT


def usual_run_times(works: Sequence[Work]) -> dict[Hashable, int]:
    """For each `likeness`, the median run time of the works that finished."""
    times = defaultdict(list)
    for work in works:
        if work.run_time is not None:
            times[likeness(work.first.template)].append(work.run_time)
    return {kind: median_low(each) for kind, each in times.items()}


# WAS importers.history.pods
# Plans the scenario's pod for each `Work` of a history: when it arrives, and how long it runs.
#
# `apps.py` makes a `Planner` for each app of a history, and `groups.py` folds the planned pods into groups.
# A `Work` is one real pod, together with any pods that took its place after it was lost.
# Its `attempts` are all those pods, in order. A pod's `fate` says what became of it.
# STILL_THERE means that it ran or waited when the history ended. Times are milliseconds.


@frozen(kw_only=True)
class PlannedPod:
    """One pod of the scenario, before it is folded into a group.

    It is created `delay` after its driver's start if it `follows_driver`, and otherwise after its app's arrival.
    """

    work: Work
    name: str
    delay: int
    follows_driver: bool
    duration: int | None  # None is for ever.
    restarts: bool  # Whether it is created again if it is lost in a run.
    running_on: str | None  # Where it runs at time 0.


@frozen(kw_only=True)
class Planner:
    """Plans the pods of one app. `start` is the scenario's time 0, and `arrival` the app's, on the wall clock."""

    draft: Draft
    start: int
    arrival: int
    driver: Work | None
    usual_run_times: Mapping[Hashable, int]  # The median run time of the app's like pods, by their `likeness`.

    def plan(self, work: Work) -> PlannedPod:
        """The scenario's pod for this work. It is made of the first real pod that had not ended at time 0."""
        pod = next(pod for pod in work.attempts if pod.ended is None or pod.ended > self.start)
        name = self.draft.claim_pod_name(pod.name, pod.namespace)
        is_running = pod.started is not None and pod.started < self.start
        running_on = None
        if is_running and not self.draft.lacks_node(pod.node):
            running_on = pod.node
            self.draft.notes.assume(
                "Cut off at the start: pods that ran already go on for the rest of their time", name
            )
        if len(work.attempts) > 1:
            self.draft.notes.assume("A lost pod and the pod that took its place are the same work", name)
        follows_from = self._driver_start(work, pod)
        return PlannedPod(
            work=work,
            name=name,
            delay=_delay(pod.created - (follows_from or self.arrival)),
            follows_driver=follows_from is not None,
            duration=self._duration(work, name, is_running and pod is work.last),
            restarts=work is not self.driver and work.last.fate is not Fate.LOST,
            running_on=running_on,
        )

    def _driver_start(self, work: Work, pod: ObservedPod) -> int | None:
        """When the driver that created this pod started. None if no driver did, or if that was before time 0."""
        if self.driver is None or work is self.driver:
            return None
        started = self.driver.first.started
        if started is None or started < self.start or pod.created < started - CLOCK_SLACK:
            return None
        return started

    def _duration(self, work: Work, name: str, is_running: bool) -> int | None:
        """How long the pod runs in the scenario. None is for ever.

        `is_running` says that the last pod of the work ran already at time 0, so only the rest of its time counts.
        """
        notes = self.draft.notes
        last = work.last
        if last.fate is Fate.FINISHED and is_running:
            return max(1, (last.ended or 0) - self.start)
        if work.run_time is not None:
            return max(1, work.run_time)
        if last.fate is Fate.STILL_THERE and last.started is not None:
            notes.assume("Cut off at the end: pods that still ran go on for ever", name)
            return None
        usual = self.usual_run_times.get(likeness(last.template), self.draft.options.duration)
        if last.fate is Fate.LOST:
            notes.assume("Pods that were lost and not created again run as long as their like, or as they did", name)
            return max(1, usual or 0, work.longest_attempt)
        if last.fate is Fate.STILL_THERE:
            notes.assume(
                "Cut off at the end: pods that still waited run as long as their like in the app, "
                "or else for --duration or for ever",
                name,
            )
        return usual


def _delay(measured: int) -> int:
    """The measured delay, or 0 if it is under a second. Times of creation are known only to the second."""
    if measured < CLOCK_SLACK:
        return 0
    return measured


# WAS importers.history.drivers
# Finds an app's driver: the pod that creates the others once it runs, and that lasts as long as they do.
#
# In the scenario, the other pods wait for the driver's start. So a driver that starts late makes its whole app late.
# A `Work` is one real pod (`first`), together with any pods that replaced it after it was lost (up to `last`).
# `likeness` is equal for pods with equal templates. `CLOCK_SLACK` allows for a small error in the recorded times.

_LONGEST_START = 10 * MINUTE  # From a driver's start to its first executor.
_LONGEST_GRACE = 35 * SECOND  # From a driver's end to the end of its last executor.
# If a driver runs for longer than this after its executors have ended, `groups.py` gives it a run time of its own.
LONGEST_TIDYING_UP = MINUTE


def find_driver(app: ObservedApp, works: Sequence[Work]) -> Work | None:
    """The work whose name or labels say that it is the driver, or else the first one if it behaves as a driver.

    It is None if the app has no driver. `works` are in the order of their creation.
    """
    if app.has_unrelated_pods or not works:
        return None
    named = [work for work in works if work.first.is_named_driver]
    if len(named) == 1:
        return named[0]
    first, *others = works
    if others and _behaves_as_a_driver(first.first, others):
        return first
    return None


def _behaves_as_a_driver(pod: ObservedPod, others: Sequence[Work]) -> bool:
    """Whether the pod is unlike the others, which were created soon after its start and did not run long after it."""
    if pod.started is None:
        return False
    if any(likeness(work.first.template) == likeness(pod.template) for work in others):
        return False
    if not pod.started - CLOCK_SLACK <= others[0].first.created <= pod.started + _LONGEST_START:
        return False
    if pod.ended is None:
        return True
    outlasts_their_creation = others[-1].first.created <= pod.ended
    latest_end = pod.ended + _LONGEST_GRACE
    all_end_in_time = all(work.last.ended and work.last.ended <= latest_end for work in others)
    return outlasts_their_creation and all_end_in_time


# WAS importers.history.groups
# Folds the planned pods of an app into groups, and ties the driver to its executors.
#
# `apps.py` calls `pod_groups` for each app of a history.
# Two fields of a `PodGroup` make the ties, and each holds the name of another group.
# With `after`, its pods arrive when that group has started. With `until`, they run until that group is done.
# A `PlannedPod` has a pod's name and times for the scenario. Its `work` has the real pods that it was made from.
# A pod that `follows_driver` is created a `delay` after its driver's start. Any other counts from its app's arrival.

_NUMBERED_ENDING = re.compile(r"(-[a-z]*[0-9][a-z0-9]*)+$")
_LONGEST_NAME = 63


@frozen
class _Batch:
    """Pods that are alike in all but their names and times."""

    name: str
    pods: Sequence[PlannedPod]

    @property
    def work(self) -> Work:
        """The work of the first pod, which represents the whole batch."""
        return self.pods[0].work

    @property
    def was_withdrawn(self) -> bool:
        """Whether its pods were deleted before they started. They have no run time then."""
        return _never_ran(self.work)

    @property
    def end(self) -> float:
        """When its last pod really ended, on the wall clock. It is infinite if a pod never ended."""
        return max(pod.work.last.ended or float("inf") for pod in self.pods)


def _never_ran(work: Work) -> bool:
    return work.first.fate is Fate.WITHDRAWN


def pod_groups(app_id: str, pods: Sequence[PlannedPod], driver: Work | None, taken: set[str]) -> tuple[PodGroup, ...]:
    """The app's groups of pods, as the scenario has them.

    `taken` are the names that other groups of the app have. The new names are added to it.
    """
    batches = _batches(app_id, pods, driver, taken)
    driver_batch = next((batch for batch in batches if batch.work is driver), None)
    workers = [batch for batch in batches if batch is not driver_batch and not batch.was_withdrawn]
    last = max(workers, key=lambda batch: batch.end, default=None)
    groups = []
    for batch in batches:
        group = _without_usual_names(_group(batch), app_id)
        if driver_batch and batch.pods[0].follows_driver:
            group = evolve(group, after=driver_batch.name)
        if batch is driver_batch:
            group = evolve(group, originator=True)
            if last and not _outlasts(batch, last):
                group = _lasting_until(group, last)
        elif batch.was_withdrawn and (last or driver_batch):
            group = _lasting_until(group, last or driver_batch)
        groups.append(group)
    return tuple(groups)


def _without_usual_names(group: PodGroup, app_id: str) -> PodGroup:
    """The group without its list of pod names, if those are the names that its pods get by default."""
    unnamed = evolve(group, names=())
    if list(group.names) == unnamed.pod_names(app_id, range(group.count)):
        return unnamed
    return group


def _outlasts(driver: _Batch, executors: _Batch) -> bool:
    """Whether the driver ended long after its executors. It then keeps its own run time, and does not end with them."""
    return driver.end > executors.end + LONGEST_TIDYING_UP


def _lasting_until(group: PodGroup, other: _Batch | None) -> PodGroup:
    """The group without run times of its own. It ends when the other group is done."""
    assert other is not None
    return evolve(group, until=other.name, duration=None, durations=())


def _batches(app_id: str, pods: Sequence[PlannedPod], driver: Work | None, taken: set[str]) -> list[_Batch]:
    alike: defaultdict[Hashable, list[PlannedPod]] = defaultdict(list)
    for pod in pods:
        role = (pod.work is driver, pod.follows_driver, pod.restarts, pod.running_on is None, _never_ran(pod.work))
        alike[likeness(pod.work.first.template), role].append(pod)
    batches = []
    for members in alike.values():
        name = unused(_group_name(members[0].name, app_id), taken)
        taken.add(name)
        batches.append(_Batch(name, members))
    return batches


def _group_name(pod_name: str, app_id: str) -> str:
    """Such as executor, for the pod etl-7-executor-12 of the app etl-7."""
    own_part = pod_name.rpartition("/")[2].removeprefix(f"{app_id}-")
    return _NUMBERED_ENDING.sub("", own_part)[:_LONGEST_NAME] or "pods"


def _group(batch: _Batch) -> PodGroup:
    """One group for the like pods. It lists their run times and delays only if those differ."""
    pods = batch.pods
    nodes = tuple(pod.running_on for pod in pods if pod.running_on)
    group = evolve(
        batch.work.first.template,
        name=batch.name,
        count=len(pods),
        names=tuple(pod.name for pod in pods),
        restart=pods[0].restarts,
        running_on=NodePerPod(nodes, len(nodes)),
        duration=pods[0].duration,
        delay=pods[0].delay,
    )
    if any(pod.duration != group.duration for pod in pods):
        group = evolve(group, duration=None, durations=tuple(pod.duration for pod in pods))
    if any(pod.delay != group.delay for pod in pods):
        group = evolve(group, delay=0, delays=tuple(pod.delay for pod in pods))
    return group


# WAS importers.history.apps
# Turns an app of a history into an app of the scenario. Its pods keep their sizes and run times, but not their waits.
#
# `converting.py` calls `convert_app` for each app. A `Work` is one pod, together with any pods that took its place
# after
# it was lost. Its `first` and `last` are the earliest and the latest of those pods.
# A *withdrawn* pod is one that was deleted before it started.
# The times of a history are milliseconds of the wall clock. `history.start` becomes the scenario's time 0.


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
