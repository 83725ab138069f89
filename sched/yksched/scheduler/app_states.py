"""The states of an app, and the counts of apps that maxapplications limits. Upstream: application_state.go."""

from enum import IntEnum, auto
from typing import Final

from yksched.decisions import Decision, Op
from yksched.scheduler.state.apps import ACCEPTED, RUNNING, App, State
from yksched.scheduler.state.scheduler import Scheduler, Timer
from yksched.units import SECOND

_COMPLETING_TIMEOUT: Final = 30 * SECOND  # How long an app without pods waits for a new one.


class Signal(IntEnum):
    """What can move an app from one state to the next."""

    RUN = auto()
    FINISH = auto()
    FAIL = auto()
    RESUME = auto()


_NEXT_STATE: Final = {
    Signal.RUN: {
        State.NEW: State.ACCEPTED,
        State.RESUMING: State.ACCEPTED,
        State.ACCEPTED: State.RUNNING,
        State.COMPLETING: State.RUNNING,
    },
    Signal.FINISH: {
        State.ACCEPTED: State.COMPLETING,
        State.RUNNING: State.COMPLETING,
        State.COMPLETING: State.COMPLETED,
    },
    Signal.FAIL: {
        State.NEW: State.FAILING,
        State.ACCEPTED: State.FAILING,
        State.RUNNING: State.FAILING,
        State.FAILING: State.FAILED,
    },
    Signal.RESUME: {
        State.NEW: State.RESUMING,
        State.ACCEPTED: State.RESUMING,
    },
}


def signal(scheduler: Scheduler, app: App, sent: Signal) -> None:
    """Move the app to its next state. A signal that means nothing in its present state is ignored."""
    state = _NEXT_STATE[sent].get(app.state)
    if state is None:
        return
    if app.state is RUNNING:
        for queue in app.queue.lineage:
            queue.running_apps = max(0, queue.running_apps - 1)
    app.state = state
    app.completing_deadline = None
    scheduler.decisions.append(Decision(scheduler.now, Op.STATE, app=app.id, state=state._value_))
    if state is RUNNING:
        _count_as_running(app)
    elif state is State.COMPLETING:
        app.completing_deadline = scheduler.start_timer(app, Timer.COMPLETING, _COMPLETING_TIMEOUT)
    scheduler.caches.app_state_changed(app)


def count_as_starting(scheduler: Scheduler, app: App) -> bool:
    """An app has ended a cycle, even by a reservation. If its state is Accepted, it becomes a starting app.

    Returns whether that is new to any queue. Upstream: Queue.setAllocatingAccepted.
    """
    if app.state is not ACCEPTED:
        return False
    is_new = False
    for queue in app.queue.lineage:
        if app.id not in queue.starting_apps:
            queue.starting_apps.add(app.id)
            is_new = True
    if is_new:
        scheduler.caches.slot_taken(app)
    return is_new


def _count_as_running(app: App) -> None:
    """Upstream: Queue.incRunningApps. It never counts past the maximum: Quirk.RUNNING_COUNT_IS_CUT."""
    for queue in app.queue.lineage:
        queue.starting_apps.discard(app.id)
        queue.running_apps += 1
        if queue.max_apps:
            queue.running_apps = min(queue.running_apps, queue.max_apps)
