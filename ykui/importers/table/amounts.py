"""Parses the cells that hold a number, a length of time, CPUs, memory or GPUs. A fault is a ValueError."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal

from attrs import frozen

from yksched.files import MIB
from yksched.units import DAY, HOUR, INT64_MAX, MINUTE, SECOND
from ykui.importers.notes import COST, WAITS, Notes
from ykui.importers.table.faults import AmbiguousError
from ykui.importers.table.mapping import CPU_UNITS, GPU_UNITS, MEMORY_UNITS, TIME_UNITS, Column, Units

# Any text that may be a number, such as 1,500.5 or 1 500,5 or 1e3. `_FORMS` then checks the places of its marks.
NUMBER = r"[+-]?[.,]?[0-9](?:[0-9.,'’]|[ ](?=[0-9]{3})){0,40}(?:[eE][+-]?[0-9]{1,2})?"
_NUMBER_AND_UNIT = re.compile(rf"({NUMBER}) ?([A-Za-z]*)")


_LONGEST_TIME = 200 * 365 * DAY
# As in 1:30:00, Slurm's 2-01:30:00, and Python's "2 days, 1:30:00".
_CLOCK = re.compile(
    r"(?:(?P<days>[0-9]{1,5})(?:-| ?days?,? |d ?))?"
    r"(?P<first>[0-9]{1,7}):(?P<second>[0-5][0-9])(?::(?P<third>[0-5][0-9]))?(?:[.,](?P<fraction>[0-9]{1,9}))?"
)
# One number with its unit, such as the "1 hour " of "1 hour 30 min".
_PART = re.compile(rf"({NUMBER}) ?([a-z]+)[.,]? ?(?:and )?")
_ISO_DURATION = re.compile(r"p([0-9.,]+d)?(?:t([0-9.,hms]+))?")
# As in "2 x A100", "A100 x 2", and Slurm's "gpu:a100:2".
_GPUS_OF_A_MODEL = (
    re.compile(r"([0-9]{1,6}) ?[x×] ?[a-z][\w -]*"),
    re.compile(r"[a-z][\w -]* [x×] ?([0-9]{1,6})"),
    re.compile(r"(?:gres[/:]|nvidia\.com/)?gpu(?::[a-z][\w.-]*)?[:=] ?([0-9]{1,6})"),
)


def _form(decimal_mark: str, thousands_mark: str) -> re.Pattern[str]:
    """The pattern of a number with these marks. Its groups are the whole part, the fraction and the exponent."""
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{thousands_mark} '’][0-9]{{3}})+"
    return re.compile(rf"([+-]?(?:{grouped}|[0-9]*))(?:[{decimal_mark}]([0-9]*))?([eE][+-]?[0-9]+)?")


_FORMS = {".": _form(".", ","), ",": _form(",", ".")}


def _readings(text: str) -> dict[str, Decimal]:
    """The value of a number for each decimal mark with which it makes sense."""
    readings = {}
    for mark, form in _FORMS.items():
        match = form.fullmatch(text)
        if match:
            whole = re.sub(r"[^0-9+-]", "", match[1])
            readings[mark] = Decimal(f"{whole}.{match[2] or 0}{match[3] or ''}")
    return readings


def marks_shown_by(cells: Iterable[str]) -> set[str]:
    """The decimal marks that these cells certainly use. 0,5 proves the comma, but 1,500 proves nothing."""
    marks: set[str] = set()
    for cell in set(cells):
        match = _NUMBER_AND_UNIT.fullmatch(cell)
        if match and not match[1].isdecimal():
            readings = _readings(match[1])
            if len(readings) == 1:
                marks.update(readings)
    return marks


@frozen
class NumberParser:
    """Parses the numbers of one column. 1,500 has two readings, so the --map or other cells must settle it."""

    column: Column
    marks: set[str]  # The decimal marks that this column proves or, if it proves none, that the table does.
    has_commas_between_cells: bool

    def read(self, text: str) -> Decimal:
        """The value of a text that matches NUMBER."""
        if text.isdecimal():
            return Decimal(text)
        readings = _readings(text)
        if self.column.decimal_mark:
            readings = {mark: value for mark, value in readings.items() if mark == self.column.decimal_mark}
        values = set(readings.values())
        if not values:
            raise ValueError(f"'{text}' is not a number")
        if len(values) == 1:
            return values.pop()
        if len(self.marks) == 1:
            return readings[min(self.marks)]
        if self.has_commas_between_cells and "." in text and not self.marks:
            return readings["."]  # Where the comma is the decimal mark, spreadsheets put semicolons between cells.
        raise AmbiguousError(
            f"'{text}' may be {readings['.'].normalize():f} or {readings[','].normalize():f}. "
            f"Name the decimal mark in --map: {self.column.with_hint('point')} or {self.column.with_hint('comma')}"
        )

    def read_plain(self, text: str) -> Decimal:
        """The value of any text, which may have no unit."""
        if not re.fullmatch(NUMBER, text):
            raise ValueError(f"'{text}' is not a number")
        return self.read(text)


@frozen
class AmountParser:
    """Parses the cells of one column into milliseconds, thousandths of a core, whole GPUs or bytes."""

    column: Column
    unit: str | None  # For a number that has none in its cell.
    numbers: NumberParser
    notes: Notes

    def duration(self, text: str) -> int:
        length = self.time_from_zero(text)
        if length > _LONGEST_TIME:
            raise ValueError(f"'{text}' is longer than the limit of 200 years")
        return length

    def time_from_zero(self, text: str) -> int:
        """A length of time in milliseconds, with no upper limit. It may be 1:30:00, 1h30m or a bare number."""
        clock = _CLOCK.fullmatch(text)
        if clock:
            return self._clock(clock)
        if not re.fullmatch(NUMBER, text):
            return self._parts(text)
        if self.unit is None:
            raise AmbiguousError(f"'{text}' has no unit. Add s, ms, min, h or d in --map: {self.column.with_hint('s')}")
        return round(self._not_negative(text) * TIME_UNITS[self.unit])

    def _clock(self, clock: re.Match[str]) -> int:
        """Of two parts, as in 1:30, the first is minutes if there is a fraction, and hours if there are days.

        Otherwise the column's unit must tell.
        """
        days = int(clock["days"] or 0) * DAY
        first = int(clock["first"])
        second = int(clock["second"])
        fraction = round(Decimal(f"0.{clock['fraction'] or 0}") * SECOND)
        if clock["third"]:
            return days + first * HOUR + second * MINUTE + int(clock["third"]) * SECOND + fraction
        unit_of_first = TIME_UNITS.get(self.unit or "")
        if clock["fraction"] or (unit_of_first == MINUTE and not clock["days"]):
            return days + first * MINUTE + second * SECOND + fraction
        if clock["days"] or unit_of_first == HOUR:
            return days + first * HOUR + second * MINUTE
        raise AmbiguousError(
            f"'{clock[0]}' may be hours and minutes, or minutes and seconds. "
            f"Name its first part in --map: {self.column.with_hint('h')} or {self.column.with_hint('min')}"
        )

    def _parts(self, text: str) -> int:
        """Numbers with units, as in 1h30m, "1 hour 30 min" and PT1H30M."""
        rest = text.lower()
        iso = _ISO_DURATION.fullmatch(rest)
        if iso and any(iso.groups()):
            rest = "".join(iso.groups(""))
        length = Decimal(0)
        while rest:
            part = _PART.match(rest)
            if part is None or part[2] not in TIME_UNITS:
                raise ValueError(f"'{text}' is not a length of time, such as 90s, 1h 30m or 1:30:00")
            length += self._not_negative(part[1]) * TIME_UNITS[part[2]]
            rest = rest[part.end() :]
        return round(length)

    def cpu(self, text: str) -> int:
        number, unit = self._split(text, CPU_UNITS, "a number of CPUs, such as 2, 0.5 or 500m")
        return _rounded_up(text, number * CPU_UNITS[(unit or self.unit or "cores").lower()])

    def gpu(self, text: str) -> int:
        for form in _GPUS_OF_A_MODEL:
            match = form.fullmatch(text.lower())
            if match:
                self.notes.omit("The models of GPUs. Any GPU will do", touches=WAITS)
                return int(match[1])
        number, unit = self._split(text, GPU_UNITS, "a number of GPUs, such as 2 or 2 x A100")
        gpus = number * GPU_UNITS[(unit or self.unit or "gpus").lower()] / 1000
        if gpus != math.ceil(gpus):
            self.notes.assume(
                "A part of a GPU counts as a whole one, since Kubernetes gives out only whole ones",
                touches=WAITS + COST,
            )
        return _rounded_up(text, gpus)

    def memory(self, text: str) -> int:
        number, unit = self._split(text, MEMORY_UNITS, "an amount of memory, such as 512Mi or 4 GB")
        if unit or self.unit:
            return _rounded_up(text, number * self._bytes_in(unit))
        if 0 < number < MIB:  # This is too small to be meant as bytes.
            raise AmbiguousError(f"'{text}' has no unit. Add Mi, Gi, MB or GB in --map: {self.column.with_hint('Gi')}")
        if number:
            self.notes.assume("Memory without a unit is in bytes", self.column.name)
        return _rounded_up(text, number)

    def _bytes_in(self, written: str) -> int:
        """The bytes in the unit that is `written` in the cell, or else in the column's unit.

        G and GB are powers of 1,000, unless the column's unit is a power of 1,024. Those have an i, as Gi has.
        A lower-case m, g or t in the cell is a power of 1,024 too, as in Spark.
        """
        unit = written.lower() or self.unit or "b"
        if "i" in unit or MEMORY_UNITS[unit] == 1:
            return MEMORY_UNITS[unit]
        binary = MEMORY_UNITS[f"{unit[0]}i"]
        if written in ("m", "g", "t"):
            self.notes.assume("512m is 512Mi and 4g is 4Gi, as for Spark", self.column.name)
            return binary
        if "i" in (self.unit or ""):
            return binary
        self.notes.assume(
            "MB and GB are powers of 1,000, as M and G are in Kubernetes. For powers of 1,024, write "
            + self.column.with_hint(f"{unit[0].upper()}i"),
            touches=WAITS + COST,
        )
        return MEMORY_UNITS[unit]

    def _split(self, text: str, units: Units, expected: str) -> tuple[Decimal, str]:
        """The number of a cell, and its unit as it is written there."""
        match = _NUMBER_AND_UNIT.fullmatch(text)
        if match is None or (match[2] and match[2].lower() not in units):
            raise ValueError(f"'{text}' is not {expected}")
        return self._not_negative(match[1]), match[2]

    def _not_negative(self, text: str) -> Decimal:
        number = self.numbers.read(text)
        if number < 0:
            raise ValueError(f"'{text}' is below zero")
        return number


def _rounded_up(text: str, amount: Decimal) -> int:
    if amount > INT64_MAX:
        raise ValueError(f"'{text}' is too large")
    return math.ceil(amount)
