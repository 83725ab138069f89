"""What each user and each group has been charged, and their limits. Upstream: ugm/manager.go and queue_tracker.go.

A ledger is a tree of records, with one record for each queue that its owner has touched.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from yksched.config.model import ANYONE
from yksched.resources import Resource, add_to, least, left, release_from
from yksched.scheduler.state.apps import App
from yksched.sharing import Copyable

if TYPE_CHECKING:
    from yksched.scheduler.caches.invalidation import Caches


class Limit(NamedTuple):
    """What one user or group may have in one queue. A `max_apps` of 0 means any number."""

    resources: Resource | None = None
    max_apps: int = 0


# By the queue's path as it is written, and then by name, in the order of the config.
Limits = dict[str, dict[str, Limit]]
# A user, the group that the app is bound to, and the path of its leaf.
_AccountKey = tuple[str, str | None, str]


class Record(Copyable):
    """What one user or group uses in one queue, and in the queues below it."""

    __slots__ = ("accounts", "apps", "children", "from_wildcard", "kind", "limit", "owner", "path", "usage")

    def __init__(self, kind: str, owner: str, path: str, wildcard: Limit | None) -> None:
        self.kind = kind  # "user" or "group"
        self.owner = owner
        self.path = path
        self.limit = wildcard
        self.from_wildcard = wildcard is not None  # The limit is a copy of the one for the user "*".
        self.usage: Resource | None = None  # None ignores subtractions, until the first charge.
        self.apps: set[str] = set()  # Those that hold a slot.
        self.children: dict[str, Record] = {}
        self.accounts: set[Account] = set()  # Those that must be closed if this record goes.

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2]

    @property
    def in_use(self) -> bool:
        return self.usage is not None and any(self.usage.values())

    @property
    def is_full_of_apps(self) -> bool:
        return self.limit is not None and 0 < self.limit.max_apps <= len(self.apps)

    def set_limit(self, limit: Limit | None, *, from_wildcard: bool = False) -> None:
        self.limit = limit
        self.from_wildcard = from_wildcard

    def headroom(self) -> Resource | None:
        if self.limit is None or not self.limit.resources:
            return None
        return left(self.limit.resources, self.usage or {})

    def existing(self, path: str) -> list[Record]:
        """From this root record down towards `path`, as far as there are records."""
        records = [self]
        for name in path.split(".")[1:]:
            child = records[-1].children.get(name)
            if child is None:
                break
            records.append(child)
        return records

    def wipe(self) -> None:
        """Forget its apps and its usage, if it has both."""
        if self.apps and self.in_use:
            self.apps = set()
            self.usage = None

    def wipeable_descendants(self) -> Iterator[Record]:
        """The records below this one that have both apps and usage. It does not look below one that lacks either."""
        for child in self.children.values():
            if child.apps and child.in_use:
                yield child
                yield from child.wipeable_descendants()

    def cut_below(self) -> None:
        """From the bottom up, drop each record below this one that has no apps and no children, even with a limit."""
        for name, child in list(self.children.items()):
            child.cut_below()
            if not (child.apps or child.children):
                del self.children[name]


class Account(Copyable):
    """The records that apply to an app: those of its user and of its group, from root down to its leaf.

    The apps of one user, group and leaf share an account. It is closed when one of its records goes.
    """

    __slots__ = ("_room", "_room_version", "app_limited", "apps", "key", "limited", "records")

    def __init__(self, key: _AccountKey, records: list[Record]) -> None:
        self.key = key
        self.records = records
        self.apps: set[App] = set()
        self.limited = [record for record in records if record.limit and record.limit.resources]
        self.app_limited = [record for record in records if record.limit and record.limit.max_apps]
        self._room: Resource | None = None
        self._room_version = -1

    def headroom(self, version: int) -> Resource | None:
        """The least that any record has left, at this version of the ledgers. Upstream: Manager.Headroom."""
        if self.limited and self._room_version != version:
            self._room = least([record.headroom() for record in self.limited])
            self._room_version = version
        return self._room

    def is_held_by(self, app_id: str) -> bool:
        """The app has a slot in each record."""
        for record in self.records:  # noqa: SIM110 - twice as fast as all()
            if app_id not in record.apps:
                return False
        return True

    def without_slot_for(self, app_id: str) -> Record | None:
        """The first record whose limit on apps keeps this app from starting. Upstream: Manager.CanRunApp."""
        for record in self.app_limited:
            if record.is_full_of_apps and app_id not in record.apps:
                return record
        return None


class Ledgers(Copyable):
    """A ledger for each user and each group. An app is bound to at most one group, and only that one is charged."""

    def __init__(self, caches: Caches) -> None:
        self._caches = caches
        self.users: dict[str, Record] = {}
        self.groups: dict[str, Record] = {}
        self.bindings: dict[str, dict[str, str | None]] = {}  # By user, then by app: its group, if any.
        self.user_limits: Limits = {}
        self.group_limits: Limits = {}
        # These users have a copy of each limit for "*", but its record is made only when it is needed.
        self.with_deferred_copies: set[str] = set()
        self.above_wildcards: set[str] = set()  # The paths of the queues that have a limit for "*" below them.
        self.limits_apps = False  # Some config of this run has limited the number of apps of a user or a group.
        self.version = 0  # It goes up whenever a usage, a limit or a record changes.
        self._accounts: dict[_AccountKey, Account] = {}

    def account(self, app: App) -> Account:
        """The app's account. Like every check upstream, this binds the app and creates the records that it lacks."""
        if app.account is not None:
            return app.account
        key = app.user, self._bind(app), app.queue.path
        if not self._caches.shortcuts.cache_user_limits:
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
            if record.limit:
                self._caches.limited_record_changed(record)

    def refund(self, app: App, request: Resource, *, give_slot_back: bool) -> None:
        """A pod ends. Upstream: Manager.DecreaseTrackedResource.

        With `give_slot_back`, the app is also unbound from its group. So a placeholder that ends later is not
        refunded to the group: Quirk.PLACEHOLDERS_STAY_CHARGED_TO_GROUP.
        """
        self.version += 1
        if app.account is not None and not give_slot_back and app.account.is_held_by(app.id):
            for record in app.account.records:  # None of them is left empty, so there is no need to walk the ledgers.
                self._release(record, request)
            return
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
        """The app must look its records up again at its next check."""
        if app.account is not None:
            app.account.apps.remove(app)
            app.account = None
            self._caches.account_closed(app)

    def close_all_accounts(self) -> None:
        self._close(list(self._accounts.values()))

    def records_to(self, kind: str, owner: str, path: str, *, keep: bool = True) -> list[Record]:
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
        if self._is_droppable(root):
            del self._roots(root.kind)[root.owner]
            if root.kind == "user":
                self.bindings.pop(root.owner, None)
            self._close(list(root.accounts))

    def _is_droppable(self, record: Record) -> bool:
        if record.apps or record.children or record.limit or record.in_use:
            return False
        has_deferred_copies = record.kind == "user" and record.owner in self.with_deferred_copies
        return not (has_deferred_copies and record.path in self.above_wildcards)

    def _close(self, accounts: list[Account]) -> None:
        self.version += 1
        for account in accounts:
            del self._accounts[account.key]
            for record in account.records:
                record.accounts.remove(account)
            for app in list(account.apps):
                self.leave_account(app)

    def _roots(self, kind: str) -> dict[str, Record]:
        return self.users if kind == "user" else self.groups

    def _new_record(self, kind: str, owner: str, path: str) -> Record:
        """A user's new record copies the queue's limit for "*", so each user has an allowance of their own."""
        wildcard = self.user_limits.get(path, {}).get(ANYONE) if kind == "user" else None
        return Record(kind, owner, path, wildcard)

    def _bind(self, app: App) -> str | None:
        """The app's group, chosen now if the app is not bound yet. Upstream: Manager.ensureGroupTrackerForApp.

        None means that no group has a limit for the app. That also counts as a binding.
        """
        bound = self.bindings.setdefault(app.user, {})
        if app.id not in bound:
            group = bound[app.id] = self._group_for(app)
            if group is not None and group not in self.groups:
                self.records_to("group", group, "root")
                self.close_all_accounts()  # Apps that were bound to this group earlier are charged again from now on.
        return bound[app.id]

    def _group_for(self, app: App) -> str | None:
        """The first of the user's groups that has a limit, looking from the leaf upwards."""
        for queue in app.queue.lineage:
            for group in self.group_limits.get(queue.path, ()):
                if group == ANYONE or group in app.groups:
                    return group
        return None

    def _records(self, key: _AccountKey, *, keep: bool) -> list[Record]:
        user, group, path = key
        records = self.records_to("user", user, path, keep=keep)
        if group is not None and group in self.groups:
            records += self.records_to("group", group, path, keep=keep)
        return records

    def _release(self, record: Record, request: Resource) -> None:
        if record.usage is not None:
            release_from(record.usage, request)
        if record.limit:
            self._caches.limited_record_changed(record)

    def _subtract(self, root: Record, app: App, request: Resource, give_slot_back: bool) -> None:
        """Subtract along one ledger's path, from the leaf upwards, and drop the records that are left empty."""
        records = root.existing(app.queue.path)
        if len(records) < len(app.queue.lineage):
            records.pop()  # Upstream gives up at the deepest record that there is.
        child = None
        for record in reversed(records):
            if give_slot_back:
                record.apps.discard(app.id)
            self._release(record, request)
            if child is not None and not child.apps and self._is_droppable(child):
                del record.children[child.name]
                self._close(list(child.accounts))
            child = record
        if records and not root.apps:
            self.drop_if_empty(root)
