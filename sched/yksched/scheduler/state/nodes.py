"""The nodes, with the open ones kept in the order of a walk. Upstream: objects/node.go and node_collection.go."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Final

from yksched.constraints import Taint
from yksched.resources import Resource, add_to, fits, left, nonzero, release_from, take_from, total
from yksched.rules.releases import Rules
from yksched.scheduler.ordering import NODE_POLICIES, NodePolicy, emptiest_first, fullest_first
from yksched.scheduler.state.asks import Ask, PodTemplate, Shape
from yksched.sharing import Copyable

if TYPE_CHECKING:
    from yksched.scheduler.caches.invalidation import Caches

_DEFAULT_WEIGHTS: Final = {"vcore": 1.0, "memory": 1.0}
_LOGGED_CHANGES: Final = 1000  # To find older ones, every node is looked at.


class Node(Copyable):
    __slots__ = (
        "changed_at", "cordoned", "free", "is_open", "labels", "name", "pods", "reservations", "room_changed_at",
        "score", "size", "taints",
    )  # fmt: skip

    def __init__(
        self,
        name: str,
        size: NodeSize,
        free: Resource,
        labels: Mapping[str, str],
        taints: tuple[Taint, ...],
        cordoned: bool,
    ) -> None:
        self.name = name
        self.size = size
        self.free = free  # It can be negative, after a resize or a pod that arrived running.
        self.labels = labels
        self.taints = taints
        self.cordoned = cordoned
        self.score = 0.0
        self.is_open = not cordoned  # It is neither cordoned nor reserved, so any ask may try it.
        self.changed_at = 0  # The version of all nodes at its last change.
        self.room_changed_at = 0  # The same, but a reservation that begins or ends does not count.
        self.pods: dict[str, Ask] = {}
        self.reservations: dict[str, Ask] = {}  # Several only if all of them require this node.

    @property
    def capacity(self) -> Resource:
        return self.size.capacity

    def occupied(self) -> Resource:
        """What other schedulers' pods hold."""
        accounted = total([self.free, *(pod.request for pod in self.pods.values())])
        capacity = dict.fromkeys(accounted, 0) | self.capacity
        return nonzero(left(capacity, accounted))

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


# A node with its score, or a policy's `Rank`, and its name. Names are unique, so sorting never compares two nodes.
Entry = tuple[Any, str, Node]


class NodeCollection(Copyable):
    """All nodes. Every change to a node goes through here."""

    __slots__ = ("_caches", "_log", "_rules", "_score", "by_name", "capacity", "open", "sizes", "version")

    def __init__(self, rules: Rules, caches: Caches) -> None:
        self._rules = rules
        self._caches = caches
        self._score: NodePolicy = emptiest_first
        self.by_name: dict[str, Node] = {}
        self.open: list[Entry] = []
        self.capacity: Resource = {}
        self.sizes = NodeSizes()
        self.version = 0  # It goes up whenever anything about any node changes.
        self._log: list[Node] = []  # The node of each of the latest versions.

    @property
    def binpacking(self) -> bool:
        return self._score is fullest_first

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
        if self._rules.occupied_counts_at_once:
            node.score = self._score(node)
        self._enter_order(node)
        self._note_change(node)

    def remove(self, node: Node) -> None:
        self._leave_order(node)
        node.cordoned, node.is_open = True, False  # A cache that still holds the node must not take it for an open one.
        del self.by_name[node.name]
        release_from(self.capacity, node.capacity)
        self._note_change(node)
        node.changed_at = 0  # So it is not among the changed ones.
        self._caches.walks.forget_node(node)

    def resize(self, node: Node, capacity: Resource) -> None:
        """The node's pods stay, even if they no longer fit."""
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
        self._note_change(node)

    def cordon(self, node: Node, cordoned: bool) -> None:
        if node.cordoned == cordoned:
            return
        self._leave_order(node)
        node.cordoned = cordoned
        node.score = self._score(node)
        self._enter_order(node)
        self._note_change(node)

    def taint(self, node: Node, taints: tuple[Taint, ...]) -> None:
        """Give the node these taints in place of its own."""
        node.taints = taints
        self._caches.walks.forget_node(node)
        self.rescore(node)

    def charge(self, node: Node, ask: Ask) -> None:
        node.pods[ask.name] = ask
        take_from(node.free, ask.template.shape.request)
        self.rescore(node)

    def refund(self, node: Node, ask: Ask) -> None:
        del node.pods[ask.name]
        add_to(node.free, ask.template.shape.request)
        self.rescore(node)

    def count_pod(self, node: Node, template: PodTemplate, change: int) -> None:
        """A pod that `depends_on_pods` has started on the node (+1) or has left it (-1)."""
        template.per_node[node.name] = template.per_node.get(node.name, 0) + change
        self._note_change(node)

    def reserve(self, node: Node, ask: Ask) -> None:
        self._leave_order(node)
        node.reservations[ask.name] = ask
        self._enter_order(node)
        self._note_change(node, of_room=False)

    def unreserve(self, node: Node, ask: Ask) -> None:
        del node.reservations[ask.name]
        self._enter_order(node)
        self._note_change(node, of_room=False)

    def rescore(self, node: Node) -> None:
        """Store the node's score again, and move the node to its new place."""
        score = self._score(node)
        if node.is_open:
            entries = self.open
            del entries[0 if entries[0][2] is node else bisect_left(entries, (node.score, node.name))]
            entry: Any = score, node.name, node
            if entries and entry > entries[-1]:  # Usual among equal nodes, and it saves a search.
                entries.append(entry)
            else:
                insort(entries, entry)
        node.score = score
        self._note_change(node)

    def set_policy(self, policy: str, weights: Mapping[str, float]) -> None:
        """Take a config's nodesortpolicy: its type, and its weight for each resource. Either may be empty."""
        self._score = NODE_POLICIES[policy or "fair"]
        self.sizes.set_weights(weights or _DEFAULT_WEIGHTS)
        for node in self.by_name.values():
            node.score = self._score(node)
            self._note_change(node)
        self.sort_afresh()

    def sort_afresh(self) -> None:
        self.open = sorted((node.score, node.name, node) for node in self.by_name.values() if node.is_open)

    def clear(self) -> None:
        self.by_name.clear()
        self.open.clear()
        self._log.clear()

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
        return len([entry for entry in self.open[:first] if entry[2].size in size_class.sizes])

    def sorted_by_slack(self, shape: Shape) -> list[Node]:
        """The nodes that a failed walk tries, the lowest slack first. Nodes with equal slack keep the walk's order."""
        sizes, request = self.sizes_for(shape), shape.request
        tried = [node for _, _, node in self.open if node.size in sizes]
        return sorted(tried, key=lambda node: node.slack(request))

    def changed_since(self, version: int) -> list[Node]:
        """The nodes that have changed after this version. Removed nodes are not among them."""
        count, log = self.version - version, self._log
        if count > len(log) or count > len(self.by_name):
            return [node for node in self.by_name.values() if node.changed_at > version]
        changed = []
        for node in log[len(log) - count :]:
            version += 1
            if node.changed_at == version:
                changed.append(node)
        return changed

    def _size_of(self, capacity: Resource) -> NodeSize:
        return self.sizes.size_of(capacity, keep_zeros=self._rules.zero_capacity_is_scored)

    def _leave_order(self, node: Node) -> None:
        if node.is_open:
            del self.open[bisect_left(self.open, (node.score, node.name))]
            node.size.count_open(-1)

    def _enter_order(self, node: Node) -> None:
        node.is_open = not (node.cordoned or node.reservations)
        if node.is_open:
            insort(self.open, (node.score, node.name, node))
            node.size.count_open(+1)

    def _note_change(self, node: Node, of_room: bool = True) -> None:
        node.changed_at = self.version = self.version + 1
        self._log.append(node)
        if of_room:
            node.room_changed_at = self.version
        if len(self._log) > 2 * _LOGGED_CHANGES:
            del self._log[:-_LOGGED_CHANGES]
        if node.reservations:
            self._caches.reserved_node_changed(node)


class NodeSize(Copyable):
    """What all nodes of one capacity share."""

    __slots__ = ("capacity", "classes", "open_nodes", "total_weight", "weighted", "weighted_zeros", "zeros")

    def __init__(self, capacity: Resource, zeros: tuple[str, ...]) -> None:
        self.capacity = capacity  # Without the types that are zero.
        self.zeros = zeros  # Those types, if they count in the score: Quirk.ZERO_CAPACITY_IS_SCORED.
        self.open_nodes = 0
        self.classes: list[SizeClass] = []

        # What counts towards a node's score.
        self.weighted: tuple[tuple[str, float, float], ...] = ()  # The name, capacity and weight of each type.
        self.weighted_zeros: tuple[str, ...] = ()
        self.total_weight = 0.0

    def count_open(self, change: int) -> None:
        self.open_nodes += change
        for size_class in self.classes:
            size_class.open_nodes += change

    def weigh(self, weights: Mapping[str, float]) -> None:
        names = [name for name in self.capacity if weights.get(name)]
        self.weighted = tuple((name, float(self.capacity[name]), weights[name]) for name in names)
        self.weighted_zeros = tuple(name for name in self.zeros if weights.get(name))
        self.total_weight = 0.0
        for name in names:  # Not sum(), which rounds differently from Python 3.12 on.
            self.total_weight += weights[name]


class SizeClass(Copyable):
    """The sizes that could hold some shape. A failed walk for that shape counts their open nodes as tried."""

    __slots__ = ("has_all_sizes", "open_nodes", "sizes")

    def __init__(self, sizes: set[NodeSize], has_all_sizes: bool) -> None:
        self.sizes = sizes
        self.has_all_sizes = has_all_sizes
        self.open_nodes = sum(size.open_nodes for size in sizes)


class NodeSizes(Copyable):
    """Every size that a node has had in this run. With it, counting the nodes that are large enough takes no walk."""

    def __init__(self) -> None:
        self.has_new_size = False  # If so, the classes that were handed out earlier are out of date.
        self._weights: Mapping[str, float] = _DEFAULT_WEIGHTS
        self._sizes: dict[object, NodeSize] = {}
        self._classes: dict[tuple[int, ...], SizeClass] = {}  # By the positions of their sizes.
        self._class_by_shape: dict[Shape, SizeClass] = {}

    def size_of(self, capacity: Resource, *, keep_zeros: bool) -> NodeSize:
        amounts = tuple(sorted(nonzero(capacity).items()))
        zeros = tuple(sorted(name for name, amount in capacity.items() if keep_zeros and amount == 0))
        if (amounts, zeros) not in self._sizes:
            size = self._sizes[amounts, zeros] = NodeSize(dict(amounts), zeros)
            size.weigh(self._weights)
            self.forget_classes()
            self.has_new_size = True
        return self._sizes[amounts, zeros]

    def set_weights(self, weights: Mapping[str, float]) -> None:
        self._weights = weights
        for size in self._sizes.values():
            size.weigh(weights)

    def class_of(self, shape: Shape) -> SizeClass:
        size_class = self._class_by_shape.get(shape)
        if size_class is None:
            size_class = self._class_by_shape[shape] = self._class_for(shape.request)
        return size_class

    def forget_shape(self, shape: Shape) -> None:
        self._class_by_shape.pop(shape, None)

    def forget_classes(self) -> None:
        """Classes that were handed out no longer follow the number of open nodes after this."""
        for size_class in self._classes.values():
            for size in size_class.sizes:
                size.classes.clear()
        self._classes.clear()
        self._class_by_shape.clear()
        self.has_new_size = False

    def _class_for(self, request: Resource) -> SizeClass:
        """Requests that fit the same sizes share one class."""
        all_sizes = list(self._sizes.values())
        positions = tuple([position for position, size in enumerate(all_sizes) if fits(request, size.capacity)])
        if positions not in self._classes:
            sizes = {all_sizes[position] for position in positions}
            size_class = self._classes[positions] = SizeClass(sizes, len(sizes) == len(all_sizes))
            for size in sizes:
                size.classes.append(size_class)
        return self._classes[positions]
