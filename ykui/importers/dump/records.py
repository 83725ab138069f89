"""YuniKorn's records of queues, apps and nodes. It leaves out every field that is zero or empty."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from attrs import frozen

from yksched.resources import Resource, nonzero
from yksched.scheduler.state.queues import MAX_PRIORITY, MIN_PRIORITY
from ykui.importers.items import Item

_NS_PER_MS = 10**6
_POD_NAME, _NAMESPACE = "kubernetes.io/meta/podName", "kubernetes.io/meta/namespace"
ENDED = ("Completed", "Failed", "Rejected", "Expired")


def _amounts(item: Item) -> Resource:
    if isinstance(item.data, dict) and all(
        type(amount) is int and 0 <= amount < 2**63 for amount in item.data.values()
    ):
        return item.data
    return {name: max(0, each.number(lowest=-(2**63))) for name, each in item.entries().items()}


def ms(item: Item) -> int:
    return item.number(lowest=-(2**63)) // _NS_PER_MS


@frozen
class Logged:
    message: str
    count: int
    at: int


@frozen
class AskState:
    """Times are milliseconds of the wall clock."""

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
    has_preempted: bool
    leaving: bool
    log: tuple[Logged, ...]  # The latest first.

    @classmethod
    def of(cls, item: Item, *, running: bool) -> AskState:
        tags, key = item["allocationTags"].texts(), item["allocationKey"].name()
        log = (
            Logged(each["message"].text(), each["count"].number(), ms(each["lastOccurrence"]))
            for each in item["allocationLog"]
        )
        return cls(
            key,
            name=item["allocationTags"][_POD_NAME].name() if tags.get(_POD_NAME) else key,
            namespace=tags.get(_NAMESPACE, ""),
            request=_amounts(item["resource"]),
            priority=item["priority"].number(0, MIN_PRIORITY, MAX_PRIORITY),
            created=ms(item["allocationTime"] or item["requestTime"]),
            node=item["nodeId"].name() if running else None,
            required_node=item["requiredNodeId"].text() or tags.get("yunikorn.apache.org/requiredNode"),
            task_group=item["taskGroupName"].text() or None,
            placeholder=item["placeholder"].flag(),
            originator=item["originator"].flag(),
            has_preempted=item["triggeredPreemption"].flag(),
            leaving=item["preempted"].flag(),
            log=tuple(sorted(log, key=lambda entry: (-entry.at, -entry.count))),
        )


@frozen
class AppState:
    id: str
    queue: str
    state: str
    user: str
    groups: tuple[str, ...]
    submitted: int
    usage: Resource
    running: tuple[AskState, ...]
    pending: tuple[AskState, ...]
    backed_off: bool

    @classmethod
    def of(cls, item: Item) -> AppState:
        return cls(
            item["applicationID"].name(),
            item["queueName"].text(),
            item["applicationState"].text(),
            item["user"].text("nobody"),
            tuple(group.name() for group in item["groups"]),
            ms(item["submissionTime"]),
            _amounts(item["usedResource"]),
            tuple(AskState.of(each, running=True) for each in item["allocations"]),
            tuple(AskState.of(each, running=False) for each in item["requests"]),
            bool(item["backoffDeadline"]),
        )


@frozen
class NodeState:
    name: str
    capacity: Resource
    allocated: Resource
    occupied: Resource
    pods: int
    reserved_for: tuple[str, ...]
    cordoned: bool

    @classmethod
    def of(cls, item: Item) -> NodeState:
        capacity, allocated, occupied = (nonzero(_amounts(item[key])) for key in ("capacity", "allocated", "occupied"))
        keys = tuple(each.text().rpartition("|")[2] for each in item["reservations"])  # In 1.6 they are app|key.
        pods, cordoned = len(list(item["allocations"])), not item["schedulable"].flag(True)
        return cls(item["nodeID"].name(), capacity, allocated, occupied, pods, keys, cordoned)


@frozen
class QueueState:
    """`templated` says that its limits are just those of its parent's template."""

    path: str
    usage: Resource
    guarantee: Resource
    maximum: Resource
    max_apps: int
    managed: bool
    draining: bool
    templated: bool


def queue_states(item: Item, template: Item | None = None) -> Iterator[QueueState]:
    """Top down, children by name."""
    limits = _amounts(item["guaranteedResource"]), _amounts(item["maxResource"]), item["maxRunningApps"].number()
    given = (
        (
            _amounts(template["guaranteedResource"]),
            _amounts(template["maxResource"]),
            template["maxApplications"].number(),
        )
        if template
        else ({}, {}, 0)
    )
    draining = item["status"].text("Active") != "Active"
    yield QueueState(
        item["queuename"].name(),
        _amounts(item["allocatedResource"]),
        *limits,
        item["isManaged"].flag(),
        draining,
        limits == given,
    )
    for child in sorted(item["children"], key=lambda child: child["queuename"].text()):
        yield from queue_states(child, item["template"])


@frozen
class ClusterState:
    """One partition at the moment `now`. `config` is bare data."""

    now: int
    config: object
    queues: Mapping[str, QueueState]
    apps: tuple[AppState, ...]
    nodes: tuple[NodeState, ...]
