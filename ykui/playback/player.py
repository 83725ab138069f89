"""The feed of a simulated run. It plays a scenario at a pace, and carries out the debugger's commands."""

from collections.abc import Callable
from pathlib import Path
from time import perf_counter

from attrs import evolve

from yksched.engine.time_machine import END, Goal
from yksched.errors import InputError
from ykui.playback import commands
from ykui.playback.axis import Axis
from ykui.playback.breakpoints import Breakpoint
from ykui.playback.commands import Command
from ykui.playback.cursor import Cursor
from ykui.playback.feed import FRAME_INTERVAL, Feed
from ykui.playback.focus import Focus, longest_wait_in
from ykui.playback.pace import PACES, PaceClock
from ykui.playback.run import Run, RunScene
from ykui.playback.scene import KeepGoing, Status
from ykui.playback.setup import RunSetup
from ykui.wording.results import endless_note, pinned_note

# WAS playback.moves
# Carries out the commands that move the cursor within one run. The player calls `move`, in the worker thread.


def move(run: Run, command: Command, repeats: int, keep_going: KeepGoing) -> str | None:
    """Move the cursor, and return what the user should be told, if anything. A step is taken `repeats` times.

    `repeats` is the number of equal step commands that the player has joined, as when a key is held down.
    """
    cursor = run.cursor
    match command:
        case commands.Step(decisions):
            cursor.step(decisions * repeats, keep_going)
        case commands.StepCycles(cycles):
            cursor.step_cycles(cycles * repeats, keep_going)
        case commands.GoTo(goal):
            cursor.go_to(goal, keep_going)
        case commands.GoToColumn(column, width):
            cursor.go_to(Axis(cursor, width).goal_at(column), keep_going)
        case commands.GoToDivergence():
            return _go_to_divergence(cursor, keep_going)
        case commands.GoToHit(forwards):
            return _go_to_hit(run, forwards, keep_going)
    return None


def stopped_at(point: Breakpoint) -> str:
    return f"Stopped at the breakpoint {point.text}."


def _go_to_divergence(cursor: Cursor, keep_going: KeepGoing) -> str | None:
    if cursor.golden is None:
        return "This run has no golden trace to compare with. Give one with --golden."
    if cursor.index.divergence is not None:
        cursor.go_to(Goal("decision_count", cursor.index.divergence), keep_going)
        return None
    stop = cursor.advance(END, keep_going, use_breakpoints=False)  # Only a divergence can return a `Stop`.
    if stop is None:
        return "Every decision matches the golden."
    return None


def _go_to_hit(run: Run, forwards: bool, keep_going: KeepGoing) -> str | None:
    if not run.cursor.breakpoints:
        return "There is no breakpoint. Press b to set one."
    go = run.go_to_next_hit if forwards else run.go_to_previous_hit
    stop = go(keep_going)
    if stop is None:
        return "No breakpoint is hit in that direction."
    if stop.breakpoint:
        return stopped_at(stop.breakpoint)
    return None


# WAS playback.background
# What the player does while it is paused and the screen wants nothing: work that makes later keys quick.
#
# The player calls `prepare_step_back` and then `work`, again and again, in the worker thread.
# After a key, all of this work waits a moment, so that the screen can paint its answer first.
# A `Run` is one open run. Its `way_back` makes the checkpoints and spares that let a step back skip a long replay.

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
        if run.cursor.time_machine.is_slow_to_replay and self.wait_for_turn():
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


# WAS playback.player
# The feed of a simulated run. It plays a scenario at a pace, and carries out the debugger's commands.
#
# The loop is in the base class, `Feed`, and runs in the worker thread. It calls `_begin` once. In each turn it calls
# `_obey` for a command, `_work` to play, `_scene` for a frame, `_follow_up` for slow work, and `_idle_seconds` to rest.
# A `Run` is one scenario with its cursor. `Focus` holds the subject that the side pane explains.

# In seconds of real time.
_FRAME_INTERVAL_AT_FULL_SPEED = 0.25
_REST_AFTER_A_KEY = 0.01  # At full speed. A longer rest would slow the run by more than painting does.
_SLEEP_WHEN_ON_TIME = 0.025
_SHOW_PROGRESS_AFTER = 0.07  # A seek that ends sooner shows no progress.


class Player(Feed):
    """Plays one run. With `against`, or once the user tries a change, it has a second run and can flip to it.

    The attributes that are not set here, such as `_commands`, `_wake` and `_cancelled`, belong to `Feed`.
    """

    def __init__(self, setup: RunSetup, against: RunSetup | None = None) -> None:
        super().__init__()
        self.setup = setup  # Of the run that is shown. The screen's thread reads this.
        self._against = against
        self._playing = not setup.paused
        self._focus = Focus(introduction=setup.introduction)
        self._on_time = True  # The last slice of playing got as far as the pace allows.
        self._owes_an_answer = False  # A command has been carried out. Its frame must be sent before playing goes on.
        self._background = Background(self._is_left_alone, lambda seconds: self._wake.wait(seconds))

    @property
    def cursor(self) -> Cursor:
        return self._run.cursor

    def try_run(self, setup: RunSetup) -> None:
        """Switch to a changed run. The next change builds on it, even if the worker has not got that far."""
        self.setup = setup
        self.send(commands.Try(setup))

    def _begin(self) -> None:
        """Make the runs. That can be slow, so it is not done in `__init__`, which the screen's thread calls."""
        setup = self.setup
        self._run = Run(setup, list(setup.breakpoints))  # The run that is shown.
        self._runs = [self._run]  # The first run and, if there is one, the run to compare it with.
        if self._against:
            self._runs.append(Run(self._against, self.cursor.breakpoints))
        self._clock = PaceClock(self.cursor, setup.pace)
        if setup.golden_is_of_another_release:
            release = setup.scenario.rules.release
            self._tell(f"The golden is of YuniKorn {setup.golden_release}. Playing pauses where {release} differs.")
        self._tell_of_pinned_apps()
        if setup.start:
            self._commands.appendleft(commands.GoTo(setup.start))

    def _tell_of_pinned_apps(self) -> None:
        """If the scenario has a rollout, say that its pinned apps stay in their queues. That may surprise the user."""
        if self.setup.scenario.rollout:
            self._tell(pinned_note(self.cursor.time_machine.simulation))

    def _scene(self) -> RunScene:
        return RunScene(
            title=self._run.setup.title,
            status=self._status(),
            memory=self._run.memory,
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
        if self.cursor.at_end:
            return Status.ENDED
        return Status.PAUSED

    def _obey(self, command: Command) -> None:
        self._focus.introduction = None
        self._background.give_way()
        self._owes_an_answer = True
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
            case commands.Explain(None):
                self._focus.choose(None)
            case commands.Explain(subject):
                self._playing = False
                self._focus.choose(subject)
            case commands.ExplainLongestWait(queue):
                self._playing = False
                self._focus.choose(longest_wait_in(self.cursor.time_machine.simulation, queue))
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
        self._focus.just_arrived = not self._playing
        self._focus.close_if_about("decision")
        self._clock.restart()

    def _write_trace(self, path: Path) -> None:
        if self._run.write_trace(path):
            self._tell(f"Wrote {path}.")
        else:
            self._tell("A trace holds a whole run. Press End first, and then write it.", error=True)

    def _move(self, command: Command) -> None:
        """Carry out a command that moves the cursor, or that switches to another run."""
        self._next_frame_at = perf_counter() + _SHOW_PROGRESS_AFTER
        match command:
            case commands.Try(setup):
                self._runs[1:] = [Run(setup, self.cursor.breakpoints)]
                self._switch_to(self._runs[1])
                self._tell_of_pinned_apps()
            case commands.Flip():
                self._switch_to(next(run for run in self._runs if run is not self._run))
            case _:
                message = move(self._run, command, self._count_repeats(command), self._keep_seeking)
                if message and not self._cancelled:
                    self._tell(message)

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
        """Remove the equal step commands that wait behind this one. Return their number, with this one included.

        So a key that is held down makes one long move.
        """
        count = 1
        try:
            while isinstance(command, commands.Step | commands.StepCycles) and self._commands[0] == command:
                self._commands.popleft()
                count += 1
        except IndexError:  # No command is left. The screen's thread can empty the queue at any moment.
            pass
        return count

    def _keep_seeking(self) -> bool:
        """A seek calls this often, and stops if it returns False. Now and then it shows how far the seek has come."""
        if perf_counter() > self._next_frame_at:
            self._next_frame_at = perf_counter() + FRAME_INTERVAL
            quick = {name: request for name, request in self.requests.items() if request.answers_while_seeking()}
            self._publish(evolve(self._scene(), status=Status.SEEKING), quick)
        return not self._cancelled and not self.stopped

    def _arrive(self) -> None:
        """Pause after a move, and update the subject of the side pane."""
        self._playing = False
        self._moves += 1
        self._focus.follow(self.cursor)
        simulation = self.cursor.time_machine.simulation
        if self.cursor.at_end and simulation.endless:
            self._tell(endless_note(simulation), error=True)

    def _recover_from(self, error: InputError) -> None:
        """Show the error. A step that failed has left the simulation half changed, so restore the state before it."""
        self._tell(str(error), error=True)
        time_machine = self.cursor.time_machine
        # `furthest_tick` is that of the last step that succeeded.
        if time_machine.simulation.tick > time_machine.furthest_tick:
            self.cursor.go_to(Goal("tick", time_machine.furthest_tick))
            self._arrive()

    def _work(self) -> bool:
        """Play for a short while, if the run is playing. Return whether a new frame is due."""
        if self._key_was_pressed:
            self._key_was_pressed = False
            self._background.give_way()
        if self._owes_an_answer or self.requests is not self._answered:
            self._owes_an_answer = False
            return True
        if not self._playing:
            return False
        # At full speed, playing would slow the screen down. So after a key, first let the screen paint its answer.
        if not self._clock.pace.is_limited and not self._background.wait_for_turn(_REST_AFTER_A_KEY):
            return False
        self._on_time = True
        try:
            stop = self._run.advance(self._clock.goal(), self._keep_playing)
        except InputError as error:
            self._recover_from(error)
            return True
        if stop or self.cursor.at_end:
            if stop and stop.breakpoint:
                self._tell(stopped_at(stop.breakpoint))
            self._arrive()
            return True
        return perf_counter() >= self._next_frame_at

    def _keep_playing(self) -> bool:
        """The cursor calls this while it plays. It returns False when a frame is due, or the screen wants something."""
        self._on_time = perf_counter() < self._next_frame_at and self._is_left_alone()
        return self._on_time

    def _follow_up(self) -> bool:
        """Do the panes' slow work and, while paused, the background work. Return whether there is news to show."""
        if self._playing:
            return super()._follow_up()
        # The side pane explains the latest decision by going back to it, so make going back quick first.
        self._background.prepare_step_back(self._run)
        return super()._follow_up() or self._background.work(self._run, self._runs)

    def _idle_seconds(self) -> float | None:
        """How long the worker may sleep. None means until the screen wakes it."""
        if not self._playing:
            return None
        if self._clock.pace.is_limited and self._on_time:
            return _SLEEP_WHEN_ON_TIME
        return 0.0

    def _frame_interval(self) -> float:
        if self._clock.pace.is_limited:
            return FRAME_INTERVAL
        return _FRAME_INTERVAL_AT_FULL_SPEED
