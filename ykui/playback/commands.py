"""What the screen can tell a feed to do. The screen calls `Feed.send`, and the worker carries the command out."""

from pathlib import Path

from attrs import frozen

from yksched.engine import Goal
from ykui.playback.breakpoints import Breakpoint
from ykui.playback.scene import Subject
from ykui.playback.setup import RunSetup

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
