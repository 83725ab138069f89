"""What each user and group has been charged, and the limits in force."""

from __future__ import annotations

from itertools import accumulate, pairwise

from attrs import define, field

from yksched.config.model import ANYONE
from yksched.resources import Resource, add_to, release_from
from yksched.rules.quirks import Quirk, quirk
from yksched.scheduler.limits.accounts import Account
from yksched.scheduler.limits.records import Limit, Record
from yksched.scheduler.state.apps import App

# By queue path as written, then by name in the order of the config.
Limits = dict[str, dict[str, Limit]]


@define(eq=False, getstate_setstate=False)
class Ledgers:
    cache: bool
    users: dict[str, Record] = field(factory=dict)
    groups: dict[str, Record] = field(factory=dict)
    bindings: dict[str, dict[str, str | None]] = field(factory=dict)  # By user, then app: its group, if any.
    user_limits: Limits = field(factory=dict)
    group_limits: Limits = field(factory=dict)

    # Three counters that only go up, by which what is remembered knows that it is stale.
    structure: int = 0  # Records, limits or bindings have gone or been replaced.
    charges: int = 0  # Any usage has changed.
    relief: int = 0  # Anything has happened that could let a refused ask through.
    _accounts: dict[tuple[str, str | None, str], Account] = field(factory=dict)

    def account(self, app: App) -> Account:
        """Binds the app if it is unbound, and creates the records missing on its path."""
        account = app.account
        if account is None or account.structure != self.structure or not self.cache:
            group = self._bind(app)
            key = app.user, group, app.queue.path
            account = self._accounts.get(key) if self.cache else None
            if account is None:
                account = self._accounts[key] = Account(self._records(app, group, keep=True), self.structure)
            app.account = account
        return account

    def preview(self, app: App) -> Account:
        """What `account` would give, with nothing bound or created."""
        bound = self.bindings.get(app.user, {})
        group = bound[app.id] if app.id in bound else self._group_for(app)
        return Account(self._records(app, group, keep=False), self.structure)

    def charge(self, app: App, request: Resource) -> None:
        self.charges += 1
        for record in self.account(app).records:
            if record.usage is None:
                record.usage = {}
            add_to(record.usage, request)
            record.apps.add(app.id)

    @quirk(Quirk.PLACEHOLDERS_STAY_CHARGED_TO_GROUP)
    def refund(self, app: App, request: Resource, *, give_slot_back: bool) -> None:
        self.charges += 1
        self.relief += 1
        if app.user not in self.users:
            return
        bound = self.bindings.get(app.user, {})
        group = bound.get(app.id)
        if give_slot_back:
            bound.pop(app.id, None)
            app.account = None
        for root in (self.users[app.user], self.groups.get(group) if group else None):
            if root:
                self._subtract(root, app, request, give_slot_back)

    def path_in(self, kind: str, owner: str, path: str, *, keep: bool = True) -> list[Record]:
        """The owner's records from root to `path`. Those that are missing are made, and stored if `keep`."""
        siblings = self.users if kind == "user" else self.groups
        records = []
        names = path.split(".")
        for key, prefix in zip([owner, *names[1:]], accumulate(names, "{}.{}".format), strict=True):
            record = siblings.get(key)
            if record is None:
                limit = self.user_limits.get(prefix, {}).get(ANYONE) if kind == "user" else None
                record = Record(kind, owner, prefix, limit, wild=limit is not None)
                if keep:
                    siblings[key] = record
            records.append(record)
            siblings = record.children
        return records

    def drop_if_empty(self, root: Record) -> None:
        if root.droppable:
            del (self.users if root.kind == "user" else self.groups)[root.owner]
            if root.kind == "user":
                self.bindings.pop(root.owner, None)
            self.restructure()

    def restructure(self) -> None:
        self.structure += 1
        self.relief += 1
        self._accounts.clear()

    def _bind(self, app: App) -> str | None:
        bound = self.bindings.setdefault(app.user, {})
        if app.id not in bound:
            group = bound[app.id] = self._group_for(app)
            if group is not None and group not in self.groups:
                self.path_in("group", group, "root")
                self.restructure()  # Apps bound to it earlier are charged again from now on.
        return bound[app.id]

    def _group_for(self, app: App) -> str | None:
        for queue in app.queue.lineage:
            for group in self.group_limits.get(queue.path, ()):
                if group == ANYONE or group in app.groups:
                    return group
        return None

    def _records(self, app: App, group: str | None, *, keep: bool) -> list[Record]:
        records = self.path_in("user", app.user, app.queue.path, keep=keep)
        if group is not None and group in self.groups:
            records += self.path_in("group", group, app.queue.path, keep=keep)
        return records

    def _subtract(self, root: Record, app: App, request: Resource, give_slot_back: bool) -> None:
        records = root.existing(app.queue.path)
        if len(records) < len(app.queue.lineage):
            records.pop()  # Upstream gives up at the deepest record that there is.
        for record in records:
            if record.usage is not None:
                release_from(record.usage, request)
            if give_slot_back:
                record.apps.discard(app.id)
        for child, parent in pairwise(reversed(records)):
            if child.droppable:
                del parent.children[child.path.rpartition(".")[2]]
                self.restructure()
        if records:
            self.drop_if_empty(root)
