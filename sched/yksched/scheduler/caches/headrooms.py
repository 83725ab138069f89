"""Knowing that a maximum or a limit lets an ask through, or that it does not, without working the headroom out."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from yksched.resources import Resource, within
from yksched.scheduler.state.apps import ACCEPTED, App
from yksched.scheduler.state.ledgers import Account, Ledgers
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


def remember_refusal(scheduler: Scheduler, app: App) -> None:
    """Cache that the limit of the app's user or group refuses all of its asks.

    That holds until the app changes or the ledgers are relaxed, as by a pod that ends. `user-limit-remembered` gains.
    It is not cached for an app that may yet lose its slot, because that app would then no longer count as tried.
    """
    may_be_held = app.state is ACCEPTED and (app.queue.limits_apps or scheduler.ledgers.account(app).app_limited)
    if scheduler.shortcuts.remember_refusals and not may_be_held:
        app.memo.refused_at = scheduler.ledgers.relaxed_version


def limits_version(scheduler: Scheduler) -> int:
    """It goes up whenever a limit on users, groups or the number of apps could judge otherwise."""
    return scheduler.ledgers.version + scheduler.caches.slots_version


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
