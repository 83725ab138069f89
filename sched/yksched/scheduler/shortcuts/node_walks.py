"""Walking the nodes without asking again those that have refused a shape and have not changed since."""

from __future__ import annotations

from bisect import bisect_left
from typing import NamedTuple

from yksched.resources import fits
from yksched.scheduler.state.asks import Ask, PodTemplate, Shape
from yksched.scheduler.state.node_collection import NodeCollection
from yksched.scheduler.state.nodes import Node

_MOST_TAKERS = 40  # With more nodes than this that take a watched shape, walking is cheaper than watching.


class _Bookmark(NamedTuple):
    """The nodes before this place in the order refused the shape, when the nodes had this version."""

    score: float
    name: str
    version: int


class NodeWalker:
    """It has two memories. A bookmark says how far a shape's last successful walk got.

    A shape that no node took is *watched*: each node that changes is tested against the watched shapes once.
    """

    def __init__(self, nodes: NodeCollection, remember: bool) -> None:
        self._nodes = nodes
        self._remember = remember
        self._bookmarks: dict[Shape, _Bookmark] = {}
        self._watched: dict[Shape, PodTemplate] = {}  # With any template of that shape.
        self._watched_at = nodes.version
        self._takers: dict[Node, list[Shape]] = {}  # The open nodes that take any watched shape, with those shapes.
        self._unwatched: set[Shape] = set()  # They were watched, until many nodes took them.
        self._placeable: set[Shape] = set()
        self._to_reserve: dict[Shape, Node | None] = {}
        self._to_reserve_at = -1

    def __reduce__(self) -> tuple[object, ...]:
        """A checkpoint holds none of its memories. The nodes may not be whole yet when it is restored."""
        return object.__new__, (NodeWalker,), (self._nodes, self._remember)

    def __setstate__(self, state: tuple[NodeCollection, bool]) -> None:
        NodeWalker.__init__(self, *state)

    def first_to_take(self, ask: Ask) -> int:
        """The index of the first open node with no veto, or the number of open nodes if there is none."""
        nodes, template = self._nodes, ask.template
        shape = template.shape
        if not self._remember or template.max_per_node:
            return nodes.first_to_take(ask)
        if shape in self._watched:
            self.placeable_shapes()
            if shape in self._watched:
                return self._first_taker_of_watched(shape)
        start = self._resume(ask) if shape in self._bookmarks else 0
        if start == 0 and nodes.open and not nodes.open[0][2].veto(ask):
            return 0
        index = len(nodes.open)
        if nodes.sizes_for(shape):
            index = nodes.first_to_take(ask, start)
        if index < len(nodes.open):
            score, name, _ = nodes.open[index]
            self._bookmarks[shape] = _Bookmark(score, name, nodes.version)
        else:
            self.placeable_shapes()  # The nodes that changed before now must not count for this shape.
            self._watched[shape] = template
            self._unwatched.discard(shape)
            self._placeable.discard(shape)
        return index

    def all_refuse(self, ask: Ask) -> bool:
        """No open node takes the ask. If so, its shape is watched from now on."""
        shape = ask.template.shape
        if shape in self._watched and shape not in self.placeable_shapes():
            return True
        return self.first_to_take(ask) == len(self._nodes.open)

    def placeable_shapes(self) -> set[Shape]:
        """Of the shapes that all nodes once refused, those that some open node may take now."""
        if self._watched_at != self._nodes.version:
            self._test_changed_nodes()
        return self._placeable

    def node_to_reserve(self, shape: Shape) -> Node | None:
        """Of the nodes that a failed walk tries, the first with the lowest slack."""
        if self._to_reserve_at != self._nodes.version or not self._remember:
            self._to_reserve_at = self._nodes.version
            self._to_reserve.clear()
        if shape not in self._to_reserve:
            self._to_reserve[shape] = self._nodes.node_to_reserve(shape)
        return self._to_reserve[shape]

    def forget_shape(self, shape: Shape) -> None:
        self._bookmarks.pop(shape, None)
        self._unwatched.discard(shape)

    def _resume(self, ask: Ask) -> int:
        """Where the walk must start: at the bookmark, or at a node before it that has changed and now has room."""
        nodes = self._nodes
        bookmark = self._bookmarks.pop(ask.template.shape)
        place = bookmark.score, bookmark.name
        for node in nodes.changed_since(bookmark.version):
            if node.is_open and (node.score, node.name) < place and not node.veto(ask):
                place = node.score, node.name
        return bisect_left(nodes.open, place)

    def _first_taker_of_watched(self, shape: Shape) -> int:
        if shape not in self._placeable:
            return len(self._nodes.open)
        first = min((node.score, node.name) for node, shapes in self._takers.items() if shape in shapes)
        return bisect_left(self._nodes.open, first)

    def _test_changed_nodes(self) -> None:
        nodes = self._nodes
        version, self._watched_at = self._watched_at, nodes.version
        if not self._watched:
            return
        takers = {node: shapes for node, shapes in self._takers.items() if node.is_open}
        changed = [node for node in nodes.changed_since(version) if node.is_open]
        if changed:
            self._drop_unused_shapes(takers)
        for node in changed:
            takers[node] = [
                shape
                for shape, template in self._watched.items()
                if fits(shape.request, node.free) and not node.predicate_veto(template)
            ]
            if not takers[node]:
                del takers[node]
        self._placeable = self._unwatched.union(*takers.values())
        if len(takers) > _MOST_TAKERS:
            self._unwatched = set(self._placeable)
            self._watched = {shape: each for shape, each in self._watched.items() if shape not in self._placeable}
            takers = {}
        self._takers = takers

    def _drop_unused_shapes(self, takers: dict[Node, list[Shape]]) -> None:
        """Stop watching the shapes that no pending ask has."""
        unused = [shape for shape in self._watched if not shape.pending]
        if not unused:
            return
        for shape in unused:
            del self._watched[shape]
        for node, shapes in list(takers.items()):
            takers[node] = [shape for shape in shapes if shape.pending]
            if not takers[node]:
                del takers[node]
