"""Reads a scenario from a file, from text or from plain data. Each function raises InputError, with every problem."""

from pathlib import Path
from typing import Any

from attrs import evolve

from yksched.config.loading import DEFAULT_CONFIG, build_config, find_config, find_config_in, reload_problems, runnable
from yksched.config.model import Config, ConfigSource
from yksched.errors import InputError, Problem
from yksched.reading.document import Value, parse_documents, read_documents, value_of
from yksched.reading.fields import Fields, Report, name_in, one_of
from yksched.resources import Resource
from yksched.rules.releases import DEFAULT_RULES, Rules
from yksched.scenario import model as events
from yksched.scenario import values
from yksched.scenario.model import (
    DEFAULT_BOOT,
    DEFAULT_GANG_TIMEOUT,
    DEFAULT_GRACE,
    DEFAULT_IDLE,
    DEFAULT_USER,
    MAX_APPS,
    MAX_NODES,
    MAX_PODS,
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
    Topic,
)
from yksched.scenario.validation import check_references
from yksched.units import milliseconds

# WAS scenario.versions
# The versions of the scenario format. A file of an older version is migrated before it is read.


def in_current_version(documents: list[Value], file: str) -> Value:
    """The one YAML document of a scenario file, converted to the current version. Raises InputError."""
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


def version_of(document: Value) -> str:
    return name_in(document, "version")


def _from_version_1(document: Value, file: str) -> Value:
    """Version 1 had no shim: pods went straight to the core. In version 2 that is `shim: false`."""
    if document.get("shim"):
        raise InputError(Problem(file, "the key 'shim' needs 'version: 2'", document.line_of("shim") or None))
    changed = {"version": Value("2", document.line), "shim": Value("false", document.line)}
    return evolve(document, data=document.entries() | changed)


# WAS scenario.app_reading
# Reads a scenario's apps, gangs and pod groups. docs/scenarios.md explains each key.
#
# A `Value` is a piece of parsed YAML. `Fields` reads one mapping: `read(key, parse, default)` gives one value.
# Each fault goes into the report of the `Fields`, and reading goes on with the default.

_APP_KEYS = (
    "id",
    "count",
    "at",
    "every",
    "queue",
    "user",
    "groups",
    "tags",
    "gang",
    "pods",
    "pinned",
    "started",
    "cut_off",
    "age",
)
# The keys that both a pod group and a task group can have.
_COMMON_KEYS = (
    "name",
    "resources",
    "priority",
    "preemptible",
    "may_preempt",
    "node_selector",
    "node_affinity",
    "tolerations",
    "max_per_node",
    "names",
    "age",
    "running_on",
    "reserved_on",
)
_TASK_GROUP_KEYS = (*_COMMON_KEYS, "members")
_POD_KEYS = (
    *_COMMON_KEYS,
    "count",
    "duration",
    "until",
    "after",
    "delay",
    "grace",
    "restart",
    "required_node",
    "daemon_set",
    "task_group",
    "originator",
    "has_preempted",
)

_app_count = values.whole_number(0, MAX_APPS)
_pod_count = values.whole_number(0, MAX_PODS)
_member_count = values.whole_number(1, MAX_PODS)
_priority = values.whole_number(-(2**31))  # In Kubernetes a priority is a signed integer of 32 bits.
_max_per_node = values.whole_number(0)
_NO_NODES = NodePerPod()


def read_app(top: Fields, value: Value) -> AppGroup:
    """One entry of `apps`."""
    fields = top.nested(value, _APP_KEYS, f"app {name_in(value, 'id')}".strip())
    fields.require("id")
    app = AppGroup(
        id=fields.read("id", values.name, ""),
        pods=tuple(_pods(fields, group) for group in fields.items("pods")),
        count=fields.read("count", _app_count, None),
        at=fields.read("at", milliseconds, 0),
        every=fields.read("every", milliseconds, 0),
        queue=fields.read("queue", values.printable, ""),
        user=fields.read("user", values.printable, "") or DEFAULT_USER,
        groups=fields.each("groups", values.name),
        tags=fields.text_table("tags"),
        gang=_gang(fields),
        pinned=fields.read("pinned", values.flag, False),
        started=fields.read("started", values.flag, False),
        age=fields.read("age", milliseconds, 0),
        cut_off=fields.read("cut_off", values.flag, False),
        line=value.line,
    )
    if app.pinned and not app.queue.startswith("root."):
        fields.complain("a pinned app needs the full path of its queue, such as root.batch", "queue")
    return app


def _gang(app: Fields) -> Gang | None:
    if "gang" not in app:
        return None
    fields = app.section("gang", ("style", "timeout", "task_groups"))
    task_groups = tuple(_task_group(fields, value) for value in fields.items("task_groups"))
    if not task_groups:
        fields.complain("a gang needs at least one entry in task_groups")
    style = fields.read("style", _gang_style, "soft")
    timeout = fields.read("timeout", milliseconds, 0) or DEFAULT_GANG_TIMEOUT  # A timeout of 0 also means the default.
    return Gang(task_groups, hard=style == "hard", timeout=timeout)


def _gang_style(text: str) -> str:
    return one_of("soft", "hard")(text.lower())


def _task_group(gang: Fields, value: Value) -> PodGroup:
    fields = gang.nested(value, _TASK_GROUP_KEYS, f"{gang.where}, task group {name_in(value)}".strip())
    fields.require("members")
    count = fields.read("members", _member_count, 1)
    name = fields.read("name", values.name, "")
    return _pod_group(fields, count, name=f"tg-{name}", task_group=name, placeholder=True)


def _pods(app: Fields, value: Value) -> PodGroup:
    fields = app.nested(value, _POD_KEYS, f"{app.where}, pods {name_in(value)}".strip())
    if "duration" in fields and "until" in fields:
        fields.complain("give duration or until, not both", "until")
    default_count = len(fields.items("names")) or 1
    return _pod_group(
        fields,
        count=fields.read("count", _pod_count, default_count),
        name=fields.read("name", values.name, ""),
        duration=_time_for_all(fields, "duration"),
        durations=_time_for_each(fields, "duration"),
        until=fields.read("until", values.name, None),
        after=fields.read("after", values.name, None),
        delay=_time_for_all(fields, "delay") or 0,
        delays=tuple(delay or 0 for delay in _time_for_each(fields, "delay")),
        grace=fields.read("grace", milliseconds, None),
        restart=fields.read("restart", values.flag, False),
        required_node=fields.read("required_node", values.name, None),
        daemon_set=_daemon_set(fields),
        task_group=fields.read("task_group", values.name, None),
        originator=fields.read("originator", values.flag, False),
        has_preempted=fields.read("has_preempted", values.flag, False),
    )


def _daemon_set(pods: Fields) -> DaemonSet | None:
    if "daemon_set" not in pods:
        return None
    if not isinstance(pods.entries()["daemon_set"].data, dict):
        return DaemonSet(pods.read("daemon_set", values.name, ""))
    fields = pods.section("daemon_set", ("name", "nodes"))
    fields.require("name")
    nodes = fields.section("nodes", ("node_selector", "node_affinity", "tolerations"))
    return DaemonSet(fields.read("name", values.name, ""), values.constraints(nodes) if "nodes" in fields else None)


def _time_for_all(fields: Fields, key: str) -> int | None:
    """The time under a key, unless there is a list."""
    if fields.is_list(key):
        return None
    return fields.read(key, milliseconds, None)


def _time_for_each(fields: Fields, key: str) -> tuple[int | None, ...]:
    """The times under a key, if there is a list. A null in it is a pod that has no such time."""
    if not fields.is_list(key):
        return ()
    times: list[int | None] = []
    for item in fields.items(key, keep_nulls=True):
        if item.data is None:
            times.append(None)
        else:
            times.append(fields.scalar(key, item, milliseconds, None))
    return tuple(times)


def _pod_group(fields: Fields, count: int, **own_fields: Any) -> PodGroup:
    """Reads the common keys. `own_fields` are those in which pod groups and task groups differ."""
    fields.require("name", "resources")
    group = PodGroup(
        resources=_request(fields),
        count=count,
        priority=fields.read("priority", _priority, 0),
        preemptible=fields.read("preemptible", values.flag, True),
        may_preempt=fields.read("may_preempt", values.flag, True),
        constraints=values.constraints(fields),
        max_per_node=fields.read("max_per_node", _max_per_node, 0),
        ages=fields.one_or_each("age", milliseconds),
        names=fields.each("names", values.name),
        running_on=_node_per_pod(fields, "running_on", count),
        reserved_on=_node_per_pod(fields, "reserved_on", count),
        line=fields.value.line,
        **own_fields,
    )
    _check_list_lengths(fields, group)
    if group.daemon_set and count and "required_node" not in fields:
        fields.complain("a DaemonSet's pod needs a required_node", "daemon_set")
    return group


def _request(fields: Fields) -> Resource:
    """What each pod asks for. An empty request is reported only if reading it gave no other fault."""
    faults_before = len(fields.report.problems)
    request = values.resources(fields, "resources")
    is_well_formed = "resources" in fields and len(fields.report.problems) == faults_before
    if is_well_formed and not any(request.values()):
        fields.complain("resources: YuniKorn refuses a pod that asks for nothing", "resources")
    return request


def _check_list_lengths(fields: Fields, group: PodGroup) -> None:
    count = group.count
    if group.names and len(group.names) != count:
        fields.complain(f"names: lists {len(group.names)} names for {count} pods", "names")
    for key, times in (("age", group.ages), ("duration", group.durations), ("delay", group.delays)):
        if fields.is_list(key) and len(times) != count:
            fields.complain(f"{key}: lists {len(times)} times for {count} pods", key)
    if group.running_on.pods + group.reserved_on.pods > count:
        fields.complain(f"running_on and reserved_on name more nodes than there are pods ({count})", "running_on")


def _node_per_pod(fields: Fields, key: str, count: int) -> NodePerPod:
    """A single name is for all `count` pods. A list is for as many pods as it has names."""
    nodes = fields.one_or_each(key, values.name)
    if not nodes:
        return _NO_NODES
    if fields.is_list(key):
        return NodePerPod(nodes, pods=len(nodes))
    return NodePerPod(nodes, pods=count)


# WAS scenario.cluster_reading
# Reads a scenario's nodes, configs and events. docs/scenarios.md explains each key.
#
# A `Value` is a piece of parsed YAML. `Fields` reads one mapping: `read(key, parse, default)` gives one value.
# Each fault goes into the report of the `Fields`, and reading goes on with the default.

_NODE_KEYS = ("name", "count", "names", "capacity", "occupied", "labels", "taints", "cordoned", "autoscale", "price")
_CHANGES = ("add_nodes", "remove_node", "cordon", "uncordon", "resize_node", "resize_pool", "kill", "config")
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
        case "resize_pool":
            fields = event.section(kind, ("name", "min", "max"))
            fields.require("name", "min", "max")
            least, most = fields.read("min", _node_count, 0), fields.read("max", _node_count, MAX_NODES)
            if least > most:
                fields.complain(f"min: {least} is above the pool's max of {most}", "min")
            return events.ResizePool(fields.read("name", values.name, ""), least, most)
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


# WAS scenario.reader
# Reads a scenario from a file, from text or from plain data. Each function raises InputError, with every problem.
#
# `rules`, where it is given, takes the place of the release that the scenario names.

_TOP_KEYS = (
    "version",
    "yunikorn",
    "shim",
    "description",
    "caveats",
    "config",
    "rollout",
    "until",
    "grace",
    "nodes",
    "apps",
    "events",
)


def _caveat(top: Fields, value: Value) -> Caveat:
    fields = top.nested(value, ("text", "touches", "queues", "apps"), "caveat")
    fields.require("text")
    return Caveat(
        text=" ".join(fields.text("text").split()),
        touches=tuple(map(Topic, fields.one_or_each("touches", one_of(*Topic)))) or tuple(Topic),
        queues=fields.each("queues", values.name),
        apps=fields.each("apps", values.name),
    )


def load_scenario(path: Path | str, rules: Rules | None = None) -> Scenario:
    """The scenario in a file."""
    return read_scenario(read_documents(Path(path)), str(path), rules)


def parse_scenario(text: str, file: str = "scenario", rules: Rules | None = None) -> Scenario:
    """A scenario from YAML or JSON text. A config that it names is looked for beside `file`."""
    return read_scenario(parse_documents(text, file), file, rules)


def scenario_from_data(data: Any, file: str = "scenario", rules: Rules | None = None) -> Scenario:
    """A scenario from dicts and lists with the keys of a scenario file."""
    return read_scenario([value_of(data, file)], file, rules)


def validated(scenario: Scenario) -> Scenario:
    """Check a scenario that a program has built or changed, by writing it as data and reading that again."""
    from yksched.scenario.writing import scenario_to_data  # Imported here so that reading a file does not load it.

    return scenario_from_data(scenario_to_data(scenario), scenario.file or "scenario", scenario.rules)


def is_scenario(documents: list[Value]) -> bool:
    """Whether a file is meant as a scenario, even if it has faults.

    It must have two of a scenario's main keys, and one of them must be `version` or `apps`.
    """
    if not documents:
        return False
    keys = documents[0].entries().keys()
    parts = keys & {"version", "apps", "nodes", "config"}
    return len(parts) > 1 and ("version" in parts or "apps" in parts)


def read_scenario(documents: list[Value], file: str, rules: Rules | None = None) -> Scenario:
    """The scenario in the YAML documents of a file.

    `top.read` takes a key, a function that parses its value, and the default. It notes a fault in `report` and goes on.
    """
    report = Report(file)
    top = Fields(in_current_version(documents, file), _TOP_KEYS, "", report)
    named_rules = top.read("yunikorn", values.release, DEFAULT_RULES)
    rules = rules or named_rules
    scenario = Scenario(
        config=read_config(top, "config", rules) or DEFAULT_CONFIG,
        nodes=tuple(read_nodes(top, value) for value in top.items("nodes")),
        apps=tuple(read_app(top, value) for value in top.items("apps")),
        events=read_events(top, rules),
        until=top.read("until", milliseconds, None),
        grace=top.read("grace", milliseconds, DEFAULT_GRACE),
        description=" ".join(top.text("description").split()),
        caveats=tuple(_caveat(top, value) for value in top.items("caveats")),
        rollout=read_rollout(top, rules),
        rules=rules,
        shim=top.read("shim", values.flag, True),
        file=file,
    )
    report.raise_any()
    check_references(scenario, report)  # This needs entries without faults, so those are raised first.
    report.raise_any()
    return scenario
