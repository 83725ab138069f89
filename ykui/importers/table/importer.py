"""The importer of tables, such as CSV files. A table of jobs becomes a history, and a table of nodes adds nodes."""

import re
import unicodedata
from collections import Counter
from typing import NamedTuple

from attrs import evolve

from yksched.errors import InputError, Problem
from yksched.scenario.model import MAX_APPS, MAX_NODES, MAX_PODS, NodeGroup, PodGroup, numbered
from ykui.importers.draft import Draft, Options, unused
from ykui.importers.history.model import Fate, History, ObservedApp, ObservedPod
from ykui.importers.notes import COST, WAITS, Notes
from ykui.importers.sources import InputFile
from ykui.importers.table.mapping import ColumnMap
from ykui.importers.table.sheet import Row, Sheet, best_heading, read_rows
from ykui.importers.table.times import Clock

_LONGEST_NAMESPACE = 63
_PRIORITY_LIMIT = 2**31 - 1


class TableImporter:
    """Each table is read with the --map whose columns it has."""

    shares_sources = False

    def __init__(self, options: Options) -> None:
        self._mappings = options.maps
        self._used: list[ColumnMap] = []
        self._job_tables: list[Sheet] = []
        self._node_tables: list[Sheet] = []

    def take(self, source: InputFile, notes: Notes) -> bool:
        heading = None if source.is_json else best_heading(source, self._mappings)
        if heading is None:
            return False
        if not heading.is_complete:
            # That is an error only if the file seems to be meant as a table.
            if source.is_named_as_a_table or len(heading.positions) > 1:
                raise heading.fault(source.name)
            return False
        source.refuse_arrival()
        table = Sheet(source.name, heading, read_rows(source, heading, notes), notes)
        self._used.append(heading.mapping)
        if heading.mapping.is_for_nodes:
            self._node_tables.append(table)
        else:
            self._job_tables.append(table)
        return True

    def add_to(self, draft: Draft) -> None:
        for mapping in self._mappings:
            if mapping not in self._used:
                raise InputError(Problem(f"--map {mapping}", "no file is a table with these columns"))
        for table in self._node_tables:
            _add_nodes(table, draft)
        if self._job_tables:
            draft.add_history(_history(self._job_tables, draft.notes))


def _history(tables: list[Sheet], notes: Notes) -> History:
    jobs = _Jobs(notes)
    first = tables[0]
    for table in tables:
        jobs.add_table(table)
        if table.times.clock is not first.times.clock:
            raise InputError(Problem(table.file, f"its times are not on the same clock as those of {first.file}"))
    return History(
        origin="a table of jobs",
        file=first.file,
        apps=jobs.apps,
        has_dates=first.times.clock is not Clock.COUNTED,
        why_no_replay=_why_no_replay(tables),
    )


def _why_no_replay(tables: list[Sheet]) -> str:
    for table in tables:
        if "started" not in table.columns and "ended" not in table.columns:
            return "The table does not say how long jobs waited. If it has their start, add started=COLUMN to --map."
    return ""


def _add_nodes(table: Sheet, draft: Draft) -> None:
    for row in table.rows:
        name = table.name(row, "node")
        if name is None:
            raise table.fault(row, "node", "is empty, so the node has no name")
        for key in ("cpu", "memory", "count"):
            if key in table.columns and table.is_empty(row, key):
                raise table.fault(row, key, "is empty")
        for each in numbered(name, table.whole_number(row, "count", 0, MAX_NODES)):
            if each in draft.nodes:
                raise table.fault(row, "node", f"there is another node called {each}")
            draft.nodes[each] = NodeGroup(each, table.size(row), price=table.price(row))
        if len(draft.nodes) > MAX_NODES:
            raise table.fault(row, "node", f"there are more nodes than the limit of {MAX_NODES:,}")


class _JobTimes(NamedTuple):
    created: int
    started: int | None
    ended: int | None


class _Jobs:
    """Gathers the jobs of all tables. Each row is an app. If --map has the key `pod`, each row is one pod instead."""

    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._apps: dict[str, ObservedApp] = {}
        self._pods: dict[str, list[ObservedPod]] = {}  # By the id of their app.
        self._pod_count = 0
        self._uses_of_name: Counter[str] = Counter()
        self._namespaces: dict[str, str] = {}

    @property
    def apps(self) -> list[ObservedApp]:
        return [evolve(app, pods=self._pods[app.id]) for app in self._apps.values()]

    def add_table(self, table: Sheet) -> None:
        if "pods" in table.columns:
            self._notes.assume("cpu, memory and gpu are those of each pod. The pods of a job are not a gang")
        if "memory" not in table.columns:
            self._notes.assume("Jobs ask for no memory, since --map names no column for it", touches=WAITS + COST)
        for row in table.rows:
            self._add_row(table, row)

    def _add_row(self, table: Sheet, row: Row) -> None:
        place = f"{table.file}:{row.line}"
        times = self._times(table, row, place)
        if times.started is None and times.ended is not None:
            self._notes.omit("Jobs that were deleted before they started, so that their run time is not known", place)
            return
        size = table.size(row)
        count = 1 if table.is_empty(row, "pods") else table.whole_number(row, "pods", 0, MAX_PODS)
        if not size or not count:
            self._notes.skip("Jobs that ask for nothing", place)
            return
        for key in ("cpu", "memory"):
            if key in table.columns and table.is_empty(row, key):
                self._notes.assume(f"Jobs whose cell for {key} is empty ask for none", place, touches=WAITS + COST)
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
                created=times.created,
                started=times.started,
                ended=times.ended,
                fate=Fate.STILL_THERE if times.ended is None else Fate.FINISHED,
            )
            pods.append(pod)

    def _times(self, table: Sheet, row: Row, place: str) -> _JobTimes:
        """A start or an end that the row lacks is worked out from its duration."""
        created = table.time(row, "at")
        if created is None:
            raise table.fault(row, "at", "is empty, so the job has no time")
        started = table.time(row, "started")
        ended = table.time(row, "ended")
        duration = table.duration(row)
        if started is not None and started < created:
            raise table.fault(row, "started", f"'{row.cells['started']}' is before the job was submitted")
        if ended is not None and ended < (started or created):
            raise table.fault(row, "ended", f"'{row.cells['ended']}' is before the job was submitted or started")
        never_ran = started is None and "started" in table.columns and not duration
        if duration is None or never_ran:
            return _JobTimes(created, started, ended)
        if started is None and ended is not None:
            started = max(created, ended - duration)
        if started is None:
            started = created
            if "started" in table.columns:
                self._notes.assume("Jobs with a run time and no start did not wait", place)
        return _JobTimes(created, started, started + duration)

    def _app(self, table: Sheet, row: Row) -> ObservedApp:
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
            has_unrelated_pods=True,
        )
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
