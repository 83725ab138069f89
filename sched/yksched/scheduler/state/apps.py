"""An application: its asks, its state, and its place among the other apps of its leaf.

admission.py makes an `App`. pending.py, allocations.py and app_states.py change it, and the passes read it.
"""

from __future__ import annotations

from collections import deque
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple

from attrs import define, field

from yksched.resources import Resource, shares
from yksched.scheduler.caches.memos import AppMemo
from yksched.scheduler.state.asks import LONG_AGO, Ask, AskList
from yksched.scheduler.state.queues import MIN_PRIORITY, Queue

if TYPE_CHECKING:
    from yksched.scheduler.limits import Account

AppKey = tuple[Any, Any, str]  # What the apps of a leaf are sorted by. `App.sort_key` makes it.


class State(StrEnum):
    """The states of an app, with YuniKorn's names."""

    NEW = "New"
    ACCEPTED = "Accepted"
    RUNNING = "Running"
    COMPLETING = "Completing"
    COMPLETED = "Completed"
    FAILING = "Failing"
    FAILED = "Failed"
    RESUMING = "Resuming"


# Looking up a member of an enum is slow, and these two are on the path of every pod.
ACCEPTED, RUNNING = State.ACCEPTED, State.RUNNING


class GangTerms(NamedTuple):
    """What the scheduler is told of a gang. A hard gang fails when its time runs out, and a soft one goes on."""

    total: Resource  # Of all its placeholders.
    hard: bool
    timeout: int


@define(eq=False, repr=False, getstate_setstate=False)
class App:
    """One application in its leaf. Upstream: objects/application.go."""

    id: str
    queue: Queue
    user: str
    groups: tuple[str, ...]
    age_stamp: int  # A FIFO leaf sorts its apps by this time.
    gang: GangTerms | None = None
    state: State = State.NEW

    asks: dict[str, Ask] = field(factory=dict)  # All that it knows, by name.
    ask_list: AskList = field(factory=AskList)  # It decides where in `pending` a new ask goes.
    pending: deque[Ask] = field(factory=deque)  # In the order in which they are tried.
    pending_gang_pods: int = 0  # Pending real pods that have a task group.
    reservations: list[Ask] = field(factory=list)  # Sorted by name.
    running: int = 0  # Real pods on nodes.
    forgotten: tuple[Ask, ...] = ()  # Real pods that started although their asks were no longer in `asks`.
    usage: Resource = field(factory=dict)  # Of real pods only.

    placeholders: dict[str, Ask] = field(factory=dict)  # Those that hold a node.
    placeholder_usage: Resource = field(factory=dict)
    placeholder_counts: dict[str, int] = field(factory=dict)  # By task group: pending, held or leaving.

    priority: int = MIN_PRIORITY  # The highest among its pending asks.
    reported_priority: int = MIN_PRIORITY  # What its queue has stored for it.
    key: AppKey | None = None  # Its place in its queue. None while nothing is pending.
    backoff_until: int = LONG_AGO
    placeholder_deadline: int | None = None  # When its gang's time runs out. None while that timer does not run.
    completing_deadline: int | None = None  # When its wait in the state Completing ends.

    account: Account | None = None  # None if the ledgers must be asked for it.
    memo: AppMemo = field(factory=AppMemo)

    @property
    def idle(self) -> bool:
        """It has no pending ask, and no real pod on a node."""
        return not (self.pending or self.running)

    @property
    def has_left(self) -> bool:
        return self.state in (State.COMPLETED, State.FAILED)

    def sort_key(self) -> AppKey:
        """The lowest key goes first. Upstream: sortApplications."""
        properties = self.queue.properties
        rank: object = self.age_stamp
        if properties.sort_policy == "fair":
            rank = self.load()
        if properties.sort_priority == "disabled":
            return rank, -self.priority, self.id
        return -self.priority, rank, self.id

    def load(self) -> tuple[float, ...]:
        """What a fair leaf sorts by: the app's shares of the leaf's guarantee.

        A type without a guarantee counts with its plain amount: Quirk.RAW_LOAD_WITHOUT_GUARANTEE.
        """
        return shares(self.usage, self.queue.guarantee)
