"""Measures how long the recorder has run, and how long it must pause so that it does not overload YuniKorn."""

from collections.abc import Callable

from attrs import frozen

from yksched.errors import InputError
from yksched.reading.items import Item
from ykui.observed import client as api
from ykui.observed.client import Client, LiveError
from ykui.observed.records import ms

# WAS live.pacing
# How long `ykui attach` and `ykui record` wait between readings, so that they do not overload YuniKorn.
#
# All times here are real times, in seconds.

_LARGEST_SHARE_FOR_POLLS = 0.25  # Polls may fill at most a quarter of the time.
_LONGEST_RETRY = 15.0
_MOST_DOUBLINGS = 16  # Without it, the power of 2 would at last be too large for a float.


def pause_after(interval: float, took: float, failures: int) -> float:
    """The seconds until the next poll. `took` is the length of the last poll, and `failures` counts failures in a row.

    The pause is the `interval` that the user asked for, or longer after a slow poll.
    After failures, it is the `interval` doubled once for each failure, but at most `_LONGEST_RETRY`.
    """
    if failures:
        doubled: float = interval * 2 ** min(failures, _MOST_DOUBLINGS)
        return min(doubled, _LONGEST_RETRY)
    return max(interval, rest_after(took, _LARGEST_SHARE_FOR_POLLS))


def rest_after(took: float, share: float) -> float:
    """How long to pause after work that lasted `took` seconds, so that the work fills only this `share` of the time."""
    return took / share - took


# WAS live.dumps
# Takes state dumps, with pauses between them, so that they use only a small share of the scheduler's time.
#
# `ykui attach` and `ykui record` need dumps for the labels, taints and selectors, which no other reply has.

_SECONDS_AFTER_A_FAILURE = 60.0


@frozen
class Dump:
    """The parts of a state dump that are needed here.

    `at` is its time, in milliseconds on the scheduler's clock.
    `cache` is the shim's copy of Kubernetes's pods and nodes, as parsed JSON. It is false if the dump has none.
    """

    at: int
    cache: Item


class DumpTaker:
    """Call `take` only when `is_allowed`. Dumps then use at most `share` of all the time, such as 0.05.

    `trouble` says why the latest attempt failed, if it did. `clock` gives the real time in seconds.
    """

    def __init__(self, client: Client, share: float, clock: Callable[[], float]) -> None:
        self._client = client
        self._share = share
        self._clock = clock
        self._allowed_from = clock()  # The earliest time for the next dump.
        self._has_no_shim = False
        self.trouble = ""

    def is_allowed(self) -> bool:
        """Whether the pause after the last dump is over.

        After a dump without the shim's cache it is always False, because later dumps would not have the cache either.
        """
        return not self._has_no_shim and self._clock() >= self._allowed_from

    def take(self) -> Dump | None:
        """Read a dump from YuniKorn. Returns None if that fails, and `trouble` then says why."""
        began = self._clock()
        try:
            dump = self._read()
        except InputError as error:
            self.trouble = str(error)
            self._rest(began, at_least=_SECONDS_AFTER_A_FAILURE)
            return None
        self.trouble = ""
        self._has_no_shim = not dump.cache
        self._rest(began, at_least=0)
        return dump

    def _read(self) -> Dump:
        source = api.read_dump(self._client)
        if not source.is_json:
            raise LiveError(source.name, "the reply is not JSON")
        dump = source.items()[0]
        return Dump(ms(dump["timestamp"]), dump["rmDiagnostics"]["cache"])

    def _rest(self, began: float, at_least: float) -> None:
        """Set the earliest time for the next dump. The longer this dump took, the longer the pause is."""
        ended = self._clock()
        self._allowed_from = ended + max(at_least, rest_after(ended - began, self._share))


# WAS record.clock
# Measures how long the recorder has run, and how long it must pause so that it does not overload YuniKorn.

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
