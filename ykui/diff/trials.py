"""Finds out which of several changes alter a decision, by running the workload again.

Each change is tried in two ways: the first run with only this change, and the second run without it.
The change matters if either trial makes other decisions than the run that it is based on.
So two changes are both found when they only work together, and also when each would be enough alone.
`ykui diff` uses this for the changes of a config, and for the quirks between two releases.
"""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from enum import StrEnum
from typing import Generic, TypeVar

from yksched.decisions import Decision
from yksched.engine import Simulation
from yksched.errors import InputError
from yksched.scenario import Scenario
from yksched.trace import compare
from ykui.console.progress import progress
from ykui.diff.sides import Side

# The limit on the processor time of all trials together is the larger of two amounts:
# LEAST_SECONDS, and TIMES_THE_RUNS times the processor time of the two compared runs.
LEAST_SECONDS = 30.0
TIMES_THE_RUNS = 2.0

Change = TypeVar("Change")  # A changed setting of the config, or a quirk.


class Effect(StrEnum):
    """What one change does to a workload."""

    CHANGES_DECISIONS = "changes decisions"
    ONLY_IF_RESUBMITTED = "only if resubmitted"  # It alters only where a pinned app would go as a new app.
    NEVER_REACHED = "never reached"  # It alters no decision of this scenario.
    NOT_TRIED = "not tried"  # The `Budget` was used up before its trials were done.


class OutOfTimeError(Exception):
    """The processor time for trials is used up."""


class Budget:
    """The processor time that is left for trials. It is counted from the moment that this object is made."""

    def __init__(self, before: Side, after: Side, *, unlimited: bool) -> None:
        seconds = max(LEAST_SECONDS, TIMES_THE_RUNS * (before.seconds + after.seconds))
        if unlimited:
            seconds = math.inf
        self._deadline = time.process_time() + seconds

    @property
    def is_spent(self) -> bool:
        return time.process_time() >= self._deadline

    def check(self) -> None:
        """Raise OutOfTimeError if the time is used up."""
        if self.is_spent:
            raise OutOfTimeError


class Trials(Generic[Change]):
    """Runs the trials for one kind of change.

    `make` returns the first scenario with one change made. `undo` returns the second with one change undone.
    """

    def __init__(
        self,
        before: Side,
        after: Side,
        make: Callable[[Scenario, Change], Scenario],
        undo: Callable[[Scenario, Change], Scenario],
        budget: Budget,
    ) -> None:
        self._before = before
        self._after = after
        self._make = make
        self._undo = undo
        self._budget = budget
        self._runs = 0  # The number of trials so far, for the progress display.

    def effects(self, changes: Sequence[Change]) -> list[Effect]:
        """The effect of each change, in their order."""
        divergence = compare(self._before.decisions, self._after.decisions).divergence
        if divergence is None:
            return [Effect.NEVER_REACHED for _ in changes]
        if len(changes) == 1:
            return [Effect.CHANGES_DECISIONS]
        effects = [Effect.NOT_TRIED for _ in changes]
        with progress(lambda: (None, f"trying each change alone, run {self._runs:,}")), suppress(OutOfTimeError):
            self._find_effects(changes, effects, divergence)
        return effects

    def _find_effects(self, changes: Sequence[Change], effects: list[Effect], divergence: int) -> None:
        """Fill in `effects` step by step, so that what has been found is kept if the budget is used up.

        `divergence` is the index of the first decision in which the two sides differ.
        """
        # The causes of the first difference need only short trials, so they are looked for first.
        for position, change in enumerate(changes):
            if self._matters_alone(change, divergence + 1) or self._is_needed(change, divergence + 1):
                effects[position] = Effect.CHANGES_DECISIONS
        causes = [change for position, change in enumerate(changes) if effects[position] is not Effect.NOT_TRIED]
        explained = self._explain_everything(causes)

        for position, change in enumerate(changes):
            if effects[position] is not Effect.NOT_TRIED:
                continue
            # If the causes found so far reproduce the whole second run, no other change can be needed for it.
            if self._matters_alone(change) or (not explained and self._is_needed(change)):
                effects[position] = Effect.CHANGES_DECISIONS
                causes.append(change)
                explained = explained or self._explain_everything(causes)
            else:
                effects[position] = Effect.NEVER_REACHED

    def _explain_everything(self, causes: Sequence[Change]) -> bool:
        """Whether the first scenario, with just these changes, makes all decisions of the second."""
        scenario = self._before.scenario
        assert scenario is not None, "traces cannot be run again"
        try:
            for change in causes:
                scenario = self._make(scenario, change)
            return not self._differs(scenario, self._after.decisions)
        except InputError:
            return False

    def _matters_alone(self, change: Change, decisions: int | None = None) -> bool:
        """Whether making only this change alters a decision of the first run.

        `decisions` is the number of decisions to compare, from the start of the run. None means all of them.
        """
        return self._trial_differs(self._before, self._make, change, decisions)

    def _is_needed(self, change: Change, decisions: int | None = None) -> bool:
        """Whether undoing only this change alters a decision of the second run. `decisions` is as above."""
        return self._trial_differs(self._after, self._undo, change, decisions)

    def _trial_differs(
        self, side: Side, vary: Callable[[Scenario, Change], Scenario], change: Change, decisions: int | None
    ) -> bool:
        assert side.scenario is not None, "traces cannot be run again"
        try:
            return self._differs(vary(side.scenario, change), side.decisions[:decisions])
        except InputError:
            return False  # This mixture of the two scenarios is invalid, so the trial shows nothing.

    def _differs(self, scenario: Scenario, expected: Sequence[Decision]) -> bool:
        """Whether a run of the scenario fails to begin with the `expected` decisions.

        It runs only as far as the first difference.
        The last decision of every run is `end`. So a run that is too short differs there, and the loop stops.
        """
        self._runs += 1
        self._budget.check()
        simulation = Simulation(scenario)
        while simulation.decision_count < len(expected):
            self._budget.check()
            first = simulation.decision_count
            made = simulation.step()[: len(expected) - first]
            if made != expected[first : first + len(made)]:
                return True
        return False
