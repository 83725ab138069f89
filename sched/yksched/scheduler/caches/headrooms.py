"""Most of the time a leaf has headroom for any of its asks. This knows so without working the headroom out.

The quick passes call `binding_headroom` in the place of `Queue.headroom`.
Each queue counts how many more pods of its `largest_request` its maximum is sure to hold: its `spare_pods`.
Every pod that starts takes one from that count. The amounts are looked at again only when the count is 0 or less.
It is set to 0 when asks or running pods arrive, and when a maximum changes.

A queue's `largest_request` has the most of each type that any ask in it or below it has ever wanted.
`leaf.with_maximum` lists the queues of the leaf's lineage that have a maximum.
"""

from yksched.resources import Resource, within
from yksched.scheduler.state.queues import Queue

_PLENTY = 2**31  # For a queue whose maximum names none of the types that its pods want.


def binding_headroom(leaf: Queue) -> Resource | None:
    """The leaf's headroom if it can stop an ask. None if every ask that the leaf has ever had is within it."""
    for queue in leaf.with_maximum:
        if queue.spare_pods <= 0:
            return _look_at_amounts(leaf)
    return None


def _look_at_amounts(leaf: Queue) -> Resource | None:
    """Returns what `binding_headroom` does. If the leaf has room, its queues count their spare pods again."""
    room = leaf.headroom()
    if not within(leaf.largest_request, room):
        return room
    for queue in leaf.with_maximum:
        if queue.spare_pods <= 0:
            queue.spare_pods = _count_spare_pods(queue)
    return None


def _count_spare_pods(queue: Queue) -> int:
    """How many times the queue's largest request fits in what is left of its own maximum."""
    assert queue.maximum is not None
    spare = _PLENTY
    for name, largest in queue.largest_request.items():
        if name in queue.maximum:
            spare = min(spare, (queue.maximum[name] - queue.usage.get(name, 0)) // largest)
    return spare
