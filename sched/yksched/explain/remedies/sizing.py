"""Tries one candidate: first whether it works at all, and then how small it can be."""

from math import isqrt
from typing import NamedTuple

from yksched.engine.checkpoints import Checkpoint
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


class Attempt(NamedTuple):
    """Changes that are made together, and their trial."""

    parts: tuple[_Part, ...]
    changes: tuple[Change, ...]
    events: tuple[Event, ...]
    trial: Trial

    @property
    def succeeded_at(self) -> int:
        return self.trial.succeeded_at or 0


class Sizer:
    """Tries changes at one starting point. They succeed if the target starts by the deadline."""

    def __init__(self, start: StartingPoint, situation: Situation, deadline: int, budget: Budget) -> None:
        self._start = start
        self._situation = situation
        self._deadline = deadline
        self._budget = budget
        self.trials = 0

    def largest_success(self, candidate: Candidate) -> Pausable[Attempt | None]:
        """It has a part for each obstacle."""
        success = yield from self._with_follow_ups((_Part(candidate, candidate.largest),), self._situation)
        if success and len(success.parts) > 1:  # The follow-ups may do all the work.
            success = (yield from self._try(success.parts[1:], success.succeeded_at)) or success
        return success

    def smallest_like(self, largest: Attempt) -> Pausable[Attempt | None]:
        """The smallest sizes that start the target as early."""
        success: Attempt | None = largest
        for index in range(len(largest.parts)):
            success = success and (yield from self._shrink(success, index))
        return success

    def _with_follow_ups(self, parts: tuple[_Part, ...], before: Situation) -> Pausable[Attempt | None]:
        """Tries the parts. If the target then meets a new obstacle, adds a part for that and tries again."""
        attempt = yield from self._begin(parts)
        if attempt is None:
            return None
        # The next obstacle is looked for from here. A copy saves running this far again.
        changed_at = max(self._start.at, self._situation.simulation.now)
        succeeded = yield from attempt.trial.run_until_success(min(changed_at, self._deadline), self._budget)
        is_last = len(parts) == _MOST_PARTS or parts[-1].candidate.timing is Timing.NOW
        halfway = None if succeeded or is_last or attempt.trial.is_broken else Checkpoint.of(attempt.trial.simulation)
        if success := (yield from self._judge(attempt, self._deadline)):
            return success
        if halfway is None:
            return None
        after = yield from self._situation_after(halfway, changed_at)
        if after is None or after.obstacle == before.obstacle:
            return None
        for candidate in follow_ups(after):
            if success := (yield from self._with_follow_ups((*parts, _Part(candidate, candidate.largest)), after)):
                return success
        return None

    def _situation_after(self, checkpoint: Checkpoint, changed_at: int) -> Pausable[Situation | None]:
        if self._budget.forbids_more():
            return None
        target = self._start.target
        trial = Trial(checkpoint.restore(), target)
        for delay in target.looks_after:
            if not (yield from trial.run_until(changed_at + delay, self._budget)):
                break
            if situation := situation_of(trial.simulation, target):
                return situation
        trial.close()
        return None

    def _shrink(self, success: Attempt, index: int) -> Pausable[Attempt | None]:
        """Makes one part as small as it can be without a later start. None if it may still be far too large."""
        deadline = success.succeeded_at
        part = success.parts[index]
        too_small, enough = part.candidate.smallest - 1, part.size
        failed = None
        while enough - too_small > 1:
            is_first = too_small < part.candidate.smallest  # Most answers are small, so the smallest is tried first.
            size = too_small + 1 if is_first else max(too_small + 1, isqrt(too_small * enough))
            parts = (*success.parts[:index], part._replace(size=size), *success.parts[index + 1 :])
            changes = _changes_of(parts)  # Rounding and ceilings give several sizes the same ones.
            if changes == success.changes:
                success, enough = success._replace(parts=parts), size
            elif changes == failed:
                too_small = size
            elif smaller := (yield from self._try(parts, deadline)):
                success.trial.close()
                success, enough = smaller, size
            elif self._budget.forbids_more():
                break
            else:
                too_small, failed = size, changes
        return success if enough <= _MOST_WASTE * max(1, too_small) else None

    def _try(self, parts: tuple[_Part, ...], deadline: int) -> Pausable[Attempt | None]:
        attempt = yield from self._begin(parts)
        return attempt and (yield from self._judge(attempt, deadline))

    def _begin(self, parts: tuple[_Part, ...]) -> Pausable[Attempt | None]:
        changes = _changes_of(parts)
        events = events_for(self._situation.simulation.scenario, changes, self._start.at)
        if events is None or self._budget.forbids_more():
            return None
        self.trials += 1
        yield
        return Attempt(parts, changes, events, self._start.trial_with(events))

    def _judge(self, attempt: Attempt, deadline: int) -> Pausable[Attempt | None]:
        if (yield from attempt.trial.run_until_success(deadline, self._budget)):
            return attempt
        attempt.trial.close()
        return None


def _changes_of(parts: tuple[_Part, ...]) -> tuple[Change, ...]:
    return tuple(change for part in parts for change in part.candidate.of_size(part.size))
