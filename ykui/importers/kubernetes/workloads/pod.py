"""Reads a Pod object: one that is to be created, or one that is in a cluster.

`kinds.py` names `read_pod` as the reader. An import of a history calls `read_past_pod` in its place.
Here a `Pods` is one pod as the scheduler sees it, and its `owner` is the Pod object. `changed` gives a changed copy.
`cluster.duration` is the run time that --duration gives. A pod with no `duration` runs for ever.
"""

from collections.abc import Iterator

from attrs import evolve

from yksched.constraints import NODE_NAME, Constraints
from yksched.units import SECOND
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.manifest import Manifest
from ykui.importers.kubernetes.pods import live
from ykui.importers.kubernetes.pods.making import Pods, make_pods
from ykui.importers.kubernetes.pods.requests import as_resized
from ykui.importers.kubernetes.pods.template import Template, read_template
from ykui.importers.kubernetes.shim.gangs import TASK_GROUP_NAME
from ykui.importers.kubernetes.workloads import RUNS_FOR_EVER

# The pods of these never end by themselves, and are created again when they are lost.
_SERVICE_OWNERS = {"ReplicaSet", "ReplicationController", "StatefulSet", "Deployment", "RayCluster"}


def read_pod(cluster: Cluster, pod: Manifest) -> Iterator[Pods]:
    """Gives the pod, unless it has ended or has scheduling gates."""
    notes = cluster.notes
    is_deleted = bool(pod.metadata["deletionTimestamp"])
    if pod.status["phase"].text() in ("Succeeded", "Failed") or (is_deleted and not pod.spec["nodeName"]):
        notes.omit("Pods that have ended, which --history would take", pod.name)
        return
    if _is_gated(cluster, pod):
        return

    pods = make_pods(cluster, pod, _template(cluster, pod), name="")
    pods = evolve(pods, created=pod.created, scheduled=live.scheduled_at(pod.status))
    if is_deleted:
        notes.assume("Pods that have been told to leave do so within a second", pod.name)
        yield pods.changed(duration=SECOND)
    else:
        yield _with_its_life(cluster, pods)


def read_past_pod(cluster: Cluster, pod: Manifest) -> Iterator[Pods]:
    """Gives a pod of a history, which may have ended. A pod with scheduling gates is left out."""
    if _is_gated(cluster, pod):
        return
    # The pod is later folded into one group with like pods, and its anti-affinity must keep those on separate nodes.
    # make_pods applies anti-affinity only to a group of several pods. So it makes two, and the count is then set to 1.
    pods = make_pods(cluster, pod, _template(cluster, pod), name="", count=2)
    pods = pods.changed(count=1, task_group=pods.annotations.get(TASK_GROUP_NAME))
    if any(owner["kind"].text() == "DaemonSet" for owner in pod.metadata["ownerReferences"]):
        pods = pods.changed(required_node=_named_node(pods.group.constraints))
    yield evolve(pods, created=pod.created)


def _is_gated(cluster: Cluster, pod: Manifest) -> bool:
    """Whether the pod has Kubernetes' scheduling gates. If it has, it is also noted as left out."""
    if not pod.spec["schedulingGates"].data:
        return False
    cluster.notes.omit("Pods with scheduling gates, which YuniKorn does not see", pod.name)
    return True


def _template(cluster: Cluster, pod: Manifest) -> Template:
    """The pod's own spec as a template. If the pod is being resized, the requests also follow its status."""
    template = read_template(pod.item, cluster.notes, pod.title)
    return evolve(template, needs=as_resized(template.needs, pod.status))


def _with_its_life(cluster: Cluster, pods: Pods) -> Pods:
    """Sets whether the pod ends, and whether it comes back when it is lost (`restart`). Both depend on its owner."""
    pod = pods.owner
    owner_kinds = {owner["kind"].text() for owner in pod.metadata["ownerReferences"]}
    if "DaemonSet" in owner_kinds:
        return pods.changed(required_node=_named_node(pods.group.constraints))
    is_replaced = not owner_kinds.isdisjoint(_SERVICE_OWNERS)
    if is_replaced or pod.spec["restartPolicy"].text() == "Always" or live.is_service_pod(pods.labels):
        cluster.notes.assume(RUNS_FOR_EVER, pod.title)
        return pods.changed(restart=is_replaced)
    return pods.changed(duration=cluster.duration, originator=live.is_spark_driver(pods.labels))


def _named_node(constraints: Constraints) -> str | None:
    """The node to which the DaemonSet controller has tied a pod, by its affinity."""
    for term in constraints.affinity:
        for requirement in term:
            if requirement.key == NODE_NAME and requirement.operator == "In":
                return requirement.values[0]
    return None
