"""Objects that make another one each time that a cron schedule fires, as a CronJob makes Jobs."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, tzinfo
from itertools import islice, takewhile

from attrs import evolve

from yksched.reading.items import Item
from yksched.scenario.apps import PodGroup
from yksched.units import duration_text
from ykui.importers.clock import ASSUMED_DAY
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.pods import Pods
from ykui.importers.notes import ALL_RESULTS, WAITS, KnownFields
from ykui.kubernetes.cron import firing_times, time_zone, zone_and_rest
from ykui.kubernetes.objects import Manifest

_MOST_RUNS = 10_000
_MOST_RUNS_APART = 50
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
    """There is at most one if nothing tells how long the run is."""
    draft, notes = cluster.draft, cluster.notes
    horizon = draft.horizon
    # Both spellings of these keys are valid, each for another kind.
    schedules = list(owner.spec.exactly("schedules")) or [owner.spec["schedule"].required()]
    zone = (owner.spec.exactly("timezone") or owner.spec.exactly("timeZone")).read(time_zone, UTC)
    start = draft.start or ASSUMED_DAY
    times = {time for schedule in schedules for time in _times_before(horizon or 0, schedule, zone, start)}
    if owner.spec["suspend"].flag():
        cluster.note_inactive(owner.title)
        return []
    if horizon is None and owner.created is not None:
        notes.omit("The next runs of a schedule (give --until)", owner.title)
        return []
    if horizon is None:
        notes.assume("A schedule runs once, at the start. With --until it repeats", owner.title, touches=ALL_RESULTS)
        return [owner.arrival]

    own_zone = zone_and_rest(schedules[0].text(), zone)[0]
    if draft.start is None:
        notes.assume("For schedules, time 0 is 00:00 UTC on Monday 1 January 2024")
        draft.start = ASSUMED_DAY.astimezone(own_zone)
    elif own_zone is UTC and draft.start.utcoffset():
        notes.assume("Schedules that name no time zone are in UTC", owner.title, touches=WAITS)
    arrivals = sorted(time for time in times if time >= owner.arrival)
    if not arrivals:
        notes.skip(f"Schedules that do not fire within {duration_text(horizon)}", owner.title)
    return arrivals


def _times_before(horizon: int, schedule: Item, zone: tzinfo, start: datetime) -> list[int]:
    all_times = schedule.read(lambda text: firing_times(text, zone, start.astimezone(UTC)), iter(()))
    times = list(islice(takewhile(lambda time: time < horizon, all_times), _MOST_RUNS + 1))
    if len(times) > _MOST_RUNS:
        raise schedule.fault(f"fires more often within {duration_text(horizon)} than the limit of {_MOST_RUNS:,} times")
    return times


def fold_runs(members: list[Pods]) -> list[Pods]:
    """The groups of one app, with many runs of one schedule as one group, whose pods each have a delay.

    Each time that an app comes back to life, the simulator pays for all its groups.
    """
    by_schedule = defaultdict(list)
    for pods in members:
        by_schedule[pods.owner.title].append(pods)
    folded = {}
    for title, runs in by_schedule.items():
        if len(runs) > _MOST_RUNS_APART and all(_can_share_a_group(pods, runs[0].group) for pods in runs):
            first = runs[0].group
            delays = tuple(pods.group.delay for pods in runs for _ in range(first.count))
            name = first.name.removesuffix("-0")
            folded[title] = runs[0].changed(name=name, count=len(delays), delay=0, delays=delays)
    return [pods for pods in members if pods.owner.title not in folded] + list(folded.values())


def _can_share_a_group(pods: Pods, first: PodGroup) -> bool:
    group = pods.group
    is_plain = not (pods.node or group.after or group.until or group.max_per_node or group.spark or group.task_group)
    return is_plain and evolve(group, name=first.name, delay=first.delay) == first
