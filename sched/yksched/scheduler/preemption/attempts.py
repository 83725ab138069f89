"""When an ask may try to preempt pods of other queues, and what follows from its search."""

from typing import Final

from yksched.decisions import Cause
from yksched.scheduler.allocations import preempt, reserve, unreserve
from yksched.scheduler.cycle import Cycle
from yksched.scheduler.preemption.search import Obstacle
from yksched.scheduler.state.asks import NEVER, Ask
from yksched.scheduler.state.scheduler import Scheduler
from yksched.units import SECOND

ATTEMPTS_PER_LEAF: Final = 10  # In each cycle.
RETRY_AFTER: Final = 15 * SECOND  # The least time between two attempts of one ask.


def barred(scheduler: Scheduler, ask: Ask) -> Obstacle | None:
    """What rules out an attempt at any time. Upstream: Preemptor.CheckPreconditions."""
    if not scheduler.preemption:
        return Obstacle.SWITCHED_OFF
    if ask.has_preempted:
        return Obstacle.ALREADY_PREEMPTED
    if ask.template.required_node:
        return Obstacle.NOT_TRIED
    if not ask.template.may_preempt:
        return Obstacle.NEVER_PREEMPTS
    return None


def first_attempt_at(ask: Ask) -> int:
    return ask.created + ask.app.queue.properties.preemption_delay


def next_attempt_at(scheduler: Scheduler, ask: Ask) -> int:
    """From when the ask is due. The time may have passed already. NEVER if it makes no more attempts."""
    if scheduler.caches.skips_attempts or barred(scheduler, ask):
        return NEVER
    return max(first_attempt_at(ask), ask.attempted_at + RETRY_AFTER)


def try_preemption(cycle: Cycle, ask: Ask, *, for_quota: bool) -> bool:
    """Preempt pods and reserve their node. Returns whether it did. Upstream: Application.tryPreemption.

    `for_quota` says that the ask is above its leaf's headroom. Even a failed search can drop stale reservations.
    """
    scheduler = cycle.scheduler
    if not _spend_attempt(cycle, ask):
        return False
    search = scheduler.caches.searches.unless_hopeless(cycle, ask, for_quota=for_quota)
    if search is None:
        return False
    for holder in search.stale:
        unreserve(scheduler, holder, Cause.DISPLACED_BY_PREEMPTOR)
    if search.obstacle or search.node is None:
        return False
    for victim in search.victims:
        preempt(scheduler, victim, ask)
    ask.has_preempted = True
    cycle.changed = True  # There is no decision if it needs no victim, on the node that it has reserved already.
    reserve(scheduler, ask, search.node)
    scheduler.caches.ask_preempted(ask)
    return True


def _spend_attempt(cycle: Cycle, ask: Ask) -> bool:
    """Take one of the leaf's attempts, if the ask is due and one is left. Returns whether the ask may search now."""
    scheduler = cycle.scheduler
    spent_on_any_miss = scheduler.rules.every_miss_spends_an_attempt
    due = next_attempt_at(scheduler, ask)
    if not cycle.attempts_left:
        if not spent_on_any_miss:  # If any miss spends one, the same asks use up the attempts in every cycle.
            cycle.expect_attempt(due)
        return False
    if due > scheduler.now:
        if spent_on_any_miss:
            cycle.attempts_left -= 1
        cycle.expect_attempt(due)
        return False
    cycle.attempts_left -= 1
    ask.attempted_at = scheduler.now
    cycle.expect_attempt(scheduler.now + RETRY_AFTER)
    return True
