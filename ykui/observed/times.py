"""Wall-clock times as YuniKorn writes them, and as people read and type them. The default zone is UTC."""

import re
from datetime import UTC, datetime, time

from yksched.reading.items import Item
from yksched.units import DAY, SECOND, milliseconds

_FORMS = "a time of day in UTC (02:30 or 02:30:15), a date and time (2026-07-01T02:30+02:00), or 90m from the start"
_TIME_OF_DAY = re.compile(r"[0-9]{1,2}:[0-9]{2}")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_LAST_SECOND = 253_402_300_799  # Of the year 9999, where Python's dates end.


def read_time(nanoseconds: Item) -> int:
    return nanoseconds.number(lowest=-(2**63)) // 10**6


def wall_clock(at: int) -> str:
    """Such as 02:30:15 UTC."""
    return datetime.fromtimestamp(at % DAY // SECOND, UTC).strftime("%H:%M:%S UTC")


def date_and_time(at: int) -> str:
    seconds = min(max(0, at // SECOND), _LAST_SECOND)
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M:%S UTC")


def moment_between(text: str, began_at: int, ended_at: int, what: str) -> int:
    """The time that the user means within a period, which messages call `what`.

    Raises ValueError if the text is no time, lies outside the period, or matches more than one of its days.
    """
    try:
        candidates = _candidates(text.strip().removesuffix("UTC").strip(), began_at, ended_at)
    except (ValueError, OverflowError):
        raise ValueError(f"'{text}' is not {_FORMS}") from None
    inside = [at for at in candidates if whole_seconds(began_at) <= at <= ended_at]
    extent = f"which runs from {date_and_time(began_at)} to {date_and_time(ended_at)}"
    if not inside:
        raise ValueError(f"'{text}' is not in the {what}, {extent}")
    if len(inside) > 1:
        raise ValueError(f"'{text}' comes more than once in the {what}, {extent}. Give the date too")
    return max(inside[0], began_at)


def whole_seconds(at: int) -> int:
    return at - at % SECOND


def _candidates(text: str, began_at: int, ended_at: int) -> list[int]:
    if _DATE.match(text):
        return [_milliseconds_of(datetime.fromisoformat(text))]
    if not _TIME_OF_DAY.match(text):
        return [began_at + milliseconds(text.replace(" ", ""))]
    time_of_day = time.fromisoformat(f"0{text}" if text[1] == ":" else text)
    first_day = datetime.fromtimestamp(began_at // SECOND, UTC).date()
    on_first_day = _milliseconds_of(datetime.combine(first_day, time_of_day))
    # A time with a UTC offset may belong to the day before.
    return list(range(on_first_day - DAY, ended_at + 1, DAY)) or [on_first_day]


def _milliseconds_of(moment: datetime) -> int:
    return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * SECOND)
