"""What the screen can tell a feed to do. The screen calls `Feed.send`, and the worker carries the command out."""

import re
from pathlib import Path

from attrs import frozen

from yksched.engine.time_machine import Goal
from yksched.units import HOUR, MINUTE, SECOND, milliseconds
from ykui.playback.breakpoints import Breakpoint
from ykui.playback.scene import Subject
from ykui.playback.setup import RunSetup

# WAS playback.places
# Reads a place in a run, as the user types it after the key g or `--at`. The result is a goal for the cursor.

# Such as #13, d13 or "decision 1,300". The number may have commas, and at most 19 characters.
_DECISION = re.compile(r"(?:#|d|decision) ?([0-9][0-9,]{0,18})", re.IGNORECASE)
_CYCLE = re.compile(r"(?:c|cycle) ?([0-9][0-9,]{0,18})", re.IGNORECASE)
# [hours:]minutes:seconds[.fraction]
_CLOCK = re.compile(r"(?:([0-9]{1,6}):)?([0-9]{1,2}):([0-9]{2})(?:\.([0-9]{1,3}))?")


def parse_place(text: str) -> Goal:
    """Read a time such as 5m or 00:14:32.100, a cycle such as c120, or a decision such as #13. Raises ValueError."""
    text = text.strip()
    if match := _DECISION.fullmatch(text):
        return Goal("decision_count", int(match[1].replace(",", "")))
    if match := _CYCLE.fullmatch(text):
        return Goal("cycle", int(match[1].replace(",", "")))
    if match := _CLOCK.fullmatch(text):
        return Goal("now", _clock_ms(match))
    try:
        return Goal("now", milliseconds(text.replace(" ", "")))
    except ValueError:
        raise ValueError(f"'{text}' is not a time (90s, 14:32.1), a cycle (c120) or a decision (#13)") from None


def _clock_ms(match: re.Match[str]) -> int:
    hours, minutes, seconds, fraction = match.groups(default="0")
    thousandths = int(fraction.ljust(3, "0"))  # The fraction .1 is 100 milliseconds.
    return int(hours) * HOUR + int(minutes) * MINUTE + int(seconds) * SECOND + thousandths


# WAS playback.commands
# What the screen can tell a feed to do. The screen calls `Feed.send`, and the worker carries the command out.

# The message for a key that works only in a simulated run, if it is pressed while a real cluster is shown.
NEEDS_SIMULATOR = "That needs the simulator. Press f to fork the cluster into it."


class Command:
    """The base of all commands."""


@frozen
class TogglePause(Command):
    """Pause, or go on playing."""


@frozen
class ChangePace(Command):
    """Choose the next faster pace (1) or the next slower one (-1)."""

    by: int


@frozen
class Step(Command):
    """Move by some decisions. A negative number goes back."""

    decisions: int


@frozen
class StepCycles(Command):
    """Move by some cycles. A negative number goes back."""

    cycles: int


@frozen
class GoTo(Command):
    """Go to a time, a cycle or a decision."""

    goal: Goal


@frozen
class GoToColumn(Command):
    """Go to the moment under one column of a timeline that is `width` columns wide."""

    column: int
    width: int


@frozen
class GoToDivergence(Command):
    """Go to the first decision that differs from the golden."""


@frozen
class GoToHit(Command):
    """Go to the next or the previous place where a breakpoint holds."""

    forwards: bool


@frozen
class ToggleBreakpoint(Command):
    """Set a breakpoint, or remove it if it is set."""

    breakpoint: Breakpoint


@frozen
class ClearBreakpoints(Command):
    """Remove all breakpoints."""


@frozen
class Explain(Command):
    """Pause and explain a subject. None closes the explanation."""

    subject: Subject | None


@frozen
class ExplainLongestWait(Command):
    """Explain the pod that has waited longest, of those that are pending now in a queue or below it."""

    queue: str


@frozen
class Try(Command):
    """Switch to a changed run, at the same simulated time. The first run is kept, to compare with."""

    setup: RunSetup


@frozen
class Flip(Command):
    """Switch to the other of two runs, at the same simulated time."""


@frozen
class WriteTrace(Command):
    """Write the trace of the whole run to a file."""

    path: Path
