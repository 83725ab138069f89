"""The pods of a RayCluster or a RayJob."""

from collections.abc import Iterator

from attrs import evolve

from yksched.files import MIB
from yksched.scenario.model import MAX_PODS, PodGroup
from ykui.importers.items import Item
from ykui.importers.kubernetes.model import YUNIKORN, Cluster, Manifest, Pods
from ykui.importers.kubernetes.templates import changed, read_template

_HEAD, _SUBMITTER = "headgroup", "submittergroup"
_SUBMITTER_REQUEST = {"vcore": 500, "memory": 200 * MIB, "pods": 1}
_GANG_LABEL = "ray.io/gang-scheduling-enabled"

# Pods, with the number of members that their task group has.
Member = tuple[Pods, int]


def read_ray(cluster: Cluster, owner: Manifest) -> Iterator[Pods]:
    is_job, notes = owner.kind == "RayJob", cluster.draft.notes
    spec = owner.spec.required()["rayClusterSpec"] if is_job else owner.spec.required()
    if owner.spec["suspend"].flag() or not spec:
        notes.omit("Jobs that are suspended or done" if spec else "RayJobs that use an existing cluster", owner.name)
        return
    if spec["enableInTreeAutoscaling"].flag():
        notes.omit("Autoscaling, beyond the first executors or workers", str(owner))
    head = read_template(cluster, owner, spec["headGroupSpec"]["template"], _HEAD)
    members = [(head, 1), *(_workers(cluster, owner, group) for group in spec["workerGroupSpecs"])]
    members = [(changed(pods, restart=True), size) for pods, size in members]
    if is_job and owner.spec["submissionMode"].text("K8sJobMode") == "K8sJobMode":
        members = _with_submitter(cluster, owner, members)
    else:
        notes.assume("These run for ever", str(owner))
    yield from (pods for pods in _labelled(owner, members) if pods.group.count)


def _workers(cluster: Cluster, owner: Manifest, group: Item) -> Member:
    least, hosts = group["minReplicas"].number(highest=MAX_PODS), group["numOfHosts"].number(1, highest=MAX_PODS)
    replicas = min(max(group["replicas"].number(highest=MAX_PODS), least), group["maxReplicas"].number(MAX_PODS))
    return read_template(cluster, owner, group["template"], group["groupName"].name(), replicas * hosts), least * hosts


def _with_submitter(cluster: Cluster, job: Manifest, members: list[Member]) -> list[Member]:
    template = job.spec["submitterPodTemplate"]
    submitter = (
        read_template(cluster, job, template, _SUBMITTER)
        if template
        else Pods(PodGroup(_SUBMITTER, _SUBMITTER_REQUEST), {}, {})
    )
    last = [pods.group.name for pods, _ in members if pods.group.count][-1]
    cluster.draft.notes.assume("A RayJob's submitter arrives once its last group of workers has started", job.name)
    if job.spec["shutdownAfterJobFinishes"].flag():
        members = [(changed(pods, until=_SUBMITTER), size) for pods, size in members]
    else:
        cluster.draft.notes.assume("These run for ever", f"the cluster of {job}")
    return [*members, (changed(submitter, after=last, duration=cluster.draft.duration), 1)]


def _labelled(owner: Manifest, members: list[Member]) -> Iterator[Pods]:
    metadata = owner.item["metadata"]
    labels, written = metadata["labels"].texts(), metadata["annotations"].texts().get(f"{YUNIKORN}task-groups")
    copied = {key: labels[key] for key in (f"{YUNIKORN}app-id", f"{YUNIKORN}queue") if key in labels}
    task_groups = tuple(
        PodGroup(
            f"tg-{pods.group.name}",
            pods.group.resources,
            size,
            constraints=pods.group.constraints,
            task_group=pods.group.name,
            placeholder=True,
        )
        for pods, size in members
    )
    for pods, _ in members:
        pods = evolve(
            pods,
            labels={**pods.labels, **copied},
            scheduler="yunikorn" if copied or _GANG_LABEL in labels else pods.scheduler,
        )
        if _GANG_LABEL in labels:
            added = {f"{YUNIKORN}task-group-name": pods.group.name} | (
                {f"{YUNIKORN}task-groups": written} if written else {}
            )
            pods = evolve(pods, annotations={**pods.annotations, **added}, task_groups=None if written else task_groups)
        yield pods
