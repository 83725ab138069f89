"""The one door to the caches. The rules and the state report what happens, and `Caches` drops what that outdates.

It is always safe to empty all caches together.
"""

from __future__ import annotations

from yksched.resources import Resource, common_part, fits, raise_to
from yksched.scheduler.caches.headrooms import UnusedLedgers
from yksched.scheduler.caches.reserved_pass import ReservationCounts
from yksched.scheduler.caches.retries import RetrySchedule
from yksched.scheduler.caches.scores import ScoreCache
from yksched.scheduler.caches.searches import SearchCache
from yksched.scheduler.caches.switches import Shortcuts
from yksched.scheduler.caches.visits import Batch, FailedVisit, ReservedBatch
from yksched.scheduler.caches.walks import WalkCache
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.ledgers import Ledgers
from yksched.scheduler.state.nodes import Node, NodeCollection
from yksched.scheduler.state.queues import MAX_PRIORITY, Queue
from yksched.sharing import Copyable


class AppMemo:
    """What is cached for one app. None means that it must be worked out again."""

    __slots__ = ("batches", "refused_at", "reserved_batches", "retrying", "ticket")

    def __init__(self) -> None:
        self.batches: list[Batch] | None = None
        self.reserved_batches: list[ReservedBatch] | None = None
        self.retrying: list[Batch] | None = None
        self.refused_at = -1  # The ledgers' `relaxed_version` when its user's limit last refused all of its asks.
        self.ticket = 0  # Only the entry with this ticket counts in its leaf's schedule of retries.


class LeafMemo:
    """What is cached for one leaf. None means that it must be worked out again."""

    __slots__ = ("asleep_until", "failed_reserved_visit", "failed_visit", "reservation_counts", "retries")

    def __init__(self) -> None:
        self.failed_visit: FailedVisit | None = None
        self.failed_reserved_visit: FailedVisit | None = None
        self.reservation_counts: ReservationCounts | None = None
        self.retries: RetrySchedule | None = None
        self.asleep_until = 0  # Until then, a visit with no open node would only count each waiting app as tried.


class Caches(Copyable):
    """The caches of one scheduler. Each event is reported after the state has changed.

    `has_limits` and `has_guarantees` say whether the run can ever have a limit for a user or a group, and a queue
    with a guarantee. Without a guarantee no attempt at preemption can succeed, so none is made (`full-backlog` gains).
    """

    __slots__ = (
        "_nodes", "_reservations", "_root", "has_limits", "lowest_reserving", "scores", "searches", "shortcuts",
        "skips_attempts", "slots_version", "walks",
    )  # fmt: skip

    def __init__(self, shortcuts: Shortcuts, *, has_limits: bool = True, has_guarantees: bool = True) -> None:
        self.shortcuts = shortcuts
        self.has_limits = has_limits
        self.skips_attempts = shortcuts.skip_futile_attempts and not has_guarantees
        self.slots_version = 0  # It goes up whenever a limit on the number of apps could judge otherwise.
        self.lowest_reserving = MAX_PRIORITY  # No ask with a reservation has a lower priority than this.
        self._reservations = 0
        self._root: Queue
        self._nodes: NodeCollection
        self.walks: WalkCache
        self.scores: ScoreCache
        self.searches: SearchCache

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
            memo, batches = app.queue.memo, app.memo.reserved_batches
            if memo.reservation_counts is not None:
                memo.reservation_counts.check_own_node(holder, node)
            if batches is None:
                continue
            if fits(holder.template.shape.request, node.free) or any(batch.may_start for batch in batches):
                app.memo.reserved_batches = memo.failed_reserved_visit = None

    def queue_added(self, queue: Queue) -> None:
        queue.memo = LeafMemo()
        self.searches.forget()

    def leaf_limits_changed(self, leaf: Queue) -> None:
        """The leaf has a new maximum, guarantee or limit on apps."""
        leaf.spare_pods = 0
        leaf.memo.failed_reserved_visit = leaf.memo.retries = None
        for app in leaf.waiting:
            self.app_changed(app)
        self.searches.forget()

    # Apps.

    def app_added(self, app: App) -> None:
        app.memo = AppMemo()

    def app_changed(self, app: App) -> None:
        """Its pending asks, its placeholders or its place in its leaf have changed, or one of its asks preempted."""
        memo, leaf_memo = app.memo, app.queue.memo
        memo.batches = memo.retrying = leaf_memo.failed_visit = None
        memo.refused_at = -1
        leaf_memo.asleep_until = 0
        if leaf_memo.retries is not None:
            leaf_memo.retries.app_changed(app)

    def app_state_changed(self, app: App) -> None:
        self.slots_version += 1
        self.app_changed(app)

    def slot_taken(self) -> None:
        self.slots_version += 1

    def account_closed(self, app: App) -> None:
        """A visit looks the account up again, which can bind the app to a group. So no pass may skip the app."""
        if app.pending:
            self.app_changed(app)
            app.queue.memo.failed_reserved_visit = None

    def app_removed(self, app: App) -> None:
        self.slots_version += 1
        if app.reservations:
            app.queue.memo.failed_reserved_visit = app.queue.memo.reservation_counts = None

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

    def reserved(self, ask: Ask) -> None:
        """The ask is still pending, so its batch stays, and so does its next attempt."""
        self._reservations += 1
        self.lowest_reserving = min(self.lowest_reserving, ask.template.priority)
        app, memo = ask.app, ask.app.queue.memo
        app.memo.reserved_batches = memo.failed_reserved_visit = memo.failed_visit = None
        for batch in app.memo.batches or ():
            batch.skip_reserved_asks()
        if memo.reservation_counts is not None:
            memo.reservation_counts.add(ask)

    def unreserved(self, ask: Ask) -> None:
        self._reservations -= 1
        if not self._reservations:
            self.lowest_reserving = MAX_PRIORITY
        app, memo = ask.app, ask.app.queue.memo
        self.app_changed(app)
        app.memo.reserved_batches = memo.failed_reserved_visit = None
        if memo.reservation_counts is not None:
            memo.reservation_counts.remove(ask)

    def pod_started(self, pod: Ask) -> None:
        for queue in pod.app.queue.with_maximum:
            queue.spare_pods -= 1
        if self.searches.pods_by_age is not None:
            self.searches.pods_by_age.add(pod)

    def pod_told_to_leave(self) -> None:
        """It is no longer a possible victim."""
        self.searches.forget()

    def pod_ended(self, pod: Ask) -> None:
        if self.searches.pods_by_age is not None:
            self.searches.pods_by_age.remove(pod)
