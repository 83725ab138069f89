"""A scenario as plain data and as YAML. A key that has its default value is left out."""

from typing import Any

from yksched.config.loading import source_of
from yksched.config.model import Config
from yksched.config.writing import amounts_to_data, source_to_data
from yksched.constraints import Constraints, Requirement, Toleration
from yksched.reading.document import Data, without_empty, yaml_text
from yksched.scenario import model as events
from yksched.scenario.model import (
    DEFAULT_GANG_TIMEOUT,
    DEFAULT_GRACE,
    DEFAULT_USER,
    VERSION,
    AppGroup,
    Autoscale,
    Caveat,
    DaemonSet,
    Event,
    Gang,
    NodeGroup,
    NodePerPod,
    PodGroup,
    Scenario,
)
from yksched.units import duration_text

# WAS scenario.app_writing
# A scenario's apps, gangs and pod groups as plain data. A key that has its default value is left out.
#
# `scenario_to_data` calls this for each app. `without_empty` drops the keys whose value is None or empty.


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
        "cut_off": unless(app.cut_off, False),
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
        "daemon_set": _daemon_set(group.daemon_set),
    }
    return without_empty(data) | _common_keys(group)


def _common_keys(group: PodGroup) -> Data:
    """The keys that both a pod group and a task group can have."""
    data = {
        "resources": amounts_to_data(group.resources),
        "priority": unless(group.priority, 0),
        "preemptible": unless(group.preemptible, True),
        "may_preempt": unless(group.may_preempt, True),
        "max_per_node": unless(group.max_per_node, 0),
        **_constraints(group.constraints),
        "names": list(group.names),
        "age": _ages(group.ages),
        "running_on": _node_per_pod(group.running_on, group.count),
        "reserved_on": _node_per_pod(group.reserved_on, group.count),
    }
    return without_empty(data)


def _constraints(constraints: Constraints) -> Data:
    data = {
        "node_selector": dict(constraints.selector),
        "node_affinity": [_term(term) for term in constraints.affinity],
        "tolerations": [_toleration(toleration) for toleration in constraints.tolerations],
    }
    return without_empty(data)


def _daemon_set(daemon_set: DaemonSet | None) -> str | Data | None:
    if daemon_set is None:
        return None
    if daemon_set.nodes is None:
        return daemon_set.name
    return {"name": daemon_set.name, "nodes": _constraints(daemon_set.nodes)}


def _caveat(caveat: Caveat) -> Data:
    touches = [topic.value for topic in caveat.touches]
    return without_empty(
        {"text": caveat.text, "touches": touches, "queues": list(caveat.queues), "apps": list(caveat.apps)}
    )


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


# WAS scenario.writing
# A scenario as plain data and as YAML. A key that has its default value is left out.
#
# `unless(value, default)` gives None for the default. `time_unless` does the same, and writes any other time as text.
# `without_empty` then drops the keys whose value is None or empty.


def scenario_to_data(scenario: Scenario) -> Data:
    """A fresh copy, which the caller may change. Configs are inline, and of the rules only the release is kept."""
    head = {
        "version": VERSION,
        "yunikorn": scenario.rules.release,
        "shim": unless(scenario.shim, True),
        "description": scenario.description,
        "caveats": [_caveat(caveat) for caveat in scenario.caveats],
        "until": time_unless(scenario.until, None),
        "grace": time_unless(scenario.grace, DEFAULT_GRACE),
        "config": _config(scenario.config),
    }
    data = without_empty(head)
    if scenario.rollout is not None:
        data["rollout"] = _config(scenario.rollout)
    lists = {
        "nodes": [_nodes(group) for group in scenario.nodes],
        "apps": [app_to_data(app) for app in scenario.apps],
        "events": [event_to_data(event) for event in scenario.events],
    }
    return data | without_empty(lists)


def scenario_to_yaml(scenario: Scenario) -> str:
    return yaml_text(scenario_to_data(scenario))


def event_to_data(event: Event) -> Data:
    """An entry for a scenario's `events`."""
    return {"at": duration_text(event.at)} | _change(event.change)


def _change(change: events.Change) -> Data:
    match change:
        case events.AddNodes(group):
            return {"add_nodes": _nodes(group)}
        case events.RemoveNode(name):
            return {"remove_node": name}
        case events.Cordon(name, cordoned=True):
            return {"cordon": name}
        case events.Cordon(name):
            return {"uncordon": name}
        case events.ResizeNode(name, capacity):
            return {"resize_node": {"name": name, "capacity": amounts_to_data(capacity)}}
        case events.ResizePool(name, least, most):
            return {"resize_pool": {"name": name, "min": least, "max": most}}
        case events.Kill(app_id):
            return {"kill": app_id}
        case events.Reconfigure():
            return {"config": source_to_data(change.config_source())}


def _config(config: Config) -> Any:
    """An empty mapping stands for YuniKorn's default."""
    return source_to_data(source_of(config))


def _nodes(group: NodeGroup) -> Data:
    data: Data = {"names": list(group.listed_names)}
    if not group.listed_names:
        data = without_empty({"name": group.name, "count": group.count})
    data["capacity"] = amounts_to_data(group.capacity)
    optional = {
        "occupied": amounts_to_data(group.occupied),
        "labels": dict(group.labels),
        "taints": [str(taint) for taint in group.taints],
        "cordoned": unless(group.cordoned, False),
        "autoscale": _autoscale(group.autoscale),
        "price": group.price,
    }
    return data | without_empty(optional)


def _autoscale(autoscale: Autoscale | None) -> Data | None:
    """All four keys are written, since they are what a user will want to change."""
    if autoscale is None:
        return None
    return {
        "min": autoscale.min,
        "max": autoscale.max,
        "boot": duration_text(autoscale.boot),
        "idle": duration_text(autoscale.idle),
    }
