"""A running count of one leaf's reservations, by which the reserved pass can pass over the leaf without a visit.

Reservations come and go all the time in a full cluster. memos.py tells the tally of each change, so it stays right.
It knows nothing of headroom. So quick_reserved.py uses it only while no maximum and no limit can stop an ask.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from yksched.resources import fits

if TYPE_CHECKING:
    from yksched.scheduler.state.apps import App
    from yksched.scheduler.state.asks import Ask, Shape
    from yksched.scheduler.state.nodes import Node, NodeCollection, SizeClass
    from yksched.scheduler.state.queues import Queue


class ReservationTally:
    """Counts the asks that have a reservation, by their shape and by their size class."""

    def __init__(self, leaf: Queue, nodes: NodeCollection) -> None:
        self._nodes = nodes
        self._size_class_of: dict[Ask, SizeClass] = {}
        self._by_shape: dict[Shape, int] = {}
        self._by_size_class: dict[SizeClass, int] = {}
        self._may_start: set[Ask] = set()  # These must really be tried: their own node has room, or they are unusual.
        for app in leaf.reserving.values():
            for ask in app.reservations:
                self.add(ask)

    def nodes_tried(self, refused: set[Shape]) -> int | None:
        """How many nodes a visit would try in vain. None if an ask may start, so that the visit is needed.

        `refused` are the shapes that all open nodes are known to refuse.
        """
        if self._may_start:
            return None
        if not self._nodes.open:
            return 0
        if not refused.issuperset(self._by_shape):
            return None
        tried = 0
        for size_class, count in self._by_size_class.items():
            tried += size_class.open_nodes * count
        return tried

    def nodes_tried_by(self, app: App, refused: set[Shape]) -> int | None:
        """As `nodes_tried`, for one app of the leaf."""
        if not self._may_start.isdisjoint(app.reservations):
            return None
        tried = 0
        if self._nodes.open:
            for ask in app.reservations:
                if ask.template.shape not in refused:
                    return None
                tried += self._size_class_of[ask].open_nodes
        return tried

    def first_that_may_start(self, app: App) -> Ask | None:
        """The app's first ask that must really be tried, if any. Those before it have no room on their own nodes."""
        return next(filter(self._may_start.__contains__, app.reservations), None)

    def add(self, ask: Ask) -> None:
        """The ask has reserved a node."""
        assert ask.reserved is not None
        shape = ask.template.shape
        size_class = self._size_class_of[ask] = self._nodes.sizes.class_of(shape)
        self._by_shape[shape] = self._by_shape.get(shape, 0) + 1
        self._by_size_class[size_class] = self._by_size_class.get(size_class, 0) + 1
        self.note_node_changed(ask, self._nodes.by_name[ask.reserved])

    def remove(self, ask: Ask) -> None:
        """The ask's reservation has ended."""
        if ask not in self._size_class_of:  # Its app had left the leaf before the tally was made.
            return
        shape = ask.template.shape
        self._by_size_class[self._size_class_of.pop(ask)] -= 1
        self._by_shape[shape] -= 1
        if not self._by_shape[shape]:
            del self._by_shape[shape]
        self._may_start.discard(ask)

    def note_node_changed(self, holder: Ask, node: Node) -> None:
        """Judge again whether the holder of a reservation may start on its node."""
        if holder not in self._size_class_of:
            return
        if holder.template.is_unusual or fits(holder.template.shape.request, node.free):
            self._may_start.add(holder)
        else:
            self._may_start.discard(holder)
