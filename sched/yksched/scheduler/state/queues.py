"""The queue tree: what each subtree uses and waits for, and the order in which it is visited."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Iterator, Mapping
from operator import attrgetter
from typing import TYPE_CHECKING

from attrs import define, field

from yksched.config.model import Settings
from yksched.config.properties import Properties
from yksched.resources import Resource, least, left
from yksched.rules.quirks import Quirk, quirk
from yksched.scheduler.state.acl import Acl

if TYPE_CHECKING:
    from yksched.scheduler.state.apps import App

MIN_PRIORITY = -(2**31)
MAX_PRIORITY = 2**31 - 1

QueueKey = tuple[float, float, int, str]
_KEY = attrgetter("key")


@define(eq=False, getstate_setstate=False)
class Queue:
    name: str
    parent: Queue | None = field(repr=False)
    is_leaf: bool
    configured: bool
    path: str = field(init=False)
    lineage: list[Queue] = field(init=False, repr=False)  # This queue, then its ancestors.
    children: dict[str, Queue] = field(factory=dict, repr=False)
    draining: bool = False

    maximum: Resource | None = None
    guarantee: Resource | None = None
    max_apps: int = 0
    written_properties: Mapping[str, str] = field(factory=dict)
    properties: Properties = Properties()
    template: Settings | None = None
    acls: tuple[Acl, ...] = ()
    quota_deadline: int | None = None

    # Totals for the whole subtree.
    usage: Resource = field(factory=dict)
    preempting: Resource = field(factory=dict)
    pending_size: int = 0  # The plain sum of all pending quantities.
    running_apps: int = 0
    starting_apps: set[str] = field(factory=set)

    apps: dict[str, App] = field(factory=dict, repr=False)
    waiting: list[App] = field(factory=list, repr=False)  # Apps with pending asks, in order.
    reserving: dict[str, App] = field(factory=dict, repr=False)
    gangs: int = 0  # Apps that hold a placeholder.

    priority: int = MIN_PRIORITY
    raw_priority: int = MIN_PRIORITY
    reported: int = MIN_PRIORITY  # What this queue last told its parent.
    # How many apps, and how many children, last reported each priority.
    app_priorities: dict[int, int] = field(factory=dict)
    child_priorities: dict[int, int] = field(factory=dict)

    fair_maximum: Resource = field(factory=dict)
    key: QueueKey | None = None  # None when it must be worked out again.

    def __attrs_post_init__(self) -> None:
        self.path = f"{self.parent.path}.{self.name}" if self.parent else self.name
        self.lineage = [self, *self.parent.lineage] if self.parent else [self]

    def subtree(self) -> Iterator[Queue]:
        """Top down, children by name."""
        yield self
        for name in sorted(self.children):
            yield from self.children[name].subtree()

    def ceiling(self) -> Resource | None:
        return least(queue.maximum for queue in self.lineage)

    def own_headroom(self) -> Resource | None:
        return None if self.maximum is None else left(self.maximum, self.usage)

    def headroom(self) -> Resource | None:
        room = None
        for queue in self.lineage:
            if queue.maximum is not None:
                own = left(queue.maximum, queue.usage)
                room = own if room is None else least((room, own))
        return room

    def full_of_apps(self, app_id: str) -> Queue | None:
        """The first queue on the path that lets no further app start."""
        for queue in self.lineage:
            starting = queue.starting_apps
            if queue.max_apps and app_id not in starting and queue.running_apps + len(starting) >= queue.max_apps:
                return queue
        return None

    @quirk(Quirk.CHANGE_OF_KIND_HIDES_WORK)
    def add_busy_leaves(self, leaves: list[Queue]) -> None:
        """Append the leaves with something pending, in the order in which a pass visits them."""
        if self.is_leaf:
            leaves.append(self)
            return
        for child in self.busy_children():
            if child.is_leaf:
                leaves.append(child)
            else:
                child.add_busy_leaves(leaves)

    def busy_children(self) -> list[Queue]:
        busy = []
        for child in self.children.values():
            if child.pending_size:
                busy.append(child)
                if child.key is None:
                    first, second = -child.priority, child.share()
                    if self.properties.sort_priority == "disabled":
                        child.key = second, first, -child.pending_size, child.name
                    else:
                        child.key = first, second, -child.pending_size, child.name
        busy.sort(key=_KEY)
        return busy

    def share(self) -> float:
        share, guarantee = 0.0, self.guarantee
        for name, used in self.usage.items():
            base = guarantee[name] if guarantee and name in guarantee else self.fair_maximum.get(name)
            if base is not None:
                ratio = float(used) / base if base else float(used > 0)
                if ratio > share:
                    share = ratio
        return share

    def refresh(self) -> None:
        """Work out again all that follows from the settings of this queue and those above it."""
        self.fair_maximum = (self.parent.fair_maximum if self.parent else {}) | (self.maximum or {})
        self.key = None
        for child in self.children.values():
            child.refresh()

    def sort_apps_afresh(self) -> None:
        self.waiting = [app for app in self.apps.values() if app.pending]
        for app in self.waiting:
            app.key = app.sort_key()
        self.waiting.sort(key=_KEY)

    def reposition(self, app: App) -> None:
        """Keep `waiting` right after a change to the app's pending asks, priority, age or load."""
        key = app.sort_key() if app.pending else None
        if key != app.key:
            if app.key is not None:
                del self.waiting[bisect_left(self.waiting, app.key, key=_KEY)]
            app.key = key
            if key is not None:
                insort(self.waiting, app, key=_KEY)

    def hear_from_app(self, old: int, new: int) -> None:
        if old != new:
            _retally(self.app_priorities, old, new)
            if self.is_leaf:
                self._recount()
        if self.is_leaf:
            self.report()

    def report(self) -> None:
        """Climb to root even if nothing has changed here: an offset changed by a reload travels only this way."""
        queue = self
        while (parent := queue.parent) and not parent.is_leaf:
            if queue.reported != queue.priority:
                _retally(parent.child_priorities, queue.reported, queue.priority)
                queue.reported = queue.priority
                parent._recount()
            queue = parent

    def drop_child(self, child: Queue) -> None:
        del self.children[child.name]
        _retally(self.child_priorities, child.reported, MIN_PRIORITY)
        self._recount()
        self.report()

    @quirk(Quirk.RELOAD_REPORTS_NO_PRIORITY)
    def apply_priority_policy(self) -> None:
        offset = self.properties.priority_offset
        if self.raw_priority == MIN_PRIORITY:
            self.priority = MIN_PRIORITY
        elif self.properties.priority_policy == "fence":
            self.priority = offset
        else:
            self.priority = min(max(self.raw_priority + offset, MIN_PRIORITY), MAX_PRIORITY)
        self.key = None

    def _recount(self) -> None:
        self.raw_priority = max(self.app_priorities if self.is_leaf else self.child_priorities, default=MIN_PRIORITY)
        self.apply_priority_policy()


def _retally(counts: dict[int, int], old: int, new: int) -> None:
    if old != MIN_PRIORITY:
        counts[old] -= 1
        if not counts[old]:
            del counts[old]
    if new != MIN_PRIORITY:
        counts[new] = counts.get(new, 0) + 1
