"""One scheduling cycle: the reserved, placeholder and normal passes. The first decision ends it."""

from yksched.inputs.units import MINUTE
from yksched.quirks import Quirk, quirk
from yksched.resources import Resource, fits
from yksched.scheduler.allocations import preempt
from yksched.scheduler.app_states import count_as_starting
from yksched.scheduler.apps import App
from yksched.scheduler.asks import Ask
from yksched.scheduler.cycle import Cycle
from yksched.scheduler.gangs import try_swap
from yksched.scheduler.gates import ACCEPTED, QUEUE_LIMIT, USER_LIMIT, Gate, app_gate, ask_gate, quota_gate
from yksched.scheduler.limits.accounts import Account
from yksched.scheduler.placing import place_on, try_required_node, try_to_reserve, walk_nodes
from yksched.scheduler.preemption.attempts import ATTEMPTS_PER_LEAF, try_preemption
from yksched.scheduler.preemption.required_node import victims_on
from yksched.scheduler.queues import Queue
from yksched.scheduler.reservations import unreserve

RESERVATION_TIMEOUT = 60 * MINUTE


def run_cycle(cycle: Cycle) -> None:
    scheduler = cycle.scheduler
    if scheduler.root.maximum is None or not scheduler.root.pending_size:
        return
    if not scheduler.shortcuts.keep_order:
        scheduler.sort_afresh()
    leaves: list[Queue] = []  # Only a decision changes their order, so one list serves all passes.
    scheduler.root.add_busy_leaves(leaves)
    for name, has_work, visit in (
        ("reserved", scheduler.reservations, _reserved_pass),
        ("placeholder", scheduler.gangs, _placeholder_pass),
        ("normal", True, _normal_pass),
    ):
        if not has_work:
            continue
        if cycle.observer:
            cycle.observer.pass_began(name)
        for leaf in leaves:
            if visit(cycle, leaf):
                return


def _decided_for(cycle: Cycle, app: App) -> bool:
    if app.state is ACCEPTED:
        cycle.changed |= count_as_starting(app)
    return True


def _reserved_pass(cycle: Cycle, leaf: Queue) -> bool:
    if not leaf.reserving:
        return False
    ledgers, observer, room = cycle.scheduler.ledgers, cycle.observer, leaf.headroom()
    if observer:
        observer.leaf_visited(leaf)
    for _, app in sorted(leaf.reserving.items()):
        if app.state is ACCEPTED and leaf.full_of_apps(app.id):
            gate: Gate | None = Gate.QUEUE_APPS  # In this pass, such an app is not bound to a group.
        else:
            account = ledgers.account(app)
            gate = Gate.USER_APPS if app.state is ACCEPTED and account.without_slot_for(app.id) else None
        if observer:
            observer.app_visited(app, gate)
        if not gate and _try_reservations(cycle, app, account.headroom(ledgers.charges), room):
            return _decided_for(cycle, app)
    return False


def _try_reservations(cycle: Cycle, app: App, user_room: Resource | None, room: Resource | None) -> bool:
    may_move = []
    for _, ask in sorted(app.reservations.items()):
        gate = quota_gate(ask.request, user_room, room)
        if cycle.observer:
            cycle.observer.ask_visited(ask, gate)
        if gate:
            _time_out_reservation(cycle, ask)
        elif _try_reserved_node(cycle, ask):
            return True
        elif not ask.template.required_node:
            may_move.append(ask)
    return any(walk_nodes(cycle, ask) for ask in may_move)


@quirk(Quirk.RESERVATION_TIMEOUT_IS_DOUBLED)
def _time_out_reservation(cycle: Cycle, ask: Ask) -> None:
    if cycle.reached(ask.reserved_at + 2 * RESERVATION_TIMEOUT + 1):
        unreserve(cycle.scheduler, ask)


def _try_reserved_node(cycle: Cycle, ask: Ask) -> bool:
    node = cycle.scheduler.nodes.by_name[ask.reserved or ""]
    if not ask.template.required_node or ask.has_preempted or fits(ask.request, node.free):
        return place_on(cycle, ask, node)
    victims = victims_on(node, ask)
    if cycle.observer:
        cycle.observer.node_cleared(ask, node, victims)
    for victim in victims:
        preempt(cycle.scheduler, victim, ask)
        ask.has_preempted = True
    return False


def _placeholder_pass(cycle: Cycle, leaf: Queue) -> bool:
    if not leaf.gangs:
        return False
    if cycle.observer:
        cycle.observer.leaf_visited(leaf)
    for app in leaf.waiting:
        if app.placeholders:
            if cycle.observer:
                cycle.observer.app_visited(app, None)
            if try_swap(cycle.scheduler, app):
                cycle.placed = True
                return True
    return False


def _normal_pass(cycle: Cycle, leaf: Queue) -> bool:
    scheduler, observer, room = cycle.scheduler, cycle.observer, leaf.headroom()
    ledgers = scheduler.ledgers
    cycle.attempts_left = ATTEMPTS_PER_LEAF
    if observer:
        observer.leaf_visited(leaf)
    for app in leaf.waiting:
        if app.refused_at == ledgers.relief:
            cycle.apps_tried += cycle.counting
            if observer:
                _show_refusals(cycle, app)
            continue
        account = ledgers.account(app)
        gate = app_gate(app, account, scheduler.now)
        if observer:
            observer.app_visited(app, gate)
        if gate:
            cycle.reached(app.backoff_until)
            continue
        cycle.apps_tried += cycle.counting
        if _try_asks(cycle, app, account, room):
            return _decided_for(cycle, app)
    return False


def _try_asks(cycle: Cycle, app: App, account: Account, room: Resource | None) -> bool:
    user_room = account.headroom(cycle.scheduler.ledgers.charges)
    misses, all_refused = 0, True
    template = gate = None
    for ask in app.pending:
        if ask.template is not template:
            template = ask.template
            gate = ask_gate(app, template, user_room, room)
            all_refused = all_refused and gate is USER_LIMIT
        if cycle.observer:
            cycle.observer.ask_visited(ask, gate)
        if gate:
            if gate is QUEUE_LIMIT and try_preemption(cycle, ask, for_quota=True):
                return True
        elif ask.template.required_node:
            if try_required_node(cycle, ask):
                return True
        elif walk_nodes(cycle, ask) or try_to_reserve(cycle, ask) or try_preemption(cycle, ask, for_quota=False):
            return True
        else:
            misses += 1
            if misses == app.queue.properties.backoff_misses:
                _back_off(cycle, app, ask)
                break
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
    counted = app.state is ACCEPTED and (account.capped or any(queue.max_apps for queue in app.queue.lineage))
    if cycle.scheduler.shortcuts.remember_refusals and not counted:
        app.refused_at = cycle.scheduler.ledgers.relief


def _show_refusals(cycle: Cycle, app: App) -> None:
    assert cycle.observer is not None
    cycle.observer.app_visited(app, None)
    for ask in app.pending:
        cycle.observer.ask_visited(ask, USER_LIMIT)
