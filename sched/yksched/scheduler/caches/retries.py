"""The preemption attempts of asks that can neither start nor reserve, for as long as those attempts fail.

Each waiting ask tries again every 15 s. An attempt that fails still matters: it uses up one of its leaf's attempts in
that cycle, and it sets the time of the ask's next one.
"""

from __future__ import annotations

from bisect import insort
from typing import Final

from yksched.scheduler.caches.batches import Batch, allowed_batches
from yksched.scheduler.caches.searches import is_past_guarantee
from yksched.scheduler.cycle import Cycle
from yksched.scheduler.ordering import AppKey
from yksched.scheduler.passes import consider
from yksched.scheduler.preemption.attempts import ATTEMPTS_PER_LEAF, RETRY_AFTER, first_attempt_at, next_attempt_at
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import NEVER, Ask
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler
from yksched.sharing import Copyable

ROUND: Final = RETRY_AFTER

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
    run = batch.run
    done, next_attempt = 0, NEVER
    if run is not None and now < run.rests_until:
        done, next_attempt = run.resting, run.rests_until
    while done < count:
        ask = asks[done]
        due = ask.attempted_at + RETRY_AFTER  # This is `next_attempt_at`, written out because a call is slow.
        if due < ask.created + delay:
            due = ask.created + delay
        if ask.has_preempted:
            due = NEVER
        # In a long run, the next due ask can be far off. The next cycle will look for it.
        if not cycle.attempts_left and (due <= now or run is not None):
            break
        if due <= now:
            if not _is_hopeless(cycle, batch, ask):
                count = done
                break
            cycle.attempts_left -= 1
            ask.attempted_at = now
            due = now + RETRY_AFTER
        if due < next_attempt:
            next_attempt = due
        done += 1
    if run is not None:
        run.resting, run.rests_until = done, next_attempt
    if done < count:
        next_attempt = now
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
            if not _is_hopeless(cycle, batch, ask):
                return index
            ask.attempted_at = scheduler.now
            due = scheduler.now + RETRY_AFTER
        cycle.attempts_left -= 1
        cycle.expect_attempt(due)
    return count


def _is_hopeless(cycle: Cycle, batch: Batch, ask: Ask) -> bool:
    """Whether an attempt of this ask of the batch would change nothing now."""
    scheduler = cycle.scheduler
    searches = scheduler.caches.searches
    version = scheduler.nodes.version + searches.version
    if ask.reserved or batch.hopeless_at != version or batch.hopeless_until <= scheduler.now:
        until = searches.hopeless_until(scheduler, ask)
        if until <= scheduler.now:
            return False
        if not ask.reserved and scheduler.shortcuts.remember_searches:
            batch.hopeless_at, batch.hopeless_until = version, until
    else:
        until = batch.hopeless_until
    if until < cycle.wake:
        cycle.wake = until
    return True


def _retrying_batches(app: App, now: int) -> list[Batch] | None:
    """Just after a visit to the app: its batches that try preemption. They are cached until the app changes.

    None unless each of their asks simply tries every 15 s. That is not so if one is too young for its first attempt.
    A large app gives None too, because `fail_asks` is quicker for its runs.
    """
    retrying = []
    for batch in app.memo.allowed or ():
        if batch.attempt_at == NEVER:
            continue
        youngest = batch.asks[-1]
        if now < first_attempt_at(youngest) or batch.run is not None:
            return None
        retrying.append(batch)
    return retrying


def _fail_retries(cycle: Cycle, batches: list[Batch], are_hopeless: bool) -> int | None:
    """`fail_asks` for an app's retrying batches. If the attempts `are_hopeless`, none needs a look.

    Returns when the next of their asks is due. That is now, if the leaf's attempts have run out before a due ask.
    It is None if an attempt may change something.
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
                elif ask.has_preempted:
                    continue
                elif not cycle.attempts_left:
                    return now
                elif are_hopeless or _is_hopeless(cycle, batch, ask):
                    cycle.attempts_left -= 1
                    ask.attempted_at = now
                else:
                    return None
            batch.attempt_at = oldest_attempt + RETRY_AFTER
        if batch.attempt_at < next_attempt:
            next_attempt = batch.attempt_at
    return next_attempt


def _first_hopeful(cycle: Cycle, entries: list[_Entry], first: int) -> int:
    """When the first of these apps' asks is due whose attempt may change something, if that is before `first`."""
    for _, ticket, app in entries:
        if ticket != app.memo.ticket:
            continue
        for batch in app.memo.allowed or ():
            if batch.attempt_at >= first or is_past_guarantee(app.queue, batch.request):
                continue
            for ask in batch.asks:
                if ask.attempted_at + RETRY_AFTER < first and not ask.has_preempted:
                    due = max(ask.attempted_at + RETRY_AFTER, first_attempt_at(ask))
                    if due < first and not _is_hopeless(cycle, batch, ask):
                        first = due
    return first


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
        self._wake_times: list[int] = []  # Those times, in order.
        self._last_ticket = 0
        self._is_futile = False
        self._futile_at = -1  # The version of the cluster for which that was worked out.

    def app_changed(self, app: App) -> None:
        app.memo.ticket = 0
        self._futile_at = -1
        if app.pending:
            self._changed[app] = None
        else:
            self._changed.pop(app, None)

    def is_futile(self, scheduler: Scheduler) -> bool:
        """Every attempt in the leaf is futile if even its smallest request is past its guarantee."""
        version = scheduler.nodes.version + scheduler.caches.searches.version
        if self._futile_at != version:
            self._is_futile = is_past_guarantee(self._leaf, self._leaf.smallest_request or {})
            self._futile_at = version
        return self._is_futile

    def first_hopeful(self, cycle: Cycle, last: int, cycles: int) -> int:
        """No attempt before this time can change anything, if the cluster stays as it is.

        It looks as far as `last`, which is so many `cycles` ahead. The cycle is told when a failure may not last.
        """
        scheduler = cycle.scheduler
        if self.is_futile(scheduler):
            return NEVER
        if self._changed or len(self._due) > cycles * ATTEMPTS_PER_LEAF:  # Most of those would get no turn.
            return scheduler.now
        first = _first_hopeful(cycle, self._due, last + 1)
        for time in self._wake_times:
            if time >= first:
                break
            first = _first_hopeful(cycle, self._asleep[time], first)
        return first

    def make_due_attempts(self, cycle: Cycle, are_hopeless: bool = False) -> bool:
        """Make the due attempts in their order, and tell the cycle when the next is due.

        It stops before an attempt that may change something, and returns False. The leaf then needs a real visit.
        That visit repeats no attempt, because an ask that has just tried is no longer due.
        """
        leaf, now, wake_times = self._leaf, cycle.scheduler.now, self._wake_times
        asleep_until = 0
        if leaf.rules.every_miss_spends_an_attempt:
            if not self._visit_first_apps(cycle):
                return False
        else:
            if self._changed:
                self._make_due([self._new_entry(app) for app in self._changed])
            while wake_times and wake_times[0] <= now:
                self._make_due(self._asleep.pop(wake_times.pop(0)))
            if self._due and not self._visit_due_apps(cycle, are_hopeless or self.is_futile(cycle.scheduler)):
                return False
            if self._changed:
                self._visit_changed_apps(cycle)
            if self._due:  # The leaf's attempts have run out, so these apps wait for the next cycle.
                cycle.expect_attempt(now)
            else:
                asleep_until = wake_times[0] if wake_times else NEVER
                if asleep_until < cycle.next_attempt:
                    cycle.next_attempt = asleep_until
        leaf.memo.asleep_until = 0 if leaf.pending_required else asleep_until
        leaf.memo.apps_tried = len(leaf.waiting) - len(leaf.memo.without_slot)
        return True

    def _new_entry(self, app: App) -> _Entry:
        self._last_ticket = app.memo.ticket = self._last_ticket + 1
        return app.key, app.memo.ticket, app

    def _make_due(self, entries: list[_Entry]) -> None:
        if len(entries) > 1:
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

    def _visit_due_apps(self, cycle: Cycle, are_hopeless: bool) -> bool:
        """Put each app to sleep until its next attempt. It stays due if the attempts run out before its last ask."""
        now, asleep = cycle.scheduler.now, self._asleep
        done, all_failed = 0, True
        for entry in self._due:
            _, ticket, app = entry
            if ticket == app.memo.ticket:
                if not cycle.attempts_left:
                    break
                if app.memo.retrying:
                    next_attempt = _fail_retries(cycle, app.memo.retrying, are_hopeless)
                else:
                    next_attempt = self._visit(cycle, app)
                    if next_attempt is not None:
                        self._changed.pop(app, None)
                        app.memo.retrying = _retrying_batches(app, now)
                if next_attempt is None:
                    all_failed = False
                    break
                if next_attempt <= now:
                    break
                if next_attempt in asleep:
                    asleep[next_attempt].append(entry)
                elif next_attempt != NEVER:
                    asleep[next_attempt] = [entry]
                    insort(self._wake_times, next_attempt)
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
        allowed = app.memo.allowed
        if allowed is None:
            allowed = allowed_batches(cycle.scheduler, app)
        next_attempt = NEVER
        for batch in allowed:
            if fail_asks(cycle, batch, batch.count) < batch.count:
                return None
            if batch.attempt_at < next_attempt:
                next_attempt = batch.attempt_at
        return next_attempt


def pass_hopeless_retries(cycle: Cycle, first_due: int, last_idle: int, interval: int) -> int:
    """Do what the idle cycles up to `last_idle` would do, but stop before an attempt that needs a real cycle.

    Returns the time up to which all cycles are done. The `cycle` learns when the next attempt is due after those.
    No ask is due before `first_due`. Cycles run at the multiples of `interval`. The clock is left as it was.
    Each leaf goes through its schedule alone. `full-backlog` and `gpus` gain.
    """
    scheduler = cycle.scheduler
    now, leaves = scheduler.now, scheduler.root.busy_leaves()
    for leaf in leaves:
        if leaf.memo.asleep_until > last_idle or first_due > last_idle:
            continue
        due = max(first_due, leaf.memo.asleep_until)
        # With a back-off some asks do not try, and only a real visit knows which.
        if not (leaf.properties.backoff_misses or now < leaf.backoff_until):
            due = max(due, schedule_of(leaf).first_hopeful(cycle, last_idle, (last_idle - now) // interval))
        if due <= last_idle or cycle.wake <= last_idle:
            last_idle = min(due, cycle.wake) - 1
    next_attempt = NEVER
    for leaf in leaves:
        due = leaf.memo.asleep_until if leaf.memo.asleep_until > first_due else first_due
        if due <= last_idle:
            due = _fail_in_leaf(cycle, leaf, due, last_idle, interval)
        if due < next_attempt:
            next_attempt = due
    cycle.next_attempt = next_attempt
    return last_idle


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
        schedule.make_due_attempts(cycle, are_hopeless=True)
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
