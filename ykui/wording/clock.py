"""Moments as people read them: by the clock if it is known, and else as a time since the start, with a plus sign."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from yksched.scenario.dates import EPOCH, MILLISECOND
from yksched.scenario.model import Scenario
from yksched.units import DAY, HOUR, MINUTE, SECOND
from ykui.wording.text import span

MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")  # In any locale.
_LATEST = datetime(9999, 12, 30, tzinfo=UTC)  # Python's dates end soon after.


class Clock(NamedTuple):
    """Words the moments of one run or one real cluster. A moment is a number of milliseconds after `zero`."""

    zero: datetime | None = None  # With the zone to show. None if nobody knows the time of day.
    first: int = 0
    last: int = 0  # The end, or else the latest moment that is sure to come.
    has_end: bool = False
    is_exact: bool = True  # A real cluster's moments are shown to the second.

    @classmethod
    def of(cls, scenario: Scenario) -> "Clock":
        if scenario.until is not None:
            return cls(scenario.start, last=scenario.until, has_end=True)
        return cls(scenario.start, last=scenario.last_arrival)

    @classmethod
    def real(cls, first: int, last: int) -> "Clock":
        """For a period in the life of a real cluster, whose moments count from 1970."""
        return cls(EPOCH, first, last, has_end=True, is_exact=False)

    def ending_at(self, last: int) -> "Clock":
        return self._replace(last=last, has_end=True)

    def reaching(self, at: int) -> "Clock":
        return self._replace(last=max(self.last, at))

    @property
    def zone(self) -> str:
        """Such as Europe/Berlin."""
        assert self.zero is not None
        return str(self.zero.tzinfo)

    def __call__(self, at: int) -> str:
        """For a sentence: +00:14:32.100, 05:10:00 CET, or 30 Dec 05:10:00.100 CET."""
        return self.running(at).replace(".000 ", " ")

    def in_prose(self, at: int) -> str:
        """Where the millisecond does not matter: 1h 5m, or 05:10:00 CET."""
        return span(at) if self.zero is None else self.zoned(at)

    def running(self, at: int) -> str:
        """For a clock that runs, and must keep its width: 05:10:00.000 CET."""
        return _offset(at) if self.zero is None else f"{self._digits(at)} {self.local(at).tzname()}"

    def cell(self, at: int) -> str:
        """For a column: +14:32.100 or 05:10:00.000. It has the zone only in the hour that comes twice."""
        if self.zero is None:
            return _offset(at).replace("+00:", "+")
        return self._digits(at) + self._zone_if_needed(at)

    def short(self, at: int) -> str:
        """Where room is short, to the second: +00:14:32, 05:10:00 or 30 Dec 05:10:00."""
        if self.zero is None:
            return _offset(at).partition(".")[0]
        return self._digits(at).partition(".")[0] + self._zone_if_needed(at)

    def zoned(self, at: int) -> str:
        """As `short`, but always with the zone."""
        return self.short(at) if self.zero is None else self._replace(is_exact=False)(at)

    def tick(self, at: int) -> str:
        """For a round time on an axis: 05:10, 05:10:30, or at midnight 30 Dec."""
        if self.zero is None:
            return self.short(at)
        local = self.local(at)
        text = local.time().isoformat("milliseconds").removesuffix(".000").removesuffix(":00")
        return day_text(local) if text == "00:00" else text + self._zone_if_needed(at)

    def ticks(self, start: int, end: int, step: int) -> Sequence[int]:
        """The moments at which this clock shows a multiple of `step`."""
        if self.zero is None:
            return range(start + -start % step, end + 1, step)
        local = self.local(start)
        past_round = (local.replace(tzinfo=UTC) - EPOCH) // MILLISECOND % step
        if step <= HOUR:  # Such times stay round when the clocks change.
            return range(start + -past_round % step, end + 1, step)
        shown = (local + (number * step - past_round) * MILLISECOND for number in range((end - start) // step + 3))
        return [at for at in map(self.moment, shown) if start <= at <= end]

    def full(self, at: int) -> str:
        """To the second, and always with the date: 2026-12-30 05:10:00 CET."""
        return self(at) if self.zero is None else f"{self.local(at):%Y-%m-%d %H:%M:%S %Z}"

    def iso(self, at: int | None) -> str | None:
        """For CSV and JSON: 2026-12-30T05:10:00.000+01:00. None if there is no moment, or no time of day."""
        if self.zero is None or at is None:
            return None
        return self.local(at).isoformat(timespec="milliseconds")

    def local(self, at: int) -> datetime:
        assert self.zero is not None
        # Python adds to what the clocks show, and would miss that they change. UTC's never do.
        zero = self.zero.astimezone(UTC)
        at = max(min(at, (_LATEST - zero) // MILLISECOND), (EPOCH.replace(year=1800) - zero) // MILLISECOND)
        return (zero + at * MILLISECOND).astimezone(self.zero.tzinfo)

    def moment(self, local: datetime) -> int:
        """The reverse of `local`."""
        assert self.zero is not None
        return (local.astimezone(UTC) - self.zero.astimezone(UTC)) // MILLISECOND

    def needs_date(self, at: int) -> bool:
        """Whether a time of day could be that of two days. A day has 23 hours when the clocks go forward."""
        first, last = min(at, self.first), max(at, self.last)
        if self.zero is None or last - first < DAY - HOUR:
            return False
        return self.local(last) - self.local(first) >= timedelta(days=1)

    def _digits(self, at: int) -> str:
        local = self.local(at)
        date = f"{day_text(local)} " if self.needs_date(at) else ""
        return date + local.time().isoformat("milliseconds" if self.is_exact else "seconds")

    def _zone_if_needed(self, at: int) -> str:
        local = self.local(at)
        comes_twice = local.replace(fold=0).utcoffset() != local.replace(fold=1).utcoffset()
        return f" {local.tzname()}" if comes_twice else ""


SINCE_START = Clock()  # For what has no scenario, such as a trace file.


def date_and_time(at: int) -> str:
    """A moment of a real cluster, such as 2026-07-01 02:30:15 UTC."""
    return Clock.real(at, at).full(at)


def day_text(local: datetime) -> str:
    return f"{local.day:02} {MONTHS[local.month - 1]}"


def _offset(at: int) -> str:
    sign, ms = "-" if at < 0 else "+", abs(at)
    return f"{sign}{ms // HOUR:02}:{ms // MINUTE % 60:02}:{ms // SECOND % 60:02}.{ms % SECOND:03}"
