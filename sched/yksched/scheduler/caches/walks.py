"""Walking the nodes without asking again those that have refused a shape and have not changed since.

Answers are cached by shape, and hold until `nodes.changed_since` names the node. Nothing is cached for a pod that
`depends_on_pods`. `full-backlog` gains.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right, insort
from itertools import takewhile
from operator import itemgetter
from typing import Final, NamedTuple

from yksched.resources import Resource, common_part, fits
from yksched.scheduler.predicates import first_to_take, node_veto, predicate_veto
from yksched.scheduler.state.asks import Ask, PodTemplate, Shape
from yksched.scheduler.state.nodes import Node, NodeCollection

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
        self._by_slack: dict[Shape, list[Node]] = {}  # The best node to reserve is the last.
        self._by_slack_version = 0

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

    def node_to_reserve(self, shape: Shape) -> Node | None:
        """Of the open nodes that are large enough, the first with the lowest slack."""
        nodes = self.nodes
        if self._by_slack_version != nodes.unreserved_version or not self.is_on:
            self._by_slack_version = nodes.unreserved_version
            self._by_slack.clear()
        if shape not in self._by_slack:
            self._by_slack[shape] = nodes.sorted_by_slack(shape)[::-1]
        ranking = self._by_slack[shape]
        while ranking and not ranking[-1].is_open:  # It has been reserved since.
            ranking.pop()
        return ranking[-1] if ranking else None

    def nodes_to_reserve(self, shape: Shape) -> set[Node]:
        """All that share the lowest slack. A user's order of nodes chooses among them."""
        first = self.node_to_reserve(shape)
        if first is None:
            return set()
        lowest = first.slack(shape.request)
        still_open = (node for node in reversed(self._by_slack[shape]) if node.is_open)
        return set(takewhile(lambda node: node.slack(shape.request) == lowest, still_open))

    def forget_shape(self, shape: Shape) -> None:
        self._bookmarks.pop(shape, None)

    def _resume(self, ask: Ask) -> int:
        """Where the walk must start: at the bookmark, or at a node before it that has changed and now has room."""
        nodes = self.nodes
        bookmark = self._bookmarks.pop(ask.template.shape)
        place = bookmark.score, bookmark.name
        for node in nodes.changed_since(bookmark.version):
            if node.is_open and (node.score, node.name) < place and not node_veto(node, ask):
                place = node.score, node.name
        return bisect_left(nodes.open, place)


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
