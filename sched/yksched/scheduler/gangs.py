"""Gangs: swapping placeholders for real pods, and what happens when time runs out."""

from yksched.decisions import Cause, Op, Why
from yksched.resources import fits
from yksched.scheduler import allocations
from yksched.scheduler.app_states import Signal, signal
from yksched.scheduler.state.apps import App, State
from yksched.scheduler.state.asks import Ask, PodTemplate
from yksched.scheduler.state.nodes import Node
from yksched.scheduler.state.scheduler import Scheduler


def outgrows(real: PodTemplate, placeholder: PodTemplate) -> bool:
    return not fits(real.shape.request, placeholder.shape.request)


def spare_placeholders(app: App, task_group: str | None) -> list[Ask]:
    """Those of a task group that hold a node and are not leaving, by name."""
    held = app.placeholders
    return [
        held[name] for name in sorted(held) if held[name].template.task_group == task_group and not held[name].leaving
    ]


def try_swap(scheduler: Scheduler, app: App) -> Ask | None:
    """Give one real pod the place of a placeholder. Placeholders that are too small for their pod expire."""
    nodes = scheduler.nodes
    first_pair: tuple[Ask, Ask] | None = None
    tried = set()
    for ask in app.pending:
        template = ask.template
        if template.placeholder or template.task_group not in app.placeholder_counts or template in tried:
            continue
        tried.add(template)  # Like pods would fare alike.
        for placeholder in spare_placeholders(app, template.task_group):
            if outgrows(template, placeholder.template):
                allocations.expire(scheduler, placeholder, Cause.SMALLER_THAN_POD)
                continue
            first_pair = first_pair or (ask, placeholder)
            node = nodes.by_name[placeholder.node or ""]
            if not node.predicate_veto(template):
                return _swap(scheduler, ask, placeholder, node)
    # Upstream would swap even a placeholder that a later ask has just expired.
    if first_pair and not first_pair[1].leaving:
        index = scheduler.walker.first_taker(first_pair[0])
        if index < len(nodes.open):
            return _swap(scheduler, *first_pair, nodes.open[index][2])
    return None


def _swap(scheduler: Scheduler, ask: Ask, placeholder: Ask, node: Node) -> Ask:
    allocations.stop_pending(scheduler, ask)
    ask.node = node.name
    ask.partner, placeholder.partner = placeholder, ask
    if node.name != placeholder.node:
        scheduler.nodes.charge(node, ask)
    allocations.tell_to_leave(scheduler, placeholder, Why.REPLACED)
    scheduler.write(Op.REPLACE, ask, node.name, placeholder=placeholder.name)
    return ask


def complete_swap(scheduler: Scheduler, placeholder: Ask) -> None:
    real = _part(placeholder)
    allocations.remove_allocation(scheduler, placeholder, successor_starts=True)
    if real.node == placeholder.node:
        scheduler.nodes.charge(scheduler.nodes.by_name[real.node or ""], real)
    allocations.start(scheduler, real)


def undo_swap(scheduler: Scheduler, side: Ask) -> Ask:
    """Part the two pods, and free the other node if the real pod was charged to one. Returns the real pod."""
    other = _part(side)
    real, placeholder = (other, side) if side.template.placeholder else (side, other)
    if real.node != placeholder.node:
        scheduler.nodes.discharge(scheduler.nodes.by_name[real.node or ""], real)
    return real


def _part(side: Ask) -> Ask:
    other = side.partner
    assert other is not None
    side.partner = other.partner = None
    return other


def placeholder_timeout(scheduler: Scheduler, app: App) -> None:
    app.placeholder_deadline = None
    if app.state in (State.RUNNING, State.COMPLETING):
        _expire_held(scheduler, app, Cause.UNUSED_AT_TIMEOUT)
    else:
        _expire_held(scheduler, app, Cause.GANG_TIMED_OUT)
        signal(scheduler, app, Signal.FAIL if app.gang and app.gang.hard else Signal.RESUME)
        for ask in app.pending:
            allocations.expire(scheduler, ask, Cause.GANG_TIMED_OUT)
        allocations.forget_all(scheduler, app)


def completing_timeout(scheduler: Scheduler, app: App) -> None:
    app.completing_deadline = None
    if app.placeholders:
        _expire_held(scheduler, app, Cause.APP_COMPLETING)
    else:
        signal(scheduler, app, Signal.FINISH)


def _expire_held(scheduler: Scheduler, app: App, cause: Cause) -> None:
    for placeholder in app.placeholders.values():
        if not placeholder.leaving:
            allocations.expire(scheduler, placeholder, cause)
