"""The dates that an input's times stand for."""

from datetime import UTC, datetime, timedelta

from yksched.scenario.dates import EPOCH, MILLISECOND

# For times of day that have no date. It is a Monday and the first of a month, so weekly and monthly jobs come early.
ASSUMED_DAY = datetime(2024, 1, 1, tzinfo=UTC)
_LATEST = datetime(8999, 12, 30, tzinfo=UTC)


def date_of(time: int, zero: datetime | None = EPOCH) -> datetime | None:
    """So many milliseconds after `zero`, in its zone. None if there is no such date."""
    if zero is None or not 0 <= time <= (_LATEST - zero) / MILLISECOND:
        return None
    return (zero.astimezone(UTC) + timedelta(milliseconds=time)).astimezone(zero.tzinfo)
