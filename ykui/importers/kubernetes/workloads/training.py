"""Reads Kubeflow's TrainJob, and gives its pods."""

from collections.abc import Iterator

from attrs import evolve, frozen

from yksched.reading.items import Item
from yksched.scenario.model import MAX_PODS
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.manifest import KnownFields, Manifest
from ykui.importers.kubernetes.pods import Pods, make_pods
from ykui.importers.kubernetes.requests import Container, read_resources
from ykui.importers.kubernetes.template import Template, read_partial_template, read_template
from ykui.importers.kubernetes.workloads import NO_AUTOSCALING, NOT_RUNNING, RUNS_FOR_EVER
from ykui.importers.kubernetes.workloads.builtin import JobPlan, job_set_pods, read_job_plans
from ykui.wording.text import listing

# WAS importers.kubernetes.workloads.training
# Reads Kubeflow's training jobs, such as a PyTorchJob, and gives their pods. `kinds.py` names the reader.
#
# Each job is a set of roles, and a role is a pod template with a count.
#
# `Pods.changed` sets how a role's pods live. They arrive once the role that `after` names has started.
# They end after their `duration`, or with the role that `until` names. With `restart`, a lost pod is created again.
# `cluster.duration` is the run time that the option --duration gives.
# `KnownFields.report_others` tells the user of each field that is neither read here nor harmless.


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


# WAS importers.kubernetes.workloads.trainjob
# Reads Kubeflow's TrainJob, and gives its pods.
#
# A TrainJob names a *runtime*, which is an object that holds a JobSet. The TrainJob changes parts of that JobSet.
# `kinds.py` names both readers. `add_runtime` is called for every runtime before any TrainJob is read.
# In Kubeflow's words, a *node* is one pod that trains. A `JobPlan` is one job of the JobSet.
# An `Item` is false if its value is absent. `item.holding(data)` is an item with other data at the same place.

_NODE = "node"  # The name of the job that trains, and of its container.
_STEP_LABEL = "trainer.kubeflow.org/trainjob-ancestor-step"
_JOB_FIELDS = KnownFields(
    "runtimeRef trainer suspend runtimePatches podTemplateOverrides podSpecOverrides",
    harmless="initializer labels annotations",
)
_TRAINER_FIELDS = KnownFields("numNodes resourcesPerNode", harmless="image command args env numProcPerNode")
_RUNTIME_FIELDS = KnownFields("mlPolicy template")


def add_runtime(cluster: Cluster, runtime: Manifest) -> None:
    namespace = runtime.namespace
    if runtime.kind == "ClusterTrainingRuntime":
        namespace = ""
    cluster.training_runtimes[namespace, runtime.name] = runtime


def read_train_job(cluster: Cluster, job: Manifest) -> Iterator[Pods]:
    notes = cluster.notes
    spec = job.spec.required()
    if spec["suspend"].flag() or job.has_condition("Complete", "Failed"):
        notes.omit(NOT_RUNNING, job.title)
        return
    runtime = _runtime_spec(cluster, job)
    job_set = runtime["template"]["spec"]
    if runtime:
        plans = read_job_plans(cluster, job, job_set)
    else:
        notes.assume("A TrainJob whose runtime is not given has only its training pods", job.name)
        plans = [JobPlan(_NODE, read_partial_template(runtime, notes, job.title))]
    plans = [_patched(cluster, job, _sized(job, runtime, plan)) for plan in plans]
    _JOB_FIELDS.report_others(spec, notes, job.title)
    _TRAINER_FIELDS.report_others(spec["trainer"], notes, job.title)
    _RUNTIME_FIELDS.report_others(runtime, notes, job.title)
    yield from job_set_pods(cluster, job, job_set, plans)


def _runtime_spec(cluster: Cluster, job: Manifest) -> Item:
    """The spec of the runtime that the job names. The item is absent if that runtime is not among the inputs."""
    reference = job.spec["runtimeRef"]
    namespace = ""
    if reference["kind"].text() == "TrainingRuntime":
        namespace = job.namespace
    runtime = cluster.training_runtimes.get((namespace, reference["name"].name()))
    if runtime is None:
        return reference.holding(None)
    return runtime.spec.required()


def _sized(job: Manifest, runtime: Item, plan: JobPlan) -> JobPlan:
    """The plan with the TrainJob's number of nodes and their size. A plan whose pods do not train is unchanged."""
    trainer = job.spec["trainer"]
    mpi = runtime["mlPolicy"]["mpi"]
    nodes = (trainer["numNodes"] or runtime["mlPolicy"]["numNodes"]).number(1, highest=MAX_PODS)
    launcher_trains = mpi["runLauncherAsNode"].flag()
    is_trainer = plan.name in _trainer_jobs(runtime)

    if plan.name == _NODE and launcher_trains and trainer["numNodes"]:
        nodes = max(nodes - 1, 1)  # MPI's launcher pod counts as one of the nodes.
    if plan.name == _NODE or (is_trainer and not mpi):
        plan = evolve(plan, parallelism=nodes, completions=nodes)
    is_resized = is_trainer or not runtime or (plan.name == _NODE and launcher_trains)
    if is_resized and trainer["resourcesPerNode"]:
        plan = evolve(plan, template=_with_node_size(plan.template, trainer["resourcesPerNode"]))
    return plan


def _trainer_jobs(runtime: Item) -> list[str]:
    """The names of the runtime's jobs that are labelled as its trainer."""
    jobs = runtime["template"]["spec"]["replicatedJobs"]
    return [job["name"].text() for job in jobs if _labels_of(job["template"]).get(_STEP_LABEL) == "trainer"]


def _labels_of(template: Item) -> dict[str, str]:
    return template["metadata"]["labels"].texts()


def _with_node_size(template: Template, resources: Item) -> Template:
    others = tuple(container for container in template.needs.containers if container.name != _NODE)
    containers = (Container(_NODE, read_resources(resources)), *others)
    return evolve(template, needs=evolve(template.needs, containers=containers))


def _patched(cluster: Cluster, job: Manifest, plan: JobPlan) -> JobPlan:
    """The plan with the labels, annotations and choice of nodes that the TrainJob sets for its pods."""
    template = plan.template
    for item in _patches_for(job.spec, plan.name):
        patch = read_partial_template(item, cluster.notes, job.title)
        template = template.with_labels(patch.labels).with_annotations(patch.annotations).with_selector(patch.selector)
        template = evolve(
            template,
            tolerations=patch.tolerations or template.tolerations,
            affinity=patch.affinity or template.affinity,
        )
    return evolve(plan, template=template)


def _patches_for(spec: Item, job_name: str) -> Iterator[Item]:
    """The changes to one job's pods, as pod templates. Each loop reads the form of another Kubeflow release."""
    for patch in spec["runtimePatches"]:
        for job in patch["trainingRuntimeSpec"]["template"]["spec"]["replicatedJobs"]:
            if job["name"].text() == job_name:
                yield job["template"]["spec"]["template"]
    for override in spec["podTemplateOverrides"]:
        if _targets(override, job_name):
            yield override.holding(_without_targets(override))
    for override in spec["podSpecOverrides"]:
        if _targets(override, job_name):
            yield override.holding({"spec": _without_targets(override)})


def _targets(override: Item, job_name: str) -> bool:
    return any(target["name"].text() == job_name for target in override["targetJobs"])


def _without_targets(override: Item) -> dict[str, object]:
    return {key: value.data for key, value in override.entries().items() if key != "targetJobs"}
