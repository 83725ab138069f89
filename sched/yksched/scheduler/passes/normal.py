"""The normal pass: each app of a leaf in turn, and each of its pending asks.

These are the rules as YuniKorn has them. shortcuts/quick_normal.py comes to the same result with less work.
run_cycle.py calls one of the two, as the last pass of a cycle.
The gate PLACEHOLDER stops an ask that waits for a swap. USER_LIMIT stops one that is above the headroom of its user or
group, and QUEUE_LIMIT one that is above its leaf's.
`cycle.changed` says that the cycle has changed something that is no decision, so it was not idle.
"""

from yksched.resources import Resource
from yksched.scheduler.app_states import count_as_starting
from yksched.scheduler.cycle import Cycle, Pass
from yksched.scheduler.passes.gates import PLACEHOLDER, QUEUE_LIMIT, USER_LIMIT, Gate, app_gate, ask_gate
from yksched.scheduler.passes.try_nodes import try_required_node, try_to_reserve, walk_nodes
from yksched.scheduler.preemption.attempts import ATTEMPTS_PER_LEAF, try_preemption
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.queues import Queue


def normal_pass(cycle: Cycle, leaves: list[Queue]) -> bool:
    """Visit the leaves in order. Returns whether one of them ended the cycle. Upstream: Queue.TryAllocate."""
    for leaf in leaves:
        room = leaf.headroom()
        cycle.attempts_left = ATTEMPTS_PER_LEAF
        if cycle.observer:
            cycle.observer.leaf_visited(Pass.NORMAL, leaf)
        if any(try_app(cycle, app, room) for app in leaf.waiting):
            return True
    return False


def try_app(cycle: Cycle, app: App, room: Resource | None) -> bool:
    """Try the app's asks, unless a gate stops the app. Returns whether it ended the cycle."""
    scheduler = cycle.scheduler
    account = scheduler.ledgers.account(app)
    gate = app_gate(app, account, scheduler.now)
    if cycle.observer:
        cycle.observer.app_visited(app, gate)
    if gate:
        cycle.reached(app.backoff_until)  # Idle skipping must stop when a back-off ends.
        return False
    cycle.apps_tried += 1
    if not _try_asks(cycle, app, account.headroom(scheduler.ledgers.version), room):
        return False
    cycle.changed |= count_as_starting(scheduler, app)
    return True


def try_ask(cycle: Cycle, ask: Ask, gate: Gate | None) -> bool:
    """Look for a node, or reserve one, or preempt. Returns whether it ended the cycle.

    `gate` is what `ask_gate` has said. An ask that is only above its leaf's headroom may still preempt.
    """
    if cycle.observer:
        cycle.observer.ask_visited(ask, gate)
    if gate is PLACEHOLDER or gate is USER_LIMIT:
        return False
    if cycle.scheduler.marks_pods:
        consider(cycle, ask)
    if gate is QUEUE_LIMIT:
        return try_preemption(cycle, ask, for_quota=True)
    if ask.template.required_node:
        return try_required_node(cycle, ask)
    return walk_nodes(cycle, ask) or try_to_reserve(cycle, ask) or try_preemption(cycle, ask, for_quota=False)


def consider(cycle: Cycle, ask: Ask) -> None:
    """From now on the ask may be marked for an autoscaler. Upstream: Allocation.SetSchedulingAttempted."""
    if not ask.considered:
        ask.considered = True
        cycle.changed = True


def _try_asks(cycle: Cycle, app: App, user_room: Resource | None, room: Resource | None) -> bool:
    """Try the pending asks in order. Returns whether one of them ended the cycle. Upstream: Application.tryAllocate."""
    backoff_misses = app.queue.properties.backoff_misses  # After so many misses the app backs off. 0 means never.
    misses = 0
    for ask in app.pending:
        gate = ask_gate(app, ask.template, user_room, room)
        if try_ask(cycle, ask, gate):
            return True
        if gate is None and not ask.template.required_node:
            misses += 1
            if misses == backoff_misses:
                _back_off(cycle, app, ask)
                break
    return False


def _back_off(cycle: Cycle, app: App, last_miss: Ask) -> None:
    """Leave the app out for a while, unless this miss was the last entry of its list of asks.

    YuniKorn looks at the count of misses only when it comes to the next entry.
    """
    if last_miss.order == app.ask_list.last_order(app.asks):
        return
    leaf = app.queue
    app.backoff_until = cycle.scheduler.now + leaf.properties.backoff_delay
    leaf.backoff_until = max(leaf.backoff_until, app.backoff_until)
    cycle.changed = True
