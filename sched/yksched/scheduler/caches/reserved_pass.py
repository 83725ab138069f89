"""The reserved pass, with less work. It hands an app to the plain pass only if something may happen to it.

For the other apps, it only adds up the nodes that they would try. Here, `room` is always a leaf's `binding_headroom`.
"""

from __future__ import annotations

from yksched.resources import Resource
from yksched.scheduler.app_states import count_as_starting
from yksched.scheduler.caches.batches import reserved_batches_of
from yksched.scheduler.caches.headrooms import (
    binding_headroom,
    has_slot,
    has_spare_room,
    user_headroom,
    watched_headroom,
)
from yksched.scheduler.caches.tallies import Tally, Walkers
from yksched.scheduler.caches.territories import Territory
from yksched.scheduler.cycle import Cycle
from yksched.scheduler.gates import QUEUE_LIMIT, quota_gate, reserving_app_gate
from yksched.scheduler.passes import reserved_node, times_out_at, try_node, try_reserving_app
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import NEVER, Shape
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler


def fast_reserved_pass(cycle: Cycle, leaves: list[Queue]) -> bool:
    """Returns whether a leaf ended the cycle."""
    census = cycle.scheduler.caches.census
    skipped = census.skip_leaves(cycle, leaves) if cycle.scheduler.caches.skips_visits else 0
    for leaf in leaves[skipped:]:
        if not leaf.reserving:
            continue
        tally = leaf.memo.reserved_tally
        nodes_tried = None if tally is None or leaf in census.to_visit else tally.nodes_tried(cycle)
        if nodes_tried is not None:
            cycle.nodes_tried += nodes_tried
        elif _visit_in_batches(cycle, leaf):
            return True
    return False


class Census:
    """The sum of all leaves' tallies of reservations, so that a pass which must fail does not cost its leaves.

    A tally is looked at only while its leaf is `watched`: after a change to its reservations or to its usage, and
    while its headroom stops any of them. `tenants` and `full-namespaces` gain.
    """

    def __init__(self) -> None:
        self.watched: dict[Queue, None] = {}
        self.to_visit: list[Queue] = []  # In this pass, these need a real visit whatever the open nodes say.
        self._is_new = True
        self._parents: set[Queue] = set()  # Those with a maximum. While one may bind, the census is of no use.
        self._totals: dict[Territory, _Total] = {}
        self._first_expiry = NEVER

    def skip_leaves(self, cycle: Cycle, leaves: list[Queue]) -> int:
        """Count what the first leaves try, as far as they are sure to fail. Returns how many those are."""
        scheduler = cycle.scheduler
        if self._is_new or self._first_expiry <= scheduler.now:
            self._watch_all(leaves)
        to_visit = self.to_visit = self._refresh(scheduler)
        for parent in self._parents:
            if not has_spare_room(parent):
                return 0
        tried = 0
        for territory, total in self._totals.items():
            open_nodes = territory.size_class.open_nodes
            if open_nodes and not total.all_are_blocked(territory):
                return 0
            tried += open_nodes * total.count
        skipped = len(leaves)
        if to_visit:
            skipped = min([leaves.index(leaf) for leaf in to_visit])
            if tried:
                tallies = [leaf.memo.reserved_tally for leaf in leaves[:skipped] if leaf.reserving]
                tried = sum([tally.nodes_tried_in_vain() for tally in tallies if tally])
        cycle.nodes_tried += tried
        cycle.reached(self._first_expiry)
        return skipped

    def count(self, territory: Territory, shape: Shape, asks: int) -> None:
        """So many reservations of this shape have been added to a tally, or taken out if it is negative."""
        total = self._totals.get(territory)
        if total is None:
            total = self._totals[territory] = _Total()
        total.count += asks
        of_shape = total.by_shape[shape] = total.by_shape.get(shape, 0) + asks
        if not total.count:
            del self._totals[territory]
        elif not of_shape:
            del total.by_shape[shape]
        elif shape not in territory.blocked:
            total.blocked_at = -1

    def _watch_all(self, leaves: list[Queue]) -> None:
        self._is_new, self._first_expiry = False, NEVER
        self.watched.update(dict.fromkeys(leaves))

    def _refresh(self, scheduler: Scheduler) -> list[Queue]:
        """Returns the leaves to visit."""
        to_visit = []
        for leaf in list(self.watched):
            tally = leaf.memo.reserved_tally
            if not leaf.reserving or not leaf.pending_size or (tally is None and leaf.is_hidden):
                del self.watched[leaf]
                continue
            if tally is None:
                tally = leaf.memo.reserved_tally = ReservedTally(leaf, self)
                self._parents.update([queue for queue in leaf.with_maximum if queue is not leaf])
            if not tally.refresh(scheduler):
                to_visit.append(leaf)
                continue
            if tally.first_expiry < self._first_expiry:
                self._first_expiry = tally.first_expiry
            if not tally.above:
                del self.watched[leaf]
        return to_visit


class _Total:
    """The reservations of all leaves that walk one territory."""

    def __init__(self) -> None:
        self.count = 0
        self.by_shape: dict[Shape, int] = {}
        self.blocked_at = -1  # All shapes were when the territory had this many `unblockings`.

    def all_are_blocked(self, territory: Territory) -> bool:
        territory.update()
        if self.blocked_at == territory.unblockings or not territory.open:
            return True
        if not territory.blocked.issuperset(self.by_shape):
            return False
        self.blocked_at = territory.unblockings
        return True


class ReservedTally(Tally):
    def __init__(self, leaf: Queue, census: Census) -> None:
        super().__init__(leaf, leaf.reserving.values())
        self._census = census

    def app_changed(self, app: App) -> None:
        super().app_changed(app)
        self._census.watched[self._leaf] = None

    def _count(self, walkers: Walkers, shape: Shape, asks: int) -> None:
        walkers.count += asks
        self._census.count(walkers.territory, shape, asks)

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
    """Try the apps that have reservations. Returns whether one ended the cycle."""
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
    if tally is not None and not tally.holds(room):
        tally.start_again()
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
            batch.territory.update()
            if not (scheduler.caches.walks.is_on and batch.territory.blocks(batch.shape)):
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
    if first is None or first.template.required_node or first.template.shape.has_zero:
        return False
    if not try_node(cycle, first, reserved_node(scheduler, first)):
        return False
    cycle.changed |= count_as_starting(scheduler, app)
    return True
