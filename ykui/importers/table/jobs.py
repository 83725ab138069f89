"""Turns the rows of tables into the apps of a history."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import groupby, product
from typing import NamedTuple

from attrs import evolve

from yksched.errors import InputError, Problem
from yksched.files import MIB
from yksched.resources import Resource
from yksched.scenario.apps import MAX_APPS, MAX_PODS, PodGroup
from yksched.scenario.dates import Deadline
from yksched.units import HOUR, duration_text
from ykui.importers.draft import unused
from ykui.importers.history.model import Fate, History, ObservedApp, ObservedPod
from ykui.importers.kubernetes.pods import tolerating_its_devices
from ykui.importers.notes import ALL_RESULTS, COST, RAN_AS_LONG, WAITS, Notes
from ykui.importers.table.faults import BadRowError
from ykui.importers.table.heading import Row
from ykui.importers.table.order import JobsByName
from ykui.importers.table.sheet import Sheet
from ykui.importers.table.times import Clock

_LONGEST_NAMESPACE = 63
_PRIORITY_LIMIT = 2**31 - 1


class _Times(NamedTuple):
    created: int
    started: int | None
    ended: int | None


class _Job(NamedTuple):
    """What one row says."""

    table: Sheet
    row: Row
    name: str | None
    pod_name: str | None
    times: _Times
    is_unfinished: bool  # Its cell for the end is empty.
    size: Resource  # Of each pod, or of all together where the column is a total.
    pods: int
    namespace: str
    queue: str
    user: str
    priority: int
    after: str  # The cell as it is.
    deadline: Deadline | None

    @property
    def place(self) -> str:
        return f"{self.table.file}:{self.row.line}"

    @property
    def identity(self) -> Hashable:
        """What stays the same when a job is exported again, later in its life."""
        names = (self.name, self.pod_name, self.namespace, self.queue, self.user)
        return *names, self.row.identity, self.times.created, self.pods, *self.size.items()


def history_of(tables: Sequence[Sheet], default_duration: int | None, notes: Notes) -> History:
    first = tables[0]
    jobs = []
    for table in tables:
        _note_assumptions(table, notes)
        jobs += table.each_row(_Reader(table, default_duration, notes).job)
        if table.times.clock is not first.times.clock:
            raise InputError(Problem(table.file, f"its times are not on the same clock as those of {first.file}"))
    notes.assume(RAN_AS_LONG)
    apps = _Apps(notes)
    for job in _with_run_times(_without_repeats(jobs, notes), default_duration, notes):
        apps.add(job)
    return History(
        origin=first.origin,
        file=first.file,
        apps=apps.all(),
        has_dates=first.times.clock is not Clock.COUNTED,
        zero=first.times.zero,
        why_no_replay=_why_no_replay(tables),
    )


def _note_assumptions(table: Sheet, notes: Notes) -> None:
    if "pods" in table.columns:
        notes.assume("The pods of a job are not a gang, so some may start before others")
        for key in ("cpu", "memory", "gpu"):
            column = table.columns.get(key)
            if column and column.is_total:
                notes.assume("These are a job's totals, and are divided over its pods", key)
            elif column and column.is_total is None:
                notes.assume("These are what each pod asks for. If one is the job's total, add :total in --map", key)
    if "memory" not in table.columns:
        notes.assume("Jobs ask for no memory, since --map names no column for it", touches=WAITS + COST)


def _why_no_replay(tables: Iterable[Sheet]) -> str:
    if all(map(_has_waits, tables)):
        return ""
    return "The table does not say how long jobs waited. If it has their start, add started=COLUMN to --map."


def _has_waits(table: Sheet) -> bool:
    return "started" in table.columns or "ended" in table.columns


class _Reader:
    """Reads the rows of one table. A fault is a BadRowError."""

    def __init__(self, table: Sheet, default_duration: int | None, notes: Notes) -> None:
        self._table = table
        self._default_duration = default_duration
        self._notes = notes

    def job(self, row: Row) -> _Job:
        table = self._table
        return _Job(
            table=table,
            row=row,
            times=self._times(row),
            is_unfinished="ended" in table.columns and table.is_empty(row, "ended"),
            size=table.size(row),
            pods=1 if table.is_empty(row, "pods") else table.whole_number(row, "pods", 0, MAX_PODS) or 0,
            name=table.name(row, "app"),
            pod_name=table.name(row, "pod"),
            namespace=table.name(row, "namespace") or "default",
            queue=table.name(row, "queue") or "",
            user=table.name(row, "user") or "nobody",
            priority=table.whole_number(row, "priority", -_PRIORITY_LIMIT, _PRIORITY_LIMIT) or 0,
            after="" if table.is_empty(row, "after") else row.cells["after"],
            deadline=table.deadline(row),
        )

    def _times(self, row: Row) -> _Times:
        """A start or an end that the row lacks is worked out from its duration."""
        table = self._table
        duration = table.duration(row)
        created, started, ended = self._written_times(row, duration)
        if started is None and "started" in table.columns and not duration:  # It never ran.
            return _Times(created, None, ended)
        if duration is None:
            self._check_run_time(row, started, ended)
            has_no_wait = started is None and "duration" in table.columns
            return _Times(created, created if has_no_wait else started, ended)
        if started is None and ended is not None:
            started = max(created, ended - duration)
        if started is None:
            started = created
            if "started" in table.columns:
                self._notes.assume("Jobs with a run time and no start did not wait", f"{table.file}:{row.line}")
        return _Times(created, started, started + duration)

    def _check_run_time(self, row: Row, started: int | None, ended: int | None) -> None:
        """For a row without a duration. If its end is empty too, the job is still running, which is no fault."""
        columns = self._table.columns
        if ended is not None and started is None:
            raise self._table.fault(row, "duration", "is empty, and the job's end does not tell it from its wait")
        if "duration" in columns and "ended" not in columns and self._default_duration is None:
            raise self._table.fault(row, "duration", "is empty. --duration gives such jobs a run time")

    def _written_times(self, row: Row, duration: int | None) -> _Times:
        """When the clocks go back, an hour's times come twice. The order of the three and the duration tell which."""
        table = self._table
        created, started, ended = table.time(row, "at"), table.time(row, "started"), table.time(row, "ended")
        if not created:
            raise table.fault(row, "at", "is empty, so the job has no time")
        readings = [_Times(*each) for each in product(created, started or [None], ended or [None])]
        possible = [times for times in readings if _is_in_order(times)]
        if not possible:
            raise self._out_of_order(row, readings[0])
        if len(possible) == 1:
            return possible[0]
        remark = "Times that come twice as the clocks go back are the earliest that suit the job's other times"
        self._notes.assume(remark, f"{table.file}:{row.line}")
        return min(possible, key=lambda times: _mismatch(times, duration))

    def _out_of_order(self, row: Row, times: _Times) -> BadRowError:
        table = self._table
        created, started, ended = times
        if started is not None and started < created:
            key, before, gap = "started", "submitted", created - started
        else:
            key, before, gap = "ended", "submitted or started", (started or created) - (ended or 0)
        cause = f"'{row.cells[key]}' is before the job was {before}"
        if gap <= HOUR and table.times.clock is Clock.LOCAL:
            advice = table.columns["at"].with_hint("Europe/Berlin")
            cause += f". If the clocks went back, name the zone in --map, as in {advice}"
        return table.fault(row, key, cause)


def _is_in_order(times: _Times) -> bool:
    started = times.started or times.created
    return times.created <= started <= (times.ended or started)


def _mismatch(times: _Times, duration: int | None) -> int:
    if duration is None or times.started is None or times.ended is None:
        return 0
    return abs(times.ended - times.started - duration)


def _without_repeats(jobs: list[_Job], notes: Notes) -> list[_Job]:
    """A job that is in several exports counts once, with its end if any has that. Equal rows in one all count."""
    if len({(job.table, job.row.export) for job in jobs}) == 1:
        return jobs
    kept: Counter[Hashable] = Counter()
    seen_in_export: Counter[Hashable] = Counter()
    repeats = set()
    for job in sorted(jobs, key=lambda job: job.is_unfinished):
        # A finished job repeats only one with the same times. An unfinished one may repeat any.
        any_times = (job.identity, None)
        keys = [any_times] if job.is_unfinished else [(job.identity, job.times), any_times]
        export = (job.table, job.row.export)
        if seen_in_export[export, keys[0]] < kept[keys[0]]:
            repeats.add((job.table, job.row.line))
            notes.skip("Jobs that are given twice", job.place)
        else:
            kept.update(keys)
        seen_in_export.update((export, key) for key in keys)
    return [job for job in jobs if (job.table, job.row.line) not in repeats]


def _with_run_times(jobs: list[_Job], default_duration: int | None, notes: Notes) -> Iterator[_Job]:
    """Gives each job an end or leaves it out, unless its table has no run times at all."""
    last_moment = max(job.times.ended or job.times.started or job.times.created for job in jobs)
    for job in jobs:
        created, started, ended = job.times
        if started is None and ended is not None:
            notes.omit("Jobs that were deleted before they started, so that their run time is not known", job.place)
        elif ended is not None and not job.is_unfinished:
            yield job
        elif ended is not None:
            notes.assume("Jobs that have no end run only as long as they had run", job.place, touches=ALL_RESULTS)
            yield job
        elif default_duration is not None:
            remark = f"Jobs whose run time is not known run for {duration_text(default_duration)}"
            notes.assume(remark, job.place, touches=ALL_RESULTS)
            yield job if started is None else job._replace(times=_Times(created, started, started + default_duration))
        elif not job.table.has_run_times:
            yield job
        elif started is None:
            notes.omit("Jobs that had not started. --duration gives them a run time", job.place)
        else:
            notes.assume("Jobs that have no end run until the table's last moment", job.place, touches=ALL_RESULTS)
            yield job._replace(times=_Times(created, started, last_moment))


def _pod_sizes(job: _Job) -> list[Resource]:
    """A total is divided as evenly as its unit allows: 3 GPUs for 2 pods are 2 and 1."""
    totals = job.table.totals
    if job.pods == 1 or not totals:
        return [job.size] * job.pods
    sizes = [dict(job.size) for _ in range(job.pods)]
    for resource in totals & job.size.keys():
        total = job.size[resource]
        unit = MIB if resource == "memory" and total % MIB == 0 else 1
        share, rest = divmod(total // unit, job.pods)
        for number, size in enumerate(sizes):
            size[resource] = (share + 1 if number < rest else share) * unit
    return [{resource: amount for resource, amount in size.items() if amount} for size in sizes if any(size.values())]


class _Apps:
    """Each job is an app. If --map has the key `pod`, each is one pod instead."""

    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._apps: dict[str, ObservedApp] = {}
        self._pods: dict[str, list[ObservedPod]] = {}  # By the id of their app.
        self._groups: defaultdict[str, list[PodGroup]] = defaultdict(list)  # Of the apps that are one whole row.
        self._templates: dict[Hashable, PodGroup] = {}
        self._pod_count = 0
        self._uses_of_name: Counter[str] = Counter()
        self._namespaces: dict[str, str] = {}
        self._by_name = JobsByName(notes)
        self._waiting: list[tuple[str, _Job]] = []  # The jobs that come after others, with the ids of their apps.

    def all(self) -> list[ObservedApp]:
        after: defaultdict[str, dict[str, None]] = defaultdict(dict)
        for app_id, job in self._waiting:
            after[app_id] |= dict.fromkeys(
                self._by_name.named_in(job.after, app_id, job.times.started or job.times.created)
            )
        return [
            evolve(app, pods=self._pods[name], pod_groups=tuple(self._groups[name]), after=tuple(after.get(name, ())))
            for name, app in self._apps.items()
        ]

    def add(self, job: _Job) -> None:
        if not job.size or not job.pods:
            self._notes.skip("Jobs that ask for nothing", job.place)
            return
        for key in ("cpu", "memory"):
            if key in job.table.columns and job.table.is_empty(job.row, key):
                self._notes.assume(f"Jobs whose cell for {key} is empty ask for none", job.place, touches=WAITS + COST)
        app = self._app(job)
        if job.after:
            self._waiting.append((app.id, job))
        self._pod_count += job.pods
        if self._pod_count > MAX_PODS or len(self._apps) > MAX_APPS:
            cause = f"has more than the limit of {MAX_APPS:,} apps or {MAX_PODS:,} pods"
            raise InputError(Problem(job.table.file, cause, job.row.line))
        pods = self._pods[app.id]
        created, started, ended = job.times
        for kind, (size, identical) in enumerate(groupby(_pod_sizes(job))):
            template = self._template(size, job.priority)
            stem = f"pod.{kind + 1}" if kind else "pod"
            first, count = 0 if kind else len(pods), len(list(identical))
            if started is not None and ended is not None and "pod" not in job.table.columns:
                group = evolve(template, name=stem, count=count, duration=max(1, ended - started), restart=True)
                self._groups[app.id].append(group)
            else:
                self._groups.pop(app.id, None)
            for number in range(first, first + count):
                pod = ObservedPod(
                    name=job.pod_name or f"{app.id}/{stem}-{number}",
                    namespace=app.id,  # It is only put before the pod's name if another pod has that name.
                    template=template,
                    created=created,
                    started=started,
                    ended=ended,
                    fate=Fate.STILL_THERE if ended is None else Fate.FINISHED,
                )
                pods.append(pod)

    def _template(self, size: Resource, priority: int) -> PodGroup:
        key = (priority, *size.items())
        if key not in self._templates:
            group = PodGroup(name="", resources=size, priority=priority)
            self._templates[key] = tolerating_its_devices(group, self._notes)
        return self._templates[key]

    def _app(self, job: _Job) -> ObservedApp:
        """A new app for the job. If each row is a pod, it may be the app that an earlier row began."""
        name = job.name or f"job-{job.row.line}"
        if "pod" in job.table.columns and name in self._apps:
            return self._apps[name]
        self._uses_of_name[name] += 1
        if self._uses_of_name[name] > 1:
            self._notes.assume("Rows with the same name are separate apps, and get a number", name)
            name = f"{name}.{self._uses_of_name[name]}"
        app = ObservedApp(
            id=unused(name, self._apps),
            pods=(),
            asked_queue=job.queue,
            user=job.user,
            tags={"namespace": self._namespace(job.namespace)},
            has_unrelated_pods=True,
            deadline=job.deadline,
            has_known_waits=_has_waits(job.table),
        )
        self._by_name.add(job.name or name, job.times.created, app.id)
        self._apps[app.id] = app
        self._pods[app.id] = []
        return app

    def _namespace(self, written: str) -> str:
        """A name such as "Data Science" can be neither a namespace nor a queue, so it becomes data-science."""
        key = "-".join(re.findall(r"\w+", written.casefold())) or written
        if key not in self._namespaces:
            # This removes accents, and drops any other character that is not ASCII.
            plain = unicodedata.normalize("NFKD", key).encode("ascii", "ignore").decode()
            stem = re.sub(r"[^a-z0-9_]+", "-", plain).strip("-")[:_LONGEST_NAMESPACE] or "namespace"
            taken = set(self._namespaces.values())
            self._namespaces[key] = f"{stem}-{len(taken) + 1}" if stem in taken else stem
        name = self._namespaces[key]
        if name != written.lower():
            self._notes.assume("Names that no namespace can have are changed", f"{written} to {name}")
        return name
