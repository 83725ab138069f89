"""A scenario's nodes and pools, with their keys."""

from collections.abc import Mapping

from attrs import field, frozen

from yksched.constraints import Taint
from yksched.resources import Resource
from yksched.scenario import values
from yksched.scenario.keys import key, section
from yksched.scenario.values import AMOUNTS, FLAG, NAME, NAMES, TIME, number, numbered
from yksched.units import MINUTE

MAX_NODES = 100_000
DEFAULT_BOOT = 2 * MINUTE
DEFAULT_IDLE = 10 * MINUTE

NODE_COUNT = number(0, MAX_NODES)


@frozen
class Autoscale:
    """How a pool grows and shrinks. All keys are written, since they are what a user will want to change."""

    min: int = key(NODE_COUNT, default=0, always=True)
    max: int = key(NODE_COUNT, default=MAX_NODES, required=True)
    boot: int = key(TIME, default=DEFAULT_BOOT, always=True)  # From the request for a node until it joins.
    idle: int = key(TIME, default=DEFAULT_IDLE, always=True)  # How long a node stays empty before it is removed.


@frozen
class NodeGroup:
    """Identical nodes. They have the `listed_names`, or else names made from `name` and `count`."""

    name: str = key(NAME, default="")
    capacity: Resource = key(AMOUNTS, default={}, required=True, written_after="names")
    count: int | None = key(NODE_COUNT, default=None)
    listed_names: tuple[str, ...] = key(NAMES, default=(), name="names")
    occupied: Resource = key(AMOUNTS, default={})  # What the pods of other schedulers hold on each node.
    labels: Mapping[str, str] = key(values.LABELS, default={})
    taints: tuple[Taint, ...] = key(values.TAINTS, default=())
    cordoned: bool = key(FLAG, default=False)
    autoscale: Autoscale | None = key(section(Autoscale), default=None)  # With this the group is a pool.
    price: float | None = key(values.PRICE, default=None)  # Of one node for one hour.
    line: int = field(default=1, eq=False)

    @property
    def size(self) -> int:
        """How many nodes there are. A pool has this many at time 0."""
        if self.listed_names:
            return len(self.listed_names)
        return 1 if self.count is None else self.count

    @property
    def largest_size(self) -> int:
        return self.size if self.autoscale is None else self.autoscale.max

    def names(self) -> list[str]:
        return list(self.listed_names) or numbered(self.name, self.count)
