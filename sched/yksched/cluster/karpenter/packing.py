"""Karpenter's plan: where some pods would go, and which new nodes that takes. Making one changes nothing.

Pods go by size, the largest first. Each takes the first that suits it of the ready nodes, the booting ones and the new
nodes of this plan, or else one more new node. A new node keeps every type that would still hold its pods, so a batch
fills the largest type before a second node opens. Price comes in only at the end.
"""

from __future__ import annotations

from bisect import insort
from collections.abc import Iterable, Iterator, Sequence
from heapq import heapify, heappop, heappush
from itertools import islice

from yksched.cluster.karpenter.catalogue import Types, cost_of
from yksched.cluster.karpenter.reasons import Hindrance, Launch, Obstacle
from yksched.cluster.karpenter.state import Batch, Claim, NodePool, State, order_of
from yksched.resources import Resource, add_to, take_from
from yksched.scenario.nodes import NodeType
from yksched.scheduler.predicates import pods_per_node
from yksched.scheduler.state.asks import Ask, PodTemplate
from yksched.scheduler.state.nodes import Node
from yksched.sharing import Copyable


class Place(Copyable):
    """A node that a plan puts pods on. A new one has no name yet."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.counts: dict[PodTemplate, int] = {}  # Only of the templates that have a `max_per_node`.

    def spread_allows(self, template: PodTemplate, wanted: int) -> int:
        """How many of so many more pods `max_per_node` lets in."""
        if not template.max_per_node:
            return wanted
        there = template.per_node.get(self.name, 0) + self.counts.get(template, 0)
        return max(0, min(wanted, template.max_per_node - there))

    def count(self, template: PodTemplate, pods: int) -> None:
        if template.max_per_node:
            self.counts[template] = self.counts.get(template, 0) + pods


class OldNode(Place):
    """It is ready or booting."""

    def __init__(self, node: Node) -> None:
        super().__init__(node.name)
        self.free = dict(node.free)


class NewNode(Place):
    def __init__(self, pool: NodePool, within_limits: Types, first_pod: str) -> None:
        super().__init__("")
        self.pool = pool
        self.first_pod = first_pod
        self.types = within_limits  # Those that it may still be.
        self.pods = 0
        self.requests: Resource = {}
        self._right_labels = pool.catalogue.all

    @property
    def type(self) -> NodeType:
        return self.pool.catalogue.cheapest(self.types)

    def take(self, template: PodTemplate, suitable: Types) -> bool:
        """Add one pod, if one of the types that suit it would still hold all."""
        types = self.types & suitable
        if not types or not self.spread_allows(template, 1):
            return False
        requests = dict(self.requests)
        add_to(requests, template.shape.request)
        types = self.pool.catalogue.holding(requests, types)
        if not types:
            return False
        self.types, self.requests = types, requests
        self._right_labels &= suitable
        self.pods += 1
        self.count(template, 1)
        return True

    def launch(self, replaces: tuple[str, ...]) -> Launch:
        catalogue = self.pool.catalogue
        cheaper = catalogue.cheaper_than(cost_of(self.type))
        large_enough = catalogue.holding(self.requests, cheaper)
        suitable = large_enough & self._right_labels
        return Launch(
            pods=self.pods,
            requests=self.requests,
            occupied=self.pool.spec.occupied,
            replaces=replaces,
            types=len(catalogue.types),
            too_small=(cheaper & ~large_enough).bit_count(),
            wrong_labels=(large_enough & ~suitable).bit_count(),
            over_limits=suitable.bit_count(),
        )


class Plan:
    """For the pods that were marked before `marked_before`, and those on tainted nodes.

    With `without`, it judges the removal of those nodes, and stops at the first `obstacle`. A new node that can no
    longer be cheaper than they are is one at once, unless the plan `explains`, and so must find the node's type.
    """

    def __init__(
        self, state: State, marked_before: int, without: Sequence[Claim] = (), *, explains: bool = False
    ) -> None:
        self.old_nodes: dict[str, OldNode] = {}  # Those that it puts pods on.
        self.new_nodes: list[NewNode] = []
        self.destinations: set[str] = set()  # The old nodes that take pods of those that it does without.
        self.obstacle: Obstacle | None = None
        self._placed: list[tuple[Batch, Place | None, int]] = []

        self._state = state
        self._room = state.room()
        self._levels = self._room.levels.copy()
        self._without = sum(self._room.set_of(claim.name) for claim in without)
        self._not_quiet = state.not_quiet() if without else 0
        self._limits_left = {pool: pool.limits_left() for pool in state.pools}
        self._nodes_left = {pool: pool.nodes_left() for pool in state.pools}
        for claim in without:
            limits_left, machine = self._limits_left[claim.pool], claim.type.whole_machine
            add_to(limits_left, {name: machine.get(name, 0) for name in limits_left})
            self._nodes_left[claim.pool] += 1
        self._may_launch = {pool: self._types_within_bounds(pool) for pool in state.pools}

        old_types = [claim.type for claim in without]
        self._cheaper = {pool: pool.catalogue.cheaper_than_all(old_types) for pool in state.pools if without}
        self._stops_at_price = bool(without) and not (explains or state.is_plain)

        self._moving = set(_batches_on(without))
        self._displaced = set(_batches_on(state.tainted.values()))
        self._place_all(marked_before)

    def placements(self) -> Iterator[tuple[Place | None, list[Ask]]]:
        """The pods, in the order in which they were placed. Some may have no place."""
        pods_left: dict[Batch, Iterator[Ask]] = {}
        for batch, place, count in self._placed:
            if batch not in pods_left:
                pods_left[batch] = iter(batch.pods.values())
            yield place, list(islice(pods_left[batch], count))

    def _place_all(self, marked_before: int) -> None:
        batches = self._state.waiting.copy()
        for batch in (*self._displaced, *self._moving):
            insort(batches, batch, key=order_of)
        for batch in batches:
            if batch.marked_at < marked_before:
                self._place(batch)
                if self.obstacle:
                    return
        if self._without and self.new_nodes:
            self._keep_cheaper_types(self.new_nodes[0])

    def _place(self, batch: Batch) -> None:
        is_moving = batch in self._moving
        count = self._put_on_old_nodes(batch, is_moving)
        if count and (self.new_nodes or any(self._may_launch.values())):
            count = self._put_on_new_nodes(batch, count)
        if count:
            self._placed.append((batch, None, count))
            if is_moving or (self._without and batch in self._displaced):
                self._stop(Hindrance.NO_PLACE, batch)

    def _put_on_old_nodes(self, batch: Batch, is_moving: bool) -> int:
        """Returns how many pods are left. Those of a node that might go are not moved to a node that is not quiet."""
        room, shape, count = self._room, batch.template.shape, len(batch.pods)
        nodes = room.open_to(shape.constraints) & ~self._without
        if is_moving:
            nodes &= ~self._not_quiet
        if not self._state.is_plain:
            nodes = self._levels.may_hold(shape.request, nodes)
        while count and nodes:
            position = room.first_of(nodes)
            nodes ^= 1 << position
            count -= self._put_on_old_node(batch, position, count)
        return count

    def _put_on_old_node(self, batch: Batch, position: int, wanted: int) -> int:
        """Returns how many it took."""
        template, request, node = batch.template, batch.template.shape.request, self._room.nodes[position]
        place = self.old_nodes.get(node.name)
        count = min(wanted, pods_per_node(request, place.free if place else node.free, 0))
        if not count:
            return 0
        place = place or OldNode(node)
        count = place.spread_allows(template, count)
        if count:
            self.old_nodes[node.name] = place
            for name, amount in request.items():
                before = place.free.get(name, 0)
                after = place.free[name] = before - amount * count
                self._levels.move(1 << position, name, before, after)
            place.count(template, count)
            self._placed.append((batch, place, count))
            if batch in self._moving:
                self.destinations.add(node.name)
                if node.name in self._state.booting:
                    self._stop(Hindrance.BOOTING_NODE, batch)
        return count

    def _put_on_new_nodes(self, batch: Batch, count: int) -> int:
        """The one with the fewest pods is tried first. Returns how many pods are left without a place."""
        suitable = {pool: pool.suitable_types(batch.template.shape) for pool in self._state.pools}
        heap = [(node.pods, position) for position, node in enumerate(self.new_nodes)]
        heapify(heap)
        while count and not self.obstacle:
            if heap:
                position = heappop(heap)[1]
                if not self.new_nodes[position].take(batch.template, suitable[self.new_nodes[position].pool]):
                    continue
            elif self._open_node(batch, suitable, count):
                position = len(self.new_nodes) - 1
            else:
                break
            node = self.new_nodes[position]
            heappush(heap, (node.pods, position))
            self._placed.append((batch, node, 1))
            count -= 1
            if self._stops_at_price and not node.types & self._cheaper[node.pool]:
                self._keep_cheaper_types(node)
        return count

    def _open_node(self, batch: Batch, suitable: dict[NodePool, Types], pods_left: int) -> bool:
        """The largest type that it may become is taken off the pool's limits for the rest of the plan."""
        for pool, types in self._may_launch.items():
            if types & suitable[pool]:
                node = NewNode(pool, types, next(islice(batch.pods, len(batch.pods) - pods_left, None)))
                node.take(batch.template, suitable[pool])
                limits_left = self._limits_left[pool]
                take_from(limits_left, pool.catalogue.largest_machine(node.types, limits_left))
                self._nodes_left[pool] -= 1
                self._may_launch[pool] = self._types_within_bounds(pool)
                self.new_nodes.append(node)
                if self._without and len(self.new_nodes) > 1:
                    self.obstacle = Obstacle(Hindrance.SEVERAL_NODES)
                return True
        return False

    def _types_within_bounds(self, pool: NodePool) -> Types:
        return pool.catalogue.within(self._limits_left[pool]) if self._nodes_left[pool] > 0 else 0

    def _keep_cheaper_types(self, node: NewNode) -> None:
        if cheaper := node.types & self._cheaper[node.pool]:
            node.types = cheaper
        elif self.obstacle is None:
            self.obstacle = Obstacle(Hindrance.NOT_CHEAPER, type=node.type.name, price=node.type.price)

    def _stop(self, hindrance: Hindrance, batch: Batch) -> None:
        self.obstacle = self.obstacle or Obstacle(hindrance, next(reversed(batch.pods)))


def _batches_on(claims: Iterable[Claim]) -> list[Batch]:
    return [batch for claim in claims for batch in claim.batches()]
