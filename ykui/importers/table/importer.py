"""The importer of tables, such as CSV files. A table of jobs becomes a history, and a table of nodes adds nodes.

A `ColumnMap` is one --map. It says which of a table's columns holds which value, such as a job's start.
"""

from yksched.errors import InputError, Problem
from yksched.scenario import MAX_NODES, NodeGroup, numbered
from ykui.importers.draft import Draft
from ykui.importers.history.seen import Seen
from ykui.importers.items import Source
from ykui.importers.notes import Notes
from ykui.importers.options import Options
from ykui.importers.table.cells import Table
from ykui.importers.table.jobs import Jobs
from ykui.importers.table.mapping import ColumnMap
from ykui.importers.table.moments import Clock
from ykui.importers.table.sheet import best_heading, read_rows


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
