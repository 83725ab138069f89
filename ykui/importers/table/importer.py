"""The importer of tables. A table of jobs becomes a history, and a table of nodes adds nodes."""

from collections.abc import Iterable, Sequence
from functools import partial

from yksched.errors import InputError, Problem
from yksched.scenario.nodes import MAX_NODES, NodeGroup
from yksched.scenario.values import numbered
from ykui.importers.draft import Draft, Options
from ykui.importers.notes import Notes
from ykui.importers.sources import InputFile
from ykui.importers.table import slurm, swf
from ykui.importers.table.faults import BadRows
from ykui.importers.table.grids import text_grids
from ykui.importers.table.heading import Heading, Row, best_heading, rows_below
from ykui.importers.table.jobs import history_of
from ykui.importers.table.sheet import Sheet


class TableImporter:
    """Each table is read with the --map whose columns it has, or else as the format that it is."""

    shares_sources = False

    def __init__(self, options: Options) -> None:
        self._options = options
        self._tables: list[Sheet] = []

    def take(self, source: InputFile, notes: Notes) -> bool:
        if source.is_workbook:
            return self._take_workbook(source, notes)
        if source.is_json:
            return False
        bad_rows = self._bad_rows(notes)
        heading = best_heading(map(slurm.with_xdmod_heading, text_grids(source)), self._options.maps, slurm.SACCT)
        if source.is_swf and not (heading and heading.is_complete):
            grid = swf.swf_grid(source, bad_rows, notes, has_default_duration=self._options.duration is not None)
            heading = best_heading([grid], self._options.maps, swf.SWF)
        if heading is None:
            return False
        if heading.is_complete:
            self._add(source, heading, bad_rows, notes)
            return True
        # That is an error only if the file seems to be meant as a table.
        if source.is_named_as_a_table or source.is_job_log or len(heading.positions) > 1:
            raise heading.fault()
        return False

    def _take_workbook(self, source: InputFile, notes: Notes) -> bool:
        from ykui.importers.table.workbook import sheet_grids  # openpyxl is slow to load.

        grids = sheet_grids(source, notes)
        headings = [best_heading([grid], self._options.maps, slurm.SACCT) for grid in grids]
        found = [heading for heading in headings if heading]
        if not any(heading.is_complete for heading in found):
            if found:
                raise max(found, key=lambda heading: len(heading.positions)).fault()
            return False
        for grid, heading in zip(grids, headings, strict=True):
            if heading and heading.is_complete:
                self._add(source, heading, self._bad_rows(notes), notes)
            elif grid.top:
                notes.omit("Sheets that lack the columns", grid.name)
        return True

    def _bad_rows(self, notes: Notes) -> BadRows:
        return BadRows(notes, are_skipped=self._options.skips_bad)

    def _add(self, source: InputFile, heading: Heading, bad_rows: BadRows, notes: Notes) -> None:
        source.refuse_arrival()
        rows: Iterable[Row] = rows_below(heading, bad_rows, notes)
        if heading.format is slurm.SACCT and not heading.mapping.is_for_nodes:
            rows = slurm.job_rows(source, heading, bad_rows, notes)
        if heading.format:
            notes.assume(f"Read as {heading.format.name}, with --map {heading.mapping}", heading.grid.name)
        self._tables.append(Sheet(heading, rows, bad_rows, notes))

    def add_to(self, draft: Draft) -> None:
        for mapping in self._options.maps:
            if all(table.heading.given != mapping for table in self._tables):
                raise InputError(Problem(f"--map {mapping}", mapping.lack or "no file is a table with these columns"))
        _add_nodes([table for table in self._tables if table.heading.mapping.is_for_nodes], draft)
        job_tables = [table for table in self._tables if not table.heading.mapping.is_for_nodes]
        if job_tables:
            draft.add_history(history_of(job_tables, self._options.duration, draft.notes))


def _add_nodes(tables: Sequence[Sheet], draft: Draft) -> None:
    for table in tables:
        table.each_row(partial(_add_nodes_of_row, table, dict(draft.nodes), draft))


def _add_nodes_of_row(table: Sheet, given_before: dict[str, NodeGroup], draft: Draft, row: Row) -> None:
    name = table.name(row, "node")
    if name is None:
        raise table.fault(row, "node", "is empty, so the node has no name")
    for key in ("cpu", "memory", "count"):
        if key in table.columns and table.is_empty(row, key):
            raise table.fault(row, key, "is empty")
    size, price = table.size(row), table.price(row)
    names = numbered(name, table.whole_number(row, "count", 0, MAX_NODES))
    nodes = {each: NodeGroup(each, size, price=price) for each in names}
    for each, node in nodes.items():
        if given_before.get(each) == node:
            draft.notes.skip("Nodes that were given before", each)
        elif each in draft.nodes:
            raise table.fault(row, "node", f"there is another node called {each}")
    draft.nodes |= nodes
    if len(draft.nodes) > MAX_NODES:
        raise InputError(Problem(table.file, f"there are more nodes than the limit of {MAX_NODES:,}", row.line))
