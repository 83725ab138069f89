"""The state machine of an application, and the counts of running apps that follow from it."""

from enum import Enum, auto

from yksched.decisions import Decision, Op
from yksched.rules.quirks import Quirk, quirk
from yksched.scheduler.state.apps import App, State
from yksched.scheduler.state.scheduler import Scheduler, Timer
from yksched.units import SECOND

COMPLETING_TIMEOUT = 30 * SECOND
_ACCEPTED = State.ACCEPTED


class Signal(Enum):
    RUN = auto()
    FINISH = auto()
    FAIL = auto()
    RESUME = auto()


_TRANSITIONS = {
    (signal, source): target
    for signal, sources, target in (
        (Signal.RUN, (State.NEW, State.RESUMING), State.ACCEPTED),
        (Signal.RUN, (State.ACCEPTED, State.COMPLETING), State.RUNNING),
        (Signal.FINISH, (State.ACCEPTED, State.RUNNING), State.COMPLETING),
        (Signal.FINISH, (State.COMPLETING,), State.COMPLETED),
        (Signal.FAIL, (State.NEW, State.ACCEPTED, State.RUNNING), State.FAILING),
        (Signal.FAIL, (State.FAILING,), State.FAILED),
        (Signal.RESUME, (State.NEW, State.ACCEPTED), State.RESUMING),
    )
    for source in sources
}


def signal(scheduler: Scheduler, app: App, sent: Signal) -> None:
    target = _TRANSITIONS.get((sent, app.state))
    if target is None:
        return
    if app.state is State.RUNNING:
        for queue in app.queue.lineage:
            queue.running_apps = max(0, queue.running_apps - 1)
    app.state = target
    app.refused_at = -1
    app.completing_deadline = None
    scheduler.decisions.append(Decision(scheduler.now, Op.STATE, app=app.id, state=target.value))
    if target is State.RUNNING:
        _count_as_running(app)
    elif target is State.COMPLETING:
        app.completing_deadline = scheduler.start_timer(app, Timer.COMPLETING, COMPLETING_TIMEOUT)


@quirk(Quirk.RUNNING_COUNT_IS_CUT)
def _count_as_running(app: App) -> None:
    for queue in app.queue.lineage:
        queue.starting_apps.discard(app.id)
        queue.running_apps += 1
        if queue.max_apps:
            queue.running_apps = min(queue.running_apps, queue.max_apps)


def count_as_starting(app: App) -> bool:
    """After a decision for the app, even a mere reservation. Returns whether that is news to any queue."""
    if app.state is not _ACCEPTED:
        return False
    news = any(app.id not in queue.starting_apps for queue in app.queue.lineage)
    for queue in app.queue.lineage:
        queue.starting_apps.add(app.id)
    return news


@quirk(Quirk.STARTING_SLOT_LEAKS)
def remove_app(scheduler: Scheduler, app: App) -> None:
    """A completed or failed app leaves its queue."""
    leaf = app.queue
    stranded = sum(ask.template.shape.size for ask in app.pending)  # Only after a swap that lost its node.
    for queue in leaf.lineage:
        queue.pending_size -= stranded
        queue.key = None
    app.pending.clear()
    app.asks.clear()
    app.report_priority()
    leaf.reposition(app)
    leaf.starting_apps.discard(app.id)
    leaf.reserving.pop(app.id, None)
    del leaf.apps[app.id], scheduler.apps[app.id]
