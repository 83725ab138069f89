"""Knowing that a maximum or a limit lets an ask through, or that it does not, without working the headroom out."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from yksched.resources import Resource, within
from yksched.scheduler.state.apps import ACCEPTED, App
from yksched.scheduler.state.ledgers import Account, Ledgers, Record
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler

if TYPE_CHECKING:
    from yksched.scheduler.caches.invalidation import Caches

_PLENTY: Final = 2**31  # For a queue whose maximum names none of the types that its pods want.


def binding_headroom(leaf: Queue) -> Resource | None:
    """The leaf's headroom if it can stop an ask. None if every ask that the leaf has ever had is within it.

    Each queue caches how many more pods are sure to fit in its maximum. Every pod that starts takes one off, and new
    asks or a new maximum set the count to 0. Only then are the amounts looked at. `full-namespaces` gains.
    """
    for queue in leaf.with_maximum:
        if queue.spare_pods <= 0:
            return _look_at_amounts(leaf)
    return None


def _look_at_amounts(leaf: Queue) -> Resource | None:
    room = leaf.headroom()
    if not within(leaf.largest_request, room):
        return room
    for queue in leaf.with_maximum:
        if queue.spare_pods <= 0:
            queue.spare_pods = _count_spare_pods(queue)
    return None


def has_spare_room(queue: Queue) -> bool:
    """The queue's own maximum stops no ask that it has ever had."""
    if queue.spare_pods <= 0:
        queue.spare_pods = _count_spare_pods(queue)
    return queue.spare_pods > 0


def _count_spare_pods(queue: Queue) -> int:
    assert queue.maximum is not None
    spare = _PLENTY
    for name, largest in queue.largest_request.items():
        if name in queue.maximum:
            fitting = (queue.maximum[name] - queue.usage.get(name, 0)) // largest
            if fitting < spare:
                spare = fitting
    return spare


def user_headroom(scheduler: Scheduler, app: App) -> Resource | None:
    """What the app's user and group have left."""
    account = app.account or scheduler.ledgers.account(app)
    return account.headroom(scheduler.ledgers.version) if account.limited else None


class Watchers:
    """The apps whose cached answers depend on each limit. A change reaches only these, and each only once."""

    def __init__(self) -> None:
        self.of_usage: dict[Record, set[App]] = {}
        self.of_last_slot: dict[Queue | Record, set[App]] = {}  # They may start, until the last slot is taken.
        self.of_free_slot: dict[Queue | Record, set[App]] = {}  # They wait for one.


def watched_headroom(scheduler: Scheduler, app: App, account: Account) -> Resource | None:
    """What the app's user and group have left. The caches forget what follows from it when that changes."""
    of_usage = scheduler.caches.watchers.of_usage
    for record in account.limited:
        of_usage.setdefault(record, set()).add(app)
    return account.headroom(scheduler.ledgers.version)


def has_slot(scheduler: Scheduler, app: App, account: Account) -> bool:
    """No limit on apps holds the app back. The caches forget what follows from it when that can change."""
    leaf = app.queue
    if app.state is not ACCEPTED or not (leaf.limits_apps or account.app_limited):
        return True
    watchers = scheduler.caches.watchers
    full = leaf.full_of_apps(app.id) or account.without_slot_for(app.id)
    if full:
        watchers.of_free_slot.setdefault(full, set()).add(app)
        return False
    for queue in leaf.lineage:
        if queue.max_apps:
            watchers.of_last_slot.setdefault(queue, set()).add(app)
    for record in account.app_limited:
        watchers.of_last_slot.setdefault(record, set()).add(app)
    return True


class UnusedLedgers(Ledgers):
    """Ledgers that count nothing, for a run in which no config has a limit for a user or a group.

    All apps share one account, which has no records. The load `short` gains.
    """

    def __init__(self, caches: Caches) -> None:
        super().__init__(caches)
        self._empty_account = Account(("", None, ""), [])

    def account(self, app: App) -> Account:
        app.account = self._empty_account
        return self._empty_account

    def preview(self, app: App) -> Account:
        return self._empty_account

    def leave_account(self, app: App) -> None:
        app.account = None

    def charge(self, app: App, request: Resource) -> None:
        pass

    def refund(self, app: App, request: Resource, *, give_slot_back: bool) -> None:
        pass
