"""Changing a config from a program, with YuniKorn's validation."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from yksched.config.loading import NO_DEFAULT_PARTITION, config_from_data
from yksched.config.model import Config
from yksched.config.writing import amounts_to_data, config_to_data, normalised_data
from yksched.errors import InputError, Problem
from yksched.reading.document import Data
from yksched.reading.scalars import suggestion

_LISTS_OF_ENTRIES = ("partitions", "queues", "limits", "placementrules")


class ConfigEditor:
    """Collects changes to a copy of a config. `finish` validates them all together.

    Amounts are in the simulator's units: millicores and bytes. A resource that is not named keeps its amount.
    With `template=True` a change goes to the queue's child template, which is for its dynamic queues.
    For any other change, edit the dicts that `partition` and `queue` give.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        self._file = config.file or "config"
        self._data = config_to_data(config)

    def finish(self) -> Config:
        """The changed config. Raises InputError if YuniKorn would refuse it."""
        return config_from_data(self._data, self._file, self._config.rules)

    def partition(self) -> Data:
        """The data of the partition called default."""
        for partition in _entries(self._data, "partitions"):
            if _name(partition) in ("", "default"):
                return partition
        raise InputError(Problem(self._file, NO_DEFAULT_PARTITION))

    def queue(self, path: str) -> Data:
        """The data of the queue with this path, such as root.batch. Raises InputError if there is none."""
        children = [_explicit_root(self.partition())]
        for name in path.lower().split("."):
            by_name = {_name(child): child for child in children}
            if name not in by_name:
                raise InputError(Problem(self._file, f"the config has no queue {path}{suggestion(name, by_name)}"))
            queue = by_name[name]
            children = _entries(queue, "queues")
        return queue

    def set_maximum(self, path: str, amounts: Mapping[str, int], *, template: bool = False) -> None:
        resources = _section(self._settings(path, template), "resources")
        _section(resources, "max").update(amounts_to_data(amounts))

    def set_guarantee(self, path: str, amounts: Mapping[str, int], *, template: bool = False) -> None:
        resources = _section(self._settings(path, template), "resources")
        _section(resources, "guaranteed").update(amounts_to_data(amounts))

    def set_max_apps(self, path: str, max_apps: int, *, template: bool = False) -> None:
        self._settings(path, template)["maxapplications"] = max_apps

    def set_property(self, path: str, key: str, text: str, *, template: bool = False) -> None:
        _section(self._settings(path, template), "properties")[key] = text

    def set_limit(
        self, path: str, position: int, amounts: Mapping[str, int] | None = None, max_apps: int | None = None
    ) -> None:
        """Change the limit at this position of the queue's `limits`, for all the users and groups that it names."""
        limit = _entries(self.queue(path), "limits")[position]
        if amounts:
            _section(limit, "maxresources").update(amounts_to_data(amounts))
        if max_apps is not None:
            limit["maxapplications"] = max_apps

    def set_node_policy(self, policy: str) -> None:
        _section(self.partition(), "nodesortpolicy")["type"] = policy

    def _settings(self, path: str, template: bool) -> Data:
        queue = self.queue(path)
        return _section(queue, "childtemplate") if template else queue


def carry_over(before: Config, after: Config, later: Config) -> Config:
    """`later`, with each value that differs between `before` and `after` as it is in `after`.

    A change to a queue or a limit that `later` lacks is left out. Raises InputError if YuniKorn refuses the result.
    """
    data = config_to_data(later)
    with _explicit_roots(data):
        _merge_mapping(normalised_data(before), normalised_data(after), data)
    return config_from_data(data, later.file or "config", later.rules)


class LeftOut(NamedTuple):
    """A changed entry that a config lacks."""

    key: str  # That of its list: partitions, queues, limits or placementrules.
    entry: Data
    queue: str  # Its own path if it is a queue, or else that of the queue that it is in.


def left_out(before: Config, after: Config, later: Config) -> list[LeftOut]:
    """The changes that `carry_over` cannot make in `later`."""
    return list(_lacking(normalised_data(before), normalised_data(after), normalised_data(later), path=""))


def _lacking(old: Data, new: Data, target: Data, path: str) -> Iterator[LeftOut]:
    for key in _LISTS_OF_ENTRIES:
        olds, news, targets = (_by_identity(key, _entries(each, key)) for each in (old, new, target))
        for identity, entry in news.items():
            if entry == olds.get(identity):
                continue
            inner = f"{path}.{_name(entry)}".lstrip(".") if key == "queues" else path
            if identity in targets:
                yield from _lacking(olds.get(identity, {}), entry, targets[identity], inner)
            elif identity in olds:
                yield LeftOut(key, entry, inner)


def _merge_mapping(old: Data, new: Data, target: Data) -> None:
    for key in new | old:
        if old.get(key) == new.get(key):
            continue
        if key not in target and "queues" in target:  # A new setting goes above the children, where people look.
            target[key] = None
            target["queues"] = target.pop("queues")
        if key in _LISTS_OF_ENTRIES:
            target[key] = _merged_list(key, _entries(old, key), _entries(new, key), _entries(target, key))
        elif isinstance(new.get(key, old.get(key)), dict):
            _merge_mapping(old.get(key, {}), new.get(key, {}), _section(target, key))
        else:
            target[key] = new.get(key)
        if key not in new and not target[key]:
            del target[key]


def _merged_list(key: str, old_list: list[Data], new_list: list[Data], target_list: list[Data]) -> list[Data]:
    old, new, target = (_by_identity(key, entries) for entries in (old_list, new_list, target_list))
    order = [identity for identity in target if identity in new or identity not in old]
    position = 0
    for identity, entry in new.items():
        if identity in target:
            _merge_mapping(old.get(identity, {}), entry, target[identity])
            position = order.index(identity) + 1
        elif identity not in old:
            target[identity] = entry
            order.insert(position, identity)
            position += 1
    if list(old) != list(new) and set(order) == set(new):
        order = list(new)
    return [target[identity] for identity in order]


def _by_identity(key: str, entries: list[Data]) -> dict[Any, Data]:
    """A limit is known by whom it is for, and all else by its name. Placement rules may share one."""
    counts: Counter[Any] = Counter()
    found = {}
    for entry in entries:
        whom = tuple(tuple(map(str, entry.get(kind) or ())) for kind in ("users", "groups"))
        identity = whom if key == "limits" else _name(entry) or "default"
        counts[identity] += 1
        found[identity, counts[identity]] = entry
    return found


@contextmanager
def _explicit_roots(data: Data) -> Iterator[None]:
    """Gives each partition a root that holds its limits, and afterwards restores the form that it had if it can."""
    forms = []
    for partition in _entries(data, "partitions"):
        top = _entries(partition, "queues")
        own_root = top[0] if _is_root(top) else None
        forms.append((partition, own_root, bool(partition.get("limits")), bool(own_root and own_root.get("limits"))))
        _explicit_root(partition)
    yield
    for partition, own_root, partition_had_limits, root_had_limits in forms:
        (root,) = partition["queues"]
        if partition_had_limits and "limits" in root:
            partition["limits"] = root["limits"] if root_had_limits else root.pop("limits")
        if own_root is None and root.keys() == {"name", "queues"}:
            partition["queues"] = root["queues"]


def _explicit_root(partition: Data) -> Data:
    """A config may leave root out, and may put root's limits on the partition. This undoes both, and returns root."""
    top = _entries(partition, "queues")
    if not _is_root(top):
        top = partition["queues"] = [{"name": "root", "queues": top}]
    if partition.get("limits"):
        top[0]["limits"] = partition.pop("limits")
    return top[0]


def _is_root(queues: list[Data]) -> bool:
    return len(queues) == 1 and _name(queues[0]) == "root"


def _name(entry: Data) -> str:
    name = entry.get("name")
    return "" if name is None else str(name).lower()


def _entries(owner: Data, key: str) -> list[Data]:
    """The entries of a list, which may be absent or hold nulls."""
    return [entry for entry in owner.get(key) or [] if entry is not None]


def _section(owner: Data, key: str) -> Data:
    """The mapping under a key. It is added if it is not there."""
    section: Data = owner.get(key) or {}
    owner[key] = section
    return section
