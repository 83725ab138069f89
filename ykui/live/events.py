"""Following YuniKorn's events by id, and reading decisions out of them."""

from collections.abc import Iterable, Iterator
from enum import IntEnum

from attrs import define, field, frozen

from yksched.decisions import Decision, Op, Why
from ykui.importers.dump.records import AppState, ms
from ykui.importers.items import Item
from ykui.live.client import Client

_MOST_PAGES = 12
_UNKNOWN_NODE = "unknown"


class _Of(IntEnum):
    REQUEST = 1
    APP = 2
    NODE = 3
    QUEUE = 4


_ADD, _REMOVE = 2, 3
_REQUEST_CANCEL, _APP_ALLOC, _APP_REQUEST, _APP_REJECT = 100, 200, 201, 202
_NODE_ALLOC, _NODE_RESERVATION, _QUEUE_APP = 303, 306, 405
_STATES = {
    204: "Accepted",
    206: "Running",
    207: "Completing",
    208: "Completed",
    209: "Failing",
    210: "Failed",
    211: "Resuming",
}
_ENDINGS = {500: Why.FINISHED, 501: Why.PREEMPTED, 502: Why.EXPIRED, 503: Why.REPLACED, 504: Why.NODE_REMOVED}


@frozen
class Gap:
    """`lost` is None if the scheduler restarted, and so many are not known."""

    lost: int | None


@frozen
class Event:
    of: int
    change: int
    detail: int
    subject: str
    reference: str
    message: str
    at: int

    @classmethod
    def read(cls, item: Item) -> "Event":
        numbers = item["type"].number(), item["eventChangeType"].number(), item["eventChangeDetail"].number()
        names = (each.name() if each.text() else "" for each in (item["objectID"], item["referenceID"]))
        return cls(*numbers, next(names), next(names), item["message"].text(), ms(item["timestampNano"]))


@define
class Follower:
    """Events carry no id: those of a reply run on from the one asked for."""

    client: Client
    _next: int = 0
    _instance: str | None = None

    def fetch(self) -> Iterator[Gap | list[Event]]:
        for _ in range(_MOST_PAGES):
            reply = self.client.json(f"/ws/v1/events/batch?start={self._next}")
            lowest, highest = reply["LowestID"].number(), reply["HighestID"].number()
            instance, known = reply["InstanceUUID"].text(), self._instance
            self._instance = instance
            if known not in (None, instance):
                self._next = 0
                yield Gap(None)
            elif self._next < lowest:
                lost, self._next = lowest - self._next, lowest
                yield Gap(lost)
            else:
                records = list(reply["EventRecords"])
                seen = max(0, self._next + len(records) - highest - 1)  # A proxy may have dropped the query.
                events = [Event.read(each) for each in records[seen:]]
                self._next += len(events)
                yield events
                if not events or self._next > highest:
                    return


@define
class Translator:
    """Events name a pod by its key, a uid in a real cluster, and seldom with both its app and its node."""

    _names: dict[str, str] = field(factory=dict)
    _nodes: dict[str, str] = field(factory=dict)
    _vacated: dict[str, str] = field(factory=dict)  # By app, the node of the placeholder that has just left.
    _listed: dict[str, tuple[str, str, str | None]] = field(factory=dict)

    def learn(self, apps: Iterable[AppState]) -> None:
        self._listed = {ask.key: (app.id, ask.name, ask.node) for app in apps for ask in (*app.running, *app.pending)}

    def decisions(self, events: list[Event]) -> list[Decision]:
        """Their times are milliseconds of the wall clock."""
        ahead = {each.reference: each.subject for each in events if (each.of, each.detail) == (_Of.NODE, _NODE_ALLOC)}
        found = [decision for event in events if (decision := self._decision(event, ahead))]
        for event in events:
            if event.change == _REMOVE and event.detail in (_NODE_ALLOC, _REQUEST_CANCEL, *_ENDINGS):
                self._names.pop(event.reference, None)
                self._nodes.pop(event.reference, None)
        return found

    def _pod(self, key: str, app: str = "") -> str:
        """As app/name, which is how a trace says whose it is."""
        if key not in self._names:
            listed_app, name, _ = self._listed.get(key, (app, key, None))
            self._names[key] = name if "/" in name or not listed_app else f"{listed_app}/{name}"
        return self._names[key]

    def _node(self, key: str, ahead: dict[str, str]) -> str | None:
        return self._nodes.get(key) or ahead.get(key) or self._listed.get(key, ("", "", None))[2]

    def _decision(self, event: Event, ahead: dict[str, str]) -> Decision | None:
        at, subject, key, added = event.at, event.subject, event.reference, event.change == _ADD
        if event.of == _Of.APP:
            return self._of_app(event, ahead)
        if (event.of, event.detail) == (_Of.QUEUE, _QUEUE_APP) and added:
            return Decision(at, Op.ACCEPT, app=key, queue=subject)
        if (event.of, event.detail) == (_Of.NODE, _NODE_RESERVATION):
            return Decision(at, Op.RESERVE if added else Op.UNRESERVE, self._pod(key), subject)
        if (event.of, event.detail) == (_Of.NODE, _NODE_ALLOC) and added:
            self._nodes[key] = subject
        if event.of == _Of.REQUEST and event.message.startswith("Preempted by ") and event.message.isprintable():
            words = event.message.split()
            by = self._pod(words[2], words[5]) if words[3:5] == ["from", "application"] and words[5:] else None
            return Decision(at, Op.PREEMPT, self._pod(subject, key), self._node(subject, ahead) or _UNKNOWN_NODE, by=by)
        return None

    def _of_app(self, event: Event, ahead: dict[str, str]) -> Decision | None:
        at, app, key = event.at, event.subject, event.reference
        if event.detail in _STATES:
            return Decision(at, Op.STATE, app=app, state=_STATES[event.detail])
        if event.detail == _APP_REJECT:
            return Decision(at, Op.REJECT, app=app)
        if event.detail == _APP_REQUEST and event.change == _ADD:
            self._pod(key, app)
        if event.detail == _APP_ALLOC and event.change == _ADD:
            vacated = self._vacated.pop(app, _UNKNOWN_NODE)  # A swap on one node has no event of that node.
            self._nodes[key] = self._node(key, ahead) or vacated
            return Decision(at, Op.ALLOCATE, self._pod(key, app), self._nodes[key])
        if event.detail in _ENDINGS and event.change == _REMOVE:
            why, node = _ENDINGS[event.detail], self._node(key, ahead) or _UNKNOWN_NODE
            self._vacated |= {app: node} if why is Why.REPLACED else {}
            return Decision(at, Op.RELEASE, self._pod(key, app), node, why=why.value)
        return None
