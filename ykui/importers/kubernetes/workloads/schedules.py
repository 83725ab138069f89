"""Objects that make another one each time that a cron schedule fires, as a CronJob makes Jobs."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import count, islice, takewhile

from attrs import evolve

from yksched.reading.items import Item
from yksched.units import SECOND, milliseconds
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.notes import ALL_RESULTS, KnownFields
from ykui.kubernetes.objects import Manifest

_MOST_RUNS = 10_000
# The date of the scenario's time 0. It is a Monday and the first of a month, so weekly and monthly jobs come early.
_TIME_ZERO = datetime(2024, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_SHORT_FORMS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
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
    zone = (owner.spec.exactly("timezone") or owner.spec.exactly("timeZone")).read(_time_zone, UTC)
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
    all_times = schedule.read(lambda text: _firing_times(text, zone), iter(()))
    times = list(islice(takewhile(lambda time: time < until, all_times), _MOST_RUNS + 1))
    if len(times) > _MOST_RUNS:
        raise schedule.fault(f"fires more often before --until than the limit of {_MOST_RUNS:,} times")
    return times


def _firing_times(text: str, zone: tzinfo) -> Iterator[int]:
    """All times of a schedule in the form of robfig/cron, the Go library that these controllers use."""
    from cronsim import CronSim, CronSimError

    text = text.strip()
    with_zone = re.fullmatch(r"(?:CRON_)?TZ=(\S+)\s+(.*)", text)
    if with_zone:
        zone, text = _time_zone(with_zone[1]), with_zone[2]
    if text.startswith("@every "):
        period = max(SECOND, milliseconds(text.removeprefix("@every ")))
        return count(period, period)
    try:
        moments = CronSim(_cron_expression(text), (_TIME_ZERO - timedelta(seconds=1)).astimezone(zone))
    except CronSimError as error:
        raise ValueError(f"'{text}' is not a cron schedule: {str(error).lower()}") from None
    return ((moment - _TIME_ZERO) // _MILLISECOND for moment in moments)


def _cron_expression(text: str) -> str:
    """The schedule's five fields, written so that the library cronsim reads them as robfig/cron does."""
    fields = _SHORT_FORMS.get(text, text).replace("?", "*").split()
    if len(fields) != 5:
        raise ValueError(f"'{text}' is not a cron schedule: it needs five fields, as in */15 * * * *")
    minute, hour, day, month, weekday = fields
    # A day matches if either of its two fields does, unless one of them is a plain star.
    # cronsim would treat a star with a step, such as */2, as a plain star. So that star is written as a range.
    day = re.sub(r"^\*/(?!1$)", "1-31/", day)
    weekday = re.sub(r"^\*/(?!1$)", "0-6/", weekday)
    return f"{minute} {hour} {day} {month} {weekday}"


def _time_zone(name: str) -> tzinfo:
    from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"'{name}' is not a time zone, such as Europe/Paris") from None
