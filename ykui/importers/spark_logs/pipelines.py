"""What logs do not tell, and the user does: which jobs come after which, and when they are due."""

from bisect import bisect_left
from collections.abc import Sequence
from fnmatch import fnmatchcase

from attrs import evolve

from yksched.errors import InputError, Problem
from yksched.reading.scalars import suggestion
from ykui.importers.draft import Options
from ykui.importers.history.model import ObservedApp
from ykui.importers.notes import WAITS, Notes
from ykui.importers.spark_logs.job import LoggedJob


def in_their_order(jobs: Sequence[LoggedJob], options: Options, notes: Notes) -> list[ObservedApp]:
    """The jobs' apps, each with its deadline and the apps that it comes after."""
    apps = {job.app.id: job.app for job in jobs}

    def put_after(job: LoggedJob, earlier: LoggedJob) -> None:
        app = apps[job.app.id]
        apps[app.id] = evolve(app, after=tuple(dict.fromkeys([*app.after, earlier.app.id])))

    attempts: dict[str, LoggedJob] = {}
    for job in sorted(jobs, key=lambda job: job.attempt):
        if job.spark_id in attempts:
            notes.assume("A later attempt is an app that comes after the one before", job.app.id)
            put_after(job, attempts[job.spark_id])
        attempts[job.spark_id] = job
    for later_name, earlier_name in options.after:
        candidates = sorted(_called(earlier_name, jobs, "--after"), key=_start)
        for job in _called(later_name, jobs, "--after"):
            if count := bisect_left(candidates, job.started_at, key=_start):
                put_after(job, candidates[count - 1])
            else:
                remark = f"These keep their time, since no log of {earlier_name} began before them"
                notes.assume(remark, job.app.id, touches=WAITS)
    for name, deadline in options.deadlines:
        for job in _called(name, jobs, "--deadline"):
            apps[job.app.id] = evolve(apps[job.app.id], deadline=deadline)
    return list(apps.values())


def _start(job: LoggedJob) -> int:
    return job.started_at


def _called(pattern: str, jobs: Sequence[LoggedJob], option: str) -> list[LoggedJob]:
    found = [job for job in jobs if pattern in (job.name, job.spark_id) or fnmatchcase(job.name, pattern)]
    if not found:
        hint = suggestion(pattern, sorted({job.name for job in jobs}))
        raise InputError(Problem(option, f"no log has a job with the name or the id '{pattern}'{hint}"))
    return found
