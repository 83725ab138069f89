"""Folds the planned pods of an app into groups, and ties the driver to its executors.

`apps.py` calls `pod_groups` for each app of a history.
Two fields of a `PodGroup` make the ties, and each holds the name of another group.
With `after`, its pods arrive when that group has started. With `until`, they run until that group is done.
A `PlannedPod` has a pod's name and times for the scenario. Its `work` has the real pods that it was made from.
A pod that `follows_driver` is created a `delay` after its driver's start. Any other counts from its app's arrival.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence

from attrs import evolve, frozen

from yksched.scenario import NodePerPod, PodGroup
from ykui.importers.draft import unused
from ykui.importers.history.drivers import LONGEST_TIDYING_UP
from ykui.importers.history.observed import Fate
from ykui.importers.history.pods import PlannedPod
from ykui.importers.history.work import Work, likeness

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
