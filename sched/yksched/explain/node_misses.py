"""Why no node takes an ask: the nodes counted by veto, and the *nearest* node, which is closest to taking it.

`Blockers` calls `find_node` for an ask that has passed all gates.
`predicate_veto` is a node's refusal by the rules of Kubernetes: selectors, taints and `max_per_node`.
"""

from collections import Counter

from attrs import evolve

from yksched.cluster.workload import Workload
from yksched.explain.findings import Finding, InLine, NearMiss, NoNode
from yksched.explain.shortages import AboveLargestNode, Excess, ScatteredRoom
from yksched.resources import Resource, fits
from yksched.rules import Quirk
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.nodes import Node, Veto
from yksched.scheduler.state.scheduler import Scheduler

# How hard each veto is to remove. Room becomes free by itself, but a label does not appear by itself.
# The numbers have no unit. They serve only to choose the nearest node.
_EFFORT = {
    Veto.TOO_SMALL: 8.0,
    Veto.SELECTOR: 4.0,
    Veto.TAINT: 3.0,
    Veto.CORDONED: 2.0,
    Veto.MAX_PER_NODE: 2.0,
    Veto.RESERVED: 0.5,
    Veto.FULL: 0.5,
}


def find_node(scheduler: Scheduler, ask: Ask) -> Finding:
    """An `InLine` with the node that would take the ask, or else a `NoNode` that says why there is none."""
    return _find_taker(scheduler, ask) or _no_node(scheduler, ask)


def find_node_or_count_vetoes(scheduler: Scheduler, ask: Ask) -> Finding:
    """As `find_node`, but it does not look for the nearest node. That is enough for a row of a table."""
    return _find_taker(scheduler, ask) or NoNode(nodes=_count(_vetoes(scheduler, ask)), reserved_on=ask.reserved)


def find_node_without_details(scheduler: Scheduler, ask: Ask) -> Finding:
    """As `find_node`, for a caller that reads only the reason. It is many times as fast."""
    return _find_taker(scheduler, ask) or NoNode(nodes={})


def _find_taker(scheduler: Scheduler, ask: Ask) -> Finding | None:
    """An `InLine` with the node that would take the ask, or None if there is none.

    For an ask with a required node, it never returns None. It returns a complete `NoNode` in that case.
    """
    nodes = scheduler.nodes
    if ask.template.required_node:
        return _check_required_node(ask, nodes.by_name.get(ask.template.required_node))
    if ask.reserved and not nodes.by_name[ask.reserved].veto(ask):
        return InLine(node=ask.reserved)
    index = nodes.first_to_take(ask)  # An index in `nodes.open`. It is past the end if no node takes the ask.
    if index < len(nodes.open):
        _, name, _ = nodes.open[index]
        return InLine(node=name)
    return None


def _vetoes(scheduler: Scheduler, ask: Ask) -> dict[Node, Veto | None]:
    return {node: node.veto(ask) for node in scheduler.nodes.by_name.values()}


def _count(veto_of: dict[Node, Veto | None]) -> dict[Veto, int]:
    counts = Counter(veto_of.values())
    return {veto: counts[veto] for veto in Veto if counts[veto]}


def _no_node(scheduler: Scheduler, ask: Ask) -> NoNode:
    nodes = list(scheduler.nodes.by_name.values())
    if not nodes:
        return NoNode(nodes={})
    veto_of = _vetoes(scheduler, ask)
    nearest = min(nodes, key=lambda node: (_distance(node, veto_of[node], ask), node.name))
    finding = NoNode(
        nodes=_count(veto_of),
        nearest=near_miss(nearest, ask),
        scattered=_scattered_room(nodes, ask),
        reserved_on=ask.reserved,
    )
    if unreservable := _node_that_cannot_be_reserved(scheduler, ask):
        return evolve(finding, unreservable=unreservable.name, quirks=(Quirk.ONE_NODE_IS_ASKED_TO_RESERVE,))
    return finding


def _scattered_room(nodes: list[Node], ask: Ask) -> ScatteredRoom | None:
    """A resource of which the nodes have enough free together, but no single one has. None if there is none.

    Only nodes that the ask could use count, and only if one of them is large enough for it.
    """
    usable = [node for node in nodes if not node.cordoned and not node.predicate_veto(ask.template)]
    if not any(fits(ask.request, size.capacity) for size in {node.size for node in usable}):
        return None
    for name, asked in ask.request.items():
        free = [max(0, node.free.get(name, 0)) for node in usable]
        if max(free) < asked <= sum(free):
            return ScatteredRoom(name, asked=asked, free=sum(free), most_on_one_node=max(free))
    return None


def _node_that_cannot_be_reserved(scheduler: Scheduler, ask: Ask) -> Node | None:
    """The node that the ask tries to reserve, if its predicates refuse the ask and those of another node would not.

    YuniKorn tries only the node with the lowest slack, so such an ask gets no reservation.
    """
    if ask.reserved:
        return None
    picked = next(iter(scheduler.nodes.sorted_by_slack(ask.template.shape)), None)
    if picked is None or not picked.predicate_veto(ask.template):
        return None
    for node in scheduler.nodes.by_name.values():
        if node.is_open and fits(ask.request, node.capacity) and not node.predicate_veto(ask.template):
            return picked
    return None


def _check_required_node(ask: Ask, node: Node | None) -> Finding:
    if node is None:
        return NoNode(nodes={}, required_node=ask.template.required_node)
    veto = node.veto(ask)
    if veto is Veto.RESERVED:  # The ask would end that reservation, or get one beside it.
        veto = node.predicate_veto(ask.template)
    if veto is None:
        return InLine(node=node.name)
    finding = NoNode(nodes={veto: 1}, nearest=near_miss(node, ask), required_node=node.name, reserved_on=ask.reserved)
    if veto is Veto.TOO_SMALL:
        return evolve(finding, quirks=(Quirk.OVERSIZED_DAEMON_STARVES_ALL,))
    return finding


def near_miss(node: Node, ask: Ask) -> NearMiss:
    """Everything that keeps the ask off this node. The scheduler itself stops at the first veto."""
    template = ask.template
    constraints = template.shape.constraints
    closed = node.closed_to(ask)  # The veto of a reservation or a cordon, or None.
    lacks = _lacks(node, ask.request)
    lacking = {each.resource for each in lacks}
    miss = NearMiss(
        node=node.name,
        too_small=not fits(ask.request, node.capacity),
        lacks=lacks,
        cordoned=node.cordoned and closed is not None,
        selector=not constraints.selects(node.name, node.labels),
        missing_labels={key: value for key, value in constraints.selector if node.labels.get(key) != value},
        occupied={name: held for name, held in node.occupied().items() if name in lacking},
    )
    if closed is Veto.RESERVED:
        miss = evolve(miss, reserved_for=min(node.reservations))
    if taint := constraints.untolerated(node.taints):
        miss = evolve(miss, taint=str(taint))
    if node.predicate_veto(template) is Veto.MAX_PER_NODE:
        miss = evolve(miss, max_per_node=template.max_per_node)
    return miss


def _lacks(node: Node, request: Resource) -> tuple[Excess, ...]:
    lacks = []
    for name, asked in request.items():
        if not fits({name: asked}, node.free):
            capacity = node.capacity.get(name, 0)
            lacks.append(Excess(name, used=capacity - node.free.get(name, 0), asked=asked, limit=capacity))
    return tuple(lacks)


def _distance(node: Node, first_veto: Veto | None, ask: Ask) -> float:
    """How far the node is from taking the ask: the effort of its vetoes, plus the largest share that it lacks."""
    effort = 0.0
    for veto in {first_veto, node.closed_to(ask), node.predicate_veto(ask.template)}:
        if veto:
            effort += _EFFORT[veto]
    share_lacking = 0.0
    for name, asked in ask.template.shape.request.items():
        free = node.free.get(name, 0)
        if asked and free < asked:
            share_lacking = max(share_lacking, 1 - max(0, free) / asked)
    return effort + share_lacking


def above_largest_node(workload: Workload, request: Resource) -> tuple[AboveLargestNode, ...]:
    """Each resource of which the request is more than any node has, or any that a pool could add."""
    capacities = [node.capacity for node in workload.scheduler.nodes.by_name.values()]
    capacities += [pool.spec.capacity for pool in workload.autoscaler.pools]
    if not capacities:
        return ()
    found = []
    for name, asked in request.items():
        largest = max(capacity.get(name, 0) for capacity in capacities)
        if asked > largest:
            found.append(AboveLargestNode(name, asked=asked, largest=largest))
    return tuple(found)
