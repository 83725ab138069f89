"""How the priority of pending asks travels from an app up to root. Upstream: Queue.UpdateApplicationPriority.

Each app reports its priority to its leaf, and each queue to its parent. A queue stores the last report of each.
Its raw priority is the highest of them. Its offset and its fence turn that into the priority that it is sorted by.
pending.py calls `report_priority` when an app's highest pending priority may have changed.
A queue has `changed_kind` if it has become a leaf or a parent since its raw priority was last worked out.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from yksched.scheduler.state.apps import App
    from yksched.scheduler.state.queues import Queue

MIN_PRIORITY = -(2**31)  # It also means that nothing is pending.
MAX_PRIORITY = 2**31 - 1


def report_priority(app: App) -> None:
    """Work out the app's priority again, and pass it up. A queue that has become a parent does not listen to apps."""
    app.priority = app.pending[0].template.priority if app.pending else MIN_PRIORITY
    leaf = app.queue
    if not leaf.is_leaf:
        return
    if app.reported_priority != app.priority or leaf.changed_kind:
        _replace_report(leaf.app_priorities, app.reported_priority, app.priority)
        app.reported_priority = app.priority
        _recount(leaf)
    _report_to_root(leaf)


def withdraw_app(app: App) -> None:
    """An app leaves its queue, which deletes its report."""
    _replace_report(app.queue.app_priorities, app.reported_priority, MIN_PRIORITY)
    app.priority = app.reported_priority = MIN_PRIORITY
    _recount(app.queue)
    _report_to_root(app.queue)


def withdraw_child(parent: Queue, child: Queue) -> None:
    """A queue is removed, and its parent deletes its report."""
    _replace_report(parent.child_priorities, child.reported_priority, MIN_PRIORITY)
    _recount(parent)
    _report_to_root(parent)


def apply_priority_policy(queue: Queue) -> None:
    """Work out the queue's priority from its raw priority.

    A reload calls this and reports nothing upwards: Quirk.RELOAD_REPORTS_NO_PRIORITY.
    """
    offset = queue.properties.priority_offset
    if queue.raw_priority == MIN_PRIORITY:
        queue.priority = MIN_PRIORITY
    elif queue.properties.priority_policy == "fence":
        queue.priority = offset
    else:
        queue.priority = min(max(queue.raw_priority + offset, MIN_PRIORITY), MAX_PRIORITY)
    queue.moved_siblings.add(queue)  # Its place among its siblings must be worked out again.


def _report_to_root(queue: Queue) -> None:
    """Climb all the way, even if nothing has changed here. An offset that a reload changed travels only this way."""
    parent = queue.parent
    while parent is not None and not parent.is_leaf:
        if queue.reported_priority != queue.priority or parent.changed_kind:
            _replace_report(parent.child_priorities, queue.reported_priority, queue.priority)
            queue.reported_priority = queue.priority
            _recount(parent)
        queue, parent = parent, parent.parent


def _recount(queue: Queue) -> None:
    """Work out the queue's priority again, from the reports that it has stored."""
    reports = queue.app_priorities if queue.is_leaf else queue.child_priorities
    raw_priority = max(reports, default=MIN_PRIORITY)
    queue.changed_kind = False
    if raw_priority != queue.raw_priority:
        queue.raw_priority = raw_priority
        apply_priority_policy(queue)


def _replace_report(counts: dict[int, int], old: int, new: int) -> None:
    """`counts` says how many apps, or how many children, last reported each priority."""
    if old != MIN_PRIORITY:
        counts[old] -= 1
        if counts[old] == 0:
            del counts[old]
    if new != MIN_PRIORITY:
        counts[new] = counts.get(new, 0) + 1
