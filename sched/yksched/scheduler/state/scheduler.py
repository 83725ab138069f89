"""Everything that the scheduler knows. It is plain data, so a checkpoint is a copy of it."""

from __future__ import annotations

from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple

from yksched.config.model import RuleConfig
from yksched.constraints import Constraints
from yksched.decisions import Decision
from yksched.resources import Resource
from yksched.rules.quirks import Quirk
from yksched.rules.releases import Rules
from yksched.scheduler.ordering import NO_POLICY, OwnOrder
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import Ask, Shape
from yksched.scheduler.state.nodes import Entry, NodeCollection
from yksched.scheduler.state.queues import Queue
from yksched.sharing import Copyable

if TYPE_CHECKING:
    from yksched.scheduler.caches.invalidation import Caches


class Timer(IntEnum):
    """The two timers of an app. If both are due at once, they fire in this order."""

    PLACEHOLDER = 0
    COMPLETING = 1


class StartedTimer(NamedTuple):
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


class Scheduler(Copyable):
    """The state of YuniKorn's partition `default`. Upstream: partition.go."""

    __slots__ = (
        "_enforced_at", "_shapes", "apps", "apps_with_placeholders", "caches", "config_text", "crashes", "decisions",
        "enforced", "ledgers", "marks_pods", "may_remove_queues", "nodes", "now", "own_order", "pending_gang_pods",
        "placement_rules", "preemption", "quota_preemption", "reservations", "root", "rules", "shortcuts", "timers",
    )  # fmt: skip

    def __init__(
        self, caches: Caches, rules: Rules, *, marks_pods: bool = False, own_order: OwnOrder = NO_POLICY
    ) -> None:
        self.caches = caches
        self.shortcuts = caches.shortcuts
        self.rules = rules
        self.own_order = own_order
        self.marks_pods = marks_pods  # There is an autoscaler to mark pods for.
        self.now = 0

        self.root = Queue("root", None, rules, is_leaf=False, configured=True)
        self.root.own_order = own_order
        self.nodes = NodeCollection(rules, caches)
        self.ledgers = caches.new_ledgers()
        self.apps: dict[str, App] = {}
        self.reservations: dict[str, Ask] = {}  # By the name of the ask.
        self.apps_with_placeholders = 0
        self.pending_gang_pods = 0
        self._shapes: dict[object, Shape] = {}

        self.config_text: str | None = None
        self.placement_rules: tuple[RuleConfig, ...] = ()
        self.preemption = True
        self.quota_preemption = False
        self.may_remove_queues = False  # It has had a dynamic queue, or a reload that can make a queue drain.

        # The caller takes these away after each action and each cycle.
        self.decisions: list[Decision] = []
        self.timers: list[StartedTimer] = []

        self.enforced: list[Enforcement] = []  # At the latest time that quota preemption took any pod.
        self._enforced_at = 0
        self.crashes: list[Crash] = []  # The first for each queue.

        caches.attach(self.root, self.nodes)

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
        self.caches.walks.forget_shape(shape)

    def queue(self, path: str) -> Queue | None:
        """The queue with this path, ignoring case."""
        nearest = self.nearest_queue(path)
        return nearest if nearest and nearest.path == path.lower() else None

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

    def walk_order(self, ask: Ask) -> list[Entry]:
        """The open nodes, in the order in which the ask tries them. A user's order has only those large enough."""
        if self.own_order.node_score is None:
            return self.nodes.open
        return self.caches.scores.order_for(ask, self.nodes, self.own_order, remember=self.shortcuts.remember_scores)

    def start_timer(self, app: App, timer: Timer, delay: int) -> int:
        """Returns the time at which the timer is due."""
        self.timers.append(StartedTimer(self.now + delay, app.id, timer))
        return self.now + delay

    def note_enforcement(self, enforcement: Enforcement) -> None:
        if self._enforced_at != self.now:
            self.enforced, self._enforced_at = [], self.now
        self.enforced.append(enforcement)

    def sort_afresh(self) -> None:
        """Sort nodes, queues and apps from scratch."""
        self.nodes.sort_afresh()
        self.root.refresh()
        for queue in self.root.subtree():
            queue.sort_afresh()

    def close(self) -> None:
        """Cut the links that lead in a circle, so that its memory is freed without the garbage collector.

        Its queues, apps and nodes are of no use afterwards.
        """
        self.caches.reset()
        self.nodes.clear()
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
            queue.apps_with_placeholders.clear()


def _shape_key(request: Resource, constraints: Constraints) -> object:
    return frozenset(request.items()), constraints
