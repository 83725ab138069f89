"""A progress bar on standard error, for work that turns out to take a while."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread

from yksched.engine.simulation import Simulation
from ykui.text import clock, harmless

_PATIENCE = 0.3
_REFRESH = 0.2

# The share that is done, if known, and a label.
Gauge = Callable[[], tuple[float | None, str]]


@contextmanager
def progress(gauge: Gauge) -> Iterator[None]:
    """`gauge` is read from another thread, so the work pays nothing for being watched."""
    done = Event()
    thread = Thread(target=_show, args=(gauge, done), daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _show(gauge: Gauge, done: Event) -> None:
    if not sys.stderr.isatty() or done.wait(_PATIENCE):
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    columns = BarColumn(24), TaskProgressColumn(), TextColumn("{task.description}", markup=False)
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, auto_refresh=False, redirect_stdout=False) as bar:
        task = bar.add_task("", total=None)
        while not done.is_set():
            share, label = gauge()
            total = None if share is None else 1
            bar.update(task, completed=share, total=total, description=harmless(label), refresh=True)
            done.wait(_REFRESH)


def gauge_of(simulation: Simulation) -> Gauge:
    until, pods = simulation.scenario.until, simulation.scenario.pod_count

    def gauge() -> tuple[float | None, str]:
        share = simulation.now / until if until else min(0.99, simulation.decision_count / (2 * pods + 1))
        return share, f"simulated {clock(simulation.now)}, {simulation.decision_count:,} decisions"

    return gauge
