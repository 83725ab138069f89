"""The preemption attempts of asks that have found no node, for as long as those attempts change nothing.

An attempt that fails still matters. It uses up one of the leaf's attempts, and it sets the time of the ask's next one.
"""

from yksched.scheduler.cycle import Cycle
from yksched.scheduler.passes.normal import consider
from yksched.scheduler.preemption.attempts import RETRY_AFTER, next_attempt_at
from yksched.scheduler.shortcuts.batches import Batch
from yksched.scheduler.shortcuts.searches import is_past_guarantee, search_unless_hopeless
from yksched.scheduler.state.asks import NEVER


def fail_asks(cycle: Cycle, batch: Batch, count: int, *, for_quota: bool) -> int:
    """Do what the normal pass does for the batch's first `count` asks, after each has found no node.

    Stops before an ask whose attempt may change something. Returns how many asks it has dealt with.
    """
    scheduler = cycle.scheduler
    if scheduler.rules.every_miss_spends_an_attempt:
        count = _spend_on_every_miss(cycle, batch, count, for_quota)
    elif batch.attempt_at <= scheduler.now:
        count = _spend_on_due_asks(cycle, batch, count, for_quota)
    elif batch.attempt_at < cycle.next_attempt:
        cycle.next_attempt = batch.attempt_at
    if scheduler.marks_pods and not batch.considered:
        for ask in batch.asks[:count]:
            consider(cycle, ask)
        batch.considered = count == len(batch.asks)
    return count


def _spend_on_due_asks(cycle: Cycle, batch: Batch, count: int, for_quota: bool) -> int:
    scheduler, template, asks = cycle.scheduler, batch.template, batch.asks
    if not scheduler.preemption or not template.may_preempt or template.required_node:
        batch.attempt_at = NEVER
        return count
    now, leaf = scheduler.now, asks[0].app.queue
    delay = leaf.properties.preemption_delay
    is_hopeless = None
    next_attempt = NEVER
    for index in range(count):
        ask = asks[index]
        if ask.has_preempted:
            continue
        due = ask.attempted_at + RETRY_AFTER
        if due < ask.created + delay:
            due = ask.created + delay
        if due <= now:
            if not cycle.attempts_left:
                next_attempt = now
                break
            if is_hopeless is None:
                is_hopeless = scheduler.shortcuts.remember_searches and is_past_guarantee(leaf, ask)
            if not is_hopeless and search_unless_hopeless(cycle, ask, for_quota=for_quota):
                count = index
                break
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


def _spend_on_every_miss(cycle: Cycle, batch: Batch, count: int, for_quota: bool) -> int:
    """With Quirk.EVERY_MISS_SPENDS_AN_ATTEMPT, only the leaf's first ten misses are looked at, due or not."""
    scheduler = cycle.scheduler
    for index in range(min(count, cycle.attempts_left)):
        ask = batch.asks[index]
        due = next_attempt_at(scheduler, ask)
        if due <= scheduler.now:
            if search_unless_hopeless(cycle, ask, for_quota=for_quota):
                return index
            ask.attempted_at = scheduler.now
            due = scheduler.now + RETRY_AFTER
        cycle.attempts_left -= 1
        cycle.expect_attempt(due)
    return count
