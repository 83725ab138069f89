"""What the labels and the status show about a pod that is in a cluster already.

The importers of dumps and of manifests use it to decide whether such a pod ends, and when it started.
"""

from collections.abc import Mapping

from ykui.importers.items import Item
from ykui.importers.kubernetes.manifest import timestamp

# The controllers of services put one of these on each of their pods.
_SERVICE_LABELS = ("pod-template-hash", "controller-revision-hash", "statefulset.kubernetes.io/pod-name")


def is_service_pod(labels: Mapping[str, str]) -> bool:
    """Whether a Deployment, a StatefulSet or a DaemonSet made it. Such a pod never ends by itself."""
    return any(label in labels for label in _SERVICE_LABELS)


def is_spark_driver(labels: Mapping[str, str]) -> bool:
    """Whether the pod is a Spark driver. A driver owns its executors, so they are deleted with it."""
    return labels.get("spark-role") == "driver"


def scheduled_at(status: Item) -> int | None:
    """When the pod got its node, in milliseconds of the wall clock. None if its status does not tell."""
    for condition in status["conditions"]:
        if condition["type"].text() == "PodScheduled" and condition["status"].text() == "True":
            return timestamp(condition["lastTransitionTime"])
    return None
