"""Ledgers for a run in which no config has a limit for a user or a group. Nothing reads them, so they stay empty."""

from attrs import define, field

from yksched.resources import Resource
from yksched.scheduler.limits.accounts import Account
from yksched.scheduler.limits.ledgers import Ledgers
from yksched.scheduler.state.apps import App


@define(eq=False, repr=False, getstate_setstate=False)
class UnusedLedgers(Ledgers):
    """All apps share one account, which has no records."""

    _empty_account: Account = field(factory=lambda: Account(("", None, ""), []))

    def account(self, app: App) -> Account:
        app.account = self._empty_account
        return self._empty_account

    def leave_account(self, app: App) -> None:
        app.account = None

    def charge(self, app: App, request: Resource) -> None:
        pass

    def refund(self, app: App, request: Resource, *, give_slot_back: bool) -> None:
        pass
