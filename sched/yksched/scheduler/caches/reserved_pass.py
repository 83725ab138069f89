"""The reserved pass, with less work. It hands an app to the plain pass only if something may happen to it.

For the other apps, it only adds up the nodes that they would try. While no maximum and no limit can stop an ask, the
leaf's counts give that number. Otherwise the apps are judged by their batches, and a failed visit is remembered.
"""

from __future__ import annotations

from yksched.resources import Resource, fits
from yksched.scheduler.app_states import count_as_starting
from yksched.scheduler.caches.headrooms import binding_headroom
from yksched.scheduler.caches.visits import FailedVisit, reserved_batches_of
from yksched.scheduler.cycle import Cycle
from yksched.scheduler.gates import QUEUE_LIMIT, quota_gate, reserving_app_gate
from yksched.scheduler.passes import reserved_node, try_node, try_reserving_app
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import Ask, Shape
from yksched.scheduler.state.nodes import Node, NodeCollection, SizeClass
from yksched.scheduler.state.queues import Queue


def fast_reserved_pass(cycle: Cycle, leaves: list[Queue]) -> bool:
    """Returns whether a leaf ended the cycle."""
    scheduler = cycle.scheduler
    blocked = scheduler.caches.walks.blocked.now()
    may_count = scheduler.shortcuts.count_reservations and not scheduler.caches.has_limits
    for leaf in leaves:
        if not leaf.reserving:
            continue
        memo, room = leaf.memo, binding_headroom(leaf)
        counts = tried = None  # `tried` stays None if the leaf needs a visit.
        if may_count and room is None and not leaf.limits_apps:
            counts = memo.reservation_counts = memo.reservation_counts or ReservationCounts(leaf, scheduler.nodes)
            tried = counts.nodes_tried(blocked)
        elif memo.failed_reserved_visit is not None:
            tried = memo.failed_reserved_visit.nodes_tried(scheduler, room, blocked)
            if tried is not None and memo.failed_reserved_visit.until < cycle.wake:
                cycle.wake = memo.failed_reserved_visit.until
        if tried is not None:
            cycle.nodes_tried += tried
            continue
        ended_the_cycle = _visit_by_counts(cycle, leaf, counts) if counts else _visit_in_batches(cycle, leaf, room)
        if ended_the_cycle:
            return True
        blocked = scheduler.caches.walks.blocked.now()  # A reservation may have timed out, and opened its node.
    return False


def _visit_in_batches(cycle: Cycle, leaf: Queue, room: Resource | None) -> bool:
    scheduler = cycle.scheduler
    counts_apps = leaf.limits_apps or scheduler.ledgers.limits_apps
    visit = FailedVisit(depends_on_limits=counts_apps)
    leaf.memo.failed_reserved_visit = None
    blocked = scheduler.caches.walks.blocked.now()
    for app_id in sorted(leaf.reserving):
        app = leaf.reserving[app_id]
        if counts_apps and reserving_app_gate(app, scheduler.ledgers):
            continue
        if _fails_for_certain(cycle, app, room, blocked, visit):
            continue
        if try_reserving_app(cycle, app, room):
            return True
        visit.is_complete = False
        blocked = scheduler.caches.walks.blocked.now()
    cycle.reached(visit.until)
    leaf.memo.failed_reserved_visit = visit.if_reliable(scheduler)
    return False


def _fails_for_certain(cycle: Cycle, app: App, room: Resource | None, blocked: set[Shape], visit: FailedVisit) -> bool:
    """Whether nothing can happen to any of the app's reservations. If so, count the nodes tried, and note why."""
    scheduler = cycle.scheduler
    account = app.account or scheduler.ledgers.account(app)
    user_room = None
    if account.limited:
        user_room = account.headroom(scheduler.ledgers.version)
        visit.depends_on_limits = True
    tried = 0
    for batch in app.memo.reserved_batches or reserved_batches_of(scheduler, app):
        gate = (room or user_room) and quota_gate(batch.request, user_room, room)
        if not gate:  # It has headroom, so it fails only if its own nodes and all open nodes refuse it.
            if batch.may_start or not (batch.shape in blocked or scheduler.caches.walks.all_refuse(batch.asks[0])):
                return False
            tried += batch.count * batch.size_class.open_nodes
            visit.blocked.append(batch)
            continue
        if batch.times_out_at <= scheduler.now:
            return False
        visit.until = min(visit.until, batch.times_out_at)
        if gate is QUEUE_LIMIT:
            visit.above_headroom.append(batch.request)
    cycle.nodes_tried += tried
    return True


def _visit_by_counts(cycle: Cycle, leaf: Queue, counts: ReservationCounts) -> bool:
    blocked_shapes = cycle.scheduler.caches.walks.blocked
    blocked = blocked_shapes.now()
    for app_id in sorted(leaf.reserving):
        app = leaf.reserving[app_id]
        tried = counts.nodes_tried_by(app, blocked)
        if tried is not None:
            cycle.nodes_tried += tried
        elif _start_on_own_node(cycle, counts.first_that_may_start(app)) or try_reserving_app(cycle, app, None):
            return True
        else:
            blocked = blocked_shapes.now()
    return False


def _start_on_own_node(cycle: Cycle, ask: Ask | None) -> bool:
    """Start the ask on the node that it has reserved. Returns whether it did. If not, nothing is changed."""
    if ask is None or ask.template.unbatchable or not try_node(cycle, ask, reserved_node(cycle.scheduler, ask)):
        return False
    cycle.changed |= count_as_starting(cycle.scheduler, ask.app)
    return True


class ReservationCounts:
    """How many asks of one leaf have a reservation, by shape and by size class. It knows nothing of headroom.

    Reservations come and go all the time in a full cluster, and each change would drop a failed visit. These counts
    are updated instead, by each reservation and each change to a reserved node. `full-namespaces` gains.
    """

    def __init__(self, leaf: Queue, nodes: NodeCollection) -> None:
        self._nodes = nodes
        self._size_class_of: dict[Ask, SizeClass] = {}
        self._by_shape: dict[Shape, int] = {}
        self._by_size_class: dict[SizeClass, int] = {}
        self._may_start: set[Ask] = set()  # These must really be tried.
        for app in leaf.reserving.values():
            for ask in app.reservations:
                self.add(ask)

    def nodes_tried(self, blocked: set[Shape]) -> int | None:
        """How many nodes a visit would try in vain. None if an ask may start."""
        if self._may_start:
            return None
        if not self._nodes.open:
            return 0
        if not blocked.issuperset(self._by_shape):
            return None
        tried = 0
        for size_class, count in self._by_size_class.items():
            tried += size_class.open_nodes * count
        return tried

    def nodes_tried_by(self, app: App, blocked: set[Shape]) -> int | None:
        if not self._may_start.isdisjoint(app.reservations):
            return None
        tried = 0
        if self._nodes.open:
            for ask in app.reservations:
                if ask.template.shape not in blocked:
                    return None
                tried += self._size_class_of[ask].open_nodes
        return tried

    def first_that_may_start(self, app: App) -> Ask | None:
        """The app's reservations before this one have no room on their own nodes."""
        return next(filter(self._may_start.__contains__, app.reservations), None)

    def add(self, ask: Ask) -> None:
        assert ask.reserved is not None
        shape = ask.template.shape
        size_class = self._size_class_of[ask] = self._nodes.sizes.class_of(shape)
        self._by_shape[shape] = self._by_shape.get(shape, 0) + 1
        self._by_size_class[size_class] = self._by_size_class.get(size_class, 0) + 1
        self.check_own_node(ask, self._nodes.by_name[ask.reserved])

    def remove(self, ask: Ask) -> None:
        if ask not in self._size_class_of:  # Its app had left the leaf before the counts were made.
            return
        shape = ask.template.shape
        self._by_size_class[self._size_class_of.pop(ask)] -= 1
        self._by_shape[shape] -= 1
        if not self._by_shape[shape]:
            del self._by_shape[shape]
        self._may_start.discard(ask)

    def check_own_node(self, holder: Ask, node: Node) -> None:
        if holder not in self._size_class_of:
            return
        if holder.template.unbatchable or fits(holder.template.shape.request, node.free):
            self._may_start.add(holder)
        else:
            self._may_start.discard(holder)
