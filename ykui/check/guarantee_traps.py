"""Finds the guarantees that preemption will not win back or protect. `config_traps.py` makes warnings of them.

Such a guarantee still affects the order in which the queues are visited.
A *fence* is a queue with the preemption policy `fence`. The pods below it can take no victim from outside it.
"""

from collections import Counter
from collections.abc import Iterator

from yksched.scheduler import Queue, Scheduler
from ykui.text import listing

_CANNOT_DEFEND = "preemption cannot defend its guarantee"


def undefended_guarantees(scheduler: Scheduler) -> Iterator[tuple[Queue, str]]:
    """Each queue whose guarantee preemption cannot defend, with the cause. The scheduler has loaded the config."""
    guaranteed = [queue for queue in scheduler.root.subtree() if queue.guarantee]
    if not scheduler.preemption:
        for queue in guaranteed:
            yield queue, f"{_CANNOT_DEFEND}: it is switched off in the partition"
        return
    yield from _without_victims(guaranteed, scheduler.root)
    yield from _mistaken_for_an_ancestor(guaranteed)


def _without_victims(guaranteed: list[Queue], root: Queue) -> Iterator[tuple[Queue, str]]:
    """The queues with a guarantee that can never find a victim.

    A victim must be in another queue inside the same fence, and that queue must allow preemption.
    """
    # How many queues that can hold pods lie at or below each queue. An empty parent can get dynamic leaves.
    leaves: Counter[Queue] = Counter()
    # How many of those allow their pods to be preempted.
    unprotected: Counter[Queue] = Counter()
    for queue in root.subtree():
        if queue.children:
            continue
        leaves.update(queue.lineage)
        if not queue.is_leaf or queue.properties.preemption_policy != "disabled":
            unprotected.update(queue.lineage)

    for queue in guaranteed:
        fence = _fence(queue)
        # Another queue is "in reach" if it is inside the same fence.
        has_others_in_reach = leaves[fence] > leaves[queue]
        if not has_others_in_reach and fence is not root:
            yield queue, f"{_CANNOT_DEFEND}: the fence on {fence.path} leaves no victim in reach"
        elif has_others_in_reach and unprotected[fence] == unprotected[queue]:
            yield queue, f"{_CANNOT_DEFEND}: every other queue in reach has preemption disabled"


def _fence(queue: Queue) -> Queue:
    """The first fence among the queue itself, its parent, and so on upwards. It is root if there is no fence."""
    for each in queue.lineage:
        if each.properties.preemption_policy == "fence":
            return each
    return queue.lineage[-1]


def _mistaken_for_an_ancestor(guaranteed: list[Queue]) -> Iterator[tuple[Queue, str]]:
    """The queues whose path is, by chance, the start of the path of a leaf that has a guarantee too.

    This is Quirk.NAME_PREFIX_VOIDS_GUARANTEE: root.ab treats root.a as its ancestor, and ignores root.a's guarantee.
    """
    by_path = {queue.path: queue for queue in guaranteed}
    threats: dict[Queue, list[str]] = {}  # For each such queue, the paths of the leaves that ignore its guarantee.
    for leaf in guaranteed:
        if not leaf.is_leaf:
            continue
        for length, next_character in enumerate(leaf.path):
            prefix = leaf.path[:length]
            if next_character != "." and prefix in by_path:
                threats.setdefault(by_path[prefix], []).append(leaf.path)
    for queue, paths in threats.items():
        yield queue, f"its guarantee does not protect it from {listing(paths)}, whose path begins with the same letters"
