"""The queue tree: what each queue may use, what it uses and waits for, and the order in which it is visited.

Priority travels up the tree. Each app reports its priority to its leaf, and each queue to its parent. A queue's raw
priority is the highest report that it has stored, and its offset and fence turn that into the one it is sorted by.
"""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Iterator, Mapping
from operator import attrgetter
from typing import TYPE_CHECKING, Final

from yksched.config.model import Settings
from yksched.config.properties import DEFAULT_PROPERTIES, Properties
from yksched.resources import Resource, least, left, positive, release_from
from yksched.rules.releases import Rules
from yksched.scheduler.ordering import APP_POLICIES, NO_POLICY, OwnOrder, QueueKey, app_key, queue_key
from yksched.scheduler.state.acl import Acl
from yksched.scheduler.state.asks import LONG_AGO
from yksched.sharing import Copyable

if TYPE_CHECKING:
    from yksched.scheduler.caches.invalidation import LeafMemo
    from yksched.scheduler.state.apps import App

MIN_PRIORITY: Final = -(2**31)  # It also means that nothing is pending.
MAX_PRIORITY: Final = 2**31 - 1
RECOVERY: Final = "@recovery@"  # The queue for apps that are forced in although no rule places them.

_key_of: Final = attrgetter("key")


class Queue(Copyable):
    """One queue of the tree. Upstream: objects/queue.go."""

    __slots__ = (
        "_app_priorities", "_busy_children", "_changed_kind", "_child_priorities", "_has_only_leaves", "_has_reported",
        "_headroom", "_headroom_version", "_moved_children", "_moved_siblings", "_raw_priority", "_reported_priority",
        "_usage_version", "acls", "app_policy", "apps", "apps_with_placeholders", "backoff_until", "children",
        "configured", "draining", "fair_maximum", "guarantee", "is_leaf", "key", "largest_request", "limits_apps",
        "lineage", "max_apps", "maximum", "memo", "name", "own_order", "parent", "path", "pending_gang_pods",
        "pending_required", "pending_size", "preempting", "priority", "properties", "quota_deadline", "reserving",
        "rules", "running_apps", "smallest_request", "sorts_by_priority", "sorts_by_usage", "spare_pods",
        "starting_apps", "template", "usage", "waiting", "with_guarantee", "with_maximum", "written_properties",
    )  # fmt: skip

    def __init__(self, name: str, parent: Queue | None, rules: Rules, *, is_leaf: bool, configured: bool) -> None:
        self.name = name
        self.parent = parent
        self.rules = rules
        self.own_order: OwnOrder = parent.own_order if parent else NO_POLICY
        self.is_leaf = is_leaf
        self.configured = configured  # False for a dynamic queue, which a placement rule created.
        self.draining = False  # A reload dropped it from the config.
        self.path: str = f"{parent.path}.{name}" if parent else name
        self.lineage: list[Queue] = [self, *parent.lineage] if parent else [self]
        self.children: dict[str, Queue] = {}

        # Its settings.
        self.maximum: Resource | None = None
        self.guarantee: Resource | None = None
        self.max_apps = 0  # 0 means any number.
        self.written_properties: Mapping[str, str] = {}  # As text, with those that it has inherited.
        self.properties = DEFAULT_PROPERTIES
        self.app_policy = APP_POLICIES[DEFAULT_PROPERTIES.sort_policy]
        self.sorts_by_priority = True
        self.sorts_by_usage = self.own_order.app_key is not None  # An app's key changes as its pods start and end.
        self.template: Settings | None = None  # For the dynamic queues below it.
        self.acls: tuple[Acl, ...] = ()
        self.quota_deadline: int | None = None  # When quota preemption enforces its maximum.

        # What `refresh` derives from the settings of its lineage.
        self.fair_maximum: Resource = {}  # For each type, the nearest maximum.
        self.limits_apps = False
        self.with_guarantee: list[Queue] = []
        self.with_maximum: list[Queue] = []

        # Totals for the queue and all below it.
        self.usage: Resource = {}
        self.preempting: Resource = {}  # Of preempted pods that have not ended yet.
        self.pending_size = 0  # The plain sum of all pending amounts.
        self.running_apps = 0
        self.starting_apps: set[str] = set()  # They are not running yet, but they hold a slot.
        self._usage_version = 0  # Kept at root, for the whole tree.
        self._headroom: Resource | None = None
        self._headroom_version = -1

        # The apps of a leaf.
        self.apps: dict[str, App] = {}
        self.waiting: list[App] = []  # Those with pending asks, in order.
        self.reserving: dict[str, App] = {}
        self.apps_with_placeholders: dict[str, App] = {}
        self.pending_required = 0  # Pending asks that have a required node.
        self.pending_gang_pods = 0
        self.backoff_until = LONG_AGO  # The latest among its apps.

        self.priority = MIN_PRIORITY
        self._raw_priority = MIN_PRIORITY
        self._reported_priority = MIN_PRIORITY
        self._app_priorities: dict[int, int] = {}  # How many apps last reported each priority.
        self._child_priorities: dict[int, int] = {}
        self._changed_kind = False  # It has become a leaf or a parent since its raw priority was worked out.
        self._has_reported = False  # Up to root, since the last `refresh`. An unchanged report then changes nothing.

        # The order of siblings. Whatever changes a queue's key adds the queue to its parent's moved children.
        self.key: QueueKey | None = None  # None while nothing is pending.
        self._moved_children: set[Queue] = set()
        self._moved_siblings: set[Queue] = parent._moved_children if parent else set()
        self._busy_children: list[Queue] = []
        self._has_only_leaves = True

        # Only the caches use these.
        self.memo: LeafMemo
        self.largest_request: Resource = {}  # The most of each type that any ask in or below it has wanted.
        self.smallest_request: Resource | None = None  # The least of each type that all of its own asks have wanted.
        self.spare_pods = 0  # This many more pods of the largest request are sure to fit in its own maximum.

    @property
    def is_recovery(self) -> bool:
        return self.path == f"root.{RECOVERY}"

    @property
    def is_hidden(self) -> bool:
        """A walk of the tree no longer reaches its apps, because a queue on its path has changed its kind."""
        return not self.is_leaf or any(queue.is_leaf for queue in self.lineage[1:])

    def subtree(self) -> Iterator[Queue]:
        """This queue and all below it, from the top down, children by name."""
        yield self
        for name in sorted(self.children):
            yield from self.children[name].subtree()

    def add_child(self, name: str, *, is_leaf: bool, configured: bool) -> Queue:
        child = self.children[name] = Queue(name, self, self.rules, is_leaf=is_leaf, configured=configured)
        return child

    def remove_child(self, child: Queue) -> None:
        del self.children[child.name]
        self.busy_children()  # The child has nothing pending, so this takes it out of the order.
        _replace_report(self._child_priorities, child._reported_priority, MIN_PRIORITY)
        self._recount_priority()
        self._report_to_root()

    # Settings. Call `refresh` after changing them.

    def set_kind(self, *, is_leaf: bool) -> None:
        if self.is_leaf != is_leaf:
            self.is_leaf = is_leaf
            self._changed_kind = True

    def set_resources(self, maximum: Resource | None, guarantee: Resource | None) -> None:
        """One with no amount above 0 counts as unset: Quirk.ZERO_MAXIMUM_LIMITS_NOTHING. Upstream: setResources."""
        self.maximum = maximum if maximum and positive(maximum) else None
        self.guarantee = guarantee if guarantee and positive(guarantee) else None

    def set_properties(self, properties: Properties) -> None:
        """The queue's new priority is not reported to its parent: Quirk.RELOAD_REPORTS_NO_PRIORITY."""
        self.properties = properties
        self.app_policy = APP_POLICIES[properties.sort_policy]
        self.sorts_by_priority = properties.sort_priority != "disabled"
        self.sorts_by_usage = self.app_policy.depends_on_usage or self.own_order.app_key is not None
        self._apply_priority_policy()

    def refresh(self) -> None:
        """Derive again all that follows from the settings, for this queue and those below it."""
        self.fair_maximum = {}
        for queue in reversed(self.lineage):
            self.fair_maximum.update(queue.maximum or {})
        self.limits_apps = any(queue.max_apps for queue in self.lineage)
        self.with_guarantee = [queue for queue in self.lineage if queue.guarantee]
        self.with_maximum = [queue for queue in self.lineage if queue.maximum is not None]
        self._headroom_version = -1
        self._has_reported = False
        self._moved_siblings.add(self)
        if self.parent and not self.is_leaf:
            self.parent._has_only_leaves = False
        for child in self.children.values():
            child.refresh()

    # Usage and headroom.

    def charge(self, request: Resource) -> None:
        """Add a pod's request to the usage of this queue and of those above it."""
        for queue in self.lineage:
            usage = queue.usage
            for name, amount in request.items():  # This is `add_to`, written out because every pod comes here.
                usage[name] = usage.get(name, 0) + amount
            queue._moved_siblings.add(queue)
        queue._usage_version += 1

    def refund(self, request: Resource, *, preempted: bool) -> None:
        for queue in self.lineage:
            release_from(queue.usage, request)
            if preempted:
                release_from(queue.preempting, request)
            queue._moved_siblings.add(queue)
        queue._usage_version += 1

    def add_pending(self, size: int) -> None:
        for queue in self.lineage:
            queue.pending_size += size
            queue._moved_siblings.add(queue)

    def ceiling(self) -> Resource | None:
        """The least of the maxima in its lineage. Upstream: Queue.GetMaxResource."""
        return least(queue.maximum for queue in self.lineage)

    def own_headroom(self) -> Resource | None:
        """What is left of its own maximum, whatever the queues above it have left."""
        return None if self.maximum is None else left(self.maximum, self.usage)

    def headroom(self) -> Resource | None:
        """The least that any queue in its lineage has left of its maximum. Upstream: Queue.getHeadRoom.

        The result is kept for the next call, so do not change it.
        """
        if not self.with_maximum:
            return None
        nearest, version = self.with_maximum[0], self.lineage[-1]._usage_version
        if nearest._headroom_version != version:
            nearest._headroom, nearest._headroom_version = nearest._least_left(), version
        return nearest._headroom

    def _least_left(self) -> Resource:
        assert self.maximum is not None
        above = self.parent.headroom() if self.parent else None
        room = above.copy() if above else {}
        usage = self.usage
        for name, amount in self.maximum.items():
            rest = amount - usage[name] if name in usage else amount
            if name not in room or rest < room[name]:
                room[name] = rest
        return room

    @property
    def is_full_of_apps(self) -> bool:
        return 0 < self.max_apps <= self.running_apps + len(self.starting_apps)

    def full_of_apps(self, app_id: str) -> Queue | None:
        """The first queue in its lineage whose maxapplications keeps this app from starting. Upstream: canRunApp."""
        for queue in self.lineage:
            if queue.max_apps and queue.is_full_of_apps and app_id not in queue.starting_apps:
                return queue
        return None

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

    # The order of children and apps.

    def busy_children(self) -> list[Queue]:
        """The children with something pending, in the order of their visits. Upstream: Queue.sortQueues."""
        busy, moved = self._busy_children, self._moved_children
        if len(busy) == 1 == len(moved) and busy[0].pending_size and busy[0] in moved and not self.own_order.queue_key:
            return busy  # Its new key can wait until another child moves. Only a user's key is ever shown.
        for child in moved:
            if child.key is not None:
                del busy[0 if busy[0] is child else bisect_left(busy, child.key, key=_key_of)]
                child.key = None
            if child.pending_size:
                child.key = queue_key(child, self.sorts_by_priority)
                insort(busy, child, key=_key_of)
        moved.clear()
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

    def reposition(self, app: App) -> bool:
        """Keep `waiting` in order after a change to the app. Returns whether the app's key has changed."""
        key = app_key(app) if app.pending else None
        if key == app.key:
            return False
        if app.key is not None:
            del self.waiting[bisect_left(self.waiting, app.key, key=_key_of)]
        app.key = key
        if key is not None:
            insort(self.waiting, app, key=_key_of)
        return True

    def sort_afresh(self) -> None:
        """Throw away the order of its children and apps, and sort from scratch."""
        self._busy_children = []
        for child in self.children.values():
            child.key = None
        self._moved_children.clear()
        self._moved_children.update(self.children.values())
        self.waiting = [app for app in self.apps.values() if app.pending]
        for app in self.waiting:
            app.key = app_key(app)
        self.waiting.sort(key=_key_of)

    # Priorities.

    def report_priority(self, app: App) -> None:
        """Work out the priority of one of its apps again, and pass it up. Upstream: UpdateApplicationPriority."""
        app.priority = app.pending[0].template.priority if app.pending else MIN_PRIORITY
        if not self.is_leaf:  # A queue that has become a parent does not listen to apps.
            return
        if app.reported_priority != app.priority or self._changed_kind:
            _replace_report(self._app_priorities, app.reported_priority, app.priority)
            app.reported_priority = app.priority
            self._recount_priority()
        elif self._has_reported:
            return
        self._report_to_root()
        self._has_reported = True

    def withdraw_priority(self, app: App) -> None:
        """Delete the report of an app that leaves."""
        _replace_report(self._app_priorities, app.reported_priority, MIN_PRIORITY)
        app.priority = app.reported_priority = MIN_PRIORITY
        self._recount_priority()
        self._report_to_root()

    def _report_to_root(self) -> None:
        """Climb all the way, even if nothing has changed here. Only so does an offset from a reload travel up."""
        queue, parent = self, self.parent
        while parent is not None and not parent.is_leaf:
            if queue._reported_priority != queue.priority or parent._changed_kind:
                _replace_report(parent._child_priorities, queue._reported_priority, queue.priority)
                queue._reported_priority = queue.priority
                parent._recount_priority()
            queue, parent = parent, parent.parent

    def _recount_priority(self) -> None:
        reports = self._app_priorities if self.is_leaf else self._child_priorities
        raw_priority = max(reports) if reports else MIN_PRIORITY
        self._changed_kind = False
        if raw_priority != self._raw_priority:
            self._raw_priority = raw_priority
            self._apply_priority_policy()

    def _apply_priority_policy(self) -> None:
        offset = self.properties.priority_offset
        if self._raw_priority == MIN_PRIORITY:
            self.priority = MIN_PRIORITY
        elif self.properties.priority_policy == "fence":
            self.priority = offset
        else:
            self.priority = min(max(self._raw_priority + offset, MIN_PRIORITY), MAX_PRIORITY)
        self._moved_siblings.add(self)


def _replace_report(counts: dict[int, int], old: int, new: int) -> None:
    if old != MIN_PRIORITY:
        counts[old] -= 1
        if counts[old] == 0:
            del counts[old]
    if new != MIN_PRIORITY:
        counts[new] = counts.get(new, 0) + 1
