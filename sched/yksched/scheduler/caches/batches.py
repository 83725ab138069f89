"""An app's asks in batches. Identical asks pass the same gates and find the same nodes, so a batch is judged once.

The batches of pending asks are cached until the app changes, and those of reservations are kept up to date.
`full-backlog` gains.
"""

from __future__ import annotations

from itertools import groupby, islice
from operator import attrgetter
from typing import Final

from yksched.scheduler.caches.headrooms import has_slot, watched_headroom
from yksched.scheduler.caches.territories import Territory
from yksched.scheduler.caches.walks import WalkCache
from yksched.scheduler.gates import ask_gate
from yksched.scheduler.passes import RESERVE_AFTER
from yksched.scheduler.predicates import node_veto
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import LONG_AGO, NEVER, Ask, PodTemplate, Shape
from yksched.scheduler.state.nodes import Node
from yksched.scheduler.state.scheduler import Scheduler

_template_of: Final = attrgetter("template")
_reserved_at: Final = attrgetter("reserved_at")

_FEW_ASKS: Final = 100  # So many are cheaper to put in batches afresh.


class Batch:
    """Pending asks of one template that stand next to each other in their app's list."""

    __slots__ = (
        "asks", "attempt_at", "considered", "count", "hopeless_at", "hopeless_until", "request", "reserved_count",
        "reserves_at", "run", "shape", "size_class", "template", "territory",
    )  # fmt: skip

    def __init__(self, asks: list[Ask], walks: WalkCache, run: Run | None = None) -> None:
        self.template = template = asks[0].template
        self.shape = template.shape
        self.request = template.shape.request
        self.asks = asks
        self.run = run
        self.count = len(asks)
        self.territory = walks.territory_for(asks[0])
        self.size_class = self.territory.size_class
        self.reserved_count = 0  # How many asks come before the first that has no reservation.
        self.reserves_at = NEVER  # When that one is old enough to reserve a node.
        self.attempt_at = LONG_AGO  # None of its asks is due to try preemption before this.
        self.hopeless_at = -1  # At this version of the cluster, its asks without a reservation find no victims,
        self.hopeless_until = LONG_AGO  # until this time.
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


class Run:
    """The asks of one batch of a large app."""

    __slots__ = ("asks", "resting", "rests_until")

    def __init__(self, asks: list[Ask]) -> None:
        self.asks = asks
        self.resting = 0  # So many of the first asks are not due to try preemption before `rests_until`.
        self.rests_until = LONG_AGO


class Runs:
    """They outlast a large app's batches while asks come at the end and go at the front.

    A Spark job with tens of thousands of pending executors gains.
    """

    __slots__ = ("_gone", "_runs")

    def __init__(self, runs: list[Run]) -> None:
        self._runs = runs
        self._gone = 0  # So many asks at the front of the first run are no longer pending.

    def current(self) -> list[Run]:
        first = self._runs[0]
        del first.asks[: self._gone]
        first.resting = max(0, first.resting - self._gone)
        self._gone = 0
        return self._runs

    def follow(self, ask: Ask, change: int) -> bool:
        """The ask has gone, or `change` asks of its template have come. Returns whether the runs are still of use."""
        runs, pending = self._runs, ask.app.pending
        if change < 0:
            if runs[0].asks[self._gone] is not ask:
                return False
            self._gone += 1
            if self._gone == len(runs[0].asks):
                del runs[0]
                self._gone = 0
            return bool(runs)
        last = runs[-1].asks[-1]
        if pending[-change - 1] is not last:
            return False
        if last.template is not ask.template:
            runs.append(Run([]))
        runs[-1].asks.extend(list(islice(reversed(pending), change))[::-1])
        return True


def batches_of(scheduler: Scheduler, app: App) -> list[Batch]:
    memo, walks = app.memo, scheduler.caches.walks
    if memo.batches is None:
        if memo.runs is None and len(app.pending) > _FEW_ASKS:
            memo.runs = Runs([Run(asks) for asks in _by_template(app)])
        if memo.runs is None:
            memo.batches = [Batch(asks, walks) for asks in _by_template(app)]
        else:
            memo.batches = [Batch(run.asks, walks, run) for run in memo.runs.current()]
    return memo.batches


def _by_template(app: App) -> list[list[Ask]]:
    return [list(asks) for _, asks in groupby(app.pending, _template_of)]


def allowed_batches(scheduler: Scheduler, app: App) -> list[Batch]:
    """The app's batches that no gate stops, unless it is their leaf's headroom. This binds the app, as a visit does.

    They are cached until the app changes, or a limit that they depend on. `tenants` gains.
    """
    account = app.account or scheduler.ledgers.account(app)
    if has_slot(scheduler, app, account):
        allowed = batches_of(scheduler, app)
        user_room = watched_headroom(scheduler, app, account) if account.limited else None
        if user_room or app.placeholder_counts:
            allowed = [batch for batch in allowed if not ask_gate(app, batch.template, user_room, None)]
        app.queue.memo.without_slot.discard(app)
    else:
        allowed = []
        app.queue.memo.without_slot.add(app)
    if scheduler.caches.skips_visits:
        app.memo.allowed = allowed
    return allowed


class ReservedBatch:
    """An app's asks of one template that have a reservation, the oldest reservation first."""

    __slots__ = ("asks", "may_start", "request", "shape", "size_class", "territory")

    def __init__(self, shape: Shape, territory: Territory) -> None:
        self.shape = shape
        self.request = shape.request
        self.territory = territory
        self.size_class = self.territory.size_class
        self.asks: list[Ask] = []
        self.may_start: set[Ask] = set()  # These must really be tried while they have headroom.

    def check_own_node(self, ask: Ask, node: Node) -> bool:
        """Bring `may_start` up to date for this ask. Returns whether that has changed it."""
        may_start = bool(ask.template.required_node) or not node_veto(node, ask)
        if may_start == (ask in self.may_start):
            return False
        self.may_start ^= {ask}
        return True


ReservedBatches = dict[PodTemplate, ReservedBatch]


def reserved_batches_of(scheduler: Scheduler, app: App) -> ReservedBatches:
    if app.memo.reserved_batches is None:
        app.memo.reserved_batches = {}
        for ask in sorted(app.reservations, key=_reserved_at):
            add_reservation(app.memo.reserved_batches, ask, scheduler.caches.walks)
    return app.memo.reserved_batches


def add_reservation(batches: ReservedBatches, ask: Ask, walks: WalkCache) -> None:
    assert ask.reserved is not None
    batch = batches.get(ask.template)
    if batch is None:
        batch = batches[ask.template] = ReservedBatch(ask.template.shape, walks.territory_for(ask))
    batch.asks.append(ask)
    batch.check_own_node(ask, walks.nodes.by_name[ask.reserved])


def remove_reservation(batches: ReservedBatches, ask: Ask) -> None:
    batch = batches[ask.template]
    batch.asks.remove(ask)
    batch.may_start.discard(ask)
    if not batch.asks:
        del batches[ask.template]
