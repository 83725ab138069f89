"""What a recording holds. Every time is in milliseconds since 1970, on the scheduler's clock.

`reader.py` builds a `Recording` from a .ykr file. `ykui watch` plays it, and `ykui import` makes a scenario of it.
"""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from enum import StrEnum, auto
from typing import Any

from attrs import field, frozen

from yksched.resources import Resource
from ykui.recording.events import Event

CORDON_TAINT = "node.kubernetes.io/unschedulable"
# If a node's labels and taints are first recorded more than this time after the node, they were "learned late".
_TIME_TO_LEARN = 30_000


class Ending(StrEnum):
    """Why a pod ended."""

    FINISHED = auto()  # By itself, or because it was deleted. YuniKorn does not tell which.
    PREEMPTED = auto()
    EXPIRED = auto()  # It was a placeholder, and its gang timed out.
    REPLACED = auto()  # It was a placeholder, and a real pod took its place.
    NODE_REMOVED = auto()
    WITHDRAWN = auto()  # It was deleted before it started.
    UNKNOWN = auto()  # No event told of its end. It was last seen at `ended_at`.


@frozen
class RecordedPod:
    """The life of one pod. A field is None if that has not happened, or was never seen."""

    key: str  # Its uid.
    app: str | None = None
    name: str | None = None
    namespace: str | None = None
    request: Resource | None = None
    priority: int = 0
    task_group: str | None = None
    placeholder: bool = False
    originator: bool = False
    required_node: str | None = None
    # The parts of its manifest that matter for scheduling, with the keys of its metadata and its spec side by side.
    spec: Mapping[str, Any] | None = None
    owner: str | None = None  # Such as Job/nightly. Only --kubernetes tells it.
    created_at: int | None = None  # In Kubernetes, to the second.
    asked_at: int | None = None  # When it reached the core. A gang's real pods are held back before that.
    started_at: int | None = None
    start_is_exact: bool = False  # Otherwise no event told of its start, and `started_at` is a guess.
    node: str | None = None
    replaces: str | None = None  # The key of its placeholder.
    told_to_leave_at: int | None = None  # When it was chosen as a victim.
    preempted_by: str | None = None  # The key of the pod that it had to leave for.
    ended_at: int | None = None
    why: str | None = None  # Why it ended, as the value of an `Ending`.

    @property
    def first_seen_at(self) -> int:
        times = (self.created_at, self.asked_at, self.started_at, self.ended_at)
        return min((time for time in times if time is not None), default=0)


@frozen
class RecordedApp:
    """One life of an app. If the same id is submitted again after the app has ended, that is another `RecordedApp`."""

    id: str
    submitted_at: int
    queue: str | None = None
    user: str | None = None
    groups: Sequence[str] | None = None
    ended_at: int | None = None
    end_is_exact: bool = False  # An event reported its end. Otherwise `ended_at` is a guess, or None.
    rejected: bool = False


class GapCause(StrEnum):
    NOT_RECORDING = "the recorder was not running"
    NO_ANSWER = "YuniKorn did not answer"
    RESTART = "YuniKorn restarted"
    EVENTS_LOST = "events were overwritten before they were read"


@frozen
class RecordedGap:
    """A time in which something may have been missed. `lost` is the number of missed events, if it is known."""

    start: int
    end: int
    cause: str  # A `GapCause`.
    lost: int | None = None


class Topic(StrEnum):
    """The kinds of thing whose changes are recorded. The comments describe each value, or list its keys."""

    VERSION = auto()  # YuniKorn's version, as text. Its name is empty.
    CONFIG = auto()  # The reply to /ws/v1/config, as text. Its name is empty.
    # A `managed` queue is in the config. A `templated` one has exactly the limits of its parent's child template.
    QUEUE = auto()  # guarantee, maximum, max_apps, managed, draining, templated
    NODE = auto()  # capacity, occupied, cordoned
    NODE_DETAILS = auto()  # labels, taints, and with --kubernetes also unschedulable
    PRIORITY_CLASS = auto()  # value, preemptionPolicy, annotations
    LOG = auto()  # YuniKorn's log of a waiting pod, named by the pod's key: messages, latest


@frozen
class Timeline:
    """The values that one thing has had, each from its time on. The value None means that the thing was gone."""

    times: list[int] = field(factory=list)
    values: list[Any] = field(factory=list)

    def at(self, time: int) -> Any:
        """The value at this time. It is None before the first value."""
        count = bisect_right(self.times, time)
        if count == 0:
            return None
        return self.values[count - 1]

    def at_or_first(self, time: int) -> Any:
        """Like `at`, but the first value also holds for all earlier times, before the recorder first looked."""
        if not self.times:
            return None
        return self.at(max(time, self.times[0]))


@frozen
class Recording:
    """`began_at` and `ended_at` are the first poll and the last. Events, and pods in them, may be older than that."""

    file: str
    began_at: int
    ended_at: int
    apps: Sequence[RecordedApp]
    pods: Sequence[RecordedPod]
    gaps: Sequence[RecordedGap]
    timelines: Mapping[Topic, Mapping[str, Timeline]]  # By topic, and then by the name of the thing.
    events: Sequence[Event]

    def version_at(self, time: int) -> str:
        return str(self.timeline(Topic.VERSION).at_or_first(time) or "")

    def config_at(self, time: int) -> str:
        return str(self.timeline(Topic.CONFIG).at_or_first(time) or "")

    def is_cordoned_in_kubernetes(self, node: str, time: int) -> bool:
        """Whether the node's details show a cordon at this time. Before YuniKorn 1.9, the core does not know of one."""
        details = self.timeline(Topic.NODE_DETAILS, node)
        if not self.learned_late(node):  # Then its first details also hold for the time before them.
            time = max(time, details.times[0])
        value = details.at(time)
        if value is None:
            return False
        return bool(value.get("unschedulable")) or any(taint["key"] == CORDON_TAINT for taint in value["taints"])

    def learned_late(self, node: str) -> bool:
        """Whether the node's labels and taints were never recorded, or more than `_TIME_TO_LEARN` after the node."""
        first_seen = max([self.began_at, *self.timeline(Topic.NODE, node).times[:1]])
        details = self.timeline(Topic.NODE_DETAILS, node)
        return not details.times or details.times[0] > first_seen + _TIME_TO_LEARN

    def timeline(self, topic: Topic, name: str = "") -> Timeline:
        """The values of one thing over time. It is empty if the thing was never seen."""
        return self.timelines[topic].get(name) or Timeline()
