"""Watches pods, nodes and priority classes through the user's kubeconfig, for `ykui record --kubernetes`.

Kubernetes tells more than a state dump does, such as tolerations and owners, and costs the scheduler nothing.
"""

import os
from collections.abc import Callable
from http import HTTPStatus
from threading import Event, Lock, Thread
from typing import Any

from attrs import frozen
from lightkube import ALL_NS, ApiError, Client, KubeConfig
from lightkube.resources.core_v1 import Node, Pod
from lightkube.resources.scheduling_v1 import PriorityClass

from yksched.errors import InputError, Problem
from yksched.reading.items import Item
from ykui.kubernetes.metadata import timestamp
from ykui.observed.lives import Ending
from ykui.observed.manifests import NodeDetails, read_pod, read_priority_class
from ykui.observed.recorder import Descriptions

_SECONDS_BETWEEN_ATTEMPTS = 5
_SECONDS_OF_ONE_WATCH = 300  # Then the server ends it, and lightkube starts another from the same place.
_ENDED_PHASES = ("Succeeded", "Failed")


@frozen
class _Watch:
    name: str
    resource: Any
    scope: dict[str, Any]
    keep: Callable[[Item, bool], None]  # Gets each object that changes, and whether it has been deleted.


class KubernetesWatcher:
    """Watches each kind in a thread of its own. Raises InputError if the pods or the nodes cannot be listed."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._stopped = Event()
        self._descriptions = Descriptions()
        self._living_pods: set[str] = set()
        self._troubles: dict[str, str] = {}  # By the name of the watch.
        pods = _Watch("pods", Pod, {"namespace": ALL_NS, "fields": {"spec.schedulerName": "yunikorn"}}, self._keep_pod)
        nodes = _Watch("nodes", Node, {}, self._keep_node)
        classes = _Watch("priority classes", PriorityClass, {}, self._keep_priority_class)
        try:
            self._client = Client(_kubeconfig())
            for watch in (pods, nodes):  # So that a lack of access shows at once.
                next(iter(self._client.list(watch.resource, chunk_size=1, **watch.scope)), None)
        except Exception as error:  # lightkube lets through the errors of YAML, TLS, HTTP and login programs.
            cause = f"cannot list the pods and the nodes: {_first_line(error)}"
            raise InputError(Problem("--kubernetes", cause)) from None
        for watch in (pods, nodes, classes):
            Thread(target=self._keep_watching, args=(watch,), daemon=True).start()

    @property
    def trouble(self) -> str:
        with self._lock:
            return "; ".join(self._troubles.values())

    def take(self) -> Descriptions:
        with self._lock:
            taken = self._descriptions
            self._descriptions = Descriptions()
        return taken

    def is_alive(self, key: str) -> bool:
        with self._lock:
            return key in self._living_pods

    def close(self) -> None:
        self._stopped.set()

    def _keep_watching(self, watch: _Watch) -> None:
        while not self._stopped.is_set():
            try:
                self._watch_from_the_start(watch)
            except Exception as error:  # The recorder must go on after any failure of the API server.
                self._note_failure(watch, error)
                self._stopped.wait(_SECONDS_BETWEEN_ATTEMPTS)

    def _watch_from_the_start(self, watch: _Watch) -> None:
        """A watch from version 0 begins with every object that exists, so none is missed after a failure.

        One with no version would do that too, but on an older etcd it never starts for a kind that seldom changes.
        """
        options = {"resource_version": "0", "server_timeout": _SECONDS_OF_ONE_WATCH, **watch.scope}
        for change, found in self._client.watch(watch.resource, **options):
            if self._stopped.is_set():
                return
            self._keep(watch, found.to_dict(), is_deleted=change == "DELETED")

    def _note_failure(self, watch: _Watch, error: Exception) -> None:
        is_routine = isinstance(error, ApiError) and error.status.code == HTTPStatus.GONE  # Our version has expired.
        with self._lock:
            if not is_routine:
                self._troubles[watch.name] = f"cannot watch the {watch.name}: {_first_line(error)}"
            if watch.resource is Pod:  # The next watch will not tell of pods that are deleted before it begins.
                self._living_pods.clear()

    def _keep(self, watch: _Watch, data: dict[str, Any], *, is_deleted: bool) -> None:
        side_by_side = data | (data.get("spec") or {}) | data["metadata"]
        with self._lock:
            try:
                watch.keep(Item.of(side_by_side, watch.name), is_deleted)
                self._troubles.pop(watch.name, None)
            except InputError as error:  # One unreadable object must not stop the others.
                self._troubles[watch.name] = str(error)

    def _keep_pod(self, manifest: Item, is_deleted: bool) -> None:
        pod = read_pod(manifest)
        if is_deleted or manifest["status"]["phase"].text() in _ENDED_PHASES:
            self._living_pods.discard(pod.key)
            pod.why = Ending.FINISHED
            pod.ended_at = _finished_at(manifest)
        else:
            self._living_pods.add(pod.key)
        self._descriptions.pods[pod.key] = pod

    def _keep_node(self, manifest: Item, is_deleted: bool) -> None:
        self._descriptions.nodes[manifest["name"].name()] = NodeDetails.of(manifest)

    def _keep_priority_class(self, manifest: Item, is_deleted: bool) -> None:
        self._descriptions.priority_classes[manifest["name"].name()] = read_priority_class(manifest)


def _finished_at(pod: Item) -> int | None:
    times = (timestamp(each["state"]["terminated"]["finishedAt"]) for each in pod["status"]["containerStatuses"])
    return max(filter(None, times), default=None)


def _kubeconfig() -> Any:
    """The file in KUBECONFIG, or else the service account of the pod that runs ykui, or ~/.kube/config."""
    path = os.environ.get("KUBECONFIG")
    return KubeConfig.from_file(path) if path else KubeConfig.from_env()


def _first_line(error: Exception) -> str:
    """An error in YAML goes on to quote the file, which may hold a token."""
    return str(error).partition("\n")[0] or type(error).__name__
