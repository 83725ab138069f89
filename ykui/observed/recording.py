"""What a recording holds, and the snapshot of any moment in it."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from enum import StrEnum, auto
from functools import cached_property
from typing import Any

from attrs import evolve, field, frozen

from yksched.constraints import Taint
from yksched.reading.items import Item
from yksched.resources import Resource, nonzero, total
from yksched.results.series import path_and_ancestors
from yksched.scheduler.state.asks import NEVER
from yksched.units import SECOND
from ykui.observed.allocation_log import AllocationLog, LogEntry
from ykui.observed.configs import is_whole_config
from ykui.observed.events import APP_STATES, UNKNOWN_NODE, Change, Detail, Event, Gap
from ykui.observed.lives import AppLife, PodLife
from ykui.observed.manifests import CORDON_TAINT, Manifests, NodeDetails
from ykui.observed.snapshot import AppState, AskState, NodeState, QueueState, Snapshot
from ykui.observed.times import whole_seconds
from ykui.wording.clock import Clock
from ykui.wording.typed_times import parse_moment

_TIME_TO_LEARN = 30 * SECOND  # From a node's first sighting until its details are known, if all goes well.


class Topic(StrEnum):
    """The kinds of thing whose changes are recorded."""

    VERSION = auto()
    CONFIG = auto()  # The reply to /ws/v1/config, as text, with only the settings that ykui reads.
    QUEUE = auto()
    NODE = auto()
    NODE_DETAILS = auto()
    PRIORITY_CLASS = auto()
    LOG = auto()  # The allocation log of a waiting pod, by its key.


# The keys that a topic's values have. Those of a queue and a node are fields of its state.
VALUE_KEYS: dict[str, tuple[str, ...]] = {
    Topic.QUEUE: ("guarantee", "maximum", "max_apps", "managed", "draining", "templated"),
    Topic.NODE: ("capacity", "occupied", "cordoned"),
    Topic.NODE_DETAILS: ("labels", "taints"),
    Topic.PRIORITY_CLASS: ("value",),
    Topic.LOG: ("messages", "latest"),
}


@frozen
class Timeline:
    """The values that one thing has had, each from its time on. None means that the thing was gone."""

    times: list[int] = field(factory=list)
    values: list[Any] = field(factory=list)

    def add(self, time: int, value: object) -> None:
        self.times.append(time)
        self.values.append(value)

    def at(self, time: int) -> Any:
        count = bisect_right(self.times, time)
        return self.values[count - 1] if count else None

    def at_or_first(self, time: int) -> Any:
        """As `at`, but the first value also holds before the recorder first saw it."""
        return self.at(max(time, self.times[0])) if self.times else None

    def lengths(self, end: int) -> list[int]:
        """For how long each value held."""
        return [until - since for since, until in zip(self.times, [*self.times[1:], end], strict=True)]


@frozen(slots=False)
class Recording:
    file: str
    began_at: int  # The first poll. Events, and the pods in them, may be older.
    ended_at: int
    apps: Sequence[AppLife]
    pods: Sequence[PodLife]
    gaps: Sequence[Gap]
    timelines: Mapping[Topic, Mapping[str, Timeline]]  # By the thing's name, which is empty if there is only one.
    events: Sequence[Event]

    def timeline(self, topic: Topic, name: str = "") -> Timeline:
        return self.timelines[topic].get(name) or Timeline()

    def find_pod(self, key: str) -> PodLife | None:
        return self._pods_by_key.get(key)

    @property
    def clock(self) -> Clock:
        return Clock.real(self.began_at, self.ended_at)

    def parse_moment(self, text: str) -> int:
        return parse_moment(text, self.clock, "recording")

    def snapshot_at(self, time: int) -> Snapshot:
        """The cluster at the end of this millisecond."""
        return _Moment(self, time).snapshot()

    def pods_at(self, time: int) -> list[PodLife]:
        """Those that have been seen, and have not ended."""
        return [pod for first_seen, ended, pod in self._spans if first_seen <= time < ended]

    def version_at(self, time: int) -> str:
        return str(self.timeline(Topic.VERSION).at_or_first(time) or "")

    def config_at(self, time: int) -> str:
        return str(self.configs.at_or_first(time) or "")

    def log_at(self, key: str, time: int) -> AllocationLog:
        """The recording knows only which message is the latest. The others are dated to an earlier attempt."""
        log = self.timeline(Topic.LOG, key).at(time)
        if log is None:
            return ()
        earlier = [LogEntry(message, 0, time - SECOND) for message in log["messages"] if message != log["latest"]]
        return LogEntry(log["latest"], 0, time), *earlier

    def details_at(self, node: str, time: int) -> NodeDetails:
        value = self.timeline(Topic.NODE_DETAILS, node).at_or_first(time)
        return NodeDetails.of_recorded(value) if value else NodeDetails()

    def is_cordoned_in_kubernetes(self, node: str, time: int) -> bool:
        """Before YuniKorn 1.9, the core does not hear of a cordon. One that was learned late is not dated back."""
        is_known = not self.learned_late(node) or self.timeline(Topic.NODE_DETAILS, node).at(time) is not None
        return is_known and self.details_at(node, time).is_cordoned

    def learned_late(self, node: str) -> bool:
        """Whether the node's details were recorded long after the node, or never."""
        first_seen = max([self.began_at, *self.timeline(Topic.NODE, node).times[:1]])
        details = self.timeline(Topic.NODE_DETAILS, node)
        return not details.times or details.times[0] > first_seen + _TIME_TO_LEARN

    def as_manifest(self, value: object) -> Item:
        """A pod's spec or a priority class, to be read like any other manifest."""
        return self._no_manifest.holding(value)

    @cached_property
    def configs(self) -> Timeline:
        """Without the empty and cut replies that some files hold."""
        replies = self.timeline(Topic.CONFIG)
        configs = Timeline()
        for at, reply in zip(replies.times, replies.values, strict=True):
            if is_whole_config(str(reply), earlier=configs.values[-1] if configs.values else ""):
                configs.add(at, reply)
        return configs

    @cached_property
    def _spans(self) -> list[tuple[int, int, PodLife]]:
        return [(pod.first_seen_at, NEVER if pod.ended_at is None else pod.ended_at, pod) for pod in self.pods]

    @cached_property
    def _pods_by_key(self) -> Mapping[str, PodLife]:
        return {pod.key: pod for pod in self.pods}

    @cached_property
    def _no_manifest(self) -> Item:
        """All manifests share its source, which is slow to make for each pod."""
        return Item.of(None, self.file)

    @cached_property
    def tolerated(self) -> Mapping[str, set[Taint]]:
        """By app, the lasting taints of the nodes that its pods started on."""
        by_app: defaultdict[str, set[Taint]] = defaultdict(set)
        for pod in self.pods:
            if pod.app and pod.node and pod.started_at is not None:
                details = self.timeline(Topic.NODE_DETAILS, pod.node).at_or_first(pod.started_at)
                if details and details["taints"]:
                    by_app[pod.app].update(NodeDetails.of_recorded(details).lasting_taints)
        return dict(by_app)

    @cached_property
    def app_states(self) -> Mapping[str, Timeline]:
        states = APP_STATES | {Detail.APP_NEW: "New"}
        by_app: defaultdict[str, Timeline] = defaultdict(Timeline)
        for event in self.events:
            if event.detail in states:
                by_app[event.subject].add(event.at, states[event.detail])
        return dict(by_app)

    @cached_property
    def reserved_nodes(self) -> Mapping[str, Timeline]:
        """By the key of the pod."""
        by_pod: defaultdict[str, Timeline] = defaultdict(Timeline)
        for event in self.events:
            if event.detail == Detail.NODE_RESERVATION:
                by_pod[event.reference].add(event.at, event.subject if event.change == Change.ADD else None)
        return dict(by_pod)


class _Moment:
    """Sorts the pods that exist at one time by what they are doing, and builds the snapshot from them."""

    def __init__(self, recording: Recording, now: int) -> None:
        self._recording = recording
        self._now = now
        self._pods = recording.pods_at(now)
        self._preemptors = {pod.preempted_by for pod in self._pods if self._has_passed(pod.told_to_leave_at)}
        # By app.
        self._running: defaultdict[str | None, list[PodLife]] = defaultdict(list)
        self._pending: defaultdict[str | None, list[PodLife]] = defaultdict(list)
        self._held: defaultdict[str | None, list[PodLife]] = defaultdict(list)
        for pod in self._pods:
            if self._has_passed(pod.started_at):
                self._running[pod.app].append(pod)
            elif self._has_passed(pod.asked_at):
                self._pending[pod.app].append(pod)
            elif pod.spec is not None and not pod.placeholder:
                self._held[pod.app].append(pod)

    def snapshot(self) -> Snapshot:
        recording = self._recording
        alive = (app for app in recording.apps if app.submitted_at <= self._now and not self._has_passed(app.ended_at))
        latest_of_each_id = {app.id: app for app in alive if app.queue}
        apps = tuple(self._app(app) for app in latest_of_each_id.values())
        nodes = self._nodes()
        return Snapshot(
            now=self._now,
            version=recording.version_at(self._now),
            queues=self._queues(apps),
            apps=apps,
            nodes=nodes,
            manifests=self._manifests(nodes),
        )

    def _has_passed(self, time: int | None) -> bool:
        return time is not None and time <= self._now

    def _values(self, topic: Topic) -> dict[str, Any]:
        values = {name: timeline.at(self._now) for name, timeline in self._recording.timelines[topic].items()}
        return {name: value for name, value in values.items() if value is not None}

    def _app(self, app: AppLife) -> AppState:
        running = self._running[app.id]
        pending = self._pending[app.id]
        is_gathering = any(pod.placeholder for pod in pending)
        # Kubernetes, and so a dump of this moment, has these times only to the second.
        placed_at = [whole_seconds(pod.started_at or 0) for pod in running if pod.placeholder and pod.start_is_exact]
        return AppState(
            id=app.id,
            queue=app.queue or "",
            state=self._state_of(app),
            user=app.user or "nobody",
            groups=tuple(app.groups or ()),
            submitted=app.submitted_at,
            usage=_usage(running),
            running=tuple(self._running_ask(pod) for pod in running),
            pending=tuple(self._pending_ask(pod) for pod in pending),
            held=tuple(AskState.of_life(pod) for pod in self._held[app.id] if is_gathering),
            gang_started_at=min(placed_at, default=None),
        )

    def _state_of(self, app: AppLife) -> str:
        timeline = self._recording.app_states.get(app.id)
        reported: str | None = timeline.at(self._now) if timeline else None
        guessed = "Running" if any(not pod.placeholder for pod in self._running[app.id]) else "Accepted"
        return reported or guessed

    def _running_ask(self, pod: PodLife) -> AskState:
        return AskState.of_life(pod, node=pod.node or UNKNOWN_NODE, leaving=self._has_passed(pod.told_to_leave_at))

    def _pending_ask(self, pod: PodLife) -> AskState:
        log = self._recording.log_at(pod.key, self._now)
        return AskState.of_life(pod, has_preempted=pod.key in self._preemptors, log=log)

    def _queues(self, apps: Sequence[AppState]) -> dict[str, QueueState]:
        usages = defaultdict(list)
        for app in apps:
            for path in path_and_ancestors(app.queue):
                usages[path].append(app.usage)
        values = self._values(Topic.QUEUE)
        return {
            path: QueueState(path, total(usages[path]), **{key: values[path][key] for key in VALUE_KEYS[Topic.QUEUE]})
            for path in sorted(values, key=lambda path: path.split("."))
        }

    def _nodes(self) -> tuple[NodeState, ...]:
        running_on = defaultdict(list)
        reserved_for = defaultdict(list)
        for pod in self._pods:
            if self._has_passed(pod.started_at):
                running_on[pod.node].append(pod)
            elif pod.key in self._recording.reserved_nodes:
                reserved_for[self._recording.reserved_nodes[pod.key].at(self._now)].append(pod.key)
        return tuple(
            NodeState(
                name=name,
                capacity=value["capacity"],
                allocated=nonzero(_usage(running_on[name])),
                occupied=value["occupied"],
                pods=len(running_on[name]),
                reserved_for=tuple(reserved_for[name]),
                cordoned=value["cordoned"] or self._recording.is_cordoned_in_kubernetes(name, self._now),
            )
            for name, value in sorted(self._values(Topic.NODE).items())
        )

    def _manifests(self, nodes: Sequence[NodeState]) -> Manifests:
        recording = self._recording
        classes = recording.timelines[Topic.PRIORITY_CLASS]
        return Manifests(
            nodes={node.name: _without_cordon(recording.details_at(node.name, self._now)) for node in nodes},
            pods={pod.key: recording.as_manifest(pod.spec) for pod in self._pods if pod.spec is not None},
            priority_classes={
                name: recording.as_manifest(each.at_or_first(self._now)) for name, each in classes.items()
            },
        )


def _usage(pods: Sequence[PodLife]) -> Resource:
    return total(pod.request or {} for pod in pods)


def _without_cordon(details: NodeDetails) -> NodeDetails:
    """The node's state tells of a cordon, and knows better since when it holds."""
    return evolve(details, taints=tuple(taint for taint in details.taints if taint.key != CORDON_TAINT))
