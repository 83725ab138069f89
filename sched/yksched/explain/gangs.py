"""The state of an app's gang: which placeholders have a node, and when its time runs out.

`gang_of` gives these facts for the answer about a pod, and for the story of a decision.
"""

from attrs import evolve, frozen

from yksched.cluster.jobs import Group, Job
from yksched.cluster.workload import Workload
from yksched.resources import Resource
from yksched.rules.quirks import Quirk
from yksched.scheduler.gangs import outgrows
from yksched.scheduler.state.apps import App


@frozen
class Oversized:
    """A group of real pods that are larger than their placeholders."""

    group: str
    request: Resource


@frozen(kw_only=True)
class TaskGroup:
    """The placeholders of one task group."""

    name: str
    members: int  # The number of placeholders that the gang needs.
    size: Resource  # The request of each.
    held: int  # The number that have a node. For a gang that has failed, the number that ever got one.
    missing: tuple[str, ...] = ()  # The names of those that have no node. Set only while the gang is gathering.
    oversized: tuple[Oversized, ...] = ()


@frozen(kw_only=True)
class Gang:
    """The state of one gang at one moment."""

    hard: bool  # At its timeout, a hard gang fails. A soft one goes on without placeholders.
    timeout: int  # How long it may gather, counted from when its first placeholder gets a node.
    total: Resource  # What all its placeholders request together.
    gathering: bool
    timed_out: bool
    groups: tuple[TaskGroup, ...]
    # At this time, a gang that is gathering times out. Any other gang loses its unused placeholders.
    # None if no timer runs.
    deadline: int | None = None
    completing: bool = False  # The app has no real pod left, which makes the deadline earlier.
    quirks: tuple[Quirk, ...] = ()


def gang_of(workload: Workload, job: Job) -> Gang | None:
    """None if the app has no gang, has not been submitted yet, or was rejected."""
    if job.spec.gang is None or job.admission is None or job.admission.refusal:
        return None
    app = workload.scheduler.apps.get(job.id)
    timed_out = job.failed or job.resuming  # `failed` is for a hard gang, and `resuming` for a soft one.
    gathering = job.gathered_at is None and not timed_out and not job.killed
    placeholder_groups = [group for group in job.groups.values() if group.spec.placeholder]
    gang = Gang(
        hard=job.spec.gang.hard,
        timeout=job.spec.gang.timeout,
        total=job.spec.gang.total,
        gathering=gathering,
        timed_out=timed_out,
        groups=tuple(_task_group(job, group, app, gathering) for group in placeholder_groups),
    )
    if app is not None:
        gang = _with_deadline(gang, app)
    has_pending_asks = app is not None and bool(app.pending)
    if gathering and has_pending_asks and gang.deadline is None:  # No placeholder has had a node yet.
        return evolve(gang, quirks=(Quirk.UNPLACED_GANG_NEVER_TIMES_OUT,))
    return gang


def _with_deadline(gang: Gang, app: App) -> Gang:
    """Two timers can end the placeholders: the gang's timeout, and the wait of an app that is Completing."""
    timeout, completing = app.placeholder_deadline, app.completing_deadline
    completes_first = completing is not None and (timeout is None or completing < timeout)
    if app.placeholders and completes_first:
        return evolve(gang, deadline=completing, completing=True)
    return evolve(gang, deadline=timeout)


def _task_group(job: Job, group: Group, app: App | None, gathering: bool) -> TaskGroup:
    spec = group.spec
    # A gang can gather again, with new placeholders that have higher numbers. These are the latest.
    names = spec.pod_names(job.id, range(group.next_number - spec.count, group.next_number))
    missing = tuple(name for name in names if app is None or name not in app.placeholders)
    task_group = TaskGroup(
        name=spec.task_group or "",
        members=spec.count,
        size=spec.resources,
        held=spec.count - len(missing),
        oversized=_oversized(job, group),
    )
    if gathering:
        return evolve(task_group, missing=missing)
    if job.failed:  # Its placeholders have gone, so say how far it got.
        return evolve(task_group, held=group.started)
    return task_group


def _oversized(job: Job, placeholders: Group) -> tuple[Oversized, ...]:
    """The groups of real pods in this task group that are larger than its placeholders."""
    found = []
    for group in job.groups.values():
        is_member = group.spec.task_group == placeholders.spec.task_group
        if is_member and outgrows(group.template, placeholders.template):
            found.append(Oversized(group.spec.name, group.spec.resources))
    return tuple(found)
