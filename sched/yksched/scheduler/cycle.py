"""The scratch state of one scheduling cycle, and what the cycle shows to someone who asks why.

The simulation makes a `Cycle`, and run_cycle.py hands it to the passes. `explain` supplies the `Observer`.
"""

from __future__ import annotations

from enum import StrEnum, auto
from typing import TYPE_CHECKING, Protocol

from attrs import define

from yksched.scheduler.gates import Gate
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import NEVER, Ask
from yksched.scheduler.state.nodes import Node
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler

if TYPE_CHECKING:
    from yksched.scheduler.preemption.obstacles import Obstacle
    from yksched.scheduler.preemption.search import Search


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
        """A walk has stopped at this index of the open nodes. If no node takes the ask, it is their number."""

    def node_picked(self, ask: Ask, node: Node) -> None:
        """The ask will reserve this node, unless the predicates refuse it."""

    def searched(self, search: Search, obstacle: Obstacle | None) -> None:
        """A search for victims has run. It has no obstacle if it succeeded."""

    def node_cleared(self, ask: Ask, node: Node, victims: list[Ask]) -> None:
        """The ask will preempt these pods on its required node. There are none if no victims would make room."""


@define(eq=False, repr=False, weakref_slot=False)
class Cycle:
    """What the passes of one cycle share, and what the engine learns from them afterwards."""

    scheduler: Scheduler
    observer: Observer | None = None
    counting: bool = True  # It is off only to measure what the tried counts cost.
    apps_tried: int = 0
    nodes_tried: int = 0
    nodes_tried_early: int = 0  # By the passes before the normal pass.
    is_repeat: bool = False  # Nothing has changed since the last cycle, so only an attempt can go otherwise.
    attempts_left: int = 0  # Preemption attempts, for the leaf that is being visited.
    placed: bool = False  # It allocated or swapped, so another cycle follows at once.
    has_tried_all: bool = False  # The normal pass has gone through every leaf.
    changed: bool = False  # It changed something that is no decision, such as a back-off.

    # Unless something else happens, later cycles go the same way as this one until the sooner of these times.
    wake: int = NEVER  # A delay runs out.
    next_attempt: int = NEVER  # An ask is due to try preemption.

    def reached(self, time: int) -> bool:
        """Whether this time has come. If not, it is noted in `wake`.

        A pass calls this for each delay that it waits for, so that idle skipping stops in time.
        """
        if time <= self.scheduler.now:
            return True
        if time < self.wake:
            self.wake = time
        return False

    def expect_attempt(self, time: int) -> None:
        """An ask is due to try preemption at this time. If that is not in the future, its turn is the next cycle."""
        if time < self.next_attempt:
            self.next_attempt = time
