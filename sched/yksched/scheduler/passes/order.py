"""One scheduling cycle: the reserved, placeholder and normal passes. The first decision ends it."""

from yksched.scheduler.cycle import Cycle
from yksched.scheduler.passes.normal import normal_pass
from yksched.scheduler.passes.placeholder import placeholder_pass
from yksched.scheduler.passes.reserved import reserved_pass
from yksched.scheduler.state.queues import Queue


def run_cycle(cycle: Cycle) -> None:
    scheduler = cycle.scheduler
    if scheduler.root.maximum is None or not scheduler.root.pending_size:
        return
    if not scheduler.shortcuts.keep_order:
        scheduler.sort_afresh()
    leaves: list[Queue] = []  # Only a decision changes their order, so one list serves all passes.
    scheduler.root.add_busy_leaves(leaves)
    if scheduler.reservations:
        for leaf in leaves:
            if leaf.reserving and reserved_pass(cycle, leaf):
                return
    if scheduler.gangs:
        for leaf in leaves:
            if leaf.gangs and placeholder_pass(cycle, leaf):
                return
    for leaf in leaves:
        if normal_pass(cycle, leaf):
            return
