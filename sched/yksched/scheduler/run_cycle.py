"""One scheduling cycle. Upstream: ClusterContext.schedule.

The simulation calls `run_cycle`. It has three passes: the reserved pass, the placeholder pass and the normal pass.
Each goes through the leaves that have something pending, in the same order.
The first allocation, swap or reservation ends the cycle.
A *quick* pass comes to the same result as the plain one, with less work.
`pending_members` counts the pending real pods that have a task group. Only those can swap with a placeholder.
"""

from yksched.scheduler.caches.normal_pass import quick_normal_pass
from yksched.scheduler.caches.reserved_pass import quick_reserved_pass
from yksched.scheduler.cycle import Cycle
from yksched.scheduler.passes import normal_pass, placeholder_pass, reserved_pass
from yksched.scheduler.state.queues import Queue


def run_cycle(cycle: Cycle) -> None:
    """Run the passes. What they decide goes to `scheduler.decisions`, and what they count goes to the cycle.

    Nothing is tried if there is no node, which leaves root without a maximum, or if nothing is pending.
    """
    scheduler = cycle.scheduler
    if scheduler.root.maximum is None or not scheduler.root.pending_size:
        return
    if not scheduler.shortcuts.keep_order:
        scheduler.sort_afresh()
    leaves = scheduler.root.busy_leaves()  # Only a decision that ends the cycle changes their order.
    if not cycle.is_repeat:  # If nothing has changed since the last cycle, these two passes would fail again.
        if scheduler.reservations and _reserved_pass(cycle, leaves):
            return
        if scheduler.gangs and _placeholder_pass(cycle, leaves):
            return
    cycle.nodes_tried_early = cycle.nodes_tried
    visit_leaves = quick_normal_pass if scheduler.shortcuts.fold_like_asks else normal_pass
    if scheduler.quota_preemption and scheduler.rules.quota_check_in_cycle:
        # Few runs need it, so the others do not load it.
        from yksched.scheduler.preemption.quota import normal_pass_with_quota_check

        cycle.has_tried_all = not normal_pass_with_quota_check(cycle, scheduler.root, visit_leaves)
    else:
        cycle.has_tried_all = not visit_leaves(cycle, leaves)


def _reserved_pass(cycle: Cycle, leaves: list[Queue]) -> bool:
    """Returns whether it ended the cycle. An observer gets the plain pass, which shows it each ask."""
    if cycle.scheduler.shortcuts.fold_like_asks and not cycle.observer:
        return quick_reserved_pass(cycle, leaves)
    return any(reserved_pass(cycle, leaf) for leaf in leaves if leaf.reserving)


def _placeholder_pass(cycle: Cycle, leaves: list[Queue]) -> bool:
    """Returns whether it ended the cycle. Without an observer, it visits only the leaves that may have a swap."""
    if not cycle.scheduler.pending_gang_pods and not cycle.observer:
        return False
    for leaf in leaves:
        if not leaf.gangs:
            continue
        is_worth_a_visit = cycle.observer or (leaf.pending_gang_pods and _has_member_to_swap(leaf))
        if is_worth_a_visit and placeholder_pass(cycle, leaf):
            return True
    return False


def _has_member_to_swap(leaf: Queue) -> bool:
    """Whether an app that holds a placeholder has a pending real pod with a task group."""
    for app in leaf.gangs.values():  # noqa: SIM110 - twice as fast as any()
        if app.pending_gang_pods:
            return True
    return False
