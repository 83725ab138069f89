"""Folding like pods, and like nodes, into groups."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import groupby

from attrs import astuple, evolve, frozen

from yksched.constraints import Constraints
from yksched.scenario.model import AppGroup, NodeGroup, NodePerPod, PodGroup, numbered
from ykui.importers.draft import unused
from ykui.text import natural


@frozen
class Pod:
    """One pod with a name of its own. `age` is None for one that its gang holds back, or that is still to come."""

    name: str
    template: PodGroup
    age: int | None = None
    node: str | None = None
    reserved: str | None = None


def _likeness(pod: Pod) -> Hashable:
    """What a pod selects no longer matters once it has a node."""
    template = pod.template
    flags = astuple(
        template, recurse=False, filter=lambda field, _: field.name not in ("resources", "constraints", "line")
    )
    return frozenset(template.resources.items()), None if pod.node else template.constraints, pod.age is None, flags


def _order(pod: Pod) -> tuple[int, int, str]:
    return -pod.template.priority, -(pod.age or 0), natural(pod.name)


def fold_pods(pods: Iterable[Pod], taken: set[str]) -> list[PodGroup]:
    """Running pods first. Waiting ones fold only with their neighbours in line, so that they keep their order."""
    running: defaultdict[Hashable, list[Pod]] = defaultdict(list)
    waiting: list[Pod] = []
    for pod in sorted(pods, key=_order):
        (running[_likeness(pod)] if pod.node else waiting).append(pod)
    runs = [
        *running.values(),
        *(list(run) for _, run in groupby(waiting, lambda pod: (_likeness(pod), not pod.reserved))),
    ]
    groups = []
    for run in runs:
        taken.add(name := unused(_stem(run[0].name), taken))
        groups.append(evolve(_group(run), name=name))
    return groups


def fold_placeholders(pods: Iterable[Pod]) -> list[PodGroup]:
    by_group: defaultdict[str | None, list[Pod]] = defaultdict(list)
    for pod in sorted(pods, key=lambda pod: (not pod.node, not pod.reserved, _order(pod))):
        by_group[pod.template.task_group].append(pod)
    return [evolve(_group(run), name=f"tg-{name}") for name, run in by_group.items()]


def _group(pods: Sequence[Pod]) -> PodGroup:
    last = pods[-1]
    ages = tuple(pod.age for pod in pods if pod.age is not None)
    running, reserved = tuple(pod.node for pod in pods if pod.node), tuple(pod.reserved for pod in pods if pod.reserved)
    return evolve(
        last.template,
        count=len(pods),
        constraints=Constraints() if last.node else last.template.constraints,
        names=tuple(pod.name for pod in pods),
        ages=ages if len(set(ages)) > 1 else ages[:1],
        running_on=NodePerPod(running, len(running)),
        reserved_on=NodePerPod(reserved, len(reserved)),
    )


def _stem(name: str) -> str:
    return re.sub(r"-[a-z]*[0-9][a-z0-9]*$", "", name.rpartition("/")[2])[:63] or "pods"


def fold_nodes(nodes: Iterable[NodeGroup], apps: Iterable[AppGroup]) -> list[NodeGroup]:
    """Labels that no pod looks at are dropped, or every node's own hostname would keep it apart."""
    wanted: set[str] = set()
    for constraints in {group.constraints for app in apps for group in app.all_groups}:
        wanted.update(dict(constraints.selector), (each.key for term in constraints.affinity for each in term))
    alike: defaultdict[Hashable, list[NodeGroup]] = defaultdict(list)
    for node in sorted(nodes, key=lambda node: natural(node.name)):
        labels = {key: value for key, value in node.labels.items() if key in wanted}
        tables = (frozenset(table.items()) for table in (node.capacity, node.occupied, labels))
        alike[*tables, node.taints, node.cordoned].append(evolve(node, labels=labels))
    return [_node_group(run) for run in alike.values()]


def _node_group(nodes: list[NodeGroup]) -> NodeGroup:
    names, stem = [node.name for node in nodes], nodes[0].name.removesuffix("-0")
    if len(nodes) == 1:
        return nodes[0]
    if names == numbered(stem, len(names)):
        return evolve(nodes[0], name=stem, count=len(names))
    return evolve(nodes[0], listed_names=tuple(names))
