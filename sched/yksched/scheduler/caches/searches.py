"""Most preemption attempts fail. These shortcuts know that without a search, or from an earlier search.

preemption/attempts.py and failing_attempts.py call `search_unless_hopeless` for an ask that is due.
A search's `obstacle` says why it failed, and is None if it succeeded. Its `stale` has the holders of the reservations
that the attempt drops. `next_stale_at` is when one more reservation becomes stale.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from yksched.resources import Resource
from yksched.scheduler.cycle import Cycle
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler

if TYPE_CHECKING:
    from yksched.scheduler.preemption.search import Search


def search_unless_hopeless(cycle: Cycle, ask: Ask, *, for_quota: bool) -> Search | None:
    """The ask's search for victims, after it has run. None if the attempt is known to change nothing.

    An attempt changes something if it finds victims, or if it drops a stale reservation.
    `for_quota` says that the ask is above its leaf's headroom. Otherwise it has found no node.
    """
    scheduler = cycle.scheduler
    if cycle.observer or not scheduler.shortcuts.remember_searches:
        search = run_search(scheduler, ask, for_quota=for_quota)
        if cycle.observer:
            cycle.observer.searched(search, search.obstacle)
    elif is_past_guarantee(ask.app.queue, ask.template.shape.request) or _has_no_node_in_reach(scheduler, ask):
        return None
    else:
        search = _remembered_search(cycle, ask, for_quota)
    cycle.reached(search.next_stale_at)  # Idle skipping must stop then, because the search could go otherwise.
    if search.obstacle and not search.stale:
        return None
    return search


def is_past_guarantee(leaf: Queue, request: Resource) -> bool:
    """The request would take the leaf above its own guarantee, or there is no guarantee on the leaf's path."""
    guarantee = leaf.guarantee
    if guarantee is None:
        return not leaf.with_guarantee
    for name, amount in request.items():
        if name in guarantee:
            staying = leaf.usage[name] - leaf.preempting.get(name, 0) if name in leaf.usage else 0
            if staying + amount > guarantee[name]:
                return True
    return False


def all_attempts_fail(leaf: Queue) -> bool:
    """Whether every attempt in the leaf is futile, because even its smallest request is past the guarantee."""
    return is_past_guarantee(leaf, leaf.smallest_request or {})


def _has_no_node_in_reach(scheduler: Scheduler, ask: Ask) -> bool:
    """No open node is large enough for the ask, it has no reservation, and no holder has a lower priority."""
    if ask.reserved or ask.template.priority > scheduler.lowest_reserving:
        return False
    return not scheduler.nodes.sizes.class_of(ask.template.shape).open_nodes


def _remembered_search(cycle: Cycle, ask: Ask, for_quota: bool) -> Search:
    """Like asks with the same reservation, or with none, have the same search."""
    scheduler, template = cycle.scheduler, ask.template
    memo = scheduler.searches
    if memo.nodes_version != scheduler.nodes.version:
        memo.nodes_version = scheduler.nodes.version
        memo.by_key.clear()
    likeness = template if template.max_per_node else template.shape
    key = ask.app.queue, likeness, template.priority, for_quota, ask.reserved
    search = memo.by_key.get(key)
    if search is None or search.next_stale_at <= scheduler.now:
        search = memo.by_key[key] = run_search(scheduler, ask, for_quota=for_quota)
    return search


def run_search(scheduler: Scheduler, ask: Ask, *, for_quota: bool) -> Search:
    from yksched.scheduler.preemption.search import Search  # A run with room for all should not pay for loading it.

    search = Search(scheduler, ask, for_quota=for_quota)
    search.run()
    return search
