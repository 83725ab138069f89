"""The one door to the caches. The rules and the state report what happens, and `Caches` drops what that outdates.

It is always safe to empty all caches together.
"""

from __future__ import annotations

from collections.abc import Iterable

from yksched.resources import Resource, common_part, raise_to
from yksched.scheduler.caches.batches import Batch, ReservedBatches, Runs, add_reservation, remove_reservation
from yksched.scheduler.caches.headrooms import UnusedLedgers, Watchers
from yksched.scheduler.caches.reserved_pass import Census
from yksched.scheduler.caches.retries import RetrySchedule
from yksched.scheduler.caches.scores import ScoreCache
from yksched.scheduler.caches.searches import SearchCache
from yksched.scheduler.caches.switches import Shortcuts
from yksched.scheduler.caches.tallies import Tally
from yksched.scheduler.caches.walks import WalkCache
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.ledgers import Ledgers, Record
from yksched.scheduler.state.nodes import Node, NodeCollection
from yksched.scheduler.state.queues import Queue
from yksched.sharing import Copyable


class AppMemo:
    """What is cached for one app. None means that it must be worked out again."""

    __slots__ = ("allowed", "batches", "is_refused", "reserved_batches", "retrying", "runs", "ticket")

    def __init__(self) -> None:
        self.runs: Runs | None = None
        self.batches: list[Batch] | None = None
        self.allowed: list[Batch] | None = None
        self.reserved_batches: ReservedBatches | None = None
        self.retrying: list[Batch] | None = None
        self.is_refused = False  # Its user's limit is known to refuse all of its asks.
        self.ticket = 0  # Only the entry with this ticket counts in its leaf's schedule of retries.


class LeafMemo:
    """What is cached for one leaf. None means that it must be worked out again."""

    __slots__ = ("apps_tried", "asleep_until", "reserved_tally", "retries", "tally", "without_slot")

    def __init__(self) -> None:
        self.tally: Tally | None = None
        self.reserved_tally: Tally | None = None
        self.retries: RetrySchedule | None = None
        self.without_slot: set[App] = set()  # Of the apps whose allowed batches are known.
        self.asleep_until = 0  # Until then no attempt is due, and a visit that fails tries `apps_tried` apps.
        self.apps_tried = 0


class Caches(Copyable):
    """The caches of one scheduler. Each event is reported after the state has changed.

    `has_limits` and `has_guarantees` say whether the run can ever have a limit for a user or a group, and a queue
    with a guarantee. Without a guarantee no attempt at preemption can succeed, so none is made (`full-backlog` gains).
    """

    __slots__ = (
        "_nodes", "_root", "census", "has_limits", "scores", "searches", "shortcuts",
        "skips_attempts", "skips_visits", "walks", "watchers",
    )  # fmt: skip

    def __init__(self, shortcuts: Shortcuts, *, has_limits: bool = True, has_guarantees: bool = True) -> None:
        self.shortcuts = shortcuts
        self.has_limits = has_limits
        self.skips_attempts = shortcuts.skip_futile_attempts and not has_guarantees
        self._root: Queue
        self._nodes: NodeCollection
        self.walks: WalkCache
        self.scores: ScoreCache
        self.searches: SearchCache
        self.watchers: Watchers
        self.census: Census
        self.skips_visits: bool

    def new_ledgers(self) -> Ledgers:
        is_unused = self.shortcuts.skip_unused_ledgers and not self.has_limits
        return UnusedLedgers(self) if is_unused else Ledgers(self)

    def attach(self, root: Queue, nodes: NodeCollection) -> None:
        self._root = root
        self._nodes = nodes
        self.reset()

    def reset(self) -> None:
        """Forget everything. A new config makes that necessary."""
        self.forget_failures()
        for queue in self._root.subtree():
            queue.spare_pods = 0

    def forget_failures(self) -> None:
        """Forget all that is known of nodes, visits and searches. Only the queues' spare room is kept."""
        self.walks = WalkCache(self._nodes, self.shortcuts.remember_walks)
        self.scores = ScoreCache()
        self.searches = SearchCache()
        self.watchers = Watchers()
        self.census = Census()
        self.skips_visits = self.shortcuts.skips_visits
        self._nodes.sizes.forget_classes()
        for queue in self._root.subtree():
            queue.memo = LeafMemo()
            for app in queue.apps.values():
                app.memo = AppMemo()

    # Nodes and queues.

    def cluster_resized(self) -> None:
        """Nodes have come, gone or been resized, and root has a new maximum."""
        self._root.spare_pods = 0
        if self._nodes.sizes.has_new_size:
            self.forget_failures()

    def reserved_node_changed(self, node: Node) -> None:
        """Changes to other nodes need no event, because the caches read them from `nodes.changed_since`."""
        for holder in node.reservations.values():
            app = holder.app
            batch = app.memo.reserved_batches.get(holder.template) if app.memo.reserved_batches else None
            if batch is not None and batch.check_own_node(holder, node):
                self._reservations_changed(app)

    def queue_added(self, queue: Queue) -> None:
        queue.memo = LeafMemo()
        self.searches.forget()

    def leaf_limits_changed(self, leaf: Queue) -> None:
        """The leaf has a new maximum, guarantee or limit on apps."""
        leaf.spare_pods = 0
        leaf.memo.tally = leaf.memo.retries = None
        for app in leaf.reserving.values():
            self._reservations_changed(app)
        for app in leaf.waiting:
            self.app_changed(app)
        self.searches.forget()

    # Apps.

    def app_added(self, app: App) -> None:
        app.memo = AppMemo()

    def app_changed(self, app: App) -> None:
        """Its pending asks, its placeholders or its place in its leaf have changed."""
        app.memo.batches = None
        self._forget_allowed(app)

    def pending_changed(self, ask: Ask, change: int) -> None:
        """So many asks of its template have come or gone. An app without batches has changed since its last visit."""
        app = ask.app
        memo = app.memo
        if memo.runs is not None and not memo.runs.follow(ask, change):
            memo.runs = None
        if change > 0 or not app.pending or memo.batches is not None or memo.allowed is not None:
            self.app_changed(app)

    def app_state_changed(self, app: App) -> None:
        self.app_changed(app)
        self._slots_changed(app)

    def slot_taken(self, app: App) -> None:
        self._forget_allowed(app)
        self._slots_changed(app)

    def account_closed(self, app: App) -> None:
        """A visit looks the account up again, which can bind the app to a group. So no pass may skip the app."""
        self._limits_changed((app,))

    def app_removed(self, app: App) -> None:
        self.walks.forget_app(app)
        self._slots_changed(app)

    def _forget_allowed(self, app: App) -> None:
        memo, leaf_memo = app.memo, app.queue.memo
        memo.allowed = memo.retrying = None
        memo.is_refused = False
        leaf_memo.asleep_until = 0
        leaf_memo.without_slot.discard(app)
        if leaf_memo.tally is not None:
            leaf_memo.tally.app_changed(app)
        if leaf_memo.retries is not None:
            leaf_memo.retries.app_changed(app)

    def _reservations_changed(self, app: App) -> None:
        tally = app.queue.memo.reserved_tally
        if tally is None:
            self.census.watched[app.queue] = None
        else:
            tally.app_changed(app)

    # Limits.

    def limited_record_changed(self, record: Record) -> None:
        """A user or a group has been charged or refunded in a queue where it has a limit."""
        watchers = self.watchers
        if record in watchers.of_usage:
            self._limits_changed(watchers.of_usage.pop(record))
        if watchers.of_free_slot or watchers.of_last_slot:
            self._check_slots(record, record.is_full_of_apps)

    def _slots_changed(self, app: App) -> None:
        if app.reservations:
            self._reservations_changed(app)
        if app.queue.limits_apps:
            for queue in app.queue.lineage:
                self._check_slots(queue, queue.is_full_of_apps)

    def _check_slots(self, holder: Queue | Record, is_full: bool) -> None:
        outdated = self.watchers.of_last_slot if is_full else self.watchers.of_free_slot
        if holder in outdated:
            self._limits_changed(outdated.pop(holder))

    def _limits_changed(self, apps: Iterable[App]) -> None:
        for app in apps:
            if app.pending:
                self._forget_allowed(app)
            if app.reservations:
                self._reservations_changed(app)

    # Pods.

    def asks_added(self, leaf: Queue, request: Resource) -> None:
        leaf.smallest_request = common_part(request, leaf.smallest_request)
        for queue in leaf.lineage:
            raise_to(queue.largest_request, request)
            queue.spare_pods = 0

    def running_pod_added(self, leaf: Queue) -> None:
        """The pod may be larger than any that has been pending."""
        for queue in leaf.lineage:
            queue.spare_pods = 0

    def walk_failed(self, ask: Ask) -> None:
        """Only for an ask that `depends_on_pods`."""
        if self.walks.is_on and not self.walks.territory_for(ask).blocks(ask.template.shape):
            self.refused_for_other_pods(ask)

    def refused_for_other_pods(self, ask: Ask) -> None:
        """A node of its shape's territory has refused it. Its batches get a territory without such nodes."""
        if self.walks.is_on and self.walks.give_own_territory(ask):
            ask.app.memo.reserved_batches = None
            self.app_changed(ask.app)
            self._reservations_changed(ask.app)

    def reserved(self, ask: Ask) -> None:
        """The ask is still pending, so its batch stays, and so does its next attempt."""
        if self.searches.holders is not None:
            self.searches.holders.add(ask)
        app, tally = ask.app, ask.app.queue.memo.tally
        for batch in app.memo.batches or ():
            batch.skip_reserved_asks()
        if tally is not None:
            tally.app_changed(app)
        if app.memo.reserved_batches is not None:
            add_reservation(app.memo.reserved_batches, ask, self.walks)
        self._reservations_changed(app)

    def unreserved(self, ask: Ask) -> None:
        if self.searches.holders is not None:
            self.searches.holders.discard(ask)
        app = ask.app
        self.app_changed(app)
        if app.memo.reserved_batches is not None:
            remove_reservation(app.memo.reserved_batches, ask)
        self._reservations_changed(app)

    def ask_preempted(self, ask: Ask) -> None:
        """It has taken victims, so it makes no more attempts, and its reservation is safe."""
        self.app_changed(ask.app)
        if self.searches.holders is not None:
            self.searches.holders.discard(ask)

    def pod_started(self, pod: Ask) -> None:
        leaf = pod.app.queue
        for queue in leaf.with_maximum:
            queue.spare_pods -= 1
        if leaf.reserving and leaf.maximum is not None:
            self.census.watched[leaf] = None
        if self.searches.victims is not None:
            self.searches.victims.add(pod)

    def pod_told_to_leave(self) -> None:
        """It is no longer a possible victim."""
        self.searches.forget()

    def pod_ended(self, pod: Ask) -> None:
        if self.searches.victims is not None:
            self.searches.victims.remove(pod)
