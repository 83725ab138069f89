"""How long to pause between polls, so as not to overload YuniKorn. Times here are in seconds."""

from collections.abc import Callable

_LARGEST_SHARE_FOR_POLLS = 0.25
_LONGEST_RETRY = 15.0
_MOST_DOUBLINGS = 16  # Keeps the power of 2 within a float.
_MOST_SAVED = 60.0
_SAVED_AT_THE_START = 10.0  # The first poll reads more than the others.


def pause_after(interval: float, took: float, failures: int) -> float:
    """The interval, or longer after a slow poll. It doubles with each failure in a row, up to a limit."""
    if failures:
        doubled: float = interval * 2 ** min(failures, _MOST_DOUBLINGS)
        return min(doubled, _LONGEST_RETRY)
    return max(interval, rest_after(took, _LARGEST_SHARE_FOR_POLLS))


def rest_after(took: float, share: float) -> float:
    """The pause that makes this much work fill only a `share` of the time."""
    return took / share - took


class Stopwatch:
    """Counts seconds by this machine's clock, but jumps forward if the scheduler's has run ahead, as after a sleep."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._started = clock()
        self._first_poll_at: int | None = None
        self._lead = 0.0

    def __call__(self) -> float:
        return self._clock() - self._started + self._lead

    def catch_up(self, poll_at: int) -> None:
        """`poll_at` is the scheduler's time, in milliseconds."""
        if self._first_poll_at is None:
            self._first_poll_at = poll_at
        passed = (poll_at - self._first_poll_at) / 1000
        self._lead += max(0.0, passed - self())


class Budget:
    """Keeps requests within a `share` of the time. Idle time is saved, up to a limit, and pays for later requests."""

    def __init__(self, share: float, clock: Callable[[], float]) -> None:
        self._share = share
        self._clock = clock
        self._paid_until = clock() - _SAVED_AT_THE_START

    def spend(self, seconds: float) -> None:
        self._paid_until = max(self._paid_until, self._clock() - _MOST_SAVED) + seconds / self._share

    def seconds_to_rest(self) -> float:
        return max(0.0, self._paid_until - self._clock())
