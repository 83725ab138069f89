"""Works out a whole run, for its charts and its causes of waiting, while the cursor stays where it is."""

from collections import defaultdict
from collections.abc import Iterator

from yksched.decisions import Decision
from yksched.engine.simulation import Simulation
from yksched.engine.time_machine import TimeMachine
from yksched.errors import InputError
from yksched.explain.waits.causes import WaitKind
from yksched.explain.waits.profile import WaitProfile
from yksched.explain.waits.recorder import WaitRecorder
from yksched.results.series import SeriesRecorder, Steps, path_and_ancestors, steps_of_changes
from ykui.playback.state import KeepGoing

_MOST_DECISIONS = 2_000_000  # So that an endless run does not fill the memory.


class RunAnalysis:
    """The series of each queue, and why pods waited. Call `record` after every step of a run, and then finish."""

    def __init__(self, effort: float = 1.0) -> None:
        self.series_recorder = SeriesRecorder()
        self._wait_recorder = WaitRecorder(effort)
        self.series = self.series_recorder.series
        self.profile: WaitProfile | None = None  # This and the next are set when it is finished.
        self.waiting_for: dict[str, dict[WaitKind, Steps]] = {}  # Waiting pods over time, by queue and kind of cause.

    def record(self, simulation: Simulation, decisions: list[Decision]) -> None:
        self.series_recorder.record(simulation, decisions)
        self._wait_recorder.record(simulation, decisions)

    def finish_at_once(self, simulation: Simulation) -> None:
        for _ in self.finish(simulation):
            pass

    def finish(self, simulation: Simulation) -> Iterator[None]:
        """This can take long, so it yields often to let the caller pause it."""
        self.series_recorder.finish(simulation)
        profile = self._wait_recorder.profile(simulation)
        changes: defaultdict[tuple[str, WaitKind], defaultdict[int, int]] = defaultdict(lambda: defaultdict(int))
        for app, record in profile.records.items():
            waits = profile.shared_waits(app)
            profile.summary(app, waits)  # The profile caches it, so that no key waits for it later.
            for spans, pods in waits:
                for start, end, _, cause in spans if pods else ():
                    kind = cause.kind if cause else None
                    for path in path_and_ancestors(record.queue):
                        changed = changes[path, kind]
                        changed[start] += pods
                        changed[end] -= pods
            yield
        for (path, kind), changed in changes.items():
            self.waiting_for.setdefault(path, {})[kind] = steps_of_changes(changed)
            yield
        self.profile = profile


class LookAhead:
    """Runs a second simulation through the cursor's time machine, so later seeks find their checkpoints ready."""

    def __init__(self, time_machine: TimeMachine) -> None:
        self.analysis = RunAnalysis()
        self.is_done = False
        self.stopped_early = False  # Before the run's end: at `_MOST_DECISIONS`, or at an InputError.
        self._work = self._analyse_run(time_machine)

    def work(self, keep_going: KeepGoing) -> None:
        for _ in self._work:
            if not keep_going():
                return
        self.is_done = True

    def _analyse_run(self, time_machine: TimeMachine) -> Iterator[None]:
        ahead = time_machine.checkpoints[0].restore()
        while not ahead.finished and ahead.decision_count < _MOST_DECISIONS:
            try:
                self.analysis.record(ahead, time_machine.step_ahead(ahead))
            except InputError:  # The user is told of it when the cursor gets there.
                break
            yield
        self.stopped_early = not ahead.finished
        yield from self.analysis.finish(ahead)
