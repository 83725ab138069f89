"""Turns the rows of tables of jobs into the apps of a history.

The importer adds each table to one `Jobs`, and makes a history of its `apps`. A *job* here is one row of a table.
Cells are read by the keys of the option --map, such as "at" for the time of submission.
"""

import re
import unicodedata
from collections import Counter

from attrs import evolve, frozen

from yksched.errors import InputError, Problem
from yksched.scenario import MAX_APPS, MAX_PODS, PodGroup
from ykui.importers.draft import unused
from ykui.importers.history.observed import Fate, ObservedApp, ObservedPod
from ykui.importers.notes import Notes
from ykui.importers.table.cells import Table
from ykui.importers.table.sheet import Row

_LONGEST_NAMESPACE = 63
_PRIORITY_LIMIT = 2**31 - 1


@frozen
class _Life:
    """When a job was submitted, started and ended, in milliseconds. A time is None if the row does not tell it."""

    created: int
    started: int | None
    ended: int | None

    @property
    def fate(self) -> Fate:
        if self.ended is None:
            return Fate.STILL_THERE
        return Fate.FINISHED


class Jobs:
    """Gathers the jobs of all tables. Each row is an app. If --map has the key `pod`, each row is one pod instead."""

    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._apps: dict[str, ObservedApp] = {}
        self._pods: dict[str, list[ObservedPod]] = {}  # By the id of their app.
        self._pod_count = 0
        self._uses_of_name: Counter[str] = Counter()
        self._namespaces: dict[str, str] = {}  # The namespace that `_namespace` chose for each name in the tables.

    @property
    def apps(self) -> list[ObservedApp]:
        return [evolve(app, pods=self._pods[app.id]) for app in self._apps.values()]

    def add_table(self, table: Table) -> None:
        if "pods" in table.columns:
            self._notes.assume("cpu, memory and gpu are those of each pod. The pods of a job are no gang")
        if "memory" not in table.columns:
            self._notes.assume("Jobs ask for no memory, since --map names no column for it")
        for row in table.rows:
            self._add_row(table, row)

    def _add_row(self, table: Table, row: Row) -> None:
        place = f"{table.file}:{row.line}"
        life = self._life(table, row, place)
        if life.started is None and life.ended is not None:
            self._notes.omit("Jobs that were deleted before they started, so that their run time is not known", place)
            return
        size = table.size(row)
        count = table.whole_number(row, "pods", 0, MAX_PODS)
        if count is None:
            count = 1
        if not size or not count:
            self._notes.omit("Jobs that ask for nothing", place)
            return
        for key in ("cpu", "memory"):
            if key in table.columns and table.is_empty(row, key):
                self._notes.assume(f"Jobs whose cell for {key} is empty ask for none", place)
        app = self._app(table, row)
        self._pod_count += count
        if self._pod_count > MAX_PODS or len(self._apps) > MAX_APPS:
            cause = f"has more than the limit of {MAX_APPS:,} apps or {MAX_PODS:,} pods"
            raise InputError(Problem(table.file, cause, row.line))
        priority = table.whole_number(row, "priority", -_PRIORITY_LIMIT, _PRIORITY_LIMIT)
        template = PodGroup(name="", resources=size, priority=priority or 0)
        pods = self._pods[app.id]
        for _ in range(count):
            pod = ObservedPod(
                name=table.name(row, "pod") or f"{app.id}/pod-{len(pods)}",
                namespace=app.id,  # It is only put before the pod's name if another pod has that name.
                template=template,
                created=life.created,
                started=life.started,
                ended=life.ended,
                fate=life.fate,
            )
            pods.append(pod)

    def _life(self, table: Table, row: Row, place: str) -> _Life:
        """The job's times. A start or an end that the row lacks is worked out from its duration."""
        created = table.moment(row, "at")
        if created is None:
            raise table.fault(row, "at", "is empty, so the job has no time")
        started = table.moment(row, "started")
        ended = table.moment(row, "ended")
        duration = table.duration(row)
        if started is not None and started < created:
            raise table.fault(row, "started", f"'{row.cells['started']}' is before the job was submitted")
        if ended is not None and ended < (started or created):
            raise table.fault(row, "ended", f"'{row.cells['ended']}' is before the job was submitted or started")
        never_ran = started is None and "started" in table.columns and not duration
        if duration is None or never_ran:
            return _Life(created, started, ended)
        if started is None and ended is not None:
            started = max(created, ended - duration)
        if started is None:
            started = created
            if "started" in table.columns:
                self._notes.assume("Jobs with a run time and no start did not wait", place)
        return _Life(created, started, started + duration)

    def _app(self, table: Table, row: Row) -> ObservedApp:
        """A new app for the row. If each row is a pod, it may be the app that an earlier row began."""
        name = table.name(row, "app") or f"job-{row.line}"
        if "pod" in table.columns and name in self._apps:
            return self._apps[name]
        self._uses_of_name[name] += 1
        if self._uses_of_name[name] > 1:
            self._notes.assume("Rows with the same name are separate apps, and get a number", name)
            name = f"{name}.{self._uses_of_name[name]}"
        app = ObservedApp(
            id=unused(name, self._apps),
            pods=(),
            asked_queue=table.name(row, "queue") or "",
            user=table.name(row, "user") or "nobody",
            tags={"namespace": self._namespace(table.name(row, "namespace") or "default")},
            has_unrelated_pods=True,  # No pod of a table is treated as a driver.
        )
        self._apps[app.id] = app
        self._pods[app.id] = []
        return app

    def _namespace(self, written: str) -> str:
        """The namespace for a name in the table.

        A name such as "Data Science" can be neither a namespace nor a queue, so it becomes data-science.
        """
        key = "-".join(re.findall(r"\w+", written.casefold())) or written
        if key not in self._namespaces:
            # This removes accents, and drops any other character that is not ASCII.
            plain = unicodedata.normalize("NFKD", key).encode("ascii", "ignore").decode()
            stem = re.sub(r"[^a-z0-9_]+", "-", plain).strip("-")[:_LONGEST_NAMESPACE] or "namespace"
            taken = set(self._namespaces.values())
            name = stem
            if name in taken:
                name = f"{stem}-{len(taken) + 1}"
            self._namespaces[key] = name
        name = self._namespaces[key]
        if name != written.lower():
            self._notes.assume("Names that no namespace can have are changed", f"{written} to {name}")
        return name
