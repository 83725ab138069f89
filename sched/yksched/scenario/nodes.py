"""The nodes of a scenario."""

import re
from collections.abc import Mapping

from attrs import field, frozen

from yksched.constraints import Taint
from yksched.resources import Resource
from yksched.units import MINUTE

DEFAULT_BOOT = 2 * MINUTE
DEFAULT_IDLE = 10 * MINUTE
_NUMBERED_NAME = re.compile(r"(.+)-(?:0|[1-9][0-9]*)")


def numbered(name: str, count: int | None) -> list[str]:
    """The names that an entry makes: name-0, name-1 and so on, or the name alone if there is no count."""
    if count is None:
        return [name]
    return [f"{name}-{number}" for number in range(count)]


def stem_of(name: str) -> str | None:
    """The name without its number: "spot" for "spot-12". None if `numbered` could not have made this name."""
    match = _NUMBERED_NAME.fullmatch(name)
    if match is None:
        return None
    return match[1]


@frozen
class Autoscale:
    """How a pool grows and shrinks. Its size counts the nodes that are booting too. Times are milliseconds."""

    min: int
    max: int
    boot: int = DEFAULT_BOOT  # From the request for a node until it joins.
    idle: int = DEFAULT_IDLE  # How long a node stays empty before it is removed.


@frozen
class NodeGroup:
    """Nodes that are all alike. They have the `listed_names`, or else names made from `name` and `count`."""

    name: str
    capacity: Resource
    count: int | None = None
    listed_names: tuple[str, ...] = ()
    occupied: Resource = field(factory=dict)  # What the pods of other schedulers hold on each node.
    labels: Mapping[str, str] = field(factory=dict)
    taints: tuple[Taint, ...] = ()
    cordoned: bool = False
    autoscale: Autoscale | None = None  # With this the group is a pool, and `count` is its size at time 0.
    price: float | None = None  # Of one node for one hour.
    line: int = field(default=1, eq=False)  # Of its entry in the scenario file, for messages.

    @property
    def size(self) -> int:
        """How many nodes there are. A pool has this many at time 0."""
        if self.listed_names:
            return len(self.listed_names)
        if self.count is None:
            return 1
        return self.count

    @property
    def largest_size(self) -> int:
        """The most nodes that it can have at one time."""
        if self.autoscale is None:
            return self.size
        return self.autoscale.max

    def names(self) -> list[str]:
        return list(self.listed_names) or numbered(self.name, self.count)
