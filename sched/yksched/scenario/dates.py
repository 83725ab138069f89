"""Times by the clock: when a scenario starts, and when its apps are due. No decision depends on them."""

import re
from datetime import UTC, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from yksched.scenario.keys import scalar
from yksched.units import duration_text, milliseconds

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MILLISECOND = timedelta(milliseconds=1)
_CLOCK = r"[0-9]{2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]{1,3})?)?"
_ZONE = r" ?(?P<offset>Z|[+-][0-9]{2}:[0-9]{2})?(?: (?P<zone>[A-Za-z][A-Za-z0-9_+/-]{1,60}))?"
_DATE_AND_TIME = rf"(?P<local>[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}[T ]{_CLOCK}){_ZONE}"
_YEARS = range(1900, 9000)  # The longest run still ends on a date that Python has.


class Deadline(NamedTuple):
    """When an app must have finished."""

    # So long after its submission, a time of day, or a date and time. The last two are in the zone of the scenario's
    # start, unless they have their own.
    when: int | time | datetime

    @property
    def is_by_the_clock(self) -> bool:
        return not isinstance(self.when, int)

    @property
    def is_a_time_of_day(self) -> bool:
        return isinstance(self.when, time)

    def due(self, start: datetime | None, planned_at: int, submitted_at: int) -> int:
        """As a time of the run. A time of day is the first such after `planned_at`, however late the app then came."""
        if isinstance(self.when, int):
            return submitted_at + self.when
        assert start is not None
        if isinstance(self.when, datetime):
            return _between(start, self.when.replace(tzinfo=self.when.tzinfo or start.tzinfo))
        day = (start.astimezone(UTC) + planned_at * MILLISECOND).astimezone(start.tzinfo).date()
        that_day = _between(start, datetime.combine(day, self.when, start.tzinfo))
        if that_day > planned_at:
            return that_day
        return _between(start, datetime.combine(day + timedelta(days=1), self.when, start.tzinfo))


def _between(earlier: datetime, later: datetime) -> int:
    """Within one zone, Python would leave out the hour by which the clocks have changed."""
    return (later.astimezone(UTC) - earlier.astimezone(UTC)) // MILLISECOND


def start_time(text: str) -> datetime:
    """A date and time with its zone."""
    moment = _date_and_time(text)
    if moment.tzinfo is None:
        raise ValueError(f"'{text}' has no time zone; add one, such as UTC, Europe/Berlin or +01:00")
    return moment


def deadline(text: str) -> Deadline:
    text = text.strip()
    try:
        return Deadline(milliseconds(text))
    except ValueError:
        if re.fullmatch(r"([0-9.]+(ms|[smhd]))+", text):
            raise
    if re.match(r"[0-9]{4}-", text):
        return Deadline(_date_and_time(text))
    if match := re.fullmatch(r"([0-9]):([0-9]{2})", text):
        meanings = f"write 0{text} for the time of day, or {match[1]}h{match[2]}m for so long after its submission"
        raise ValueError(f"'{text}' is ambiguous; {meanings}")
    if re.fullmatch(_CLOCK, text):
        try:
            return Deadline(time.fromisoformat(text))
        except ValueError:
            raise ValueError(f"'{text}' is not a time of day, which is from 00:00 to 23:59") from None
    forms = "a time of day (06:00), a date and time (2026-12-30 06:00), or a time after its submission (90m)"
    raise ValueError(f"'{text}' is not {forms}")


def deadline_and_zone(text: str) -> tuple[Deadline, tzinfo | None]:
    """Here a time of day may have a zone too, as in 06:00 Europe/Berlin. It is for the scenario's start."""
    match = re.fullmatch(rf"(?P<time>[0-9]?[0-9]:[0-9:.]+){_ZONE}", text.strip())
    if not match:
        given = deadline(text)
        return given, given.when.tzinfo if isinstance(given.when, datetime) else None
    given = deadline(match["time"])
    if match["offset"] and match["zone"]:
        raise ValueError(f"'{text}' has both an offset and a zone; give one")
    if match["offset"]:
        return given, time.fromisoformat(match["time"] + match["offset"]).tzinfo
    return given, _zone(match["zone"]) if match["zone"] else None


def _date_and_time(text: str) -> datetime:
    """It has no zone if the text has none. An offset beside a zone tells apart the two hours that have one name."""
    match = re.fullmatch(_DATE_AND_TIME, text.strip())
    if not match:
        raise ValueError(f"'{text}' is not a date and time, such as 2026-12-30 01:30 Europe/Berlin")
    try:
        moment = datetime.fromisoformat(match["local"] + (match["offset"] or ""))
    except ValueError as error:
        raise ValueError(f"'{text}' is not a date and time: {error}") from None
    if moment.year not in _YEARS:
        raise ValueError(f"'{text}' is not in the years {_YEARS[0]} to {_YEARS[-1]}")
    if not match["zone"]:
        return moment
    zone = _zone(match["zone"])
    if moment.tzinfo is None:
        return in_zone(moment, zone)
    if moment.astimezone(zone).utcoffset() != moment.utcoffset():
        raise ValueError(f"'{text}' has another offset than {zone} has at that time")
    return moment.astimezone(zone)


def _zone(name: str) -> tzinfo:
    if name == "UTC":
        return UTC
    from zoneinfo import ZoneInfo  # Few scenarios need it, and it is slow to import.

    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"'{name}' is not a time zone, such as UTC or Europe/Berlin") from None


def in_zone(local: datetime, zone: tzinfo | None) -> datetime:
    """Raises ValueError if the clocks of that zone show this time twice, or never."""
    first, second = local.replace(tzinfo=zone), local.replace(tzinfo=zone, fold=1)
    if _between(first, second) < 0:
        raise ValueError(f"there is no {_clock_text(local)} in {zone}, because the clocks go forward")
    if _between(first, second) > 0:
        choices = f"{_clock_text(first)} or {_clock_text(second)}"
        raise ValueError(f"{_clock_text(local)} comes twice in {zone}, because the clocks go back; write {choices}")
    return first


def date_text(moment: datetime) -> str:
    """The exact text, with the zone's name if it has one."""
    name = "UTC" if moment.tzinfo == UTC else getattr(moment.tzinfo, "key", None)
    if name is None:
        return _clock_text(moment)
    comes_twice = moment.replace(fold=0).utcoffset() != moment.replace(fold=1).utcoffset()
    return f"{_clock_text(moment if comes_twice else moment.replace(tzinfo=None))} {name}"


def _clock_text(moment: time | datetime) -> str:
    """With no more digits than it needs."""
    precision = "seconds" if moment.second else "minutes"
    if moment.microsecond:
        precision = "milliseconds"
    return moment.isoformat(timespec=precision).replace("T", " ")


def _deadline_text(given: Deadline) -> str:
    if isinstance(given.when, int):
        return duration_text(given.when)
    return date_text(given.when) if isinstance(given.when, datetime) else _clock_text(given.when)


START = scalar(start_time, date_text)
DEADLINE = scalar(deadline, _deadline_text)
