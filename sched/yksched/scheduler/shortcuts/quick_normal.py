"""The normal pass, with less work. It makes the same decisions as passes/normal.py, and the same tried counts.

run_cycle.py calls `quick_normal_pass`. In a full cluster most leaves are stuck: no pod can start or reserve a node.
Such a leaf is not visited. Its tried counts are added up, and only its due attempts at preemption are made.
`make_due_attempts` stops before an attempt that may succeed, and returns False. The leaf then needs a real visit.
"""

from yksched.scheduler.cycle import Cycle, Pass
from yksched.scheduler.preemption.attempts import ATTEMPTS_PER_LEAF
from yksched.scheduler.shortcuts.batched_visit import visit_in_batches
from yksched.scheduler.shortcuts.headrooms import binding_headroom
from yksched.scheduler.shortcuts.refusals import visit_one_by_one
from yksched.scheduler.shortcuts.retries import make_due_attempts
from yksched.scheduler.shortcuts.stalls import Stall
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler


def quick_normal_pass(cycle: Cycle, leaves: list[Queue]) -> bool:
    """Go through the leaves in order. Returns whether one ended the cycle, by an allocation or a reservation."""
    scheduler, observer = cycle.scheduler, cycle.observer
    now, nodes = scheduler.now, scheduler.nodes
    for leaf in leaves:
        memo = leaf.memo
        # The cheapest case: no node is open, and no ask is due to try preemption. A change to an app resets this time.
        if now < memo.asleep_until and not nodes.open and not observer:
            cycle.apps_tried += len(leaf.waiting)
            if memo.asleep_until < cycle.next_attempt:
                cycle.next_attempt = memo.asleep_until
            continue
        cycle.attempts_left = ATTEMPTS_PER_LEAF
        if observer:
            observer.leaf_visited(Pass.NORMAL, leaf)
        # An observer must be shown each ask. A back-off counts the asks that miss, so it needs each ask too.
        backoff_is_configured = leaf.properties.backoff_misses
        if observer or backoff_is_configured or now < leaf.backoff_until:
            if visit_one_by_one(cycle, leaf):
                return True
            continue
        if not leaf.waiting:
            continue
        may_be_stuck = memo.stall or not nodes.open
        if may_be_stuck and _stand_in_for_visit(cycle, leaf):
            continue
        if visit_in_batches(cycle, leaf):
            return True
    return False


def _stand_in_for_visit(cycle: Cycle, leaf: Queue) -> bool:
    """If the leaf is known to be stuck, do the little that a visit would do. Returns False if it needs a real visit."""
    scheduler = cycle.scheduler
    if not scheduler.nodes.open and _only_needs_nodes(scheduler, leaf):
        return _stand_in_without_open_nodes(cycle, leaf)
    stall = leaf.memo.stall
    return stall is not None and _stand_in_by_stall(cycle, leaf, stall)


def _only_needs_nodes(scheduler: Scheduler, leaf: Queue) -> bool:
    """Whether a visit without open nodes would try every waiting app, and start nothing."""
    if not scheduler.shortcuts.keeps_stalls:  # The switch for all shortcuts that leave a visit out.
        return False
    if leaf.limits_apps or scheduler.ledgers.limits_apps:  # An app without a slot would not count as tried.
        return False
    return not leaf.pending_required  # An ask with a required node can use a node that is not open.


def _stand_in_without_open_nodes(cycle: Cycle, leaf: Queue) -> bool:
    """Every app is tried, and no node is. Returns False if an attempt at preemption may succeed."""
    all_attempts_failed = make_due_attempts(cycle, leaf)
    if not all_attempts_failed:
        return False
    schedule = leaf.memo.retries
    assert schedule is not None  # make_due_attempts has made it.
    leaf.memo.asleep_until = schedule.asleep_until()
    cycle.apps_tried += len(leaf.waiting)
    return True


def _stand_in_by_stall(cycle: Cycle, leaf: Queue, stall: Stall) -> bool:
    """Repeat the counts of the visit that left the stall. Returns False if a visit could go otherwise now."""
    nodes_tried = stall.last_nodes_tried
    if nodes_tried is None or not cycle.is_repeat:  # If nothing has changed since the last cycle, its count holds.
        scheduler = cycle.scheduler
        refused_by_all_nodes = scheduler.walker.watch.refused_shapes()
        nodes_tried = stall.nodes_tried(scheduler, binding_headroom(leaf), refused_by_all_nodes)
        stall.last_nodes_tried = nodes_tried
    if nodes_tried is None:  # The stall is out of date.
        return False
    all_attempts_failed = make_due_attempts(cycle, leaf)
    if not all_attempts_failed:
        return False
    cycle.reached(stall.until)  # This tells the cycle when the stall runs out, so that idle skipping stops there.
    cycle.apps_tried += stall.apps_tried
    cycle.nodes_tried += nodes_tried
    return True
