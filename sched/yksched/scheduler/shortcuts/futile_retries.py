"""Making the preemption attempts of many idle cycles at once, in the leaves where none of them can succeed.

A leaf cannot preempt if each of its asks would take it above its guarantee, or if its lineage has no guarantee.
Its asks still try every 15 s, at most ten in each cycle.
All that such a futile attempt changes is the time of the ask's next attempt.
So while the cluster is idle, each of these leaves can go through its attempts alone, and no cycle has to be run.

engine/idling.py calls `pass_futile_retries` before it moves the clock over idle cycles.
"""

from typing import NamedTuple

from yksched.scheduler.cycle import Cycle
from yksched.scheduler.preemption.attempts import ATTEMPTS_PER_LEAF
from yksched.scheduler.shortcuts.retries import schedule_of
from yksched.scheduler.shortcuts.searches import all_attempts_fail
from yksched.scheduler.state.asks import NEVER
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler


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
