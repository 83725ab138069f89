"""Reads a Kubernetes Job, or a JobSet of them, and gives the pods. `kinds.py` names the two readers.

A Job may need more pods than it runs at a time. A *wave* is one group of pods that run together.
The reader of TrainJobs uses the functions for a JobSet too.

`Pods.changed` sets how a group of pods lives. It arrives `delay` after the group that `after` names has started.
It ends after its `duration`, or with the group that `until` names. With `restart`, a lost pod is created again.
`cluster.duration` is the option --duration. If it is None, pods run for ever.
"""

from collections.abc import Iterator
from math import ceil

from attrs import evolve, frozen

from yksched.scenario import MAX_PODS
from ykui.importers.items import Item
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.fields import KnownFields
from ykui.importers.kubernetes.manifest import Manifest
from ykui.importers.kubernetes.pods.making import Pods, make_pods
from ykui.importers.kubernetes.pods.template import Template, read_template
from ykui.importers.kubernetes.workloads import NOT_RUNNING

_MOST_WAVES = 1000
_JOB_FIELDS = KnownFields(
    "parallelism completions suspend template",
    harmless="""backoffLimit backoffLimitPerIndex completionMode manualSelector maxFailedIndexes podFailurePolicy
    podReplacementPolicy selector ttlSecondsAfterFinished""",
)
_JOB_SET_FIELDS = KnownFields(
    "replicatedJobs suspend startupPolicy successPolicy",
    harmless="network coordinator failurePolicy ttlSecondsAfterFinished",
)
_REPLICATED_JOB_FIELDS = KnownFields("name replicas template dependsOn", harmless="groupName")


@frozen
class JobPlan:
    """Pods of one template. `completions` is the number that must finish, and `parallelism` of them run at a time."""

    name: str
    template: Template
    parallelism: int = 1
    completions: int = 1
    # The job of the same JobSet that this one waits for, and whether that must end or only start.
    after: str | None = None
    waits_for_its_end: bool = False


def read_job(cluster: Cluster, job: Manifest) -> Iterator[Pods]:
    """The pods that the Job still needs. There are none if it is suspended or over."""
    plan = _read_plan(cluster, job, job.spec.required(), job.name)
    plan = evolve(plan, completions=plan.completions - job.status["succeeded"].number())
    is_over = job.has_condition("Complete", "SuccessCriteriaMet", "Failed", "FailureTarget")
    needs_no_pod = not plan.parallelism or plan.completions <= 0
    if is_over or job.spec["suspend"].flag() or needs_no_pod:
        cluster.notes.omit(NOT_RUNNING, job.title)
        return
    yield from _waves(cluster, job, plan)


def _read_plan(cluster: Cluster, owner: Manifest, spec: Item, name: str, replicas: int = 1) -> JobPlan:
    """Reads a Job's spec. In a JobSet, `replicas` is the number of copies of the Job, and one plan has them all."""
    parallelism = spec["parallelism"].number(1, highest=MAX_PODS)
    completions = spec["completions"].number(parallelism, highest=MAX_PODS)
    template = read_template(spec["template"], cluster.notes, owner.title)
    _JOB_FIELDS.report_others(spec, cluster.notes, owner.title)
    return JobPlan(name, template, parallelism * replicas, completions * replicas)


def _waves(cluster: Cluster, owner: Manifest, plan: JobPlan) -> list[Pods]:
    """The job's pods in groups that follow each other, each as large as its parallelism allows."""
    needed = ceil(plan.completions / plan.parallelism)
    count = min(needed, _MOST_WAVES)
    if cluster.duration is None:
        count = 1
    if count < needed:
        cluster.notes.omit(f"Later pods of a Job (give --duration; at most {_MOST_WAVES:,} waves)", owner.title)
    if count > 1:
        cluster.notes.assume("A Job's next pods arrive in a wave, once all of the last wave have ended", owner.title)

    first = make_pods(cluster, owner, plan.template, plan.name, min(plan.parallelism, plan.completions))
    waves = [first.changed(restart=True, duration=cluster.duration)]
    for number in range(1, count):
        wave = waves[0].changed(
            name=f"{plan.name}-wave{number + 1}",
            count=min(plan.parallelism, plan.completions - number * plan.parallelism),
            after=waves[-1].group.name,
            delay=cluster.duration,
        )
        waves.append(wave)
    return waves


def read_job_set(cluster: Cluster, job_set: Manifest) -> Iterator[Pods]:
    spec = job_set.spec.required()
    if spec["suspend"].flag() or job_set.status["terminalState"].text() or job_set.has_condition("Completed", "Failed"):
        cluster.notes.omit(NOT_RUNNING, job_set.title)
        return
    yield from job_set_pods(cluster, job_set, spec, read_job_plans(cluster, job_set, spec))


def read_job_plans(cluster: Cluster, owner: Manifest, spec: Item) -> list[JobPlan]:
    """The replicated jobs of a JobSet's spec."""
    is_in_order = spec["startupPolicy"]["startupPolicyOrder"].choice("AnyOrder", "InOrder") == "InOrder"
    plans: list[JobPlan] = []
    for job in spec["replicatedJobs"].required():
        replicas = job["replicas"].number(1, highest=MAX_PODS)
        plan = _read_plan(cluster, owner, job["template"]["spec"], job["name"].name(), replicas)
        if is_in_order and plans:
            plan = evolve(plan, after=plans[-1].name)
        plans.append(_with_dependency(cluster, owner, plan, job["dependsOn"], plans))
        _REPLICATED_JOB_FIELDS.report_others(job, cluster.notes, owner.title)
    _JOB_SET_FIELDS.report_others(spec, cluster.notes, owner.title)
    return plans


def _with_dependency(cluster: Cluster, owner: Manifest, plan: JobPlan, listed: Item, earlier: list[JobPlan]) -> JobPlan:
    """The plan with the job that it waits for. `listed` is its field dependsOn."""
    dependencies = list(listed)
    if not dependencies:
        return plan
    if len(dependencies) > 1:
        cluster.notes.assume("A job that depends on several others waits for the last one named", owner.title)
    last = dependencies[-1]
    if last["name"].name() not in (each.name for each in earlier):
        raise last["name"].fault("no replicated job before this one has that name")
    return evolve(
        plan, after=last["name"].name(), waits_for_its_end=last["status"].choice("Ready", "Complete") == "Complete"
    )


def job_set_pods(cluster: Cluster, owner: Manifest, spec: Item, plans: list[JobPlan]) -> Iterator[Pods]:
    """The pods of all plans of a JobSet. Its `spec` says which jobs decide when the others end."""
    waves_by_job: dict[str | None, list[Pods]] = {}
    for plan in plans:
        if not plan.parallelism or not plan.completions:
            continue
        waves = _waves(cluster, owner, plan)
        if plan.after in waves_by_job:
            waves[0] = _following(cluster, waves[0], waves_by_job[plan.after], to_its_end=plan.waits_for_its_end)
        waves_by_job[plan.name] = waves

    # When the jobs that decide on success have ended, the JobSet deletes the others.
    deciding = [each.text() for each in spec["successPolicy"]["targetReplicatedJobs"] if each.text() in waves_by_job]
    awaited = {plan.after for plan in plans if plan.waits_for_its_end}
    for name, waves in waves_by_job.items():
        must_end_by_itself = name in deciding or name in awaited or len(waves) > 1
        if deciding and not must_end_by_itself:
            yield waves[0].changed(duration=None, until=waves_by_job[deciding[-1]][-1].group.name)
        else:
            yield from waves


def _following(cluster: Cluster, pods: Pods, earlier_waves: list[Pods], *, to_its_end: bool) -> Pods:
    """The pods, made to wait for an earlier job: for its start, or with `to_its_end` for the end of its last wave."""
    if not to_its_end:
        return pods.changed(after=earlier_waves[0].group.name)
    if cluster.duration is None:
        cluster.notes.omit("The wait for an earlier job's end (give --duration)", pods.owner.title)
    return pods.changed(after=earlier_waves[-1].group.name, delay=cluster.duration or 0)
