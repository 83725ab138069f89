"""Writing a config's limits into the ledgers, and clearing those that have gone. Upstream: Manager.UpdateConfig.

A wildcard is a limit for the user "*". Each user without a limit of their own in that queue gets a copy of it.
"""

from collections.abc import Iterator

from yksched.config.model import ANYONE, QueueConfig
from yksched.scheduler.state.ledgers import Ledgers, Limit, Limits, Record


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


def _write_wildcards(ledgers: Ledgers, users: Limits) -> None:
    """Give each queue's limit for "*" to every known user who has no limit of their own there."""
    for path, by_name in sorted(users.items()):
        if ANYONE not in by_name:
            continue
        for user in ledgers.users:
            if user not in by_name or user == ANYONE:
                ledgers.records_to("user", user, path)[-1].set_limit(by_name[ANYONE], from_wildcard=True)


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


def _clear_removed_wildcards(ledgers: Ledgers, users: Limits) -> None:
    """Clear the users' copies of each wildcard that has gone.

    Upstream passes over a queue that has limits for named users in both configs: Quirk.REMOVED_WILDCARD_STAYS.
    """
    named_in_both = _without_wildcards(ledgers.user_limits).keys() & _without_wildcards(users).keys()
    for path, by_name in sorted(ledgers.user_limits.items()):
        was_removed = ANYONE in by_name and ANYONE not in users.get(path, ())
        if not was_removed or path in named_in_both:
            continue
        for user in ledgers.users:
            record = ledgers.records_to("user", user, path)[-1]
            if record.from_wildcard:
                record.set_limit(None)
