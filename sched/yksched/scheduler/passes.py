"""The reserved pass: asks with a reservation try their own node, and then any other."""

from yksched.decisions import Cause
from yksched.resources import Resource, fits, within
from yksched.scheduler.allocations import allocate, drop_ordinary_reservation, reserve, unreserve
from yksched.scheduler.app_states import count_as_starting
from yksched.scheduler.cycle import Cycle, Pass
from yksched.scheduler.gangs import try_swap
from yksched.scheduler.gates import PLACEHOLDER, QUEUE_LIMIT, USER_LIMIT, Gate, app_gate, ask_gate, quota_gate
from yksched.scheduler.preemption.attempts import ATTEMPTS_PER_LEAF, try_preemption
from yksched.scheduler.state.apps import ACCEPTED, App
from yksched.scheduler.state.asks import NEVER, Ask
from yksched.scheduler.state.nodes import Node
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler
from yksched.units import MINUTE, SECOND

# WAS scheduler.passes.try_nodes
# Trying to put an ask on a node, or to reserve a node for it.
#
# The passes call these functions for an ask that has headroom. A result of True means that the cycle has ended.
# A shape `has_zero` if its request names a type with the amount 0. `overdrawn_queue` says why that matters.

RESERVE_AFTER = 2 * SECOND + 1  # An ask must be more than 2 s old.


def place_on(cycle: Cycle, ask: Ask, node: Node) -> bool:
    """Start the pod on this node, if the node takes it. Upstream: Application.tryNode."""
    if cycle.observer:
        cycle.observer.node_asked(ask, node)
    if node.veto(ask):
        return False
    if ask.template.shape.has_zero and overdrawn_queue(ask):
        _store_score_again(cycle, node)
        return False
    allocate(cycle.scheduler, ask, node)
    cycle.placed = True
    return True


def walk_nodes(cycle: Cycle, ask: Ask) -> bool:
    """Start the pod on the first open node that takes it. Upstream: Application.tryNodes."""
    scheduler, shape = cycle.scheduler, ask.template.shape
    entries = scheduler.nodes.open
    if shape.has_zero and overdrawn_queue(ask):
        index = len(entries)
        for node in [node for _, _, node in entries if not node.veto(ask)]:
            _store_score_again(cycle, node)
    else:
        index = scheduler.walker.first_to_take(ask)
    return finish_walk(cycle, ask, index)


def finish_walk(cycle: Cycle, ask: Ask, index: int) -> bool:
    """Count the nodes that a walk has tried, and start the pod if the walk has stopped at an open node.

    `index` is that node's place among the open nodes. If no node takes the ask, it is the number of open nodes.
    """
    scheduler, shape = cycle.scheduler, ask.template.shape
    entries = scheduler.nodes.open
    found = index < len(entries)
    if cycle.counting:
        tried = int(found)
        if index:
            tried += scheduler.nodes.count_large_enough(shape, index)
        cycle.nodes_tried += tried
        if cycle.observer:
            cycle.observer.nodes_walked(ask, index, tried)
    if found:
        _, _, node = entries[index]
        allocate(scheduler, ask, node)
        cycle.placed = True
    return found


def try_to_reserve(cycle: Cycle, ask: Ask) -> bool:
    """After a failed walk, reserve the node with the lowest slack. Upstream: the end of Application.tryNodes.

    If the predicates refuse that node, no other is asked: Quirk.ONE_NODE_IS_ASKED_TO_RESERVE.
    """
    if ask.reserved or not cycle.reached(ask.created + RESERVE_AFTER):
        return False
    node = cycle.scheduler.walker.node_to_reserve(ask.template.shape)
    if node is None:
        return False
    if cycle.observer:
        cycle.observer.node_picked(ask, node)
    if node.predicate_veto(ask.template):
        return False
    reserve(cycle.scheduler, ask, node)
    return True


def try_required_node(cycle: Cycle, ask: Ask) -> bool:
    """Start a DaemonSet's pod on its node, or reserve that node at once. Upstream: Application.tryRequiredNode.

    If the node is too small, no reservation is made, but the cycle still ends: Quirk.OVERSIZED_DAEMON_STARVES_ALL.
    """
    node = cycle.scheduler.nodes.by_name.get(ask.template.required_node or "")
    if node is None:
        return False
    drop_ordinary_reservation(cycle.scheduler, node)
    if place_on(cycle, ask, node):
        return True
    if ask.reserved:
        return False
    if fits(ask.request, node.capacity):
        reserve(cycle.scheduler, ask, node)
    return True


def overdrawn_queue(ask: Ask) -> Queue | None:
    """The queue that refuses to be charged for an ask that has headroom. Upstream: Queue.TryIncAllocatedResource.

    Most often there is none. There is one only if the ask has a type with the amount 0,
    and the queue is above its maximum in that type.
    """
    for queue in ask.app.queue.lineage:
        usage_after = {name: amount + queue.usage.get(name, 0) for name, amount in ask.request.items()}
        # A type that the maximum lacks counts as 0 in `fits`, which is for root. In `within`, it has no limit.
        allowed = fits(usage_after, queue.maximum or {}) if queue.parent is None else within(usage_after, queue.maximum)
        if not allowed:
            return queue
    return None


def _store_score_again(cycle: Cycle, node: Node) -> None:
    """When the queue refuses, upstream has added the pod to the node already, and takes it off again.

    All that remains of this is that the node's score is worked out again.
    """
    before = node.score
    cycle.scheduler.nodes.rescore(node)
    cycle.changed |= node.score != before


# WAS scheduler.passes.normal
# The normal pass: each app of a leaf in turn, and each of its pending asks.
#
# These are the rules as YuniKorn has them. shortcuts/quick_normal.py comes to the same result with less work.
# run_cycle.py calls one of the two, as the last pass of a cycle.
# The gate PLACEHOLDER stops an ask that waits for a swap. USER_LIMIT stops one that is above the headroom of its user
# or
# group, and QUEUE_LIMIT one that is above its leaf's.
# `cycle.changed` says that the cycle has changed something that is no decision, so it was not idle.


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


# WAS scheduler.passes.placeholder
# The placeholder pass: real pods take the places of placeholders. It checks no headroom, slot or back-off.
#
# run_cycle.py calls it after the reserved pass, for leaves in which an app holds a placeholder.


def placeholder_pass(cycle: Cycle, leaf: Queue) -> bool:
    """Begin at most one swap, which ends the cycle. Returns whether it did. Upstream: Queue.TryPlaceholderAllocate."""
    if cycle.observer:
        cycle.observer.leaf_visited(Pass.PLACEHOLDER, leaf)
    for app in leaf.waiting:
        if not app.placeholders:
            continue
        if cycle.observer:
            cycle.observer.app_visited(app, None)
        # `pending_members` is the number of the app's pending real pods that have a task group.
        if app.pending_gang_pods and try_swap(cycle.scheduler, app):
            cycle.placed = True
            return True
    return False


# WAS scheduler.passes.reserved
# The reserved pass: asks with a reservation try their own node, and then any other.
#
# These are the rules as YuniKorn has them. shortcuts/quick_reserved.py comes to the same result with less work.
# run_cycle.py calls one of the two, as the first pass of a cycle.

# Upstream's timeout is 60 minutes, but it is applied twice: Quirk.RESERVATION_TIMEOUT_IS_DOUBLED.
RESERVATION_TIMEOUT = 120 * MINUTE


def reserved_pass(cycle: Cycle, leaf: Queue) -> bool:
    """Apps go by id, whatever their priority. Returns whether it ended the cycle. Upstream: TryReservedAllocate."""
    room = leaf.headroom()
    if cycle.observer:
        cycle.observer.leaf_visited(Pass.RESERVED, leaf)
    return any(try_reserving_app(cycle, leaf.reserving[app_id], room) for app_id in sorted(leaf.reserving))


def try_reserving_app(cycle: Cycle, app: App, room: Resource | None) -> bool:
    """Try the app's asks that have a reservation, unless a gate stops the app. Returns whether it ended the cycle."""
    scheduler = cycle.scheduler
    gate = reserving_app_gate(scheduler, app)
    if cycle.observer:
        cycle.observer.app_visited(app, gate)
    if gate:
        return False
    user_room = scheduler.ledgers.account(app).headroom(scheduler.ledgers.version)
    if not _try_reservations(cycle, app, user_room, room):
        return False
    cycle.changed |= count_as_starting(scheduler, app)
    return True


def reserving_app_gate(scheduler: Scheduler, app: App) -> Gate | None:
    """What makes the reserved pass skip an app, or None. A back-off does not count in this pass.

    An app that its queue holds back is not bound to a group here.
    """
    if app.state is not ACCEPTED:
        return None
    if app.queue.full_of_apps(app.id):
        return Gate.QUEUE_APPS
    if scheduler.ledgers.account(app).without_slot_for(app.id):
        return Gate.USER_APPS
    return None


def times_out_at(ask: Ask) -> int:
    """When the ask's reservation is dropped, if the ask has no headroom then."""
    if ask.app.queue.rules.reservation_never_times_out:
        return NEVER
    return ask.reserved_at + RESERVATION_TIMEOUT + 1


def reserved_node(scheduler: Scheduler, ask: Ask) -> Node:
    assert ask.reserved is not None
    return scheduler.nodes.by_name[ask.reserved]


def _try_reservations(cycle: Cycle, app: App, user_room: Resource | None, room: Resource | None) -> bool:
    """First each ask tries its own node, and then each tries the others. Upstream: Application.tryReservedAllocate."""
    may_move = []  # These have headroom, did not start on their own node, and may use another.
    for ask in app.reservations.copy():
        gate = quota_gate(ask.template.shape.request, user_room, room)
        if cycle.observer:
            cycle.observer.ask_visited(ask, gate)
        if gate:
            if cycle.reached(times_out_at(ask)):
                unreserve(cycle.scheduler, ask, Cause.NO_HEADROOM_FOR_TOO_LONG)
        elif _try_own_node(cycle, ask):
            return True
        elif not ask.template.required_node:
            may_move.append(ask)
    return any(walk_nodes(cycle, ask) for ask in may_move)


def _try_own_node(cycle: Cycle, ask: Ask) -> bool:
    """Returns whether the ask started on its reserved node. If it requires that node and lacks room, it preempts."""
    node = reserved_node(cycle.scheduler, ask)
    if ask.template.required_node and not ask.has_preempted and not fits(ask.request, node.free):
        # Few runs need it, so the others do not load it.
        from yksched.scheduler.preemption.required_node import preempt_for_required_node

        preempt_for_required_node(cycle, ask, node)
        return False
    return place_on(cycle, ask, node)
