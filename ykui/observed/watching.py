"""Watches pods, nodes and priority classes, for `ykui record --kubernetes`.

Kubernetes tells more than a state dump does, such as tolerations and owners, and costs the scheduler nothing.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from http import HTTPStatus
from threading import Event, Lock, Thread
from typing import Any
from urllib.parse import urlencode

from attrs import define, field, frozen

from yksched.errors import InputError, Problem
from yksched.reading.items import Item
from ykui.kubernetes.metadata import timestamp
from ykui.observed.describing import Descriptions
from ykui.observed.kubectl import Kubectl, KubernetesError, SilenceError
from ykui.observed.lives import Ending
from ykui.observed.manifests import NodeDetails, read_pod, read_priority_class
from ykui.observed.pacing import pause_after

_ENDED_PHASES = ("Succeeded", "Failed")
_OBJECTS_IN_A_PAGE = 500
_SECONDS_FOR_A_PAGE = 30
_FAILURES_BEFORE_A_NEW_LIST = 3  # In case the version that the watch goes on from is what the server refuses.


@frozen
class Timing:
    """In seconds. The server is asked to end each watch, so a connection that stays silent for longer is dead."""

    watch: int = 30
    trial: int = 2  # A watch after a failure. A kind may never change, so only a watch's end proves that it works.
    slack: float = 10
    retry: float = 0.5


@define
class _Watch:
    name: str
    path: str
    keep: Callable[[Item, bool], None]  # Gets each object that changes, and whether it has been deleted.
    selector: dict[str, str] = field(factory=dict)
    version: str | None = None  # The resourceVersion to go on from. None if the objects must be listed first.
    failures: int = 0  # In a row.
    trouble: str = ""
    worked_at: float = field(factory=time.monotonic)

    def url(self, **query: object) -> str:
        return f"{self.path}?{urlencode(self.selector | query)}"


class KubernetesWatcher:
    """Watches each kind in a thread of its own. Raises InputError if the pods or the nodes cannot be listed."""

    def __init__(self, timing: Timing | None = None) -> None:
        self._timing = timing or Timing()
        self._lock = Lock()
        self._stopped = Event()
        self._descriptions = Descriptions()
        self._living_pods: set[str] = set()
        self._pods = _Watch("pods", "/api/v1/pods", self._keep_pod, {"fieldSelector": "spec.schedulerName=yunikorn"})
        self._nodes = _Watch("nodes", "/api/v1/nodes", self._keep_node)
        classes = _Watch("priority classes", "/apis/scheduling.k8s.io/v1/priorityclasses", self._keep_priority_class)
        self._watches = (self._pods, self._nodes, classes)
        try:
            self._kubectl = Kubectl()
            self._list(self._pods)
            self._list(self._nodes)
        except (KubernetesError, InputError) as error:
            raise InputError(Problem("--kubernetes", f"cannot list the pods and the nodes: {error}")) from None
        with suppress(KubernetesError, InputError):  # Its thread tries again, and reports the trouble.
            self._list(classes)
        for watch in self._watches:
            Thread(target=self._keep_watching, args=(watch,), daemon=True).start()

    @property
    def troubles(self) -> dict[str, str]:
        return {watch.name: trouble for watch in self._watches if (trouble := watch.trouble)}

    def seconds_blind(self) -> float | None:
        since = min((watch.worked_at for watch in (self._pods, self._nodes) if watch.trouble), default=None)
        return None if since is None else time.monotonic() - since

    def take(self) -> Descriptions:
        with self._lock:
            taken = self._descriptions
            self._descriptions = Descriptions()
        return taken

    def is_alive(self, key: str) -> bool:
        with self._lock:
            return key in self._living_pods and not self._pods.trouble

    def close(self) -> None:
        self._stopped.set()
        self._kubectl.close()

    def _keep_watching(self, watch: _Watch) -> None:
        while not self._stopped.is_set():
            try:
                if watch.version is None or (watch.failures and watch.failures % _FAILURES_BEFORE_A_NEW_LIST == 0):
                    self._list(watch)
                self._follow(watch)
            except (KubernetesError, InputError) as error:
                watch.failures += 1
                # One failure is routine, as when a load balancer cuts the connection or a version has expired.
                if watch.failures > 1 or isinstance(error, SilenceError):
                    watch.trouble = f"cannot watch the {watch.name}: {error}"
                self._stopped.wait(pause_after(self._timing.retry, took=0, failures=watch.failures - 1))

    def _list(self, watch: _Watch) -> None:
        keys = set()
        for page in self._pages(watch):
            for found in page["items"]:
                keys.add(found["metadata"]["uid"].text())
                self._keep(watch, found, is_deleted=False)
            version = page["metadata"].required()["resourceVersion"].text("0")
        watch.version = version
        if watch is self._pods:  # No watch will tell of those that were deleted before the list.
            with self._lock:
                self._living_pods &= keys

    def _pages(self, watch: _Watch) -> Iterator[Item]:
        query: dict[str, object] = {"limit": _OBJECTS_IN_A_PAGE}
        while True:
            page = Item.of(self._kubectl.get(watch.url(**query), _SECONDS_FOR_A_PAGE), watch.name)
            yield page
            query["continue"] = page["metadata"]["continue"].text()
            if not query["continue"]:
                return

    def _follow(self, watch: _Watch) -> None:
        """One watch, until the server ends it. It begins with all that has changed since the last one."""
        seconds = self._timing.trial if watch.failures else self._timing.watch
        url = watch.url(watch="true", resourceVersion=watch.version, allowWatchBookmarks="true", timeoutSeconds=seconds)
        began = time.monotonic()
        try:
            for change in self._kubectl.stream(url, seconds + self._timing.slack):
                self._note_change(watch, Item.of(change, watch.name))
        except KubernetesError as error:
            if str(error).startswith(("Error from server (Gone)", "Error from server (Expired)")):
                watch.version = None
            raise
        if time.monotonic() - began < self._timing.trial / 2:
            raise KubernetesError("the server ends each watch at once")
        _note_success(watch)

    def _note_change(self, watch: _Watch, change: Item) -> None:
        kind = change["type"].name()
        found = change["object"]
        if kind == "ERROR":
            if found["code"].number() == HTTPStatus.GONE:
                watch.version = None
            raise KubernetesError(found["message"].text("the server reports an error"))
        if kind != "BOOKMARK":  # That only gives a newer version, so that ours does not expire.
            self._keep(watch, found, is_deleted=kind == "DELETED")
        watch.version = found["metadata"]["resourceVersion"].text() or watch.version
        _note_success(watch)

    def _keep(self, watch: _Watch, found: Item, *, is_deleted: bool) -> None:
        # One unreadable object must not stop the others. The recorder notices what it never hears of.
        with self._lock, suppress(InputError):
            side_by_side = _mapping(found) | _mapping(found["spec"]) | _mapping(found["metadata"])
            watch.keep(found.holding(side_by_side), is_deleted)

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


def _note_success(watch: _Watch) -> None:
    watch.failures = 0
    watch.trouble = ""
    watch.worked_at = time.monotonic()


def _mapping(item: Item) -> dict[str, Any]:
    return {key: value.data for key, value in item.entries().items()}


def _finished_at(pod: Item) -> int | None:
    times = (timestamp(each["state"]["terminated"]["finishedAt"]) for each in pod["status"]["containerStatuses"])
    return max(filter(None, times), default=None)
