"""A scenario as plain data and as YAML. A key that has its default value is left out.

`unless(value, default)` gives None for the default. `time_unless` does the same, and writes any other time as text.
`without_empty` then drops the keys whose value is None or empty.
"""

from typing import Any

from yksched.config.loading import source_of
from yksched.config.model import Config
from yksched.config.writing import amounts_to_data, source_to_data
from yksched.reading.plain import Data, without_empty, yaml_text
from yksched.scenario import events
from yksched.scenario.app_writing import app_to_data, time_unless, unless
from yksched.scenario.events import Event
from yksched.scenario.model import DEFAULT_GRACE, VERSION, Scenario
from yksched.scenario.nodes import Autoscale, NodeGroup
from yksched.units import duration_text


def scenario_to_data(scenario: Scenario) -> Data:
    """A fresh copy, which the caller may change. Configs are inline, and of the rules only the release is kept."""
    head = {
        "version": VERSION,
        "yunikorn": scenario.rules.release,
        "shim": unless(scenario.shim, True),
        "description": scenario.description,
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
