"""Moments as people type them. A text that could mean two moments is refused, with a way to write each."""

import re
from datetime import UTC, date, datetime, time, timedelta

from yksched.units import HOUR, MINUTE, SECOND, duration_text, milliseconds
from ykui.wording.clock import MONTHS, Clock

_OFFSET = re.compile(r"(\+?)(?:([0-9]{1,6}):)?([0-9]{1,2}):([0-9]{2})(?:\.([0-9]{1,3}))?")  # [h:]m:s[.fraction]
_BY_THE_CLOCK = re.compile(
    rf"(?:(?P<date>[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}})[T ]?|(?P<day>[0-9]{{1,2}}) (?P<month>{'|'.join(MONTHS)}) )?"
    r"(?:(?P<hour>[0-9]{1,2})(?P<rest>:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]{1,9})?)?))?"
    r" ?(?:(?:UTC)?(?P<offset>[+-][0-9]{2}(?::?[0-9]{2})?)|(?P<zone>[A-Z]{1,5}))?",
    re.IGNORECASE | re.ASCII,
)
_MOST_CHOICES = 3


class NotATimeError(ValueError):
    """The text has the form of no time at all."""


def time_forms(clock: Clock) -> str:
    """For hints and messages."""
    if clock.zero is None:
        return "a time since the start (90s, 14:32.1)"
    first = clock.local(clock.first)
    by_the_clock = f"a time of day in {clock.zone} ({first:%H:%M}), a date and time ({first:%Y-%m-%d %H:%M})"
    return f"{by_the_clock}, or 90m from the start"


def depends_on_the_end(text: str, clock: Clock) -> bool:
    """Whether `parse_moment` could answer better if it knew when the run ends."""
    if clock.has_end:
        return False
    offset = _OFFSET.fullmatch(text.strip())
    if offset and _may_be_hours(offset):
        return True
    return clock.zero is not None and _clock_time(text.strip()) is not None


def parse_moment(text: str, clock: Clock, what: str = "run") -> int:
    """Messages call the clock's period `what`. Raises ValueError."""
    text = " ".join(text.split())
    offset, clock_time = _OFFSET.fullmatch(text), _clock_time(text)
    if clock_time and clock.zero is not None:
        # For a real cluster, 02:30:15 is always a time of day.
        as_offset = _offset_ms(offset) if offset and offset[2] and clock.is_exact else None
        return _one_of(text, _moments_named(clock_time, clock), as_offset, clock, what)
    if offset:
        at = _since_the_start(offset, clock)
    elif clock_time:
        raise ValueError(f"'{text}' is a time by the clock, but the scenario has no start; write a time such as 90m")
    else:
        try:
            at = clock.first + milliseconds(text.replace(" ", ""))
        except ValueError:
            raise NotATimeError(f"'{text}' is not {time_forms(clock)}") from None
    if at > clock.last and not clock.is_exact:  # A simulation can go on, and a recording cannot.
        raise ValueError(f"'{text}' is not in the {what}, {_extent(clock)}")
    return at


def _clock_time(text: str) -> re.Match[str] | None:
    match = _BY_THE_CLOCK.fullmatch(text)
    return match if match and (match["hour"] or match["date"]) else None


def _offset_ms(offset: re.Match[str]) -> int:
    _, hours, minutes, seconds, fraction = offset.groups(default="0")
    return int(hours) * HOUR + int(minutes) * MINUTE + int(seconds) * SECOND + int(fraction.ljust(3, "0"))


def _may_be_hours(offset: re.Match[str]) -> bool:
    """As 5:10 may, but neither 5:10.0 nor 0:05:10."""
    return offset[2] is None and offset[5] is None


def _since_the_start(offset: re.Match[str], clock: Clock) -> int:
    ms = _offset_ms(offset)
    as_hours = ms * 60
    if ms and _may_be_hours(offset) and _may_come(clock.first + as_hours, clock):
        message = f"'{offset[0]}' is ambiguous: write {duration_text(ms)} or {duration_text(as_hours)}"
        raise ValueError(message if offset[1] else f"{message}. For a time of day, the scenario needs a start")
    return clock.first + ms


def _may_come(at: int, clock: Clock) -> bool:
    return at <= clock.last or not clock.has_end


def _moments_named(typed: re.Match[str], clock: Clock) -> list[int]:
    """Those of the clock's period, in order. If its end is not known, a later moment will do when there is no other."""
    shown: list[int] = []
    is_skipped = False
    for local in _readings(typed, clock):
        at = clock.moment(local)
        # A moment that is shown to the second can be typed as it is shown.
        if at < clock.first - clock.first % SECOND or not _may_come(at, clock):
            continue
        if clock.local(at).astimezone(local.tzinfo).utcoffset() == local.utcoffset():
            shown.append(max(at, clock.first))
        else:
            is_skipped = True
    if is_skipped and not shown:
        raise ValueError(f"there is no '{typed[0]}' in {clock.zone}, because the clocks go forward")
    # The first may be in the hour that comes twice.
    return sorted({at for at in shown if at <= max(clock.last, shown[0] + HOUR)})


def _readings(typed: re.Match[str], clock: Clock) -> list[datetime]:
    """On each day that the text may mean, both before and after a change of the clocks."""
    assert clock.zero is not None
    try:
        time_of_day = time.fromisoformat(f"{typed['hour'] or 0:0>2}{typed['rest'] or ':00'}{typed['offset'] or ''}")
        days = _days_named(typed, clock)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"'{typed[0]}' is not a time by the clock: {error}") from None
    name = (typed["zone"] or "").upper()
    is_utc = name in ("UTC", "Z")
    zone = time_of_day.tzinfo or (UTC if is_utc else clock.zero.tzinfo)
    readings = [datetime.combine(day, time_of_day, zone).replace(fold=fold) for day in days for fold in (0, 1)]
    if is_utc or not name or not readings:
        return readings
    if named := [local for local in readings if str(local.tzname()).upper() == name]:
        return named
    raise ValueError(f"'{typed[0]}' names a zone that {clock.zone} does not have then; write UTC, or an offset")


def _days_named(typed: re.Match[str], clock: Clock) -> list[date]:
    if typed["date"]:
        day = date.fromisoformat(typed["date"])
        if not 1900 <= day.year < 9000:
            raise ValueError("the year is out of range")
        return [day]
    first, last = clock.local(clock.first).date(), clock.local(clock.last).date()
    # In another zone it may be another day. A day with its month may be up to a year after all that is sure to come.
    more = 366 if typed["month"] else 2
    days = [first + timedelta(days=number) for number in range(-1, (last - first).days + more + 1)]
    if not typed["month"]:
        return days
    return [day for day in days if (day.day, MONTHS[day.month - 1]) == (int(typed["day"]), typed["month"].title())]


def _one_of(text: str, moments: list[int], as_offset: int | None, clock: Clock, what: str) -> int:
    choices = [clock.full(at) for at in moments[:_MOST_CHOICES]]
    if as_offset is not None and _may_come(as_offset, clock) and moments != [as_offset]:
        if not moments:
            return as_offset
        raise ValueError(
            f"'{text}' is ambiguous: write {choices[0]} for the time of day, or +{text} for so long after the start"
        )
    if not moments:
        hint = ". For a time since the start, write one such as 90m" if clock.is_exact else ""
        raise ValueError(f"'{text}' is not in the {what}, {_extent(clock)}{hint}")
    if len(moments) == 1:
        return moments[0]
    if clock.local(moments[0]).date() == clock.local(moments[-1]).date():
        raise ValueError(f"'{text}' comes twice, because the clocks go back: write {' or '.join(choices)}")
    raise ValueError(f"'{text}' comes more than once in the {what}, {_extent(clock)}. Give the date too: {choices[0]}")


def _extent(clock: Clock) -> str:
    if not clock.has_end:
        return f"which starts at {clock.full(clock.first)}"
    return f"which runs from {clock.full(clock.first)} to {clock.full(clock.last)}"
