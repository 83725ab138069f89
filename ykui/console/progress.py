"""Shows progress on standard error, for work that turns out to take a while.

A terminal gets a bar, which goes away at the end. A log gets a plain line now and then.
"""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

from yksched.engine import Simulation
from ykui.console.output import say
from ykui.text import clock, harmless, span

# These are seconds of real time.
_BAR_APPEARS_AFTER = 0.3
_BAR_REFRESH = 0.2
_FIRST_LINE_AFTER = 5.0
_LONGEST_PAUSE_BETWEEN_LINES = 60.0

_DECISIONS_PER_POD = 2  # Its allocation and its release.
_NEARLY_DONE = 0.99

# Returns the share of the work that is done (None if that is not known), and a label.
Gauge = Callable[[], tuple[float | None, str]]


@contextmanager
def progress(gauge: Gauge) -> Iterator[None]:
    """Show progress during the `with` block. Another thread reads the gauge, so the work is not slowed."""
    show = _show_lines
    if sys.stderr.isatty():
        show = _show_bar
    done = Event()
    thread = Thread(target=show, args=(gauge, done), daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def gauge_of(simulation: Simulation) -> Gauge:
    """A gauge for a run. If the scenario has no end time, the share is estimated from the number of pods."""
    until = simulation.scenario.until
    expected_decisions = _DECISIONS_PER_POD * simulation.scenario.pod_count + 1

    def gauge() -> tuple[float | None, str]:
        label = f"simulated {clock(simulation.now)}, {simulation.decision_count:,} decisions"
        if until:
            return simulation.now / until, label
        return min(_NEARLY_DONE, simulation.decision_count / expected_decisions), label

    return gauge


def _show_lines(gauge: Gauge, done: Event) -> None:
    """Print a line of progress now and then. The pauses double, so that long work does not fill a log."""
    began = time.monotonic()
    pause = _FIRST_LINE_AFTER
    while not done.wait(pause):
        share, label = gauge()
        if share is not None:
            label = f"{share:.0%}, {label}"
        elapsed_ms = round(time.monotonic() - began) * 1000
        with suppress(OSError):  # A log that cannot be written is no reason to disturb the work.
            say(f"Still working after {span(elapsed_ms)}: {label}", err=True)
        pause = min(2 * pause, _LONGEST_PAUSE_BETWEEN_LINES)


def _show_bar(gauge: Gauge, done: Event) -> None:
    if done.wait(_BAR_APPEARS_AFTER):  # The work has ended so soon that no bar is needed.
        return
    # Rich is slow to import, and quick work never needs it.
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    columns = BarColumn(24), TaskProgressColumn(), TextColumn("{task.description}", markup=False)
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, auto_refresh=False, redirect_stdout=False) as bar:
        task = bar.add_task("", total=None)
        while not done.is_set():
            share, label = gauge()
            if share is not None:
                bar.update(task, completed=share, total=1)
            # `harmless` escapes control characters, so that the terminal does not act on them.
            bar.update(task, description=harmless(label), refresh=True)
            done.wait(_BAR_REFRESH)
