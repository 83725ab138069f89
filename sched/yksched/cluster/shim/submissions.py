"""How the shim submits an app, the first time and again after it has completed.

`ShimWorkload` calls these functions. A tick is the shim's turn, once a second.
The first tick submits an app, the second creates its placeholders, and from the third its pods reach the scheduler.
`arrivals.admit` gives the app to the scheduler, which accepts or rejects it. A `ShimApp` is what the shim knows of one
app. A pod *arrives running* if the scenario gives it a node in `running_on`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from yksched.cluster import arrivals
from yksched.cluster.jobs import Group, Job, Recreated
from yksched.cluster.shim.apps import PodId, ShimApp, first_pod_of
from yksched.cluster.shim.ticks import TICK, next_tick
from yksched.scheduler.placement import Submission
from yksched.units import SECOND

if TYPE_CHECKING:
    from yksched.cluster.shim.workload import ShimWorkload

_SHORTEST_TIMEOUT = 1  # The least that a gang's timeout is shortened to, in milliseconds.


def submission_time(job: Job) -> int:
    """When the scheduler hears of the app. That is usually the first tick after the app's creation.

    A pinned app is submitted at once. An app with a pod that arrives running is submitted no later than that pod.
    """
    if job.spec.pinned:
        return job.submit_at
    time = next_tick(job.submit_at)
    for group in job.spec.all_groups:
        if group.running_on.pods and group.after is None:
            time = min(time, job.submit_at + group.delay_of(0))
    return time


def is_in_cluster_already(job: Job, group: Group, number: int, created_at: int) -> bool:
    """The pod has a node, or it belongs to a pinned app and exists when that app appears."""
    if group.spec.running_on.of(number):
        return True
    comes_with_app = created_at == job.submit_at and number < group.spec.count and group.spec.after is None
    was_held = bool(job.spec.gang) and waits_for_gang(group, number)
    return job.spec.pinned and comes_with_app and not was_held


def waits_for_gang(group: Group, number: int) -> bool:
    """Whether the shim holds this pod back while its gang gathers.

    It does not hold a placeholder, a pod that arrives running, or a pod with an age, which existed earlier.
    """
    return not (group.spec.placeholder or group.spec.running_on.of(number) or group.spec.ages)


def submit_first(workload: ShimWorkload, job: Job) -> None:
    """Submit a new app to the scheduler, and plan the arrival of each group that waits for no other group."""
    spec, now = job.spec, workload.scheduler.now
    submission = job.submission(first=True)
    second_tick = ready_at = job.submit_at  # `ready_at` is when its pods may reach the scheduler.
    if not spec.pinned:
        second_tick = next_tick(job.submit_at) + TICK
        ready_at = second_tick + TICK
        submission = _with_shorter_timeout(submission, now, created_at=job.submit_at - spec.age)
    arrivals.admit(workload, job, submission)
    job.make_groups(workload.scheduler)
    job.shim = ShimApp(ready_at, first_pod_of(spec), holds_pods=spec.gang is not None)
    if spec.gang is None:
        job.gathered_at = now
    for group in job.groups.values():
        if not spec.pinned:
            # Only the app's first pod is an originator. `ShimWorkload._hand_over` gives it a template of its own.
            group.template.originator = False
        if group.spec.after is None:
            group.expected_at = second_tick if group.spec.placeholder else job.submit_at
            workload.plan_group(job, group)


def submit_again(workload: ShimWorkload, job: Job, pod: PodId) -> None:
    """A pod has come for an app that has completed. This is the first tick after that, and the app is made anew."""
    now, group = workload.scheduler.now, job.groups[pod.group]
    has_driver = any(each.originator for each in job.spec.pods)
    # The shim learns of the gang from this pod. If the app has a driver, only the driver describes the gang.
    carries_gang_terms = group.spec.originator or not has_driver
    gathers = job.spec.gang is not None and carries_gang_terms and waits_for_gang(group, pod.number)
    submission = job.submission(first=False)
    if gathers:
        with_gang = submission._replace(gang=job.submission(first=True).gang)
        submission = _with_shorter_timeout(with_gang, now, created_at=group.created_at(pod.number) or 0)
    arrivals.admit(workload, job, submission)

    second_tick = next_tick(now)
    assert job.shim is not None
    job.shim = ShimApp(second_tick + TICK, pod, holds_pods=gathers, driver_name=job.shim.driver_name)
    for each in job.groups.values():
        each.template.originator = False
    if gathers:
        job.gathered_at, job.resuming = None, False
        _create_placeholders_again(workload, job, second_tick)


def _create_placeholders_again(workload: ShimWorkload, job: Job, created_at: int) -> None:
    for group in job.groups.values():
        if group.spec.placeholder:
            group.deletion = None
            for _ in range(group.spec.count):
                workload.create_again(job, group, Recreated(created_at, duration=None))


def _with_shorter_timeout(submission: Submission, now: int, created_at: int) -> Submission:
    """A gang's timeout is shortened by the app's age. Upstream: the core's ConvertSITimeoutWithAdjustment."""
    if submission.gang is None:
        return submission
    age = now - created_at // SECOND * SECOND
    timeout = max(_SHORTEST_TIMEOUT, submission.gang.timeout - age)
    return submission._replace(gang=submission.gang._replace(timeout=timeout))
