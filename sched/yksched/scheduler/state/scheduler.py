"""Everything that the scheduler knows. It is plain data, so a checkpoint is a copy of it."""

from __future__ import annotations

from enum import IntEnum

from attrs import define, field

from yksched.config.model import RuleConfig
from yksched.constraints import Constraints
from yksched.decisions import Decision, Op
from yksched.resources import Resource
from yksched.rules import DEFAULT_RULES, Rules
from yksched.scheduler.limits.ledgers import Ledgers
from yksched.scheduler.shortcuts.node_walks import NodeWalker
from yksched.scheduler.shortcuts.switches import Shortcuts
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import LONG_AGO, NEVER, Ask, Shape
from yksched.scheduler.state.node_collection import NodeCollection
from yksched.scheduler.state.queues import Queue


class Timer(IntEnum):
    PLACEHOLDER = 0
    COMPLETING = 1


@define(eq=False, getstate_setstate=False)
class Scheduler:
    shortcuts: Shortcuts
    rules: Rules = DEFAULT_RULES
    now: int = 0
    root: Queue = field(factory=lambda: Queue("root", None, is_leaf=False, configured=True))
    apps: dict[str, App] = field(factory=dict)
    nodes: NodeCollection = field(factory=NodeCollection)
    walker: NodeWalker = field(init=False)
    ledgers: Ledgers = field(init=False)

    config_text: str | None = None
    placement_rules: tuple[RuleConfig, ...] = ()
    preemption: bool = True
    quota_preemption: bool = False

    reservations: dict[str, Ask] = field(factory=dict)
    oldest_reserving: int = NEVER  # No ask with a reservation was created before this.
    gangs: int = 0  # Apps that hold a placeholder.

    # Outboxes, which the caller empties.
    decisions: list[Decision] = field(factory=list)
    timers: list[tuple[int, str, Timer]] = field(factory=list)

    # Preemption searches that failed, and the version of the nodes at which they did.
    failed_searches: set[object] = field(factory=set)
    failed_searches_at: int = -1
    _shapes: dict[object, Shape] = field(factory=dict)

    def __attrs_post_init__(self) -> None:
        self.walker = NodeWalker(self.nodes, self.shortcuts.remember_walks)
        self.ledgers = Ledgers(self.shortcuts.cache_user_limits)

    def shape(self, request: Resource, constraints: Constraints) -> Shape:
        key = tuple(sorted(request.items())), constraints
        if key not in self._shapes:
            self._shapes[key] = Shape(request, constraints)
        return self._shapes[key]

    def queue(self, path: str) -> Queue | None:
        nearest = self.nearest_queue(path)
        return nearest if nearest and nearest.path == path.lower() else None

    def nearest_queue(self, path: str) -> Queue | None:
        """The deepest queue on this path that exists, ignoring case. None if the path is outside root."""
        first, *names = path.lower().split(".")
        queue = self.root
        for name in names:
            if name not in queue.children:
                break
            queue = queue.children[name]
        return queue if first == "root" else None

    def write(self, op: Op, ask: Ask, node: str | None, **details: str | None) -> None:
        self.decisions.append(Decision(self.now, op, ask.name, node, **details))  # type: ignore[arg-type]

    def start_timer(self, app: App, timer: Timer, delay: int) -> int:
        self.timers.append((self.now + delay, app.id, timer))
        return self.now + delay

    def forget_shortcuts(self) -> None:
        """Drop all that is remembered from earlier cycles, as a reload must."""
        self.walker.forget()
        self.nodes.forget()
        self.root.refresh()
        for holder in self.reservations.values():
            self.nodes.by_name[holder.reserved or ""].refuses_holder = False
        self.failed_searches.clear()
        self.ledgers.restructure()
        for app in self.apps.values():
            for ask in app.asks.values():
                ask.no_attempt_before = LONG_AGO

    def sort_afresh(self) -> None:
        self.nodes.sort_afresh()
        self.root.refresh()
        for queue in self.root.subtree():
            queue.sort_apps_afresh()
