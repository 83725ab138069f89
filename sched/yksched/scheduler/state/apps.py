"""An application: its state, its asks and what it uses. Upstream: objects/application.go."""

from __future__ import annotations

from collections import deque
from enum import StrEnum
from typing import TYPE_CHECKING, Final, NamedTuple

from yksched.resources import Resource, total
from yksched.scheduler.ordering import AppKey
from yksched.scheduler.state.asks import LONG_AGO, Ask, AskList, LeakyAskList
from yksched.scheduler.state.queues import MIN_PRIORITY, Queue
from yksched.sharing import Copyable

if TYPE_CHECKING:
    from yksched.scheduler.caches.invalidation import AppMemo
    from yksched.scheduler.state.ledgers import Account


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


# Looking up a member of an enum is slow, and these are on the path of every pod.
ACCEPTED: Final = State.ACCEPTED
RUNNING: Final = State.RUNNING
_FINAL_STATES: Final = frozenset((State.COMPLETED, State.FAILED))


class GangTerms(NamedTuple):
    """What the scheduler is told of a gang. A hard gang fails when its time runs out, and a soft one goes on."""

    total: Resource  # Of all its placeholders.
    hard: bool
    timeout: int


class App(Copyable):
    __slots__ = (
        "account", "age_stamp", "ask_list", "asks", "backoff_until", "completing_deadline", "forgotten", "gang",
        "groups", "id", "kept_usage", "key", "memo", "pending", "pending_gang_pods", "placeholder_counts",
        "placeholder_deadline", "placeholder_usage", "placeholders", "priority", "queue", "reported_priority",
        "reservations", "running", "state", "user",
    )  # fmt: skip

    def __init__(
        self, id: str, queue: Queue, user: str, groups: tuple[str, ...], age_stamp: int, gang: GangTerms | None
    ) -> None:
        self.id = id
        self.queue = queue
        self.user = user
        self.groups = groups
        self.age_stamp = age_stamp  # A FIFO leaf sorts its apps by this time.
        self.gang = gang
        self.state = State.NEW

        self.asks: dict[str, Ask] = {}  # Pending or placed, by name.
        self.ask_list = LeakyAskList() if queue.rules.forgotten_ask_stays_listed else AskList()
        self.pending: deque[Ask] = deque()  # In the order in which they are tried.
        self.pending_gang_pods = 0  # Pending real pods that have a task group.
        self.reservations: list[Ask] = []  # Sorted by name.
        self.running = 0  # Real pods on nodes.
        self.forgotten: tuple[Ask, ...] = ()  # Real pods that started although their asks were no longer in `asks`.
        # None until `usage` is first read, which few runs do. A gang's timeout drops `asks`, so it cannot wait.
        self.kept_usage: Resource | None = {} if gang else None

        self.placeholders: dict[str, Ask] = {}  # Those that hold a node.
        self.placeholder_usage: Resource = {}
        self.placeholder_counts: dict[str, int] = {}  # By task group: pending, held or leaving.

        self.priority = MIN_PRIORITY  # The highest among its pending asks.
        self.reported_priority = MIN_PRIORITY  # What its queue has stored for it.
        self.key: AppKey | None = None  # None while nothing is pending.
        self.backoff_until = LONG_AGO
        self.placeholder_deadline: int | None = None
        self.completing_deadline: int | None = None

        self.account: Account | None = None  # None until the ledgers are next asked for it.
        self.memo: AppMemo  # Set by the caches.

    @property
    def usage(self) -> Resource:
        """Of real pods only."""
        if self.kept_usage is None:
            self.kept_usage = total(ask.request for ask in self.asks.values() if ask.started)
        return self.kept_usage

    @property
    def idle(self) -> bool:
        """It has no pending ask, and no real pod on a node."""
        return not (self.pending or self.running)

    @property
    def has_left(self) -> bool:
        return self.state in _FINAL_STATES
