"""Parses the cells that say when something happened. A fault is a ValueError.

A cell may be a date, a time of day, a Unix time, a spreadsheet's day number, or
a length of time since some unknown start.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from enum import Enum
from typing import NamedTuple

from yksched.scenario.dates import EPOCH, Deadline
from yksched.units import DAY, HOUR, MINUTE, SECOND
from ykui.importers.clock import ASSUMED_DAY, date_of
from ykui.importers.history.model import ZERO_WITHOUT_DATES
from ykui.importers.notes import Notes
from ykui.importers.table.amounts import NUMBER, AmountParser
from ykui.importers.table.faults import AmbiguousError
from ykui.importers.table.mapping import TIME_UNITS, Column

# From the year 2001 to the year 2096, in seconds since 1970.
_UNIX_SECONDS = range(10**9, 4 * 10**9)
_TICKS_PER_SECOND = (1, 10**3, 10**6, 10**9)  # A Unix time may be in seconds, or milli-, micro- or nanoseconds.
_LATEST_MOMENT = 8000 * 365 * DAY
_SPREADSHEET_DAYS = range(32_874, 73_051)  # From the year 1990 to the year 2099.
_SPREADSHEET_DAY_0 = datetime(1899, 12, 30)

_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_ISO_TIME = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?(?:Z|[+-][0-9:]{5})?")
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
# Each form of a date, with the orders that it may have. The groups are named for the first of those.
_DATE_FORMS = (
    (re.compile(r"(?P<year>[0-9]{4})[-/.](?P<month>[0-9]{1,2})[-/.](?P<day>[0-9]{1,2})"), ()),
    (re.compile(rf"{_MONTH_NAME}[ -]{_DAY},?[ -]{_YEAR}"), ()),
    (re.compile(rf"{_DAY}\.?[ /-]{_MONTH_NAME},?[ /-]{_YEAR}"), ("dmy", "ymd")),
    (re.compile(rf"(?P<day>[0-9]{{1,2}})\. ?(?P<month>[0-9]{{1,2}})\. ?{_YEAR}"), ("dmy", "ymd")),
    (re.compile(rf"(?P<day>[0-9]{{1,2}})[/-](?P<month>[0-9]{{1,2}})[/-]{_YEAR}"), ("dmy", "mdy", "ymd")),
)
_NAMES_OF_PARTS = {"d": "the day", "m": "the month", "y": "the year"}
_UTC_IN_A_NAME = re.compile(r"(?:^|[\W_])(?:utc|gmt)\)?$", re.IGNORECASE)  # As in "Start (UTC)" and start_utc.
# Hours ahead of UTC. Names such as CST, IST and BST are not here, because several zones have them.
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9}
_ZONES |= {"mez": 1, "mesz": 2}
_ZONES |= {"est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}


# The days that a written date may mean, by the order of its parts. The key is "" if the order is certain.
_Readings = Mapping[str, date]


class _DateAndTime(NamedTuple):
    """What a cell says. Either the date or the time of day may be missing."""

    days: _Readings | None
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
    """Parses all time columns of a table. They share a clock, and a zone or an order that only some of them name."""

    def __init__(self, columns: Sequence[Column], cells: Iterable[str], notes: Notes) -> None:
        self._notes = notes
        self._zones = list(dict.fromkeys(column.zone for column in columns if column.zone))
        self._cells = {text: _find_parts(text) for text in cells if not text.isdecimal()}
        named_orders = [column.date_order for column in columns if column.date_order]
        self._orders = named_orders[:1] or _likely_orders(cell.days for cell in self._cells.values() if cell)
        self.clock: Clock | None = None  # None until the first cell is read.
        self._first_cell = ""  # The cell that set the clock, for error messages.
        self._zone: tzinfo | None = None  # That of the first date.
        self._has_times_of_day = False

    @property
    def zero(self) -> datetime | None:
        """The moment from which the table's times count, in its zone. None if they say nothing of the clock."""
        if self.clock is not Clock.COUNTED:
            return EPOCH.astimezone(self._zone or next(iter(self._zones), UTC))
        return ASSUMED_DAY - timedelta(milliseconds=ZERO_WITHOUT_DATES) if self._has_times_of_day else None

    def deadline(self, amounts: AmountParser, text: str) -> Deadline:
        """A date and time, a time of day, or a length of time. The job's other times must have been read."""
        column = amounts.column
        cell = self._cells.get(text) or _spreadsheet_date(amounts, text)
        is_unix_time = re.fullmatch("[0-9]{10,19}", text) and amounts.unit is None
        if not is_unix_time and (cell is None or (cell.days is None and amounts.unit is not None)):
            return Deadline(amounts.duration(text))
        zero = self.zero
        if zero is None:
            raise AmbiguousError(f"'{text}' is by the clock, and the jobs' times are not. Write one such as 90m")
        if cell is None or cell.days is not None:
            due = self.read(amounts, text)[-1]
            if cell and ":" not in text and not re.fullmatch(NUMBER, text):
                raise AmbiguousError(f"'{text}' may mean the start of that day or its end. Give the time too")
            return Deadline(date_of(due, zero) or zero)
        if cell.minutes_ahead_of_utc is not None or cell.unknown_zone or column.zone not in (None, zero.tzinfo):
            raise AmbiguousError(f"'{text}' needs a date, since only then can it have a zone of its own")
        if cell.hour > 23 or max(cell.minute, cell.second) > 59:
            raise ValueError(f"'{text}' is not a time of day. For a length of time, write {column.with_hint('h')}")
        remark = f"Deadlines such as 06:00 are times of day. For lengths of time, write {column.with_hint('h')}"
        self._notes.assume(remark)
        return Deadline(time(cell.hour, cell.minute, cell.second))

    def read(self, amounts: AmountParser, text: str) -> tuple[int, ...]:
        """The times on the table's clock that the cell may mean, earliest first. `amounts` is that of its column."""
        cell = self._cells.get(text) or _spreadsheet_date(amounts, text)
        if cell is None:
            return (self._counted(amounts, text),)
        if cell.days is None:
            return (self._time_of_day(cell, amounts, text),)
        return self._on_a_day(cell, self._day(cell.days, amounts.column, text), amounts.column, text)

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
            raise AmbiguousError(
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
        self._has_times_of_day = True
        self._notes.assume("Times such as 09:30 are hours and minutes. They have no date, so all are on one day")
        whole_seconds = cell.hour * HOUR + cell.minute * MINUTE + cell.second * SECOND
        return ZERO_WITHOUT_DATES + whole_seconds + cell.microsecond // 1000

    def _day(self, days: _Readings, column: Column, text: str) -> date:
        if "" in days:
            return days[""]
        orders = [column.date_order] if column.date_order else self._orders
        meant = {days[order] for order in orders if order in days}
        if len(meant) == 1:
            if "ymd" in days and days["ymd"] not in meant and not column.date_order:
                self._notes.assume(f"Dates have the year last. If it is first, write {column.with_hint('ymd')}")
            return meant.pop()
        if not days or (orders and not meant):
            raise ValueError(f"'{text}' is not a date and time that exists")
        choices = [order for order in days if order in orders] or ["dmy", "mdy"]
        raise AmbiguousError(
            f"'{text}' may have {' or '.join(_NAMES_OF_PARTS[order[0]] for order in choices)} first, and the other "
            f"dates do not settle it. Name the order in --map: {' or '.join(map(column.with_hint, choices))}"
        )

    def _on_a_day(self, cell: _DateAndTime, day: date, column: Column, text: str) -> tuple[int, ...]:
        zone = self._zone_of(cell, column, text)
        self._zone = self._zone or column.zone or next(iter(self._zones), zone)
        try:
            moment = datetime(day.year, day.month, day.day, cell.hour, cell.minute, cell.second, cell.microsecond, zone)
        except ValueError:
            raise ValueError(f"'{text}' is not a date and time that exists") from None
        if moment.year <= 1970:
            raise ValueError(f"'{text}' is too long ago to be the time of a job")
        before = round(moment.timestamp() * SECOND)
        if isinstance(zone, timezone):
            return (before,)
        # `fold=1` reads a local time as after a change of the clocks. That matters only in the hour of the change.
        after = round(moment.replace(fold=1).timestamp() * SECOND)
        if after < before:
            self._notes.assume("Times in the hour that the clocks skip are read as before the change", text)
        return (before, after) if after > before else (before,)

    def _zone_of(self, cell: _DateAndTime, column: Column, text: str) -> tzinfo:
        """The zone that the cell names, or else the one in --map, or else UTC."""
        if cell.minutes_ahead_of_utc is not None:
            self._use_clock(Clock.WORLD, text)
            if abs(cell.minutes_ahead_of_utc) * MINUTE >= DAY:
                raise ValueError(f"'{text}' is a day or more away from UTC")
            return timezone(timedelta(minutes=cell.minutes_ahead_of_utc))
        zone = column.zone or self._shared_zone(column, text)
        if cell.unknown_zone and not (zone and _may_be_called(zone, cell.unknown_zone)):
            advice = column.with_hint("Europe/Berlin")
            raise AmbiguousError(f"the zone {cell.unknown_zone} is not clear. Name it in --map, as in {advice}")
        if zone is None and self.clock is None:
            advice = column.with_hint("Europe/Berlin")
            self._notes.assume(f"Times without a zone are in UTC. To name another, write {advice}")
        self._use_clock(Clock.WORLD if zone else Clock.LOCAL, text)
        return zone or UTC

    def _shared_zone(self, column: Column, text: str) -> tzinfo | None:
        """The zone of a column for which --map names none."""
        if not self._zones:
            return None
        if _UTC_IN_A_NAME.search(column.name):
            return UTC
        if len(self._zones) > 1:
            advice = column.with_hint("UTC")
            raise AmbiguousError(f"'{text}' may be in either zone of the other columns. Name its own, as in {advice}")
        return next(iter(self._zones))

    def _use_clock(self, clock: Clock, text: str) -> None:
        """The first cell sets the table's clock. A later cell on another clock raises ValueError."""
        if self.clock is None:
            self.clock = clock
            self._first_cell = text
        if clock is self.clock:
            return
        cause = f"'{text}' {clock.value}, but '{self._first_cell}' {self.clock.value}"
        if Clock.COUNTED in (clock, self.clock):
            raise AmbiguousError(f"{cause}. Write all times in one way")
        raise AmbiguousError(f"{cause}. Name the missing zone in --map, as in at=COLUMN:UTC or at=COLUMN:Europe/Berlin")


def _likely_orders(dates: Iterable[_Readings | None]) -> list[str]:
    """The orders in which all dates exist. 25/03/2026 proves that the day comes first.

    Most dates such as 25/03/26 exist with the year first too. That order is dropped if it spreads the table over a
    longer time, as it does when the days are taken for years.
    """
    unclear = [days for days in dates if days and "" not in days]
    spans = {}
    for order in ("dmy", "mdy", "ymd"):
        if unclear and all(order in days for days in unclear):
            spans[order] = max(days[order] for days in unclear) - min(days[order] for days in unclear)
    if len(spans) > 1 and "ymd" in spans and spans["ymd"] > min(spans.values()):
        del spans["ymd"]
    return list(spans)


def _may_be_called(zone: tzinfo, name: str) -> bool:
    """Whether a name such as CST is the zone's in winter or in summer. Some zones have only numbers for names."""
    names = {datetime(2025, month, 1, tzinfo=zone).tzname() or "" for month in (1, 7)}
    return name in names or not any(each.isalpha() for each in names)


def _spreadsheet_date(amounts: AmountParser, text: str) -> _DateAndTime | None:
    """The local time that a number of days such as 46085.375 stands for, to the second."""
    if TIME_UNITS.get(amounts.unit or "") != DAY or not re.fullmatch(NUMBER, text) or "e" in text.lower():
        return None
    days = amounts.numbers.read(text)
    if int(days) not in _SPREADSHEET_DAYS:
        return None
    amounts.notes.assume("Numbers of days such as 46085 are dates, as a spreadsheet counts them")
    return _parts_of(_SPREADSHEET_DAY_0 + timedelta(seconds=round(days * DAY / SECOND)))


def _parts_of(moment: datetime) -> _DateAndTime:
    offset = moment.utcoffset()
    ahead = None if offset is None else offset // timedelta(minutes=1)
    return _DateAndTime({"": moment.date()}, moment.hour, moment.minute, moment.second, moment.microsecond, ahead)


def _find_parts(cell: str) -> _DateAndTime | None:
    """What the cell says, or None if it is no date and no time of day."""
    if _ISO_TIME.fullmatch(cell):
        with suppress(ValueError):
            return _parts_of(datetime.fromisoformat(cell))
    text = _WEEKDAY.sub("", cell.lower())
    match = _TIME_OF_DAY.search(text)
    rest = text[: match.start()] + text[match.end() :] if match else text
    days = _days(rest)
    if rest and days is None:
        return None
    if match is None:
        return _DateAndTime(days)
    offset = _offset(match["zone"], match["offset"])
    return _DateAndTime(
        days=days,
        hour=_hour(int(match["hour"]), match["half"]),
        minute=int(match["minute"]),
        second=int(match["second"] or 0),
        microsecond=int((match["fraction"] or "").ljust(6, "0")[:6]),
        minutes_ahead_of_utc=offset,
        unknown_zone=match["zone"].upper() if offset is None and match["zone"] else "",
    )


def _days(text: str) -> _Readings | None:
    """None if the text has no form of a date. A reading that does not exist is left out."""
    for form, orders in _DATE_FORMS:
        match = form.fullmatch(text)
        if match is None:
            continue
        day, month, year = int(match["day"]), _month(match["month"]), int(match["year"])
        full_year = year + 2000 if len(match["year"]) == 2 else year
        parts = {"dmy": (full_year, month, day), "mdy": (full_year, day, month), "ymd": (day + 2000, month, year)}
        may_have_year_first = len(match["day"]) == len(match["year"])
        possible = [order for order in orders if order != "ymd" or may_have_year_first]
        days = {}
        for order in possible if len(possible) > 1 else [""]:
            with suppress(ValueError):
                days[order] = date(*parts[order or "dmy"])
        return days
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
