"""Most searches for victims fail. These shortcuts know that without a search, or make the search shorter."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator
from typing import Final

from yksched.resources import Resource, outweighs, total, within
from yksched.scheduler.cycle import Cycle
from yksched.scheduler.ordering import victim_key
from yksched.scheduler.predicates import predicate_veto, veto_key
from yksched.scheduler.preemption.candidates import WorkingCopy
from yksched.scheduler.preemption.search import Cost, Search, may_be_displaced, stale_at
from yksched.scheduler.state.asks import LONG_AGO, NEVER, Ask
from yksched.scheduler.state.nodes import Node
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler

_COST_OF_ONE_ORDINARY_VICTIM: Final = (1, 1)  # Only a node that needs no victim costs less.
_PODS_PER_ENDED_ONE: Final = 8  # With fewer, the index of victims drops those that have ended.


def run_search(scheduler: Scheduler, ask: Ask, *, for_quota: bool) -> Search:
    """A new search for the ask, after it has run."""
    kind = _PrunedSearch if scheduler.shortcuts.prune_searches else Search
    search = kind(scheduler, ask, for_quota=for_quota)
    search.run()
    return search


class SearchCache:
    """The searches that have run since anything changed. Identical asks of one leaf share a search.

    It is emptied when a node changes, when a pod is told to leave, and when a dynamic leaf gets new limits. A search
    also expires when a reservation becomes stale. `full-guarantees` gains.
    """

    def __init__(self) -> None:
        self.version = 0  # It goes up at the changes that the nodes' version does not show.
        self.victims: VictimIndex | None = None  # It is made when a search first needs it.
        self.holders: HoldersByAge | None = None  # So is this.
        self._nodes_version = -1
        self._by_key: dict[object, Search] = {}

    def forget(self) -> None:
        self.version += 1
        self._by_key.clear()

    def unless_hopeless(self, cycle: Cycle, ask: Ask, *, for_quota: bool) -> Search | None:
        """The ask's search, after it has run. None if it finds no victims and drops no stale reservation."""
        scheduler = cycle.scheduler
        if cycle.observer or not scheduler.shortcuts.remember_searches:
            search = run_search(scheduler, ask, for_quota=for_quota)
            if cycle.observer:
                cycle.observer.searched(search, search.obstacle)
        elif cycle.reached(_surely_hopeless_until(scheduler, ask)):
            search = self._remembered(scheduler, ask, for_quota)
        else:
            return None
        cycle.reached(search.next_stale_at)
        return None if search.obstacle and not search.stale else search

    def hopeless_until(self, scheduler: Scheduler, ask: Ask) -> int:
        """Until when an attempt would change nothing, if the cluster stays as it is. That time may have passed."""
        until = _surely_hopeless_until(scheduler, ask) if scheduler.shortcuts.remember_searches else LONG_AGO
        if until > scheduler.now:
            return until
        search = self._remembered(scheduler, ask, not within(ask.request, ask.app.queue.headroom()))
        return search.next_stale_at if search.obstacle and not search.stale else LONG_AGO

    def _remembered(self, scheduler: Scheduler, ask: Ask, for_quota: bool) -> Search:
        if self._nodes_version != scheduler.nodes.version or not scheduler.shortcuts.remember_searches:
            self._nodes_version = scheduler.nodes.version
            self._by_key.clear()
        key = ask.app.queue, veto_key(ask.template), ask.template.priority, for_quota, ask.reserved
        search = self._by_key.get(key)
        if search is None or search.next_stale_at <= scheduler.now:
            search = self._by_key[key] = run_search(scheduler, ask, for_quota=for_quota)
        return search


def is_past_guarantee(leaf: Queue, request: Resource) -> bool:
    """The request would take the leaf above its own guarantee, or its lineage has none. An attempt is then futile."""
    guarantee = leaf.guarantee
    if guarantee is None:
        return not leaf.with_guarantee
    for name, guaranteed in guarantee.items():
        if name in request:
            staying = leaf.usage[name] - leaf.preempting.get(name, 0) if name in leaf.usage else 0
            if staying + request[name] > guaranteed:
                return True
    return False


def _surely_hopeless_until(scheduler: Scheduler, ask: Ask) -> int:
    """Without a search: the attempt is futile, or it may use no node until a reservation becomes stale."""
    template = ask.template
    if is_past_guarantee(ask.app.queue, template.shape.request):
        return NEVER
    if ask.reserved:
        return LONG_AGO
    territory = scheduler.caches.walks.territory_of(template.shape)
    if territory.size_class.open_nodes:
        territory.update()
        if territory.open:
            return LONG_AGO
    return _holders(scheduler).first_stale_at(template.priority)


class _PrunedSearch(Search):
    """A search that leaves out the steps which cannot change its node, its victims or its obstacle.

    `full-guarantees` and `full-day` gain.
    """

    def _find_stale_reservations(self) -> None:
        for holders in _holders(self.scheduler).below(self.ask.template.priority):
            for time, _, holder in holders:
                if not self.may_displace(holder):
                    continue
                if time > self.scheduler.now:
                    self.next_stale_at = min(self.next_stale_at, time)
                    break
                self.stale.append(holder)

    def _usable_nodes(self) -> list[Node]:
        """Of the open nodes, and of those that are reserved for this ask or for a stale one."""
        nodes, template = self.scheduler.nodes, self.ask.template
        territory = self.scheduler.caches.walks.territory_of(template.shape)
        territory.update()
        reserved = [nodes.by_name[holder.reserved] for holder in (self.ask, *self.stale) if holder.reserved]
        usable = list(territory.open) + [node for node in reserved if not node.cordoned and territory.contains(node)]
        if template.depends_on_pods:
            return [node for node in usable if not predicate_veto(node, template)]
        return usable

    def _cheapest_plan(self, usable: list[Node]) -> list[Ask] | None:
        """If the asker has its own guarantee, no victim lowers another leaf's credit, or makes that leaf takeable."""
        if self.ask.app.queue.guarantee and not self.for_quota and not self.candidates.any_leaf_is_takeable():
            return None
        return super()._cheapest_plan(usable)

    def _cannot_be_beaten(self, cost: Cost) -> bool:
        """Of two equal nodes, the first wins. Only an ask above its headroom looks at nodes that need no victim."""
        return cost == (0, 0) if self.for_quota else cost <= _COST_OF_ONE_ORDINARY_VICTIM

    def _is_ruled_out(self, node: Node, best_cost: Cost | None) -> bool:
        """Of some type, the node lacks more than its candidates hold, or than fewer victims than the best could."""
        if best_cost is not None and best_cost <= _COST_OF_ONE_ORDINARY_VICTIM:
            return True
        most_victims = len(node.pods) if best_cost is None else best_cost[0] - 1
        candidates = self.candidates
        requests = [pod.template.shape.request for pod in node.pods.values() if candidates.include(pod)]
        if not requests:
            return True
        for name, amount in self.request.items():
            lacking = amount - node.free.get(name, 0)
            if lacking > 0 and amount > 0:
                held = [request.get(name, 0) for request in requests]
                if sum(held) < lacking or max(held) * most_victims < lacking:
                    return True
        return False

    def _extra_victims(self, plan: list[Ask]) -> list[Ask] | None:
        """A leaf's own guarantee is all of its credit. No victim adds to that, and the extras cannot overdraw it."""
        leaf = self.ask.app.queue
        if leaf.guarantee is None or self.scheduler.rules.credit_is_judged_whole:
            return super()._extra_victims(plan)
        if not self._extras_can_matter(plan):
            return []
        usage, credit = WorkingCopy(self.guarantees), dict(self.guarantees.unused(leaf))
        extras: list[Ask] = []
        for pod in plan:
            usage.take(pod)
        for pod in self._all_candidates():
            if pod in plan or not usage.takeable(pod.app.queue, self.request):
                continue
            request, uses_credit = pod.template.shape.request, False
            for name, rest in credit.items():
                if name in request:
                    if request[name] > rest:
                        return extras
                    credit[name] = rest - request[name]
                    uses_credit = uses_credit or request[name] != 0
            if uses_credit:
                usage.take(pod)
                extras.append(pod)
        return extras

    def _extras_can_matter(self, plan: list[Ask]) -> bool:
        """Whether one of them could be a victim."""
        got = total(pod.request for pod in plan)
        if self.request.keys() <= got.keys() and not outweighs(self.request, got):
            return False  # The plan is enough.
        assert self.node is not None
        # If the node lacks room, the victims are chosen from its pods alone.
        return not plan or any(pod not in plan and self.candidates.include(pod) for pod in self.node.pods.values())

    def _all_candidates(self) -> Iterable[Ask]:
        """The index of victims knows only YuniKorn's order."""
        return super()._all_candidates() if self.scheduler.own_order.victim_key else self._candidates_in_order()

    def _candidates_in_order(self) -> Iterator[Ask]:
        """They are picked out only as far as they are needed, since a search seldom goes far."""
        cache, candidates = self.scheduler.caches.searches, self.candidates
        if cache.victims is None:
            cache.victims = VictimIndex(self.scheduler.nodes.by_name.values())
        pods, place = cache.victims.in_order(), 0
        while place < len(pods):
            pod = pods[place]
            if candidates.include(pod):
                yield pod
            elif not candidates.may_come_from(pod.app.queue):
                place = cache.victims.after_its_leaf(place)
                continue
            place += 1


_Holder = tuple[int, str, Ask]  # When its reservation is stale, its name, and the ask.


class HoldersByAge:
    """An index of the asks whose reservations an attempt may drop, by priority, the oldest first."""

    def __init__(self, holders: Iterable[Ask]) -> None:
        self._by_priority: dict[int, list[_Holder]] = {}
        for holder in holders:
            self.add(holder)

    def add(self, ask: Ask) -> None:
        if may_be_displaced(ask):
            insort(self._by_priority.setdefault(ask.template.priority, []), (stale_at(ask), ask.name, ask))

    def discard(self, ask: Ask) -> None:
        holders = self._by_priority.get(ask.template.priority, [])
        index = bisect_left(holders, (stale_at(ask), ask.name))
        if index < len(holders) and holders[index][2] is ask:
            del holders[index]

    def below(self, priority: int) -> list[list[_Holder]]:
        return [holders for of_holders, holders in self._by_priority.items() if of_holders < priority]

    def first_stale_at(self, priority: int) -> int:
        """When an ask of this priority can first drop a reservation."""
        first = NEVER
        for of_holders, holders in self._by_priority.items():
            if of_holders < priority and holders and holders[0][0] < first:
                first = holders[0][0]
        return first


def _holders(scheduler: Scheduler) -> HoldersByAge:
    cache = scheduler.caches.searches
    if cache.holders is None:
        cache.holders = HoldersByAge(scheduler.reservations.values())
    return cache.holders


class VictimIndex:
    """All started pods, in the order in which they are taken. A pod is sorted in only when a search needs the order."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        self._new = {pod for node in nodes for pod in node.pods.values() if pod.started}
        self._sorted: list[Ask] = []
        self._keys: list[tuple[bool, bool, int, str, str, str]] = []
        self._ended = 0  # So many of the sorted pods have.

    def add(self, pod: Ask) -> None:
        self._new.add(pod)

    def remove(self, pod: Ask) -> None:
        if pod in self._new:
            self._new.remove(pod)
        else:
            self._ended += 1

    def in_order(self) -> list[Ask]:
        """It may hold some pods that have ended."""
        if _PODS_PER_ENDED_ONE * self._ended > len(self._sorted):
            running = [index for index, pod in enumerate(self._sorted) if pod.started]
            self._sorted = [self._sorted[index] for index in running]
            self._keys = [self._keys[index] for index in running]
            self._ended = 0
        for pod in self._new:
            key = victim_key(pod)
            place = bisect_left(self._keys, key)
            self._keys.insert(place, key)
            self._sorted.insert(place, pod)
        self._new.clear()
        return self._sorted

    def after_its_leaf(self, place: int) -> int:
        """The place after the pods of one leaf and one age that stand together at this place."""
        is_protected, is_originator, age, path, _, _ = self._keys[place]
        return bisect_left(self._keys, (is_protected, is_originator, age, f"{path} "), place)
