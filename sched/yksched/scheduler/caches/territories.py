"""What is known of the shapes that may use the same nodes: which fit on no open node, and which can reserve none.

Each node that changes is looked at once for all of those shapes. `full-backlog`, `pools` and `gpus` gain.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from typing import Final

from yksched.constraints import Constraints
from yksched.resources import Resource, common_part, fits
from yksched.scheduler.predicates import constraint_veto, predicate_veto
from yksched.scheduler.state.asks import PodTemplate, Shape
from yksched.scheduler.state.nodes import Node, NodeCollection, SizeClass

# The index of blocked shapes starts again from nothing if it costs more than the walks that it saves.
_MOST_TAKERS: Final = 40
_LEAST_TESTS_BEFORE_RESTART: Final = 150  # Tests of changed nodes. Ten more are allowed for each open node.
_MOST_NODES_TO_COMPARE: Final = 2  # If more open at once, it is cheaper to find the rivals again.

# A node's slack for some shape, its `room_changed_at` for which that holds, and the node.
Rival = tuple[float, int, Node]


class Territory:
    """The nodes of a size class that some constraints allow. Call `update` before reading it.

    A template's `own` territory also leaves out the nodes that refuse it because of their other pods.
    A shape is `blocked` while no open node here has room for it. It is `diverted` while an open node outside has a
    lower slack than all inside, so that its asks reserve none: Quirk.ONE_NODE_IS_ASKED_TO_RESERVE.
    """

    def __init__(
        self, nodes: NodeCollection, size_class: SizeClass, constraints: Constraints, own: PodTemplate | None = None
    ) -> None:
        self._nodes = nodes
        self.size_class = size_class
        self._constraints = constraints
        self._own = own
        self._is_inside: dict[Node, bool] = {}
        self.version = -1  # Of the nodes, at the last update.
        self.open: dict[Node, None] = {}

        self.blocked: set[Shape] = set()
        self.unblockings = 0  # It goes up whenever a shape may have left that set.
        self.index = _ShapeIndex()  # The shapes that have been blocked.
        self._takers: dict[Node, list[Shape]] = {}  # The open nodes that have room for any of those.

        self.diverted: set[Shape] = set()
        self.undivertings = 0  # The same for this one.
        self._rivals: dict[Shape, list[Rival]] = {}  # The nodes that divert each. Only the last is watched.
        self._watchers: dict[Node, list[Shape]] = {}

    def update(self) -> None:
        nodes = self._nodes
        if self.version == nodes.version:
            return
        changed = nodes.changed_since(self.version)
        self.version = nodes.version
        entered = []
        for node in changed:
            if node.is_open and self.contains(node):
                self.open[node] = None
                entered.append(node)
            elif node in self.open:
                del self.open[node]
        if self._takers or (entered and self.index.shapes):
            self._update_blocked(changed, entered)
        if self.diverted:
            self._update_diverted(changed, entered)

    def forget_node(self, node: Node) -> None:
        """It has been removed or tainted."""
        self._is_inside.pop(node, None)
        self.open.pop(node, None)
        if node in self._takers:
            self._update_blocked([node], [])
        self._update_diverted([node], [])

    def blocks(self, shape: Shape) -> bool:
        if shape in self.blocked:
            return True
        if shape in self.index.shapes:
            return False
        if not self.blocked or self.index.next_smaller(shape) not in self.blocked:
            request = shape.request
            for node in self.open:
                if fits(request, node.free):
                    return False
        self.block(shape)
        return True

    def block(self, shape: Shape) -> None:
        self.blocked.add(shape)
        self.index.add(shape, self._nodes.capacity)

    def first_taker(self, shape: Shape) -> int:
        """For a shape of the index: the place of its first taker among all open nodes, or their number."""
        if shape in self.blocked:
            return len(self._nodes.open)
        first = min([(node.score, node.name) for node, shapes in self._takers.items() if shape in shapes])
        return bisect_left(self._nodes.open, first)

    def divert(self, shape: Shape, rivals: list[Rival]) -> None:
        """The `rivals` are in the order of their slack. The last is likely to stay open the longest."""
        while rivals and not _is_current(rivals[-1]):
            rivals.pop()
        if rivals:
            self.diverted.add(shape)
            self._rivals[shape] = rivals
            self._watchers.setdefault(rivals[-1][2], []).append(shape)
        else:
            self.diverted.remove(shape)
            del self._rivals[shape]
            self.undivertings += 1

    def contains(self, node: Node) -> bool:
        if node.size not in self.size_class.sizes:
            return False
        if self._own is not None:
            return not predicate_veto(node, self._own)
        is_inside = self._is_inside.get(node)
        if is_inside is None:
            veto = constraint_veto(self._constraints, node.name, node.labels, node.taints)
            is_inside = self._is_inside[node] = veto is None
        return is_inside

    def _update_blocked(self, changed: list[Node], entered: list[Node]) -> None:
        takers, has_changed = self._takers, False
        if takers:
            for node in changed:
                if node in takers:
                    self.blocked.update(takers.pop(node))  # Those that still have a taker are removed again below.
                    has_changed = True
        for node in entered:
            shapes = self.index.with_room_on(node)
            if shapes:
                takers[node] = shapes
                has_changed = True
                self.unblockings += 1
        # Shapes that no pod has any longer go only at a restart.
        if len(takers) > _MOST_TAKERS or self.index.tests > _LEAST_TESTS_BEFORE_RESTART + 10 * len(self.open):
            self.blocked, self.index, self._takers = set(), _ShapeIndex(), {}
            self.unblockings += 1
        elif has_changed:
            for shapes in takers.values():
                self.blocked.difference_update(shapes)

    def _update_diverted(self, changed: list[Node], entered: list[Node]) -> None:
        if len(entered) > _MOST_NODES_TO_COMPARE:
            self.diverted, self._rivals, self._watchers = set(), {}, {}
            self.undivertings += 1
            return
        for node in changed:
            for shape in self._watchers.pop(node, ()):
                rivals = self._rivals.get(shape)
                if rivals and rivals[-1][2] is node:
                    self.divert(shape, rivals)
        for node in entered:
            for shape, rivals in list(self._rivals.items()):
                slack = node.slack(shape.request)
                if slack <= rivals[-1][0]:
                    self.divert(shape, [rival for rival in rivals if rival[0] < slack])


def _is_current(rival: Rival) -> bool:
    """The node is open, and has the room that it was ranked by."""
    _, room_changed_at, node = rival
    return node.is_open and node.room_changed_at == room_changed_at


class _Family:
    """Shapes that differ only in memory, the smallest first."""

    __slots__ = ("memories", "rest", "shapes")

    def __init__(self, rest: Resource) -> None:
        self.rest = rest  # What each asks for besides memory.
        self.memories: list[int] = []
        self.shapes: list[Shape] = []

    def count_within(self, amounts: Resource) -> int:
        """How many of the shapes ask for no more memory than that."""
        return bisect_right(self.memories, max(0, amounts.get("memory", 0)))


class _ShapeIndex:
    """Each family of shapes is filed under one type, sorted by its amount. So a node with little room tests few."""

    def __init__(self) -> None:
        self.shapes: set[Shape] = set()
        self.tests = 0
        self._families: dict[object, _Family] = {}  # By the items of their `rest`.
        self._by_type: dict[str, tuple[list[int], list[_Family]]] = {}
        self._smallest: Resource | None = None  # A node without room for this takes none of the shapes.
        self._refused: dict[Node, tuple[int, int]] = {}  # A node's `room_changed_at`, and how many shapes it refused.

    def add(self, shape: Shape, capacity: Resource) -> None:
        request = shape.request
        self.shapes.add(shape)
        self._smallest = common_part(request, self._smallest)
        rest = _besides_memory(request)
        family = self._families.get(rest)
        if family is None:
            family = self._families[rest] = _Family(dict(rest))
            self._file(family, capacity)
        place = family.count_within(request)
        family.memories.insert(place, request.get("memory", 0))
        family.shapes.insert(place, shape)

    def next_smaller(self, shape: Shape) -> Shape | None:
        """The largest of its family that asks for no more."""
        family = self._families.get(_besides_memory(shape.request))
        if family is None:
            return None
        count = family.count_within(shape.request)
        return family.shapes[count - 1] if count else None

    def with_room_on(self, node: Node) -> list[Shape]:
        free = node.free
        room_changed_at, refused = self._refused.get(node, (-1, 0))
        if room_changed_at != node.room_changed_at:
            self.tests += 1
        elif refused == len(self.shapes):  # It has only been reserved since.
            return []
        found: list[Shape] = []
        if self._smallest is not None and fits(self._smallest, free):
            memory = max(0, free.get("memory", 0))
            for name, (amounts, families) in self._by_type.items():
                for family in families[: bisect_right(amounts, max(0, free.get(name, 0)))]:
                    if family.memories[0] <= memory and fits(family.rest, free):
                        found += family.shapes[: family.count_within(free)]
        if not found:
            self._refused[node] = node.room_changed_at, len(self.shapes)
        return found

    def _file(self, family: _Family, capacity: Resource) -> None:
        scarcest, its_amount, largest_share = "", 0, -1.0
        for name, amount in family.rest.items():
            share = amount / capacity.get(name, 1)
            if share > largest_share:
                scarcest, its_amount, largest_share = name, amount, share
        amounts, families = self._by_type.setdefault(scarcest, ([], []))
        place = bisect_left(amounts, its_amount)
        amounts.insert(place, its_amount)
        families.insert(place, family)


def _besides_memory(request: Resource) -> tuple[tuple[str, int], ...]:
    return tuple([(name, amount) for name, amount in request.items() if name != "memory"])
