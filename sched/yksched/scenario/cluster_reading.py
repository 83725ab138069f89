"""Reads a scenario's nodes, configs and events. docs/scenarios.md explains each key.

A `Value` is a piece of parsed YAML. `Fields` reads one mapping: `read(key, parse, default)` gives one value.
Each fault goes into the report of the `Fields`, and reading goes on with the default.
"""

from pathlib import Path

from yksched.config.loading import DEFAULT_CONFIG, build_config, reload_problems, runnable
from yksched.config.model import Config, ConfigSource
from yksched.config.wrappers import find_config, find_config_in
from yksched.errors import InputError
from yksched.reading.document import Value, parse_documents
from yksched.reading.fields import Fields, Report, name_in
from yksched.rules import Rules
from yksched.scenario import events, values
from yksched.scenario.events import Event
from yksched.scenario.model import MAX_NODES
from yksched.scenario.nodes import DEFAULT_BOOT, DEFAULT_IDLE, Autoscale, NodeGroup
from yksched.units import milliseconds

_NODE_KEYS = ("name", "count", "names", "capacity", "occupied", "labels", "taints", "cordoned", "autoscale", "price")
_CHANGES = ("add_nodes", "remove_node", "cordon", "uncordon", "resize_node", "kill", "config")
_node_count = values.whole_number(0, MAX_NODES)


def read_nodes(owner: Fields, value: Value) -> NodeGroup:
    """One entry of `nodes`, or what an `add_nodes` event adds."""
    fields = owner.nested(value, _NODE_KEYS, f"node {name_in(value)}".strip())
    fields.require("capacity")
    listed_names = fields.each("names", values.name)
    if listed_names:
        name = listed_names[0]
        if "name" in fields or "count" in fields:
            fields.complain("give names, or else name and count", "names")
    else:
        fields.require("name")
        name = fields.read("name", values.name, "")
    group = NodeGroup(
        name=name,
        capacity=values.resources(fields, "capacity"),
        count=fields.read("count", _node_count, None),
        listed_names=listed_names,
        occupied=values.resources(fields, "occupied"),
        labels=values.labels(fields, "labels"),
        taints=fields.each("taints", values.taint),
        cordoned=fields.read("cordoned", values.flag, False),
        autoscale=_autoscale(fields),
        price=fields.read("price", values.price, None),
        line=value.line,
    )
    if group.autoscale is not None:
        _check_pool(fields, group.count, group.autoscale)
    return group


def _autoscale(nodes: Fields) -> Autoscale | None:
    if "autoscale" not in nodes:
        return None
    fields = nodes.section("autoscale", ("min", "max", "boot", "idle"))
    fields.require("max")
    return Autoscale(
        min=fields.read("min", _node_count, 0),
        max=fields.read("max", _node_count, MAX_NODES),
        boot=fields.read("boot", milliseconds, DEFAULT_BOOT),
        idle=fields.read("idle", milliseconds, DEFAULT_IDLE),
    )


def _check_pool(fields: Fields, count: int | None, autoscale: Autoscale) -> None:
    if "count" not in fields:
        fields.complain("a pool needs a name and a count, the number of its nodes at time 0; it may be 0", "autoscale")
    if count is not None and count > autoscale.max:
        fields.complain(f"count: {count} is above the pool's max of {autoscale.max}", "count")
    if autoscale.min > autoscale.max:
        fields.complain(f"min: {autoscale.min} is above the pool's max of {autoscale.max}", "autoscale", "min")


def read_config(top: Fields, key: str, rules: Rules) -> Config | None:
    """The config under this key. None if there is none, or if it is faulty."""
    source = _config_source(top, key)
    if source is None:
        return None
    try:
        return runnable(build_config(source, rules))
    except InputError as error:
        top.report.problems.extend(error.problems)
        return None


def read_rollout(top: Fields, rules: Rules) -> Config | None:
    """The config under `rollout`. It is a fault if a running YuniKorn would refuse it, unlike for an event's config."""
    rollout = read_config(top, "rollout", rules)
    if rollout is not None:
        top.report.problems.extend(reload_problems(rollout))
    return rollout


def _config_source(owner: Fields, key: str) -> ConfigSource | None:
    """The config that is under this key, or in the file that the key names. None if none can be read."""
    value = owner.value.get(key)
    if value is None:
        return None
    file = owner.report.file
    try:
        if not isinstance(value.data, str):
            return _inline_source(value, file)
        # A block after "|", or any text of several lines, is the config's own YAML. It begins on the next line.
        # Any other text is the name of a file.
        if value.style == "|" or "\n" in value.data.strip():
            return find_config(parse_documents(value.data, file, value.line + 1), file, repr(value.data))
        path = Path(file).parent / owner.read(key, values.name, "")
        if path.is_file():
            return find_config_in(path)
        owner.complain(f"{key}: there is no file {path}", key)
    except InputError as error:
        owner.report.problems.extend(error.problems)
    except OSError as error:
        owner.complain(f"{key}: {error.strerror}", key)
    return None


def _inline_source(value: Value, file: str) -> ConfigSource:
    if not value.data:
        return ConfigSource(None, file, "")  # An empty mapping or list means YuniKorn's default config.
    return find_config([value], file, repr(value.bare()))


def read_events(top: Fields, rules: Rules) -> tuple[Event, ...]:
    read = [read_event(value, rules, top.report) for value in top.items("events")]
    return tuple(event for event in read if event is not None)


def read_event(value: Value, rules: Rules, report: Report) -> Event | None:
    """None if the entry does not say what happens."""
    fields = Fields(value, ("at", *_CHANGES), "event", report)
    fields.require("at")
    kinds = [kind for kind in _CHANGES if kind in fields]
    if len(kinds) != 1:
        fields.complain(f"needs exactly one of {', '.join(_CHANGES)}")
        return None
    return Event(at=fields.read("at", milliseconds, 0), change=_change(fields, kinds[0], rules), line=value.line)


def _change(event: Fields, kind: str, rules: Rules) -> events.Change:
    match kind:
        case "add_nodes":
            group = read_nodes(event, event.entries()[kind])
            if group.autoscale is not None:
                event.complain("add_nodes cannot add a pool; put it in the scenario's nodes", kind, "autoscale")
            return events.AddNodes(group)
        case "resize_node":
            fields = event.section(kind, ("name", "capacity"))
            fields.require("name", "capacity")
            return events.ResizeNode(fields.read("name", values.name, ""), values.resources(fields, "capacity"))
        case "config":
            source = _config_source(event, kind)
            if source is None:
                # The fault is in the report already, so this result is never run.
                return events.Reconfigure(DEFAULT_CONFIG)
            return events.reconfiguration(source, rules)
        case "kill":
            return events.Kill(event.read(kind, values.name, ""))
        case "remove_node":
            return events.RemoveNode(event.read(kind, values.name, ""))
        case _:
            return events.Cordon(event.read(kind, values.name, ""), cordoned=kind == "cordon")
