"""What Kubernetes tells the scheduler: nodes come, go and change, and pods end."""

from typing import Final

from yksched.decisions import Cause, Why
from yksched.scheduler.allocations import forget, remove_allocation, return_to_pending, unreserve
from yksched.scheduler.gangs import complete_swap, undo_swap
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.nodes import Node
from yksched.scheduler.state.scheduler import Scheduler

_EXPIRED: Final = Why.EXPIRED  # Looking up a member of an enum is slow, and this is on the path of every pod.


def update_root_maximum(scheduler: Scheduler) -> None:
    """Root's maximum is the sum of all nodes. Call this after nodes were added or resized."""
    scheduler.root.maximum = dict(scheduler.nodes.capacity) or None
    scheduler.root.refresh()
    scheduler.caches.cluster_resized()


def remove_node(scheduler: Scheduler, node: Node) -> list[Ask]:
    """Take a node out of the cluster. Upstream: PartitionContext.removeNode.

    Returns the pods that ran on it, sorted by name. Their asks are still known, and the caller must end each.
    """
    for ask in list(node.reservations.values()):
        unreserve(scheduler, ask, Cause.NODE_REMOVED)
    lost = []
    for _, ask in sorted(node.pods.items()):
        if ask.started:
            lost.append(ask)
        _take_off_removed_node(scheduler, ask, node)
    scheduler.nodes.remove(node)
    update_root_maximum(scheduler)
    return lost


def end_pod(scheduler: Scheduler, ask: Ask, why: Why) -> None:
    """A pod has gone, pending or running. Upstream: PartitionContext.removeAllocation."""
    if ask.partner and why is Why.REPLACED:
        complete_swap(scheduler, ask)
    elif ask.partner:
        undo_swap(scheduler, ask)
    if ask.started:
        remove_allocation(scheduler, ask)
    if why is not _EXPIRED:
        forget(scheduler, ask)


def _take_off_removed_node(scheduler: Scheduler, ask: Ask, node: Node) -> None:
    """A swap goes through at once if only its placeholder was on the node. Otherwise it is called off."""
    if ask.started and ask.partner and ask.partner.node != node.name:
        complete_swap(scheduler, ask)
        return
    if ask.partner:
        return_to_pending(scheduler, undo_swap(scheduler, ask))
    if ask.started:
        remove_allocation(scheduler, ask)
