"""Walking the nodes without asking again those that have refused a shape and have not changed since.

The scheduler has one `NodeWalker`. The passes ask it which open node takes an ask, and which node an ask reserves.
"""

from __future__ import annotations

from bisect import bisect_left
from typing import NamedTuple

from yksched.scheduler.caches.shape_watch import ShapeWatch
from yksched.scheduler.state.asks import Ask, Shape
from yksched.scheduler.state.nodes import Node, NodeCollection


class _Bookmark(NamedTuple):
    """The nodes before this place in the order refused the shape, when the nodes had this version."""

    score: float
    name: str
    version: int


class NodeWalker:
    """Answers the walks of the passes.

    A bookmark says how far a shape's last successful walk got, so the next one starts there.
    A shape that no node took goes to the `watch`, which says when a node takes it again.
    """

    def __init__(self, nodes: NodeCollection, remember: bool) -> None:
        self._nodes = nodes
        self._remember = remember  # If False, every walk starts at the first node.
        self._bookmarks: dict[Shape, _Bookmark] = {}
        self._by_slack: dict[Shape, list[Node]] = {}  # The best node to reserve is the last.
        self._by_slack_version = 0
        self.watch = ShapeWatch(nodes)

    def __reduce__(self) -> tuple[object, ...]:
        """A checkpoint holds none of its memories. The nodes may not be whole yet when it is restored."""
        return object.__new__, (NodeWalker,), (self._nodes, self._remember)

    def __setstate__(self, state: tuple[NodeCollection, bool]) -> None:
        NodeWalker.__init__(self, *state)

    def first_to_take(self, ask: Ask) -> int:
        """The index of the first open node with no veto, or the number of open nodes if there is none."""
        nodes, template = self._nodes, ask.template
        shape = template.shape
        # With `max_per_node`, a node's answer depends on more than the shape, so nothing can be remembered.
        if not self._remember or template.max_per_node:
            return nodes.first_to_take(ask)
        if shape in self.watch.shapes:
            known = self.watch.first_to_take(shape)
            if known is not None:
                return known
        start = self._resume(ask) if shape in self._bookmarks else 0
        # An entry of `nodes.open` is (score, name, node). If the first node takes the ask, no bookmark is needed.
        if start == 0 and nodes.open and not nodes.open[0][2].veto(ask):
            return 0
        if not nodes.sizes_for(shape):  # It is too large for every node, so there is nothing to watch for.
            return len(nodes.open)
        index = nodes.first_to_take(ask, start)
        if index < len(nodes.open):
            score, name, _ = nodes.open[index]
            self._bookmarks[shape] = _Bookmark(score, name, nodes.version)
        else:
            self.watch.add(template)
        return index

    def all_refuse(self, ask: Ask) -> bool:
        """No open node takes the ask."""
        return self.first_to_take(ask) == len(self._nodes.open)

    def node_to_reserve(self, shape: Shape) -> Node | None:
        """Of the open nodes that are large enough, the first with the lowest slack. None if there is no such node."""
        nodes = self._nodes
        # `unreserved_version` goes up when a node changes, unless that node is reserved after the change.
        if self._by_slack_version != nodes.unreserved_version or not self._remember:
            self._by_slack_version = nodes.unreserved_version
            self._by_slack.clear()
        if shape not in self._by_slack:
            self._by_slack[shape] = nodes.sorted_by_slack(shape)[::-1]
        ranking = self._by_slack[shape]
        while ranking and not ranking[-1].is_open:  # It has been reserved since.
            ranking.pop()
        if not ranking:
            return None
        return ranking[-1]

    def forget_shape(self, shape: Shape) -> None:
        self._bookmarks.pop(shape, None)

    def _resume(self, ask: Ask) -> int:
        """Where the walk must start: at the bookmark, or at a node before it that has changed and now has room."""
        nodes = self._nodes
        bookmark = self._bookmarks.pop(ask.template.shape)
        place = bookmark.score, bookmark.name
        for node in nodes.changed_since(bookmark.version):
            if node.is_open and (node.score, node.name) < place and not node.veto(ask):
                place = node.score, node.name
        return bisect_left(nodes.open, place)
