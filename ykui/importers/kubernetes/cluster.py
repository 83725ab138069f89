"""The objects that make no pods, but say how the pods of others are read.

`importer.py` calls an `add_` function for each such object, as `kinds.py` lists them, before it reads any pods.
A `KnownFields` names the fields that are read or are harmless. Its `report_others` notes the rest as left out.
"""

from collections.abc import Mapping

from attrs import define, field

from yksched.resources import Resource, nonzero
from yksched.scenario.model import NodeGroup
from ykui.importers.draft import Draft, Notes
from ykui.importers.kubernetes.constraints import read_taints
from ykui.importers.kubernetes.manifest import KnownFields, Manifest
from ykui.importers.kubernetes.requests import read_quantities
from ykui.importers.kubernetes.template import BUILT_IN_CLASSES, PriorityClass, read_priority_class

_NODE_FIELDS = KnownFields("taints unschedulable", harmless="podCIDR podCIDRs providerID configSource externalID")
_LIMIT_RANGE_FIELDS = KnownFields("limits")


@define
class Cluster:
    """What the reader of a Job, a Deployment or the like may look up."""

    draft: Draft
    namespace_annotations: dict[str, Mapping[str, str]] = field(factory=dict)
    default_requests: dict[str, Resource] = field(factory=dict)  # A container's default request, by namespace.
    # By name. The name "" has the class for pods that name no class.
    priority_classes: dict[str, PriorityClass] = field(factory=lambda: dict(BUILT_IN_CLASSES))
    # Kubeflow's templates for TrainJobs, by namespace and name. One for the whole cluster has the namespace "".
    training_runtimes: dict[tuple[str, str], Manifest] = field(factory=dict)

    @property
    def notes(self) -> Notes:
        return self.draft.notes

    @property
    def duration(self) -> int | None:
        """The option --duration: the run time of each pod that ends by itself. With None such pods run for ever."""
        return self.draft.options.duration


def add_node(cluster: Cluster, node: Manifest) -> None:
    if node.name in cluster.draft.nodes:
        cluster.notes.omit("Nodes whose name an earlier input has already", node.name)
        return
    cluster.draft.nodes[node.name] = NodeGroup(
        name=node.name,
        capacity=nonzero(read_quantities(node.status["allocatable"].required())),
        labels=node.labels,
        taints=read_taints(node.spec["taints"]),
        cordoned=node.spec["unschedulable"].flag(),
    )
    _NODE_FIELDS.report_others(node.spec, cluster.notes, node.title)


def add_namespace(cluster: Cluster, namespace: Manifest) -> None:
    cluster.namespace_annotations[namespace.name] = namespace.annotations


def add_priority_class(cluster: Cluster, manifest: Manifest) -> None:
    manifest.item["value"].required()  # Raises InputError if the value is missing.
    priority_class = read_priority_class(manifest.item, manifest.annotations)
    cluster.priority_classes[manifest.name] = priority_class
    if manifest.item["globalDefault"].flag():
        cluster.priority_classes[""] = priority_class


def add_limit_range(cluster: Cluster, limit_range: Manifest) -> None:
    """Keeps the requests that a container of this namespace gets if it states none."""
    for limit in limit_range.spec["limits"]:
        if limit["max"] or limit["min"]:
            cluster.notes.omit("The refusal of pods that are outside a LimitRange", limit_range.name)
        if limit["type"].text() != "Container":
            continue
        defaults = cluster.default_requests.setdefault(limit_range.namespace, {})
        for key in ("min", "max", "default", "defaultRequest"):  # A later key overrides an earlier one.
            defaults |= read_quantities(limit[key])
    _LIMIT_RANGE_FIELDS.report_others(limit_range.spec, cluster.notes, limit_range.title)
