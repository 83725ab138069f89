"""Reads Kubeflow's training jobs, such as a PyTorchJob, and gives their pods. `kinds.py` names the reader.

Each job is a set of roles, and a role is a pod template with a count.

`Pods.changed` sets how a role's pods live. They arrive once the role that `after` names has started.
They end after their `duration`, or with the role that `until` names. With `restart`, a lost pod is created again.
`cluster.duration` is the run time that the option --duration gives.
`KnownFields.report_others` tells the user of each field that is neither read here nor harmless.
"""

from collections.abc import Iterator

from attrs import frozen

from yksched.scenario import MAX_PODS
from ykui.importers.items import Item
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.fields import KnownFields
from ykui.importers.kubernetes.manifest import Manifest
from ykui.importers.kubernetes.pods.making import Pods, make_pods
from ykui.importers.kubernetes.pods.template import read_template
from ykui.importers.kubernetes.workloads import NO_AUTOSCALING, NOT_RUNNING, RUNS_FOR_EVER
from ykui.text import listing


@frozen
class _JobKind:
    """What differs between the kinds of training job.

    `roles_key` is the field of the spec that holds the roles, and `roles` are the names that are allowed there.
    `harmless` names the fields of the spec that do not affect scheduling.
    The pods of a `serving` role never end by themselves.
    """

    roles_key: str
    roles: tuple[str, ...] = ("master", "worker")
    harmless: str = ""
    serving: tuple[str, ...] = ()


JOB_KINDS = {
    "PyTorchJob": _JobKind("pytorchReplicaSpecs", harmless="nprocPerNode"),
    "TFJob": _JobKind(
        "tfReplicaSpecs",
        roles=("chief", "master", "worker", "ps", "evaluator"),
        harmless="successPolicy enableDynamicWorker",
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
_COMMON_FIELDS = "runPolicy cleanPodPolicy elasticPolicy launcherCreationPolicy"
_RUN_POLICY_FIELDS = KnownFields("suspend cleanPodPolicy", harmless="ttlSecondsAfterFinished backoffLimit")
_ROLE_FIELDS = KnownFields("replicas template", harmless="restartPolicy")


def read_job(cluster: Cluster, job: Manifest) -> Iterator[Pods]:
    """The pods of each role. If the job cleans up its pods, a serving role ends with the first non-serving role."""
    notes = cluster.notes
    kind = JOB_KINDS[job.kind]
    spec = job.spec.required()
    if spec["runPolicy"]["suspend"].flag() or job.has_condition("Succeeded", "Failed"):
        notes.omit(NOT_RUNNING, job.title)
        return
    if spec["elasticPolicy"]:
        notes.omit(NO_AUTOSCALING, job.title)
    roles = [_role(cluster, job, name, each) for name, each in spec[kind.roles_key].required().entries().items()]
    KnownFields(f"{kind.roles_key} {_COMMON_FIELDS}", kind.harmless).report_others(spec, notes, job.title)
    _RUN_POLICY_FIELDS.report_others(spec["runPolicy"], notes, job.title)

    names = [pods.group.name for pods in roles if pods.group.count]
    ending = [name for name in names if name not in kind.serving]
    clean_up = spec["cleanPodPolicy"] or spec["runPolicy"]["cleanPodPolicy"]
    is_cleaned_up = clean_up.choice("None", "Running", "All") != "None"
    for pods in roles:
        if pods.group.name == "launcher" and "worker" in names and _launcher_waits(job):
            pods = pods.changed(after="worker")
        if pods.group.name not in kind.serving:
            yield pods.changed(duration=cluster.duration)
        elif is_cleaned_up and ending:
            yield pods.changed(until=ending[0])
        else:
            notes.assume(RUNS_FOR_EVER, f"the {pods.group.name} pods of {job.title}, which has no cleanPodPolicy")
            yield pods


def _role(cluster: Cluster, job: Manifest, key: str, spec: Item) -> Pods:
    name = key.lower()
    if name not in JOB_KINDS[job.kind].roles:
        raise spec.fault(f"unknown role '{key}'; a {job.kind} has {listing(JOB_KINDS[job.kind].roles, 6)}")
    default_count = 1
    # This API version belongs to the separate MPI operator, which has no workers by default.
    if name == "worker" and job.item["apiVersion"].text() == "kubeflow.org/v2beta1":
        default_count = 0
    count = spec["replicas"].number(default_count, highest=MAX_PODS)
    template = read_template(spec["template"], cluster.notes, job.title)
    _ROLE_FIELDS.report_others(spec, cluster.notes, job.title)
    return make_pods(cluster, job, template, name, count).changed(restart=True)


def _launcher_waits(job: Manifest) -> bool:
    """Whether an MPIJob creates its launcher only when its workers are ready."""
    return job.spec["launcherCreationPolicy"].choice("AtStartup", "WaitForWorkersReady") != "AtStartup"
