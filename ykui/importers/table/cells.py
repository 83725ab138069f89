"""Reads the cells of one table as names, times and amounts. An error names its file, line and column.

`jobs.py` and the importer ask a `Table` for each cell, by its row and by a key of --map, such as cpu.
The option --map says which column holds what, as in cpu=Cores. A `Column` is one such pair, with any hints for it.
`Amounts` reads the cells of one column of numbers, and `Moments` reads the points in time of all columns.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from yksched.errors import InputError, Problem
from yksched.resources import Resource
from yksched.scenario import values
from ykui.importers.nodes.instance_types import GPU
from ykui.importers.notes import Notes
from ykui.importers.table.amounts import Amounts
from ykui.importers.table.mapping import NUMBER_KEYS, TIME_KEYS, UNITS, Column
from ykui.importers.table.moments import Moments
from ykui.importers.table.numbers import Numbers, marks_shown_by
from ykui.importers.table.sheet import Heading, Row
from ykui.importers.table.units import unit_in_heading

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
