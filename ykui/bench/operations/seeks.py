"""The benchmark that times how long the debugger takes to go back by one decision.

`prepare`, `operate` and `check` are called in this order for each timing, and only `operate` is timed.
"""

from itertools import cycle
from pathlib import Path

import psutil

from yksched.engine import END, Goal
from yksched.scenario import load_scenario
from ykui.bench.operations.base import Facts, Operation, require
from ykui.playback.cursor import Cursor


class StepBack(Operation):
    """Times the worst cases in turn: going back from the end, and from just after each checkpoint.

    To go back, the debugger runs the simulation again from an earlier checkpoint.
    These cases run the most again, compared with any other jump to a moment that was already visited.
    """

    def __init__(self, scenario: Path) -> None:
        self._cursor = Cursor(load_scenario(scenario))  # The debugger's place in a run.
        self._cursor.go_to(END)
        history = self._cursor.history
        # The first checkpoint is the start of the run, so it is left out.
        after_checkpoints = [checkpoint.decision_count + 1 for checkpoint in history.checkpoints[1:]]
        # The places to go back from, as counts of decisions. The list repeats without end.
        self._starts = cycle([len(history.decisions), *after_checkpoints])
        self._start = 0

    def prepare(self) -> None:
        self._start = next(self._starts)
        self._cursor.go_to(Goal("decision_count", self._start))

    def operate(self) -> None:
        self._cursor.step(-1)

    def check(self) -> Facts:
        history = self._cursor.history
        target = self._start - 1
        require(self._cursor.shown == target, "the step did not end on the decision before")
        # `ticks` has the tick at which each decision was made. Its index counts from 0, and `target` counts from 1.
        require(history.simulation.tick == history.ticks[target - 1], "the simulation did not go back")
        return {"max_rss_bytes": psutil.Process().memory_info().rss}  # The memory that this process holds.
