"""Most of the time a leaf has headroom for any of its asks. This knows so without working the headroom out.

Each queue counts how many more of its largest pods its maximum is sure to hold: its `spare_pods`.
Every pod that starts takes one from that count. Only when it is used up are the amounts looked at again.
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
    assert queue.maximum is not None
    spare = _PLENTY
    for name, largest in queue.largest_request.items():
        if name in queue.maximum:
            spare = min(spare, (queue.maximum[name] - queue.usage.get(name, 0)) // largest)
    return spare
