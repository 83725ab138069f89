"""Quota preemption as a part of the normal pass, which checks each queue that it reaches.

A release with Quirk.QUOTA_CHECK_IN_CYCLE has no periodic check. For such a release, run_cycle.py calls this module.
Quota preemption takes victims from a queue that is still above its maximum after its `quota_deadline`.
To `enforce` a queue is to preempt what it uses above its maximum. That usually clears the deadline.
"""

from collections.abc import Callable

from yksched.resources import covers
from yksched.scheduler.cycle import Cycle
from yksched.scheduler.preemption.quota import enforce
from yksched.scheduler.state.queues import Queue


def normal_pass_with_quota_check(
    cycle: Cycle, queue: Queue, visit_leaves: Callable[[Cycle, list[Queue]], bool], *, checking: bool = True
) -> bool:
    """Run the normal pass from `queue` down, with `visit_leaves` for each leaf. Returns whether one ended the cycle.

    Below a queue that is enforced, no other is checked in this cycle. Upstream: Queue.TryAllocate of release 1.8.
    """
    if checking and _enforce_if_due(cycle, queue):
        checking = False
    if queue.is_leaf:
        return visit_leaves(cycle, [queue])
    children = queue.busy_children()
    return any(normal_pass_with_quota_check(cycle, child, visit_leaves, checking=checking) for child in children)


def _enforce_if_due(cycle: Cycle, queue: Queue) -> bool:
    """Enforce the queue's maximum if it is above it, and its deadline has passed. Returns whether it did."""
    if queue.quota_deadline is None:
        return False
    if covers(queue.maximum, queue.usage):
        queue.quota_deadline = None
        return False
    if not cycle.reached(queue.quota_deadline + 1):
        return False
    enforce(cycle.scheduler, queue)
    if queue.quota_deadline is None:
        cycle.changed = True  # The next cycle checks the queues below it.
    return True
