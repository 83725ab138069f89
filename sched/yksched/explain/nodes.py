"""Why no node takes a pod: the nodes counted by veto, and the one that comes nearest."""

from collections import Counter
from collections.abc import Iterable

from attrs import evolve

from yksched.cluster.workload import Workload
from yksched.explain.findings import AboveLargestNode, Excess, Finding, InLine, NearMiss, NoNode, ScatteredRoom
from yksched.policy import PolicyError
from yksched.resources import Resource, fits, total
from yksched.results.fleet import is_stand_in_size
from yksched.rules.quirks import Quirk
from yksched.scheduler.predicates import Veto, closed_veto, first_to_take, node_veto, predicate_veto
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.nodes import Node
from yksched.scheduler.state.scheduler import Scheduler

# How hard each veto is to remove, to choose the nearest node by. Room becomes free by itself, but no label appears.
_EFFORT = {
    Veto.TOO_SMALL: 8.0,
    Veto.SELECTOR: 4.0,
    Veto.TAINT: 3.0,
    Veto.CORDONED: 2.0,
    Veto.MAX_PER_NODE: 2.0,
    Veto.RESERVED: 0.5,
    Veto.FULL: 0.5,
}


def is_stand_in(node: Node) -> bool:
    """Whether this is the token node that an import adds because YuniKorn never grows an empty cluster.

    No input of the user has it, so explanations leave it out.
    """
    return node.cordoned and is_stand_in_size(node.capacity)


def stand_in_capacity(scheduler: Scheduler) -> Resource:
    if not scheduler.marks_pods:
        return {}
    return total(node.capacity for node in scheduler.nodes.by_name.values() if node.cordoned and is_stand_in(node))


def real_nodes(scheduler: Scheduler) -> list[Node]:
    return [node for node in scheduler.nodes.by_name.values() if not (node.cordoned and is_stand_in(node))]


def find_node(scheduler: Scheduler, ask: Ask) -> Finding:
    """`InLine` with the node that would take the ask, or else a `NoNode` with all its facts."""
    return _find_taker(scheduler, ask) or _no_node(scheduler, ask)


def find_node_or_count_vetoes(scheduler: Scheduler, ask: Ask) -> Finding:
    """As `find_node`, without the nearest node. That is enough for a row of a table."""
    if taker := _find_taker(scheduler, ask):
        return taker
    return NoNode(nodes=count_vetoes(node_veto(node, ask) for node in real_nodes(scheduler)), reserved_on=ask.reserved)


def find_node_without_details(scheduler: Scheduler, ask: Ask) -> Finding:
    """As `find_node`, but many times as fast, for a caller that reads only the reason."""
    return _find_taker(scheduler, ask) or NoNode(nodes={})


def count_vetoes(vetoes: Iterable[Veto | None]) -> dict[Veto, int]:
    counts = Counter(vetoes)
    return {veto: counts[veto] for veto in Veto if counts[veto]}


def near_miss(node: Node, ask: Ask) -> NearMiss:
    """Everything that keeps the ask off this node. The scheduler itself stops at the first veto."""
    template = ask.template
    constraints = template.shape.constraints
    closed = closed_veto(node, ask)
    taint = constraints.untolerated(node.taints)
    lacks = _lacks(node, ask.request)
    lacking = {each.resource for each in lacks}
    return NearMiss(
        node=node.name,
        too_small=not fits(ask.request, node.capacity),
        lacks=lacks,
        reserved_for=min(node.reservations) if closed is Veto.RESERVED else None,
        cordoned=node.cordoned and closed is not None,
        selector=not constraints.selects(node.name, node.labels),
        missing_labels={key: value for key, value in constraints.selector if node.labels.get(key) != value},
        taint=str(taint) if taint else None,
        max_per_node=template.max_per_node if predicate_veto(node, template) is Veto.MAX_PER_NODE else 0,
        occupied={name: held for name, held in node.occupied().items() if name in lacking},
    )


def above_largest_node(workload: Workload, request: Resource) -> tuple[AboveLargestNode, ...]:
    """Each resource of which the request is more than any node has, or any that a pool could add."""
    capacities = [node.capacity for node in real_nodes(workload.scheduler)]
    capacities += [each.capacity for pool in workload.autoscaler.pools for each in pool.spec.node_types]
    if not capacities:
        return ()
    largest = {name: max(capacity.get(name, 0) for capacity in capacities) for name in request}
    return tuple(
        AboveLargestNode(name, asked, largest[name]) for name, asked in request.items() if asked > largest[name]
    )


def share_in_use(node: Node) -> float:
    """How full the node is, by the config's weights. It is not taken from the score, which may be stale or wrong."""
    used = sum((1.0 - node.free[name] / capacity) * weight for name, capacity, weight in node.size.weighted)
    return used / (node.size.total_weight or 1.0)


def _find_taker(scheduler: Scheduler, ask: Ask) -> Finding | None:
    """`InLine` if a node would take the ask, and otherwise None. A required node gets its whole finding here."""
    nodes = scheduler.nodes
    if ask.template.required_node:
        return _check_required_node(ask, nodes.by_name.get(ask.template.required_node))
    if ask.reserved and not node_veto(nodes.by_name[ask.reserved], ask):
        return InLine(node=ask.reserved)
    if first_to_take(nodes.open, ask) == len(nodes.open):
        return None
    try:
        entries = scheduler.walk_order(ask)
    except PolicyError:  # The run reports that, if a cycle gets as far. The pod would fit all the same.
        entries = nodes.open
    _, name, _ = entries[first_to_take(entries, ask)]
    return InLine(node=name)


def _check_required_node(ask: Ask, node: Node | None) -> Finding:
    if node is None:
        return NoNode(nodes={}, required_node=ask.template.required_node)
    veto = node_veto(node, ask)
    if veto is Veto.RESERVED:  # The ask would end that reservation, or get one beside it.
        veto = predicate_veto(node, ask.template)
    if veto is None:
        return InLine(node=node.name)
    return NoNode(
        nodes={veto: 1},
        nearest=near_miss(node, ask),
        required_node=node.name,
        reserved_on=ask.reserved,
        quirks=(Quirk.OVERSIZED_DAEMON_STARVES_ALL,) if veto is Veto.TOO_SMALL else (),
    )


def _no_node(scheduler: Scheduler, ask: Ask) -> NoNode:
    nodes = real_nodes(scheduler)
    if not nodes:
        return NoNode(nodes={})
    vetoes = {node: node_veto(node, ask) for node in nodes}
    nearest = min(nodes, key=lambda node: (_distance(node, vetoes[node], ask), node.name))
    finding = NoNode(
        nodes=count_vetoes(vetoes.values()),
        nearest=near_miss(nearest, ask),
        scattered=_scattered_room(nodes, ask),
        reserved_on=ask.reserved,
    )
    if unreservable := _unreservable_node(scheduler, ask):
        return evolve(finding, unreservable=unreservable.name, quirks=(Quirk.ONE_NODE_IS_ASKED_TO_RESERVE,))
    return finding


def _distance(node: Node, first_veto: Veto | None, ask: Ask) -> float:
    """How far the node is from taking the ask: the effort of its vetoes, plus the largest share that it lacks."""
    vetoes = {first_veto, closed_veto(node, ask), predicate_veto(node, ask.template)}
    share_lacking = 0.0
    for name, asked in ask.request.items():
        free = node.free.get(name, 0)
        if asked and free < asked:
            share_lacking = max(share_lacking, 1 - max(0, free) / asked)
    return sum(_EFFORT[veto] for veto in vetoes if veto) + share_lacking


def _lacks(node: Node, request: Resource) -> tuple[Excess, ...]:
    lacks = []
    for name, asked in request.items():
        if not fits({name: asked}, node.free):
            capacity = node.capacity.get(name, 0)
            lacks.append(Excess(name, used=capacity - node.free.get(name, 0), asked=asked, limit=capacity))
    return tuple(lacks)


def _scattered_room(nodes: list[Node], ask: Ask) -> ScatteredRoom | None:
    """Only nodes that the ask may use count, and only if one of them is large enough for it."""
    usable = [node for node in nodes if not node.cordoned and not predicate_veto(node, ask.template)]
    if not any(fits(ask.request, size.capacity) for size in {node.size for node in usable}):
        return None
    for name, asked in ask.request.items():
        free = [max(0, node.free.get(name, 0)) for node in usable]
        if max(free) < asked <= sum(free):
            return ScatteredRoom(name, asked=asked, free=sum(free), most_on_one_node=max(free))
    return None


def _unreservable_node(scheduler: Scheduler, ask: Ask) -> Node | None:
    """The node that the ask tries to reserve, if its predicates refuse the ask while another node's would not.

    YuniKorn tries only the node with the lowest slack, so such an ask gets no reservation at all.
    """
    if ask.reserved:
        return None
    picked = next(iter(scheduler.nodes.sorted_by_slack(ask.template.shape)), None)
    if picked is None or not predicate_veto(picked, ask.template):
        return None
    for node in scheduler.nodes.by_name.values():
        if node.is_open and fits(ask.request, node.capacity) and not predicate_veto(node, ask.template):
            return picked
    return None
