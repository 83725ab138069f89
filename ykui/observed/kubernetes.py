"""Watches pods, nodes and priority classes through the user's kubeconfig, for `ykui record --kubernetes`.

Kubernetes tells more than a state dump does, such as tolerations, and the watching costs the scheduler nothing.
A *description* holds those facts for one object, such as a pod's selectors or a node's labels and taints.
"""

import os
from collections.abc import Callable
from http import HTTPStatus
from threading import Event, Lock, Thread
from typing import Any

from attrs import evolve, frozen
from lightkube import ALL_NS, ApiError, Client, KubeConfig
from lightkube.resources.core_v1 import Node, Pod
from lightkube.resources.scheduling_v1 import PriorityClass

from yksched.errors import InputError, Problem
from yksched.reading.items import Item
from ykui.importers.sources import Source
from ykui.observed.changes import Changes
from ykui.observed.describing import (
    Descriptions,
    describe_node,
    describe_pod,
    describe_priority_class,
    time_of_finishing,
)
from ykui.observed.lives import Pods

_NAME = "--kubernetes"  # Error messages show this in place of a file's name.
_SECONDS_BETWEEN_ATTEMPTS = 5
# The server ends each watch after this time. The library lightkube then starts another from the same place.
_SECONDS_OF_ONE_WATCH = 300
_PHASES_OF_ENDED_PODS = ("Succeeded", "Failed")


@frozen
class _Watched:
    """A kind of object to watch. `resource` and `scope` select it in the library lightkube.

    `keep` is called with each object that changes, and with whether it has been deleted.
    """

    name: str
    resource: Any
    scope: dict[str, Any]
    keep: Callable[[Item, bool], None]


class KubernetesDescriber:
    """Gives the recorder descriptions of pods, nodes and priority classes. Each kind is watched in its own thread.

    Raises InputError if the pods or the nodes cannot be listed.
    """

    def __init__(self) -> None:
        self._lock = Lock()
        self._stopped = Event()
        self._news = Descriptions()
        self._living_pods: set[str] = set()  # The uids of the pods that exist and have not ended.
        self._troubles: dict[str, str] = {}  # The latest error, by the name of the kind.
        yunikorns_pods = {"namespace": ALL_NS, "fields": {"spec.schedulerName": "yunikorn"}}
        kinds = [
            _Watched("pods", Pod, yunikorns_pods, self._keep_pod),
            _Watched("nodes", Node, {}, self._keep_node),
            _Watched("priority classes", PriorityClass, {}, self._keep_priority_class),
        ]
        try:
            self._client = Client(_kubeconfig())
            for kind in kinds[:2]:  # List one pod and one node, so that a lack of access shows at once.
                next(iter(self._client.list(kind.resource, chunk_size=1, **kind.scope)), None)
        except Exception as error:  # The library lets through the errors of YAML, TLS, HTTP and login programs.
            raise InputError(Problem(_NAME, f"cannot list the pods and the nodes: {_in_short(error)}")) from None
        for kind in kinds:
            Thread(target=self._watch, args=(kind,), daemon=True).start()

    @property
    def trouble(self) -> str:
        """Why a watch is failing, or an empty text."""
        with self._lock:
            return "; ".join(self._troubles.values())

    def describe(self, pods: Pods, changes: Changes, now: int) -> Descriptions:
        """What the watches have seen since the last call. The recorder calls this after each poll.

        The arguments are not used. The protocol `Describer` in `describing.py` requires them.
        """
        with self._lock:
            news = self._news
            self._news = Descriptions()
        return news

    def sees_alive(self, key: str) -> bool:
        """Whether Kubernetes has the pod with this uid now, and it has not ended."""
        with self._lock:
            return key in self._living_pods

    def close(self) -> None:
        self._stopped.set()

    def _watch(self, kind: _Watched) -> None:
        while not self._stopped.is_set():
            try:
                self._watch_from_the_start(kind)
            except Exception as error:  # The recorder must go on after any failure of the API server.
                if not _is_too_old(error):
                    with self._lock:
                        self._troubles[kind.name] = f"cannot watch the {kind.name}: {_in_short(error)}"
                if kind.resource is Pod:  # The next watch will not tell of pods that are deleted before it begins.
                    with self._lock:
                        self._living_pods.clear()
                self._stopped.wait(_SECONDS_BETWEEN_ATTEMPTS)

    def _watch_from_the_start(self, kind: _Watched) -> None:
        """A watch from version 0 begins with every object that exists, so none is missed after a failure.

        A watch with no version would do that too. But on an older etcd it never starts for a kind that seldom changes.
        """
        options = {"resource_version": "0", "server_timeout": _SECONDS_OF_ONE_WATCH, **kind.scope}
        for change, found in self._client.watch(kind.resource, **options):
            if self._stopped.is_set():
                return
            self._keep(kind, found.to_dict(), is_deleted=change == "DELETED")

    def _keep(self, kind: _Watched, manifest: dict[str, Any], *, is_deleted: bool) -> None:
        # Put the keys of `spec` and `metadata` at the top level. A state dump has that form, so one reader serves both.
        side_by_side = manifest | (manifest.get("spec") or {}) | manifest["metadata"]
        with self._lock:
            try:
                # An `Item` is JSON data with its source and its place there. (0,) is the first document.
                kind.keep(Item(side_by_side, Source(kind.name, b"", by_hand=False), (0,)), is_deleted)
                self._troubles.pop(kind.name, None)
            except InputError as error:  # One object that ykui cannot read must not stop the others.
                self._troubles[kind.name] = str(error)

    def _keep_pod(self, pod: Item, is_deleted: bool) -> None:
        is_gone = is_deleted or pod["status"]["phase"].text() in _PHASES_OF_ENDED_PODS
        description = describe_pod(pod)
        if is_gone:
            self._living_pods.discard(description.key)
            description = evolve(description, is_gone=True, finished_at=time_of_finishing(pod))
        else:
            self._living_pods.add(description.key)
        self._news.pods[description.key] = description

    def _keep_node(self, node: Item, is_deleted: bool) -> None:
        self._news.nodes[node["name"].name()] = describe_node(node)

    def _keep_priority_class(self, priority_class: Item, is_deleted: bool) -> None:
        self._news.priority_classes[priority_class["name"].name()] = describe_priority_class(priority_class)


def _kubeconfig() -> Any:
    """The file that KUBECONFIG names. Without it, the service account of the pod that runs ykui, or ~/.kube/config."""
    if os.environ.get("KUBECONFIG"):
        return KubeConfig.from_file(os.environ["KUBECONFIG"])
    return KubeConfig.from_env()


def _is_too_old(error: Exception) -> bool:
    """Whether the server has forgotten the version from which a watch should go on. That is normal, and not shown."""
    return isinstance(error, ApiError) and error.status.code == HTTPStatus.GONE


def _in_short(error: Exception) -> str:
    """Only the first line, because an error in YAML goes on to quote the file, which may hold a token."""
    return str(error).partition("\n")[0] or type(error).__name__
