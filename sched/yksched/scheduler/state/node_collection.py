"""All nodes, with the open ones kept in the order in which they are walked. Upstream: objects/node_collection.go.

The scheduler has one `NodeCollection`. It also notes which nodes have changed, so the shortcuts look only at those.
A node's `size` is an object that all nodes of one capacity share. It counts how many of them are open.
"""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Iterator, Mapping

from attrs import define, field

from yksched.constraints import Taint
from yksched.resources import Resource, add_to, nonzero, release_from, take_from
from yksched.rules import Rules
from yksched.scheduler.shortcuts.memos import note_reserved_node_changed
from yksched.scheduler.state.asks import Ask, Shape
from yksched.scheduler.state.node_sizes import NodeSize, NodeSizes
from yksched.scheduler.state.nodes import Node

# A node's score, its name, and the node. Names are unique, so sorting never compares two nodes.
Entry = tuple[float, str, Node]


@define(eq=False, repr=False, getstate_setstate=False)
class NodeCollection:
    """Every change to a node goes through here. A node is open if it is neither reserved nor cordoned."""

    rules: Rules
    by_name: dict[str, Node] = field(factory=dict)
    open: list[Entry] = field(factory=list)
    capacity: Resource = field(factory=dict)  # The sum for all nodes.
    binpacking: bool = False  # The fullest node is walked first. Otherwise the emptiest is.
    sizes: NodeSizes = field(factory=NodeSizes)
    version: int = 0  # It goes up whenever anything about any node changes.
    unreserved_version: int = 0  # The version at the last change to a node that had no reservation afterwards.
    _changed_at: dict[Node, int] = field(factory=dict)  # The version at each node's last change, the oldest first.

    def add(
        self,
        name: str,
        capacity: Resource,
        occupied: Resource,
        labels: Mapping[str, str],
        taints: tuple[Taint, ...],
        cordoned: bool,
    ) -> None:
        """Add a node. `occupied` is what other schedulers' pods hold on it.

        In most releases, the node's first score leaves those pods out: Quirk.OCCUPIED_NODE_SORTS_AS_EMPTY.
        """
        size = self._size_of(capacity)
        node = self.by_name[name] = Node(name, size, dict(size.capacity), labels, taints, cordoned)
        add_to(self.capacity, size.capacity)
        node.score = self._score(node)
        take_from(node.free, occupied)
        if self.rules.occupied_counts_at_once:
            node.score = self._score(node)
        self._enter_order(node)

    def remove(self, node: Node) -> None:
        self._leave_order(node)
        node.cordoned = True  # Whoever still remembers the node must not take it for an open one.
        del self.by_name[node.name], self._changed_at[node]
        release_from(self.capacity, node.capacity)
        self.version += 1

    def resize(self, node: Node, capacity: Resource) -> None:
        """The node's free room changes by as much as its capacity does. Its pods stay, even if they no longer fit."""
        if nonzero(capacity) == node.capacity:
            return
        size = self._size_of(capacity)
        self._leave_order(node)
        add_to(node.free, size.capacity)
        take_from(node.free, node.capacity)
        add_to(self.capacity, size.capacity)
        release_from(self.capacity, node.capacity)
        node.size = size
        node.score = self._score(node)
        self._enter_order(node)

    def cordon(self, node: Node, cordoned: bool) -> None:
        if node.cordoned == cordoned:
            return
        self._leave_order(node)
        node.cordoned = cordoned
        node.score = self._score(node)
        self._enter_order(node)

    def charge(self, node: Node, ask: Ask) -> None:
        """The pod takes its room on the node."""
        node.pods[ask.name] = ask
        take_from(node.free, ask.template.shape.request)
        self.rescore(node)

    def discharge(self, node: Node, ask: Ask) -> None:
        """The pod gives its room on the node back."""
        del node.pods[ask.name]
        add_to(node.free, ask.template.shape.request)
        self.rescore(node)

    def reserve(self, node: Node, ask: Ask) -> None:
        self._leave_order(node)
        node.reservations[ask.name] = ask
        self._enter_order(node)

    def unreserve(self, node: Node, ask: Ask) -> None:
        del node.reservations[ask.name]
        self._enter_order(node)

    def rescore(self, node: Node) -> None:
        """Store the node's score again, and move the node to its new place."""
        score = self._score(node)
        if not (node.cordoned or node.reservations):
            entries = self.open
            del entries[0 if entries[0][2] is node else bisect_left(entries, (node.score, node.name))]
            insort(entries, (score, node.name, node))
        node.score = score
        self._note_change(node)

    def set_policy(self, policy: str, weights: Mapping[str, float]) -> None:
        """Take a config's policy for the order of nodes, and its weight for each type in a node's score."""
        self.binpacking = policy == "binpacking"
        self.sizes.set_weights(weights)
        for node in self.by_name.values():
            node.score = self._score(node)
            self._note_change(node)
        self.sort_afresh()

    def sort_afresh(self) -> None:
        self.open = sorted((node.score, node.name, node) for node in self.by_name.values() if node.is_open)

    def sizes_for(self, shape: Shape) -> set[NodeSize]:
        """The sizes whose capacity could hold this shape."""
        return self.sizes.class_of(shape).sizes

    def count_large_enough(self, shape: Shape, first: int) -> int:
        """How many of the `first` open nodes could hold this shape, if they were empty."""
        size_class = self.sizes.class_of(shape)
        if size_class.has_all_sizes:
            return first
        if first == len(self.open):
            return size_class.open_nodes
        return sum(node.size in size_class.sizes for _, _, node in self.open[:first])

    def first_to_take(self, ask: Ask, start: int = 0) -> int:
        """The index of the first open node with no veto, or the number of open nodes if there is none."""
        entries = self.open
        count = len(entries)
        while start < count and entries[start][2].veto(ask):
            start += 1
        return start

    def sorted_by_slack(self, shape: Shape) -> list[Node]:
        """The nodes that a failed walk tries, the lowest slack first. Nodes with equal slack keep the walk's order."""
        sizes, request = self.sizes_for(shape), shape.request
        tried = [node for _, _, node in self.open if node.size in sizes]
        return sorted(tried, key=lambda node: node.slack(request))

    def changed_since(self, version: int) -> Iterator[Node]:
        """The nodes that have changed after this version, the latest first. Removed nodes are not among them."""
        for node, changed_at in reversed(self._changed_at.items()):
            if changed_at <= version:
                return
            yield node

    def _size_of(self, capacity: Resource) -> NodeSize:
        return self.sizes.size_of(capacity, keep_zeros=self.rules.zero_capacity_is_scored)

    def _score(self, node: Node) -> float:
        if self.binpacking:
            return 1.0 - node.usage_score()
        return node.usage_score()

    def _leave_order(self, node: Node) -> None:
        if node.is_open:
            del self.open[bisect_left(self.open, (node.score, node.name))]
            node.size.count_open(-1)

    def _enter_order(self, node: Node) -> None:
        if node.is_open:
            insort(self.open, (node.score, node.name, node))
            node.size.count_open(+1)
        self._note_change(node)

    def _note_change(self, node: Node) -> None:
        """Raise the versions. If the node is reserved, tell the memos of its holders."""
        self.version += 1
        self._changed_at.pop(node, None)
        self._changed_at[node] = self.version
        if node.reservations:
            for holder in node.reservations.values():
                note_reserved_node_changed(holder, node)
        else:
            self.unreserved_version = self.version
