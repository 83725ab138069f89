"""The normal pass, with less work. In a leaf that is known to be stuck, only the due attempts are made."""

from yksched.scheduler.cycle import Cycle, Pass
from yksched.scheduler.preemption.attempts import ATTEMPTS_PER_LEAF
from yksched.scheduler.shortcuts.batched_visit import visit_in_batches
from yksched.scheduler.shortcuts.refusals import visit_one_by_one
from yksched.scheduler.shortcuts.retries import make_due_attempts
from yksched.scheduler.shortcuts.stalls import binding_headroom
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler


def quick_normal_pass(cycle: Cycle, leaves: list[Queue]) -> bool:
    """Returns whether it ended the cycle."""
    scheduler, observer = cycle.scheduler, cycle.observer
    now, nodes = scheduler.now, scheduler.nodes
    for leaf in leaves:
        memo = leaf.memo
        if now < memo.asleep_until and not nodes.open and not observer:
            cycle.apps_tried += len(leaf.waiting)
            if memo.asleep_until < cycle.next_attempt:
                cycle.next_attempt = memo.asleep_until
            continue
        cycle.attempts_left = ATTEMPTS_PER_LEAF
        if observer:
            observer.leaf_visited(Pass.NORMAL, leaf)
        if observer or leaf.properties.backoff_misses or now < leaf.backoff_until:
            if visit_one_by_one(cycle, leaf):
                return True
        elif not leaf.waiting or ((memo.stall or not nodes.open) and _pass_over_stuck_leaf(cycle, leaf)):
            continue
        elif visit_in_batches(cycle, leaf):
            return True
    return False


def _pass_over_stuck_leaf(cycle: Cycle, leaf: Queue) -> bool:
    """If no pod of the leaf can start or reserve, count what a visit would try. Returns whether that is so."""
    scheduler, memo = cycle.scheduler, leaf.memo
    if not scheduler.nodes.open and _only_needs_nodes(scheduler, leaf):
        if not make_due_attempts(cycle, leaf):
            return False
        assert memo.retries is not None
        memo.asleep_until = memo.retries.asleep_until()
        cycle.apps_tried += len(leaf.waiting)
        return True
    stall = memo.stall
    if stall is None:
        return False
    nodes_tried = stall.nodes_tried(scheduler, binding_headroom(leaf), scheduler.walker.watch.refused_shapes())
    if nodes_tried is None or not make_due_attempts(cycle, leaf):
        return False
    cycle.reached(stall.until)
    cycle.apps_tried += stall.apps_tried
    cycle.nodes_tried += nodes_tried
    return True


def _only_needs_nodes(scheduler: Scheduler, leaf: Queue) -> bool:
    """Every waiting app of the leaf counts as tried, and none of its asks can do anything without an open node."""
    if leaf.limits_apps or scheduler.ledgers.limits_apps or leaf.pending_required:
        return False
    return scheduler.shortcuts.keeps_stalls
