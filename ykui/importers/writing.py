"""A draft as the text of a scenario."""

import re
import textwrap
from collections.abc import Iterable, Mapping
from typing import Any

import yaml

from yksched.constraints import Constraints, Toleration
from yksched.scenario.model import DEFAULT_GANG_TIMEOUT, VERSION, AppGroup, Gang, NodeGroup, NodePerPod, PodGroup
from yksched.units import duration_text, quantity_text
from ykui.importers.draft import Draft
from ykui.importers.folding import fold_nodes
from ykui.text import Section, harmless, ordered

_WIDTH = 120


class _Plain(str):
    """Written without quotes where YAML allows it, whatever it looks like."""


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(
    _Plain,
    lambda dumper, text: dumper.represent_scalar(dumper.resolve(yaml.ScalarNode, text, (True, False)), str(text)),  # type: ignore[no-untyped-call]
)


def scenario_body(draft: Draft, description: str) -> str:
    apps = draft.apps.values()
    document = _present(
        version=VERSION,
        description=description,
        config=_unquoted(draft.config),
        rollout=_unquoted(draft.rollout),
        nodes=[_node(group) for group in fold_nodes(draft.nodes.values(), apps)],
        apps=[_app(app) for app in apps],
    )
    return yaml.dump(
        document, Dumper=_Dumper, sort_keys=False, default_flow_style=None, width=_WIDTH, allow_unicode=True
    )


def comment(sections: Iterable[Section]) -> str:
    lines = []
    for section in sections:
        lines.append(f"# {section.heading}")
        for line in section.lines:
            lines += textwrap.wrap(harmless(line), _WIDTH, initial_indent="# - ", subsequent_indent="#   ")
    return "".join(f"{line}\n" for line in lines)


def _present(**keys: Any) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value is not None and value not in ("", (), [], {})}


def _unquoted(config: Any) -> Any:
    """YuniKorn refuses a number or a flag in quotes."""
    if isinstance(config, dict):
        return {key: _unquoted(value) for key, value in config.items()}
    if isinstance(config, list):
        return [_unquoted(item) for item in config]
    return _Plain(config) if isinstance(config, str) and re.fullmatch(r"(?i)(?!null$)[+-]?\w[\w.]*", config) else config


def _amounts(amounts: Mapping[str, int]) -> dict[str, str]:
    return {name: _Plain(quantity_text(name, amounts[name])) for name in ordered(amounts)}


def _time(ms: int | None) -> str | None:
    return None if ms is None else duration_text(ms)


def _node(group: NodeGroup) -> dict[str, Any]:
    return _present(
        name=None if group.listed_names else group.name, count=group.count, names=list(group.listed_names)
    ) | {
        "capacity": _amounts(group.capacity),
        **_present(
            occupied=_amounts(group.occupied),
            labels=dict(group.labels),
            taints=[str(taint) for taint in group.taints],
            cordoned=group.cordoned or None,
        ),
    }


def _app(app: AppGroup) -> dict[str, Any]:
    return _present(
        id=app.id,
        queue=app.queue,
        pinned=app.pinned or None,
        started=app.started or None,
        age=_time(app.age or None),
        user=None if app.user == "nobody" else app.user,
        groups=list(app.groups),
        tags=dict(app.tags),
        gang=_gang(app.gang) if app.gang else None,
        pods=[_pods(group) for group in app.pods],
    )


def _gang(gang: Gang) -> dict[str, Any]:
    return _present(
        style="hard" if gang.hard else "soft",
        timeout=None if gang.timeout == DEFAULT_GANG_TIMEOUT else _time(gang.timeout),
        task_groups=[{"name": each.task_group, "members": each.count} | _shared(each) for each in gang.task_groups],
    )


def _pods(group: PodGroup) -> dict[str, Any]:
    return _present(
        name=group.name,
        count=None if group.count == 1 else group.count,
        task_group=group.task_group,
        after=group.after,
        delay=_time(group.delay or None),
        duration=_time(group.duration),
        until=group.until,
        restart=group.restart or None,
        originator=group.originator or None,
        preemptible=None if group.preemptible else False,
        may_preempt=None if group.may_preempt else False,
        has_preempted=group.has_preempted or None,
        required_node=group.required_node,
        max_per_node=group.max_per_node or None,
    ) | _shared(group)


def _shared(group: PodGroup) -> dict[str, Any]:
    return _present(
        resources=_amounts(group.resources),
        priority=group.priority or None,
        **_constraints(group.constraints),
        names=list(group.names),
        age=_time(group.ages[0]) if len(group.ages) == 1 else [_time(age) for age in group.ages],
        running_on=_nodes_of(group.running_on, group.count),
        reserved_on=_nodes_of(group.reserved_on, group.count),
    )


def _nodes_of(placed: NodePerPod, count: int) -> str | list[str]:
    return placed.nodes[0] if placed.pods == count and len(set(placed.nodes)) == 1 else list(placed.nodes)


def _constraints(constraints: Constraints) -> dict[str, Any]:
    return {
        "node_selector": dict(constraints.selector),
        "node_affinity": [
            [_present(key=each.key, operator=each.operator, values=list(each.values)) for each in term]
            for term in constraints.affinity
        ],
        "tolerations": [_toleration(each) for each in constraints.tolerations],
    }


def _toleration(each: Toleration) -> str | dict[str, Any]:
    if each.key and each.value is None and not each.effect:
        return each.key
    return _present(
        key=each.key, operator="Exists" if each.value is None else None, value=each.value, effect=each.effect
    )
