"""How long nodes existed, what they cost, and who used what was paid for.

A node is paid for from the moment when it is requested, because a cloud bills a machine while it boots.
A pod pays for its *share* of its node: the largest part that it requests of any of the node's resources. While the
shares on a node add up to more than 1, all are scaled down alike. What nobody pays for is idle.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Final, NamedTuple

from yksched.cluster.defaults import POD_SLOTS
from yksched.decisions import Decision, Op
from yksched.files import MIB
from yksched.resources import Resource
from yksched.results.model import Cost, Costs, NodeBill
from yksched.scenario.events import AddNodes, RemoveNode, ResizeNode
from yksched.scenario.model import Scenario
from yksched.scenario.nodes import NodeGroup, NodeType
from yksched.scenario.values import stem_of
from yksched.scheduler.state.asks import NEVER
from yksched.units import HOUR

SCALING_OPS: Final = (Op.SCALE_UP, Op.NODE_READY, Op.SCALE_DOWN)
_DIGITS: Final = 6  # Many small sums leave noise after these.


class _Machine:
    """One node, from its request to its removal. A later node may have the same name."""

    def __init__(self, name: str, group: NodeGroup, kind: NodeType, since: int) -> None:
        self.name = name
        self.group = group
        self.capacity = kind.capacity
        self.price = kind.price
        self.since = since
        self.until = NEVER
        self.is_booting = True
        self.peaks = 0, 0  # How many nodes its group and the cluster had with it, when it came.
        self.occupied_share = 0.0
        self._shares = 0.0  # Of all who hold a part of it.
        self._charged = 0.0  # To a share of 1 that has been held since it booted, up to `_charged_at`.
        self._charged_at = since

    def boot(self, now: int) -> None:
        self.is_booting = False
        self._charged_at = now
        self._shares = self.occupied_share = self.share_of(self.group.occupied)

    def share_of(self, request: Resource) -> float:
        share, capacity = 0.0, self.capacity
        for name, amount in request.items():
            if name != POD_SLOTS and capacity.get(name):
                share = max(share, amount / capacity[name])
        return share

    def hourly_charge(self) -> float:
        """To a share of 1."""
        return (self.price or 0.0) / max(1.0, self._shares)

    def charged_by(self, time: int) -> float:
        return self._charged + self.hourly_charge() * (min(time, self.until) - self._charged_at) / HOUR

    def add_share(self, share: float, now: int) -> float:
        """Returns what it has charged so far."""
        self._charged, self._charged_at = self.charged_by(now), now
        self._shares += share
        return self._charged


class _Tenancy(NamedTuple):
    """A running pod on a node that has a price."""

    queue: str
    machine: _Machine
    share: float
    charged_before: float


class Fleet:
    """Follows all nodes through the scenario's events and the autoscaler's decisions. Calls come in order of time."""

    def __init__(self, scenario: Scenario) -> None:
        self._groups = billed_groups(scenario)
        self.has_prices = any(map(_has_price, self._groups))
        self._pools = {pool.name: pool for pool in scenario.pools}
        # The next one is last. Of equal times, that is the first in the file.
        self._events = sorted(scenario.events, key=lambda event: event.at)[::-1]
        self._machines: list[_Machine] = []  # All that there have been, in the order of their coming.
        self._by_name: dict[str, _Machine] = {}  # Those that exist.
        self._sizes: dict[str, int] = defaultdict(int)  # Of the groups.
        self._tenancies: dict[str, _Tenancy] = {}  # By pod.
        self._paid: dict[str, float] = defaultdict(float)  # By queue, for the pods that have ended.
        self._on_unpriced: set[str] = set()  # The queues that have used a node with no price.
        for group in scenario.nodes:
            if not _is_stand_in(group):
                self._add_group(group, 0)

    def note_scaling(self, decision: Decision, now: int) -> None:
        self._follow_events(now)
        name = decision.node or ""
        pool = self._pools.get(stem_of(name) or "")
        if pool is None:  # The decisions are those of a trace, which comes without its scenario.
            return
        if decision.op is Op.SCALE_UP:
            kind = next((each for each in pool.node_types if each.name == decision.type), pool.node_types[0])
            self._add(name, pool, kind, now)
        elif decision.op is Op.NODE_READY:
            self._by_name[name].boot(now)
        elif name in self._by_name:
            self._remove(name, now)

    def note_start(self, pod: str, queue: str, request: Resource, node: str, now: int) -> None:
        self._follow_events(now)
        machine = self._by_name.get(node)
        if machine is None or machine.price is None:
            self._on_unpriced.add(queue)
        else:
            share = machine.share_of(request)
            self._tenancies[pod] = _Tenancy(queue, machine, share, machine.add_share(share, now))

    def note_end(self, pod: str, now: int) -> None:
        if pod in self._tenancies:
            queue, machine, share, charged_before = self._tenancies.pop(pod)
            self._paid[queue] += share * (machine.add_share(-share, now) - charged_before)

    def bills(self, busy_ms: Mapping[str, int], horizon: int) -> tuple[NodeBill, dict[str, NodeBill]]:
        """For all nodes, and for each entry of the scenario's nodes. `busy_ms` is how long each name was in use."""
        total = _Bill(self.has_prices)
        bills = {group.name: _Bill(_has_price(group)) for group in self._groups}
        busy_left = dict(busy_ms)
        for machine in self._machines_by(horizon):
            lifetime = min(machine.until, horizon) - machine.since
            # What this node cannot account for belongs to a later one of its name.
            busy = min(lifetime, busy_left.get(machine.name, 0))
            if busy:
                busy_left[machine.name] -= busy
            for bill, peak in zip((bills[machine.group.name], total), machine.peaks, strict=True):
                bill.add(lifetime, busy, machine.price, peak, is_left=machine.until > horizon)
        return total.bill(), {name: bill.bill() for name, bill in bills.items()}

    def costs(self, bill: NodeBill, queues: Iterable[str], horizon: int) -> Costs | None:
        """The parts of the `bill` for all nodes. None if no node has a price."""
        if bill.cost is None:
            return None
        running: dict[str, list[_Tenancy]] = defaultdict(list)
        for tenancy in self._tenancies.values():
            running[tenancy.queue].append(tenancy)
        by_queue = {
            path: _cost(running[path], horizon, self._paid.get(path, 0.0), path in self._on_unpriced) for path in queues
        }
        shared = [machine for machine in self._machines_by(horizon) if machine.occupied_share]
        occupants = [_Tenancy("", machine, machine.occupied_share, 0.0) for machine in shared]
        occupied = _cost(occupants, horizon, 0.0, any(machine.price is None for machine in shared))
        used = [*by_queue.values(), occupied]
        idle = Cost(
            amount=max(0.0, round(bill.cost - sum(each.amount for each in used), _DIGITS)),
            hourly_at_end=max(0.0, bill.price_at_end - sum(each.hourly_at_end for each in used)),
            is_lower_bound=bill.unpriced_node_hours > 0,
        )
        return Costs(by_queue, occupied, idle)

    def _machines_by(self, horizon: int) -> list[_Machine]:
        self._follow_events(horizon)
        return [machine for machine in self._machines if machine.since <= horizon]

    def _follow_events(self, now: int) -> None:
        """Events come before the autoscaler's actions of the same time. A booting node is not in the cluster yet."""
        while self._events and self._events[-1].at <= now:
            event = self._events.pop()
            match event.change:
                case AddNodes(group):
                    self._add_group(group, event.at)
                case RemoveNode(name) if name in self._by_name and not self._by_name[name].is_booting:
                    self._remove(name, event.at)
                case ResizeNode(name, capacity) if name in self._by_name and not self._by_name[name].is_booting:
                    self._by_name[name].capacity = capacity

    def _add_group(self, group: NodeGroup, now: int) -> None:
        for name, kind in group.first_nodes().items():
            if name not in self._by_name:  # YuniKorn ignores a node whose name is in use.
                self._add(name, group, kind, now).boot(now)

    def _add(self, name: str, group: NodeGroup, kind: NodeType, now: int) -> _Machine:
        if name not in self._by_name:
            machine = self._by_name[name] = _Machine(name, group, kind, now)
            self._machines.append(machine)
            self._sizes[group.name] += 1
            machine.peaks = self._sizes[group.name], len(self._by_name)
        return self._by_name[name]

    def _remove(self, name: str, now: int) -> None:
        machine = self._by_name.pop(name)
        machine.until = now
        self._sizes[machine.group.name] -= 1


def is_stand_in_size(capacity: Resource) -> bool:
    return capacity.get("vcore") == 1 and capacity.get("memory") == MIB


def _is_stand_in(group: NodeGroup) -> bool:
    return group.cordoned and is_stand_in_size(group.node_types[0].capacity)


def billed_groups(scenario: Scenario) -> list[NodeGroup]:
    """All but the token node that an import adds to a cluster which would be empty."""
    return [group for group in scenario.all_nodes if not _is_stand_in(group)]


def _has_price(group: NodeGroup) -> bool:
    return any(kind.price is not None for kind in group.node_types)


def _cost(tenancies: Sequence[_Tenancy], horizon: int, paid: float, is_lower_bound: bool) -> Cost:
    hourly = 0.0
    for _, machine, share, charged_before in tenancies:
        paid += share * (machine.charged_by(horizon) - charged_before)
        if machine.until > horizon:
            hourly += share * machine.hourly_charge()
    return Cost(round(paid, _DIGITS), hourly, is_lower_bound)


class _Bill:
    """The running sums for some nodes."""

    def __init__(self, has_price: bool) -> None:
        self.has_price = has_price  # A priced pool that stays empty costs 0, which is not the same as no price.
        self.peak = 0
        self.node_ms = 0
        self.idle_ms = 0
        self.unpriced_ms = 0
        self.cost = 0.0
        self.nodes_at_end = 0
        self.unpriced_at_end = 0
        self.price_at_end = 0.0

    def add(self, lifetime: int, busy: int, price: float | None, peak: int, *, is_left: bool) -> None:
        self.peak = max(self.peak, peak)
        self.node_ms += lifetime
        self.idle_ms += lifetime - busy
        self.nodes_at_end += is_left
        if price is None:
            self.unpriced_ms += lifetime
            self.unpriced_at_end += is_left
        else:
            self.cost += price * lifetime / HOUR
            self.price_at_end += price if is_left else 0.0

    def bill(self) -> NodeBill:
        return NodeBill(
            node_hours=self.node_ms / HOUR,
            idle_node_hours=self.idle_ms / HOUR,
            peak_nodes=self.peak,
            cost=round(self.cost, _DIGITS) if self.has_price else None,
            nodes_at_end=self.nodes_at_end,
            price_at_end=self.price_at_end,
            unpriced_node_hours=self.unpriced_ms / HOUR,
            unpriced_at_end=self.unpriced_at_end,
        )
