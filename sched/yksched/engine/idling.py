"""Skipping the cycles that would decide nothing. They still count, so a run's numbers do not show the skipping.

A jump ends before a delay runs out, and before an ask is due to try preemption. Two shortcuts let it go further:
attempts that must fail are made without a cycle, and if one round of attempts changes only their times, later rounds
are skipped whole.
"""

from typing import Final

from yksched.engine.backoffs import Period
from yksched.engine.controllers import CYCLE_INTERVAL
from yksched.scheduler.caches.retries import ROUND, Round, pass_hopeless_retries
from yksched.scheduler.cycle import Cycle
from yksched.scheduler.state.scheduler import Scheduler
from yksched.sharing import Copyable

_CYCLES_PER_ROUND: Final = ROUND // CYCLE_INTERVAL
_FEWEST_ROUNDS: Final = 4  # Watching a round does not pay for a shorter stretch.


class Idling(Copyable):
    """What the last cycle said about the next ones, if it changed nothing."""

    def __init__(self) -> None:
        self.changes = -1  # The run's count of changes at that cycle.
        self._wake = 0  # When the next of the scheduler's delays runs out.
        self._backoff_ends = 0
        self._next_attempt = 0  # When the next ask is due to try preemption.
        self._was_observed = False  # An observed cycle does not update the caches.
        self._has_tried_all = False  # If not, an ask ended that cycle, and the asks after it make no attempts.
        self._round: Round | None = None  # The round that is being watched, if any.
        self.period: Period | None = None  # The same for back-offs.

    def note_idle_cycle(self, cycle: Cycle, changes: int) -> None:
        """Remember a cycle that changed nothing but back-offs. After any change, the watched round is given up."""
        if changes != self.changes:
            self._round = None
        self.changes = -1 if cycle.has_backed_off else changes
        self._was_observed = cycle.observer is not None
        self._has_tried_all = cycle.has_tried_all
        self._wake = cycle.wake
        self._backoff_ends = cycle.backoff_ends
        self._next_attempt = cycle.next_attempt
        self._limit_watches()

    def _limit_watches(self) -> None:
        if self._round is not None:
            self._round.wake = min(self._round.wake, self._wake, self._backoff_ends)
        if self.period is not None:
            self.period.wake = min(self.period.wake, self._wake)

    def skip(self, scheduler: Scheduler, busy_at: int, most: int) -> int:
        """Move the clock over idle cycles, and return how many. It skips `most` at most.

        All of them are before `busy_at`, the first time at which the simulation has anything else to do.
        """
        now = scheduler.now
        busy_at = min(busy_at, self._wake, self._backoff_ends)
        if self._round is not None and now >= self._round.began_at + ROUND:
            rounds = self._repeat_round(self._round, scheduler, busy_at, most)
            if rounds:
                return rounds * _CYCLES_PER_ROUND
        if self._round is None and self._is_worth_watching(scheduler, busy_at):
            self._round = Round.begin(scheduler)
            self._limit_watches()

        last_idle = min(busy_at - 1, now + most * CYCLE_INTERVAL)  # The cycles up to this time are skipped.
        if self._round is not None:
            last_idle = min(last_idle, self._round.began_at + ROUND)
        if self._next_attempt <= last_idle:
            last_idle = self._pass_attempts(scheduler, last_idle)
        count = last_idle // CYCLE_INTERVAL - now // CYCLE_INTERVAL
        if count <= 0:
            return 0
        scheduler.now = last_idle - last_idle % CYCLE_INTERVAL
        return count

    def _pass_attempts(self, scheduler: Scheduler, last_idle: int) -> int:
        """An attempt is due by `last_idle`. Make those that need no cycle, and return how far the clock may go."""
        may_pass = self._has_tried_all and not self._was_observed and scheduler.shortcuts.makes_retries_alone
        if not may_pass or scheduler.rules.every_miss_spends_an_attempt:
            return self._next_attempt - 1
        last_idle = min(last_idle, max(scheduler.now, self._next_attempt) + ROUND)  # This keeps each step short.
        cycle = Cycle(scheduler)
        last_idle = pass_hopeless_retries(cycle, self._next_attempt, last_idle, CYCLE_INTERVAL)
        self._next_attempt = cycle.next_attempt
        self._wake = min(self._wake, cycle.wake)
        self._limit_watches()
        return last_idle

    def _is_worth_watching(self, scheduler: Scheduler, busy_at: int) -> bool:
        """Whether to begin a round now: several would fit before `busy_at`, and an attempt is due in the first."""
        now = scheduler.now
        if busy_at - now < _FEWEST_ROUNDS * ROUND or self._next_attempt > now + ROUND:
            return False
        return scheduler.shortcuts.skip_idle_retries and now % CYCLE_INTERVAL == 0

    def _repeat_round(self, watched: Round, scheduler: Scheduler, busy_at: int, most: int) -> int:
        """The watched round has ended. Move the clock over the identical rounds after it, and return how many."""
        self._round = None
        if scheduler.now != watched.began_at + ROUND:
            return 0
        last_idle = min(busy_at, watched.repeats_until(scheduler)) - 1
        rounds = min((last_idle - scheduler.now) // ROUND, most // _CYCLES_PER_ROUND)
        if rounds <= 0:
            return 0
        watched.repeat(scheduler, rounds)
        scheduler.now += rounds * ROUND
        self._next_attempt = scheduler.now  # It is not known. The next cycle is run, and finds it out.
        return rounds
