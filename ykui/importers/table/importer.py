"""The importer of tables, such as CSV files. A table of jobs becomes a history, and a table of nodes adds nodes."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from attrs import evolve, frozen

from yksched.errors import InputError, Problem
from yksched.resources import Resource
from yksched.scenario import values
from yksched.scenario.model import MAX_APPS, MAX_NODES, MAX_PODS, NodeGroup, PodGroup, numbered
from ykui.importers.draft import Draft, Notes, Options, unused
from ykui.importers.history.model import Fate, ObservedApp, ObservedPod, Seen
from ykui.importers.nodes.instance_types import GPU
from ykui.importers.sources import Source
from ykui.importers.table.amounts import Amounts, Numbers, marks_shown_by
from ykui.importers.table.mapping import NUMBER_KEYS, TIME_KEYS, UNITS, Column, ColumnMap, unit_in_heading
from ykui.importers.table.sheet import Heading, Row, best_heading, read_rows
from ykui.importers.table.times import Clock, Moments

# WAS importers.table.cells
# Reads the cells of one table as names, times and amounts. An error names its file, line and column.
#
# `jobs.py` and the importer ask a `Table` for each cell, by its row and by a key of --map, such as cpu.
# The option --map says which column holds what, as in cpu=Cores. A `Column` is one such pair, with any hints for it.
# `Amounts` reads the cells of one column of numbers, and `Moments` reads the points in time of all columns.

Parsed = TypeVar("Parsed")

# What people and programs write, in lower case, in a cell that has no number.
_NO_VALUE = frozenset(("", "-", "--", "–", "—", "n/a", "na", "nan", "nat", "none", "null", "unknown", "\\n"))


class Table:
    """The rows of one file, with a reader for each type of cell.

    Each reader gives None for an empty cell, and for a key that the --map does not have.
    """

    def __init__(self, file: str, heading: Heading, rows: Sequence[Row], notes: Notes) -> None:
        self.file = file
        self.rows = rows
        self.columns = heading.mapping.columns
        numeric = [column for column in self.columns.values() if column.key in NUMBER_KEYS]
        # The decimal marks (point or comma) that each column's cells prove. A column with none uses those of all.
        marks = {column.key: marks_shown_by(row.cells[column.key] for row in rows) for column in numeric}
        marks_of_table = set().union(*marks.values())
        self._amounts = {}
        for column in numeric:
            numbers = Numbers(column, marks[column.key] or marks_of_table, heading.delimiter == ",")
            unit = _unit_of(column, heading.names[heading.positions[column.key]], notes)
            self._amounts[column.key] = Amounts(column, unit, numbers, notes)
        times = [column for column in numeric if column.key in TIME_KEYS]
        self.moments = Moments(times, {row.cells[column.key] for row in rows for column in times}, notes)

    def fault(self, row: Row, key: str, cause: str) -> InputError:
        return InputError(Problem(self.file, cause, row.line, f"column {self.columns[key].name}"))

    def name(self, row: Row, key: str) -> str | None:
        """The cell as a name. A word such as "none" does not count as empty here, since a job may have that name."""
        if not row.cells.get(key):
            return None
        return self._parse(row, key, values.name)

    def moment(self, row: Row, key: str) -> int | None:
        """A point in time, in milliseconds. `self.moments.clock` says what it counts from."""
        return self._read(row, key, self.moments.read)

    def duration(self, row: Row) -> int | None:
        return self._read(row, "duration", Amounts.duration)

    def whole_number(self, row: Row, key: str, lowest: int, highest: int) -> int | None:
        def read(amounts: Amounts, text: str) -> int:
            number = amounts.numbers.read_plain(text)
            if not lowest <= number <= highest or number % 1:
                raise ValueError(f"'{text}' is not a whole number from {lowest:,} to {highest:,}")
            return int(number)

        return self._read(row, key, read)

    def price(self, row: Row) -> float | None:
        def read(amounts: Amounts, text: str) -> float:
            return values.price(f"{amounts.numbers.read_plain(text.strip('$€£¥ ')):f}")

        return self._read(row, "price", read)

    def size(self, row: Row) -> Resource:
        """The row's CPUs, memory and GPUs, without those that are zero."""
        size = {
            "vcore": self._read(row, "cpu", Amounts.cpu),
            "memory": self._read(row, "memory", Amounts.memory),
            GPU: self._read(row, "gpu", Amounts.gpu),
        }
        return {resource: amount for resource, amount in size.items() if amount}

    def is_empty(self, row: Row, key: str) -> bool:
        return row.cells.get(key, "").lower() in _NO_VALUE

    def _read(self, row: Row, key: str, read: Callable[[Amounts, str], Parsed]) -> Parsed | None:
        if self.is_empty(row, key):
            return None
        return self._parse(row, key, partial(read, self._amounts[key]))

    def _parse(self, row: Row, key: str, parse: Callable[[str], Parsed]) -> Parsed:
        try:
            return parse(row.cells[key])
        except ValueError as error:
            raise self.fault(row, key, str(error)) from None


def _unit_of(column: Column, heading: str, notes: Notes) -> str | None:
    """The unit for cells that have only a number. It is the unit in --map, or else the one in the column's name."""
    if column.unit or column.key not in UNITS:
        return column.unit
    unit = unit_in_heading(heading, UNITS[column.key])
    if unit and unit not in ("cpu", "cpus", "cores", "gpu", "gpus"):
        notes.assume("A column's name gives the unit of its numbers", heading)
    return unit


# WAS importers.table.jobs
# Turns the rows of tables of jobs into the apps of a history.
#
# The importer adds each table to one `Jobs`, and makes a history of its `apps`. A *job* here is one row of a table.
# Cells are read by the keys of the option --map, such as "at" for the time of submission.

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


# WAS importers.table.importer
# The importer of tables, such as CSV files. A table of jobs becomes a history, and a table of nodes adds nodes.
#
# A `ColumnMap` is one --map. It says which of a table's columns holds which value, such as a job's start.


class TableImporter:
    """Each table is read with the --map whose columns it has.

    `take` is offered each source, and says whether it has kept it as a table. `add_to` is called once, after the last.
    """

    shares_sources = False  # A source that it takes is not offered to the importers after it.

    def __init__(self, options: Options) -> None:
        self._mappings = options.maps
        self._used: list[ColumnMap] = []
        self._job_tables: list[Table] = []
        self._node_tables: list[Table] = []

    def take(self, source: Source, notes: Notes) -> bool:
        heading = best_heading(source, self._mappings)
        if heading is None:
            return False
        if not heading.is_complete:
            # Columns of the --map are missing. That is an error only if the file seems to be meant as a table:
            # its name ends in .csv or .tsv, or it has at least two of the columns.
            if source.is_named_as_a_table or len(heading.positions) > 1:
                raise heading.fault(source.name)
            return False
        source.refuse_arrival()  # The user may not give a table as FILE@TIME.
        table = Table(source.name, heading, read_rows(source, heading, notes), notes)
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


def _history(tables: list[Table], notes: Notes) -> Seen:
    """The jobs of all tables as one history. A table's `clock` says what its times count from, and all must agree."""
    jobs = Jobs(notes)
    first = tables[0]
    for table in tables:
        jobs.add_table(table)
        if table.moments.clock is not first.moments.clock:
            raise InputError(Problem(table.file, f"its times are not on the same clock as those of {first.file}"))
    return Seen(
        origin="a table of jobs",
        file=first.file,
        apps=jobs.apps,
        has_dates=first.moments.clock is not Clock.COUNTED,  # COUNTED is for times such as 90s or 09:30.
        why_no_replay=_why_no_replay(tables),
    )


def _why_no_replay(tables: list[Table]) -> str:
    """Why the waits of a run cannot be compared with those in the tables. It is empty if they can."""
    for table in tables:
        if "started" not in table.columns and "ended" not in table.columns:
            return "The table does not say how long jobs waited. If it has their start, add started=COLUMN to --map."
    return ""


def _add_nodes(table: Table, draft: Draft) -> None:
    for row in table.rows:
        name = table.name(row, "node")
        if name is None:
            raise table.fault(row, "node", "is empty, so the node has no name")
        for key in ("cpu", "memory", "count"):
            if key in table.columns and table.is_empty(row, key):
                raise table.fault(row, key, "is empty")
        names = [name]
        count = table.whole_number(row, "count", 0, MAX_NODES)
        if count is not None:
            names = numbered(name, count)
        for each in names:
            if each in draft.nodes:
                raise table.fault(row, "node", f"there is another node called {each}")
            draft.nodes[each] = NodeGroup(each, table.size(row), price=table.price(row))
        if len(draft.nodes) > MAX_NODES:
            raise table.fault(row, "node", f"there are more nodes than the limit of {MAX_NODES:,}")
