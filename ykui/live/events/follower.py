"""Reading each of YuniKorn's events once, in order, and saying where some were lost.

YuniKorn keeps its latest events in a ring buffer, and numbers them from 0. A reply does not give each event's id. It
gives only the lowest and the highest id in the buffer, and the events from the id that was asked for.
`LIST` allows a reply more bytes and more time than the client allows by default.
"""

from collections.abc import Iterator
from http import HTTPStatus
from itertools import islice

from attrs import frozen

from yksched.errors import InputError
from ykui.importers.items import Item, Source
from ykui.live.client import Client
from ykui.live.errors import LiveError
from ykui.live.events.reading import read_event
from ykui.live.replies import LIST
from ykui.recording.events import Event

# YuniKorn's own default for the most events in one reply, and the setting that changes it.
_PAGE_SIZE = 10_000
_PAGE_SIZE_SETTING = "event.RESTResponseSize"
# One call of `fetch` sends at most this number of requests for events, so that a busy scheduler cannot delay a poll.
_MOST_REQUESTS = 16


@frozen
class Gap:
    """Events that can never be read. `lost` is how many, or None if the scheduler restarted, so that nobody knows."""

    lost: int | None


@frozen
class Position:
    """How far the events have been read.

    `instance` is the UUID that the scheduler gets at each start. It is None before the first reply.
    `next_id` is the id of the first event that has not been read. After each start, the ids count from 0.
    """

    instance: str | None = None
    next_id: int = 0


@frozen
class Page:
    """Events that follow each other, and the gap just before them, if any. `position` is where to go on from."""

    gap: Gap | None
    events: list[Event]
    position: Position


@frozen
class _Reply:
    """One reply. `lowest_id` and `highest_id` describe the whole buffer, and not only the events in this reply.

    `records` is the JSON list of those events, and `count` is its length.
    """

    instance: str
    lowest_id: int
    highest_id: int
    records: Item
    count: int


class Follower:
    """Reads the events page by page. To go on where an earlier follower stopped, give the position of its last page."""

    def __init__(self, client: Client, position: Position = Position()) -> None:
        self._client = client
        self.position = position
        self._page_size = _PAGE_SIZE

    def fetch(self) -> Iterator[Page]:
        """The events since the last call. Raises InputError, and the next call then goes on from the last page."""
        start = self.position.next_id
        head_start = 0  # How far past the oldest id in the buffer the next request begins.
        for _ in range(_MOST_REQUESTS):
            reply = self._read_from(start)
            if self.position.instance not in (None, reply.instance):  # The scheduler has restarted.
                self.position = Position(reply.instance)
                start = 0
                yield Page(Gap(lost=None), [], self.position)
            elif start < reply.lowest_id:  # The events from `start` on have been overwritten.
                # On a busy scheduler, the oldest event is overwritten before we can ask for it.
                # So when that happens again, we skip more events each time.
                if start > self.position.next_id:
                    head_start = 2 * (head_start + reply.lowest_id - start)
                start = min(reply.lowest_id + head_start, reply.highest_id)
            else:
                page = self._page(reply, start)
                self.position = page.position
                start = page.position.next_id
                yield page
                if start > reply.highest_id or not page.events:
                    return

    def _read_from(self, start: int) -> _Reply:
        reply = self._client.json(f"/ws/v1/events/batch?start={start}&count={self._page_size}", LIST)
        records = reply["EventRecords"]
        return _Reply(
            instance=reply["InstanceUUID"].text(),
            lowest_id=reply["LowestID"].number(),
            highest_id=reply["HighestID"].number(lowest=-1),  # `lowest` is the least value that is accepted.
            records=records,
            count=sum(1 for _ in records),
        )

    def _page(self, reply: _Reply, start: int) -> Page:
        events = [read_event(record) for record in self._records_from(start, reply)]
        gap = None
        if start > self.position.next_id:
            gap = Gap(lost=start - self.position.next_id)
        return Page(gap, events, Position(reply.instance, start + len(events)))

    def _records_from(self, start: int, reply: _Reply) -> Iterator[Item]:
        """The records of the reply whose ids run on from `start` without a jump."""
        remaining = max(0, reply.highest_id - start + 1)
        if reply.count >= remaining:
            # The reply reaches the newest event. If a proxy has dropped our query, it begins too early, so we skip.
            return islice(reply.records, reply.count - remaining, None)
        # Once the ring buffer has wrapped around, YuniKorn's getEventsFromID adds its newest events after the page.
        # Those must be cut off. That needs the page's true size, which may be smaller than we asked for.
        asked = self._page_size
        self._page_size = min(_PAGE_SIZE, self._largest_page())
        return islice(reply.records, min(asked, self._page_size))

    def _largest_page(self) -> int:
        """The most events that this YuniKorn puts in a page. Like YuniKorn, we ignore a setting that is no number."""
        path = "/ws/v1/config"
        try:
            config = Source(self._client.url + path, self._client.get(path), by_hand=False)
            return config.items()[0]["extra"][_PAGE_SIZE_SETTING].number() or _PAGE_SIZE
        except LiveError as error:
            if error.status is None or error.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
                raise  # The server may answer next time. A wrong guess would lose events, and show no gap.
            return _PAGE_SIZE
        except (InputError, IndexError):
            return _PAGE_SIZE
