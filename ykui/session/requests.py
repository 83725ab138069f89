"""What the screen asks of a feed: a view, of which only the latest counts, and commands, which are queued."""

from pathlib import Path

from attrs import frozen

from yksched.engine.history import Goal
from ykui.session.breakpoints import Breakpoint
from ykui.session.frames import Subject

STATS = "stats"


@frozen
class Query:
    """A `top` of None asks for the last rows."""

    table: str = "decisions"
    filter: str = ""
    sort: int | None = None
    descending: bool = False
    top: int | None = None
    height: int = 30


@frozen
class View:
    query: Query = Query()
    spark_width: int = 20
    timeline_width: int = 100
    side_pane: bool = True


@frozen
class TogglePause:
    pass


@frozen
class ChangePace:
    by: int


@frozen
class Step:
    decisions: int


@frozen
class StepCycles:
    cycles: int


@frozen
class GoTo:
    goal: Goal


@frozen
class GoToColumn:
    column: int


@frozen
class GoToDivergence:
    pass


@frozen
class ToggleBreakpoint:
    """None clears them all."""

    breakpoint: Breakpoint | None


@frozen
class GoToHit:
    forwards: bool


@frozen
class Explain:
    subject: Subject | None


@frozen
class WriteTrace:
    path: Path


Command = (
    TogglePause
    | ChangePace
    | Step
    | StepCycles
    | GoTo
    | GoToColumn
    | GoToDivergence
    | ToggleBreakpoint
    | GoToHit
    | Explain
    | WriteTrace
)
