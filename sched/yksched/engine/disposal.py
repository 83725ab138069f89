"""Frees a copy of a run as soon as nobody uses it, without the garbage collector.

Queues, apps and pods point at each other, so only the collector could free them, and it stops every thread meanwhile.
`History` makes a new copy for each step back. It uses `free_when_unused`, so that the old ones cause no such pauses.
"""

from weakref import finalize

from yksched.engine.simulation import Simulation
from yksched.scheduler.shortcuts.memos import AppMemo, LeafMemo
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.queues import Queue


def free_when_unused(simulation: Simulation) -> None:
    """The apps and queues are emptied once the scheduler is gone. So whoever keeps one must keep the scheduler too."""
    scheduler = simulation.scheduler
    # A remembered search points back at the scheduler, and would keep it alive.
    finalize(simulation, lambda: scheduler.searches.forget()).atexit = False
    finalize(scheduler, _cut_links, scheduler.apps, scheduler.root).atexit = False


def _cut_links(apps: dict[str, App], root: Queue) -> None:
    """The few objects that still point at each other after this are left to the collector."""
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
