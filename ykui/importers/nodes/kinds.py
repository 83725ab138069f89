"""Chooses the kinds of node that each plan needs for the workload. Each kind becomes a pool of the scenario.

A plan leaves some labels open, such as the zone, while all nodes of a scenario's type have the same ones. So a NodePool
lists its types once for each choice of those that pods need, and any other plan needs a kind for each.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

from attrs import evolve

from yksched.constraints import Constraints, Requirement
from yksched.resources import Resource, common_part, fits, left, total, within
from yksched.scenario.apps import AppGroup, PodGroup
from yksched.scenario.nodes import MAX_TYPES, NodeType
from yksched.scheduler.predicates import constraint_veto
from yksched.variants.pool_types import OFFERING
from ykui.importers.draft import unused
from ykui.importers.nodes.plans import PoolPlan

DISK = "ephemeral-storage"


class NodeKind(NamedTuple):
    types: tuple[NodeType, ...]  # Each has all the labels of its nodes.
    occupied: Resource  # By DaemonSets.
    open_labels: Mapping[str, str]  # The values that were chosen.

    def suits(self, pods: PodGroup, limits: Resource) -> bool:
        """Whether one of the pods fits on an empty node of this kind, and selects it. The disk is not counted."""
        request = total([{name: amount for name, amount in pods.resources.items() if name != DISK}, self.occupied])
        return any(
            fits(request, each.capacity)
            and pods.constraints.selects("", each.labels)
            and within(each.whole_machine, limits)
            for each in self.types
        )


def pods_to_place(apps: Iterable[AppGroup]) -> list[PodGroup]:
    """One group for each different need among the pods that may need a node. The largest comes first."""
    by_need = {}
    for app in apps:
        for group in app.all_groups:
            if (group.running_on.pods < group.count or group.restart) and not group.required_node:
                by_need[frozenset(group.resources.items()), group.constraints] = group
    return sorted(by_need.values(), key=_size, reverse=True)


def _size(group: PodGroup) -> tuple[int, int]:
    return group.resources.get("vcore", 0), group.resources.get("memory", 0)


def choose_kinds(plans: list[PoolPlan], all_pods: list[PodGroup], daemons: list[PodGroup]) -> list[list[NodeKind]]:
    """The kinds for each plan. One that no pod needs gets its preferred kind."""
    choosers = [_Chooser(plan, daemons) for plan in plans]
    for pods in all_pods:
        for chooser in choosers:
            # Karpenter goes on to the next pool when one is at its limits, so each must be ready for the pods.
            if chooser.provide(pods) and not chooser.plan.is_karpenters:
                break
    return [chooser.kinds() for chooser in choosers]


class _Chooser:
    def __init__(self, plan: PoolPlan, daemons: list[PodGroup]) -> None:
        self.plan = plan
        self.chosen: list[NodeKind] = []
        self._daemons = daemons
        self._by_labels: dict[frozenset[tuple[str, str]], list[NodeKind]] = {}

    def provide(self, pods: PodGroup) -> bool:
        """Whether the plan has a kind of node for the pods. One is chosen if that is needed."""
        limits = self.plan.autoscale.limits
        if pods.constraints.untolerated(self.plan.taints):
            return False
        if any(kind.suits(pods, limits) for kind in self.chosen):
            return True
        if self.chosen and self.plan.is_fixed:
            return False
        kind = next((kind for kind in self._possible_kinds(pods.constraints) if kind.suits(pods, limits)), None)
        if kind:
            self.chosen.append(kind)
        return kind is not None

    def kinds(self) -> list[NodeKind]:
        """Those of a NodePool become one if they can, so that they share its limits, its budget and its name."""
        if not self.chosen:
            return [next(self._possible_kinds(Constraints()))]
        plan = self.plan
        if not (plan.is_karpenters and plan.types[0].name and 1 < len(self.chosen) <= MAX_TYPES // len(plan.types)):
            return self.chosen
        first, *others = (kind.open_labels for kind in self.chosen)
        by_suffix = {"": first}
        for labels in others:
            values = "-".join(value for key, value in labels.items() if first.get(key) != value)
            by_suffix[unused(OFFERING + (values or "other"), by_suffix)] = labels
        types = [
            evolve(self._labelled(each, labels), name=each.name + suffix)
            for each in plan.types
            for suffix, labels in by_suffix.items()
        ]
        return [self._kind(types, first)]

    def _possible_kinds(self, wanted: Constraints) -> Iterator[NodeKind]:
        """Open labels get the `wanted` values that the plan allows."""
        selected = [Requirement(key, "In", (value,)) for key, value in wanted.selector]
        # A node must meet only one term of the affinity, so each term gives one choice of labels.
        for term in wanted.affinity or [()]:
            yield from self._kinds_with(self._open_labels([*selected, *term]))

    def _open_labels(self, wanted: list[Requirement]) -> dict[str, str]:
        of_the_type = self.plan.types[0].labels
        return open_label_values(
            {key: rules for key, rules in self.plan.open_labels.items() if key not in of_the_type}, wanted
        )

    def _kinds_with(self, labels: dict[str, str]) -> list[NodeKind]:
        """Karpenter chooses among all types of a pool. Any other pool has one."""
        key = frozenset(labels.items())
        if key not in self._by_labels:
            plan = self.plan
            types = [self._labelled(each, labels) for each in plan.types]
            together = plan.is_karpenters and not plan.is_fixed
            groups = [types] if together else [[each] for each in types]
            self._by_labels[key] = [self._kind(group, labels) for group in groups]
        return self._by_labels[key]

    def _labelled(self, node_type: NodeType, open_labels: Mapping[str, str]) -> NodeType:
        return evolve(node_type, labels={**open_labels, **node_type.labels, **self.plan.labels})

    def _kind(self, types: Sequence[NodeType], open_labels: Mapping[str, str]) -> NodeKind:
        """A DaemonSet that runs only on some types, as a GPU's plugin does, comes off their capacity."""
        held = [self._held_on(each) for each in types]
        common = reduce(common_part, held)
        smaller = (_without(left(on, common), each) for on, each in zip(held, types, strict=True))
        return NodeKind(tuple(smaller), common, open_labels)

    def _held_on(self, node_type: NodeType) -> Resource:
        taints = self.plan.taints
        daemons = (pod for pod in self._daemons if not constraint_veto(pod.constraints, "", node_type.labels, taints))
        return total([self.plan.occupied, *(pod.resources for pod in daemons)])


def _without(held: Resource, node_type: NodeType) -> NodeType:
    if not any(held.values()):
        return node_type
    capacity = {name: max(0, amount) for name, amount in left(node_type.capacity, held).items()}
    whole = {name: amount for name, amount in node_type.whole_machine.items() if name in ("vcore", "memory")}
    return evolve(node_type, capacity=capacity, machine=whole)


def open_label_values(allowed: Mapping[str, Iterable[Requirement]], wanted: list[Requirement]) -> dict[str, str]:
    """A value for each label in `allowed` that meets both its requirements there and those in `wanted`, if any does."""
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
