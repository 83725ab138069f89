"""How long nodes existed, and what they cost.

A node is paid for from the moment when it is requested, because a cloud bills a machine while it boots.
"""

from collections.abc import Mapping, Sequence

from yksched.decisions import Decision, Op
from yksched.results.model import NodeBill
from yksched.scenario.events import AddNodes, Event, RemoveNode
from yksched.scenario.model import Scenario
from yksched.scenario.nodes import NodeGroup
from yksched.scenario.values import stem_of
from yksched.units import HOUR

SCALING_OPS = (Op.SCALE_UP, Op.NODE_READY, Op.SCALE_DOWN)


class _Tally:
    """The running sums for some nodes."""

    def __init__(self) -> None:
        self.nodes = 0  # The number of nodes that exist now.
        self.peak = 0
        self.node_ms = 0  # The lifetimes of the closed nodes, added up.
        self.idle_ms = 0  # The part of `node_ms` in which they were not in use.
        self.cost: float | None = None
        self.nodes_at_end = 0
        self.price_at_end = 0.0

    def open(self) -> None:
        self.nodes += 1
        self.peak = max(self.peak, self.nodes)

    def close(self, lifetime: int, busy: int, price: float | None, *, at_end: bool) -> None:
        """A node is removed, or it still exists at the horizon (`at_end`). The price is for one hour."""
        self.nodes -= 1
        self.node_ms += lifetime
        self.idle_ms += lifetime - busy
        if price is not None:
            self.cost = (self.cost or 0.0) + price * lifetime / HOUR
        if at_end:
            self.nodes_at_end += 1
            self.price_at_end += price or 0.0

    def bill(self) -> NodeBill:
        return NodeBill(
            node_hours=self.node_ms / HOUR,
            idle_node_hours=self.idle_ms / HOUR,
            peak_nodes=self.peak,
            cost=None if self.cost is None else round(self.cost, 6),  # Many small sums leave noise in the last digits.
            nodes_at_end=self.nodes_at_end,
            price_at_end=self.price_at_end,
        )


class Fleet:
    """Follows all nodes from time 0 to the horizon, through the events and the autoscaler's decisions."""

    def __init__(self, scenario: Scenario, scaling: Sequence[Decision], busy_ms: Mapping[str, int], horizon: int):
        """`scaling` holds the autoscaler's decisions. `busy_ms` is how long each node was in use."""
        self._total = _Tally()
        self._tallies = {group.name: _Tally() for group in scenario.all_nodes}
        self._pools = {pool.name: pool for pool in scenario.pools}
        self._busy_ms = dict(busy_ms)
        self._group_of: dict[str, NodeGroup] = {}
        self._since: dict[str, int] = {}  # For each node that exists, when it was added or requested.
        self._booting: set[str] = set()
        for group in scenario.all_nodes:
            if group.price is not None:  # A priced pool that stays empty costs 0, which is not the same as no price.
                self._total.cost = self._tallies[group.name].cost = 0.0

        for group in scenario.nodes:
            self._add(group, group.names(), 0)
        events = [event for event in scenario.events if event.at <= horizon]
        # The sort keeps the order of equal times, and events come before the autoscaler's actions.
        happenings: list[Event | Decision] = [*events, *scaling]
        for happening in sorted(happenings, key=_time_of):
            self._follow(happening)
        for name in list(self._since):
            self._remove(name, horizon, at_end=True)

    def total(self) -> NodeBill:
        return self._total.bill()

    def by_group(self) -> dict[str, NodeBill]:
        """A bill for each entry of the scenario's nodes, by its name."""
        return {name: tally.bill() for name, tally in self._tallies.items()}

    def _follow(self, happening: Event | Decision) -> None:
        time = _time_of(happening)
        match happening:
            case Event(change=AddNodes(group)):
                self._add(group, group.names(), time)
            case Event(change=RemoveNode(name)) if name in self._since and name not in self._booting:
                self._remove(name, time)
            case Decision(op=Op.SCALE_UP, node=str(name)):
                self._add(self._pools[stem_of(name) or ""], [name], time)
                self._booting.add(name)
            case Decision(op=Op.NODE_READY, node=str(name)):
                self._booting.discard(name)
            case Decision(op=Op.SCALE_DOWN, node=str(name)):
                self._remove(name, time)

    def _add(self, group: NodeGroup, names: Sequence[str], time: int) -> None:
        for name in names:
            if name not in self._since:  # YuniKorn ignores a node whose name is in use.
                self._since[name] = time
                self._group_of[name] = group
                self._total.open()
                self._tallies[group.name].open()

    def _remove(self, name: str, time: int, *, at_end: bool = False) -> None:
        group = self._group_of[name]
        lifetime = time - self._since.pop(name)
        # The time in use is known only by name. What this node cannot account for belongs to a later one of that name.
        busy = min(lifetime, self._busy_ms.get(name, 0))
        if busy:
            self._busy_ms[name] -= busy
        self._total.close(lifetime, busy, group.price, at_end=at_end)
        self._tallies[group.name].close(lifetime, busy, group.price, at_end=at_end)


def _time_of(happening: Event | Decision) -> int:
    return happening.at if isinstance(happening, Event) else happening.t or 0
