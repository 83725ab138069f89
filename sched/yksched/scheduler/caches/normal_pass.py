"""The normal pass, with less work. It makes the same decisions as passes/normal.py, and the same tried counts."""

from yksched.resources import Resource
from yksched.scheduler.app_states import count_as_starting
from yksched.scheduler.caches.batches import Batch, batches_of
from yksched.scheduler.caches.failing_attempts import fail_asks
from yksched.scheduler.caches.headrooms import binding_headroom
from yksched.scheduler.caches.refusals import remember_refusal, visit_one_by_one
from yksched.scheduler.caches.retries import make_due_attempts
from yksched.scheduler.caches.stalls import Stall
from yksched.scheduler.cycle import Cycle, Pass
from yksched.scheduler.gates import PLACEHOLDER, QUEUE_LIMIT, USER_LIMIT, app_gate, ask_gate
from yksched.scheduler.passes import finish_walk, try_ask
from yksched.scheduler.preemption.attempts import ATTEMPTS_PER_LEAF
from yksched.scheduler.state.apps import ACCEPTED, RUNNING, App
from yksched.scheduler.state.asks import Shape
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler

# WAS scheduler.shortcuts.batched_visit
# A visit of the normal pass to one leaf, in which like asks are judged together.
#
# quick_normal.py calls `visit_in_batches` for a leaf that it cannot pass over.
# The visit hands an ask to passes/normal.py only if something may happen to it.
# If it hands over none, and starts none, it leaves a stall in the leaf's memo.
# In this file, `room` is None if the leaf has headroom for every ask. `refused` are shapes that no open node takes.
#
# A batch's `reserves_at` is when its first ask without a reservation is old enough to reserve a node.
# None of its asks is due to try preemption before its `attempt_at`. `fail_asks` makes the attempts that change nothing.
# `app.pending_members` counts the app's pending real pods that have a task group. They may have to wait for a swap.


def visit_in_batches(cycle: Cycle, leaf: Queue) -> bool:
    """Try the leaf's waiting apps in order. Returns whether one of them ended the cycle."""
    scheduler, first_app = cycle.scheduler, leaf.waiting[0]
    # An app has no batches just after it has changed. This test is repeated below, but here it saves the set-up.
    if first_app.memo.batches is None and first_app.state is RUNNING and _start_next_pod(cycle, first_app):
        return True
    ledgers, room = scheduler.ledgers, binding_headroom(leaf)
    counts_apps = leaf.limits_apps or ledgers.limits_apps
    stall = Stall(depends_on_limits=counts_apps)
    leaf.memo.stall = None
    apps_tried_before = cycle.apps_tried
    refused = scheduler.walker.watch.refused_shapes()
    # No headroom binds, no ask needs to be considered, and an ask that is not due spends no attempt.
    is_plain = room is None and not scheduler.marks_pods and not scheduler.rules.every_miss_spends_an_attempt
    for app in leaf.waiting:
        if app.memo.refused_at == ledgers.easings:  # Its user's limit still refuses it. See refusals.py.
            cycle.apps_tried += 1
            stall.depends_on_limits = True
            continue
        account = app.account or ledgers.account(app)
        if counts_apps and app_gate(app, account, scheduler.now):
            continue
        if account.limited:
            stall.depends_on_limits = True
        elif is_plain and _count_quiet_app(cycle, app, refused, stall):
            continue
        has_started_pod = app.memo.batches is None and _start_next_pod(cycle, app)
        if has_started_pod or _try_batches(cycle, app, room, stall):
            if app.state is ACCEPTED:
                cycle.changed |= count_as_starting(scheduler, app)
            return True
        refused = scheduler.walker.watch.refused_shapes()
    stall.apps_tried = cycle.apps_tried - apps_tried_before
    cycle.reached(stall.until)  # Idle skipping must stop when an ask is old enough to reserve a node.
    leaf.memo.stall = stall.keep(scheduler)
    return False


def _count_quiet_app(cycle: Cycle, app: App, refused: set[Shape], stall: Stall) -> bool:
    """The commonest app in a full cluster has one batch, which all nodes refuse and which has nothing due.

    Returns whether the app is of that kind. If so, it has been counted as `_try_batches` would count it.
    """
    batches, now = app.memo.batches, cycle.scheduler.now
    if batches is None or len(batches) > 1 or app.pending_gang_pods:
        return False
    batch = batches[0]
    may_find_node = batch.shape not in refused or batch.is_unusual
    if may_find_node or batch.reserves_at <= now or batch.attempt_at <= now:
        return False
    cycle.apps_tried += 1
    cycle.nodes_tried += batch.count * batch.size_class.open_nodes
    if batch.attempt_at < cycle.next_attempt:
        cycle.next_attempt = batch.attempt_at
    if batch.reserves_at < stall.until:
        stall.until = batch.reserves_at
    stall.refused.append(batch)
    return True


def _start_next_pod(cycle: Cycle, app: App) -> bool:
    """Start the app's first ask, if a node takes it. Returns whether it did. If not, nothing is counted.

    An app that has just changed has most often just started a pod. Its next will start too, so batches would not pay.
    """
    scheduler, ask = cycle.scheduler, app.pending[0]
    if not scheduler.nodes.open or ask.template.is_unusual:
        return False
    if ask_gate(app, ask.template, _user_headroom(scheduler, app), binding_headroom(app.queue)):
        return False
    index = scheduler.walker.first_to_take(ask)
    if index == len(scheduler.nodes.open):
        return False
    cycle.apps_tried += 1
    return finish_walk(cycle, ask, index)


def _user_headroom(scheduler: Scheduler, app: App) -> Resource | None:
    """What the app's user and group have left. None if they have no limit."""
    account = app.account or scheduler.ledgers.account(app)
    if not account.limited:
        return None
    return account.headroom(scheduler.ledgers.version)


def _try_batches(cycle: Cycle, app: App, room: Resource | None, stall: Stall) -> bool:
    """Try the app's asks, and note in the stall why they fail. Returns whether one of them ended the cycle.

    The asks of a batch that are certain to fail are counted together. The rest go to the plain pass one by one.
    """
    scheduler = cycle.scheduler
    cycle.apps_tried += 1
    user_room = _user_headroom(scheduler, app)
    batches = app.memo.batches or batches_of(scheduler, app)
    all_refused = True  # By the limit of the user or the group.
    for batch in batches:
        gate = None
        if room or user_room or app.pending_gang_pods:
            gate = ask_gate(app, batch.template, user_room, room)
        if gate is USER_LIMIT:
            continue
        all_refused = False
        if gate is PLACEHOLDER:
            continue
        if app.memo.batches is not batches:  # One of its own asks has dropped a reservation of this app.
            failing = 0
        elif gate is QUEUE_LIMIT:
            stall.gated.append(batch.request)
            failing = fail_asks(cycle, batch, batch.count)
        else:
            failing = fail_asks(cycle, batch, _count_without_node(scheduler, batch, stall))
            cycle.nodes_tried += failing * batch.size_class.open_nodes
        if failing < batch.count:
            stall.is_whole = False
            if any(try_ask(cycle, ask, gate) for ask in batch.asks[failing:]):
                return True
    if all_refused:
        remember_refusal(scheduler, app)
    return False


def _count_without_node(scheduler: Scheduler, batch: Batch, stall: Stall) -> int:
    """How many of the batch's first asks are certain to find no node, and to reserve none.

    If all of them are, the stall notes why.
    """
    if batch.is_unusual:
        return 0
    if not batch.size_class.open_nodes:
        stall.nodeless.append(batch)
        return batch.count
    walker = scheduler.walker
    if batch.shape not in walker.watch.refused_shapes() and not walker.all_refuse(batch.asks[0]):
        return 0
    if scheduler.now < batch.reserves_at:
        if batch.reserves_at < stall.until:
            stall.until = batch.reserves_at
    else:
        node = walker.node_to_reserve(batch.shape)
        if node and not node.predicate_veto(batch.template):
            return batch.reserved_count  # The first ask without a reservation would reserve this node.
        stall.nodes_version = scheduler.nodes.version
    stall.refused.append(batch)
    return batch.count


# WAS scheduler.shortcuts.quick_normal
# The normal pass, with less work. It makes the same decisions as passes/normal.py, and the same tried counts.
#
# run_cycle.py calls `quick_normal_pass`. In a full cluster most leaves are stuck: no pod can start or reserve a node.
# Such a leaf is not visited. Its tried counts are added up, and only its due attempts at preemption are made.
# `make_due_attempts` stops before an attempt that may succeed, and returns False. The leaf then needs a real visit.


def quick_normal_pass(cycle: Cycle, leaves: list[Queue]) -> bool:
    """Go through the leaves in order. Returns whether one ended the cycle, by an allocation or a reservation."""
    scheduler, observer = cycle.scheduler, cycle.observer
    now, nodes = scheduler.now, scheduler.nodes
    for leaf in leaves:
        memo = leaf.memo
        # The cheapest case: no node is open, and no ask is due to try preemption. A change to an app resets this time.
        if now < memo.asleep_until and not nodes.open and not observer:
            cycle.apps_tried += len(leaf.waiting)
            if memo.asleep_until < cycle.next_attempt:
                cycle.next_attempt = memo.asleep_until
            continue
        cycle.attempts_left = ATTEMPTS_PER_LEAF
        if observer:
            observer.leaf_visited(Pass.NORMAL, leaf)
        # An observer must be shown each ask. A back-off counts the asks that miss, so it needs each ask too.
        backoff_is_configured = leaf.properties.backoff_misses
        if observer or backoff_is_configured or now < leaf.backoff_until:
            if visit_one_by_one(cycle, leaf):
                return True
            continue
        if not leaf.waiting:
            continue
        may_be_stuck = memo.stall or not nodes.open
        if may_be_stuck and _stand_in_for_visit(cycle, leaf):
            continue
        if visit_in_batches(cycle, leaf):
            return True
    return False


def _stand_in_for_visit(cycle: Cycle, leaf: Queue) -> bool:
    """If the leaf is known to be stuck, do the little that a visit would do. Returns False if it needs a real visit."""
    scheduler = cycle.scheduler
    if not scheduler.nodes.open and _only_needs_nodes(scheduler, leaf):
        return _stand_in_without_open_nodes(cycle, leaf)
    stall = leaf.memo.stall
    return stall is not None and _stand_in_by_stall(cycle, leaf, stall)


def _only_needs_nodes(scheduler: Scheduler, leaf: Queue) -> bool:
    """Whether a visit without open nodes would try every waiting app, and start nothing."""
    if not scheduler.shortcuts.keeps_stalls:  # The switch for all shortcuts that leave a visit out.
        return False
    if leaf.limits_apps or scheduler.ledgers.limits_apps:  # An app without a slot would not count as tried.
        return False
    return not leaf.pending_required  # An ask with a required node can use a node that is not open.


def _stand_in_without_open_nodes(cycle: Cycle, leaf: Queue) -> bool:
    """Every app is tried, and no node is. Returns False if an attempt at preemption may succeed."""
    all_attempts_failed = make_due_attempts(cycle, leaf)
    if not all_attempts_failed:
        return False
    schedule = leaf.memo.retries
    assert schedule is not None  # make_due_attempts has made it.
    leaf.memo.asleep_until = schedule.asleep_until()
    cycle.apps_tried += len(leaf.waiting)
    return True


def _stand_in_by_stall(cycle: Cycle, leaf: Queue, stall: Stall) -> bool:
    """Repeat the counts of the visit that left the stall. Returns False if a visit could go otherwise now."""
    nodes_tried = stall.last_nodes_tried
    if nodes_tried is None or not cycle.is_repeat:  # If nothing has changed since the last cycle, its count holds.
        scheduler = cycle.scheduler
        refused_by_all_nodes = scheduler.walker.watch.refused_shapes()
        nodes_tried = stall.nodes_tried(scheduler, binding_headroom(leaf), refused_by_all_nodes)
        stall.last_nodes_tried = nodes_tried
    if nodes_tried is None:  # The stall is out of date.
        return False
    all_attempts_failed = make_due_attempts(cycle, leaf)
    if not all_attempts_failed:
        return False
    cycle.reached(stall.until)  # This tells the cycle when the stall runs out, so that idle skipping stops there.
    cycle.apps_tried += stall.apps_tried
    cycle.nodes_tried += nodes_tried
    return True
