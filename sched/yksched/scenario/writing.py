"""A scenario as plain data and as YAML. The regular keys follow from the model, and this has the irregular ones."""

from typing import Any

from yksched.config.loading import source_of
from yksched.config.model import Config
from yksched.config.writing import source_to_data
from yksched.reading.document import Data
from yksched.reading.yaml_writing import yaml_text
from yksched.scenario.apps import TASK_GROUP_KEYS, AppGroup, DaemonSet, Gang, NodePerPod, PodGroup
from yksched.scenario.events import (
    AddNodes,
    Change,
    Cordon,
    Event,
    Kill,
    Reconfigure,
    RemoveNode,
    ResizeNode,
    ResizePool,
)
from yksched.scenario.keys import keys_of
from yksched.scenario.model import VERSION, Scenario
from yksched.scenario.nodes import NodeGroup
from yksched.scenario.values import constraints_to_data
from yksched.units import duration_text


def scenario_to_yaml(scenario: Scenario) -> str:
    return yaml_text(scenario_to_data(scenario))


def scenario_to_data(scenario: Scenario) -> Data:
    """A fresh copy, which the caller may change. Configs are inline, and of the rules only the release is kept."""
    return {"version": VERSION} | _write(
        scenario,
        caveats=[_write(caveat) for caveat in scenario.caveats],
        config=_config(scenario.config),
        rollout=None if scenario.rollout is None else _config(scenario.rollout),
        nodes=[_nodes(group) for group in scenario.nodes],
        apps=[_app(app) for app in scenario.apps],
        resource_quotas=[_write(quota) for quota in scenario.resource_quotas],
        events=[event_to_data(event) for event in scenario.events],
    )


def event_to_data(event: Event) -> Data:
    return {"at": duration_text(event.at)} | _change(event.change)


def _write(entry: object, /, **irregular: Any) -> Data:
    return keys_of(type(entry)).write(entry, irregular)


def _change(change: Change) -> Data:
    match change:
        case AddNodes(group):
            return {"add_nodes": _nodes(group)}
        case RemoveNode(name):
            return {"remove_node": name}
        case Cordon(name, cordoned):
            return {"cordon" if cordoned else "uncordon": name}
        case ResizeNode():
            return {"resize_node": _write(change)}
        case ResizePool():
            return {"resize_pool": _write(change)}
        case Kill(app_id):
            return {"kill": app_id}
        case Reconfigure():
            return {"config": source_to_data(change.config_source())}


def _config(config: Config) -> Any:
    """An empty mapping stands for YuniKorn's default."""
    return source_to_data(source_of(config))


def _nodes(group: NodeGroup) -> Data:
    if group.types:
        return _write(group, capacity=None)
    return _write(group, name=None, count=None) if group.listed_names else _write(group)


def _app(app: AppGroup) -> Data:
    return _write(app, gang=app.gang and _gang(app.gang), pods=[_pods(group) for group in app.pods])


def _gang(gang: Gang) -> Data:
    return _write(gang, task_groups=[_task_group(group) for group in gang.task_groups])


def _task_group(group: PodGroup) -> Data:
    return {"name": group.task_group, "members": group.count} | TASK_GROUP_KEYS.write(group, _placement(group))


def _pods(group: PodGroup) -> Data:
    return _write(
        group,
        delay=_times(group.delay or None, group.delays),
        duration=_times(group.duration, group.durations),
        daemon_set=group.daemon_set and _daemon_set(group.daemon_set),
        **_placement(group),
    )


def _times(for_all: int | None, for_each: tuple[int | None, ...]) -> str | list[str | None] | None:
    return [_time(time) for time in for_each] if for_each else _time(for_all)


def _time(time: int | None) -> str | None:
    return None if time is None else duration_text(time)


def _daemon_set(daemon_set: DaemonSet) -> str | Data:
    return daemon_set.name if daemon_set.nodes is None else _write(daemon_set)


def _placement(group: PodGroup) -> Data:
    return constraints_to_data(group.constraints) | {
        "running_on": _node_per_pod(group.running_on, group.count),
        "reserved_on": _node_per_pod(group.reserved_on, group.count),
    }


def _node_per_pod(placed: NodePerPod, count: int) -> str | list[str | None]:
    """One name if all `count` pods have the same node."""
    if placed.pods == count and len(placed.nodes) == 1:
        return placed.nodes[0]
    return [placed.of(number) for number in range(placed.pods)]
