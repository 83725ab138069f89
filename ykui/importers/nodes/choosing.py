"""Chooses the type and the labels of a pool's nodes, so that they suit the workload.

A scenario's pool has nodes of one kind. A NodePool can have many, so it becomes a pool for each kind that is needed.
`pools.py` calls `choose_kinds`. A `PoolPlan` is a pool as an input describes it, with all machines that it allows. Its
*open* labels are those whose value can differ from node to node, such as the zone.
`selects` and `holds` take a node's name as their first argument. It is "" here, since these nodes have no names yet.
"""

from collections.abc import Iterable, Iterator, Mapping

from attrs import frozen

from yksched.constraints import Constraints, Requirement
from yksched.resources import Resource, fits, left, total, within
from yksched.scenario import AppGroup, PodGroup
from ykui.importers.nodes.plan import Machine, PoolPlan

DISK = "ephemeral-storage"


@frozen
class NodeKind:
    """One kind of node: a machine with its labels. `occupied` is what DaemonSets take of each such node."""

    machine: Machine
    labels: Mapping[str, str]
    occupied: Resource

    def suits(self, pods: PodGroup) -> bool:
        """Whether one of the pods fits on an empty node of this kind, and selects it. The disk is not counted."""
        request = {name: amount for name, amount in pods.resources.items() if name != DISK}
        room = left(self.machine.allocatable, self.occupied)
        return fits(request, room) and pods.constraints.selects("", self.labels)


def pods_to_place(apps: Iterable[AppGroup]) -> list[PodGroup]:
    """One group for each different need among the pods that have no node. The largest comes first."""
    by_need = {}
    for app in apps:
        for group in app.all_groups:
            if group.running_on.pods < group.count and not group.required_node:
                by_need[frozenset(group.resources.items()), group.constraints] = group
    return sorted(by_need.values(), key=_size, reverse=True)


def _size(group: PodGroup) -> tuple[int, int]:
    return group.resources.get("vcore", 0), group.resources.get("memory", 0)


def choose_kinds(plans: list[PoolPlan], all_pods: list[PodGroup], daemons: list[PodGroup]) -> list[list[NodeKind]]:
    """The kinds of node for each plan. `daemons` has the pod of each DaemonSet.

    Each group of pods gets its kind from the first plan that can have a suitable node.
    A plan that no pod needs gets one kind, with its preferred machine.
    """
    chosen: list[list[NodeKind]] = [[] for _ in plans]
    for pods in all_pods:
        for plan, kinds in zip(plans, chosen, strict=True):
            if pods.constraints.untolerated(plan.taints):
                continue
            is_provided_for = _provide(plan, kinds, pods, daemons)
            if is_provided_for:
                break
    for plan, kinds in zip(plans, chosen, strict=True):
        if not kinds:
            kinds.append(next(_possible_kinds(plan, Constraints(), daemons)))
    return chosen


def _provide(plan: PoolPlan, kinds: list[NodeKind], pods: PodGroup, daemons: list[PodGroup]) -> bool:
    """Whether the plan has a kind of node for the pods. One is added to `kinds` if that is needed."""
    if any(kind.suits(pods) for kind in kinds):
        return True
    if kinds and plan.min == plan.max:
        return False  # It cannot grow.
    for kind in _possible_kinds(plan, pods.constraints, daemons):
        if kind.suits(pods) and within(kind.machine.capacity, plan.limits):
            kinds.append(kind)
            return True
    return False


def _possible_kinds(plan: PoolPlan, wanted: Constraints, daemons: list[PodGroup]) -> Iterator[NodeKind]:
    """Each of the plan's machines as a kind of node. Open labels get the `wanted` values that the plan allows."""
    selected = [Requirement(key, "In", (value,)) for key, value in wanted.selector]
    # A node must meet only one term of the affinity, so each term gives one choice of labels.
    choices = [open_label_values(plan.open_labels, [*selected, *term]) for term in wanted.affinity or [()]]
    for machine in plan.machines:
        for choice in choices:
            labels = {**choice, **machine.labels, **plan.labels}
            requests = [each.resources for each in daemons if _runs_on(each.constraints, labels, plan)]
            yield NodeKind(machine, labels, total(requests))


def _runs_on(constraints: Constraints, labels: Mapping[str, str], plan: PoolPlan) -> bool:
    return constraints.selects("", labels) and not constraints.untolerated(plan.taints)


def open_label_values(allowed: Mapping[str, Iterable[Requirement]], wanted: list[Requirement]) -> dict[str, str]:
    """A value for each label in `allowed`, which meets both the requirements there and those in `wanted`.

    A label is left out if no such value is found.
    """
    labels = {}
    for key, rules in allowed.items():
        requirements = [*(each for each in wanted if each.key == key), *rules]
        for value in _candidate_values(requirements):
            if all(each.holds("", {key: value}) for each in requirements):
                labels[key] = value
                break
    return labels


def _candidate_values(requirements: list[Requirement]) -> Iterator[str]:
    """Values of a label that may meet the requirements. Those that a requirement names come first."""
    for each in requirements:
        if each.operator == "In":
            yield from each.values
    for each in requirements:
        if each.operator == "Exists":
            yield "true"
        elif each.operator == "Gt" and each.values[0].isdecimal():
            yield str(int(each.values[0]) + 1)
        elif each.operator == "Lt" and each.values[0].isdecimal():
            yield str(int(each.values[0]) - 1)
