"""Works out the causes and the latency of the cycles in view, between frames and without keeping a key waiting."""

from collections.abc import Iterator
from time import perf_counter, sleep
from typing import Generic, NamedTuple, TypeVar

from yksched.explain.work.causes import CauseSurvey, Work
from yksched.explain.work.latency import Latency, LatencySurvey
from yksched.explain.work.sampling import Survey
from yksched.policy import PolicyError
from ykui.playback.run import RunState
from ykui.playback.state import KeepGoing, Status, for_at_most
from ykui.tui.panes.work.columns import index_of

_Answer = TypeVar("_Answer")

# In real seconds.
_SLICE_WHILE_PLAYING = 0.015
_RENEWAL_WHILE_PLAYING = 1.0
_TIME_TO_PAINT = 0.05
_NAP = 0.005


class Shown(NamedTuple, Generic[_Answer]):
    """An answer stays until the next is ready. It names its own cycles."""

    answer: _Answer | None = None
    note: str = ""  # Why it is missing, or out of date.


class _Question(NamedTuple):
    cycles: range
    rough: bool


class Surveyor(Generic[_Answer]):
    """While the run is paused, it gives a rough answer and then a full one. While it plays, it renews that often."""

    def __init__(self, survey: Survey[_Answer]) -> None:
        self._survey = survey
        self._cycles = range(0)
        self._answer: _Answer | None = None
        self._answered = _Question(range(0), rough=False)
        self._answered_at = 0.0
        self._failure = ""
        self._job: tuple[_Question, Iterator[_Answer | None]] | None = None

    @property
    def is_up_to_date(self) -> bool:
        """The answer is about the cycles in view, though it may be rough."""
        return self._answered.cycles == self._cycles

    def about(self, cycles: range, state: RunState) -> Shown[_Answer]:
        """Say which cycles are in view, and get the latest answer."""
        self._cycles = cycles
        if self._failure:
            return Shown(note=self._failure)
        if not cycles:
            return Shown(note="no cycle in view")
        if self.is_up_to_date:
            return Shown(self._answer)
        if _is_at_full_speed(state):
            return Shown(self._answer, "pause or slow down to update")
        is_renewed = state.status is Status.PLAYING and self._answer is not None
        return Shown(self._answer, "" if is_renewed else "working it out…")

    def work(self, state: RunState, keep_going: KeepGoing, *, rough_will_do: bool = False) -> bool:
        """Return whether a frame is due."""
        is_playing = state.status is Status.PLAYING
        if self._job is None or (self._job[0].cycles != self._cycles and not is_playing):
            question = self._next_question(is_playing, rough_will_do)
            self._job = question and (question, self._survey.of(question.cycles, rough=question.rough))
        if self._job is None or _is_at_full_speed(state):
            return False
        self._survey.sampler.keep_going = keep_going
        if is_playing:
            self._go_on(*self._job, for_at_most(_SLICE_WHILE_PLAYING, keep_going))
            return False  # One comes soon anyway.
        _let_screen_paint(keep_going)
        return self._go_on(*self._job, keep_going)

    def _next_question(self, is_playing: bool, rough_will_do: bool) -> _Question | None:
        if not self._cycles or self._failure:
            return None
        if self.is_up_to_date:
            return _Question(self._cycles, rough=False) if self._answered.rough and not rough_will_do else None
        if is_playing and self._answer is not None and len(self._cycles) > 1:
            is_due = perf_counter() > self._answered_at + _RENEWAL_WHILE_PLAYING
            return _Question(self._cycles, rough=False) if is_due else None
        return _Question(self._cycles, rough=len(self._cycles) > 1)

    def _go_on(self, question: _Question, steps: Iterator[_Answer | None], keep_going: KeepGoing) -> bool:
        while keep_going():
            try:
                answer = next(steps)
            except PolicyError as error:  # The run itself got past here, so the policy keeps some state.
                self._failure, self._job = f"the policy failed in a replay: {error}", None
                return True
            if answer is not None:
                self._answer, self._answered, self._answered_at = answer, question, perf_counter()
                self._job = None
                return True
        return False


def is_looking_ahead(state: RunState) -> bool:
    """The player is working out the rest of the run, which has to wait for any survey."""
    return state.status is not Status.PLAYING and not state.run.look_ahead.is_done


def _is_at_full_speed(state: RunState) -> bool:
    """Then every moment belongs to the run."""
    return state.status is Status.PLAYING and not state.pace.is_limited


def _let_screen_paint(keep_going: KeepGoing) -> None:
    """A busy worker slows the screen down, and restoring a checkpoint cannot be interrupted."""
    painting = for_at_most(_TIME_TO_PAINT, keep_going)
    while painting():
        sleep(_NAP)


def cause_surveyor(state: RunState, name: str) -> Surveyor[Work]:
    return state.cache.get((Work, name), lambda: Surveyor(CauseSurvey(state.time_machine, index_of(state))))


def latency_surveyor(state: RunState) -> Surveyor[Latency]:
    return state.cache.get(Latency, lambda: Surveyor(LatencySurvey(state.time_machine, index_of(state))))
