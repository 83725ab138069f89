"""All nodes, with the open ones (not reserved, not cordoned) kept in the order in which they are walked."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Iterator, Mapping

from attrs import define, field

from yksched.constraints import Taint
from yksched.resources import Resource, add_to, fits, nonzero, release_from, take_from
from yksched.rules.quirks import Quirk, quirk
from yksched.scheduler.state.asks import Ask, Shape
from yksched.scheduler.state.nodes import Node, NodeSize

DEFAULT_WEIGHTS = {"vcore": 1.0, "memory": 1.0}

# (score, name, node). Names are unique, so nodes themselves are never compared.
Entry = tuple[float, str, Node]


@define(eq=False, getstate_setstate=False)
class NodeCollection:
    by_name: dict[str, Node] = field(factory=dict)
    open: list[Entry] = field(factory=list)
    capacity: Resource = field(factory=dict)
    binpacking: bool = False
    weights: Mapping[str, float] = DEFAULT_WEIGHTS
    version: int = 0  # Goes up whenever anything about any node changes.
    _sizes: dict[tuple[tuple[str, int], ...], NodeSize] = field(factory=dict)
    _sizes_by_shape: dict[Shape, set[NodeSize]] = field(factory=dict)
    _changed: dict[str, int] = field(factory=dict)  # The version at each node's last change, oldest first.

    @quirk(Quirk.OCCUPIED_NODE_SORTS_AS_EMPTY)
    def add(
        self,
        name: str,
        capacity: Resource,
        occupied: Resource,
        labels: Mapping[str, str],
        taints: tuple[Taint, ...],
        cordoned: bool,
    ) -> None:
        size = self._size(capacity)
        node = self.by_name[name] = Node(name, size, dict(size.capacity), labels, taints, cordoned)
        add_to(self.capacity, size.capacity)
        node.score = self._score(node)
        take_from(node.free, occupied)
        self._enter(node)

    def remove(self, node: Node) -> None:
        self._leave(node)
        del self.by_name[node.name], self._changed[node.name]
        release_from(self.capacity, node.capacity)
        self.version += 1

    def resize(self, node: Node, capacity: Resource) -> None:
        size = self._size(capacity)
        if size is node.size:
            return
        self._leave(node)
        add_to(node.free, size.capacity)
        take_from(node.free, node.capacity)
        add_to(self.capacity, size.capacity)
        release_from(self.capacity, node.capacity)
        node.size = size
        node.score = self._score(node)
        self._enter(node)

    def cordon(self, node: Node, cordoned: bool) -> None:
        if node.cordoned != cordoned:
            self._leave(node)
            node.cordoned = cordoned
            node.score = self._score(node)
            self._enter(node)

    def charge(self, node: Node, ask: Ask) -> None:
        node.pods[ask.name] = ask
        take_from(node.free, ask.template.shape.request)
        self.rescore(node)

    def discharge(self, node: Node, ask: Ask) -> None:
        del node.pods[ask.name]
        add_to(node.free, ask.template.shape.request)
        self.rescore(node)

    def reserve(self, node: Node, ask: Ask) -> None:
        self._leave(node)
        node.reservations[ask.name] = ask
        self._enter(node)

    def unreserve(self, node: Node, ask: Ask) -> None:
        del node.reservations[ask.name]
        self._enter(node)

    def rescore(self, node: Node) -> None:
        score = self._score(node)
        if not (node.cordoned or node.reservations):
            entries = self.open
            del entries[0 if entries[0][2] is node else bisect_left(entries, (node.score, node.name))]
            insort(entries, (score, node.name, node))
        node.score = score
        self._note_change(node)

    def set_policy(self, policy: str, weights: Mapping[str, float]) -> None:
        self.binpacking = policy == "binpacking"
        self.weights = weights or DEFAULT_WEIGHTS
        for size in self._sizes.values():
            self._weigh(size)
        for node in self.by_name.values():
            node.score = self._score(node)
            self._note_change(node)
        self.sort_afresh()

    def sort_afresh(self) -> None:
        self.open = sorted((node.score, node.name, node) for node in self.by_name.values() if node.is_open)

    def forget(self) -> None:
        self._sizes_by_shape.clear()

    def sizes_for(self, shape: Shape) -> set[NodeSize]:
        """The sizes whose capacity could hold this shape."""
        if (sizes := self._sizes_by_shape.get(shape)) is None:
            sizes = {size for size in self._sizes.values() if fits(shape.request, size.capacity)}
            self._sizes_by_shape[shape] = sizes
        return sizes

    def count_large_enough(self, shape: Shape, first: int) -> int:
        """How many of the `first` open nodes could hold this shape, were they empty."""
        sizes = self.sizes_for(shape)
        if len(sizes) == len(self._sizes):
            return first
        if first == len(self.open):
            return sum(size.open_nodes for size in sizes)
        return sum(node.size in sizes for _, _, node in self.open[:first])

    def first_to_take(self, ask: Ask, start: int = 0) -> int:
        """The index of the first open node with no veto, or the number of open nodes if there is none."""
        for index in range(start, len(self.open)):
            if not self.open[index][2].veto(ask):
                return index
        return len(self.open)

    def node_to_reserve(self, shape: Shape) -> Node | None:
        """Of the nodes that a failed walk tries, the first with the lowest slack."""
        sizes = self.sizes_for(shape)
        tried = [node for _, _, node in self.open if node.size in sizes]
        return min(tried, key=lambda node: node.slack(shape.request), default=None)

    def changed_since(self, version: int) -> Iterator[Node]:
        for name, changed in reversed(self._changed.items()):
            if changed <= version:
                return
            yield self.by_name[name]

    def _score(self, node: Node) -> float:
        return 1.0 - node.usage_score() if self.binpacking else node.usage_score()

    def _size(self, capacity: Resource) -> NodeSize:
        key = tuple(sorted(nonzero(capacity).items()))
        if key not in self._sizes:
            self._sizes[key] = NodeSize(dict(key))
            self._weigh(self._sizes[key])
            self._sizes_by_shape.clear()
        return self._sizes[key]

    def _weigh(self, size: NodeSize) -> None:
        weights = self.weights
        size.weighted = tuple(
            (name, float(amount), weights[name]) for name, amount in size.capacity.items() if weights.get(name)
        )
        size.weight = 0.0
        for _, _, weight in size.weighted:  # Not sum(), which rounds differently from Python 3.12 on.
            size.weight += weight

    def _leave(self, node: Node) -> None:
        if node.is_open:
            del self.open[bisect_left(self.open, (node.score, node.name))]
            node.size.open_nodes -= 1

    def _enter(self, node: Node) -> None:
        if node.is_open:
            insort(self.open, (node.score, node.name, node))
            node.size.open_nodes += 1
        self._note_change(node)

    def _note_change(self, node: Node) -> None:
        self.version += 1
        node.refuses_holder = False
        self._changed.pop(node.name, None)
        self._changed[node.name] = self.version
