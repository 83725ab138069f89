"""The three passes of a cycle, as YuniKorn has them: the reserved pass, the placeholder pass and the normal pass.

Unless it says otherwise, each function returns whether it has ended the cycle.
"""

from typing import Final

from yksched.decisions import Cause
from yksched.resources import Resource, fits, within
from yksched.scheduler.allocations import allocate, reserve, unreserve
from yksched.scheduler.app_states import count_as_starting
from yksched.scheduler.cycle import Cycle, Pass
from yksched.scheduler.gangs import try_swap
from yksched.scheduler.gates import (
    PLACEHOLDER,
    QUEUE_LIMIT,
    USER_LIMIT,
    Gate,
    app_gate,
    ask_gate,
    quota_gate,
    reserving_app_gate,
)
from yksched.scheduler.predicates import Veto, first_to_take, node_veto, predicate_veto
from yksched.scheduler.preemption.attempts import ATTEMPTS_PER_LEAF, try_preemption
from yksched.scheduler.preemption.required_node import preempt_for_required_node
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.asks import NEVER, Ask
from yksched.scheduler.state.nodes import Node
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler
from yksched.units import MINUTE, SECOND

RESERVE_AFTER: Final = 2 * SECOND + 1  # An ask must be more than 2 s old.
# Upstream's timeout is 60 minutes, but it is applied twice: Quirk.RESERVATION_TIMEOUT_IS_DOUBLED.
RESERVATION_TIMEOUT: Final = 120 * MINUTE


def reserved_pass(cycle: Cycle, leaves: list[Queue]) -> bool:
    """Asks with a reservation try their own node, and then any other. Upstream: Queue.TryReservedAllocate.

    Apps go by id, whatever their priority.
    """
    for leaf in leaves:
        if not leaf.reserving:
            continue
        room = leaf.headroom()
        if cycle.observer:
            cycle.observer.leaf_visited(Pass.RESERVED, leaf)
        if any(try_reserving_app(cycle, leaf.reserving[app_id], room) for app_id in sorted(leaf.reserving)):
            return True
    return False


def try_reserving_app(cycle: Cycle, app: App, room: Resource | None) -> bool:
    scheduler = cycle.scheduler
    gate = reserving_app_gate(app, scheduler.ledgers)
    if cycle.observer:
        cycle.observer.app_visited(app, gate)
    if gate:
        return False
    user_room = scheduler.ledgers.account(app).headroom(scheduler.ledgers.version)
    if not _try_reservations(cycle, app, user_room, room):
        return False
    cycle.changed |= count_as_starting(scheduler, app)
    return True


def times_out_at(ask: Ask) -> int:
    """When the ask's reservation is dropped, if the ask has no headroom then."""
    return NEVER if ask.app.queue.rules.reservation_never_times_out else ask.reserved_at + RESERVATION_TIMEOUT + 1


def reserved_node(scheduler: Scheduler, ask: Ask) -> Node:
    assert ask.reserved is not None
    return scheduler.nodes.by_name[ask.reserved]


def _try_reservations(cycle: Cycle, app: App, user_room: Resource | None, room: Resource | None) -> bool:
    """First each ask tries its own node, and then each tries the others. Upstream: Application.tryReservedAllocate."""
    may_move = []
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
    return any(_walk_nodes(cycle, ask) for ask in may_move)


def _try_own_node(cycle: Cycle, ask: Ask) -> bool:
    """An ask that requires its node, and lacks room there, preempts."""
    node = reserved_node(cycle.scheduler, ask)
    if ask.template.required_node and not ask.has_preempted and not fits(ask.request, node.free):
        preempt_for_required_node(cycle, ask, node)
        return False
    return try_node(cycle, ask, node)


def placeholder_pass(cycle: Cycle, leaves: list[Queue]) -> bool:
    """A real pod takes the place of a placeholder. Upstream: Queue.TryPlaceholderAllocate.

    This pass checks no headroom, slot or back-off. Only an observer is shown the leaves that have no pod to swap.
    """
    if not cycle.scheduler.pending_gang_pods and not cycle.observer:
        return False
    for leaf in leaves:
        if not leaf.apps_with_placeholders:
            continue
        if (cycle.observer or (leaf.pending_gang_pods and _has_pod_to_swap(leaf))) and _try_swaps(cycle, leaf):
            return True
    return False


def _has_pod_to_swap(leaf: Queue) -> bool:
    for app in leaf.apps_with_placeholders.values():  # noqa: SIM110 - twice as fast as any()
        if app.pending_gang_pods:
            return True
    return False


def _try_swaps(cycle: Cycle, leaf: Queue) -> bool:
    if cycle.observer:
        cycle.observer.leaf_visited(Pass.PLACEHOLDER, leaf)
    for app in leaf.waiting:
        if not app.placeholders:
            continue
        if cycle.observer:
            cycle.observer.app_visited(app, None)
        if app.pending_gang_pods and try_swap(cycle.scheduler, app):
            cycle.placed = True
            return True
    return False


def normal_pass(cycle: Cycle, leaves: list[Queue]) -> bool:
    """Each app of each leaf in turn tries its pending asks. Upstream: Queue.TryAllocate."""
    for leaf in leaves:
        room = leaf.headroom()
        cycle.attempts_left = ATTEMPTS_PER_LEAF
        if cycle.observer:
            cycle.observer.leaf_visited(Pass.NORMAL, leaf)
        if any(try_app(cycle, app, room) for app in leaf.waiting):
            return True
    return False


def try_app(cycle: Cycle, app: App, room: Resource | None) -> bool:
    scheduler = cycle.scheduler
    account = scheduler.ledgers.account(app)
    gate = app_gate(app, account, scheduler.now)
    if cycle.observer:
        cycle.observer.app_visited(app, gate)
    if gate:
        if scheduler.now < app.backoff_until < cycle.backoff_ends:
            cycle.backoff_ends = app.backoff_until
        return False
    cycle.apps_tried += 1
    if not _try_asks(cycle, app, account.headroom(scheduler.ledgers.version), room):
        return False
    cycle.changed |= count_as_starting(scheduler, app)
    return True


def _try_asks(cycle: Cycle, app: App, user_room: Resource | None, room: Resource | None) -> bool:
    """Upstream: Application.tryAllocate."""
    backoff_misses = app.queue.properties.backoff_misses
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


def try_ask(cycle: Cycle, ask: Ask, gate: Gate | None) -> bool:
    """Look for a node, or reserve one, or preempt. An ask that only its leaf's headroom stops may still preempt."""
    if cycle.observer:
        cycle.observer.ask_visited(ask, gate)
    if gate is PLACEHOLDER or gate is USER_LIMIT:
        return False
    if cycle.scheduler.marks_pods:
        consider(cycle, ask)
    if gate is QUEUE_LIMIT:
        return try_preemption(cycle, ask, for_quota=True)
    if ask.template.required_node:
        return _try_required_node(cycle, ask)
    return _walk_nodes(cycle, ask) or _try_to_reserve(cycle, ask) or try_preemption(cycle, ask, for_quota=False)


def consider(cycle: Cycle, ask: Ask) -> None:
    """From now on the ask may be marked for an autoscaler. Upstream: Allocation.SetSchedulingAttempted."""
    if not ask.considered:
        ask.considered = True
        cycle.changed = True


def _back_off(cycle: Cycle, app: App, last_miss: Ask) -> None:
    """Leave the app out for a while, unless this miss was the last entry of its list of asks.

    YuniKorn looks at the count of misses only when it comes to the next entry.
    """
    if last_miss.order == app.ask_list.last_order(app.asks):
        return
    leaf = app.queue
    app.backoff_until = cycle.scheduler.now + leaf.properties.backoff_delay
    leaf.backoff_until = max(leaf.backoff_until, app.backoff_until)
    cycle.has_backed_off = True


def try_node(cycle: Cycle, ask: Ask, node: Node) -> bool:
    """Start the pod on this node, if the node takes it. Upstream: Application.tryNode."""
    if cycle.observer:
        cycle.observer.node_asked(ask, node)
    if node_veto(node, ask):
        return False
    if ask.template.shape.has_zero and overdrawn_queue(ask):
        _store_score_again(cycle, node)
        return False
    allocate(cycle.scheduler, ask, node)
    cycle.placed = True
    return True


def _walk_nodes(cycle: Cycle, ask: Ask) -> bool:
    """Start the pod on the first open node that takes it. Upstream: Application.tryNodes."""
    scheduler = cycle.scheduler
    entries = scheduler.nodes.open
    if ask.template.shape.has_zero and overdrawn_queue(ask):
        for node in [node for _, _, node in entries if not node_veto(node, ask)]:
            _store_score_again(cycle, node)
        return finish_walk(cycle, ask, len(entries))
    index = scheduler.caches.walks.first_to_take(ask)
    if index == len(entries) and ask.template.depends_on_pods:
        scheduler.caches.walk_failed(ask)
    return finish_walk(cycle, ask, index)


def finish_walk(cycle: Cycle, ask: Ask, index: int) -> bool:
    """Count the nodes that a walk has tried, and start the pod on the open node at `index`, if there is one.

    Whether any node takes the pod does not depend on their order. So a user's order is needed only if one does.
    """
    scheduler = cycle.scheduler
    entries = scheduler.nodes.open
    found = index < len(entries)
    is_reordered = found and scheduler.own_order.node_score
    if is_reordered:
        entries = scheduler.walk_order(ask)
        index = first_to_take(entries, ask)
    if cycle.counting:
        tried = 1 if found else 0
        if is_reordered:
            tried += index
        elif index:
            tried += scheduler.nodes.count_large_enough(ask.template.shape, index)
        cycle.nodes_tried += tried
        if cycle.observer:
            cycle.observer.nodes_walked(ask, index, tried)
    if found:
        _, _, node = entries[index]
        allocate(scheduler, ask, node)
        cycle.placed = True
    return found


def _try_to_reserve(cycle: Cycle, ask: Ask) -> bool:
    """After a failed walk, reserve the node with the lowest slack. Upstream: the end of Application.tryNodes.

    If the predicates refuse that node, no other is asked: Quirk.ONE_NODE_IS_ASKED_TO_RESERVE.
    """
    if ask.reserved or not cycle.reached(ask.created + RESERVE_AFTER):
        return False
    scheduler = cycle.scheduler
    node = scheduler.caches.walks.slacks.node_to_reserve(ask.template.shape)
    if node is None:
        return False
    if scheduler.own_order.node_score:
        equals = scheduler.caches.walks.slacks.nodes_to_reserve(ask.template.shape)
        node = next(each for _, _, each in scheduler.walk_order(ask) if each in equals)
    if cycle.observer:
        cycle.observer.node_picked(ask, node)
    if veto := predicate_veto(node, ask.template):
        if veto is Veto.MAX_PER_NODE:
            scheduler.caches.refused_for_other_pods(ask)
        return False
    reserve(scheduler, ask, node)
    return True


def _try_required_node(cycle: Cycle, ask: Ask) -> bool:
    """Start a DaemonSet's pod on its node, or reserve that node at once. Upstream: Application.tryRequiredNode.

    If the node is too small, no reservation is made, but the cycle still ends: Quirk.OVERSIZED_DAEMON_STARVES_ALL.
    """
    scheduler = cycle.scheduler
    node = scheduler.nodes.by_name.get(ask.template.required_node or "")
    if node is None:
        return False
    for holder in list(node.reservations.values()):  # Upstream: Application.cancelReservations.
        if not holder.template.required_node:
            unreserve(scheduler, holder, Cause.DISPLACED_BY_REQUIRED_POD)
    if try_node(cycle, ask, node):
        return True
    if ask.reserved:
        return False
    if fits(ask.request, node.capacity):
        reserve(scheduler, ask, node)
    return True


def overdrawn_queue(ask: Ask) -> Queue | None:
    """The queue that refuses to be charged for an ask that has headroom. Upstream: Queue.TryIncAllocatedResource.

    There is one only if the ask has a type with the amount 0, and the queue is above its maximum in that type.
    """
    for queue in ask.app.queue.lineage:
        usage_after = {name: amount + queue.usage.get(name, 0) for name, amount in ask.request.items()}
        # A type that the maximum lacks is unlimited, except at root.
        allowed = within(usage_after, queue.maximum) if queue.parent else fits(usage_after, queue.maximum or {})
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
