"""The memos of an app, of a leaf and of the searches for victims. The other shortcuts fill them and read them.

Code that changes an app, a reservation or a node calls a `note_...` function here, which drops what is out of date.
A field that is None is not known, and is worked out again when it is needed.
It is always safe to empty all memos together. A checkpoint has an empty memo in the place of each.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from yksched.resources import fits

if TYPE_CHECKING:
    from yksched.scheduler.caches.batches import Batch, ReservedBatch
    from yksched.scheduler.caches.pods_by_age import PodsByAge
    from yksched.scheduler.caches.reservation_tally import ReservationTally
    from yksched.scheduler.caches.retries import RetrySchedule
    from yksched.scheduler.caches.stalls import Stall
    from yksched.scheduler.preemption.search import Search
    from yksched.scheduler.state.apps import App
    from yksched.scheduler.state.asks import Ask
    from yksched.scheduler.state.nodes import Node
    from yksched.scheduler.state.queues import Queue


class Memo:
    """A base class. Its copy is an empty memo of the same kind."""

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return type(self), ()


class AppMemo(Memo):
    """What the shortcuts remember of one app."""

    def __init__(self) -> None:
        self.batches: list[Batch] | None = None  # Of its pending asks.
        self.reserved_batches: list[ReservedBatch] | None = None  # Of its asks that have a reservation.
        self.retrying: list[Batch] | None = None  # Its batches that try preemption, if they simply do so every 15 s.
        # The ledgers' `easings` counts the changes that could let a refused ask through.
        self.refused_at = -1  # That count when the user's limit last refused all of the app's asks.
        self.ticket = 0  # Only the entry with this ticket counts in its leaf's schedule of retries.


class LeafMemo(Memo):
    """What the shortcuts remember of one leaf."""

    def __init__(self) -> None:
        self.stall: Stall | None = None  # Of the normal pass.
        self.reserved_stall: Stall | None = None  # Of the reserved pass.
        self.tally: ReservationTally | None = None
        self.retries: RetrySchedule | None = None  # When each app is next due to try preemption.
        self.asleep_until = 0  # Until then, a visit with no open node would only count each waiting app as tried.

    def note_change(self, app: App) -> None:
        """The app's pending asks, placeholders, state or place in the leaf have changed, or it lost a reservation."""
        memo = app.memo
        memo.batches = memo.retrying = self.stall = None
        memo.refused_at = -1
        self.asleep_until = 0
        if self.retries is not None:
            self.retries.note_change(app)

    def note_new_limits(self, leaf: Queue) -> None:
        """The leaf's maximum, guarantee or limit on apps has changed, so its stalls and its schedule are dropped."""
        self.reserved_stall = self.retries = None
        for app in leaf.waiting:
            self.note_change(app)


def note_reserved(ask: Ask) -> None:
    """The ask has just made a reservation. It is still pending, so its batch stays, and so does its next attempt."""
    app, memo = ask.app, ask.app.queue.memo
    app.memo.reserved_batches = memo.reserved_stall = memo.stall = None
    for batch in app.memo.batches or ():
        batch.skip_reserved_asks()
    if memo.tally is not None:
        memo.tally.add(ask)


def note_unreserved(ask: Ask) -> None:
    """The ask has just lost its reservation."""
    app, memo = ask.app, ask.app.queue.memo
    memo.note_change(app)
    app.memo.reserved_batches = memo.reserved_stall = None
    if memo.tally is not None:
        memo.tally.remove(ask)


def note_reserved_node_changed(holder: Ask, node: Node) -> None:
    """A reserved node has changed. Most often, a pod has come to it or has left it.

    The app's reserved batches stay if none of them could start before, and this node still lacks room for the holder.
    """
    app, memo = holder.app, holder.app.queue.memo
    if memo.tally is not None:
        memo.tally.note_node_changed(holder, node)
    batches = app.memo.reserved_batches
    if batches is None:
        return
    if fits(holder.template.shape.request, node.free) or any(batch.may_start for batch in batches):
        app.memo.reserved_batches = memo.reserved_stall = None


def note_account_closed(app: App) -> None:
    """The app has lost its account in the ledgers. A visit looks that up again, so no pass may skip the app."""
    if app.pending:
        app.queue.memo.note_change(app)
        app.queue.memo.reserved_stall = None


class SearchMemo(Memo):
    """The searches for victims that have been run since anything changed. searches.py reads and fills it."""

    def __init__(self) -> None:
        self.nodes_version = -1  # The version of the nodes for which the searches hold.
        self.times_forgotten = 0  # A version for the changes that the nodes' version does not show.
        self.by_key: dict[object, Search] = {}  # Asks that would have the same search have the same key.
        self.pods_by_age: PodsByAge | None = None  # It is made when a search first needs it, and is never out of date.

    def forget(self) -> None:
        """Something other than a node has changed that can alter a search, such as a pod that is told to leave."""
        self.times_forgotten += 1
        self.by_key.clear()
