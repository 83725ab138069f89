"""Finds the work behind an app's pods: which pod replaced which, and which one is the driver.

A scenario must hold each piece of work once, because the simulator makes its own preemptions and replacements.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from operator import attrgetter
from statistics import median_low

from attrs import define, fields

from yksched.scenario.apps import PodGroup
from yksched.units import MINUTE, SECOND
from ykui.importers.history.model import Fate, ObservedApp, ObservedPod

CLOCK_SLACK = SECOND  # Kubernetes gives times only to the second.
PROMPT_REPLACEMENT = 15 * SECOND  # A controller replaces a pod that something else deleted within this time.
_LONGEST_REPLACEMENT = 6 * MINUTE  # A Job's longest back-off before it recreates a failed pod.
_LONGEST_DRIVER_START = 10 * MINUTE  # From a driver's start to its first executor.
_LONGEST_EXECUTOR_GRACE = 35 * SECOND  # From a driver's end to that of its last executor.
_OTHER_FIELDS = attrgetter(*(field.name for field in fields(PodGroup) if field.name not in ("resources", "line")))


@define(eq=False)
class Work:
    """One pod, together with the pods that replaced it each time it was lost."""

    attempts: list[ObservedPod]

    @property
    def first(self) -> ObservedPod:
        return self.attempts[0]

    @property
    def last(self) -> ObservedPod:
        return self.attempts[-1]

    @property
    def was_withdrawn(self) -> bool:
        return self.first.fate is Fate.WITHDRAWN

    @property
    def run_time(self) -> int | None:
        """That of the attempt that finished, if one did."""
        return _time_on_node(self.last) if self.last.fate is Fate.FINISHED else None

    @property
    def longest_attempt(self) -> int:
        return max(_time_on_node(pod) for pod in self.attempts)

    def time_on_nodes(self, since: int) -> int:
        return sum(_time_on_node(pod, since) for pod in self.attempts)


def _time_on_node(pod: ObservedPod, since: int = 0) -> int:
    """Without the time that a victim took to leave."""
    if pod.started is None or pod.ended is None:
        return 0
    return max(0, (pod.told_to_leave or pod.ended) - max(pod.started, since))


def template_key(template: PodGroup) -> Hashable:
    """Equal for identical pods."""
    return frozenset(template.resources.items()), _OTHER_FIELDS(template)


def work_of(pods: Sequence[ObservedPod]) -> list[Work]:
    """Joins each lost pod of an app with the identical pod that replaced it. The oldest work comes first."""
    works = []
    unfinished: defaultdict[Hashable, list[Work]] = defaultdict(list)
    for pod in sorted(pods, key=lambda pod: (pod.created, pod.name)):
        candidates = unfinished[template_key(pod.template)]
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
    ended = lost.ended or lost.created
    lost_at = lost.told_to_leave or ended
    return lost_at - CLOCK_SLACK <= new.created <= ended + _LONGEST_REPLACEMENT


def median_run_times(works: Sequence[Work]) -> dict[Hashable, int]:
    """Of the works that finished, by `template_key`."""
    times = defaultdict(list)
    for work in works:
        if work.run_time is not None:
            times[template_key(work.first.template)].append(work.run_time)
    return {key: median_low(each) for key, each in times.items()}


def find_driver(app: ObservedApp, works: Sequence[Work]) -> Work | None:
    """The work that creates the others once it runs: the one so named, or else the first if it behaves so."""
    if app.has_unrelated_pods or not works:
        return None
    named = [work for work in works if work.first.is_named_driver]
    if len(named) == 1:
        return named[0]
    first, *others = works
    return first if others and _behaves_as_driver(first.first, others) else None


def _behaves_as_driver(pod: ObservedPod, others: Sequence[Work]) -> bool:
    """Whether the pod differs from the others, which came soon after its start and did not outlive it by much."""
    if pod.started is None:
        return False
    key = template_key(pod.template)
    if any(template_key(work.first.template) == key for work in others):
        return False
    if not pod.started - CLOCK_SLACK <= others[0].first.created <= pod.started + _LONGEST_DRIVER_START:
        return False
    if pod.ended is None:
        return True
    latest_end = pod.ended + _LONGEST_EXECUTOR_GRACE
    all_end_in_time = all(work.last.ended and work.last.ended <= latest_end for work in others)
    return others[-1].first.created <= pod.ended and all_end_in_time
