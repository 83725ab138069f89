"""PodDisruptionBudgets. One that allows no disruption makes its pods not `evictable`, and any other is left out."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.pods import Pods
from ykui.importers.notes import COST, KnownFields
from ykui.kubernetes.constraints import selects
from ykui.kubernetes.disruption import allows_an_eviction
from ykui.kubernetes.metadata import is_service_pod
from ykui.kubernetes.objects import Manifest

_FIELDS = KnownFields("selector minAvailable maxUnavailable", harmless="unhealthyPodEvictionPolicy")
# The pods of these belong to something with a number of replicas.
_SCALING_KINDS = (
    *("Deployment", "ReplicaSet", "ReplicationController", "StatefulSet"),
    *("LeaderWorkerSet", "SparkCluster", "FlinkDeployment"),
)


def add_budget(cluster: Cluster, budget: Manifest) -> None:
    cluster.budgets.append(budget)
    _FIELDS.report_others(budget.spec.required(), cluster.notes, budget.title)


def under_budgets(cluster: Cluster, all_pods: list[Pods]) -> list[Pods]:
    if not cluster.budgets:
        return all_pods
    by_label: defaultdict[tuple[str, object], list[Pods]] = defaultdict(list)  # None stands for any label.
    for pods in all_pods:
        for label in (None, *pods.labels.items()):
            by_label[pods.owner.namespace, label].append(pods)
    budgets_of: Counter[int] = Counter()
    held: set[int] = set()
    for budget in cluster.budgets:
        selector = budget.spec["selector"]
        labels = (None, *selector["matchLabels"].texts().items())
        candidates = min((by_label[budget.namespace, label] for label in labels), key=len)
        selected = [pods for pods in candidates if selects(selector, pods.labels)]
        budgets_of.update(map(id, selected))
        held.update(map(id, _held_by(cluster, budget, selected)))
    # Kubernetes evicts no pod that has two budgets, whatever they allow.
    return [
        pods.changed(evictable=False) if id(pods) in held or budgets_of[id(pods)] > 1 else pods for pods in all_pods
    ]


def _held_by(cluster: Cluster, budget: Manifest, selected: Sequence[Pods]) -> list[Pods]:
    """Pods count together only if they arrive together, as those of one run of a schedule do."""
    counts: Counter[int] = Counter()
    for pods in selected:
        if pods.owner.status["phase"].text() not in ("Succeeded", "Failed"):
            counts[pods.owner.arrival] += pods.group.count
    held = []
    for pods in selected:
        are_replicas = pods.owner.kind in _SCALING_KINDS or is_service_pod(pods.labels)
        if not allows_an_eviction(budget.spec, counts[pods.owner.arrival] or 1, are_replicas=are_replicas):
            held.append(pods)
    if held:
        cluster.notes.assume("These allow no disruption, so their pods are not evictable", budget.title)
    if len(held) < len(selected):
        remark = "Budgets that allow some disruption. They only slow a node's draining, so their pods are evictable"
        cluster.notes.omit(remark, budget.name, touches=COST)
    if selected:
        cluster.used_budgets.add((budget.namespace, budget.name))
    return held


def note_unused_budgets(cluster: Cluster) -> None:
    """Call it when all pods have been made. Those of a table or a scenario have no labels to select."""
    for budget in cluster.budgets:
        if (budget.namespace, budget.name) not in cluster.used_budgets:
            cluster.notes.skip("PodDisruptionBudgets that select no pod", budget.name)
