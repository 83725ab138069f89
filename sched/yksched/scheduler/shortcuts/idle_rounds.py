"""Jumping over long stretches in which waiting pods only try preemption again and again, and fail.

Every pod tries again after 15 s, so such a stretch is made of rounds of that length.
If a round only moves each pod's next attempt on by exactly 15 s, then later rounds do the same.

engine/idling.py watches one round, and then asks here how many more it may jump over.
"""

from __future__ import annotations

from yksched.scheduler.preemption.attempts import RETRY_AFTER, next_attempt_at
from yksched.scheduler.state.asks import NEVER, Ask
from yksched.scheduler.state.scheduler import Scheduler

ROUND = RETRY_AFTER


class Round:
    """A round that is being watched. It is thrown away as soon as anything happens but a failed attempt."""

    def __init__(self, began_at: int, due_at: dict[Ask, int]) -> None:
        self.began_at = began_at
        self.due_at = due_at  # When each pending ask was due to try, at the beginning.
        self.wake = NEVER  # The first time at which any other delay runs out.

    @classmethod
    def begin(cls, scheduler: Scheduler) -> Round:
        """Begin to watch a round at the present time."""
        asks = [ask for app in scheduler.apps.values() for ask in app.pending]
        return cls(scheduler.now, {ask: next_attempt_at(scheduler, ask) for ask in asks})

    def repeats_until(self, scheduler: Scheduler) -> int:
        """At the end of the round: the time before which further rounds would go just as this one did.

        It is the present time if the next round could go otherwise.
        """
        limit = self.wake
        for ask, due_before in self.due_at.items():
            due = next_attempt_at(scheduler, ask)
            if ask.attempted_at <= self.began_at:
                if due > self.began_at:
                    limit = min(limit, due)  # It has not tried yet, but from then on it may.
            elif due != due_before + ROUND:
                return scheduler.now
        return limit

    def repeat(self, scheduler: Scheduler, count: int) -> None:
        """Move the time of each ask's last attempt on, as `count` further rounds would. The caller moves the clock."""
        for ask in self.due_at:
            if ask.attempted_at > self.began_at:
                ask.attempted_at += count * ROUND
