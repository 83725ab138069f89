"""Makes a step back quick in a run that is slow to replay, because it is large or long."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from time import perf_counter

from yksched.decisions import Decision
from yksched.engine.simulation import Simulation
from yksched.engine.time_machine import Checkpoint, Goal, TimeMachine, free_when_unused
from yksched.errors import InputError
from yksched.explain.findings import Reason
from yksched.explain.waits.profile import WaitProfile
from yksched.explain.waits.recorder import WaitRecorder
from yksched.results.series import SeriesRecorder, Steps, path_and_ancestors, steps_of_changes
from ykui.playback.scene import KeepGoing

# WAS playback.survey
# What is known of a run from its start to its end: the series of each queue, and why pods waited.
#
# The debugger's look-ahead fills a survey for the screen, and `--report` fills one for its page.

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


# WAS playback.look_ahead
# Works out a whole run in the background, while the cursor stays where it is.
#
# `Run.work_ahead` calls `work` for one slice at a time. The result is a `Survey`, which the History tab, the side pane
# and the timed breakpoints read.

MOST_DECISIONS = 2_000_000  # The look-ahead stops here, so that an endless run does not fill the memory.


class LookAhead:
    """It runs a second simulation through the cursor's history, so later seeks find their checkpoints ready."""

    def __init__(self, time_machine: TimeMachine) -> None:
        self.survey = Survey()
        self.is_done = False  # The survey is finished. It covers the whole run, unless `stopped_early`.
        self.stopped_early = False  # It stopped before the run's end: at `MOST_DECISIONS`, or at an InputError.
        self._history = time_machine
        self._work = self._survey_the_run()

    def work(self, keep_going: KeepGoing) -> None:
        """Go on until done, or until told to stop."""
        for _ in self._work:
            if not keep_going():
                return
        self.is_done = True

    def _survey_the_run(self) -> Iterator[None]:
        """It yields after each step, so that `work` can stop there and go on later."""
        time_machine = self._history
        ahead = time_machine.checkpoints[0].restore()  # A new simulation, at the start of the run.
        while not ahead.finished and ahead.decision_count < MOST_DECISIONS:
            # For one step, the history gets the second simulation, so that it keeps the decisions and checkpoints.
            at_cursor, time_machine.simulation = time_machine.simulation, ahead
            try:
                decisions = time_machine.step()
            except InputError:  # The user is told of it when the cursor gets there.
                break
            finally:
                time_machine.simulation = at_cursor
            self.survey.record(ahead, decisions)
            yield
        self.stopped_early = not ahead.finished
        yield from self.survey.finish(ahead)


# WAS playback.way_back
# Makes a step back quick in a run that is slow to replay, because it is large or long.
#
# A paused player calls this when the screen wants nothing.
# If the run's checkpoints are far apart, it adds more just behind the cursor, to `History.extra_checkpoints`.
# It also keeps *spares* in `History.spares`: copies of the run that stand a few decisions behind the cursor.
# A step back, or the explanation of the latest decision, then takes a spare and has almost nothing to do.

_SHORTEST_GAP = 0.025  # The least time of simulating between two extra checkpoints, in real seconds.
_SPARE_COUNT = 2  # A step back uses up one spare, and the explanation of the decision there uses another.
_DECISIONS_BEHIND = 3  # How far the spares stand behind the cursor.
_MOST_PODS_FOR_SPARES = 5000  # With more pods, making a spare would delay the answer to a key.


class WayBack:
    """It keeps extra checkpoints in two stretches of the history: the cursor's own, and the one before.

    A *stretch* is the part of the run from one of the history's own checkpoints to the next.
    """

    def __init__(self, time_machine: TimeMachine) -> None:
        self._history = time_machine
        self._stretches: dict[int, _Stretch] = {}  # By the tick at which each begins.
        self._unfinished: Simulation | None = None  # A spare that is still on its way to `_unfinished_goal`.
        self._unfinished_goal: Goal | None = None

    def prepare_one_step(self, shown: int, keep_going: KeepGoing) -> None:
        """Make the spares, and add checkpoints between the history's own last one and the cursor.

        `shown` is the number of the decision at which the cursor stands.
        """
        self._prepare_spares(shown, keep_going)
        self._prepare(keep_going, stretch_count=1)

    def prepare_spare_at(self, goal: Goal, keep_going: KeepGoing) -> bool:
        """Make a spare that stands at `goal`, which may be any earlier moment. The side pane uses it to explain that.

        Return False if `keep_going` said to stop first. The next call with the same goal goes on from there.
        """
        if self._unfinished is None or self._unfinished_goal != goal:
            self._unfinished = self._history.restore_before(goal)
            self._unfinished_goal = goal
        if not _play_until(self._unfinished, goal, keep_going):
            return False
        self._history.spares.append(self._unfinished)
        self._unfinished = None
        return True

    def _prepare_spares(self, shown: int, keep_going: KeepGoing) -> None:
        time_machine = self._history
        if shown <= _DECISIONS_BEHIND or len(time_machine.simulation.workload.pods) > _MOST_PODS_FOR_SPARES:
            return
        latest = shown - 1  # The index of the decision at which the cursor stands.
        behind = time_machine.just_before(latest - _DECISIONS_BEHIND)
        one_step_back = time_machine.just_before(latest - 1)
        time_machine.spares = time_machine.spares_for(one_step_back)  # Drop the spares that are of no use here.
        for index in range(_SPARE_COUNT):
            if not keep_going():
                return
            if index == len(time_machine.spares):
                time_machine.spares.append(time_machine.restore_before(behind))
            _play_until(time_machine.spares[index], behind, keep_going)

    def prepare_many_steps(self, keep_going: KeepGoing) -> None:
        """Add checkpoints in the cursor's stretch, and also in the stretch before it."""
        self._prepare(keep_going, stretch_count=2)

    def _prepare(self, keep_going: KeepGoing, stretch_count: int) -> None:
        """Add checkpoints in the last `stretch_count` stretches, unless the history's own are close enough together."""
        time_machine = self._history
        if not time_machine.has_long_gaps:
            return
        end = time_machine.simulation.tick
        stretches = self._stretches_before(end)
        for stretch in stretches[:stretch_count]:
            stretch.fill(end, keep_going)
            end = stretch.start.tick
        time_machine.extra_checkpoints = [checkpoint for stretch in stretches for checkpoint in stretch.checkpoints]

    def _stretches_before(self, tick: int) -> list["_Stretch"]:
        """The last two stretches that begin before this tick, the nearest first. All others are forgotten."""
        checkpoints = self._history.checkpoints
        count = bisect_left(checkpoints, tick, key=lambda checkpoint: checkpoint.tick)
        starts = reversed(checkpoints[max(0, count - 2) : count])
        self._stretches = {start.tick: self._stretches.get(start.tick) or _Stretch(start) for start in starts}
        return list(self._stretches.values())


def _play_until(simulation: Simulation, goal: Goal, keep_going: KeepGoing) -> bool:
    """Return whether the goal was reached."""
    # `cycles_to_go` is 0 at the goal, and at the end of the run.
    while cycles := goal.cycles_to_go(simulation):
        if not keep_going():
            return False
        simulation.step(None, cycles)  # It logs no cycle, and may skip up to `cycles` idle ones.
    return True


class _Stretch:
    """The part of a run that follows one checkpoint. It is played once more, and copied on the way."""

    def __init__(self, start: Checkpoint) -> None:
        self.start = start
        self.checkpoints: list[Checkpoint] = []
        self._simulation: Simulation | None = None  # The copy that is played. The first `fill` makes it.
        self._work_since_checkpoint = 0.0
        self._gap = _SHORTEST_GAP  # After this many real seconds of playing, the next checkpoint is made.

    def fill(self, until_tick: int, keep_going: KeepGoing) -> None:
        """Play on up to this tick, and add checkpoints. If it is told to stop, the next call goes on from there."""
        if not keep_going():
            return
        if self._simulation is None:
            self._simulation = self.start.restore()
            free_when_unused(self._simulation)  # Its apps and queues are emptied once nothing uses the copy.
        goal = Goal("tick", until_tick)
        while keep_going() and (cycles := goal.cycles_to_go(self._simulation)):
            began = perf_counter()
            self._simulation.step(None, cycles)
            self._work_since_checkpoint += perf_counter() - began
            if self._work_since_checkpoint > self._gap:
                self._add_checkpoint(self._simulation)

    def _add_checkpoint(self, simulation: Simulation) -> None:
        began = perf_counter()
        self.checkpoints.append(Checkpoint.of(simulation))
        self._work_since_checkpoint = 0.0
        # On a large cluster a copy is slow. Do not spend more time on copying than on playing.
        self._gap = max(_SHORTEST_GAP, perf_counter() - began)
