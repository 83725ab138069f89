"""Makes the scenario's pools of the `PoolPlan`s that the importer of nodes has read.

`add_pools` is one of the draft's `last_steps`, because the kinds of node are chosen to suit the apps.
A `PoolPlan` is a pool as an input describes it. A `NodeKind` is one of its machines, with the labels chosen.
A plan's `min` and `max` bound its number of nodes, and its `limits` bound their total capacity.
A plan with a higher `weight` is tried first. A NodePool is a pool of the autoscaler Karpenter.
"""

from attrs import evolve

from yksched.errors import InputError, Problem
from yksched.files import MIB
from yksched.resources import left, total
from yksched.scenario import Autoscale, NodeGroup
from yksched.units import duration_text
from ykui.importers.draft import Draft, unused
from ykui.importers.nodes.choosing import DISK, NodeKind, choose_kinds, pods_to_place
from ykui.importers.nodes.plan import PoolPlan
from ykui.text import amounts, plural

# A pool needs a bound. This one is for a NodePool that has no limits.
_DEFAULT_MAX = 1000
_AMPLE_DISK = 2**30 * MIB  # One pebibyte, which is more than pods ask for.


def add_pools(plans: list[PoolPlan], draft: Draft) -> None:
    plans = sorted(plans, key=lambda plan: -plan.weight)
    plans = [_without_members(plan, draft) for plan in plans]
    all_pods = pods_to_place(draft.apps.values())
    needs_disk = any(DISK in pods.resources for pods in (*all_pods, *draft.daemons))
    for plan, kinds in zip(plans, choose_kinds(plans, all_pods, draft.daemons), strict=True):
        if len(kinds) > 1:
            remark = "The pods need several kinds of node of these. Each kind is a pool, with the whole of their limit"
            draft.notes.assume(remark, plan.name)
        for kind in kinds:
            _add_pool(draft, plan, kind, needs_disk=needs_disk)
            plan = evolve(plan, count=0, min=0)  # The nodes that it starts with are all of the first kind.
    if draft.pools and not draft.nodes and not any(pool.count for pool in draft.pools):
        _add_system_node(draft)


def _without_members(plan: PoolPlan, draft: Draft) -> PoolPlan:
    """The plan with its bounds lowered by its *members*: the nodes of the pool that the draft has already."""
    members = [node for node in draft.nodes.values() if node.labels.get(plan.member_label) == plan.name]
    if not members:
        return plan
    draft.notes.assume(
        "The nodes that these pools have already stay for ever, and count against their limit", plan.name
    )
    if plan.max is not None:
        plan = evolve(plan, max=max(0, plan.max - len(members)))
    limits = left(plan.limits, total(node.capacity for node in members))
    return evolve(plan, count=0, min=max(0, plan.min - len(members)), limits=limits)


def _add_pool(draft: Draft, plan: PoolPlan, kind: NodeKind, *, needs_disk: bool) -> None:
    most = _most_nodes(plan, kind)
    if most is None:
        most = _DEFAULT_MAX
        draft.notes.assume(f"A pool without limits has at most {_DEFAULT_MAX:,} nodes", plan.name)
    if most < 1:
        draft.notes.omit("Pools whose limits leave room for no new node", plan.name)
        return
    if max(plan.min, plan.count) > most:
        cause = f"min and count may not be above the {plural(most, 'node')} that the pool can have; give max too"
        raise InputError(Problem(f"pool {plan.name}", cause))
    capacity = kind.machine.allocatable
    if needs_disk and DISK not in capacity:
        capacity = capacity | {DISK: _AMPLE_DISK}
        draft.notes.assume("The nodes of pools have enough ephemeral storage for every pod")
    if kind.occupied:  # What DaemonSets take of each node.
        draft.notes.assume("On a pool's nodes, DaemonSets hold their room from the start, and belong to no queue")
    autoscale = None
    if plan.min < most or plan.count < most:
        autoscale = Autoscale(plan.min, most, plan.boot, plan.idle)
    pool = NodeGroup(
        name=draft.unused_stem(plan.name),
        count=plan.count,
        capacity=capacity,
        occupied=kind.occupied,
        labels=kind.labels,
        taints=plan.taints,
        autoscale=autoscale,
        price=plan.price,
    )
    draft.pools.append(pool)
    draft.notes.assume(_description(plan, kind, pool))


def _most_nodes(plan: PoolPlan, kind: NodeKind) -> int | None:
    """How many nodes of this kind the plan's max and limits allow. None if it has no bound."""
    capacity = kind.machine.capacity
    bounds = [limit // capacity[name] for name, limit in plan.limits.items() if capacity.get(name)]
    if plan.max is not None:
        bounds.append(plan.max)
    return min(bounds, default=None)


def _description(plan: PoolPlan, kind: NodeKind, pool: NodeGroup) -> str:
    size = plural(pool.size, "node")
    if pool.autoscale:
        size = f"{pool.autoscale.min} to {plural(pool.autoscale.max, 'node')}"
    text = f"{pool.name} has {size}"
    if kind.machine.name:
        text += f" of type {kind.machine.name}, each with {amounts(kind.machine.allocatable)} for pods"
    if pool.autoscale:
        text += f". A node takes {duration_text(plan.boot)} to boot"
    if len(plan.machines) > 1:
        text += f". ykui knows {len(plan.machines):,} types that it allows, and took the first that suits the pods"
        text += f". To choose, give --nodes name={plan.name},type=TYPE"
    return text


def _add_system_node(draft: Draft) -> None:
    """Adds one node that takes no pod, so that pools that start empty can grow.

    YuniKorn never asks for nodes while the cluster has none. A real cluster always has the node that YuniKorn runs on.
    """
    name = unused("system", {pool.name for pool in draft.pools})
    draft.nodes[name] = NodeGroup(name, {"vcore": 1, "memory": MIB}, cordoned=True)
    draft.notes.assume(f"The node {name} stands for the one that YuniKorn itself runs on. It takes no pod")
