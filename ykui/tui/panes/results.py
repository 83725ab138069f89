"""A run's results up to the cursor, as `ykui run` counts them. Where that is slow, it is done after the answer."""

from collections.abc import Hashable
from functools import partial
from time import perf_counter, thread_time

from yksched.engine.time_machine import TimeMachine
from yksched.results.collector import Collector
from yksched.results.model import Result
from ykui.playback.run import RunState
from ykui.playback.state import FeedState, KeepGoing, Status

_DECISIONS_IN_A_BATCH = 2000
_FEW_APPS = 1000
_SLOW = 0.015  # Seconds of CPU time.
_LARGEST_SHARE_WHILE_PLAYING = 0.05  # Of the worker's time.


def result_so_far(state: RunState) -> Result | None:
    """If counting is slow, the result may be of an earlier moment, or None."""
    cached = result_cache(state)
    if cached.version != state.version and cached.is_quick_to_update():
        cached.update(state.version, keep_going=lambda: True)
    return cached.result


def update_result(state: FeedState, keep_going: KeepGoing) -> bool:
    """Bring the result up to date, but only now and then while the run plays. Return whether it is new."""
    if not isinstance(state, RunState):
        return False
    cached = result_cache(state)
    if cached.version == state.version:
        return False
    if state.status is Status.PLAYING and not cached.has_rested():
        return False
    return cached.update(state.version, keep_going)


def result_cache(state: RunState) -> "_ResultCache":
    return state.cache.get(_ResultCache, lambda: _ResultCache(state.time_machine))


class _ResultCache:
    """Going forward, only the new decisions are counted. After going back, all are counted again."""

    def __init__(self, time_machine: TimeMachine) -> None:
        self.result: Result | None = None
        self.version: Hashable = None
        self._time_machine = time_machine
        self._collector = Collector(time_machine.simulation.scenario)
        self._seconds_to_sum_up = 0.0
        self._updated_at = 0.0

    def is_quick_to_update(self) -> bool:
        is_small = len(self._uncounted()) <= _DECISIONS_IN_A_BATCH and len(self._collector.apps) <= _FEW_APPS
        return is_small and self._seconds_to_sum_up < _SLOW

    def has_rested(self) -> bool:
        return perf_counter() - self._updated_at > self._seconds_to_sum_up / _LARGEST_SHARE_WHILE_PLAYING

    def update(self, version: Hashable, keep_going: KeepGoing) -> bool:
        """Return False if told to stop: the next call then does the rest."""
        time_machine = self._time_machine
        while self._uncounted() and keep_going():
            for index in self._uncounted()[:_DECISIONS_IN_A_BATCH]:
                self._collector.note(time_machine.decisions[index], time_machine.starts[index])
        if self._uncounted() or not keep_going():
            return False
        began = thread_time()
        try:
            self.result = self._collector.result(time_machine.simulation, now_and_then=partial(_check, keep_going))
        except _InterruptedError:
            return False
        self._seconds_to_sum_up = thread_time() - began
        self._updated_at = perf_counter()
        self.version = version
        return True

    def _uncounted(self) -> range:
        """The indexes of the decisions that the collector still needs."""
        decision_count = self._time_machine.simulation.decision_count
        if decision_count < self._collector.decisions:
            self._collector = Collector(self._time_machine.simulation.scenario)
        return range(self._collector.decisions, decision_count)


class _InterruptedError(Exception):
    pass


def _check(keep_going: KeepGoing) -> None:
    if not keep_going():
        raise _InterruptedError
