"""Ways in which there is too little of one resource."""

from attrs import frozen

from yksched.resources import Amounts, within

APPLICATIONS = "applications"  # Stands for the resource, where a user's or group's limit counts apps.


@frozen
class Excess:
    """What is `used` and what is `asked` add up to more than the `limit`."""

    resource: str
    used: int
    asked: int
    limit: int

    @property
    def short(self) -> int:
        """How much is missing."""
        return self.used + self.asked - self.limit


@frozen
class ScatteredRoom:
    """The nodes together have enough of a resource `free`, but no single node has what is `asked`."""

    resource: str
    asked: int
    free: int
    most_on_one_node: int


@frozen
class AboveLargestNode:
    """A pod asks for more of a resource than the `largest` node has, even when it is empty."""

    resource: str
    asked: int
    largest: int


def excesses(request: Amounts, used: Amounts, limit: Amounts) -> tuple[Excess, ...]:
    """Each resource of the request that is not within what is left of the limit."""
    found = []
    for name, asked in request.items():
        if name not in limit:
            continue
        in_use = used.get(name, 0)
        if not within({name: asked}, {name: limit[name] - in_use}):
            found.append(Excess(name, used=in_use, asked=asked, limit=limit[name]))
    return tuple(found)
