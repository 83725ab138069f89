"""The reserved pass, with less work. It hands an app to passes/reserved.py only if something may happen to it.

run_cycle.py calls `quick_reserved_pass`. For the other apps, that only adds up the nodes that they would try.
While no maximum and no limit can stop an ask, the leaf's tally gives that number.
Otherwise the apps are judged by their batches, and a leaf in which all of them fail leaves a stall behind.
`cycle.wake` is the next time at which a delay runs out. A jump over idle cycles must not pass it.
"""

from yksched.resources import Resource
from yksched.scheduler.app_states import count_as_starting
from yksched.scheduler.caches.batches import reserved_batches_of
from yksched.scheduler.caches.headrooms import binding_headroom
from yksched.scheduler.caches.reservation_tally import ReservationTally
from yksched.scheduler.caches.stalls import Stall
from yksched.scheduler.cycle import Cycle
from yksched.scheduler.gates import QUEUE_LIMIT, quota_gate
from yksched.scheduler.passes import place_on, reserved_node, reserving_app_gate, try_reserving_app
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import Ask, Shape
from yksched.scheduler.state.queues import Queue


def quick_reserved_pass(cycle: Cycle, leaves: list[Queue]) -> bool:
    """Go through the leaves that have reservations. Returns whether one of them ended the cycle."""
    scheduler = cycle.scheduler
    refused = scheduler.walker.watch.refused_shapes()
    may_tally = scheduler.shortcuts.tally_reservations and not scheduler.has_limits
    for leaf in leaves:
        if not leaf.reserving:
            continue
        memo, room = leaf.memo, binding_headroom(leaf)  # The room is None if every ask has headroom.
        tally = tried = None  # `tried` stays None if the leaf needs a visit.
        if may_tally and room is None and not leaf.limits_apps:
            tally = memo.tally = memo.tally or ReservationTally(leaf, scheduler.nodes)
            tried = tally.nodes_tried(refused)
        elif memo.reserved_stall is not None:
            tried = memo.reserved_stall.nodes_tried(scheduler, room, refused)
            if tried is not None and memo.reserved_stall.until < cycle.wake:
                cycle.wake = memo.reserved_stall.until
        if tried is not None:
            cycle.nodes_tried += tried
            continue
        ended_the_cycle = _visit_by_tally(cycle, leaf, tally) if tally else _visit_leaf(cycle, leaf, room)
        if ended_the_cycle:
            return True
        refused = scheduler.walker.watch.refused_shapes()  # A reservation may have timed out, and opened its node.
    return False


def _visit_by_tally(cycle: Cycle, leaf: Queue, tally: ReservationTally) -> bool:
    """Try the leaf's reserving apps by id, while all have headroom. Returns whether one of them ended the cycle."""
    watch = cycle.scheduler.walker.watch
    refused = watch.refused_shapes()
    for app_id in sorted(leaf.reserving):
        app = leaf.reserving[app_id]
        tried = tally.nodes_tried_by(app, refused)
        if tried is not None:
            cycle.nodes_tried += tried
        elif _start_on_own_node(cycle, tally.first_that_may_start(app)) or try_reserving_app(cycle, app, None):
            return True
        else:
            refused = watch.refused_shapes()
    return False


def _start_on_own_node(cycle: Cycle, ask: Ask | None) -> bool:
    """Start the ask on the node that it has reserved. Returns whether it did. If not, nothing is changed.

    An unusual ask is left to the plain pass.
    """
    if ask is None or ask.template.is_unusual or not place_on(cycle, ask, reserved_node(cycle.scheduler, ask)):
        return False
    cycle.changed |= count_as_starting(cycle.scheduler, ask.app)
    return True


def _visit_leaf(cycle: Cycle, leaf: Queue, room: Resource | None) -> bool:
    """Try the leaf's reserving apps by id, and keep a stall if all fail. Returns whether one ended the cycle."""
    scheduler = cycle.scheduler
    counts_apps = leaf.limits_apps or scheduler.ledgers.limits_apps
    stall = Stall(depends_on_limits=counts_apps)
    leaf.memo.reserved_stall = None
    refused = scheduler.walker.watch.refused_shapes()
    for app_id in sorted(leaf.reserving):
        app = leaf.reserving[app_id]
        if counts_apps and reserving_app_gate(scheduler, app):
            continue
        if _fails_for_certain(cycle, app, room, refused, stall):
            continue
        if try_reserving_app(cycle, app, room):
            return True
        stall.is_whole = False  # It does not know why this app failed, so it will not be kept.
        refused = scheduler.walker.watch.refused_shapes()
    cycle.reached(stall.until)  # Idle skipping must stop when a reservation times out.
    leaf.memo.reserved_stall = stall.keep(scheduler)
    return False


def _fails_for_certain(cycle: Cycle, app: App, room: Resource | None, refused: set[Shape], stall: Stall) -> bool:
    """Whether nothing can happen to any of the app's reservations. If so, the nodes that they try are counted.

    The reasons of the failures are noted in the stall. `refused` are the shapes that every open node refuses.
    `room` is the leaf's headroom, or None if that can stop no ask.
    """
    scheduler = cycle.scheduler
    account = app.account or scheduler.ledgers.account(app)
    user_room = None
    if account.limited:
        user_room = account.headroom(scheduler.ledgers.version)
        stall.depends_on_limits = True
    tried = 0
    for batch in app.memo.reserved_batches or reserved_batches_of(scheduler, app):
        gate = (room or user_room) and quota_gate(batch.request, user_room, room)
        if not gate:  # It has headroom, so it fails only if its own nodes and all open nodes refuse it.
            if batch.may_start or not (batch.shape in refused or scheduler.walker.all_refuse(batch.asks[0])):
                return False
            tried += batch.count * batch.size_class.open_nodes
            stall.refused.append(batch)
            continue
        if batch.times_out_at <= scheduler.now:  # Without headroom, a reservation is dropped in the end.
            return False
        stall.until = min(stall.until, batch.times_out_at)
        if gate is QUEUE_LIMIT:
            stall.gated.append(batch.request)
    cycle.nodes_tried += tried
    return True
