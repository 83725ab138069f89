"""YuniKorn's records of queues, apps and nodes, as its REST API and its dump give them.

YuniKorn leaves out every field that is zero or empty. Times here are milliseconds of the wall clock.
The importer of dumps, the recorder and the live view all use them. Each `of` reads one record from its JSON.
An `Item` is a JSON value. If it is absent it is false, and reads as 0, as empty, or as the default that is passed.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from attrs import frozen

from yksched.config.model import ConfigSource
from yksched.reading.items import Item
from yksched.resources import Resource, nonzero

# The states of an app that has ended.
ENDED = ("Completed", "Failed", "Rejected", "Expired")

_NANOSECONDS_IN_A_MILLISECOND = 10**6
_LOWEST_NUMBER = -(2**63)  # YuniKorn's numbers are signed 64-bit integers, and its priorities 32-bit ones.
_POD_NAME_TAG = "kubernetes.io/meta/podName"
_NAMESPACE_TAG = "kubernetes.io/meta/namespace"
_REQUIRED_NODE_TAG = "yunikorn.apache.org/requiredNode"


def ms(item: Item) -> int:
    """A time in YuniKorn's nanoseconds, as milliseconds."""
    return item.number(lowest=_LOWEST_NUMBER) // _NANOSECONDS_IN_A_MILLISECOND


def _amounts(item: Item) -> Resource:
    """The amount of each type of resource. A negative amount counts as 0."""
    table = item.data
    # A dump has many thousands of these, and nearly all can be used as they are.
    if isinstance(table, dict) and all(type(amount) is int and 0 <= amount < 2**63 for amount in table.values()):
        return table
    return {name: max(0, amount.number(lowest=_LOWEST_NUMBER)) for name, amount in item.entries().items()}


@frozen
class Logged:
    """One entry of an ask's allocation log: why the ask was not placed, how often that happened, and the last time."""

    message: str
    count: int
    at: int

    @classmethod
    def of(cls, item: Item) -> Logged:
        return cls(item["message"].text(), item["count"].number(), ms(item["lastOccurrence"]))


@frozen
class AskState:
    """A pod that runs or waits. Its `key` is the pod's uid."""

    key: str
    name: str
    namespace: str
    request: Resource
    priority: int
    created: int
    node: str | None
    required_node: str | None
    task_group: str | None
    placeholder: bool
    originator: bool
    has_preempted: bool  # It has caused a preemption.
    leaving: bool  # It has been preempted, and is not yet gone.
    log: tuple[Logged, ...]  # The latest entry first.
    tried: bool = False  # The scheduler has considered it.

    @classmethod
    def of(cls, item: Item, *, running: bool) -> AskState:
        tags = item["allocationTags"].texts()
        key = item["allocationKey"].name()
        name = key
        if tags.get(_POD_NAME_TAG):
            name = item["allocationTags"][_POD_NAME_TAG].name()
        node = None
        if running:
            node = item["nodeId"].name()
        log = sorted(map(Logged.of, item["allocationLog"]), key=lambda entry: (-entry.at, -entry.count))
        return cls(
            key=key,
            name=name,
            namespace=tags.get(_NAMESPACE_TAG, ""),
            request=_amounts(item["resource"]),
            priority=item["priority"].number(lowest=-(2**31), highest=2**31 - 1),
            created=ms(item["allocationTime"] or item["requestTime"]),
            node=node,
            required_node=item["requiredNodeId"].text() or tags.get(_REQUIRED_NODE_TAG),
            task_group=item["taskGroupName"].text() or None,
            placeholder=item["placeholder"].flag(),
            originator=item["originator"].flag(),
            has_preempted=item["triggeredPreemption"].flag(),
            leaving=item["preempted"].flag(),
            log=tuple(log),
            tried=not running and item["schedulingAttempted"].flag(),
        )


@frozen
class AppState:
    """An app with its asks."""

    id: str
    queue: str
    state: str
    user: str
    groups: tuple[str, ...]
    submitted: int
    usage: Resource
    running: tuple[AskState, ...]
    pending: tuple[AskState, ...]
    backed_off: bool  # The app has a deadline for a back-off.

    @classmethod
    def of(cls, item: Item) -> AppState:
        return cls(
            id=item["applicationID"].name(),
            queue=item["queueName"].text(),
            state=item["applicationState"].text(),
            user=item["user"].text("nobody"),
            groups=tuple(group.name() for group in item["groups"]),
            submitted=ms(item["submissionTime"]),
            usage=_amounts(item["usedResource"]),
            running=tuple(AskState.of(each, running=True) for each in item["allocations"]),
            pending=tuple(AskState.of(each, running=False) for each in item["requests"]),
            backed_off=bool(item["backoffDeadline"]),
        )


@frozen
class NodeState:
    """A node. `allocated` is what YuniKorn's pods hold on it, and `pods` is their number.

    `occupied` is what other schedulers' pods hold. `reserved_for` has the keys of the asks that have reserved it.
    """

    name: str
    capacity: Resource
    allocated: Resource
    occupied: Resource
    pods: int
    reserved_for: tuple[str, ...]
    cordoned: bool

    @classmethod
    def of(cls, item: Item) -> NodeState:
        return cls(
            name=item["nodeID"].name(),
            capacity=nonzero(_amounts(item["capacity"])),
            allocated=nonzero(_amounts(item["allocated"])),
            occupied=nonzero(_amounts(item["occupied"])),
            pods=len(list(item["allocations"])),
            # In YuniKorn 1.6 a reservation is given as app|key.
            reserved_for=tuple(each.text().rpartition("|")[2] for each in item["reservations"]),
            cordoned=not item["schedulable"].flag(True),
        )


@frozen
class QueueState:
    """A queue. A `managed` one is in the config.

    A parent's *template* gives limits to its dynamic children. A `templated` queue has exactly those limits.
    """

    path: str
    usage: Resource
    guarantee: Resource
    maximum: Resource
    max_apps: int
    managed: bool
    draining: bool
    templated: bool

    @classmethod
    def of(cls, item: Item, template: Item) -> QueueState:
        guarantee = _amounts(item["guaranteedResource"])
        maximum = _amounts(item["maxResource"])
        max_apps = item["maxRunningApps"].number()
        is_templated = (
            guarantee == _amounts(template["guaranteedResource"])
            and maximum == _amounts(template["maxResource"])
            and max_apps == template["maxApplications"].number()
        )
        return cls(
            path=item["queuename"].name(),
            usage=_amounts(item["allocatedResource"]),
            guarantee=guarantee,
            maximum=maximum,
            max_apps=max_apps,
            managed=item["isManaged"].flag(),
            draining=item["status"].text("Active") != "Active",
            templated=is_templated,
        )


def queue_states(item: Item, template: Item | None = None) -> Iterator[QueueState]:
    """The queue and all below it, top down, children by name. `template` is that of its parent."""
    yield QueueState.of(item, template or item.holding(None))
    for child in sorted(item["children"], key=lambda child: child["queuename"].text()):
        yield from queue_states(child, item["template"])


@frozen
class ClusterState:
    """The queues, apps and nodes of one partition at the moment `now`. The queues are keyed by their paths."""

    now: int
    config: ConfigSource | None
    queues: Mapping[str, QueueState]
    apps: tuple[AppState, ...]
    nodes: tuple[NodeState, ...]
