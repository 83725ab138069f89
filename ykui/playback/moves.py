"""Carries out the commands that move the cursor within one run. The player calls `move`, in the worker thread."""

from yksched.engine import END, Goal
from ykui.playback import commands
from ykui.playback.axis import Axis
from ykui.playback.breakpoints import Breakpoint
from ykui.playback.commands import Command
from ykui.playback.cursor import Cursor
from ykui.playback.run import Run
from ykui.playback.scene import KeepGoing


def move(run: Run, command: Command, repeats: int, keep_going: KeepGoing) -> str | None:
    """Move the cursor, and return what the user should be told, if anything. A step is taken `repeats` times.

    `repeats` is the number of equal step commands that the player has joined, as when a key is held down.
    """
    cursor = run.cursor
    match command:
        case commands.Step(decisions):
            cursor.step(decisions * repeats, keep_going)
        case commands.StepCycles(cycles):
            cursor.step_cycles(cycles * repeats, keep_going)
        case commands.GoTo(goal):
            cursor.go_to(goal, keep_going)
        case commands.GoToColumn(column, width):
            cursor.go_to(Axis(cursor, width).goal_at(column), keep_going)
        case commands.GoToDivergence():
            return _go_to_divergence(cursor, keep_going)
        case commands.GoToHit(forwards):
            return _go_to_hit(run, forwards, keep_going)
    return None


def stopped_at(point: Breakpoint) -> str:
    return f"Stopped at the breakpoint {point.text}."


def _go_to_divergence(cursor: Cursor, keep_going: KeepGoing) -> str | None:
    if cursor.golden is None:
        return "This run has no golden trace to compare with. Give one with --golden."
    if cursor.index.divergence is not None:
        cursor.go_to(Goal("decision_count", cursor.index.divergence), keep_going)
        return None
    stop = cursor.advance(END, keep_going, use_breakpoints=False)  # Only a divergence can return a `Stop`.
    if stop is None:
        return "Every decision matches the golden."
    return None


def _go_to_hit(run: Run, forwards: bool, keep_going: KeepGoing) -> str | None:
    if not run.cursor.breakpoints:
        return "There is no breakpoint. Press b to set one."
    go = run.go_to_next_hit if forwards else run.go_to_previous_hit
    stop = go(keep_going)
    if stop is None:
        return "No breakpoint is hit in that direction."
    if stop.breakpoint:
        return stopped_at(stop.breakpoint)
    return None
