"""The normal pass: each app of a leaf in turn, and each of its pending asks."""

from yksched.resources import Resource
from yksched.scheduler.app_states import count_as_starting
from yksched.scheduler.cycle import Cycle, Pass
from yksched.scheduler.limits.accounts import Account
from yksched.scheduler.passes.gates import ACCEPTED, QUEUE_LIMIT, USER_LIMIT, app_gate, ask_gate
from yksched.scheduler.passes.try_nodes import RESERVE_AFTER, try_required_node, try_to_reserve, walk_nodes
from yksched.scheduler.preemption.attempts import ATTEMPTS_PER_LEAF, try_preemption
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.queues import Queue


def normal_pass(cycle: Cycle, leaf: Queue) -> bool:
    scheduler, observer, room = cycle.scheduler, cycle.observer, leaf.headroom()
    ledgers = scheduler.ledgers
    cycle.attempts_left = ATTEMPTS_PER_LEAF
    if observer:
        observer.leaf_visited(Pass.NORMAL, leaf)
    for app in leaf.waiting:
        if app.refused_at == ledgers.relief:
            cycle.apps_tried += 1
            if observer:
                _show_refusals(cycle, app)
            continue
        account = ledgers.account(app)
        gate = app_gate(app, account, scheduler.now)
        if observer:
            observer.app_visited(app, gate)
        if gate:
            if app.backoff_until > scheduler.now:
                cycle.reached(app.backoff_until)
            continue
        cycle.apps_tried += 1
        if _try_asks(cycle, app, account, room):
            cycle.changed |= count_as_starting(app)
            return True
    return False


def _try_asks(cycle: Cycle, app: App, account: Account, room: Resource | None) -> bool:
    """Once an ask has failed, a like one is tried only if it could reserve or is due to try preemption."""
    scheduler = cycle.scheduler
    now, user_room = scheduler.now, account.headroom(scheduler.ledgers.charges)
    backoff_misses = app.queue.properties.backoff_misses
    may_fold = scheduler.shortcuts.fold_like_asks and not backoff_misses and not cycle.observer
    template = gate = None
    misses, all_refused, folding, may_reserve, tried = 0, True, False, True, 0
    for ask in app.pending:
        if ask.template is not template:
            template, may_reserve = ask.template, True
            gate = ask_gate(app, template, user_room, room)
            all_refused = all_refused and gate is USER_LIMIT
        elif folding and gate and gate is not QUEUE_LIMIT:
            continue
        elif folding and now < ask.no_attempt_before and (gate or ask.reserved or not may_reserve):
            cycle.nodes_tried += tried
            if ask.no_attempt_before < cycle.wake:
                cycle.wake = ask.no_attempt_before
            continue
        if cycle.observer:
            cycle.observer.ask_visited(ask, gate)
        before = cycle.nodes_tried
        if gate:
            if gate is QUEUE_LIMIT and try_preemption(cycle, ask, for_quota=True):
                return True
        elif ask.template.required_node:
            if try_required_node(cycle, ask):
                return True
        elif walk_nodes(cycle, ask) or try_to_reserve(cycle, ask) or try_preemption(cycle, ask, for_quota=False):
            return True
        else:
            may_reserve = may_reserve and bool(ask.reserved or now < ask.created + RESERVE_AFTER)
            misses += 1
            if misses == backoff_misses:
                _back_off(cycle, app, ask)
                break
        # A line written, such as a dropped reservation, may have changed how the next ask fares.
        folding = may_fold and not scheduler.decisions and not ask.template.required_node
        tried = cycle.nodes_tried - before
    if all_refused:
        _remember_refusal(cycle, app, account)
    return False


def _back_off(cycle: Cycle, app: App, last_miss: Ask) -> None:
    """YuniKorn notices at the next entry of its list, pending or not, so not after the last."""
    if last_miss is not app.last_listed():
        app.backoff_until = cycle.scheduler.now + app.queue.properties.backoff_delay
        cycle.changed = True


def _remember_refusal(cycle: Cycle, app: App, account: Account) -> None:
    """Not where a count of apps could come to hold this one back, since then it would no longer count as tried."""
    if cycle.scheduler.shortcuts.remember_refusals and not (
        app.state is ACCEPTED and (account.app_limited or any(queue.max_apps for queue in app.queue.lineage))
    ):
        app.refused_at = cycle.scheduler.ledgers.relief


def _show_refusals(cycle: Cycle, app: App) -> None:
    assert cycle.observer is not None
    cycle.observer.app_visited(app, None)
    for ask in app.pending:
        cycle.observer.ask_visited(ask, USER_LIMIT)
