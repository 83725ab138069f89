"""Making and ending reservations."""

from bisect import insort
from operator import attrgetter

from yksched.decisions import Cause, Op
from yksched.scheduler.state.asks import NEVER, Ask
from yksched.scheduler.state.nodes import Node
from yksched.scheduler.state.scheduler import Scheduler


def reserve(scheduler: Scheduler, ask: Ask, node: Node) -> None:
    """A reservation on another node is moved; one on this node stays as it is."""
    if ask.reserved == node.name:
        return
    unreserve(scheduler, ask, Cause.RESERVATION_MOVED)
    app = ask.app
    ask.reserved, ask.reserved_at = node.name, scheduler.now
    insort(app.reservations, ask, key=attrgetter("name"))
    scheduler.reservations[ask.name] = ask
    app.queue.reserving[app.id] = app
    scheduler.oldest_reserving = min(scheduler.oldest_reserving, ask.created)
    scheduler.nodes.reserve(node, ask)
    scheduler.write(Op.RESERVE, ask, node.name)


def unreserve(scheduler: Scheduler, ask: Ask, cause: Cause) -> None:
    if ask.reserved is None:
        return
    app = ask.app
    scheduler.write(Op.UNRESERVE, ask, ask.reserved, cause=cause)
    scheduler.nodes.unreserve(scheduler.nodes.by_name[ask.reserved], ask)
    ask.reserved = None
    app.reservations.remove(ask)
    del scheduler.reservations[ask.name]
    if not app.reservations and not app.has_left:
        del app.queue.reserving[app.id]
    if not scheduler.reservations:
        scheduler.oldest_reserving = NEVER


def drop_ordinary_reservation(scheduler: Scheduler, node: Node) -> None:
    """Clear the way for an ask that requires this node."""
    for holder in list(node.reservations.values()):
        if not holder.template.required_node:
            unreserve(scheduler, holder, Cause.DISPLACED_BY_REQUIRED_POD)
