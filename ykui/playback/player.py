"""The feed of a simulated run. It plays a scenario at a pace, and carries out the debugger's commands."""

from pathlib import Path
from time import perf_counter

from attrs import evolve

from yksched.decisions import Op
from yksched.engine.history import END, Goal
from yksched.errors import InputError
from yksched.results.series import path_and_ancestors
from yksched.trace.files import write_trace
from ykui.playback import commands
from ykui.playback.axis import Axis
from ykui.playback.commands import Command
from ykui.playback.cursor import Cursor, Stop
from ykui.playback.feed import FRAME_INTERVAL, Feed
from ykui.playback.pace import PACES, PaceClock
from ykui.playback.run import Run
from ykui.playback.run_scene import RunScene
from ykui.playback.scene import Status, Subject
from ykui.playback.setup import RunSetup
from ykui.run.wording import endless_note, pinned_note

# In seconds of this machine.
_FRAME_INTERVAL_AT_FULL_SPEED = 0.25
_SLEEP_WHEN_ON_TIME = 0.025
_SHOW_PROGRESS_AFTER = 0.15
_TIME_TO_PAINT = 0.1
_LOOK_AHEAD_SLICE = 0.4


class Player(Feed):
    """Plays one run. With `against`, or once the user tries a change, it has a second run and can flip to it."""

    def __init__(self, setup: RunSetup, against: RunSetup | None = None) -> None:
        super().__init__()
        self.setup = setup  # Of the run that is shown. The screen's thread reads this.
        self._against = against
        self._playing = not setup.paused
        self._subject: Subject | None = None
        self._introduction = setup.introduction
        self._just_arrived = False
        self._on_time = True  # The last slice of playing got as far as the pace allows.
        self._is_left_to_work = False  # The screen has wanted nothing since the last slice of looking ahead.

    @property
    def cursor(self) -> Cursor:
        return self._run.cursor

    def _begin(self) -> None:
        setup = self.setup
        self._run = Run(setup, list(setup.breakpoints))
        self._runs = [self._run]
        if self._against:
            self._runs.append(Run(self._against, self.cursor.breakpoints))
        self._clock = PaceClock(self.cursor, setup.pace)
        self._tell_of_pinned_apps()
        if setup.start:
            self._commands.appendleft(commands.GoTo(setup.start))

    def _tell_of_pinned_apps(self) -> None:
        if self.setup.scenario.rollout:
            self._tell(pinned_note(self.cursor.history.simulation))

    def _scene(self) -> RunScene:
        return RunScene(
            title=self.setup.title,
            status=self._status(),
            memory=self._run.memory,
            version=(self.cursor.history.simulation.tick, self.cursor.shown),
            subject=self._subject,
            run=self._run,
            compared=tuple(self._runs) if len(self._runs) > 1 else (),
            pace=self._clock.pace,
            introduction=self._introduction,
            just_arrived=self._just_arrived,
        )

    def _status(self) -> Status:
        if self._playing:
            return Status.PLAYING
        if self.cursor.at_end:
            return Status.ENDED
        return Status.PAUSED

    def _obey(self, command: Command) -> None:
        self._introduction = None
        self._is_left_to_work = False
        try:
            self._carry_out(command)
        except InputError as error:
            self._recover_from(error)

    def _carry_out(self, command: Command) -> None:
        match command:
            case commands.TogglePause():
                self._toggle_pause()
            case commands.ChangePace(by):
                self._clock.change_pace(by)
            case commands.ToggleBreakpoint(point):
                self.cursor.toggle(point)
            case commands.ClearBreakpoints():
                self.cursor.breakpoints.clear()
            case commands.Explain(subject):
                self._explain(subject)
            case commands.ExplainLongestWait(queue):
                self._explain_longest_wait(queue)
            case commands.Flip() if len(self._runs) == 1:
                self._tell("There is only one run. Press t to try a change, or start with --against.")
            case commands.WriteTrace(path):
                self._write_trace(path)
            case _:
                self._playing = False
                self._move(command)
                self._arrive()

    def _toggle_pause(self) -> None:
        if self.cursor.at_end:
            self._tell("The run is over. Press Home to go to its start.")
            return
        self._playing = not self._playing
        self._just_arrived = not self._playing
        if self._subject and self._subject.kind == "decision":
            self._subject = None
        self._clock.restart()

    def _explain(self, subject: Subject | None) -> None:
        self._subject = subject
        self._just_arrived = False
        if subject:
            self._playing = False

    def _explain_longest_wait(self, queue: str) -> None:
        apps = self.cursor.history.simulation.scheduler.apps.values()
        asks = [ask for app in apps if queue in path_and_ancestors(app.queue.path) for ask in app.pending]
        if asks:
            self._explain(Subject("pod", min(asks, key=lambda ask: ask.arrived).name))
        else:
            self._explain(Subject("queue", queue))

    def _write_trace(self, path: Path) -> None:
        decisions = self.cursor.history.decisions
        if not decisions or decisions[-1].op is not Op.END:
            self._tell("A trace holds a whole run. Press End first, and then write it.", error=True)
            return
        write_trace(path, decisions, release=self.setup.scenario.rules.release)
        self._tell(f"Wrote {path}.")

    def _move(self, command: Command) -> None:
        cursor = self.cursor
        self._next_frame_at = perf_counter() + _SHOW_PROGRESS_AFTER
        match command:
            case commands.Step(decisions):
                cursor.step(decisions * self._count_repeats(command), self._keep_seeking)
            case commands.StepCycles(cycles):
                cursor.step_cycles(cycles * self._count_repeats(command), self._keep_seeking)
            case commands.GoTo(goal):
                cursor.go_to(goal, self._keep_seeking)
            case commands.GoToColumn(column, width):
                cursor.go_to(Axis(cursor, width).goal_at(column), self._keep_seeking)
            case commands.GoToDivergence():
                self._go_to_divergence()
            case commands.GoToHit(forwards):
                self._go_to_hit(forwards)
            case commands.Try(setup):
                self._runs[1:] = [Run(setup, cursor.breakpoints)]
                self._switch_to(self._runs[1])
                self._tell_of_pinned_apps()
            case commands.Flip():
                self._switch_to(next(run for run in self._runs if run is not self._run))

    def _switch_to(self, run: Run) -> None:
        """Show another run at the same time. The number of a decision or a cycle means something else there."""
        now = self._run.now
        self._run = run
        self.setup = run.setup
        self._clock = PaceClock(run.cursor, PACES.index(self._clock.pace))
        if self._subject and self._subject.kind in ("decision", "cycle"):
            self._subject = None
        if now != run.now:
            run.cursor.go_to(Goal("now", now), self._keep_seeking)

    def _count_repeats(self, command: Command) -> int:
        """Take equal commands off the queue, so that a key which is held down makes one long move."""
        count = 1
        try:
            while self._commands[0] == command:
                self._commands.popleft()
                count += 1
        except IndexError:
            pass
        return count

    def _go_to_divergence(self) -> None:
        cursor = self.cursor
        if cursor.golden is None:
            self._tell("This run has no golden trace to compare with. Give one with --golden.")
        elif cursor.index.divergence is not None:
            cursor.go_to(Goal("decision_count", cursor.index.divergence), self._keep_seeking)
        else:
            stop = cursor.advance(END, self._keep_seeking, use_breakpoints=False)
            if not stop and not self._cancelled:
                self._tell("Every decision matches the golden.")

    def _go_to_hit(self, forwards: bool) -> None:
        if not self.cursor.breakpoints:
            self._tell("There is no breakpoint. Press b to set one.")
            return
        if forwards:
            stop = self._run.go_to_next_hit(self._keep_seeking)
        else:
            stop = self._run.go_to_previous_hit(self._keep_seeking)
        self._tell_of_breakpoint(stop)
        if not stop and not self._cancelled:
            self._tell("No breakpoint is hit in that direction.")

    def _tell_of_breakpoint(self, stop: Stop | None) -> None:
        if stop and stop.breakpoint:
            self._tell(f"Stopped at the breakpoint {stop.breakpoint.text}.")

    def _keep_seeking(self) -> bool:
        """A seek calls this often. Now and then it shows how far the seek has come."""
        if perf_counter() > self._next_frame_at:
            self._next_frame_at = perf_counter() + FRAME_INTERVAL
            quick = {name: request for name, request in self.requests.items() if request.answers_while_seeking()}
            self._publish(evolve(self._scene(), status=Status.SEEKING), quick)
        return not self._cancelled and not self.stopped

    def _arrive(self) -> None:
        """Pause after a move."""
        self._playing = False
        self._just_arrived = True
        self._moves += 1
        self._subject = self._subject_after_move()
        simulation = self.cursor.history.simulation
        if self.cursor.at_end and simulation.endless:
            self._tell(endless_note(simulation), error=True)

    def _subject_after_move(self) -> Subject | None:
        """The explanation of a decision or a cycle moves to the latest one. Any other keeps its subject."""
        cursor = self.cursor
        if cursor.divergence == cursor.shown:
            return Subject("decision", str(cursor.shown))
        latest = {"decision": cursor.shown, "cycle": cursor.history.simulation.cycle}
        if self._subject is None or self._subject.kind not in latest:
            return self._subject
        number = latest[self._subject.kind]
        if number == 0:
            return None
        return Subject(self._subject.kind, str(number))

    def _recover_from(self, error: InputError) -> None:
        """A step that failed has left its work half done, so restore the state before it."""
        self._tell(str(error), error=True)
        history = self.cursor.history
        if history.simulation.tick > history.furthest_tick:
            self.cursor.go_to(Goal("tick", history.furthest_tick))
            self._arrive()

    def _work(self) -> bool:
        if not self._playing:
            return False
        self._on_time = True
        try:
            stop = self._run.advance(self._clock.goal(), self._keep_playing)
        except InputError as error:
            self._recover_from(error)
            return True
        if stop or self.cursor.at_end:
            self._tell_of_breakpoint(stop)
            self._arrive()
            return True
        return perf_counter() >= self._next_frame_at

    def _keep_playing(self) -> bool:
        """Playing gives way when a frame is due, and when the screen wants something."""
        self._on_time = perf_counter() < self._next_frame_at and self._is_left_alone()
        return self._on_time

    def _follow_up(self) -> bool:
        return super()._follow_up() or self._look_ahead()

    def _look_ahead(self) -> bool:
        """While paused, work out the rest of each run. Return whether there is progress to show."""
        unfinished = [run for run in (self._run, *self._runs) if not run.look_ahead.is_done]
        if self._playing or not unfinished:
            return False
        # First let the screen paint its answer to the last key. A busy worker would slow that down.
        if not self._is_left_to_work and self._wake.wait(_TIME_TO_PAINT):
            return False
        show_at = perf_counter() + _LOOK_AHEAD_SLICE
        unfinished[0].work_ahead(lambda: self._is_left_alone() and perf_counter() < show_at)
        self._is_left_to_work = self._is_left_alone()
        return self._is_left_to_work or unfinished[0].look_ahead.is_done

    def _idle_seconds(self) -> float | None:
        if not self._playing:
            return None
        if self._clock.pace.is_limited and self._on_time:
            return _SLEEP_WHEN_ON_TIME
        return 0.0

    def _frame_interval(self) -> float:
        if self._clock.pace.is_limited:
            return FRAME_INTERVAL
        return _FRAME_INTERVAL_AT_FULL_SPEED
