"""Polls a running YuniKorn, and takes state dumps for what its lists leave out."""

from collections.abc import Callable, Mapping, Sequence, Set
from contextlib import suppress
from functools import cached_property

from attrs import frozen

from yksched.errors import InputError
from yksched.units import SECOND
from ykui.observed import api
from ykui.observed.api import Page, Position
from ykui.observed.client import Client, NoAnswerError
from ykui.observed.events import Event, Gap, GapCause, Kind
from ykui.observed.manifests import Manifests
from ykui.observed.pacing import rest_after
from ykui.observed.snapshot import NodeState, QueueState, Snapshot
from ykui.observed.times import read_time

LISTING_DELAY = 5 * SECOND  # How far the lists may lag behind the events.
_REFRESH_INTERVAL = 15 * SECOND  # Some changes of nodes and queues have no event.
_SECONDS_AFTER_A_FAILED_DUMP = 60.0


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
    errors: Mapping[str, InputError]  # Why the "config" or the "events" are missing, if the poller is not strict.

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

    A `strict` poller fails without the config or the events, too. A `lazy` one reads the nodes and the queues only if
    they may have changed, so their usage can be old. `position` and `previous_at` go on from an earlier poller.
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
        self._interruption: GapCause | None = GapCause.NOT_RECORDING
        self._version = ""
        self._version_is_current = False
        self._nodes: tuple[NodeState, ...] = ()
        self._queues: Mapping[str, QueueState] = {}
        self._refreshed_at = 0
        self._changed_at = 0  # When an event last told of a change to a node or a queue.

    def poll(self) -> Poll:
        try:
            poll = self._read()
        except InputError:
            self._interruption = self._interruption or GapCause.NO_ANSWER
            raise
        self._position = poll.position
        self._previous_at = poll.at
        self._interruption = None
        return poll

    def _read(self) -> Poll:
        errors: dict[str, InputError] = {}
        config = self._read_config(errors)  # It is small, so a dead connection shows quickly.
        pages = self._read_events(errors)  # Before the apps, so that those have the name of each new pod.
        apps = api.get_apps(self._client)
        now = self._client.server_time()
        at = max(now, self._previous_at or 0, *(page.events[-1].at for page in pages if page.events))
        if self._interruption or any(page.restarted for page in pages):
            self._version_is_current = False
        self._refresh_version()
        if not self._lazy or self._may_have_changed(pages, at):
            self._nodes = api.get_nodes(self._client)
            self._queues = api.get_queues(self._client)
            self._refreshed_at = at
        return Poll(
            snapshot=Snapshot(now=now, version=self._version, queues=self._queues, apps=apps, nodes=self._nodes),
            config=config,
            pages=pages,
            at=at,
            previous_at=self._previous_at,
            position=pages[-1].position if pages else self._position,
            interruption=self._interruption,
            errors=errors,
        )

    def _read_config(self, errors: dict[str, InputError]) -> str:
        try:
            return api.get_config(self._client)
        except InputError as error:
            if self._strict or isinstance(error, NoAnswerError):
                raise
            errors["config"] = error
            return ""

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
                self._version = api.get_version(self._client)
                self._version_is_current = True

    def _may_have_changed(self, pages: list[Page], at: int) -> bool:
        for page in pages:
            for event in page.events:
                if event.changes_a(Kind.NODE) or event.changes_a(Kind.QUEUE):
                    self._changed_at = event.at
        has_missed_something = self._interruption is not None or any(page.lost or page.restarted for page in pages)
        is_behind_an_event = self._changed_at > self._refreshed_at - LISTING_DELAY
        return has_missed_something or is_behind_an_event or at >= self._refreshed_at + _REFRESH_INTERVAL


class DumpTaker:
    """Takes a state dump only when there is something to learn, and for at most a `share` of the time."""

    def __init__(self, client: Client, share: float, clock: Callable[[], float]) -> None:
        self._client = client
        self._share = share
        self._clock = clock  # In seconds.
        self._allowed_from = clock()
        self._asked_about: Set[str] = set()
        self._has_shim = True
        self.trouble = ""  # Why the latest attempt failed.

    def manifests_for(self, unknown: Set[str], now: int) -> Manifests | None:
        """New manifests, if a dump may describe one of these nodes or pods, is allowed now, and succeeds."""
        began = self._clock()
        if not self._has_shim or began < self._allowed_from or unknown <= self._asked_about:
            return None
        try:
            dump = api.get_dump(self._client)
            manifests = Manifests.of_dump(dump)
            taken_at = read_time(dump["timestamp"])
        except InputError as error:
            self.trouble = str(error)
            self._rest(began, at_least=_SECONDS_AFTER_A_FAILED_DUMP)
            return None
        self.trouble = ""
        self._rest(began, at_least=0)
        self._has_shim = bool(dump["rmDiagnostics"]["cache"])
        if taken_at >= now:  # Then it has all that can be learned about these.
            self._asked_about = unknown
        return manifests

    def _rest(self, began: float, at_least: float) -> None:
        ended = self._clock()
        self._allowed_from = ended + max(at_least, rest_after(ended - began, self._share))
