"""What Kubernetes tells the scheduler: nodes come, go and change, and pods end."""

from yksched.decisions import Cause, Why
from yksched.scheduler import allocations, gangs
from yksched.scheduler.reservations import unreserve
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.nodes import Node
from yksched.scheduler.state.scheduler import Scheduler


def update_root_maximum(scheduler: Scheduler) -> None:
    scheduler.root.maximum = dict(scheduler.nodes.capacity) or None
    scheduler.root.refresh()


def remove_node(scheduler: Scheduler, node: Node) -> list[Ask]:
    """Returns the pods that ran on it, by name. Their asks are still known: the caller ends each."""
    for ask in list(node.reservations.values()):
        unreserve(scheduler, ask, Cause.NODE_REMOVED)
    lost = []
    for _, ask in sorted(node.pods.items()):
        if ask.started:
            lost.append(ask)
        if ask.started and ask.partner and ask.partner.node != node.name:
            gangs.complete_swap(scheduler, ask)
            continue
        if ask.partner:
            allocations.return_to_pending(gangs.undo_swap(scheduler, ask))
        if ask.started:
            allocations.remove_allocation(scheduler, ask)
    scheduler.nodes.remove(node)
    update_root_maximum(scheduler)
    return lost


def end_pod(scheduler: Scheduler, ask: Ask, why: Why) -> None:
    if ask.partner and why is Why.REPLACED:
        gangs.complete_swap(scheduler, ask)
    elif ask.partner:
        gangs.undo_swap(scheduler, ask)
    if ask.started:
        allocations.remove_allocation(scheduler, ask)
    if why is not Why.EXPIRED:
        allocations.forget(scheduler, ask)
