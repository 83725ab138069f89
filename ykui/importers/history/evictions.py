"""Finds the pods that an autoscaler evicted. To YuniKorn they look like pods that finished.

Taken for that, each would be work of its own beside the pod that replaced it, and no what-if could save it.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from operator import attrgetter

from attrs import evolve

from yksched.cluster.karpenter.disruption import SECOND_LOOK
from yksched.units import MINUTE, SECOND
from ykui.importers.history.model import Fate, ObservedApp, ObservedPod
from ykui.importers.history.scaling import Member
from ykui.importers.history.work import CLOCK_SLACK, PROMPT_REPLACEMENT, find_driver, template_key, work_of
from ykui.importers.notes import ALL_RESULTS, Notes

_LONGEST_STOP = 3 * MINUTE  # From a node's last pod until the cloud has stopped it.
_LONGEST_GRACE = 35 * SECOND  # A controller may make the new pod so long before the old one has ended.
_CREATED = attrgetter("created")


class Evictions:
    def __init__(self, apps: Sequence[ObservedApp]) -> None:
        self._apps = apps
        self._app_of = {id(pod): app for app in apps for pod in app.pods}
        self._identical: dict[int, dict[Hashable, list[ObservedPod]]] = {}  # By the app, once that is needed.
        self._lost: dict[int, ObservedPod] = {}  # What each evicted pod becomes.

    def find(self, member: Member) -> Member:
        """The member with its evicted pods."""
        removed = member.removed
        return member._replace(evicted=list(self._evicted(member, removed))) if removed else member

    def _evicted(self, member: Member, left: int) -> Iterator[ObservedPod]:
        last_start = max((pod.started or 0 for pod in member.pods), default=0)
        condemned = member.node.condemned
        for pod in member.pods:
            if pod.ended is None or pod.ended < max(last_start, left - _LONGEST_STOP):
                continue
            replacement = self._replacement(pod, pod.ended)
            is_suspect = pod.is_service or (condemned is not None and pod.ended >= condemned - CLOCK_SLACK)
            # No autoscaler removes a node this soon after it has become empty.
            is_too_late = member.node.left_is_exact and pod.ended > left - SECOND_LOOK
            if pod.fate is Fate.LOST or is_too_late or (is_suspect and replacement):
                told = replacement.created if replacement and replacement.created < pod.ended - CLOCK_SLACK else None
                self._lost[id(pod)] = evolve(pod, fate=Fate.LOST, told_to_leave=pod.told_to_leave or told)
                yield pod

    def _replacement(self, pod: ObservedPod, ended: int) -> ObservedPod | None:
        app = self._app_of.get(id(pod))
        if app is None:  # A placeholder.
            return None
        if id(app) not in self._identical:
            self._identical[id(app)] = defaultdict(list)
            for each in sorted(app.pods, key=_CREATED):
                self._identical[id(app)][template_key(each.template)].append(each)
        earliest = max(ended - _LONGEST_GRACE, (pod.started or 0) + CLOCK_SLACK)
        others = self._identical[id(app)][template_key(pod.template)]
        first, last = (bisect_right(others, time, key=_CREATED) for time in (earliest, ended + PROMPT_REPLACEMENT))
        return min(others[first:last], key=lambda each: abs(each.created - ended), default=None)

    def has_any_of(self, pods: Iterable[ObservedPod]) -> bool:
        """Whether one of these pods of `apps` was evicted."""
        return not set(map(id, self._lost.values())).isdisjoint(map(id, pods))

    def apps(self, notes: Notes) -> list[ObservedApp]:
        """The apps, with the evicted pods as lost ones."""
        for pod in self._lost.values():
            notes.assume("Pods that ended as their node was drained were evicted", pod.name)
        return [evolve(app, pods=[self._lost.get(id(pod), pod) for pod in app.pods]) for app in self._apps]


def with_drivers_protected(apps: Sequence[ObservedApp], evictions: Evictions, notes: Notes) -> list[ObservedApp]:
    """For a source that does not tell which pods are protected. A replay must not kill jobs on a guess."""
    drivers = [find_driver(app, work_of(app.pods)) for app in apps]
    if evictions.has_any_of(driver.first for driver in drivers if driver):
        return list(apps)
    remark = "This recording does not tell which pods have do-not-disrupt. No driver was evicted, so drivers have it"
    notes.assume(remark, touches=ALL_RESULTS)
    protected = {id(pod) for driver in drivers if driver for pod in driver.attempts}

    def with_protection(pod: ObservedPod) -> ObservedPod:
        return evolve(pod, template=evolve(pod.template, evictable=False)) if id(pod) in protected else pod

    return [evolve(app, pods=list(map(with_protection, app.pods))) for app in apps]
