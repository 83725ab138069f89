"""The scratch state of one scheduling cycle, and what the cycle shows to an observer."""

from __future__ import annotations

from enum import StrEnum, auto
from typing import TYPE_CHECKING, Protocol

from yksched.scheduler.gates import Gate
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import NEVER, Ask
from yksched.scheduler.state.nodes import Node
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler

if TYPE_CHECKING:
    from yksched.scheduler.preemption.search import Obstacle, Search


class Pass(StrEnum):
    """The passes of a cycle, in their order."""

    RESERVED = auto()
    PLACEHOLDER = auto()
    NORMAL = auto()


class Observer(Protocol):
    """Watches a cycle. Each call is made before the step that it reports changes anything.

    A `gate` is the check that stops the app or the ask, or None if it passes them all.
    """

    def leaf_visited(self, during: Pass, leaf: Queue) -> None: ...
    def app_visited(self, app: App, gate: Gate | None) -> None: ...
    def ask_visited(self, ask: Ask, gate: Gate | None) -> None: ...

    def node_asked(self, ask: Ask, node: Node) -> None:
        """The ask tries the node that it has reserved, or that it requires."""

    def nodes_walked(self, ask: Ask, index: int, tried: int) -> None:
        """A walk has stopped at this index of its `walk_order`. If no node takes the ask, it is the number open."""

    def node_picked(self, ask: Ask, node: Node) -> None:
        """The ask will reserve this node, unless the predicates refuse it."""

    def searched(self, search: Search, obstacle: Obstacle | None) -> None:
        """A search for victims has run. It has no obstacle if it succeeded."""

    def node_cleared(self, ask: Ask, node: Node, victims: list[Ask]) -> None:
        """The ask will preempt these pods on its required node. There are none if no victims would make room."""


class Cycle:
    """What the passes of one cycle share, and what the engine learns from them afterwards."""

    __slots__ = (
        "apps_tried", "attempts_left", "backoff_ends", "changed", "counting", "has_backed_off", "has_tried_all",
        "next_attempt", "nodes_tried", "observer", "placed", "scheduler", "wake",
    )  # fmt: skip

    def __init__(self, scheduler: Scheduler, observer: Observer | None = None, counting: bool = True) -> None:
        self.scheduler = scheduler
        self.observer = observer
        self.counting = counting  # It is off only to measure what the tried counts cost.
        self.apps_tried = 0
        self.nodes_tried = 0
        self.attempts_left = 0  # At preemption, for the leaf that is being visited.
        self.placed = False  # It allocated or swapped, so another cycle follows at once.
        self.has_tried_all = False  # The normal pass has gone through every leaf.
        self.changed = False  # It changed something that is no decision, such as a score, so it was not idle.
        self.has_backed_off = False  # Nor was it idle if it set a back-off. But that concerns only later cycles.

        # Unless something else happens, later cycles go the same way as this one until the first of these times.
        self.backoff_ends = NEVER
        self.wake = NEVER  # Any other delay runs out.
        self.next_attempt = NEVER  # An ask is due to try preemption.

    def reached(self, time: int) -> bool:
        """Whether this time has come. Every delay must be tested here, so that a jump over idle cycles stops at it."""
        if time <= self.scheduler.now:
            return True
        if time < self.wake:
            self.wake = time
        return False

    def expect_attempt(self, time: int) -> None:
        """An ask is due to try preemption at this time. If that is not in the future, its turn is the next cycle."""
        if time < self.next_attempt:
            self.next_attempt = time
