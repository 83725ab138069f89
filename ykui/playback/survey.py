"""What is known of a run from its start to its end: the series of each queue, and why pods waited.

The debugger's look-ahead fills a survey for the screen, and `--report` fills one for its page.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

from yksched.decisions import Decision
from yksched.engine import Simulation
from yksched.explain import Reason
from yksched.explain.waits import WaitProfile, WaitRecorder
from yksched.results import SeriesRecorder, Steps, path_and_ancestors, steps_of_changes

_SPANS_BETWEEN_PAUSES = 2000  # A span is a stretch of one pod's wait.


class Survey:
    """Call `record` after every step of one simulation, from its start. Then run `finish` to its end."""

    def __init__(self) -> None:
        self._series_recorder = SeriesRecorder()
        self._wait_recorder = WaitRecorder()
        self.series = self._series_recorder.series
        self.profile: WaitProfile | None = None  # The waits of all pods. None until `finish` has ended.
        # For each queue's path and each reason, the number of waiting pods over time. `finish` fills it.
        # `Steps` is a number that changes over time. It has nothing to do with the steps of a simulation.
        self.waiting_for: dict[str, dict[Reason | None, Steps]] = {}

    def record(self, simulation: Simulation, decisions: list[Decision]) -> None:
        self._series_recorder.record(simulation, decisions)
        self._wait_recorder.record(simulation, decisions)

    def finish_at_once(self, simulation: Simulation) -> None:
        for _ in self.finish(simulation):
            pass

    def finish(self, simulation: Simulation) -> Iterator[None]:
        """Fill `waiting_for` and `profile`. This can take long, so it yields often to let the caller pause it."""
        self._series_recorder.finish(simulation)
        profile = self._wait_recorder.profile(simulation)
        # For each queue and reason: by how much the number of waiting pods changes at each time.
        changes: defaultdict[tuple[str, Reason | None], Counter[int]] = defaultdict(Counter)
        for leaf in self.series.leaves():
            paths = path_and_ancestors(leaf)
            for count, span in enumerate(profile.waiting_spans(leaf)):
                reason = span.hold.reason if span.hold else None
                for path in paths:
                    changes[path, reason][span.start] += 1
                    changes[path, reason][span.end] -= 1
                if count % _SPANS_BETWEEN_PAUSES == 0:
                    yield
        for (path, reason), changed in changes.items():
            self.waiting_for.setdefault(path, {})[reason] = steps_of_changes(changed)
            yield
        for app in profile.records:
            profile.summary(app)  # The profile keeps the result, so the user need not wait for it later.
            yield
        self.profile = profile
