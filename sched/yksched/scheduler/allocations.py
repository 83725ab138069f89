"""The life of an ask: it becomes pending, may reserve a node, starts, is told to leave, ends and is forgotten.

These functions carry out what has been decided. They keep the totals, priorities and orders right, move apps to their
next state, and write the decisions.
"""

from bisect import insort
from operator import attrgetter
from typing import Final

from yksched.decisions import Cause, Decision, Op, Why
from yksched.resources import add_to, nonzero, release_from
from yksched.scheduler.app_states import Signal, signal
from yksched.scheduler.state.apps import RUNNING, App, State
from yksched.scheduler.state.asks import Ask, insert_in_order
from yksched.scheduler.state.nodes import Node
from yksched.scheduler.state.scheduler import Scheduler, Timer

_ALLOCATE: Final = Op.ALLOCATE  # Looking up a member of an enum is slow, and this is on the path of every pod.
_name_of: Final = attrgetter("name")


# Pending asks.


def add_asks(scheduler: Scheduler, asks: list[Ask]) -> None:
    """Add pending asks of one template that were created in the same second. Upstream: AddAllocationAsk."""
    first = asks[0]
    app = first.app
    if app.state in (State.NEW, State.COMPLETING):
        signal(scheduler, app, Signal.RUN)
    _note_arrival(scheduler, first, len(asks))
    app.ask_list.add(asks, app.asks, app.pending)
    _became_pending(scheduler, first, len(asks))
    scheduler.caches.asks_added(app.queue, first.template.shape.request)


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
        app.queue.report_priority(app)
    if app.priority != priority_before or not app.pending or app.queue.own_order.app_key:
        app.queue.reposition(app)


def _note_arrival(scheduler: Scheduler, ask: Ask, count: int) -> None:
    """An app is as old as its oldest pod."""
    app = ask.app
    if ask.created < app.age_stamp and not scheduler.rules.age_is_submission_time:
        app.age_stamp = ask.created
    if ask.template.placeholder:
        _count_placeholders(scheduler, ask, count)


def _became_pending(scheduler: Scheduler, ask: Ask, count: int) -> None:
    app = ask.app
    _count_pending(scheduler, ask, count)
    if ask.template.priority > app.priority:
        app.queue.report_priority(app)
    app.queue.reposition(app)


def _count_pending(scheduler: Scheduler, ask: Ask, change: int) -> None:
    """Keep the totals right when this many asks of one template become pending, or stop being so."""
    app, template = ask.app, ask.template
    leaf = app.queue
    leaf.add_pending(template.shape.size * change)
    if template.required_node:
        leaf.pending_required += change
    if template.task_group and not template.placeholder:
        app.pending_gang_pods += change
        leaf.pending_gang_pods += change
        scheduler.pending_gang_pods += change
    scheduler.caches.pending_changed(ask, change)


def _count_placeholders(scheduler: Scheduler, placeholder: Ask, change: int) -> None:
    app, task_group = placeholder.app, placeholder.template.task_group or ""
    count = app.placeholder_counts.get(task_group, 0) + change
    if count:
        app.placeholder_counts[task_group] = count
    else:
        del app.placeholder_counts[task_group]
    scheduler.caches.app_changed(app)


def _reposition(scheduler: Scheduler, app: App) -> None:
    """For a change to the app's age or usage, which concerns the caches only if it changes the app's key."""
    if app.queue.reposition(app):
        scheduler.caches.app_changed(app)


# Reservations.


def reserve(scheduler: Scheduler, ask: Ask, node: Node) -> None:
    """If the ask has reserved another node, that reservation ends. Upstream: PartitionContext.reserve."""
    if ask.reserved == node.name:
        return
    unreserve(scheduler, ask, Cause.RESERVATION_MOVED)
    app = ask.app
    ask.reserved = node.name
    ask.reserved_at = scheduler.now
    insort(app.reservations, ask, key=_name_of)
    scheduler.reservations[ask.name] = ask
    app.queue.reserving[app.id] = app
    scheduler.nodes.reserve(node, ask)
    scheduler.caches.reserved(ask)
    scheduler.decisions.append(Decision(scheduler.now, Op.RESERVE, ask.name, node.name))


def unreserve(scheduler: Scheduler, ask: Ask, cause: Cause) -> None:
    """End the ask's reservation, if it has one. Upstream: PartitionContext.unReserve."""
    if ask.reserved is None:
        return
    app = ask.app
    scheduler.decisions.append(Decision(scheduler.now, Op.UNRESERVE, ask.name, ask.reserved, cause=cause))
    scheduler.nodes.unreserve(scheduler.nodes.by_name[ask.reserved], ask)
    ask.reserved = None
    app.reservations.remove(ask)
    del scheduler.reservations[ask.name]
    if not app.reservations and not app.has_left:
        del app.queue.reserving[app.id]
    scheduler.caches.unreserved(ask)


# Pods start.


def allocate(scheduler: Scheduler, ask: Ask, node: Node) -> None:
    """A pending ask starts on this node."""
    stop_pending(scheduler, ask)
    ask.node = node.name
    scheduler.nodes.charge(node, ask)
    start(scheduler, ask)


def add_running(scheduler: Scheduler, ask: Ask, node: Node) -> None:
    """A pod arrives that is on a node already. No check of any kind is made. Upstream: UpdateAllocation."""
    app = ask.app
    if app.state is State.NEW:
        signal(scheduler, app, Signal.RUN)
    _note_arrival(scheduler, ask, 1)
    app.asks[ask.name] = ask
    ask.node = node.name
    scheduler.nodes.charge(node, ask)
    start(scheduler, ask)
    _reposition(scheduler, app)  # The pod may have made its app older.
    scheduler.caches.running_pod_added(app.queue)


def start(scheduler: Scheduler, ask: Ask) -> None:
    """Charge the pod's queues, user and app. Its node has been charged already. Upstream: addAllocationInternal."""
    app, template, node = ask.app, ask.template, ask.node
    assert node is not None
    request = template.shape.request
    ask.started = True
    app.queue.charge(request)
    scheduler.ledgers.charge(app, request)
    if template.depends_on_pods:
        scheduler.nodes.count_pod(scheduler.nodes.by_name[node], template, +1)
    scheduler.caches.pod_started(ask)
    scheduler.decisions.append(Decision(scheduler.now, _ALLOCATE, ask.name, node))
    if template.placeholder:
        _hold_placeholder(scheduler, ask)
        return
    app.running += 1
    if app.kept_usage is not None:
        add_to(app.kept_usage, request)
    if app.queue.sorts_by_usage:
        _reposition(scheduler, app)
    if app.state is not RUNNING:
        signal(scheduler, app, Signal.RUN)


def _hold_placeholder(scheduler: Scheduler, ask: Ask) -> None:
    """Once all of its placeholders hold a node, the gang has gathered, and its app runs.

    The gang's timer starts only with its first placeholder: Quirk.UNPLACED_GANG_NEVER_TIMES_OUT.
    """
    app = ask.app
    assert app.gang is not None
    if not app.placeholders:
        scheduler.apps_with_placeholders += 1
        app.queue.apps_with_placeholders[app.id] = app
        if app.state is State.ACCEPTED:
            app.placeholder_deadline = scheduler.start_timer(app, Timer.PLACEHOLDER, app.gang.timeout)
    app.placeholders[ask.name] = ask
    add_to(app.placeholder_usage, ask.request)
    if nonzero(app.placeholder_usage) == nonzero(app.gang.total):
        signal(scheduler, app, Signal.RUN)


# Pods leave.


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
        _count_placeholders(scheduler, placeholder, -1)
    scheduler.decisions.append(Decision(scheduler.now, Op.EXPIRE, placeholder.name, placeholder.node, cause=cause))


def tell_to_leave(scheduler: Scheduler, ask: Ask, why: Why) -> None:
    """The pod keeps its node until Kubernetes ends it."""
    ask.leaving = why
    if why is Why.PREEMPTED:
        ask.preempted = True
    else:
        ask.released = True
    scheduler.caches.pod_told_to_leave()


def remove_allocation(scheduler: Scheduler, ask: Ask, *, successor_starts: bool = False) -> None:
    """Free what a started pod holds. Its ask stays known until it is forgotten. Upstream: removeAllocationInternal.

    `successor_starts` says that it is the placeholder of a swap, whose real pod starts next.
    """
    app, template, node = ask.app, ask.template, ask.node
    assert node is not None
    request = template.shape.request
    ask.started = False
    scheduler.nodes.refund(scheduler.nodes.by_name[node], ask)
    app.queue.refund(request, preempted=ask.preempted)
    if template.depends_on_pods:
        scheduler.nodes.count_pod(scheduler.nodes.by_name[node], template, -1)
    scheduler.caches.pod_ended(ask)
    if template.placeholder:
        next_signal = _drop_placeholder(scheduler, ask, successor_starts)
    else:
        next_signal = _drop_real_pod(scheduler, ask)
    if next_signal is None:
        scheduler.ledgers.refund(app, request, give_slot_back=False)
    else:
        scheduler.ledgers.refund(app, request, give_slot_back=next_signal is not Signal.RUN)
        signal(scheduler, app, next_signal)


def _drop_real_pod(scheduler: Scheduler, ask: Ask) -> Signal | None:
    """Take an ended pod out of its app. Returns the signal that the app gets because of it, if any."""
    app = ask.app
    app.running -= 1
    if app.kept_usage is not None:
        release_from(app.kept_usage, ask.template.shape.request)
    if app.queue.sorts_by_usage:
        _reposition(scheduler, app)
    return None if app.pending or app.running else Signal.FINISH


def _drop_placeholder(scheduler: Scheduler, ask: Ask, successor_starts: bool) -> Signal | None:
    """Take an ended placeholder out of its app. Returns the signal that the app gets because of it, if any.

    The real pod of a swap has not started yet, so the app can be idle: Quirk.LAST_SWAP_PASSES_THROUGH_COMPLETING.
    """
    app = ask.app
    del app.placeholders[ask.name]
    release_from(app.placeholder_usage, ask.request)
    _count_placeholders(scheduler, ask, -1)
    if app.placeholders:
        return None
    scheduler.apps_with_placeholders -= 1
    del app.queue.apps_with_placeholders[app.id]
    app.placeholder_deadline = None
    if app.state is State.FAILING:
        return Signal.FAIL
    if app.state is State.RESUMING:
        return Signal.RUN
    if app.state is State.COMPLETING and successor_starts:
        return None  # Upstream completes the app here, and the real pod never starts.
    return Signal.FINISH if app.idle else None


# Asks and apps are forgotten.


def forget(scheduler: Scheduler, ask: Ask) -> None:
    """The pod has been deleted. An app that has no pod left begins to complete. Upstream: removeAsksInternal.

    The app's slot under its user's limit is not given back here, even for its last ask: Quirk.USER_SLOT_LEAKS.
    """
    app = ask.app
    if not app.asks:
        return
    if app.asks.pop(ask.name, None):
        app.ask_list.forget(ask)
        if ask.node is None:
            stop_pending(scheduler, ask, Cause.POD_DELETED)
        elif ask.template.priority >= app.priority:
            app.queue.report_priority(app)
    if app.idle and not app.placeholders and app.state in (State.ACCEPTED, State.RUNNING):
        signal(scheduler, app, Signal.FINISH)


def forget_all(scheduler: Scheduler, app: App) -> None:
    """The app's gang has run out of time, so all of its asks are forgotten."""
    for ask in list(app.pending):
        stop_pending(scheduler, ask, Cause.GANG_TIMED_OUT)
    app.asks.clear()
    app.ask_list.forget_all()
    app.queue.report_priority(app)


def remove_app(scheduler: Scheduler, app: App) -> None:
    """A completed or failed app leaves its queue. Upstream: Queue.RemoveApplication.

    If it was a starting app, it keeps its slot in the queues above the leaf: Quirk.STARTING_SLOT_LEAKS.
    """
    leaf = app.queue
    for ask in app.pending:  # It can have any only after a swap that lost its node.
        _count_pending(scheduler, ask, -1)
    app.pending.clear()
    app.asks.clear()
    leaf.withdraw_priority(app)
    _reposition(scheduler, app)
    leaf.starting_apps.discard(app.id)
    leaf.reserving.pop(app.id, None)
    scheduler.ledgers.leave_account(app)
    del leaf.apps[app.id], scheduler.apps[app.id]
    scheduler.caches.app_removed(app)
