"""Writing a config's limits into the ledgers, and clearing those that have gone. Upstream: Manager.UpdateConfig.

A wildcard is a limit for the user "*". Each user without a limit of their own in that queue gets a copy of it.
That is a record for each user in each queue, so the copies can be deferred: a new record takes its queue's wildcard
anyway. Only where a reload removes a limit does it matter which records exist, so there they are made first.
"""

from collections.abc import Collection, Iterator

from yksched.config.model import ANYONE, QueueConfig
from yksched.scheduler.state.ledgers import Ledgers, Limit, Limits, Record


def load_limits(ledgers: Ledgers, root: QueueConfig, *, defer: bool) -> None:
    """Put the limits of this queue tree in force. The steps are in YuniKorn's order.

    Until they are done, a new record copies its wildcard from the old config.
    """
    users, groups = _limits_of(root)
    old_named = _without_wildcards(ledgers.user_limits)
    losers = {name for path, by_name in old_named.items() for name in by_name if name not in users.get(path, ())}
    removed = {path for path in _wildcard_paths(ledgers.user_limits) if ANYONE not in users.get(path, ())}
    _make_deferred_copies(ledgers, losers, removed)
    _write_limits(ledgers, "user", _without_wildcards(users))
    _write_limits(ledgers, "group", groups)
    for records in _paths_of_removed_limits(ledgers.groups, ledgers.group_limits, groups):
        _wipe_group(ledgers, records)
        _clear_and_cut(ledgers, records)
    for records in _paths_of_removed_limits(ledgers.users, old_named, users):
        _clear_and_cut(ledgers, records)
    # Upstream passes over a queue that has limits for named users in both configs: Quirk.REMOVED_WILDCARD_STAYS.
    _clear_wildcards(ledgers, removed - (old_named.keys() & _without_wildcards(users).keys()))
    if defer:
        _defer_wildcards(ledgers, users, losers, removed)
    else:
        _write_wildcards(ledgers, users, _wildcard_paths(users), ledgers.users)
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
    """Queues that are left with no limit are left out."""
    named: Limits = {}
    for path, by_name in users.items():
        for name, limit in by_name.items():
            if name != ANYONE:
                named.setdefault(path, {})[name] = limit
    return named


def _write_limits(ledgers: Ledgers, kind: str, limits: Limits) -> None:
    for path, by_name in limits.items():
        for name, limit in by_name.items():
            ledgers.records_to(kind, name, path)[-1].set_limit(limit)


def _wildcard_paths(users: Limits) -> list[str]:
    return sorted(path for path, by_name in users.items() if ANYONE in by_name)


def _paths_above(path: str) -> list[str]:
    return [path[:index] for index, character in enumerate(path) if character == "."]


def _gets_copy(user: str, by_name: dict[str, Limit]) -> bool:
    return ANYONE in by_name and (user not in by_name or user == ANYONE)


def _write_wildcards(ledgers: Ledgers, users: Limits, paths: Collection[str], names: Collection[str]) -> None:
    """Give the limit for "*" of each of these queues to each of these users who has no limit of their own there."""
    for path in paths:
        for user in names:
            if _gets_copy(user, users[path]):
                ledgers.records_to("user", user, path)[-1].set_limit(users[path][ANYONE], from_wildcard=True)


def _defer_wildcards(ledgers: Ledgers, users: Limits, losers: set[str], removed: set[str]) -> None:
    """Write the wildcards into the records that exist, and into those that would differ if they were made later.

    Those are of the `losers`, who have lost a limit and perhaps records, and those below a `removed` wildcard.
    """
    paths = _wildcard_paths(users)
    below_removed = [path for path in paths if not removed.isdisjoint(_paths_above(path))]
    _write_wildcards(ledgers, users, below_removed, ledgers.users)
    _write_wildcards(ledgers, users, paths, losers & ledgers.users.keys())
    records = list(ledgers.users.values())
    while records:
        record = records.pop()
        records += record.children.values()
        if record.path in users and _gets_copy(record.owner, users[record.path]):
            record.set_limit(users[record.path][ANYONE], from_wildcard=True)
    ledgers.with_deferred_copies = ledgers.users.keys() - losers
    ledgers.above_wildcards = {above for path in paths for above in _paths_above(path)}


def _make_deferred_copies(ledgers: Ledgers, losers: set[str], removed: set[str]) -> None:
    """Before a reload: all copies of the users who lose a limit, and all copies of the wildcards that are removed."""
    old, deferred = ledgers.user_limits, ledgers.with_deferred_copies
    _write_wildcards(ledgers, old, _wildcard_paths(old), deferred & losers)
    _write_wildcards(ledgers, old, removed, deferred)
    ledgers.with_deferred_copies = set()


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
    last.set_limit(None)
    if not last.apps:
        last.cut_below()
        if len(records) > 1 and not last.children:
            del records[-2].children[last.name]
    ledgers.drop_if_empty(records[0])


def _clear_wildcards(ledgers: Ledgers, paths: set[str]) -> None:
    """Clear the users' copies of the wildcards of these queues."""
    for path in sorted(paths):
        for user in ledgers.users:
            record = ledgers.records_to("user", user, path)[-1]
            if record.from_wildcard:
                record.set_limit(None)
