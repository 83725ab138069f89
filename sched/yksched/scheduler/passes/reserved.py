"""The reserved pass: asks with a reservation try their own node, then any other."""

from yksched.decisions import Cause
from yksched.resources import Resource, fits
from yksched.rules.quirks import Quirk, quirk
from yksched.scheduler.allocations import preempt
from yksched.scheduler.app_states import count_as_starting
from yksched.scheduler.cycle import Cycle, Pass
from yksched.scheduler.passes.gates import ACCEPTED, Gate, quota_gate
from yksched.scheduler.passes.try_nodes import place_on, walk_nodes
from yksched.scheduler.preemption.required_node import victims_on
from yksched.scheduler.reservations import unreserve
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.nodes import Node
from yksched.scheduler.state.queues import Queue
from yksched.units import MINUTE

RESERVATION_TIMEOUT = 60 * MINUTE


def reserved_pass(cycle: Cycle, leaf: Queue) -> bool:
    """Apps are taken by id, whatever their priority or back-off."""
    ledgers, observer, room = cycle.scheduler.ledgers, cycle.observer, leaf.headroom()
    if observer:
        observer.leaf_visited(Pass.RESERVED, leaf)
    for app_id in sorted(leaf.reserving):
        app = leaf.reserving[app_id]
        if app.state is ACCEPTED and leaf.full_of_apps(app.id):
            gate: Gate | None = Gate.QUEUE_APPS  # In this pass, such an app is not bound to a group.
        else:
            account = ledgers.account(app)
            gate = Gate.USER_APPS if app.state is ACCEPTED and account.without_slot_for(app.id) else None
        if observer:
            observer.app_visited(app, gate)
        if not gate and _try_reservations(cycle, app, account.headroom(ledgers.charges), room):
            cycle.changed |= count_as_starting(app)
            return True
    return False


def _try_reservations(cycle: Cycle, app: App, user_room: Resource | None, room: Resource | None) -> bool:
    nodes, observer = cycle.scheduler.nodes.by_name, cycle.observer
    may_move = []
    template = gate = None
    for ask in app.reservations.copy():
        if ask.template is not template:
            template = ask.template
            gate = quota_gate(template.shape.request, user_room, room)
        if observer:
            observer.ask_visited(ask, gate)
        if gate:
            _time_out(cycle, ask)
            continue
        node = nodes[ask.reserved]  # type: ignore[index]
        if ask.template.required_node:
            if _try_required(cycle, ask, node):
                return True
        elif (observer or not node.refuses_holder) and _try_own_node(cycle, ask, node):
            return True
        else:
            may_move.append(ask)
    return _try_other_nodes(cycle, may_move)


@quirk(Quirk.RESERVATION_TIMEOUT_IS_DOUBLED)
def _time_out(cycle: Cycle, ask: Ask) -> None:
    if cycle.reached(ask.reserved_at + 2 * RESERVATION_TIMEOUT + 1):
        unreserve(cycle.scheduler, ask, Cause.NO_HEADROOM_FOR_TOO_LONG)


def _try_own_node(cycle: Cycle, ask: Ask, node: Node) -> bool:
    if place_on(cycle, ask, node):
        return True
    node.refuses_holder = cycle.scheduler.shortcuts.remember_walks and not ask.template.shape.has_zero
    return False


def _try_required(cycle: Cycle, ask: Ask, node: Node) -> bool:
    if ask.has_preempted or fits(ask.request, node.free):
        return place_on(cycle, ask, node)
    victims = victims_on(node, ask)
    if cycle.observer:
        cycle.observer.node_cleared(ask, node, victims)
    for victim in victims:
        preempt(cycle.scheduler, victim, ask)
        ask.has_preempted = True
    return False


def _try_other_nodes(cycle: Cycle, asks: list[Ask]) -> bool:
    failed, tried = None, 0
    for ask in asks:
        if ask.template is failed:
            cycle.nodes_tried += tried
            continue
        before = cycle.nodes_tried
        if walk_nodes(cycle, ask):
            return True
        if cycle.scheduler.shortcuts.fold_like_asks and not cycle.observer:
            failed, tried = ask.template, cycle.nodes_tried - before
    return False
