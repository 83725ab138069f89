"""Choosing a sample of a run's cycles, and replaying each on a copy of the run to measure it."""

from collections.abc import Callable, Collection, Iterator
from hashlib import blake2b
from time import perf_counter
from typing import Any, Generic, Protocol, TypeVar

from yksched.engine.simulation import Simulation
from yksched.engine.time_machine import TimeMachine
from yksched.scheduler.cycle import Observer

_Finding = TypeVar("_Finding")
_Answer = TypeVar("_Answer", covariant=True)
_SECONDS_WORTH_GIVING_UP = 0.03  # A shorter cycle is finished, since giving up loses the copy of the run.


class _GivenUp(Exception):
    pass


class Survey(Protocol[_Answer]):
    """Answers one kind of question about any range of cycles."""

    sampler: "Sampler[Any]"

    def of(self, cycles: range, *, rough: bool = False) -> Iterator[_Answer | None]:
        """Yields None often, to let the caller pause it, and at last the answer. A `rough` one comes sooner."""


def sample_size(rough: bool) -> int:
    return 12 if rough else 100


def evenly(numbers: range, least: int) -> list[int]:
    """All of the numbers or, if they are many, between about `least` and twice as many: one from each block.

    Its place in the block is as good as random, since a fixed step would keep hitting one of several apps that take
    turns. The blocks are powers of two, so a range that moves or grows keeps most of its sample.
    """
    levels = max(0, (len(numbers) // least).bit_length() - 1)
    blocks = range(numbers.start >> levels, (numbers.stop >> levels) + 1)
    return [number for block in blocks if (number := _pick(block, levels)) in numbers]


def _pick(block: int, levels: int) -> int:
    """Go down into one half after another, so a block's pick is also that of the half in which it lies."""
    for level in range(levels, 0, -1):
        coin = blake2b(b"%d %d" % (level, block), digest_size=1).digest()[0] % 2
        block = 2 * block + coin
    return block


def run_next_cycle(simulation: Simulation, observer: Observer) -> None:
    """Actions can come before it. It is really run, even if the run skipped it as idle."""
    before = simulation.cycle
    while simulation.cycle == before and not simulation.finished:
        simulation.step(None, 0, observer)


class Sampler(Generic[_Finding]):
    """Measures cycles, and keeps the findings. One copy of the run goes from each cycle to the next.

    `measure` runs the copy's next cycle. It is given a function to call often, which raises if the cycle is taking
    long and `keep_going` says to stop.
    """

    def __init__(self, time_machine: TimeMachine, measure: Callable[[Simulation, Callable[[], None]], _Finding]):
        self.findings: dict[int, _Finding] = {}  # By cycle.
        self.keep_going: Callable[[], bool] = lambda: True
        self._time_machine = time_machine
        self._measure = measure
        self._copy: Simulation | None = None
        self._may_give_up_at = 0.0

    def keep_only(self, cycles: Collection[int]) -> None:
        self.findings = {cycle: finding for cycle, finding in self.findings.items() if cycle in cycles}

    def visit(self, cycles: Collection[int]) -> Iterator[None]:
        """Measure those that have no finding yet. It yields often, to let the caller pause it."""
        for cycle in sorted(cycles):
            while cycle not in self.findings:
                copy = self._copy_before(cycle)
                yield
                while copy.cycle < cycle - 1 and not copy.finished:
                    copy.step(None, cycle - 1 - copy.cycle)
                    yield
                self._may_give_up_at = perf_counter() + _SECONDS_WORTH_GIVING_UP
                try:
                    self.findings[cycle] = self._measure(copy, self._give_up_if_told)
                except _GivenUp:
                    self.close()
                yield

    def close(self) -> None:
        if self._copy:
            self._copy.close()
            self._copy = None

    def _give_up_if_told(self) -> None:
        if perf_counter() > self._may_give_up_at and not self.keep_going():
            raise _GivenUp

    def _copy_before(self, cycle: int) -> Simulation:
        checkpoints = self._time_machine.checkpoints + self._time_machine.extra_checkpoints
        nearest = max((each for each in checkpoints if each.cycle < cycle), key=lambda each: each.tick)
        if self._copy is None or self._copy.cycle >= cycle or self._copy.tick < nearest.tick:
            self.close()
            self._copy = nearest.restore()
        return self._copy
