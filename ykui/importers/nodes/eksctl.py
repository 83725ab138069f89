"""Reads the node groups of eksctl's ClusterConfig, which describes a cluster on Amazon EKS.

The importer of nodes calls `read_cluster_config`. Each group becomes a `PoolPlan`, from which pools are made later.
An `Item` is false if its value is absent. `item.number(default)` reads it as a whole number.
`exactly(key)` does not check for typing mistakes, because instanceType and instanceTypes are both valid keys.
`_FIELDS` names the fields that are read, and the harmless ones. `report_others` lists any other as left out.
"""

from attrs import evolve

from yksched.constraints import Requirement, Taint
from yksched.reading.items import Item
from yksched.scenario import values
from yksched.scenario.model import MAX_NODES
from ykui.importers.draft import Notes
from ykui.importers.kubernetes.constraints import read_selector, read_taints
from ykui.importers.kubernetes.manifest import KnownFields, Manifest
from ykui.importers.nodes.instance_types import instance_types
from ykui.importers.nodes.plans import Machine, PoolPlan

_MEMBER_LABEL = "alpha.eksctl.io/nodegroup-name"  # Its value is the name of the group that a node belongs to.
_ZONE = "topology.kubernetes.io/zone"
_DEFAULT_TYPE = "m5.large"
_DEFAULT_COUNT = 2
_FIELDS = KnownFields(
    """name instanceType instanceTypes instancesDistribution instanceSelector desiredCapacity minSize maxSize labels
    taints spot availabilityZones maxPodsPerNode amiFamily""",
    harmless="""ami iam ssh tags privateNetworking subnets securityGroups volumeSize volumeType volumeName
    volumeEncrypted volumeKmsKeyID volumeIOPS volumeThroughput additionalVolumes ebsOptimized efaEnabled placement
    preBootstrapCommands disableIMDSv1 disablePodIMDS enableDetailedMonitoring updateConfig releaseVersion
    instanceName instancePrefix propagateASGTags asgMetricsCollection classicLoadBalancerNames targetGroupARNs
    capacityReservation nodeRepairConfig containerRuntime clusterDNS cpuCredits""",
)


def read_cluster_config(config: Manifest, notes: Notes) -> list[PoolPlan]:
    plans = [_plan(group, notes) for group in config.item["nodeGroups"]]
    for group in config.item["managedNodeGroups"]:
        plan = _plan(group, notes)
        capacity_type = "ON_DEMAND"
        if group["spot"].flag():
            capacity_type = "SPOT"
        labels = {"eks.amazonaws.com/nodegroup": plan.name, "eks.amazonaws.com/capacityType": capacity_type}
        plans.append(evolve(plan, labels={**plan.labels, **labels}))
    if not plans:
        notes.omit("A ClusterConfig without node groups", config.name)
    return plans


def _plan(group: Item, notes: Notes) -> PoolPlan:
    name = group["name"].name()
    least = group["minSize"]
    count = (group["desiredCapacity"] or least).number(_DEFAULT_COUNT, highest=MAX_NODES)
    most = group["maxSize"].number(count, highest=MAX_NODES)
    if not group["desiredCapacity"] and not least:
        count = min(count, most)
    if not least.number(count) <= count <= most:
        raise group.fault("desiredCapacity must be between minSize and maxSize")
    if least.number(count) < most:
        notes.assume("An autoscaler grows and shrinks these node groups between their minSize and maxSize", name)

    zones = tuple(zone.name() for zone in group["availabilityZones"])
    # An open label can differ from node to node. With no requirement, any zone is allowed.
    open_labels: dict[str, tuple[Requirement, ...]] = {_ZONE: ()}
    if zones:
        open_labels[_ZONE] = (Requirement(_ZONE, "In", zones),)
    labels = read_selector(group["labels"]) | {_MEMBER_LABEL: name}
    if group["amiFamily"].text().startswith("Windows"):
        labels["kubernetes.io/os"] = "windows"
    _FIELDS.report_others(group, notes, f"node group {name}")
    return PoolPlan(
        name=name,
        machines=_machines(group),
        labels=labels,
        open_labels=open_labels,
        taints=_taints(group["taints"]),
        member_label=_MEMBER_LABEL,
        count=count,
        min=least.number(count),
        max=most,
    )


def _machines(group: Item) -> tuple[Machine, ...]:
    """A machine for each instance type that the group names, in its order. Unknown types are skipped."""
    names = [
        each.text() for each in (*group.exactly("instanceTypes"), *group["instancesDistribution"]["instanceTypes"])
    ]
    if not names and not group["instanceSelector"].data:
        names = [group.exactly("instanceType").text(_DEFAULT_TYPE)]
    known = [instance_types()[name] for name in names if name in instance_types()]
    if group["maxPodsPerNode"].number():
        slots = {"pods": group["maxPodsPerNode"].number()}
        return tuple(Machine.of(each).with_resources(slots) for each in known)
    return tuple(Machine.of(each) for each in known)


def _taints(item: Item) -> tuple[Taint, ...]:
    """Reads a list of taints. An unmanaged group may also give them as a mapping, in the form key: value:Effect."""
    if not isinstance(item.data, dict):
        return read_taints(item)
    taints = []
    for key, rest in item.entries().items():
        value, _, effect = rest.text().rpartition(":")
        # The taint is rewritten in kubectl's form and then parsed. The empty Taint is a default that is never used.
        taints.append(rest.holding(f"{key}={value}:{effect}").read(values.taint, Taint("", "", "")))
    return tuple(taints)
