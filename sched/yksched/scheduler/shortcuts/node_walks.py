"""Finding a node for an ask: the first open one that takes it or, failing that, the one to reserve."""

from __future__ import annotations

from bisect import bisect_left
from math import inf

from attrs import define, field

from yksched.scheduler.state.asks import Ask, Shape
from yksched.scheduler.state.node_collection import NodeCollection
from yksched.scheduler.state.nodes import Node

Position = tuple[float, str]
_END: Position = (inf, "")


@define(eq=False, getstate_setstate=False)
class NodeWalker:
    """Remembers, for each shape, how far the last walk got. Of the nodes before that, only changed ones need a look."""

    pool: NodeCollection
    remember: bool
    _reached: dict[Shape, tuple[Position, int]] = field(factory=dict)
    # For a shape that no node took: the version of the nodes at which none did, and how many were tried.
    refused: dict[Shape, tuple[int, int]] = field(factory=dict)
    _tightest: dict[Shape, tuple[Node | None, int]] = field(factory=dict)

    def forget(self) -> None:
        self._reached.clear()
        self.refused.clear()
        self._tightest.clear()

    def first_taker(self, ask: Ask) -> int:
        """The index among the open nodes of the first with no veto, or their number if there is none."""
        entries, shape = self.pool.open, ask.template.shape
        remember = self.remember and not ask.template.max_per_node
        index = self._resume(ask, *self._reached[shape]) if remember and shape in self._reached else 0
        count = len(entries)
        while index < count and entries[index][2].veto(ask):
            index = index + 1 if index or not self.remember or self.pool.sizes_for(shape) else count
        if remember and index:
            self._reached[shape] = (entries[index][:2] if index < count else _END), self.pool.version
        elif remember:
            self._reached.pop(shape, None)
        return index

    def _resume(self, ask: Ask, position: Position, version: int) -> int:
        pool = self.pool
        if version != pool.version:
            for node in pool.changed_since(version):
                if node.is_open and (node.score, node.name) < position and not node.veto(ask):
                    position = node.score, node.name
        return len(pool.open) if position is _END else bisect_left(pool.open, position)

    def tightest(self, shape: Shape) -> Node | None:
        """Of the nodes that a failed walk tries, the first with the lowest slack."""
        node, version = self._tightest.get(shape, (None, -1))
        if version != self.pool.version or not self.remember:
            sizes = self.pool.sizes_for(shape)
            tried = (node for _, _, node in (self.pool.open if sizes else ()) if node.size in sizes)
            node = min(tried, key=lambda node: node.slack(shape.request), default=None)
            self._tightest[shape] = node, self.pool.version
        return node
