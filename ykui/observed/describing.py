"""Adds what only Kubernetes knows to the recording. It comes from state dumps, or from Kubernetes itself."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, Protocol

from attrs import define, field, frozen

from yksched.errors import InputError
from yksched.reading.items import Item
from yksched.resources import Resource
from ykui.importers.kubernetes import shim as gangs
from ykui.importers.kubernetes import shim as identity
from ykui.importers.kubernetes.manifest import timestamp_ms
from ykui.importers.kubernetes.requests import read_needs
from ykui.observed.changes import Changes
from ykui.observed.client import Client
from ykui.observed.lives import Pods
from ykui.observed.model import Ending, RecordedPod, Topic
from ykui.observed.pacing import DumpTaker

# WAS record.manifests
# The parts of Kubernetes' objects that a recording keeps.
#
# Only what is named here is kept. So no environment variable, command line, image or secret can reach the file.

_SPEC_KEYS = (
    "nodeSelector",
    "affinity",
    "tolerations",
    "topologySpreadConstraints",
    "priorityClassName",
    "preemptionPolicy",
)
_YUNIKORN = "yunikorn.apache.org/"
# The recording has the app and the user elsewhere. Without them, the pods of many apps can share one spec.
_KNOWN_ALREADY = (f"{_YUNIKORN}app-id", f"{_YUNIKORN}user.info")
_OTHER_LABELS = ("queue", "spark-role")


@frozen(kw_only=True)
class PodDescription:
    """What Kubernetes says of one pod. `key` is its uid, and times are milliseconds since 1970."""

    key: str
    app: str
    name: str
    namespace: str
    created_at: int | None
    request: Resource
    priority: int
    task_group: str | None
    placeholder: bool
    spec: Mapping[str, Any]  # The parts of its manifest that matter for scheduling.
    owner: str | None  # Such as Job/nightly.
    is_gone: bool = False  # It has ended, or has been deleted.
    finished_at: int | None = None  # When its last container ended, if it is gone and Kubernetes tells that.


def describe_pod(pod: Item) -> PodDescription:
    """`pod` has the keys of a pod's metadata and its spec side by side, as in a state dump. Raises InputError."""
    labels = pod["labels"].texts()
    annotations = pod["annotations"].texts()
    namespace = pod["namespace"].text()
    uid = pod["uid"].name()
    return PodDescription(
        key=uid,
        app=identity.with_uid(identity.app_id(labels, annotations, namespace), uid),
        name=pod["name"].name(),
        namespace=namespace,
        created_at=pod["creationTimestamp"].read(timestamp_ms, None),
        request=read_needs(pod).request({}),  # {} means that there are no default requests for containers.
        priority=pod["priority"].number(lowest=-(2**31)),  # A priority is a signed 32-bit number.
        task_group=annotations.get(gangs.TASK_GROUP_NAME),
        placeholder=identity.is_placeholder(labels, annotations),
        spec=_spec(pod, labels, annotations),
        owner=_owner(pod),
    )


def _spec(pod: Item, labels: Mapping[str, str], annotations: Mapping[str, str]) -> dict[str, Any]:
    """The parts of a pod's manifest that matter for scheduling."""
    spec = {key: pod[key].data for key in _SPEC_KEYS}
    spec["annotations"] = _for_yunikorn(annotations)
    spec["labels"] = _for_yunikorn(labels) | {key: labels[key] for key in _OTHER_LABELS if key in labels}
    # All labels are needed to tell whether the pod's anti-affinity selects pods like itself.
    if pod["affinity"]["podAntiAffinity"]:
        spec["labels"] = dict(labels)
    return {key: value for key, value in spec.items() if value}


def _for_yunikorn(entries: Mapping[str, str]) -> dict[str, str]:
    """The labels or annotations that are meant for YuniKorn, except those that the recording has elsewhere."""
    return {key: value for key, value in entries.items() if key.startswith(_YUNIKORN) and key not in _KNOWN_ALREADY}


def _owner(pod: Item) -> str | None:
    """The pod's first owner, such as Job/nightly. None if it has none."""
    for owner in pod["ownerReferences"]:
        return f"{owner['kind'].text()}/{owner['name'].text()}"
    return None


def time_of_finishing(pod: Item) -> int | None:
    """When the pod's last container ended. None if Kubernetes does not tell."""
    containers = pod["status"]["containerStatuses"]
    times = [container["state"]["terminated"]["finishedAt"].read(timestamp_ms, None) for container in containers]
    return max(filter(None, times), default=None)


def describe_node(node: Item) -> dict[str, Any]:
    """The node's labels and taints, and whether it is cordoned. The recording keeps this under Topic.NODE_DETAILS."""
    taints = [{key: taint[key].text() for key in ("key", "value", "effect")} for taint in node["taints"]]
    details: dict[str, Any] = {"labels": node["labels"].texts(), "taints": taints}
    if node["unschedulable"].flag():
        details["unschedulable"] = True
    return details


def describe_priority_class(priority_class: Item) -> dict[str, Any]:
    return {
        "value": priority_class["value"].number(lowest=-(2**31)),
        "preemptionPolicy": priority_class["preemptionPolicy"].text("PreemptLowerPriority"),
        "annotations": _for_yunikorn(priority_class["annotations"].texts()),
    }


# WAS record.describing
# Adds what only Kubernetes knows to the recording. It comes from state dumps, or from Kubernetes itself.
#
# To describe a pod or a node is to give those facts, such as selectors, labels and taints.
# After each poll, the recorder asks a `Describer` for new descriptions, and passes them to `take_in`.
#
# `Pods` holds the recording's pods by their keys. Those in `alive` have not ended. `change` returns the changed pod.
# `Changes` records the things that seldom change. `latest[topic]` has the present value of each, by its name.


@define
class Descriptions:
    """Pods by their keys, and nodes and priority classes by their names."""

    pods: dict[str, PodDescription] = field(factory=dict)
    nodes: dict[str, dict[str, Any]] = field(factory=dict)
    priority_classes: dict[str, dict[str, Any]] = field(factory=dict)


class Describer(Protocol):
    """A source that watches Kubernetes, as `kubernetes.py` does.

    The recorder uses `DumpDescriber` if it has no such source, or while that source has trouble.
    """

    @property
    def trouble(self) -> str:
        """Why nothing new can be learned at present, or an empty text."""

    def describe(self, pods: Pods, changes: Changes, now: int) -> Descriptions:
        """What has been learned since the last call."""

    def sees_alive(self, key: str) -> bool:
        """Whether this pod is known to exist now, and not to have ended."""


def take_in(descriptions: Descriptions, pods: Pods, changes: Changes, now: int) -> None:
    """Put the descriptions into the recording's pods and its table of changes. `now` is the time of the poll."""
    for description in descriptions.pods.values():
        _take_pod(description, pods, now)
    for name, details in descriptions.nodes.items():
        changes.note(Topic.NODE_DETAILS, name, now, details)
    for name, value in descriptions.priority_classes.items():
        changes.note(Topic.PRIORITY_CLASS, name, now, value)
    # Forget the details of nodes that are gone, so that memory does not grow over days. The file keeps them.
    for name in changes.latest[Topic.NODE_DETAILS].keys() - changes.latest[Topic.NODE].keys():
        if name not in descriptions.nodes:
            del changes.latest[Topic.NODE_DETAILS][name]


def _take_pod(description: PodDescription, pods: Pods, now: int) -> None:
    pod = pods.find(description.key)
    if pod is None and description.is_gone:
        return
    pod = pod or RecordedPod(description.key)
    if pod.name is None:  # YuniKorn's list of apps has never had this pod, so these fields are still empty.
        pod = pods.change(
            pod,
            app=pod.app or description.app,
            name=description.name,
            namespace=description.namespace,
            request=pod.request or description.request,
            priority=description.priority,
            task_group=description.task_group,
            placeholder=description.placeholder,
        )
    created_at = description.created_at or pod.created_at
    pod = pods.change(pod, spec=description.spec, owner=description.owner or pod.owner, created_at=created_at)
    _take_fate(description, pod, pods, now)


def _take_fate(description: PodDescription, pod: RecordedPod, pods: Pods, now: int) -> None:
    """Correct the pod's end by what Kubernetes says, unless the end and its cause are already known."""
    has_no_known_end = pod.ended_at is None or pod.why == Ending.UNKNOWN
    if not has_no_known_end:
        return
    if pod.started_at is not None and description.is_gone:  # The core's own event, if one comes, is more exact.
        ended_at = max(pod.started_at, min(description.finished_at or now, now))
        pods.change(pod, ended_at=ended_at, why=Ending.FINISHED.value)
    elif pod.started_at is not None:
        # The pod still runs, so any guess that it ended is undone.
        pods.change(pod, ended_at=None, why=None)
    elif pod.asked_at is None and pod.ended_at is None and description.is_gone:
        # The pod was deleted before it reached the core.
        pods.change(pod, ended_at=now, why=Ending.WITHDRAWN.value)


class DumpDescriber:
    """Takes a state dump when a pod or a node cannot be described in any other way.

    Dumps fill at most this `share` of the time. `clock` gives seconds.
    """

    def __init__(self, client: Client, share: float, clock: Callable[[], float]) -> None:
        self._dumps = DumpTaker(client, share, clock)
        # The pods and nodes that the latest dump was taken for. They do not cause another dump.
        self._asked_about: set[str] = set()
        self._fault = ""

    @property
    def trouble(self) -> str:
        return self._dumps.trouble or self._fault

    def describe(self, pods: Pods, changes: Changes, now: int) -> Descriptions:
        """Descriptions from a new dump. They are empty if no dump is needed or allowed now, or if it fails."""
        _share_specs(pods)
        unknown = {pod.key for pod in pods.alive.values() if pod.spec is None}
        unknown |= changes.latest[Topic.NODE].keys() - changes.latest[Topic.NODE_DETAILS].keys()
        if unknown <= self._asked_about or not self._dumps.is_allowed():
            return Descriptions()
        dump = self._dumps.take()
        if dump is None:
            return Descriptions()
        # A dump that is not older than the poll has all that can be learned about these pods and nodes.
        if dump.at >= now:
            self._asked_about = unknown
        try:
            descriptions = _read_cache(dump.cache, pods)
        except InputError as error:
            self._fault = str(error)
            return Descriptions()
        self._fault = ""
        return descriptions


def _share_specs(pods: Pods) -> None:
    """Give each pod without a spec that of a similar pod, such as an earlier executor of its app. That saves dumps.

    A spec is the part of a pod's manifest that matters for scheduling.
    """
    undescribed = [pod for pod in pods.alive.values() if pod.spec is None and pod.name]
    apps = {pod.app for pod in undescribed}
    specs = {_likeness(pod): pod.spec for pod in pods.alive.values() if pod.app in apps and pod.spec is not None}
    for pod in undescribed:
        pods.change(pod, spec=specs.get(_likeness(pod)))


def _likeness(pod: RecordedPod) -> Hashable:
    """A key for a pod. Pods with equal keys are assumed to have the same spec."""
    stem = (pod.name or "").rpartition("-")[0] or pod.name  # "job-exec-7" gives "job-exec".
    request = frozenset((pod.request or {}).items())
    return pod.app, stem, request, pod.priority, pod.task_group, pod.placeholder, pod.required_node


def _read_cache(cache: Item, pods: Pods) -> Descriptions:
    """From the shim's part of a dump: all nodes and priority classes, and the pods that still lack a description."""
    descriptions = Descriptions()
    for item in cache["pods"].entries().values():
        known = pods.alive.get(item["uid"].text())
        # A pod that waits for YuniKorn, but that the core does not know, is held back by the shim.
        is_held = known is None and not item["nodeName"].text() and item["schedulerName"].text() == "yunikorn"
        if is_held or (known and known.spec is None):
            description = describe_pod(item)
            descriptions.pods[description.key] = description
    for name, item in cache["nodes"].entries().items():
        descriptions.nodes[name] = describe_node(item)
    for name, item in cache["priorityClasses"].entries().items():
        descriptions.priority_classes[name] = describe_priority_class(item)
    return descriptions
