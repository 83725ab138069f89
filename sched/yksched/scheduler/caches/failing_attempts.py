"""The preemption attempts of asks that have found no node, for as long as those attempts change nothing.

An attempt that fails still matters. It uses up one of the leaf's attempts, and it sets the time of the ask's next one.
batched_visit.py and retries.py call these functions for a whole batch, in the place of `try_preemption` for each ask.

None of a batch's asks is due before `batch.attempt_at`. `cycle.next_attempt` is the earliest such time of all asks.
`batch.hopeless_at` is the version of the cluster at which a search for the batch found no victims.
`is_past_guarantee` says that the attempt is futile: the request would exceed the leaf's guarantee, or there is none.
`scheduler.skips_attempts` is set only if no queue has a guarantee, so that no attempt can succeed.
"""

from operator import attrgetter

from yksched.resources import within
from yksched.scheduler.caches.batches import Batch
from yksched.scheduler.caches.searches import is_past_guarantee, search_unless_hopeless
from yksched.scheduler.cycle import Cycle
from yksched.scheduler.gates import waits_for_placeholder
from yksched.scheduler.passes import consider
from yksched.scheduler.preemption.attempts import RETRY_AFTER, first_attempt_at, next_attempt_at
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import NEVER, Ask
from yksched.scheduler.state.scheduler import Scheduler

_has_preempted = attrgetter("has_preempted")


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
    """Make an attempt for each ask that is due, while the leaf has attempts left. Returns what `fail_asks` does."""
    scheduler, template, asks = cycle.scheduler, batch.template, batch.asks
    never_tries = scheduler.skips_attempts or not scheduler.preemption or not template.may_preempt
    if never_tries or template.required_node:
        batch.attempt_at = NEVER
        return count
    now, leaf = scheduler.now, asks[0].app.queue
    delay = leaf.properties.preemption_delay
    is_past = None  # What `is_past_guarantee` says of the batch. None means that it has not been asked yet.
    version = scheduler.nodes.version + scheduler.searches.times_forgotten  # It goes up if a search could change.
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
                next_attempt = now  # It stays due for the next cycle.
                break
            is_known_to_fail = is_past or (batch.hopeless_at == version and not ask.reserved)
            if not is_known_to_fail:
                if is_past is None:
                    is_past = is_past_guarantee(leaf, batch.request)
                if not is_past and _may_change_something(cycle, ask):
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


def retrying_batches(app: App, now: int) -> list[Batch] | None:
    """Just after a visit to the app: its batches that try preemption, for `fail_retries`.

    None unless each of their asks simply tries every 15 s. That is not so if a limit could hold the app back,
    if an ask is too young for its first attempt, or if an ask has preempted already.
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


def fail_retries(cycle: Cycle, batches: list[Batch]) -> int:
    """Do what `fail_asks` does, for the batches from `retrying_batches`, in a leaf where all attempts are futile.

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


def _spend_on_every_miss(cycle: Cycle, batch: Batch, count: int) -> int:
    """With Quirk.EVERY_MISS_SPENDS_AN_ATTEMPT, each miss uses up an attempt, even if the ask is not due.

    So only the leaf's first ten misses can search. Returns what `fail_asks` does.
    """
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
    """Whether the ask's failed search may be remembered until the cluster changes.

    Not if a reservation may have a lower priority than the ask. With time alone, that reservation can become stale.
    """
    return scheduler.shortcuts.remember_searches and ask.template.priority <= scheduler.lowest_reserving


def _may_change_something(cycle: Cycle, ask: Ask) -> bool:
    """Whether the ask's attempt would find victims, or would drop a stale reservation."""
    for_quota = not within(ask.template.shape.request, ask.app.queue.headroom())
    return search_unless_hopeless(cycle, ask, for_quota=for_quota) is not None
