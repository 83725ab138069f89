"""A table in a file: finds its heading and its rows, and reads its cells. An error names the line and the column."""

import csv
import io
import json
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple, TypeVar

from attrs import frozen

from yksched.errors import InputError, Problem
from yksched.reading import scalars
from yksched.resources import Resource
from yksched.scenario import values
from yksched.scenario.model import MAX_PODS
from ykui.importers.nodes.instance_types import GPU
from ykui.importers.notes import Notes
from ykui.importers.sources import InputFile
from ykui.importers.table.amounts import AmountParser, NumberParser, marks_shown_by
from ykui.importers.table.mapping import NUMBER_KEYS, TIME_KEYS, UNITS, Column, ColumnMap, unit_in_heading
from ykui.importers.table.times import TimeParser
from ykui.wording.text import listing

_DELIMITERS = ",;\t|"
_MOST_ROWS_ABOVE_THE_HEADING = 30
_BYTES_TO_SEARCH = 256 * 1024
_LONGEST_CELL = 1000
_MOST_COLUMNS_LISTED = 30
_TOTALS = ("total", "totals", "grand total", "subtotal", "sum")


Parsed = TypeVar("Parsed")
# What people and programs write, in lower case, in a cell that has no number.
_NO_VALUE = frozenset(("", "-", "--", "–", "—", "n/a", "na", "nan", "nat", "none", "null", "unknown", "\\n"))


@frozen
class Heading:
    """The row of a file that has the most column names of a --map."""

    mapping: ColumnMap
    delimiter: str
    line: int
    names: Sequence[str]
    positions: Mapping[str, int]  # The index in `names`, for each key whose column was found.

    @property
    def is_complete(self) -> bool:
        return len(self.positions) == len(self.mapping.columns)

    def fault(self, file: str) -> InputError:
        missing = [f"'{each.name}'" for key, each in self.mapping.columns.items() if key not in self.positions]
        present = listing([name for name in self.names if name], _MOST_COLUMNS_LISTED)
        cause = f"--map names {listing(missing)}, but the columns are {present}"
        return InputError(Problem(file, cause, self.line))


class Row(NamedTuple):
    line: int
    cells: Mapping[str, str]  # Only those that the --map names, by key.


class Sheet:
    """The rows of one file. Each reader gives None for an empty cell, and for a key that the --map lacks."""

    def __init__(self, file: str, heading: Heading, rows: Sequence[Row], notes: Notes) -> None:
        self.file = file
        self.rows = rows
        self.columns = heading.mapping.columns
        numeric = [column for column in self.columns.values() if column.key in NUMBER_KEYS]
        marks = {column.key: marks_shown_by(row.cells[column.key] for row in rows) for column in numeric}
        marks_of_table = set().union(*marks.values())
        self._amounts = {}
        for column in numeric:
            numbers = NumberParser(column, marks[column.key] or marks_of_table, heading.delimiter == ",")
            unit = _unit_of(column, heading.names[heading.positions[column.key]], notes)
            self._amounts[column.key] = AmountParser(column, unit, numbers, notes)
        time_columns = [column for column in numeric if column.key in TIME_KEYS]
        self.times = TimeParser(time_columns, {row.cells[column.key] for row in rows for column in time_columns}, notes)

    def fault(self, row: Row, key: str, cause: str) -> InputError:
        return InputError(Problem(self.file, cause, row.line, f"column {self.columns[key].name}"))

    def name(self, row: Row, key: str) -> str | None:
        """The cell as a name. A word such as "none" does not count as empty here, since a job may have that name."""
        if not row.cells.get(key):
            return None
        return self._parse(row, key, scalars.name)

    def time(self, row: Row, key: str) -> int | None:
        return self._read(row, key, self.times.read)

    def duration(self, row: Row) -> int | None:
        return self._read(row, "duration", AmountParser.duration)

    def whole_number(self, row: Row, key: str, lowest: int, highest: int) -> int | None:
        def read(amounts: AmountParser, text: str) -> int:
            number = amounts.numbers.read_plain(text)
            if not lowest <= number <= highest or number % 1:
                raise ValueError(f"'{text}' is not a whole number from {lowest:,} to {highest:,}")
            return int(number)

        return self._read(row, key, read)

    def price(self, row: Row) -> float | None:
        def read(amounts: AmountParser, text: str) -> float:
            return values.price(f"{amounts.numbers.read_plain(text.strip('$€£¥ ')):f}")

        return self._read(row, "price", read)

    def size(self, row: Row) -> Resource:
        """The row's CPUs, memory and GPUs, without those that are zero."""
        size = {
            "vcore": self._read(row, "cpu", AmountParser.cpu),
            "memory": self._read(row, "memory", AmountParser.memory),
            GPU: self._read(row, "gpu", AmountParser.gpu),
        }
        return {resource: amount for resource, amount in size.items() if amount}

    def is_empty(self, row: Row, key: str) -> bool:
        return row.cells.get(key, "").lower() in _NO_VALUE

    def _read(self, row: Row, key: str, read: Callable[[AmountParser, str], Parsed]) -> Parsed | None:
        if self.is_empty(row, key):
            return None
        return self._parse(row, key, partial(read, self._amounts[key]))

    def _parse(self, row: Row, key: str, parse: Callable[[str], Parsed]) -> Parsed:
        try:
            return parse(row.cells[key])
        except ValueError as error:
            raise self.fault(row, key, str(error)) from None


def _unit_of(column: Column, heading: str, notes: Notes) -> str | None:
    """The unit in --map, or else the one in the column's name."""
    if column.unit or column.key not in UNITS:
        return column.unit
    unit = unit_in_heading(heading, UNITS[column.key])
    if unit and unit not in ("cpu", "cpus", "cores", "gpu", "gpus"):
        notes.assume("A column's name gives the unit of its numbers", heading)
    return unit


def best_heading(source: InputFile, mappings: Sequence[ColumnMap]) -> Heading | None:
    """The best match for any --map, with any delimiter, in the first rows. None if no row has several cells."""
    text = _decoded(source.data[:_BYTES_TO_SEARCH])
    candidates = []
    for delimiter in _DELIMITERS:
        try:
            for line, cells in islice(_records(text, delimiter, source.name), _MOST_ROWS_ABOVE_THE_HEADING):
                if len(cells) > 1:
                    candidates += [_heading(mapping, delimiter, line, cells) for mapping in mappings]
        except InputError:
            continue  # The quotes make no sense with this delimiter.
    return max(candidates, key=lambda each: (each.is_complete, len(each.positions), len(each.names)), default=None)


def _heading(mapping: ColumnMap, delimiter: str, line: int, cells: list[str]) -> Heading:
    """Columns are found by their exact names, or else by their letters."""
    names = [_tidied(cell) for cell in cells]
    folded = [_letters_of(name) for name in names]
    positions = {}
    for key, column in mapping.columns.items():
        wanted = _tidied(column.name)
        if wanted in names:
            positions[key] = names.index(wanted)
        elif _letters_of(wanted) and folded.count(_letters_of(wanted)) == 1:
            positions[key] = folded.index(_letters_of(wanted))
    return Heading(mapping, delimiter, line, names, positions)


def _letters_of(name: str) -> str:
    """So that "Run time" and run_time are the same."""
    return "".join(filter(str.isalnum, name.casefold()))


def read_rows(source: InputFile, heading: Heading, notes: Notes) -> list[Row]:
    """The rows below the heading, without empty ones, comments, totals and repeats of the heading."""
    for position in heading.positions.values():
        name = heading.names[position]
        if heading.names.count(name) > 1:
            raise InputError(Problem(source.name, f"two columns are called '{name}'; rename one", heading.line))
    rows = []
    for line, record in _records(_decoded(source.data), heading.delimiter, source.name):
        cells = [_tidied(cell) for cell in record]
        if line <= heading.line or not any(cells) or cells == heading.names:
            continue
        if _is_total_or_comment(cells, heading):
            notes.skip("Rows that are totals or remarks", f"{source.name}:{line}")
            continue
        rows.append(_row(source.name, line, cells, heading))
        if len(rows) > MAX_PODS:
            raise InputError(Problem(source.name, f"has more rows than the limit of {MAX_PODS:,}"))
    if not rows:
        raise InputError(Problem(source.name, "has no rows below its heading", heading.line))
    return rows


def _is_total_or_comment(cells: list[str], heading: Heading) -> bool:
    filled = [cell for cell in cells if cell]
    if cells[0].startswith("#") and len(filled) < len(heading.positions):
        return True
    if filled[0].lower().rstrip(":") not in _TOTALS:
        return False
    # A job may be called "total" too, but then it has a time.
    position = heading.positions.get("at", len(cells))
    return position >= len(cells) or cells[position] in ("", filled[0])


def _row(file: str, line: int, cells: list[str], heading: Heading) -> Row:
    if any(cells[len(heading.names) :]):
        cause = f"has {len(cells)} cells, but the heading has {len(heading.names)}"
        raise InputError(Problem(file, f"{cause}. A cell with {heading.delimiter!r} in it needs quotes", line))
    cells = cells + [""] * (len(heading.names) - len(cells))
    mapped = {key: cells[position] for key, position in heading.positions.items()}
    for key, cell in mapped.items():
        column = f"column {heading.mapping.columns[key].name}"
        if len(cell) > _LONGEST_CELL:
            raise InputError(Problem(file, f"is longer than the limit of {_LONGEST_CELL:,} characters", line, column))
        if "\N{REPLACEMENT CHARACTER}" in cell:
            raise InputError(Problem(file, "is not UTF-8 text; save the table as CSV UTF-8", line, column))
    return Row(line, mapped)


def _decoded(data: bytes) -> str:
    """The data as text. Invalid bytes become a replacement character, which `_row` refuses only in a used column."""
    # The json module is used only to tell UTF-8 from UTF-16 and UTF-32.
    return data.decode(json.detect_encoding(data), "replace")


def _records(text: str, delimiter: str, file: str) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the line on which it begins."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for record in reader:
            yield line, record
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(Problem(file, f"not valid CSV; are the quotes right? ({error})", line)) from None


def _tidied(cell: str) -> str:
    """The cell with single, plain spaces, and with one Unicode form for each character that has several."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("\N{ZERO WIDTH SPACE}", "").replace("\ufeff", "")
        cell = cell.replace("\N{MINUS SIGN}", "-")
    return " ".join(cell.split())
