"""Everything that the scheduler knows. It is plain data, so a checkpoint is a copy of it.

Each simulation has one `Scheduler`. The functions of the other modules take it as an argument, and change it.
"""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

from attrs import define, field

from yksched.config.model import RuleConfig
from yksched.constraints import Constraints
from yksched.decisions import Decision
from yksched.resources import Resource
from yksched.rules.quirks import Quirk
from yksched.rules.releases import DEFAULT_RULES, Rules
from yksched.scheduler.caches.memos import AppMemo, LeafMemo, SearchMemo
from yksched.scheduler.caches.node_walks import NodeWalker
from yksched.scheduler.caches.switches import Shortcuts
from yksched.scheduler.caches.unused_ledgers import UnusedLedgers
from yksched.scheduler.limits import Ledgers
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import Ask, Shape
from yksched.scheduler.state.nodes import NodeCollection
from yksched.scheduler.state.queues import MAX_PRIORITY, Queue


class Timer(IntEnum):
    """The two timers of an app. If both are due at once, they fire in this order."""

    PLACEHOLDER = 0
    COMPLETING = 1


class StartedTimer(NamedTuple):
    """A timer that the workload must put on its agenda."""

    due: int
    app: str
    timer: Timer


class Enforcement(NamedTuple):
    """What one leaf had to give up to quota preemption, because `queue` was above its maximum."""

    queue: str
    maximum: Resource
    usage: Resource
    amount: Resource  # The leaf's part of what had to go.
    candidates: int  # How many of its pods could have been victims.
    victims: tuple[str, ...]


class Crash(NamedTuple):
    """A moment at which the real scheduler would have crashed, as it enforced the maximum of a parent queue."""

    t: int
    queue: str
    quirk: Quirk | None  # The quirk that led there, if a later release has fixed it.


@define(eq=False, repr=False, getstate_setstate=False)
class Scheduler:
    """The state of YuniKorn's partition `default`: its queues, apps, nodes and ledgers. Upstream: partition.go."""

    shortcuts: Shortcuts
    rules: Rules = DEFAULT_RULES
    marks_pods: bool = False  # There is an autoscaler to mark pods for.
    has_limits: bool = True  # Some config of the run has a limit for a user or a group.
    has_guarantees: bool = True  # Some queue of the run can get a guarantee.
    now: int = 0
    root: Queue = field(init=False)
    nodes: NodeCollection = field(init=False)
    ledgers: Ledgers = field(init=False)
    apps: dict[str, App] = field(factory=dict)
    reservations: dict[str, Ask] = field(factory=dict)  # The asks that have reserved a node, by their names.
    gangs: int = 0  # Apps that hold a placeholder.
    pending_gang_pods: int = 0  # Pending real pods that have a task group.

    config_text: str | None = None  # Of the config in force.
    placement_rules: tuple[RuleConfig, ...] = ()
    preemption: bool = True
    quota_preemption: bool = False
    may_remove_queues: bool = False  # It has had a dynamic queue, or a reload that can make a queue drain.

    # The caller takes these away after each action and each cycle.
    decisions: list[Decision] = field(factory=list)
    timers: list[StartedTimer] = field(factory=list)

    # For those who ask why.
    enforced: list[Enforcement] = field(factory=list)  # At the latest time that quota preemption took any pod.
    enforced_at: int = 0
    crashes: list[Crash] = field(factory=list)  # The first for each queue.

    # For the shortcuts.
    walker: NodeWalker = field(init=False)
    skips_attempts: bool = field(init=False)  # Without any guarantee, no attempt at preemption can succeed.
    searches: SearchMemo = field(factory=SearchMemo)
    lowest_reserving: int = MAX_PRIORITY  # No ask with a reservation has a lower priority than this.
    app_counts_version: int = 0  # It goes up whenever an app changes its state, or counts against a maxapplications.
    _shapes: dict[object, Shape] = field(factory=dict)

    def __attrs_post_init__(self) -> None:
        self.root = Queue("root", None, is_leaf=False, configured=True, rules=self.rules)
        self.nodes = NodeCollection(self.rules)
        self.walker = NodeWalker(self.nodes, self.shortcuts.remember_walks)
        self.skips_attempts = self.shortcuts.skip_futile_attempts and not self.has_guarantees
        if self.has_limits or not self.shortcuts.skip_unused_ledgers:
            self.ledgers = Ledgers(self.shortcuts.cache_user_limits)
        else:
            self.ledgers = UnusedLedgers(self.shortcuts.cache_user_limits)

    def shape(self, request: Resource, constraints: Constraints) -> Shape:
        """The one shape of all pods with these needs."""
        key = _shape_key(request, constraints)
        shape = self._shapes.get(key)
        if shape is None:
            shape = self._shapes[key] = Shape(request, constraints)
        return shape

    def forget_shape(self, shape: Shape) -> None:
        """An app with this shape has left. A long run would otherwise collect the shapes of all its apps."""
        self._shapes.pop(_shape_key(shape.request, shape.constraints), None)
        self.nodes.sizes.forget_shape(shape)
        self.walker.forget_shape(shape)

    def queue(self, path: str) -> Queue | None:
        """The queue with this path, ignoring case. None if there is no such queue."""
        nearest = self.nearest_queue(path)
        if nearest is None or nearest.path != path.lower():
            return None
        return nearest

    def nearest_queue(self, path: str) -> Queue | None:
        """The deepest queue on this path that exists, ignoring case. None if the path is outside root."""
        first, *names = path.lower().split(".")
        if first != "root":
            return None
        queue = self.root
        for name in names:
            if name not in queue.children:
                break
            queue = queue.children[name]
        return queue

    def start_timer(self, app: App, timer: Timer, delay: int) -> int:
        """Ask the workload to call the app's timeout after `delay`. Returns the time at which it is due."""
        self.timers.append(StartedTimer(self.now + delay, app.id, timer))
        return self.now + delay

    def note_enforcement(self, enforcement: Enforcement) -> None:
        """Keep it for `explain`. Those of an earlier time are dropped."""
        if self.enforced_at != self.now:
            self.enforced, self.enforced_at = [], self.now
        self.enforced.append(enforcement)

    def forget_shortcuts(self) -> None:
        """Drop all that is remembered from earlier cycles. That is always safe, and a reload makes it necessary."""
        self.walker = NodeWalker(self.nodes, self.shortcuts.remember_walks)
        self.searches = SearchMemo()
        self.nodes.sizes.forget_classes()
        for queue in self.root.subtree():
            queue.memo = LeafMemo()
        for app in self.apps.values():
            app.memo = AppMemo()

    def close(self) -> None:
        """Cut the links that lead in a circle, so that its memory is freed without the garbage collector.

        Its queues and apps are of no use afterwards.
        """
        self.forget_shortcuts()
        for app in self.apps.values():
            app.asks.clear()
            app.pending.clear()
            app.reservations.clear()
            app.placeholders.clear()
            app.ask_list.forget_all()
            if app.account is not None:
                app.account.apps.clear()
        for queue in self.root.subtree():
            queue.apps.clear()
            queue.waiting.clear()
            queue.reserving.clear()
            queue.gangs.clear()

    def sort_afresh(self) -> None:
        """Sort nodes, queues and apps from scratch."""
        self.nodes.sort_afresh()
        self.root.refresh()
        for queue in self.root.subtree():
            queue.sort_afresh()


def _shape_key(request: Resource, constraints: Constraints) -> object:
    return frozenset(request.items()), constraints
