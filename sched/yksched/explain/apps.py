"""Facts about a whole app: why it was rejected, which queue it got, and how far its gang has come."""

from collections.abc import Iterable

from attrs import frozen

from yksched.cluster.jobs import Deletion, Group, Job
from yksched.cluster.quotas import QuotaWorkload
from yksched.cluster.workload import Workload
from yksched.explain.findings import Excess, OverQuota, Rejected
from yksched.resources import Resource
from yksched.rules.quirks import Quirk
from yksched.scheduler.gangs import outgrows
from yksched.scheduler.state.apps import App


@frozen
class OtherQueue:
    """An app asked for one queue, and the placement rules put it in another."""

    asked: str
    placed: str


@frozen
class Oversized:
    """A group of real pods that are larger than their placeholders."""

    group: str
    request: Resource


@frozen(kw_only=True)
class TaskGroup:
    name: str
    members: int
    size: Resource  # The request of each placeholder.
    held: int  # Placeholders with a node. For a failed gang, those that ever had one.
    missing: tuple[str, ...]  # Those without, while the gang is gathering.
    oversized: tuple[Oversized, ...]


@frozen(kw_only=True)
class Gang:
    hard: bool
    timeout: int  # Counted from when its first placeholder gets a node.
    total: Resource
    gathering: bool
    timed_out: bool
    over_quota: bool | None = None  # True if a ResourceQuota had no room for its placeholders, so it went on without.
    lost: int | None = None  # While it gathers: how many of its placeholders have ended, if any have.
    groups: tuple[TaskGroup, ...]
    deadline: int | None  # When it times out or, if it has gathered, loses its unused placeholders.
    completing: bool  # The app has no real pod left, which brings the deadline forward.
    quirks: tuple[Quirk, ...]


def rejection_of(job: Job) -> Rejected:
    assert job.admission is not None
    submission = job.submission(first=True)
    return Rejected(
        admission=job.admission,
        user=submission.user,
        groups=submission.groups,
        gang_total=submission.gang.total if submission.gang else None,
    )


def other_queue_of(job: Job) -> OtherQueue | None:
    """None unless the app asked for one queue and was placed in another."""
    admission, asked = job.admission, job.spec.queue
    if admission is None or admission.refusal or not admission.answers or not asked:
        return None
    rule = admission.answers[-1].rule
    if rule is not None and rule.name.lower() == "provided":
        return None
    if admission.queue in (asked.lower(), f"root.{asked.lower()}"):
        return None
    return OtherQueue(asked=asked, placed=admission.queue)


def over_quota(workload: Workload, job: Job, group: Group, number: int, now: int) -> OverQuota | None:
    """For a pod that has not arrived. None unless it is due by `now`, and a ResourceQuota refuses it."""
    if not isinstance(workload, QuotaWorkload) or job.stopped or group.deletion:
        return None
    due_at = job.submit_at if group.spec.placeholder else group.created_at(number)
    refusal = workload.refusal(job, group, number) if due_at is not None and due_at <= now else None
    if refusal is None:
        return None
    return OverQuota(
        quota=refusal.quota.name,
        namespace=refusal.quota.namespace,
        lacks=refusal.lacks,
        counts_limits=refusal.counts_limits,
        over=tuple(Excess(*each) for each in refusal.over),
    )


def held_by_quotas(workload: Workload, jobs: Iterable[Job]) -> dict[str, OverQuota]:
    """The real pods of these apps that a ResourceQuota refuses now, by name."""
    held = {}
    for job in jobs:
        for group in job.groups.values() if job.held_by else ():
            for number in () if group.spec.placeholder else group.numbers_to_come():
                if finding := over_quota(workload, job, group, number, workload.scheduler.now):
                    [name] = group.spec.pod_names(job.id, range(number, number + 1))
                    held[name] = finding
    return held


def gang_of(workload: Workload, job: Job) -> Gang | None:
    """None unless the app has a gang and has been accepted."""
    spec = job.spec.gang
    if spec is None or job.admission is None or job.admission.refusal:
        return None
    app = workload.scheduler.apps.get(job.id)
    timed_out = job.failed or job.resuming
    gathering = job.gathered_at is None and not timed_out and not job.killed
    deadline, completing = _deadline(app) if app else (None, False)
    has_no_timer = gathering and app is not None and app.pending and deadline is None
    arrived = [each for each in job.groups.values() if each.spec.placeholder and not each.numbers_to_come()]
    lost = sum(name not in workload.pods for each in arrived for name in _latest(job, each)) if gathering else 0
    return Gang(
        hard=spec.hard,
        timeout=spec.timeout,
        total=spec.total,
        gathering=gathering,
        timed_out=timed_out,
        over_quota=any(each.deletion is Deletion.OVER_QUOTA for each in job.groups.values()) or None,
        lost=lost or None,
        groups=tuple(_task_group(job, each, app, gathering) for each in job.groups.values() if each.spec.placeholder),
        deadline=deadline,
        completing=completing,
        quirks=(Quirk.UNPLACED_GANG_NEVER_TIMES_OUT,) if has_no_timer else (),
    )


def _deadline(app: App) -> tuple[int | None, bool]:
    """When the placeholders end, and whether that is because the app completes before the gang's timeout."""
    timeout, completion = app.placeholder_deadline, app.completing_deadline
    if app.placeholders and completion is not None and (timeout is None or completion < timeout):
        return completion, True
    return timeout, False


def _latest(job: Job, group: Group) -> list[str]:
    """A gang can gather again, with new placeholders that have higher numbers."""
    return group.spec.pod_names(job.id, range(group.next_number - group.size, group.next_number))


def _task_group(job: Job, group: Group, app: App | None, gathering: bool) -> TaskGroup:
    spec = group.spec
    missing = tuple(name for name in _latest(job, group) if app is None or name not in app.placeholders)
    oversized = tuple(
        Oversized(other.spec.name, other.spec.resources)
        for other in job.groups.values()
        if other.spec.task_group == spec.task_group and outgrows(other.template, group.template)
    )
    return TaskGroup(
        name=spec.task_group or "",
        members=group.size,
        size=spec.resources,
        held=group.started if job.failed else group.size - len(missing),
        missing=missing if gathering else (),
        oversized=oversized,
    )
