"""The books: asks arrive, take a node, are told to leave, and end."""

from yksched.decisions import Cause, Decision, Op, Why
from yksched.resources import add_to, nonzero, release_from
from yksched.rules.quirks import Quirk, quirk
from yksched.scheduler.app_states import Signal, signal
from yksched.scheduler.reservations import unreserve
from yksched.scheduler.state.apps import App, State
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.nodes import Node
from yksched.scheduler.state.scheduler import Scheduler, Timer

# Looking up an enum member is slow, and these are on the path of every pod.
_ALLOCATE, _RUNNING = Op.ALLOCATE, State.RUNNING


def add_asks(scheduler: Scheduler, asks: list[Ask]) -> None:
    """Pending asks of one template, created in the same second."""
    first = asks[0]
    if first.app.state in (State.NEW, State.COMPLETING):
        signal(scheduler, first.app, Signal.RUN)
    _note_arrival(first, len(asks))
    first.app.enlist(asks)
    _became_pending(first, len(asks))


def add_running(scheduler: Scheduler, ask: Ask, node: Node) -> None:
    """A pod that is already bound. No check of any kind is made."""
    if ask.app.state is State.NEW:
        signal(scheduler, ask.app, Signal.RUN)
    _note_arrival(ask, 1)
    ask.app.asks[ask.name] = ask
    ask.node = node.name
    scheduler.nodes.charge(node, ask)
    start(scheduler, ask)


def _note_arrival(ask: Ask, count: int) -> None:
    app = ask.app
    app.age_stamp = min(app.age_stamp, ask.created)
    if ask.template.placeholder:
        _count_unspent(ask, count)


def _count_unspent(placeholder: Ask, change: int) -> None:
    unspent, group = placeholder.app.placeholder_counts, placeholder.template.task_group or ""
    unspent[group] = unspent.get(group, 0) + change
    if not unspent[group]:
        del unspent[group]


def _became_pending(ask: Ask, count: int) -> None:
    app = ask.app
    app.refused_at = -1
    for queue in app.queue.lineage:
        queue.pending_size += ask.template.shape.size * count
        queue.key = None
    if ask.template.priority > app.priority:
        app.report_priority()
    app.queue.reposition(app)


def return_to_pending(ask: Ask) -> None:
    ask.node = None
    ask.app.insert_pending([ask])
    _became_pending(ask, 1)


def stop_pending(scheduler: Scheduler, ask: Ask, cause: Cause = Cause.POD_PLACED) -> None:
    app = ask.app
    app.pending.remove(ask)
    size = ask.template.shape.size
    for queue in app.queue.lineage:
        queue.pending_size -= size
        queue.key = None
    if ask.reserved:
        unreserve(scheduler, ask, cause)
    priority = app.priority
    if ask.template.priority >= priority:
        app.report_priority()
    if app.priority != priority or not app.pending:
        app.queue.reposition(app)


def allocate(scheduler: Scheduler, ask: Ask, node: Node) -> None:
    stop_pending(scheduler, ask)
    ask.node = node.name
    scheduler.nodes.charge(node, ask)
    start(scheduler, ask)


def start(scheduler: Scheduler, ask: Ask) -> None:
    """The pod's node has been charged; now its queues, its user and its app are."""
    app, template, node = ask.app, ask.template, ask.node
    assert node is not None
    request = template.shape.request
    ask.started = True
    for queue in app.queue.lineage:
        add_to(queue.usage, request)
        queue.key = None
    scheduler.ledgers.charge(app, request)
    if template.max_per_node:
        template.per_node[node] = template.per_node.get(node, 0) + 1
    scheduler.decisions.append(Decision(scheduler.now, _ALLOCATE, ask.name, node))
    if template.placeholder:
        _hold_placeholder(scheduler, ask)
        return
    app.running += 1
    add_to(app.usage, request)
    if ask.order is None or app.queue.properties.sort_policy == "fair":
        app.queue.reposition(app)
    if app.state is not _RUNNING:
        signal(scheduler, app, Signal.RUN)


@quirk(Quirk.UNPLACED_GANG_NEVER_TIMES_OUT)
def _hold_placeholder(scheduler: Scheduler, ask: Ask) -> None:
    app = ask.app
    assert app.gang is not None
    if not app.placeholders:
        scheduler.gangs += 1
        app.queue.gangs += 1
        if app.state is State.ACCEPTED:
            app.placeholder_deadline = scheduler.start_timer(app, Timer.PLACEHOLDER, app.gang.timeout)
    app.placeholders[ask.name] = ask
    add_to(app.placeholder_usage, ask.request)
    app.queue.reposition(app)
    if nonzero(app.placeholder_usage) == nonzero(app.gang.total):
        signal(scheduler, app, Signal.RUN)


def tell_to_leave(scheduler: Scheduler, ask: Ask, why: Why) -> None:
    ask.leaving = why
    scheduler.failed_searches.clear()


def preempt(scheduler: Scheduler, victim: Ask, by: Ask | None) -> None:
    tell_to_leave(scheduler, victim, Why.PREEMPTED)
    for queue in victim.app.queue.lineage:
        add_to(queue.preempting, victim.request)
    scheduler.write(Op.PREEMPT, victim, victim.node, by=by.name if by else None)


def expire(scheduler: Scheduler, placeholder: Ask, cause: Cause) -> None:
    tell_to_leave(scheduler, placeholder, Why.EXPIRED)
    if not placeholder.started:
        _count_unspent(placeholder, -1)
    scheduler.write(Op.EXPIRE, placeholder, placeholder.node, cause=cause)


def remove_allocation(scheduler: Scheduler, ask: Ask, *, successor_starts: bool = False) -> None:
    """Free what a started pod holds. Its ask stays known until it is forgotten."""
    app, request, node = ask.app, ask.request, ask.node
    assert node is not None
    ask.started = False
    scheduler.nodes.discharge(scheduler.nodes.by_name[node], ask)
    if ask.template.max_per_node:
        ask.template.per_node[node] -= 1
    for queue in app.queue.lineage:
        release_from(queue.usage, request)
        queue.key = None
        if ask.leaving is Why.PREEMPTED:
            release_from(queue.preempting, request)
    sent = _drop_placeholder(scheduler, ask, successor_starts) if ask.template.placeholder else _drop_real(ask)
    scheduler.ledgers.refund(app, request, give_slot_back=sent in (Signal.FINISH, Signal.FAIL))
    if sent:
        signal(scheduler, app, sent)


def _drop_real(ask: Ask) -> Signal | None:
    app = ask.app
    app.running -= 1
    release_from(app.usage, ask.request)
    app.queue.reposition(app)
    return Signal.FINISH if app.idle else None


@quirk(Quirk.LAST_SWAP_PASSES_THROUGH_COMPLETING)
def _drop_placeholder(scheduler: Scheduler, ask: Ask, successor_starts: bool) -> Signal | None:
    app = ask.app
    del app.placeholders[ask.name]
    release_from(app.placeholder_usage, ask.request)
    _count_unspent(ask, -1)
    if app.placeholders:
        return None
    scheduler.gangs -= 1
    app.queue.gangs -= 1
    app.placeholder_deadline = None
    if app.state is State.FAILING:
        return Signal.FAIL
    if app.state is State.RESUMING:
        return Signal.RUN
    if app.state is State.COMPLETING and successor_starts:
        return None  # Upstream completes the app here, and strands the real pod.
    return Signal.FINISH if app.idle else None


@quirk(Quirk.USER_SLOT_LEAKS)
def forget(scheduler: Scheduler, ask: Ask) -> None:
    """Forgetting an ask gives no slot back, even if it was the app's last."""
    app = ask.app
    if not app.asks:
        return
    if app.asks.pop(ask.name, None):
        if ask.node is None:
            stop_pending(scheduler, ask, Cause.POD_DELETED)
        elif ask.template.priority >= app.priority:
            app.report_priority()
    _finish_if_empty(scheduler, app)


def forget_all(scheduler: Scheduler, app: App) -> None:
    for ask in list(app.pending):
        stop_pending(scheduler, ask, Cause.GANG_TIMED_OUT)
    app.asks.clear()
    app.report_priority()


def _finish_if_empty(scheduler: Scheduler, app: App) -> None:
    if app.idle and not app.placeholders and app.state in (State.ACCEPTED, State.RUNNING):
        signal(scheduler, app, Signal.FINISH)
