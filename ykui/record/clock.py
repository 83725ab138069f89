"""Measures how long the recorder has run, and how long it must pause so that it does not overload YuniKorn."""

from collections.abc import Callable

_MOST_SAVED_SECONDS = 60.0
_SECONDS_SAVED_AT_THE_START = 10.0  # The first poll reads more than the others.


class Stopwatch:
    """Counts the seconds since the recorder started.

    It follows `steady_clock`, which is this machine's clock in seconds.
    If the scheduler's clock has advanced further than that, `see` makes the stopwatch jump forward to match it.
    That can happen if this machine has been asleep.
    """

    def __init__(self, steady_clock: Callable[[], float]) -> None:
        self._steady_clock = steady_clock
        self._started = steady_clock()
        self._first_scheduler_time: int | None = None
        self._lead = 0.0  # How far the scheduler's clock has run ahead of ours.

    def __call__(self) -> float:
        """The seconds since the start."""
        return self._steady_clock() - self._started + self._lead

    def see(self, scheduler_time: int) -> None:
        """Take in the scheduler's time of a poll, in milliseconds. If it is ahead, the stopwatch jumps forward."""
        if self._first_scheduler_time is None:
            self._first_scheduler_time = scheduler_time
        passed = (scheduler_time - self._first_scheduler_time) / 1000
        self._lead += max(0.0, passed - self())


class Budget:
    """Keeps the time spent in HTTP requests within a `share` of all the time.

    At a share of 0.025, one second of requests is paid for by 40 seconds on the stopwatch.
    Time without requests is saved, and pays for later requests. At most `_MOST_SAVED_SECONDS` are saved.
    """

    def __init__(self, share: float, stopwatch: Callable[[], float]) -> None:
        self._share = share
        self._stopwatch = stopwatch
        # The time on the stopwatch at which all requests so far are paid for. If it is in the past, time is saved.
        self._paid_until = stopwatch() - _SECONDS_SAVED_AT_THE_START

    def spend(self, seconds: float) -> None:
        """Count the seconds that one poll spent in requests."""
        self._paid_until = max(self._paid_until, self._stopwatch() - _MOST_SAVED_SECONDS) + seconds / self._share

    def seconds_to_rest(self) -> float:
        """How long it takes until all that was spent is paid for."""
        return max(0.0, self._paid_until - self._stopwatch())
