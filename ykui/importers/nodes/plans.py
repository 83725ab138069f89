"""Makes the scenario's pools of the `PoolPlan`s that the importer of nodes has read."""

from collections.abc import Iterable, Iterator, Mapping

from attrs import evolve, field, frozen

from yksched.constraints import Constraints, Requirement, Taint
from yksched.errors import InputError, Problem
from yksched.files import MIB
from yksched.resources import Resource, fits, left, total, within
from yksched.scenario.model import DEFAULT_BOOT, DEFAULT_IDLE, AppGroup, Autoscale, NodeGroup, PodGroup
from yksched.units import duration_text
from ykui.importers.draft import Draft, unused
from ykui.importers.nodes.instance_types import InstanceType
from ykui.importers.nodes.option import DEFAULT_LABELS, POD_SLOTS, NodesOption
from ykui.wording.text import amounts, plural

# WAS importers.nodes.plan
# A pool as an input describes it, before its nodes' type and labels are chosen.
#
# `karpenter.py`, `eksctl.py` and the option --nodes give a `PoolPlan`. `pools.py` makes the scenario's pools of it.


@frozen
class Machine:
    """One size of node that a pool may have. Its `name` is empty unless it is an instance type.

    `capacity` is the whole machine, and `allocatable` is the part of it that pods can use.
    """

    name: str
    capacity: Resource
    allocatable: Resource
    labels: Mapping[str, str]

    @classmethod
    def of(cls, instance_type: InstanceType, more_labels: Mapping[str, str] | None = None) -> "Machine":
        labels = {**instance_type.labels, **(more_labels or {})}
        return cls(instance_type.name, instance_type.capacity, instance_type.allocatable, labels)

    def with_resources(self, resources: Resource) -> "Machine":
        return evolve(self, capacity=self.capacity | resources, allocatable=self.allocatable | resources)


@frozen
class PoolPlan:
    """A pool as an input describes it.

    `machines` are the sizes of node that it allows, the preferred one first.
    `labels` are on all of its nodes.
    `open_labels` can differ from node to node, as the zone does. Each has the requirements that its value must meet.
    `member_label` is the label by which its existing nodes are found in a cluster. Its value is the pool's name.
    A plan with a higher `weight` is tried first.
    `count` is its number of nodes at the start, and `min` and `max` bound that number later.
    `limits` bounds the total capacity of its nodes.
    `boot` is the time that a new node takes to join, and `idle` is how long an empty node stays.
    `price` is for one node and one hour.
    """

    name: str
    machines: tuple[Machine, ...]
    labels: Mapping[str, str] = field(factory=dict)
    open_labels: Mapping[str, tuple[Requirement, ...]] = field(factory=dict)
    taints: tuple[Taint, ...] = ()
    member_label: str = ""
    weight: int = 0
    count: int = 0
    min: int = 0
    max: int | None = None
    limits: Resource = field(factory=dict)
    boot: int = DEFAULT_BOOT
    idle: int = DEFAULT_IDLE
    price: float | None = None


def machine_of(option: NodesOption) -> Machine:
    """The machine that an option describes. The option must give an instance type, or both cpu and memory."""
    if option.type is not None:
        return Machine.of(option.type).with_resources(option.resources)
    return Machine("", {}, {"pods": POD_SLOTS}, DEFAULT_LABELS).with_resources(option.resources)


def changed_by(plan: PoolPlan, option: NodesOption) -> PoolPlan:
    """The plan, changed by each key that the --nodes option gives. A `max` also replaces the plan's `limits`."""
    machines = plan.machines
    if option.tells_the_size:
        chosen = machine_of(option)
        # If the plan has this type already, its own machine is kept, because that may have more labels.
        machines = tuple(each for each in machines if each.name == chosen.name) or (chosen,)
    keys = ("count", "min", "max", "boot", "idle", "price")
    given = {key: getattr(option, key) for key in keys if getattr(option, key) is not None}
    if option.max is not None:
        plan = evolve(plan, limits={}, count=min(plan.count, option.max), min=min(plan.min, option.max))
    if option.min is not None:
        plan = evolve(plan, count=max(plan.count, option.min))
    return evolve(
        plan,
        machines=tuple(each.with_resources(option.resources) for each in machines),
        labels={**plan.labels, **option.labels},
        taints=(*plan.taints, *option.taints),
        **given,
    )


# WAS importers.nodes.choosing
# Chooses the type and the labels of a pool's nodes, so that they suit the workload.
#
# A scenario's pool has nodes of one kind. A NodePool can have many, so it becomes a pool for each kind that is needed.
# `pools.py` calls `choose_kinds`. A `PoolPlan` is a pool as an input describes it, with all machines that it allows.
# Its
# *open* labels are those whose value can differ from node to node, such as the zone.
# `selects` and `holds` take a node's name as their first argument. It is "" here, since these nodes have no names yet.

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


# WAS importers.nodes.pools
# Makes the scenario's pools of the `PoolPlan`s that the importer of nodes has read.
#
# `add_pools` is one of the draft's `last_steps`, because the kinds of node are chosen to suit the apps.
# A `PoolPlan` is a pool as an input describes it. A `NodeKind` is one of its machines, with the labels chosen.
# A plan's `min` and `max` bound its number of nodes, and its `limits` bound their total capacity.
# A plan with a higher `weight` is tried first. A NodePool is a pool of the autoscaler Karpenter.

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
