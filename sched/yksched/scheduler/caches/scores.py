"""The nodes in the order of a policy's `node_score`, without asking it again about a node that has not changed.

An order is shared by the pods that agree in all that the function has read of them. `full-day` gains, under a policy.
"""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Callable
from operator import itemgetter
from typing import Final

from yksched.policy import Rank
from yksched.scheduler.ordering import OwnOrder
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.nodes import Entry, Node, NodeCollection, SizeClass
from yksched.scheduler.views import NodeView, PodView, Reach, reach_of

_MOST_ORDERS: Final = 200  # The one that was used longest ago goes first.
_first_item: Final = itemgetter(0)


class _Order:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.ranks: dict[Node, Rank] = {}
        self.version = -1  # Of the nodes.


class ScoreCache:
    def __init__(self) -> None:
        self._reach = Reach.ALL  # The narrowest that any call has had.
        self._orders: dict[object, _Order] = {}

    def order_for(self, ask: Ask, nodes: NodeCollection, own: OwnOrder, *, remember: bool) -> list[Entry]:
        """The open nodes that are large enough for the ask, the lowest score first. Do not change the list."""
        size_class, pod = nodes.sizes.class_of(ask.template.shape), PodView(ask, own.types)
        function, is_binpacking = own.node_score, nodes.binpacking
        assert function is not None

        def rank_of(node: Node) -> Rank:
            return function.rank(node.name, NodeView(node, own.types, is_binpacking), pod)

        key = size_class, (None, ask.template.shape, ask.template, ask)[self._reach]
        order = self._orders.pop(key, None)
        if order is not None:
            _update(order, nodes, size_class, rank_of)
        if order is None or len(order.entries) != size_class.open_nodes:  # It holds a node that has been removed.
            order = _sorted_afresh(nodes, size_class, rank_of)
        order.version = nodes.version
        if reach_of(pod) > self._reach:
            self._reach = reach_of(pod)
            self._orders.clear()
        elif remember:
            self._orders[key] = order
            if len(self._orders) > _MOST_ORDERS:
                del self._orders[next(iter(self._orders))]
        return order.entries


def _sorted_afresh(nodes: NodeCollection, size_class: SizeClass, rank_of: Callable[[Node], Rank]) -> _Order:
    order = _Order()
    order.ranks = {node: rank_of(node) for _, _, node in nodes.open if node.size in size_class.sizes}
    order.entries = sorted(((rank, node.name, node) for node, rank in order.ranks.items()), key=_first_item)
    return order


def _update(order: _Order, nodes: NodeCollection, size_class: SizeClass, rank_of: Callable[[Node], Rank]) -> None:
    for node in nodes.changed_since(order.version):
        if node in order.ranks:
            del order.entries[bisect_left(order.entries, order.ranks.pop(node), key=_first_item)]
        if node.is_open and node.size in size_class.sizes:
            rank = order.ranks[node] = rank_of(node)
            insort(order.entries, (rank, node.name, node), key=_first_item)
