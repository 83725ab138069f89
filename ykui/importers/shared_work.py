"""The work of a Spark job whose tasks are not known: short, equal tasks, which any executor may take."""

from yksched.scenario.spark import MAX_TASKS, Stage, one_stage
from yksched.units import SECOND
from ykui.importers.notes import COST, WAITS, Notes


def shared_work(executors: int, run_time: int, notes: Notes, subject: str) -> tuple[Stage, ...]:
    """What keeps so many executors with one slot each busy for `run_time`, to the second."""
    notes.assume(
        "Spark's work is shared evenly among the executors that run. That is rougher than the tasks of an event log",
        subject,
        touches=WAITS + COST,
    )
    tasks = executors * max(1, min(round(run_time / SECOND), MAX_TASKS // executors))
    return one_stage(executors * run_time, tasks)
