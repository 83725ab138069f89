"""Candidates that add nodes, or make the existing ones usable.

The search for remedies calls `uncordon`, `mend_required_node` and `add_nodes` with the situation of a waiting pod.
Each yields candidates. The size of a candidate is its number of nodes, and trials find the smallest that works.
The `actions` of a change are the events that make it in a trial. A drastic change is offered after milder ones.
`situation.needs` are the asks that must get a node first, such as the pod itself or its gang's pending placeholders.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from math import ceil

from attrs import evolve, frozen

from yksched.cluster.autoscaler import empty_place
from yksched.constraints import NODE_NAME, Constraints, Requirement
from yksched.explain.remedies.model import Candidate, Change, ClusterChange
from yksched.explain.remedies.situation import Situation
from yksched.resources import Resource, fits, left, nonzero, total
from yksched.scenario import model as events
from yksched.scenario.model import NodeGroup
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.nodes import Node

_MOST_NEW_NODES = 1000


@frozen
class AddNodes(ClusterChange):
    """Adds nodes."""

    nodes: NodeGroup
    cluster_size: int  # The number of nodes before the change.
    # The node or pool that the new nodes are copied from. None if they were designed to fit the pod.
    like: str | None = None

    @property
    def is_drastic(self) -> bool:
        """Whether it more than doubles the number of nodes."""
        return self.nodes.size > self.cluster_size

    def actions(self) -> Sequence[events.Change]:
        return [events.AddNodes(self.nodes)]


@frozen
class Uncordon(ClusterChange):
    """Lets these nodes take pods again."""

    nodes: tuple[str, ...]

    def actions(self) -> Sequence[events.Change]:
        return [events.Cordon(name, cordoned=False) for name in self.nodes]


@frozen
class EnlargeNode(ClusterChange):
    """Gives a node more capacity. `new` has only the resources that change."""

    node: str
    old: Resource
    new: Resource

    def actions(self) -> Sequence[events.Change]:
        return [events.ResizeNode(self.node, self.old | self.new)]


def uncordon(situation: Situation) -> Iterator[Candidate]:
    """Uncordons nodes that would suit the pod."""
    nodes = [node for node in _all_nodes(situation) if node.cordoned and _suits(node, situation.ask)]
    nodes.sort(key=lambda node: not fits(situation.ask.request, node.free))  # Those with room come first.
    names = tuple(node.name for node in nodes)
    if names:
        yield Candidate(lambda size: [Uncordon(names[:size])], largest=len(names))


def mend_required_node(situation: Situation) -> Iterator[Candidate]:
    """For a pod that can use only one node: adds that node if it is missing, or else gives it room."""
    ask = situation.ask
    name = ask.template.required_node
    if name is None:
        return
    node = situation.scheduler.nodes.by_name.get(name)
    if node is None:
        kind = _kind_of_node(situation)
        yield Candidate.of_one_size(evolve(kind, nodes=evolve(kind.nodes, name=name)))
        return
    with_the_pod = total((left(node.capacity, node.free), ask.request))
    if larger := {name: amount for name, amount in with_the_pod.items() if amount > node.capacity.get(name, 0)}:
        yield Candidate.of_one_size(EnlargeNode(node.name, old=dict(node.capacity), new=larger))


def add_nodes(situation: Situation) -> Iterator[Candidate]:
    """Enough nodes for the pod or its whole gang, and for the pods that would take them first."""
    kind = _kind_of_node(situation)
    pending = [*situation.needs, *situation.rivals(inside=situation.scheduler.root)]
    yield Candidate(partial(_so_many, kind), largest=_nodes_for_all(pending, kind.nodes))


def _nodes_for_all(asks: list[Ask], kind: NodeGroup) -> int:
    """A number of nodes of this kind that is surely enough for the asks.

    Pods seldom fill a node exactly. So each ask counts with twice its share of a node, but at most one node.
    """
    room = left(kind.capacity, kind.occupied)
    nodes = 0.0
    for ask in asks:
        shares = [amount / room[name] for name, amount in ask.request.items() if room.get(name, 0) > 0]
        if ask.template.max_per_node:
            shares.append(1 / ask.template.max_per_node)
        nodes += min(1, 2 * max(shares, default=1))
    return max(1, min(ceil(nodes), _MOST_NEW_NODES))


def _so_many(kind: AddNodes, count: int) -> list[Change]:
    """The change that adds `count` nodes of this kind."""
    return [evolve(kind, nodes=evolve(kind.nodes, count=count))]


def _kind_of_node(situation: Situation) -> AddNodes:
    """The change that adds one node, copied from the most common kind of node that suits the pod.

    If no node or pool suits the pod, the new node gets the labels and the capacity that the pod needs.
    """
    nodes, name = _all_nodes(situation), _unused_name(situation)
    one_of_each_group = list({ask.template: ask for ask in situation.needs}.values())
    pools = situation.simulation.workload.autoscaler.pools
    of_pools = [empty_place(pool.spec.name, pool).node for pool in pools]  # One new, empty node of each pool.
    suit_the_pod = [node for node in nodes + of_pools if _suits(node, situation.ask)]
    suit_the_gang = [node for node in suit_the_pod if all(_suits(node, ask) for ask in one_of_each_group)]
    if like := _most_common(suit_the_gang or suit_the_pod):
        return AddNodes(_copy_of(like, name), cluster_size=len(nodes), like=like.name)
    constraints = situation.ask.template.shape.constraints
    if allowed := _most_common([node for node in nodes if _allows(constraints, node)]):
        group = evolve(_copy_of(allowed, name), occupied={})
    else:
        group = NodeGroup(name, capacity={}, labels=_labels_for(constraints))
        if usual := _most_common(nodes):
            group = evolve(group, capacity=dict(usual.capacity))
    group = evolve(group, capacity=_large_enough(group.capacity, situation.ask.request))
    return AddNodes(group, cluster_size=len(nodes))


def _all_nodes(situation: Situation) -> list[Node]:
    return [node for _, node in sorted(situation.scheduler.nodes.by_name.items())]


def _allows(constraints: Constraints, node: Node) -> bool:
    """Whether the node's labels and taints let a pod with these constraints run there."""
    return constraints.selects(node.name, node.labels) and not constraints.untolerated(node.taints)


def _suits(node: Node, ask: Ask) -> bool:
    """Whether the node would take the ask if none of YuniKorn's pods ran on it."""
    return _allows(ask.template.shape.constraints, node) and fits(ask.request, left(node.capacity, node.occupied()))


def _most_common(nodes: list[Node]) -> Node | None:
    """The first node of the most common capacity. Nodes of one capacity share one `size` object."""
    counts = Counter(node.size for node in nodes)
    return max(nodes, key=lambda node: counts[node.size], default=None)


def _copy_of(node: Node, name: str) -> NodeGroup:
    """A group of one new node that is like `node`.

    `occupied` is what other schedulers' pods hold. It is copied too, because those are mostly DaemonSets.
    """
    return NodeGroup(
        name, capacity=nonzero(node.capacity), occupied=node.occupied(), labels=dict(node.labels), taints=node.taints
    )


def _large_enough(capacity: Resource, request: Resource) -> Resource:
    """The capacity, with each resource raised to the request where it is smaller."""
    return nonzero(capacity | {name: max(amount, capacity.get(name, 0)) for name, amount in request.items()})


def _labels_for(constraints: Constraints) -> dict[str, str]:
    """Labels that meet the selector, and the first term of the affinity."""
    labels = {}
    for term in constraints.affinity[:1]:
        for requirement in term:
            value = _value_that_meets(requirement)
            if value is not None and requirement.key != NODE_NAME:
                labels[requirement.key] = value
    return labels | dict(constraints.selector)


def _value_that_meets(requirement: Requirement) -> str | None:
    """A value for the label that meets the requirement. None if the label may be absent, or if no value is obvious."""
    first = next(iter(requirement.values), "")
    match requirement.operator:
        case "In":
            return first
        case "Exists":
            return "true"
        case "Gt" if first.isdecimal():
            return str(int(first) + 1)
        case "Lt" if first.isdecimal():
            return str(int(first) - 1)
    return None


def _unused_name(situation: Situation) -> str:
    """A name for the new nodes, such as `extra2`. No node of the scenario has it as the part before its first "-"."""
    taken: set[str] = set()
    for group in situation.simulation.scenario.all_nodes:
        taken.update(name.partition("-")[0] for name in [group.name, *group.names()])
    name, number = "extra", 1
    while name in taken:
        number += 1
        name = f"extra{number}"
    return name
