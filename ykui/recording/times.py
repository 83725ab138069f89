"""The wall-clock times of a recording, as people read and type them. They are in UTC unless they name an offset.

As numbers, they are milliseconds since 1970.
"""

import re
from datetime import UTC, datetime, time

from yksched.units import HOUR, SECOND, milliseconds
from ykui.recording.model import RecordedGap, Recording
from ykui.text import plural

EXAMPLES = "a time of day in UTC (02:30 or 02:30:15), a date and time (2026-07-01T02:30+02:00), or 90m from the start"
_DAY = 24 * HOUR
_TIME_OF_DAY = re.compile(r"[0-9]{1,2}:[0-9]{2}")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_LAST_DATE = 253_402_300_799  # The end of the year 9999, in seconds.


def date_and_time(at: int) -> str:
    seconds = min(max(0, at // SECOND), _LAST_DATE)
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M:%S UTC")


def gap_sentence(gap: RecordedGap) -> str:
    return f"Gap from {date_and_time(gap.start)} to {date_and_time(gap.end)}: {gap_cause(gap)}."


def gap_cause(gap: RecordedGap) -> str:
    if gap.lost is None:
        return gap.cause
    return f"{plural(gap.lost, 'event')} lost"


def parse_moment(text: str, recording: Recording) -> int:
    """The time that the user means by the text. EXAMPLES lists the forms.

    Raises ValueError if the text is no time, is outside the recording, or matches more than one day of it.
    """
    return moment_between(text, recording.began_at, recording.ended_at, "recording")


def moment_between(text: str, began_at: int, ended_at: int, what: str) -> int:
    """As `parse_moment`, for any stretch of time. `what` is its name in messages, such as "history"."""
    try:
        candidates = _candidates(text.strip().removesuffix("UTC").strip(), began_at, ended_at)
    except (ValueError, OverflowError):
        raise ValueError(f"'{text}' is not {EXAMPLES}") from None
    first_second = began_at - began_at % SECOND  # The user types whole seconds, so the start is rounded down.
    inside = [at for at in candidates if first_second <= at <= ended_at]
    extent = f"which runs from {date_and_time(began_at)} to {date_and_time(ended_at)}"
    if not inside:
        raise ValueError(f"'{text}' is not in the {what}, {extent}")
    if len(inside) > 1:
        raise ValueError(f"'{text}' comes more than once in the {what}, {extent}. Give the date too")
    return max(inside[0], began_at)


def _candidates(text: str, began_at: int, ended_at: int) -> list[int]:
    """All times that the text may mean, in milliseconds since 1970. A time of day gives one for each day."""
    if _DATE.match(text):
        return [_milliseconds_of(datetime.fromisoformat(text))]
    if not _TIME_OF_DAY.match(text):
        return [began_at + milliseconds(text.replace(" ", ""))]
    if text[1] == ":":  # `fromisoformat` needs two digits for the hour.
        text = f"0{text}"
    first_day = datetime.fromtimestamp(began_at // SECOND, UTC).date()
    on_first_day = _milliseconds_of(datetime.combine(first_day, time.fromisoformat(text)))
    # The list begins one day early, because a time with a UTC offset may belong to the day before.
    return list(range(on_first_day - _DAY, ended_at + 1, _DAY)) or [on_first_day]


def _milliseconds_of(moment: datetime) -> int:
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=UTC)
    return round(moment.timestamp() * SECOND)
