"""Trying to put an ask on a node, or to reserve a node for it.

The passes call these functions for an ask that has headroom. A result of True means that the cycle has ended.
A shape `has_zero` if its request names a type with the amount 0. `overdrawn_queue` says why that matters.
"""

from yksched.resources import fits, within
from yksched.scheduler.allocations import allocate
from yksched.scheduler.cycle import Cycle
from yksched.scheduler.reservations import drop_ordinary_reservation, reserve
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.nodes import Node
from yksched.scheduler.state.queues import Queue
from yksched.units import SECOND

RESERVE_AFTER = 2 * SECOND + 1  # An ask must be more than 2 s old.


def place_on(cycle: Cycle, ask: Ask, node: Node) -> bool:
    """Start the pod on this node, if the node takes it. Upstream: Application.tryNode."""
    if cycle.observer:
        cycle.observer.node_asked(ask, node)
    if node.veto(ask):
        return False
    if ask.template.shape.has_zero and overdrawn_queue(ask):
        _store_score_again(cycle, node)
        return False
    allocate(cycle.scheduler, ask, node)
    cycle.placed = True
    return True


def walk_nodes(cycle: Cycle, ask: Ask) -> bool:
    """Start the pod on the first open node that takes it. Upstream: Application.tryNodes."""
    scheduler, shape = cycle.scheduler, ask.template.shape
    entries = scheduler.nodes.open
    if shape.has_zero and overdrawn_queue(ask):
        index = len(entries)
        for node in [node for _, _, node in entries if not node.veto(ask)]:
            _store_score_again(cycle, node)
    else:
        index = scheduler.walker.first_to_take(ask)
    return finish_walk(cycle, ask, index)


def finish_walk(cycle: Cycle, ask: Ask, index: int) -> bool:
    """Count the nodes that a walk has tried, and start the pod if the walk has stopped at an open node.

    `index` is that node's place among the open nodes. If no node takes the ask, it is the number of open nodes.
    """
    scheduler, shape = cycle.scheduler, ask.template.shape
    entries = scheduler.nodes.open
    found = index < len(entries)
    if cycle.counting:
        tried = int(found)
        if index:
            tried += scheduler.nodes.count_large_enough(shape, index)
        cycle.nodes_tried += tried
        if cycle.observer:
            cycle.observer.nodes_walked(ask, index, tried)
    if found:
        _, _, node = entries[index]
        allocate(scheduler, ask, node)
        cycle.placed = True
    return found


def try_to_reserve(cycle: Cycle, ask: Ask) -> bool:
    """After a failed walk, reserve the node with the lowest slack. Upstream: the end of Application.tryNodes.

    If the predicates refuse that node, no other is asked: Quirk.ONE_NODE_IS_ASKED_TO_RESERVE.
    """
    if ask.reserved or not cycle.reached(ask.created + RESERVE_AFTER):
        return False
    node = cycle.scheduler.walker.node_to_reserve(ask.template.shape)
    if node is None:
        return False
    if cycle.observer:
        cycle.observer.node_picked(ask, node)
    if node.predicate_veto(ask.template):
        return False
    reserve(cycle.scheduler, ask, node)
    return True


def try_required_node(cycle: Cycle, ask: Ask) -> bool:
    """Start a DaemonSet's pod on its node, or reserve that node at once. Upstream: Application.tryRequiredNode.

    If the node is too small, no reservation is made, but the cycle still ends: Quirk.OVERSIZED_DAEMON_STARVES_ALL.
    """
    node = cycle.scheduler.nodes.by_name.get(ask.template.required_node or "")
    if node is None:
        return False
    drop_ordinary_reservation(cycle.scheduler, node)
    if place_on(cycle, ask, node):
        return True
    if ask.reserved:
        return False
    if fits(ask.request, node.capacity):
        reserve(cycle.scheduler, ask, node)
    return True


def overdrawn_queue(ask: Ask) -> Queue | None:
    """The queue that refuses to be charged for an ask that has headroom. Upstream: Queue.TryIncAllocatedResource.

    Most often there is none. There is one only if the ask has a type with the amount 0,
    and the queue is above its maximum in that type.
    """
    for queue in ask.app.queue.lineage:
        usage_after = {name: amount + queue.usage.get(name, 0) for name, amount in ask.request.items()}
        # A type that the maximum lacks counts as 0 in `fits`, which is for root. In `within`, it has no limit.
        allowed = fits(usage_after, queue.maximum or {}) if queue.parent is None else within(usage_after, queue.maximum)
        if not allowed:
            return queue
    return None


def _store_score_again(cycle: Cycle, node: Node) -> None:
    """When the queue refuses, upstream has added the pod to the node already, and takes it off again.

    All that remains of this is that the node's score is worked out again.
    """
    before = node.score
    cycle.scheduler.nodes.rescore(node)
    cycle.changed |= node.score != before
