"""Why no node takes an ask: the nodes counted by veto, and the one that comes nearest."""

from collections import Counter

from yksched.explain.findings import Excess, Finding, InLine, NearMiss, NoNode
from yksched.resources import fits
from yksched.rules.quirks import Quirk
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.nodes import Node, Veto
from yksched.scheduler.state.scheduler import Scheduler

# How hard each veto is to lift. Room frees itself; a label does not.
_EFFORT = {Veto.TOO_SMALL: 8, Veto.SELECTOR: 4, Veto.TAINT: 3, Veto.CORDONED: 2, Veto.MAX_PER_NODE: 2}


def find_node(scheduler: Scheduler, ask: Ask) -> Finding:
    pool = scheduler.nodes
    if ask.template.required_node:
        return _required_node(ask, pool.by_name.get(ask.template.required_node))
    own = [pool.by_name[ask.reserved]] if ask.reserved else []
    if own and not own[0].veto(ask):
        return InLine(node=ask.reserved)
    if (index := pool.first_to_take(ask)) < len(pool.open):
        return InLine(node=pool.open[index][1])
    vetoes = Counter(node.veto(ask) for node in pool.by_name.values())
    nearest = min(pool.by_name.values(), key=lambda node: (_distance(node, ask), node.name), default=None)
    picked = None if ask.reserved else pool.node_to_reserve(ask.template.shape)
    unreservable = picked.name if picked and picked.predicate_veto(ask.template) else None
    sizes = pool.sizes_for(ask.template.shape)
    passed_over = unreservable and any(
        node.size in sizes and not node.predicate_veto(ask.template) for _, _, node in pool.open
    )
    return NoNode(
        nodes={veto: vetoes[veto] for veto in Veto if vetoes[veto]},
        nearest=near_miss(nearest, ask) if nearest else None,
        reserved_on=ask.reserved,
        unreservable=unreservable if passed_over else None,
        quirks=(Quirk.ONE_NODE_IS_ASKED_TO_RESERVE,) if passed_over else (),
    )


def _required_node(ask: Ask, node: Node | None) -> Finding:
    if node is None:
        return NoNode(nodes={}, required_node=ask.template.required_node)
    veto = node.veto(ask)
    if veto is Veto.RESERVED:  # It would drop that reservation, or be given one beside it.
        veto = node.predicate_veto(ask.template)
    if veto is None:
        return InLine(node=node.name)
    return NoNode(
        nodes={veto: 1},
        nearest=near_miss(node, ask),
        required_node=node.name,
        reserved_on=ask.reserved,
        quirks=(Quirk.OVERSIZED_DAEMON_STARVES_ALL,) if veto is Veto.TOO_SMALL else (),
    )


def near_miss(node: Node, ask: Ask) -> NearMiss:
    template, constraints = ask.template, ask.template.shape.constraints
    closed, taint = node.closed_to(ask), constraints.untolerated(node.taints)
    occupied = node.occupied()
    return NearMiss(
        node=node.name,
        too_small=not fits(ask.request, node.capacity),
        lacks=tuple(
            Excess(name, node.capacity.get(name, 0) - node.free.get(name, 0), amount, node.capacity.get(name, 0))
            for name, amount in ask.request.items()
            if not fits({name: amount}, node.free)
        ),
        reserved_for=min(node.reservations) if closed is Veto.RESERVED else None,
        cordoned=node.cordoned and closed is not None,
        selector=not constraints.selects(node.name, node.labels),
        missing_labels={key: value for key, value in constraints.selector if node.labels.get(key) != value},
        taint=str(taint) if taint else None,
        max_per_node=template.max_per_node if node.predicate_veto(template) is Veto.MAX_PER_NODE else 0,
        occupied={name: held for name, held in occupied.items() if ask.request.get(name, 0) > node.free[name]},
    )


def _distance(node: Node, ask: Ask) -> float:
    vetoes = {node.veto(ask), node.closed_to(ask), node.predicate_veto(ask.template)}
    lacking = [1 - max(0, node.free.get(name, 0)) / amount for name, amount in ask.request.items() if amount]
    return sum(_EFFORT.get(veto, 0.5) for veto in vetoes if veto) + max(0, *lacking)
