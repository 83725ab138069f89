"""The reserved pass, with less work. It hands an app to the plain pass only if something may happen to it.

For the other apps, it only adds up the nodes that they would try. Here, `room` is always a leaf's `binding_headroom`.
"""

from __future__ import annotations

from yksched.resources import Resource
from yksched.scheduler.app_states import count_as_starting
from yksched.scheduler.caches.batches import reserved_batches_of
from yksched.scheduler.caches.headrooms import binding_headroom, has_slot, user_headroom, watched_headroom
from yksched.scheduler.caches.tallies import Tally
from yksched.scheduler.cycle import Cycle
from yksched.scheduler.gates import QUEUE_LIMIT, quota_gate, reserving_app_gate
from yksched.scheduler.passes import reserved_node, times_out_at, try_node, try_reserving_app
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler


def fast_reserved_pass(cycle: Cycle, leaves: list[Queue]) -> bool:
    """Returns whether a leaf ended the cycle."""
    for leaf in leaves:
        if not leaf.reserving:
            continue
        tally = leaf.memo.reserved_tally
        nodes_tried = None if tally is None else tally.nodes_tried(cycle)
        if nodes_tried is not None:
            cycle.nodes_tried += nodes_tried
        elif _visit_in_batches(cycle, leaf):
            return True
    return False


class ReservedTally(Tally):
    def _judge(self, scheduler: Scheduler, app: App, room: Resource | None) -> bool:
        if not app.reservations or app.has_left:
            return True
        account = app.account
        if account is None:  # Only a visit may bind it.
            return False
        if not has_slot(scheduler, app, account):
            return True
        user_room = watched_headroom(scheduler, app, account) if account.limited else None
        for batch in reserved_batches_of(scheduler, app).values():
            gate = quota_gate(batch.request, user_room, room) if room or user_room else None
            if gate is None:
                if batch.may_start:
                    return False
                self._add_walkers(app, batch)
                continue
            timeout = times_out_at(batch.asks[0])
            if timeout <= scheduler.now:
                return False
            self._add_expiry(app, timeout)
            if gate is QUEUE_LIMIT:
                self._add_above_headroom(app, batch)
        return True


def _visit_in_batches(cycle: Cycle, leaf: Queue) -> bool:
    """Try the apps that have reservations, and keep a tally if all fail. Returns whether one ended the cycle."""
    scheduler, room = cycle.scheduler, binding_headroom(leaf)
    counts_apps = leaf.limits_apps or scheduler.ledgers.limits_apps
    for app_id in sorted(leaf.reserving):
        app = leaf.reserving[app_id]
        if counts_apps and reserving_app_gate(app, scheduler.ledgers):
            continue
        user_room = user_headroom(scheduler, app)
        if _fails_for_certain(cycle, app, user_room, room):
            continue
        if _start_on_own_node(cycle, app, user_room, room) or try_reserving_app(cycle, app, room):
            return True
    tally = leaf.memo.reserved_tally
    if scheduler.caches.skips_visits and (tally is None or not tally.holds(room)):
        leaf.memo.reserved_tally = ReservedTally(leaf, leaf.reserving.values())
    return False


def _fails_for_certain(cycle: Cycle, app: App, user_room: Resource | None, room: Resource | None) -> bool:
    """Whether nothing can happen to any of the app's reservations. If so, count the nodes that they try."""
    scheduler = cycle.scheduler
    tried = 0
    for batch in (app.memo.reserved_batches or reserved_batches_of(scheduler, app)).values():
        if (room or user_room) and quota_gate(batch.request, user_room, room):
            if cycle.reached(times_out_at(batch.asks[0])):
                return False
        elif batch.may_start:
            return False
        elif batch.size_class.open_nodes:
            if batch.territory.has_open_node(scheduler.nodes) and not scheduler.caches.walks.all_refuse(batch.asks[0]):
                return False
            tried += len(batch.asks) * batch.size_class.open_nodes
    cycle.nodes_tried += tried
    return True


def _start_on_own_node(cycle: Cycle, app: App, user_room: Resource | None, room: Resource | None) -> bool:
    """Start the first ask that its own node takes, if all have headroom. If none starts, nothing is changed."""
    scheduler = cycle.scheduler
    first = None
    for batch in reserved_batches_of(scheduler, app).values():
        if (room or user_room) and quota_gate(batch.request, user_room, room):
            return False
        for ask in batch.may_start:
            if first is None or ask.name < first.name:
                first = ask
    if first is None or first.template.unbatchable or not try_node(cycle, first, reserved_node(scheduler, first)):
        return False
    cycle.changed |= count_as_starting(scheduler, app)
    return True
