"""Where the autoscaler expects the marked pods to go. YuniKorn never hears of these places.

The autoscaler cannot see reservations or quotas.
Finding the places changes nothing in the run, so the command `ykui why` can do it too.
"""

from __future__ import annotations

from collections import Counter

from attrs import define, field

from yksched.cluster.autoscaler.pools import Autoscaler, Pool
from yksched.resources import Resource, fits, take_from
from yksched.scheduler.state.asks import Ask, PodTemplate
from yksched.scheduler.state.node_sizes import NodeSize
from yksched.scheduler.state.nodes import Node
from yksched.scheduler.state.scheduler import Scheduler


@define(eq=False, repr=False)
class Place:
    """A node of the cluster, a booting one or a new one, with the marked pods that this scan puts there."""

    node: Node
    free: Resource
    new_in: Pool | None = None  # The pool that must request it. None if it exists or is booting.
    pods: list[Ask] = field(factory=list)
    _counts: Counter[PodTemplate] = field(factory=Counter)  # The number of `pods` of each template.

    def suits(self, template: PodTemplate) -> bool:
        """Whether one more pod like this fits here, and the node's labels, taints and `max_per_node` allow it."""
        if not fits(template.shape.request, self.free) or self.node.predicate_veto(template):
            return False
        if not template.max_per_node:
            return True
        return template.per_node.get(self.node.name, 0) + self._counts[template] < template.max_per_node

    def put(self, ask: Ask) -> None:
        take_from(self.free, ask.request)
        self.pods.append(ask)
        self._counts[ask.template] += 1


def find_places(autoscaler: Autoscaler, scheduler: Scheduler) -> list[Place]:
    """The places that get at least one marked pod. Each pod takes the first place that suits it, or else a new node."""
    marked = [ask for app in scheduler.apps.values() for ask in app.pending if ask.marked]
    if not marked:
        return []
    places = [Place(node, dict(node.free)) for _, node in sorted(scheduler.nodes.by_name.items()) if not node.cordoned]
    places += [empty_place(name, pool) for name, pool in autoscaler.booting.items()]
    added: Counter[Pool] = Counter()  # How many new nodes each pool is to request.
    # For each template, the index of the first place to try. A place that did not suit a pod will not suit a like one.
    first_possible: Counter[PodTemplate] = Counter()
    for ask in sorted(marked, key=lambda ask: ask.name):
        template = ask.template
        index = first_possible[template]
        while index < len(places) and not places[index].suits(template):
            index += 1
        first_possible[template] = index
        if index == len(places):
            places += _new_node_for(template, autoscaler, added)
        if index < len(places):
            places[index].put(ask)
    return [place for place in places if place.pods]


def empty_place(name: str, pool: Pool) -> Place:
    """A place for a node of this pool that has no pods yet. Its `Node` is not added to the cluster."""
    spec = pool.spec
    free = dict(spec.capacity)
    take_from(free, spec.occupied)
    return Place(Node(name, NodeSize(spec.capacity, ()), free, spec.labels, spec.taints, cordoned=False), free)


def _new_node_for(template: PodTemplate, autoscaler: Autoscaler, added: Counter[Pool]) -> list[Place]:
    """A new node of the first pool that may grow and whose nodes suit the pod. Empty if there is no such pool."""
    for pool in autoscaler.pools:
        if pool.size + added[pool] >= pool.bounds.max:
            continue
        place = empty_place(f"{pool.spec.name}-{pool.next_number + added[pool]}", pool)
        if place.suits(template):
            added[pool] += 1
            place.new_in = pool
            return [place]
    return []
