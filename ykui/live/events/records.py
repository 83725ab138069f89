"""One event of YuniKorn's. The numbers are those of si.proto, in apache/yunikorn-scheduler-interface."""

from enum import IntEnum

from attrs import frozen

from ykui.importers.items import Item

_NS_PER_MS = 10**6


class Kind(IntEnum):
    """What kind of thing the event is about."""

    REQUEST = 1
    APP = 2
    NODE = 3
    QUEUE = 4


class Change(IntEnum):
    NONE = 0
    SET = 1
    ADD = 2
    REMOVE = 3


class Detail(IntEnum):
    NONE = 0
    APP_ALLOC = 200
    APP_REQUEST = 201
    APP_REJECT = 202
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


@frozen
class Event:
    """`kind`, `change` and `detail` are plain numbers, because YuniKorn has more of them than are named above.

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

    @classmethod
    def read(cls, record: Item) -> "Event":
        return cls(
            kind=record["type"].number(),
            change=record["eventChangeType"].number(),
            detail=record["eventChangeDetail"].number(),
            subject=_name_or_nothing(record["objectID"]),
            reference=_name_or_nothing(record["referenceID"]),
            message=record["message"].text(),
            at=record["timestampNano"].number() // _NS_PER_MS,
        )


def _name_or_nothing(item: Item) -> str:
    if not item.text():
        return ""
    return item.name()
