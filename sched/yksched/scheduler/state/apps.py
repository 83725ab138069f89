"""An application: its asks, and the order in which they are tried."""

from __future__ import annotations

from bisect import bisect_left
from collections import deque
from enum import StrEnum
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from attrs import define, field, frozen

from yksched.resources import Resource, shares
from yksched.rules.quirks import Quirk, quirk
from yksched.scheduler.state.asks import LONG_AGO, Ask, Order
from yksched.scheduler.state.queues import MIN_PRIORITY, Queue

if TYPE_CHECKING:
    from yksched.scheduler.limits.accounts import Account

AppKey = tuple[Any, Any, str]
_ORDER = attrgetter("order")


class State(StrEnum):
    NEW = "New"
    ACCEPTED = "Accepted"
    RUNNING = "Running"
    COMPLETING = "Completing"
    COMPLETED = "Completed"
    FAILING = "Failing"
    FAILED = "Failed"
    RESUMING = "Resuming"


@frozen
class GangTerms:
    total: Resource
    hard: bool
    timeout: int


@define(eq=False, getstate_setstate=False)
class App:
    id: str
    queue: Queue = field(repr=False)
    user: str
    groups: tuple[str, ...]
    age_stamp: int
    gang: GangTerms | None = None
    state: State = State.NEW

    asks: dict[str, Ask] = field(factory=dict, repr=False)
    pending: deque[Ask] = field(factory=deque, repr=False)
    reservations: list[Ask] = field(factory=list, repr=False)  # By name.
    running: int = 0  # Real pods on nodes.
    usage: Resource = field(factory=dict)  # Of real pods only.
    placeholders: dict[str, Ask] = field(factory=dict, repr=False)  # Those that hold a node.
    placeholder_usage: Resource = field(factory=dict)
    placeholder_counts: dict[str, int] = field(factory=dict)  # Placeholders pending, held or leaving, by task group.

    priority: int = MIN_PRIORITY
    key: AppKey | None = None  # Its place in its queue; None while nothing is pending.
    backoff_until: int = LONG_AGO
    placeholder_deadline: int | None = None
    completing_deadline: int | None = None

    account: Account | None = field(default=None, repr=False)
    refused_at: int = -1  # The ledgers' `relief` when the user's limit last refused all of its asks.
    _serial: int = 0
    _last: Ask | None = None  # The last entry of YuniKorn's list, which keeps placed asks too. None: not known.

    @property
    def idle(self) -> bool:
        return not (self.pending or self.running)

    @property
    def has_left(self) -> bool:
        return self.state in (State.COMPLETED, State.FAILED)

    def sort_key(self) -> AppKey:
        properties = self.queue.properties
        rank = self.load() if properties.sort_policy == "fair" else self.age_stamp
        if properties.sort_priority == "disabled":
            return rank, -self.priority, self.id
        return -self.priority, rank, self.id

    @quirk(Quirk.RAW_LOAD_WITHOUT_GUARANTEE)
    def load(self) -> tuple[float, ...]:
        return shares(self.usage, self.queue.guarantee)

    @quirk(Quirk.EQUAL_ASKS_RUN_IN_REVERSE)
    def enlist(self, asks: list[Ask]) -> None:
        """Add new pending asks of one priority and creation time, as if they arrived one by one."""
        rank, created = -asks[0].template.priority, asks[0].created
        last = self.last_listed()
        at_end = last is None or (rank, created) >= (-last.template.priority, last.created)
        for ask in asks:
            self._serial += 1
            ask.order = rank, created, self._serial if at_end else -self._serial
            self.asks[ask.name] = ask
        if at_end:
            self._last = asks[-1]
            self.pending.extend(asks)
        else:
            self.insert_pending(asks[::-1])

    def insert_pending(self, asks: list[Ask]) -> None:
        order: Order | None = asks[0].order
        assert order is not None
        index = bisect_left(self.pending, order, key=_ORDER)
        self.pending.rotate(-index)
        self.pending.extendleft(reversed(asks))
        self.pending.rotate(index)

    def last_listed(self) -> Ask | None:
        if self._last is None or self._last.name not in self.asks:
            self._last = max((ask for ask in self.asks.values() if ask.order), key=_ORDER, default=None)
        return self._last

    def report_priority(self) -> None:
        old = self.priority
        self.priority = self.pending[0].template.priority if self.pending else MIN_PRIORITY
        self.queue.hear_from_app(old, self.priority)
