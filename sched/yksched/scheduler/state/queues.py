"""The queue tree: what each queue may use, what it uses and waits for, and the order in which it is visited."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Iterator, Mapping
from operator import attrgetter
from typing import TYPE_CHECKING

from attrs import define, field

from yksched.config.model import Settings
from yksched.config.properties import DEFAULT_PROPERTIES, Properties
from yksched.resources import Resource, least, left
from yksched.rules.releases import DEFAULT_RULES, Rules
from yksched.scheduler.caches.memos import LeafMemo
from yksched.scheduler.state.acl import Acl
from yksched.scheduler.state.asks import LONG_AGO

if TYPE_CHECKING:
    from yksched.scheduler.state.apps import App


# WAS scheduler.state.priorities
# How the priority of pending asks travels from an app up to root. Upstream: Queue.UpdateApplicationPriority.
#
# Each app reports its priority to its leaf, and each queue to its parent. A queue stores the last report of each.
# Its raw priority is the highest of them. Its offset and its fence turn that into the priority that it is sorted by.
# pending.py calls `report_priority` when an app's highest pending priority may have changed.
# A queue has `changed_kind` if it has become a leaf or a parent since its raw priority was last worked out.

MIN_PRIORITY = -(2**31)  # It also means that nothing is pending.
MAX_PRIORITY = 2**31 - 1


def report_priority(app: App) -> None:
    """Work out the app's priority again, and pass it up. A queue that has become a parent does not listen to apps."""
    app.priority = app.pending[0].template.priority if app.pending else MIN_PRIORITY
    leaf = app.queue
    if not leaf.is_leaf:
        return
    if app.reported_priority != app.priority or leaf.changed_kind:
        _replace_report(leaf.app_priorities, app.reported_priority, app.priority)
        app.reported_priority = app.priority
        _recount(leaf)
    _report_to_root(leaf)


def withdraw_app(app: App) -> None:
    """An app leaves its queue, which deletes its report."""
    _replace_report(app.queue.app_priorities, app.reported_priority, MIN_PRIORITY)
    app.priority = app.reported_priority = MIN_PRIORITY
    _recount(app.queue)
    _report_to_root(app.queue)


def withdraw_child(parent: Queue, child: Queue) -> None:
    """A queue is removed, and its parent deletes its report."""
    _replace_report(parent.child_priorities, child.reported_priority, MIN_PRIORITY)
    _recount(parent)
    _report_to_root(parent)


def apply_priority_policy(queue: Queue) -> None:
    """Work out the queue's priority from its raw priority.

    A reload calls this and reports nothing upwards: Quirk.RELOAD_REPORTS_NO_PRIORITY.
    """
    offset = queue.properties.priority_offset
    if queue.raw_priority == MIN_PRIORITY:
        queue.priority = MIN_PRIORITY
    elif queue.properties.priority_policy == "fence":
        queue.priority = offset
    else:
        queue.priority = min(max(queue.raw_priority + offset, MIN_PRIORITY), MAX_PRIORITY)
    queue.moved_siblings.add(queue)  # Its place among its siblings must be worked out again.


def _report_to_root(queue: Queue) -> None:
    """Climb all the way, even if nothing has changed here. An offset that a reload changed travels only this way."""
    parent = queue.parent
    while parent is not None and not parent.is_leaf:
        if queue.reported_priority != queue.priority or parent.changed_kind:
            _replace_report(parent.child_priorities, queue.reported_priority, queue.priority)
            queue.reported_priority = queue.priority
            _recount(parent)
        queue, parent = parent, parent.parent


def _recount(queue: Queue) -> None:
    """Work out the queue's priority again, from the reports that it has stored."""
    reports = queue.app_priorities if queue.is_leaf else queue.child_priorities
    raw_priority = max(reports, default=MIN_PRIORITY)
    queue.changed_kind = False
    if raw_priority != queue.raw_priority:
        queue.raw_priority = raw_priority
        apply_priority_policy(queue)


def _replace_report(counts: dict[int, int], old: int, new: int) -> None:
    """`counts` says how many apps, or how many children, last reported each priority."""
    if old != MIN_PRIORITY:
        counts[old] -= 1
        if counts[old] == 0:
            del counts[old]
    if new != MIN_PRIORITY:
        counts[new] = counts.get(new, 0) + 1


# WAS scheduler.state.queues
# The queue tree: what each queue may use, what it uses and waits for, and the order in which it is visited.
#
# configuration.py and dynamic_queues.py make the queues. pending.py and allocations.py keep their totals right.
# A queue's *path* is its full name, such as root.a. The queues "on its path" are its lineage.

QueueKey = tuple[float, float, int, str]  # What siblings are sorted by. `busy_children` makes it.
_key_of = attrgetter("key")


@define(eq=False, repr=False, getstate_setstate=False)
class Queue:
    """One queue of the tree. Upstream: objects/queue.go."""

    name: str
    parent: Queue | None
    is_leaf: bool
    configured: bool  # False for a dynamic queue, which a placement rule created.
    rules: Rules = DEFAULT_RULES
    path: str = field(init=False)
    lineage: list[Queue] = field(init=False)  # This queue, then its parent, and so on up to root.
    children: dict[str, Queue] = field(factory=dict)
    draining: bool = False  # A reload dropped it from the config.

    # Its settings.
    maximum: Resource | None = None
    guarantee: Resource | None = None
    max_apps: int = 0  # 0 means any number.
    written_properties: Mapping[str, str] = field(factory=dict)  # As text, with those that it has inherited.
    properties: Properties = DEFAULT_PROPERTIES
    template: Settings | None = None  # For the dynamic queues below it.
    acls: tuple[Acl, ...] = ()
    quota_deadline: int | None = None  # When quota preemption enforces its maximum.

    # What follows from the settings on its path. `refresh` works these out.
    fair_maximum: Resource = field(factory=dict)  # For each type, the nearest maximum on its path.
    limits_apps: bool = False  # A queue on its path has a maximum number of apps.
    with_guarantee: list[Queue] = field(factory=list)  # The queues on its path that have a guarantee.
    with_maximum: list[Queue] = field(factory=list)  # The queues on its path that have a maximum.

    # Totals for the queue and all below it.
    usage: Resource = field(factory=dict)
    preempting: Resource = field(factory=dict)  # Of preempted pods that have not ended yet.
    pending_size: int = 0  # The plain sum of all pending amounts.
    running_apps: int = 0
    starting_apps: set[str] = field(factory=set)  # They are not running yet, but they hold a slot.
    usage_version: int = 0  # Kept at root only. It goes up whenever any queue's usage changes.
    spare_pods: int = 0  # So many more pods of its `largest_request` are sure to be within its own maximum.
    _headroom: Resource | None = field(default=None, init=False)
    _headroom_version: int = field(default=-1, init=False)

    # The apps of a leaf.
    apps: dict[str, App] = field(factory=dict)
    waiting: list[App] = field(factory=list)  # Those with pending asks, in order.
    reserving: dict[str, App] = field(factory=dict)  # Those with reservations.
    gangs: dict[str, App] = field(factory=dict)  # Those that hold a placeholder.
    pending_required: int = 0  # Pending asks that have a required node.
    pending_gang_pods: int = 0  # Its pending real pods that have a task group.
    largest_request: Resource = field(factory=dict)  # The most of each type that any ask in or below it has wanted.
    smallest_request: Resource | None = None  # The least of each type that all of its asks have wanted.
    backoff_until: int = LONG_AGO  # The latest among its apps.
    memo: LeafMemo = field(factory=LeafMemo)

    # priorities.py keeps these. Each app reports its priority to its leaf, and each queue to its parent.
    # `raw_priority` is the highest report. The queue's offset and fence turn it into `priority`, for the sort.
    priority: int = MIN_PRIORITY
    raw_priority: int = MIN_PRIORITY
    reported_priority: int = MIN_PRIORITY
    app_priorities: dict[int, int] = field(factory=dict)
    child_priorities: dict[int, int] = field(factory=dict)
    changed_kind: bool = False  # It has become a leaf or a parent since its raw priority was worked out.

    # The order of siblings. Whatever changes a queue's key adds the queue to its `moved_siblings`.
    key: QueueKey | None = None  # None while nothing is pending.
    moved_siblings: set[Queue] = field(factory=set)  # The same object as its parent's `_moved_children`.
    _moved_children: set[Queue] = field(factory=set, init=False)
    _busy_children: list[Queue] = field(factory=list, init=False)
    _has_only_leaves: bool = field(default=True, init=False)

    def __attrs_post_init__(self) -> None:
        self.path, self.lineage = self.name, [self]
        if self.parent:
            self.path = f"{self.parent.path}.{self.name}"
            self.lineage += self.parent.lineage
            self.rules = self.parent.rules
            self.moved_siblings = self.parent._moved_children

    def subtree(self) -> Iterator[Queue]:
        """This queue and all below it, from the top down, children by name."""
        yield self
        for name in sorted(self.children):
            yield from self.children[name].subtree()

    def ceiling(self) -> Resource | None:
        """The least of the maxima on its path. Upstream: Queue.GetMaxResource."""
        return least(queue.maximum for queue in self.lineage)

    def own_headroom(self) -> Resource | None:
        """What is left of its own maximum, whatever the queues above it have left. None if it has no maximum."""
        if self.maximum is None:
            return None
        return left(self.maximum, self.usage)

    def headroom(self) -> Resource | None:
        """The least that any queue on its path has left of its maximum. None if none of them has a maximum.

        The result is kept for the next call, so do not change it. Upstream: getHeadRoom.
        """
        if not self.with_maximum:
            return None
        nearest, version = self.with_maximum[0], self.lineage[-1].usage_version
        if nearest._headroom_version != version:
            nearest._headroom, nearest._headroom_version = nearest._least_left(), version
        return nearest._headroom

    def _least_left(self) -> Resource:
        """For each type, the least that any maximum on its path has left."""
        assert self.maximum is not None
        above = self.parent.headroom() if self.parent else None
        room = above.copy() if above else {}
        usage = self.usage
        for name, amount in self.maximum.items():
            rest = amount - usage[name] if name in usage else amount
            if name not in room or rest < room[name]:
                room[name] = rest
        return room

    def full_of_apps(self, app_id: str) -> Queue | None:
        """The first queue on its path whose maxapplications keeps this app from starting. Upstream: Queue.canRunApp."""
        for queue in self.lineage:
            starting = queue.starting_apps
            if queue.max_apps and app_id not in starting and queue.running_apps + len(starting) >= queue.max_apps:
                return queue
        return None

    def refresh(self) -> None:
        """Work out again all that follows from the settings of this queue, for it and for those below it."""
        self.fair_maximum = {}
        for queue in reversed(self.lineage):
            self.fair_maximum.update(queue.maximum or {})
        self.limits_apps = any(queue.max_apps for queue in self.lineage)
        self.with_guarantee = [queue for queue in self.lineage if queue.guarantee]
        self.with_maximum = [queue for queue in self.lineage if queue.maximum is not None]
        self._headroom_version = -1
        self.spare_pods = 0
        self.moved_siblings.add(self)
        if self.parent and not self.is_leaf:
            self.parent._has_only_leaves = False
        for child in self.children.values():
            child.refresh()

    def share(self) -> float:
        """The largest part that it uses of any type's guarantee or, without one, of that type's fair maximum."""
        share, guarantee = 0.0, self.guarantee
        for name, used in self.usage.items():
            base = guarantee[name] if guarantee and name in guarantee else self.fair_maximum.get(name)
            if base is None:
                continue
            ratio = float(used) / base if base else float(used > 0)
            if ratio > share:
                share = ratio
        return share

    def busy_children(self) -> list[Queue]:
        """The children with something pending, in the order of their visits. Upstream: Queue.sortQueues."""
        busy = self._busy_children
        for child in self._moved_children:
            if child.key is not None:
                del busy[0 if busy[0] is child else bisect_left(busy, child.key, key=_key_of)]
                child.key = None
            if child.pending_size:
                if self.properties.sort_priority == "disabled":
                    child.key = child.share(), -child.priority, -child.pending_size, child.name
                else:
                    child.key = -child.priority, child.share(), -child.pending_size, child.name
                insort(busy, child, key=_key_of)
        self._moved_children.clear()
        return busy

    def busy_leaves(self) -> list[Queue]:
        """The leaves below this parent that have something pending, in the order of their visits.

        If a reload has made a leaf a parent, or the reverse, its old apps or children are left out:
        Quirk.CHANGE_OF_KIND_HIDES_WORK. Do not change the list.
        """
        if self._has_only_leaves:
            return self.busy_children()
        leaves = []
        for child in self.busy_children():
            if child.is_leaf:
                leaves.append(child)
            else:
                leaves += child.busy_leaves()
        return leaves

    def sort_afresh(self) -> None:
        """Throw away the order of its children and apps, and sort from scratch."""
        self._busy_children = []
        for child in self.children.values():
            child.key = None
        self._moved_children.clear()
        self._moved_children.update(self.children.values())
        self.waiting = [app for app in self.apps.values() if app.pending]
        for app in self.waiting:
            app.key = app.sort_key()
        self.waiting.sort(key=_key_of)

    def reposition(self, app: App) -> None:
        """Keep `waiting` in order after a change to the app's pending asks, priority, age or load."""
        key = app.sort_key() if app.pending else None
        if key == app.key:
            return
        if app.key is not None:
            del self.waiting[bisect_left(self.waiting, app.key, key=_key_of)]
        app.key = key
        if key is not None:
            insort(self.waiting, app, key=_key_of)
        self.memo.note_change(app)

    def remove_child(self, child: Queue) -> None:
        del self.children[child.name]
        self.busy_children()  # The child has nothing pending, so this takes it out of the order.
