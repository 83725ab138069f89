"""How long real pods wait: first for their gang to gather, and then for a node. A trace does not hold these facts."""

from collections.abc import Callable
from typing import NamedTuple

from yksched.cluster.jobs import Deletion, Executors, Failure, Group, Job
from yksched.cluster.workload import Workload
from yksched.resources import Resource
from yksched.scenario.events import Kill
from yksched.scheduler.state.asks import Ask


class PodStart:
    """What is known about a pod at the moment when it gets a node."""

    __slots__ = ("app", "group", "is_daemon", "is_placeholder", "queue", "request", "running_since", "wait")

    def __init__(
        self,
        app: str,
        group: str,
        queue: str,
        request: Resource,
        is_placeholder: bool,
        is_daemon: bool,
        running_since: int,
        wait: int | None,
    ) -> None:
        self.app = app
        self.group = group
        self.queue = queue
        self.request = request
        self.is_placeholder = is_placeholder
        self.is_daemon = is_daemon  # It requires its node, as the pod of a DaemonSet does.
        self.running_since = running_since
        self.wait = wait  # None for a placeholder, and for a pod that arrived running.


class Backlog:
    """The real pods of one app that have not started. Each list holds one wait for each pod."""

    def __init__(self, created_at: int | None = None, killed: bool = False) -> None:
        self.created_at = created_at  # For an app that comes after others, when those let it come.
        self.due_at: int | None = None
        self.killed = killed
        self.waiting: list[int] = []
        self.abandoned: list[int] = []  # The app failed or was rejected, or its gang's timeout took them.
        self.deleted: list[int] = []  # The app was killed, or their `until` group was done.
        self.withdrawn: list[int] = []  # Their job no longer needed them, or started over, which ended their wait.
        self.not_started = 0  # With those that are not created yet, and without those whose `until` group was done.
        self.restarts = 0
        self.failure: Failure | None = None
        self.is_whole = True  # False if it failed, was rejected or killed, or lost a pod that nothing replaced.
        self.lost_pod: str | None = None  # The first such pod.
        self.cut_off = False
        self.finished_at: int | None = None  # Only if some of its pods linger after that.
        self.has_stages_left = False  # A Spark job may have no pod for a while.
        # For the groups whose lost pods do not lose all that they have done: the time that is lost, summed over pods.
        self.lost_ms: dict[str, float] = {}


class Unsubmitted(NamedTuple):
    """An app that comes after others, and that the scheduler has not heard of, although its `at` has passed."""

    job: Job
    due_at: int | None
    culprit: str | None  # An app along its chain, or itself, that will never finish. If None, it may still come.


BacklogOf = Callable[[str], Backlog]  # It takes the id of an app that has been submitted.


def pod_start(workload: Workload, pod: str, now: int) -> PodStart:
    """Describe a pod that was allocated in the step that has just run."""
    ask = workload.pods[pod]
    app, template = ask.app, ask.template
    arrived_running = ask.order is None
    running_since = ask.arrived if arrived_running else now
    wait = None if arrived_running or template.placeholder else _wait_until(workload.jobs[app.id], ask, now)
    is_daemon = template.required_node is not None
    # This runs for every pod, and keyword arguments are slower.
    return PodStart(
        app.id,
        template.group,
        app.queue.path,
        template.shape.request,
        template.placeholder,
        is_daemon,
        running_since,
        wait,
    )


def backlogs(workload: Workload, time: int) -> BacklogOf:
    """The waits are counted up to `time`."""
    kill_times = _kill_times(workload)
    return lambda app_id: _backlog_of(workload, workload.jobs[app_id], time, kill_times)


def unsubmitted(workload: Workload, time: int) -> list[Unsubmitted]:
    """Those of pipelines that were to begin by `time`. Apps that were killed before that are left out."""
    followers = workload.followers
    culprits = followers.called_off(workload.jobs)
    kill_times = _kill_times(workload)
    jobs = (workload.jobs[app_id] for join in followers.links.value.joins for app_id in join.followers)
    return [
        Unsubmitted(job, job.due_at(workload.scenario.start), culprits.get(job.id, job.id if job.killed else None))
        for job in jobs
        if job.admission is None and job.planned_at <= min(time, workload.last_creation, kill_times.get(job.id, time))
    ]


def _backlog_of(workload: Workload, job: Job, time: int, kill_times: dict[str, int]) -> Backlog:
    groups = [group for group in job.groups.values() if not group.spec.placeholder]
    backlog = Backlog(created_at=job.submit_at, killed=job.killed)
    backlog.due_at = job.due_at(workload.scenario.start)
    backlog.failure = job.failure
    backlog.is_whole = not job.is_given_up
    backlog.lost_pod = job.lost_pod
    backlog.cut_off = job.spec.cut_off
    if job.spark is not None or job.ranks is not None:
        backlog.lost_ms = _lost_ms(job)
    is_rejected = job.admission is not None and job.admission.refusal is not None
    for group in groups:
        backlog.restarts += group.restarts
        if group.spec.linger:
            backlog.finished_at = job.finished_at
        if group.deletion is Deletion.UNTIL_GROUP_DONE:
            backlog.deleted += _waits_of_missing_pods(job, group, group.deleted_at)
            continue
        backlog.not_started += group.next_number - group.withdrawn - group.started
        backlog.withdrawn += group.vain_waits or []
        if isinstance(group, Executors):
            backlog.has_stages_left = job.finished_at is None and not job.is_given_up
        if job.failed or is_rejected or group.deletion is Deletion.OWNER_DELETED:
            backlog.abandoned += _waits_of_missing_pods(job, group, time)
        elif job.killed:
            backlog.deleted += _waits_of_missing_pods(job, group, kill_times[job.id])
        else:
            backlog.waiting += _waits_of_pods_to_come(job, group, time)
            backlog.abandoned += _waits_of_stranded_pods(group, time)
    if backlog.not_started and not job.stopped:
        backlog.waiting += _waits_of_pending_pods(workload, job, time)
    return backlog


def _lost_ms(job: Job) -> dict[str, float]:
    """Ranks go on where they were, and Spark only runs some tasks again. An app that fails or starts over loses all."""
    if job.failure is not None or (job.spark is not None and job.spark.began_at != job.spark.first_began_at):
        return {}
    lost_ms = {spec.name: 0.0 for spec in job.spec.pods if spec.spark or (spec.together and spec.restart)}
    for spec in job.spec.pods:
        if job.spark is not None and spec.spark is not None and job.executors(spec.name).lost:
            lost_ms[spec.name] = job.spark.stages.lost_work / spec.spark.slots_of(spec.resources)
            break  # The tasks of all its groups are counted together.
    return lost_ms


def _wait_until(job: Job, ask: Ask, time: int) -> int:
    wait = time - ask.arrived
    if job.spec.gang and job.shim is None:
        group = job.groups[ask.template.group]
        if _came_with_its_group(group, ask):
            wait += _gathering_time(job, group)
    return wait


def _came_with_its_group(group: Group, ask: Ask) -> bool:
    """False for a replacement, which did not wait for the gang."""
    if group.spec.delays and group.expected_at is not None:
        return ask.arrived - group.expected_at in group.spec.delays
    return ask.arrived == group.arrives_at


def _gathering_time(job: Job, group: Group) -> int:
    """How long a gang that has gathered kept this group from being created.

    It is 0 with the shim, because the pods then exist while the gang gathers, and their own wait covers that time.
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
    if group.expected_at is None and group.spec.after is None:  # Its gang keeps it from being created.
        return [time - job.submit_at] * group.size
    creations = [group.created_at(number) for number in group.numbers_to_come()]
    gathering = _gathering_time(job, group)
    return [time - created + gathering for created in creations if created is not None and created <= time]


def _waits_of_missing_pods(job: Job, group: Group, time: int) -> list[int]:
    """The waits of pods that never started and no longer exist. Only their group still knows about them."""
    waits = _waits_of_pods_to_come(job, group, time)
    if isinstance(group, Executors):
        return waits + _waits_of_stranded_pods(group, time)
    if group.expected_at is None or group.started >= group.size:
        return waits
    # Pods of one group start in the order of their creation, so those that are missing are the latest.
    arrived = set(range(group.size)).difference(group.numbers_to_come())
    creations = sorted(group.created_at(number) or 0 for number in arrived)
    gathering = _gathering_time(job, group)
    return waits + [time - created + gathering for created in creations[group.started :]]


def _waits_of_stranded_pods(group: Group, time: int) -> list[int]:
    return [time - arrived for arrived in group.stranded or []]


def _kill_times(workload: Workload) -> dict[str, int]:
    """When the scenario first kills each app."""
    times: dict[str, int] = {}
    for event in sorted(workload.scenario.events, key=lambda event: event.at):
        if isinstance(event.change, Kill):
            times.setdefault(event.change.app, event.at)
    return times
