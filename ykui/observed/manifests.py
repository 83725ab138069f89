"""What only Kubernetes knows of a cluster, such as labels, taints and selectors. YuniKorn's lists have none of it.

A manifest here has the keys of its metadata and of its spec side by side, as in the shim's part of a state dump.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from attrs import asdict, field, frozen

from yksched.constraints import Taint
from yksched.reading.items import Item
from yksched.units import SECOND
from ykui.kubernetes.constraints import read_taints
from ykui.kubernetes.disruption import DO_NOT_DISRUPT
from ykui.kubernetes.metadata import TASK_GROUP_NAME, YUNIKORN, app_id, is_placeholder, timestamp, with_uid
from ykui.kubernetes.requests import read_needs
from ykui.observed.lives import PodLife

CORDON_TAINT = "node.kubernetes.io/unschedulable"
_TO_BE_DELETED = "ToBeDeletedByClusterAutoscaler"
_REMOVAL_TAINTS = ("karpenter.sh/disrupt", _TO_BE_DELETED)
# A node gets taints with these prefixes when it is cordoned, fails or is about to be removed.
_TEMPORARY_TAINTS = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    *_REMOVAL_TAINTS,
    "karpenter.sh/unregistered",
    "DeletionCandidateOfClusterAutoscaler",
    "aws-node-termination-handler/",
    "cloud.google.com/impending-node-termination",
)
# A recording keeps only what is named here, so no environment variable, command line, image or secret can reach it.
_KEPT_KEYS = (
    "nodeSelector",
    "affinity",
    "tolerations",
    "topologySpreadConstraints",
    "priorityClassName",
    "preemptionPolicy",
)
_KEPT_LABELS = ("queue", "spark-role")
# A recording has the app and the user elsewhere. Without them, the pods of many apps can share one spec.
_KEPT_ELSEWHERE = (f"{YUNIKORN}app-id", f"{YUNIKORN}user.info")
# A pod's spec has this key if its annotations would include do-not-disrupt. Older recordings dropped that.
KNOWS_PROTECTION = "knowsProtection"
_LOWEST_PRIORITY = -(2**31)


def is_lasting(taint: Taint) -> bool:
    """A temporary taint comes after the node's pods, so their being there does not prove that they tolerate it."""
    return not taint.key.startswith(_TEMPORARY_TAINTS)


def condemned_at(taints: Iterable[Taint]) -> int | None:
    """When Cluster Autoscaler chose to remove a node. Its taint has that Unix time as its value."""
    times = (taint.value for taint in taints if taint.key == _TO_BE_DELETED)
    return next((int(time) * SECOND for time in times if time.isdecimal() and len(time) == 10), None)


@frozen
class NodeDetails:
    labels: Mapping[str, str] = field(factory=dict)
    taints: tuple[Taint, ...] = ()
    unschedulable: bool = False
    created_at: int | None = field(default=None, eq=False)  # It tells the node from another of the same name.

    @classmethod
    def of(cls, manifest: Item) -> NodeDetails:
        return cls(
            labels=manifest["labels"].texts(),
            taints=read_taints(manifest["taints"]),
            unschedulable=manifest["unschedulable"].flag(),
            created_at=timestamp(manifest["creationTimestamp"]),
        )

    @classmethod
    def of_recorded(cls, value: Mapping[str, Any]) -> NodeDetails:
        taints = tuple(Taint(**taint) for taint in value["taints"])
        return cls(value["labels"], taints, value.get("unschedulable", False), value.get("created_at"))

    def to_record(self) -> dict[str, Any]:
        value = {"labels": self.labels, "taints": [asdict(taint) for taint in self.taints]}
        optional = {"unschedulable": self.unschedulable, "created_at": self.created_at}
        return value | {key: each for key, each in optional.items() if each}

    @property
    def lasting_taints(self) -> tuple[Taint, ...]:
        return tuple(filter(is_lasting, self.taints))

    @property
    def is_condemned(self) -> bool:
        """Whether an autoscaler has chosen to remove it."""
        return any(taint.key.startswith(_REMOVAL_TAINTS) for taint in self.taints)

    @property
    def is_cordoned(self) -> bool:
        return self.unschedulable or any(taint.key == CORDON_TAINT for taint in self.taints)


_NO_DETAILS = NodeDetails()


@frozen(slots=False)
class Manifests:
    """Nodes and priority classes by name, and pods by uid. A dump has very many pods, so those are read on demand."""

    nodes: Mapping[str, NodeDetails] = field(factory=dict)
    pods: Mapping[str, Item] = field(factory=dict)
    priority_classes: Mapping[str, Item] = field(factory=dict)
    pods_by_name: Mapping[str, Item] = field(factory=dict)  # By namespace/name.

    @classmethod
    def of_dump(cls, dump: Item) -> Manifests:
        cache = dump["rmDiagnostics"]["cache"]  # YuniKorn calls the shim a resource manager.
        by_name = cache["pods"].entries()
        return cls(
            nodes={name: NodeDetails.of(node) for name, node in cache["nodes"].entries().items()},
            pods={pod["uid"].text() or name: pod for name, pod in by_name.items()},
            priority_classes=cache["priorityClasses"].entries(),
            pods_by_name=by_name,
        )

    @property
    def is_empty(self) -> bool:
        return not (self.nodes or self.pods)

    @cached_property
    def has_tolerations(self) -> bool:
        """The shim has a field for them in a dump, but up to YuniKorn 1.9 it leaves it empty."""
        return any(pod["tolerations"] for pod in self.pods.values())

    @cached_property
    def unbound(self) -> Mapping[str, list[Item]]:
        """YuniKorn's pods that have no node yet, by app."""
        by_app = defaultdict(list)
        for pod in filter(is_unbound, self.pods.values()):
            by_app[_app_of(pod)].append(pod)
        return by_app

    def node(self, name: str) -> NodeDetails:
        return self.nodes.get(name, _NO_DETAILS)


def is_unbound(pod: Item) -> bool:
    return not pod["nodeName"].text() and pod["schedulerName"].text() == "yunikorn"


def read_pod(pod: Item) -> PodLife:
    """As much of a pod's life as its manifest tells."""
    labels = pod["labels"].texts()
    annotations = pod["annotations"].texts()
    return PodLife(
        key=pod["uid"].name(),
        app=_app_of(pod),
        name=pod["name"].name(),
        namespace=pod["namespace"].text(),
        request=read_needs(pod).request(defaults={}),
        priority=pod["priority"].number(lowest=_LOWEST_PRIORITY),
        task_group=annotations.get(TASK_GROUP_NAME),
        placeholder=is_placeholder(labels, annotations),
        spec=_spec(pod, labels, annotations),
        owner=next((f"{owner['kind'].text()}/{owner['name'].text()}" for owner in pod["ownerReferences"]), None),
        created_at=timestamp(pod["creationTimestamp"]),
    )


def read_priority_class(manifest: Item) -> dict[str, Any]:
    """What a recording keeps of it."""
    return {
        "value": manifest["value"].number(lowest=_LOWEST_PRIORITY),
        "preemptionPolicy": manifest["preemptionPolicy"].text("PreemptLowerPriority"),
        "annotations": _for_yunikorn(manifest["annotations"].texts()),
    }


def _app_of(pod: Item) -> str:
    given = app_id(pod["labels"].texts(), pod["annotations"].texts(), pod["namespace"].text())
    return with_uid(given, pod["uid"].text())


def _spec(pod: Item, labels: Mapping[str, str], annotations: Mapping[str, str]) -> dict[str, Any]:
    spec = {key: pod[key].data for key in _KEPT_KEYS}
    spec["annotations"] = _for_yunikorn(annotations)
    if DO_NOT_DISRUPT in annotations:
        spec["annotations"][DO_NOT_DISRUPT] = annotations[DO_NOT_DISRUPT]
    spec[KNOWS_PROTECTION] = True
    if pod["affinity"]["podAntiAffinity"]:  # Any label may decide whether it selects the pod's own kind.
        spec["labels"] = dict(labels)
    else:
        spec["labels"] = _for_yunikorn(labels) | {key: labels[key] for key in _KEPT_LABELS if key in labels}
    return {key: value for key, value in spec.items() if value}


def _for_yunikorn(entries: Mapping[str, str]) -> dict[str, str]:
    return {key: value for key, value in entries.items() if key.startswith(YUNIKORN) and key not in _KEPT_ELSEWHERE}
