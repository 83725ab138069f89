"""Why Karpenter launched a node, why it removes one, and why it cannot."""

from enum import StrEnum, auto

from attrs import frozen

from yksched.resources import Resource


@frozen
class Launch:
    """What a node was planned for, and why it got its type."""

    pods: int
    requests: Resource  # Of those pods together.
    occupied: Resource  # By the pool's DaemonSets, which need room too.
    replaces: tuple[str, ...]
    types: int  # How many the pool has.
    # The cheaper types, each counted under the first thing that ruled it out.
    too_small: int
    wrong_labels: int
    over_limits: int


class Method(StrEnum):
    """The ways to remove nodes, in the order in which they are tried."""

    EMPTY = auto()
    MULTI = auto()  # Consolidation of several nodes at once.
    SINGLE = auto()


@frozen
class Removal:
    """Nodes that go in one step."""

    method: Method
    nodes: tuple[str, ...]
    chosen_at: int
    price: float | None  # Of those nodes together.
    destinations: tuple[str, ...] = ()  # The nodes of the cluster on which the plan found room for their pods.
    new_type: str | None = None  # Set if they are replaced. It is empty in a pool without types.
    new_price: float | None = None
    # These are set once the second look has confirmed it.
    tainted_at: int | None = None
    replacement: str | None = None


class Hindrance(StrEnum):
    """Why consolidation leaves some nodes alone."""

    NO_PLACE = auto()  # For one of their pods.
    BOOTING_NODE = auto()  # One of their pods would go to a node that is not ready.
    SEVERAL_NODES = auto()  # It would take more than one new node.
    NOT_CHEAPER = auto()


@frozen
class Obstacle:
    hindrance: Hindrance
    pod: str | None = None  # The one that has no place, or would go to a booting node.
    type: str = ""  # For NOT_CHEAPER: the cheapest that would do.
    price: float | None = None
