"""Pods take a node, are told to leave, and give their node back."""

from bisect import insort
from operator import attrgetter

from yksched.decisions import Cause, Decision, Op, Why
from yksched.resources import add_to, common_part, nonzero, raise_to, release_from
from yksched.scheduler.app_states import Signal, signal
from yksched.scheduler.caches.memos import note_reserved, note_unreserved
from yksched.scheduler.state.apps import RUNNING, App, State
from yksched.scheduler.state.asks import Ask, insert_in_order
from yksched.scheduler.state.nodes import Node
from yksched.scheduler.state.queues import MAX_PRIORITY, report_priority, withdraw_app
from yksched.scheduler.state.scheduler import Scheduler, Timer

# WAS scheduler.reservations
# Making and ending reservations. Upstream: PartitionContext.reserve and unReserve.
#
# A reservation is noted in the ask, its app, its leaf, its node and the scheduler. These functions keep all five in
# step.
# Each change is a decision. The passes and preemption make reservations, and most end when the ask gets a node.
# `note_reserved` and `note_unreserved` bring the memos up to date.

_name_of = attrgetter("name")


def reserve(scheduler: Scheduler, ask: Ask, node: Node) -> None:
    """Reserve the node for the ask. If the ask has reserved another node, that reservation ends."""
    if ask.reserved == node.name:
        return
    unreserve(scheduler, ask, Cause.RESERVATION_MOVED)
    app = ask.app
    ask.reserved = node.name
    ask.reserved_at = scheduler.now
    insort(app.reservations, ask, key=_name_of)
    scheduler.reservations[ask.name] = ask
    scheduler.lowest_reserving = min(scheduler.lowest_reserving, ask.template.priority)
    app.queue.reserving[app.id] = app
    scheduler.nodes.reserve(node, ask)
    note_reserved(ask)
    scheduler.decisions.append(Decision(scheduler.now, Op.RESERVE, ask.name, node.name))


def unreserve(scheduler: Scheduler, ask: Ask, cause: Cause) -> None:
    """End the ask's reservation, if it has one."""
    if ask.reserved is None:
        return
    app = ask.app
    scheduler.decisions.append(Decision(scheduler.now, Op.UNRESERVE, ask.name, ask.reserved, cause=cause))
    scheduler.nodes.unreserve(scheduler.nodes.by_name[ask.reserved], ask)
    ask.reserved = None
    app.reservations.remove(ask)
    del scheduler.reservations[ask.name]
    if not scheduler.reservations:
        scheduler.lowest_reserving = MAX_PRIORITY
    if not app.reservations and not app.has_left:
        del app.queue.reserving[app.id]
    note_unreserved(ask)


def drop_ordinary_reservation(scheduler: Scheduler, node: Node) -> None:
    """End the node's reservation, unless its holder requires the node. Upstream: Application.cancelReservations.

    That clears the way for an ask that requires this node.
    """
    for holder in list(node.reservations.values()):
        if not holder.template.required_node:
            unreserve(scheduler, holder, Cause.DISPLACED_BY_REQUIRED_POD)


# WAS scheduler.pending
# Asks become pending, stop being pending, and are forgotten.
#
# The `cluster` package calls these functions when pods arrive and apps leave. The scheduler does when pods start or
# end.
# They keep right all that follows from the pending asks: the totals, the priorities, and the order of apps and queues.
#
# `report_priority` sets an app's priority to that of its first pending ask, and passes it up through the queues.
# `reposition` moves an app to its right place among its leaf's waiting apps, or takes it out if nothing is pending.
# A *member* is a real pod that has a task group.


def add_asks(scheduler: Scheduler, asks: list[Ask]) -> None:
    """Add pending asks of one template that were created in the same second. Upstream: AddAllocationAsk."""
    first = asks[0]
    app = first.app
    if app.state in (State.NEW, State.COMPLETING):
        signal(scheduler, app, Signal.RUN)
    note_arrival(scheduler, first, len(asks))
    for queue in app.queue.lineage:
        raise_to(queue.largest_request, first.template.shape.request)
        queue.spare_pods = 0  # It counted how many more pods of the old largest request fit in the maximum.
    app.queue.smallest_request = common_part(first.template.shape.request, app.queue.smallest_request)
    app.ask_list.add(asks, app.asks, app.pending)
    _became_pending(scheduler, first, len(asks))


def note_arrival(scheduler: Scheduler, ask: Ask, count: int) -> None:
    """So many pods like this one have arrived, pending or running. An app is as old as its oldest pod."""
    app = ask.app
    if ask.created < app.age_stamp and not scheduler.rules.age_is_submission_time:
        app.age_stamp = ask.created
    if ask.template.placeholder:
        count_placeholders(ask, count)


def count_placeholders(placeholder: Ask, change: int) -> None:
    """Add `change` to the count of the placeholder's task group. While that has any, its real pods wait for a swap."""
    app, task_group = placeholder.app, placeholder.template.task_group or ""
    count = app.placeholder_counts.get(task_group, 0) + change
    if count:
        app.placeholder_counts[task_group] = count
    else:
        del app.placeholder_counts[task_group]
    app.queue.memo.note_change(app)


def return_to_pending(scheduler: Scheduler, ask: Ask) -> None:
    """Its swap was interrupted, so the ask goes back to its old place in the list. Upstream: DeallocateAsk."""
    ask.node = None
    insert_in_order(ask.app.pending, [ask])
    _became_pending(scheduler, ask, 1)


def stop_pending(scheduler: Scheduler, ask: Ask, cause: Cause = Cause.POD_PLACED) -> None:
    """The ask has a node, or has gone. Its reservation, if it has one, ends for this `cause`."""
    app = ask.app
    app.pending.remove(ask)
    _count_pending(scheduler, ask, -1)
    if ask.reserved:
        unreserve(scheduler, ask, cause)
    priority_before = app.priority
    if ask.template.priority >= priority_before:
        report_priority(app)
    if app.priority != priority_before or not app.pending:
        app.queue.reposition(app)


def forget(scheduler: Scheduler, ask: Ask) -> None:
    """The pod has been deleted. An app that has no pod left begins to complete.

    The app's slot under its user's limit is not given back here, even for its last ask: Quirk.USER_SLOT_LEAKS.
    Upstream: Application.removeAsksInternal.
    """
    app = ask.app
    if not app.asks:
        return
    if app.asks.pop(ask.name, None):
        app.ask_list.forget(ask)
        if ask.node is None:
            stop_pending(scheduler, ask, Cause.POD_DELETED)
        elif ask.template.priority >= app.priority:
            report_priority(app)
    if app.idle and not app.placeholders and app.state in (State.ACCEPTED, State.RUNNING):
        signal(scheduler, app, Signal.FINISH)


def forget_all(scheduler: Scheduler, app: App) -> None:
    """The app's gang has run out of time, so all of its asks are forgotten."""
    for ask in list(app.pending):
        stop_pending(scheduler, ask, Cause.GANG_TIMED_OUT)
    app.asks.clear()
    app.ask_list.forget_all()
    report_priority(app)


def remove_app(scheduler: Scheduler, app: App) -> None:
    """A completed or failed app leaves its queue. Upstream: Queue.RemoveApplication.

    If it was a starting app, it keeps its slot in the queues above the leaf: Quirk.STARTING_SLOT_LEAKS.
    """
    leaf = app.queue
    for ask in app.pending:  # It can have any only after a swap that lost its node.
        _count_pending(scheduler, ask, -1)
    app.pending.clear()
    app.asks.clear()
    withdraw_app(app)
    leaf.reposition(app)
    leaf.starting_apps.discard(app.id)
    leaf.reserving.pop(app.id, None)
    if app.reservations:
        leaf.memo.reserved_stall = leaf.memo.tally = None
    scheduler.app_counts_version += 1
    scheduler.ledgers.leave_account(app)
    del leaf.apps[app.id], scheduler.apps[app.id]


def _became_pending(scheduler: Scheduler, ask: Ask, count: int) -> None:
    """`count` asks like this one have joined the app's pending asks. Update the totals, the priority and the order."""
    app = ask.app
    _count_pending(scheduler, ask, count)
    if ask.template.priority > app.priority:
        report_priority(app)
    app.queue.reposition(app)


def _count_pending(scheduler: Scheduler, ask: Ask, change: int) -> None:
    """Keep the totals right when so many asks like this one become pending, or stop being so."""
    app, template = ask.app, ask.template
    leaf, shape = app.queue, template.shape
    size = shape.size * change
    for queue in leaf.lineage:
        queue.pending_size += size
        queue.moved_siblings.add(queue)  # Its parent must find its place in the order of queues again.
    if template.required_node:
        leaf.pending_required += change
    if template.task_group and not template.placeholder:
        app.pending_gang_pods += change
        leaf.pending_gang_pods += change
        scheduler.pending_gang_pods += change
    leaf.memo.note_change(app)


# WAS scheduler.allocations
# Pods take a node, are told to leave, and give their node back.
#
# The passes, gangs.py, preemption and updates.py call these functions once they know what is to happen.
# To *charge* a pod is to add its request to the usage of a node, a queue, a user or an app.
# The functions charge and refund pods, move their apps to the next state, and add the decisions to the scheduler's
# list.
#
# Some lines only keep a cache or an order up to date:
# `spare_pods` is how many more pods are sure to fit within a queue's own maximum.
# `moved_siblings` has the queues that must be sorted again, and `reposition` sorts one app into its leaf again.
# `pods_by_age` has the started pods, for the search for victims.

_ALLOCATE = Op.ALLOCATE  # Looking up a member of an enum is slow, and this is on the path of every pod.


def allocate(scheduler: Scheduler, ask: Ask, node: Node) -> None:
    """A pending ask starts on this node."""
    stop_pending(scheduler, ask)
    ask.node = node.name
    scheduler.nodes.charge(node, ask)
    start(scheduler, ask)


def add_running(scheduler: Scheduler, ask: Ask, node: Node) -> None:
    """A pod arrives that is on a node already. No check of any kind is made. Upstream: UpdateAllocation."""
    if ask.app.state is State.NEW:
        signal(scheduler, ask.app, Signal.RUN)
    note_arrival(scheduler, ask, 1)
    for queue in ask.app.queue.lineage:
        queue.spare_pods = 0  # This pod may be larger than any that has been pending.
    ask.app.asks[ask.name] = ask
    ask.node = node.name
    scheduler.nodes.charge(node, ask)
    start(scheduler, ask)


def start(scheduler: Scheduler, ask: Ask) -> None:
    """The pod's node has been charged. Now its queues, its user and its app are. Upstream: addAllocationInternal."""
    app, template, node = ask.app, ask.template, ask.node
    assert node is not None
    request = template.shape.request
    ask.started = True
    if scheduler.searches.pods_by_age is not None:
        scheduler.searches.pods_by_age.add(ask)
    scheduler.root.usage_version += 1
    for queue in app.queue.lineage:
        add_to(queue.usage, request)
        queue.spare_pods -= 1
        queue.moved_siblings.add(queue)
    scheduler.ledgers.charge(app, request)
    if template.max_per_node:
        template.per_node[node] = template.per_node.get(node, 0) + 1
    scheduler.decisions.append(Decision(scheduler.now, _ALLOCATE, ask.name, node))
    if template.placeholder:
        _hold_placeholder(scheduler, ask)
        return
    app.running += 1
    add_to(app.usage, request)
    arrived_running = ask.order is None  # Then it may have made its app older.
    if arrived_running or app.queue.properties.sort_policy == "fair":
        app.queue.reposition(app)
    if app.state is not RUNNING:
        signal(scheduler, app, Signal.RUN)


def preempt(scheduler: Scheduler, victim: Ask, by: Ask | None, *, counted: bool = True) -> None:
    """Tell a pod to leave, to make room for another or, with no `by`, to enforce a maximum.

    If it is not `counted`, its queues do not learn that its room will come free.
    """
    tell_to_leave(scheduler, victim, Why.PREEMPTED)
    if counted:
        for queue in victim.app.queue.lineage:
            add_to(queue.preempting, victim.request)
    by_name = by.name if by else None
    scheduler.decisions.append(Decision(scheduler.now, Op.PREEMPT, victim.name, victim.node, by=by_name))


def expire(scheduler: Scheduler, placeholder: Ask, cause: Cause) -> None:
    """Drop a placeholder. One that holds a node is told to leave, and a pending one is gone at once."""
    tell_to_leave(scheduler, placeholder, Why.EXPIRED)
    if not placeholder.started:
        count_placeholders(placeholder, -1)
    scheduler.decisions.append(Decision(scheduler.now, Op.EXPIRE, placeholder.name, placeholder.node, cause=cause))


def tell_to_leave(scheduler: Scheduler, ask: Ask, why: Why) -> None:
    """Note why the pod must leave. It keeps its node until the workload ends it."""
    ask.leaving = why
    if why is Why.PREEMPTED:
        ask.preempted = True
    else:
        ask.released = True
    scheduler.searches.forget()  # It is no longer a possible victim.


def remove_allocation(scheduler: Scheduler, ask: Ask, *, successor_starts: bool = False) -> None:
    """Free what a started pod holds. Its ask stays known until it is forgotten. Upstream: removeAllocationInternal.

    `successor_starts` says that it is the placeholder of a swap, whose real pod starts next.
    """
    app, template, node = ask.app, ask.template, ask.node
    assert node is not None
    request = template.shape.request
    ask.started = False
    if scheduler.searches.pods_by_age is not None:
        scheduler.searches.pods_by_age.remove(ask)
    scheduler.root.usage_version += 1
    scheduler.nodes.discharge(scheduler.nodes.by_name[node], ask)
    if template.max_per_node:
        template.per_node[node] -= 1
    for queue in app.queue.lineage:
        release_from(queue.usage, request)
        queue.moved_siblings.add(queue)
        if ask.preempted:
            release_from(queue.preempting, request)
    next_signal = _drop_placeholder(scheduler, ask, successor_starts) if template.placeholder else _drop_real_pod(ask)
    if next_signal is None:
        scheduler.ledgers.refund(app, request, give_slot_back=False)
    else:
        scheduler.ledgers.refund(app, request, give_slot_back=next_signal is not Signal.RUN)
        signal(scheduler, app, next_signal)


def _hold_placeholder(scheduler: Scheduler, ask: Ask) -> None:
    """A placeholder has started. Once all of them hold a node, the gang has gathered, and its app runs.

    The gang's timer starts only with its first placeholder: Quirk.UNPLACED_GANG_NEVER_TIMES_OUT.
    """
    app = ask.app
    assert app.gang is not None
    if not app.placeholders:
        scheduler.gangs += 1
        app.queue.gangs[app.id] = app
        if app.state is State.ACCEPTED:
            app.placeholder_deadline = scheduler.start_timer(app, Timer.PLACEHOLDER, app.gang.timeout)
    app.placeholders[ask.name] = ask
    add_to(app.placeholder_usage, ask.request)
    app.queue.reposition(app)
    if nonzero(app.placeholder_usage) == nonzero(app.gang.total):
        signal(scheduler, app, Signal.RUN)


def _drop_real_pod(ask: Ask) -> Signal | None:
    """Take an ended pod out of its app. Returns the signal that the app gets because of it, if any."""
    app = ask.app
    app.running -= 1
    release_from(app.usage, ask.template.shape.request)
    if app.pending:
        app.queue.reposition(app)
    elif not app.running:
        return Signal.FINISH
    return None


def _drop_placeholder(scheduler: Scheduler, ask: Ask, successor_starts: bool) -> Signal | None:
    """Take an ended placeholder out of its app. Returns the signal that the app gets because of it, if any.

    The real pod of a swap has not started yet, so the app can be idle: Quirk.LAST_SWAP_PASSES_THROUGH_COMPLETING.
    """
    app = ask.app
    del app.placeholders[ask.name]
    release_from(app.placeholder_usage, ask.request)
    count_placeholders(ask, -1)
    if app.placeholders:
        return None
    scheduler.gangs -= 1
    del app.queue.gangs[app.id]
    app.placeholder_deadline = None
    if app.state is State.FAILING:
        return Signal.FAIL
    if app.state is State.RESUMING:
        return Signal.RUN
    if app.state is State.COMPLETING and successor_starts:
        return None  # Upstream completes the app here, and the real pod never starts.
    if app.idle:
        return Signal.FINISH
    return None
