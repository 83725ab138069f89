"""Going back in time in the debugger."""

from itertools import cycle
from pathlib import Path

import psutil

from yksched.engine import END, Goal
from yksched.scenario import load_scenario
from ykui.bench.trials.base import Facts, Trial, require
from ykui.playback.cursor import Cursor


class StepBack(Trial):
    """One step back, in its worst cases: from the end, and from just after each checkpoint.

    Such a step replays everything since the checkpoint before. No seek to a visited moment replays more.
    """

    def __init__(self, scenario: Path) -> None:
        self._cursor = Cursor(load_scenario(scenario))
        self._cursor.go_to(END)
        history = self._cursor.history
        after_checkpoints = [checkpoint.decision_count + 1 for checkpoint in history.checkpoints[1:]]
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
        require(history.simulation.tick == history.ticks[target - 1], "the simulation did not go back")
        return {"max_rss_bytes": psutil.Process().memory_info().rss}
