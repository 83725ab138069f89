"""The reserved pass: asks with a reservation try their own node, and then any other.

These are the rules as YuniKorn has them. shortcuts/quick_reserved.py comes to the same result with less work.
run_cycle.py calls one of the two, as the first pass of a cycle.
"""

from yksched.decisions import Cause
from yksched.resources import Resource, fits
from yksched.scheduler.app_states import count_as_starting
from yksched.scheduler.cycle import Cycle, Pass
from yksched.scheduler.passes.gates import Gate, quota_gate
from yksched.scheduler.passes.try_nodes import place_on, walk_nodes
from yksched.scheduler.reservations import unreserve
from yksched.scheduler.state.apps import ACCEPTED, App
from yksched.scheduler.state.asks import NEVER, Ask
from yksched.scheduler.state.nodes import Node
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler
from yksched.units import MINUTE

# Upstream's timeout is 60 minutes, but it is applied twice: Quirk.RESERVATION_TIMEOUT_IS_DOUBLED.
RESERVATION_TIMEOUT = 120 * MINUTE


def reserved_pass(cycle: Cycle, leaf: Queue) -> bool:
    """Apps go by id, whatever their priority. Returns whether it ended the cycle. Upstream: TryReservedAllocate."""
    room = leaf.headroom()
    if cycle.observer:
        cycle.observer.leaf_visited(Pass.RESERVED, leaf)
    return any(try_reserving_app(cycle, leaf.reserving[app_id], room) for app_id in sorted(leaf.reserving))


def try_reserving_app(cycle: Cycle, app: App, room: Resource | None) -> bool:
    """Try the app's asks that have a reservation, unless a gate stops the app. Returns whether it ended the cycle."""
    scheduler = cycle.scheduler
    gate = reserving_app_gate(scheduler, app)
    if cycle.observer:
        cycle.observer.app_visited(app, gate)
    if gate:
        return False
    user_room = scheduler.ledgers.account(app).headroom(scheduler.ledgers.version)
    if not _try_reservations(cycle, app, user_room, room):
        return False
    cycle.changed |= count_as_starting(scheduler, app)
    return True


def reserving_app_gate(scheduler: Scheduler, app: App) -> Gate | None:
    """What makes the reserved pass skip an app, or None. A back-off does not count in this pass.

    An app that its queue holds back is not bound to a group here.
    """
    if app.state is not ACCEPTED:
        return None
    if app.queue.full_of_apps(app.id):
        return Gate.QUEUE_APPS
    if scheduler.ledgers.account(app).without_slot_for(app.id):
        return Gate.USER_APPS
    return None


def times_out_at(ask: Ask) -> int:
    """When the ask's reservation is dropped, if the ask has no headroom then."""
    if ask.app.queue.rules.reservation_never_times_out:
        return NEVER
    return ask.reserved_at + RESERVATION_TIMEOUT + 1


def reserved_node(scheduler: Scheduler, ask: Ask) -> Node:
    assert ask.reserved is not None
    return scheduler.nodes.by_name[ask.reserved]


def _try_reservations(cycle: Cycle, app: App, user_room: Resource | None, room: Resource | None) -> bool:
    """First each ask tries its own node, and then each tries the others. Upstream: Application.tryReservedAllocate."""
    may_move = []  # These have headroom, did not start on their own node, and may use another.
    for ask in app.reservations.copy():
        gate = quota_gate(ask.template.shape.request, user_room, room)
        if cycle.observer:
            cycle.observer.ask_visited(ask, gate)
        if gate:
            if cycle.reached(times_out_at(ask)):
                unreserve(cycle.scheduler, ask, Cause.NO_HEADROOM_FOR_TOO_LONG)
        elif _try_own_node(cycle, ask):
            return True
        elif not ask.template.required_node:
            may_move.append(ask)
    return any(walk_nodes(cycle, ask) for ask in may_move)


def _try_own_node(cycle: Cycle, ask: Ask) -> bool:
    """Returns whether the ask started on its reserved node. If it requires that node and lacks room, it preempts."""
    node = reserved_node(cycle.scheduler, ask)
    if ask.template.required_node and not ask.has_preempted and not fits(ask.request, node.free):
        # Few runs need it, so the others do not load it.
        from yksched.scheduler.preemption.required_node import preempt_for_required_node

        preempt_for_required_node(cycle, ask, node)
        return False
    return place_on(cycle, ask, node)
