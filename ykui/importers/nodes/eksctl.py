"""The node groups of eksctl's ClusterConfig."""

from attrs import evolve

from yksched.constraints import Requirement, Taint
from yksched.reading.items import Item
from yksched.resources import nonzero
from yksched.scenario import values
from yksched.scenario.nodes import MAX_NODES, Autoscale, NodeType
from ykui.importers.nodes.instance_types import InstanceType, instance_types
from ykui.importers.nodes.plans import PoolPlan, with_resources
from ykui.importers.notes import COST, WAITS, KnownFields, Notes
from ykui.kubernetes.constraints import read_selector, read_taints
from ykui.kubernetes.objects import Manifest

_MEMBER_LABEL = "alpha.eksctl.io/nodegroup-name"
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
    plans = [_plan(group, notes, is_managed=False) for group in config.item["nodeGroups"]]
    for group in config.item["managedNodeGroups"]:
        plan = _plan(group, notes, is_managed=True)
        capacity_type = "SPOT" if group["spot"].flag() else "ON_DEMAND"
        labels = {"eks.amazonaws.com/nodegroup": plan.name, "eks.amazonaws.com/capacityType": capacity_type}
        plans.append(evolve(plan, labels={**plan.labels, **labels}))
    if not plans:
        notes.skip("A ClusterConfig without node groups", config.name)
    return plans


def _plan(group: Item, notes: Notes, *, is_managed: bool) -> PoolPlan:
    name = group["name"].name()
    least = group["minSize"]
    count = (group["desiredCapacity"] or least).number(_DEFAULT_COUNT, highest=MAX_NODES)
    most = group["maxSize"].number(max(count, 1) if is_managed else count, highest=MAX_NODES)
    if not group["desiredCapacity"] and not least:
        count = min(count, most)
    if not least.number(count) <= count <= most:
        raise group.fault("desiredCapacity must be between minSize and maxSize")
    if least.number(count) < most:
        remark = "Unless Karpenter is there, Cluster Autoscaler resizes these node groups between minSize and maxSize"
        notes.assume(remark, name, touches=WAITS + COST)

    zones = tuple(zone.name() for zone in group["availabilityZones"])
    open_labels = {_ZONE: (Requirement(_ZONE, "In", zones),) if zones else ()}
    labels = read_selector(group["labels"]) | {_MEMBER_LABEL: name}
    if group["amiFamily"].text().startswith("Windows"):
        labels["kubernetes.io/os"] = "windows"
    _FIELDS.report_others(group, notes, f"node group {name}")
    return PoolPlan(
        name=name,
        types=_types(group, is_managed=is_managed),
        autoscale=Autoscale(least.number(count), most),
        labels=labels,
        open_labels=open_labels,
        taints=_taints(group["taints"]),
        member_label=_MEMBER_LABEL,
        count=count,
    )


def _types(group: Item, *, is_managed: bool) -> tuple[NodeType, ...]:
    """The known instance types that the group names, in its order."""
    names = [
        each.text() for each in (*group.exactly("instanceTypes"), *group["instancesDistribution"]["instanceTypes"])
    ]
    if not names and not group["instanceSelector"].data:
        names = [group.exactly("instanceType").text(_DEFAULT_TYPE)]
    known = [instance_types()[name] for name in names if name in instance_types()]
    slots = group["maxPodsPerNode"].number()
    if not slots and is_managed and not group["ami"]:
        slots = min(map(_managed_slots, known), default=0)  # All nodes of the group get the lowest.
    return tuple(with_resources(each.node_type(), nonzero({"pods": slots})) for each in known)


def _managed_slots(instance_type: InstanceType) -> int:
    """EKS caps the pods of a managed group. The kubelet still reserves memory for the number without the cap."""
    return min(instance_type.pod_slots, 250 if instance_type.cpus > 30 else 110)


def _taints(item: Item) -> tuple[Taint, ...]:
    """An unmanaged group may also give its taints as a mapping, in the form key: value:Effect."""
    if not isinstance(item.data, dict):
        return read_taints(item)
    taints = []
    for key, rest in item.entries().items():
        value, _, effect = rest.text().rpartition(":")
        taints.append(rest.holding(f"{key}={value}:{effect}").read(values.taint, Taint("", "", "")))
    return tuple(taints)
