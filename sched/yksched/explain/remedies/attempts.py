"""Tries one candidate: first whether it works at all, and then how small it can be.

A candidate comes in sizes, such as the number of nodes to add. Each size is tested by a trial.
An `Attempt` here is all the trials of one candidate. It has nothing to do with an attempt at preemption.
A function that returns `Work` is a generator. It yields wherever the search may pause.
The *budget* is the processor time that the trials may use. All other times are simulated.
"""

from math import isqrt

from attrs import evolve, frozen

from yksched.explain.remedies.budget import Budget, Work
from yksched.explain.remedies.candidates import Candidate, Change, Timing
from yksched.explain.remedies.events import events_for
from yksched.explain.remedies.forks import Fork
from yksched.explain.remedies.makers import follow_ups
from yksched.explain.remedies.situation import Situation, situation_of
from yksched.explain.remedies.trials import Trial
from yksched.scenario.events import Event

# Several obstacles can stop one pod, and each needs a part. A remedy with more parts is too long to be useful.
_MOST_PARTS = 3
# The budget can end before the smallest size is found.
# A size that works is then offered only if it is at most this multiple of the size that is needed.
_MOST_WASTE = 3


@frozen
class Part:
    """One candidate of a remedy, at one size."""

    candidate: Candidate
    size: int


@frozen
class Success:
    """Parts that together start the pod, and the trial that showed it."""

    parts: tuple[Part, ...]
    changes: tuple[Change, ...]  # What an operator must do for all the parts.
    events: tuple[Event, ...]  # The same changes, as events of the scenario.
    trial: Trial


class Attempt:
    """Tries changes at one fork, the moment at which they are made. They succeed if the pod starts by `in_time`.

    The `situation` says what stops the pod before any change.
    """

    def __init__(self, fork: Fork, situation: Situation, in_time: int, budget: Budget) -> None:
        self._fork = fork
        self._situation = situation
        self._in_time = in_time
        self._budget = budget
        self.trials = 0  # The number of trials so far. The user is told how many there were.

    def smallest_success(self, candidate: Candidate) -> Work[Success | None]:
        """Finds the smallest size that starts the pod as early as the largest size does. None if it finds none.

        If the pod then meets another obstacle, the result has a further part for that obstacle.
        """
        success = yield from self._with_follow_ups((Part(candidate, candidate.largest),), self._situation)
        if success is None:
            return None
        for index in range(len(success.parts)):
            success = yield from self._shrink(success, index)
            if success is None:
                return None
        return success

    def _with_follow_ups(self, parts: tuple[Part, ...], before: Situation) -> Work[Success | None]:
        """Tries the parts. If the pod then meets a new obstacle, adds a part for that obstacle and tries again.

        `before` says what stopped the pod before the last part was added.
        No part is added after one with `Timing.NOW`, which can be made only at the time that the user asked about.
        """
        if success := (yield from self._try(parts, self._in_time)):
            return success
        if len(parts) == _MOST_PARTS or parts[-1].candidate.timing is Timing.NOW:
            return None
        after = yield from self._situation_after(parts)
        if after is None or after.is_like(before):
            return None
        for candidate in follow_ups(after):
            if success := (yield from self._with_follow_ups((*parts, Part(candidate, candidate.largest)), after)):
                return success
        return None

    def _situation_after(self, parts: tuple[Part, ...]) -> Work[Situation | None]:
        """What stops the pod once the parts are in place. None if nothing does, or if that cannot be found out."""
        events = self._events(_changes_of(parts))
        if events is None or self._budget.forbids_more():
            return None
        trial = self._fork.trial_with(events)
        if not (yield from trial.run_until(max(self._fork.at, self._situation.simulation.now), self._budget)):
            return None
        return situation_of(trial.simulation, self._fork.pod)

    def _shrink(self, success: Success, index: int) -> Work[Success | None]:
        """Makes the part at `index` as small as possible, without a later start for the pod.

        None if the budget ends while the size may still be far too large.
        """
        in_time = success.trial.succeeded_at
        assert in_time is not None
        too_small, enough = 0, success.parts[index].size
        while enough - too_small > 1:
            size = _next_size(too_small, enough)
            smaller = yield from self._try(_resized(success.parts, index, size), in_time)
            if smaller is not None:
                success, enough = smaller, size
            elif self._budget.forbids_more():
                break
            else:
                too_small = size
        if enough > _MOST_WASTE * max(1, too_small):
            return None
        return success

    def _try(self, parts: tuple[Part, ...], in_time: int) -> Work[Success | None]:
        """Runs one trial. None if YuniKorn refuses the change, the budget is spent, or the pod starts too late."""
        changes = _changes_of(parts)
        events = self._events(changes)
        if events is None or self._budget.forbids_more():
            return None
        self.trials += 1
        yield
        trial = self._fork.trial_with(events)
        if (yield from trial.run_until_success(in_time, self._budget)):
            return Success(parts, changes, events, trial)
        return None

    def _events(self, changes: tuple[Change, ...]) -> tuple[Event, ...] | None:
        return events_for(self._situation.simulation.scenario, changes, self._fork.at)


def _next_size(too_small: int, enough: int) -> int:
    """A size between the two. Most answers are small, so it is 1 at first, and then the geometric mean."""
    return max(too_small + 1, isqrt(too_small * enough))


def _changes_of(parts: tuple[Part, ...]) -> tuple[Change, ...]:
    changes: list[Change] = []
    for part in parts:
        changes += part.candidate.of_size(part.size)
    return tuple(changes)


def _resized(parts: tuple[Part, ...], index: int, size: int) -> tuple[Part, ...]:
    resized = list(parts)
    resized[index] = evolve(parts[index], size=size)
    return tuple(resized)
