"""The preemption attempts of a leaf in which no pod can start or reserve.

Each waiting ask tries again every 15 s. A schedule knows when each app is next due, so a cycle looks only at those.
quick_normal.py calls `make_due_attempts` in the place of a visit to the leaf.
futile_retries.py uses the same schedule for cycles that are skipped.

A leaf has ATTEMPTS_PER_LEAF attempts in each cycle, and `cycle.attempts_left` counts them down.
`fail_asks` makes the due attempts of a batch as long as they are sure to fail, and returns how many asks it dealt with.
`fail_retries` is its quicker form for futile attempts. It returns the time at which the next ask is due.
"""

from __future__ import annotations

from bisect import insort
from heapq import heappop, heappush

from yksched.resources import within
from yksched.scheduler.caches.batches import batches_of
from yksched.scheduler.caches.failing_attempts import fail_asks, fail_retries, retrying_batches
from yksched.scheduler.caches.searches import all_attempts_fail
from yksched.scheduler.caches.stalls import limits_version
from yksched.scheduler.cycle import Cycle
from yksched.scheduler.gates import app_gate, waits_for_placeholder
from yksched.scheduler.preemption.attempts import ATTEMPTS_PER_LEAF
from yksched.scheduler.state.apps import App, AppKey
from yksched.scheduler.state.asks import NEVER
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler

# An app's place in its leaf, its ticket, and the app.
Entry = tuple[AppKey | None, int, App]


def make_due_attempts(cycle: Cycle, leaf: Queue) -> bool:
    """Make the leaf's due attempts in their order. Returns True if all of them failed, and changed nothing.

    It stops before an attempt that may succeed, and returns False. The caller must then visit the leaf in full.
    That visit repeats no attempt, because an ask that has just tried is no longer due.
    """
    schedule = leaf.memo.retries or schedule_of(leaf)
    if cycle.scheduler.rules.every_miss_spends_an_attempt:
        return schedule.visit_first_apps(cycle)
    return schedule.visit_due_apps(cycle)


def schedule_of(leaf: Queue) -> RetrySchedule:
    """The leaf's schedule, which is made when it is first needed."""
    if leaf.memo.retries is None:
        leaf.memo.retries = RetrySchedule(leaf)
    return leaf.memo.retries


class RetrySchedule:
    """When the waiting apps of one leaf are next due to try preemption.

    An app's entry is due, or asleep until the app's next attempt. An app that makes no more attempts has no entry.
    An app that changes gets an entry with a new ticket. Its entries with older tickets are dropped when they come up.
    """

    def __init__(self, leaf: Queue) -> None:
        self._leaf = leaf
        self._changed = dict.fromkeys(leaf.waiting)  # Each must be looked at, even if no attempt is left.
        self._due: list[Entry] = []  # In the leaf's order.
        self._asleep: dict[int, list[Entry]] = {}  # By the time of the next attempt.
        self._wake_times: list[int] = []  # Those times, as a heap.
        self._held: dict[App, None] = {}  # Apps with asks that a limit on users, groups or apps keeps from trying.
        self._held_at = 0  # The `limits_version` at which they were held back.
        self._last_ticket = 0

    def note_change(self, app: App) -> None:
        """The leaf's memo calls this when the app has changed. The app's entries no longer count."""
        app.memo.ticket = 0
        self._held.pop(app, None)
        if app.pending:
            self._changed[app] = None
        else:
            self._changed.pop(app, None)

    def asleep_until(self) -> int:
        """Just after a visit: until when no app needs another, unless it changes. 0 if that is not known."""
        if self._due or self._held or self._leaf.rules.every_miss_spends_an_attempt:
            return 0
        if self._wake_times:
            return self._wake_times[0]
        return NEVER

    def next_due(self, scheduler: Scheduler) -> int:
        """No ask of the leaf is due to try preemption before this time. 0 if that is not known."""
        if self._changed or self._due or (self._held and self._held_at != limits_version(scheduler)):
            return 0
        if self._wake_times:
            return self._wake_times[0]
        return NEVER

    def visit_due_apps(self, cycle: Cycle, *, is_futile: bool = False) -> bool:
        """Visit the apps that are due or have changed, and tell the cycle when the next is due.

        Returns False if it stopped before an attempt that may change something.
        `is_futile` says that the caller knows already that no attempt of this leaf can succeed.
        """
        now, wake_times = cycle.scheduler.now, self._wake_times
        if self._held:
            self._release_held(cycle)
        if self._changed:
            self._make_due([self._new_entry(app) for app in self._changed])
        while wake_times and wake_times[0] <= now:
            self._make_due(self._asleep.pop(heappop(wake_times)))
        if self._due:
            all_failed = self._visit_in_order(cycle, is_futile or all_attempts_fail(self._leaf))
            if not all_failed:
                return False
            if self._changed:
                self._visit_changed(cycle)
        if self._due:  # The leaf's attempts have run out, so these apps wait for the next cycle.
            cycle.expect_attempt(now)
        elif wake_times and wake_times[0] < cycle.next_attempt:
            cycle.next_attempt = wake_times[0]
        return True

    def visit_first_apps(self, cycle: Cycle) -> bool:
        """As `visit_due_apps`, but the first asks use up the attempts, due or not.

        That is Quirk.EVERY_MISS_SPENDS_AN_ATTEMPT.
        """
        self._release_held(cycle)
        for app in self._leaf.waiting:
            if not cycle.attempts_left:
                break
            if self._visit(cycle, app) is None:
                cycle.attempts_left = ATTEMPTS_PER_LEAF  # The full visit spends one on each of these misses again.
                return False
            self._changed.pop(app, None)
        self._visit_changed(cycle)
        return True

    def _release_held(self, cycle: Cycle) -> None:
        """If a limit could judge otherwise now, the apps that it held back must be looked at again."""
        version = limits_version(cycle.scheduler)
        if self._held_at != version:
            self._changed.update(self._held)
            self._held.clear()

    def _new_entry(self, app: App) -> Entry:
        """The new ticket makes the app's older entries void."""
        self._last_ticket = app.memo.ticket = self._last_ticket + 1
        return app.key, app.memo.ticket, app

    def _make_due(self, entries: list[Entry]) -> None:
        """Add the entries to those that are due, in the leaf's order."""
        entries.sort()
        if not self._due:
            self._due = entries
        elif entries[-1] < self._due[0]:
            self._due[:0] = entries
        else:
            for entry in entries:
                insort(self._due, entry)

    def _visit_in_order(self, cycle: Cycle, is_futile: bool) -> bool:
        """Visit the due apps, and put each to sleep until its next attempt.

        An app stays due if the leaf's attempts ran out before its last due ask.
        Returns False if it stopped before an attempt that may change something.
        """
        now, asleep = cycle.scheduler.now, self._asleep
        done, all_failed = 0, True
        for entry in self._due:
            _, ticket, app = entry
            if ticket == app.memo.ticket:
                if not cycle.attempts_left:
                    break
                if is_futile and app.memo.retrying:
                    next_attempt = fail_retries(cycle, app.memo.retrying)
                else:
                    due = self._visit(cycle, app)
                    if due is None:
                        all_failed = False
                        break
                    next_attempt = due
                    self._changed.pop(app, None)
                    if is_futile:
                        app.memo.retrying = retrying_batches(app, now)
                if next_attempt <= now:
                    break
                if next_attempt in asleep:
                    asleep[next_attempt].append(entry)
                elif next_attempt != NEVER:
                    asleep[next_attempt] = [entry]
                    heappush(self._wake_times, next_attempt)
            done += 1
        del self._due[:done]
        return all_failed

    def _visit_changed(self, cycle: Cycle) -> None:
        """Visit the other changed apps. No attempt is left, but a visit also binds an app and considers its asks."""
        while self._changed:
            app, _ = self._changed.popitem()
            self._visit(cycle, app)

    def _visit(self, cycle: Cycle, app: App) -> int | None:
        """Make the app's due attempts. Returns when it is next due, or None if an attempt may change something."""
        scheduler = cycle.scheduler
        account = app.account or scheduler.ledgers.account(app)
        if (account.app_limited or app.queue.limits_apps) and app_gate(app, account, scheduler.now):
            self._hold(cycle, app)
            return NEVER
        user_room = account.headroom(scheduler.ledgers.version) if account.limited else None
        next_attempt = NEVER
        for batch in app.memo.batches or batches_of(scheduler, app):
            if app.placeholder_counts and waits_for_placeholder(app, batch.template):
                continue
            if user_room and not within(batch.request, user_room):
                self._hold(cycle, app)
                continue
            failed = fail_asks(cycle, batch, batch.count)
            if failed < batch.count:
                return None
            if batch.attempt_at < next_attempt:
                next_attempt = batch.attempt_at
        return next_attempt

    def _hold(self, cycle: Cycle, app: App) -> None:
        """A limit keeps asks of this app from trying. The app is looked at again when `limits_version` changes."""
        self._held[app] = None
        self._held_at = limits_version(cycle.scheduler)
