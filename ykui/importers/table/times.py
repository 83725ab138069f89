"""Parses the cells that say when something happened. A fault is a ValueError.

A cell may be a date, a time of day, a Unix time, or a length of time since some unknown start.
"""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from enum import Enum
from typing import NamedTuple

from yksched.units import DAY, HOUR, MINUTE, SECOND
from ykui.importers.history.model import ZERO_WITHOUT_DATES
from ykui.importers.notes import Notes
from ykui.importers.table.amounts import NUMBER, AmountParser
from ykui.importers.table.mapping import Column

# From the year 2001 to the year 2096, in seconds since 1970.
_UNIX_SECONDS = range(10**9, 4 * 10**9)
_TICKS_PER_SECOND = (1, 10**3, 10**6, 10**9)  # A Unix time may be in seconds, or milli-, micro- or nanoseconds.
_LATEST_MOMENT = 8000 * 365 * DAY
_MONTHS_IN_A_YEAR = 12

_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]? ")
# As in 09:30, "at 9:30 pm" and T09:30:15.5+02:00. All patterns here are for lower-case text.
_TIME_OF_DAY = re.compile(
    r"(?:^|,? at |,? |(?<=[0-9])[t_])(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})"
    r"(?::(?P<second>[0-9]{2})(?:[.,](?P<fraction>[0-9]{1,9}))?)?"
    r"(?: ?(?P<half>[ap])\.?m\b\.?)?"
    r"(?: ?(?P<zone>[a-z]{1,5}))?(?: ?(?P<offset>[+-][0-9]{1,2}(?::?[0-9]{2})?)(?: [a-z]{3,5})?)?"
)
_YEAR = r"(?P<year>[0-9]{4}|[0-9]{2})"
_DAY = r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_MONTH_NAME = r"(?P<month>[a-z]{3,9})\.?"
# The forms in which the order of day and month is certain: 2026-03-04, 4.3.2026, 4 mar 2026 and mar 4, 2026.
_CLEAR_DATES = (
    re.compile(r"(?P<year>[0-9]{4})[-/.](?P<month>[0-9]{1,2})[-/.](?P<day>[0-9]{1,2})"),
    re.compile(rf"(?P<day>[0-9]{{1,2}})\. ?(?P<month>[0-9]{{1,2}})\. ?{_YEAR}"),
    re.compile(rf"{_DAY}\.?[ /-]{_MONTH_NAME},?[ /-]{_YEAR}"),
    re.compile(rf"{_MONTH_NAME}[ -]{_DAY},?[ -]{_YEAR}"),
)
_DATE_IN_EITHER_ORDER = re.compile(rf"(?P<day>[0-9]{{1,2}})[/-](?P<month>[0-9]{{1,2}})[/-]{_YEAR}")
# Hours ahead of UTC. Names such as CST, IST and BST are not here, because several zones have them.
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9}
_ZONES |= {"est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}


class _Date(NamedTuple):
    """A date as it is written, which may not exist."""

    year: int
    month: int
    day: int
    may_be_swapped: bool = False  # As in 03/04/2026. `day` then holds the first number.


class _DateAndTime(NamedTuple):
    """What a cell says. Either the date or the time of day may be missing."""

    date: _Date | None
    hour: int = 0
    minute: int = 0
    second: int = 0
    microsecond: int = 0
    minutes_ahead_of_utc: int | None = None  # None if the cell has no offset and no known zone.
    unknown_zone: str = ""  # The cell's name for a zone that is not in `_ZONES`, such as CST.


class Clock(Enum):
    """What a time counts from. Times on different clocks cannot be compared. The values are for error messages."""

    WORLD = "has a time zone"
    LOCAL = "has a date but no time zone"
    COUNTED = "has no date"


class TimeParser:
    """Parses all time columns of a table, since they share a clock and an order of day and month."""

    def __init__(self, columns: Sequence[Column], cells: Iterable[str], notes: Notes) -> None:
        self._notes = notes
        self._zone = next((column.zone for column in columns if column.zone), None)
        self._cells = {text: _find_parts(text) for text in cells if not text.isdecimal()}
        self._order = next((column.date_order for column in columns if column.date_order), self._proved_order())
        self.clock: Clock | None = None  # None until the first cell is read.
        self._first_cell = ""  # The cell that set the clock, for error messages.

    def _proved_order(self) -> str | None:
        """The order "dmy" or "mdy", if the dates prove just one. 25/03/2026 proves that the day comes first."""
        orders = set()
        for cell in self._cells.values():
            if cell and cell.date and cell.date.may_be_swapped:
                if cell.date.day > _MONTHS_IN_A_YEAR:
                    orders.add("dmy")
                if cell.date.month > _MONTHS_IN_A_YEAR:
                    orders.add("mdy")
        return orders.pop() if len(orders) == 1 else None

    def read(self, amounts: AmountParser, text: str) -> int:
        """The time on the table's clock. `amounts` is the parser of the cell's column."""
        cell = self._cells.get(text)
        if cell is None:
            return self._counted(amounts, text)
        if cell.date is None:
            return self._time_of_day(cell, amounts, text)
        return self._on_a_date(cell, cell.date, amounts.column, text)

    def _counted(self, amounts: AmountParser, text: str) -> int:
        """A number or a length of time. It counts from 1970 if it fits a Unix time, or else from any start."""
        is_number = re.fullmatch(NUMBER, text) is not None
        if is_number and "e" in text.lower():
            raise ValueError(f"'{text}' has lost its last digits. Format the column as a number, and save it again")
        if is_number and amounts.unit is None:
            number = amounts.numbers.read(text)
            for per_second in _TICKS_PER_SECOND:
                if int(number / per_second) in _UNIX_SECONDS:
                    self._notes.assume("Times that are large numbers count from 1970, as Unix times do")
                    self._use_clock(Clock.WORLD, text)
                    return round(number * SECOND / per_second)
            raise ValueError(
                f"'{text}' has no unit. Add one in --map, such as {amounts.column.with_hint('s')} for seconds, "
                f"or {amounts.column.with_hint('d')} for the days in which a spreadsheet counts dates"
            )
        try:
            moment = amounts.time_from_zero(text)
        except ValueError:
            if is_number:
                raise
            raise ValueError(f"'{text}' is not a time, such as 2026-03-04 09:30:00, or 90s from the start") from None
        if moment > _LATEST_MOMENT:
            raise ValueError(f"'{text}' is too far in the future; is its unit right?")
        if moment // SECOND in _UNIX_SECONDS and self.clock is not Clock.COUNTED:
            self._use_clock(Clock.WORLD, text)
            return moment
        self._use_clock(Clock.COUNTED, text)
        return ZERO_WITHOUT_DATES + moment

    def _time_of_day(self, cell: _DateAndTime, amounts: AmountParser, text: str) -> int:
        """A cell such as 09:30, which has no date. If the column has a unit, it is a length of time instead."""
        if amounts.unit is not None:
            return self._counted(amounts, text)
        if max(cell.minute, cell.second) >= 60 or cell.minutes_ahead_of_utc or cell.unknown_zone:
            raise ValueError(f"'{text}' is not a time of day, such as 09:30 or 09:30:15")
        self._use_clock(Clock.COUNTED, text)
        self._notes.assume("Times such as 09:30 are hours and minutes. They have no date, so all are on one day")
        whole_seconds = cell.hour * HOUR + cell.minute * MINUTE + cell.second * SECOND
        return ZERO_WITHOUT_DATES + whole_seconds + cell.microsecond // 1000

    def _on_a_date(self, cell: _DateAndTime, date: _Date, column: Column, text: str) -> int:
        date = self._in_order(date, column, text)
        zone = self._zone_of(cell, column, text)
        try:
            moment = datetime(date.year, date.month, date.day, tzinfo=zone).replace(
                hour=cell.hour, minute=cell.minute, second=cell.second, microsecond=cell.microsecond
            )
        except ValueError:
            raise ValueError(f"'{text}' is not a date and time that exists") from None
        if moment.year <= 1970:
            raise ValueError(f"'{text}' is too long ago to be the time of a job")
        # `fold=1` picks the other reading of a local time. The two differ only when summer time begins or ends.
        if moment.utcoffset() != moment.replace(fold=1).utcoffset():
            self._notes.assume("Times in the hour in which the clocks change are read as before the change", text)
        return round(moment.timestamp() * SECOND)

    def _in_order(self, date: _Date, column: Column, text: str) -> _Date:
        if not date.may_be_swapped or date.day == date.month or self._order == "dmy":
            return date
        if self._order == "mdy":
            return _Date(date.year, month=date.day, day=date.month)
        raise ValueError(
            f"'{text}' may have the day or the month first, and the other dates do not settle it. "
            f"Name the order in --map: {column.with_hint('dmy')} or {column.with_hint('mdy')}"
        )

    def _zone_of(self, cell: _DateAndTime, column: Column, text: str) -> tzinfo:
        """The zone that the cell names, or else the one in --map, or else UTC."""
        advice = column.with_hint("Europe/Berlin")
        if cell.minutes_ahead_of_utc is not None:
            self._use_clock(Clock.WORLD, text)
            if abs(cell.minutes_ahead_of_utc) * MINUTE >= DAY:
                raise ValueError(f"'{text}' is a day or more away from UTC")
            return timezone(timedelta(minutes=cell.minutes_ahead_of_utc))
        if self._zone:
            self._use_clock(Clock.WORLD, text)
            return self._zone
        if cell.unknown_zone:
            raise ValueError(f"the zone {cell.unknown_zone} is not clear. Name it in --map, as in {advice}")
        if self.clock is None:
            self._notes.assume(f"Times without a zone are in UTC. To name another, write {advice}")
        self._use_clock(Clock.LOCAL, text)
        return UTC

    def _use_clock(self, clock: Clock, text: str) -> None:
        """The first cell sets the table's clock. A later cell on another clock raises ValueError."""
        if self.clock is None:
            self.clock = clock
            self._first_cell = text
        if clock is self.clock:
            return
        cause = f"'{text}' {clock.value}, but '{self._first_cell}' {self.clock.value}"
        if Clock.COUNTED in (clock, self.clock):
            raise ValueError(f"{cause}. Write all times in one way")
        raise ValueError(f"{cause}. Name the missing zone in --map, as in at=COLUMN:UTC or at=COLUMN:Europe/Berlin")


def _find_parts(cell: str) -> _DateAndTime | None:
    """What the cell says, or None if it is no date and no time of day."""
    text = _WEEKDAY.sub("", cell.lower())
    time = _TIME_OF_DAY.search(text)
    rest = text[: time.start()] + text[time.end() :] if time else text
    date = _date(rest)
    if rest and date is None:
        return None
    if time is None:
        return _DateAndTime(date)
    offset = _offset(time["zone"], time["offset"])
    return _DateAndTime(
        date=date,
        hour=_hour(int(time["hour"]), time["half"]),
        minute=int(time["minute"]),
        second=int(time["second"] or 0),
        microsecond=int((time["fraction"] or "").ljust(6, "0")[:6]),
        minutes_ahead_of_utc=offset,
        unknown_zone=time["zone"].upper() if offset is None and time["zone"] else "",
    )


def _date(text: str) -> _Date | None:
    for form in (*_CLEAR_DATES, _DATE_IN_EITHER_ORDER):
        match = form.fullmatch(text)
        if match:
            year = int(match["year"]) + (2000 if len(match["year"]) == 2 else 0)
            return _Date(year, _month(match["month"]), int(match["day"]), may_be_swapped=form is _DATE_IN_EITHER_ORDER)
    return None


def _month(text: str) -> int:
    """The month's number, from digits or from the start of its English name. An unknown name gives 0."""
    if text.isdecimal():
        return int(text)
    for number, name in enumerate(_MONTHS, start=1):
        if name.startswith(text):
            return number
    return 0


def _hour(hour: int, half_of_day: str | None) -> int:
    """The hour from 0 to 23. `half_of_day` is "a" for a.m., "p" for p.m., or None."""
    if half_of_day == "a" and hour == 12:
        return 0
    if half_of_day == "p" and hour < 12:
        return hour + 12
    return hour


def _offset(zone: str | None, offset: str | None) -> int | None:
    """The minutes ahead of UTC, from an offset such as +02:00 or else from a zone's name. None if neither tells."""
    if offset is None:
        return _ZONES[zone] * 60 if zone in _ZONES else None
    digits = offset[1:].replace(":", "")
    if len(digits) <= 2:  # Only the hours are given, as in +02.
        digits += "00"
    minutes = int(digits[:-2]) * 60 + int(digits[-2:])
    return -minutes if offset.startswith("-") else minutes
