"""Walking and ranking the nodes without looking again at those that have not changed since the last time.

Answers are cached by shape. Nothing is cached of a walk for a pod that `depends_on_pods`. `short` and `gpus` gain.
"""

from __future__ import annotations

from bisect import bisect_left, insort
from math import inf
from typing import Final

from yksched.constraints import Constraints
from yksched.resources import Resource, first_lacking
from yksched.scheduler.caches.territories import Rival, Territory
from yksched.scheduler.ordering import OwnOrder
from yksched.scheduler.predicates import first_to_take, node_veto, predicate_veto
from yksched.scheduler.state.asks import Ask, Shape
from yksched.scheduler.state.nodes import Entry, Node, NodeCollection, SizeClass

_MOST_RANKED: Final = 400_000  # Nodes, in all kept rankings together.
_MOST_SLACKS: Final = 400_000
_FEW_NODES: Final = 16  # So many are cheaper to look at afresh.

# The nodes before this score and name refused the shape, when the nodes had this version.
_Bookmark = tuple[float, str, int]
# A node's slack for some request, its score, its name, its `room_changed_at` for which those hold, and the node.
_Ranked = tuple[float, float, str, int, Node]


class WalkCache:
    """A walk that succeeds leaves a bookmark, at which the next starts. One that fails blocks its shape."""

    def __init__(self, nodes: NodeCollection, is_on: bool) -> None:
        self.nodes = nodes  # They are not whole yet while a checkpoint is restored.
        self.is_on = is_on
        self._bookmarks: dict[Shape, _Bookmark] = {}
        self._territories: dict[tuple[SizeClass, Constraints], Territory] = {}
        self._territory_by_shape: dict[Shape, Territory] = {}
        self._rankings: dict[object, _SlackRanking] = {}  # By a size class and a rounded request.
        self._slacks = _Slacks()

    def first_to_take(self, ask: Ask) -> int:
        """The index of the first open node that takes the ask, or the number of open nodes if none does."""
        nodes, template = self.nodes, ask.template
        entries, shape = nodes.open, template.shape
        if not self.is_on or template.depends_on_pods:
            return first_to_take(entries, ask)
        territory = self._territory_by_shape.get(shape)
        if territory is not None and shape in territory.index.shapes:
            territory.update()
            if shape in territory.index.shapes:
                return territory.first_taker(shape)
        start = self._resume(ask) if shape in self._bookmarks else 0
        if start == 0 and entries and not node_veto(entries[0][2], ask):  # That needs no bookmark.
            return 0
        if not nodes.sizes.class_of(shape).open_nodes:
            return len(entries)
        index = _walk(entries, ask, start)
        if index == len(entries):
            territory = self.territory_of(shape)
            territory.update()
            territory.block(shape)
        else:
            score, name, _ = entries[index]
            self._bookmarks[shape] = score, name, nodes.version
        return index

    def all_refuse(self, ask: Ask) -> bool:
        return self.first_to_take(ask) == len(self.nodes.open)

    def territory_of(self, shape: Shape) -> Territory:
        territory = self._territory_by_shape.get(shape)
        if territory is None:
            size_class = self.nodes.sizes.class_of(shape)
            territory = self._territories.get((size_class, shape.constraints))
            if territory is None:
                territory = Territory(self.nodes, size_class, shape.constraints)
                self._territories[size_class, shape.constraints] = territory
            self._territory_by_shape[shape] = territory
        return territory

    def node_to_reserve(self, shape: Shape) -> Node | None:
        """Of the open nodes that are large enough, the first with the lowest slack.

        A larger request leaves no more slack. So similar shapes share the ranking of a request that is rounded up,
        and look at its nodes until none that is left can be better.
        """
        if not self.is_on:
            return next(iter(self.nodes.sorted_by_slack(shape)), None)
        request, size_class = shape.request, self.nodes.sizes.class_of(shape)
        if size_class.open_nodes <= _FEW_NODES:
            return self._slacks.lowest(self.nodes, size_class, shape)
        best, lowest = None, (inf, inf, "")
        for least_slack, score, name, ranked_at, node in self._ranked(request, size_class):
            if node.is_open and node.room_changed_at == ranked_at:
                if (least_slack, score, name) > lowest:
                    break
                if (key := (node.slack(request), score, name)) < lowest:
                    best, lowest = node, key
        return best

    def nodes_to_reserve(self, shape: Shape) -> set[Node]:
        """All that share the lowest slack. A user's order of nodes chooses among them."""
        first = self.node_to_reserve(shape)
        if first is None:
            return set()
        lowest, sizes = first.slack(shape.request), self.nodes.sizes_for(shape)
        return {node for _, _, node in self.nodes.open if node.size in sizes and node.slack(shape.request) == lowest}

    def may_reserve(self, shape: Shape, territory: Territory, own: OwnOrder) -> bool:
        """Whether the node to reserve is in the shape's territory or, with a user's order of nodes, one of its equals.

        The territory must be up to date, and have an open node.
        """
        if len(territory.open) == territory.size_class.open_nodes:
            return True
        if own.node_score is not None:
            return not self.nodes_to_reserve(shape).isdisjoint(territory.open)
        rivals = self._slacks.rivals(self.nodes, territory, shape)
        if rivals:
            territory.divert(shape, rivals)
        return not rivals

    def forget_shape(self, shape: Shape) -> None:
        self._bookmarks.pop(shape, None)
        self._territory_by_shape.pop(shape, None)

    def forget_node(self, node: Node) -> None:
        for territory in self._territories.values():
            territory.forget_node(node)

    def _resume(self, ask: Ask) -> int:
        """Where the walk must start: at the bookmark, or at a node before it that has changed and now has room."""
        nodes = self.nodes
        score, name, version = self._bookmarks.pop(ask.template.shape)
        changes = nodes.version - version
        if changes > _FEW_NODES and changes > _FEW_NODES + bisect_left(nodes.open, (score, name)):
            return 0  # That many changes cost more than the walk.
        for node in nodes.changed_since(version):
            is_before = node.score < score or (node.score == score and node.name < name)
            if is_before and node.is_open and not node_veto(node, ask):
                score, name = node.score, node.name
        return bisect_left(nodes.open, (score, name))

    def _ranked(self, request: Resource, size_class: SizeClass) -> list[_Ranked]:
        """The nodes by their slack for the rounded request. Some entries may be outdated, or of closed nodes."""
        rounded = {name: 1 << (amount - 1).bit_length() for name, amount in request.items()}
        key, rankings = (size_class, *rounded.items()), self._rankings
        ranking = rankings.get(key)
        if ranking is None:
            if rankings and len(rankings) * len(self.nodes.by_name) > _MOST_RANKED:
                del rankings[next(iter(rankings))]
            ranking = rankings[key] = _SlackRanking(rounded, size_class)
        return ranking.entries(self.nodes)


def _walk(open_nodes: list[Entry], ask: Ask, start: int) -> int:
    """`first_to_take`, with fewer tests."""
    request = ask.template.shape.request
    scarce, amount = "", 0  # Neighbours tend to lack the same type, so the last one that was lacking is tested first.
    for index in range(start, len(open_nodes)):
        node = open_nodes[index][2]
        if node.free.get(scarce, 0) < amount:
            continue
        lacking = first_lacking(request, node.free)
        if lacking is not None:
            scarce, amount = lacking, request[lacking]
        elif not predicate_veto(node, ask.template):
            return index
    return len(open_nodes)


class _Slacks:
    """The slack of the open nodes for each shape. It outlasts a node's reservations, which come and go."""

    def __init__(self) -> None:
        self._by_node: dict[Node, dict[Shape, float]] = {}
        self._added = 0
        self._open: dict[SizeClass, list[Node]] = {}  # In the order of a walk.
        self._version = 0  # Of the nodes.

    def lowest(self, nodes: NodeCollection, size_class: SizeClass, shape: Shape) -> Node | None:
        best, lowest = None, inf
        for node in self._open_in(nodes, size_class):
            slack = self._of(node, shape)
            if slack < lowest:
                best, lowest = node, slack
        return best

    def rivals(self, nodes: NodeCollection, territory: Territory, shape: Shape) -> list[Rival]:
        """The open nodes outside the territory that would be reserved before any inside, the lowest slack first."""
        outside, lowest = [], inf
        for node in self._open_in(nodes, territory.size_class):
            slack = self._of(node, shape)
            if slack < lowest:
                if node in territory.open:
                    lowest = slack
                else:
                    outside.append((slack, node.room_changed_at, node))
        rivals = [rival for rival in outside if rival[0] <= lowest]  # One with an equal slack came first in the walk.
        rivals.sort()
        return rivals

    def _open_in(self, nodes: NodeCollection, size_class: SizeClass) -> list[Node]:
        if self._version != nodes.version:
            self._open.clear()
            if self._added > _MOST_SLACKS:
                self._by_node, self._added = {}, 0
            for node in nodes.changed_since(self._version):
                if node.room_changed_at > self._version:
                    self._by_node.pop(node, None)
            self._version = nodes.version
        found = self._open.get(size_class)
        if found is None:
            found = self._open[size_class] = [entry[2] for entry in nodes.open if entry[2].size in size_class.sizes]
        return found

    def _of(self, node: Node, shape: Shape) -> float:
        slacks = self._by_node.get(node)
        if slacks is None:
            slacks = self._by_node[node] = {}
        slack = slacks.get(shape)
        if slack is None:
            slack = slacks[shape] = node.slack(shape.request)
            self._added += 1
        return slack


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
