"""Kubeflow's training jobs, such as a PyTorchJob. Each is a set of roles, and a role is a pod template with a count."""

from collections.abc import Iterator
from typing import NamedTuple

from yksched.reading.items import Item
from yksched.scenario.apps import MAX_PODS
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.pods import Pods, make_pods, read_template
from ykui.importers.notes import KnownFields
from ykui.kubernetes.objects import Manifest
from ykui.wording.text import listing


class _JobKind(NamedTuple):
    roles_key: str
    roles: tuple[str, ...] = ("master", "worker")
    harmless: str = ""  # Fields that do not affect scheduling.
    serving: tuple[str, ...] = ()  # Roles whose pods never end by themselves.


_JOB_KINDS = {
    "PyTorchJob": _JobKind("pytorchReplicaSpecs", harmless="nprocPerNode"),
    "TFJob": _JobKind(
        "tfReplicaSpecs",
        roles=("chief", "master", "worker", "ps", "evaluator"),
        harmless="successPolicy",
        serving=("ps",),
    ),
    "MPIJob": _JobKind(
        "mpiReplicaSpecs",
        roles=("launcher", "worker"),
        harmless="slotsPerWorker mainContainer sshAuthMountPath mpiImplementation runLauncherAsWorker",
        serving=("worker",),
    ),
    "XGBoostJob": _JobKind("xgbReplicaSpecs"),
    "PaddleJob": _JobKind("paddleReplicaSpecs"),
    "JAXJob": _JobKind("jaxReplicaSpecs", roles=("worker",)),
}
_COMMON_FIELDS = "runPolicy cleanPodPolicy elasticPolicy enableDynamicWorker launcherCreationPolicy"
_RUN_POLICY_FIELDS = KnownFields("suspend cleanPodPolicy", harmless="ttlSecondsAfterFinished backoffLimit")
_ROLE_FIELDS = KnownFields("replicas template", harmless="restartPolicy")


def read_job(cluster: Cluster, job: Manifest) -> Iterator[Pods]:
    """If the job cleans up its pods, a serving role ends with the first role that is not serving."""
    notes = cluster.notes
    kind = _JOB_KINDS[job.kind]
    spec = job.spec.required()
    if spec["runPolicy"]["suspend"].flag() or job.has_condition("Succeeded", "Failed"):
        cluster.note_inactive(job.title)
        return
    if spec["elasticPolicy"]:
        cluster.note_autoscaling(job.title)
    roles = [_role(cluster, job, name, each) for name, each in spec[kind.roles_key].required().entries().items()]
    KnownFields(f"{kind.roles_key} {_COMMON_FIELDS}", kind.harmless).report_others(spec, notes, job.title)
    _RUN_POLICY_FIELDS.report_others(spec["runPolicy"], notes, job.title)

    names = [pods.group.name for pods in roles if pods.group.count]
    ending = [name for name in names if name not in kind.serving]
    clean_up = spec["cleanPodPolicy"] or spec["runPolicy"]["cleanPodPolicy"]
    is_cleaned_up = clean_up.choice("None", "Running", "All") != "None"
    ranks = _ranks(spec, roles)
    for pods in roles:
        pods = pods.changed(together=pods.group.name in ranks)
        if pods.group.name == "launcher" and "worker" in names and _launcher_waits(job):
            pods = pods.changed(after="worker")
        if pods.group.name not in kind.serving:
            yield pods.changed(duration=cluster.run_time())
        elif is_cleaned_up and ending:
            yield pods.changed(until=ending[0])
        else:
            cluster.note_endless(f"the {pods.group.name} pods of {job.title}, which has no cleanPodPolicy")
            yield pods


def _ranks(spec: Item, roles: list[Pods]) -> set[str]:
    """The roles whose pods work only together, since the operator gives each the size or the addresses of all.

    An elastic job goes on with fewer, and so do TensorFlow's workers if they share parameter servers.
    """
    counts = {pods.group.name: pods.group.count for pods in roles if pods.group.name != "evaluator"}
    size = sum(counts.values())
    least = spec["elasticPolicy"]["minReplicas"].number(size)
    is_elastic = least < counts.get("worker", 0) or spec["enableDynamicWorker"].flag()
    return set() if size < 2 or is_elastic or counts.get("ps") else set(counts)


def _role(cluster: Cluster, job: Manifest, key: str, spec: Item) -> Pods:
    name = key.lower()
    if name not in _JOB_KINDS[job.kind].roles:
        raise spec.fault(f"unknown role '{key}'; a {job.kind} has {listing(_JOB_KINDS[job.kind].roles, 6)}")
    # The separate MPI operator has no workers by default.
    is_optional = name == "worker" and job.item["apiVersion"].text() == "kubeflow.org/v2beta1"
    count = spec["replicas"].number(0 if is_optional else 1, highest=MAX_PODS)
    template = read_template(spec["template"], cluster.notes, job.title)
    _ROLE_FIELDS.report_others(spec, cluster.notes, job.title)
    return make_pods(cluster, job, template, name, count).changed(restart=True)


def _launcher_waits(job: Manifest) -> bool:
    """Whether an MPIJob creates its launcher only when its workers are ready."""
    return job.spec["launcherCreationPolicy"].choice("AtStartup", "WaitForWorkersReady") != "AtStartup"
