"""Walking the nodes without looking again at those that have not changed since the last time.

Answers are cached by shape. For a pod that `depends_on_pods`, only failures are. `short` gains.
"""

from __future__ import annotations

from bisect import bisect_left
from typing import Final

from yksched.constraints import Constraints
from yksched.resources import first_lacking
from yksched.scheduler.caches.slacks import SlackCache
from yksched.scheduler.caches.territories import Territory
from yksched.scheduler.predicates import first_to_take, node_veto, predicate_veto
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import Ask, PodTemplate, Shape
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
        self._own_territories: dict[App, dict[PodTemplate, Territory]] = {}
        self.slacks = SlackCache(nodes, is_on)

    def first_to_take(self, ask: Ask) -> int:
        """The index of the first open node that takes the ask, or the number of open nodes if none does."""
        nodes, template = self.nodes, ask.template
        entries, shape = nodes.open, template.shape
        if not self.is_on:
            return first_to_take(entries, ask)
        if template.depends_on_pods:
            known = self.territory_for(ask)
            known.update()
            return len(entries) if known.blocks(shape) else _walk(entries, ask, 0)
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

    def territory_for(self, ask: Ask) -> Territory:
        """No node outside it takes the ask."""
        own = self._own_territories.get(ask.app)
        if own is not None and ask.template in own:
            return own[ask.template]
        return self.territory_of(ask.template.shape)

    def give_own_territory(self, ask: Ask) -> bool:
        """Returns False if its template has one already. Each costs all nodes, so few templates should get one."""
        own, template = self._own_territories.setdefault(ask.app, {}), ask.template
        if template in own:
            return False
        size_class = self.nodes.sizes.class_of(template.shape)
        own[template] = Territory(self.nodes, size_class, template.shape.constraints, template)
        return True

    def forget_app(self, app: App) -> None:
        self._own_territories.pop(app, None)

    def forget_shape(self, shape: Shape) -> None:
        self._bookmarks.pop(shape, None)
        self._territory_by_shape.pop(shape, None)
        self.slacks.forget_shape(shape)

    def forget_node(self, node: Node) -> None:
        for territory in self._territories.values():
            territory.forget_node(node)
        for own in self._own_territories.values():
            for territory in own.values():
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
