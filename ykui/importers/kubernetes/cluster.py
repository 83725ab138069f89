"""The objects that make no pods, but describe the cluster: nodes, namespaces, priority classes and limit ranges."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from functools import cached_property

from yksched.resources import Resource, nonzero
from yksched.scenario.model import ResourceQuota
from yksched.scenario.nodes import NodeGroup
from ykui.importers.draft import Draft
from ykui.importers.notes import KnownFields
from ykui.kubernetes.constraints import read_taints
from ykui.kubernetes.metadata import Metadata
from ykui.kubernetes.objects import Manifest
from ykui.kubernetes.priority import ALLOW_PREEMPTION, PriorityClass, read_priority_class
from ykui.kubernetes.requests import read_quantities

_NODE_FIELDS = KnownFields("taints unschedulable", harmless="podCIDR podCIDRs providerID configSource externalID")
_LIMIT_RANGE_FIELDS = KnownFields("limits")


class Cluster:
    """What the reader of a workload may look up."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.notes = draft.notes
        self.namespace_annotations: dict[str, Mapping[str, str]] = {}
        self.default_requests: dict[str, Resource] = {}  # For a container, by namespace.
        self.default_limits: dict[str, Resource] = {}
        self.priority_classes = {
            "": PriorityClass(),  # For pods that name no class.
            "system-cluster-critical": PriorityClass(2_000_000_000),
            "system-node-critical": PriorityClass(2_000_001_000),
        }
        # Kubeflow's templates for TrainJobs, by namespace and name. A cluster-wide one has the namespace "".
        self.training_runtimes: dict[tuple[str, str], Manifest] = {}
        # Argo's templates by kind and name, and those of them that something calls.
        self.workflow_templates: dict[tuple[str, str], Manifest] = {}
        self.called_templates: set[tuple[str, str]] = set()
        self.budgets: list[Manifest] = []  # PodDisruptionBudgets
        self.used_budgets: set[tuple[str, str]] = set()  # Those that select a pod, by namespace and name.
        self.identical_pods: dict[Hashable, object] = {}  # The cache of `read_once`.

    @cached_property
    def quotas_by_namespace(self) -> Mapping[str, list[ResourceQuota]]:
        """Ask only when all objects that describe the cluster have been read."""
        quotas = defaultdict(list)
        for quota in self.draft.all_resource_quotas:
            quotas[quota.namespace].append(quota)
        return quotas

    def note_inactive(self, subject: str) -> None:
        self.notes.skip("Work that is suspended or over", subject)

    def note_endless(self, subject: str) -> None:
        self.notes.assume("These run for ever", subject)

    def note_autoscaling(self, subject: str) -> None:
        self.notes.omit("Pods that are added later, by autoscaling or dynamic allocation", subject)

    def check_preemption_label(self, labels: Metadata, annotations: Metadata, subject: str) -> None:
        if ALLOW_PREEMPTION in labels and labels[ALLOW_PREEMPTION] != annotations.get(ALLOW_PREEMPTION):
            self.notes.warn(f"{ALLOW_PREEMPTION} does nothing as a label, and must be an annotation", subject)

    def run_time(self) -> int | None:
        """How long a pod runs if it ends by itself. No manifest tells, so the import notes that this is assumed."""
        self.draft.lacks_run_times = True
        return self.draft.options.duration


def add_node(cluster: Cluster, node: Manifest) -> None:
    if node.name in cluster.draft.nodes:
        cluster.notes.skip("Nodes whose name an earlier input has already", node.name)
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
    manifest.item["value"].required()
    priority_class = read_priority_class(manifest.item, manifest.annotations)
    cluster.check_preemption_label(manifest.labels, manifest.annotations, manifest.title)
    cluster.priority_classes[manifest.name] = priority_class
    if manifest.item["globalDefault"].flag():
        cluster.priority_classes[""] = priority_class


def add_limit_range(cluster: Cluster, limit_range: Manifest) -> None:
    """Keep the requests and limits that a container in this namespace gets if it states none."""
    for limit in limit_range.spec["limits"]:
        if limit["max"] or limit["min"]:
            cluster.notes.omit("The refusal of pods that are outside a LimitRange", limit_range.name)
        if limit["type"].text() != "Container":
            continue
        defaults = cluster.default_requests.setdefault(limit_range.namespace, {})
        for key in ("min", "max", "default", "defaultRequest"):  # A later key overrides an earlier one.
            defaults |= read_quantities(limit[key])
        limits = cluster.default_limits.setdefault(limit_range.namespace, {})
        limits |= read_quantities(limit["max"]) | read_quantities(limit["default"])
    _LIMIT_RANGE_FIELDS.report_others(limit_range.spec, cluster.notes, limit_range.title)
