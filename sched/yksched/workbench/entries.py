"""Taking entries out of a scenario's plain data, so that what is left still fits together."""

from collections.abc import Callable, Container, Sequence

from attrs import evolve

from yksched.reading.document import Data
from yksched.scenario.model import Scenario
from yksched.scenario.pipelines import single_apps
from yksched.scenario.values import numbered, stem_of
from yksched.scenario.writing import scenario_to_data

PER_POD_KEYS = ("names", "duration", "delay", "age", "running_on", "reserved_on")  # These may be lists.
NODE_EVENTS = ("remove_node", "cordon", "uncordon")


def node_names(entry: Data) -> list[str]:
    return entry.get("names") or numbered(entry.get("name", ""), entry.get("count"))


def one_entry_each(scenario: Scenario, key: str) -> list[Data]:
    """Its "apps" or its "nodes", with an entry for each. A pool stays whole."""
    if key == "apps":
        apps = sorted((app for _, app in single_apps(scenario.apps)), key=lambda app: app.at)
        return list(scenario_to_data(evolve(scenario, apps=tuple(apps))).get(key, ()))
    single = []
    for entry in scenario_to_data(evolve(scenario, apps=())).get(key, ()):
        if "autoscale" in entry:
            single.append(entry)
        else:
            single += [{"name": name} | _without(entry, "name", "names", "count") for name in node_names(entry)]
    return single


def with_pods(group: Data, numbers: Sequence[int]) -> Data:
    """The group with only these of its pods, in ascending order."""
    smaller = group | {"members" if "members" in group else "count": len(numbers)}
    for key in PER_POD_KEYS:
        if isinstance(group.get(key), list):
            skipped = len(group.get("running_on", ())) if key == "reserved_on" else 0
            values = dict(enumerate(group[key], skipped))
            smaller[key] = [values[number] for number in numbers if number in values]
    return smaller


def without_loose_ends(data: Data) -> Data:
    """Without whatever names an app, a node, a pool or a group that is not there."""
    events = data.get("events", [])
    entries = [*data.get("nodes", []), *(event["add_nodes"] for event in events if "add_nodes" in event)]
    nodes = {name for entry in entries for name in node_names(entry)}
    pools = {entry.get("name") for entry in entries if "autoscale" in entry}
    apps = {app_id for app in data.get("apps", []) for app_id in numbered(app.get("id", ""), app.get("count"))}

    def is_node(name: str) -> bool:
        return name in nodes or stem_of(name) in pools

    def has_its_target(event: Data) -> bool:
        if "kill" in event:
            return event["kill"] in apps
        if "resize_pool" in event:
            return event["resize_pool"].get("name") in pools
        if "resize_node" in event:
            return is_node(event["resize_node"].get("name", ""))
        return all(is_node(event[kind]) for kind in NODE_EVENTS if kind in event)

    tidy = dict(data)
    may_be_awaited = apps.union(app.get("id") for app in data.get("apps", []))
    if "events" in data:
        tidy["events"] = list(filter(has_its_target, events))
    if "apps" in data:
        tidy["apps"] = [_tidy_app(app, is_node, may_be_awaited) for app in data["apps"]]
    return tidy


def _tidy_app(app: Data, is_node: Callable[[str], bool], apps: Container[str]) -> Data:
    tidy = app | {"after": [name for name in app.get("after", ()) if name in apps]}
    task_groups = _on_nodes(app.get("gang", {}).get("task_groups", []), is_node)
    if task_groups:
        tidy["gang"] = app["gang"] | {"task_groups": task_groups}
    else:
        tidy.pop("gang", None)
    if "pods" in app:
        groups = _on_nodes(app["pods"], is_node)
        names = [group.get("name") for group in groups]
        known = {"after": names, "until": names, "task_group": [group.get("name") for group in task_groups]}
        groups = [
            {key: value for key, value in group.items() if key not in known or value in known[key]} for group in groups
        ]
        tidy["pods"] = [group if "until" in group else _without(group, "linger") for group in groups]
    if not any(group.get("originator") for group in tidy.get("pods", ())):
        tidy = _without(tidy, "restart")
    return tidy if tidy["after"] else _without(tidy, "after", "delay")


def _without(entry: Data, *keys: str) -> Data:
    return {key: value for key, value in entry.items() if key not in keys}


def _on_nodes(groups: list[Data], is_node: Callable[[str], bool]) -> list[Data]:
    """The groups without the pods that are tied to a node that is gone."""
    kept = []
    for group in groups:
        tied = [group.get(key, []) for key in ("required_node", "running_on", "reserved_on")]
        if any(isinstance(node, str) and not is_node(node) for node in tied):
            continue
        listed = [node for nodes in tied if isinstance(nodes, list) for node in nodes]
        gone = {number for number, node in enumerate(listed) if not is_node(node)}
        count = group.get("members") or group.get("count", 1)
        if not gone:
            kept.append(group)
        elif len(gone) < count:
            kept.append(with_pods(group, [number for number in range(count) if number not in gone]))
    return kept
