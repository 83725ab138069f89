"""Finding the node that a shape would reserve, without working out every open node's slack each time.

`pools` and `gpus` gain.
"""

from __future__ import annotations

from bisect import bisect_left
from math import inf
from typing import Final

from yksched.resources import Resource
from yksched.scheduler.caches.territories import Rival, Territory
from yksched.scheduler.ordering import OwnOrder
from yksched.scheduler.state.asks import Shape
from yksched.scheduler.state.nodes import Node, NodeCollection, SizeClass

_MOST_RANKED: Final = 400_000  # Nodes, in all kept rankings together.
_FEW_NODES: Final = 16  # So many are cheaper to look at afresh.


class SlackCache:
    """Rankings of the nodes that have lately been open. Reservations come and go without changing any of them."""

    def __init__(self, nodes: NodeCollection, is_on: bool) -> None:
        self._nodes = nodes
        self._is_on = is_on
        self._rankings: dict[object, _Ranking] = {}  # By a shape, or by a size class and a rounded request.
        self._sightings: list[_Sighting] = []
        self._sighted: set[int] = set()  # Their `room_changed_at`, which no two share.
        self._most_open = 0  # Nodes at once, since the first of those.
        self._version = -1  # Of the nodes.

    def node_to_reserve(self, shape: Shape) -> Node | None:
        """Of the open nodes that are large enough, the first with the lowest slack.

        A larger request leaves no more slack. So similar shapes share the ranking of a request that is rounded up,
        and look at its nodes until none that is left can be better.
        """
        request, size_class = shape.request, self._nodes.sizes.class_of(shape)
        if self._is_on and shape in self._rankings:
            return self._ranking(shape, request, size_class).first_for(request)
        if not self._is_on or size_class.open_nodes <= _FEW_NODES:
            return next(iter(self._nodes.sorted_by_slack(shape)), None)
        rounded = {name: 1 << (amount - 1).bit_length() for name, amount in request.items()}
        return self._ranking((size_class, *rounded.items()), rounded, size_class).first_for(request)

    def nodes_to_reserve(self, shape: Shape) -> set[Node]:
        """All that share the lowest slack. A user's order of nodes chooses among them."""
        first = self.node_to_reserve(shape)
        if first is None:
            return set()
        lowest, sizes = first.slack(shape.request), self._nodes.sizes_for(shape)
        return {node for _, _, node in self._nodes.open if node.size in sizes and node.slack(shape.request) == lowest}

    def may_reserve(self, shape: Shape, territory: Territory, own: OwnOrder) -> bool:
        """Whether the node to reserve is in the shape's territory or, with a user's order of nodes, one of its equals.

        The territory must be up to date, and have an open node.
        """
        if len(territory.open) == territory.size_class.open_nodes:
            return True
        if own.node_score is not None:
            return not self.nodes_to_reserve(shape).isdisjoint(territory.open)
        rivals = self._ranking(shape, shape.request, territory.size_class).before(territory)
        if rivals:
            territory.divert(shape, rivals)
        return not rivals

    def forget_shape(self, shape: Shape) -> None:
        self._rankings.pop(shape, None)

    def _ranking(self, key: object, request: Resource, size_class: SizeClass) -> _Ranking:
        if self._version != self._nodes.version:
            self._sight_open_nodes()
        rankings = self._rankings
        ranking = rankings.get(key)
        if ranking is None:
            if rankings and len(rankings) * len(self._sightings) > _MOST_RANKED:
                del rankings[next(iter(rankings))]
            ranking = rankings[key] = _Ranking(request, size_class)
        if ranking.taken < len(self._sightings):
            ranking.take(self._sightings)
        return ranking

    def _sight_open_nodes(self) -> None:
        nodes = self._nodes
        # With so many, most sightings are out of date, or of nodes that stay closed.
        if len(self._sightings) > 2 * self._most_open + _FEW_NODES:
            self._rankings, self._sightings, self._sighted = {}, [], set()
            self._most_open, self._version = 0, -1
        if len(nodes.open) > self._most_open:
            self._most_open = len(nodes.open)
        for node in nodes.changed_since(self._version):
            if node.is_open and node.room_changed_at not in self._sighted:
                self._sighted.add(node.room_changed_at)
                self._sightings.append(_Sighting(node))
        self._version = nodes.version


class _Sighting:
    """A node that has been open with some room. It counts whenever the node is open, until that room changes."""

    __slots__ = ("node", "room_changed_at")

    def __init__(self, node: Node) -> None:
        self.node = node
        self.room_changed_at = node.room_changed_at


class _Ranking:
    """The sightings of a size class, by their slack for one request."""

    def __init__(self, request: Resource, size_class: SizeClass) -> None:
        self._request = request
        self._size_class = size_class
        self._sightings: list[_Sighting] = []
        self._keys: list[tuple[float, float, str]] = []  # The slack, the score and the name of each.
        self.taken = 0  # It has looked at so many of all sightings.

    def take(self, sightings: list[_Sighting]) -> None:
        for sighting in sightings[self.taken :]:
            node = sighting.node
            if node.room_changed_at == sighting.room_changed_at and node.size in self._size_class.sizes:
                key = node.slack(self._request), node.score, node.name
                place = bisect_left(self._keys, key)
                self._keys.insert(place, key)
                self._sightings.insert(place, sighting)
        self.taken = len(sightings)

    def first_for(self, request: Resource) -> Node | None:
        """The request must be no larger than its own."""
        best, lowest = None, (inf, inf, "")
        for place, sighting in enumerate(self._sightings):
            node = sighting.node
            if node.is_open and node.room_changed_at == sighting.room_changed_at:
                if request is self._request:
                    return node
                if self._keys[place] > lowest:
                    break
                if (key := (node.slack(request), node.score, node.name)) < lowest:
                    best, lowest = node, key
        return best

    def before(self, territory: Territory) -> list[Rival]:
        """The open nodes that come before the first one of the territory."""
        rivals = []
        for place, sighting in enumerate(self._sightings):
            node = sighting.node
            if node.is_open and node.room_changed_at == sighting.room_changed_at:
                if node in territory.open:
                    break
                rivals.append((self._keys[place][0], sighting.room_changed_at, node))
        return rivals
