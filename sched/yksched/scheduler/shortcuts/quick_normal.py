"""The normal pass, with less work. It hands an ask to passes/normal.py only if something may happen to it.

There are three levels. A leaf that is known to be stuck is not visited, and only its preemption attempts are made.
In any other leaf, an app that its user's limit still refuses is passed over.
The asks of the other apps are judged in batches.
"""

from yksched.resources import Resource
from yksched.scheduler.app_states import count_as_starting
from yksched.scheduler.cycle import Cycle, Pass
from yksched.scheduler.passes.gates import PLACEHOLDER, QUEUE_LIMIT, USER_LIMIT, app_gate, ask_gate
from yksched.scheduler.passes.normal import try_app, try_ask
from yksched.scheduler.preemption.attempts import ATTEMPTS_PER_LEAF
from yksched.scheduler.shortcuts.batches import Batch, batches_of, is_unusual
from yksched.scheduler.shortcuts.failing_attempts import fail_asks
from yksched.scheduler.shortcuts.retries import make_due_attempts
from yksched.scheduler.shortcuts.stalls import Stall
from yksched.scheduler.state.apps import ACCEPTED, App
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler


def quick_normal_pass(cycle: Cycle, leaf: Queue) -> bool:
    """Returns whether it ended the cycle."""
    scheduler = cycle.scheduler
    cycle.attempts_left = ATTEMPTS_PER_LEAF
    if cycle.observer:
        cycle.observer.leaf_visited(Pass.NORMAL, leaf)
    elif (leaf.memo.stall or not scheduler.nodes.open) and _pass_over_stuck_leaf(cycle, leaf):
        return False
    if cycle.observer or _has_backoff(scheduler, leaf):
        return _visit_one_by_one(cycle, leaf)
    return _visit_leaf(cycle, leaf)


def _pass_over_stuck_leaf(cycle: Cycle, leaf: Queue) -> bool:
    """If no pod of the leaf can start or reserve, count what a visit would try. Returns whether that is so."""
    scheduler, stall = cycle.scheduler, leaf.memo.stall
    if not scheduler.nodes.open and _only_needs_nodes(scheduler, leaf):
        apps_tried, nodes_tried = len(leaf.waiting), 0
    elif stall is None:
        return False
    else:
        tried = stall.nodes_tried(scheduler, leaf.headroom(), scheduler.walker.placeable_shapes())
        if tried is None:
            return False
        apps_tried, nodes_tried = stall.apps_tried, tried
        cycle.reached(stall.until)
    if not make_due_attempts(cycle, leaf):
        return False
    cycle.apps_tried += apps_tried
    cycle.nodes_tried += nodes_tried
    return True


def _only_needs_nodes(scheduler: Scheduler, leaf: Queue) -> bool:
    """Every waiting app of the leaf counts as tried, and none of its asks can do anything without an open node."""
    if leaf.limits_apps or scheduler.ledgers.limits_apps or leaf.pending_required:
        return False
    return scheduler.shortcuts.keeps_stalls and not _has_backoff(scheduler, leaf)


def _has_backoff(scheduler: Scheduler, leaf: Queue) -> bool:
    return bool(leaf.properties.backoff_misses) or scheduler.now < leaf.backoff_until


def _visit_one_by_one(cycle: Cycle, leaf: Queue) -> bool:
    """The plain pass, but for the apps that their user's limit is known to refuse."""
    scheduler, room = cycle.scheduler, leaf.headroom()
    ledgers = scheduler.ledgers
    for app in leaf.waiting:
        if app.memo.refused_at == ledgers.easings:
            _show_refusal(cycle, app)
            continue
        apps_tried = cycle.apps_tried
        if try_app(cycle, app, room):
            return True
        user_room = ledgers.account(app).headroom(ledgers.version)
        if user_room and cycle.apps_tried > apps_tried:
            gates = {ask_gate(app, batch.template, user_room, room) for batch in batches_of(scheduler, app)}
            if gates == {USER_LIMIT}:
                _remember_refusal(scheduler, app)
    return False


def _show_refusal(cycle: Cycle, app: App) -> None:
    cycle.apps_tried += 1
    if cycle.observer:
        cycle.observer.app_visited(app, None)
        for ask in app.pending:
            cycle.observer.ask_visited(ask, USER_LIMIT)


def _visit_leaf(cycle: Cycle, leaf: Queue) -> bool:
    scheduler, room = cycle.scheduler, leaf.headroom()
    ledgers = scheduler.ledgers
    counts_apps = leaf.limits_apps or ledgers.limits_apps
    stall = Stall(depends_on_limits=counts_apps)
    leaf.memo.stall = None
    apps_tried_before = cycle.apps_tried
    for app in leaf.waiting:
        if app.memo.refused_at == ledgers.easings:
            cycle.apps_tried += 1
            stall.depends_on_limits = True
            continue
        account = app.account or ledgers.account(app)
        if counts_apps and app_gate(app, account, scheduler.now):
            continue
        cycle.apps_tried += 1
        user_room = None
        if account.limited:
            user_room = account.headroom(ledgers.version)
            stall.depends_on_limits = True
        if _try_batches(cycle, app, user_room, room, stall):
            if app.state is ACCEPTED:
                cycle.changed |= count_as_starting(scheduler, app)
            return True
    stall.apps_tried = cycle.apps_tried - apps_tried_before
    cycle.reached(stall.until)
    leaf.memo.stall = stall.keep(scheduler)
    return False


def _try_batches(cycle: Cycle, app: App, user_room: Resource | None, room: Resource | None, stall: Stall) -> bool:
    scheduler, batches = cycle.scheduler, app.memo.batches
    if batches is None:
        # The app has just changed. Most often its last pod has started, and the next one will too.
        first = app.pending[0]
        has_headroom = not is_unusual(first.template) and not ask_gate(app, first.template, user_room, room)
        if has_headroom and scheduler.nodes.open and not scheduler.walker.all_refuse(first):
            return try_ask(cycle, first, None)
        batches = batches_of(scheduler, app)

    all_refused = True
    for batch in batches:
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
            failing = fail_asks(cycle, batch, len(batch.asks), for_quota=True)
        else:
            failing = fail_asks(cycle, batch, _count_without_node(scheduler, batch, stall), for_quota=False)
            cycle.nodes_tried += failing * batch.size_class.open_nodes
        if failing < len(batch.asks):
            stall.is_whole = False
            if any(try_ask(cycle, ask, gate) for ask in batch.asks[failing:]):
                return True
    if all_refused:
        _remember_refusal(scheduler, app)
    return False


def _count_without_node(scheduler: Scheduler, batch: Batch, stall: Stall) -> int:
    """How many of the batch's first asks are certain to find no node, and to reserve none."""
    if batch.is_unusual:
        return 0
    if not batch.size_class.open_nodes:
        stall.nodeless.append(batch)
        return len(batch.asks)
    if not scheduler.walker.all_refuse(batch.asks[0]):
        return 0
    if scheduler.now < batch.reserves_at:
        stall.until = min(stall.until, batch.reserves_at)
    else:
        node = scheduler.walker.node_to_reserve(batch.template.shape)
        if node and not node.predicate_veto(batch.template):
            return batch.reserved_count
        stall.nodes_version = scheduler.nodes.version
    stall.refused.append(batch)
    return len(batch.asks)


def _remember_refusal(scheduler: Scheduler, app: App) -> None:
    """An app that a limit on the number of apps may yet hold back is left out. It would then not count as tried."""
    may_be_held = app.state is ACCEPTED and (app.queue.limits_apps or scheduler.ledgers.account(app).app_limited)
    if scheduler.shortcuts.remember_refusals and not may_be_held:
        app.memo.refused_at = scheduler.ledgers.easings
