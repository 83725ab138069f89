"""The nodes of a scenario."""

from collections.abc import Mapping

from attrs import field, frozen

from yksched.constraints import Taint
from yksched.resources import Resource


def numbered(name: str, count: int | None) -> list[str]:
    """The names that an entry makes: name-0, name-1 and so on, or the name alone if there is no count."""
    if count is None:
        return [name]
    return [f"{name}-{number}" for number in range(count)]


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
    line: int = field(default=1, eq=False)

    @property
    def size(self) -> int:
        """How many nodes there are."""
        if self.listed_names:
            return len(self.listed_names)
        if self.count is None:
            return 1
        return self.count

    def names(self) -> list[str]:
        return list(self.listed_names) or numbered(self.name, self.count)
