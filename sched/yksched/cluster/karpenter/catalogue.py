"""A pool's instance types, indexed so that a pool with hundreds costs no more to plan for than a pool with one."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import Final

from yksched.constraints import Constraints
from yksched.resources import Resource
from yksched.scenario.nodes import NodeGroup, NodeType
from yksched.scheduler.predicates import constraint_veto
from yksched.sharing import Copyable

Types = int  # A set of types. Each is a bit, and the cheapest is the lowest.

_COST_UNITS: Final = 10**9  # Costs are whole numbers, so that two halves cost exactly as much as the whole.


def cost_of(node_type: NodeType) -> int:
    """What Karpenter tries to lower. If the types have no price, their cores stand in for it."""
    if node_type.price is None:
        return node_type.whole_machine["vcore"]
    return round(node_type.price * _COST_UNITS)


class _Ladder(Copyable):
    """The types, sorted by their amount of one resource."""

    def __init__(self, amounts: Sequence[int]) -> None:
        self.steps = sorted(set(amounts))
        self.from_step: list[Types] = [0] * (len(self.steps) + 1)  # Those that have as much as each step, or more.
        for position, amount in enumerate(amounts):
            self.from_step[bisect_left(self.steps, amount)] |= 1 << position
        for step in reversed(range(len(self.steps))):
            self.from_step[step] |= self.from_step[step + 1]

    def largest(self, types: Types) -> int:
        beyond = bisect_left(self.from_step, True, key=lambda larger: not larger & types)
        return self.steps[beyond - 1]


class Catalogue(Copyable):
    """Its answers never change."""

    def __init__(self, pool: NodeGroup) -> None:
        self.types = sorted(pool.node_types, key=lambda each: (cost_of(each), each.capacity.get("memory", 0)))
        self.all: Types = (1 << len(self.types)) - 1
        self._pool = pool
        self._allowed: dict[Constraints, Types] = {}
        self._costs = [cost_of(each) for each in self.types]
        self._labels = [pool.labels_of(each) for each in self.types]
        self._room = {
            name: _Ladder([each.capacity.get(name, 0) - pool.occupied.get(name, 0) for each in self.types])
            for name in {name for each in self.types for name in each.capacity}
        }
        machines = [each.whole_machine for each in self.types]
        self._machines = {name: _Ladder([each.get(name, 0) for each in machines]) for name in set().union(*machines)}

    def holding(self, requests: Resource, types: Types) -> Types:
        """Those of these types that have room for the requests, beside the pool's DaemonSets."""
        for name, amount in requests.items():
            if amount:
                ladder = self._room.get(name)
                if ladder is None:
                    return 0
                types &= ladder.from_step[bisect_left(ladder.steps, amount)]
        return types

    def allowing(self, constraints: Constraints) -> Types:
        """The types whose labels and taints let such a pod in."""
        types = self._allowed.get(constraints)
        if types is None:
            vetoes = [constraint_veto(constraints, "", labels, self._pool.taints) for labels in self._labels]
            types = self._allowed[constraints] = sum(1 << position for position, veto in enumerate(vetoes) if not veto)
        return types

    def within(self, limits_left: Resource) -> Types:
        types = self.all
        for name, left in limits_left.items():
            if ladder := self._machines.get(name):
                types &= ~ladder.from_step[bisect_right(ladder.steps, left)]
        return types

    def largest_machine(self, types: Types, resources: Iterable[str]) -> Resource:
        """The most that any of these types has, of each of these resources."""
        return {name: self._machines[name].largest(types) for name in resources if name in self._machines}

    def cheaper_than(self, cost: int) -> Types:
        return (1 << bisect_left(self._costs, cost)) - 1

    def cheaper_than_all(self, old: Sequence[NodeType]) -> Types:
        """Than these nodes together. Unless both sides have prices, those with fewer cores count as cheaper."""
        if self.types[0].price is None or any(each.price is None for each in old):
            return self.within({"vcore": sum(each.whole_machine["vcore"] for each in old) - 1})
        return self.cheaper_than(sum(cost_of(each) for each in old))

    def cheapest(self, types: Types) -> NodeType:
        return self.types[(types & -types).bit_length() - 1]

    def listed(self, types: Types) -> Iterator[NodeType]:
        """The cheapest first."""
        while types:
            yield self.cheapest(types)
            types &= types - 1
