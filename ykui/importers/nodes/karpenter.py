"""Karpenter's NodePool, which becomes a plan with every known instance type that it allows."""

from collections import defaultdict

from attrs import evolve

from yksched.constraints import Requirement
from yksched.reading.items import Item
from yksched.scenario.nodes import MAX_NODES
from yksched.units import HOUR, milliseconds
from ykui.importers.nodes.instance_types import InstanceType, instance_types
from ykui.importers.nodes.plans import Machine, PoolPlan
from ykui.importers.notes import COST, KnownFields, Notes
from ykui.kubernetes.constraints import read_requirement, read_selector, read_taints
from ykui.kubernetes.objects import Manifest
from ykui.kubernetes.requests import read_quantities

_MEMBER_LABEL = "karpenter.sh/nodepool"
# Pods can choose the values of these labels, even if the NodePool does not mention them.
_ALWAYS_OPEN = (
    *("karpenter.sh/capacity-type", "topology.kubernetes.io/zone", "topology.kubernetes.io/region"),
    *("topology.k8s.aws/zone-id", "karpenter.k8s.aws/instance-tenancy"),
    *("karpenter.k8s.aws/capacity-reservation-id", "karpenter.k8s.aws/capacity-reservation-type"),
)
_UNKNOWN_TRAITS = ("network-bandwidth", "ebs-bandwidth", "cpu-sustained-clock-speed-mhz")
_READY_LABELS = {"karpenter.sh/registered": "true", "karpenter.sh/initialized": "true"}
# The prefix of the labels that describe an instance type, by the kind of node class. The second is EKS Auto Mode's.
_TRAIT_PREFIXES = {"EC2NodeClass": "karpenter.k8s.aws/instance-", "NodeClass": "eks.amazonaws.com/instance-"}
_CLASS_LABELS = {"EC2NodeClass": "karpenter.k8s.aws/ec2nodeclass", "NodeClass": "eks.amazonaws.com/nodeclass"}
_NEVER = 10 * 365 * 24 * HOUR  # For consolidateAfter: Never.

_SPEC_FIELDS = KnownFields("template limits disruption weight replicas")
_NODE_FIELDS = KnownFields("requirements taints nodeClassRef", harmless="startupTaints terminationGracePeriod")
_DISRUPTION_FIELDS = KnownFields("consolidateAfter consolidationPolicy")


def read_node_pool(pool: Manifest, notes: Notes) -> list[PoolPlan]:
    spec = pool.spec.required()
    node = spec["template"].required()["spec"]
    requirements = [_read_requirement(each) for each in node["requirements"]]
    prefix = _TRAIT_PREFIXES.get(node["nodeClassRef"]["kind"].text("EC2NodeClass"))
    machines = _all_machines(prefix)

    decided_by_type = {key for machine in machines for key in machine.labels}
    unknown = tuple(prefix + trait for trait in _UNKNOWN_TRAITS) if prefix else ()
    open_labels: defaultdict[str, tuple[Requirement, ...]] = defaultdict(tuple)
    open_labels |= dict.fromkeys(_ALWAYS_OPEN + unknown, ())
    for requirement in requirements:
        # Each requirement is also kept as an open label, because a machine from --nodes may lack the label.
        open_labels[requirement.key] += (requirement,)
        if requirement.key in decided_by_type:
            machines = [machine for machine in machines if requirement.holds("", machine.labels)]
        elif prefix and requirement.key.startswith(prefix) and requirement.key not in _ALWAYS_OPEN:
            notes.omit(f"The requirement on {requirement.key}, in the choice of an instance type", pool.title)

    limits = read_quantities(spec["limits"])
    plan = PoolPlan(
        name=pool.name,
        machines=tuple(machines),
        labels=read_selector(spec["template"]["metadata"]["labels"]) | _own_labels(pool, node["nodeClassRef"]),
        open_labels=dict(open_labels),
        unknown_labels=unknown,
        taints=read_taints(node["taints"]),
        member_label=_MEMBER_LABEL,
        weight=spec["weight"].number(),
        max=limits.pop("nodes", None),
        limits=limits,
        idle=spec["disruption"]["consolidateAfter"].read(_idle_time, 0),
    )
    _report_the_rest(pool, notes)
    if spec["replicas"]:
        replicas = spec["replicas"].number(highest=MAX_NODES)
        plan = evolve(plan, count=replicas, min=replicas, max=replicas)
    return [plan]


def _own_labels(pool: Manifest, node_class: Item) -> dict[str, str]:
    """Those that Karpenter puts on each node of the pool."""
    labels = {_MEMBER_LABEL: pool.name, **_READY_LABELS}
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


def _all_machines(trait_prefix: str | None) -> list[Machine]:
    """Every known instance type, the preferred one first. Outside AWS there is no prefix, and the list is empty."""
    if trait_prefix is None:
        return []
    machines = []
    for each in sorted(instance_types().values(), key=_preference):
        machines.append(Machine.of(each, {trait_prefix + name: value for name, value in each.traits.items()}))
    return machines


def _preference(each: InstanceType) -> tuple[object, ...]:
    """Karpenter takes the cheapest. Prices are not known here, so this puts small and plain machines first."""
    is_burstable = each.family.startswith("t")
    # The families that start with i have large local disks, so they come after others of the same size.
    return each.gpus, is_burstable, each.architecture, each.cpus, each.memory_mib, each.family[0] == "i", each.name


def _idle_time(text: str) -> int:
    return _NEVER if text == "Never" else milliseconds(text)


def _report_the_rest(pool: Manifest, notes: Notes) -> None:
    disruption = pool.spec["disruption"]
    node = pool.spec["template"]["spec"]
    if disruption["consolidationPolicy"].text() != "WhenEmpty" and disruption["consolidateAfter"].text() != "Never":
        notes.omit("The removal of nodes that are underused but not empty", pool.title, touches=COST)
    _SPEC_FIELDS.report_others(pool.spec, notes, pool.title)
    _NODE_FIELDS.report_others(node, notes, pool.title)
    _DISRUPTION_FIELDS.report_others(disruption, notes, pool.title)
