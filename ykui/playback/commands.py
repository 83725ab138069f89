"""What the screen can tell a feed to do."""

import re
from enum import Enum, auto
from pathlib import Path

from attrs import frozen

from yksched.engine.time_machine import Goal
from yksched.trace import Trace
from ykui.playback.breakpoints import Breakpoint
from ykui.playback.setup import RunSetup
from ykui.playback.state import Subject
from ykui.wording.clock import Clock
from ykui.wording.typed_times import NotATimeError, parse_moment

NEEDS_SIMULATOR = "That needs the simulator. Press f to fork the cluster into it."

_DECISION = re.compile(r"(?:#|d|decision) ?([0-9][0-9,]{0,18})", re.IGNORECASE)
_CYCLE = re.compile(r"(?:c|cycle) ?([0-9][0-9,]{0,18})", re.IGNORECASE)


class Command:
    pass


@frozen
class TogglePause(Command):
    pass


@frozen
class ChangePace(Command):
    by: int  # 1 is the next faster pace, and -1 the next slower one.


@frozen
class Step(Command):
    decisions: int  # Negative to go back.


@frozen
class StepCycles(Command):
    cycles: int


@frozen
class EnterCycle(Command):
    """Pause inside a cycle, or inside that of a decision. Any other subject is looked for in the latest cycle."""

    at: Subject | None = None


class Move(Enum):
    INTO = auto()
    OVER = auto()
    OUT = auto()
    BACK_INTO = auto()
    BACK_OVER = auto()
    BACK_OUT = auto()


@frozen
class StepInside(Command):
    """From one visit of a cycle to another. Beyond its ends, this leads into the next cycle or the previous one."""

    move: Move


@frozen
class MoveInside(Command):
    """By so many of the visits that are in view."""

    rows: int


@frozen
class GoTo(Command):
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
    breakpoint: Breakpoint


@frozen
class ClearBreakpoints(Command):
    pass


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
class TakeGolden(Command):
    """Compare the first run with this trace from now on."""

    golden: Trace


@frozen
class WriteTrace(Command):
    path: Path


def parse_place(text: str, clock: Clock) -> Goal:
    """Read a time, a cycle such as c120, or a decision such as #13. Raises ValueError."""
    text = text.strip()
    if match := _DECISION.fullmatch(text):
        return Goal("decision_count", int(match[1].replace(",", "")))
    if match := _CYCLE.fullmatch(text):
        return Goal("cycle", int(match[1].replace(",", "")))
    try:
        return Goal("now", parse_moment(text, clock))
    except NotATimeError as error:
        raise ValueError(f"{error}; nor a cycle (c120) or a decision (#13)") from None
