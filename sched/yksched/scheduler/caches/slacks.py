"""Finding the node that a shape would reserve, without working out every open node's slack each time.

`pools` and `gpus` gain.
"""

from __future__ import annotations

from bisect import insort
from math import inf
from typing import Final

from yksched.resources import Resource
from yksched.scheduler.caches.territories import Rival, Territory
from yksched.scheduler.ordering import OwnOrder
from yksched.scheduler.state.asks import Shape
from yksched.scheduler.state.nodes import Node, NodeCollection, SizeClass

_MOST_KEPT: Final = 400_000  # Slacks. So many again may be in all rankings together.
_FEW_NODES: Final = 16  # So many are cheaper to look at than to rank.

# A node's slack for some request, its score, its name, its `room_changed_at` for which those hold, and the node.
_Ranked = tuple[float, float, str, int, Node]


class SlackCache:
    """A slack holds until its node's room changes. So it outlasts the node's reservations, which come and go."""

    def __init__(self, nodes: NodeCollection, is_on: bool) -> None:
        self._nodes = nodes
        self._is_on = is_on
        self._slacks: dict[Shape, dict[int, float]] = {}  # By `room_changed_at`, which no two nodes share.
        self._kept = 0
        self._rankings: dict[object, _SlackRanking] = {}  # By a size class and a rounded request.
        self._open: dict[SizeClass, list[Node]] = {}  # In the order of a walk.
        self._open_version = -1  # Of the nodes.

    def node_to_reserve(self, shape: Shape) -> Node | None:
        """Of the open nodes that are large enough, the first with the lowest slack."""
        if not self._is_on:
            return next(iter(self._nodes.sorted_by_slack(shape)), None)
        size_class = self._nodes.sizes.class_of(shape)
        if size_class.open_nodes > _FEW_NODES:
            return self._first_by_ranking(shape.request, size_class)
        best, lowest, known = None, inf, self._known_for(shape)
        for node in self._open_in(size_class):
            slack = known.get(node.room_changed_at)
            if slack is None:
                slack = self._keep(known, node, shape)
            if slack < lowest:
                best, lowest = node, slack
        return best

    def nodes_to_reserve(self, shape: Shape) -> set[Node]:
        """All that share the lowest slack. A user's order of nodes chooses among them."""
        first = self.node_to_reserve(shape)
        if first is None:
            return set()
        lowest, large_enough = first.slack(shape.request), self._open_in(self._nodes.sizes.class_of(shape))
        return {node for node in large_enough if node.slack(shape.request) == lowest}

    def may_reserve(self, shape: Shape, territory: Territory, own: OwnOrder) -> bool:
        """Whether the node to reserve is in the shape's territory or, with a user's order of nodes, one of its equals.

        The territory must be up to date, and have an open node.
        """
        if len(territory.open) == territory.size_class.open_nodes:
            return True
        if own.node_score is not None:
            return not self.nodes_to_reserve(shape).isdisjoint(territory.open)
        rivals = self._rivals(shape, territory)
        if rivals:
            territory.divert(shape, rivals)
        return not rivals

    def forget_shape(self, shape: Shape) -> None:
        self._kept -= len(self._slacks.pop(shape, ()))

    def _rivals(self, shape: Shape, territory: Territory) -> list[Rival]:
        """The open nodes outside the territory that would be reserved before any inside, the lowest slack first."""
        outside, lowest, known = [], inf, self._known_for(shape)
        for node in self._open_in(territory.size_class):
            slack = known.get(node.room_changed_at)
            if slack is None:
                slack = self._keep(known, node, shape)
            if slack < lowest:
                if node in territory.open:
                    lowest = slack
                else:
                    outside.append((slack, node.room_changed_at, node))
        rivals = [rival for rival in outside if rival[0] <= lowest]  # One with an equal slack came first in the walk.
        rivals.sort()
        return rivals

    def _known_for(self, shape: Shape) -> dict[int, float]:
        if self._kept > _MOST_KEPT:
            self._slacks, self._kept = {}, 0
        if shape not in self._slacks:
            self._slacks[shape] = {}
        return self._slacks[shape]

    def _keep(self, known: dict[int, float], node: Node, shape: Shape) -> float:
        slack = known[node.room_changed_at] = node.slack(shape.request)
        self._kept += 1
        return slack

    def _open_in(self, size_class: SizeClass) -> list[Node]:
        nodes = self._nodes
        if self._open_version != nodes.version:
            self._open, self._open_version = {}, nodes.version
        if size_class not in self._open:
            self._open[size_class] = [entry[2] for entry in nodes.open if entry[2].size in size_class.sizes]
        return self._open[size_class]

    def _first_by_ranking(self, request: Resource, size_class: SizeClass) -> Node | None:
        """A larger request leaves no more slack. So similar requests share the ranking of one that is rounded up.

        Each looks at the nodes of that ranking until none that is left can be better.
        """
        best, lowest = None, (inf, inf, "")
        for least_slack, score, name, ranked_at, node in self._ranking_for(request, size_class).entries(self._nodes):
            if node.is_open and node.room_changed_at == ranked_at:
                if (least_slack, score, name) > lowest:
                    break
                if (key := (node.slack(request), score, name)) < lowest:
                    best, lowest = node, key
        return best

    def _ranking_for(self, request: Resource, size_class: SizeClass) -> _SlackRanking:
        rounded = {name: 1 << (amount - 1).bit_length() for name, amount in request.items()}
        key, rankings = (size_class, *rounded.items()), self._rankings
        ranking = rankings.get(key)
        if ranking is None:
            if rankings and len(rankings) * len(self._nodes.by_name) > _MOST_KEPT:
                del rankings[next(iter(rankings))]
            ranking = rankings[key] = _SlackRanking(rounded, size_class)
        return ranking


class _SlackRanking:
    """All nodes of a size class, by slack. It holds the closed ones too, so a reservation changes nothing.

    A node whose room changes gets a new entry.
    """

    def __init__(self, request: Resource, size_class: SizeClass) -> None:
        self._request = request
        self._size_class = size_class
        self._entries: list[_Ranked] = []
        self._version = -1  # Of the nodes.
        self._outdated = 0  # At most so many entries are.

    def entries(self, nodes: NodeCollection) -> list[_Ranked]:
        """The lowest slack first. Some may be outdated."""
        if self._version != nodes.version:
            changed = [node for node in nodes.changed_since(self._version) if node.room_changed_at > self._version]
            self._version = nodes.version
            self._outdated += len(changed)
            if 2 * self._outdated > len(nodes.by_name):
                self._entries = [ranked for ranked in self._entries if ranked[3] == ranked[4].room_changed_at]
                self._entries += _rank(changed, self._request, self._size_class)
                self._entries.sort()
                self._outdated = 0
            else:
                for ranked in _rank(changed, self._request, self._size_class):
                    insort(self._entries, ranked)
        return self._entries


def _rank(nodes: list[Node], request: Resource, size_class: SizeClass) -> list[_Ranked]:
    large_enough = [node for node in nodes if node.size in size_class.sizes]
    return [(node.slack(request), node.score, node.name, node.room_changed_at, node) for node in large_enough]
