"""The wall-clock times of a recording, as people read and type them. They are in UTC unless they name an offset."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, time
from enum import StrEnum, auto
from typing import Any

from attrs import field, frozen

from yksched.resources import Resource
from yksched.units import HOUR, SECOND, milliseconds
from ykui.observed.events import APP_STATES, Change, Detail, Event, Kind
from ykui.wording.text import plural

# WAS recording.model
# What a recording holds. Every time is in milliseconds since 1970, on the scheduler's clock.
#
# `reader.py` builds a `Recording` from a .ykr file. `ykui watch` plays it, and `ykui import` makes a scenario of it.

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


# WAS recording.moment
# Works out what existed at one moment of a recording: its apps, its running and pending pods, and reservations.
#
# Make one `Past` for a recording, and then a `Moment` for each time. The debugger shows such moments.
# A `Timeline` is one value over time, and `at(time)` reads it. A `Topic` is a kind of thing, such as a queue or a node.


class Past:
    """A recording, with indexes of its events, so that any moment of it is quick to find.

    `app_states` has each app's state over time, by the app's id.
    `reserved_nodes` has the node that is reserved for each pod over time, by the pod's key.
    In a reservation's event, `subject` is the node and `reference` is the pod.
    """

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.app_states: defaultdict[str, Timeline] = defaultdict(Timeline)
        self.reserved_nodes: defaultdict[str, Timeline] = defaultdict(Timeline)
        for event in recording.events:
            if event.kind == Kind.APP and event.detail in APP_STATES:
                _add(self.app_states[event.subject], event, APP_STATES[event.detail])
            elif event.kind == Kind.APP and event.detail == Detail.APP_NEW:
                _add(self.app_states[event.subject], event, "New")
            elif event.detail == Detail.NODE_RESERVATION and event.change == Change.ADD:
                _add(self.reserved_nodes[event.reference], event, event.subject)
            elif event.detail == Detail.NODE_RESERVATION:
                _add(self.reserved_nodes[event.reference], event, None)


def _add(timeline: Timeline, event: Event, value: str | None) -> None:
    timeline.times.append(event.at)
    timeline.values.append(value)


class Moment:
    """The cluster at the end of the millisecond `at`. `running` and `pending` have the pods by the id of their app."""

    def __init__(self, past: Past, at: int) -> None:
        self._past = past
        self.recording = past.recording
        self.at = at
        self.pods = [pod for pod in self.recording.pods if self._exists(pod)]  # All pods that exist at this moment.
        self.running: defaultdict[str, list[RecordedPod]] = defaultdict(list)
        self.pending: defaultdict[str, list[RecordedPod]] = defaultdict(list)
        self.reservations: dict[str, list[str]] = {}  # By node, the keys of the pods that it is reserved for.
        self.preemptors: set[str] = set()  # The keys of the pods that have preempted a victim which is still there.
        for pod in self.pods:
            self._file_pod(pod)
        alive = (app for app in self.recording.apps if app.submitted_at <= at and not self.has_passed(app.ended_at))
        # Each id is kept once, with its latest app. An app that has no queue is left out.
        self.apps = list({app.id: app for app in alive if app.queue}.values())

    def has_passed(self, time: int | None) -> bool:
        """Whether the time is this moment or earlier. None stands for something that never happened."""
        return time is not None and time <= self.at

    def state_of(self, app: RecordedApp) -> str:
        """YuniKorn's state of the app, such as "Running". If no event reported it, it is guessed from the pods."""
        state: str | None = self._past.app_states[app.id].at(self.at)
        if state:
            return state
        if any(not pod.placeholder for pod in self.running[app.id]):
            return "Running"
        return "Accepted"

    def values(self, topic: Topic) -> dict[str, Any]:
        """The value of each thing of the topic that exists at this moment, by its name."""
        values = {name: timeline.at(self.at) for name, timeline in self.recording.timelines[topic].items()}
        return {name: value for name, value in values.items() if value is not None}

    def _exists(self, pod: RecordedPod) -> bool:
        return not self.has_passed(pod.ended_at) and pod.first_seen_at <= self.at

    def _file_pod(self, pod: RecordedPod) -> None:
        """Add the pod to the running or the pending ones, and note its reservation and the pod that preempted it."""
        if pod.preempted_by and self.has_passed(pod.told_to_leave_at):
            self.preemptors.add(pod.preempted_by)
        if self.has_passed(pod.started_at):
            self.running[pod.app or ""].append(pod)
        elif self.has_passed(pod.asked_at):
            self.pending[pod.app or ""].append(pod)
            node = self._past.reserved_nodes[pod.key].at(self.at)
            if node:
                self.reservations.setdefault(node, []).append(pod.key)


# WAS recording.times
# The wall-clock times of a recording, as people read and type them. They are in UTC unless they name an offset.
#
# As numbers, they are milliseconds since 1970.

EXAMPLES = "a time of day in UTC (02:30 or 02:30:15), a date and time (2026-07-01T02:30+02:00), or 90m from the start"
_DAY = 24 * HOUR
_TIME_OF_DAY = re.compile(r"[0-9]{1,2}:[0-9]{2}")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_LAST_DATE = 253_402_300_799  # The end of the year 9999, in seconds.


def date_and_time(at: int) -> str:
    seconds = min(max(0, at // SECOND), _LAST_DATE)
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M:%S UTC")


def gap_sentence(gap: RecordedGap) -> str:
    return f"Gap from {date_and_time(gap.start)} to {date_and_time(gap.end)}: {gap_cause(gap)}."


def gap_cause(gap: RecordedGap) -> str:
    if gap.lost is None:
        return gap.cause
    return f"{plural(gap.lost, 'event')} lost"


def parse_moment(text: str, recording: Recording) -> int:
    """The time that the user means by the text. EXAMPLES lists the forms.

    Raises ValueError if the text is no time, is outside the recording, or matches more than one day of it.
    """
    return moment_between(text, recording.began_at, recording.ended_at, "recording")


def moment_between(text: str, began_at: int, ended_at: int, what: str) -> int:
    """As `parse_moment`, for any stretch of time. `what` is its name in messages, such as "history"."""
    try:
        candidates = _candidates(text.strip().removesuffix("UTC").strip(), began_at, ended_at)
    except (ValueError, OverflowError):
        raise ValueError(f"'{text}' is not {EXAMPLES}") from None
    first_second = began_at - began_at % SECOND  # The user types whole seconds, so the start is rounded down.
    inside = [at for at in candidates if first_second <= at <= ended_at]
    extent = f"which runs from {date_and_time(began_at)} to {date_and_time(ended_at)}"
    if not inside:
        raise ValueError(f"'{text}' is not in the {what}, {extent}")
    if len(inside) > 1:
        raise ValueError(f"'{text}' comes more than once in the {what}, {extent}. Give the date too")
    return max(inside[0], began_at)


def _candidates(text: str, began_at: int, ended_at: int) -> list[int]:
    """All times that the text may mean, in milliseconds since 1970. A time of day gives one for each day."""
    if _DATE.match(text):
        return [_milliseconds_of(datetime.fromisoformat(text))]
    if not _TIME_OF_DAY.match(text):
        return [began_at + milliseconds(text.replace(" ", ""))]
    if text[1] == ":":  # `fromisoformat` needs two digits for the hour.
        text = f"0{text}"
    first_day = datetime.fromtimestamp(began_at // SECOND, UTC).date()
    on_first_day = _milliseconds_of(datetime.combine(first_day, time.fromisoformat(text)))
    # The list begins one day early, because a time with a UTC offset may belong to the day before.
    return list(range(on_first_day - _DAY, ended_at + 1, _DAY)) or [on_first_day]


def _milliseconds_of(moment: datetime) -> int:
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=UTC)
    return round(moment.timestamp() * SECOND)
