"""The shapes that no open node took. Each node that changes is tested against them once, so no walk is repeated.

`NodeWalker` adds a shape after a walk that failed. The quick passes read `refused_shapes`, to skip such walks.
`nodes.open` lists the open nodes in the order of a walk, each as (score, name, node).
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right, insort
from operator import itemgetter

from yksched.resources import Resource, common_part, fits
from yksched.scheduler.state.asks import PodTemplate, Shape
from yksched.scheduler.state.nodes import Node, NodeCollection

# The watch starts again from nothing if it costs more than the walks that it saves.
_MOST_TAKERS = 40  # Nodes that take a watched shape.
_LEAST_TESTS_BEFORE_RESTART = 150  # Tests of changed nodes. Ten more are allowed for each open node.

_amount_of = itemgetter(0)


class ShapeWatch:
    """Knows for each watched shape which open nodes take it, if any. Such a node is a taker."""

    def __init__(self, nodes: NodeCollection) -> None:
        self._nodes = nodes
        self._version = nodes.version  # All changes up to this version have been tested.
        self._start_again()

    def _start_again(self) -> None:
        self.shapes: set[Shape] = set()  # All that are watched.
        self._refused: set[Shape] = set()  # Those that have no taker.
        # Each shape is filed under one type, sorted by its amount. So a node with little room tests few shapes.
        self._by_type: dict[str, list[tuple[int, PodTemplate]]] = {}
        self._smallest: Resource | None = None  # A node without room for this takes none of the shapes.
        self._takers: dict[Node, list[Shape]] = {}  # The open nodes that take any watched shape, with those shapes.
        self._tests = 0

    def add(self, template: PodTemplate) -> None:
        """Watch a shape that every open node refuses now."""
        self.refused_shapes().add(template.shape)
        self.shapes.add(template.shape)
        request, capacity = template.shape.request, self._nodes.capacity
        # `common_part` keeps the types that both name, each at the smaller of its two amounts.
        self._smallest = common_part(request, self._smallest)
        scarcest = max(request, key=lambda name: request[name] / capacity.get(name, 1))
        insort(self._by_type.setdefault(scarcest, []), (request[scarcest], template), key=_amount_of)

    def refused_shapes(self) -> set[Shape]:
        """The watched shapes that every open node refuses now. The set is good until a node changes."""
        if self._version != self._nodes.version:
            if self.shapes:
                self._test_changed_nodes()
            self._version = self._nodes.version
        return self._refused

    def first_to_take(self, shape: Shape) -> int | None:
        """The index of the first open node that takes the shape, or the number of open nodes if none does.

        None if the shape is no longer watched.
        """
        if shape in self.refused_shapes():
            return len(self._nodes.open)
        if shape not in self.shapes:
            return None
        first = min([(node.score, node.name) for node, shapes in self._takers.items() if shape in shapes])
        return bisect_left(self._nodes.open, first)

    def _test_changed_nodes(self) -> None:
        """Bring the takers and the refused shapes up to date, by testing the nodes that have changed."""
        takers = self._takers
        if takers:
            self._refused.update(*takers.values())  # Those that still have a taker are removed again below.
            takers = self._takers = {node: shapes for node, shapes in takers.items() if node.is_open}
        for node in self._nodes.changed_since(self._version):
            if node.cordoned or node.reservations:
                continue
            self._tests += 1
            takers[node] = self._shapes_taken_by(node)
            if not takers[node]:
                del takers[node]
        if takers:
            self._refused.difference_update(*takers.values())
        # Shapes that no pod has any longer go only when the watch starts again.
        if len(takers) > _MOST_TAKERS or self._tests > _LEAST_TESTS_BEFORE_RESTART + 10 * len(self._nodes.open):
            self._start_again()

    def _shapes_taken_by(self, node: Node) -> list[Shape]:
        """The watched shapes that this open node has room for, and that its predicates allow."""
        taken: list[Shape] = []
        free = node.free
        if self._smallest and not fits(self._smallest, free):
            return taken
        for name, filed in self._by_type.items():
            for _, template in filed[: bisect_right(filed, free.get(name, 0), key=_amount_of)]:
                if fits(template.shape.request, free) and not node.predicate_veto(template):
                    taken.append(template.shape)
        return taken
