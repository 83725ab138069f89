"""Makes the scenario's pools from plans, with nodes that suit the workload.

A scenario's pool has one kind of node. A plan may allow many, so it becomes a pool for each kind that is needed.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from attrs import evolve

from yksched.constraints import Constraints, Requirement
from yksched.errors import InputError, Problem
from yksched.files import MIB
from yksched.resources import Resource, fits, left, total, within
from yksched.scenario.apps import AppGroup, PodGroup
from yksched.scenario.nodes import DEFAULT_BOOT, Autoscale, NodeGroup
from yksched.scheduler.predicates import constraint_veto
from yksched.units import duration_text
from ykui.importers.draft import Draft, unused
from ykui.importers.folding import selected_labels
from ykui.importers.nodes.plans import Machine, PoolPlan
from ykui.importers.notes import COST, NO_RESULT, WAITS
from ykui.wording.text import amounts, plural

_DISK = "ephemeral-storage"
_DEFAULT_MAX = 1000  # For a NodePool without limits.
_AMPLE_DISK = 2**30 * MIB


class _NodeKind(NamedTuple):
    machine: Machine
    labels: Mapping[str, str]
    occupied: Resource  # By DaemonSets.

    def suits(self, pods: PodGroup) -> bool:
        """Whether one of the pods fits on an empty node of this kind, and selects it. The disk is not counted."""
        request = {name: amount for name, amount in pods.resources.items() if name != _DISK}
        room = left(self.machine.allocatable, self.occupied)
        return fits(request, room) and pods.constraints.selects("", self.labels)


def add_pools(plans: list[PoolPlan], draft: Draft) -> None:
    plans = sorted(plans, key=lambda plan: -plan.weight)
    plans = [_without_members(plan, draft) for plan in plans]
    all_pods = _pods_to_place(draft.all_apps)
    needs_disk = any(_DISK in pods.resources for pods in (*all_pods, *draft.daemons))
    selected = selected_labels(draft.all_apps)
    for plan, kinds in zip(plans, _choose_kinds(plans, all_pods, draft.daemons), strict=True):
        if len(kinds) > 1:
            remark = "These need several kinds of node. Each kind becomes a pool, with the whole limit"
            draft.notes.assume(remark, plan.name, touches=WAITS + COST)
        for key in plan.unknown_labels:
            if key in selected and any(key in kind.labels for kind in kinds):
                remark = "Nodes have the value that pods select for these labels, whatever their instance type"
                draft.notes.assume(remark, key, touches=WAITS + COST)
        for kind in kinds:
            _add_pool(draft, plan, kind, needs_disk=needs_disk)
            plan = evolve(plan, count=0, min=0)  # The nodes that it starts with are all of the first kind.
    groups = [*draft.pools, *(draft.base.nodes if draft.base else ())]
    if draft.pools and not draft.nodes and not any(group.size for group in groups):
        _add_system_node(draft)


def _without_members(plan: PoolPlan, draft: Draft) -> PoolPlan:
    """The plan with its bounds lowered by the pool's nodes that exist already."""
    members = [node for node in draft.nodes.values() if node.labels.get(plan.member_label) == plan.name]
    if not members:
        return plan
    draft.notes.assume(
        "The nodes that these pools have already stay for ever, and count against their limit",
        plan.name,
        touches=WAITS + COST,
    )
    if plan.max is not None:
        plan = evolve(plan, max=max(0, plan.max - len(members)))
    limits = left(plan.limits, total(node.capacity for node in members))
    return evolve(plan, count=0, min=max(0, plan.min - len(members)), limits=limits)


def _add_pool(draft: Draft, plan: PoolPlan, kind: _NodeKind, *, needs_disk: bool) -> None:
    most = _most_nodes(plan, kind)
    if most is None:
        most = _DEFAULT_MAX
        draft.notes.assume(f"A pool without limits has at most {_DEFAULT_MAX:,} nodes", plan.name, touches=WAITS + COST)
    if most < 1:
        draft.notes.skip("Pools whose limits leave room for no new node", plan.name)
        return
    if max(plan.min, plan.count) > most:
        cause = f"min and count may not be above the {plural(most, 'node')} that the pool can have; give max too"
        raise InputError(Problem(f"pool {plan.name}", cause))
    capacity = kind.machine.allocatable
    if needs_disk and _DISK not in capacity:
        capacity = capacity | {_DISK: _AMPLE_DISK}
        draft.notes.assume("The nodes of pools have enough ephemeral storage for every pod", touches=WAITS + COST)
    if kind.occupied:
        draft.notes.assume("On a pool's nodes, DaemonSets hold their room from the start, and belong to no queue")
    is_fixed = plan.min == plan.count == most
    pool = NodeGroup(
        name=draft.unused_stem(plan.name),
        count=plan.count,
        capacity=capacity,
        occupied=kind.occupied,
        labels=kind.labels,
        taints=plan.taints,
        autoscale=None if is_fixed else Autoscale(plan.min, most, plan.boot, plan.idle),
        price=plan.price,
    )
    draft.pools.append(pool)
    is_guessed = len(plan.machines) > 1 or (not is_fixed and plan.boot == DEFAULT_BOOT)
    draft.notes.assume(_description(plan, kind, pool), touches=WAITS + COST if is_guessed else NO_RESULT)


def _most_nodes(plan: PoolPlan, kind: _NodeKind) -> int | None:
    """How many nodes of this kind the plan's max and limits allow. None if it has no bound."""
    capacity = kind.machine.capacity
    bounds = [limit // capacity[name] for name, limit in plan.limits.items() if capacity.get(name)]
    if plan.max is not None:
        bounds.append(plan.max)
    return min(bounds, default=None)


def _description(plan: PoolPlan, kind: _NodeKind, pool: NodeGroup) -> str:
    least = f"{pool.autoscale.min} to " if pool.autoscale else ""
    text = f"{pool.name} has {least}{plural(pool.largest_size, 'node')}"
    if kind.machine.name:
        text += f" of type {kind.machine.name}, each with {amounts(kind.machine.allocatable)} for pods"
    if pool.autoscale:
        text += f". A node takes {duration_text(plan.boot)} to boot"
    if len(plan.machines) > 1:
        text += f". ykui knows {len(plan.machines):,} types that it allows, and took the first that suits the pods"
        text += f". To choose, give --nodes name={plan.name},type=TYPE"
    return text


def _add_system_node(draft: Draft) -> None:
    """YuniKorn never asks for nodes while the cluster has none, but a real cluster has the node that it runs on."""
    name = unused("system", {pool.name for pool in draft.pools} | draft.base_node_stems())
    draft.nodes[name] = NodeGroup(name, {"vcore": 1, "memory": MIB}, cordoned=True)
    draft.notes.assume(f"The node {name} stands for the one that YuniKorn itself runs on. It takes no pod")


def _pods_to_place(apps: Iterable[AppGroup]) -> list[PodGroup]:
    """One group for each different need among the pods that have no node. The largest comes first."""
    by_need = {}
    for app in apps:
        for group in app.all_groups:
            if group.running_on.pods < group.count and not group.required_node:
                by_need[frozenset(group.resources.items()), group.constraints] = group
    return sorted(by_need.values(), key=_size, reverse=True)


def _size(group: PodGroup) -> tuple[int, int]:
    return group.resources.get("vcore", 0), group.resources.get("memory", 0)


def _choose_kinds(plans: list[PoolPlan], all_pods: list[PodGroup], daemons: list[PodGroup]) -> list[list[_NodeKind]]:
    """The kinds of node for each plan.

    Each group of pods goes to the first plan that can suit it. A plan that no pod needs gets its preferred machine.
    """
    chosen: list[list[_NodeKind]] = [[] for _ in plans]
    for pods in all_pods:
        for plan, kinds in zip(plans, chosen, strict=True):
            if not pods.constraints.untolerated(plan.taints) and _provide(plan, kinds, pods, daemons):
                break
    for plan, kinds in zip(plans, chosen, strict=True):
        if not kinds:
            kinds.append(next(_possible_kinds(plan, Constraints(), daemons)))
    return chosen


def _provide(plan: PoolPlan, kinds: list[_NodeKind], pods: PodGroup, daemons: list[PodGroup]) -> bool:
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


def _possible_kinds(plan: PoolPlan, wanted: Constraints, daemons: list[PodGroup]) -> Iterator[_NodeKind]:
    """Each of the plan's machines as a kind of node. Open labels get the `wanted` values that the plan allows."""
    selected = [Requirement(key, "In", (value,)) for key, value in wanted.selector]
    # A node must meet only one term of the affinity, so each term gives one choice of labels.
    choices = [open_label_values(plan.open_labels, [*selected, *term]) for term in wanted.affinity or [()]]
    for machine in plan.machines:
        for choice in choices:
            labels = {**choice, **machine.labels, **plan.labels}
            requests = [
                each.resources for each in daemons if not constraint_veto(each.constraints, "", labels, plan.taints)
            ]
            yield _NodeKind(machine, labels, total(requests))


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
