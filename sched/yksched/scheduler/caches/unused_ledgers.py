"""Ledgers for a run in which no config has a limit for a user or a group.

The scheduler of such a run uses them in the place of `Ledgers`. Nothing needs the usage, so they do not count it.
In `Ledgers`, `charge` and `refund` add and subtract a pod's request, and `preview` looks an account up without binding.
"""

from yksched.resources import Resource
from yksched.scheduler.limits import Account, Ledgers
from yksched.scheduler.state.apps import App


class UnusedLedgers(Ledgers):
    """All apps share one account, which has no records."""

    def __init__(self, keep_accounts: bool) -> None:
        super().__init__(keep_accounts)
        self._empty_account = Account(("", None, ""), [])  # Its key names no user, no group and no leaf.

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
