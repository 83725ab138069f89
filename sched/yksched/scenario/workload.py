"""Reads a scenario's apps, gangs and pod groups."""

from attrs import evolve

from yksched.reading.document import Value
from yksched.reading.fields import Fields, name_in, one_of
from yksched.scenario import values
from yksched.scenario.model import DEFAULT_GANG_TIMEOUT, MAX_APPS, MAX_PODS, AppGroup, Gang, NodePerPod, PodGroup
from yksched.units import milliseconds

_APP = ("id", "count", "at", "every", "queue", "user", "groups", "tags", "gang", "pods", "pinned", "started", "age")
_SHARED = (
    *("name", "resources", "priority", "node_selector", "node_affinity", "tolerations"),
    *("names", "age", "running_on", "reserved_on"),
)
_PODS = (
    *_SHARED,
    *("count", "duration", "until", "after", "delay", "restart", "max_per_node", "required_node"),
    *("task_group", "originator", "preemptible", "may_preempt", "has_preempted"),
)


def read_app(top: Fields, value: Value) -> AppGroup:
    fields = top.nested(value, _APP, f"app {name_in(value, 'id')}".strip())
    fields.require("id")
    app = AppGroup(
        id=fields.read("id", values.name, ""),
        pods=tuple(_pods(fields, group) for group in fields.items("pods")),
        count=fields.read("count", values.whole_number(0, MAX_APPS), None),
        at=fields.read("at", milliseconds, 0),
        every=fields.read("every", milliseconds, 0),
        queue=fields.read("queue", values.printable, ""),
        user=fields.read("user", values.printable, "") or "nobody",
        groups=fields.each("groups", values.name),
        tags=fields.table("tags", lambda _, text: text),
        gang=_gang(fields.section("gang", ("style", "timeout", "task_groups"))) if "gang" in fields else None,
        pinned=fields.read("pinned", values.flag, False),
        started=fields.read("started", values.flag, False),
        age=fields.read("age", milliseconds, 0),
        line=value.line,
    )
    if app.pinned and not app.queue.startswith("root."):
        fields.complain("a pinned app needs the full path of its queue, such as root.batch", "queue")
    return app


def _gang(fields: Fields) -> Gang:
    groups = tuple(_task_group(fields, value) for value in fields.items("task_groups"))
    if not groups:
        fields.complain("a gang needs at least one entry in task_groups")
    style = fields.read("style", lambda text: one_of("soft", "hard")(text.lower()), "soft")
    return Gang(groups, style == "hard", fields.read("timeout", milliseconds, 0) or DEFAULT_GANG_TIMEOUT)


def _task_group(gang: Fields, value: Value) -> PodGroup:
    fields = gang.nested(value, (*_SHARED, "members"), f"{gang.where}, task group {name_in(value)}".strip())
    fields.require("members")
    group = _group(fields, fields.read("members", values.whole_number(1, MAX_PODS), 1))
    return evolve(group, name=f"tg-{group.name}", task_group=group.name, placeholder=True)


def _pods(app: Fields, value: Value) -> PodGroup:
    fields = app.nested(value, _PODS, f"{app.where}, pods {name_in(value)}".strip())
    if "duration" in fields and "until" in fields:
        fields.complain("give duration or until, not both", "until")
    count = fields.read("count", values.whole_number(0, MAX_PODS), len(fields.items("names")) or 1)
    return evolve(
        _group(fields, count),
        duration=fields.read("duration", milliseconds, None),
        until=fields.read("until", values.name, None),
        after=fields.read("after", values.name, None),
        delay=fields.read("delay", milliseconds, 0),
        restart=fields.read("restart", values.flag, False),
        max_per_node=fields.read("max_per_node", values.whole_number(0), 0),
        required_node=fields.read("required_node", values.name, None),
        task_group=fields.read("task_group", values.name, None),
        originator=fields.read("originator", values.flag, False),
        preemptible=fields.read("preemptible", values.flag, True),
        may_preempt=fields.read("may_preempt", values.flag, True),
        has_preempted=fields.read("has_preempted", values.flag, False),
    )


def _group(fields: Fields, count: int) -> PodGroup:
    fields.require("name", "resources")
    faults_before = len(fields.report.problems)
    resources = values.resources(fields, "resources")
    if "resources" in fields and not any(resources.values()) and len(fields.report.problems) == faults_before:
        fields.complain("resources: YuniKorn refuses a pod that asks for nothing", "resources")
    group = PodGroup(
        name=fields.read("name", values.name, ""),
        resources=resources,
        count=count,
        priority=fields.read("priority", values.whole_number(-(2**31)), 0),
        constraints=values.constraints(fields),
        ages=fields.one_or_each("age", milliseconds),
        names=fields.each("names", values.name),
        running_on=_node_per_pod(fields, "running_on", count),
        reserved_on=_node_per_pod(fields, "reserved_on", count),
        line=fields.value.line,
    )
    if group.names and len(group.names) != count:
        fields.complain(f"names: lists {len(group.names)} names for {count} pods", "names")
    if fields.is_list("age") and len(group.ages) != count:
        fields.complain(f"age: lists {len(group.ages)} ages for {count} pods", "age")
    if group.running_on.pods + group.reserved_on.pods > count:
        fields.complain(f"running_on and reserved_on name more nodes than there are pods ({count})", "running_on")
    return group


def _node_per_pod(fields: Fields, key: str, count: int) -> NodePerPod:
    nodes = fields.one_or_each(key, values.name)
    return NodePerPod(nodes, len(nodes) if fields.is_list(key) or not nodes else count)
