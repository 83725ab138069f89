"""Candidates that add nodes, let a pool have more, or make existing ones usable. A size is a number of nodes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from math import ceil

from attrs import evolve, frozen

from yksched.cluster.autoscaler import Pool
from yksched.cluster.karpenter.state import NodePool
from yksched.constraints import NODE_NAME, Constraints, Requirement
from yksched.explain.nodes import real_nodes
from yksched.explain.remedies.model import Candidate, Change, ClusterChange, Timing
from yksched.explain.remedies.targets import Situation
from yksched.resources import Resource, fits, left, nonzero, times, total
from yksched.scenario import events
from yksched.scenario.model import AutoscalerKind
from yksched.scenario.nodes import Autoscale, NodeGroup
from yksched.scenario.values import stem_of
from yksched.scheduler.predicates import constraint_veto
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.nodes import Node

_MOST_NEW_NODES = 1000


@frozen
class AddNodes(ClusterChange):
    nodes: NodeGroup
    cluster_size: int  # Before the change.
    like: str | None = None  # The node, pool or type that they are copied from. None if made to fit the pod.

    @property
    def is_drastic(self) -> bool:
        return self.nodes.size > self.cluster_size

    def actions(self) -> Sequence[events.Change]:
        return [events.AddNodes(self.nodes)]


@frozen
class ResizePool(ClusterChange):
    pool: str
    old: Autoscale
    new: Autoscale
    cluster_size: int

    @property
    def is_drastic(self) -> bool:
        return self.new.max - self.old.max > self.cluster_size

    def actions(self) -> Sequence[events.Change]:
        return [events.ResizePool(self.pool, self.new.min, self.new.max)]


@frozen
class RaisePoolLimits(ClusterChange):
    pool: str
    old: Resource
    new: Resource  # Only the limits that change.

    @property
    def is_drastic(self) -> bool:
        return any(limit > 2 * self.old[name] for name, limit in self.new.items())

    def actions(self) -> Sequence[events.Change]:
        return [events.ResizePool(self.pool, limits=self.new)]


@frozen
class Uncordon(ClusterChange):
    nodes: tuple[str, ...]

    def actions(self) -> Sequence[events.Change]:
        return [events.Cordon(name, cordoned=False) for name in self.nodes]


@frozen
class EnlargeNode(ClusterChange):
    node: str
    old: Resource
    new: Resource  # Only the resources that change.

    def actions(self) -> Sequence[events.Change]:
        return [events.ResizeNode(self.node, self.old | self.new)]


def uncordon(situation: Situation) -> Iterator[Candidate]:
    nodes = [node for node in _sorted_nodes(situation) if node.cordoned and _suits(node, situation.ask)]
    nodes.sort(key=lambda node: not fits(situation.ask.request, node.free))
    if names := tuple(node.name for node in nodes):
        yield Candidate(lambda size: [Uncordon(names[:size])], largest=len(names))


def provide_required_node(situation: Situation) -> Iterator[Candidate]:
    """Adds the pod's required node if it is missing, or else gives it room."""
    ask = situation.ask
    name = ask.template.required_node
    if name is None:
        return
    if node := situation.scheduler.nodes.by_name.get(name):
        needed = total((left(node.capacity, node.free), ask.request))
        if larger := {each: amount for each, amount in needed.items() if amount > node.capacity.get(each, 0)}:
            yield Candidate.of_one_size(EnlargeNode(name, old=dict(node.capacity), new=larger))
    elif pool := next((each for each in _pools(situation) if each.spec.name == stem_of(name)), None):
        # Only the pool can bring a node of this name. It numbers its nodes in order, and uses no number twice.
        nodes = int(name.rpartition("-")[2]) + 1
        if nodes <= _MOST_NEW_NODES:
            yield from _higher_minimums(situation, pool, nodes, (Timing.ANY_TIME, Timing.FROM_THE_START))
    else:
        kind = _kind_of_node(situation)
        yield Candidate.of_one_size(evolve(kind, nodes=evolve(kind.nodes, name=name)))


def add_nodes(situation: Situation) -> Iterator[Candidate]:
    kind = _kind_of_node(situation)

    def of_size(count: int) -> list[Change]:
        return [evolve(kind, nodes=evolve(kind.nodes, count=count))]

    yield Candidate(of_size, largest=_nodes_for_all(situation, kind.nodes))


def raise_pool_maximum(situation: Situation) -> Iterator[Candidate]:
    for pool in _suitable_pools(situation):
        lacking = pool.size + _nodes_for_all(situation, _kind_in(situation, pool)) - pool.bounds.max
        if lacking > 0:
            yield Candidate(partial(_with_higher_maximum, situation, pool), largest=lacking)


def raise_pool_limits(situation: Situation) -> Iterator[Candidate]:
    """Makes room for more nodes of the cheapest type that suits the target."""
    for pool in _suitable_pools(situation):
        if isinstance(pool, NodePool) and pool.bounds.limits:
            machine = pool.type_for(situation.ask.template).whole_machine
            of_size = partial(_with_higher_limits, pool.spec.name, pool.bounds.limits, dict(pool.machines), machine)
            most = _nodes_for_all(situation, _kind_in(situation, pool))
            if least := next(filter(of_size, range(1, most + 1)), None):
                yield Candidate(of_size, smallest=least, largest=most)


def _with_higher_limits(pool: str, limits: Resource, in_use: Resource, machine: Resource, more: int) -> list[Change]:
    """No change, if the limits have room for that many more machines."""
    needed = total((in_use, times(machine, more)))
    higher = {name: needed[name] for name, limit in limits.items() if needed.get(name, 0) > limit}
    return [RaisePoolLimits(pool, limits, higher)] if higher else []


def raise_pool_minimum(situation: Situation) -> Iterator[Candidate]:
    """Keeps nodes ready, so that pods need not wait for them to boot. An empty cluster gets its first node this way."""
    timings = [Timing.FROM_THE_START if situation.scheduler.nodes.by_name else Timing.ANY_TIME]
    booting = situation.simulation.workload.autoscaler.booting.values()
    for pool in _suitable_pools(situation):
        if pool.size < pool.bounds.max or pool in booting:
            nodes = min(pool.bounds.max, pool.size + _nodes_for_all(situation, _kind_in(situation, pool)))
            yield from _higher_minimums(situation, pool, nodes, timings)


def _higher_minimums(situation: Situation, pool: Pool, highest: int, timings: Sequence[Timing]) -> Iterator[Candidate]:
    bounds = pool.bounds
    if situation.simulation.scenario.autoscaler is AutoscalerKind.KARPENTER:  # Its pools have no minimum.
        return

    def of_size(more: int) -> list[Change]:
        least = bounds.min + more
        return [_resize(situation, pool, evolve(bounds, min=least, max=max(bounds.max, least)))]

    if highest > bounds.min:
        yield from (Candidate(of_size, largest=highest - bounds.min, timing=timing) for timing in timings)


def _with_higher_maximum(situation: Situation, pool: Pool, more: int) -> list[Change]:
    return [_resize(situation, pool, evolve(pool.bounds, max=pool.bounds.max + more))]


def _resize(situation: Situation, pool: Pool, bounds: Autoscale) -> ResizePool:
    cluster_size = len(situation.scheduler.nodes.by_name) + len(situation.simulation.workload.autoscaler.booting)
    return ResizePool(pool.spec.name, old=pool.bounds, new=bounds, cluster_size=cluster_size)


def _pools(situation: Situation) -> Sequence[Pool]:
    return situation.simulation.workload.autoscaler.pools


def _suitable_pools(situation: Situation) -> list[Pool]:
    template = situation.ask.template
    return [pool for pool in _pools(situation) if pool.suits(template) and not template.required_node]


def _kind_in(situation: Situation, pool: Pool) -> NodeGroup:
    return pool.spec.of_type(pool.type_for(situation.ask.template))


def _nodes_for_all(situation: Situation, kind: NodeGroup) -> int:
    """So many nodes of this kind are surely enough for the target, and for the pods that might take them first.

    Pods seldom fill a node exactly, so each counts with twice its share of a node, but at most one node.
    """
    room = left(kind.capacity, kind.occupied)
    nodes = 0.0
    for ask in (*situation.needs, *situation.other_asks(inside=situation.scheduler.root)):
        shares = [amount / room[name] for name, amount in ask.request.items() if room.get(name, 0) > 0]
        if ask.template.max_per_node:
            shares.append(1 / ask.template.max_per_node)
        nodes += min(1, 2 * max(shares, default=1))
    return max(1, min(ceil(nodes), _MOST_NEW_NODES))


def _kind_of_node(situation: Situation) -> AddNodes:
    """One more node of the most common kind that suits the target. If none does, one that is made to fit."""
    nodes, name = _sorted_nodes(situation), _unused_name(situation)
    cluster_size = len(situation.scheduler.nodes.by_name)
    one_of_each_group = {ask.template: ask for ask in (*situation.needs, *situation.further_needs)}.values()
    types = [(pool, pool.type_for(situation.ask.template)) for pool in _pools(situation)]
    of_pools = [pool.empty_node(each.name or pool.spec.name, each) for pool, each in types]
    suit_the_pod = [node for node in nodes + of_pools if _suits(node, situation.ask)]
    suit_all = [node for node in suit_the_pod if all(_suits(node, ask) for ask in one_of_each_group)]
    if like := _most_common(suit_all or suit_the_pod):
        return AddNodes(_copy_of(like, name), cluster_size, like=like.name)
    return AddNodes(_made_to_fit(situation.ask, nodes, name), cluster_size)


def _made_to_fit(ask: Ask, nodes: list[Node], name: str) -> NodeGroup:
    constraints = ask.template.shape.constraints
    if allowed := _most_common([node for node in nodes if _allows(node, constraints)]):
        group = evolve(_copy_of(allowed, name), occupied={})
    else:
        usual = _most_common(nodes)
        group = NodeGroup(name, capacity=dict(usual.capacity) if usual else {}, labels=_labels_for(constraints))
    needed = {each: max(amount, group.capacity.get(each, 0)) for each, amount in ask.request.items()}
    return evolve(group, capacity=nonzero(group.capacity | needed))


def _sorted_nodes(situation: Situation) -> list[Node]:
    return sorted(real_nodes(situation.scheduler), key=lambda node: node.name)


def _allows(node: Node, constraints: Constraints) -> bool:
    return not constraint_veto(constraints, node.name, node.labels, node.taints)


def _suits(node: Node, ask: Ask) -> bool:
    """Whether the node would take the ask if none of YuniKorn's pods ran on it."""
    return _allows(node, ask.template.shape.constraints) and fits(ask.request, left(node.capacity, node.occupied()))


def _most_common(nodes: list[Node]) -> Node | None:
    counts = Counter(node.size for node in nodes)
    return max(nodes, key=lambda node: counts[node.size], default=None)


def _copy_of(node: Node, name: str) -> NodeGroup:
    """What other schedulers' pods hold is copied too, because those are mostly DaemonSets."""
    return NodeGroup(
        name, capacity=nonzero(node.capacity), occupied=node.occupied(), labels=dict(node.labels), taints=node.taints
    )


def _labels_for(constraints: Constraints) -> dict[str, str]:
    """Labels that meet the selector, and the first term of the affinity."""
    labels = {}
    for requirement in next(iter(constraints.affinity), ()):
        value = _value_that_meets(requirement)
        if value is not None and requirement.key != NODE_NAME:
            labels[requirement.key] = value
    return labels | dict(constraints.selector)


def _value_that_meets(requirement: Requirement) -> str | None:
    """None if the label may be absent, or if no value is obvious."""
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
    """Such as `extra2`. No node of the scenario has it as the part before its first "-"."""
    groups = situation.simulation.scenario.all_nodes
    taken = {name.partition("-")[0] for group in groups for name in (group.name, *group.names())}
    name, number = "extra", 1
    while name in taken:
        number += 1
        name = f"extra{number}"
    return name
