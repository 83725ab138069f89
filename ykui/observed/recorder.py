"""Fills a recording: each poll's events, the lives of pods and apps, and the changes of everything else."""

import signal
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from attrs import evolve

from yksched.errors import Problem
from yksched.units import SECOND
from ykui.observed.allocation_log import AllocationLog, Blame, latest_cause
from ykui.observed.api import Position
from ykui.observed.client import Client
from ykui.observed.clocks import LARGEST_JUMP, Stopwatch
from ykui.observed.configs import without_other_settings
from ykui.observed.describing import CheckedWatcher, Descriptions, DumpReader, Watcher
from ykui.observed.events import Gap, GapCause, Kind
from ykui.observed.format import APPS, PODS
from ykui.observed.identity import ClusterCheck, OtherClusterError
from ykui.observed.manifests import NodeDetails
from ykui.observed.omissions import Omissions
from ykui.observed.pacing import LONGEST_PAUSE, Budget
from ykui.observed.poller import DumpTaker, Poll, Poller
from ykui.observed.recording import VALUE_KEYS, Topic
from ykui.observed.snapshot import Snapshot
from ykui.observed.store import LockedError, Progress, Store, StoreError
from ykui.observed.tracking import AppTracker, PodTracker

# Together, polls and dumps aim to keep the scheduler busy for at most 5% of the time.
_SHARE_FOR_POLLS = 0.025
_SHARE_FOR_DUMPS = 0.025
_SECONDS_TO_WAIT_FOR_A_DUMP = 2.0
_STOPPING_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Recorder:
    """`interval` is the time that is meant to pass between polls, in seconds."""

    def __init__(
        self, client: Client, store: Store, stopwatch: Stopwatch, watcher: Watcher | None = None, interval: float = 0.0
    ) -> None:
        self._client = client
        self._store = store
        self._stopwatch = stopwatch
        self._interval = interval
        progress = store.progress
        self._poller = Poller(
            client,
            strict=True,
            lazy=True,
            position=Position(progress.instance, progress.next_event) if progress else None,
            previous_at=progress.ended_at if progress else None,
        )
        self._pods = PodTracker(store.open_pods(), store.find_pod)
        self._apps = AppTracker(store.open_apps(), store.find_app)
        self._changes = _Changes(store)
        self._cluster_check = ClusterCheck(client, store.find_pod, stopwatch)
        self._watcher = CheckedWatcher(watcher, self._pods) if watcher else None
        self._dumps = DumpTaker(client, _SHARE_FOR_DUMPS, stopwatch, _SECONDS_TO_WAIT_FOR_A_DUMP)
        self._dump_reader = DumpReader(self._dumps, self._pods, self._changes.latest)
        self._omissions = Omissions(self._pods)
        self._polled_at = time.time()  # The wall clock also counts a sleep.
        self.latest: Poll | None = None  # The last that this recorder has saved.
        self.budget = Budget(_SHARE_FOR_POLLS, stopwatch)

    @property
    def troubles(self) -> dict[str, str]:
        """A sentence for each thing that is not being learned, by a name that stays while the trouble does."""
        watches = self._watcher.troubles if self._watcher else {}
        troubles = {name: f"State dumps take over: {trouble}" for name, trouble in watches.items()}
        if self._needs_dumps and self._dumps.trouble:
            troubles["dumps"] = f"Labels, taints and selectors may be missed: {self._dumps.trouble}"
        if self.latest and "config" in self.latest.errors:
            troubles["config"] = f"Changes of the config may be missed: {self.latest.errors['config']}"
        return troubles

    def with_manifests(self, snapshot: Snapshot) -> Snapshot:
        """The snapshot of the latest poll, with what the dumps and the watches have told."""
        latest = self._changes.latest
        nodes = {name: NodeDetails.of_recorded(value) for name, value in latest[Topic.NODE_DETAILS].items()}
        return snapshot.described_by(list(self._pods.alive()), nodes, latest[Topic.PRIORITY_CLASS])

    @property
    def _needs_dumps(self) -> bool:
        return not self._watcher or not self._watcher.is_believed or bool(self._watcher.troubles)

    def poll(self) -> list[Gap]:
        """Returns the new gaps. Raises StoreError if the file fails, and another InputError if it may help to retry."""
        work_before = self._client.workload.seconds
        poll = self._poller.peek()
        self.budget.spend(self._client.workload.seconds - work_before)
        self._require_the_same_cluster(poll)
        progress = self._progress_after(poll)
        try:
            with _uninterrupted():
                with self._store.saving(progress):
                    gaps = self._save_poll(poll)
                self._poller.consume(poll)
                self.latest = poll
        except LockedError:
            self._poller.interruption = GapCause.FILE_LOCKED
            raise
        self._polled_at = time.time()
        if poll.is_date_believed:
            self._stopwatch.catch_up(poll.snapshot.now)
        return gaps + self._describe_and_review(poll, progress, is_last=False)

    def finish(self) -> list[Gap]:
        """Marks what is still not learned, and the time since the last poll if the later ones have failed."""
        progress = self._store.progress
        if self.latest is None or progress is None:
            return []
        gaps = []
        if self._poller.interruption:
            now = progress.ended_at + int(max(0.0, time.time() - self._polled_at) * SECOND)
            gaps.append(Gap(progress.ended_at, now, self._poller.interruption.value))
            with _uninterrupted(), self._store.saving(progress):
                self._store.add_gap(gaps[0])
        return gaps + self._describe_and_review(self.latest, progress, is_last=True)

    def wait_for_a_dump(self, seconds: float) -> None:
        self._dumps.wait(seconds)

    def _require_the_same_cluster(self, poll: Poll) -> None:
        if self.latest is None and poll.snapshot.now < (poll.previous_at or 0) - LARGEST_JUMP:
            cause = "ends later than the time on this scheduler's clock. Is it the recording of another cluster?"
            raise StoreError(Problem(str(self._store.path), cause))
        try:
            if poll.has_restarted:
                self._cluster_check.require_the_same(poll, self._changes.nodes_created_at())
        except OtherClusterError:
            self._poller.interruption = GapCause.OTHER_CLUSTER
            raise

    def _progress_after(self, poll: Poll) -> Progress:
        before = self._store.progress
        return Progress(
            began_at=before.began_at if before else poll.at,
            ended_at=poll.at,
            instance=poll.position.instance,
            next_event=poll.position.next_id,
            polls=before.polls + 1 if before else 1,
        )

    def _save_poll(self, poll: Poll) -> list[Gap]:
        for event in poll.events:
            if event.kind != Kind.USER:  # Those only repeat what the apps' events say.
                self._store.add_event(event)
        gaps = poll.gaps
        is_late = time.time() - self._polled_at > self._interval + LONGEST_PAUSE
        if is_late and not gaps and poll.previous_at is not None:
            gaps = [Gap(poll.previous_at, poll.at, GapCause.SLOW.value)]
        for gap in gaps:
            self._store.add_gap(gap)
        self._apps.follow(poll)
        self._store.save_lives(APPS, self._apps.apps)
        self._pods.follow(poll, still_runs=lambda key: bool(self._watcher and self._watcher.is_alive(key)))
        if poll.previous_at is None:
            self._pods.infer_creation_times(self._apps.apps)
        self._apps.drop_ended()
        self._changes.follow(poll)
        if self._watcher:
            self._add_descriptions(self._watcher.take(poll), poll.at)
        if self._needs_dumps:
            self._pods.share_specs()
        self._pods.infer_task_groups()
        self._omissions.follow(poll)
        self._save_pods()
        return gaps

    def _describe_and_review(self, poll: Poll, progress: Progress, *, is_last: bool) -> list[Gap]:
        """This waits for a dump, so it has a transaction of its own."""
        descriptions = Descriptions()
        if self._dumps.is_waiting or (self._needs_dumps and not is_last):
            is_watched = self._watcher and self._watcher.is_believed  # Kubernetes tells more of a node than a dump.
            descriptions = self._dump_reader.take(poll.at, replace_nodes=not is_watched)
        with _uninterrupted(), self._store.saving(progress):
            self._add_descriptions(descriptions, poll.at)
            self._save_pods()
            self._mark_troubles(poll, progress)
            has_manifests = bool(self._watcher) or not self._dumps.has_no_shim
            omitted = self._omissions.gaps(poll.at, has_manifests=has_manifests, is_last=is_last)
            return self._mark_omissions(omitted, progress)

    def _add_descriptions(self, descriptions: Descriptions, now: int) -> None:
        for pod in descriptions.pods.values():
            self._pods.add_manifest(pod, now)
        self._changes.describe(descriptions, now)

    def _save_pods(self) -> None:
        self._store.save_lives(PODS, self._pods.pods.values())
        self._pods.drop_ended()

    def _mark_troubles(self, poll: Poll, progress: Progress) -> None:
        """Each lasting trouble is one gap, which grows with every poll."""
        since = poll.previous_at or poll.at
        gaps = (
            Gap(since, poll.at, GapCause.NO_CONFIG.value) if "config" in poll.errors else None,
            self._watcher.gap(poll) if self._watcher else None,
            self._dump_reader.gap(poll) if self._needs_dumps else None,
        )
        for gap in filter(None, gaps):
            self._mark(evolve(gap, start=max(gap.start, progress.began_at)))

    def _mark_omissions(self, gaps: Iterable[Gap], progress: Progress) -> list[Gap]:
        """Returns those that are new. What came before the first poll is no gap."""
        recorded = (evolve(gap, start=max(gap.start, progress.began_at)) for gap in gaps if gap.end > progress.began_at)
        unmarked = (gap for gap in recorded if not self._store.has_gap_over(gap.start + SECOND, gap.end - SECOND))
        return [gap for gap in unmarked if self._mark(gap)]

    def _mark(self, gap: Gap) -> bool:
        """Returns whether the gap stands alone."""
        if self._store.lengthen_gap(gap):
            return False
        self._store.add_gap(gap)
        return True


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Puts Ctrl-C and the like off until the block ends. The trackers would not be rolled back with the file."""
    caught: list[int] = []
    numbers = _STOPPING_SIGNALS if threading.current_thread() is threading.main_thread() else []
    handlers = {number: signal.signal(number, lambda number, _: caught.append(number)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    for number in caught:
        signal.raise_signal(number)


class _Changes:
    """Saves the value of a node, a queue, the config and so on, whenever it is new."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.latest = store.latest_values()

    def follow(self, poll: Poll) -> None:
        snapshot = poll.snapshot
        if poll.config:
            self._note(Topic.CONFIG, "", poll.at, without_other_settings(poll.config))
        if snapshot.version:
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
        if descriptions.nodes and self.latest[Topic.NODE]:  # A scheduler that is starting lists no node.
            self._forget_all_but(Topic.NODE_DETAILS, self.latest[Topic.NODE] | descriptions.nodes)

    def nodes_created_at(self) -> dict[str, int | None]:
        described = {name: value.get("created_at") for name, value in self.latest[Topic.NODE_DETAILS].items()}
        return dict.fromkeys(self.latest[Topic.NODE]) | described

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
