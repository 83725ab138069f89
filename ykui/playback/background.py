"""What the player does while it is paused and the screen wants nothing: work that makes later keys quick.

The player calls `prepare_step_back` and then `work`, again and again, in the worker thread.
After a key, all of this work waits a moment, so that the screen can paint its answer first.
A `Run` is one open run. Its `way_back` makes the checkpoints and spares that let a step back skip a long replay.
"""

from collections.abc import Callable
from time import perf_counter

from ykui.playback.run import Run
from ykui.playback.scene import KeepGoing

# In seconds of real time.
_TIME_TO_PAINT = 0.06  # The worker rests for this long after a key.
_LOOK_AHEAD_SLICE = 0.4  # After this much work, the screen is shown the progress.


class Background:
    """It adds checkpoints and spares just behind the cursor, and lets each run's look-ahead go on.

    It stops as soon as `is_left_alone` returns False, which means that the screen wants something.
    `sleep` waits for the given number of seconds, or until the screen wants something.
    """

    def __init__(self, is_left_alone: KeepGoing, sleep: Callable[[float], bool]) -> None:
        self._is_left_alone = is_left_alone
        self._sleep = sleep
        self._is_left_to_work = False  # The screen has wanted nothing since the last slice of work.

    def give_way(self) -> None:
        """The user has pressed a key. Make the next `wait_for_turn` rest, so that the screen can paint its answer."""
        self._is_left_to_work = False

    def prepare_step_back(self, run: Run) -> None:
        """If the run is slow to replay, prepare one step back from the decision with the number `cursor.shown`."""
        if run.cursor.history.is_slow_to_replay and self.wait_for_turn():
            run.way_back.prepare_one_step(run.cursor.shown, self._is_left_alone)

    def work(self, shown: Run, runs: list[Run]) -> bool:
        """Do one slice of work, on the `shown` run first. Return whether there is progress to show."""
        shown.way_back.prepare_many_steps(self._is_left_alone)
        unfinished = [run for run in (shown, *runs) if not run.look_ahead.is_done]
        if not unfinished or not self.wait_for_turn():
            return False
        show_at = perf_counter() + _LOOK_AHEAD_SLICE
        unfinished[0].work_ahead(lambda: self._is_left_alone() and perf_counter() < show_at)
        self._is_left_to_work = self._is_left_alone()
        return self._is_left_to_work or unfinished[0].look_ahead.is_done

    def wait_for_turn(self, seconds: float = _TIME_TO_PAINT) -> bool:
        """Let the screen paint its answer to the last key, which a busy worker would slow down.

        Return whether the screen still wants nothing, so that work may begin.
        """
        if not self._is_left_to_work:
            self._sleep(seconds)
        self._is_left_to_work = self._is_left_alone()
        return self._is_left_to_work
