"""Makes an `Event` of one record in YuniKorn's reply to /ws/v1/events/batch. `follower.py` calls it for each."""

from yksched.resources import Resource
from ykui.importers.dump.records import ms
from ykui.importers.items import Item
from ykui.recording.events import Event
from ykui.text import harmless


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
    """An odd name is made printable, and not refused. A refusal would stop the reading at this event for ever."""
    return harmless(item.text()).replace("\n", "\\n")


def _resources(item: Item) -> Resource | None:
    amounts = {name: amount["value"].number(lowest=-(2**63)) for name, amount in item.entries().items()}
    return amounts or None
