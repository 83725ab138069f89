"""The feed of a simulated run. It plays a scenario at a pace, and carries out the debugger's commands."""

from pathlib import Path
from time import perf_counter

from attrs import define, evolve

from yksched.engine.simulation import Simulation
from yksched.engine.time_machine import Goal
from yksched.errors import InputError
from yksched.results.series import path_and_ancestors
from ykui.playback import commands
from ykui.playback.commands import Command
from ykui.playback.cursor import Cursor, Stop
from ykui.playback.feed import FRAME_INTERVAL, Feed, Notice
from ykui.playback.moves import move_cursor, stop_inside
from ykui.playback.pace import PACES, PaceClock
from ykui.playback.run import Run, RunState
from ykui.playback.setup import RunSetup
from ykui.playback.state import Status, Subject, for_at_most
from ykui.wording.results import endless_note, pinned_note
from ykui.wording.text import Explanation

# In real seconds.
_FRAME_INTERVAL_AT_FULL_SPEED = 0.25
_TIME_TO_PAINT = 0.06  # How long background work waits after a key, since a busy worker slows the screen down.
_TIME_TO_PAINT_AT_FULL_SPEED = 0.01  # A longer wait would slow the run by more than painting does.
_SLEEP_WHEN_ON_TIME = 0.025
_SHOW_PROGRESS_AFTER = 0.07  # Of a seek.
_LOOK_AHEAD_SLICE = 0.4  # After this much work, the screen is shown the progress.


class StoppedOnVisit(Notice):
    """With this notice, the screen shows the inside of the cycle."""


class Player(Feed):
    """Plays one run. With `against`, or once the user tries a change, it has a second run and can flip to it."""

    def __init__(self, setup: RunSetup, against: RunSetup | None = None) -> None:
        super().__init__()
        self.setup = setup  # Of the run that is shown.
        self._against = against
        self._playing = not setup.paused
        self._focus = _Focus(introduction=setup.introduction)
        self._on_time = True  # The last slice of playing got as far as the pace allows.
        self._owes_an_answer = False  # The frame for a command must be sent before playing goes on.
        self._screen_has_painted = False  # Since the last key.
        self._has_failed_replay = False

    @property
    def cursor(self) -> Cursor:
        return self._run.cursor

    def try_run(self, setup: RunSetup) -> None:
        """Switch to a changed run. The next change builds on it, even if the worker has not got that far."""
        self.setup = setup
        self.send(commands.Try(setup))

    def _begin(self) -> None:
        setup = self.setup
        self._run = Run(setup, list(setup.breakpoints))
        self._runs = [self._run]
        if self._against:
            self._runs.append(Run(self._against, self.cursor.breakpoints))
        self._clock = PaceClock(self.cursor, setup.pace)
        self._tell_all(*setup.notes, self._golden_note(), self._pinned_note())
        if setup.start:
            self._commands.appendleft(commands.GoTo(setup.start))

    def _tell_all(self, *notes: str) -> None:
        if any(notes):
            self._tell("\n".join(filter(None, notes)))

    def _golden_note(self) -> str:
        if self.setup.golden_is_of_another_policy:
            whose = f"of the policy {self.setup.golden_policy}" if self.setup.golden_policy else "YuniKorn's own"
            return f"The golden is {whose}. Playing pauses where {self.setup.scenario.policy_name} differs."
        if not self.setup.golden_is_of_another_release:
            return ""
        release = self.setup.scenario.rules.release
        return f"The golden is of YuniKorn {self.setup.golden_release}. Playing pauses where {release} differs."

    def _pinned_note(self) -> str:
        simulation = self.cursor.time_machine.simulation
        return pinned_note(simulation) if self._run.setup.scenario.rollout else ""

    def _state(self) -> RunState:
        return RunState(
            title=self._run.setup.title,
            status=self._status(),
            clock=self.cursor.clock,
            cache=self._run.cache,
            version=(self.cursor.time_machine.simulation.tick, self.cursor.shown),
            subject=self._focus.subject,
            run=self._run,
            compared=tuple(self._runs) if len(self._runs) > 1 else (),
            pace=self._clock.pace,
            introduction=self._focus.introduction,
            just_arrived=self._focus.just_arrived,
        )

    def _status(self) -> Status:
        if self._playing:
            return Status.PLAYING
        return Status.ENDED if self.cursor.at_end else Status.PAUSED

    def _obey(self, command: Command) -> None:
        self._focus.introduction = None
        self._screen_has_painted = False
        self._owes_an_answer = True
        try:
            self._dispatch(command)
        except InputError as error:
            self._recover_from(error)

    def _dispatch(self, command: Command) -> None:
        match command:
            case commands.TogglePause():
                self._toggle_pause()
            case commands.ChangePace(by):
                self._clock.change_pace(by)
            case commands.ToggleBreakpoint(point):
                self.cursor.toggle(point)
            case commands.ClearBreakpoints():
                self.cursor.breakpoints.clear()
            case commands.Explain(None):
                self._focus.choose(None)
            case commands.Explain(subject):
                self._playing = False
                self._focus.choose(subject)
            case commands.ExplainLongestWait(queue):
                self._playing = False
                self._focus.choose(_longest_wait_in(self.cursor.time_machine.simulation, queue))
            case commands.Flip() if len(self._runs) == 1:
                self._tell("There is only one run. Press t to try a change, or start with --against.")
            case commands.WriteTrace(path):
                self._write_trace(path)
            case commands.TakeGolden(golden):
                self._runs[0].take_golden(golden)
                self.setup = self._run.setup
            case _:
                self._playing = False
                self._move(command)
                self._arrive()

    def _toggle_pause(self) -> None:
        if self.cursor.at_end:
            self._tell("The run is over. Press Home to go to its start.")
            return
        self._playing = not self._playing
        self._focus.just_arrived = not self._playing
        self._focus.close_if_about("decision")
        self._clock.restart()

    def _write_trace(self, path: Path) -> None:
        if self._run.write_trace(path):
            self._tell(f"Wrote {path}.")
        else:
            self._tell("A trace holds a whole run. Press End first, and then write it.", error=True)

    def _move(self, command: Command) -> None:
        self._next_frame_at = perf_counter() + _SHOW_PROGRESS_AFTER
        match command:
            case commands.Try(setup):
                self._runs[1:] = [Run(setup, self.cursor.breakpoints)]
                self._switch_to(self._runs[1])
                self._tell_all(self._pinned_note())
            case commands.Flip():
                self._switch_to(next(run for run in self._runs if run is not self._run))
            case _:
                result = move_cursor(self._run, command, self._count_repeats(command), self._keep_seeking)
                if not self._cancelled:
                    self._report(result)

    def _report(self, result: Stop | str | None) -> None:
        if isinstance(result, str):
            self._tell(result)
        elif result and result.breakpoint:
            kind = StoppedOnVisit if result.breakpoint.visited else Notice
            self._notice = kind(f"Stopped at the breakpoint {result.breakpoint.text}.")

    def _switch_to(self, run: Run) -> None:
        """Show another run, at the same simulated time."""
        now = self._run.now
        self._run = run
        self.setup = run.setup
        self._clock = PaceClock(run.cursor, PACES.index(self._clock.pace))
        # The number of a decision or a cycle means something else in the other run.
        self._focus.close_if_about("decision", "cycle")
        if now != run.now:
            run.cursor.go_to(Goal("now", now), self._keep_seeking)

    def _count_repeats(self, command: Command) -> int:
        """Take the equal steps that wait behind this one, so that holding a key down makes one long move."""
        count = 1
        try:
            while isinstance(command, commands.Step | commands.StepCycles) and self._commands[0] == command:
                self._commands.popleft()
                count += 1
        except IndexError:  # No command is left. The screen's thread can empty the queue at any moment.
            pass
        return count

    def _keep_seeking(self) -> bool:
        """Now and then, this also shows how far the seek has come."""
        if perf_counter() > self._next_frame_at:
            self._next_frame_at = perf_counter() + FRAME_INTERVAL
            quick = {name: request for name, request in self.requests.items() if request.answers_while_seeking()}
            self._publish(evolve(self._state(), status=Status.SEEKING), quick)
        return not self._cancelled and not self.stopped

    def _arrive(self) -> None:
        self._playing = False
        self._screen_has_painted = False
        self._moves += 1
        self._focus.follow(self.cursor)
        simulation = self.cursor.time_machine.simulation
        if self.cursor.at_end and simulation.endless:
            self._tell(endless_note(simulation), error=True)

    def _recover_from(self, error: InputError) -> None:
        """A step that failed has left the simulation half changed, so go back to the last one that succeeded."""
        self._tell(str(error), error=True)
        time_machine = self.cursor.time_machine
        if time_machine.simulation.tick > time_machine.furthest_tick:
            self.cursor.go_to(Goal("tick", time_machine.furthest_tick))
            self._arrive()

    def _work(self) -> bool:
        if self._key_was_pressed:
            self._key_was_pressed = False
            self._screen_has_painted = False
        if self._owes_an_answer or self.requests is not self._answered:
            self._owes_an_answer = False
            return True
        if not self._playing:
            return False
        if not self._clock.pace.is_limited and not self._let_screen_paint(_TIME_TO_PAINT_AT_FULL_SPEED):
            return False
        return self._play_slice() or perf_counter() >= self._next_frame_at

    def _play_slice(self) -> bool:
        """Return whether playing has stopped."""
        self._on_time = True
        self.cursor.time_machine.is_in_a_hurry = not self._clock.pace.is_limited
        try:
            stop = self._run.advance(self._clock.goal(), self._keep_playing)
        except InputError as error:
            self._recover_from(error)
            return True
        finally:
            self.cursor.time_machine.is_in_a_hurry = False
        if not stop and not self.cursor.at_end:
            return False
        self._report(stop_inside(self._run, stop, forwards=True))
        self._arrive()
        return True

    def _keep_playing(self) -> bool:
        self._on_time = perf_counter() < self._next_frame_at and self._is_left_alone()
        return self._on_time

    def _follow_up(self) -> bool:
        try:
            return self._do_background_work()
        except InputError as error:  # A policy that is not repeatable can fail in a replay of what has run well.
            is_news, self._has_failed_replay = not self._has_failed_replay, True
            if is_news:
                self._tell(str(error), error=True)
            return is_news

    def _do_background_work(self) -> bool:
        if self._playing:
            return super()._follow_up()
        # The side pane explains the latest decision by going back to it, so make going back quick first.
        if self.cursor.time_machine.is_slow_to_replay and self._let_screen_paint():
            self._run.rewind_cache.prepare_one_step(self.cursor.shown, self._is_left_alone)
        if super()._follow_up():
            return True
        self._run.rewind_cache.prepare_many_steps(self._is_left_alone)
        return self._look_ahead()

    def _look_ahead(self) -> bool:
        """Work out one more slice of a run, the one that is shown first. Return whether there is progress to show."""
        run = next((run for run in (self._run, *self._runs) if not run.look_ahead.is_done), None)
        if run is None or not self._let_screen_paint():
            return False
        run.work_ahead(for_at_most(_LOOK_AHEAD_SLICE, self._is_left_alone))
        self._screen_has_painted = self._is_left_alone()
        return self._screen_has_painted or run.look_ahead.is_done

    def _let_screen_paint(self, seconds: float = _TIME_TO_PAINT) -> bool:
        """Wait once after each key. Return whether the screen still wants nothing, so that work may begin."""
        if not self._screen_has_painted:
            self._wake.wait(seconds)
        self._screen_has_painted = self._is_left_alone()
        return self._screen_has_painted

    def _idle_seconds(self) -> float | None:
        if not self._playing:
            return None
        return _SLEEP_WHEN_ON_TIME if self._clock.pace.is_limited and self._on_time else 0.0

    def _frame_interval(self) -> float:
        return FRAME_INTERVAL if self._clock.pace.is_limited else _FRAME_INTERVAL_AT_FULL_SPEED


@define
class _Focus:
    """What the side pane explains."""

    subject: Subject | None = None
    introduction: Explanation | None = None
    just_arrived: bool = False

    def choose(self, subject: Subject | None) -> None:
        self.subject = subject
        self.just_arrived = False

    def close_if_about(self, *kinds: str) -> None:
        if self.subject and self.subject.kind in kinds:
            self.subject = None

    def follow(self, cursor: Cursor) -> None:
        """After a move, explain the divergence if the cursor is on it. A decision or a cycle becomes the latest one."""
        self.just_arrived = True
        latest = {"decision": cursor.shown, "cycle": cursor.time_machine.simulation.cycle}
        if cursor.divergence == cursor.shown:
            self.subject = Subject("decision", str(cursor.shown))
        elif self.subject and self.subject.kind in latest:
            number = latest[self.subject.kind]
            self.subject = Subject(self.subject.kind, str(number)) if number else None


def _longest_wait_in(simulation: Simulation, queue: str) -> Subject:
    """The pod that has been pending longest in this queue or below it. If none is pending, the queue itself."""
    apps = [app for app in simulation.scheduler.apps.values() if queue in path_and_ancestors(app.queue.path)]
    asks = [ask for app in apps for ask in app.pending]
    if not asks:
        return Subject("queue", queue)
    return Subject("pod", min(asks, key=lambda ask: ask.arrived).name)
