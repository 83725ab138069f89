"""A scenario's apps, gangs and pod groups as plain data. A key that has its default value is left out.

`scenario_to_data` calls this for each app. `without_empty` drops the keys whose value is None or empty.
"""

from typing import Any

from yksched.config.writing import amounts_to_data
from yksched.constraints import Requirement, Toleration
from yksched.reading.plain import Data, without_empty
from yksched.scenario.apps import DEFAULT_GANG_TIMEOUT, DEFAULT_USER, AppGroup, Gang, NodePerPod, PodGroup
from yksched.units import duration_text


def app_to_data(app: AppGroup) -> Data:
    data = {
        "id": app.id,
        "count": app.count,
        "at": time_unless(app.at, 0),
        "every": time_unless(app.every, 0),
        "queue": app.queue,
        "pinned": unless(app.pinned, False),
        "started": unless(app.started, False),
        "age": time_unless(app.age, 0),
        "user": unless(app.user, DEFAULT_USER),
        "groups": list(app.groups),
        "tags": dict(app.tags),
        "gang": _gang(app.gang),
        "pods": [_pods(group) for group in app.pods],
    }
    return without_empty(data)


def time_unless(ms: int | None, default: int | None) -> str | None:
    """The text of a time, or None if it is the default."""
    if ms is None or ms == default:
        return None
    return duration_text(ms)


def unless(value: Any, default: Any) -> Any:
    """The value, or None if it is the default."""
    if value == default:
        return None
    return value


def _gang(gang: Gang | None) -> Data | None:
    if gang is None:
        return None
    data = {
        "style": "hard" if gang.hard else "soft",
        "timeout": time_unless(gang.timeout, DEFAULT_GANG_TIMEOUT),
        "task_groups": [_task_group(group) for group in gang.task_groups],
    }
    return without_empty(data)


def _task_group(group: PodGroup) -> Data:
    return {"name": group.task_group, "members": group.count} | _common_keys(group)


def _pods(group: PodGroup) -> Data:
    """A group has either one `delay` and `duration` for all pods, or `delays` and `durations` with one for each pod."""
    data = {
        "name": group.name,
        "count": unless(group.count, 1),
        "task_group": group.task_group,
        "after": group.after,
        "delay": _times(group.delays) or time_unless(group.delay, 0),
        "duration": _times(group.durations) or time_unless(group.duration, None),
        "until": group.until,
        "grace": time_unless(group.grace, None),
        "restart": unless(group.restart, False),
        "originator": unless(group.originator, False),
        "has_preempted": unless(group.has_preempted, False),
        "required_node": group.required_node,
    }
    return without_empty(data) | _common_keys(group)


def _common_keys(group: PodGroup) -> Data:
    """The keys that both a pod group and a task group can have."""
    constraints = group.constraints
    data = {
        "resources": amounts_to_data(group.resources),
        "priority": unless(group.priority, 0),
        "preemptible": unless(group.preemptible, True),
        "may_preempt": unless(group.may_preempt, True),
        "max_per_node": unless(group.max_per_node, 0),
        "node_selector": dict(constraints.selector),
        "node_affinity": [_term(term) for term in constraints.affinity],
        "tolerations": [_toleration(toleration) for toleration in constraints.tolerations],
        "names": list(group.names),
        "age": _ages(group.ages),
        "running_on": _node_per_pod(group.running_on, group.count),
        "reserved_on": _node_per_pod(group.reserved_on, group.count),
    }
    return without_empty(data)


def _times(times: tuple[int | None, ...]) -> list[str | None]:
    return [time_unless(ms, None) for ms in times]


def _ages(ages: tuple[int, ...]) -> str | list[str | None]:
    """One text if all pods have the same age, or else a list with the age of each."""
    if len(ages) == 1:
        return duration_text(ages[0])
    return _times(ages)


def _node_per_pod(placed: NodePerPod, count: int) -> str | list[str | None]:
    """One name if all `count` pods have the same node. Otherwise a list, with a name for each pod that has a node."""
    if placed.pods == count and len(placed.nodes) == 1:
        return placed.nodes[0]
    return [placed.of(number) for number in range(placed.pods)]


def _term(term: tuple[Requirement, ...]) -> list[Data]:
    return [without_empty({"key": each.key, "operator": each.operator, "values": list(each.values)}) for each in term]


def _toleration(toleration: Toleration) -> str | Data:
    """The taint's key alone, if any value and any effect are tolerated. Otherwise a mapping, as in Kubernetes."""
    any_value = toleration.value is None
    if toleration.key and any_value and not toleration.effect:
        return toleration.key
    if any_value:
        return without_empty({"key": toleration.key, "operator": "Exists", "effect": toleration.effect})
    return without_empty({"key": toleration.key, "value": toleration.value, "effect": toleration.effect})
