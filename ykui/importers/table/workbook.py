"""Reads the sheets of an .xlsx workbook. Each cell becomes the text that a CSV file would have for it."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from itertools import islice
from typing import Any

import openpyxl
from openpyxl.utils.datetime import to_excel

from yksched.errors import InputError, Problem
from yksched.files import MIB
from ykui.importers.notes import Notes
from ykui.importers.sources import InputFile
from ykui.importers.table.grids import LONGEST_CELL, MOST_ROWS_ABOVE_THE_HEADING, Grid, Record

_MOST_BYTES = 256 * MIB  # When unpacked.
# Empty cells count too. They take no room in the file, but a lone cell far to the right makes thousands of them.
_MOST_CELLS = 20_000_000
_LAST_ROW = 1_048_576
_FIRST_YEAR_OF_DATES = 1910  # A length of time of a day or more, if formatted as h:mm, is read as a date before this.


def sheet_grids(source: InputFile, notes: Notes) -> list[Grid]:
    """One grid for each visible sheet. A formula has the value that was saved with it."""
    workbook = _Workbook(source)
    grids = []
    for sheet in workbook.sheets:
        name = source.name if len(workbook.sheets) == 1 else f"{source.name}[{sheet.title}]"
        if sheet.sheet_state == "visible":
            records = partial(workbook.records, sheet)
            grids.append(Grid(name, list(islice(records(), MOST_ROWS_ABOVE_THE_HEADING)), records))
        else:
            notes.skip("Hidden sheets", name)
    return grids


class _Workbook:
    def __init__(self, source: InputFile) -> None:
        self._name = source.name
        self._cells_left = _MOST_CELLS
        with self._reading():
            # zipfile never unpacks more than the size that an entry states.
            with zipfile.ZipFile(io.BytesIO(source.data)) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > _MOST_BYTES:
                    raise self._too_large(f"{_MOST_BYTES // MIB} MiB when it is unpacked")
            book = openpyxl.load_workbook(io.BytesIO(source.data), read_only=True, data_only=True, keep_links=False)
        self.sheets: list[Any] = book.worksheets

    def records(self, sheet: Any) -> Iterator[Record]:
        sheet.reset_dimensions()  # Some programs state too small a size, and rows would be lost.
        rows = sheet.iter_rows(values_only=True)
        for line in range(1, _LAST_ROW + 2):
            with self._reading():
                row = next(rows, None)
            if row is None:
                return
            self._cells_left -= len(row) + 1
            if self._cells_left < 0:
                raise self._too_large(f"{_MOST_CELLS:,} cells")
            yield line, ["" if value is None else _text(value) for value in row]
        raise self._too_large(f"{_LAST_ROW:,} rows in a sheet")

    def _too_large(self, limit: str) -> InputError:
        return InputError(Problem(self._name, f"holds more than the limit of {limit}; save the table as CSV"))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings(action="ignore"):  # They are about styles and other features that we ignore.
                yield
        except InputError:
            raise
        except Exception as error:  # openpyxl lets any error of its zip and XML parsers through.
            raise InputError(Problem(self._name, f"is a damaged workbook ({error})")) from None


def _text(value: object) -> str:
    if isinstance(value, float):
        return _number_text(value)
    if isinstance(value, datetime) and value.year >= _FIRST_YEAR_OF_DATES:
        return value.isoformat(" ")
    if isinstance(value, datetime):
        return _length_text(timedelta(days=to_excel(value)))  # type: ignore[no-untyped-call]
    if isinstance(value, timedelta):
        return _length_text(value)
    if isinstance(value, date | time):
        return value.isoformat()
    return str(value)[: LONGEST_CELL + 1]  # One long text can be shared by millions of cells.


def _number_text(number: float) -> str:
    """With the 15 digits that a spreadsheet keeps, or all of a whole number."""
    if number.is_integer():
        return str(int(number))
    text = f"{Decimal(f'{number:.15g}'):f}"
    return f"{text}0" if text[-4:-3] == "." else text  # 1.500 could be taken for 1500, but 1.5000 cannot.


def _length_text(length: timedelta) -> str:
    return f"{_number_text(round(length.total_seconds(), 3))}s"
