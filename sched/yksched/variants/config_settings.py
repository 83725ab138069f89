"""The settings of a queue config that an override can name, such as `queues.root.ml.max.vcore`.

A path is resolved once, against all the configs of a run. Its setting can then be read or written in any of them.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from yksched.config.editing import ConfigEditor
from yksched.config.model import LimitConfig, Partition, QueueConfig, Settings
from yksched.config.properties import known_properties
from yksched.reading.scalars import one_of
from yksched.resources import Resource
from yksched.rules.releases import RELEASES
from yksched.units import config_quantity, quantity_text
from yksched.variants.values import resource_name, unknown, whole_number

_PARTITION_CHOICES = {"nodesortpolicy": ("fair", "binpacking"), "preemption.enabled": ("true", "false")}
CONFIG_ROOTS = ("queues", *_PARTITION_CHOICES)  # How the path of a setting of the config can begin.
_QUEUE_KEYS = ("max", "guaranteed", "maxapplications", "properties", "submitacl", "limits", "childtemplate")
# What Kubernetes allows as a resource, besides cpu and memory: its own few, and any name with a domain.
_KUBERNETES_RESOURCE = re.compile(r"ephemeral-storage|hugepages-\w+|[a-z0-9][a-z0-9.-]*/[A-Za-z0-9][\w.-]*", re.ASCII)
# Those of every release. YuniKorn ignores an unknown property or a bad value, but an override is refused for it.
_PROPERTIES = {name: each for rules in RELEASES.values() for name, each in known_properties(rules).items()}


class _PartitionSetting(NamedTuple):
    key: str  # One of `_PARTITION_CHOICES`.

    def parse(self, text: str) -> str:
        return one_of(*_PARTITION_CHOICES[self.key])(text)

    def missing_from(self, partition: Partition) -> str:
        return ""

    def read(self, partition: Partition) -> str | None:
        if self.key == "nodesortpolicy":
            return partition.node_policy or "fair"
        return str(partition.preemption).lower()

    def write(self, editor: ConfigEditor, partition: Partition, value: str) -> None:
        if self.key == "nodesortpolicy":
            editor.set_node_policy(value)
        else:
            data = editor.partition()
            data["preemption"] = (data.get("preemption") or {}) | {"enabled": value == "true"}


class _QueueSetting(NamedTuple):
    queue: str
    key: str  # max, guaranteed, maxapplications, properties or submitacl.
    name: str  # Of the resource or the property.
    in_template: bool

    def parse(self, text: str) -> Any:
        if self.key == "maxapplications":
            return whole_number(text)
        if self.key == "submitacl":
            return text
        if self.key == "properties":
            _PROPERTIES[self.name].parse(text)
            return text
        return config_quantity(self.name, text)

    def missing_from(self, partition: Partition) -> str:
        """What the partition would need in order to take this setting. Empty if it lacks nothing."""
        return "" if _find_queue(partition, self.queue) else f"queue {self.queue}"

    def read(self, partition: Partition) -> str | None:
        """The value as an override would give it. None if it is not set."""
        queue = _find_queue(partition, self.queue)
        assert queue is not None
        settings = (queue.template or Settings()) if self.in_template else queue.settings
        if self.key == "maxapplications":
            return str(settings.max_apps)
        if self.key == "submitacl":
            return queue.submit_acl
        if self.key == "properties":
            return settings.properties.get(self.name)
        return _amount_text(settings.maximum if self.key == "max" else settings.guarantee, self.name)

    def write(self, editor: ConfigEditor, partition: Partition, value: Any) -> None:
        if self.key == "maxapplications":
            editor.set_max_apps(self.queue, value, template=self.in_template)
        elif self.key == "submitacl":
            editor.queue(self.queue)["submitacl"] = value
        elif self.key == "properties":
            editor.set_property(self.queue, self.name, value, template=self.in_template)
        elif self.key == "max":
            editor.set_maximum(self.queue, {self.name: value}, template=self.in_template)
        else:
            editor.set_guarantee(self.queue, {self.name: value}, template=self.in_template)


class _LimitSetting(NamedTuple):
    queue: str
    kind: str  # "users" or "groups". With `who`, it finds the limit in any config, wherever it stands in the list.
    who: str
    resource: str | None  # None for maxapplications.

    def parse(self, text: str) -> int:
        return whole_number(text) if self.resource is None else config_quantity(self.resource, text)

    def missing_from(self, partition: Partition) -> str:
        return "" if self._find(partition) else f"limit for {self.who} in {self.queue}"

    def read(self, partition: Partition) -> str | None:
        _, limit = self._find(partition)[0]
        return str(limit.max_apps) if self.resource is None else _amount_text(limit.resources, self.resource)

    def write(self, editor: ConfigEditor, partition: Partition, value: int) -> None:
        position, _ = self._find(partition)[0]
        if self.resource is None:
            editor.set_limit(self.queue, position, max_apps=value)
        else:
            editor.set_limit(self.queue, position, {self.resource: value})

    def _find(self, partition: Partition) -> list[tuple[int, LimitConfig]]:
        queue = _find_queue(partition, self.queue)
        limits = queue.limits if queue else ()
        return [(position, limit) for position, limit in enumerate(limits) if self.who in getattr(limit, self.kind)]


ConfigSetting = _PartitionSetting | _QueueSetting | _LimitSetting


def is_config_path(path: str) -> bool:
    return path in _PARTITION_CHOICES or path.partition(".")[0] == "queues"


class ConfigPaths:
    """Resolves paths against some partitions. A queue or a limit need be in only one of them.

    `resources` are those that the nodes have. Without them, any name that Kubernetes allows is taken.
    """

    def __init__(self, partitions: Iterable[Partition], resources: Collection[str] | None = None) -> None:
        self._queues: dict[str, list[QueueConfig]] = defaultdict(list)
        self._resources = resources
        for partition in partitions:
            for path, queue in partition.root.walk():
                self._queues[path.lower()].append(queue)

    def setting(self, path: str) -> ConfigSetting:
        """Raises ValueError if the path names nothing."""
        if path in _PARTITION_CHOICES:
            return _PartitionSetting(path)
        queue, key_path = self._split(path.partition(".")[2])
        key, _, rest = key_path.partition(".")
        if key == "limits":
            return self._limit_setting(queue, rest)
        if key_path == "submitacl":
            return _QueueSetting(queue, key, name="", in_template=False)
        in_template = key == "childtemplate"
        if in_template:
            key, _, rest = rest.partition(".")
        if key == "resources":  # The file has this level, so people type it.
            key, _, rest = rest.partition(".")

        if key in ("max", "guaranteed"):
            return _QueueSetting(queue, key, self._resource(rest), in_template)
        if key == "properties" and rest not in _PROPERTIES:
            raise unknown("property", rest, _PROPERTIES)
        if key == "properties" or (key == "maxapplications" and not rest):
            return _QueueSetting(queue, key, rest, in_template)
        children = {child.name.lower() for each in self._queues[queue] for child in each.children}
        raise unknown(f"key or configured queue in {queue} called", key, [*_QUEUE_KEYS, *sorted(children)])

    def _split(self, path: str) -> tuple[str, str]:
        """The longest queue that begins the path, and the key after it. The last word is never taken for a queue."""
        first, *words = path.split(".")
        if first.lower() != "root":
            raise ValueError(f"the path of a queue begins with root; did you mean 'queues.root.{path}'?")
        queue = "root"
        while len(words) > 1 and f"{queue}.{words[0].lower()}" in self._queues:
            queue += f".{words.pop(0).lower()}"
        return queue, ".".join(words)

    def _limit_setting(self, queue: str, path: str) -> _LimitSetting:
        """`path` is, for example, `bob.maxresources.vcore`."""
        who, has_resource, resource = path.partition(".maxresources.")
        if not has_resource:
            who = path.removesuffix(".maxapplications")
        if who == path:
            raise ValueError("the path of a limit ends in maxapplications, or in maxresources and a resource")
        holders = _limit_holders(self._queues[queue])
        if who not in holders:
            raise unknown(f"limit in {queue} for", who, holders)
        return _LimitSetting(queue, *holders[who], self._resource(resource) if has_resource else None)

    def _resource(self, name: str) -> str:
        if self._resources is None and _KUBERNETES_RESOURCE.fullmatch(name):
            return name
        known = set(self._resources or ())
        for versions in self._queues.values():
            known.update(*map(_resources_named_in, versions))
        return resource_name(name, known)


def _limit_holders(versions: Sequence[QueueConfig]) -> dict[str, tuple[str, str]]:
    """A user or group of each limit of a queue, by every word that can name the limit: those, and its position."""
    holders: dict[str, tuple[str, str]] = {}
    for queue in versions:
        for position, limit in enumerate(queue.limits):
            named = [("users", user) for user in limit.users] + [("groups", group) for group in limit.groups]
            for kind, who in named:
                holders.setdefault(who, (kind, who))
                holders.setdefault(str(position), (kind, who))
    return holders


def _resources_named_in(queue: QueueConfig) -> set[str]:
    tables = [limit.resources for limit in queue.limits]
    for settings in (queue.settings, queue.template or Settings()):
        tables += [settings.maximum, settings.guarantee]
    return {name for table in tables for name in table or ()}


def _find_queue(partition: Partition, path: str) -> QueueConfig | None:
    return next((queue for written, queue in partition.root.walk() if written.lower() == path), None)


def _amount_text(amounts: Resource | None, name: str) -> str | None:
    return quantity_text(name, amounts[name]) if amounts and name in amounts else None
