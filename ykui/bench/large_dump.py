"""Makes a state dump of any size, in the form of a real one, with the part that the shim adds."""

from collections import defaultdict
from typing import Any

Json = dict[str, Any]

_SECOND = 10**9  # YuniKorn gives times in nanoseconds.
_NOW = 1_767_225_600 * _SECOND  # The start of 2026, in UTC.
_GIB = 1 << 30
_QUEUES = 20
_USERS = 50
_PODS_PER_APP = 10
_LABELS_PER_POD = 8


def large_dump(nodes: int, pods: int) -> Json:
    """A dump with this many nodes and pods. In each app, the last pod waits and the others run."""
    asks = [_ask(number, nodes) for number in range(pods)]
    node_names = [f"node-{number}" for number in range(nodes)]
    queues = [{"Name": f"team-{number}"} for number in range(_QUEUES)]
    root = {"Name": "root", "SubmitACL": "*", "Queues": queues}
    shim_cache = {
        "nodes": {name: _shim_node(name) for name in node_names},
        "pods": {f"batch/{ask['allocationKey']}": _shim_pod(ask) for ask in asks},
    }
    return {
        "timestamp": _NOW,
        "partitions": [{"name": "default"}],
        "applications": _apps(asks),
        "nodes": [{"partitionName": "default", "nodesInfo": _nodes(node_names, asks)}],
        "config": {"Partitions": [{"Name": "default", "Queues": [root]}]},
        "rmDiagnostics": {"cache": shim_cache},
    }


def _ask(number: int, nodes: int) -> Json:
    """The ask of the pod with this number. Running pods are spread over the given number of `nodes`."""
    app_number, place_in_app = divmod(number, _PODS_PER_APP)
    app = f"job-{app_number}"
    name = f"{app}-exec-{place_in_app}"
    tags = {"kubernetes.io/meta/podName": name, "kubernetes.io/meta/namespace": "batch"}
    for label in range(_LABELS_PER_POD):
        tags[f"kubernetes.io/label/label-{label}"] = f"{app}-{label}"
    # The ages repeat only every 997 pods, so that the importer cannot fold the pods of an app into one group.
    age = number % 997 * _SECOND
    ask = {
        "allocationKey": name,
        "allocationTags": tags,
        "requestTime": _NOW - age,
        "resource": {"vcore": 1000 * (1 + number % 3), "memory": 4 * _GIB, "pods": 1},
        "priority": "0",
        "applicationId": app,
    }
    if place_in_app < _PODS_PER_APP - 1:
        ask["nodeId"] = f"node-{number % nodes}"
    return ask


def _grouped_by(key: str, asks: list[Json]) -> dict[str | None, list[Json]]:
    """The asks by their value for `key`. Those without the key are under None."""
    groups = defaultdict(list)
    for ask in asks:
        groups[ask.get(key)].append(ask)
    return groups


def _apps(asks: list[Json]) -> list[Json]:
    return [
        {
            "applicationID": name,
            "queueName": f"root.team-{number % _QUEUES}",
            "applicationState": "Running",
            "user": f"user{number % _USERS}",
            "submissionTime": _NOW - 1000 * _SECOND,
            "allocations": [ask for ask in own_asks if "nodeId" in ask],
            "requests": [ask for ask in own_asks if "nodeId" not in ask],
        }
        for number, (name, own_asks) in enumerate(_grouped_by("applicationId", asks).items())
    ]


def _nodes(names: list[str], asks: list[Json]) -> list[Json]:
    running_on = _grouped_by("nodeId", asks)
    capacity = {"vcore": 32_000, "memory": 128 * _GIB, "pods": 110}
    return [
        {"nodeID": name, "capacity": capacity, "allocations": running_on.get(name), "schedulable": True}
        for name in names
    ]


def _shim_node(name: str) -> Json:
    return {"name": name, "labels": {"kubernetes.io/hostname": name, "pool": "a"}}


def _shim_pod(ask: Json) -> Json:
    labels = {tag.rpartition("/")[2]: value for tag, value in ask["allocationTags"].items()}
    conditions = [
        {"type": kind, "status": "True", "lastTransitionTime": "2026-01-01T00:00:00Z"}
        for kind in ("Initialized", "Ready", "ContainersReady", "PodScheduled")
    ]
    return {
        "name": ask["allocationKey"],
        "uid": ask["allocationKey"],
        "labels": labels,
        "nodeName": ask.get("nodeId"),
        "nodeSelector": {"pool": "a"},
        "containers": [{"name": "main", "resources": {"requests": {"cpu": "1", "memory": "4Gi"}}}],
        "status": {"conditions": conditions},
    }
