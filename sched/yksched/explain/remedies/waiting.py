"""The steps of a search for a waiting pod: see what stops it, look ahead without a change, and try each maker.

A *maker* proposes candidates of one kind. A *fork* is a moment at which a change is made, with a copy of the run there.
A method that returns `Work` is a generator. It yields wherever the search may pause, and `yield from` gives its result.
A *budget* limits the processor time of some work. All other times are simulated.
"""

from attrs import evolve

from yksched.engine.checkpoints import Checkpoint
from yksched.explain.remedies.attempts import Attempt, Success
from yksched.explain.remedies.budget import Budget, Work
from yksched.explain.remedies.candidates import Candidate, Timing
from yksched.explain.remedies.costs import cost_of
from yksched.explain.remedies.fates import Fate
from yksched.explain.remedies.forks import Fork, Forks
from yksched.explain.remedies.makers import Maker, makers_for
from yksched.explain.remedies.results import Remedies, Remedy
from yksched.explain.remedies.shortlist import is_good_enough, shortlist
from yksched.explain.remedies.situation import Situation, situation_of
from yksched.explain.remedies.trials import Trial
from yksched.scenario.model import Scenario
from yksched.units import HOUR

# Simulated time.
_LOOK_AHEAD = 24 * HOUR  # How far the run is followed without a change.
_PATIENCE = HOUR  # A remedy must start the pod within this time. Its cost is counted for this long after the start.

# The largest fraction of the whole budget that each part of the work may use.
_SHARE_FOR_LOOKING_AHEAD = 0.15
_SHARE_FOR_ONE_CANDIDATE = 0.55
_SHARE_FOR_ONE_COST = 0.1


class WaitingPodSearch:
    """Looks for remedies for a pod at the time `now`. The `result` grows while it runs.

    `forks` makes the copies of the run. `fate` says whether the pod has started, and whether its gang has failed.
    """

    def __init__(self, scenario: Scenario, forks: Forks, fate: Fate, now: int) -> None:
        self._scenario = scenario
        self._forks = forks
        self._fate = fate
        self._now = now
        self.result = Remedies(t=now, needed=fate.started_at is None)
        self.in_time = now  # The deadline for a remedy: it must start the pod by this time. `_look_ahead` works it out.

    def run(self, budget: Budget) -> Work[None]:
        """Does the whole search. `fork.unchanged` is the trial in which the run goes on with no change."""
        if not self.result.needed:
            return
        moment = self._now
        if self._fate.gang_failed_at is not None:  # The cause can be seen only while the gang is still gathering.
            moment = self._fate.gang_failed_at - 1
        fork = yield from self._forks.at(moment, budget)
        if fork is None:
            return
        has_got_there = yield from fork.unchanged.run_until(moment, budget)
        if not has_got_there:
            return
        # The situation gets a copy of its own, because the look ahead moves `fork.unchanged` on.
        situation = situation_of(Checkpoint.of(fork.unchanged.simulation).restore(), fork.pod)
        if situation is None:
            self.result = evolve(self.result, needed=False)
            return
        yield from self._look_ahead(fork.unchanged, budget.share(_SHARE_FOR_LOOKING_AHEAD))
        for maker in makers_for(situation):
            if not is_good_enough(self.result.found):
                yield from self._try_maker(maker, situation, budget)

    def _look_ahead(self, unchanged: Trial, budget: Budget) -> Work[None]:
        """Finds when the pod starts if nothing is changed, and so how soon a remedy must start it.

        `succeeded_at` is when the pod started or, for a placeholder, when its gang gathered.
        A trial `is_hopeless` if the app was killed, failed or was rejected, or if nothing more can happen.
        """
        yield from unchanged.run_until_success(self._within_the_run(self._now + _LOOK_AHEAD), budget)
        looked_until = max(self._now, unchanged.known_until)
        self.result = evolve(
            self.result,
            starts_anyway_at=unchanged.starts_at,
            looked_until=looked_until,
            never_starts=unchanged.is_hopeless and unchanged.starts_at is None,
        )
        self.in_time = self._within_the_run(self._now + _PATIENCE)
        # A remedy must be sooner than the start without a change. If that start is unknown, it is after `looked_until`.
        if unchanged.succeeded_at is not None:
            self.in_time = min(self.in_time, unchanged.succeeded_at - 1)
        elif not unchanged.is_hopeless:
            self.in_time = min(self.in_time, looked_until)

    def _within_the_run(self, time: int) -> int:
        """This time, or the scenario's end (`until`) if that is earlier. A remedy must work before that end."""
        if self._scenario.until is None:
            return time
        return min(time, self._scenario.until)

    def _try_maker(self, maker: Maker, situation: Situation, budget: Budget) -> Work[None]:
        """Each maker gives at most one remedy, so that the remedies differ in kind."""
        for candidate in maker.make(situation):
            for time in self._times_to_try(candidate, situation):
                remedy = yield from self._try(candidate, situation, time, budget)
                if remedy is not None:
                    self.result = evolve(self.result, found=shortlist([*self.result.found, remedy], self._now))
                    return

    def _times_to_try(self, candidate: Candidate, situation: Situation) -> list[int]:
        """When to make the change: at time 0, now, or when the pod began to wait, as the candidate's timing allows."""
        if candidate.timing is Timing.FROM_THE_START:
            return [0]
        times = []
        if self._fate.gang_failed_at is None:
            times.append(self._now)
        if candidate.timing is Timing.ANY_TIME and situation.waiting_since not in times:
            times.append(situation.waiting_since)
        return [time for time in times if time <= self.in_time]

    def _try(self, candidate: Candidate, situation: Situation, time: int, budget: Budget) -> Work[Remedy | None]:
        """The remedy that the candidate gives if it is made at this time. None if no trial shows a sooner start."""
        own_budget = budget.share(_SHARE_FOR_ONE_CANDIDATE)
        if own_budget.forbids_more():
            return None
        fork = yield from self._forks.at(time, own_budget)
        if fork is None:
            return None
        attempt = Attempt(fork, situation, self.in_time, own_budget)
        success = yield from attempt.smallest_success(candidate)
        self.result = evolve(self.result, tried=self.result.tried + attempt.trials)
        if success is None or not self._starts_sooner(success.trial):
            return None
        return (yield from self._with_cost(success, situation, fork, budget))

    def _starts_sooner(self, trial: Trial) -> bool:
        """Whether the pod itself starts sooner in this trial than without a change.

        A trial can succeed without that: a placeholder's gang can gather sooner, while the placeholder is no sooner.
        """
        anyway = self.result.starts_anyway_at
        return trial.starts_at is not None and (anyway is None or trial.starts_at < anyway)

    def _with_cost(self, success: Success, situation: Situation, fork: Fork, budget: Budget) -> Work[Remedy]:
        """Runs on with and without the change, to see which apps it harms."""
        trial = success.trial
        assert trial.starts_at is not None
        until = self._within_the_run(max(self._now, trial.starts_at) + _PATIENCE)
        yield from trial.run_until(until, budget.share(_SHARE_FOR_ONE_COST))
        yield from fork.unchanged.run_until(min(until, trial.known_until), budget.share(_SHARE_FOR_ONE_COST))
        return Remedy(
            changes=success.changes,
            at=fork.at,
            events=success.events,
            starts_at=trial.starts_at,
            pods_ahead=sum(map(situation.is_pending, trial.started_before)),
            cost=cost_of(trial, fork.unchanged, until),
        )
