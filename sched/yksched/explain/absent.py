"""Why the scheduler does not have a pod: it is still to come, the shim holds it, or it was deleted before it ran.

`explain_pod` calls `why_absent`, and gets a finding. `blockers` tells what stops a pending ask, such as a placeholder.
A pod's `number` is its place in its group, from 0. A pod that replaces a lost one gets the group's `next_number`.
"""

from attrs import evolve

from yksched.cluster.jobs import Group, Job
from yksched.cluster.shim.submissions import waits_for_gang
from yksched.cluster.workload import Workload
from yksched.decisions import Why
from yksched.explain import findings
from yksched.explain.blockers import Blockers
from yksched.explain.findings import Finding
from yksched.explain.names import PodInScenario


def why_absent(workload: Workload, blockers: Blockers, pod: PodInScenario) -> Finding:
    """The finding for a pod that the scheduler does not have.

    Call it only if the app was not rejected, and no decision shows that the pod has ended.
    """
    job, number = pod.job, pod.number
    group = job.groups.get(pod.group.name)
    if group is None:  # A job has no groups until it is submitted.
        return _before_submission(workload, job)
    if number >= group.next_number:
        return findings.NotArrived(restart=True)
    if job.killed and number in group.numbers_to_come():
        return findings.NotArrived(killed=True)
    if group.deletion:  # Kubernetes has deleted the pods of this group that had not started.
        return findings.Ended(why=group.deletion, at=group.deleted_at)
    if job.killed:
        return findings.Ended(why=Why.KILLED)
    if job.failed:
        return findings.GangFailed()
    if _is_held_for_gang(workload, pod, group):
        return _gathering(workload, blockers, job)
    if group.created_at(number) is not None:
        return _on_its_way(workload, pod, group)
    # Only one cause is left: the pod is created after another group has started.
    awaited = job.groups[pod.group.after or ""]
    return findings.NotArrived(after=awaited.spec.name, started=awaited.started, needed=awaited.spec.count)


def waiting_outside_since(workload: Workload, pod: PodInScenario) -> int | None:
    """For a pod that exists but that the shim has not given to the scheduler: when it was created. Otherwise None."""
    job, group = pod.job, pod.job.groups.get(pod.group.name)
    if not workload.scenario.shim or job.stopped:
        return None
    created_at = None
    if group is None and pod.group.after is None and not pod.group.placeholder:
        created_at = job.submit_at + pod.group.delay_of(pod.number)
    elif group is not None and not group.deletion and pod.number in group.numbers_to_come():
        created_at = group.created_at(pod.number)
    if created_at is None or created_at > workload.scheduler.now:
        return None
    return created_at


def _before_submission(workload: Workload, job: Job) -> Finding:
    if job.killed:
        return findings.NotArrived(killed=True)
    in_shim = workload.scenario.shim and job.submit_at <= workload.scheduler.now
    return findings.NotArrived(at=workload.submission_time(job), app_submitted=False, in_shim=in_shim)


def _is_held_for_gang(workload: Workload, pod: PodInScenario, group: Group) -> bool:
    """Whether the pod is kept from the scheduler because its gang has not gathered.

    With the shim, such a pod exists. Without it, the pod is not created until the gang has gathered.
    """
    job = pod.job
    if job.shim is None:
        # `expected_at` is None while the gang, or another group, holds this group back.
        return job.gathered_at is None and group.expected_at is None
    exists = waiting_outside_since(workload, pod) is not None
    return exists and job.shim.holds_pods and waits_for_gang(group, pod.number)


def _gathering(workload: Workload, blockers: Blockers, job: Job) -> Finding:
    """The finding for a pod whose gang is gathering, with what stops the first pending placeholder."""
    finding = findings.GangWaiting(in_shim=job.shim is not None)
    app = workload.scheduler.apps.get(job.id)
    if app is not None and app.pending:
        placeholder = app.pending[0]
        return evolve(finding, blocked=placeholder.name, blocker=blockers.of(placeholder))
    if job.shim is not None and job.shim.ready_at >= workload.scheduler.now:
        return evolve(finding, placeholders_at=job.shim.ready_at)
    return finding


def _on_its_way(workload: Workload, pod: PodInScenario, group: Group) -> Finding:
    """The finding for a pod whose time of creation is known, and that has not reached the scheduler yet."""
    in_shim = waiting_outside_since(workload, pod) is not None
    return findings.NotArrived(at=workload.arrival_time(pod.job, group, pod.number), in_shim=in_shim)
