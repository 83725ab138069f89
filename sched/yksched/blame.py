"""Whether the plain rules make the same decisions as a run did and, if they do not, which shortcut is guilty."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from math import inf
from time import perf_counter
from typing import Final, NamedTuple, TypeVar

from attrs import evolve, fields

from yksched.decisions import Decision
from yksched.engine.simulation import Simulation
from yksched.scenario.model import Scenario
from yksched.scheduler.caches.switches import ALL_SHORTCUTS, PLAIN, Shortcuts

AFFORDABLE_SECONDS: Final = 5.0  # For one trial. A check never decides anything in a run, so it may read the clock.

# Turning one of these off also disables those before it, or others. So each is a suspect only after all the others.
_BROAD: Final = ("remember_failed_visits", "remember_walks", "cache_user_limits", "batch_asks", "skip_idle_cycles")
_SUSPECTS: Final = (*(each.name for each in fields(Shortcuts) if each.name not in _BROAD), *_BROAD)
PLAIN_BUT_FOR_IDLE_CYCLES: Final = evolve(PLAIN, skip_idle_cycles=True)

T = TypeVar("T")
_Steps = Generator[None, None, T]  # Work that yields often, so that it can be put down, and returns a result.


class Blame(NamedTuple):
    """How the plain rules compare with the first `total` decisions of a run, tried counts included."""

    total: int
    agreed: int  # On this many. So it is the index of the first that differs, or that was not checked.
    skipped_idle_cycles: bool  # To afford the check, that one shortcut was left on.
    fast: Decision | None = None  # The two that differ, if any do.
    plain: Decision | None = None
    guilty: tuple[str, ...] = ()  # With any one of these off, the run decides as the plain rules do. Narrowest first.
    then_matches_golden: bool = False  # With the first of them off.
    is_repeatable: bool = True  # If not, the user's policy answers the same question differently from run to run.

    @property
    def differs(self) -> bool:
        return self.plain is not None

    @property
    def is_cleared(self) -> bool:
        """Every decision was checked without any shortcut, and none differs."""
        return self.agreed == self.total and not self.skipped_idle_cycles


def blame(scenario: Scenario) -> Blame | None:
    """Run the scenario with its shortcuts and without, however long that takes. None if the two runs agree."""
    found = check_against_plain(scenario, list(Simulation(scenario).run()), seconds=inf)
    return found if found.differs else None


def check_against_plain(
    scenario: Scenario,
    decisions: Sequence[Decision],
    golden: Sequence[Decision] | None = None,
    seconds: float | None = None,
) -> Blame:
    """`decisions` are the first that the scenario's run made, or all of them."""
    inquiry = Inquiry(scenario, decisions, golden, seconds)
    inquiry.work(lambda: True)
    assert inquiry.blame is not None
    return inquiry.blame


class _Trial(NamedTuple):
    agreed: int
    instead: Decision | None = None  # What it decided next, if that differs.


class Inquiry:
    """`check_against_plain`, in slices. Each trial is given up after `seconds` of work."""

    def __init__(
        self,
        scenario: Scenario,
        decisions: Sequence[Decision],
        golden: Sequence[Decision] | None = None,
        seconds: float | None = None,
    ) -> None:
        self.blame: Blame | None = None  # Set when the work is done.
        self._scenario = scenario
        self._seconds = AFFORDABLE_SECONDS if seconds is None else seconds
        self._steps = self._inquire(decisions, golden)

    def work(self, keep_going: Callable[[], bool]) -> None:
        for _ in self._steps:
            if not keep_going():
                return

    def _inquire(self, decisions: Sequence[Decision], golden: Sequence[Decision] | None) -> Iterator[None]:
        total = len(decisions)
        if self._scenario.is_plain:
            self.blame = Blame(total, total, skipped_idle_cycles=False)
            return
        reference = PLAIN
        trial = yield from self._try(reference, decisions)
        if trial.instead is None and trial.agreed < total:  # Most of the time goes into idle cycles.
            reference = PLAIN_BUT_FOR_IDLE_CYCLES
            trial = yield from self._try(reference, decisions)
        found = Blame(total, trial.agreed, reference.skip_idle_cycles)
        if trial.instead is not None:
            found = found._replace(fast=decisions[trial.agreed], plain=trial.instead)
            found = yield from self._accuse(found, reference, [*decisions[: trial.agreed], trial.instead], golden)
        self.blame = found

    def _accuse(
        self, found: Blame, reference: Shortcuts, right: list[Decision], golden: Sequence[Decision] | None
    ) -> _Steps[Blame]:
        """`right` is what the plain rules decide, up to and including the difference."""
        if self._scenario.policy and (yield from self._try(reference, right)).instead:
            return found._replace(is_repeatable=False)
        guilty = []
        for name in _SUSPECTS:
            if not getattr(reference, name) and (yield from self._try(_without(name), right)).agreed == len(right):
                guilty.append(name)
        found = found._replace(guilty=tuple(guilty))
        if not guilty or golden is None:
            return found
        trial = yield from self._try(_without(guilty[0]), golden, with_counts=False)
        return found._replace(then_matches_golden=trial.agreed == len(golden))

    def _try(self, shortcuts: Shortcuts, expected: Sequence[Decision], *, with_counts: bool = True) -> _Steps[_Trial]:
        """Run until a decision differs, all have been made, or the time is spent."""
        agreed, spent = 0, 0.0
        with closing(Simulation(self._scenario, shortcuts)) as simulation:
            while agreed < len(expected) and spent < self._seconds and not simulation.finished:
                began = perf_counter()
                for made in simulation.step()[: len(expected) - agreed]:
                    wanted = expected[agreed]
                    same_counts = (made.apps_tried, made.nodes_tried) == (wanted.apps_tried, wanted.nodes_tried)
                    if made != wanted or (with_counts and not same_counts):
                        return _Trial(agreed, made)
                    agreed += 1
                spent += perf_counter() - began
                yield
        return _Trial(agreed)


def _without(name: str) -> Shortcuts:
    return evolve(ALL_SHORTCUTS, **{name: False})
