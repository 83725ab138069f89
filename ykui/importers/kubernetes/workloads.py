"""The pods that Kubernetes' own controllers make."""

from collections.abc import Iterator
from datetime import datetime

from attrs import evolve

from yksched.constraints import NODE_NAME, Constraints, Toleration
from yksched.scenario.model import MAX_PODS
from ykui.importers.kubernetes.model import Cluster, Manifest, Pods
from ykui.importers.kubernetes.templates import changed, read_template

_MOST_WAVES = 1000
# The DaemonSet controller adds these.
_DAEMON_TOLERATIONS = tuple(
    Toleration(f"node.kubernetes.io/{name}")
    for name in ("not-ready", "unreachable", "disk-pressure", "memory-pressure", "pid-pressure", "unschedulable")
)


def read_pod(cluster: Cluster, pod: Manifest) -> Iterator[Pods]:
    metadata, notes = pod.item["metadata"], cluster.draft.notes
    if pod.item["status"]["phase"].text() in ("Succeeded", "Failed"):
        notes.omit("Pods that have ended", pod.name)
    elif pod.spec["schedulingGates"].data:
        notes.omit("Pods with scheduling gates, which YuniKorn does not see", pod.name)
    else:
        pods = read_template(cluster, pod, pod.item, "")
        is_daemon = any(owner["kind"].text() == "DaemonSet" for owner in metadata["ownerReferences"])
        named = (
            each.values[0]
            for term in pods.group.constraints.affinity
            for each in term
            if each.key == NODE_NAME and each.values
        )
        required = next(named, None) if is_daemon else None
        created = metadata["creationTimestamp"].read(
            lambda text: int(datetime.fromisoformat(text).timestamp() * 1000), None
        )
        duration = None if is_daemon else cluster.draft.duration
        yield evolve(changed(pods, duration=duration, required_node=required), name=pod.name, created=created)


def read_replicas(cluster: Cluster, owner: Manifest) -> Iterator[Pods]:
    """A Deployment, a ReplicaSet or a StatefulSet."""
    notes, spec = cluster.draft.notes, owner.spec.required()
    count = spec["replicas"].number(1, highest=MAX_PODS)
    notes.assume("These run for ever", str(owner))
    if owner.kind == "StatefulSet" and count > 1 and spec["podManagementPolicy"].text() != "Parallel":
        notes.omit("The start of one pod after another", str(owner))
    if spec["volumeClaimTemplates"].data:
        notes.omit("Volumes and their zones", str(owner))
    yield changed(read_template(cluster, owner, spec["template"], owner.name, count), restart=True)


def read_daemon_set(cluster: Cluster, owner: Manifest) -> Iterator[Pods]:
    pods = read_template(cluster, owner, owner.spec["template"], owner.name)
    own = pods.group.constraints
    wanted = evolve(own, tolerations=own.tolerations + _DAEMON_TOLERATIONS)
    nodes = cluster.draft.nodes.values()
    eligible = [
        node for node in nodes if wanted.selects(node.name, node.labels) and not wanted.untolerated(node.taints)
    ]
    if not eligible:
        cluster.draft.notes.omit("DaemonSets that match no node given", owner.name)
    for node in eligible:
        needed = tuple(each for each in wanted.tolerations if any(map(each.tolerates, node.taints)))
        name = f"{owner.name}-{node.name}".replace("/", "-")
        yield changed(pods, name=name, required_node=node.name, constraints=Constraints(tolerations=needed))


def read_job(cluster: Cluster, job: Manifest) -> Iterator[Pods]:
    notes, spec, duration = cluster.draft.notes, job.spec.required(), cluster.draft.duration
    parallelism = spec["parallelism"].number(1, highest=MAX_PODS)
    to_do = spec["completions"].number(parallelism, highest=MAX_PODS) - job.item["status"]["succeeded"].number()
    if spec["suspend"].flag() or not parallelism or to_do <= 0:
        notes.omit("Jobs that are suspended or done", job.name)
        return
    first = changed(read_template(cluster, job, spec["template"], job.name, min(parallelism, to_do)), restart=True)
    waves = -(-to_do // parallelism)
    kept = 1 if duration is None else min(waves, _MOST_WAVES)
    if kept < waves:
        notes.omit("Later pods of a Job (give --duration; at most 1,000 waves)", job.name)
    if kept > 1:
        notes.assume("A Job's next pods arrive in a wave, once all of the last have ended", job.name)
    names = [job.name, *(f"{job.name}-wave{number}" for number in range(2, kept + 1))]
    for number, name in enumerate(names):
        after, count = names[number - 1] if number else None, min(parallelism, to_do - number * parallelism)
        yield changed(
            first, name=name, count=count, duration=duration, after=after, delay=(duration or 0) if after else 0
        )
