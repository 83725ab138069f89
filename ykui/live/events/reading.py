"""Makes an `Event` of one record in YuniKorn's reply to /ws/v1/events/batch. `follower.py` calls it for each.

`kind`, `change` and `detail` are YuniKorn's codes: for the kind of thing, for what was done to it, and for a detail.
`subject` is the thing that the event is about, such as an app. `reference` is another thing, such as its pod.
"""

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
    """The name, with control characters spelt out. An error here would stop every later poll at this same event."""
    return harmless(item.text()).replace("\n", "\\n")


def _resources(item: Item) -> Resource | None:
    """The amounts by type, or None if there are none. An amount may be any signed 64-bit number."""
    amounts = {name: amount["value"].number(lowest=-(2**63)) for name, amount in item.entries().items()}
    return amounts or None
