"""Gives `ykui attach` the news of each poll: the decisions that YuniKorn has made since the last one, and any gaps.

YuniKorn's events name a pod only by its key. So they are held here until the list of apps has given the pod's name.
"""

from collections.abc import Iterable

from yksched.decisions import Decision
from ykui.importers.dump.records import AppState
from ykui.live.client import Client
from ykui.live.events.follower import Follower, Gap, Page
from ykui.live.events.translator import Translator
from ykui.recording.events import Change, Detail, Event, Kind

_PLACING = (Detail.APP_ALLOC, Detail.NODE_RESERVATION)


class NewsReader:
    """In each poll, call `fetch`, then read the apps, then call `take`. In that order the apps name the new pods."""

    def __init__(self, client: Client) -> None:
        self._follower = Follower(client)
        self._translator = Translator()
        self._pages: list[Page] = []
        self._postponed: list[Event] = []
        self._is_first_poll = True

    @property
    def has_restarted(self) -> bool:
        """Whether the events that are fetched, and not yet taken, show a restart of the scheduler."""
        return any(page.gap == Gap(lost=None) for page in self._pages)

    def fetch(self) -> None:
        """Read the new events from YuniKorn, and keep them for `take`.

        Raises InputError, but keeps what it has read.
        """
        if self._pages:  # The last poll failed half way. Fetching more each time would use ever more memory.
            return
        for page in self._follower.fetch():
            self._pages.append(page)

    def take(self, apps: Iterable[AppState]) -> list[Decision | Gap]:
        """Turn the fetched events into decisions and gaps, in order. `apps` is the list of apps of this poll."""
        self._translator.pods.learn(apps)
        news: list[Decision | Gap] = [*self._translator.decisions(self._postponed)]
        self._postponed = []
        for page in self._pages:
            if page.gap:
                news.append(page.gap)
            ready = len(page.events)
            if page is self._pages[-1] and not self._is_first_poll:  # A first poll may be the only one.
                ready = self._count_ready(page.events)
            news += self._translator.decisions(page.events[:ready])
            self._postponed = page.events[ready:]
        self._pages = []
        self._is_first_poll = False
        return news

    def _count_ready(self, events: list[Event]) -> int:
        """How many events come before the first about a new pod that is not listed yet. The rest wait for one poll."""
        ended = {event.reference for event in events if event.kind == Kind.APP and event.change == Change.REMOVE}
        for index, event in enumerate(events):
            is_placed = event.change == Change.ADD and event.detail in _PLACING
            if is_placed and event.reference not in ended and self._is_unlisted(event):
                return index
        return len(events)

    def _is_unlisted(self, event: Event) -> bool:
        return not self._translator.pods.get(event.reference).name
