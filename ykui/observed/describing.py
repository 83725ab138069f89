"""Learns the manifests of what the recorder sees: from Kubernetes while that works, and otherwise from state dumps."""

from collections.abc import Mapping, Set
from contextlib import suppress
from typing import Any, Protocol

from attrs import define, field

from yksched.errors import InputError
from yksched.units import SECOND
from ykui.observed.events import Gap, GapCause
from ykui.observed.lives import PodLife
from ykui.observed.manifests import Manifests, NodeDetails, is_unbound, read_pod, read_priority_class
from ykui.observed.poller import LISTING_DELAY, DumpTaker, Poll
from ykui.observed.recording import Topic
from ykui.observed.tracking import PodTracker
from ykui.wording.text import plural


@define
class Descriptions:
    """What new manifests tell: of pods by key, and of nodes and priority classes by name."""

    pods: dict[str, PodLife] = field(factory=dict)
    nodes: dict[str, NodeDetails] = field(factory=dict)
    priority_classes: dict[str, dict[str, Any]] = field(factory=dict)


class Watcher(Protocol):
    """Follows Kubernetes itself."""

    @property
    def troubles(self) -> dict[str, str]:
        """Why a kind of object is not being watched, by the kind's name."""

    def seconds_blind(self) -> float | None:
        """For how long the pods or the nodes have gone unwatched, if they are not being watched now."""

    def take(self) -> Descriptions:
        """What it has learned since the last call."""

    def is_alive(self, key: str) -> bool:
        """Whether it knows that this pod exists and has not ended."""


class CheckedWatcher:
    """Checks a watcher against the scheduler. It is believed once the two have a pod in common."""

    def __init__(self, watcher: Watcher, pods: PodTracker) -> None:
        self._watcher = watcher
        self._pods = pods
        self._held = Descriptions()  # Taken from the watcher, and not yet passed on.
        self._told: set[str] = set()  # The open pods that it has told of.
        self._untold_since: dict[str, int] = {}  # The pods that only the scheduler lists.
        self._overdue: list[int] = []  # Those of the times above that are too long ago.
        self.is_believed = False

    @property
    def troubles(self) -> dict[str, str]:
        troubles = self._watcher.troubles
        if not self._overdue or "pods" in troubles:
            return troubles
        untold = f"Kubernetes has not told of {plural(len(self._overdue), 'pod')} that YuniKorn lists"
        doubt = "" if self.is_believed else ". Is the kubeconfig for another cluster?"
        return troubles | {"pods": untold + doubt}

    def is_alive(self, key: str) -> bool:
        return self._watcher.is_alive(key)

    def take(self, poll: Poll) -> Descriptions:
        """The tracker must have followed this poll."""
        news = self._watcher.take()
        held = self._held
        held.pods |= news.pods
        held.nodes |= news.nodes
        held.priority_classes |= news.priority_classes
        self.is_believed = self.is_believed or any(key in held.pods for key in self._pods.pods)
        self._note_untold(poll, held.pods.keys())
        # A pod can come and go after a poll has read the events, so an ended one is kept until the next poll.
        just_ended = {key: pod for key, pod in news.pods.items() if pod.why}
        if self.is_believed:
            self._held = Descriptions(pods=just_ended)
            return held
        held.pods = {key: pod for key, pod in held.pods.items() if not pod.why} | just_ended
        return Descriptions()

    def gap(self, poll: Poll) -> Gap | None:
        """The time until this poll for which Kubernetes has not been heard. Dumps tell all of priority classes."""
        seconds = self._watcher.seconds_blind()
        starts = self._overdue if seconds is None else [*self._overdue, poll.at - int(seconds * SECOND)]
        return Gap(min(starts), poll.at, GapCause.NOT_WATCHED.value) if starts else None

    def _note_untold(self, poll: Poll, told: Set[str]) -> None:
        self._told = {key for key in self._pods.pods if key in self._told or key in told or self.is_alive(key)}
        untold = (ask.key for app in poll.snapshot.apps for ask in app.asks if ask.key not in self._told)
        self._untold_since = {key: self._untold_since.get(key, poll.at) for key in untold}
        self._overdue = [since for since in self._untold_since.values() if since <= poll.at - LISTING_DELAY]


class DumpReader:
    """Asks for a dump when something lacks its manifest. `latest` has the recorded values, by topic and name."""

    def __init__(self, dumps: DumpTaker, pods: PodTracker, latest: Mapping[str, Mapping[str, Any]]) -> None:
        self._dumps = dumps
        self._pods = pods
        self._latest = latest
        self._asked_about: set[str] = set()  # A pod may end before the dump that describes it has come.

    def take(self, now: int, *, replace_nodes: bool) -> Descriptions:
        unknown = self._unknown()
        self._asked_about = self._asked_about | unknown if self._dumps.is_waiting else unknown
        manifests = self._dumps.manifests_for(unknown, now)
        if manifests is None:
            return Descriptions()
        kept = {} if replace_nodes else self._latest[Topic.NODE_DETAILS]
        nodes = {name: node for name, node in manifests.nodes.items() if name not in kept}
        return Descriptions(self._undescribed_pods(manifests), nodes, _priority_classes(manifests))

    def gap(self, poll: Poll) -> Gap | None:
        is_missed = self._dumps.trouble and self._unknown()
        return Gap(poll.previous_at or poll.at, poll.at, GapCause.NO_MANIFESTS.value) if is_missed else None

    def _unknown(self) -> set[str]:
        pods = list(self._pods.alive())
        classes = {pod.spec["priorityClassName"] for pod in pods if pod.spec and "priorityClassName" in pod.spec}
        return (
            {pod.key for pod in pods if pod.spec is None}
            | (self._latest[Topic.NODE].keys() - self._latest[Topic.NODE_DETAILS].keys())
            | (classes - self._latest[Topic.PRIORITY_CLASS].keys())
        )

    def _undescribed_pods(self, manifests: Manifests) -> dict[str, PodLife]:
        """Those that lack a spec, and those that wait unknown to the core, because the shim holds them back."""
        pods = {}
        for key, manifest in manifests.pods.items():
            with suppress(InputError):  # One unreadable pod must not cost the others.
                if key in self._pods.pods or key in self._asked_about or is_unbound(manifest):
                    known = self._pods.find(key)
                    if known is None or known.spec is None:
                        pods[key] = read_pod(manifest)
        return pods


def _priority_classes(manifests: Manifests) -> dict[str, dict[str, Any]]:
    classes = {}
    for name, manifest in manifests.priority_classes.items():
        with suppress(InputError):
            classes[name] = read_priority_class(manifest)
    return classes
