"""Writing to the terminal, and showing progress. All text passes through here, so that control codes are escaped."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from enum import IntEnum
from threading import Event, Thread
from typing import NoReturn

import click

from yksched.engine.simulation import Simulation
from ykui.wording.clock import Clock
from ykui.wording.text import Explanation, Section, harmless, span

WIDEST = 120  # Longer lines of prose are hard to read.
_NARROWEST = 20

# These are seconds of real time.
_BAR_APPEARS_AFTER = 0.3
_BAR_REFRESH = 0.2
_FIRST_LINE_AFTER = 5.0
_LONGEST_PAUSE_BETWEEN_LINES = 60.0

_DECISIONS_PER_POD = 2  # Its allocation and its release.
_NEARLY_DONE = 0.99

# Returns the share of the work that is done (None if that is not known), and a label.
Gauge = Callable[[], tuple[float | None, str]]


class Exit(IntEnum):
    """The exit codes. As in a shell, a code above 128 is 128 plus the number of a signal."""

    FINE = 0
    FINDING = 1  # The command worked, and found something wrong, such as a difference.
    UNUSABLE = 2  # The input or the output cannot be used.
    INTERRUPTED = 130
    CLOSED_PIPE = 141


def leave(code: Exit) -> NoReturn:
    raise click.exceptions.Exit(code)


def need_terminal(instead: str) -> None:
    """Refuse to go on without a terminal. `instead` is the command to suggest."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise click.ClickException(f"the debugger needs a terminal; without one, use {instead}")


def say(text: str = "", colour: str | None = None, *, bold: bool = False, err: bool = False) -> None:
    """Print a line, to standard error if `err` is set. A character that the output cannot hold becomes a "?"."""
    encoding = (sys.stderr if err else sys.stdout).encoding
    text = harmless(text).encode(encoding, "replace").decode(encoding)
    if (colour or bold) and "NO_COLOR" not in os.environ:
        text = click.style(text, fg=colour, bold=bold or None)
    click.echo(text, err=err)


def complain(text: str) -> None:
    say(text, "red", err=True)


def say_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def say_prose(text: str, indent: str = "", colour: str | None = None, *, hanging: str = "") -> None:
    """Print sentences. They are wrapped for a terminal only, so that a search in piped output finds them whole.

    `hanging` is a further indent for all lines but the first.
    """
    if sys.stdout.isatty():
        import shutil  # These two are slow to import, and piped output does not need them.
        import textwrap

        width = min(shutil.get_terminal_size().columns, WIDEST) - len(indent)
        lines = textwrap.wrap(text, max(_NARROWEST, width), subsequent_indent=hanging, break_on_hyphens=False)
        text = f"\n{indent}".join(lines)
    say(indent + text, colour)


def say_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1, *, ends_in_text: bool = False
) -> None:
    """Print a table. The first `text_columns` are aligned left. The others hold numbers, and are aligned right.

    With `ends_in_text`, the last column is aligned left too.
    """
    body = list(rows)
    widths = [max(map(len, column)) for column in zip(header, *body, strict=True)]
    if ends_in_text:
        widths[-1] = 0
    say(_aligned(header, widths, text_columns), bold=True)
    for row in body:
        say(_aligned(row, widths, text_columns))


def _aligned(row: Sequence[str], widths: Sequence[int], text_columns: int) -> str:
    cells = [cell.ljust(widths[i]) if i < text_columns else cell.rjust(widths[i]) for i, cell in enumerate(row)]
    return "  ".join(cells).rstrip()


def say_explanation(explanation: Explanation, indent: str = "") -> None:
    say(indent + explanation.title, bold=True)
    say_prose(explanation.headline, indent)
    say_sections(explanation.sections, indent)


def say_sections(sections: Iterable[Section], indent: str = "") -> None:
    """Print each section after an empty line."""
    for section in sections:
        say()
        _say_section(section, indent)


def _say_section(section: Section, indent: str) -> None:
    say(indent + section.heading, "cyan")
    for line in section.lines:
        if line.startswith("  "):  # A row of a list or a tree, which must not be wrapped.
            say(indent + line)
        else:
            say_prose(line, indent + "  ")


@contextmanager
def progress(gauge: Gauge) -> Iterator[None]:
    """A terminal gets a bar, and a log a line now and then. Another thread reads the gauge."""
    show = _show_bar if sys.stderr.isatty() else _show_lines
    done = Event()
    thread = Thread(target=show, args=(gauge, done), daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def gauge_of(simulation: Simulation) -> Gauge:
    """A gauge for a run. If the scenario has no end time, the share is estimated from its pods and arrivals."""
    until, clock = simulation.scenario.until, Clock.of(simulation.scenario)
    expected_decisions = _DECISIONS_PER_POD * simulation.scenario.pod_count + 1
    last_arrival = simulation.scenario.last_arrival

    def gauge() -> tuple[float | None, str]:
        label = f"simulated to {clock(simulation.now)}, {simulation.decision_count:,} decisions"
        if until:
            return simulation.now / until, label
        arrived = simulation.now / last_arrival if last_arrival else 1  # Pools and restarts add decisions.
        return min(_NEARLY_DONE, simulation.decision_count / expected_decisions, arrived), label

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
            bar.update(task, description=harmless(label), refresh=True)
            done.wait(_BAR_REFRESH)
