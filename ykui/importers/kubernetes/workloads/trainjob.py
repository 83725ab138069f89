"""Kubeflow's TrainJob, which changes parts of the JobSet in its runtime. Kubeflow calls a pod that trains a node."""

from collections.abc import Iterator

from attrs import evolve

from yksched.reading.items import Item
from yksched.scenario.apps import MAX_PODS
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.pods import Pods, Template, read_partial_template
from ykui.importers.kubernetes.workloads.jobs import JobPlan, job_set_pods, read_job_plans
from ykui.importers.notes import ALL_RESULTS, KnownFields
from ykui.kubernetes.objects import Manifest
from ykui.kubernetes.requests import sized_container

_NODE = "node"  # The name of the job that trains, and of its container.
_STEP_LABEL = "trainer.kubeflow.org/trainjob-ancestor-step"
_JOB_FIELDS = KnownFields(
    "runtimeRef trainer suspend runtimePatches podTemplateOverrides podSpecOverrides",
    harmless="initializer labels annotations",
)
_TRAINER_FIELDS = KnownFields("numNodes resourcesPerNode", harmless="image command args env numProcPerNode")
_RUNTIME_FIELDS = KnownFields("mlPolicy template")


def add_runtime(cluster: Cluster, runtime: Manifest) -> None:
    namespace = "" if runtime.kind == "ClusterTrainingRuntime" else runtime.namespace
    cluster.training_runtimes[namespace, runtime.name] = runtime


def read_train_job(cluster: Cluster, job: Manifest) -> Iterator[Pods]:
    notes = cluster.notes
    spec = job.spec.required()
    if spec["suspend"].flag() or job.has_condition("Complete", "Failed"):
        cluster.note_inactive(job.title)
        return
    runtime = _runtime_spec(cluster, job)
    job_set = runtime["template"]["spec"]
    if runtime:
        plans = read_job_plans(cluster, job, job_set)
    else:
        notes.assume("A TrainJob whose runtime is not given has only its training pods", job.name, touches=ALL_RESULTS)
        plans = [JobPlan(_NODE, read_partial_template(runtime, notes, job.title))]
    plans = [_patched(cluster, job, _sized(job, runtime, plan)) for plan in plans]
    ranks = _ranks(runtime, plans)
    plans = [plan._replace(together=plan.name in ranks) for plan in plans]
    _JOB_FIELDS.report_others(spec, notes, job.title)
    _TRAINER_FIELDS.report_others(spec["trainer"], notes, job.title)
    _RUNTIME_FIELDS.report_others(runtime, notes, job.title)
    yield from job_set_pods(cluster, job, job_set, plans)


def _runtime_spec(cluster: Cluster, job: Manifest) -> Item:
    """An absent item if the runtime is not among the inputs."""
    reference = job.spec["runtimeRef"]
    namespace = job.namespace if reference["kind"].text() == "TrainingRuntime" else ""
    runtime = cluster.training_runtimes.get((namespace, reference["name"].name()))
    return runtime.spec.required() if runtime else reference.holding(None)


def _sized(job: Manifest, runtime: Item, plan: JobPlan) -> JobPlan:
    """The plan with the TrainJob's number and size of nodes, if its pods train."""
    trainer = job.spec["trainer"]
    mpi = runtime["mlPolicy"]["mpi"]
    nodes = (trainer["numNodes"] or runtime["mlPolicy"]["numNodes"]).number(1, highest=MAX_PODS)
    launcher_trains = mpi["runLauncherAsNode"].flag()
    is_trainer = plan.name in _trainer_jobs(runtime)

    if plan.name == _NODE and launcher_trains and trainer["numNodes"]:
        nodes = max(nodes - 1, 1)  # MPI's launcher pod counts as one of the nodes.
    if plan.name == _NODE or (is_trainer and not mpi):
        plan = plan._replace(parallelism=nodes, completions=nodes)
    is_resized = is_trainer or not runtime or (plan.name == _NODE and launcher_trains)
    if is_resized and trainer["resourcesPerNode"]:
        plan = plan._replace(template=_with_node_size(plan.template, trainer["resourcesPerNode"]))
    return plan


def _ranks(runtime: Item, plans: list[JobPlan]) -> set[str]:
    """The jobs whose pods work only together. Without a framework in its mlPolicy, a runtime's nodes never meet."""
    policy = runtime["mlPolicy"]
    has_framework = any(key != "numNodes" and each for key, each in policy.entries().items())
    if runtime and (not has_framework or policy["torch"]["elasticPolicy"]):
        return set()
    names = {_NODE, *_trainer_jobs(runtime)}
    return names if sum(plan.parallelism for plan in plans if plan.name in names) > 1 else set()


def _trainer_jobs(runtime: Item) -> list[str]:
    """The names of the runtime's jobs that are labelled as its trainer."""
    jobs = runtime["template"]["spec"]["replicatedJobs"]
    return [job["name"].text() for job in jobs if _labels_of(job["template"]).get(_STEP_LABEL) == "trainer"]


def _labels_of(template: Item) -> dict[str, str]:
    return template["metadata"]["labels"].texts()


def _with_node_size(template: Template, resources: Item) -> Template:
    others = tuple(container for container in template.needs.containers if container.name != _NODE)
    containers = (sized_container(_NODE, resources), *others)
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
    return plan._replace(template=template)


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
