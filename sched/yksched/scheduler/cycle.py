"""The scratch state of one scheduling cycle, and what the cycle shows to someone who asks why."""

from __future__ import annotations

from enum import StrEnum, auto
from typing import TYPE_CHECKING, Protocol

from attrs import define

from yksched.scheduler.passes.gates import Gate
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
    """Watches a cycle. Each call is made before the step that it reports changes anything."""

    def leaf_visited(self, during: Pass, leaf: Queue) -> None: ...
    def app_visited(self, app: App, gate: Gate | None) -> None: ...
    def ask_visited(self, ask: Ask, gate: Gate | None) -> None: ...
    def node_asked(self, ask: Ask, node: Node) -> None: ...
    def nodes_walked(self, ask: Ask, index: int, tried: int) -> None: ...
    def node_picked(self, ask: Ask, node: Node) -> None: ...
    def searched(self, search: Search, obstacle: Obstacle | None) -> None: ...
    def node_cleared(self, ask: Ask, node: Node, victims: list[Ask]) -> None: ...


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

        Every comparison with the clock goes through here, so that idle skipping stops in time.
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
