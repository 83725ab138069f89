"""Changing a config from a program, with YuniKorn's validation."""

from collections.abc import Mapping

from yksched.config.loading import config_from_data
from yksched.config.model import Config
from yksched.config.writing import amounts_to_data, config_to_data
from yksched.errors import InputError, Problem
from yksched.reading.document import Data
from yksched.reading.fields import suggestion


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
        raise InputError(Problem(self._file, "the config has no partition called default, where pods run"))

    def queue(self, path: str) -> Data:
        """The data of the queue with this path, such as root.batch. Raises InputError if there is none."""
        children = [self._root()]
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
        if template:
            return _section(self.queue(path), "childtemplate")
        return self.queue(path)

    def _root(self) -> Data:
        """The data of the root queue.

        A config may leave root out, and may put root's limits on the partition.
        So this first changes the data: it adds root if it is missing, and moves those limits to it.
        """
        partition = self.partition()
        top = _entries(partition, "queues")
        if len(top) != 1 or _name(top[0]) != "root":
            top = partition["queues"] = [{"name": "root", "queues": top}]
        if partition.get("limits"):
            top[0]["limits"] = partition.pop("limits")
        return top[0]


def _name(entry: Data) -> str:
    if entry.get("name") is None:
        return ""
    return str(entry["name"]).lower()


def _entries(owner: Data, key: str) -> list[Data]:
    """The entries of a list, which may be absent or hold nulls."""
    return [entry for entry in owner.get(key) or [] if entry is not None]


def _section(owner: Data, key: str) -> Data:
    """The mapping under a key. It is added if it is not there."""
    section: Data = owner.get(key) or {}
    owner[key] = section
    return section
