"""Guarantees that order the queues, but that preemption will not win back or protect."""

from collections import Counter
from collections.abc import Iterator

from yksched.scheduler import Queue, Scheduler
from ykui.text import listing

_CANNOT_DEFEND = "preemption cannot defend its guarantee"


def undefended_guarantees(scheduler: Scheduler) -> Iterator[tuple[Queue, str]]:
    """Each such queue, with the cause."""
    guaranteed = [queue for queue in scheduler.root.subtree() if queue.guarantee]
    if not scheduler.preemption:
        for queue in guaranteed:
            yield queue, f"{_CANNOT_DEFEND}: it is switched off in the partition"
        return
    yield from _without_victims(guaranteed, scheduler.root)
    yield from _mistaken_for_an_ancestor(guaranteed)


def _without_victims(guaranteed: list[Queue], root: Queue) -> Iterator[tuple[Queue, str]]:
    """A victim must be in another queue inside the same fence, and that queue must allow preemption."""
    # How many queues that can hold pods lie at or below each queue. An empty parent can get dynamic leaves.
    holders: Counter[Queue] = Counter()
    unprotected: Counter[Queue] = Counter()
    for queue in root.subtree():
        if queue.children:
            continue
        holders.update(queue.lineage)
        if not queue.is_leaf or queue.properties.preemption_policy != "disabled":
            unprotected.update(queue.lineage)

    for queue in guaranteed:
        fence = _fence(queue)
        has_rivals = holders[fence] > holders[queue]
        if not has_rivals and fence is not root:
            yield queue, f"{_CANNOT_DEFEND}: the fence on {fence.path} leaves no victim in reach"
        elif has_rivals and unprotected[fence] == unprotected[queue]:
            yield queue, f"{_CANNOT_DEFEND}: every other queue in reach has preemption disabled"


def _fence(queue: Queue) -> Queue:
    """The nearest queue on the way up that has a preemption fence, or else root."""
    for each in queue.lineage:
        if each.properties.preemption_policy == "fence":
            return each
    return queue.lineage[-1]


def _mistaken_for_an_ancestor(guaranteed: list[Queue]) -> Iterator[tuple[Queue, str]]:
    """Quirk.NAME_PREFIX_VOIDS_GUARANTEE: root.ab takes root.a for its ancestor, and ignores its guarantee."""
    by_path = {queue.path: queue for queue in guaranteed}
    threats: dict[Queue, list[str]] = {}
    for leaf in guaranteed:
        if not leaf.is_leaf:
            continue
        for length, next_character in enumerate(leaf.path):
            prefix = leaf.path[:length]
            if next_character != "." and prefix in by_path:
                threats.setdefault(by_path[prefix], []).append(leaf.path)
    for queue, paths in threats.items():
        yield queue, f"its guarantee does not protect it from {listing(paths)}, whose path begins with the same letters"
