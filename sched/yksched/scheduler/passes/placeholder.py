"""The placeholder pass: real pods take the places of placeholders. It checks no headroom, slot or back-off.

run_cycle.py calls it after the reserved pass, for leaves in which an app holds a placeholder.
"""

from yksched.scheduler.cycle import Cycle, Pass
from yksched.scheduler.gangs import try_swap
from yksched.scheduler.state.queues import Queue


def placeholder_pass(cycle: Cycle, leaf: Queue) -> bool:
    """Begin at most one swap, which ends the cycle. Returns whether it did. Upstream: Queue.TryPlaceholderAllocate."""
    if cycle.observer:
        cycle.observer.leaf_visited(Pass.PLACEHOLDER, leaf)
    for app in leaf.waiting:
        if not app.placeholders:
            continue
        if cycle.observer:
            cycle.observer.app_visited(app, None)
        # `pending_members` is the number of the app's pending real pods that have a task group.
        if app.pending_members and try_swap(cycle.scheduler, app):
            cycle.placed = True
            return True
    return False
