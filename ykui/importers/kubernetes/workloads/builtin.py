"""Reads a Kubernetes Job, or a JobSet of them, and gives the pods. `kinds.py` names the two readers."""

from collections.abc import Collection, Iterable, Iterator
from math import ceil

from attrs import evolve, frozen

from yksched.constraints import NODE_NAME, Constraints, Taint, Toleration
from yksched.reading.items import Item
from yksched.scenario.model import MAX_PODS, DaemonSet
from yksched.scheduler.predicates import constraint_veto
from yksched.units import SECOND
from ykui.importers.kubernetes import pods as live
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.manifest import KnownFields, Manifest
from ykui.importers.kubernetes.pods import Pods, make_pods
from ykui.importers.kubernetes.requests import as_resized
from ykui.importers.kubernetes.shim import TASK_GROUP_NAME
from ykui.importers.kubernetes.template import Template, read_template
from ykui.importers.kubernetes.workloads import NOT_RUNNING, RUNS_FOR_EVER

# WAS importers.kubernetes.workloads.pod
# Reads a Pod object: one that is to be created, or one that is in a cluster.
#
# `kinds.py` names `read_pod` as the reader. An import of a history calls `read_past_pod` in its place.
# Here a `Pods` is one pod as the scheduler sees it, and its `owner` is the Pod object. `changed` gives a changed copy.
# `cluster.duration` is the run time that --duration gives. A pod with no `duration` runs for ever.

# The pods of these never end by themselves, and are created again when they are lost.
_SERVICE_OWNERS = {"ReplicaSet", "ReplicationController", "StatefulSet", "Deployment", "RayCluster"}


def read_pod(cluster: Cluster, pod: Manifest) -> Iterator[Pods]:
    """Gives the pod, unless it has ended or has scheduling gates."""
    notes = cluster.notes
    is_deleted = bool(pod.metadata["deletionTimestamp"])
    if pod.status["phase"].text() in ("Succeeded", "Failed") or (is_deleted and not pod.spec["nodeName"]):
        notes.omit("Pods that have ended, which --history would take", pod.name)
        return
    if _is_gated(cluster, pod):
        return

    pods = make_pods(cluster, pod, _template(cluster, pod), name="")
    pods = evolve(pods, created=pod.created, scheduled=live.scheduled_at(pod.status))
    if is_deleted:
        notes.assume("Pods that have been told to leave do so within a second", pod.name)
        yield pods.changed(duration=SECOND)
    else:
        yield _as_daemon(pods) or _with_its_life(cluster, pods)


def read_past_pod(cluster: Cluster, pod: Manifest) -> Iterator[Pods]:
    """Gives a pod of a history, which may have ended. A pod with scheduling gates is left out."""
    if _is_gated(cluster, pod):
        return
    # The pod is later folded into one group with like pods, and its anti-affinity must keep those on separate nodes.
    # make_pods applies anti-affinity only to a group of several pods. So it makes two, and the count is then set to 1.
    pods = make_pods(cluster, pod, _template(cluster, pod), name="", count=2)
    pods = pods.changed(count=1, task_group=pods.annotations.get(TASK_GROUP_NAME))
    yield evolve(_as_daemon(pods) or pods, created=pod.created)


def _is_gated(cluster: Cluster, pod: Manifest) -> bool:
    """Whether the pod has Kubernetes' scheduling gates. If it has, it is also noted as left out."""
    if not pod.spec["schedulingGates"].data:
        return False
    cluster.notes.omit("Pods with scheduling gates, which YuniKorn does not see", pod.name)
    return True


def _template(cluster: Cluster, pod: Manifest) -> Template:
    """The pod's own spec as a template. If the pod is being resized, the requests also follow its status."""
    template = read_template(pod.item, cluster.notes, pod.title)
    return evolve(template, needs=as_resized(template.needs, pod.status))


def _with_its_life(cluster: Cluster, pods: Pods) -> Pods:
    """Sets whether the pod ends, and whether it comes back when it is lost (`restart`). Both depend on its owner."""
    pod = pods.owner
    owner_kinds = {owner["kind"].text() for owner in pod.metadata["ownerReferences"]}
    is_replaced = not owner_kinds.isdisjoint(_SERVICE_OWNERS)
    if is_replaced or pod.spec["restartPolicy"].text() == "Always" or live.is_service_pod(pods.labels):
        cluster.notes.assume(RUNS_FOR_EVER, pod.title)
        return pods.changed(restart=is_replaced)
    return pods.changed(duration=cluster.duration, originator=live.is_spark_driver(pods.labels))


def _as_daemon(pods: Pods) -> Pods | None:
    """The pod tied to its node, or None if it is not a DaemonSet's."""
    for owner in pods.owner.metadata["ownerReferences"]:
        if owner["kind"].text() == "DaemonSet":
            node = _named_node(pods.group.constraints)
            daemon_set = DaemonSet(owner["name"].name()) if node and owner["name"] else None
            return pods.changed(required_node=node, daemon_set=daemon_set)
    return None


def _named_node(constraints: Constraints) -> str | None:
    """The node to which the DaemonSet controller has tied a pod, by its affinity."""
    for term in constraints.affinity:
        for requirement in term:
            if requirement.key == NODE_NAME and requirement.operator == "In":
                return requirement.values[0]
    return None


# WAS importers.kubernetes.workloads.services
# Reads the objects whose pods never end, such as Deployments, StatefulSets and DaemonSets, and gives those pods.
#
# `kinds.py` names the two readers. Each gives `Pods`: one group of the scenario, with its labels and annotations.
# The `Cluster` holds the draft, and what a reader may look up, such as the priority classes.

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
    pods = make_pods(cluster, owner, template, owner.name)
    own = pods.group.constraints
    wanted = evolve(own, tolerations=tuple(dict.fromkeys(own.tolerations + _DAEMON_TOLERATIONS)))
    cluster.draft.daemons.append(evolve(pods.group, constraints=wanted))
    nodes = [
        node
        for node in cluster.draft.nodes.values()
        if not constraint_veto(wanted, node.name, node.labels, node.taints)
    ]
    if not nodes:
        cluster.notes.omit("DaemonSets that match no node, apart from those of pools", owner.name)

    # To keep the scenario short, a toleration is written only where it makes a difference.
    added = _tolerations_for({taint for node in nodes for taint in node.taints}, _DAEMON_TOLERATIONS)
    daemon_set = DaemonSet(owner.name, evolve(own, tolerations=tuple(dict.fromkeys(own.tolerations + added))))
    for node in nodes:
        yield pods.changed(
            name=f"{owner.name}-{node.name}".replace("/", "-"),
            required_node=node.name,
            constraints=Constraints(tolerations=_tolerations_for(node.taints, wanted.tolerations)),
            daemon_set=daemon_set,
        )


def _tolerations_for(taints: Collection[Taint], tolerations: Iterable[Toleration]) -> tuple[Toleration, ...]:
    return tuple(each for each in tolerations if any(map(each.tolerates, taints)))


# WAS importers.kubernetes.workloads.jobs
# Reads a Kubernetes Job, or a JobSet of them, and gives the pods. `kinds.py` names the two readers.
#
# A Job may need more pods than it runs at a time. A *wave* is one group of pods that run together.
# The reader of TrainJobs uses the functions for a JobSet too.
#
# `Pods.changed` sets how a group of pods lives. It arrives `delay` after the group that `after` names has started.
# It ends after its `duration`, or with the group that `until` names. With `restart`, a lost pod is created again.
# `cluster.duration` is the option --duration. If it is None, pods run for ever.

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
