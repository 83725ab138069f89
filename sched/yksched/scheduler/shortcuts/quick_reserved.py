"""The reserved pass, with less work. It hands an app to passes/reserved.py only if something may happen to it.

For the other apps it only adds up the nodes that they would try. A leaf in which all apps fail leaves a stall behind.
"""

from yksched.resources import Resource, within
from yksched.scheduler.cycle import Cycle
from yksched.scheduler.passes.gates import QUEUE_LIMIT, quota_gate
from yksched.scheduler.passes.reserved import reserving_app_gate, try_reserving_app
from yksched.scheduler.shortcuts.batches import reserved_batches_of
from yksched.scheduler.shortcuts.stalls import Stall, binding_headroom
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import Shape
from yksched.scheduler.state.queues import Queue


def quick_reserved_pass(cycle: Cycle, leaves: list[Queue]) -> bool:
    """Go through the leaves that have reservations. Returns whether one of them ended the cycle."""
    scheduler = cycle.scheduler
    refused = scheduler.walker.watch.refused_shapes()
    cluster_has_room = within(scheduler.root.largest_request, scheduler.root.headroom())
    for leaf in leaves:
        room = None  # No headroom binds, unless the cluster is full or a queue below root has a maximum.
        if not cluster_has_room or len(leaf.with_maximum) > 1:
            room = binding_headroom(leaf)
        stall = leaf.memo.reserved_stall
        if stall is not None:
            tried = stall.nodes_tried(scheduler, room, refused)
            if tried is not None:  # The stall still holds.
                cycle.nodes_tried += tried
                if stall.until < cycle.wake:
                    cycle.wake = stall.until
                continue
        if _visit_leaf(cycle, leaf, room):
            return True
        refused = scheduler.walker.watch.refused_shapes()  # A reservation that timed out has opened its node.
    return False


def _visit_leaf(cycle: Cycle, leaf: Queue, room: Resource | None) -> bool:
    """Try the leaf's reserving apps by id. Returns whether one of them ended the cycle."""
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
        stall.is_whole = False
        refused = scheduler.walker.watch.refused_shapes()
    cycle.reached(stall.until)
    leaf.memo.reserved_stall = stall.keep(scheduler)
    return False


def _fails_for_certain(cycle: Cycle, app: App, room: Resource | None, refused: set[Shape], stall: Stall) -> bool:
    """Whether nothing can happen to any of the app's reservations. If so, the nodes that they try are counted.

    `room` is the leaf's headroom, if that binds. `refused` are the shapes that every open node refuses.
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
        if not gate:
            if batch.may_start or not (batch.shape in refused or scheduler.walker.all_refuse(batch.asks[0])):
                return False
            tried += batch.count * batch.size_class.open_nodes
            stall.refused.append(batch)
            continue
        if batch.times_out_at <= scheduler.now:
            return False
        stall.until = min(stall.until, batch.times_out_at)
        if gate is QUEUE_LIMIT:
            stall.gated.append(batch.request)
    cycle.nodes_tried += tried
    return True
