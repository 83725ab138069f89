"""When an ask may try to preempt pods of other queues, and what follows from a search."""

from yksched.decisions import Cause
from yksched.scheduler.allocations import preempt
from yksched.scheduler.cycle import Cycle
from yksched.scheduler.preemption.search import STALE_AFTER, Obstacle, Search
from yksched.scheduler.reservations import reserve, unreserve
from yksched.scheduler.state.asks import NEVER, Ask
from yksched.scheduler.state.scheduler import Scheduler
from yksched.units import SECOND

ATTEMPTS_PER_LEAF = 10
RETRY_AFTER = 15 * SECOND


def barred(scheduler: Scheduler, ask: Ask) -> Obstacle | None:
    """What rules out an attempt at any time."""
    if not scheduler.preemption:
        return Obstacle.SWITCHED_OFF
    if ask.has_preempted:
        return Obstacle.ALREADY_PREEMPTED
    if ask.template.required_node:
        return Obstacle.NOT_TRIED
    return None if ask.template.may_preempt else Obstacle.NEVER_PREEMPTS


def first_attempt_at(ask: Ask) -> int:
    return ask.created + ask.app.queue.properties.preemption_delay


def try_preemption(cycle: Cycle, ask: Ask, *, for_quota: bool) -> bool:
    scheduler = cycle.scheduler
    if ask.no_attempt_before <= scheduler.now:
        due = max(first_attempt_at(ask), ask.attempted_at + RETRY_AFTER)
        ask.no_attempt_before = NEVER if barred(scheduler, ask) else due
    if not cycle.reached(ask.no_attempt_before):
        return False
    if not cycle.attempts_left:
        cycle.changed = True  # Its turn comes in the next cycle.
        return False
    cycle.attempts_left -= 1
    ask.attempted_at = scheduler.now
    ask.no_attempt_before = scheduler.now + RETRY_AFTER
    cycle.reached(ask.no_attempt_before)
    key = ask.app.queue, ask.template.shape, ask.template.priority, for_quota, ask.reserved
    memory = _failed_searches(scheduler, ask)
    if key in memory:
        return False
    search = Search(scheduler, ask, for_quota=for_quota)
    obstacle = search.run()
    if cycle.observer:
        cycle.observer.searched(search, obstacle)
    for holder in search.stale:
        unreserve(scheduler, holder, Cause.DISPLACED_BY_PREEMPTOR)
    if obstacle or search.node is None:
        memory.add(key)
        return False
    for victim in search.victims:
        preempt(scheduler, victim, ask)
    ask.has_preempted = True
    reserve(scheduler, ask, search.node)
    return True


def _failed_searches(scheduler: Scheduler, ask: Ask) -> set[object]:
    """The searches known to fail as things stand; a throwaway set where that cannot be relied on."""
    if scheduler.failed_searches_at != scheduler.nodes.version:
        scheduler.failed_searches.clear()
        scheduler.failed_searches_at = scheduler.nodes.version
    may_drop_a_reservation = scheduler.oldest_reserving < scheduler.now - STALE_AFTER
    if may_drop_a_reservation or ask.template.max_per_node or not scheduler.shortcuts.remember_searches:
        return set()
    return scheduler.failed_searches
