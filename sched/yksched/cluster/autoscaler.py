"""One scan of the autoscaler, and the joining of a node that it has requested."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

from attrs import define, field

from yksched.cluster.agenda import Rank
from yksched.cluster.pools import Autoscaler, Pool
from yksched.cluster.workload import add_nodes, remove_node
from yksched.decisions import Decision, Op
from yksched.resources import Resource, fits, take_from
from yksched.scheduler.state.asks import Ask, PodTemplate
from yksched.scheduler.state.nodes import Node, NodeSize
from yksched.scheduler.state.scheduler import Scheduler
from yksched.scheduler.updates import update_root_maximum

if TYPE_CHECKING:
    from yksched.cluster.workload import Workload


# WAS cluster.autoscaler.places
# Where the autoscaler expects the marked pods to go. YuniKorn never hears of these places.
#
# The autoscaler cannot see reservations or quotas.
# Finding the places changes nothing in the run, so the command `ykui why` can do it too.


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


# WAS cluster.autoscaler.scan
# One scan of the autoscaler, and the joining of a node that it has requested.
#
# The `Scan` controller calls `scan` every 10 s. A node that is requested goes on the agenda, to join when it has
# booted.


class NodeJoins(NamedTuple):
    """The action by which a node that has booted becomes part of the cluster."""

    request_number: int  # Nodes that are ready at the same time join in the order of their requests.
    node: str

    def is_cancelled(self, workload: Workload, time: int) -> bool:
        return False

    def perform(self, workload: Workload) -> None:
        scheduler = workload.scheduler
        pool = workload.autoscaler.booting.pop(self.node)
        add_nodes(scheduler, pool.spec, [self.node], cordoned=False)
        update_root_maximum(scheduler)
        scheduler.decisions.append(Decision(scheduler.now, Op.NODE_READY, node=self.node))


def scan(workload: Workload) -> None:
    """Bring each pool up to its minimum, add nodes for the marked pods, and remove nodes that have been idle."""
    for pool in workload.autoscaler.pools:
        while pool.size < pool.bounds.min:
            _request_node(workload, pool, None)
    places = find_places(workload.autoscaler, workload.scheduler)
    for place in places:
        if place.new_in is not None:  # The place is a node that does not exist yet. `new_in` is its pool.
            _request_node(workload, place.new_in, place.pods[0].name)
    _note_empty_nodes(workload, wanted={place.node.name for place in places})
    _remove_idle_nodes(workload)


def is_empty(node: Node) -> bool:
    """It holds no pods but those of DaemonSets. No pod is ever evicted to empty a node."""
    return all(pod.template.required_node for pod in node.pods.values())


def _request_node(workload: Workload, pool: Pool, pod: str | None) -> None:
    autoscaler, now = workload.autoscaler, workload.scheduler.now
    name = autoscaler.request_node(pool, now, pod)
    workload.agenda.plan(now + pool.bounds.boot, Rank.NODE_JOINS, NodeJoins(autoscaler.request_count, name))
    workload.scheduler.decisions.append(Decision(now, Op.SCALE_UP, node=name))


def _note_empty_nodes(workload: Workload, wanted: set[str]) -> None:
    """A node that is `wanted` for a marked pod does not count as empty."""
    autoscaler, scheduler = workload.autoscaler, workload.scheduler
    for name in autoscaler.pool_of:
        node = scheduler.nodes.by_name.get(name)
        if node is not None and name not in wanted and is_empty(node):
            autoscaler.empty_since.setdefault(name, scheduler.now)
        else:
            autoscaler.empty_since.pop(name, None)


def _remove_idle_nodes(workload: Workload) -> None:
    autoscaler, scheduler = workload.autoscaler, workload.scheduler
    for name in sorted(autoscaler.empty_since):
        removal_time = autoscaler.removal_time(name)
        if removal_time is not None and removal_time <= scheduler.now:
            remove_node(workload, scheduler.nodes.by_name[name])
            scheduler.decisions.append(Decision(scheduler.now, Op.SCALE_DOWN, node=name))
