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
from functools import reduce
from typing import Generic, NamedTuple, TypeVar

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

# These change decisions in most full clusters.
_LIKELY_QUIRKS = (
    Quirk.EVERY_MISS_SPENDS_AN_ATTEMPT,
    Quirk.CREDIT_IS_JUDGED_WHOLE,
    Quirk.OLD_RESERVATION_IS_NEVER_DISPLACED,
    Quirk.RESERVATION_NEVER_TIMES_OUT,
)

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


class _Direction(NamedTuple, Generic[Change]):
    """The first run with changes made, or the second with changes undone."""

    scenario: Scenario
    decisions: list[Decision]
    apply: Callable[[Scenario, Change], Scenario]
    seconds: float


class Trials(Generic[Change]):
    """`make` returns the first scenario with one change made. `undo` returns the second with one change undone.

    A group's `likely` changes are tried before its others.
    """

    def __init__(
        self,
        before: Run,
        after: Run,
        make: Callable[[Scenario, Change], Scenario],
        undo: Callable[[Scenario, Change], Scenario],
        budget: Budget,
        likely: Sequence[Change] = (),
    ) -> None:
        self._making = _Direction(before.scenario, before.decisions + before.later_decisions, make, before.seconds)
        self._undoing = _Direction(after.scenario, after.decisions + after.later_decisions, undo, after.seconds)
        self._budget = budget
        self._likely = likely
        self._runs = 0

    def effects(self, changes: Sequence[Change], *, in_groups: bool = False) -> list[Effect]:
        """For each change in turn: CHANGES_DECISIONS, NO_EFFECT or NOT_TRIED.

        With `in_groups`, changes that have no effect together are not tried alone. That saves most of the runs, but is
        not for changes that could cancel each other.
        """
        divergence = compare(self._making.decisions, self._undoing.decisions).divergence
        if divergence is None:
            return [Effect.NO_EFFECT] * len(changes)
        if len(changes) == 1:
            return [Effect.CHANGES_DECISIONS]
        effects = [Effect.NOT_TRIED] * len(changes)
        findings = self._findings_in_groups(changes) if in_groups else self._findings(changes, divergence)
        with progress(lambda: (None, f"trying the changes, run {self._runs:,}")), suppress(_OutOfTimeError):
            for position, effect in findings:
                effects[position] = effect
        return effects

    def _findings(self, changes: Sequence[Change], divergence: int) -> Iterator[tuple[int, Effect]]:
        # The causes of the first difference need only short trials, so they are looked for first.
        causes, others = [], []
        for position, change in enumerate(changes):
            if any(self._matters(direction, [change], divergence + 1) for direction in (self._making, self._undoing)):
                causes.append(change)
                yield position, Effect.CHANGES_DECISIONS
            else:
                others.append((position, change))
        if not others:
            return

        # Once the causes reproduce the whole second run, no other change can be needed for it.
        are_enough = self._are_enough(causes)
        for position, change in others:
            if self._matters(self._making, [change]) or (not are_enough and self._matters(self._undoing, [change])):
                causes.append(change)
                yield position, Effect.CHANGES_DECISIONS
                are_enough = are_enough or self._are_enough(causes)
            else:
                yield position, Effect.NO_EFFECT

    def _findings_in_groups(self, changes: Sequence[Change]) -> Iterator[tuple[int, Effect]]:
        suspects = list(changes)
        # Most causes show in both directions, and are bisected in the first.
        for direction in sorted((self._making, self._undoing), key=lambda each: each.seconds):
            for cause in self._causes_among(suspects.copy(), direction):
                suspects.remove(cause)
                yield changes.index(cause), Effect.CHANGES_DECISIONS
        yield from ((changes.index(change), Effect.NO_EFFECT) for change in suspects)

    def _causes_among(self, group: list[Change], direction: _Direction[Change]) -> Iterator[Change]:
        """Those that matter alone. Each is taken out when it is found, and the rest are tried again."""
        with suppress(InputError):
            while len(group) > 1:
                at = self._first_difference(direction, group)
                if at is None:
                    return
                cause = self._cause_in(group, direction, at + 1)
                if cause is None:
                    break
                yield cause
                group.remove(cause)
        if len(group) > 1:  # It takes several of them to make the difference, or they are invalid together.
            yield from self._causes_among(group[: len(group) // 2], direction)
            yield from self._causes_among(group[len(group) // 2 :], direction)
        elif group and self._matters(direction, group):
            yield group[0]

    def _cause_in(self, group: list[Change], direction: _Direction[Change], first: int) -> Change | None:
        """Bisects a group that alters one of the `first` decisions."""
        is_sure = True
        while len(group) > 1:
            part = [change for change in self._likely if change in group]
            if len(part) in (0, len(group)):
                part = group[: len(group) // 2]
            is_sure = self._matters(direction, part, first)
            group = part if is_sure else [change for change in group if change not in part]
        return group[0] if is_sure or self._matters(direction, group, first) else None

    def _are_enough(self, causes: Sequence[Change]) -> bool:
        """Whether the first scenario, with just these changes, makes all decisions of the second."""
        with suppress(InputError):
            return self._first_difference(self._making._replace(decisions=self._undoing.decisions), causes) is None
        return False

    def _matters(self, direction: _Direction[Change], changes: Sequence[Change], first: int | None = None) -> bool:
        with suppress(InputError):
            return self._first_difference(direction, changes, first) is not None
        return False

    def _first_difference(
        self, direction: _Direction[Change], changes: Sequence[Change], first: int | None = None
    ) -> int | None:
        """How many decisions stay the same with these changes. None if all do, or the `first` so many.

        Raises InputError if this mixture of the two scenarios is invalid.
        """
        self._runs += 1
        expected, count = direction.decisions[:first], 0
        for decisions in _steps(reduce(direction.apply, changes, direction.scenario)):
            if self._budget.is_spent:
                raise _OutOfTimeError
            for decision in decisions:
                if decision != expected[count]:
                    return count
                count += 1
                if count == len(expected):
                    return None
        return count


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
    """Find the quirks that matter. The two sides must be one scenario on two releases."""
    old, new = before.scenario.rules, after.scenario.rules
    quirks = old.differences(new)
    effects = Trials(before, after, _switched, _switched, budget, _LIKELY_QUIRKS).effects(quirks, in_groups=True)
    return Upgrade(old, new, dict(zip(quirks, effects, strict=True)))


def _switched(scenario: Scenario, quirk: Quirk) -> Scenario:
    return scenario.with_rules(scenario.rules.switched(quirk))
