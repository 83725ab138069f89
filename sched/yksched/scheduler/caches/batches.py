"""A batch is a row of like asks of one app. They pass the same gates and find the same nodes.

So the quick passes judge a batch once, and not each of its asks. An app's memo keeps its batches until the app changes.
"""

from __future__ import annotations

from itertools import groupby
from operator import attrgetter

from attrs import define

from yksched.resources import Resource, fits
from yksched.scheduler.passes import RESERVE_AFTER, times_out_at
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import LONG_AGO, NEVER, Ask, PodTemplate, Shape
from yksched.scheduler.state.nodes import SizeClass
from yksched.scheduler.state.scheduler import Scheduler

_template_of = attrgetter("template")


@define(eq=False, repr=False, weakref_slot=False)
class Batch:
    """Pending asks of one template that stand next to each other in their app's list."""

    template: PodTemplate
    shape: Shape
    request: Resource
    asks: list[Ask]
    count: int
    size_class: SizeClass  # The nodes that are large enough for it.
    is_unusual: bool  # Its asks must be tried one by one.
    reserved_count: int = 0  # How many asks come before the first that has no reservation.
    reserves_at: int = NEVER  # When that one is old enough to reserve a node.
    attempt_at: int = LONG_AGO  # None of its asks is due to try preemption before this.
    # A version, which failing_attempts.py works out. While it holds, the asks without a reservation find no victims.
    hopeless_at: int = -1
    considered: bool = False  # All of its asks are considered already.

    def skip_reserved_asks(self) -> None:
        """Bring `reserved_count` and `reserves_at` up to date, after asks have made reservations."""
        while self.reserved_count < self.count:
            ask = self.asks[self.reserved_count]
            if not ask.reserved:
                self.reserves_at = ask.created + RESERVE_AFTER  # Those after it are no older.
                return
            self.reserved_count += 1
        self.reserves_at = NEVER


@define(eq=False, repr=False, weakref_slot=False)
class ReservedBatch:
    """Asks of one template that stand next to each other among their app's reservations."""

    shape: Shape
    request: Resource
    asks: list[Ask]
    count: int
    size_class: SizeClass
    may_start: bool  # One of them can start on its own node, or they are unusual. With headroom, each must be tried.
    times_out_at: int  # When the first of the reservations is dropped, if they have no headroom then.


def batches_of(scheduler: Scheduler, app: App) -> list[Batch]:
    """The app's pending asks as batches, in their order."""
    if app.memo.batches is None:
        rows = groupby(app.pending, _template_of)
        app.memo.batches = [_batch(scheduler, template, list(asks)) for template, asks in rows]
    return app.memo.batches


def reserved_batches_of(scheduler: Scheduler, app: App) -> list[ReservedBatch]:
    """The app's asks that have a reservation, as batches."""
    if app.memo.reserved_batches is None:
        rows = groupby(app.reservations, _template_of)
        app.memo.reserved_batches = [_reserved_batch(scheduler, template, list(asks)) for template, asks in rows]
    return app.memo.reserved_batches


def _batch(scheduler: Scheduler, template: PodTemplate, asks: list[Ask]) -> Batch:
    shape = template.shape
    size_class = scheduler.nodes.sizes.class_of(shape)
    batch = Batch(template, shape, shape.request, asks, len(asks), size_class, template.is_unusual)
    batch.skip_reserved_asks()
    return batch


def _reserved_batch(scheduler: Scheduler, template: PodTemplate, asks: list[Ask]) -> ReservedBatch:
    shape, nodes = template.shape, scheduler.nodes
    may_start, oldest = template.is_unusual, asks[0]
    for ask in asks:
        node = nodes.by_name[ask.reserved or ""]
        if fits(shape.request, node.free) and not node.veto(ask):
            may_start = True
        if ask.reserved_at < oldest.reserved_at:
            oldest = ask
    size_class = nodes.sizes.class_of(shape)
    return ReservedBatch(shape, shape.request, asks, len(asks), size_class, may_start, times_out_at(oldest))
