"""Writing a config's limits into the ledgers, and clearing those that have gone. Upstream: Manager.UpdateConfig."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from attrs import define, field

from yksched.config.model import ANYONE, QueueConfig
from yksched.resources import Resource, add_to, least, left, release_from
from yksched.scheduler.caches.memos import note_account_closed
from yksched.scheduler.state.apps import App

# WAS scheduler.limits.records
# A ledger is a tree of records, with one record for each queue that its user or group has touched.
#
# ledgers.py charges the records, and loading.py sets their limits. Upstream: ugm/queue_tracker.go.


class Limit(NamedTuple):
    """What one user or group may have in one queue. A `max_apps` of 0 means any number."""

    resources: Resource | None = None
    max_apps: int = 0


@define(eq=False, repr=False, getstate_setstate=False)
class Record:
    """What one user or group uses in one queue, and in the queues below it."""

    kind: str  # "user" or "group"
    owner: str
    path: str
    limit: Limit | None = None
    from_wildcard: bool = False  # The limit is a copy of the one for the user "*".
    usage: Resource | None = None  # None ignores subtractions, until the first charge.
    apps: set[str] = field(factory=set)  # Those that hold a slot.
    children: dict[str, Record] = field(factory=dict)
    accounts: set[Account] = field(factory=set)  # Those that must be closed if this record goes.

    @property
    def name(self) -> str:
        """Its key among its parent's children."""
        return self.path.rpartition(".")[2]

    @property
    def in_use(self) -> bool:
        return self.usage is not None and any(self.usage.values())

    @property
    def droppable(self) -> bool:
        return not (self.apps or self.children or self.limit or self.in_use)

    def headroom(self) -> Resource | None:
        """What is left of its limit on resources. None if it has no such limit."""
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
        """Forget its apps and its usage, if it has both. YuniKorn does this when a new config drops a group's limit."""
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


# WAS scheduler.limits.accounts
# The records that apply to an app: those of its user and of its group, on the whole path of its queue.
#
# `Ledgers.account` gives an app its account. The passes ask the account for the app's headroom, and for a slot.

# A user, the group that the app is bound to, and the path of its leaf.
AccountKey = tuple[str, str | None, str]


@define(eq=False, repr=False, getstate_setstate=False)
class Account:
    """The apps of one user, group and leaf share an account. It is closed when one of its records goes."""

    key: AccountKey
    records: list[Record]
    apps: set[App] = field(factory=set)  # Those that use it.
    limited: list[Record] = field(init=False)  # The records with a limit on resources.
    app_limited: list[Record] = field(init=False)  # Those with a limit on the number of apps.
    _room: Resource | None = None
    _room_version: int = -1

    def __attrs_post_init__(self) -> None:
        self.limited = [record for record in self.records if record.limit and record.limit.resources]
        self.app_limited = [record for record in self.records if record.limit and record.limit.max_apps]

    def headroom(self, version: int) -> Resource | None:
        """The least that any record has left. None if no record has a limit on resources.

        It is worked out once for each `version` of the ledgers. Upstream: Manager.Headroom.
        """
        if self.limited and self._room_version != version:
            self._room = least([record.headroom() for record in self.limited])
            self._room_version = version
        return self._room

    def without_slot_for(self, app_id: str) -> Record | None:
        """The first record whose limit on apps keeps this app from starting. Upstream: Manager.CanRunApp."""
        for record in self.app_limited:
            if record.limit and app_id not in record.apps and len(record.apps) >= record.limit.max_apps:
                return record
        return None


# WAS scheduler.limits.ledgers
# What each user and each group has been charged, and the limits in force. Upstream: ugm/manager.go.
#
# allocations.py calls `charge` and `refund` when pods start and end. The passes call `account` to check an app's
# limits.
# loading.py writes the limits. A `kind` is "user" or "group", and an `owner` is the name of one.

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


# WAS scheduler.limits.loading
# Writing a config's limits into the ledgers, and clearing those that have gone. Upstream: Manager.UpdateConfig.
#
# configuration.py calls `load_limits` for the first config and for each reload.
# A *wildcard* is a limit for the user "*". Each user without a limit of their own in that queue gets a copy of it.
# `Limits` holds limits by the queue's path, and then by the name of the user or the group.
# `ledgers.path_in` gives one owner's records from root down to a queue, and creates those that are missing.


def load_limits(ledgers: Ledgers, root: QueueConfig) -> None:
    """Put the limits of this queue tree in force. The steps are in YuniKorn's order.

    Until they are done, a new record copies its wildcard from the old config.
    """
    users, groups = _limits_of(root)
    _write_limits(ledgers, "user", _without_wildcards(users))
    _write_limits(ledgers, "group", groups)
    for records in _paths_of_removed_limits(ledgers.groups, ledgers.group_limits, groups):
        _wipe_group(ledgers, records)
        _clear_and_cut(ledgers, records)
    for records in _paths_of_removed_limits(ledgers.users, _without_wildcards(ledgers.user_limits), users):
        _clear_and_cut(ledgers, records)
    _clear_removed_wildcards(ledgers, users)
    _write_wildcards(ledgers, users)
    ledgers.user_limits, ledgers.group_limits = users, groups
    if any(limit.max_apps for _, queue in root.walk() for limit in queue.limits):
        ledgers.limits_apps = True
    ledgers.close_all_accounts()


def _limits_of(root: QueueConfig) -> tuple[Limits, Limits]:
    """The limits of users, and those of groups.

    They are filed under each path as it is written, but apps use lower case: Quirk.LIMITS_ON_CAPITALISED_QUEUES.
    """
    users: Limits = {}
    groups: Limits = {}
    for path, queue in root.walk():
        for written in queue.limits:
            limit = Limit(written.resources, written.max_apps)
            for user in written.users:
                users.setdefault(path, {})[user] = limit
            for group in written.groups:
                groups.setdefault(path, {})[group] = limit
    return users, groups


def _without_wildcards(users: Limits) -> Limits:
    """Only the limits of named users, and only the queues that have any."""
    named: Limits = {}
    for path, by_name in users.items():
        for name, limit in by_name.items():
            if name != ANYONE:
                named.setdefault(path, {})[name] = limit
    return named


def _set_limit(record: Record, limit: Limit | None, *, from_wildcard: bool = False) -> None:
    record.limit = limit
    record.from_wildcard = from_wildcard


def _write_limits(ledgers: Ledgers, kind: str, limits: Limits) -> None:
    for path, by_name in limits.items():
        for name, limit in by_name.items():
            _set_limit(ledgers.path_in(kind, name, path)[-1], limit)


def _write_wildcards(ledgers: Ledgers, users: Limits) -> None:
    """Give each queue's limit for "*" to every known user who has no limit of their own there."""
    for path, by_name in sorted(users.items()):
        if ANYONE not in by_name:
            continue
        for user in ledgers.users:
            if user not in by_name or user == ANYONE:
                _set_limit(ledgers.path_in("user", user, path)[-1], by_name[ANYONE], from_wildcard=True)


def _paths_of_removed_limits(roots: dict[str, Record], old: Limits, new: Limits) -> Iterator[list[Record]]:
    """For each limit that has gone and whose record exists: the records from root down to that one."""
    for path, by_name in sorted(old.items()):
        for name in sorted(by_name):
            if name in roots and name not in new.get(path, ()):
                records = roots[name].existing(path)
                if records[-1].path == path:
                    yield records


def _wipe_group(ledgers: Ledgers, records: list[Record]) -> None:
    """Unbind the apps of the last record, and forget their usage. Upstream: Manager.resetGroupEarlierUsage.

    The records above forget all of their apps too: Quirk.REMOVED_GROUP_LIMIT_WIPES_ANCESTORS.
    """
    last = records[-1]
    for bound in ledgers.bindings.values():
        for app_id in last.apps & bound.keys():
            del bound[app_id]
    for record in [*records, *last.wipeable_descendants()]:
        record.wipe()


def _clear_and_cut(ledgers: Ledgers, records: list[Record]) -> None:
    """Clear the limit of the last record. If it has no apps, drop it and the unused records below it.

    Those may have limits that the new config still has: Quirk.REMOVED_LIMIT_CUTS_LOWER_LIMITS.
    """
    last = records[-1]
    _set_limit(last, None)
    if not last.apps:
        last.cut_below()
        if len(records) > 1 and not last.children:
            del records[-2].children[last.name]
    ledgers.drop_if_empty(records[0])


def _clear_removed_wildcards(ledgers: Ledgers, users: Limits) -> None:
    """Take the copies of a wildcard that has gone away from the users.

    Upstream passes over a queue that has limits for named users in both configs: Quirk.REMOVED_WILDCARD_STAYS.
    """
    named_in_both = _without_wildcards(ledgers.user_limits).keys() & _without_wildcards(users).keys()
    for path, by_name in sorted(ledgers.user_limits.items()):
        was_removed = ANYONE in by_name and ANYONE not in users.get(path, ())
        if not was_removed or path in named_in_both:
            continue
        for user in ledgers.users:
            record = ledgers.path_in("user", user, path)[-1]
            if record.from_wildcard:
                _set_limit(record, None)
