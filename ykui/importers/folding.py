"""Folds identical pods, and identical nodes, into groups, so that a large cluster makes a short scenario."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from itertools import groupby
from operator import attrgetter

from attrs import define, evolve, fields

from yksched.constraints import Constraints
from yksched.scenario.apps import AppGroup, NodePerPod, PodGroup
from yksched.scenario.nodes import NodeGroup
from yksched.scenario.values import numbered
from ykui.importers.draft import unused
from ykui.wording.text import natural

_LONGEST_GROUP_NAME = 63
_NUMBER_OR_HASH_AT_THE_END = re.compile(r"-[a-z]*[0-9][a-z0-9]*$")
_other_fields = attrgetter(
    *(each.name for each in fields(PodGroup) if each.name not in ("resources", "constraints", "line"))
)
# The API server gives every pod these tolerations. They only delay its eviction from a node that fails.
_DEFAULT_TOLERATIONS = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
_NO_CONSTRAINTS = Constraints()


@define
class Pod:
    """One pod with a name of its own, before it is folded into a group."""

    name: str
    template: PodGroup
    age: int | None = None  # None if it is not created yet, or is held back until its gang gathers.
    node: str | None = None
    reserved_node: str | None = None

    @property
    def constraints(self) -> Constraints:
        """A running pod keeps those that it would need if a variant of the scenario took its node away."""
        constraints = self.template.constraints
        if not self.node or self.template.restart:
            return constraints
        return _NO_CONSTRAINTS if self.template.required_node else _without_default_tolerations(constraints)


@lru_cache(maxsize=1024)
def _without_default_tolerations(constraints: Constraints) -> Constraints:
    tolerations = tuple(each for each in constraints.tolerations if each.key not in _DEFAULT_TOLERATIONS)
    return evolve(constraints, tolerations=tolerations)


def fold_pods(pods: Iterable[Pod], taken_names: set[str]) -> list[PodGroup]:
    """Groups of running pods, then groups of waiting ones. The names of the groups are added to `taken_names`."""
    running: defaultdict[Hashable, list[Pod]] = defaultdict(list)
    waiting = []
    for pod in sorted(pods, key=_scheduling_order):
        if pod.node:
            running[_group_key(pod)].append(pod)
        else:
            waiting.append(pod)
    batches = list(running.values())
    # Only neighbours among the waiting pods are folded, so that all keep their order.
    batches += [list(neighbours) for _, neighbours in groupby(waiting, _group_key)]

    groups = []
    for batch in batches:
        name = unused(_group_name(batch[0].name), taken_names)
        taken_names.add(name)
        groups.append(_pod_group(name, batch))
    return groups


def fold_placeholders(pods: Iterable[Pod]) -> list[PodGroup]:
    """One group for each task group. In a group, running pods come first, and then those with a reservation."""
    by_task_group: defaultdict[str | None, list[Pod]] = defaultdict(list)
    for pod in sorted(pods, key=lambda pod: (not pod.node, not pod.reserved_node, _scheduling_order(pod))):
        by_task_group[pod.template.task_group].append(pod)
    return [_pod_group(f"tg-{name}", members) for name, members in by_task_group.items()]


def _group_key(pod: Pod) -> Hashable:
    """Equal for pods that can share a group."""
    request = frozenset(pod.template.resources.items())
    return request, pod.constraints, pod.age is None, pod.reserved_node is None, _other_fields(pod.template)


def _scheduling_order(pod: Pod) -> tuple[int, int, str]:
    return -pod.template.priority, -(pod.age or 0), natural(pod.name)


def _group_name(pod_name: str) -> str:
    """Such as worker, for the pod etl/worker-12."""
    without_namespace = pod_name.rpartition("/")[2]
    return _NUMBER_OR_HASH_AT_THE_END.sub("", without_namespace)[:_LONGEST_GROUP_NAME].strip() or "pods"


def _pod_group(name: str, pods: Sequence[Pod]) -> PodGroup:
    ages = tuple(pod.age for pod in pods if pod.age is not None)
    if len(set(ages)) == 1:  # A single age stands for all pods.
        ages = ages[:1]
    running_on = tuple(pod.node for pod in pods if pod.node)
    reserved_on = tuple(pod.reserved_node for pod in pods if pod.reserved_node)
    last = pods[-1]  # Running placeholders come first, so the last one has the constraints of those that wait.
    return evolve(
        last.template,
        name=name,
        count=len(pods),
        constraints=last.constraints,
        names=tuple(pod.name for pod in pods),
        ages=ages,
        running_on=NodePerPod(running_on, len(running_on)),
        reserved_on=NodePerPod(reserved_on, len(reserved_on)),
    )


def fold_nodes(nodes: Iterable[NodeGroup], labels: set[str]) -> list[NodeGroup]:
    """One group for each set of identical nodes. Only these labels are kept, or the hostname would set all apart."""
    identical: defaultdict[Hashable, list[NodeGroup]] = defaultdict(list)
    for node in sorted(nodes, key=lambda node: natural(node.name)):
        node = with_only_labels(node, labels)
        mappings = tuple(frozenset(mapping.items()) for mapping in (node.capacity, node.occupied, node.labels))
        identical[mappings, node.taints, node.cordoned, node.price].append(node)
    return [_node_group(batch) for batch in identical.values()]


def with_only_labels(group: NodeGroup, keys: set[str]) -> NodeGroup:
    return evolve(group, labels={key: value for key, value in group.labels.items() if key in keys})


def selected_labels(apps: Iterable[AppGroup]) -> set[str]:
    """The keys of the node labels that any pod or DaemonSet selects by."""
    keys: set[str] = set()
    for app in apps:
        for group in app.all_groups:
            keys.update(label_keys((group.daemon_set and group.daemon_set.nodes) or group.constraints))
    return keys


def label_keys(constraints: Constraints) -> list[str]:
    return [*(key for key, _ in constraints.selector), *(each.key for term in constraints.affinity for each in term)]


def _node_group(nodes: list[NodeGroup]) -> NodeGroup:
    """The group lists its nodes' names, unless those are name-0, name-1 and so on."""
    first = nodes[0]
    if len(nodes) == 1:
        return first
    names = [node.name for node in nodes]
    stem = first.name.removesuffix("-0")
    if names == numbered(stem, len(names)):
        return evolve(first, name=stem, count=len(names))
    return evolve(first, listed_names=tuple(names))
