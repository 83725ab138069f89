"""The events that YuniKorn reports about what it does. These are not the events of a scenario.

`ykui attach` turns them into decisions, and `ykui record` keeps them.
The numbers of the enums are those of si.proto, in apache/yunikorn-scheduler-interface.
"""

import re
from enum import IntEnum

from attrs import frozen

from yksched.decisions import Why
from yksched.resources import Resource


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
