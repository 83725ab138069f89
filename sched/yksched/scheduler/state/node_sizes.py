"""Nodes grouped by their capacity, so that counting those that are large enough for an ask takes no walk.

`NodeCollection` keeps the counts of open nodes right. The passes and the shortcuts read them for the tried counts.
"""

from __future__ import annotations

from collections.abc import Mapping

from attrs import define, field

from yksched.resources import Resource, fits, nonzero
from yksched.scheduler.state.asks import Shape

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
