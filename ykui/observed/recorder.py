"""One poll of the recorder: read YuniKorn, and save what is new.

`ykui record` calls `Recorder.poll` again and again. A `Look` is what one poll has read.
A full look also has the nodes and the queues, which most polls leave out.
"""

from collections.abc import Iterator

from attrs import evolve

from yksched.errors import InputError, Problem
from yksched.units import MINUTE, SECOND
from ykui.observed import client as api
from ykui.observed import store as format
from ykui.observed.changes import LISTING_DELAY, Changes, Look, is_change_of
from ykui.observed.client import Client
from ykui.observed.describing import Describer, Descriptions, DumpDescriber, take_in
from ykui.observed.events import Event, Follower, Kind, Page, Position
from ykui.observed.lives import AppLives, Pods, follow_pods
from ykui.observed.model import GapCause, RecordedGap, Topic
from ykui.observed.pacing import Budget, Stopwatch
from ykui.observed.store import Progress, Store, StoreError

# The shares of the time that polls and dumps may take. Together, they keep the scheduler busy for at most 5% of it.
_SHARE_FOR_POLLS = 0.025
_SHARE_FOR_DUMPS = 0.025
# Nodes and queues are read when an event reports a change. Some changes have no event, so they are also read regularly.
_TIME_BETWEEN_FULL_LOOKS = 15 * SECOND
# If the scheduler's clock is further behind the recording's end than this, the recorder refuses to go on.
_LARGEST_STEP_BACK = 5 * MINUTE


class Recorder:
    """Fills one recording. A `describer` tells what only Kubernetes knows, such as labels and taints.

    If there is none, or while it has trouble, the recorder takes state dumps for those facts.
    """

    def __init__(self, client: Client, store: Store, stopwatch: Stopwatch, describer: Describer | None = None) -> None:
        self._client = client
        self._store = store
        self._stopwatch = stopwatch
        self._describer = describer
        self._dumps = DumpDescriber(client, _SHARE_FOR_DUMPS, stopwatch)
        self.budget = Budget(_SHARE_FOR_POLLS, stopwatch)  # `command.py` asks it how long to pause between polls.
        self._version: str | None = None
        self._pods = Pods(store)
        self._apps = AppLives(store)
        self._changes = Changes(store)
        self._last_full_look = 0  # This time and the next are in milliseconds, on the scheduler's clock.
        self._last_change = 0  # When an event last told of a change to a node or a queue.
        # Why the polls were interrupted before the next one. It is None if the last poll succeeded.
        self._break_cause: GapCause | None = GapCause.NOT_RECORDING

    @property
    def trouble(self) -> str:
        """Why labels, taints and selectors cannot be learned as they should, or an empty text."""
        return (self._describer or self._dumps).trouble

    def poll(self) -> list[RecordedGap]:
        """Read YuniKorn once, save what is new, and return the new gaps.

        Raises StoreError if the file fails, and another InputError if YuniKorn does.
        """
        seconds_before = self._client.seconds_in_requests
        try:
            look = self._look()
        except InputError:
            self._break_cause = self._break_cause or GapCause.NO_ANSWER
            raise
        self._stopwatch.see(look.now)
        self.budget.spend(self._client.seconds_in_requests - seconds_before)
        gaps = list(self._gaps(look))
        self._save(look, gaps)
        self._describe(look.now)
        self._break_cause = None
        return gaps

    def _look(self) -> Look:
        progress = self._store.progress
        position = Position()
        previous = None
        if progress:
            position = Position(progress.instance, progress.next_event)
            previous = progress.ended_at
        config = api.read_config_text(self._client)  # It is small, so a dead connection is noticed quickly.
        # The events are read before the apps, so that the apps have the name of each new pod in the events.
        pages = list(Follower(self._client, position).fetch())
        apps = api.read_apps(self._client)
        now = self._now(pages, previous)
        look = Look(
            now=now, previous=previous, pages=pages, apps=apps, config=config, nodes=None, queues=None, version=None
        )
        if self._break_cause or look.has_restarted:
            look = evolve(look, version=self._read_version())
        if self._needs_full_look(look):
            look = evolve(look, nodes=api.read_nodes(self._client), queues=api.read_queues(self._client))
            self._last_full_look = now
        return look

    def _now(self, pages: list[Page], previous: int | None) -> int:
        """The scheduler's time, but never earlier than the `previous` poll.

        A reply gives the time only to the second. If the newest event is later, its time is used.
        """
        now = self._client.server_time()
        for page in pages:
            if page.events:
                now = max(now, page.events[-1].at)
        if previous is not None and now < previous - _LARGEST_STEP_BACK:
            cause = "ends later than the time on this scheduler's clock. Is it the recording of another cluster?"
            raise StoreError(Problem(str(self._store.path), cause))
        return max(now, previous or now)

    def _read_version(self) -> str:
        try:
            self._version = api.read_version(self._client)
        except InputError:
            self._version = self._version or ""
        return self._version

    def _needs_full_look(self, look: Look) -> bool:
        for event in look.events:
            if is_change_of(Kind.NODE, event) or is_change_of(Kind.QUEUE, event):
                self._last_change = event.at
        has_missed_something = self._break_cause is not None or look.has_lost_events
        # A list can be up to LISTING_DELAY behind the events, so a full look soon after an event may miss its change.
        may_have_changed = self._last_change > self._last_full_look - LISTING_DELAY
        return has_missed_something or may_have_changed or look.now >= self._last_full_look + _TIME_BETWEEN_FULL_LOOKS

    def _gaps(self, look: Look) -> Iterator[RecordedGap]:
        if look.previous is None:  # What came before the first poll is no gap.
            return
        if self._break_cause:
            yield RecordedGap(look.previous, look.now, self._break_cause.value)
        for page in look.pages:
            if page.gap and page.gap.lost is None:
                yield RecordedGap(look.previous, look.now, GapCause.RESTART.value)
            elif page.gap:
                yield RecordedGap(look.previous, look.now, GapCause.EVENTS_LOST.value, page.gap.lost)

    def _save(self, look: Look, gaps: list[RecordedGap]) -> None:
        with self._store.saving(self._progress_after(look)):
            for event in look.events:
                if event.kind != Kind.USER:  # A user's events only repeat what the app's events say.
                    self._store.write(format.EVENTS, _with_subject_marked(event))
            for gap in gaps:
                self._store.write(format.GAPS, gap)
            self._apps.follow(look)
            follow_pods(self._pods, look, self._is_seen_alive)
            self._changes.follow(look)
            self._pods.save()

    def _is_seen_alive(self, key: str) -> bool:
        return self._describer is not None and self._describer.sees_alive(key)

    def _describe(self, now: int) -> None:
        """Learn and save what only Kubernetes knows. A dump can take minutes, so this has its own transaction."""
        if self._describer:
            self._take_in(self._describer.describe(self._pods, self._changes, now), now)
            if not self._describer.trouble:
                return
        from_dump = self._dumps.describe(self._pods, self._changes, now)
        if self._describer:  # Kubernetes tells more about a node, so a dump must not replace its details.
            for name in self._changes.latest[Topic.NODE_DETAILS]:
                from_dump.nodes.pop(name, None)
        self._take_in(from_dump, now)

    def _take_in(self, descriptions: Descriptions, now: int) -> None:
        assert self._store.progress is not None
        with self._store.saving(self._store.progress):
            take_in(descriptions, self._pods, self._changes, now)
            self._pods.save()

    def _progress_after(self, look: Look) -> Progress:
        before = self._store.progress or Progress(look.now, look.now, instance=None, next_event=0, polls=0)
        after = evolve(before, ended_at=look.now, polls=before.polls + 1)
        if not look.pages:
            return after
        position = look.pages[-1].position
        return evolve(after, instance=position.instance, next_event=position.next_id)


def _with_subject_marked(event: Event) -> Event:
    """Put a mark in place of the subject's name in the message. Many messages are then equal, and are stored once."""
    if not (event.message and event.subject) or format.SUBJECT_MARK in event.message:
        return event
    return evolve(event, message=event.message.replace(event.subject, format.SUBJECT_MARK))
