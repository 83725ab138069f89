"""The parts of Kubernetes' objects that a recording keeps.

Only what is named here is kept. So no environment variable, command line, image or secret can reach the file.
"""

from collections.abc import Mapping
from typing import Any

from attrs import frozen

from yksched.resources import Resource
from ykui.importers.items import Item
from ykui.importers.kubernetes.pods.requests import read_needs
from ykui.importers.kubernetes.shim import gangs, identity
from ykui.importers.kubernetes.timestamps import timestamp_ms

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
