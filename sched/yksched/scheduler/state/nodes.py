"""All nodes, with the open ones kept in the order in which they are walked. Upstream: objects/node_collection.go."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Iterator, Mapping
from math import inf

from attrs import define, field

from yksched.constraints import Taint
from yksched.resources import Resource, add_to, fits, left, nonzero, release_from, take_from, total
from yksched.rules.releases import Rules
from yksched.scheduler.caches.memos import note_reserved_node_changed
from yksched.scheduler.predicates import Veto as Veto  # TEMP
from yksched.scheduler.predicates import closed_veto, node_veto, predicate_veto
from yksched.scheduler.state.asks import Ask, Shape

# WAS scheduler.state.node_sizes
# Nodes grouped by their capacity, so that counting those that are large enough for an ask takes no walk.
#
# `NodeCollection` keeps the counts of open nodes right. The passes and the shortcuts read them for the tried counts.

DEFAULT_WEIGHTS = {"vcore": 1.0, "memory": 1.0}  # Of each type in a node's score, if the config gives none.


@define(eq=False, repr=False, getstate_setstate=False)
class NodeSize:
    """What all nodes of one capacity share."""

    capacity: Resource  # Without the types that are zero.
    zeros: tuple[str, ...]  # Those types, if they count in the score: Quirk.ZERO_CAPACITY_IS_SCORED.
    open_nodes: int = 0
    classes: list[SizeClass] = field(factory=list)  # Those that it is in.

    # What counts towards a node's score.
    weighted: tuple[tuple[str, float, float], ...] = ()  # The name, the capacity and the weight of each type.
    weighted_zeros: tuple[str, ...] = ()
    total_weight: float = 0.0

    def count_open(self, change: int) -> None:
        """A node of this size has become open (+1), or is no longer open (-1)."""
        self.open_nodes += change
        for size_class in self.classes:
            size_class.open_nodes += change

    def weigh(self, weights: Mapping[str, float]) -> None:
        """Work out what counts towards the score, from the config's weight for each type."""
        names = [name for name in self.capacity if weights.get(name)]
        self.weighted = tuple((name, float(self.capacity[name]), weights[name]) for name in names)
        self.weighted_zeros = tuple(name for name in self.zeros if weights.get(name))
        self.total_weight = 0.0
        for name in names:  # Not sum(), which rounds differently from Python 3.12 on.
            self.total_weight += weights[name]


@define(eq=False, repr=False, getstate_setstate=False)
class SizeClass:
    """The sizes that could hold some shape. A walk for that shape tries the open nodes of these sizes."""

    sizes: set[NodeSize]
    open_nodes: int
    has_all_sizes: bool


class NodeSizes:
    """Every size that a node has had in this run."""

    def __init__(self) -> None:
        self.weights: Mapping[str, float] = DEFAULT_WEIGHTS
        # True after a new size has been added. The classes that were handed out before that are out of date.
        self.has_new_size = False
        self._sizes: dict[object, NodeSize] = {}
        self._classes: dict[tuple[int, ...], SizeClass] = {}  # By the positions of their sizes.
        self._class_by_shape: dict[Shape, SizeClass] = {}

    def size_of(self, capacity: Resource, *, keep_zeros: bool) -> NodeSize:
        """The one size of all nodes with this capacity."""
        amounts = tuple(sorted(nonzero(capacity).items()))
        zeros = tuple(sorted(name for name, amount in capacity.items() if keep_zeros and amount == 0))
        if (amounts, zeros) not in self._sizes:
            size = self._sizes[amounts, zeros] = NodeSize(dict(amounts), zeros)
            size.weigh(self.weights)
            self.forget_classes()
            self.has_new_size = True
        return self._sizes[amounts, zeros]

    def set_weights(self, weights: Mapping[str, float]) -> None:
        self.weights = weights or DEFAULT_WEIGHTS
        for size in self._sizes.values():
            size.weigh(self.weights)

    def class_of(self, shape: Shape) -> SizeClass:
        size_class = self._class_by_shape.get(shape)
        if size_class is None:
            size_class = self._class_by_shape[shape] = self._class_for(shape.request)
        return size_class

    def forget_shape(self, shape: Shape) -> None:
        self._class_by_shape.pop(shape, None)

    def forget_classes(self) -> None:
        """Drop all size classes. Those that were handed out no longer follow the number of open nodes."""
        for size_class in self._classes.values():
            for size in size_class.sizes:
                size.classes.clear()
        self._classes.clear()
        self._class_by_shape.clear()
        self.has_new_size = False

    def _class_for(self, request: Resource) -> SizeClass:
        """The sizes that this request fits. Requests that fit the same sizes share one class."""
        all_sizes = list(self._sizes.values())
        positions = tuple(position for position, size in enumerate(all_sizes) if fits(request, size.capacity))
        if positions not in self._classes:
            sizes = {all_sizes[position] for position in positions}
            open_nodes = sum(size.open_nodes for size in sizes)
            self._classes[positions] = SizeClass(sizes, open_nodes, has_all_sizes=len(sizes) == len(all_sizes))
            for size in sizes:
                size.classes.append(self._classes[positions])
        return self._classes[positions]


# WAS scheduler.state.nodes
# One node, and whether it will take an ask. Upstream: objects/node.go.
#
# The passes and preemption ask a node these questions, which change nothing. Only `NodeCollection` changes a node.


@define(eq=False, repr=False, getstate_setstate=False)
class Node:
    name: str
    size: NodeSize  # Its capacity, with the weight that each type has in the score.
    free: Resource  # It can be negative, after a resize or a pod that arrived running.
    labels: Mapping[str, str]
    taints: tuple[Taint, ...]
    cordoned: bool
    score: float = 0.0  # Nodes are walked by score, the lowest first.
    pods: dict[str, Ask] = field(factory=dict)
    reservations: dict[str, Ask] = field(factory=dict)  # Several only if all of them require this node.

    @property
    def capacity(self) -> Resource:
        return self.size.capacity

    @property
    def is_open(self) -> bool:
        """It is neither cordoned nor reserved, so any ask may try it."""
        return not (self.cordoned or self.reservations)

    def occupied(self) -> Resource:
        """What other schedulers' pods hold."""
        accounted = total([self.free, *(pod.request for pod in self.pods.values())])
        capacity = dict.fromkeys(accounted, 0) | self.capacity
        return nonzero(left(capacity, accounted))

    veto = node_veto  # TEMP
    closed_to = closed_veto  # TEMP
    predicate_veto = predicate_veto  # TEMP

    def usage_score(self) -> float:
        """The weighted share of the node that is in use. Upstream: absResourceUsage in nodesorting.go.

        The floating-point operations are in YuniKorn's order, because their rounding decides ties.
        """
        size, free, used = self.size, self.free, 0.0
        for name, capacity, weight in size.weighted:
            used += (1.0 - free[name] / capacity) * weight
        for name in size.weighted_zeros:  # The types that have a weight, but a capacity of 0.
            if free.get(name, 0) < 0:
                return inf  # Upstream divides by the capacity of 0.
        if not size.total_weight:
            return 0.0
        return used / size.total_weight

    def slack(self, request: Resource) -> float:
        """For each type, the share of the free room that the request would leave, added up.

        The node with the lowest slack is reserved: Quirk.FULLEST_NODE_IS_RESERVED. Upstream: Resource.FitInScore.
        """
        slack = 0.0
        for name in self.size.capacity:  # These are sorted by name, which fixes the rounding of the sum.
            free, wanted = self.free[name], request.get(name, 0)
            if free > wanted:
                slack += float(free - wanted) / float(free)
        return slack


# WAS scheduler.state.node_collection
# All nodes, with the open ones kept in the order in which they are walked. Upstream: objects/node_collection.go.
#
# The scheduler has one `NodeCollection`. It also notes which nodes have changed, so the shortcuts look only at those.
# A node's `size` is an object that all nodes of one capacity share. It counts how many of them are open.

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
