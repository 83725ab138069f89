"""Splits the difference between two configs into single settings, each of which can be changed or put into words."""

from collections.abc import Iterator, Mapping
from typing import Any

from attrs import evolve, frozen

from yksched.config.model import Config, LimitConfig, Partition, QueueConfig, RuleConfig, Settings
from ykui.wording.text import amounts, plural

# For each setting: its key in a config file, and the attributes that lead to it from a `Partition` or a `QueueConfig`.
_PARTITION_SETTINGS = {
    "placementrules": ("rules",),
    "preemption.enabled": ("preemption",),
    "preemption.quotapreemptionenabled": ("quota_preemption",),
    "nodesortpolicy.type": ("node_policy",),
    "nodesortpolicy.resourceweights": ("weights",),
}
_QUEUE_SETTINGS = {
    "parent": ("parent",),
    "resources.max": ("settings", "maximum"),
    "resources.guaranteed": ("settings", "guarantee"),
    "maxapplications": ("settings", "max_apps"),
    "submitacl": ("submit_acl",),
    "adminacl": ("admin_acl",),
    "limits": ("limits",),
    "childtemplate": ("template",),
}
QUOTA_KEYS = ("resources.max", "maxapplications", "limits", "childtemplate")
WHOLE_QUEUE = "queue"  # In place of a key: the queue itself is added or removed.

# The steps from a partition to one value. A step is an attribute, the name of a child queue, or a property's key.
# An example is ("root", "children", "batch", "settings", "maximum").
Route = tuple[str, ...]


@frozen
class SettingChange:
    """One setting that differs. A value of None means that it is not there."""

    queue: str | None  # None for a setting of the partition.
    key: str  # As in a config file, such as "resources.max", or else WHOLE_QUEUE.
    before: Any
    after: Any
    route: Route


def changed_settings(before: Config, after: Config) -> list[SettingChange]:
    """What differs in the partition `default`, where all pods run."""
    old, new = _default_partition(before), _default_partition(after)
    changes = list(_changed_fields(old, new, _PARTITION_SETTINGS, queue=None, route=()))
    changes += _changes_in_queue(old.root, new.root, "root", ("root",))
    return changes


def changed_partitions(before: Config, after: Config) -> list[str]:
    """The names of the other partitions that differ."""
    old = {partition.name: partition for partition in before.partitions}
    new = {partition.name: partition for partition in after.partitions}
    names = (old.keys() | new.keys()) - {"default"}
    return sorted(name for name in names if old.get(name) != new.get(name))


def with_setting(config: Config, route: Route, value: Any) -> Config:
    """A copy of the config with one value replaced. The copy has only the partition `default`."""
    partition = _replaced(_default_partition(config), route, value)
    return evolve(config, partitions=(partition,))


def _default_partition(config: Config) -> Partition:
    assert config.default is not None, "a scenario cannot be loaded without it"
    return config.default


def _changed_fields(
    old: object, new: object, settings: Mapping[str, Route], queue: str | None, route: Route
) -> Iterator[SettingChange]:
    for key, fields in settings.items():
        before, after = old, new
        for name in fields:
            before, after = getattr(before, name), getattr(after, name)
        if before != after:
            yield SettingChange(queue, key, before, after, (*route, *fields))


def _changes_in_queue(old: QueueConfig, new: QueueConfig, path: str, route: Route) -> Iterator[SettingChange]:
    yield from _changed_fields(old, new, _QUEUE_SETTINGS, path, route)

    for name in sorted({*old.settings.properties, *new.settings.properties}):
        before, after = old.settings.properties.get(name), new.settings.properties.get(name)
        if before != after:
            yield SettingChange(path, f"properties.{name}", before, after, (*route, "settings", "properties", name))

    old_children, new_children = _by_name(old.children), _by_name(new.children)
    for name in old_children | new_children:
        child_path = f"{path}.{name}"
        child_route = (*route, "children", name)
        if name in old_children and name in new_children:
            yield from _changes_in_queue(old_children[name], new_children[name], child_path, child_route)
        else:
            yield SettingChange(child_path, WHOLE_QUEUE, old_children.get(name), new_children.get(name), child_route)


def _by_name(queues: tuple[QueueConfig, ...]) -> dict[str, QueueConfig]:
    return {queue.name.lower(): queue for queue in queues}


def _replaced(holder: Any, route: Route, value: Any) -> Any:
    """A copy of a part of a config, with `value` at the end of the route. None removes a queue or a property."""
    if not route:
        return value
    step, rest = route[0], route[1:]
    if isinstance(holder, tuple):  # The children of a queue.
        return tuple(_replaced(_by_name(holder), route, value).values())
    if isinstance(holder, dict):
        entries = holder | {step: _replaced(holder.get(step), rest, value)}
        return {key: entry for key, entry in entries.items() if entry is not None}
    return evolve(holder, **{step: _replaced(getattr(holder, step), rest, value)})


def values_of(change: SettingChange) -> tuple[str, str]:
    """The setting before and after, in words."""
    before, after = change.before, change.after
    if change.key == "limits":
        # A queue can have many limits, so only those that differ are shown.
        removed = tuple(limit for limit in before if limit not in after)
        added = tuple(limit for limit in after if limit not in before)
        if removed or added:
            before, after = removed, added
    return _value(change.key, before), _value(change.key, after)


def change_text(change: SettingChange) -> str:
    """Such as "root.a resources.max: vcore 4 → vcore 2"."""
    before, after = values_of(change)
    if change.key == WHOLE_QUEUE and change.before is None:
        return f"{change.queue} is added: {after}"
    if change.key == WHOLE_QUEUE:
        return f"{change.queue} is removed"
    if change.queue is None:
        return f"{change.key}: {before} → {after}"
    return f"{change.queue} {change.key}: {before} → {after}"


def _value(key: str, value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if not value:
        return "not set"
    if key.startswith("resources."):
        return amounts(value)
    match value:
        case str():
            return f"'{value}'"  # The spaces in an ACL matter.
        case tuple():
            return "; ".join(_value(key, item) for item in value)
        case Mapping():
            return ", ".join(f"{name} {item}" for name, item in value.items())
        case RuleConfig():
            return _rule(value)
        case LimitConfig():
            return _limit(value)
        case Settings():
            return _settings(value)
        case QueueConfig():
            return _queue(value)
    return str(value)


def _rule(rule: RuleConfig) -> str:
    """Such as "tag namespace (create, under fixed root.teams)"."""
    details = []
    if rule.create:
        details.append("create")
    names = [*rule.filter.users, *(f"group {group}" for group in rule.filter.groups)]
    if names or rule.filter.type:
        details.append(f"{rule.filter.type or 'allow'} {' '.join(names) or 'all'}")
    if rule.parent:
        details.append(f"under {_rule(rule.parent)}")
    text = f"{rule.name} {rule.value}".strip()
    return f"{text} ({', '.join(details)})" if details else text


def _limit(limit: LimitConfig) -> str:
    """Such as "user bob at most vcore 4"."""
    names = [f"user {user}" for user in limit.users] + [f"group {group}" for group in limit.groups]
    bounds = []
    if limit.resources:
        bounds.append(amounts(limit.resources))
    if limit.max_apps:
        bounds.append(plural(limit.max_apps, "app"))
    return f"{', '.join(names)} at most {' and '.join(bounds)}"


def _settings(settings: Settings) -> str:
    """The settings of a queue, or of the template from which its dynamic children are made."""
    parts = []
    if settings.maximum:
        parts.append(f"max {amounts(settings.maximum)}")
    if settings.guarantee:
        parts.append(f"guaranteed {amounts(settings.guarantee)}")
    if settings.max_apps:
        parts.append(f"maxapplications {settings.max_apps}")
    parts += [f"{name} {value}" for name, value in settings.properties.items()]
    return "; ".join(parts) or "no maximum or guarantee"


def _queue(queue: QueueConfig) -> str:
    text = _settings(queue.settings)
    return f"{text}; {plural(len(queue.children), 'child queue')}" if queue.children else text
