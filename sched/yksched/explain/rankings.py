"""The nodes as one ask found them: their order, their usage, their scores and their verdicts.

A cycle can walk thousands of nodes for each of a thousand asks. So the nodes are copied once, and a verdict is worked
out only when someone looks at it.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from copy import copy
from functools import cached_property
from typing import Any, NamedTuple

from yksched.explain.nodes import share_in_use
from yksched.resources import Resource, fits
from yksched.scheduler.predicates import Veto, closed_veto, node_veto
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.nodes import Entry, Node, NodeCollection


class NodeRank(NamedTuple):
    node: str
    place: int | None  # In the walk, from 1. None for a node that is not in it.
    is_own: bool  # The ask has reserved it, or requires it.
    is_reached: bool
    used: float  # The weighted share that is really in use. A stored score can lag behind it.
    free: Resource
    score: Any  # What the walk is sorted by. None for a node that is not in it.
    slack: float
    veto: Veto | None


class NodeCopies:
    """All nodes, as they are at one version of their collection."""

    def __init__(self, nodes: NodeCollection) -> None:
        self.version = nodes.version
        self.by_name = {name: _copy_of(node) for name, node in nodes.by_name.items()}
        self.open = [(score, name, self.by_name[name]) for score, name, _ in nodes.open]
        self.open_and_tainted = [node for _, _, node in self.open if node.taints]


def _copy_of(node: Node) -> Node:
    twin = Node(node.name, node.size, dict(node.free), node.labels, node.taints, node.cordoned)
    twin.reservations.update(node.reservations)
    return twin


class NodeRanking:
    """The ask's own node, then the nodes of its walk, and then all the others. The cycle reached only the first few."""

    def __init__(
        self, ask: Ask, copies: NodeCopies, own: str | None, order: Sequence[Entry] = (), walked: int = 0
    ) -> None:
        self._ask = _as_it_is_now(ask)
        self._copies = copies
        self._own = [own] if own else []
        self._order = order
        self.reached = len(self._own) + walked

    def __getitem__(self, index: int) -> NodeRank:
        node = self._copies.by_name[self.names[index]]
        is_own = index < len(self._own)
        position = index - len(self._own)
        is_in_walk = 0 <= position < len(self._order)
        kept_out = None if is_own or is_in_walk else closed_veto(node, self._ask)
        return NodeRank(
            node=node.name,
            place=position + 1 if is_in_walk else None,
            is_own=is_own,
            is_reached=index < self.reached,
            used=share_in_use(node),
            free=node.free,
            score=self._order[position][0] if is_in_walk else None,
            slack=node.slack(self._ask.request),
            veto=kept_out or node_veto(node, self._ask),
        )

    @cached_property
    def names(self) -> list[str]:
        ranked = self._own + [name for _, name, _ in self._order]
        return ranked + sorted(self._copies.by_name.keys() - ranked)

    def has_tried_any(self, names: Collection[str]) -> bool:
        """A walk does not try a node that is too small. The ask's own node is tried whatever its size."""
        nodes, walked = self._copies.by_name, self.reached - len(self._own)
        if walked == len(self._copies.open):  # The usual case, which must not cost a look at every node.
            reached = [name for name in names if nodes[name].is_open]
        else:
            reached = [name for _, name, _ in self._order[:walked] if name in names]
        is_own = any(name in names for name in self._own)
        return is_own or any(fits(self._ask.request, nodes[name].capacity) for name in reached)

    def walked(self) -> list[tuple[str, Veto | None]]:
        """Each node that the walk reached, with its veto."""
        count = self.reached - len(self._own)
        return [(name, node_veto(self._copies.by_name[name], self._ask)) for _, name, _ in self._order[:count]]


def _as_it_is_now(ask: Ask) -> Ask:
    """If a node's answer depends on other pods, one that starts later in the cycle must not change it."""
    if not ask.template.depends_on_pods:
        return ask
    twin = copy(ask)
    twin.template = copy(ask.template)
    twin.template.per_node = dict(ask.template.per_node)
    return twin


def refusals_of_all(ask: Ask, entries: list[Entry], with_taints: list[Node], large_enough: int) -> Counter[Veto]:
    """The vetoes of the open nodes, for an ask that none took. So many of them are `large_enough` for it."""
    template = ask.template
    if template.required_node or template.depends_on_pods or template.shape.selective or template.shape.has_zero:
        return Counter(veto for _, _, node in entries if (veto := node_veto(node, ask)))
    # Only room or a taint can keep such an ask off a node, so most nodes need not be asked.
    tainted = sum(node_veto(node, ask) is Veto.TAINT for node in with_taints)
    too_small = len(entries) - large_enough
    return +Counter({Veto.TOO_SMALL: too_small, Veto.FULL: large_enough - tainted, Veto.TAINT: tainted})
