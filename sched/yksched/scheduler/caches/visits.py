"""What the fast passes remember of a visit to a leaf: its asks in batches, and why all of them failed.

A batch is a row of identical asks of one app. They pass the same gates and find the same nodes, so the batch is judged
once. An app's batches are cached until the app changes. `full-backlog` gains, from batches and from failed visits.
"""

from __future__ import annotations

from functools import reduce
from itertools import groupby
from operator import attrgetter
from typing import Final

from yksched.resources import Resource, common_part, fits, raise_to, within
from yksched.scheduler.caches.headrooms import limits_version
from yksched.scheduler.passes import RESERVE_AFTER, times_out_at
from yksched.scheduler.predicates import node_veto
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import LONG_AGO, NEVER, Ask, PodTemplate, Shape
from yksched.scheduler.state.nodes import NodeCollection, SizeClass
from yksched.scheduler.state.scheduler import Scheduler

_template_of: Final = attrgetter("template")


class Batch:
    """Pending asks of one template that stand next to each other in their app's list."""

    __slots__ = (
        "asks", "attempt_at", "considered", "count", "hopeless_at", "request", "reserved_count", "reserves_at", "shape",
        "size_class", "template",
    )  # fmt: skip

    def __init__(self, template: PodTemplate, asks: list[Ask], nodes: NodeCollection) -> None:
        self.template = template
        self.shape = template.shape
        self.request = template.shape.request
        self.asks = asks
        self.count = len(asks)
        self.size_class = nodes.sizes.class_of(template.shape)
        self.reserved_count = 0  # How many asks come before the first that has no reservation.
        self.reserves_at = NEVER  # When that one is old enough to reserve a node.
        self.attempt_at = LONG_AGO  # None of its asks is due to try preemption before this.
        self.hopeless_at = -1  # At this version of the cluster, its asks without a reservation find no victims.
        self.considered = False  # All of its asks are.
        self.skip_reserved_asks()

    def skip_reserved_asks(self) -> None:
        """Bring `reserved_count` and `reserves_at` up to date, after asks have made reservations."""
        while self.reserved_count < self.count:
            ask = self.asks[self.reserved_count]
            if not ask.reserved:
                self.reserves_at = ask.created + RESERVE_AFTER  # Those after it are no older.
                return
            self.reserved_count += 1
        self.reserves_at = NEVER


class ReservedBatch:
    """Asks of one template that stand next to each other among their app's reservations."""

    __slots__ = ("asks", "count", "may_start", "request", "shape", "size_class", "times_out_at")

    def __init__(self, template: PodTemplate, asks: list[Ask], nodes: NodeCollection) -> None:
        self.shape = template.shape
        self.request = template.shape.request
        self.asks = asks
        self.count = len(asks)
        self.size_class = nodes.sizes.class_of(template.shape)
        self.may_start = template.unbatchable  # If so, each ask must really be tried while it has headroom.
        oldest = asks[0]
        for ask in asks:
            node = nodes.by_name[ask.reserved or ""]
            if fits(self.request, node.free) and not node_veto(node, ask):
                self.may_start = True
            if ask.reserved_at < oldest.reserved_at:
                oldest = ask
        self.times_out_at = times_out_at(oldest)


def batches_of(scheduler: Scheduler, app: App) -> list[Batch]:
    if app.memo.batches is None:
        rows = groupby(app.pending, _template_of)
        app.memo.batches = [Batch(template, list(asks), scheduler.nodes) for template, asks in rows]
    return app.memo.batches


def reserved_batches_of(scheduler: Scheduler, app: App) -> list[ReservedBatch]:
    if app.memo.reserved_batches is None:
        rows = groupby(app.reservations, _template_of)
        app.memo.reserved_batches = [ReservedBatch(template, list(asks), scheduler.nodes) for template, asks in rows]
    return app.memo.reserved_batches


class FailedVisit:
    """Why a pass could neither start a pod nor reserve a node in a leaf. The pass fills it in as it goes.

    While these reasons hold, another visit would fail in the same way, so only its tried counts are added up.
    A change to one of the leaf's apps drops it, and `nodes_tried` tests all that depends on anything else.
    """

    __slots__ = (
        "_limits_version", "_summary", "above_headroom", "apps_tried", "blocked", "depends_on_limits", "is_complete",
        "last_nodes_tried", "nodes_version", "too_large", "until",
    )  # fmt: skip

    def __init__(self, depends_on_limits: bool) -> None:
        self.apps_tried = 0
        self.blocked: list[Batch | ReservedBatch] = []  # They had headroom, and every open node refused them.
        self.too_large: list[Batch] = []  # They had headroom, and no open node was large enough to be tried.
        self.above_headroom: list[Resource] = []
        self.until = NEVER  # Then an ask may reserve, or a reservation times out.
        self.is_complete = True  # It is not if an ask failed in the plain pass, which gives no reason.

        self.depends_on_limits = depends_on_limits  # On users, groups or the number of apps.
        self._limits_version = 0
        self.nodes_version: int | None = None  # Set if an ask is old enough to reserve a node, and could not.

        self.last_nodes_tried: int | None = None  # What the normal pass counted when it last skipped this visit.
        self._summary: _Summary | None = None  # Most are dropped unused, so this is made at the first use.

    def if_reliable(self, scheduler: Scheduler) -> FailedVisit | None:
        """At the end of the visit: itself, unless a decision may have outdated the reasons that it has noted."""
        if not self.is_complete or scheduler.decisions or not scheduler.shortcuts.skips_visits:
            return None
        self._limits_version = limits_version(scheduler)
        return self

    def nodes_tried(self, scheduler: Scheduler, room: Resource | None, blocked: set[Shape]) -> int | None:
        """How many nodes another visit would try, with this binding headroom. None if it might not fail."""
        summary = self._summary
        if summary is None:
            summary = self._summary = _Summary(self)
        if not summary.shapes <= blocked or (room and not within(summary.largest(), room)):
            return None
        if summary.has_rare_reasons and not self._rare_reasons_hold(scheduler, room, summary):
            return None
        tried = 0
        for size_class, count in summary.walks:
            tried += size_class.open_nodes * count
        return tried

    def _rare_reasons_hold(self, scheduler: Scheduler, room: Resource | None, summary: _Summary) -> bool:
        """Those are a delay, a limit, no node to reserve, no open node that is large enough, and no headroom."""
        if scheduler.now >= self.until:
            return False
        if self.depends_on_limits and self._limits_version != limits_version(scheduler):
            return False
        if self.nodes_version is not None and self.nodes_version != scheduler.nodes.version:
            return False
        for size_class in summary.closed_classes:
            if size_class.open_nodes:
                return False
        if self.above_headroom and within(summary.smallest_above_headroom, room):
            return not any(within(request, room) for request in self.above_headroom)
        return True


class _Summary:
    """The lists of a failed visit, reduced to what can be tested at once."""

    def __init__(self, visit: FailedVisit) -> None:
        self.shapes = {batch.shape for batch in visit.blocked}
        self.closed_classes = {batch.size_class for batch in visit.too_large}
        self.smallest_above_headroom: Resource = reduce(common_part, visit.above_headroom or [{}])
        self._with_headroom = visit.blocked + visit.too_large
        self._largest: Resource | None = None
        walks: dict[SizeClass, int] = {}  # How many asks walk the open nodes of each class.
        for batch in visit.blocked:
            walks[batch.size_class] = walks.get(batch.size_class, 0) + batch.count
        self.walks = list(walks.items())
        has_versions = visit.depends_on_limits or visit.nodes_version is not None
        self.has_rare_reasons = bool(has_versions or visit.until != NEVER or visit.too_large or visit.above_headroom)

    def largest(self) -> Resource:
        """The most of each type among the requests that had headroom. If this is within a headroom, they all are."""
        if self._largest is None:
            self._largest = {}
            for batch in self._with_headroom:
                raise_to(self._largest, batch.request)
        return self._largest
