"""Trying to put an ask on a node, or to reserve one for it."""

from yksched.resources import fits, within
from yksched.rules.quirks import Quirk, quirk
from yksched.scheduler.allocations import allocate
from yksched.scheduler.cycle import Cycle
from yksched.scheduler.reservations import drop_ordinary_reservation, reserve
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.nodes import Node
from yksched.scheduler.state.queues import Queue
from yksched.units import SECOND

RESERVE_AFTER = 2 * SECOND + 1


def place_on(cycle: Cycle, ask: Ask, node: Node) -> bool:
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
    scheduler, shape = cycle.scheduler, ask.template.shape
    known = scheduler.walker.refused.get(shape)
    if known and known[0] == scheduler.nodes.version and not cycle.observer:
        cycle.nodes_tried += known[1]
        return False
    entries = scheduler.nodes.open
    if shape.has_zero and overdrawn_queue(ask):
        index = len(entries)
        for node in [node for _, _, node in entries if not node.veto(ask)]:
            _store_score_again(cycle, node)
    else:
        index = scheduler.walker.first_taker(ask)
    found = index < len(entries)
    if cycle.counting:
        tried = found + (scheduler.nodes.count_large_enough(shape, index) if index else 0)
        cycle.nodes_tried += tried
        if cycle.observer:
            cycle.observer.nodes_walked(ask, index, tried)
        if not found and scheduler.walker.remember and not (shape.has_zero or ask.template.max_per_node):
            scheduler.walker.refused[shape] = scheduler.nodes.version, tried
    if found:
        allocate(scheduler, ask, entries[index][2])
        cycle.placed = True
    return found


def overdrawn_queue(ask: Ask) -> Queue | None:
    """After the headroom test, a queue can refuse only an explicit zero of a type that is over its maximum."""
    for queue in ask.app.queue.lineage:
        after = {name: amount + queue.usage.get(name, 0) for name, amount in ask.request.items()}
        if not (within(after, queue.maximum) if queue.parent else fits(after, queue.maximum or {})):
            return queue
    return None


def _store_score_again(cycle: Cycle, node: Node) -> None:
    """Upstream has added the pod to the node by now, and takes it off again."""
    before = node.score
    cycle.scheduler.nodes.rescore(node)
    cycle.changed |= node.score != before


@quirk(Quirk.ONE_NODE_IS_ASKED_TO_RESERVE)
def try_to_reserve(cycle: Cycle, ask: Ask) -> bool:
    """After a failed walk."""
    if ask.reserved or not cycle.reached(ask.created + RESERVE_AFTER):
        return False
    node = cycle.scheduler.walker.tightest(ask.template.shape)
    if node and cycle.observer:
        cycle.observer.node_picked(ask, node)
    if node is None or node.predicate_veto(ask.template):
        return False
    reserve(cycle.scheduler, ask, node)
    return True


@quirk(Quirk.OVERSIZED_DAEMON_STARVES_ALL)
def try_required_node(cycle: Cycle, ask: Ask) -> bool:
    """A reservation that the node could never honour is not recorded, but it still ends the cycle."""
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
