"""Measures how an autoscaler treated one pool, from when its nodes and their pods came and went.

No source tells when a node was requested or why it went, so each figure allows for the autoscaler's own delays.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from math import ceil
from statistics import median_high, median_low
from typing import NamedTuple

from yksched.cluster.karpenter.disruption import SECOND_LOOK, SHORTEST_DRAIN
from yksched.scenario.nodes import DEFAULT_BUDGET, Budget, NodeGroup
from yksched.units import SECOND
from ykui.importers.history.model import Fate, ObservedNode, ObservedPod

_HALF_A_SCAN = 5 * SECOND  # Of Cluster Autoscaler.
_TIME_TO_MARK = SECOND  # From a pod's creation until YuniKorn calls it unschedulable.
_BATCH_WINDOW = SECOND
_TOGETHER = 2 * SECOND  # Pods that start within this time of each other start at once.


class Member(NamedTuple):
    """A node of a pool, with the pods and placeholders that started on it. Those of DaemonSets do not count."""

    node: ObservedNode
    pods: Sequence[ObservedPod]
    evicted: Sequence[ObservedPod] = ()  # Those of them that its removal ended.

    @property
    def has_failed(self) -> bool:
        """It went with pods on it, and was not drained."""
        left = self.node.left
        if left is None or self.node.condemned:
            return False
        return any(pod.fate is Fate.LOST and (pod.ended or 0) > left - SECOND for pod in self.pods)

    @property
    def removed(self) -> int | None:
        """When the autoscaler took it away, if it did and the time is known well enough."""
        is_known = self.node.left_is_exact or self.node.condemned
        return self.node.left if is_known and not self.has_failed else None

    def chosen_at(self, removed: int, *, is_karpenter: bool) -> int:
        """When it was tainted for its removal. A recording may have seen that late, or not at all."""
        latest = removed - SHORTEST_DRAIN if is_karpenter and self.node.left_is_exact else removed
        return min(self.node.condemned or latest, latest)

    def quiet_time(self, until: int) -> int | None:
        """Since a pod last came or went by itself, or since it joined. None if neither was seen."""
        evicted = set(map(id, self.evicted))
        events = [pod.started if id(pod) in evicted else pod.ended or pod.started for pod in self.pods]
        latest = max(filter(None, (self.node.joined, *events)), default=None)
        return None if latest is None else until - latest


class Boot(NamedTuple):
    time: int
    unseen: int  # The part of it before the node appeared in the cluster.
    nodes: int  # How many it was measured on.


class _FirstPod(NamedTuple):
    """The oldest of the pods that a new node took at once."""

    started: int
    created: int
    joined: int  # Of the node.

    @property
    def wait(self) -> int:
        return self.started - self.created


def measure_boot(members: Sequence[Member], *, is_karpenter: bool) -> Boot | None:
    """From the waits of the pods that new nodes took first.

    If no other node came while such a pod waited, it most likely caused the request. Those pods may be few, and a quota
    may have held one back, so their median must also lie between the quartiles of all.
    """
    pods = sorted(filter(None, map(_first_pod, members)))
    if not pods:
        return None
    starts = [pod.started for pod in pods]
    causes = [pod for pod in pods if starts[bisect_left(starts, pod.created)] >= pod.started - _TOGETHER]
    waits = sorted(pod.wait for pod in pods)
    lowest, highest = waits[len(waits) // 4], waits[len(waits) * 3 // 4]
    wait = min(max(lowest, median_high(pod.wait for pod in causes)), highest)
    time = _in_whole_seconds(wait - _TIME_TO_MARK - (_BATCH_WINDOW if is_karpenter else _HALF_A_SCAN))
    time_to_get_ready = median_low(max(0, pod.started - pod.joined) for pod in pods)
    return Boot(time, max(0, time - time_to_get_ready), len(pods))


def _first_pod(member: Member) -> _FirstPod | None:
    """None unless it was waiting before the node joined."""
    joined = member.node.joined
    if joined is None or not member.pods:
        return None
    started = min(pod.started or 0 for pod in member.pods)
    created = min(pod.created for pod in member.pods if (pod.started or 0) <= started + _TOGETHER)
    return _FirstPod(started, created, joined) if created < min(joined, started) else None


def quiet_times(members: Sequence[Member], *, is_karpenter: bool) -> list[int]:
    """Of the nodes that were removed, until they were chosen. The shortest comes first."""
    times = (
        each.quiet_time(each.chosen_at(each.removed, is_karpenter=is_karpenter)) for each in members if each.removed
    )
    return sorted(time for time in times if time is not None and time >= 0)


def measure_idle(members: Sequence[Member], *, is_karpenter: bool) -> int | None:
    """From how long nodes were quiet before they went. None if none did.

    Karpenter's budget makes most nodes wait for their turn, so there the lowest tenth is taken.
    """
    if is_karpenter and not has_consolidated(members):  # Then a node that had pods did not go for being idle.
        members = [each for each in members if not each.evicted]
    times = quiet_times(members, is_karpenter=is_karpenter)
    if not times:
        return None
    if is_karpenter:
        return _in_whole_seconds(times[len(times) // 10] - SECOND_LOOK)
    return _in_whole_seconds(median_low(times) - _HALF_A_SCAN)


def has_consolidated(members: Sequence[Member]) -> bool:
    """Whether pods were evicted from a tenth of the nodes that went. Drift and expiry also evict, but seldom.

    So does a pod's bad luck, if it is bound to an empty node just before the taint. Such a pod does not count.
    """
    removals = drains = 0
    for each in members:
        if each.removed:
            settled_by = each.chosen_at(each.removed, is_karpenter=True) - SECOND_LOOK
            removals += 1
            drains += any((pod.started or 0) < settled_by for pod in each.evicted)
    return drains > 0 and 10 * drains >= removals


def longest_empty_at(end: int, members: Sequence[Member]) -> int:
    """How long a node that is still there has stood empty."""
    empty = (each for each in members if each.node.left is None and all(pod.ended for pod in each.pods))
    return _in_whole_seconds(max((each.quiet_time(end) or 0 for each in empty), default=0))


def measure_budget(members: Sequence[Member]) -> Budget:
    """Karpenter's default, unless more nodes went at once than that allows. Then the largest share that did."""
    sizes = _Sizes(members)
    removals = sorted(each.removed for each in members if each.removed)
    share = DEFAULT_BUDGET.amount
    for first, at in enumerate(removals):
        together = bisect_left(removals, at + SHORTEST_DRAIN) - first
        size = max(together, sizes.before(at))
        if together > DEFAULT_BUDGET.of(size):
            share = max(share, ceil(100 * together / size))
    return Budget(share, is_percent=True)


def peak_of(members: Sequence[Member], size: Callable[[NodeGroup], int], *, is_karpenter: bool) -> int:
    """The most that the pool had at once. A node that is about to go does not count, as it may have been replaced."""
    steps = []
    for each in members:
        joined, amount = each.node.joined or 0, size(each.node.node)
        steps.append((joined, amount))
        if each.node.left:
            doomed = each.chosen_at(each.node.left, is_karpenter=is_karpenter) - SECOND_LOOK
            steps.append((max(joined + 1, doomed), -amount))
    return max(accumulate(amount for _, amount in sorted(steps)))


def sizes_between(start: int, end: int, members: Sequence[Member]) -> Iterator[int]:
    """The pool's size at the start, and after each removal."""
    sizes = _Sizes(members)
    yield sizes.before(start + 1)
    yield from (sizes.before(at + 1) for at in sizes.removals if start < at <= end)


class _Sizes:
    def __init__(self, members: Sequence[Member]) -> None:
        self.joins = sorted(each.node.joined or 0 for each in members)
        self.removals = sorted(each.node.left for each in members if each.node.left)

    def before(self, time: int) -> int:
        return bisect_right(self.joins, time - 1) - bisect_right(self.removals, time - 1)


def _in_whole_seconds(time: int) -> int:
    return max(0, round(time / SECOND)) * SECOND
