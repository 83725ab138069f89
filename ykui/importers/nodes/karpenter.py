"""Karpenter's NodePool, which becomes a plan with every known instance type that it allows."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from attrs import evolve

from yksched.constraints import Requirement
from yksched.reading.items import Item
from yksched.scenario.nodes import (
    DEFAULT_BUDGET,
    MAX_NODES,
    NO_MAX,
    Autoscale,
    Budget,
    NodeType,
    budget,
    idle_time,
)
from ykui.importers.nodes.instance_types import TYPE_LABEL, instance_types
from ykui.importers.nodes.plans import PoolPlan
from ykui.importers.notes import COST, NO_RESULT, WAITS, KnownFields, Notes
from ykui.kubernetes.constraints import read_requirement, read_selector, read_taints
from ykui.kubernetes.objects import Manifest
from ykui.kubernetes.requests import read_quantities

NODE_POOL = ("karpenter.sh", "NodePool")
MEMBER_LABEL = "karpenter.sh/nodepool"
CAPACITY_TYPE = "karpenter.sh/capacity-type"
# Pods can choose the values of these labels, even if the NodePool does not mention them.
ALWAYS_OPEN = (
    *(CAPACITY_TYPE, "topology.kubernetes.io/zone", "topology.kubernetes.io/region"),
    *("topology.k8s.aws/zone-id", "karpenter.k8s.aws/instance-tenancy"),
    *("karpenter.k8s.aws/capacity-reservation-id", "karpenter.k8s.aws/capacity-reservation-type"),
)
CONSOLIDATING, ONLY_EMPTY = "WhenEmptyOrUnderutilized", "WhenEmpty"
UNLIMITED = Budget(100, is_percent=True)

_UNKNOWN_TRAITS = ("network-bandwidth", "ebs-bandwidth", "cpu-sustained-clock-speed-mhz")
_READY_LABELS = {"karpenter.sh/registered": "true", "karpenter.sh/initialized": "true"}
# The prefix of the labels that describe an instance type, by the kind of node class. The second is EKS Auto Mode's.
_TRAIT_PREFIXES = {"EC2NodeClass": "karpenter.k8s.aws/instance-", "NodeClass": "eks.amazonaws.com/instance-"}
_CLASS_LABELS = {"EC2NodeClass": "karpenter.k8s.aws/ec2nodeclass", "NodeClass": "eks.amazonaws.com/nodeclass"}

_SPEC_FIELDS = KnownFields("template limits disruption weight replicas")
_NODE_FIELDS = KnownFields(
    "requirements taints nodeClassRef expireAfter", harmless="startupTaints terminationGracePeriod"
)
_DISRUPTION_FIELDS = KnownFields("consolidateAfter consolidationPolicy budgets expireAfter")


def read_node_pool(pool: Manifest, notes: Notes) -> list[PoolPlan]:
    spec = pool.spec.required()
    node = spec["template"].required()["spec"]
    prefix = trait_prefix(node)
    types = _all_types(prefix) if prefix else ()

    decided_by_type = {key for each in types for key in each.labels}
    unknown = tuple(prefix + trait for trait in _UNKNOWN_TRAITS) if prefix else ()
    open_labels: defaultdict[str, tuple[Requirement, ...]] = defaultdict(tuple)
    open_labels |= dict.fromkeys(ALWAYS_OPEN + unknown, ())
    for requirement in map(_read_requirement, node["requirements"]):
        # Each requirement is also kept as an open label, because a type from --nodes may lack the label.
        open_labels[requirement.key] += (requirement,)
        if requirement.key in decided_by_type:
            _note_unknown_values(requirement, prefix, notes)
            types = tuple(each for each in types if requirement.holds("", each.labels))
        elif prefix and requirement.key.startswith(prefix) and requirement.key not in ALWAYS_OPEN:
            notes.omit(f"The requirement on {requirement.key}, in the choice of an instance type", pool.title)

    plan = PoolPlan(
        name=pool.name,
        types=types,
        autoscale=_read_autoscale(pool, notes),
        is_karpenters=True,
        labels=read_selector(spec["template"]["metadata"]["labels"]) | _own_labels(pool, node["nodeClassRef"]),
        open_labels=dict(open_labels),
        unknown_labels=unknown,
        taints=read_taints(node["taints"]),
        member_label=MEMBER_LABEL,
        weight=spec["weight"].number(),
    )
    _report_the_rest(pool, open_labels[CAPACITY_TYPE], notes)
    if spec["replicas"]:
        replicas = spec["replicas"].number(highest=MAX_NODES)
        plan = evolve(plan, count=replicas, autoscale=Autoscale(replicas, replicas))
    return [plan]


def trait_prefix(node: Item) -> str:
    """How the labels begin that describe an instance type. It is empty outside AWS."""
    return _TRAIT_PREFIXES.get(node["nodeClassRef"]["kind"].text("EC2NodeClass"), "")


@cache
def _all_types(prefix: str) -> tuple[NodeType, ...]:
    return tuple(
        each.node_type({prefix + name: value for name, value in each.traits.items()})
        for each in instance_types().values()
    )


def _note_unknown_values(requirement: Requirement, prefix: str, notes: Notes) -> None:
    if requirement.operator == "In" and requirement.key in (TYPE_LABEL, f"{prefix}family", f"{prefix}size"):
        known = {each.labels[requirement.key] for each in _all_types(prefix)}
        for value in requirement.values:
            if value not in known:
                notes.omit("Instance types, families and sizes that ykui does not know", value, touches=WAITS + COST)


def _own_labels(pool: Manifest, node_class: Item) -> dict[str, str]:
    """Those that Karpenter puts on each node of the pool."""
    labels = {MEMBER_LABEL: pool.name, **_READY_LABELS}
    kind = node_class["kind"].text("EC2NodeClass")
    if kind == "NodeClass":
        labels["eks.amazonaws.com/compute-type"] = "auto"
    if kind in _CLASS_LABELS and node_class["name"]:
        labels[_CLASS_LABELS[kind]] = node_class["name"].name()
    return labels


def _read_requirement(item: Item) -> Requirement:
    """Karpenter also has the operators Gte and Lte. They become Gt and Lt, with the bound moved by one."""
    operator = item["operator"].text()
    bounds = [each.number() for each in item["values"] if operator in ("Gte", "Lte")]
    if operator == "Gte" and len(bounds) == 1:
        return Requirement(item["key"].name(), "Gt", (str(bounds[0] - 1),))
    if operator == "Lte" and len(bounds) == 1:
        return Requirement(item["key"].name(), "Lt", (str(bounds[0] + 1),))
    return read_requirement(item)


def _read_autoscale(pool: Manifest, notes: Notes) -> Autoscale:
    disruption = pool.spec["disruption"]
    # WhenUnderutilized is the name in v1beta1.
    policy = disruption["consolidationPolicy"].choice(CONSOLIDATING, ONLY_EMPTY, "Balanced", "WhenUnderutilized")
    if policy == "Balanced":
        notes.omit(f"The policy Balanced, which is taken for {CONSOLIDATING}", pool.title)
    for each in disruption["budgets"]:
        if each["schedule"]:
            notes.omit("Disruption budgets that have a schedule", pool.title)
    usual, for_empty = (_budgets(disruption["budgets"], reason) for reason in ("Underutilized", "Empty"))
    limits = read_quantities(pool.spec["limits"])
    return Autoscale(
        max=min(limits.pop("nodes", NO_MAX), NO_MAX),
        idle=disruption["consolidateAfter"].read(idle_time, 0),
        limits=limits,
        consolidate=policy != ONLY_EMPTY,
        budget=usual,
        empty_budget=() if for_empty == usual else for_empty,
    )


def lasting_budgets(budgets: Item, reason: str) -> list[Item]:
    """Those that hold at all times for removals with this reason."""
    return [each for each in budgets if not each["schedule"] and reason in (_reasons(each) or [reason])]


def _reasons(entry: Item) -> list[str]:
    return [each.choice("Underutilized", "Empty", "Drifted") for each in entry["reasons"]]


def _budgets(budgets: Item, reason: str) -> tuple[Budget, ...]:
    """The default holds only if there is no list at all. A list with nothing for this reason sets no bound."""
    if not budgets:
        return (DEFAULT_BUDGET,)
    amounts = (each["nodes"].read(budget, DEFAULT_BUDGET) for each in lasting_budgets(budgets, reason))
    return tuple(dict.fromkeys(amounts)) or (UNLIMITED,)


def _report_the_rest(pool: Manifest, capacity_types: Iterable[Requirement], notes: Notes) -> None:
    disruption = pool.spec["disruption"]
    node = pool.spec["template"]["spec"]
    if all(each.holds("", {CAPACITY_TYPE: "spot"}) for each in capacity_types):
        notes.omit("Spot capacity, which these prefer: its discount and its interruptions", pool.title)
    expiry = (node["expireAfter"] or disruption["expireAfter"]).text("720h")
    if expiry != "Never":
        touches = NO_RESULT if expiry == "720h" else WAITS + COST
        notes.omit(f"The replacement of nodes that have drifted, or expire after {expiry}", pool.title, touches=touches)
    notes.skip("Instance types that ykui does not know, such as metal ones and those before generation 5")
    notes.skip("Zones, and the shortage of a type in one. Every launch succeeds")
    _SPEC_FIELDS.report_others(pool.spec, notes, pool.title)
    _NODE_FIELDS.report_others(node, notes, pool.title)
    _DISRUPTION_FIELDS.report_others(disruption, notes, pool.title)
