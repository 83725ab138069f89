"""Reads a scenario's apps, gangs and pod groups. docs/scenarios.md explains each key.

A `Value` is a piece of parsed YAML. `Fields` reads one mapping: `read(key, parse, default)` gives one value.
Each fault goes into the report of the `Fields`, and reading goes on with the default.
"""

from typing import Any

from yksched.reading.document import Value
from yksched.reading.fields import Fields, name_in, one_of
from yksched.resources import Resource
from yksched.scenario import values
from yksched.scenario.apps import DEFAULT_GANG_TIMEOUT, DEFAULT_USER, AppGroup, Gang, NodePerPod, PodGroup
from yksched.scenario.model import MAX_APPS, MAX_PODS
from yksched.units import milliseconds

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
        task_group=fields.read("task_group", values.name, None),
        originator=fields.read("originator", values.flag, False),
        has_preempted=fields.read("has_preempted", values.flag, False),
    )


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
