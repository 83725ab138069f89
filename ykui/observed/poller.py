"""Polls a running YuniKorn, and takes state dumps for what its lists leave out."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence, Set
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import cached_property
from threading import Thread
from typing import TypeVar

from attrs import frozen

from yksched.errors import InputError
from yksched.units import SECOND
from ykui.observed import api
from ykui.observed.api import Page, Position
from ykui.observed.client import ApiError, Client, NoAnswerError
from ykui.observed.clocks import Reading, first_time
from ykui.observed.events import Event, Gap, GapCause, Kind
from ykui.observed.manifests import Manifests
from ykui.observed.pacing import LONGEST_PAUSE, rest_after
from ykui.observed.snapshot import NodeState, QueueState, Snapshot
from ykui.observed.times import read_time

Entry = TypeVar("Entry")

LISTING_DELAY = 5 * SECOND  # How far the lists may lag behind the events.
_REFRESH_INTERVAL = 15 * SECOND  # Some changes of nodes and queues have no event.
_SECONDS_AFTER_A_FAILED_DUMP = 60.0
_SECONDS_AFTER_A_DUMP_WITH_NO_SHIM = 300.0


@frozen(slots=False, kw_only=True)
class Poll:
    """The cluster now, and what has happened since the poll before."""

    snapshot: Snapshot
    config: str
    pages: Sequence[Page]
    at: int  # The snapshot's time is in whole seconds. This is never before an event or an earlier poll.
    previous_at: int | None
    position: Position
    interruption: GapCause | None  # Why polls were missed before this one.
    errors: Mapping[str, InputError]  # Why the "config" or the "events" are missing.
    is_date_believed: bool = True  # Otherwise the snapshot's time is an estimate.

    @cached_property
    def events(self) -> list[Event]:
        return [event for page in self.pages for event in page.events]

    @cached_property
    def has_restarted(self) -> bool:
        return any(page.restarted for page in self.pages)

    @cached_property
    def has_lost_events(self) -> bool:
        return self.has_restarted or any(page.lost for page in self.pages)

    @property
    def gaps(self) -> list[Gap]:
        if self.previous_at is None:  # What came before the first poll is no gap.
            return []
        missed_polls = [Gap(self.previous_at, self.at, self.interruption.value)] if self.interruption else []
        return [*missed_polls, *filter(None, map(self.gap_before, self.pages))]

    def gap_before(self, page: Page) -> Gap | None:
        start = self.previous_at or self.at
        if page.restarted:
            return Gap(start, self.at, GapCause.RESTART.value)
        if page.lost:
            return Gap(start, self.at, GapCause.EVENTS_LOST.value, page.lost)
        return None


class Poller:
    """A poll that fails raises InputError and consumes nothing: the next one reads the same events again.

    A `strict` poller also fails without the events, and if the replies are not all from one scheduler. A `lazy` one
    reads the nodes and the queues only if they may have changed, so their usage can be old. `position` and
    `previous_at` go on from an earlier poller.
    """

    def __init__(
        self,
        client: Client,
        *,
        strict: bool = False,
        lazy: bool = False,
        position: Position | None = None,
        previous_at: int | None = None,
    ) -> None:
        self._client = client
        self._strict = strict
        self._lazy = lazy
        self._position = position or Position()
        self._previous_at = previous_at
        self.interruption: GapCause | None = GapCause.NOT_RECORDING  # Why polls are being missed.
        self._reading: Reading | None = None
        self._config = ""
        self._had_apps = False
        self._version = ""
        self._version_is_current = False
        self._nodes: tuple[NodeState, ...] = ()
        self._queues: Mapping[str, QueueState] = {}
        self._refreshed_at = 0
        self._changed_at = 0  # When an event last told of a change to a node or a queue.

    def poll(self) -> Poll:
        poll = self.peek()
        self.consume(poll)
        return poll

    def peek(self) -> Poll:
        """A poll whose events are read again, unless it is consumed."""
        try:
            return self._read()
        except InputError:
            self.interruption = self.interruption or GapCause.NO_ANSWER
            raise

    def consume(self, poll: Poll) -> None:
        self._position = poll.position
        self._previous_at = poll.at
        self._reading = Reading.now(poll.snapshot.now)
        self._had_apps = bool(poll.snapshot.apps)
        self.interruption = None

    def _read(self) -> Poll:
        errors: dict[str, InputError] = {}
        instance = api.get_instance(self._client) if self._strict else None
        config = self._read_config(errors)  # It is small, so a dead connection shows quickly.
        pages = self._read_events(errors)  # Before the apps, so that those have the name of each new pod.
        position = pages[-1].position if pages else self._position
        apps = _confirmed(lambda: api.get_apps(self._client), was_filled=self._had_apps)
        newest_event = max((page.events[-1].at for page in pages if page.events), default=None)
        claimed = self._client.dates.now()
        now = self._reading.checked(claimed, newest_event) if self._reading else first_time(claimed, newest_event)
        at = max(now, self._previous_at or 0, newest_event or 0)
        if self.interruption or any(page.restarted for page in pages):
            self._version_is_current = False
        self._refresh_version()
        if not self._lazy or self._may_have_changed(pages, at):
            self._nodes = _confirmed(lambda: api.get_nodes(self._client), was_filled=bool(self._nodes))
            self._queues = api.get_queues(self._client)
            self._refreshed_at = at
        if self._strict and api.get_instance(self._client) != instance:
            raise ApiError(self._client.url, "another scheduler took over in the middle of a poll")
        return Poll(
            snapshot=Snapshot(now=now, version=self._version, queues=self._queues, apps=apps, nodes=self._nodes),
            config=config,
            pages=pages,
            at=at,
            previous_at=self._previous_at,
            position=position,
            interruption=self.interruption,
            errors=errors,
            is_date_believed=now == claimed,
        )

    def _read_config(self, errors: dict[str, InputError]) -> str:
        try:
            self._config = api.get_config(self._client, earlier=self._config)
        except NoAnswerError:
            raise
        except InputError as error:
            errors["config"] = error
            return ""
        return self._config

    def _read_events(self, errors: dict[str, InputError]) -> list[Page]:
        pages = []
        try:
            for page in api.get_events(self._client, self._position):
                pages.append(page)
        except InputError as error:
            if self._strict:
                raise
            errors["events"] = error
        return pages

    def _refresh_version(self) -> None:
        if not self._version_is_current:
            with suppress(InputError):  # The next poll asks again.
                version = api.get_version(self._client)
                self._version_is_current = bool(version)
                self._version = version or self._version

    def _may_have_changed(self, pages: list[Page], at: int) -> bool:
        for page in pages:
            for event in page.events:
                if event.changes_a(Kind.NODE) or event.changes_a(Kind.QUEUE):
                    self._changed_at = event.at
        has_missed_something = self.interruption is not None or any(page.lost or page.restarted for page in pages)
        is_behind_an_event = self._changed_at > self._refreshed_at - LISTING_DELAY
        return has_missed_something or is_behind_an_event or at >= self._refreshed_at + _REFRESH_INTERVAL


def _confirmed(read: Callable[[], tuple[Entry, ...]], *, was_filled: bool) -> tuple[Entry, ...]:
    """A list that has become empty is read again, because one faulty reply would end all that was in it."""
    entries = read()
    return read() if was_filled and not entries else entries


@frozen
class _Dump:
    manifests: Manifests
    taken_at: int
    has_shim: bool


class DumpTaker:
    """Takes a state dump only when there is something to learn, and for at most a `share` of the time.

    With a `patience`, it waits only for so many seconds, and a slower dump comes with a later call.
    """

    def __init__(self, client: Client, share: float, clock: Callable[[], float], patience: float | None = None) -> None:
        self._client = client
        self._share = share
        self._clock = clock  # In seconds.
        self._patience = patience
        self._allowed_from = clock()
        # Of the last two dumps. The lower one counts, because one slow reply says little of the scheduler's work.
        self._costs = deque([] if patience is None else [LONGEST_PAUSE * share], maxlen=2)
        self._coming: Future[_Dump] | None = None
        self._asking_about: Set[str] = set()
        self._asked_at = 0
        self._asked_about: Set[str] = set()
        self._had_shim = False
        self.has_no_shim = False  # As far as the dumps show. Then there are no manifests to miss.
        self.trouble = ""  # Why the latest attempt failed.

    @property
    def is_waiting(self) -> bool:
        return self._coming is not None

    def manifests_for(self, unknown: Set[str], now: int) -> Manifests | None:
        """New manifests, if a dump may describe one of these things, is allowed now, and succeeds."""
        if self._coming is None and self._clock() >= self._allowed_from and not unknown <= self._asked_about:
            self._asking_about = unknown
            self._asked_at = now
            self._coming = Future()
            Thread(target=self._take, args=(self._coming,), daemon=True).start()
            self.wait(self._patience)
        if self._coming is None or not self._coming.done():
            return None
        coming, self._coming = self._coming, None
        try:
            dump = coming.result()
        except InputError as error:
            self.trouble = str(error)
            return None
        self.trouble = ""
        if dump.has_shim and dump.taken_at >= self._asked_at:  # Then it has all that can be learned about these.
            self._asked_about = self._asking_about
        return dump.manifests

    def wait(self, seconds: float | None) -> None:
        """For a dump that is on its way."""
        if self._coming:
            wait([self._coming], seconds)

    def _take(self, coming: Future[_Dump]) -> None:
        began = self._clock()
        try:
            dump = self._read()
        except Exception as error:  # It is raised again in the thread that asked.
            self._allowed_from = self._clock() + _SECONDS_AFTER_A_FAILED_DUMP
            coming.set_exception(error)
            return
        ended = self._clock()
        self._costs.append(max(0.0, ended - began - self._client.network_seconds_of_dump))
        rest = rest_after(min(self._costs), self._share)
        self._allowed_from = ended + (rest if dump.has_shim else max(rest, _SECONDS_AFTER_A_DUMP_WITH_NO_SHIM))
        coming.set_result(dump)

    def _read(self) -> _Dump:
        reply = api.get_dump(self._client)
        taken_at = read_time(reply["timestamp"].required())
        has_shim = bool(reply["rmDiagnostics"]["cache"])
        if self._had_shim and not has_shim:
            raise ApiError(self._client.url, "the state dump lacks the shim's part")
        self._had_shim = has_shim
        self.has_no_shim = not has_shim
        return _Dump(Manifests.of_dump(reply), taken_at, has_shim)
