"""The rules of Kubernetes' Cluster Autoscaler: pools of one type of node, which grow by first fit.

A node is removed once it has been empty for long enough. No pod is ever evicted to empty one.
"""

from collections import Counter

from attrs import evolve

from yksched.cluster.autoscaler import Autoscaler, Place, PodOutlook, Pool, PoolNode, Scaling, keeps_its_node
from yksched.scenario.nodes import NEVER
from yksched.scheduler.state.asks import Ask, PodTemplate
from yksched.scheduler.state.scheduler import Scheduler
from yksched.units import SECOND


class ClusterAutoscaler(Autoscaler):
    interval = 10 * SECOND

    def plan(self, scheduler: Scheduler) -> list[Place]:
        """Each pool is brought up to its minimum. Each pod then takes the first place that suits it, or a new node."""
        planned = Counter({pool: max(0, pool.bounds.min - pool.size) for pool in self.pools})
        for_minimums = [_new_place(pool, number) for pool in self.pools for number in range(planned[pool])]
        marked = _marked_pods(scheduler)
        if not marked:
            return for_minimums

        places = self._existing_places(scheduler) + for_minimums
        first_to_try: Counter[PodTemplate] = Counter()  # A place that did not suit a pod suits no identical one.
        for ask in marked:
            template = ask.template
            index = first_to_try[template]
            while index < len(places) and not places[index].suits(template):
                index += 1
            first_to_try[template] = index
            if index < len(places):
                places[index].put(ask)
            elif place := self._new_place_for(ask, planned):
                places.append(place)
        return [place for place in places if place.pods or place.new_in]

    def _existing_places(self, scheduler: Scheduler) -> list[Place]:
        nodes = [node for _, node in sorted(scheduler.nodes.by_name.items()) if not node.cordoned]
        booting = [pool.empty_place(name) for name, pool in self.booting.items()]
        return [Place(node, dict(node.free)) for node in nodes] + booting

    def _new_place_for(self, ask: Ask, planned: Counter[Pool]) -> Place | None:
        """Put the pod on a new node of the first pool that may grow and suits it."""
        for pool in self.pools:
            if pool.size + planned[pool] >= pool.bounds.max:
                continue
            place = _new_place(pool, planned[pool])
            if place.suits(ask.template):
                planned[pool] += 1
                place.new_for = ask.name
                place.put(ask)
                return place
        return None

    def apply(self, plan: list[Place], scheduler: Scheduler) -> Scaling:
        requested = [self.request_node(place.new_in, scheduler.now, place.new_for) for place in plan if place.new_in]
        self._note_empty_nodes(scheduler, wanted={place.node.name for place in plan})
        return Scaling(requested, self._give_up_idle_nodes(scheduler.now))

    def _note_empty_nodes(self, scheduler: Scheduler, wanted: set[str]) -> None:
        for name in self.pool_of:
            node = scheduler.nodes.by_name.get(name)
            if node is None or name in wanted or any(map(keeps_its_node, node.pods.values())):
                self.empty_since.pop(name, None)
            else:
                self.empty_since.setdefault(name, scheduler.now)

    def _give_up_idle_nodes(self, now: int) -> list[str]:
        removed = []
        for name in sorted(self.empty_since):
            time = self.removal_time(name)
            if time is not None and time <= now:
                self.forget_node(name)  # At once, since that may bring the pool to its minimum.
                removed.append(name)
        return removed

    def removal_time(self, name: str) -> int | None:
        pool = self.pool_of[name]
        if name not in self.empty_since or not pool.may_shrink or pool.bounds.idle == NEVER:
            return None
        return self.empty_since[name] + pool.bounds.idle

    def explain_pods(self, scheduler: Scheduler) -> dict[str, PodOutlook]:
        outlooks: dict[str, PodOutlook] = {}
        for place in self.plan(scheduler):
            outlooks |= dict.fromkeys((ask.name for ask in place.pods), self._outlook_at(place, scheduler.now))
        unplaced = [ask for ask in _marked_pods(scheduler) if ask.name not in outlooks]
        full_pools = {template: self._first_pool_for(template) for template in {ask.template for ask in unplaced}}
        return outlooks | {ask.name: PodOutlook(pool=full_pools[ask.template]) for ask in unplaced}

    def _outlook_at(self, place: Place, now: int) -> PodOutlook:
        name = place.node.name
        if pool := place.new_in:
            return PodOutlook(name, pool, self._scan_from(now + 1) + pool.bounds.boot)
        if pool := self.booting.get(name):
            return PodOutlook(name, pool, self.requests[name].ready_at, is_requested=True)
        return PodOutlook(name)

    def _first_pool_for(self, template: PodTemplate) -> Pool | None:
        return next((pool for pool in self.pools if pool.suits(template)), None)

    def explain_node(self, scheduler: Scheduler, name: str) -> PoolNode | None:
        pool = self.pool_of.get(name)
        if pool is None:
            return None
        node = scheduler.nodes.by_name.get(name)
        running = node.pods.values() if node else ()
        expected = [ask for place in self.plan(scheduler) if place.node.name == name for ask in place.pods]
        found = PoolNode(
            node=name,
            pool=pool.spec.name,
            idle=pool.bounds.idle,
            booting=name in self.booting,
            request=self.requests.get(name),
            pods=tuple(sorted(ask.name for ask in running if keeps_its_node(ask))),
            expected_pods=tuple(ask.name for ask in expected),
        )
        if found.booting or found.pods or found.expected_pods:
            return found
        if not pool.may_shrink:
            return evolve(found, pool_min=pool.bounds.min)
        next_scan = self._scan_from(scheduler.now + 1)
        idle_at = self.empty_since.get(name, next_scan) + pool.bounds.idle
        return evolve(found, removed_at=max(next_scan, self._scan_from(idle_at)))

    def _scan_from(self, time: int) -> int:
        """The first scan at or after this time."""
        return (time + self.interval - 1) // self.interval * self.interval


def _marked_pods(scheduler: Scheduler) -> list[Ask]:
    marked = [ask for app in scheduler.apps.values() for ask in app.pending if ask.marked]
    return sorted(marked, key=lambda ask: ask.name)


def _new_place(pool: Pool, planned: int) -> Place:
    place = pool.empty_place(pool.next_name(planned))
    place.new_in = pool
    return place
