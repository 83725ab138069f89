"""An app whose asks are all above its user's limit is skipped, until something could ease that limit.

The ledgers count such `easings`, for example a pod that ends. An app's memo notes the count at which it was refused.
While the count stays the same, the app is still refused.
quick_normal.py calls `visit_one_by_one` if the cycle has an observer, or the leaf has a back-off.
"""

from yksched.scheduler.caches.batches import batches_of
from yksched.scheduler.cycle import Cycle
from yksched.scheduler.gates import USER_LIMIT, ask_gate
from yksched.scheduler.passes import try_app
from yksched.scheduler.state.apps import ACCEPTED, App
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler


def visit_one_by_one(cycle: Cycle, leaf: Queue) -> bool:
    """Visit the leaf app by app and ask by ask, as the plain pass does, but skip the apps that are known to be refused.

    Returns whether it ended the cycle.
    """
    scheduler, room = cycle.scheduler, leaf.headroom()
    ledgers = scheduler.ledgers
    for app in leaf.waiting:
        if app.memo.refused_at == ledgers.easings:
            _show_refusal(cycle, app)
            continue
        apps_tried = cycle.apps_tried
        if try_app(cycle, app, room):
            return True
        if not scheduler.shortcuts.remember_refusals:
            continue
        user_room = ledgers.account(app).headroom(ledgers.version)
        passed_app_gate = cycle.apps_tried > apps_tried
        if user_room and passed_app_gate:
            gates = {ask_gate(app, batch.template, user_room, room) for batch in batches_of(scheduler, app)}
            if gates == {USER_LIMIT}:
                remember_refusal(scheduler, app)
    return False


def _show_refusal(cycle: Cycle, app: App) -> None:
    """Count the app as tried, and show an observer what a real try would have shown."""
    cycle.apps_tried += 1
    if cycle.observer:
        cycle.observer.app_visited(app, None)
        for ask in app.pending:
            cycle.observer.ask_visited(ask, USER_LIMIT)


def remember_refusal(scheduler: Scheduler, app: App) -> None:
    """Note that the user's limit refuses all of the app's asks.

    That is not noted for an app that may yet lose its slot. Without a slot, it would no longer count as tried.
    """
    may_be_held = app.state is ACCEPTED and (app.queue.limits_apps or scheduler.ledgers.account(app).app_limited)
    if scheduler.shortcuts.remember_refusals and not may_be_held:
        app.memo.refused_at = scheduler.ledgers.easings
