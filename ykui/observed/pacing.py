"""How long to pause between polls, so as not to overload YuniKorn. Times here are in seconds."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable

LONGEST_PAUSE = 30.0  # Unless the user asks for a longer interval.
_LARGEST_SHARE_FOR_POLLS = 0.25
_LONGEST_RETRY = 15.0
_MOST_DOUBLINGS = 16  # Keeps the power of 2 within a float.
_MOST_SAVED = 60.0
_REQUESTS_FOR_LATENCY = 10
_REQUESTS_FOR_WORK = 4


def pause_after(interval: float, took: float, failures: int) -> float:
    """The interval, or longer after a slow poll. It doubles with each failure in a row, up to a limit."""
    if failures:
        doubled: float = interval * 2 ** min(failures, _MOST_DOUBLINGS)
        return min(doubled, _LONGEST_RETRY)
    return max(interval, min(rest_after(took, _LARGEST_SHARE_FOR_POLLS), LONGEST_PAUSE))


def rest_after(took: float, share: float) -> float:
    """The pause that makes this much work fill only a `share` of the time."""
    return took / share - took


class Workload:
    """Estimates the `seconds` that the scheduler has worked for us, from the waits for the first byte of its replies.

    It builds a reply before it sends any of it, so the time to download is the network's. So is the wait for the
    quickest of the latest replies. A delay on the way only ever adds time, so a request costs the least that its kind
    has cost of late.
    """

    def __init__(self) -> None:
        self.seconds = 0.0
        self._waits: deque[float] = deque(maxlen=_REQUESTS_FOR_LATENCY)
        self._costs: defaultdict[Hashable, deque[float]] = defaultdict(
            lambda: deque([0.0], maxlen=_REQUESTS_FOR_WORK)  # So that a slow first reply counts no more than another.
        )

    @property
    def latency(self) -> float:
        return min(self._waits.copy(), default=0.0)

    def note(self, kind: Hashable, waited: float) -> None:
        self._waits.append(waited)
        costs = self._costs[kind]
        costs.append(waited - self.latency)
        self.seconds += min(costs.copy())


class Budget:
    """Keeps requests within a `share` of the time. Idle time is saved, up to a limit, and pays for later requests."""

    def __init__(self, share: float, clock: Callable[[], float]) -> None:
        self._share = share
        self._clock = clock
        self._paid_until = clock() - _MOST_SAVED

    def spend(self, seconds: float) -> None:
        now = self._clock()
        paid_until = max(self._paid_until, now - _MOST_SAVED) + seconds / self._share
        self._paid_until = min(paid_until, now + LONGEST_PAUSE)

    def seconds_to_rest(self) -> float:
        return max(0.0, self._paid_until - self._clock())
