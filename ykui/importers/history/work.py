"""Joins the real pods of an app into pieces of work. A lost pod and the pod that replaced it are one piece.

A pod is *lost* if it was preempted, or its node went away. Times are milliseconds of the wall clock.
A scenario must hold each piece of work once, because the simulator makes its own preemptions and replacements.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from statistics import median_low

from attrs import astuple, define

from yksched.scenario import PodGroup
from yksched.units import MINUTE, SECOND
from ykui.importers.history.observed import Fate, ObservedPod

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
