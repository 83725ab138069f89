"""The importer of Spark's event logs. Each log becomes one app of a history."""

from collections.abc import Sequence

from attrs import evolve

from yksched.errors import InputError
from yksched.scenario.dates import EPOCH
from yksched.units import SECOND, duration_text
from ykui.importers.draft import Draft
from ykui.importers.history.model import History, ObservedApp
from ykui.importers.kubernetes.apps import AppBuilder
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.shim import shim_settings
from ykui.importers.notes import COST, NO_RESULT, WAITS, Notes
from ykui.importers.skipping import note_skipped, with_advice_to_skip
from ykui.importers.sources import InputFile
from ykui.importers.spark_logs.events import read_log
from ykui.importers.spark_logs.job import LoggedJob, job_of
from ykui.importers.spark_logs.pipelines import in_their_order

# An executor whose node has its image is up well within this time. A longer one is taken to include a wait.
_LONGEST_STARTUP = 30 * SECOND
_GUESSED_STARTUP = _LONGEST_STARTUP // 2  # In the worst case, this guess is the least far off.


class SparkLogImporter:
    """The logs are read in `add_to`, one at a time."""

    shares_sources = False

    def __init__(self) -> None:
        self._sources: list[InputFile] = []

    def take(self, source: InputFile, notes: Notes) -> bool:
        source.refuse_arrival()
        self._sources.append(source)
        return True

    def add_to(self, draft: Draft) -> None:
        notes = draft.notes
        builder = AppBuilder(draft.cluster or Cluster(draft), shim_settings(draft), now=0)
        jobs = self._jobs(builder, draft.options.skips_bad)
        notes.assume("A job arrives when its driver started")
        notes.omit(
            "What a log does not have: pod templates, tolerations, priorities, and what an operator adds to pods"
        )
        startup = draft.options.spark_startup
        if startup is None:
            startup = _startup_of(jobs, notes)
        history = History(
            origin="Spark's event logs",
            file=self._sources[0].name,
            apps=[_with_startup(app, startup) for app in in_their_order(jobs, draft.options, notes)],
            zero=EPOCH.astimezone(draft.options.zone),
            why_no_replay="A log begins when its driver runs, so it does not say how long the job waited.",
        )
        draft.add_history(history)

    def _jobs(self, builder: AppBuilder, skips_bad: bool) -> list[LoggedJob]:
        """Bad logs are skipped here, so that huge good ones are read only once."""
        notes = builder.cluster.notes
        jobs: dict[str, LoggedJob] = {}
        faults = []
        for source in self._sources:
            try:
                job = job_of(read_log(source), builder)
            except InputError as error:
                if not skips_bad:
                    raise with_advice_to_skip(error, source) from None
                faults.append(error)
                note_skipped(error.problems, notes)
                continue
            if job is None:
                continue
            if other := jobs.get(job.app.id):
                notes.skip("The shorter of two logs of the same job", job.app.id)
                job = max(other, job, key=lambda each: (each.is_whole, each.ended_at))
            jobs[job.app.id] = job
        if faults and not jobs:
            raise faults[0]
        for job in jobs.values():
            if not job.is_whole:
                remark = "Cut off at the end: jobs that still ran, or had crashed, end with their log"
                notes.assume(remark, job.app.id, touches=WAITS + COST)
        return list(jobs.values())


def _startup_of(jobs: Sequence[LoggedJob], notes: Notes) -> int:
    """A log cannot tell an executor's start-up from its wait for room. The least of all logs has the least wait."""
    times = [job.startup for job in jobs if job.startup is not None]
    if not times:
        return 0
    least = round(min(times), -2)
    if least > _LONGEST_STARTUP:
        startup, is_unsure = _GUESSED_STARTUP, True
        reason = f"a guess, since the logs' {duration_text(round(least, -3))} or more seem to include a wait for room"
    else:
        startup, is_unsure = least, len(times) == 1
        reason = "the least in the logs, and too long if every job waited for room"
    remark = f"An executor starts up in {duration_text(startup)}. That is {reason}; --spark-startup gives another time"
    notes.assume(remark, touches=WAITS if is_unsure else NO_RESULT)
    return startup


def _with_startup(app: ObservedApp, startup: int) -> ObservedApp:
    groups = [
        evolve(each, spark=evolve(each.spark, startup=startup)) if each.spark else each for each in app.pod_groups
    ]
    return evolve(app, pod_groups=tuple(groups))
