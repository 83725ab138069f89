"""Objects that make another one each time that a cron schedule fires, as a CronJob makes Jobs."""

from collections.abc import Iterator
from datetime import UTC, datetime, tzinfo
from itertools import islice, takewhile

from attrs import evolve

from yksched.reading.items import Item
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.notes import ALL_RESULTS, KnownFields
from ykui.kubernetes.cron import firing_times, time_zone
from ykui.kubernetes.objects import Manifest

_MOST_RUNS = 10_000
# The date of the scenario's time 0. It is a Monday and the first of a month, so weekly and monthly jobs come early.
_TIME_ZERO = datetime(2024, 1, 1, tzinfo=UTC)
_FIELDS = KnownFields(
    "schedule schedules timeZone timezone suspend concurrencyPolicy jobTemplate template workflowSpec",
    harmless="""startingDeadlineSeconds successfulJobsHistoryLimit failedJobsHistoryLimit successfulRunHistoryLimit
    failedRunHistoryLimit workflowMetadata""",
)


def read_cron_job(cluster: Cluster, owner: Manifest) -> Iterator[Manifest]:
    return _runs(cluster, owner, "Job", owner.spec["jobTemplate"].required()["spec"])


def read_scheduled_spark(cluster: Cluster, owner: Manifest) -> Iterator[Manifest]:
    return _runs(cluster, owner, "SparkApplication", owner.spec["template"], keeps_labels=True)


def read_ray_cron_job(cluster: Cluster, owner: Manifest) -> Iterator[Manifest]:
    return _runs(cluster, owner, "RayJob", owner.spec["jobTemplate"])


def read_cron_workflow(cluster: Cluster, owner: Manifest) -> Iterator[Manifest]:
    return _runs(cluster, owner, "Workflow", owner.spec["workflowSpec"])


def _runs(
    cluster: Cluster, owner: Manifest, kind: str, spec: Item, *, keeps_labels: bool = False
) -> Iterator[Manifest]:
    """An object of this kind for each firing. It gets none of the owner's status or metadata, except perhaps labels."""
    _FIELDS.report_others(owner.spec, cluster.notes, owner.title)
    metadata = owner.metadata.holding({"labels": owner.labels if keeps_labels else None})
    run = evolve(owner, kind=kind, spec=spec.required(), metadata=metadata, item=owner.item.holding({}))
    arrivals = _arrivals(cluster, owner)
    if len(arrivals) == 1:
        yield evolve(run, arrival=arrivals[0])
        return
    if arrivals and owner.spec["concurrencyPolicy"].text("Allow") != "Allow":
        cluster.notes.omit("concurrencyPolicy: a run starts on time even if the last one has not ended", owner.title)
    for number, arrival in enumerate(arrivals):
        yield evolve(run, name=f"{owner.name}-{number}", arrival=arrival)


def _arrivals(cluster: Cluster, owner: Manifest) -> list[int]:
    """Without --until there is at most one."""
    notes = cluster.notes
    until = cluster.draft.options.until
    # Both spellings of these keys are valid, each for another kind.
    schedules = list(owner.spec.exactly("schedules")) or [owner.spec["schedule"].required()]
    zone = (owner.spec.exactly("timezone") or owner.spec.exactly("timeZone")).read(time_zone, UTC)
    times = {time for schedule in schedules for time in _times_before(until or 0, schedule, zone)}
    if owner.spec["suspend"].flag():
        cluster.note_inactive(owner.title)
        return []
    if until is None and owner.created is not None:
        notes.omit("The next runs of a schedule (give --until)", owner.title)
        return []
    if until is None:
        notes.assume("A schedule runs once, at the start. With --until it repeats", owner.title, touches=ALL_RESULTS)
        return [owner.arrival]

    notes.assume("For schedules, time 0 is 00:00 UTC on Monday 1 January 2024")
    arrivals = sorted(time for time in times if time >= owner.arrival)
    if not arrivals:
        notes.skip("Schedules that do not fire before --until", owner.title)
    return arrivals


def _times_before(until: int, schedule: Item, zone: tzinfo) -> list[int]:
    all_times = schedule.read(lambda text: firing_times(text, zone, _TIME_ZERO), iter(()))
    times = list(islice(takewhile(lambda time: time < until, all_times), _MOST_RUNS + 1))
    if len(times) > _MOST_RUNS:
        raise schedule.fault(f"fires more often before --until than the limit of {_MOST_RUNS:,} times")
    return times
