"""Works out a whole run in the background, while the cursor stays where it is.

`Run.work_ahead` calls `work` for one slice at a time. The result is a `Survey`, which the History tab, the side pane
and the timed breakpoints read.
"""

from collections.abc import Iterator

from yksched.engine import History
from yksched.errors import InputError
from ykui.playback.scene import KeepGoing
from ykui.playback.survey import Survey

MOST_DECISIONS = 2_000_000  # The look-ahead stops here, so that an endless run does not fill the memory.


class LookAhead:
    """It runs a second simulation through the cursor's history, so later seeks find their checkpoints ready."""

    def __init__(self, history: History) -> None:
        self.survey = Survey()
        self.is_done = False  # The survey is finished. It covers the whole run, unless `stopped_early`.
        self.stopped_early = False  # It stopped before the run's end: at `MOST_DECISIONS`, or at an InputError.
        self._history = history
        self._work = self._survey_the_run()

    def work(self, keep_going: KeepGoing) -> None:
        """Go on until done, or until told to stop."""
        for _ in self._work:
            if not keep_going():
                return
        self.is_done = True

    def _survey_the_run(self) -> Iterator[None]:
        """It yields after each step, so that `work` can stop there and go on later."""
        history = self._history
        ahead = history.checkpoints[0].restore()  # A new simulation, at the start of the run.
        while not ahead.finished and ahead.decision_count < MOST_DECISIONS:
            # For one step, the history gets the second simulation, so that it keeps the decisions and checkpoints.
            at_cursor, history.simulation = history.simulation, ahead
            try:
                decisions = history.step()
            except InputError:  # The user is told of it when the cursor gets there.
                break
            finally:
                history.simulation = at_cursor
            self.survey.record(ahead, decisions)
            yield
        self.stopped_early = not ahead.finished
        yield from self.survey.finish(ahead)
