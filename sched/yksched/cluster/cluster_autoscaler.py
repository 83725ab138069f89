"""The rules of Kubernetes' Cluster Autoscaler: pools of one type of node, which grow by first fit.

A node is removed once it has been empty for long enough. No pod is ever evicted to empty one.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Final

from attrs import evolve

from yksched.cluster.autoscaler import Autoscaler, Idleness, PodOutlook, Pool, PoolNode, Stay, keeps_its_node
from yksched.resources import common_part, fits, take_from
from yksched.scenario.nodes import NodeGroup
from yksched.scheduler.predicates import predicate_veto
from yksched.scheduler.state.asks import NEVER, Ask, PodTemplate
from yksched.scheduler.state.nodes import Node
from yksched.scheduler.state.scheduler import Scheduler
from yksched.units import SECOND

if TYPE_CHECKING:
    from yksched.cluster.workload import Workload

_SCAN_INTERVAL: Final = 10 * SECOND


class _Place:
    """A node of the cluster, a booting one or a new one, with the marked pods that a plan puts there."""

    def __init__(self, node: Node, new_in: Pool | None = None) -> None:
        self.node = node
        self.free = dict(node.free)
        self.pods: list[Ask] = []
        self.new_in = new_in  # The pool that must request it.
        self.new_for: str | None = None  # The pod that it is requested for. None if the pool is below its minimum.
        self._planned: dict[PodTemplate, int] = {}

    def suits(self, template: PodTemplate) -> bool:
        if not fits(template.shape.request, self.free):
            return False
        return not predicate_veto(self.node, template, self._planned.get(template, 0))

    def put(self, ask: Ask) -> None:
        take_from(self.free, ask.request)
        self.pods.append(ask)
        self._planned[ask.template] = self._planned.get(ask.template, 0) + 1


class ClusterAutoscaler(Autoscaler):
    def __init__(self, groups: Iterable[NodeGroup], scheduler: Scheduler) -> None:
        super().__init__([Pool(group) for group in groups], scheduler, _SCAN_INTERVAL)
        self._empty_since: dict[str, int] = {}  # Every scan since then has found the node empty.

    def take_turn(self, workload: Workload) -> None:
        plan = self._plan()
        for place in plan:
            if place.new_in:
                self.request_node(workload, place.new_in, place.new_in.first_type, place.new_for)
        self._note_empty_nodes(wanted={place.node.name for place in plan})
        for name in sorted(self._empty_since):
            if self._removal_time(name) <= self.scheduler.now:
                self.remove_node(workload, name)
        self.deadline = min(map(self._removal_time, self._empty_since), default=NEVER)

    def note_start(self, ask: Ask, *, is_evictable: bool) -> None:
        if keeps_its_node(ask):
            self._empty_since.pop(ask.node or "", None)

    def forget_node(self, name: str) -> None:
        super().forget_node(name)
        self._empty_since.pop(name, None)

    def _plan(self) -> list[_Place]:
        """Each pool is brought up to its minimum. Each pod then takes the first place that suits it, or a new node."""
        planned = Counter({pool: max(0, pool.bounds.min - pool.size) for pool in self.pools})
        for_minimums = [_new_place(pool, number) for pool in self.pools for number in range(planned[pool])]
        marked = self._marked_pods()
        if not marked:
            return for_minimums

        places = self._places_with_room(marked) + for_minimums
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

    def _marked_pods(self) -> list[Ask]:
        marked = [ask for app in self.scheduler.apps.values() for ask in app.pending if ask.marked]
        return sorted(marked, key=lambda ask: ask.name)

    def _places_with_room(self, marked: list[Ask]) -> list[_Place]:
        """The nodes that there are, or soon will be. Those without room for the least of these pods are left out."""
        least = marked[0].request
        for template in {ask.template for ask in marked}:
            least = common_part(template.shape.request, least)
        nodes = [node for node in self.scheduler.nodes.by_name.values() if not node.cordoned and fits(least, node.free)]
        nodes.sort(key=lambda node: node.name)
        booting = [pool.empty_node(name, pool.members[name]) for name, pool in self.booting.items()]
        return [_Place(node) for node in nodes + booting]

    def _new_place_for(self, ask: Ask, planned: Counter[Pool]) -> _Place | None:
        """Put the pod on a new node of the first pool that may grow and suits it."""
        for pool in self.pools:
            if planned[pool] >= pool.spare_nodes():
                continue
            place = _new_place(pool, planned[pool])
            if place.suits(ask.template):
                planned[pool] += 1
                place.new_for = ask.name
                place.put(ask)
                return place
        return None

    def _note_empty_nodes(self, wanted: set[str]) -> None:
        for name in self.pool_of:
            node = self.scheduler.nodes.by_name.get(name)
            if node is None or name in wanted or any(keeps_its_node(pod) for pod in node.pods.values()):
                self._empty_since.pop(name, None)
            else:
                self._empty_since.setdefault(name, self.scheduler.now)

    def _removal_time(self, name: str) -> int:
        """From when a scan may remove this empty node."""
        pool = self.pool_of[name]
        return NEVER if _keeps_all_nodes(pool) else self._empty_since[name] + pool.bounds.idle

    # Explanations

    def explain_pods(self) -> dict[str, PodOutlook]:
        outlooks: dict[str, PodOutlook] = {}
        for place in self._plan():
            outlooks |= dict.fromkeys((ask.name for ask in place.pods), self._outlook_at(place))
        unplaced = [ask for ask in self._marked_pods() if ask.name not in outlooks]
        full_pools = {template: self._first_pool_for(template) for template in {ask.template for ask in unplaced}}
        return outlooks | {ask.name: PodOutlook(pool=full_pools[ask.template]) for ask in unplaced}

    def _outlook_at(self, place: _Place) -> PodOutlook:
        name = place.node.name
        if pool := place.new_in:
            return PodOutlook(name, pool, _scan_from(self.scheduler.now + 1) + pool.bounds.boot)
        if pool := self.booting.get(name):
            return PodOutlook(name, pool, self.requests[name].ready_at, is_requested=True)
        return PodOutlook(name)

    def _first_pool_for(self, template: PodTemplate) -> Pool | None:
        return next((pool for pool in self.pools if pool.suits(template)), None)

    def explain_node(self, name: str) -> PoolNode | None:
        pool = self.pool_of.get(name)
        if pool is None:
            return None
        node = self.scheduler.nodes.by_name.get(name)
        running = node.pods.values() if node else ()
        expected = [ask for place in self._plan() if place.node.name == name for ask in place.pods]
        found = PoolNode(
            node=name,
            pool=pool.spec.name,
            idle=pool.bounds.idle,
            booting=name in self.booting,
            request=self.requests.get(name),
            stay=Stay.BOOTING,
            pods=tuple(sorted(ask.name for ask in running if keeps_its_node(ask))),
            expected_pods=tuple(ask.name for ask in expected),
        )
        if found.booting:
            return found
        if found.pods or found.expected_pods:
            return evolve(found, stay=Stay.PODS if found.pods else Stay.EXPECTED_PODS)
        if stay := _keeps_all_nodes(pool):
            return evolve(found, stay=stay, pool_min=pool.bounds.min if stay is Stay.POOL_MIN else None)
        next_scan = _scan_from(self.scheduler.now + 1)
        idle_at = self._empty_since.get(name, next_scan) + pool.bounds.idle
        return evolve(found, stay=Stay.IDLE_TIME, removed_at=max(next_scan, _scan_from(idle_at)))

    def idleness(self, name: str) -> Idleness | None:
        if name not in self._empty_since:
            return None
        stay = _keeps_all_nodes(self.pool_of[name])
        return Idleness(stay) if stay else Idleness(Stay.IDLE_TIME, self._removal_time(name))


def _keeps_all_nodes(pool: Pool) -> Stay | None:
    if pool.size <= pool.bounds.min:
        return Stay.POOL_MIN
    return None if pool.bounds.lets_nodes_go else Stay.FOR_EVER


def _new_place(pool: Pool, planned: int) -> _Place:
    return _Place(pool.empty_node(pool.next_name(planned), pool.first_type), new_in=pool)


def _scan_from(time: int) -> int:
    """The first scan at or after this time."""
    return (time + _SCAN_INTERVAL - 1) // _SCAN_INTERVAL * _SCAN_INTERVAL
