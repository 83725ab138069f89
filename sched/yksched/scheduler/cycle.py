"""The scratch state of one scheduling cycle, and what it shows to someone who asks why."""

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
    from yksched.scheduler.preemption.search import Obstacle, Search


class Pass(StrEnum):
    RESERVED = auto()
    PLACEHOLDER = auto()
    NORMAL = auto()


class Observer(Protocol):
    """Each call is made before the step that it reports changes anything."""

    def leaf_visited(self, during: Pass, leaf: Queue) -> None: ...
    def app_visited(self, app: App, gate: Gate | None) -> None: ...
    def ask_visited(self, ask: Ask, gate: Gate | None) -> None: ...
    def node_asked(self, ask: Ask, node: Node) -> None: ...
    def nodes_walked(self, ask: Ask, index: int, tried: int) -> None: ...
    def node_picked(self, ask: Ask, node: Node) -> None: ...
    def searched(self, search: Search, obstacle: Obstacle | None) -> None: ...
    def node_cleared(self, ask: Ask, node: Node, victims: list[Ask]) -> None: ...


@define(eq=False, weakref_slot=False)
class Cycle:
    scheduler: Scheduler
    observer: Observer | None = None
    counting: bool = True  # Off only to measure what the tried counts cost.
    apps_tried: int = 0
    nodes_tried: int = 0
    placed: bool = False  # It allocated or swapped, so another cycle follows at once.
    changed: bool = False  # It changed something without writing a line.
    wake: int = NEVER  # Until then, or until something else happens, another cycle would go the same way.
    attempts_left: int = 0

    def reached(self, time: int) -> bool:
        """Every comparison with the clock goes through here, so that `wake` is right."""
        if time <= self.scheduler.now:
            return True
        if time < self.wake:
            self.wake = time
        return False
