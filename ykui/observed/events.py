"""The events that YuniKorn reports, the gaps between them, and the decisions that they tell of.

The numbers are those of si.proto, in apache/yunikorn-scheduler-interface.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from enum import IntEnum, StrEnum

from attrs import evolve, frozen

from yksched.decisions import Decision, Op
from yksched.reading.items import Item
from yksched.resources import Resource
from ykui.observed.lives import Ending, PodLife
from ykui.observed.times import read_time
from ykui.wording.clock import date_and_time
from ykui.wording.text import harmless, plural


class Kind(IntEnum):
    """What the event's subject is."""

    REQUEST = 1
    APP = 2
    NODE = 3
    QUEUE = 4
    USER = 5


class Change(IntEnum):
    NONE = 0
    SET = 1
    ADD = 2
    REMOVE = 3


class Detail(IntEnum):
    """Which part or state of the subject changed. A REQUEST is an ask, and an ALLOC is a pod on a node."""

    NONE = 0
    REQUEST_CANCEL = 100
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


APP_STATES: dict[int, str] = {
    Detail.APP_ACCEPTED: "Accepted",
    Detail.APP_RUNNING: "Running",
    Detail.APP_COMPLETING: "Completing",
    Detail.APP_COMPLETED: "Completed",
    Detail.APP_FAILING: "Failing",
    Detail.APP_FAILED: "Failed",
    Detail.APP_RESUMING: "Resuming",
}
# How a running pod ends, and how a pending one does.
RELEASES: dict[int, Ending] = {
    Detail.ALLOC_CANCEL: Ending.FINISHED,
    Detail.ALLOC_PREEMPT: Ending.PREEMPTED,
    Detail.ALLOC_TIMEOUT: Ending.EXPIRED,
    Detail.ALLOC_REPLACED: Ending.REPLACED,
    Detail.ALLOC_NODEREMOVED: Ending.NODE_REMOVED,
}
WITHDRAWALS: dict[int, Ending] = {Detail.REQUEST_CANCEL: Ending.WITHDRAWN, Detail.REQUEST_TIMEOUT: Ending.EXPIRED}
PREEMPTED = "Preempted by "  # How the message about a victim begins. YuniKorn 1.6 has no such event.
UNKNOWN_NODE = "unknown"

_PREEMPTOR = re.compile(PREEMPTED + r"(?P<key>\S+) from application (?P<app>\S+)")
_ABOUT_CONTENTS = (Detail.NODE_ALLOC, Detail.NODE_RESERVATION, Detail.QUEUE_APP)
_LOWEST_INT64 = -(2**63)


@frozen
class Event:
    """The three codes are plain numbers, because YuniKorn has more values than the enums name."""

    kind: int
    change: int
    detail: int
    subject: str  # A pod is named by its key.
    reference: str  # A second thing: the pod of an app or a node, or the app of a queue or a request.
    message: str
    at: int
    resources: Resource | None = None

    @classmethod
    def of(cls, record: Item) -> Event:
        amounts = record["resource"]["resources"].entries()
        return cls(
            kind=record["type"].number(),
            change=record["eventChangeType"].number(),
            detail=record["eventChangeDetail"].number(),
            subject=usable_name(record["objectID"]),
            reference=usable_name(record["referenceID"]),
            message=record["message"].text(),
            at=read_time(record["timestampNano"]),
            resources={name: amount["value"].number(lowest=_LOWEST_INT64) for name, amount in amounts.items()} or None,
        )

    def adds(self, detail: Detail) -> bool:
        return self.detail == detail and self.change == Change.ADD

    def changes_a(self, kind: Kind) -> bool:
        """Whether a node or a queue itself has changed, and not only the pods or apps in it."""
        return self.kind == kind and self.detail not in _ABOUT_CONTENTS

    @property
    def names_a_victim(self) -> bool:
        return self.kind == Kind.REQUEST and self.message.startswith(PREEMPTED)

    @property
    def preemptor(self) -> PodLife | None:
        """With only the key and the app that the message names."""
        match = _PREEMPTOR.match(self.message)
        return PodLife(match["key"], match["app"]) if match and match[0].isprintable() else None


def usable_name(item: Item) -> str:
    """Control characters are spelt out. An error here would stop every later poll at the same event."""
    return harmless(item.text()).replace("\n", "\\n").strip()


class GapCause(StrEnum):
    NOT_RECORDING = "the recorder was not running"
    NO_ANSWER = "YuniKorn did not answer"
    RESTART = "YuniKorn restarted"
    EVENTS_LOST = "events were overwritten before they were read"
    OTHER_CLUSTER = "another cluster answered"
    FILE_LOCKED = "another program had locked the file"
    SLOW = "polls were far apart"
    NO_CONFIG = "the config could not be read"
    NOT_WATCHED = "Kubernetes was not watched"
    NO_MANIFESTS = "labels, taints and selectors were not learned"
    UNLISTED = "a pod came and went between two polls"
    NO_EVENT = "a pod started or ended with no event"


@frozen
class Gap:
    """A time in which something may have been missed."""

    start: int
    end: int
    cause: str  # A `GapCause`.
    lost: int | None = None  # How many events, if that is known.

    @property
    def in_short(self) -> str:
        return self.cause if self.lost is None else f"{plural(self.lost, 'event')} lost"

    @property
    def sentence(self) -> str:
        return f"Gap from {date_and_time(self.start)} to {date_and_time(self.end)}: {self.in_short}."


FindPod = Callable[[str], PodLife | None]


def decisions_in(events: Iterable[Event], find_pod: FindPod) -> list[Decision]:
    """An event gives a pod's key, and its app or its node but never both. The rest comes from the pod's life."""
    decisions = (_decision(event, find_pod) for event in events)
    return [decision for decision in decisions if decision]


def _decision(event: Event, find_pod: FindPod) -> Decision | None:
    if event.kind == Kind.APP:
        return _decision_of_app(event, find_pod)
    if event.adds(Detail.QUEUE_APP):
        return Decision(event.at, Op.ACCEPT, app=event.reference, queue=event.subject)
    if event.detail == Detail.NODE_RESERVATION:
        op = Op.RESERVE if event.change == Change.ADD else Op.UNRESERVE
        return Decision(event.at, op, pod=_pod(find_pod, event.reference).name_in_trace, node=event.subject)
    if event.names_a_victim:
        victim = _pod(find_pod, event.subject, app=event.reference)
        preemptor = event.preemptor
        by = _pod(find_pod, preemptor.key, preemptor.app).name_in_trace if preemptor else None
        return Decision(event.at, Op.PREEMPT, pod=victim.name_in_trace, node=victim.node or UNKNOWN_NODE, by=by)
    return None


def _decision_of_app(event: Event, find_pod: FindPod) -> Decision | None:
    if event.detail in APP_STATES:
        return Decision(event.at, Op.STATE, app=event.subject, state=APP_STATES[event.detail])
    if event.detail == Detail.APP_REJECT:
        return Decision(event.at, Op.REJECT, app=event.subject)
    if event.adds(Detail.APP_ALLOC):
        op, why = Op.ALLOCATE, None
    elif event.detail in RELEASES and event.change == Change.REMOVE:
        op, why = Op.RELEASE, RELEASES[event.detail].value
    else:
        return None
    pod = _pod(find_pod, event.reference, app=event.subject)
    return Decision(event.at, op, pod=pod.name_in_trace, node=pod.node or UNKNOWN_NODE, why=why)


def _pod(find_pod: FindPod, key: str, app: str | None = None) -> PodLife:
    pod = find_pod(key) or PodLife(key, app)
    return pod if pod.app else evolve(pod, app=app)
