"""KubeRay's RayCluster, RayJob and RayService.

A Ray cluster has one head and groups of workers. A RayJob may also have a submitter, which sends the job to the head.
"""

from collections.abc import Iterator

from attrs import evolve, frozen

from yksched.files import MIB
from yksched.reading.items import Item
from yksched.resources import total
from yksched.scenario.apps import MAX_PODS, PodGroup
from yksched.units import SECOND
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.gangs import task_group
from ykui.importers.kubernetes.pods import Pods, Template, make_pods, read_partial_template, read_template
from ykui.importers.notes import PREEMPTIONS, KnownFields
from ykui.kubernetes.metadata import TASK_GROUP_NAME, TASK_GROUPS, YUNIKORN
from ykui.kubernetes.objects import Manifest
from ykui.kubernetes.requests import Container, sized_container

_HEAD = "headgroup"
_SUBMITTER = "submittergroup"
_LOSS_OF_THE_HEAD = "That the loss of its head fails a RayJob {}"
_GANG_LABEL = "ray.io/gang-scheduling-enabled"
# KubeRay copies these labels of the object to its pods. Each value is the label's name on the pods.
_COPIED_LABELS = {f"{YUNIKORN}app-id": "applicationId", f"{YUNIKORN}queue": "queue"}

# The containers that KubeRay adds.
_AUTOSCALER = Container("autoscaler", {"vcore": 500, "memory": 512 * MIB}, {"vcore": 500, "memory": 512 * MIB})
_JOB_SUBMITTER = Container(
    "ray-job-submitter", {"vcore": 500, "memory": 200 * MIB}, {"vcore": 1000, "memory": 1024 * MIB}
)
_WAIT_FOR_THE_HEAD = Container(
    "wait-gcs-ready", {"vcore": 200, "memory": 256 * MIB}, {"vcore": 200, "memory": 256 * MIB}
)

_CLUSTER_FIELDS = KnownFields(
    "suspend enableInTreeAutoscaling autoscalerOptions headGroupSpec workerGroupSpecs",
    harmless="""rayVersion upgradeStrategy authOptions headServiceAnnotations gcsFaultToleranceOptions networkPolicy
    tlsOptions""",
)
_HEAD_FIELDS = KnownFields(
    "template labels", harmless="rayStartParams headService enableIngress ingressOptions serviceType resources"
)
_WORKER_FIELDS = KnownFields(
    "groupName replicas minReplicas maxReplicas numOfHosts suspend template labels",
    harmless="rayStartParams idleTimeoutSeconds priority resources scaleStrategy",
)
_JOB_FIELDS = KnownFields(
    """rayClusterSpec clusterSelector submitterPodTemplate submissionMode shutdownAfterJobFinishes suspend
    ttlSecondsAfterFinished backoffLimit""",
    harmless="""entrypoint runtimeEnvYAML jobId metadata submitterConfig entrypointResources
    entrypointNumCpus entrypointNumGpus""",
)
_SERVICE_FIELDS = KnownFields(
    "rayClusterConfig suspend",
    harmless="""serveConfigV2 serveService upgradeStrategy excludeHeadPodFromServeSvc rayClusterDeletionDelaySeconds
    serviceUnhealthySecondThreshold deploymentUnhealthySecondThreshold""",
)


@frozen
class _Group:
    """The head, a group of workers, or the submitter."""

    name: str
    template: Template
    count: int
    placeholders: PodGroup  # In case the app is a gang.

    def with_container(self, container: Container) -> "_Group":
        """The pods get the container. Their placeholders do not."""
        return evolve(self, template=evolve(self.template, needs=self.template.needs.with_container(container)))


def _group(name: str, template: Template, count: int = 1, members: int = 1) -> _Group:
    """KubeRay sizes a placeholder by the ordinary containers that the user wrote. Upstream: CalculatePodResource."""
    size = total(container.request for container in template.needs.containers)
    return _Group(name, template, count, task_group(name, members, size, template.constraints))


def read_cluster(cluster: Cluster, owner: Manifest) -> Iterator[Pods]:
    return _lasting_cluster(cluster, owner, owner.spec.required())


def read_service(cluster: Cluster, owner: Manifest) -> Iterator[Pods]:
    spec = owner.spec["rayClusterConfig"].required()
    _SERVICE_FIELDS.report_others(owner.spec, cluster.notes, owner.title)
    return _lasting_cluster(cluster, owner, spec)


def _lasting_cluster(cluster: Cluster, owner: Manifest, spec: Item) -> Iterator[Pods]:
    if owner.spec["suspend"].flag() or spec["suspend"].flag():
        cluster.note_inactive(owner.title)
        return
    cluster.note_endless(owner.title)
    yield from _pods(cluster, owner, _cluster_groups(cluster, owner, spec))


def read_job(cluster: Cluster, job: Manifest) -> Iterator[Pods]:
    notes = cluster.notes
    spec = job.spec.required()
    if spec["suspend"].flag() or job.status["jobDeploymentStatus"].text() in ("Complete", "Failed"):
        cluster.note_inactive(job.title)
        return
    if spec["clusterSelector"].data:
        notes.omit("RayJobs that use an existing cluster", job.name)
        return
    groups = _cluster_groups(cluster, job, spec["rayClusterSpec"].required())
    _JOB_FIELDS.report_others(spec, notes, job.title)
    notes.assume("A RayJob's work is not set back when it loses workers", job.name, touches=PREEMPTIONS)

    # The gang has a placeholder for the submitter in every mode, also in those with no such pod.
    mode = spec["submissionMode"].choice("K8sJobMode", "HTTPMode", "InteractiveMode", "SidecarMode")
    groups.append(_group(_SUBMITTER, _submitter_template(cluster, job), count=int(mode == "K8sJobMode")))
    if mode == "SidecarMode":
        groups[0] = groups[0].with_container(_JOB_SUBMITTER)  # The first group is the head.
    head, *others = _with_run_times(cluster, job, _pods(cluster, job, groups))
    yield _as_driver(cluster, job, head, is_sent_again=mode == "HTTPMode")
    yield from others


def _as_driver(cluster: Cluster, job: Manifest, head: Pods, *, is_sent_again: bool) -> Pods:
    """The job runs in its head, and is lost with it. In HTTPMode, KubeRay sends it to the new head again."""
    if not job.spec["shutdownAfterJobFinishes"].flag():
        cluster.notes.omit(_LOSS_OF_THE_HEAD.format("whose cluster stays"), job.name, touches=PREEMPTIONS)
        return head
    starts_over = is_sent_again or job.spec["backoffLimit"].number() > 0
    if starts_over:
        cluster.notes.assume("A RayJob starts over however often it loses its head", job.name, touches=PREEMPTIONS)
    return evolve(head.changed(originator=True, restart=False), starts_over=starts_over)


def in_a_shared_app(cluster: Cluster, pods: Pods) -> Pods:
    """As a driver, a RayJob's head would take the pods of the app's other objects with it."""
    if pods.owner.kind != "RayJob" or not pods.group.originator:
        return pods
    cluster.notes.omit(_LOSS_OF_THE_HEAD.format("that shares its app"), pods.owner.name, touches=PREEMPTIONS)
    return evolve(pods.changed(originator=False, restart=True), starts_over=False)


def _submitter_template(cluster: Cluster, job: Manifest) -> Template:
    given = job.spec["submitterPodTemplate"]
    if given:
        return read_template(given, cluster.notes, job.title)
    empty = read_partial_template(given, cluster.notes, job.title)
    return evolve(empty, needs=empty.needs.with_container(_JOB_SUBMITTER))


def _with_run_times(cluster: Cluster, job: Manifest, all_pods: list[Pods]) -> list[Pods]:
    """The submitter, or else the head, stands for the job. If that shuts its cluster down, all pods end with it.

    They first stay for the job's time to live.
    """
    shuts_down = job.spec["shutdownAfterJobFinishes"].flag()
    linger = job.spec["ttlSecondsAfterFinished"].number(highest=2**31 - 1) * SECOND
    if not shuts_down:
        cluster.note_endless(f"the cluster of {job.title}")
    if all_pods[-1].group.name == _SUBMITTER:
        *ray_pods, submitter = all_pods
        cluster.notes.assume("A RayJob's submitter arrives once its last group of workers has started", job.name)
        if shuts_down:
            ray_pods = [pods.changed(until=_SUBMITTER, linger=linger) for pods in ray_pods]
        return [*ray_pods, submitter.changed(after=ray_pods[-1].group.name, duration=cluster.run_time())]
    if shuts_down:
        head, *workers = all_pods
        run_time = cluster.run_time()
        if linger:
            cluster.notes.assume("A RayJob without a submitter pod finishes only after its time to live", job.name)
        head = head.changed(duration=None if run_time is None else run_time + linger)
        return [head, *(pods.changed(until=_HEAD) for pods in workers)]
    return all_pods


def _cluster_groups(cluster: Cluster, owner: Manifest, spec: Item) -> list[_Group]:
    """The head, and then the workers."""
    notes = cluster.notes
    head = _group(_HEAD, _template(cluster, owner, spec["headGroupSpec"]))
    if spec["enableInTreeAutoscaling"].flag():
        cluster.note_autoscaling(owner.title)
        head = head.with_container(_autoscaler(spec["autoscalerOptions"]["resources"]))
    workers = [_workers(cluster, owner, each) for each in spec["workerGroupSpecs"]]
    _CLUSTER_FIELDS.report_others(spec, notes, owner.title)
    _HEAD_FIELDS.report_others(spec["headGroupSpec"], notes, owner.title)
    return [head, *workers]


def _template(cluster: Cluster, owner: Manifest, group: Item) -> Template:
    return read_template(group["template"], cluster.notes, owner.title).with_labels(group["labels"].texts())


def _autoscaler(resources: Item) -> Container:
    return sized_container(_AUTOSCALER.name, resources) if resources else _AUTOSCALER


def _workers(cluster: Cluster, owner: Manifest, spec: Item) -> _Group:
    """One group of workers. Its gang has placeholders only for its minReplicas."""
    least = spec["minReplicas"].number(highest=MAX_PODS)
    replicas = max(spec["replicas"].number(highest=MAX_PODS), least)
    replicas = min(replicas, spec["maxReplicas"].number(MAX_PODS))
    hosts = spec["numOfHosts"].number(1, highest=MAX_PODS)
    name = spec["groupName"].name()
    if spec["suspend"].flag():
        cluster.note_inactive(f"the group {name} of {owner.title}")
        replicas = 0
    template = _template(cluster, owner, spec)
    template = evolve(template, needs=template.needs.with_init_container(_WAIT_FOR_THE_HEAD))
    _WORKER_FIELDS.report_others(spec, cluster.notes, owner.title)
    return _group(name, template, count=replicas * hosts, members=least * hosts)


def _pods(cluster: Cluster, owner: Manifest, groups: list[_Group]) -> list[Pods]:
    """The pods, with what KubeRay's plugin for YuniKorn adds. Upstream: AddMetadataToChildResource."""
    labels = {new: owner.labels[old] for old, new in _COPIED_LABELS.items() if owner.labels.get(old)}
    is_gang = _GANG_LABEL in owner.labels  # Whatever its value is.
    hand_written = owner.annotations.get(TASK_GROUPS)  # The user's own task groups replace KubeRay's.
    all_pods = []
    for group in groups:
        template = group.template.with_labels(labels)
        if labels or is_gang:
            template = evolve(template, scheduler="yunikorn")
        if is_gang:
            template = template.with_annotations({TASK_GROUP_NAME: group.name})
        if is_gang and hand_written:
            template = template.with_annotations({TASK_GROUPS: hand_written})
        pods = make_pods(cluster, owner, template, group.name, group.count).changed(restart=True)
        if is_gang and not hand_written:
            pods = evolve(pods, task_groups=tuple(each.placeholders for each in groups))
        if group.count:
            all_pods.append(pods)
    return all_pods
