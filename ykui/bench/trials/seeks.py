"""Going back in time, and to places that have been visited."""

from itertools import cycle
from pathlib import Path

import psutil

from yksched.engine.history import END, Goal
from yksched.scenario.reader import load_scenario
from ykui.bench.trials.base import Facts, Trial, require
from ykui.session.simulated.cursor import Cursor


class StepBack(Trial):
    """The worst cases: the step back that just misses a checkpoint, and the one from the end.

    No seek to a visited point replays more than these do.
    """

    def __init__(self, scenario: Path) -> None:
        self._cursor = Cursor(load_scenario(scenario))
        self._cursor.go_to(END)
        history = self._cursor.history
        self._starts = cycle([len(history.decisions), *(each.decision_count + 1 for each in history.checkpoints[1:])])
        self._start = 0

    def prepare(self) -> None:
        self._start = next(self._starts)
        self._cursor.go_to(Goal("decision_count", self._start))

    def operate(self) -> None:
        self._cursor.step(-1)

    def check(self) -> Facts:
        history = self._cursor.history
        arrived = self._cursor.shown == self._start - 1 and history.simulation.tick == history.ticks[self._start - 2]
        require(arrived, "the step did not end on the decision before")
        return {"max_rss_bytes": psutil.Process().memory_info().rss}
