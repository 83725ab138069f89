"""Fills a recording: each poll's events, the lives of pods and apps, and the changes of everything else."""

from collections.abc import Mapping
from typing import Any, Protocol

from attrs import define, field

from yksched.errors import InputError, Problem
from yksched.units import MINUTE
from ykui.observed.allocation_log import AllocationLog, Blame, latest_cause
from ykui.observed.api import Position
from ykui.observed.client import Client
from ykui.observed.events import Gap, Kind
from ykui.observed.format import APPS, PODS
from ykui.observed.lives import PodLife
from ykui.observed.manifests import Manifests, NodeDetails, is_unbound, read_pod, read_priority_class
from ykui.observed.pacing import Budget, Stopwatch
from ykui.observed.poller import DumpTaker, Poll, Poller
from ykui.observed.recording import VALUE_KEYS, Topic
from ykui.observed.store import Progress, Store, StoreError
from ykui.observed.tracking import AppTracker, PodTracker

# Together, polls and dumps keep the scheduler busy for at most 5% of the time.
_SHARE_FOR_POLLS = 0.025
_SHARE_FOR_DUMPS = 0.025
_LARGEST_STEP_BACK = 5 * MINUTE  # Of the scheduler's clock, behind the recording's end.


@define
class Descriptions:
    """What new manifests tell: of pods by key, and of nodes and priority classes by name."""

    pods: dict[str, PodLife] = field(factory=dict)
    nodes: dict[str, NodeDetails] = field(factory=dict)
    priority_classes: dict[str, dict[str, Any]] = field(factory=dict)


class Watcher(Protocol):
    """Follows Kubernetes itself."""

    @property
    def trouble(self) -> str:
        """Why it is not learning all that it should, if it is not."""

    def take(self) -> Descriptions:
        """What it has learned since the last call."""

    def is_alive(self, key: str) -> bool:
        """Whether it knows that this pod exists and has not ended."""


class Recorder:
    """Without a watcher, or while that has trouble, the manifests come from state dumps."""

    def __init__(self, client: Client, store: Store, stopwatch: Stopwatch, watcher: Watcher | None = None) -> None:
        self._client = client
        self._store = store
        self._stopwatch = stopwatch
        self._watcher = watcher
        progress = store.progress
        self._poller = Poller(
            client,
            strict=True,
            lazy=True,
            position=Position(progress.instance, progress.next_event) if progress else None,
            previous_at=progress.ended_at if progress else None,
        )
        self._dumps = DumpTaker(client, _SHARE_FOR_DUMPS, stopwatch)
        self._pods = PodTracker(store.open_pods(), store.find_pod)
        self._apps = AppTracker(store.open_apps(), store.find_app)
        self._changes = _Changes(store)
        self.budget = Budget(_SHARE_FOR_POLLS, stopwatch)

    @property
    def trouble(self) -> str:
        """Why labels, taints and selectors may be missed, if they may."""
        return (self._watcher or self._dumps).trouble

    def poll(self) -> list[Gap]:
        """Returns the poll's gaps. Raises StoreError if the file fails, and another InputError if YuniKorn does."""
        seconds_before = self._client.seconds_in_requests
        poll = self._poller.poll()
        if poll.previous_at is not None and poll.snapshot.now < poll.previous_at - _LARGEST_STEP_BACK:
            cause = "ends later than the time on this scheduler's clock. Is it the recording of another cluster?"
            raise StoreError(Problem(str(self._store.path), cause))
        self._stopwatch.catch_up(poll.at)
        self.budget.spend(self._client.seconds_in_requests - seconds_before)
        progress = self._progress_after(poll)
        self._save_poll(poll, progress)
        # A dump can take minutes, so the descriptions have transactions of their own.
        if self._watcher:
            self._save_descriptions(self._watcher.take(), progress)
        if not self._watcher or self._watcher.trouble:
            self._save_descriptions(self._descriptions_from_dump(poll.at), progress)
        return poll.gaps

    def _progress_after(self, poll: Poll) -> Progress:
        before = self._store.progress
        return Progress(
            began_at=before.began_at if before else poll.at,
            ended_at=poll.at,
            instance=poll.position.instance,
            next_event=poll.position.next_id,
            polls=before.polls + 1 if before else 1,
        )

    def _save_poll(self, poll: Poll, progress: Progress) -> None:
        with self._store.saving(progress):
            for event in poll.events:
                if event.kind != Kind.USER:  # Those only repeat what the apps' events say.
                    self._store.add_event(event)
            for gap in poll.gaps:
                self._store.add_gap(gap)
            self._apps.follow(poll)
            self._store.save_lives(APPS, self._apps.apps)
            self._apps.drop_ended()
            self._pods.follow(poll, still_runs=lambda key: bool(self._watcher and self._watcher.is_alive(key)))
            self._save_pods()
            self._changes.follow(poll)

    def _save_descriptions(self, descriptions: Descriptions, progress: Progress) -> None:
        with self._store.saving(progress):
            for pod in descriptions.pods.values():
                self._pods.add_manifest(pod, progress.ended_at)
            self._save_pods()
            self._changes.describe(descriptions, progress.ended_at)

    def _save_pods(self) -> None:
        self._store.save_lives(PODS, self._pods.pods.values())
        self._pods.drop_ended()

    def _descriptions_from_dump(self, now: int) -> Descriptions:
        self._pods.share_specs()
        described_nodes = self._changes.latest[Topic.NODE_DETAILS]
        unknown = {pod.key for pod in self._pods.alive() if pod.spec is None}
        unknown |= self._changes.latest[Topic.NODE].keys() - described_nodes.keys()
        manifests = self._dumps.manifests_for(unknown, now)
        if manifests is None:
            return Descriptions()
        try:
            pods = self._undescribed_pods(manifests)
            classes = {name: read_priority_class(each) for name, each in manifests.priority_classes.items()}
        except InputError as error:
            self._dumps.trouble = str(error)
            return Descriptions()
        kept = described_nodes if self._watcher else {}  # Kubernetes tells more of a node than a dump does.
        return Descriptions(pods, {name: node for name, node in manifests.nodes.items() if name not in kept}, classes)

    def _undescribed_pods(self, manifests: Manifests) -> dict[str, PodLife]:
        """Those that lack a spec, and those that wait unknown to the core, because the shim holds them back."""
        pods = {}
        for key, manifest in manifests.pods.items():
            known = self._pods.pods.get(key)
            is_wanted = known.spec is None if known else is_unbound(manifest)
            if is_wanted:
                pods[key] = read_pod(manifest)
        return pods


class _Changes:
    """Saves the value of a node, a queue, the config and so on, whenever it is new."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.latest = store.latest_values()

    def follow(self, poll: Poll) -> None:
        snapshot = poll.snapshot
        self._note(Topic.CONFIG, "", poll.at, poll.config)
        self._note(Topic.VERSION, "", poll.at, snapshot.version)
        self._note_all(Topic.NODE, Kind.NODE, {node.name: node for node in snapshot.nodes}, poll)
        self._note_all(Topic.QUEUE, Kind.QUEUE, snapshot.queues, poll)
        logs = {ask.key: ask.log for app in snapshot.apps for ask in app.pending}
        for key, log in logs.items():
            if log:
                self._note(Topic.LOG, key, poll.at, _log_value(log))
        self._forget_all_but(Topic.LOG, logs)

    def describe(self, descriptions: Descriptions, now: int) -> None:
        for name, details in descriptions.nodes.items():
            self._note(Topic.NODE_DETAILS, name, now, details.to_record())
        for name, value in descriptions.priority_classes.items():
            self._note(Topic.PRIORITY_CLASS, name, now, value)
        self._forget_all_but(Topic.NODE_DETAILS, self.latest[Topic.NODE] | descriptions.nodes)

    def _note_all(self, topic: Topic, kind: Kind, states: Mapping[str, object], poll: Poll) -> None:
        event_times = {event.subject: event.at for event in poll.events if event.changes_a(kind)}
        values = {name: {key: getattr(state, key) for key in VALUE_KEYS[topic]} for name, state in states.items()}
        for name in [*values, *(self.latest[topic].keys() - values.keys())]:
            at = event_times.get(name, poll.at)
            # What the first poll finds must exist from the start of the recording.
            self._note(topic, name, min(at, poll.at) if poll.previous_at is None else at, values.get(name))

    def _note(self, topic: Topic, name: str, at: int, value: object) -> None:
        """None says that the thing is gone."""
        latest = self.latest[topic]
        if latest.get(name) == value:
            return
        self._store.add_change(topic, name, at, value)
        if value is None:
            del latest[name]
        else:
            latest[name] = value

    def _forget_all_but(self, topic: Topic, present: Mapping[str, object]) -> None:
        """So that memory does not grow over days. The file keeps them."""
        for name in self.latest[topic].keys() - present.keys():
            del self.latest[topic][name]


def _log_value(log: AllocationLog) -> dict[str, Any]:
    """Only the messages, and which is the latest. Counts and times would change in every poll."""
    cause = latest_cause(log)
    # With no cause, the last attempt logged only about preemption, and any such message will do.
    latest = cause.message if cause else min(entry.message for entry in log if entry.blame is Blame.PREEMPTION)
    return {"messages": sorted(entry.message for entry in log), "latest": latest}
