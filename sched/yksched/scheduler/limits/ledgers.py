"""What each user and each group has been charged, and the limits in force. Upstream: ugm/manager.go.

allocations.py calls `charge` and `refund` when pods start and end. The passes call `account` to check an app's limits.
loading.py writes the limits. A `kind` is "user" or "group", and an `owner` is the name of one.
"""

from __future__ import annotations

from yksched.config.model import ANYONE
from yksched.resources import Resource, add_to, release_from
from yksched.scheduler.limits.accounts import Account, AccountKey
from yksched.scheduler.limits.records import Limit, Record
from yksched.scheduler.shortcuts.memos import note_account_closed
from yksched.scheduler.state.apps import App

# By the queue's path as it is written, and then by name, in the order of the config.
Limits = dict[str, dict[str, Limit]]


class Ledgers:
    """A ledger for each user and each group. An app is bound to at most one group, and only that one is charged."""

    def __init__(self, keep_accounts: bool) -> None:
        self.keep_accounts = keep_accounts  # If not, an app's records are looked up at every check.
        self.users: dict[str, Record] = {}
        self.groups: dict[str, Record] = {}
        self.bindings: dict[str, dict[str, str | None]] = {}  # By user, then by app: its group, if any.
        self.user_limits: Limits = {}
        self.group_limits: Limits = {}
        self.limits_apps = False  # Some config of this run has had a limit on a user's or group's number of apps.

        # These counters only go up. By them, what is remembered knows that it is out of date.
        self.version = 0  # Any usage, limit or record has changed.
        self.easings = 0  # Something has happened that could let a refused ask through.
        self._accounts: dict[AccountKey, Account] = {}

    def account(self, app: App) -> Account:
        """The app's account. Like every check upstream, this binds the app and creates the records that it lacks."""
        if app.account is not None:
            return app.account
        key = app.user, self._bind(app), app.queue.path
        if not self.keep_accounts:
            return Account(key, self._records(key, keep=True))
        account = self._accounts.get(key)
        if account is None:
            account = self._accounts[key] = Account(key, self._records(key, keep=True))
            for record in account.records:
                record.accounts.add(account)
        account.apps.add(app)
        app.account = account
        return account

    def preview(self, app: App) -> Account:
        """What `account` would give, with nothing bound or created."""
        group = self.bindings.get(app.user, {}).get(app.id, self._group_for(app))
        key = app.user, group, app.queue.path
        return Account(key, self._records(key, keep=False))

    def charge(self, app: App, request: Resource) -> None:
        """A pod starts, and its app takes a slot. Upstream: Manager.IncreaseTrackedResource."""
        self.version += 1
        for record in (app.account or self.account(app)).records:
            if record.usage is None:
                record.usage = {}
            add_to(record.usage, request)
            record.apps.add(app.id)

    def refund(self, app: App, request: Resource, *, give_slot_back: bool) -> None:
        """A pod ends. Upstream: Manager.DecreaseTrackedResource.

        With `give_slot_back`, the app also gives up its slot, and is no longer bound to its group.
        So a placeholder that ends later is not refunded to the group: Quirk.PLACEHOLDERS_STAY_CHARGED_TO_GROUP.
        """
        self.version += 1
        self.easings += 1
        if app.user not in self.users:
            return
        bound = self.bindings.get(app.user, {})
        group = bound.get(app.id)
        if give_slot_back:
            bound.pop(app.id, None)
            self.leave_account(app)
        self._subtract(self.users[app.user], app, request, give_slot_back)
        if group is not None and group in self.groups:
            self._subtract(self.groups[group], app, request, give_slot_back)

    def leave_account(self, app: App) -> None:
        """The app gives up its account, and must look its records up again at its next check."""
        if app.account is not None:
            app.account.apps.remove(app)
            app.account = None
            note_account_closed(app)

    def path_in(self, kind: str, owner: str, path: str, *, keep: bool = True) -> list[Record]:
        """The owner's records from root down to `path`. Those that are missing are made, and stored if `keep`."""
        siblings = self._roots(kind)
        names = path.split(".")
        records = []
        for depth, key in enumerate([owner, *names[1:]], 1):
            record = siblings.get(key) or self._new_record(kind, owner, ".".join(names[:depth]))
            if keep:
                siblings[key] = record
            records.append(record)
            siblings = record.children
        return records

    def drop_if_empty(self, root: Record) -> None:
        """Drop a whole ledger that holds nothing. A user whose ledger goes loses all bindings."""
        if root.droppable:
            del self._roots(root.kind)[root.owner]
            if root.kind == "user":
                self.bindings.pop(root.owner, None)
            self._close(list(root.accounts))

    def close_all_accounts(self) -> None:
        """Limits or bindings have changed, so each app must look its records up again."""
        self._close(list(self._accounts.values()))

    def _close(self, accounts: list[Account]) -> None:
        """The apps of these accounts must look their records up again."""
        self.version += 1
        self.easings += 1
        for account in accounts:
            del self._accounts[account.key]
            for record in account.records:
                record.accounts.remove(account)
            for app in list(account.apps):
                self.leave_account(app)

    def _roots(self, kind: str) -> dict[str, Record]:
        if kind == "user":
            return self.users
        return self.groups

    def _new_record(self, kind: str, owner: str, path: str) -> Record:
        """A user's new record copies the queue's limit for the user "*", so each user has an allowance of their own."""
        wildcard = self.user_limits.get(path, {}).get(ANYONE)
        if kind == "user" and wildcard is not None:
            return Record(kind, owner, path, wildcard, from_wildcard=True)
        return Record(kind, owner, path)

    def _bind(self, app: App) -> str | None:
        """The app's group, which is chosen now if the app is not bound yet. Upstream: Manager.ensureGroupTrackerForApp.

        None means that no group has a limit for the app. That also counts as a binding.
        """
        bound = self.bindings.setdefault(app.user, {})
        if app.id not in bound:
            group = bound[app.id] = self._group_for(app)
            if group is not None and group not in self.groups:
                self.path_in("group", group, "root")
                self.close_all_accounts()  # Apps that were bound to this group earlier are charged again from now on.
        return bound[app.id]

    def _group_for(self, app: App) -> str | None:
        """The first of the user's groups that has a limit, looking from the leaf upwards."""
        for queue in app.queue.lineage:
            for group in self.group_limits.get(queue.path, ()):
                if group == ANYONE or group in app.groups:
                    return group
        return None

    def _records(self, key: AccountKey, *, keep: bool) -> list[Record]:
        """The records of the user, and then those of the group, each from root down to the leaf."""
        user, group, path = key
        records = self.path_in("user", user, path, keep=keep)
        if group is not None and group in self.groups:
            records += self.path_in("group", group, path, keep=keep)
        return records

    def _subtract(self, root: Record, app: App, request: Resource, give_slot_back: bool) -> None:
        """Subtract along one ledger's path, from the leaf upwards, and drop the records that are left empty."""
        records = root.existing(app.queue.path)
        if len(records) < len(app.queue.lineage):
            records.pop()  # Upstream gives up at the deepest record that there is.
        child = None
        for record in reversed(records):
            if record.usage is not None:
                release_from(record.usage, request)
            if give_slot_back:
                record.apps.discard(app.id)
            if child is not None and not child.apps and child.droppable:
                del record.children[child.name]
                self._close(list(child.accounts))
            child = record
        if records and not root.apps:
            self.drop_if_empty(root)
