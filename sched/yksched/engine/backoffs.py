"""Skipping a stretch in which apps only back off, again and again.

Such cycles are not idle, and differ in what they try. But once every back-off and every attempt at preemption is as
far away as it was at an earlier cycle, the time between the two is a period, and repeats until something else happens.
"""

from yksched.scheduler.preemption.attempts import next_attempt_at
from yksched.scheduler.state.asks import NEVER
from yksched.scheduler.state.scheduler import Scheduler
from yksched.sharing import Copyable

CyclesByTried = dict[tuple[int, int], int]  # For each count of apps and of nodes: how many cycles tried so many.


class Period(Copyable):
    """The cycles since one that set a back-off. It is given up after `patience` more of those."""

    def __init__(self, scheduler: Scheduler, cycle: int, tried: tuple[int, int], patience: int) -> None:
        self.began_at = scheduler.now
        self.patience = patience
        self.backoffs = 0
        self.wake = NEVER  # The first time at which any other delay runs out.
        self._phases = _phases(scheduler)
        self._cycles: CyclesByTried = {}
        self._last_cycle = cycle
        self._last_tried = tried

    def note_cycle(self, cycle: int, tried: tuple[int, int]) -> None:
        """The cycles that were skipped before this one went as the last did."""
        cycles = self._cycles
        cycles[self._last_tried] = cycles.get(self._last_tried, 0) + cycle - self._last_cycle - 1
        cycles[tried] = cycles.get(tried, 0) + 1
        self._last_cycle, self._last_tried = cycle, tried

    def is_complete(self, scheduler: Scheduler) -> bool:
        return _phases(scheduler) == self._phases

    def repeat(self, scheduler: Scheduler, busy_at: int) -> CyclesByTried:
        """Move the clock over as many more periods as end before `busy_at`, and return their cycles."""
        length = scheduler.now - self.began_at
        count = max(0, (min(busy_at, self.wake) - 1 - scheduler.now) // length)
        for app in scheduler.apps.values():
            if app.backoff_until > self.began_at:
                app.backoff_until += count * length
                app.queue.backoff_until = max(app.queue.backoff_until, app.backoff_until)
            for ask in app.pending:
                if ask.attempted_at > self.began_at:
                    ask.attempted_at += count * length
        scheduler.now += count * length
        return {tried: cycles * count for tried, cycles in self._cycles.items()}


def _phases(scheduler: Scheduler) -> list[int]:
    """How long it is until each back-off ends, and until each ask is due to try preemption."""
    now, phases = scheduler.now, []
    for app in scheduler.apps.values():
        phases.append(max(0, app.backoff_until - now))
        for ask in app.pending:
            due = next_attempt_at(scheduler, ask)
            phases.append(NEVER if due == NEVER else max(0, due - now))
    return phases
