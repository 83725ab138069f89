"""Writing a config's limits into the ledgers, and clearing those that have gone."""

from collections.abc import Iterator

from yksched.config.model import ANYONE, QueueConfig
from yksched.rules.quirks import Quirk, quirk
from yksched.scheduler.limits.ledgers import Ledgers, Limits
from yksched.scheduler.limits.records import Limit, Record


def load_limits(ledgers: Ledgers, root: QueueConfig) -> None:
    """Until the last step, a new record still copies its wildcard from the old config."""
    users, groups = _limits_of(root)
    for kind, limits in (("user", users), ("group", groups)):
        for path, by_name in limits.items():
            for name, limit in by_name.items():
                if (kind, name) != ("user", ANYONE):
                    _write(ledgers.path_in(kind, name, path)[-1], limit, wild=False)
    for records in _gone(ledgers.groups, ledgers.group_limits, groups):
        _wipe_group(ledgers, records)
        _clear_and_cut(ledgers, records)
    for records in _gone(ledgers.users, _named(ledgers.user_limits), users):
        _clear_and_cut(ledgers, records)
    _clear_wildcards(ledgers, users)
    for path, by_name in sorted(users.items()):
        for user in ledgers.users if ANYONE in by_name else ():
            if user not in by_name or user == ANYONE:
                _write(ledgers.path_in("user", user, path)[-1], by_name[ANYONE], wild=True)
    ledgers.user_limits, ledgers.group_limits = users, groups
    ledgers.restructure()


@quirk(Quirk.LIMITS_ON_CAPITALISED_QUEUES)
def _limits_of(root: QueueConfig) -> tuple[Limits, Limits]:
    users: Limits = {}
    groups: Limits = {}
    for path, queue in root.walk():
        for written in queue.limits:
            for limits, names in ((users, written.users), (groups, written.groups)):
                for name in names:
                    limits.setdefault(path, {})[name] = Limit(written.resources, written.max_apps)
    return users, groups


def _named(users: Limits) -> Limits:
    """Without the wildcards, and without the queues that have nothing else."""
    named = {path: {name: each for name, each in by_name.items() if name != ANYONE} for path, by_name in users.items()}
    return {path: by_name for path, by_name in named.items() if by_name}


def _write(record: Record, limit: Limit | None, *, wild: bool) -> None:
    record.limit, record.wild = limit, wild


def _gone(roots: dict[str, Record], old: Limits, new: Limits) -> Iterator[list[Record]]:
    """For each limit that has gone and whose record exists, the records from root down to it."""
    for path, by_name in sorted(old.items()):
        for name in sorted(by_name):
            if name in roots and name not in new.get(path, ()):
                records = roots[name].existing(path)
                if records[-1].path == path:
                    yield records


@quirk(Quirk.REMOVED_GROUP_LIMIT_WIPES_ANCESTORS)
def _wipe_group(ledgers: Ledgers, records: list[Record]) -> None:
    for bound in ledgers.bindings.values():
        for app_id in records[-1].apps & bound.keys():
            del bound[app_id]
    for record in [*records, *records[-1].wipeable_descendants()]:
        record.wipe()


@quirk(Quirk.REMOVED_LIMIT_CUTS_LOWER_LIMITS)
def _clear_and_cut(ledgers: Ledgers, records: list[Record]) -> None:
    record = records[-1]
    _write(record, None, wild=False)
    if not record.apps:
        record.cut_below()
        if len(records) > 1 and not record.children:
            del records[-2].children[record.path.rpartition(".")[2]]
    ledgers.drop_if_empty(records[0])


@quirk(Quirk.REMOVED_WILDCARD_STAYS)
def _clear_wildcards(ledgers: Ledgers, users: Limits) -> None:
    named_in_both = _named(ledgers.user_limits).keys() & _named(users).keys()
    for path, by_name in sorted(ledgers.user_limits.items()):
        if ANYONE in by_name and ANYONE not in users.get(path, ()) and path not in named_in_both:
            for user in ledgers.users:
                record = ledgers.path_in("user", user, path)[-1]
                if record.wild:
                    _write(record, None, wild=False)
