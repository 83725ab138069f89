"""Finds a table in a file: its heading row, the character between its cells, and its rows.

The importer calls `best_heading` for each file, and `read_rows` if the heading has all columns of a --map.
That option, held in a `ColumnMap`, gives each column a *key* that says what it means. In at=Submitted, the key is at.
"""

import csv
import io
import json
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from attrs import frozen

from yksched.errors import InputError, Problem
from yksched.scenario.model import MAX_PODS
from ykui.importers.draft import Notes
from ykui.importers.sources import Source
from ykui.importers.table.mapping import ColumnMap
from ykui.wording.text import listing

_DELIMITERS = ",;\t|"
_MOST_ROWS_ABOVE_THE_HEADING = 30
_BYTES_TO_SEARCH = 256 * 1024
_LONGEST_CELL = 1000
_MOST_COLUMNS_LISTED = 30
_TOTALS = ("total", "totals", "grand total", "subtotal", "sum")


@frozen
class Heading:
    """The row of a file that has most of the column names of a --map. `names` are all the cells of that row."""

    mapping: ColumnMap
    delimiter: str
    line: int
    names: Sequence[str]
    positions: Mapping[str, int]  # For each key whose column was found, the index of that column in `names`.

    @property
    def is_complete(self) -> bool:
        return len(self.positions) == len(self.mapping.columns)

    def fault(self, file: str) -> InputError:
        """The error for a heading that is not complete. It names the columns that are missing."""
        missing = [f"'{each.name}'" for key, each in self.mapping.columns.items() if key not in self.positions]
        present = listing([name for name in self.names if name], _MOST_COLUMNS_LISTED)
        cause = f"--map names {listing(missing)}, but the columns are {present}"
        return InputError(Problem(file, cause, self.line))


@frozen
class Row:
    """One row of data. `cells` has only the columns that the --map names, by their keys."""

    line: int
    cells: Mapping[str, str]


def best_heading(source: Source, mappings: Sequence[ColumnMap]) -> Heading | None:
    """A complete heading if there is one, or else the row that has the most columns of a --map.

    It tries each delimiter on the first rows of the file. The result is None if none of them has several cells.
    """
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
    """Finds the columns of the --map among the cells of one row: by their exact names, or else by their letters."""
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
    """Only the letters and digits, in lower case. So "Run time" and run_time give the same result."""
    return "".join(filter(str.isalnum, name.casefold()))


def read_rows(source: Source, heading: Heading, notes: Notes) -> list[Row]:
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
        if _is_no_data(cells, heading):
            notes.omit("Rows that are totals or remarks", f"{source.name}:{line}")
            continue
        rows.append(_row(source.name, line, cells, heading))
        if len(rows) > MAX_PODS:
            raise InputError(Problem(source.name, f"has more rows than the limit of {MAX_PODS:,}"))
    if not rows:
        raise InputError(Problem(source.name, "has no rows below its heading", heading.line))
    return rows


def _is_no_data(cells: list[str], heading: Heading) -> bool:
    """Whether the row is a comment or a total."""
    filled = [cell for cell in cells if cell]
    if cells[0].startswith("#") and len(filled) < len(heading.positions):
        return True
    if filled[0].lower().rstrip(":") not in _TOTALS:
        return False
    # A job may be called "total" too, but then it has a time.
    position = heading.positions.get("at", len(cells))
    return position >= len(cells) or cells[position] in ("", filled[0])


def _row(file: str, line: int, cells: list[str], heading: Heading) -> Row:
    """Picks the cells that the --map names. Raises InputError for too many cells, or for one that cannot be used."""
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
