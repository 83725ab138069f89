"""Gangs: swapping placeholders for real pods, and what happens when time runs out.

A swap has two steps. First a placeholder is told to leave. When it has ended, the real pod starts.
"""

from yksched.decisions import Cause, Decision, Op, Why
from yksched.resources import fits
from yksched.scheduler.allocations import expire, forget_all, remove_allocation, start, stop_pending, tell_to_leave
from yksched.scheduler.app_states import Signal, signal
from yksched.scheduler.predicates import first_to_take, predicate_veto
from yksched.scheduler.state.apps import App, State
from yksched.scheduler.state.asks import Ask, PodTemplate
from yksched.scheduler.state.nodes import Node
from yksched.scheduler.state.scheduler import Scheduler


def outgrows(real: PodTemplate, placeholder: PodTemplate) -> bool:
    """The real pod asks for more of some type than its placeholder holds."""
    return not fits(real.shape.request, placeholder.shape.request)


def spare_placeholders(app: App, task_group: str | None) -> list[Ask]:
    """The placeholders of a task group that hold a node and are not leaving, by name."""
    held = app.placeholders
    names = [name for name, each in held.items() if not each.leaving and each.template.task_group == task_group]
    return [held[name] for name in sorted(names)]


def try_swap(scheduler: Scheduler, app: App) -> bool:
    """Give one real pod the place of a placeholder. Returns whether it did.

    A placeholder that is too small for its pod expires. Upstream: Application.tryPlaceholderAllocate.
    """
    first_pair = None  # The first pod and placeholder that only the predicates kept from a swap.
    tried = set()
    for ask in app.pending:
        template = ask.template
        if template.placeholder or template.task_group not in app.placeholder_counts or template in tried:
            continue
        tried.add(template)  # The other pods of this template would fare the same.
        for placeholder in spare_placeholders(app, template.task_group):
            if outgrows(template, placeholder.template):
                expire(scheduler, placeholder, Cause.SMALLER_THAN_POD)
                continue
            node = _node_of(scheduler, placeholder)
            if not predicate_veto(node, template):
                _swap(scheduler, ask, placeholder, node)
                return True
            if first_pair is None:
                first_pair = ask, placeholder
    return first_pair is not None and _try_swap_to_another_node(scheduler, *first_pair)


def complete_swap(scheduler: Scheduler, placeholder: Ask) -> None:
    """The placeholder has ended, so its real pod starts. Upstream: Application.ReplaceAllocation."""
    real = _separate(placeholder)
    remove_allocation(scheduler, placeholder, successor_starts=True)
    if real.node == placeholder.node:
        scheduler.nodes.charge(_node_of(scheduler, real), real)
    if real.name not in real.app.asks:  # The gang has run out of time in the middle of the swap.
        real.app.forgotten += (real,)  # Preemption can still find the pod.
    start(scheduler, real)


def undo_swap(scheduler: Scheduler, side: Ask) -> Ask:
    """Call off the swap that this pod is one side of. Returns the real pod."""
    other = _separate(side)
    real, placeholder = (other, side) if side.template.placeholder else (side, other)
    if real.node != placeholder.node:
        scheduler.nodes.refund(_node_of(scheduler, real), real)
    return real


def placeholder_timeout(scheduler: Scheduler, app: App) -> None:
    """The gang's time has run out, so its placeholders expire. Upstream: Application.timeoutPlaceholderProcessing.

    If the app does not run yet, its pending asks go too. A hard gang then fails, and a soft one goes on without a gang.
    """
    app.placeholder_deadline = None
    if app.state in (State.RUNNING, State.COMPLETING):
        _expire_held(scheduler, app, Cause.UNUSED_AT_TIMEOUT)
        return
    _expire_held(scheduler, app, Cause.GANG_TIMED_OUT)
    signal(scheduler, app, Signal.FAIL if app.gang and app.gang.hard else Signal.RESUME)
    for ask in app.pending:
        expire(scheduler, ask, Cause.GANG_TIMED_OUT)
    forget_all(scheduler, app)


def completing_timeout(scheduler: Scheduler, app: App) -> None:
    """The app has been idle for 30 s. Its placeholders expire or, if it has none, it is completed.

    Upstream: Application.timeoutStateTimer.
    """
    app.completing_deadline = None
    if app.placeholders:
        _expire_held(scheduler, app, Cause.APP_COMPLETING)
    else:
        signal(scheduler, app, Signal.FINISH)


def _try_swap_to_another_node(scheduler: Scheduler, ask: Ask, placeholder: Ask) -> bool:
    """The pod's predicates refuse the node of every placeholder, so it looks for a node of its own."""
    if placeholder.leaving:
        return False  # A later ask has just expired it. Upstream would swap it all the same.
    if scheduler.caches.walks.all_refuse(ask):
        return False
    entries = scheduler.walk_order(ask)
    _, _, node = entries[first_to_take(entries, ask)]
    _swap(scheduler, ask, placeholder, node)
    return True


def _swap(scheduler: Scheduler, ask: Ask, placeholder: Ask, node: Node) -> None:
    """The placeholder starts to leave. If the real pod goes to another node, that node is charged at once."""
    stop_pending(scheduler, ask)
    ask.node = node.name
    ask.partner = placeholder
    placeholder.partner = ask
    if node.name != placeholder.node:
        scheduler.nodes.charge(node, ask)
    tell_to_leave(scheduler, placeholder, Why.REPLACED)
    scheduler.decisions.append(Decision(scheduler.now, Op.REPLACE, ask.name, node.name, placeholder=placeholder.name))


def _separate(side: Ask) -> Ask:
    """Unlink the two sides of a swap. Returns the other side."""
    other = side.partner
    assert other is not None
    side.partner = other.partner = None
    return other


def _node_of(scheduler: Scheduler, ask: Ask) -> Node:
    assert ask.node is not None
    return scheduler.nodes.by_name[ask.node]


def _expire_held(scheduler: Scheduler, app: App, cause: Cause) -> None:
    """Expire the app's placeholders that hold a node, but not those that have expired or are in a swap."""
    for placeholder in app.placeholders.values():
        if placeholder.released:
            continue
        if not placeholder.preempted or scheduler.rules.preempted_placeholder_expires:
            expire(scheduler, placeholder, cause)
