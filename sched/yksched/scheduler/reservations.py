"""Making and ending reservations. Upstream: PartitionContext.reserve and unReserve.

A reservation is noted in the ask, its app, its leaf, its node and the scheduler. These functions keep all five in step.
Each change is a decision. The passes and preemption make reservations, and most end when the ask gets a node.
`note_reserved` and `note_unreserved` bring the memos up to date.
"""

from bisect import insort
from operator import attrgetter

from yksched.decisions import Cause, Decision, Op
from yksched.scheduler.shortcuts.memos import note_reserved, note_unreserved
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.nodes import Node
from yksched.scheduler.state.priorities import MAX_PRIORITY
from yksched.scheduler.state.scheduler import Scheduler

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
