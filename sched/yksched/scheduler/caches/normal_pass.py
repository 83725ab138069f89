"""The normal pass, with less work. It hands an ask to the plain pass only if something may happen to it.

In a full cluster, most leaves can neither start a pod nor reserve a node. Such a leaf is not visited: its tried counts
are added up, and only its due attempts at preemption are made. Here, `room` is always a leaf's `binding_headroom`.
"""

from yksched.resources import Resource, within
from yksched.scheduler.app_states import count_as_starting
from yksched.scheduler.caches.batches import Batch, allowed_batches, batches_of
from yksched.scheduler.caches.headrooms import binding_headroom, has_slot, user_headroom, watched_headroom
from yksched.scheduler.caches.retries import fail_asks, schedule_of
from yksched.scheduler.caches.tallies import Tally
from yksched.scheduler.cycle import Cycle, Pass
from yksched.scheduler.gates import QUEUE_LIMIT, USER_LIMIT, app_gate, ask_gate
from yksched.scheduler.passes import finish_walk, try_app, try_ask
from yksched.scheduler.preemption.attempts import ATTEMPTS_PER_LEAF
from yksched.scheduler.state.apps import ACCEPTED, RUNNING, App
from yksched.scheduler.state.asks import NEVER
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler


def fast_normal_pass(cycle: Cycle, leaves: list[Queue]) -> bool:
    """Returns whether a leaf ended the cycle."""
    scheduler, observer = cycle.scheduler, cycle.observer
    now, nodes = scheduler.now, scheduler.nodes
    for leaf in leaves:
        memo = leaf.memo
        if now < memo.asleep_until and not observer:
            if nodes.open:
                nodes_tried = None if memo.tally is None else memo.tally.nodes_tried(cycle)
                if nodes_tried is None:
                    cycle.attempts_left = ATTEMPTS_PER_LEAF
                    if _visit_in_batches(cycle, leaf):
                        return True
                    continue
                cycle.nodes_tried += nodes_tried
            cycle.apps_tried += memo.apps_tried
            if memo.asleep_until < cycle.next_attempt:
                cycle.next_attempt = memo.asleep_until
            continue
        cycle.attempts_left = ATTEMPTS_PER_LEAF
        # An observer must be shown each ask, and a back-off counts each ask that misses.
        if observer or leaf.properties.backoff_misses or now < leaf.backoff_until:
            if _visit_ask_by_ask(cycle, leaf):
                return True
        elif leaf.waiting and not _skip_visit(cycle, leaf) and _visit_in_batches(cycle, leaf):
            return True
    return False


def _skip_visit(cycle: Cycle, leaf: Queue) -> bool:
    """Count what a visit would try in vain, and make its attempts. Returns False if the leaf needs a real visit."""
    scheduler, memo = cycle.scheduler, leaf.memo
    if scheduler.nodes.open or leaf.pending_required:  # An ask with a required node can use a node that is not open.
        if memo.tally is None or leaf.waiting[0].memo.allowed is None:
            return False
        nodes_tried = memo.tally.nodes_tried(cycle)
    else:
        nodes_tried = 0 if scheduler.caches.skips_visits else None
    if nodes_tried is None:
        return False
    if not (memo.retries or schedule_of(leaf)).make_due_attempts(cycle):
        return False
    cycle.apps_tried += memo.apps_tried
    cycle.nodes_tried += nodes_tried
    return True


class NormalTally(Tally):
    def _judge(self, scheduler: Scheduler, app: App, room: Resource | None) -> bool:
        if not app.pending:
            return True
        allowed = app.memo.allowed
        if allowed is None:
            if app.memo.batches is None or app.account is None:  # It may start its next pod, or need to be bound.
                return False
            allowed = allowed_batches(scheduler, app)
        for batch in allowed:
            if room and not within(batch.request, room):
                self._add_above_headroom(app, batch)
            elif batch.template.required_node:
                return False
            elif batch.reserves_at <= scheduler.now:
                self._add_walkers(app, batch, reserves=True)
            else:
                self._add_walkers(app, batch)
                self._add_expiry(app, batch.reserves_at)
        return True


def _visit_in_batches(cycle: Cycle, leaf: Queue) -> bool:
    """Try the waiting apps in order, and keep a tally if all fail. Returns whether one ended the cycle."""
    scheduler, room = cycle.scheduler, binding_headroom(leaf)
    for app in leaf.waiting:
        allowed = app.memo.allowed
        if allowed and len(allowed) == 1 and _count_if_quiet(cycle, allowed[0], room):
            continue
        has_ended_cycle = allowed is None and app.memo.batches is None and _start_next_pod(cycle, app, room)
        if not has_ended_cycle:
            if allowed is None:
                allowed = allowed_batches(scheduler, app)
            if allowed:
                has_ended_cycle = _try_batches(cycle, app, allowed, room)
            elif app not in leaf.memo.without_slot:
                cycle.apps_tried += 1
        if has_ended_cycle:
            if app.state is ACCEPTED:
                cycle.changed |= count_as_starting(scheduler, app)
            return True
    tally = leaf.memo.tally
    if scheduler.caches.skips_visits and (tally is None or not tally.holds(room)):
        leaf.memo.tally = NormalTally(leaf, leaf.waiting)
    return False


def _count_if_quiet(cycle: Cycle, batch: Batch, room: Resource | None) -> bool:
    """The commonest app in a full cluster has one batch, which is known to fail and makes no attempt in this cycle.

    Returns whether it is such a one. If so, it has been counted as `_try_batches` would. `tenfold-gpus` gains.
    """
    scheduler, territory = cycle.scheduler, batch.territory
    if batch.attempt_at <= scheduler.now and (cycle.attempts_left or scheduler.rules.every_miss_spends_an_attempt):
        return False
    if batch.template.required_node or (scheduler.marks_pods and not batch.considered):
        return False
    if not room or within(batch.request, room):
        if territory.version != scheduler.nodes.version:
            territory.update()
        if territory.open:
            if batch.shape not in territory.blocked:
                return False
            reserves_at = batch.reserves_at
            if reserves_at != NEVER and (reserves_at > scheduler.now or batch.shape not in territory.diverted):
                return False
        cycle.nodes_tried += batch.count * batch.size_class.open_nodes
    cycle.apps_tried += 1
    if batch.attempt_at < cycle.next_attempt:
        cycle.next_attempt = batch.attempt_at
    return True


def _start_next_pod(cycle: Cycle, app: App, room: Resource | None) -> bool:
    """Start the app's first ask, if a node takes it. Returns whether it did. If not, nothing is counted.

    An app without batches has most often just started a pod. Its next will start too, so batches would not pay.
    """
    scheduler, ask = cycle.scheduler, app.pending[0]
    if not scheduler.nodes.open or ask.template.required_node or ask.template.shape.has_zero:
        return False
    account = app.account or scheduler.ledgers.account(app)
    if app.state is not RUNNING and app_gate(app, account, scheduler.now):
        return False
    user_room = account.headroom(scheduler.ledgers.version) if account.limited else None
    if (room or user_room or app.placeholder_counts) and ask_gate(app, ask.template, user_room, room):
        return False
    index = scheduler.caches.walks.first_to_take(ask)
    if index == len(scheduler.nodes.open):
        return False
    cycle.apps_tried += 1
    return finish_walk(cycle, ask, index)


def _try_batches(cycle: Cycle, app: App, allowed: list[Batch], room: Resource | None) -> bool:
    """Try the app's asks. Returns whether one of them ended the cycle."""
    cycle.apps_tried += 1
    batches = app.memo.batches
    for batch in allowed:
        gate = QUEUE_LIMIT if room and not within(batch.request, room) else None
        if app.memo.batches is not batches:  # One of its own asks has dropped a reservation of this app.
            failing = 0
        else:
            failing = batch.count if gate else _count_without_node(cycle, batch)
            if failing:
                failing = fail_asks(cycle, batch, failing)
            if not gate:
                cycle.nodes_tried += failing * batch.size_class.open_nodes
        if failing < batch.count:
            for index in range(failing, batch.count):
                if try_ask(cycle, batch.asks[index], gate):
                    return True
    return False


def _count_without_node(cycle: Cycle, batch: Batch) -> int:
    """How many of the batch's first asks are certain to find no node, and to reserve none."""
    if batch.template.required_node:
        return 0
    if not batch.size_class.open_nodes:
        return batch.count
    scheduler, territory, shape = cycle.scheduler, batch.territory, batch.shape
    walks = scheduler.caches.walks
    if not walks.is_on:
        return 0
    territory.update()
    if not territory.open:
        return batch.count
    if shape not in territory.blocked and not territory.blocks(shape):
        return 0
    if scheduler.now < batch.reserves_at:
        if batch.reserves_at < cycle.wake:
            cycle.wake = batch.reserves_at
    elif shape not in territory.diverted and walks.slacks.may_reserve(shape, territory, scheduler.own_order):
        return batch.reserved_count  # The first ask without a reservation would reserve a node.
    return batch.count


def _visit_ask_by_ask(cycle: Cycle, leaf: Queue) -> bool:
    """Visit the leaf as the plain pass does, but skip the apps that their users' limits are known to refuse."""
    scheduler, room = cycle.scheduler, leaf.headroom()
    remembers = scheduler.shortcuts.remember_refusals and scheduler.shortcuts.cache_user_limits
    if cycle.observer:
        cycle.observer.leaf_visited(Pass.NORMAL, leaf)
    for app in leaf.waiting:
        if app.memo.is_refused:
            _show_refusal(cycle, app)
            continue
        apps_tried = cycle.apps_tried
        if try_app(cycle, app, room):
            return True
        if remembers and cycle.apps_tried > apps_tried and user_headroom(scheduler, app):
            app.memo.is_refused = _is_refused(scheduler, app)
    return False


def _is_refused(scheduler: Scheduler, app: App) -> bool:
    """The limit of the app's user or group refuses all of its asks. `user-limit-remembered` gains by caching that."""
    account = scheduler.ledgers.account(app)
    user_room = watched_headroom(scheduler, app, account)
    gates = {ask_gate(app, batch.template, user_room, None) for batch in batches_of(scheduler, app)}
    return gates == {USER_LIMIT} and has_slot(scheduler, app, account)


def _show_refusal(cycle: Cycle, app: App) -> None:
    """Count the app as tried, and show an observer what a real try would have shown."""
    cycle.apps_tried += 1
    if cycle.observer:
        cycle.observer.app_visited(app, None)
        for ask in app.pending:
            cycle.observer.ask_visited(ask, USER_LIMIT)
