"""Pods take a node, are told to leave, and give their node back.

The passes, gangs.py, preemption and updates.py call these functions once they know what is to happen.
To *charge* a pod is to add its request to the usage of a node, a queue, a user or an app.
The functions charge and refund pods, move their apps to the next state, and add the decisions to the scheduler's list.

Some lines only keep a cache or an order up to date:
`spare_pods` is how many more pods are sure to fit within a queue's own maximum.
`moved_siblings` has the queues that must be sorted again, and `reposition` sorts one app into its leaf again.
`pods_by_age` has the started pods, for the search for victims.
"""

from yksched.decisions import Cause, Decision, Op, Why
from yksched.resources import add_to, nonzero, release_from
from yksched.scheduler.app_states import Signal, signal
from yksched.scheduler.pending import count_placeholders, note_arrival, stop_pending
from yksched.scheduler.state.apps import RUNNING, State
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.nodes import Node
from yksched.scheduler.state.scheduler import Scheduler, Timer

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
