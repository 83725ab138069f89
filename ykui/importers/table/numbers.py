"""Numbers with a decimal point or a decimal comma, and with or without marks between the thousands.

1,500 can be read in two ways. The --map or the table's other cells must show which is meant, or else the import stops.
"""

import re
from collections.abc import Iterable
from decimal import Decimal

from attrs import frozen

from ykui.importers.table.mapping import Column

# Any text that may be a number, such as 1,500.5 or 1 500,5 or 1e3. `_FORMS` then checks the places of its marks.
NUMBER = r"[+-]?[.,]?[0-9](?:[0-9.,'’]|[ ](?=[0-9]{3})){0,40}(?:[eE][+-]?[0-9]{1,2})?"
NUMBER_AND_UNIT = re.compile(rf"({NUMBER}) ?([A-Za-z]*)")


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
        match = NUMBER_AND_UNIT.fullmatch(cell)
        if match and not match[1].isdecimal():
            readings = _readings(match[1])
            if len(readings) == 1:
                marks.update(readings)
    return marks


@frozen
class Numbers:
    """Reads the numbers of one column.

    `marks` is the result of `marks_shown_by` for this column or, if that is empty, for the whole table.
    """

    column: Column
    marks: set[str]
    has_commas_between_cells: bool

    def read(self, text: str) -> Decimal:
        """The value of a text that matches NUMBER. Raises ValueError if it has no value, or two possible ones."""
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
        raise ValueError(
            f"'{text}' may be {readings['.'].normalize():f} or {readings[','].normalize():f}. "
            f"Name the decimal mark in --map: {self.column.with_hint('point')} or {self.column.with_hint('comma')}"
        )

    def read_plain(self, text: str) -> Decimal:
        """Like `read`, for any text. It raises ValueError if the text is more than a number, such as 2 GB."""
        if not re.fullmatch(NUMBER, text):
            raise ValueError(f"'{text}' is not a number")
        return self.read(text)
