"""The placeholder pass. Headroom, slots and back-off are not checked."""

from yksched.scheduler.cycle import Cycle, Pass
from yksched.scheduler.gangs import try_swap
from yksched.scheduler.state.queues import Queue


def placeholder_pass(cycle: Cycle, leaf: Queue) -> bool:
    if cycle.observer:
        cycle.observer.leaf_visited(Pass.PLACEHOLDER, leaf)
    for app in leaf.waiting:
        if app.placeholders:
            if cycle.observer:
                cycle.observer.app_visited(app, None)
            if try_swap(cycle.scheduler, app):
                cycle.placed = True
                return True
    return False
