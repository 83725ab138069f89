"""What a pod's labels, annotations and timestamps say about it. Upstream: the shim's common/utils."""

from collections.abc import Mapping
from datetime import UTC, datetime
from functools import lru_cache

from yksched.reading.items import Item

YUNIKORN = "yunikorn.apache.org/"  # The prefix of YuniKorn's labels and annotations.
TASK_GROUPS = f"{YUNIKORN}task-groups"
TASK_GROUP_NAME = f"{YUNIKORN}task-group-name"
# The shim replaces this ending of an app id with the pod's uid, so that each pod is an app of its own.
UNIQUE_ENDING = "-uniqueautogen"

_LONGEST_ID = 63
_LONGEST_NAMESPACE_IN_UNIQUE_ID = 26
_SERVICE_LABELS = ("pod-template-hash", "controller-revision-hash", "statefulset.kubernetes.io/pod-name")

Metadata = Mapping[str, str]  # Labels, or annotations.


def app_id(labels: Metadata, annotations: Metadata, namespace: str, *, generate_unique: bool = False) -> str:
    """The pod's app id, which may still have the UNIQUE_ENDING.

    Pods that name no id share one for their namespace, unless the setting generateUniqueAppId is on.
    """
    key = f"{YUNIKORN}app-id"
    given = labels.get(key) or annotations.get(key) or labels.get("applicationId") or labels.get("spark-app-selector")
    if given:
        return given
    if generate_unique:
        return namespace[:_LONGEST_NAMESPACE_IN_UNIQUE_ID] + UNIQUE_ENDING
    return namespace_app_id(namespace)


def namespace_app_id(namespace: str) -> str:
    return f"yunikorn-{namespace}-autogen"[:_LONGEST_ID]


def with_uid(app_id: str, uid: str) -> str:
    if app_id.endswith(UNIQUE_ENDING):
        return f"{app_id.removesuffix(UNIQUE_ENDING)}-{uid}"
    return app_id


def queue(labels: Metadata, annotations: Metadata) -> str:
    """The queue that the pod asks for."""
    key = f"{YUNIKORN}queue"
    return labels.get(key) or annotations.get(key) or labels.get("queue", "")


def is_placeholder(labels: Metadata, annotations: Metadata) -> bool:
    return "true" in (
        annotations.get(f"internal.{YUNIKORN}placeholder"),
        annotations.get(f"{YUNIKORN}placeholder"),
        labels.get("placeholder"),
    )


def is_service_pod(labels: Metadata) -> bool:
    """Whether a Deployment, a StatefulSet or a DaemonSet made it. Such a pod never ends by itself."""
    return any(label in labels for label in _SERVICE_LABELS)


def is_spark_driver(labels: Metadata) -> bool:
    return labels.get("spark-role") == "driver"


def training_job(labels: Metadata) -> str | None:
    """The job of Kubeflow that made the pod."""
    return labels.get("training.kubeflow.org/job-name")


def training_role(labels: Metadata) -> str | None:
    return labels.get("training.kubeflow.org/replica-type")


@lru_cache(maxsize=4096)
def timestamp_ms(text: str) -> int:
    """Milliseconds since 1970, for a time such as 2026-03-04T09:30:00Z. With no zone it is UTC. Raises ValueError."""
    moment = datetime.fromisoformat(text)
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=UTC)
    return int(moment.timestamp() * 1000)


def timestamp(item: Item) -> int | None:
    return item.read(timestamp_ms, None)


def scheduled_at(status: Item) -> int | None:
    """When the pod got its node, if its status tells."""
    for condition in status["conditions"]:
        if condition["type"].text() == "PodScheduled" and condition["status"].text() == "True":
            return timestamp(condition["lastTransitionTime"])
    return None
