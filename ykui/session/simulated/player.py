"""Plays a scenario at a pace, and carries out the debugger's commands."""

from pathlib import Path
from time import perf_counter

from attrs import evolve, frozen

from yksched.decisions import Decision
from yksched.engine.history import END, Goal
from yksched.errors import InputError
from yksched.scenario.model import Scenario
from yksched.trace.files import write_trace
from ykui.run.wording import endless_note, pinned_note
from ykui.session import requests
from ykui.session.breakpoints import Breakpoint
from ykui.session.feed import FRAME_INTERVAL, Feed
from ykui.session.frames import Frame, Status, Subject, Tone, Toned
from ykui.session.requests import Command, View
from ykui.session.simulated.cursor import Cursor
from ykui.session.simulated.pace import DEFAULT_PACE, PACES, Pace
from ykui.session.simulated.presenter import Presenter
from ykui.session.simulated.timeline import Axis
from ykui.text import Explanation, clock

_FLAT_OUT_INTERVAL = 0.25
_TICK = 0.025
_SHOW_PROGRESS_AFTER = 0.15


@frozen
class Programme:
    """What to play, and how to begin. A fork brings the `text` of its scenario, and opens on the imported state."""

    scenario: Scenario
    golden: list[Decision] | None = None
    paused: bool = False
    breakpoints: tuple[Breakpoint, ...] = ()
    start: Goal | None = None
    pace: int = DEFAULT_PACE
    text: str | None = None
    introduction: Explanation | None = None

    @property
    def title(self) -> str:
        return Path(self.scenario.file).stem


class Player(Feed):
    cursor: Cursor

    def __init__(self, programme: Programme) -> None:
        super().__init__()
        self.programme = programme
        self._playing = not programme.paused
        self._pace_index = programme.pace
        self._subject: Subject | None = None
        self._introduction = programme.introduction
        self._moves = 0
        self._played_at = 0.0  # On this machine's clock.
        self._earned = 0.0  # How far playing may go: a simulated time, or at the slowest paces a number of decisions.
        self._caught_up = True
        self._offer_due = False

    @property
    def _pace(self) -> Pace:
        return PACES[self._pace_index]

    def _begin(self) -> None:
        programme = self.programme
        self.cursor = Cursor(programme.scenario, programme.golden)
        self.cursor.breakpoints += programme.breakpoints
        self._presenter = Presenter(self.cursor, programme.title)
        self._resume_clock()
        if programme.scenario.rollout:
            self._tell(pinned_note(self.cursor.history.simulation))
        if programme.text is not None:
            self.cursor.history.run_due_actions()
            self.cursor.go_to(Goal("tick", self.cursor.history.simulation.tick))
        if programme.start:
            self._refresh()
            self._obey(requests.GoTo(programme.start))
            self._refresh()

    def _obey(self, command: Command) -> None:
        self._introduction = None
        try:
            self._carry_out(command)
        except InputError as error:
            self._fail(error)

    def _carry_out(self, command: Command) -> None:
        match command:
            case requests.TogglePause() if self.cursor.at_end:
                self._tell("The run is over. Home goes to its start.")
            case requests.TogglePause():
                self._playing = not self._playing
                self._offer_due = not self._playing
                self._subject = self._subject if self._subject and self._subject.kind != "decision" else None
                self._resume_clock()
            case requests.ChangePace(by):
                self._pace_index = min(max(self._pace_index + by, 0), len(PACES) - 1)
                self._resume_clock()
            case requests.ToggleBreakpoint(point):
                self.cursor.toggle(point)
            case requests.Explain(subject):
                self._subject, self._offer_due = subject, False
                self._playing &= subject is None
                self._presenter.withdraw_offer()
            case requests.WriteTrace(path):
                self._write_trace(path)
            case _:
                self._playing = False
                self._move(command)
                self._arrived()

    def _move(self, command: Command) -> None:
        cursor = self.cursor
        self._next_frame_at = perf_counter() + _SHOW_PROGRESS_AFTER
        match command:
            case requests.Step(decisions):
                cursor.step(decisions * self._repeats(command), self._seeking)
            case requests.StepCycles(cycles):
                cursor.step_cycles(cycles * self._repeats(command), self._seeking)
            case requests.GoTo(goal):
                cursor.go_to(goal, self._seeking)
            case requests.GoToColumn(column):
                cursor.go_to(Axis(cursor, self.view.timeline_width).goal_at(column), self._seeking)
            case requests.GoToDivergence():
                self._go_to_divergence()
            case requests.GoToHit() if not cursor.breakpoints:
                self._tell("There is no breakpoint. b sets one.")
            case requests.GoToHit(forwards):
                hit = cursor.advance(END, self._seeking) if forwards else cursor.go_to_previous_hit(self._seeking)
                self._stopped_by(hit, "No breakpoint is hit in that direction.")

    def _repeats(self, command: Command) -> int:
        """A key that is held down makes one long move, not many slow ones."""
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
            self._tell("There is no golden trace to differ from. Give one with --golden.")
        elif cursor.divergence is not None:
            cursor.go_to(Goal("decision_count", cursor.divergence + 1), self._seeking)
        else:
            self._stopped_by(cursor.advance(END, self._seeking, breaking=False), "Every decision matches the golden.")

    def _stopped_by(self, stop: Breakpoint | bool | None, otherwise: str) -> None:
        if isinstance(stop, Breakpoint):
            self._tell(f"Stopped at the breakpoint {stop.text}.")
        elif not stop and not self._cancelled:
            self._tell(otherwise)

    def _seeking(self) -> bool:
        if perf_counter() > self._next_frame_at and self._frame:
            self._next_frame_at = perf_counter() + FRAME_INTERVAL
            simulation = self.cursor.history.simulation
            where = f"at {clock(simulation.now)}, decision {simulation.decision_count:,}; Esc cancels"
            timeline = Axis(self.cursor, self.view.timeline_width).timeline(simulation.decision_count)
            self._publish(
                evolve(self._frame, status=Status.SEEKING, verdict=Toned(where, Tone.WARN), timeline=timeline)
            )
        return not (self._cancelled or self.stopped)

    def _arrived(self) -> None:
        cursor = self.cursor
        self._playing, self._offer_due = False, True
        self._moves += 1
        if cursor.at_divergence:
            self._subject = Subject("decision", str(cursor.shown))
        elif self._subject and self._subject.kind in ("decision", "cycle"):
            number = cursor.shown if self._subject.kind == "decision" else cursor.history.simulation.cycle
            self._subject = evolve(self._subject, name=str(number)) if number else None
        if cursor.at_end and cursor.history.simulation.endless:
            self._tell(endless_note(cursor.history.simulation), error=True)

    def _fail(self, error: InputError) -> None:
        """A step that failed has left its work half done, so the state before it is restored."""
        self._tell(str(error), error=True)
        history = self.cursor.history
        if history.simulation.tick > history.furthest_tick:
            self.cursor.go_to(Goal("tick", history.furthest_tick))
            self._arrived()

    def _write_trace(self, path: Path) -> None:
        decisions = self.cursor.history.decisions
        if not decisions or decisions[-1].t is not None:
            self._tell("A trace is of a whole run. End goes to its end; then write it.", error=True)
            return
        write_trace(path, decisions)
        self._tell(f"Wrote {path}.")

    def _resume_clock(self) -> None:
        self._played_at = perf_counter()
        self._earned = self.cursor.shown if self._pace.decisions else self.cursor.history.simulation.now

    def _work(self) -> bool:
        if not self._playing:
            return self._offer()
        self._caught_up = True
        try:
            stop = self.cursor.advance(self._goal(), self._in_time)
        except InputError as error:
            self._fail(error)
            return True
        if stop or self.cursor.at_end:
            self._stopped_by(stop or True, "")
            self._arrived()
        return not self._playing or perf_counter() >= self._next_frame_at

    def _offer(self) -> bool:
        """After a move, explain the decision there, unasked; but only once the move itself has been shown."""
        if not self._offer_due or self._commands or not self._frame or self._frame.moves != self._moves:
            return False
        self._offer_due = False
        in_view = self.view.side_pane and self.view.query.table == "decisions"
        return self._subject is None and in_view and self._presenter.offer()

    def _goal(self) -> Goal:
        pace, now = self._pace, perf_counter()
        if pace.decisions:
            if now - self._played_at >= 1 / pace.decisions:
                self._played_at, self._earned = now, self.cursor.shown + 1
            return Goal("decision_count", int(self._earned))
        if not pace.factor:
            return END
        ahead = self.cursor.history.simulation.next_time() + 1000 * pace.factor * FRAME_INTERVAL * 3
        elapsed = (now - self._played_at) * 1000 * pace.factor
        self._earned = min(self._earned + elapsed, ahead)  # Time lost to a slow stretch is not made up.
        self._played_at = now
        return Goal("now", int(self._earned))

    def _in_time(self) -> bool:
        self._caught_up = perf_counter() < self._next_frame_at and not self._wake.is_set()
        return self._caught_up

    def _rest(self) -> float | None:
        if self._playing:
            return _TICK if self._pace.is_limited and self._caught_up else 0.0
        return 0.0 if self._offer_due else None

    def _frame_interval(self) -> float:
        return FRAME_INTERVAL if self._pace.is_limited else _FLAT_OUT_INTERVAL

    def _build(self, view: View) -> Frame:
        status = Status.PLAYING if self._playing else Status.ENDED if self.cursor.at_end else Status.PAUSED
        frame = self._presenter.frame(view, status, self._pace, self._subject)
        if self._introduction:
            frame = evolve(frame, explanation=self._introduction, asked=True)
        return evolve(frame, notice=self._notice, moves=self._moves)
