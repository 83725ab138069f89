"""How an app's gang stands."""

from yksched.cluster.jobs import Group, Job
from yksched.cluster.workload import Workload
from yksched.explain.findings import Gang, Oversized, TaskGroup
from yksched.rules.quirks import Quirk
from yksched.scheduler.gangs import outgrows
from yksched.scheduler.state.apps import App


def gang_of(workload: Workload, job: Job) -> Gang | None:
    if job.spec.gang is None or not job.groups or (job.admission and job.admission.refusal):
        return None
    app = workload.scheduler.apps.get(job.id)
    timed_out = job.failed or job.resuming
    gathering = job.gathered_at is None and not (timed_out or job.killed)
    deadline = app.placeholder_deadline if app else None
    return Gang(
        hard=job.spec.gang.hard,
        timeout=job.spec.gang.timeout,
        deadline=deadline,
        gathering=gathering,
        timed_out=timed_out,
        groups=tuple(
            _task_group(job, group, app, gathering) for group in job.groups.values() if group.spec.placeholder
        ),
        quirks=(Quirk.UNPLACED_GANG_NEVER_TIMES_OUT,) if gathering and deadline is None else (),
    )


def _task_group(job: Job, group: Group, app: App | None, gathering: bool) -> TaskGroup:
    spec = group.spec
    names = spec.pod_names(job.id, range(spec.count))
    missing = [name for name in names if not app or name not in app.placeholders]
    members = (each for each in job.groups.values() if each.spec.task_group == spec.task_group)
    return TaskGroup(
        name=spec.task_group or "",
        members=spec.count,
        size=spec.resources,
        held=spec.count - len(missing) if gathering or not job.failed else group.started,
        missing=tuple(missing) if gathering else (),
        oversized=tuple(
            Oversized(each.spec.name, each.spec.resources)
            for each in members
            if outgrows(each.template, group.template)
        ),
    )
