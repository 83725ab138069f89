"""Walking the nodes without looking again at those that have not changed since the last time.

Answers are cached by shape. Nothing is cached of a walk for a pod that `depends_on_pods`. `short` gains.
"""

from __future__ import annotations

from bisect import bisect_left
from typing import Final

from yksched.constraints import Constraints
from yksched.resources import first_lacking
from yksched.scheduler.caches.slacks import SlackCache
from yksched.scheduler.caches.territories import Territory
from yksched.scheduler.predicates import first_to_take, node_veto, predicate_veto
from yksched.scheduler.state.asks import Ask, Shape
from yksched.scheduler.state.nodes import Entry, Node, NodeCollection, SizeClass

_FEW_CHANGES: Final = 16

# The nodes before this score and name refused the shape, when the nodes had this version.
_Bookmark = tuple[float, str, int]


class WalkCache:
    """A walk that succeeds leaves a bookmark, at which the next starts. One that fails blocks its shape."""

    def __init__(self, nodes: NodeCollection, is_on: bool) -> None:
        self.nodes = nodes  # They are not whole yet while a checkpoint is restored.
        self.is_on = is_on
        self._bookmarks: dict[Shape, _Bookmark] = {}
        self._territories: dict[tuple[SizeClass, Constraints], Territory] = {}
        self._territory_by_shape: dict[Shape, Territory] = {}
        self.slacks = SlackCache(nodes, is_on)

    def first_to_take(self, ask: Ask) -> int:
        """The index of the first open node that takes the ask, or the number of open nodes if none does."""
        nodes, template = self.nodes, ask.template
        entries, shape = nodes.open, template.shape
        if not self.is_on or template.depends_on_pods:
            return first_to_take(entries, ask)
        territory = self._territory_by_shape.get(shape)
        if territory is not None and shape in territory.index.shapes:
            territory.update()
            if shape in territory.index.shapes:
                return territory.first_taker(shape)
        start = self._resume(ask) if shape in self._bookmarks else 0
        if start == 0 and entries and not node_veto(entries[0][2], ask):  # That needs no bookmark.
            return 0
        if not nodes.sizes.class_of(shape).open_nodes:
            return len(entries)
        index = _walk(entries, ask, start)
        if index == len(entries):
            territory = self.territory_of(shape)
            territory.update()
            territory.block(shape)
        else:
            score, name, _ = entries[index]
            self._bookmarks[shape] = score, name, nodes.version
        return index

    def all_refuse(self, ask: Ask) -> bool:
        return self.first_to_take(ask) == len(self.nodes.open)

    def territory_of(self, shape: Shape) -> Territory:
        territory = self._territory_by_shape.get(shape)
        if territory is None:
            size_class = self.nodes.sizes.class_of(shape)
            territory = self._territories.get((size_class, shape.constraints))
            if territory is None:
                territory = Territory(self.nodes, size_class, shape.constraints)
                self._territories[size_class, shape.constraints] = territory
            self._territory_by_shape[shape] = territory
        return territory

    def forget_shape(self, shape: Shape) -> None:
        self._bookmarks.pop(shape, None)
        self._territory_by_shape.pop(shape, None)
        self.slacks.forget_shape(shape)

    def forget_node(self, node: Node) -> None:
        for territory in self._territories.values():
            territory.forget_node(node)

    def _resume(self, ask: Ask) -> int:
        """Where the walk must start: at the bookmark, or at a node before it that has changed and now has room."""
        nodes = self.nodes
        score, name, version = self._bookmarks.pop(ask.template.shape)
        changes = nodes.version - version
        if changes > _FEW_CHANGES and changes > _FEW_CHANGES + bisect_left(nodes.open, (score, name)):
            return 0  # That many changes cost more than the walk.
        for node in nodes.changed_since(version):
            is_before = node.score < score or (node.score == score and node.name < name)
            if is_before and node.is_open and not node_veto(node, ask):
                score, name = node.score, node.name
        return bisect_left(nodes.open, (score, name))


def _walk(open_nodes: list[Entry], ask: Ask, start: int) -> int:
    """`first_to_take`, with fewer tests."""
    request = ask.template.shape.request
    scarce, amount = "", 0  # Neighbours tend to lack the same type, so the last one that was lacking is tested first.
    for index in range(start, len(open_nodes)):
        node = open_nodes[index][2]
        if node.free.get(scarce, 0) < amount:
            continue
        lacking = first_lacking(request, node.free)
        if lacking is not None:
            scarce, amount = lacking, request[lacking]
        elif not predicate_veto(node, ask.template):
            return index
    return len(open_nodes)
