"""One scheduling cycle. Upstream: ClusterContext.schedule.

Its three passes each go through the leaves that have something pending, in the same order. The first allocation, swap
or reservation ends the cycle.
"""

from yksched.scheduler.caches.normal_pass import fast_normal_pass
from yksched.scheduler.caches.reserved_pass import fast_reserved_pass
from yksched.scheduler.cycle import Cycle
from yksched.scheduler.passes import normal_pass, placeholder_pass, reserved_pass
from yksched.scheduler.preemption.quota import normal_pass_with_quota_check


def run_cycle(cycle: Cycle) -> None:
    """Run the passes. What they decide goes to `scheduler.decisions`, and what they count goes to the cycle."""
    scheduler = cycle.scheduler
    root, shortcuts = scheduler.root, scheduler.shortcuts
    if root.maximum is None or not root.pending_size:  # Root has no maximum while there is no node.
        return
    if not shortcuts.keep_order:
        scheduler.sort_afresh()
    leaves = root.busy_leaves()  # Only a decision that ends the cycle changes their order.
    if scheduler.reservations:
        # Only the plain pass shows an observer each ask.
        reserved = fast_reserved_pass if shortcuts.batch_asks and not cycle.observer else reserved_pass
        if reserved(cycle, leaves):
            return
    if scheduler.apps_with_placeholders and placeholder_pass(cycle, leaves):
        return
    normal = fast_normal_pass if shortcuts.batch_asks else normal_pass
    if scheduler.quota_preemption and scheduler.rules.quota_check_in_cycle:
        cycle.has_tried_all = not normal_pass_with_quota_check(cycle, root, normal)
    else:
        cycle.has_tried_all = not normal(cycle, leaves)
