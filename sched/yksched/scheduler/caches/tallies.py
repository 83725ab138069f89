"""What a pass would try in one leaf, added up, so that a visit which must fail costs far less than the leaf's apps.

A tally holds the leaf's batches by what the gates say of them. An app that changes is taken out, and is judged again
at the next use. The nodes are asked at each use, so a change to them outdates nothing. `gpus` and `tenants` gain.
"""

from __future__ import annotations

from collections.abc import Iterable

from yksched.resources import Resource, common_part, raise_to, within
from yksched.scheduler.caches.batches import Batch, ReservedBatch
from yksched.scheduler.caches.headrooms import binding_headroom
from yksched.scheduler.caches.territories import Territory
from yksched.scheduler.cycle import Cycle
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import NEVER, Shape
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler


class Walkers:
    """The batches of one leaf and one territory that have headroom, and so walk the open nodes."""

    __slots__ = ("blocked_at", "count", "counts", "diverted_at", "reserving", "shapes", "territory")

    def __init__(self, territory: Territory) -> None:
        self.territory = territory
        self.count = 0  # Of their asks.
        self.counts: dict[Batch | ReservedBatch, int] = {}
        self.shapes: dict[Batch | ReservedBatch, Shape] = {}
        self.reserving: dict[Batch | ReservedBatch, Shape] = {}  # Those with an ask that would reserve a node.
        self.blocked_at = -1  # All shapes were when the territory had this many `unblockings`.
        self.diverted_at = -1  # The same, for those that are `reserving`.

    def all_fail(self, scheduler: Scheduler) -> bool:
        """No open node takes any of them, and none can reserve one."""
        territory = self.territory
        territory.update()
        if not territory.open:
            return True
        if self.diverted_at != territory.undivertings:
            slacks, diverted = scheduler.caches.walks.slacks, territory.diverted
            for shape in self.reserving.values():
                if shape not in diverted and slacks.may_reserve(shape, territory, scheduler.own_order):
                    return False
            if scheduler.own_order.node_score is None:  # With a user's order, none is diverted.
                self.diverted_at = territory.undivertings
        if self.blocked_at != territory.unblockings:
            blocked = territory.blocked
            if not blocked.issuperset(self.shapes.values()):
                for shape in self.shapes.values():
                    if shape not in blocked and not territory.blocks(shape):
                        return False
            self.blocked_at = territory.unblockings
        return True


class Tally:
    """Each pass has a subclass that judges apps. Here, `room` is always the leaf's `binding_headroom`."""

    def __init__(self, leaf: Queue, apps: Iterable[App]) -> None:
        self._leaf = leaf
        self._changed = dict.fromkeys(apps)
        self._batches: dict[App, list[Batch | ReservedBatch]] = {}  # Of the apps that are counted.
        self._walkers: dict[Territory, Walkers] = {}
        self.above: dict[Batch | ReservedBatch, None] = {}  # Only the leaf's headroom stops these.
        self._expiries: dict[App, int] = {}  # Then an ask of the app may reserve, or a reservation times out.

        # These bounds stay as they are when an app is taken out.
        self._largest: Resource = {}  # If this is within a headroom, all walkers are.
        self._smallest_above: Resource | None = None  # If this is not, none of the others is.
        self.first_expiry = NEVER

        # No usage or maximum changes unless a node does, so the last result holds for this version of the nodes.
        self._nodes_version = -1
        self._nodes_tried = 0

    def app_changed(self, app: App) -> None:
        self._nodes_version = -1
        self._changed[app] = None
        if app not in self._batches:
            return
        self._expiries.pop(app, None)
        for batch in self._batches.pop(app):
            if batch in self.above:
                del self.above[batch]
                continue
            walkers = self._walkers[batch.territory]
            walkers.reserving.pop(batch, None)
            self._count(walkers, walkers.shapes.pop(batch), -walkers.counts.pop(batch))
            if not walkers.count:
                del self._walkers[batch.territory]

    def start_again(self) -> None:
        for app in list(self._batches):
            self.app_changed(app)
        self._largest, self._smallest_above = {}, None

    def holds(self, room: Resource | None) -> bool:
        """Whether this headroom stops the same batches as the one that each was judged by."""
        if room and not within(self._largest, room):
            return False
        if self.above and within(self._smallest_above or {}, room):
            return not any(within(batch.request, room) for batch in self.above)
        return True

    def refresh(self, scheduler: Scheduler) -> bool:
        """Judge the apps that have changed. Returns False if the leaf needs a real visit, whatever the nodes say."""
        if self.first_expiry <= scheduler.now:
            self._expire(scheduler.now)
        room = binding_headroom(self._leaf)
        if (room or self.above) and not self.holds(room):
            return False
        while self._changed:
            app, _ = self._changed.popitem()
            if not self._judge(scheduler, app, room):
                self.app_changed(app)
                return False
        return True

    def nodes_tried(self, cycle: Cycle) -> int | None:
        """How many nodes a visit would try, if it is sure to fail. None if the leaf needs a real visit."""
        scheduler = cycle.scheduler
        if self._nodes_version != scheduler.nodes.version or self.first_expiry <= scheduler.now:
            if not self.refresh(scheduler):
                return None
            tried = 0
            for walkers in self._walkers.values():
                open_nodes = walkers.territory.size_class.open_nodes
                if open_nodes and not walkers.all_fail(scheduler):
                    return None
                tried += open_nodes * walkers.count
            self._nodes_version, self._nodes_tried = scheduler.nodes.version, tried
        if self.first_expiry < cycle.wake:
            cycle.wake = self.first_expiry
        return self._nodes_tried

    def nodes_tried_in_vain(self) -> int:
        """`nodes_tried`, for a caller who knows that all walks fail."""
        tried = 0
        for walkers in self._walkers.values():
            tried += walkers.territory.size_class.open_nodes * walkers.count
        return tried

    def _expire(self, now: int) -> None:
        for app in [app for app, expiry in self._expiries.items() if expiry <= now]:
            self.app_changed(app)
        self.first_expiry = min(self._expiries.values(), default=NEVER)

    def _count(self, walkers: Walkers, shape: Shape, asks: int) -> None:
        walkers.count += asks

    def _judge(self, scheduler: Scheduler, app: App, room: Resource | None) -> bool:
        """Add the app's batches, if it still has any. Returns False if only a real visit can judge the app."""
        raise NotImplementedError

    def _add_walkers(self, app: App, batch: Batch | ReservedBatch, *, reserves: bool = False) -> None:
        self._batches.setdefault(app, []).append(batch)
        raise_to(self._largest, batch.request)
        walkers = self._walkers.get(batch.territory)
        if walkers is None:
            walkers = self._walkers[batch.territory] = Walkers(batch.territory)
        walkers.counts[batch] = len(batch.asks)
        walkers.shapes[batch] = batch.shape
        if batch.shape not in batch.territory.blocked:
            walkers.blocked_at = -1
        if reserves:
            walkers.reserving[batch] = batch.shape
            if batch.shape not in batch.territory.diverted:
                walkers.diverted_at = -1
        self._count(walkers, batch.shape, len(batch.asks))

    def _add_above_headroom(self, app: App, batch: Batch | ReservedBatch) -> None:
        self._batches.setdefault(app, []).append(batch)
        self._smallest_above = common_part(batch.request, self._smallest_above)
        self.above[batch] = None

    def _add_expiry(self, app: App, time: int) -> None:
        if time < self._expiries.get(app, NEVER):
            self._batches.setdefault(app, [])
            self._expiries[app] = time
            self.first_expiry = min(self.first_expiry, time)
