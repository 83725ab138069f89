"""The scheduler's time. It comes from Date headers, which a proxy may get wrong, so no single one is trusted."""

import time
from collections import deque
from collections.abc import Callable
from datetime import UTC
from email.utils import parsedate_to_datetime
from statistics import median_low
from typing import Self

from attrs import frozen

from yksched.units import MINUTE, SECOND

LARGEST_JUMP = 5 * MINUTE  # That the scheduler's clock is believed to make, if nothing else bears it out.
_DATES_COMPARED = 3  # Every poll has at least this many replies.
_DATE_SLACK = 2 * SECOND


class Dates:
    """The Date headers of the latest replies."""

    def __init__(self) -> None:
        self._latest: deque[tuple[int, float]] = deque(maxlen=_DATES_COMPARED)  # Each with our own time then.

    def note(self, header: str) -> None:
        try:
            date = parsedate_to_datetime(header)
        except (ValueError, OverflowError):
            return
        self._latest.append((int(date.replace(tzinfo=date.tzinfo or UTC).timestamp() * SECOND), time.monotonic()))

    def now(self) -> int:
        """The last Date, unless the others outvote it. Without any, this machine's time."""
        if not self._latest:
            return int(time.time() * SECOND)
        moment = time.monotonic()
        estimates = [date + int(moment - noted_at) * SECOND for date, noted_at in self._latest.copy()]
        usual = median_low(estimates)
        return estimates[-1] if abs(estimates[-1] - usual) <= _DATE_SLACK else usual


@frozen
class Reading:
    """The scheduler's time at one moment, beside both of this machine's clocks. Only the wall clock counts a sleep."""

    at: int
    _monotonic: float
    _wall: float

    @classmethod
    def now(cls, at: int) -> Self:
        return cls(at, time.monotonic(), time.time())

    def checked(self, claimed: int, newest_event: int | None) -> int:
        """The time now. A jump since this reading needs a witness: one of our clocks, or an event's own time."""
        expected = self.at + int((time.monotonic() - self._monotonic) * SECOND)
        after_a_sleep = self.at + int((time.time() - self._wall) * SECOND)
        if min(abs(claimed - expected), abs(claimed - after_a_sleep)) <= LARGEST_JUMP:
            return claimed
        if newest_event is not None and abs(newest_event - claimed) < abs(newest_event - expected):
            return claimed
        return expected


def first_time(claimed: int, newest_event: int | None) -> int:
    """The time of a first poll. It is the newest event's if the Date is long before that, or alone in the future."""
    if newest_event is None:
        return claimed
    is_alone_in_the_future = newest_event <= time.time() * SECOND + LARGEST_JUMP < claimed
    is_far_from_the_event = abs(claimed - newest_event) > LARGEST_JUMP
    return newest_event if is_far_from_the_event and (is_alone_in_the_future or claimed < newest_event) else claimed


class Stopwatch:
    """Counts seconds by this machine's clock, but jumps forward if the scheduler's has run ahead, as after a sleep."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._started = clock()
        self._first_poll_at: int | None = None
        self._lead = 0.0
        self._lead_at_the_last_poll = 0.0

    def __call__(self) -> float:
        return self._clock() - self._started + self._lead

    def catch_up(self, poll_at: int) -> None:
        """It jumps only as far as two polls in a row agree."""
        if self._first_poll_at is None:
            self._first_poll_at = poll_at
        lead = (poll_at - self._first_poll_at) / SECOND - (self._clock() - self._started)
        self._lead = max(self._lead, min(lead, self._lead_at_the_last_poll))
        self._lead_at_the_last_poll = lead
