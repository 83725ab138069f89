"""A scenario's nodes and pools, with their keys."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import chain, repeat
from typing import NamedTuple

from attrs import evolve, field, frozen

from yksched.constraints import Taint
from yksched.reading.fields import Fields, name_in
from yksched.reading.scalars import whole_number
from yksched.reading.yaml_writing import OneLine
from yksched.resources import Resource
from yksched.scenario import values
from yksched.scenario.keys import Form, key, keys_of, scalar, section
from yksched.scenario.values import AMOUNTS, FLAG, NAME, NAMES, TIME, number, numbered
from yksched.units import MILLICORES_PER_CORE, MINUTE, duration_text, milliseconds

MAX_NODES = 100_000
MAX_TYPES = 5_000
NO_MAX = 2**31 - 1
DEFAULT_BOOT = 2 * MINUTE
DEFAULT_IDLE = 10 * MINUTE
NEVER = 2**61  # As an idle time.

NODE_COUNT = number(0, MAX_NODES)
_KARPENTER_KEYS = ("limits", "consolidate", "budget", "empty_budget")


class Budget(NamedTuple):
    """The number or the share in a disruption budget, such as that of the nodes which Karpenter may remove at once."""

    amount: int
    is_percent: bool

    def __str__(self) -> str:
        return f"{self.amount}%" if self.is_percent else str(self.amount)

    def of(self, total: int) -> int:
        """A share is rounded up."""
        return -(-total * self.amount // 100) if self.is_percent else self.amount


DEFAULT_BUDGET = Budget(10, is_percent=True)


def budget(text: str) -> Budget:
    is_percent = text.endswith("%")
    try:
        return Budget(whole_number(0, 100 if is_percent else NO_MAX)(text.removesuffix("%").strip()), is_percent)
    except ValueError:
        raise ValueError(f"'{text}' is neither a number of nodes nor a whole share from 0% to 100%") from None


def _budgets_to_data(budgets: tuple[Budget, ...]) -> object:
    written = [str(each) if each.is_percent else each.amount for each in budgets]
    return written[0] if len(written) == 1 else written


_BUDGETS = Form(lambda fields, name: fields.one_or_each(name, budget), _budgets_to_data)


def idle_time(text: str) -> int:
    return NEVER if text.strip().lower() == "never" else milliseconds(text)


def idle_text(time: int) -> str:
    return "never" if time == NEVER else duration_text(time)


_IDLE = scalar(idle_time, idle_text)


@frozen
class Autoscale:
    """How a pool grows and shrinks. Some defaults are written too, since they are what a user will want to change."""

    min: int = key(NODE_COUNT, default=0, always=True)
    max: int = key(NODE_COUNT, default=NO_MAX)
    boot: int = key(TIME, default=DEFAULT_BOOT, always=True)  # From the request for a node until it joins.
    idle: int = key(_IDLE, default=DEFAULT_IDLE, always=True)  # How long a node is empty, or quiet, before it may go.
    # The rest are Karpenter's.
    limits: Resource = key(AMOUNTS, default={})  # On the sum of the pool's machines.
    consolidate: bool = key(FLAG, default=False)  # Whether it evicts pods to save money.
    budget: tuple[Budget, ...] = key(_BUDGETS, default=())  # The least of them holds.
    empty_budget: tuple[Budget, ...] = key(_BUDGETS, default=())  # In place of `budget`, for empty nodes.
    name_seed: int = 0  # In a variant, this shuffles the numbers of new nodes, since real ones have random names.

    @property
    def lets_nodes_go(self) -> bool:
        return self.idle != NEVER

    @property
    def evicts(self) -> bool:
        return self.consolidate and self.lets_nodes_go and all(each.amount for each in self.budget)

    def allowed_removals(self, nodes: int, *, empty: bool) -> int:
        """How many of the pool's ready nodes may be on their way out at once."""
        budgets = (self.empty_budget if empty else ()) or self.budget or (DEFAULT_BUDGET,)
        return min(each.of(nodes) for each in budgets)


@frozen
class NodeType:
    """An instance type that a pool may launch."""

    name: str = key(NAME, default="", required=True)
    capacity: Resource = key(AMOUNTS, default={}, required=True)  # What pods can have.
    machine: Resource = key(AMOUNTS, default={})  # The whole machine, as far as it differs.
    price: float | None = key(values.PRICE, default=None)
    labels: Mapping[str, str] = key(values.LABELS, default={})  # On top of the pool's.
    count: int = key(NODE_COUNT, default=0)  # How many of the pool's nodes at time 0 are of this type.

    @property
    def whole_machine(self) -> Resource:
        """What a pool's limits count. The system keeps a part of a core, but a machine has whole ones."""
        cores = -(-self.capacity.get("vcore", 0) // MILLICORES_PER_CORE)
        return self.capacity | {"vcore": cores * MILLICORES_PER_CORE} | self.machine


def _read_types(pool: Fields, name: str) -> tuple[NodeType, ...]:
    keys, entries = keys_of(NodeType), pool.items(name)
    if not 1 <= len(entries) <= MAX_TYPES:
        pool.complain(f"{name}: a pool has 1 to {MAX_TYPES:,} types, and this has {len(entries):,}", name)
        return ()
    listed = (pool.nested(entry, keys.names, f"{pool.where}, type {name_in(entry)}".strip()) for entry in entries)
    return tuple(NodeType(**keys.read(fields)) for fields in listed)


_TYPES = Form(_read_types, lambda types: [OneLine(keys_of(NodeType).write(each, {})) for each in types])


@frozen
class NodeGroup:
    """Nodes that are identical, but for their `types`. They have the `listed_names`, or names made from `name`."""

    name: str = key(NAME, default="")
    capacity: Resource = key(AMOUNTS, default={}, always=True, written_after="names")
    count: int | None = key(NODE_COUNT, default=None)
    listed_names: tuple[str, ...] = key(NAMES, default=(), name="names")
    occupied: Resource = key(AMOUNTS, default={})  # What the pods of other schedulers hold on each node.
    labels: Mapping[str, str] = key(values.LABELS, default={})
    taints: tuple[Taint, ...] = key(values.TAINTS, default=())
    cordoned: bool = key(FLAG, default=False)
    autoscale: Autoscale | None = key(section(Autoscale), default=None)  # With this the group is a pool.
    price: float | None = key(values.PRICE, default=None)  # Of one node for one hour.
    types: tuple[NodeType, ...] = key(_TYPES, default=())  # In place of `capacity` and `price`.
    line: int = field(default=1, eq=False)

    @property
    def size(self) -> int:
        """How many nodes there are. A pool has this many at time 0."""
        if self.listed_names:
            return len(self.listed_names)
        return 1 if self.count is None else self.count

    @property
    def largest_size(self) -> int:
        """A pool with no `max` counts with the nodes that it starts with."""
        return self.size if self.autoscale is None or self.autoscale.max == NO_MAX else self.autoscale.max

    @property
    def node_types(self) -> tuple[NodeType, ...]:
        """Its `types`, or else a single one without a name."""
        return self.types or (NodeType("", self.capacity, price=self.price),)

    def names(self) -> list[str]:
        return list(self.listed_names) or numbered(self.name, self.count)

    def first_nodes(self) -> dict[str, NodeType]:
        """The type of each node at time 0. The types' counts come first, and any other node is of the first type."""
        types = self.node_types
        counted = (each for each in types for _ in range(each.count))
        return dict(zip(self.names(), chain(counted, repeat(types[0])), strict=False))

    def labels_of(self, node_type: NodeType) -> Mapping[str, str]:
        return {**self.labels, **node_type.labels} if node_type.labels else self.labels

    def of_type(self, node_type: NodeType) -> "NodeGroup":
        """The same entry, as if all its nodes were of this type."""
        if not self.types:
            return self
        labels = self.labels_of(node_type)
        return evolve(self, capacity=node_type.capacity, price=node_type.price, labels=labels, types=())


def pool_faults(group: NodeGroup, *, is_karpenter: bool) -> Iterator[str]:
    """What is wrong with an entry's types, and what its autoscaler would have to ignore."""
    bounds = group.autoscale
    if bounds is None:
        if group.types:
            yield "types: only a pool has types; add autoscale, or give a capacity"
    elif is_karpenter:
        if bounds.min:
            yield "min: Karpenter's pools have no minimum; nodes that always stay are an entry without autoscale"
        yield from _type_faults(group)
    else:
        given = {"types": group.types} | {name: getattr(bounds, name) for name in _KARPENTER_KEYS}
        if keys := [name for name, value in given.items() if value]:
            yield f"{', '.join(keys)}: for Karpenter only; add 'autoscaler: karpenter' at the top of the scenario"
        elif bounds.max == NO_MAX:
            yield "'max' is missing; only under 'autoscaler: karpenter' may a pool do without"


def _type_faults(pool: NodeGroup) -> Iterator[str]:
    if not pool.types:
        return
    if pool.capacity or pool.price is not None:
        yield "give types, or else capacity and price"
    name, uses = Counter(each.name for each in pool.types).most_common(1)[0]
    if uses > 1:
        yield f"two types are called '{name}'"
    unpriced = [each.name for each in pool.types if each.price is None]
    if 0 < len(unpriced) < len(pool.types):
        yield f"the type '{unpriced[0]}' has no price; Karpenter chooses by price, so give one to every type"
    counted = sum(each.count for each in pool.types)
    if counted > pool.size:
        yield f"the counts of its types add up to {counted}, which is above the pool's count of {pool.size}"
