"""Frees a copy of a run as soon as nobody uses it, without the garbage collector.

Queues, apps and pods point at each other, so only the collector could free them, and it stops every thread meanwhile.
Each step back needs a new copy. `History` calls `free_when_unused` for each, so the old ones cause no such pauses.
"""

from weakref import finalize

from yksched.engine.simulation import Simulation
from yksched.scheduler.shortcuts.memos import AppMemo, LeafMemo
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.queues import Queue


def free_when_unused(simulation: Simulation) -> None:
    """Have Python empty the run's apps and queues when nothing refers to its scheduler any longer.

    So whoever keeps an app or a queue must keep the scheduler too.
    """
    scheduler = simulation.scheduler
    # A remembered search points back at the scheduler, and would keep it alive. Neither call is needed at exit.
    finalize(simulation, lambda: scheduler.searches.forget()).atexit = False
    finalize(scheduler, _cut_links, scheduler.apps, scheduler.root).atexit = False


def _cut_links(apps: dict[str, App], root: Queue) -> None:
    """Drop most of the links that lead in a circle. The collector deals with the few that remain."""
    for app in apps.values():
        app.asks.clear()
        app.pending.clear()
        app.reservations.clear()
        app.placeholders.clear()
        app.ask_list.forget_all()
        if app.account is not None:
            app.account.apps.clear()
        app.memo = AppMemo()
    for queue in root.subtree():
        queue.apps.clear()
        queue.waiting.clear()
        queue.reserving.clear()
        queue.gangs.clear()
        queue.memo = LeafMemo()
