"""The preemption attempts of asks that can neither start nor reserve, for as long as those attempts fail.

Each waiting ask tries again every 15 s. An attempt that fails still matters: it uses up one of its leaf's attempts in
that cycle, and it sets the time of the ask's next one.
"""

from __future__ import annotations

from bisect import insort
from heapq import heappop, heappush
from operator import attrgetter
from typing import Final, NamedTuple

from yksched.resources import within
from yksched.scheduler.caches.headrooms import limits_version
from yksched.scheduler.caches.searches import is_past_guarantee
from yksched.scheduler.caches.visits import Batch, batches_of
from yksched.scheduler.cycle import Cycle
from yksched.scheduler.gates import app_gate, waits_for_placeholder
from yksched.scheduler.ordering import AppKey
from yksched.scheduler.passes import consider
from yksched.scheduler.preemption.attempts import ATTEMPTS_PER_LEAF, RETRY_AFTER, first_attempt_at, next_attempt_at
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import NEVER, Ask
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler
from yksched.sharing import Copyable

ROUND: Final = RETRY_AFTER
_has_preempted: Final = attrgetter("has_preempted")

_Entry = tuple[AppKey | None, int, App]  # An app's place in its leaf, its ticket, and the app.


def fail_asks(cycle: Cycle, batch: Batch, count: int) -> int:
    """Do what the normal pass does for the batch's first `count` asks, when each has no node or no headroom.

    It makes their due attempts, notes in the cycle when the next is due, and considers the asks for marking.
    It stops before an ask whose attempt may change something. Returns how many asks it has dealt with.
    """
    scheduler = cycle.scheduler
    if scheduler.rules.every_miss_spends_an_attempt:
        count = _spend_on_every_miss(cycle, batch, count)
    elif batch.attempt_at <= scheduler.now:
        count = _spend_on_due_asks(cycle, batch, count)
    elif batch.attempt_at < cycle.next_attempt:
        cycle.next_attempt = batch.attempt_at
    if scheduler.marks_pods and not batch.considered:
        for ask in batch.asks[:count]:
            consider(cycle, ask)
        batch.considered = count == len(batch.asks)
    return count


def _spend_on_due_asks(cycle: Cycle, batch: Batch, count: int) -> int:
    """Make an attempt for each ask that is due, while the leaf has attempts left."""
    scheduler, template, asks = cycle.scheduler, batch.template, batch.asks
    never_tries = scheduler.caches.skips_attempts or not scheduler.preemption or not template.may_preempt
    if never_tries or template.required_node:
        batch.attempt_at = NEVER
        return count
    now, leaf = scheduler.now, asks[0].app.queue
    delay = leaf.properties.preemption_delay
    is_futile = None  # Worked out when the first ask is due.
    version = scheduler.nodes.version + scheduler.caches.searches.version
    next_attempt = NEVER
    for index in range(count):
        ask = asks[index]
        if ask.has_preempted:
            continue
        due = ask.attempted_at + RETRY_AFTER  # This is `next_attempt_at`, written out because a call is slow.
        if due < ask.created + delay:
            due = ask.created + delay
        if due <= now:
            if not cycle.attempts_left:
                next_attempt = now
                break
            is_known_to_fail = is_futile or (batch.hopeless_at == version and not ask.reserved)
            if not is_known_to_fail:
                if is_futile is None:
                    is_futile = is_past_guarantee(leaf, batch.request)
                if not is_futile and _may_change_something(cycle, ask):
                    count = index
                    break
                if not ask.reserved and _failure_lasts(scheduler, ask):
                    batch.hopeless_at = version
            cycle.attempts_left -= 1
            ask.attempted_at = now
            due = now + RETRY_AFTER
        if due < next_attempt:
            next_attempt = due
    if count == len(asks):
        batch.attempt_at = next_attempt
    if next_attempt < cycle.next_attempt:
        cycle.next_attempt = next_attempt
    return count


def _spend_on_every_miss(cycle: Cycle, batch: Batch, count: int) -> int:
    """With Quirk.EVERY_MISS_SPENDS_AN_ATTEMPT, only the leaf's first ten misses can search, due or not."""
    scheduler = cycle.scheduler
    for index in range(min(count, cycle.attempts_left)):
        ask = batch.asks[index]
        due = next_attempt_at(scheduler, ask)
        if due <= scheduler.now:
            if _may_change_something(cycle, ask):
                return index
            ask.attempted_at = scheduler.now
            due = scheduler.now + RETRY_AFTER
        cycle.attempts_left -= 1
        cycle.expect_attempt(due)
    return count


def _failure_lasts(scheduler: Scheduler, ask: Ask) -> bool:
    """A failed search may succeed with time alone if a reservation of a lower priority becomes stale."""
    return scheduler.shortcuts.remember_searches and ask.template.priority <= scheduler.caches.lowest_reserving


def _may_change_something(cycle: Cycle, ask: Ask) -> bool:
    for_quota = not within(ask.template.shape.request, ask.app.queue.headroom())
    return cycle.scheduler.caches.searches.unless_hopeless(cycle, ask, for_quota=for_quota) is not None


def _retrying_batches(app: App, now: int) -> list[Batch] | None:
    """Just after a visit to the app: its batches that try preemption. They are cached until the app changes.

    None unless each of their asks simply tries every 15 s. That is not so if a limit could hold the app back, if an
    ask is too young for its first attempt, or if an ask has preempted already.
    """
    account = app.account
    if account is None or account.limited or account.app_limited or app.queue.limits_apps:
        return None
    retrying = []
    for batch in app.memo.batches or ():
        if batch.attempt_at == NEVER or waits_for_placeholder(app, batch.template):
            continue
        youngest = batch.asks[-1]
        if now < first_attempt_at(youngest) or any(map(_has_preempted, batch.asks)):
            return None
        retrying.append(batch)
    return retrying


def _fail_retries(cycle: Cycle, batches: list[Batch]) -> int:
    """`fail_asks` for an app's retrying batches, in a leaf where all attempts are futile. `full-backlog` gains.

    Returns when the next of their asks is due. That is now, if the leaf's attempts have run out before a due ask.
    """
    now = cycle.scheduler.now
    long_enough_ago = now - RETRY_AFTER
    next_attempt = NEVER
    for batch in batches:
        if batch.attempt_at <= now:
            oldest_attempt = now
            for ask in batch.asks:
                if ask.attempted_at > long_enough_ago:
                    if ask.attempted_at < oldest_attempt:
                        oldest_attempt = ask.attempted_at
                elif cycle.attempts_left:
                    cycle.attempts_left -= 1
                    ask.attempted_at = now
                else:
                    return now
            batch.attempt_at = oldest_attempt + RETRY_AFTER
        if batch.attempt_at < next_attempt:
            next_attempt = batch.attempt_at
    return next_attempt


def _is_futile(leaf: Queue) -> bool:
    """Every attempt in the leaf is futile if even its smallest request is past its guarantee."""
    return is_past_guarantee(leaf, leaf.smallest_request or {})


def schedule_of(leaf: Queue) -> RetrySchedule:
    if leaf.memo.retries is None:
        leaf.memo.retries = RetrySchedule(leaf)
    return leaf.memo.retries


class RetrySchedule:
    """When the waiting apps of one leaf are next due to try preemption, so that a skipped visit looks only at those.

    An app's entry is due, or asleep until the app's next attempt. An app that makes no more attempts has no entry.
    An app that changes gets an entry with a new ticket, and its older entries are dropped when they come up.
    """

    def __init__(self, leaf: Queue) -> None:
        self._leaf = leaf
        self._changed = dict.fromkeys(leaf.waiting)  # Each must be looked at, even if no attempt is left.
        self._due: list[_Entry] = []  # In the leaf's order.
        self._asleep: dict[int, list[_Entry]] = {}  # By the time of the next attempt.
        self._wake_times: list[int] = []  # Those times, as a heap.
        self._held: dict[App, None] = {}  # Apps with asks that a limit on users, groups or apps keeps from trying.
        self._held_at = 0  # The `limits_version` at which they were held back.
        self._last_ticket = 0

    def app_changed(self, app: App) -> None:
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
        return self._wake_times[0] if self._wake_times else NEVER

    def next_due(self, scheduler: Scheduler) -> int:
        """No ask of the leaf is due to try preemption before this time. 0 if that is not known."""
        if self._changed or self._due or (self._held and self._held_at != limits_version(scheduler)):
            return 0
        return self._wake_times[0] if self._wake_times else NEVER

    def make_due_attempts(self, cycle: Cycle, is_known_futile: bool = False) -> bool:
        """Make the due attempts in their order, and tell the cycle when the next is due.

        It stops before an attempt that may change something, and returns False. The leaf then needs a real visit.
        That visit repeats no attempt, because an ask that has just tried is no longer due.
        """
        now, wake_times = cycle.scheduler.now, self._wake_times
        if self._held:
            self._release_held(cycle)
        if self._leaf.rules.every_miss_spends_an_attempt:
            return self._visit_first_apps(cycle)
        if self._changed:
            self._make_due([self._new_entry(app) for app in self._changed])
        while wake_times and wake_times[0] <= now:
            self._make_due(self._asleep.pop(heappop(wake_times)))
        if self._due:
            if not self._visit_due_apps(cycle, is_known_futile or _is_futile(self._leaf)):
                return False
            if self._changed:
                self._visit_changed_apps(cycle)
        if self._due:  # The leaf's attempts have run out, so these apps wait for the next cycle.
            cycle.expect_attempt(now)
        elif wake_times and wake_times[0] < cycle.next_attempt:
            cycle.next_attempt = wake_times[0]
        return True

    def _release_held(self, cycle: Cycle) -> None:
        if self._held_at != limits_version(cycle.scheduler):
            self._changed.update(self._held)
            self._held.clear()

    def _new_entry(self, app: App) -> _Entry:
        self._last_ticket = app.memo.ticket = self._last_ticket + 1
        return app.key, app.memo.ticket, app

    def _make_due(self, entries: list[_Entry]) -> None:
        entries.sort()
        if not self._due:
            self._due = entries
        elif entries[-1] < self._due[0]:
            self._due[:0] = entries
        else:
            for entry in entries:
                insort(self._due, entry)

    def _visit_first_apps(self, cycle: Cycle) -> bool:
        """With Quirk.EVERY_MISS_SPENDS_AN_ATTEMPT, the first asks use up the attempts, due or not."""
        for app in self._leaf.waiting:
            if not cycle.attempts_left:
                break
            if self._visit(cycle, app) is None:
                cycle.attempts_left = ATTEMPTS_PER_LEAF  # The real visit spends one on each of these misses again.
                return False
            self._changed.pop(app, None)
        self._visit_changed_apps(cycle)
        return True

    def _visit_due_apps(self, cycle: Cycle, is_futile: bool) -> bool:
        """Put each app to sleep until its next attempt. It stays due if the attempts run out before its last ask."""
        now, asleep = cycle.scheduler.now, self._asleep
        done, all_failed = 0, True
        for entry in self._due:
            _, ticket, app = entry
            if ticket == app.memo.ticket:
                if not cycle.attempts_left:
                    break
                if is_futile and app.memo.retrying:
                    next_attempt = _fail_retries(cycle, app.memo.retrying)
                else:
                    due = self._visit(cycle, app)
                    if due is None:
                        all_failed = False
                        break
                    next_attempt = due
                    self._changed.pop(app, None)
                    if is_futile:
                        app.memo.retrying = _retrying_batches(app, now)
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

    def _visit_changed_apps(self, cycle: Cycle) -> None:
        """No attempt is left for these, but a visit also binds an app and considers its asks."""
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
            if fail_asks(cycle, batch, batch.count) < batch.count:
                return None
            if batch.attempt_at < next_attempt:
                next_attempt = batch.attempt_at
        return next_attempt

    def _hold(self, cycle: Cycle, app: App) -> None:
        self._held[app] = None
        self._held_at = limits_version(cycle.scheduler)


class Progress(NamedTuple):
    last_idle: int  # All cycles up to this time are done.
    next_attempt: int  # After those cycles, no ask is due before this time.


def pass_futile_retries(scheduler: Scheduler, first_due: int, last_idle: int, interval: int) -> Progress:
    """Do what the idle cycles up to `last_idle` would do, but stop before an attempt that needs a real cycle.

    A leaf in which every attempt is futile goes through its schedule alone. Nothing is cached. `full-backlog` gains.
    No ask is due before `first_due`. Cycles run at the multiples of `interval`. The clock is left as it was.
    """
    futile: list[tuple[Queue, int]] = []  # Each leaf whose attempts are made here, with the time of its first.
    next_attempt = NEVER  # The first attempt of any other leaf.
    for leaf in scheduler.root.busy_leaves():
        schedule = leaf.memo.retries
        due = max(first_due, schedule.next_due(scheduler)) if schedule else first_due
        # With a back-off some asks do not try, and only a real visit knows which.
        backs_off = leaf.properties.backoff_misses or scheduler.now < leaf.backoff_until
        if due <= last_idle and not backs_off and _is_futile(leaf):
            futile.append((leaf, due))
        elif due < next_attempt:
            next_attempt = due

    last_idle = min(last_idle, next_attempt - 1)
    cycle = Cycle(scheduler)
    for leaf, due in futile:
        next_attempt = min(next_attempt, _fail_in_leaf(cycle, leaf, due, last_idle, interval))
    return Progress(last_idle, next_attempt)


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
        schedule.make_due_attempts(cycle, is_known_futile=True)
        due = cycle.next_attempt
    scheduler.now = now
    return due


class Round(Copyable):
    """15 s of an idle run, in which each waiting ask tries preemption once.

    If a round only moves each ask's next attempt on by exactly its length, then later rounds do the same, and can be
    skipped. It is dropped as soon as anything happens but a failed attempt. The load `gpus` gains.
    """

    def __init__(self, began_at: int, due_at: dict[Ask, int]) -> None:
        self.began_at = began_at
        self.wake = NEVER  # The first time at which any other delay runs out.
        self._due_at = due_at  # When each pending ask was due, at the beginning.

    @classmethod
    def begin(cls, scheduler: Scheduler) -> Round:
        asks = [ask for app in scheduler.apps.values() for ask in app.pending]
        return cls(scheduler.now, {ask: next_attempt_at(scheduler, ask) for ask in asks})

    def repeats_until(self, scheduler: Scheduler) -> int:
        """At its end: the time before which further rounds would go just as this one did. That may be now."""
        limit = self.wake
        for ask, due_before in self._due_at.items():
            due = next_attempt_at(scheduler, ask)
            if ask.attempted_at <= self.began_at:
                if due > self.began_at:
                    limit = min(limit, due)  # It has not tried yet, but from then on it may.
            elif due != due_before + ROUND:
                return scheduler.now
        return limit

    def repeat(self, scheduler: Scheduler, count: int) -> None:
        """Move the time of each ask's last attempt on, as `count` further rounds would. The caller moves the clock."""
        for ask in self._due_at:
            if ask.attempted_at > self.began_at:
                ask.attempted_at += count * ROUND
