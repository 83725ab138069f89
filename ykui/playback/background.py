"""What the player does while it is paused and nobody wants anything."""

from collections.abc import Callable
from time import perf_counter

from ykui.playback.run import Run
from ykui.playback.scene import KeepGoing

# In seconds of this machine.
_TIME_TO_PAINT = 0.1
_LOOK_AHEAD_SLICE = 0.4


class Background:
    """It prepares the way back, and works out the rest of each run. It stops as soon as the screen wants something.

    `sleep` waits for at most so many seconds, and returns whether the screen has woken it.
    """

    def __init__(self, is_left_alone: KeepGoing, sleep: Callable[[float], bool]) -> None:
        self._is_left_alone = is_left_alone
        self._sleep = sleep
        self._is_left_to_work = False  # The screen has wanted nothing since the last slice of work.

    def give_way(self) -> None:
        """The user has pressed a key, so the screen will have something to paint."""
        self._is_left_to_work = False

    def prepare_step_back(self, run: Run) -> None:
        if run.cursor.history.has_long_gaps and self._may_work():
            run.way_back.prepare_one_step(self._is_left_alone)

    def work(self, shown: Run, runs: list[Run]) -> bool:
        """Do one slice of work. Return whether there is progress to show."""
        shown.way_back.prepare_many_steps(self._is_left_alone)
        unfinished = [run for run in (shown, *runs) if not run.look_ahead.is_done]
        if not unfinished or not self._may_work():
            return False
        show_at = perf_counter() + _LOOK_AHEAD_SLICE
        unfinished[0].work_ahead(lambda: self._is_left_alone() and perf_counter() < show_at)
        self._is_left_to_work = self._is_left_alone()
        return self._is_left_to_work or unfinished[0].look_ahead.is_done

    def _may_work(self) -> bool:
        """First let the screen paint its answer to the last key. A busy worker would slow that down."""
        if not self._is_left_to_work:
            self._sleep(_TIME_TO_PAINT)
        self._is_left_to_work = self._is_left_alone()
        return self._is_left_to_work
