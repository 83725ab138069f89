"""A moment of a recording, as the snapshot that `ykui attach` would have had, or as a fork."""

import json
from collections import defaultdict
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from yksched.config.loading import parse_config
from yksched.config.model import Config
from yksched.config.writing import config_to_data
from yksched.constraints import Taint
from yksched.errors import InputError
from yksched.reading.items import Item
from yksched.resources import Resource, total
from yksched.rules.releases import Rules
from yksched.units import SECOND
from ykui.importers.dump import ShimCache
from ykui.importers.finishing import Imported
from ykui.importers.importing import import_sources
from ykui.importers.recording import taints_run_under
from ykui.importers.sources import Source
from ykui.live.polling import Snapshot
from ykui.live.reasons import Judge, Mirror, choose_release, held_pods
from ykui.observed.metrics import Counters, Rates
from ykui.observed.model import CORDON_TAINT, Moment, Past, RecordedApp, RecordedPod, Recording, Topic, gap_sentence
from ykui.observed.records import AppState, ClusterState, NodeState, QueueState, queue_states

# WAS live.replay.past_dump
# The state dump that YuniKorn would have given at one moment of a recording.
#
# In this form, a past moment can be explained and forked by the same code as a live cluster.
# A `Moment` has the apps and pods that existed at its time `at`. A `Topic` is a kind of thing, such as a queue.
# A *timeline* has the recorded values of one such thing over time.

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


# WAS live.replay.snapshots
# A moment of a recording, as the snapshot that `ykui attach` would have had, or as a fork.
#
# A fork is a scenario that begins at that moment. Both are made from a state dump that `past_dump.py` rebuilds.


class Snapshots:
    """Gives the moments of one recording. The methods raise InputError if it is damaged.

    `rules` are those of the release that the user chose. With None, the recorded version decides.
    """

    def __init__(self, recording: Recording, rules: Rules | None) -> None:
        self._recording = recording
        self._past = Past(recording)
        self._wanted_rules = rules
        self._parse_config = lru_cache(4)(parse_config)  # Many moments have the same config.
        # By app, the taints of the nodes on which its pods ran. Its other pods are assumed to tolerate those too.
        self._tolerated: defaultdict[str, set[Taint]] = defaultdict(set)
        for pod, taints in taints_run_under(recording):
            self._tolerated[pod.app or ""].update(taints)

    def at(self, time: int) -> Snapshot:
        """The cluster at this time, in milliseconds since 1970. A recording has no metrics, so those are empty."""
        # Dumps are read as an `Item`: JSON data with its source and its place there. (0,) is the first document.
        dump = Item(past_dump(Moment(self._past, time)), Source(self._recording.file, b"", by_hand=False), (0,))
        state = _state(dump, time)
        cache = ShimCache(dump["rmDiagnostics"]["cache"])
        release = choose_release(self._recording.version_at(time), self._wanted_rules)
        troubles = {gap.cause: gap_sentence(gap) for gap in self._recording.gaps if gap.start < time < gap.end}
        mirror = None
        if any(app.pending for app in state.apps):
            try:
                mirror = Mirror(state, self._config(time, release.rules), release.rules, cache, self._tolerated)
            except InputError as error:
                troubles["why"] = f"ykui cannot say why pods wait: {error}"
        return Snapshot(
            state=state,
            release=release,
            counters=Counters(time),
            rates=Rates(),
            news=(),
            held={app.id: held_pods(app, cache) for app in state.apps},
            judge=Judge(state, mirror, cache),
            troubles=troubles,
        )

    def fork(self, time: int) -> Imported:
        """The scenario that `ykui import` would make of a dump that was taken at this time."""
        dump = past_dump(Moment(self._past, time))
        rules = choose_release(self._recording.version_at(time), self._wanted_rules).rules
        dump["config"] = config_to_data(self._config(time, rules))
        source = Source(self._recording.file, json.dumps(dump).encode(), by_hand=False)
        return import_sources([source], "fork.yaml", rules=self._wanted_rules)

    def _config(self, time: int, rules: Rules) -> Config:
        return self._parse_config(self._recording.config_at(time), f"{self._recording.file}, its config", rules)


def _state(dump: Item, time: int) -> ClusterState:
    queues: dict[str, QueueState] = {}
    for root in dump["queues"]:
        queues = {queue.path: queue for queue in queue_states(root)}
    (partition,) = dump["nodes"]
    nodes = [NodeState.of(node) for node in partition["nodesInfo"]]
    return ClusterState(
        now=time,
        config=None,
        queues=queues,
        apps=tuple(AppState.of(app) for app in dump["applications"]),
        nodes=tuple(sorted(nodes, key=lambda node: node.name)),
    )
