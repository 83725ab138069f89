"""The normal pass, with less work. It hands an ask to the plain pass only if something may happen to it.

In a full cluster, most leaves can neither start a pod nor reserve a node. Such a leaf is not visited: its tried counts
are added up, and only its due attempts at preemption are made. Here, `room` is always a leaf's `binding_headroom`.
"""

from yksched.resources import Resource
from yksched.scheduler.app_states import count_as_starting
from yksched.scheduler.caches.headrooms import binding_headroom, remember_refusal, user_headroom
from yksched.scheduler.caches.retries import fail_asks, schedule_of
from yksched.scheduler.caches.visits import Batch, FailedVisit, batches_of
from yksched.scheduler.cycle import Cycle, Pass
from yksched.scheduler.gates import PLACEHOLDER, QUEUE_LIMIT, USER_LIMIT, app_gate, ask_gate
from yksched.scheduler.passes import finish_walk, try_app, try_ask
from yksched.scheduler.predicates import predicate_veto
from yksched.scheduler.preemption.attempts import ATTEMPTS_PER_LEAF
from yksched.scheduler.state.apps import ACCEPTED, RUNNING, App
from yksched.scheduler.state.asks import Shape
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler


def fast_normal_pass(cycle: Cycle, leaves: list[Queue]) -> bool:
    """Returns whether a leaf ended the cycle."""
    scheduler, observer = cycle.scheduler, cycle.observer
    now, nodes = scheduler.now, scheduler.nodes
    for leaf in leaves:
        memo = leaf.memo
        if now < memo.asleep_until and not nodes.open and not observer:
            cycle.apps_tried += len(leaf.waiting)
            if memo.asleep_until < cycle.next_attempt:
                cycle.next_attempt = memo.asleep_until
            continue
        cycle.attempts_left = ATTEMPTS_PER_LEAF
        # An observer must be shown each ask, and a back-off counts each ask that misses.
        if observer or leaf.properties.backoff_misses or now < leaf.backoff_until:
            if _visit_ask_by_ask(cycle, leaf):
                return True
            continue
        if not leaf.waiting:
            continue
        if not nodes.open and _only_needs_nodes(scheduler, leaf):
            if _skip_without_open_nodes(cycle, leaf):
                continue
        elif memo.failed_visit and _repeat_failed_visit(cycle, leaf, memo.failed_visit):
            continue
        if _visit_in_batches(cycle, leaf):
            return True
    return False


def _only_needs_nodes(scheduler: Scheduler, leaf: Queue) -> bool:
    """Whether a visit without open nodes would try every waiting app, and start nothing."""
    if not scheduler.shortcuts.skips_visits:
        return False
    if leaf.limits_apps or scheduler.ledgers.limits_apps:  # An app without a slot would not count as tried.
        return False
    return not leaf.pending_required  # An ask with a required node can use a node that is not open.


def _skip_without_open_nodes(cycle: Cycle, leaf: Queue) -> bool:
    """Every app is tried, and no node is. Returns False if the leaf needs a real visit."""
    schedule = leaf.memo.retries or schedule_of(leaf)
    if not schedule.make_due_attempts(cycle):
        return False
    leaf.memo.asleep_until = schedule.asleep_until()
    cycle.apps_tried += len(leaf.waiting)
    return True


def _repeat_failed_visit(cycle: Cycle, leaf: Queue, visit: FailedVisit) -> bool:
    """Count what the last visit did. Returns False if the leaf needs a real visit."""
    scheduler, nodes_tried = cycle.scheduler, visit.last_nodes_tried
    # Even in a repeated cycle, an earlier leaf's attempt may just have dropped a reservation, and so opened a node.
    if nodes_tried is None or not cycle.is_repeat or scheduler.decisions:
        blocked = scheduler.caches.walks.blocked.now()
        nodes_tried = visit.last_nodes_tried = visit.nodes_tried(scheduler, binding_headroom(leaf), blocked)
    if nodes_tried is None or not (leaf.memo.retries or schedule_of(leaf)).make_due_attempts(cycle):
        return False
    cycle.reached(visit.until)
    cycle.apps_tried += visit.apps_tried
    cycle.nodes_tried += nodes_tried
    return True


def _visit_in_batches(cycle: Cycle, leaf: Queue) -> bool:
    """Try the waiting apps in order, and remember the visit if all fail. Returns whether one ended the cycle."""
    scheduler, first_app = cycle.scheduler, leaf.waiting[0]
    # The loop would do this too, but here it saves the set-up.
    if first_app.memo.batches is None and first_app.state is RUNNING and _start_next_pod(cycle, first_app):
        return True
    ledgers, room = scheduler.ledgers, binding_headroom(leaf)
    counts_apps = leaf.limits_apps or ledgers.limits_apps
    visit = FailedVisit(counts_apps)
    leaf.memo.failed_visit = None
    apps_tried_before = cycle.apps_tried
    blocked = scheduler.caches.walks.blocked.now()
    # No headroom binds, no ask needs to be considered, and an ask that is not due spends no attempt.
    may_be_quiet = room is None and not scheduler.marks_pods and not scheduler.rules.every_miss_spends_an_attempt
    for app in leaf.waiting:
        if app.memo.refused_at == ledgers.relaxed_version:
            cycle.apps_tried += 1
            visit.depends_on_limits = True
            continue
        account = app.account or ledgers.account(app)
        if counts_apps and app_gate(app, account, scheduler.now):
            continue
        user_room = None
        if account.limited:
            user_room = account.headroom(ledgers.version)
            visit.depends_on_limits = True
        elif may_be_quiet and _count_quiet_app(cycle, app, blocked, visit):
            continue
        has_started_pod = app.memo.batches is None and _start_next_pod(cycle, app)
        if has_started_pod or _try_batches(cycle, app, user_room, room, visit):
            if app.state is ACCEPTED:
                cycle.changed |= count_as_starting(scheduler, app)
            return True
        blocked = scheduler.caches.walks.blocked.now()
    visit.apps_tried = cycle.apps_tried - apps_tried_before
    cycle.reached(visit.until)
    leaf.memo.failed_visit = visit.if_reliable(scheduler)
    return False


def _count_quiet_app(cycle: Cycle, app: App, blocked: set[Shape], visit: FailedVisit) -> bool:
    """The commonest app in a full cluster has one batch, which all nodes refuse and which has nothing due.

    Returns whether the app is of that kind. If so, it has been counted as `_try_batches` would. `full-gangs` gains.
    """
    batches, now = app.memo.batches, cycle.scheduler.now
    if batches is None or len(batches) > 1 or app.pending_gang_pods:
        return False
    batch = batches[0]
    may_find_node = batch.shape not in blocked or batch.template.unbatchable
    if may_find_node or batch.reserves_at <= now or batch.attempt_at <= now:
        return False
    cycle.apps_tried += 1
    cycle.nodes_tried += batch.count * batch.size_class.open_nodes
    if batch.attempt_at < cycle.next_attempt:
        cycle.next_attempt = batch.attempt_at
    if batch.reserves_at < visit.until:
        visit.until = batch.reserves_at
    visit.blocked.append(batch)
    return True


def _start_next_pod(cycle: Cycle, app: App) -> bool:
    """Start the app's first ask, if a node takes it. Returns whether it did. If not, nothing is counted.

    An app without batches has most often just started a pod. Its next will start too, so batches would not pay.
    """
    scheduler, ask = cycle.scheduler, app.pending[0]
    if not scheduler.nodes.open or ask.template.unbatchable:
        return False
    if ask_gate(app, ask.template, user_headroom(scheduler, app), binding_headroom(app.queue)):
        return False
    index = scheduler.caches.walks.first_to_take(ask)
    if index == len(scheduler.nodes.open):
        return False
    cycle.apps_tried += 1
    return finish_walk(cycle, ask, index)


def _try_batches(cycle: Cycle, app: App, user_room: Resource | None, room: Resource | None, visit: FailedVisit) -> bool:
    """Try the app's asks, and note in the visit why they fail. Returns whether one of them ended the cycle."""
    scheduler = cycle.scheduler
    cycle.apps_tried += 1
    batches = app.memo.batches or batches_of(scheduler, app)
    all_refused = True  # By the limit of the user or the group.
    for batch in batches:
        gate = ask_gate(app, batch.template, user_room, room) if room or user_room or app.pending_gang_pods else None
        if gate is USER_LIMIT:
            continue
        all_refused = False
        if gate is PLACEHOLDER:
            continue
        if app.memo.batches is not batches:  # One of its own asks has dropped a reservation of this app.
            failing = 0
        elif gate is QUEUE_LIMIT:
            visit.above_headroom.append(batch.request)
            failing = fail_asks(cycle, batch, batch.count)
        else:
            failing = fail_asks(cycle, batch, _count_without_node(scheduler, batch, visit))
            cycle.nodes_tried += failing * batch.size_class.open_nodes
        if failing < batch.count:
            visit.is_complete = False
            cycle.reached(visit.until)  # An ask can end the cycle and change nothing, which leaves the cycle idle.
            if any(try_ask(cycle, ask, gate) for ask in batch.asks[failing:]):
                return True
    if all_refused:
        remember_refusal(scheduler, app)
    return False


def _count_without_node(scheduler: Scheduler, batch: Batch, visit: FailedVisit) -> int:
    """How many of the batch's first asks are certain to find no node, and to reserve none. If all are, note why."""
    if batch.template.unbatchable:
        return 0
    if not batch.size_class.open_nodes:
        visit.too_large.append(batch)
        return batch.count
    walks = scheduler.caches.walks
    if batch.shape not in walks.blocked.now() and not walks.all_refuse(batch.asks[0]):
        return 0
    if scheduler.now < batch.reserves_at:
        if batch.reserves_at < visit.until:
            visit.until = batch.reserves_at
    else:
        if _may_reserve(scheduler, batch):
            return batch.reserved_count  # The first ask without a reservation would reserve a node.
        visit.nodes_version = scheduler.nodes.version
    visit.blocked.append(batch)
    return batch.count


def _may_reserve(scheduler: Scheduler, batch: Batch) -> bool:
    walks = scheduler.caches.walks
    if scheduler.own_order.node_score:  # It may pick another node for each ask.
        return any(not predicate_veto(node, batch.template) for node in walks.nodes_to_reserve(batch.shape))
    node = walks.node_to_reserve(batch.shape)
    return node is not None and not predicate_veto(node, batch.template)


def _visit_ask_by_ask(cycle: Cycle, leaf: Queue) -> bool:
    """Visit the leaf as the plain pass does, but skip the apps that their users' limits are known to refuse."""
    scheduler, room = cycle.scheduler, leaf.headroom()
    if cycle.observer:
        cycle.observer.leaf_visited(Pass.NORMAL, leaf)
    for app in leaf.waiting:
        if app.memo.refused_at == scheduler.ledgers.relaxed_version:
            _show_refusal(cycle, app)
            continue
        apps_tried = cycle.apps_tried
        if try_app(cycle, app, room):
            return True
        if not scheduler.shortcuts.remember_refusals:
            continue
        user_room = user_headroom(scheduler, app)
        passed_app_gate = cycle.apps_tried > apps_tried
        if user_room and passed_app_gate:
            gates = {ask_gate(app, batch.template, user_room, room) for batch in batches_of(scheduler, app)}
            if gates == {USER_LIMIT}:
                remember_refusal(scheduler, app)
    return False


def _show_refusal(cycle: Cycle, app: App) -> None:
    """Count the app as tried, and show an observer what a real try would have shown."""
    cycle.apps_tried += 1
    if cycle.observer:
        cycle.observer.app_visited(app, None)
        for ask in app.pending:
            cycle.observer.ask_visited(ask, USER_LIMIT)
