"""A config as plain data and as YAML, in the form of YuniKorn's queues.yaml."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from yksched.config.model import Config, ConfigSource, LimitConfig, Partition, QueueConfig, RuleConfig, Settings
from yksched.config.syntax import flag, number
from yksched.errors import InputError, Problem
from yksched.reading.document import Data, Value, number_or_text, without_empty
from yksched.reading.yaml_writing import yaml_text
from yksched.units import quantity_text

# In the mappings under these keys, the user chooses the names, and YuniKorn reads every value as text.
TEXT_TABLES = ("max", "guaranteed", "maxresources", "properties")
_FLAGS = ("parent", "create", "enabled", "quotapreemptionenabled")
_FIRST_RESOURCES = ("vcore", "memory")


def config_to_data(config: Config) -> Data:
    """A fresh copy, which the caller may change. A config that was read keeps its keys and their order."""
    if config.source is not None and config.source.document is not None:
        data: Data = source_to_data(config.source)
        return data
    return normalised_data(config)


def normalised_data(config: Config) -> Data:
    """The same for any two configs that mean the same, however each was written."""
    return {"partitions": [_partition(partition) for partition in config.partitions]}


def config_to_yaml(config: Config) -> str:
    return yaml_text(config_to_data(config))


def amounts_to_data(amounts: Mapping[str, int]) -> Data:
    """Amounts as exact quantities, such as {"vcore": "500m", "memory": "4Gi"}."""
    return dict(_written_amounts(tuple(amounts.items())))


@lru_cache(maxsize=1024)
def _written_amounts(pairs: tuple[tuple[str, int], ...]) -> Data:
    amounts = dict(pairs)
    first = [name for name in _FIRST_RESOURCES if name in amounts]
    others = sorted(name for name in amounts if name not in _FIRST_RESOURCES)
    return {name: number_or_text(quantity_text(name, amounts[name])) for name in first + others}


def source_to_data(source: ConfigSource) -> Any:
    """A config as plain data. YuniKorn accepts the data if, and only if, it accepts the source.

    Raises InputError if the source has a fault that plain data cannot hold, such as a key that is given twice.
    """
    if source.errors:
        raise InputError(Problem(source.file, "its config cannot be written as data, for these faults"), *source.errors)
    if source.document is None:
        return {}
    for value in source.document.walk():
        for repeat in value.repeats:
            cause = f"cannot be written as data, because the key '{repeat.key}' is given twice"
            raise InputError(Problem(source.file, cause, repeat.line))
    return _written(source.document, key="", table="")


def _written(value: Value, key: str, table: str) -> Any:
    """A YAML value as plain data. `key` is the key that holds it, and `table` is the key one level above that."""
    if isinstance(value.data, dict):
        return {name: _written(inner, name, key) for name, inner in value.data.items()}
    if isinstance(value.data, list):
        return [_written(item, "", "") for item in value.data]
    if value.data is None or value.style:
        return value.data
    return _unquoted(value.data, key, table)


def _unquoted(text: str, key: str, table: str) -> Any:
    """The data for a value that was written without quotes.

    A flag or a number must not become a string. It would then be written in quotes, which YuniKorn refuses.
    """
    try:
        if table == "resourceweights" or (key == "maxapplications" and table not in TEXT_TABLES):
            return number(text)
        if key in _FLAGS and table not in TEXT_TABLES:
            return flag(text)
    except ValueError:
        pass  # The value is not valid. It is written as it was, so that reading it again gives the same problem.
    # All other values keep their exact text: 12 is written as the number 12, but 010 and true stay strings.
    return number_or_text(text)


def _partition(partition: Partition) -> Data:
    preemption = {}
    if not partition.preemption:
        preemption["enabled"] = False
    if partition.quota_preemption:
        preemption["quotapreemptionenabled"] = True
    node_policy = {"type": partition.node_policy, "resourceweights": dict(partition.weights)}
    data = {
        "name": partition.name,
        "preemption": preemption,
        "nodesortpolicy": without_empty(node_policy),
        "placementrules": [_rule(rule) for rule in partition.rules],
        "queues": [_queue(partition.root)],
    }
    return without_empty(data)


def _queue(queue: QueueConfig) -> Data:
    data = {
        "name": queue.name,
        "parent": queue.parent or None,
        "submitacl": queue.submit_acl,
        "adminacl": queue.admin_acl,
        **_settings(queue.settings),
        "childtemplate": _settings(queue.template or Settings()),
        "limits": [_limit(limit) for limit in queue.limits],
        "queues": [_queue(child) for child in queue.children],
    }
    return without_empty(data)


def _settings(settings: Settings) -> Data:
    resources = {}
    if settings.guarantee is not None:
        resources["guaranteed"] = amounts_to_data(settings.guarantee)
    if settings.maximum is not None:
        resources["max"] = amounts_to_data(settings.maximum)
    data = {
        "resources": resources,
        "maxapplications": settings.max_apps or None,
        "properties": dict(settings.properties),
    }
    return without_empty(data)


def _limit(limit: LimitConfig) -> Data:
    data = {
        "limit": limit.label,
        "users": list(limit.users),
        "groups": list(limit.groups),
        "maxresources": amounts_to_data(limit.resources or {}),
        "maxapplications": limit.max_apps or None,
    }
    return without_empty(data)


def _rule(rule: RuleConfig) -> Data:
    who = {"type": rule.filter.type, "users": list(rule.filter.users), "groups": list(rule.filter.groups)}
    data = {"name": rule.name, "value": rule.value, "create": rule.create or None, "filter": without_empty(who)}
    if rule.parent is not None:
        data["parent"] = _rule(rule.parent)
    return without_empty(data)
