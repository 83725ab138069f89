"""How long real pods wait: first for their gang to gather, and then for a node.

A trace does not hold these facts, so they are read from the workload. Times are milliseconds.
results/collector.py calls `pod_start` for each pod that starts, and `backlogs` for the pods that have not.
A group's `expected_at` is the time from which its pods' delays count. It is None while its gang or another group
holds it back. Its `numbers_to_come` stand for the pods that have not reached the scheduler.
"""

from collections.abc import Callable

from attrs import define

from yksched.cluster.jobs import Deletion, Group, Job
from yksched.cluster.workload import Workload
from yksched.resources import Resource
from yksched.scenario.model import Kill
from yksched.scheduler.state.asks import Ask


@define(eq=False, repr=False, weakref_slot=False)
class PodStart:
    """What is known about a pod at the moment when it gets a node."""

    app: str
    queue: str
    request: Resource
    is_placeholder: bool
    is_daemon: bool  # It requires its node, as the pod of a DaemonSet does.
    running_since: int
    wait: int | None  # None for a placeholder, and for a pod that was already running when it arrived.


class Backlog:
    """The real pods of one app that have not started. Each list holds one wait for each pod."""

    def __init__(self, created_at: int | None = None, killed: bool = False) -> None:
        self.waiting: list[int] = []
        self.abandoned: list[int] = []  # The app failed or was rejected, so these will never start.
        self.deleted: list[int] = []  # Their app was killed, or the group named by their `until` was done.
        # The number of pods that have not started, including those that are not created yet.
        # It leaves out pods that were deleted because the group named by their `until` was done.
        self.not_started = 0
        self.restarts = 0  # How many pods were created in the place of a lost one.
        self.created_at = created_at  # Of the app. With the shim, the scheduler hears of it a little later.
        self.killed = killed
        self.lost_its_driver = False  # Real pods were deleted because the pod that owned them was lost.


def pod_start(workload: Workload, pod: str, now: int) -> PodStart:
    """Describe a pod that was allocated in the step that has just run."""
    ask = workload.pods[pod]
    app = ask.app
    template = ask.template
    running_since = now
    wait = None
    if ask.order is None:
        running_since = ask.arrived  # It arrived running, so it has run since its creation.
    elif not template.placeholder:
        wait = _wait_until(workload.jobs[app.id], ask, now)
    is_daemon = template.required_node is not None
    # The arguments have no keywords, because this runs for every pod and keywords are slower.
    return PodStart(
        app.id, app.queue.path, template.shape.request, template.placeholder, is_daemon, running_since, wait
    )


BacklogOf = Callable[[str], Backlog]  # It takes the id of an app that has been submitted.


def backlogs(workload: Workload, time: int) -> BacklogOf:
    """A function that gives the backlog of an app, with the waits counted up to `time`."""
    kill_times = _kill_times(workload)
    return lambda app_id: _backlog_of(workload, workload.jobs[app_id], time, kill_times)


def _backlog_of(workload: Workload, job: Job, time: int, kill_times: dict[str, int]) -> Backlog:
    groups = _real_groups(job)
    backlog = Backlog(created_at=job.submit_at, killed=job.killed)
    backlog.lost_its_driver = any(group.deletion is Deletion.OWNER_DELETED for group in groups)
    is_rejected = job.admission is not None and job.admission.refusal is not None
    for group in groups:
        backlog.restarts += group.next_number - group.spec.count  # Each restart takes the next number after `count`.
        if group.deletion is Deletion.UNTIL_GROUP_DONE:  # The app no longer needed these pods.
            backlog.deleted += _waits_of_missing_pods(job, group, group.deleted_at)
            continue
        # `next_number` is the number of its pods, with restarts.
        backlog.not_started += group.next_number - group.started
        if job.failed or is_rejected or group.deletion is Deletion.OWNER_DELETED:
            backlog.abandoned += _waits_of_missing_pods(job, group, time)
        elif job.killed:
            backlog.deleted += _waits_of_missing_pods(job, group, kill_times[job.id])
        else:
            backlog.waiting += _waits_of_pods_to_come(job, group, time)
    if not job.stopped:
        backlog.waiting += _waits_of_pending_pods(workload, job, time)
    return backlog


def _wait_until(job: Job, ask: Ask, time: int) -> int:
    """How long a real pod has waited at `time`. Without the shim, this adds the time that its gang took to gather."""
    wait = time - ask.arrived
    if job.spec.gang and job.shim is None:
        group = job.groups[ask.template.group]
        if _came_with_its_group(group, ask):  # A pod that was restarted later did not wait for the gang.
            wait += _gathering_time(job, group)
    return wait


def _came_with_its_group(group: Group, ask: Ask) -> bool:
    """Whether the pod arrived at a time that was planned for its group, and not later as a restart."""
    if group.spec.delays and group.expected_at is not None:
        return ask.arrived - group.expected_at in group.spec.delays
    return ask.arrived == group.arrives_at


def _gathering_time(job: Job, group: Group) -> int:
    """How long a gang that has gathered kept this group from being created.

    It is 0 with the shim, because the pods then exist while the gang gathers, and their own wait covers that time.
    It is also 0 for a group that comes `after` another group.
    """
    if job.gathered_at is None or group.spec.after is not None or job.shim is not None:
        return 0
    return job.gathered_at - job.submit_at


def _waits_of_pending_pods(workload: Workload, job: Job, time: int) -> list[int]:
    waits = []
    for name in job.pods:
        ask = workload.pods[name]
        if not ask.started and not ask.template.placeholder and not job.groups[ask.template.group].deletion:
            waits.append(_wait_until(job, ask, time))
    return waits


def _waits_of_pods_to_come(job: Job, group: Group, time: int) -> list[int]:
    """The waits of the group's pods that have not reached the scheduler."""
    if group.expected_at is None and group.spec.after is None:  # Its gang keeps it from being created.
        return [time - job.submit_at] * group.spec.count
    creations = [group.created_at(number) for number in group.numbers_to_come()]
    gathering = _gathering_time(job, group)
    return [time - created + gathering for created in creations if created is not None and created <= time]


def _waits_of_missing_pods(job: Job, group: Group, time: int) -> list[int]:
    """The waits of pods that never started and no longer exist. Only their group still knows about them."""
    waits = _waits_of_pods_to_come(job, group, time)
    if group.expected_at is None or group.started >= group.spec.count:
        return waits
    # Pods of one group start in the order of their creation, so those that are missing are the latest.
    arrived = set(range(group.spec.count)).difference(group.numbers_to_come())
    creations = sorted(group.created_at(number) or 0 for number in arrived)
    gathering = _gathering_time(job, group)
    return waits + [time - created + gathering for created in creations[group.started :]]


def _real_groups(job: Job) -> list[Group]:
    return [group for group in job.groups.values() if not group.spec.placeholder]


def _kill_times(workload: Workload) -> dict[str, int]:
    """When the scenario first kills each app."""
    times: dict[str, int] = {}
    for event in sorted(workload.scenario.events, key=lambda event: event.at):
        if isinstance(event.change, Kill):
            times.setdefault(event.change.app, event.at)
    return times
