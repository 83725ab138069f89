"""Asks become pending, stop being pending, and are forgotten.

The `cluster` package calls these functions when pods arrive and apps leave. The scheduler does when pods start or end.
They keep right all that follows from the pending asks: the totals, the priorities, and the order of apps and queues.

`report_priority` sets an app's priority to that of its first pending ask, and passes it up through the queues.
`reposition` moves an app to its right place among its leaf's waiting apps, or takes it out if nothing is pending.
A *member* is a real pod that has a task group.
"""

from yksched.decisions import Cause
from yksched.resources import common_part, raise_to
from yksched.scheduler.app_states import Signal, signal
from yksched.scheduler.reservations import unreserve
from yksched.scheduler.state.apps import App, State
from yksched.scheduler.state.ask_list import insert_in_order
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.priorities import report_priority, withdraw_app
from yksched.scheduler.state.scheduler import Scheduler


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
        app.pending_members += change
        leaf.pending_members += change
        scheduler.pending_members += change
    leaf.memo.note_change(app)
