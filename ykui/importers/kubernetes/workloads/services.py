"""Reads the objects whose pods never end, such as Deployments, StatefulSets and DaemonSets, and gives those pods.

`kinds.py` names the two readers. Each gives `Pods`: one group of the scenario, with its labels and annotations.
The `Cluster` holds the draft, and what a reader may look up, such as the priority classes.
"""

from collections.abc import Iterator

from attrs import evolve

from yksched.constraints import Constraints, Toleration
from yksched.scenario import MAX_PODS
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.fields import KnownFields
from ykui.importers.kubernetes.manifest import Manifest
from ykui.importers.kubernetes.pods.making import Pods, make_pods
from ykui.importers.kubernetes.pods.template import read_template
from ykui.importers.kubernetes.workloads import RUNS_FOR_EVER

# The fields that are read, and those that do not affect scheduling. `report_others` lists the rest as left out.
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


def read_replicas(cluster: Cluster, owner: Manifest) -> Iterator[Pods]:
    """A Deployment, a ReplicaSet, a ReplicationController or a StatefulSet."""
    notes = cluster.notes
    spec = owner.spec.required()
    count = spec["replicas"].number(1, highest=MAX_PODS)
    template = read_template(spec["template"], notes, owner.title)
    _FIELDS.report_others(spec, notes, owner.title)
    notes.assume(RUNS_FOR_EVER, owner.title)
    if owner.kind == "StatefulSet" and count > 1 and spec["podManagementPolicy"].text() != "Parallel":
        notes.omit("The start of one pod after another", owner.title)
    if spec["volumeClaimTemplates"].data:
        notes.omit("Volumes and their zones", owner.title)
    # `restart` means that a pod is created again if it is lost.
    yield make_pods(cluster, owner, template, owner.name, count).changed(restart=True)


def read_daemon_set(cluster: Cluster, owner: Manifest) -> Iterator[Pods]:
    """One pod for each node that it selects and tolerates. `draft.daemons` gets it too, for the nodes of pools."""
    template = read_template(owner.spec["template"], cluster.notes, owner.title)
    _FIELDS.report_others(owner.spec, cluster.notes, owner.title)
    template = evolve(template, tolerations=template.tolerations + _DAEMON_TOLERATIONS)
    pods = make_pods(cluster, owner, template, owner.name)
    wanted = pods.group.constraints

    nodes = []
    for node in cluster.draft.nodes.values():
        if wanted.selects(node.name, node.labels) and not wanted.untolerated(node.taints):
            nodes.append(node)
    cluster.draft.daemons.append(pods.group)
    if not nodes:
        cluster.notes.omit("DaemonSets that match no node, apart from those of pools", owner.name)
    for node in nodes:
        # The pod is tied to this node, so it needs no selector, and only the tolerations for this node's taints.
        needed = tuple(each for each in wanted.tolerations if any(map(each.tolerates, node.taints)))
        name = f"{owner.name}-{node.name}".replace("/", "-")
        yield pods.changed(name=name, required_node=node.name, constraints=Constraints(tolerations=needed))
