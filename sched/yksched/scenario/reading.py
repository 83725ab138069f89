"""Reads a scenario from a file, from text or from plain data. An InputError has every problem that was found.

The regular keys follow from the model. This has the irregular ones, and the checks within one entry.
"""

from pathlib import Path
from typing import Any, Final

from attrs import evolve

from yksched.config.loading import DEFAULT_CONFIG, build_config, find_config, find_config_in, reload_problems, runnable
from yksched.config.model import Config, ConfigSource
from yksched.errors import InputError, Problem
from yksched.reading import scalars
from yksched.reading.document import Value, parse_documents, read_documents, value_of
from yksched.reading.fields import Fields, Report, name_in
from yksched.rules.releases import DEFAULT_RULES, Rules
from yksched.scenario.apps import MAX_PODS, TASK_GROUP_KEYS, AppGroup, DaemonSet, Gang, NodePerPod, PodGroup
from yksched.scenario.events import (
    AddNodes,
    Change,
    Cordon,
    Event,
    Kill,
    RemoveNode,
    ResizeNode,
    ResizePool,
    reconfiguration,
)
from yksched.scenario.keys import keys_of, read_section
from yksched.scenario.model import VERSION, Caveat, ResourceQuota, Scenario
from yksched.scenario.nodes import Autoscale, NodeGroup
from yksched.scenario.spark import Spark
from yksched.scenario.validation import check_references
from yksched.scenario.values import read_constraints
from yksched.scenario.writing import scenario_to_data
from yksched.units import milliseconds

_CHANGES: Final = ("add_nodes", "remove_node", "cordon", "uncordon", "resize_node", "resize_pool", "kill", "config")
_TASK_GROUP_NAMES: Final = ("name", "members", *TASK_GROUP_KEYS.names)
_member_count = scalars.whole_number(1, MAX_PODS)


def load_scenario(path: Path | str, rules: Rules | None = None) -> Scenario:
    """The scenario in a file. `rules`, if given, take the place of the release that it names."""
    return read_scenario(read_documents(Path(path)), str(path), rules)


def parse_scenario(text: bytes | str, file: Path | str = "scenario", rules: Rules | None = None) -> Scenario:
    """A scenario from YAML or JSON text. A config that it names is looked for beside `file`."""
    return read_scenario(parse_documents(text, str(file)), str(file), rules)


def scenario_from_data(data: Any, file: Path | str = "scenario", rules: Rules | None = None) -> Scenario:
    """A scenario from dicts and lists with the keys of a scenario file."""
    return read_scenario([value_of(data, str(file))], str(file), rules)


def validated(scenario: Scenario) -> Scenario:
    """Check a scenario that a program has built or changed, by writing it as data and reading that again."""
    checked = scenario_from_data(scenario_to_data(scenario), scenario.file or "scenario", scenario.rules)
    return evolve(checked, policy=scenario.policy, is_plain=scenario.is_plain)


def is_scenario(documents: list[Value]) -> bool:
    """Whether a file is meant as a scenario, even if it has faults."""
    if not documents:
        return False
    main_keys = documents[0].entries().keys() & {"version", "apps", "nodes", "config"}
    return len(main_keys) > 1 and ("version" in main_keys or "apps" in main_keys)


def version_of(document: Value) -> str:
    return name_in(document, "version")


def read_scenario(documents: list[Value], file: str, rules: Rules | None = None) -> Scenario:
    report, keys = Report(file), keys_of(Scenario)
    top = Fields(_in_current_version(documents, file), ("version", *keys.names), "", report)
    regular = keys.read(top)
    rules = regular["rules"] = rules or regular.get("rules", DEFAULT_RULES)
    scenario = Scenario(
        **regular,
        caveats=tuple(_caveat(top, value) for value in top.items("caveats")),
        config=_config(top, "config", rules) or DEFAULT_CONFIG,
        rollout=_rollout(top, rules),
        nodes=tuple(_nodes(top, value) for value in top.items("nodes")),
        apps=tuple(_app(top, value) for value in top.items("apps")),
        resource_quotas=tuple(_resource_quota(top, value) for value in top.items("resource_quotas")),
        events=tuple(event for value in top.items("events") if (event := _event(top, value, rules))),
        file=file,
    )
    if scenario.resource_quotas and not scenario.shim:
        top.complain("resource_quotas belong to Kubernetes, so they need the shim", "resource_quotas")
    report.raise_any()  # The checks across entries need entries without faults.
    check_references(scenario, report)
    report.raise_any()
    return scenario


def _in_current_version(documents: list[Value], file: str) -> Value:
    if not documents:
        raise InputError(Problem(file, f"is empty; a scenario begins with 'version: {VERSION}'", 1))
    if len(documents) > 1:
        cause = "holds several YAML documents, but a scenario is one document; for manifests, use ykui import"
        raise InputError(Problem(file, cause, documents[1].line))
    document = documents[0]
    version = version_of(document)
    if version == "1":
        return _from_version_1(document, file)
    if version == str(VERSION):
        return document
    if version:
        cause = f"is a scenario of version {version}, and this ykui reads up to {VERSION}; is there a newer one?"
    else:
        cause = (
            f"has no 'version: {VERSION}', so it is not a scenario; "
            "for a queue config use ykui check, and for manifests use ykui import"
        )
    raise InputError(Problem(file, cause, document.line_of("version") or None))


def _from_version_1(document: Value, file: str) -> Value:
    """Version 1 had no shim: pods went straight to the core."""
    if document.get("shim"):
        raise InputError(Problem(file, "the key 'shim' needs 'version: 2'", document.line_of("shim") or None))
    changed = {"version": Value("2", document.line), "shim": Value("false", document.line)}
    return document.with_data(document.entries() | changed)


def _caveat(top: Fields, value: Value) -> Caveat:
    keys = keys_of(Caveat)
    return Caveat(**keys.read(top.nested(value, keys.names, "caveat")))


def _resource_quota(top: Fields, value: Value) -> ResourceQuota:
    keys = keys_of(ResourceQuota)
    fields = top.nested(value, keys.names, f"resource quota {name_in(value)}".strip())
    if fields.given.keys().isdisjoint(("requests", "limits")):
        fields.complain("it needs requests or limits")
    return ResourceQuota(**keys.read(fields))


# Configs


def _config(top: Fields, key: str, rules: Rules) -> Config | None:
    source = _config_source(top, key)
    if source is None:
        return None
    try:
        return runnable(build_config(source, rules))
    except InputError as error:
        top.report.problems.extend(error.problems)
        return None


def _rollout(top: Fields, rules: Rules) -> Config | None:
    """Unlike for an event's config, it is a fault if a running YuniKorn would refuse it."""
    rollout = _config(top, "rollout", rules)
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
        if value.style == "|" or "\n" in value.data.strip():  # The config's own YAML, which begins on the next line.
            return find_config(parse_documents(value.data, file, value.line + 1), file, repr(value.data))
        path = Path(file).parent / owner.read(key, scalars.name, "")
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


# Nodes


def _nodes(owner: Fields, value: Value) -> NodeGroup:
    keys = keys_of(NodeGroup)
    fields = owner.nested(value, keys.names, f"node {name_in(value)}".strip())
    if "types" not in fields:
        fields.require("capacity")
    regular = keys.read(fields)
    if regular.get("listed_names"):
        regular["name"] = regular["listed_names"][0]
        if "name" in fields or "count" in fields:
            fields.complain("give names, or else name and count", "names")
    else:
        fields.require("name")
    group = NodeGroup(**regular, line=value.line)
    if group.autoscale is not None:
        _check_pool(fields, group.count, group.autoscale)
    return group


def _check_pool(fields: Fields, count: int | None, autoscale: Autoscale) -> None:
    if "count" not in fields:
        fields.complain("a pool needs a name and a count, the number of its nodes at time 0; it may be 0", "autoscale")
    if count is not None and count > autoscale.max:
        fields.complain(f"count: {count} is above the pool's max of {autoscale.max}", "count")
    _check_bounds(fields, "autoscale", autoscale)


def _check_bounds(fields: Fields, key: str, bounds: Autoscale | ResizePool) -> None:
    if bounds.min is not None and bounds.max is not None and bounds.min > bounds.max:
        fields.complain(f"min: {bounds.min} is above the pool's max of {bounds.max}", key, "min")


# Apps


def _app(top: Fields, value: Value) -> AppGroup:
    keys = keys_of(AppGroup)
    fields = top.nested(value, keys.names, f"app {name_in(value, 'id')}".strip())
    app = AppGroup(
        **keys.read(fields),
        gang=_gang(fields) if "gang" in fields else None,
        pods=tuple(_pods(fields, group) for group in fields.items("pods")),
        line=value.line,
    )
    if app.pinned and not app.queue.startswith("root."):
        fields.complain("a pinned app needs the full path of its queue, such as root.batch", "queue")
    if "delay" in fields and "after" not in fields:
        fields.complain("delay counts from the end of the apps in 'after'; for a fixed time, give 'at'", "delay")
    if app.after and (app.pinned or app.age):
        fields.complain("an app that is pinned or has an age was submitted already, so it cannot come after", "after")
    if app.ignores_disruptions and app.backoff_limit is None:
        fields.complain(
            "ignores_disruptions says what counts towards backoff_limit, which is missing", "ignores_disruptions"
        )
    if app.restart and not any(group.originator for group in app.pods):
        fields.complain(
            "restart: the app has no originator to lose; for single pods, give it to their group", "restart"
        )
    return app


def _gang(app: Fields) -> Gang:
    keys = keys_of(Gang)
    fields = app.section("gang", keys.names)
    task_groups = tuple(_task_group(fields, value) for value in fields.items("task_groups"))
    if not task_groups:
        fields.complain("a gang needs at least one entry in task_groups")
    return Gang(task_groups, **keys.read(fields))


def _task_group(gang: Fields, value: Value) -> PodGroup:
    fields = gang.nested(value, _TASK_GROUP_NAMES, f"{gang.where}, task group {name_in(value)}".strip())
    fields.require("name", "members")
    name = fields.read("name", scalars.name, "")
    count = fields.read("members", _member_count, 1)
    own = {"name": f"tg-{name}", "count": count, "task_group": name, "placeholder": True}
    return _pod_group(fields, own | TASK_GROUP_KEYS.read(fields))


def _pods(app: Fields, value: Value) -> PodGroup:
    keys = keys_of(PodGroup)
    fields = app.nested(value, keys.names, f"{app.where}, pods {name_in(value)}".strip())
    arguments = keys.read(fields)
    if "count" not in arguments:
        arguments["count"] = len(fields.items("names")) or 1

    if fields.is_list("delay"):
        arguments["delays"] = tuple(delay or 0 for delay in _time_for_each(fields, "delay"))
    else:
        arguments["delay"] = fields.read("delay", milliseconds, 0)
    if fields.is_list("duration"):
        arguments["durations"] = _time_for_each(fields, "duration")
    else:
        arguments["duration"] = fields.read("duration", milliseconds, None)
    if "duration" in fields and "until" in fields:
        fields.complain("give duration or until, not both", "until")
    if "linger" in fields and "until" not in fields:
        fields.complain("linger counts from the end of the group in 'until', which is missing", "linger")
    if spark := arguments.get("spark"):
        _check_executors(fields, spark, arguments["count"])

    if "daemon_set" in fields:
        arguments["daemon_set"] = _daemon_set(fields)
        if arguments["count"] and "required_node" not in fields:
            fields.complain("a DaemonSet's pod needs a required_node", "daemon_set")
    return _pod_group(fields, arguments)


def _check_executors(fields: Fields, spark: Spark, count: int) -> None:
    for key in ("duration", "until", "together", "originator"):
        if key in fields:
            fields.complain(f"{key}: not for Spark's executors, which their driver starts and ends", key)
    if spark.dynamic is None and count == 0:
        fields.complain("count: without dynamic allocation, 0 executors would never do the work", "count")
    if spark.dynamic and spark.dynamic.max is not None and count > spark.dynamic.max:
        fields.complain(f"count: {count} is above the dynamic max of {spark.dynamic.max}", "count")


def _time_for_each(fields: Fields, key: str) -> tuple[int | None, ...]:
    items = fields.items(key, keep_nulls=True)
    return tuple(None if item.data is None else fields.scalar(key, item, milliseconds, None) for item in items)


def _daemon_set(pods: Fields) -> DaemonSet:
    if isinstance(pods.given["daemon_set"].data, dict):
        return read_section(DaemonSet, pods, "daemon_set")
    return DaemonSet(pods.read("daemon_set", scalars.name, ""))


def _pod_group(fields: Fields, arguments: dict[str, Any]) -> PodGroup:
    """Adds the irregular keys that both a pod group and a task group have."""
    for key in ("running_on", "reserved_on"):
        if key in fields and (nodes := fields.one_or_each(key, scalars.name)):
            arguments[key] = NodePerPod(nodes, len(nodes) if fields.is_list(key) else arguments["count"])
    group = PodGroup(**arguments, constraints=read_constraints(fields), line=fields.value.line)
    _check_list_lengths(fields, group)
    return group


def _check_list_lengths(fields: Fields, group: PodGroup) -> None:
    count = group.count
    if group.names and len(group.names) != count:
        fields.complain(f"names: lists {len(group.names)} names for {count} pods", "names")
    for key, times in (("age", group.ages), ("duration", group.durations), ("delay", group.delays)):
        if fields.is_list(key) and len(times) != count:
            fields.complain(f"{key}: lists {len(times)} times for {count} pods", key)
    if group.running_on.pods + group.reserved_on.pods > count:
        fields.complain(f"running_on and reserved_on name more nodes than there are pods ({count})", "running_on")


# Events


def _event(top: Fields, value: Value, rules: Rules) -> Event | None:
    fields = top.nested(value, ("at", *_CHANGES), "event")
    fields.require("at")
    kinds = [kind for kind in _CHANGES if kind in fields]
    if len(kinds) != 1:
        fields.complain(f"needs exactly one of {', '.join(_CHANGES)}")
        return None
    at = fields.read("at", milliseconds, 0)
    change = _change(fields, kinds[0], rules)
    return None if change is None else Event(at, change, value.line)


def _change(event: Fields, kind: str, rules: Rules) -> Change | None:
    match kind:
        case "add_nodes":
            group = _nodes(event, event.given[kind])
            if group.autoscale is not None:
                event.complain("add_nodes cannot add a pool; put it in the scenario's nodes", kind, "autoscale")
            return AddNodes(group)
        case "remove_node":
            return RemoveNode(event.read(kind, scalars.name, ""))
        case "cordon" | "uncordon":
            return Cordon(event.read(kind, scalars.name, ""), cordoned=kind == "cordon")
        case "resize_node":
            return read_section(ResizeNode, event, kind)
        case "resize_pool":
            resize = read_section(ResizePool, event, kind)
            _check_bounds(event, kind, resize)
            if (resize.min is None) != (resize.max is None) or (resize.max is None and not resize.limits):
                event.complain("resize_pool needs both min and max, or limits", kind)
            return resize
        case "kill":
            return Kill(event.read(kind, scalars.name, ""))
        case _:
            source = _config_source(event, kind)
            return None if source is None else reconfiguration(source, rules)
