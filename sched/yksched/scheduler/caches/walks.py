"""Walking the nodes without asking again those that have refused a shape and have not changed since.

Answers are cached by shape, and hold until `nodes.changed_since` names the node. Nothing is cached for a pod that
`depends_on_pods`. `full-backlog` gains.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable
from heapq import heapify, heappop, heappush
from operator import itemgetter
from typing import Final, NamedTuple

from yksched.constraints import Constraints
from yksched.resources import Resource, common_part, fits
from yksched.scheduler.predicates import constraint_veto, first_to_take, node_veto, predicate_veto
from yksched.scheduler.state.asks import Ask, PodTemplate, Shape
from yksched.scheduler.state.nodes import Node, NodeCollection, SizeClass

# The index of blocked shapes starts again from nothing if it costs more than the walks that it saves.
_MOST_TAKERS: Final = 40
_LEAST_TESTS_BEFORE_RESTART: Final = 150  # Tests of changed nodes. Ten more are allowed for each open node.

_amount_of: Final = itemgetter(0)


class _Bookmark(NamedTuple):
    """The nodes before this place in the order refused the shape, when the nodes had this version."""

    score: float
    name: str
    version: int


class WalkCache:
    """A walk that succeeds leaves a bookmark, at which the next starts. A walk that fails adds a `blocked` shape."""

    def __init__(self, nodes: NodeCollection, is_on: bool) -> None:
        self.nodes = nodes  # They are not whole yet while a checkpoint is restored.
        self.is_on = is_on
        self.blocked = BlockedShapes(nodes)
        self._bookmarks: dict[Shape, _Bookmark] = {}
        self._rankings: dict[Shape, _SlackRanking] = {}
        self._territories: dict[tuple[SizeClass, Constraints], Territory] = {}
        self._territory_by_shape: dict[Shape, Territory] = {}

    def first_to_take(self, ask: Ask) -> int:
        """The index of the first open node that takes the ask, or the number of open nodes if none does."""
        nodes, template = self.nodes, ask.template
        entries, shape = nodes.open, template.shape
        if not self.is_on or template.depends_on_pods:
            return first_to_take(entries, ask)
        if shape in self.blocked.tracked:
            known = self.blocked.first_to_take(shape)
            if known is not None:
                return known
        start = self._resume(ask) if shape in self._bookmarks else 0
        if start == 0 and entries and not node_veto(entries[0][2], ask):  # That needs no bookmark.
            return 0
        if not nodes.sizes_for(shape):  # It is too large for every node, so there is nothing to track.
            return len(entries)
        index = first_to_take(entries, ask, start)
        if index < len(entries):
            score, name, _ = entries[index]
            self._bookmarks[shape] = _Bookmark(score, name, nodes.version)
        else:
            self.blocked.add(template)
        return index

    def all_refuse(self, ask: Ask) -> bool:
        return self.first_to_take(ask) == len(self.nodes.open)

    def territory_of(self, shape: Shape) -> Territory:
        territory = self._territory_by_shape.get(shape)
        if territory is None:
            key = self.nodes.sizes.class_of(shape), shape.constraints
            territory = self._territory_by_shape[shape] = self._territories.setdefault(key, Territory(*key))
        return territory

    def node_to_reserve(self, shape: Shape) -> Node | None:
        """Of the open nodes that are large enough, the first with the lowest slack."""
        if not self.is_on:
            return next(iter(self.nodes.sorted_by_slack(shape)), None)
        ranking = self._rankings.get(shape)
        if ranking is None:
            ranking = self._rankings[shape] = _SlackRanking(shape)
        return ranking.first(self.nodes)

    def nodes_to_reserve(self, shape: Shape) -> set[Node]:
        """All that share the lowest slack. A user's order of nodes chooses among them."""
        first = self.node_to_reserve(shape)
        if first is None:
            return set()
        lowest, sizes = first.slack(shape.request), self.nodes.sizes_for(shape)
        return {node for _, _, node in self.nodes.open if node.size in sizes and node.slack(shape.request) == lowest}

    def may_reserve(self, template: PodTemplate, *, in_any_order: bool) -> bool:
        """Whether the predicates accept the node to reserve or, `in_any_order` of the nodes, one of its equals."""
        if in_any_order:
            return any(not predicate_veto(node, template) for node in self.nodes_to_reserve(template.shape))
        node = self.node_to_reserve(template.shape)
        return node is not None and not predicate_veto(node, template)

    def forget_shape(self, shape: Shape) -> None:
        self._bookmarks.pop(shape, None)
        self._rankings.pop(shape, None)
        self._territory_by_shape.pop(shape, None)

    def _resume(self, ask: Ask) -> int:
        """Where the walk must start: at the bookmark, or at a node before it that has changed and now has room."""
        nodes = self.nodes
        bookmark = self._bookmarks.pop(ask.template.shape)
        place = bookmark.score, bookmark.name
        for node in nodes.changed_since(bookmark.version):
            if node.is_open and (node.score, node.name) < place and not node_veto(node, ask):
                place = node.score, node.name
        return bisect_left(nodes.open, place)


class Territory:
    """The nodes of a size class that some constraints allow. While none is open, no shape of these needs a look.

    It keeps one open node as proof or, without one, tests the nodes that change. `gpus` gains.
    """

    __slots__ = ("_constraints", "_proof", "is_closed", "size_class", "version")

    def __init__(self, size_class: SizeClass, constraints: Constraints) -> None:
        self.size_class = size_class
        self._constraints = constraints
        self._proof: Node | None = None
        self.is_closed = False
        self.version = -1  # Of the nodes, when `is_closed` was worked out.

    def has_open_node(self, nodes: NodeCollection) -> bool:
        if self.version == nodes.version:
            return not self.is_closed
        if self.is_closed:
            self._proof = self._first_open(nodes.changed_since(self.version))
        elif self._proof is None or self._proof.changed_at > self.version:
            self._proof = self._first_open(node for _, _, node in nodes.open)
        self.is_closed, self.version = self._proof is None, nodes.version
        return not self.is_closed

    def _first_open(self, nodes: Iterable[Node]) -> Node | None:
        for node in nodes:
            is_candidate = node.size in self.size_class.sizes and node.is_open
            if is_candidate and not constraint_veto(self._constraints, node.name, node.labels, node.taints):
                return node
        return None


class _SlackRanking:
    """The open nodes that are large enough for one shape, as a heap by slack. `pools` and `gpus` gain.

    A node that changes gets a new entry, and its older ones are dropped when they come first.
    """

    def __init__(self, shape: Shape) -> None:
        self._shape = shape
        self._heap: list[tuple[float, float, str, int, Node]] = []  # The number is the node's `changed_at`.
        self._version = -1

    def first(self, nodes: NodeCollection) -> Node | None:
        if self._version != nodes.version:
            self._update(nodes)
        heap = self._heap
        while heap and heap[0][3] != heap[0][4].changed_at:
            heappop(heap)
        return heap[0][4] if heap else None

    def _update(self, nodes: NodeCollection) -> None:
        sizes, request, heap = nodes.sizes_for(self._shape), self._shape.request, self._heap
        open_nodes = len(nodes.open)
        if nodes.version - self._version > open_nodes or len(heap) > 2 * open_nodes:
            heap[:] = [
                (node.slack(request), score, name, node.changed_at, node)
                for score, name, node in nodes.open
                if node.size in sizes
            ]
            heapify(heap)
        else:
            for node in nodes.changed_since(self._version):
                if node.size in sizes and node.is_open:
                    heappush(heap, (node.slack(request), node.score, node.name, node.changed_at, node))
        self._version = nodes.version


class BlockedShapes:
    """An index of the shapes that no open node took. Each node that changes is tested against them once."""

    def __init__(self, nodes: NodeCollection) -> None:
        self._nodes = nodes
        self._version = -1  # All changes up to this version of the nodes have been tested.
        self._start_again()

    def _start_again(self) -> None:
        self.tracked: set[Shape] = set()
        self._blocked: set[Shape] = set()  # Those that still have no taker.
        # Each shape is filed under one type, sorted by its amount. So a node with little room tests few shapes.
        self._by_type: dict[str, list[tuple[int, PodTemplate]]] = {}
        self._smallest: Resource | None = None  # A node without room for this takes none of the shapes.
        self._takers: dict[Node, list[Shape]] = {}  # The open nodes that take any tracked shape, with those shapes.
        self._tests = 0

    def add(self, template: PodTemplate) -> None:
        """Track a shape that every open node refuses now."""
        self.now().add(template.shape)
        self.tracked.add(template.shape)
        request, capacity = template.shape.request, self._nodes.capacity
        self._smallest = common_part(request, self._smallest)
        scarcest = max(request, key=lambda name: request[name] / capacity.get(name, 1))
        insort(self._by_type.setdefault(scarcest, []), (request[scarcest], template), key=_amount_of)

    def now(self) -> set[Shape]:
        """The shapes that every open node is known to refuse. The set is good until a node changes."""
        if self._version != self._nodes.version:
            if self.tracked:
                self._test_changed_nodes()
            self._version = self._nodes.version
        return self._blocked

    def first_to_take(self, shape: Shape) -> int | None:
        """As `WalkCache.first_to_take`, but None if the shape is no longer tracked."""
        if shape in self.now():
            return len(self._nodes.open)
        if shape not in self.tracked:
            return None
        first = min([(node.score, node.name) for node, shapes in self._takers.items() if shape in shapes])
        return bisect_left(self._nodes.open, first)

    def _test_changed_nodes(self) -> None:
        takers = self._takers
        if takers:
            self._blocked.update(*takers.values())  # Those that still have a taker are removed again below.
            takers = self._takers = {node: shapes for node, shapes in takers.items() if node.is_open}
        for node in self._nodes.changed_since(self._version):
            if node.cordoned or node.reservations:
                continue
            self._tests += 1
            takers[node] = self._shapes_taken_by(node)
            if not takers[node]:
                del takers[node]
        if takers:
            self._blocked.difference_update(*takers.values())
        # Shapes that no pod has any longer go only at a restart.
        if len(takers) > _MOST_TAKERS or self._tests > _LEAST_TESTS_BEFORE_RESTART + 10 * len(self._nodes.open):
            self._start_again()

    def _shapes_taken_by(self, node: Node) -> list[Shape]:
        taken: list[Shape] = []
        free = node.free
        if self._smallest and not fits(self._smallest, free):
            return taken
        for name, filed in self._by_type.items():
            for _, template in filed[: bisect_right(filed, free.get(name, 0), key=_amount_of)]:
                if fits(template.shape.request, free) and not predicate_veto(node, template):
                    taken.append(template.shape)
        return taken
