"""The commands that move through a run, or through the inside of its latest cycle."""

from collections.abc import Callable

from yksched.decisions import Op
from yksched.engine.time_machine import END, Goal
from yksched.explain.visits import Visit
from ykui.playback import commands
from ykui.playback.axis import Axis
from ykui.playback.commands import Command, Move
from ykui.playback.cursor import Cursor, Stop
from ykui.playback.run import Run
from ykui.playback.state import KeepGoing, Subject

_MOVES: dict[Move, Callable[[Visit], Visit | None]] = {
    Move.INTO: Visit.into,
    Move.OVER: Visit.over,
    Move.OUT: Visit.out,
    Move.BACK_INTO: Visit.back_into,
    Move.BACK_OVER: Visit.back_over,
    Move.BACK_OUT: Visit.back_out,
}
_FORWARDS = (Move.INTO, Move.OVER, Move.OUT)


def move_cursor(run: Run, command: Command, repeats: int, keep_going: KeepGoing) -> Stop | str | None:
    """Return where it was stopped, or what the user should be told, if anything."""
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
        case commands.EnterCycle(subject):
            return _enter_cycle(run, subject, keep_going)
        case commands.StepInside(move):
            return _step_inside(run, move, keep_going)
        case commands.MoveInside(rows) if run.prepare_inspection(keep_going):
            run.inspection().move_by_rows(rows)
    return None


def _go_to_divergence(cursor: Cursor, keep_going: KeepGoing) -> str | None:
    if cursor.golden is None:
        return "This run has no golden trace to compare with. Give one with --golden."
    if cursor.index.divergence is not None:
        cursor.go_to(Goal("decision_count", cursor.index.divergence), keep_going)
        return None
    diverges = cursor.advance(END, keep_going, use_breakpoints=False)
    return None if diverges else "Every decision matches the golden."


def _go_to_hit(run: Run, forwards: bool, keep_going: KeepGoing) -> Stop | str | None:
    if not run.cursor.breakpoints:
        return "There is no breakpoint. Press b to set one."
    if run.is_inspected and (point := run.inspection().go_to_hit(run.visit_breakpoints, forwards=forwards)):
        return Stop(point)
    stop = run.advance(END, keep_going) if forwards else run.go_to_previous_hit(keep_going)
    return stop_inside(run, stop, forwards=forwards) or "No breakpoint is hit in that direction."


def stop_inside(run: Run, stop: Stop | None, *, forwards: bool) -> Stop | None:
    """If the run has stopped for a visit, go to that visit inside its cycle."""
    if stop is None or stop.breakpoint is None or not stop.breakpoint.visited:
        return stop
    return Stop(run.inspection().go_to_hit(run.visit_breakpoints, forwards=forwards, anywhere=True) or stop.breakpoint)


def _enter_cycle(run: Run, subject: Subject | None, keep_going: KeepGoing) -> str | None:
    if subject and subject.kind == "decision":
        return _enter_cycle_of_decision(run, int(subject.name), keep_going)
    cycle = int(subject.name) if subject and subject.kind == "cycle" else max(1, run.cycle)
    if cycle != run.cycle:
        run.cursor.go_to(Goal("cycle", cycle), keep_going)
    if not run.prepare_inspection(keep_going) or subject is None or subject.kind == "cycle":
        return None
    return None if run.inspection().go_to(subject) else f"Cycle {cycle:,} does not visit {subject.name}."


def _enter_cycle_of_decision(run: Run, number: int, keep_going: KeepGoing) -> str | None:
    cursor = run.cursor
    cursor.step(number - cursor.shown, keep_going)
    time_machine = cursor.time_machine
    if time_machine.simulation.decision_count < number:  # The user has cancelled the seek.
        return None
    decision = time_machine.decisions[number - 1]
    # A change of an app's state has no tried counts, even in a cycle. It comes after the cycle's choice.
    is_after_choice = number > 1 and time_machine.ticks[number - 2] == time_machine.ticks[number - 1]
    witness = time_machine.decisions[number - 2] if decision.op is Op.STATE and is_after_choice else decision
    if witness.apps_tried is None and decision.op is not Op.END:
        cursor.step_cycles(1, keep_going)
        return f"No cycle made decision {number:,}, so this is the next one."
    if run.prepare_inspection(keep_going) and decision.by and run.inspection().go_to(Subject("pod", decision.by)):
        run.inspection().at = run.inspection().at.children[-1]  # Its search for victims.
    return None


def _step_inside(run: Run, move: Move, keep_going: KeepGoing) -> str | None:
    if run.prepare_inspection(keep_going):
        inside = run.inspection()
        if visit := _MOVES[move](inside.at):
            inside.at = visit
            return None
    elif run.cycle:
        return None
    forwards, cycle = move in _FORWARDS, run.cycle
    if not forwards and cycle <= 1:
        return "This is the first cycle."
    run.cursor.step_cycles(1 if forwards else -1, keep_going)
    if run.cycle == cycle:
        return "This is the last cycle."
    if run.prepare_inspection(keep_going):
        inside = run.inspection()
        inside.at = inside.root if forwards else inside.root.children[-1]
    return None
