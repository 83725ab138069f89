"""Jumping over long stretches in which waiting pods only try preemption again and again, and fail."""

from __future__ import annotations

from typing import NamedTuple

from yksched.scheduler.caches.retries import schedule_of
from yksched.scheduler.caches.searches import all_attempts_fail
from yksched.scheduler.cycle import Cycle
from yksched.scheduler.preemption.attempts import ATTEMPTS_PER_LEAF, RETRY_AFTER, next_attempt_at
from yksched.scheduler.state.asks import NEVER, Ask
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler

# WAS scheduler.shortcuts.futile_retries
# Making the preemption attempts of many idle cycles at once, in the leaves where none of them can succeed.
#
# A leaf cannot preempt if each of its asks would take it above its guarantee, or if its lineage has no guarantee.
# Its asks still try every 15 s, at most ten in each cycle.
# All that such a futile attempt changes is the time of the ask's next attempt.
# So while the cluster is idle, each of these leaves can go through its attempts alone, and no cycle has to be run.
#
# engine/idling.py calls `pass_futile_retries` before it moves the clock over idle cycles.


class Progress(NamedTuple):
    """How far `pass_futile_retries` got."""

    last_idle: int  # All cycles up to this time are done.
    next_attempt: int  # After those cycles, no ask is due before this time.


def pass_futile_retries(scheduler: Scheduler, first_due: int, last_idle: int, interval: int) -> Progress:
    """Do what the idle cycles up to `last_idle` would do, but stop before an attempt that needs a real cycle.

    No ask is due before `first_due`. Cycles run at the multiples of `interval`. The clock is left as it was.
    """
    futile: list[tuple[Queue, int]] = []  # Each leaf whose attempts are made here, with the time of its first.
    next_attempt = NEVER  # The first attempt of any other leaf.
    for leaf in scheduler.root.busy_leaves():
        due = first_due
        if leaf.memo.retries is not None:
            due = max(due, leaf.memo.retries.next_due(scheduler))
        if due <= last_idle and _only_fails(scheduler, leaf):
            futile.append((leaf, due))
        elif due < next_attempt:
            next_attempt = due

    last_idle = min(last_idle, next_attempt - 1)
    cycle = Cycle(scheduler)
    for leaf, due in futile:
        next_attempt = min(next_attempt, _fail_in_leaf(cycle, leaf, due, last_idle, interval))
    return Progress(last_idle, next_attempt)


def _only_fails(scheduler: Scheduler, leaf: Queue) -> bool:
    """Whether all of the leaf's attempts are futile. False for a leaf with a back-off, where some asks do not try."""
    if leaf.properties.backoff_misses or scheduler.now < leaf.backoff_until:
        return False
    return all_attempts_fail(leaf)


def _fail_in_leaf(cycle: Cycle, leaf: Queue, due: int, last_idle: int, interval: int) -> int:
    """Make the leaf's attempts in each cycle in which any is due. Returns when the next one is due after those."""
    scheduler, schedule = cycle.scheduler, schedule_of(leaf)
    time = now = scheduler.now
    while True:
        # Go to the first cycle that is later than `time`, and not earlier than `due`.
        before_due = due - 1 if due > time else time
        time = before_due - before_due % interval + interval
        if time > last_idle:
            break
        scheduler.now = time
        cycle.attempts_left = ATTEMPTS_PER_LEAF
        cycle.next_attempt = NEVER
        schedule.visit_due_apps(cycle, is_futile=True)
        due = cycle.next_attempt
    scheduler.now = now
    return due


# WAS scheduler.shortcuts.idle_rounds
# Jumping over long stretches in which waiting pods only try preemption again and again, and fail.
#
# Every pod tries again after 15 s, so such a stretch is made of rounds of that length.
# If a round only moves each pod's next attempt on by exactly 15 s, then later rounds do the same.
#
# engine/idling.py watches one round, and then asks here how many more it may jump over.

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
