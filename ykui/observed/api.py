"""The parts of YuniKorn's REST API that ykui reads. Each function raises InputError if its request fails."""

from collections.abc import Callable, Iterator
from functools import cache
from http import HTTPStatus
from itertools import islice

from attrs import frozen

from yksched.errors import InputError
from yksched.reading.items import Item, Source
from ykui.observed.client import DUMP, LIST, ApiError, Client, Limit
from ykui.observed.configs import PAGE_SIZE_SETTING, is_whole_config
from ykui.observed.events import Event, usable_name
from ykui.observed.snapshot import PARTITION, AppState, NodeState, QueueState, read_queues, read_version

CONFIG_PATH = "/ws/v1/config"
_PARTITION_PATH = f"/ws/v1/partition/{PARTITION}"
_EVENTS_PATH = "/ws/v1/events/batch"
_PAGE_SIZE = 10_000  # YuniKorn's default for PAGE_SIZE_SETTING.
_MOST_REQUESTS_FOR_EVENTS = 16  # In one poll, so that a busy scheduler cannot hold it up.


def require_yunikorn(client: Client) -> None:
    partitions = client.json("/ws/v1/partitions")
    if not isinstance(partitions.data, list | None) or not all(each["name"].text() for each in partitions):
        raise ApiError(client.url, "the reply to /ws/v1/partitions is not YuniKorn's")
    if not any(each["name"].text() == PARTITION for each in partitions):
        raise ApiError(client.url, f"this YuniKorn has no partition called {PARTITION}")


def get_instance(client: Client) -> str:
    """The UUID that the scheduler gets at each start. YuniKorn answers with an error if event tracking is off."""
    no_events = f"{_EVENTS_PATH}?start={2**63}&count=1"  # No event has so high an id, so the reply is small.
    return client.json(no_events)["InstanceUUID"].name()


def get_queues(client: Client) -> dict[str, QueueState]:
    return read_queues(client.json(f"{_PARTITION_PATH}/queues"))


def get_apps(client: Client) -> tuple[AppState, ...]:
    """Those that have not ended, the oldest first."""
    apps = map(_app, client.json(f"{_PARTITION_PATH}/applications/active", LIST))
    return tuple(sorted(apps, key=lambda app: (app.submitted, app.id)))


def _app(item: Item) -> AppState:
    """An app's id comes from an annotation, which may hold anything. An error here would stop every poll."""
    app_id = usable_name(item["applicationID"])
    return AppState.of(item.holding(item.data | {"applicationID": app_id}))


def get_nodes(client: Client) -> tuple[NodeState, ...]:
    nodes = map(NodeState.of, client.json(f"{_PARTITION_PATH}/nodes", LIST))
    return tuple(sorted(nodes, key=lambda node: node.name))


def get_config(client: Client, earlier: str = "") -> str:
    reply = client.get(CONFIG_PATH).decode(errors="replace")
    if not is_whole_config(reply, earlier):
        raise ApiError(client.url + CONFIG_PATH, "the reply holds no whole config")
    return reply


def get_metrics(client: Client) -> str:
    return client.get("/ws/v1/metrics").decode()


def get_version(client: Client) -> str:
    return read_version(client.json("/ws/v1/clusters"))


def get_dump(client: Client, limit: Limit = DUMP) -> Item:
    """This is heavy work for the scheduler of a large cluster."""
    try:
        return client.json("/debug/fullstatedump", limit)
    except ApiError as error:
        if error.status != HTTPStatus.NOT_FOUND:
            raise
    return client.json("/ws/v1/fullstatedump", limit)  # Where YuniKorn 1.6 has it.


@frozen
class Position:
    """How far the events have been read."""

    instance: str | None = None
    next_id: int = 0  # Ids count from 0 after each start.


@frozen
class Page:
    """Consecutive events, with what was missed just before them."""

    events: list[Event]
    position: Position  # After these events.
    lost: int = 0
    restarted: bool = False


def get_events(client: Client, position: Position) -> Iterator[Page]:
    """Each event from the position on, once and in order.

    YuniKorn keeps its latest events in a ring buffer. A reply does not number its events: it gives only the lowest and
    the highest id in the buffer, and the events from the id that was asked for.
    """
    start = position.next_id
    head_start = 0
    page_size = cache(lambda: _page_size(client))
    for _ in range(_MOST_REQUESTS_FOR_EVENTS):
        reply = client.json(f"{_EVENTS_PATH}?start={start}&count={_PAGE_SIZE}", LIST)
        instance = reply["InstanceUUID"].name()
        lowest = reply["LowestID"].number()
        highest = reply["HighestID"].number(lowest=-1)
        if position.instance not in (None, instance):
            position = Position(instance)
            start = 0
            yield Page([], position, restarted=True)
        elif start < lowest:
            # On a busy scheduler the oldest event is overwritten before we can ask for it, so we skip more each time.
            if start > position.next_id:
                head_start = 2 * (head_start + lowest - start)
            start = min(lowest + head_start, highest)
        else:
            events = _consecutive(reply["EventRecords"], max(0, highest - start + 1), page_size)
            lost = max(0, start - position.next_id)
            start += len(events)
            position = Position(instance, start)
            yield Page(events, position, lost)
            if start > highest or not events:
                return


def _consecutive(records: Item, unread: int, page_size: Callable[[], int]) -> list[Event]:
    """Those events of a reply whose ids run on, without a jump, from the one that was asked for."""
    surplus = sum(1 for _ in records) - unread
    if surplus >= 0:  # It reaches the newest event. It begins too early if a proxy has dropped the query.
        return [Event.of(record) for record in islice(records, surplus, None)]
    # Once the buffer has wrapped, getEventsFromID adds the newest events after the page.
    return [Event.of(record) for record in islice(records, page_size())]


def _page_size(client: Client) -> int:
    """The most events that this YuniKorn gives us in a page. Like YuniKorn, we ignore a setting that is no number."""
    try:
        config = Source(CONFIG_PATH, get_config(client).encode(), by_hand=False)
        setting = config.items()[0]["extra"][PAGE_SIZE_SETTING]
        return min(setting.number() or _PAGE_SIZE, _PAGE_SIZE)
    except ApiError as error:
        if error.status is None or error.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            raise  # The server may answer next time. A wrong guess would lose events, and show no gap.
        return _PAGE_SIZE
    except InputError:
        return _PAGE_SIZE
