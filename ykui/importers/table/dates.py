"""Finds the parts of a date and a time of day, in the forms that people and programs write.

It only splits the text. `moments.py` then decides the order of day and month and the zone, and works out the time.
"""

import re

from attrs import frozen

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


@frozen
class Date:
    """A date, which is not yet checked.

    `may_be_swapped` is True for a form such as 03/04/2026, where either the day or the month may come first.
    `day` then holds the first number, and `month` the second.
    """

    year: int
    month: int
    day: int
    may_be_swapped: bool = False


@frozen
class Written:
    """What a cell says. Either the date or the time of day may be missing."""

    date: Date | None
    hour: int = 0
    minute: int = 0
    second: int = 0
    microsecond: int = 0
    minutes_ahead_of_utc: int | None = None  # None if the cell has no offset and no known zone.
    unknown_zone: str = ""  # The cell's name for a zone that is not in `_ZONES`, such as CST.


def find_parts(cell: str) -> Written | None:
    """What the cell says, or None if it is no date and no time of day."""
    text = _WEEKDAY.sub("", cell.lower())
    time = _TIME_OF_DAY.search(text)
    rest = text
    if time:
        rest = text[: time.start()] + text[time.end() :]
    date = _date(rest)
    if rest and date is None:
        return None
    if time is None:
        return Written(date)
    offset = _offset(time["zone"], time["offset"])
    unknown_zone = ""
    if offset is None and time["zone"]:
        unknown_zone = time["zone"].upper()
    return Written(
        date=date,
        hour=_hour(int(time["hour"]), time["half"]),
        minute=int(time["minute"]),
        second=int(time["second"] or 0),
        microsecond=int((time["fraction"] or "").ljust(6, "0")[:6]),
        minutes_ahead_of_utc=offset,
        unknown_zone=unknown_zone,
    )


def _date(text: str) -> Date | None:
    for form in (*_CLEAR_DATES, _DATE_IN_EITHER_ORDER):
        match = form.fullmatch(text)
        if match:
            year = int(match["year"])
            if len(match["year"]) == 2:
                year += 2000
            return Date(year, _month(match["month"]), int(match["day"]), may_be_swapped=form is _DATE_IN_EITHER_ORDER)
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
        if zone in _ZONES:
            return _ZONES[zone] * 60
        return None
    digits = offset[1:].replace(":", "")
    if len(digits) <= 2:  # Only the hours are given, as in +02.
        digits += "00"
    minutes = int(digits[:-2]) * 60 + int(digits[-2:])
    if offset.startswith("-"):
        return -minutes
    return minutes
