"""Reading each of YuniKorn's events once, in order, and saying where some were lost."""

import re
from collections.abc import Iterator
from enum import IntEnum
from http import HTTPStatus
from itertools import islice

from attrs import frozen

from yksched.decisions import Why
from yksched.errors import InputError
from yksched.reading.items import Item
from yksched.resources import Resource
from ykui.importers.sources import Source
from ykui.observed.client import LIST, Client, LiveError
from ykui.observed.records import ms
from ykui.wording.text import harmless

# WAS recording.events
# The events that YuniKorn reports about what it does. These are not the events of a scenario.
#
# `ykui attach` turns them into decisions, and `ykui record` keeps them.
# The numbers of the enums are those of si.proto, in apache/yunikorn-scheduler-interface.


class Kind(IntEnum):
    """What kind of thing the event is about."""

    REQUEST = 1
    APP = 2
    NODE = 3
    QUEUE = 4
    USER = 5


class Change(IntEnum):
    """What happened to the thing, or to a part of it."""

    NONE = 0
    SET = 1
    ADD = 2
    REMOVE = 3


class Detail(IntEnum):
    """Which part or state the event is about. YuniKorn says REQUEST for an ask, and ALLOC for a pod on a node."""

    NONE = 0
    REQUEST_CANCEL = 100
    REQUEST_ALLOC = 101
    REQUEST_TIMEOUT = 102
    APP_ALLOC = 200
    APP_REQUEST = 201
    APP_REJECT = 202
    APP_NEW = 203
    APP_ACCEPTED = 204
    APP_RUNNING = 206
    APP_COMPLETING = 207
    APP_COMPLETED = 208
    APP_FAILING = 209
    APP_FAILED = 210
    APP_RESUMING = 211
    NODE_ALLOC = 303
    NODE_RESERVATION = 306
    QUEUE_APP = 405
    ALLOC_CANCEL = 500
    ALLOC_PREEMPT = 501
    ALLOC_TIMEOUT = 502
    ALLOC_REPLACED = 503
    ALLOC_NODEREMOVED = 504


# The state that an app enters, by the detail of its event.
APP_STATES: dict[int, str] = {
    Detail.APP_ACCEPTED: "Accepted",
    Detail.APP_RUNNING: "Running",
    Detail.APP_COMPLETING: "Completing",
    Detail.APP_COMPLETED: "Completed",
    Detail.APP_FAILING: "Failing",
    Detail.APP_FAILED: "Failed",
    Detail.APP_RESUMING: "Resuming",
}
# Why a running pod ended, by the detail of its event.
ENDINGS: dict[int, Why] = {
    Detail.ALLOC_CANCEL: Why.FINISHED,
    Detail.ALLOC_PREEMPT: Why.PREEMPTED,
    Detail.ALLOC_TIMEOUT: Why.EXPIRED,
    Detail.ALLOC_REPLACED: Why.REPLACED,
    Detail.ALLOC_NODEREMOVED: Why.NODE_REMOVED,
}
# How the message of an event about a victim begins. YuniKorn 1.6 has no such event.
PREEMPTED = "Preempted by "
# This finds the key and the app of the pod that the victim must leave for.
PREEMPTOR = re.compile(PREEMPTED + r"(?P<key>\S+) from application (?P<app>\S+)")


@frozen
class Event:
    """One event. `kind`, `change` and `detail` hold values of `Kind`, `Change` and `Detail`.

    They are plain numbers, because YuniKorn has more values than are named above.

    `subject` is the thing that the event is about, such as an app. `reference` is another thing, such as its pod.
    A pod is named by its key, which is its uid in a real cluster. `at` is in milliseconds, on the scheduler's clock.
    """

    kind: int
    change: int
    detail: int
    subject: str
    reference: str
    message: str
    at: int
    resources: Resource | None = None  # The amounts that the event is about, such as a pod's request.


# WAS live.events.reading
# Makes an `Event` of one record in YuniKorn's reply to /ws/v1/events/batch. `follower.py` calls it for each.
#
# `kind`, `change` and `detail` are YuniKorn's codes: for the kind of thing, for what was done to it, and for a detail.
# `subject` is the thing that the event is about, such as an app. `reference` is another thing, such as its pod.


def read_event(record: Item) -> Event:
    return Event(
        kind=record["type"].number(),
        change=record["eventChangeType"].number(),
        detail=record["eventChangeDetail"].number(),
        subject=_name(record["objectID"]),
        reference=_name(record["referenceID"]),
        message=record["message"].text(),
        at=ms(record["timestampNano"]),
        resources=_resources(record["resource"]["resources"]),
    )


def _name(item: Item) -> str:
    """The name, with control characters spelt out. An error here would stop every later poll at this same event."""
    return harmless(item.text()).replace("\n", "\\n")


def _resources(item: Item) -> Resource | None:
    """The amounts by type, or None if there are none. An amount may be any signed 64-bit number."""
    amounts = {name: amount["value"].number(lowest=-(2**63)) for name, amount in item.entries().items()}
    return amounts or None


# WAS live.events.follower
# Reading each of YuniKorn's events once, in order, and saying where some were lost.
#
# YuniKorn keeps its latest events in a ring buffer, and numbers them from 0. A reply does not give each event's id. It
# gives only the lowest and the highest id in the buffer, and the events from the id that was asked for.
# `LIST` allows a reply more bytes and more time than the client allows by default.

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
