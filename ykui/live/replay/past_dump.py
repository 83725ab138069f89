"""The state dump that YuniKorn would have given at one moment of a recording.

In this form, a past moment can be explained and forked by the same code as a live cluster.
A `Moment` has the apps and pods that existed at its time `at`. A `Topic` is a kind of thing, such as a queue.
A *timeline* has the recorded values of one such thing over time.
"""

from collections import defaultdict
from datetime import UTC, datetime
from typing import Any

from yksched.resources import Resource, total
from yksched.units import SECOND
from ykui.recording.model import CORDON_TAINT, RecordedApp, RecordedPod, Recording, Topic
from ykui.recording.moment import Moment

Json = dict[str, Any]
_NS_PER_MS = 10**6


def past_dump(moment: Moment) -> Json:
    """The dump as JSON data, with YuniKorn's own keys. It lacks only the config."""
    recording = moment.recording
    return {
        "timestamp": moment.at * _NS_PER_MS,
        "partitions": [{"name": "default"}],
        "clusterInfo": [{"rmBuildInformation": [{"buildVersion": recording.version_at(moment.at)}]}],
        "queues": _queues(moment),
        "applications": [_app(app, moment) for app in moment.apps],
        "nodes": [{"partitionName": "default", "nodesInfo": _nodes(moment)}],
        "rmDiagnostics": {"cache": _cache(moment)},
    }


def _usage(pods: list[RecordedPod]) -> Resource:
    return total(pod.request or {} for pod in pods)


def _queues(moment: Moment) -> list[Json]:
    """A list with only the root queue, which has the other queues inside it. It is empty if no root was recorded."""
    running_in: defaultdict[str, list[RecordedPod]] = defaultdict(list)
    for app in moment.apps:
        path = app.queue or ""
        while path:
            running_in[path] += moment.running[app.id]
            path = path.rpartition(".")[0]
    values = moment.values(Topic.QUEUE)
    queues = {path: _queue(path, value, running_in[path]) for path, value in values.items()}
    for path, queue in queues.items():
        parent = path.rpartition(".")[0]
        if parent in queues:
            queues[parent]["children"].append(queue)
    return [queue for path, queue in queues.items() if path == "root"]


def _queue(path: str, value: Json, running: list[RecordedPod]) -> Json:
    status = "Active"
    if value["draining"]:
        status = "Draining"
    return {
        "queuename": path,
        "status": status,
        "isManaged": value["managed"],
        "guaranteedResource": value["guarantee"],
        "maxResource": value["maximum"],
        "maxRunningApps": value["max_apps"],
        "allocatedResource": _usage(running),
        "children": [],
    }


def _app(app: RecordedApp, moment: Moment) -> Json:
    return {
        "applicationID": app.id,
        "queueName": app.queue,
        "applicationState": moment.state_of(app),
        "user": app.user,
        "groups": app.groups,
        "submissionTime": app.submitted_at * _NS_PER_MS,
        "usedResource": _usage(moment.running[app.id]),
        "allocations": [_allocation(pod, moment) for pod in moment.running[app.id]],
        "requests": [_pending_ask(pod, moment) for pod in moment.pending[app.id]],
    }


def _ask(pod: RecordedPod) -> Json:
    return {
        "allocationKey": pod.key,
        "allocationTags": {"kubernetes.io/meta/podName": pod.name, "kubernetes.io/meta/namespace": pod.namespace},
        "resource": pod.request,
        "priority": pod.priority,
        "requestTime": pod.first_seen_at * _NS_PER_MS,
        "requiredNodeId": pod.required_node,
        "taskGroupName": pod.task_group,
        "placeholder": pod.placeholder,
        "originator": pod.originator,
    }


def _allocation(pod: RecordedPod, moment: Moment) -> Json:
    return _ask(pod) | {"nodeId": pod.node or "unknown", "preempted": moment.has_passed(pod.told_to_leave_at)}


def _pending_ask(pod: RecordedPod, moment: Moment) -> Json:
    log = moment.recording.timeline(Topic.LOG, pod.key).at(moment.at) or {"messages": []}
    entries = []
    for message in log["messages"]:
        # The recording knows which message is the latest, but has no times. The others get an earlier time.
        at = moment.at
        if message != log["latest"]:
            at -= SECOND
        entries.append({"message": message, "lastOccurrence": at * _NS_PER_MS})
    return _ask(pod) | {"allocationLog": entries, "triggeredPreemption": pod.key in moment.preemptors}


def _nodes(moment: Moment) -> list[Json]:
    running_on = defaultdict(list)
    for pods in moment.running.values():
        for pod in pods:
            running_on[pod.node].append(pod)
    nodes = []
    for name, value in moment.values(Topic.NODE).items():
        is_cordoned = value["cordoned"] or moment.recording.is_cordoned_in_kubernetes(name, moment.at)
        node = {
            "nodeID": name,
            "capacity": value["capacity"],
            "occupied": value["occupied"],
            "allocated": _usage(running_on[name]),
            "allocations": [{"allocationKey": pod.key} for pod in running_on[name]],
            "reservations": moment.reservations.get(name),
            "schedulable": not is_cordoned,
        }
        nodes.append(node)
    return nodes


def _details(recording: Recording, node: str, at: int) -> Json:
    """The labels and taints of a node. The taint of a cordon is left out, because `schedulable` already tells it."""
    details: Json | None = recording.timeline(Topic.NODE_DETAILS, node).at_or_first(at)
    if details is None:
        return {}
    return details | {"taints": [taint for taint in details["taints"] if taint["key"] != CORDON_TAINT]}


def _cache(moment: Moment) -> Json:
    """The shim's part of the dump, which has what only Kubernetes knows of nodes and pods."""
    recording = moment.recording
    classes = recording.timelines[Topic.PRIORITY_CLASS]
    return {
        "nodes": {name: _details(recording, name, moment.at) for name in moment.values(Topic.NODE)},
        "pods": {pod.key: _cached_pod(pod, moment) for pod in moment.pods if pod.spec is not None},
        "priorityClasses": {name: timeline.at_or_first(moment.at) for name, timeline in classes.items()},
    }


def _cached_pod(pod: RecordedPod, moment: Moment) -> Json:
    spec = dict(pod.spec or {})
    annotations = spec.get("annotations", {}) | {"yunikorn.apache.org/app-id": pod.app}
    if pod.placeholder:
        annotations["yunikorn.apache.org/placeholder"] = "true"
    if pod.started_at is not None and moment.has_passed(pod.started_at):
        spec["nodeName"] = pod.node
        if pod.start_is_exact:  # A gang's timer runs from the start of its first placeholder.
            scheduled = {"type": "PodScheduled", "status": "True", "lastTransitionTime": _timestamp(pod.started_at)}
            spec["status"] = {"conditions": [scheduled]}
    return spec | {
        "uid": pod.key,
        "name": pod.name or pod.key,
        "namespace": pod.namespace,
        "annotations": annotations,
        "creationTimestamp": _timestamp(pod.first_seen_at),
        "schedulerName": "yunikorn",
        "priority": pod.priority,
        "containers": [{"name": "main", "resources": {"requests": _as_kubernetes_writes(pod.request or {})}}],
    }


def _timestamp(at: int) -> str:
    return datetime.fromtimestamp(at // SECOND, UTC).isoformat()


def _as_kubernetes_writes(request: Resource) -> dict[str, str]:
    """The request as a container's manifest has it: "vcore" becomes "cpu" in millicores, and "pods" is left out."""
    written = {name: str(amount) for name, amount in request.items() if name not in ("vcore", "pods")}
    if "vcore" in request:
        written["cpu"] = f"{request['vcore']}m"
    return written
