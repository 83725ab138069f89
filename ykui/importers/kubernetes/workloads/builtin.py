"""Pods, and the controllers whose pods never end: Deployments, StatefulSets, DaemonSets and the like."""

from collections.abc import Collection, Iterable, Iterator

from attrs import evolve

from yksched.constraints import NODE_NAME, Constraints, Taint, Toleration
from yksched.scenario.apps import MAX_PODS, DaemonSet
from yksched.scheduler.predicates import constraint_veto
from yksched.units import SECOND
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.identical_pods import read_once
from ykui.importers.kubernetes.pods import Pods, Template, make_pods, read_template
from ykui.importers.notes import WAITS, KnownFields
from ykui.kubernetes.metadata import TASK_GROUP_NAME, is_service_pod, is_spark_driver, scheduled_at
from ykui.kubernetes.objects import Manifest
from ykui.kubernetes.requests import as_resized

_FIELDS = KnownFields(
    "replicas template podManagementPolicy volumeClaimTemplates",
    harmless="""selector strategy updateStrategy minReadySeconds revisionHistoryLimit progressDeadlineSeconds
    serviceName ordinals persistentVolumeClaimRetentionPolicy""",
)
# The DaemonSet controller adds these to each of its pods.
_DAEMON_TOLERATIONS = tuple(
    Toleration(f"node.kubernetes.io/{name}")
    for name in ("not-ready", "unreachable", "disk-pressure", "memory-pressure", "pid-pressure", "unschedulable")
)

# The pods of these never end by themselves, and are created again when they are lost.
_SERVICE_OWNERS = {"ReplicaSet", "ReplicationController", "StatefulSet", "Deployment", "RayCluster"}


def read_pod(cluster: Cluster, pod: Manifest) -> Iterator[Pods]:
    notes = cluster.notes
    is_deleted = bool(pod.metadata["deletionTimestamp"])
    if pod.status["phase"].text() in ("Succeeded", "Failed") or (is_deleted and not pod.spec["nodeName"]):
        notes.skip("Pods that have ended, which --history would take", pod.name)
        return
    if _is_gated(cluster, pod):
        return

    pods = evolve(read_once(cluster, pod, _present_pod), scheduled=scheduled_at(pod.status))
    if is_deleted:
        notes.assume("Pods that have been told to leave do so within a second", pod.name)
        yield pods.changed(duration=SECOND)
    else:
        yield _as_daemon(pods) or _with_lifetime(cluster, pods)


def read_past_pod(cluster: Cluster, pod: Manifest) -> Iterator[Pods]:
    """A pod of a history, which may have ended."""
    if _is_gated(cluster, pod):
        return
    pods = read_once(cluster, pod, _past_pod)
    yield _as_daemon(pods) or pods


def _present_pod(cluster: Cluster, pod: Manifest) -> Pods:
    return make_pods(cluster, pod, _template(cluster, pod), name="")


def _past_pod(cluster: Cluster, pod: Manifest) -> Pods:
    # Anti-affinity is read only for several pods. This one needs it, since it is later folded with identical ones.
    pods = make_pods(cluster, pod, _template(cluster, pod), name="", count=2)
    return pods.changed(count=1, task_group=pods.annotations.get(TASK_GROUP_NAME))


def _is_gated(cluster: Cluster, pod: Manifest) -> bool:
    if not pod.spec["schedulingGates"].data:
        return False
    cluster.notes.skip("Pods with scheduling gates, which YuniKorn does not see", pod.name)
    return True


def _template(cluster: Cluster, pod: Manifest) -> Template:
    """The pod's spec. If it is being resized, the requests follow its status too."""
    template = read_template(pod.item, cluster.notes, pod.title)
    return evolve(template, needs=as_resized(template.needs, pod.status))


def _with_lifetime(cluster: Cluster, pods: Pods) -> Pods:
    """The pod's owner decides whether it ends, and whether it comes back when it is lost."""
    pod = pods.owner
    owner_kinds = {owner["kind"].text() for owner in pod.metadata["ownerReferences"]}
    is_replaced = not owner_kinds.isdisjoint(_SERVICE_OWNERS)
    if is_replaced or pod.spec["restartPolicy"].text() == "Always" or is_service_pod(pods.labels):
        cluster.note_endless(pod.title)
        return pods.changed(restart=is_replaced)
    return pods.changed(duration=cluster.run_time(), originator=is_spark_driver(pods.labels))


def _as_daemon(pods: Pods) -> Pods | None:
    """The pod tied to its node, or None if it is not a DaemonSet's."""
    for owner in pods.owner.metadata["ownerReferences"]:
        if owner["kind"].text() == "DaemonSet":
            node = _named_node(pods.group.constraints)
            daemon_set = DaemonSet(owner["name"].name()) if node and owner["name"] else None
            return pods.changed(required_node=node, daemon_set=daemon_set)
    return None


def _named_node(constraints: Constraints) -> str | None:
    """The node to which the DaemonSet controller has tied a pod, by its affinity."""
    for term in constraints.affinity:
        for requirement in term:
            if requirement.key == NODE_NAME and requirement.operator == "In":
                return requirement.values[0]
    return None


def read_replicas(cluster: Cluster, owner: Manifest) -> Iterator[Pods]:
    """A Deployment, a ReplicaSet, a ReplicationController or a StatefulSet."""
    notes = cluster.notes
    spec = owner.spec.required()
    count = spec["replicas"].number(1, highest=MAX_PODS)
    template = read_template(spec["template"], notes, owner.title)
    _FIELDS.report_others(spec, notes, owner.title)
    cluster.note_endless(owner.title)
    if owner.kind == "StatefulSet" and count > 1 and spec["podManagementPolicy"].text() != "Parallel":
        notes.omit("The start of one pod after another", owner.title, touches=WAITS)
    if spec["volumeClaimTemplates"].data:
        notes.omit("Volumes and their zones", owner.title)
    yield make_pods(cluster, owner, template, owner.name, count).changed(restart=True)


def read_daemon_set(cluster: Cluster, owner: Manifest) -> Iterator[Pods]:
    """One pod for each node that it selects and tolerates."""
    template = read_template(owner.spec["template"], cluster.notes, owner.title)
    _FIELDS.report_others(owner.spec, cluster.notes, owner.title)
    pods = make_pods(cluster, owner, template, owner.name)
    own = pods.group.constraints
    wanted = evolve(own, tolerations=tuple(dict.fromkeys(own.tolerations + _DAEMON_TOLERATIONS)))
    cluster.draft.daemons.append(evolve(pods.group, constraints=wanted))
    nodes = [
        node
        for node in cluster.draft.nodes.values()
        if not constraint_veto(wanted, node.name, node.labels, node.taints)
    ]
    if not nodes:
        cluster.notes.skip("DaemonSets that match no node, apart from those of pools", owner.name)

    # To keep the scenario short, a toleration is written only where it makes a difference.
    added = _tolerations_for({taint for node in nodes for taint in node.taints}, _DAEMON_TOLERATIONS)
    daemon_set = DaemonSet(owner.name, evolve(own, tolerations=tuple(dict.fromkeys(own.tolerations + added))))
    for node in nodes:
        yield pods.changed(
            name=f"{owner.name}-{node.name}".replace("/", "-"),
            required_node=node.name,
            constraints=Constraints(tolerations=_tolerations_for(node.taints, wanted.tolerations)),
            daemon_set=daemon_set,
        )


def _tolerations_for(taints: Collection[Taint], tolerations: Iterable[Toleration]) -> tuple[Toleration, ...]:
    return tuple(each for each in tolerations if any(map(each.tolerates, taints)))
