"""Tries one candidate: first whether it works at all, and then how small it can be."""

from math import isqrt
from typing import NamedTuple

from yksched.explain.remedies.candidates import follow_ups
from yksched.explain.remedies.events import events_for
from yksched.explain.remedies.model import Candidate, Change, Timing
from yksched.explain.remedies.targets import Situation, situation_of
from yksched.explain.remedies.trials import Budget, Pausable, StartingPoint, Trial
from yksched.scenario.events import Event

_MOST_PARTS = 3  # Each obstacle needs a part, and a remedy with more is too long to be useful.
_MOST_WASTE = 3  # If the budget ends early, a size is offered only if it is at most so many times what is needed.


class _Part(NamedTuple):
    candidate: Candidate
    size: int


class Success(NamedTuple):
    """Changes that together start the target, and the trial that showed it."""

    parts: tuple[_Part, ...]
    changes: tuple[Change, ...]
    events: tuple[Event, ...]
    trial: Trial
    at: int


class Sizer:
    """Tries changes at one starting point. They succeed if the target starts by the deadline."""

    def __init__(self, start: StartingPoint, situation: Situation, deadline: int, budget: Budget) -> None:
        self._start = start
        self._situation = situation
        self._deadline = deadline
        self._budget = budget
        self.trials = 0

    def smallest_success(self, candidate: Candidate) -> Pausable[Success | None]:
        """The smallest size that starts the target as early as the largest does, with a part for each obstacle."""
        success = yield from self._with_follow_ups((_Part(candidate, candidate.largest),), self._situation)
        if success and len(success.parts) > 1:  # The follow-ups may do all the work.
            success = (yield from self._try(success.parts[1:], success.at)) or success
        index = 0
        while success and index < len(success.parts):
            success = yield from self._shrink(success, index)
            index += 1
        return success

    def _with_follow_ups(self, parts: tuple[_Part, ...], before: Situation) -> Pausable[Success | None]:
        """Tries the parts. If the target then meets a new obstacle, adds a part for that and tries again."""
        if success := (yield from self._try(parts, self._deadline)):
            return success
        if len(parts) == _MOST_PARTS or parts[-1].candidate.timing is Timing.NOW:
            return None
        after = yield from self._situation_after(parts)
        if after is None or after.obstacle == before.obstacle:
            return None
        for candidate in follow_ups(after):
            if success := (yield from self._with_follow_ups((*parts, _Part(candidate, candidate.largest)), after)):
                return success
        return None

    def _situation_after(self, parts: tuple[_Part, ...]) -> Pausable[Situation | None]:
        events = self._events(_changes_of(parts))
        if events is None or self._budget.forbids_more():
            return None
        target, trial = self._start.target, self._start.trial_with(events)
        changed_at = max(self._start.at, self._situation.simulation.now)
        for delay in target.looks_after:
            if not (yield from trial.run_until(changed_at + delay, self._budget)):
                break
            if situation := situation_of(trial.simulation, target):
                return situation
        trial.close()
        return None

    def _shrink(self, success: Success, index: int) -> Pausable[Success | None]:
        """Makes one part as small as it can be without a later start. None if it may still be far too large."""
        deadline = success.at
        part = success.parts[index]
        too_small, enough = part.candidate.smallest - 1, part.size
        while enough - too_small > 1:
            is_first = too_small < part.candidate.smallest  # Most answers are small, so the smallest is tried first.
            size = too_small + 1 if is_first else max(too_small + 1, isqrt(too_small * enough))
            parts = list(success.parts)
            parts[index] = part._replace(size=size)
            if smaller := (yield from self._try(tuple(parts), deadline)):
                success.trial.close()
                success, enough = smaller, size
            elif self._budget.forbids_more():
                break
            else:
                too_small = size
        return success if enough <= _MOST_WASTE * max(1, too_small) else None

    def _try(self, parts: tuple[_Part, ...], deadline: int) -> Pausable[Success | None]:
        changes = _changes_of(parts)
        events = self._events(changes)
        if events is None or self._budget.forbids_more():
            return None
        self.trials += 1
        yield
        trial = self._start.trial_with(events)
        if (yield from trial.run_until_success(deadline, self._budget)):
            return Success(parts, changes, events, trial, trial.succeeded_at or 0)
        trial.close()
        return None

    def _events(self, changes: tuple[Change, ...]) -> tuple[Event, ...] | None:
        return events_for(self._situation.simulation.scenario, changes, self._start.at)


def _changes_of(parts: tuple[_Part, ...]) -> tuple[Change, ...]:
    return tuple(change for part in parts for change in part.candidate.of_size(part.size))
