"""Makes the scenario's pools from plans, and chooses the autoscaler."""

from collections import Counter
from collections.abc import Mapping, Sequence

from attrs import evolve

from yksched.errors import InputError, Problem
from yksched.files import MIB
from yksched.resources import left, total
from yksched.scenario.model import AutoscalerKind
from yksched.scenario.nodes import NO_MAX, Autoscale, NodeGroup, NodeType
from yksched.units import duration_text
from yksched.variants.resizing import with_nodes_renamed
from ykui.importers.draft import Draft, unused
from ykui.importers.folding import selected_labels
from ykui.importers.nodes.instance_types import ARCH_LABEL, TYPE_LABEL
from ykui.importers.nodes.kinds import DISK, NodeKind, choose_kinds, pods_to_place
from ykui.importers.nodes.option import DEFAULT_LABELS
from ykui.importers.nodes.plans import USUAL_MAX, PoolPlan
from ykui.importers.nodes.prices import priced_types
from ykui.importers.notes import COST, NO_RESULT, WAITS
from ykui.wording.text import amounts, listing, natural, plural

_AMPLE_DISK = 2**30 * MIB


def add_pools(draft: Draft) -> None:
    plans = _usable_plans(draft)
    if not plans:
        return
    all_pods = pods_to_place(draft.all_apps)
    needs_disk = any(DISK in pods.resources for pods in (*all_pods, *draft.daemons))
    selected = selected_labels(draft.all_apps)
    for plan, kinds in zip(plans, choose_kinds(plans, all_pods, draft.daemons), strict=True):
        if len(kinds) > 1:
            remark = "These need several kinds of node. Each kind becomes a pool, with the whole limit"
            draft.notes.assume(remark, plan.name, touches=WAITS + COST)
        for key in plan.unknown_labels:
            if key in selected and any(key in each.labels for kind in kinds for each in kind.types):
                remark = "Nodes have the value that pods select for these labels, whatever their instance type"
                draft.notes.assume(remark, key, touches=WAITS + COST)
        for kind in kinds:
            _add_pool(draft, plan, _with_disk(kind, draft) if needs_disk else kind, selected)
            # The nodes that it starts with are all of the first kind.
            plan = evolve(plan, count=0, first_nodes={}, autoscale=evolve(plan.autoscale, min=0))
    groups = [*draft.pools, *(draft.base.nodes if draft.base else ())]
    if draft.pools and not draft.nodes and not any(group.size and not group.autoscale for group in groups):
        _add_system_node(draft, groups)


def _usable_plans(draft: Draft) -> list[PoolPlan]:
    """In the order in which the autoscaler tries them. Karpenter breaks a tie by the name, from the last."""
    plans = []
    for plan in draft.pool_plans.values():
        if plan.types:
            plans.append(_priced(_without_members(plan, draft), draft))
        else:
            advice = f"give --nodes name={plan.name},cpu=N,memory=NGi"
            draft.notes.omit(f"The pool {plan.name}, since ykui knows no instance type that it allows; {advice}")
    _choose_autoscaler(plans, draft)
    if draft.autoscaler is not AutoscalerKind.KARPENTER:
        return plans
    plans = [_beside_karpenter(plan, draft) for plan in plans]
    return sorted(plans, key=lambda plan: (plan.weight, plan.name), reverse=True)


def _choose_autoscaler(plans: Sequence[PoolPlan], draft: Draft) -> None:
    base = draft.base
    if any(plan.is_karpenters and not plan.is_fixed for plan in plans):
        if base and base.pools and base.autoscaler is not AutoscalerKind.KARPENTER:
            cause = "has pools under Cluster Autoscaler, and a NodePool needs Karpenter. Import all the pools again"
            raise InputError(Problem(base.file, cause))
        draft.autoscaler = AutoscalerKind.KARPENTER


def _beside_karpenter(plan: PoolPlan, draft: Draft) -> PoolPlan:
    """A scenario has one autoscaler. Karpenter leaves node groups alone, and its own pools have no minimum."""
    if plan.is_fixed:
        return plan
    if plan.member_label and not plan.is_karpenters:
        draft.notes.assume("Beside Karpenter, these node groups keep their size", plan.name, touches=WAITS + COST)
        return evolve(plan, autoscale=Autoscale(plan.count, plan.count))
    if plan.autoscale.min:
        cause = "under Karpenter a pool has no min. For nodes that always stay, give another --nodes with a count"
        raise InputError(Problem(f"pool {plan.name}", cause))
    return plan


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
    bounds = plan.autoscale
    most = bounds.max if bounds.max == NO_MAX else max(0, bounds.max - len(members))
    used = total(NodeType(capacity=node.capacity).whole_machine for node in members)
    limits = {name: max(0, amount) for name, amount in left(bounds.limits, used).items()}
    return evolve(
        plan, count=0, autoscale=evolve(bounds, min=max(0, bounds.min - len(members)), max=most, limits=limits)
    )


def _priced(plan: PoolPlan, draft: Draft) -> PoolPlan:
    """Karpenter chooses by price, so either all types of its pool have one, or none has."""
    notes = draft.notes
    types = priced_types(plan, draft)
    unpriced = [each.name for each in types if each.price is None]
    if plan.is_karpenters and len(unpriced) < len(types) and plan.used_types.isdisjoint(unpriced):
        if unpriced:
            notes.omit(
                f"{plural(len(unpriced), 'type')} of {plan.name} with no price: {listing(unpriced)}", touches=COST
            )
        types = [each for each in types if each.price is not None]
    elif any(unpriced):
        unknown = listing(sorted(plan.used_types.intersection(unpriced)) or unpriced)
        notes.omit(f"The cost of {plan.name}, since no price is known for {unknown}; see --prices", touches=COST)
        if plan.is_karpenters:
            types = [evolve(each, price=None) for each in types]
    if plan.is_karpenters:
        types.sort(key=lambda each: (each.price or 0, natural(each.name)))
    return evolve(plan, types=tuple(types))


def _with_disk(kind: NodeKind, draft: Draft) -> NodeKind:
    if all(DISK in each.capacity for each in kind.types):
        return kind
    draft.notes.assume("The nodes of pools have enough ephemeral storage for every pod", touches=WAITS + COST)
    types = (evolve(each, capacity=each.capacity | {DISK: each.capacity.get(DISK, _AMPLE_DISK)}) for each in kind.types)
    return kind._replace(types=tuple(types))


def _add_pool(draft: Draft, plan: PoolPlan, kind: NodeKind, selected: set[str]) -> None:
    bounds = plan.autoscale
    if bounds.max == NO_MAX and draft.autoscaler is not AutoscalerKind.KARPENTER:
        bounds = evolve(bounds, max=max(USUAL_MAX, plan.count))
        draft.notes.assume(f"These may have up to {bounds.max:,} nodes", plan.name, touches=WAITS + COST)
    if bounds.max < 1:
        draft.notes.skip("Pools that can have no new node", plan.name)
        return
    if max(bounds.min, plan.count) > bounds.max:
        cause = f"min and count may not be above the {plural(bounds.max, 'node')} that the pool can have; give max too"
        raise InputError(Problem(f"pool {plan.name}", cause))
    if kind.occupied:
        draft.notes.assume("On a pool's nodes, DaemonSets hold their room from the start, and belong to no queue")
    first = kind.types[0]
    pool = NodeGroup(
        name=draft.unused_stem(plan.name),
        count=plan.count,
        capacity=first.capacity,
        occupied=kind.occupied,
        labels=first.labels,
        taints=plan.taints,
        autoscale=None if bounds.min == plan.count == bounds.max else bounds,
        price=first.price,
    )
    if plan.is_karpenters and pool.autoscale and first.name:
        pool = _with_types(pool, kind.types, Counter(plan.first_nodes.values()), selected)
    draft.pools.append(pool)
    _rename_first_nodes(pool, plan.first_nodes, draft)
    is_guessed = len(plan.types) > len(kind.types) or (pool.autoscale is not None and not plan.knows_boot)
    draft.notes.assume(_description(plan, kind, pool), touches=WAITS + COST if is_guessed else NO_RESULT)


def _with_types(pool: NodeGroup, types: Sequence[NodeType], counts: Counter[str], selected: set[str]) -> NodeGroup:
    """Labels that all types share go to the pool. A type keeps those of its own that pods select by."""
    shared = {key: value for key, value in pool.labels.items() if all(each.labels.get(key) == value for each in types)}
    if TYPE_LABEL not in selected:
        shared.pop(TYPE_LABEL, None)

    def is_kept(key: str, value: str) -> bool:
        # Pods that are added later must not take a Graviton for the usual architecture.
        return key not in shared and (key in selected or (key == ARCH_LABEL and value != DEFAULT_LABELS[key]))

    def written(each: NodeType) -> NodeType:
        labels = {key: value for key, value in each.labels.items() if is_kept(key, value)}
        return evolve(each, labels=labels, count=counts[each.name])

    return evolve(pool, capacity={}, price=None, labels=shared, types=tuple(map(written, types)))


def _rename_first_nodes(pool: NodeGroup, first_nodes: Mapping[str, str], draft: Draft) -> None:
    """A pool's nodes are numbered, in the order of their types. The pods that run on them follow."""
    if not first_nodes:
        return
    position = {each.name: number for number, each in enumerate(pool.types)}
    in_order = sorted(first_nodes, key=lambda node: position.get(first_nodes[node], 0))
    names = dict(zip(in_order, pool.names(), strict=False))
    draft.apps = {app_id: with_nodes_renamed(app, names) for app_id, app in draft.apps.items()}


def _description(plan: PoolPlan, kind: NodeKind, pool: NodeGroup) -> str:
    bounds = pool.autoscale
    if bounds is None:
        text = f"{pool.name} has {plural(pool.size, 'node')}"
    elif bounds.max != NO_MAX:
        text = f"{pool.name} has {bounds.min} to {plural(bounds.max, 'node')}"
    else:
        text = f"The pool {pool.name} launches nodes"
    first = kind.types[0]
    if len(kind.types) > 1:
        text += f" of {plural(len(plan.types), 'type')}"
    elif first.name:
        text += f" of type {first.name}, each with {amounts(first.capacity)} for pods"
    if bounds and bounds.limits:
        text += f", up to {amounts(bounds.limits)} in all"
    if bounds and not plan.knows_boot:
        text += f". A node takes {duration_text(bounds.boot)} to boot"
    if len(plan.types) > len(kind.types):
        text += f". Of the {len(plan.types):,} types that it allows, that is the first that suits the pods"
        text += f". To choose, give --nodes name={plan.name},type=TYPE"
    return text


def _add_system_node(draft: Draft, groups: Sequence[NodeGroup]) -> None:
    """YuniKorn never asks for nodes while the cluster has none, but a real cluster has the node that it runs on."""
    if any(group.autoscale and group.autoscale.min for group in groups):
        return
    name = unused("system", {pool.name for pool in draft.pools} | draft.base_node_stems())
    draft.nodes[name] = NodeGroup(name, {"vcore": 1, "memory": MIB}, cordoned=True)
    draft.notes.assume(f"The node {name} stands for the one that YuniKorn itself runs on. It takes no pod")
