"""The rows of a table, with a reader for each kind of cell. An error names the line and the column."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from typing import TypeVar

from yksched.errors import InputError, Problem
from yksched.reading import scalars
from yksched.resources import Resource
from yksched.scenario import values
from yksched.scenario.apps import MAX_PODS
from yksched.scenario.dates import Deadline
from ykui.importers.nodes.instance_types import GPU
from ykui.importers.notes import Notes
from ykui.importers.table.amounts import AmountParser, NumberParser, marks_shown_by
from ykui.importers.table.faults import AmbiguousError, BadRowError, BadRows
from ykui.importers.table.grids import NO_VALUE
from ykui.importers.table.heading import Heading, Row
from ykui.importers.table.mapping import DATED_KEYS, NUMBER_KEYS, UNITS, Column, unit_in_heading
from ykui.importers.table.times import TimeParser

_RESOURCES = {"cpu": "vcore", "memory": "memory", "gpu": GPU}  # By their keys in --map.

Parsed = TypeVar("Parsed")


class Sheet:
    """The rows of one file. Each reader gives None for an empty cell, and for a key that the --map lacks."""

    def __init__(self, heading: Heading, rows: Iterable[Row], bad_rows: BadRows, notes: Notes) -> None:
        self.heading = heading
        self.file = heading.grid.name
        self.origin = heading.format.name if heading.format else "a table of jobs"
        self.columns = heading.mapping.columns
        self.has_run_times = heading.mapping.has_run_times
        self.totals = {_RESOURCES[key] for key, column in self.columns.items() if column.is_total}
        self._bad_rows = bad_rows
        self._rows = rows = list(islice(rows, MAX_PODS + 1))
        if len(rows) > MAX_PODS:
            raise InputError(Problem(self.file, f"has more rows than the limit of {MAX_PODS:,}"))
        numeric = [column for column in self.columns.values() if column.key in NUMBER_KEYS]
        marks = {column.key: marks_shown_by(row.cells[column.key] for row in rows) for column in numeric}
        marks_of_table = set().union(*marks.values())
        self._amounts = {}
        for column in numeric:
            numbers = NumberParser(column, marks[column.key] or marks_of_table, heading.grid.delimiter == ",")
            unit = _unit_of(column, heading.names[heading.positions[column.key]], notes)
            self._amounts[column.key] = AmountParser(column, unit, numbers, notes)
        time_columns = [column for column in numeric if column.key in DATED_KEYS]
        self.times = TimeParser(time_columns, {row.cells[column.key] for row in rows for column in time_columns}, notes)

    def each_row(self, read: Callable[[Row], Parsed]) -> list[Parsed]:
        """What `read` makes of each row that is not bad. There is at least one."""
        results = []
        for row in self._rows:
            try:
                results.append(read(row))
            except BadRowError as error:
                self._bad_rows.add(error)
        if not results:
            self._bad_rows.refuse_the_table()
            cause = "has no jobs that ran" if self.heading.format else "has no rows below its heading"
            raise InputError(Problem(self.file, cause, self.heading.line or None))
        return results

    def fault(self, row: Row, key: str, cause: str) -> BadRowError:
        return self.heading.bad_cell(row.line, key, cause)

    def name(self, row: Row, key: str) -> str | None:
        """The cell as a name. A word such as "none" does not count as empty here, since a job may have that name."""
        if not row.cells.get(key):
            return None
        return self._parse(row, key, scalars.name)

    def time(self, row: Row, key: str) -> tuple[int, ...]:
        """The moments that the cell may mean: none if it is empty, and two in the hour in which the clocks go back."""
        return self._read(row, key, self.times.read) or ()

    def deadline(self, row: Row) -> Deadline | None:
        return self._read(row, "deadline", self.times.deadline)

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
        return row.cells.get(key, "").lower() in NO_VALUE

    def _read(self, row: Row, key: str, read: Callable[[AmountParser, str], Parsed]) -> Parsed | None:
        if self.is_empty(row, key):
            return None
        return self._parse(row, key, partial(read, self._amounts[key]))

    def _parse(self, row: Row, key: str, parse: Callable[[str], Parsed]) -> Parsed:
        try:
            return parse(row.cells[key])
        except AmbiguousError as error:
            raise InputError(*self.fault(row, key, str(error)).problems) from None
        except ValueError as error:
            raise self.fault(row, key, str(error)) from None


def _unit_of(column: Column, heading: str, notes: Notes) -> str | None:
    """The unit in --map, or else the one in the column's name."""
    if column.unit or column.key not in UNITS:
        return column.unit
    unit = unit_in_heading(heading, UNITS[column.key]) or unit_in_heading(column.name, UNITS[column.key])
    if unit and unit not in ("cpu", "cpus", "cores", "gpu", "gpus"):
        notes.assume("A column's name gives the unit of its numbers", heading)
    return unit
