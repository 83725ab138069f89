"""An index of the free room on all nodes, so that a plan looks only at those that may take a pod.

It follows the nodes' changes, and a checkpoint leaves it out. The benchmark `elastic-day` gains from it.
"""

from __future__ import annotations

from bisect import bisect_left
from typing import Any, Final

from yksched.constraints import Constraints, Taint
from yksched.resources import Resource
from yksched.scheduler.predicates import constraint_veto
from yksched.scheduler.state.nodes import Node, NodeCollection

Nodes = int  # A set of nodes. Each is a bit, and the first by name is the lowest.

DISRUPTED: Final = Taint("karpenter.sh/disrupted", "", "NoSchedule")
_MOST_CONSTRAINTS: Final = 200  # Whose nodes are kept.


def _level(amount: int) -> int:
    """A scale with eight levels for each doubling. A larger amount never has a lower level."""
    if amount < 16:
        return max(0, amount)
    dropped_bits = amount.bit_length() - 4
    return 8 * dropped_bits + (amount >> dropped_bits)


class Levels:
    """For each resource, the nodes whose free amount is above each level."""

    def __init__(self, above: dict[str, list[Nodes]]) -> None:
        self.above = above

    def copy(self) -> Levels:
        return Levels({name: sets.copy() for name, sets in self.above.items()})

    def may_hold(self, request: Resource, nodes: Nodes) -> Nodes:
        """Those of these nodes that have room for the request, and some that nearly have."""
        for name, amount in request.items():
            if amount:
                sets, below = self.above.get(name), _level(amount) - 1
                if sets is None or below >= len(sets):
                    return 0
                nodes &= sets[below]
        return nodes

    def move(self, node: Nodes, resource: str, old: int, new: int) -> None:
        low, high = _level(min(old, new)), _level(max(old, new))
        sets = self.above.setdefault(resource, [])
        while len(sets) < high:
            sets.append(0)
        for level in range(low, high):
            sets[level] ^= node


class Room:
    """Booting nodes are in it too."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []  # By name.
        self.levels = Levels({})
        self.booting: Nodes = 0
        self.version = -1  # Of the cluster's nodes, when it last followed them.
        self._open: Nodes = 0  # Neither cordoned nor tainted for removal.
        self._allowed: dict[Constraints, Nodes] = {}
        self._names: list[str] = []
        self._free: list[Resource] = []  # As `levels` has it.

    def __reduce__(self) -> tuple[Any, ...]:
        return Room, ()

    def follow(self, nodes: NodeCollection) -> None:
        if nodes.version != self.version:
            for node in nodes.changed_since(self.version):
                self.put(node, is_booting=False)
            self.version = nodes.version

    def set_of(self, name: str) -> Nodes:
        return 1 << bisect_left(self._names, name)

    def first_of(self, nodes: Nodes) -> int:
        """The position of the first by name. Ready nodes come before booting ones."""
        nodes = nodes & ~self.booting or nodes
        return (nodes & -nodes).bit_length() - 1

    def open_to(self, constraints: Constraints) -> Nodes:
        allowed = self._allowed.get(constraints)
        if allowed is None:
            if len(self._allowed) >= _MOST_CONSTRAINTS:
                self._allowed.clear()
            allowed = sum(1 << position for position, node in enumerate(self.nodes) if _allows(node, constraints))
            self._allowed[constraints] = allowed
        return allowed & self._open

    def put(self, node: Node, *, is_booting: bool) -> None:
        position = bisect_left(self._names, node.name)
        if position == len(self._names) or self._names[position] != node.name:
            self._insert(position, node)
        self.nodes[position] = node
        self._set_free(position, node.free)
        bit = 1 << position
        self.booting = self.booting | bit if is_booting else self.booting & ~bit
        self._open = self._open & ~bit if node.cordoned or DISRUPTED in node.taints else self._open | bit

    def remove(self, name: str) -> None:
        position = bisect_left(self._names, name)
        if position < len(self._names) and self._names[position] == name:
            del self._names[position], self.nodes[position], self._free[position]
            self._shift(position, position + 1, position)

    def _insert(self, position: int, node: Node) -> None:
        self._names.insert(position, node.name)
        self.nodes.insert(position, node)
        self._free.insert(position, {})
        self._shift(position, position, position + 1)
        for constraints in self._allowed:
            if _allows(node, constraints):
                self._allowed[constraints] |= 1 << position

    def _shift(self, kept: int, start: int, to: int) -> None:
        """In every set the lowest bits are kept, and those from `start` on are moved."""
        low = (1 << kept) - 1
        self.booting = self.booting & low | self.booting >> start << to
        self._open = self._open & low | self._open >> start << to
        self._allowed = {key: nodes & low | nodes >> start << to for key, nodes in self._allowed.items()}
        for sets in self.levels.above.values():
            sets[:] = [nodes & low | nodes >> start << to for nodes in sets]

    def _set_free(self, position: int, free: Resource) -> None:
        old = self._free[position]
        for name in free.keys() | old.keys():
            before, after = old.get(name, 0), free.get(name, 0)
            if before != after:
                self.levels.move(1 << position, name, before, after)
        self._free[position] = free.copy()


def _allows(node: Node, constraints: Constraints) -> bool:
    return not constraint_veto(constraints, node.name, node.labels, node.taints)
