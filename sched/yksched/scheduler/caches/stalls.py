"""A stall is the memory of a pass that visited a whole leaf, and could neither start a pod nor reserve a node.

It notes what each failure depended on. While all of that still holds, another visit would fail in the same way.
So the visit can be left out, and its tried counts added up instead.
batched_visit.py makes the stalls of the normal pass, and quick_reserved.py those of the reserved pass.
The leaf's memo keeps them, and memos.py throws a stall away when an app changes in a way that matters to it.
"""

from __future__ import annotations

from functools import reduce

from yksched.resources import Resource, common_part, raise_to, within
from yksched.scheduler.caches.batches import Batch, ReservedBatch
from yksched.scheduler.state.asks import NEVER, Shape
from yksched.scheduler.state.nodes import SizeClass
from yksched.scheduler.state.scheduler import Scheduler


class Stall:
    """What one visit of a leaf found. The pass fills it in as it goes."""

    def __init__(self, depends_on_limits: bool = False) -> None:
        self.apps_tried = 0
        self.refused: list[Batch | ReservedBatch] = []  # They had headroom, and every open node refused them.
        self.nodeless: list[Batch] = []  # They had headroom, and no open node was large enough to be tried.
        self.gated: list[Resource] = []  # These requests were above the leaf's headroom.
        self.until = NEVER  # Then an ask may reserve, or a reservation times out.
        self.is_whole = True  # It is not if an ask was tried one by one. Such a stall is not kept.

        # Failures that depend on more. Each holds only while a version stays the same.
        self.depends_on_limits = depends_on_limits  # Limits on users, groups or the number of apps.
        self.limits_version = 0
        self.nodes_version: int | None = None  # Set if an ask is old enough to reserve a node, and could not.

        self.last_nodes_tried: int | None = None  # What the normal pass counted when it last used this stall.
        self._summary: _Summary | None = None  # Most stalls are thrown away unused, so this is made at the first use.

    def keep(self, scheduler: Scheduler) -> Stall | None:
        """At the end of the visit: the stall itself, for the leaf's memo. None if it cannot be relied on."""
        # If there is a new decision, something has changed, and the failures that were noted may no longer hold.
        if not self.is_whole or scheduler.decisions or not scheduler.shortcuts.keeps_stalls:
            return None
        self.limits_version = limits_version(scheduler)
        return self

    def nodes_tried(self, scheduler: Scheduler, room: Resource | None, refused: set[Shape]) -> int | None:
        """How many nodes another visit would try. None if the stall no longer holds.

        `room` is the leaf's headroom now, or None if that can stop no ask.
        `refused` are the shapes that all open nodes are known to refuse.
        """
        summary = self._summary
        if summary is None:
            summary = self._summary = _Summary(self)
        if not summary.shapes <= refused or (room and not within(summary.largest(), room)):
            return None
        if summary.has_conditions and not self._conditions_hold(scheduler, room, summary):
            return None
        tried = 0
        for size_class, count in summary.walks:
            tried += size_class.open_nodes * count
        return tried

    def _conditions_hold(self, scheduler: Scheduler, room: Resource | None, summary: _Summary) -> bool:
        """Whether the rarer causes of failure still hold: a delay, a limit, no open node, or no headroom."""
        if scheduler.now >= self.until:
            return False
        if self.depends_on_limits and self.limits_version != limits_version(scheduler):
            return False
        if self.nodes_version is not None and self.nodes_version != scheduler.nodes.version:
            return False
        for size_class in summary.closed_classes:
            if size_class.open_nodes:
                return False
        if self.gated and within(summary.smallest_gated, room):
            return not any(within(request, room) for request in self.gated)
        return True


class _Summary:
    """A stall's lists, reduced to what can be tested at once."""

    def __init__(self, stall: Stall) -> None:
        self.shapes = {batch.shape for batch in stall.refused}  # Every open node must still refuse these.
        self.closed_classes = {batch.size_class for batch in stall.nodeless}  # These must still have no open node.
        self._with_headroom = stall.refused + stall.nodeless
        self._largest: Resource | None = None
        self.smallest_gated = _smallest(stall.gated)
        walks: dict[SizeClass, int] = {}  # How many asks walk the open nodes of each class.
        for batch in stall.refused:
            walks[batch.size_class] = walks.get(batch.size_class, 0) + batch.count
        self.walks = list(walks.items())
        has_versions = stall.depends_on_limits or stall.nodes_version is not None
        self.has_conditions = bool(has_versions or stall.until != NEVER or stall.nodeless or stall.gated)

    def largest(self) -> Resource:
        """The most of each type among the requests that had headroom. If this is within a headroom, they all are."""
        if self._largest is None:
            self._largest = {}
            for batch in self._with_headroom:
                raise_to(self._largest, batch.request)
        return self._largest


def limits_version(scheduler: Scheduler) -> int:
    """It goes up whenever a limit on users, groups or the number of apps could judge otherwise."""
    return scheduler.ledgers.version + scheduler.app_counts_version


def _smallest(requests: list[Resource]) -> Resource:
    """The least of each type among the requests. If this is not within a headroom, none of the requests is."""
    if not requests:
        return {}
    return reduce(common_part, requests)
