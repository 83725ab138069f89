"""Finds out which of several changes alter a decision, by running the workload again.

Each change is tried in two ways: the first run with only this change, and the second run without it. It matters if
either trial decides otherwise than the run that it is based on. So two changes are both found when they only work
together, and also when each would be enough alone. The decisions past the horizon count too.
"""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from enum import StrEnum
from typing import Generic, TypeVar

from attrs import frozen

from yksched.decisions import Decision
from yksched.engine.simulation import Simulation
from yksched.errors import InputError
from yksched.results.final import steps_past_the_horizon
from yksched.rules.quirks import Quirk
from yksched.rules.releases import Rules
from yksched.scenario.model import Scenario
from yksched.trace import compare
from ykui.console import progress
from ykui.diff.sides import Run

# All trials together may take this much processor time, or this many times that of the two runs if that is more.
LEAST_SECONDS = 30.0
TIMES_THE_RUNS = 2.0

Change = TypeVar("Change")  # A changed setting of the config, or a quirk.


class Effect(StrEnum):
    """What one change does to a workload."""

    CHANGES_DECISIONS = "changes decisions"
    ONLY_IF_RESUBMITTED = "only if resubmitted"  # It alters only where a pinned app would go as a new app.
    NO_EFFECT = "no effect"
    NEVER_REACHED = "never reached"  # It has no effect because the workload never puts it to the test.
    NOT_TRIED = "not tried"  # The time for trials ran out first.


class _OutOfTimeError(Exception):
    pass


class Budget:
    """The processor time that is left for trials, counted from the moment that this object is made."""

    def __init__(self, before: Run, after: Run, *, unlimited: bool) -> None:
        seconds = max(LEAST_SECONDS, TIMES_THE_RUNS * (before.seconds + after.seconds))
        self._deadline = math.inf if unlimited else time.process_time() + seconds

    @property
    def is_spent(self) -> bool:
        return time.process_time() >= self._deadline


class Trials(Generic[Change]):
    """`make` returns the first scenario with one change made. `undo` returns the second with one change undone."""

    def __init__(
        self,
        before: Run,
        after: Run,
        make: Callable[[Scenario, Change], Scenario],
        undo: Callable[[Scenario, Change], Scenario],
        budget: Budget,
    ) -> None:
        self._before, self._after = before.scenario, after.scenario
        self._decided_before = before.decisions + before.later_decisions
        self._decided_after = after.decisions + after.later_decisions
        self._make, self._undo = make, undo
        self._budget = budget
        self._runs = 0

    def effects(self, changes: Sequence[Change]) -> list[Effect]:
        """For each change in turn: CHANGES_DECISIONS, NO_EFFECT or NOT_TRIED."""
        divergence = compare(self._decided_before, self._decided_after).divergence
        if divergence is None:
            return [Effect.NO_EFFECT] * len(changes)
        if len(changes) == 1:
            return [Effect.CHANGES_DECISIONS]
        effects = [Effect.NOT_TRIED] * len(changes)
        with progress(lambda: (None, f"trying each change alone, run {self._runs:,}")), suppress(_OutOfTimeError):
            for position, effect in self._findings(changes, divergence):
                effects[position] = effect
        return effects

    def _findings(self, changes: Sequence[Change], divergence: int) -> Iterator[tuple[int, Effect]]:
        # The causes of the first difference need only short trials, so they are looked for first.
        causes, others = [], []
        for position, change in enumerate(changes):
            if self._matters_alone(change, divergence + 1) or self._is_needed(change, divergence + 1):
                causes.append(change)
                yield position, Effect.CHANGES_DECISIONS
            else:
                others.append((position, change))
        if not others:
            return

        # Once the causes reproduce the whole second run, no other change can be needed for it.
        are_enough = self._are_enough(causes)
        for position, change in others:
            if self._matters_alone(change) or (not are_enough and self._is_needed(change)):
                causes.append(change)
                yield position, Effect.CHANGES_DECISIONS
                are_enough = are_enough or self._are_enough(causes)
            else:
                yield position, Effect.NO_EFFECT

    def _are_enough(self, causes: Sequence[Change]) -> bool:
        """Whether the first scenario, with just these changes, makes all decisions of the second."""
        scenario = self._before
        with suppress(InputError):
            for change in causes:
                scenario = self._make(scenario, change)
            return not self._differs(scenario, self._decided_after)
        return False

    def _matters_alone(self, change: Change, first: int | None = None) -> bool:
        """Whether making only this change alters a decision of the first run, or one of its `first` so many."""
        with suppress(InputError):  # A mixture of the two scenarios can be invalid, and then shows nothing.
            return self._differs(self._make(self._before, change), self._decided_before[:first])
        return False

    def _is_needed(self, change: Change, first: int | None = None) -> bool:
        """Whether undoing only this change alters a decision of the second run, or one of its `first` so many."""
        with suppress(InputError):
            return self._differs(self._undo(self._after, change), self._decided_after[:first])
        return False

    def _differs(self, scenario: Scenario, expected: Sequence[Decision]) -> bool:
        """Whether a run fails to begin with the `expected` decisions. It runs only as far as the first difference."""
        self._runs += 1
        count = 0
        for decisions in _steps(scenario):
            if self._budget.is_spent:
                raise _OutOfTimeError
            made = decisions[: len(expected) - count]
            if made != expected[count : count + len(made)]:
                return True
            count += len(made)
            if count == len(expected):
                return False
        return True


def _steps(scenario: Scenario) -> Iterator[list[Decision]]:
    simulation = Simulation(scenario)
    while not simulation.finished:
        yield simulation.step()
    yield from steps_past_the_horizon(simulation)


@frozen
class Upgrade:
    """A move from one release to another, which may also be an older one."""

    before: Rules
    after: Rules
    effects: dict[Quirk, Effect]  # For each quirk that only one of the two has.

    def quirks_with(self, effect: Effect) -> list[Quirk]:
        return [quirk for quirk in self.effects if self.effects[quirk] is effect]


def try_upgrade(before: Run, after: Run, budget: Budget) -> Upgrade:
    """Try each quirk alone. The two sides must be one scenario on two releases."""
    old, new = before.scenario.rules, after.scenario.rules
    quirks = old.differences(new)
    effects = Trials(before, after, _switched, _switched, budget).effects(quirks)
    return Upgrade(old, new, dict(zip(quirks, effects, strict=True)))


def _switched(scenario: Scenario, quirk: Quirk) -> Scenario:
    return scenario.with_rules(scenario.rules.switched(quirk))
