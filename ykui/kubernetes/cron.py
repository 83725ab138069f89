"""Cron schedules, as robfig/cron reads them. The controllers of Kubernetes, Spark, Ray and Argo all use that library.

Other crons differ from it: they take 7 for Sunday and L for a last day, and they make up for a change of the clocks.
"""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from itertools import count, product
from typing import NamedTuple

from yksched.scenario.dates import MILLISECOND
from yksched.units import SECOND, milliseconds

_DAY = timedelta(days=1)
_LONGEST_SEARCH = 6 * 365 * _DAY  # The library gives up after five calendar years without a firing.
_SHORT_FORMS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_RANGE = re.compile(r"(?:[*?]|(?P<first>\w+)(?:-(?P<last>\w+))?)(?:/(?P<step>0*[1-9][0-9]{0,8}))?", re.ASCII)


class _Field(NamedTuple):
    title: str
    lowest: int
    highest: int
    names: str = ""  # Of its values, from the lowest on.

    def values(self, text: str) -> set[int]:
        return {value for part in text.split(",") if part for value in self._range(part)}

    def _range(self, text: str) -> range:
        match = _RANGE.fullmatch(text)
        if not match:
            raise self._fault(text)
        first = self._value(match["first"]) if match["first"] else self.lowest
        is_open = match["step"] or not match["first"]
        last = self._value(match["last"]) if match["last"] else None
        if last is None:
            last = self.highest if is_open else first
        if first > last:
            raise ValueError(f"the range {text} runs backwards")
        return range(first, last + 1, int(match["step"] or 1))

    def _value(self, text: str) -> int:
        if text.lower() in self.names.split():
            return self.lowest + self.names.split().index(text.lower())
        if not text.isdecimal() or not self.lowest <= int(text) <= self.highest:
            raise self._fault(text)
        return int(text)

    def _fault(self, text: str) -> ValueError:
        return ValueError(f"Kubernetes takes {self.title} from {self.lowest} to {self.highest}, and not {text}")


_FIELDS = (
    _Field("a minute", 0, 59),
    _Field("an hour", 0, 23),
    _Field("a day", 1, 31),
    _Field("a month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"),
    _Field("a weekday", 0, 6, "sun mon tue wed thu fri sat"),
)


class _Schedule:
    def __init__(self, text: str) -> None:
        fields = _SHORT_FORMS.get(text, text).split()
        if len(fields) != len(_FIELDS):
            raise ValueError("it needs five fields, as in */15 * * * *")
        minutes, hours, self._days, self._months, self._weekdays = map(_Field.values, _FIELDS, fields)
        self._times = [time(hour, minute) for hour, minute in product(hours, minutes)]
        self._needs_both_days = _is_star(fields[2]) or _is_star(fields[4])

    def moments_from(self, start: datetime, zone: tzinfo) -> Iterator[datetime]:
        day = last_match = start.astimezone(zone).date()
        while day - last_match < _LONGEST_SEARCH:
            if self._fires_on(day):
                last_match = day
                moments = {moment for each in self._times for moment in _moments(datetime.combine(day, each), zone)}
                yield from sorted(moment for moment in moments if moment >= start)
            day += _DAY

    def _fires_on(self, day: date) -> bool:
        matches = day.day in self._days, day.isoweekday() % 7 in self._weekdays
        return day.month in self._months and (all(matches) if self._needs_both_days else any(matches))


def _is_star(field: str) -> bool:
    """A star with a step, such as */2, does not count."""
    return any(re.fullmatch(r"[*?](/0*1)?", part) for part in field.split(","))


def _moments(on_the_clock: datetime, zone: tzinfo) -> Iterator[datetime]:
    """When the zone's clocks show this time: never if they jump over it, and twice if they go back over it."""
    for fold in (0, 1):
        moment = on_the_clock.replace(tzinfo=zone, fold=fold).astimezone(UTC)
        if moment.astimezone(zone).replace(tzinfo=None) == on_the_clock:
            yield moment


def firing_times(text: str, zone: tzinfo, start: datetime) -> Iterator[int]:
    """The milliseconds from `start` to each firing, in order. Raises ValueError at once for a bad schedule."""
    zone, text = zone_and_rest(text, zone)
    if text.startswith("@every "):
        period = max(SECOND, milliseconds(text.removeprefix("@every ")) // SECOND * SECOND)
        return count(period, period)
    try:
        schedule = _Schedule(text)
    except ValueError as error:
        raise ValueError(f"'{text}' is not a cron schedule: {error}") from None
    return ((moment - start) // MILLISECOND for moment in schedule.moments_from(start, zone))


def zone_and_rest(text: str, default: tzinfo) -> tuple[tzinfo, str]:
    """A schedule may begin with its own zone."""
    with_zone = re.fullmatch(r"(?:CRON_)?TZ=(\S+)\s+(.*)", text.strip())
    return (time_zone(with_zone[1]), with_zone[2]) if with_zone else (default, text.strip())


def time_zone(name: str) -> tzinfo:
    from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"'{name}' is not a time zone, such as Europe/Paris") from None
