"""Gives `ykui attach` the news of each poll: the decisions that YuniKorn has made since the last one, and any gaps.

YuniKorn's events name a pod only by its key. So they are held here until the list of apps has given the pod's name.
In the events that matter here, `reference` is that key.
"""

from collections.abc import Iterable

from yksched.decisions import Decision
from ykui.importers.dump.records import AppState
from ykui.live.client import Client
from ykui.live.events.follower import Follower, Gap, Page
from ykui.live.events.translator import Translator
from ykui.recording.events import Change, Detail, Event, Kind

_PLACING = (Detail.APP_ALLOC, Detail.NODE_RESERVATION)  # The events that give a pod a node, or reserve one.


class NewsReader:
    """In each poll, call `fetch`, then read the list of apps, then call `take`.

    The list is then newer than the events, so it has the names of their new pods.
    """

    def __init__(self, client: Client) -> None:
        self._follower = Follower(client)
        self._translator = Translator()
        self._pages: list[Page] = []  # Fetched, and not yet taken.
        self._postponed: list[Event] = []  # Events that are kept for the next poll, which may know their pod's name.
        self._is_first_poll = True

    @property
    def has_restarted(self) -> bool:
        """Whether the events that are fetched, and not yet taken, show a restart of the scheduler."""
        return any(page.gap == Gap(lost=None) for page in self._pages)

    def fetch(self) -> None:
        """Read the new events from YuniKorn, and keep them for `take`.

        Raises InputError, but keeps what it has read.
        """
        # Pages are left if the last poll failed before `take`. Fetching more each time would use more and more memory.
        if self._pages:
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
            # The first poll postpones nothing, because with --once there is no second poll.
            if page is self._pages[-1] and not self._is_first_poll:
                ready = self._count_ready(page.events)
            news += self._translator.decisions(page.events[:ready])
            self._postponed = page.events[ready:]
        self._pages = []
        self._is_first_poll = False
        return news

    def _count_ready(self, events: list[Event]) -> int:
        """The number of events that can be translated now. The others wait for the next poll.

        The waiting begins at the first event that places a pod whose name is not yet known.
        A pod that has ended already does not count, because no later list will have its name.
        """
        ended = {event.reference for event in events if event.kind == Kind.APP and event.change == Change.REMOVE}
        for index, event in enumerate(events):
            is_placed = event.change == Change.ADD and event.detail in _PLACING
            if is_placed and event.reference not in ended and self._is_unlisted(event):
                return index
        return len(events)

    def _is_unlisted(self, event: Event) -> bool:
        return not self._translator.pods.get(event.reference).name
