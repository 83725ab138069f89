"""A cluster at one moment, whether it comes from a poll, a state dump or a recording.

Each `of` reads one of YuniKorn's JSON records, which leave out every field that is zero or empty.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from attrs import evolve, frozen

from yksched.reading.items import Item
from yksched.resources import Resource, nonzero
from ykui.kubernetes.metadata import scheduled_at
from ykui.observed.allocation_log import AllocationLog, LogEntry
from ykui.observed.lives import PodLife
from ykui.observed.manifests import Manifests, NodeDetails, read_pod
from ykui.observed.times import read_time

PARTITION = "default"  # The only one that ykui reads.

_ENDED_STATES = ("Completed", "Failed", "Rejected", "Expired")
_POD_NAME_TAG = "kubernetes.io/meta/podName"
_NAMESPACE_TAG = "kubernetes.io/meta/namespace"
_REQUIRED_NODE_TAG = "yunikorn.apache.org/requiredNode"


@frozen
class AskState:
    """A pod that runs or waits."""

    key: str  # The pod's uid.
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
    leaving: bool  # It has been preempted, and is not yet gone.
    log: AllocationLog
    tried: bool = False  # The scheduler has considered it.

    @classmethod
    def of(cls, item: Item, *, running: bool) -> AskState:
        tags = item["allocationTags"].texts()
        key = item["allocationKey"].name()
        return cls(
            key=key,
            name=item["allocationTags"][_POD_NAME_TAG].name() if tags.get(_POD_NAME_TAG) else key,
            namespace=tags.get(_NAMESPACE_TAG, ""),
            request=_amounts(item["resource"]),
            priority=item["priority"].number(lowest=-(2**31), highest=2**31 - 1),
            created=read_time(item["allocationTime"] or item["requestTime"]),
            node=item["nodeId"].name() if running else None,
            required_node=item["requiredNodeId"].text() or tags.get(_REQUIRED_NODE_TAG),
            task_group=item["taskGroupName"].text() or None,
            placeholder=item["placeholder"].flag(),
            originator=item["originator"].flag(),
            has_preempted=item["triggeredPreemption"].flag(),
            leaving=item["preempted"].flag(),
            log=_log(item["allocationLog"]),
            tried=not running and item["schedulingAttempted"].flag(),
        )

    @classmethod
    def of_life(
        cls,
        pod: PodLife,
        *,
        node: str | None = None,
        has_preempted: bool = False,
        leaving: bool = False,
        log: AllocationLog = (),
    ) -> AskState:
        return cls(
            key=pod.key,
            name=pod.name or pod.key,
            namespace=pod.namespace or "",
            request=pod.request or {},
            priority=pod.priority,
            created=pod.first_seen_at,
            node=node,
            required_node=pod.required_node,
            task_group=pod.task_group,
            placeholder=pod.placeholder,
            originator=pod.originator,
            has_preempted=has_preempted,
            leaving=leaving,
            log=log,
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
    backed_off: bool = False
    # The core tells neither of these. They come from the manifests, or from a recording.
    held: tuple[AskState, ...] = ()  # Real pods that the shim keeps from the core while the gang is gathering.
    gang_started_at: int | None = None  # When the first placeholder got a node, which starts the gang's timer.

    @classmethod
    def of(cls, item: Item) -> AppState:
        return cls(
            id=item["applicationID"].name(),
            queue=item["queueName"].text(),
            state=item["applicationState"].text(),
            user=item["user"].text("nobody"),
            groups=tuple(group.name() for group in item["groups"]),
            submitted=read_time(item["submissionTime"]),
            usage=_amounts(item["usedResource"]),
            running=tuple(AskState.of(each, running=True) for each in item["allocations"]),
            pending=tuple(AskState.of(each, running=False) for each in item["requests"]),
            backed_off=bool(item["backoffDeadline"]),
        )

    @property
    def asks(self) -> tuple[AskState, ...]:
        return self.running + self.pending

    @property
    def has_ended(self) -> bool:
        return self.state in _ENDED_STATES

    @property
    def is_gathering(self) -> bool:
        return any(ask.placeholder for ask in self.pending)


@frozen
class NodeState:
    name: str
    capacity: Resource
    allocated: Resource  # By YuniKorn's pods.
    occupied: Resource  # By other schedulers' pods.
    pods: int
    reserved_for: tuple[str, ...]  # The keys of the asks.
    cordoned: bool

    @classmethod
    def of(cls, item: Item) -> NodeState:
        return cls(
            name=item["nodeID"].name(),
            capacity=nonzero(_amounts(item["capacity"])),
            allocated=nonzero(_amounts(item["allocated"])),
            occupied=nonzero(_amounts(item["occupied"])),
            pods=len(list(item["allocations"])),
            # YuniKorn 1.6 gives a reservation as app|key.
            reserved_for=tuple(each.text().rpartition("|")[2] for each in item["reservations"]),
            cordoned=not item["schedulable"].flag(True),
        )


@frozen
class QueueState:
    path: str
    usage: Resource
    guarantee: Resource
    maximum: Resource
    max_apps: int
    managed: bool  # It is in the config.
    draining: bool
    templated: bool  # It has exactly the limits of its parent's child template.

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


@frozen(kw_only=True)
class Snapshot:
    now: int
    version: str  # YuniKorn's, such as 1.8.0. Empty if it is not known.
    queues: Mapping[str, QueueState]  # By path, from the root down.
    apps: tuple[AppState, ...]
    nodes: tuple[NodeState, ...]
    manifests: Manifests = Manifests()

    def manifest_of(self, ask: AskState) -> Item | None:
        return self.manifests.pods.get(ask.key) or self.manifests.pods_by_name.get(f"{ask.namespace}/{ask.name}")

    def with_gangs_completed(self) -> Snapshot:
        """Fills in each app's `held` and `gang_started_at` from a dump's manifests."""
        return evolve(self, apps=tuple(self._completed(app) for app in self.apps))

    def described_by(
        self, pods: Sequence[PodLife], nodes: Mapping[str, NodeDetails], priority_classes: Mapping[str, object]
    ) -> Snapshot:
        """Fills in the manifests, and each app's `held`, from what a recorder knows of the pods that are alive."""
        item = Item.of(None, "the recording").holding
        specs = {pod.key: item(pod.spec) for pod in pods if pod.spec is not None}
        held = defaultdict(list)
        for pod in pods:
            if pod.key in specs and pod.asked_at is None and pod.started_at is None and not pod.placeholder:
                held[pod.app].append(AskState.of_life(pod))
        apps = tuple(evolve(app, held=tuple(held[app.id])) if app.is_gathering else app for app in self.apps)
        classes = {name: item(value) for name, value in priority_classes.items()}
        return evolve(self, apps=apps, manifests=Manifests(nodes, specs, classes))

    def _completed(self, app: AppState) -> AppState:
        if not any(ask.placeholder for ask in app.asks):
            return app
        placed = filter(None, (self.manifest_of(ask) for ask in app.running if ask.placeholder))
        started_at = min(filter(None, (scheduled_at(manifest["status"]) for manifest in placed)), default=None)
        return evolve(app, held=tuple(self._held(app)) if app.is_gathering else (), gang_started_at=started_at)

    def _held(self, app: AppState) -> Iterator[AskState]:
        known = {ask.key for ask in app.asks}
        for manifest in self.manifests.unbound.get(app.id, ()):
            if manifest["uid"].text() in known:
                continue
            pod = read_pod(manifest)
            if not pod.placeholder:
                yield AskState.of_life(evolve(pod, created_at=pod.created_at or app.submitted))


def read_queues(root: Item) -> dict[str, QueueState]:
    return {queue.path: queue for queue in _queue_and_those_below(root, template=root.holding(None))}


def _queue_and_those_below(item: Item, template: Item) -> Iterator[QueueState]:
    yield QueueState.of(item, template)
    for child in sorted(item["children"], key=lambda child: child["queuename"].text()):
        yield from _queue_and_those_below(child, item["template"])


def read_version(clusters: Item) -> str:
    """The version that the shim gave when it registered with the core."""
    versions = (build["buildVersion"].text() for cluster in clusters for build in cluster["rmBuildInformation"])
    return next(filter(None, versions), "")


def _log(item: Item) -> AllocationLog:
    if not item:
        return ()
    entries = [
        LogEntry(each["message"].text(), each["count"].number(), read_time(each["lastOccurrence"])) for each in item
    ]
    return tuple(sorted(entries, key=lambda entry: (-entry.at, -entry.count)))


def _amounts(item: Item) -> Resource:
    """A negative amount counts as 0."""
    amounts = item.data
    # A dump has many thousands of these, and nearly all can be used as they are.
    if isinstance(amounts, dict) and all(type(amount) is int and 0 <= amount < 2**63 for amount in amounts.values()):
        return amounts
    return {name: max(0, amount.number(lowest=-(2**63))) for name, amount in item.entries().items()}
