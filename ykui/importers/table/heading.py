"""Finds a table's heading, by the columns of a --map or of a known format, and the rows below it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from attrs import evolve, frozen

from yksched.errors import InputError, Problem
from ykui.importers.notes import Notes
from ykui.importers.table.faults import BadRowError, BadRows
from ykui.importers.table.grids import LONGEST_CELL, Grid, Record, tidied
from ykui.importers.table.mapping import Column, ColumnMap, parse_column
from ykui.wording.text import listing

_MOST_COLUMNS_LISTED = 30
_TOTALS = ("total", "totals", "grand total", "subtotal", "sum")


def letters_of(name: str) -> str:
    """So that "Run time" and run_time are the same."""
    return "".join(filter(str.isalnum, name.casefold()))


@frozen(eq=False)
class Format:
    """A kind of table whose columns need no --map."""

    name: str
    signature: Sequence[Sequence[str]]  # Its heading has a column from each of these lists.
    columns: Mapping[str, Sequence[str]]  # For each key of --map, the columns that tell it, with hints. Best first.
    advice: str  # For a table that lacks a needed column.

    def is_that_of(self, names: Iterable[str]) -> bool:
        present = set(map(letters_of, names))
        return all(present.intersection(map(letters_of, choice)) for choice in self.signature)

    def mapping_for(self, names: Iterable[str], given: ColumnMap) -> ColumnMap:
        """The format's own columns, as far as the heading has them, changed by those that the user has given."""
        present = set(map(letters_of, names))
        columns = {}
        for key in self.columns:
            found = [column for column in self.choices(key) if letters_of(column.name) in present]
            if found:
                columns[key] = found[0]
        return ColumnMap(columns | dict(given.columns))

    def choices(self, key: str) -> list[Column]:
        return [parse_column(key, typed) for typed in self.columns.get(key, ())]

    def with_own_hints(self, column: Column) -> Column:
        """A column of the format means the same when a --map names it, unless that has other hints."""
        for own in self.choices(column.key):
            if letters_of(own.name) == letters_of(column.name):
                is_total = own.is_total if column.is_total is None else column.is_total
                return evolve(column, unit=column.unit or own.unit, is_total=is_total)
        return column


class Row(NamedTuple):
    line: int
    cells: Mapping[str, str]  # Only those that the --map names, by key.
    # Exports may overlap, whether they are separate files or joined in one. A repeated heading begins a new one.
    export: int = 0
    identity: str = ""  # What else tells it from a job with the same `cells`.


@frozen
class Heading:
    """A row of a grid, matched with the columns that are looked for."""

    grid: Grid
    line: int
    names: Sequence[str]
    given: ColumnMap  # The user's --map. It has no columns if the format is read without one.
    format: Format | None
    mapping: ColumnMap
    positions: Mapping[str, int]  # The index in `names`, for each key whose column was found.

    @property
    def is_complete(self) -> bool:
        return len(self.positions) == len(self.mapping.columns) and not self._lack

    @property
    def _lack(self) -> str:
        """A format's own columns must also give a run time, since the user has not chosen to do without."""
        if self.given.lack and self.format and not self.mapping.has_run_times:
            return self.mapping.lack or "duration is needed, or started and ended"
        return self.mapping.lack

    def fault(self) -> InputError:
        missing = [f"'{each.name}'" for key, each in self.mapping.columns.items() if key not in self.positions]
        present = listing([name for name in self.names if name], _MOST_COLUMNS_LISTED)
        if missing:
            cause = f"--map names {listing(missing)}, but the columns are {present}"
        elif self.format:
            cause = f"is {self.format.name} with too few columns ({self._lack}). {self.format.advice}"
        else:
            cause = f"--map {self.given}: {self._lack}"
        return InputError(Problem(self.grid.name, cause, self.line))

    def row(self, line: int, cells: Sequence[str], export: int) -> Row:
        """Raises BadRowError if a cell that is needed cannot be text of a table."""
        mapped = {key: cells[position] for key, position in self.positions.items()}
        for key, cell in mapped.items():
            if len(cell) > LONGEST_CELL:
                raise self.bad_cell(line, key, f"is longer than the limit of {LONGEST_CELL:,} characters")
            if "\N{REPLACEMENT CHARACTER}" in cell:
                raise self.bad_cell(line, key, "is not UTF-8 text; save the table as CSV UTF-8")
        return Row(line, mapped, export, identity="" if "app" in mapped else "|".join(cells))

    def bad_cell(self, line: int, key: str, cause: str) -> BadRowError:
        return BadRowError(self.grid.name, line, cause, self.mapping.columns[key].name)


def best_heading(grids: Iterable[Grid], mappings: Sequence[ColumnMap], known: Format) -> Heading | None:
    """The best match in the top rows of any of the grids. None if no row has several cells."""
    candidates = []
    for grid in grids:
        for line, cells in grid.top:
            if len(cells) > 1:
                names = [tidied(cell) for cell in cells]
                format = known if known.is_that_of(names) else None
                choices = [*mappings, ColumnMap({})] if format else mappings
                candidates += [_heading(grid, line, names, given, format) for given in choices]
    return max(candidates, key=_rank, default=None)


def _rank(heading: Heading) -> tuple[int, ...]:
    """A format is read without a --map only if none is meant for it, so that a misspelt column is reported."""
    given = heading.given.columns
    found = sum(key in heading.positions for key in given)
    is_meant = heading.format is not None and not heading.given.is_for_nodes and found > len(given) / 2
    return (
        heading.is_complete and bool(given),
        is_meant,
        heading.is_complete,
        len(heading.positions),
        len(heading.names),
    )


def _heading(grid: Grid, line: int, names: list[str], given: ColumnMap, format: Format | None) -> Heading:
    """Columns are found by their exact names, or else by their letters."""
    mapping = given
    if format and given.lack:
        mapping = format.mapping_for(names, given)
    if format:
        mapping = ColumnMap({key: format.with_own_hints(column) for key, column in mapping.columns.items()})
    folded = [letters_of(name) for name in names]
    positions = {}
    for key, column in mapping.columns.items():
        wanted = tidied(column.name)
        if wanted in names:
            positions[key] = names.index(wanted)
        elif letters_of(wanted) and folded.count(letters_of(wanted)) == 1:
            positions[key] = folded.index(letters_of(wanted))
    return Heading(grid, line, names, given, format, mapping, positions)


def rows_below(heading: Heading, bad_rows: BadRows, notes: Notes) -> Iterator[Row]:
    for line, cells, export in cells_below(heading, heading.grid.records(), bad_rows, notes):
        try:
            yield heading.row(line, cells, export)
        except BadRowError as error:
            bad_rows.add(error)


def cells_below(
    heading: Heading, records: Iterable[Record], bad_rows: BadRows, notes: Notes
) -> Iterator[tuple[int, list[str], int]]:
    """Each row's line, its cell for each column, and its export. Empty rows, comments and totals are left out."""
    file, delimiter, width = heading.grid.name, heading.grid.delimiter, len(heading.names)
    for position in heading.positions.values():
        name = heading.names[position]
        if heading.names.count(name) > 1:
            raise InputError(Problem(file, f"two columns are called '{name}'; rename one", heading.line))
    export = 0
    for line, record in records:
        # In a worksheet, the cells to the right of the heading are no part of the table.
        cells = [tidied(cell) for cell in (record if delimiter else record[:width])]
        if line <= heading.line or not any(cells):
            continue
        if cells == heading.names:
            export += 1
        elif _is_total_or_comment(cells, heading):
            notes.skip("Rows that are totals or remarks", f"{file}:{line}")
        elif any(cells[width:]):
            cause = f"has {len(cells)} cells, but the heading has {width}. A cell with {delimiter!r} in it needs quotes"
            bad_rows.add(BadRowError(file, line, cause))
        else:
            yield line, cells + [""] * (width - len(cells)), export


def _is_total_or_comment(cells: list[str], heading: Heading) -> bool:
    filled = [cell for cell in cells if cell]
    if cells[0].startswith(("#", "```")) and len(filled) < len(heading.positions):
        return True
    if filled[0].lower().rstrip(":") not in _TOTALS:
        return False
    # A job may be called "total" too, but then it has a time.
    position = heading.positions.get("at", len(cells))
    return position >= len(cells) or cells[position] in ("", filled[0])
