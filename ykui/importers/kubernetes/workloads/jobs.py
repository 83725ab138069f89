"""Jobs and JobSets. A Job that needs more pods than it runs at a time becomes waves: groups that follow each other."""

from collections.abc import Iterator
from math import ceil
from typing import NamedTuple

from attrs import evolve

from yksched.reading.items import Item
from yksched.scenario.apps import MAX_PODS
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.pods import Pods, Template, make_pods, read_template
from ykui.importers.notes import PREEMPTIONS, WAITS, KnownFields
from ykui.kubernetes.objects import Manifest

_MOST_WAVES = 1000
_DEFAULT_BACKOFF_LIMIT = 6
_EXIT_CODES_OF_A_VICTIM = {137, 143}  # After SIGKILL and SIGTERM.
_JOB_FIELDS = KnownFields(
    "parallelism completions suspend template backoffLimit backoffLimitPerIndex podFailurePolicy",
    harmless="completionMode manualSelector maxFailedIndexes podReplacementPolicy selector ttlSecondsAfterFinished",
)
_JOB_SET_FIELDS = KnownFields(
    "replicatedJobs suspend startupPolicy successPolicy failurePolicy",
    harmless="network coordinator ttlSecondsAfterFinished",
)
_REPLICATED_JOB_FIELDS = KnownFields("name replicas template dependsOn", harmless="groupName")


class JobPlan(NamedTuple):
    """The pods of one Job, or of all replicas of one job in a JobSet."""

    name: str
    template: Template
    parallelism: int = 1  # How many pods run at a time.
    completions: int = 1  # How many must finish.
    # The job of the same JobSet that this one waits for, and whether that must end or only start.
    after: str | None = None
    waits_for_its_end: bool = False
    backoff_limit: int | None = _DEFAULT_BACKOFF_LIMIT  # How many pods may be lost.
    ignores_disruptions: bool = False
    together: bool = False


def read_job(cluster: Cluster, job: Manifest) -> Iterator[Pods]:
    """The pods that the Job still needs."""
    plan = _read_plan(cluster, job, job.spec.required(), job.name)
    plan = plan._replace(completions=plan.completions - job.status["succeeded"].number())
    if plan.backoff_limit:
        plan = plan._replace(backoff_limit=max(0, plan.backoff_limit - job.status["failed"].number()))
    is_over = job.has_condition("Complete", "SuccessCriteriaMet", "Failed", "FailureTarget")
    needs_no_pod = not plan.parallelism or plan.completions <= 0
    if is_over or job.spec["suspend"].flag() or needs_no_pod:
        cluster.note_inactive(job.title)
        return
    yield from _waves(cluster, job, plan)


def _read_plan(cluster: Cluster, owner: Manifest, spec: Item, name: str, replicas: int = 1) -> JobPlan:
    parallelism = spec["parallelism"].number(1, highest=MAX_PODS)
    completions = spec["completions"].number(parallelism, highest=MAX_PODS)
    template = read_template(spec["template"], cluster.notes, owner.title)
    _JOB_FIELDS.report_others(spec, cluster.notes, owner.title)
    plan = JobPlan(name, template, parallelism * replicas, completions * replicas)
    return _with_backoff_limit(cluster, owner, spec, plan, replicas)


def _with_backoff_limit(cluster: Cluster, owner: Manifest, spec: Item, plan: JobPlan, replicas: int) -> JobPlan:
    """The first rule of the podFailurePolicy that matches a lost pod decides whether it counts.

    YuniKorn deletes a victim without the condition DisruptionTarget, so only a rule on exit codes matches that.
    """
    rules = list(spec["podFailurePolicy"]["rules"])
    on_a_victim = next((rule["action"].text() for rule in rules if _matches_a_victim(rule)), "Count")
    on_a_disruption = next((rule["action"].text() for rule in rules if _matches_a_disruption(rule)), "Count")
    limit: int | None = spec["backoffLimit"].number(_DEFAULT_BACKOFF_LIMIT) * replicas
    if spec["backoffLimitPerIndex"]:
        cluster.notes.omit("The backoffLimitPerIndex of a Job", owner.title, touches=PREEMPTIONS)
        limit = limit if spec["backoffLimit"] else None
    if on_a_victim != "Count":
        remark = "A lost pod exits with 137 or 143, which its podFailurePolicy matches"
        cluster.notes.assume(remark, owner.title, touches=PREEMPTIONS)
        limit = 0 if on_a_victim == "FailJob" else None
    ignores_disruptions = on_a_disruption == "Ignore" and limit is not None
    if ignores_disruptions:
        remark = (
            "YuniKorn's victims count towards backoffLimit, since it does not give them the condition DisruptionTarget"
        )
        cluster.notes.warn(remark, owner.title)
    return plan._replace(backoff_limit=limit, ignores_disruptions=ignores_disruptions)


def _matches_a_victim(rule: Item) -> bool:
    codes = rule["onExitCodes"]
    is_listed = not _EXIT_CODES_OF_A_VICTIM.isdisjoint(each.number() for each in codes["values"])
    return bool(codes) and is_listed == (codes["operator"].choice("In", "NotIn") == "In")


def _matches_a_disruption(rule: Item) -> bool:
    return _matches_a_victim(rule) or any(
        each["type"].text() == "DisruptionTarget" and each["status"].text("True").title() == "True"
        for each in rule["onPodConditions"]
    )


def _waves(cluster: Cluster, owner: Manifest, plan: JobPlan) -> list[Pods]:
    needed = ceil(plan.completions / plan.parallelism)
    duration = cluster.run_time()
    count = 1 if duration is None else min(needed, _MOST_WAVES)
    if count < needed:
        cluster.notes.omit(f"Later pods of a Job (give --duration; at most {_MOST_WAVES:,} waves)", owner.title)
    if count > 1:
        cluster.notes.assume(
            "A Job's next pods arrive in a wave, once all of the last wave have ended", owner.title, touches=WAITS
        )

    first = make_pods(cluster, owner, plan.template, plan.name, min(plan.parallelism, plan.completions))
    first = evolve(first, backoff_limit=plan.backoff_limit, ignores_disruptions=plan.ignores_disruptions)
    waves = [first.changed(restart=True, duration=duration, together=plan.together and count == 1)]
    for number in range(1, count):
        wave = waves[0].changed(
            name=f"{plan.name}-wave{number + 1}",
            count=min(plan.parallelism, plan.completions - number * plan.parallelism),
            after=waves[-1].group.name,
            delay=duration,
        )
        waves.append(wave)
    return waves


def read_job_set(cluster: Cluster, job_set: Manifest) -> Iterator[Pods]:
    spec = job_set.spec.required()
    if spec["suspend"].flag() or job_set.status["terminalState"].text() or job_set.has_condition("Completed", "Failed"):
        cluster.note_inactive(job_set.title)
        return
    yield from job_set_pods(cluster, job_set, spec, read_job_plans(cluster, job_set, spec))


def read_job_plans(cluster: Cluster, owner: Manifest, spec: Item) -> list[JobPlan]:
    is_in_order = spec["startupPolicy"]["startupPolicyOrder"].choice("AnyOrder", "InOrder") == "InOrder"
    plans: list[JobPlan] = []
    for job in spec["replicatedJobs"].required():
        replicas = job["replicas"].number(1, highest=MAX_PODS)
        plan = _read_plan(cluster, owner, job["template"]["spec"], job["name"].name(), replicas)
        if is_in_order and plans:
            plan = plan._replace(after=plans[-1].name)
        plans.append(_with_dependency(cluster, owner, plan, job["dependsOn"], plans))
        _REPLICATED_JOB_FIELDS.report_others(job, cluster.notes, owner.title)
    _JOB_SET_FIELDS.report_others(spec, cluster.notes, owner.title)
    return plans


def _with_dependency(
    cluster: Cluster, owner: Manifest, plan: JobPlan, depends_on: Item, earlier: list[JobPlan]
) -> JobPlan:
    dependencies = list(depends_on)
    if not dependencies:
        return plan
    if len(dependencies) > 1:
        cluster.notes.assume(
            "A job that depends on several others waits for the last one named", owner.title, touches=WAITS
        )
    last = dependencies[-1]
    if last["name"].name() not in (each.name for each in earlier):
        raise last["name"].fault("no replicated job before this one has that name")
    return plan._replace(
        after=last["name"].name(), waits_for_its_end=last["status"].choice("Ready", "Complete") == "Complete"
    )


def job_set_pods(cluster: Cluster, owner: Manifest, spec: Item, plans: list[JobPlan]) -> Iterator[Pods]:
    """The pods of all jobs of a JobSet."""
    waves_by_job: dict[str | None, list[Pods]] = {}
    for plan in _with_one_backoff_limit(cluster, owner, spec, plans):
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


def _with_one_backoff_limit(cluster: Cluster, owner: Manifest, spec: Item, plans: list[JobPlan]) -> list[JobPlan]:
    """A JobSet fails with any of its Jobs, but an app has only one limit."""
    limits = [plan.backoff_limit for plan in plans if plan.backoff_limit is not None]
    limit = sum(limits) if len(limits) == len(plans) else None
    if spec["failurePolicy"]["maxRestarts"].number() or spec["failurePolicy"]["rules"].data:
        remark = "A JobSet's failurePolicy. Its lost pods are created again, one by one"
        cluster.notes.omit(remark, owner.title, touches=PREEMPTIONS)
        limit = None
    elif limit and len(plans) > 1:
        cluster.notes.assume("The jobs of a JobSet share the sum of their backoffLimits", owner.title)
    ignores = limit is not None and all(plan.ignores_disruptions for plan in plans)
    return [plan._replace(backoff_limit=limit, ignores_disruptions=ignores) for plan in plans]


def _following(cluster: Cluster, pods: Pods, earlier_waves: list[Pods], *, to_its_end: bool) -> Pods:
    """The pods, made to wait for an earlier job's start, or for the end of its last wave."""
    if not to_its_end:
        return pods.changed(after=earlier_waves[0].group.name)
    if cluster.run_time() is None:
        cluster.notes.omit("The wait for an earlier job's end (give --duration)", pods.owner.title)
    return pods.changed(after=earlier_waves[-1].group.name, delay=cluster.run_time() or 0)
