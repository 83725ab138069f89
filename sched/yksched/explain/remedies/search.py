"""Searches for remedies for one pod, in short slices and within a budget. The run itself is never changed."""

from math import inf
from time import perf_counter, thread_time

from attrs import evolve

from yksched.decisions import Op
from yksched.engine.checkpoints import Checkpoint
from yksched.engine.history import History
from yksched.explain.names import find_pod
from yksched.explain.remedies.attempts import Attempt, Success
from yksched.explain.remedies.budget import Budget, Meter, Work
from yksched.explain.remedies.candidates import Candidate, Timing
from yksched.explain.remedies.costs import cost_of
from yksched.explain.remedies.forks import Fork, Forks
from yksched.explain.remedies.later_fixes import Fate, later_fixes
from yksched.explain.remedies.makers import Maker, makers_for
from yksched.explain.remedies.results import Remedies, Remedy
from yksched.explain.remedies.shortlist import is_good_enough, shortlist
from yksched.explain.remedies.situation import Situation, situation_of
from yksched.explain.remedies.trials import Trial
from yksched.units import HOUR

DEFAULT_BUDGET = 3.0  # Seconds of processor time.

# Simulated time.
_LOOK_AHEAD = 24 * HOUR  # How far the run is followed without a change.
_PATIENCE = HOUR  # A remedy must start the pod within this time. Its cost is counted for as long after that.

# The most that each part of the work may take of the whole budget.
_SHARE_FOR_REMEDIES = 0.85  # The rest is kept for trying later releases.
_SHARE_FOR_LOOKING_AHEAD = 0.15
_SHARE_FOR_ONE_CANDIDATE = 0.55
_SHARE_FOR_ONE_COST = 0.1


def find_remedies(history: History, pod: str, at: int | None = None, budget: float = DEFAULT_BUDGET) -> Remedies:
    """The whole search in one call. The arguments are those of `RemedySearch`."""
    search = RemedySearch(history, pod, at, budget)
    search.advance(inf)
    return search.result


class RemedySearch:
    """A search about the moment where the history stands. To cancel it, stop calling `advance`.

    `at` is a later time, by which nothing more has happened. `budget` is in seconds of processor time.
    """

    def __init__(self, history: History, pod: str, at: int | None = None, budget: float = DEFAULT_BUDGET) -> None:
        simulation = history.simulation
        if at is None or simulation.endless:
            at = simulation.now
        self.result = Remedies(t=at)
        self._pod = pod
        self._app = find_pod(simulation.workload, pod).job.id
        self._scenario = simulation.scenario
        self._past = history.decisions[: simulation.decision_count]
        self._forks = Forks(history.checkpoints, simulation.now, pod)
        self._budget = Budget(Meter(), whole=budget, ends_at=budget)
        self._succeeds_anyway_at: int | None = None
        self._work = self._search()

    def advance(self, seconds: float) -> bool:
        """Works for about so many seconds. Returns whether the search is done."""
        meter = self._budget.meter
        pause_at = perf_counter() + seconds
        meter_offset = thread_time() - meter.spent
        for _ in self._work:
            meter.spent = thread_time() - meter_offset
            if perf_counter() >= pause_at:
                return False
        return True

    def _search(self) -> Work[None]:
        fate = Fate(self._time_of(Op.ALLOCATE), self._time_of(Op.PREEMPT))
        if fate.starts_at is None:
            yield from self._search_for_waiting_pod(self._budget.share(_SHARE_FOR_REMEDIES))
        else:
            self._report(needed=False)
        if self.result.needed and self.result.looked_until is not None:
            fixes = yield from later_fixes(self._scenario, self._pod, fate, self._in_time(), self._budget)
            self._report(later_fixes=fixes)
        elif fate.preempted_at is not None:
            fixes = yield from later_fixes(self._scenario, self._pod, fate, self.result.t, self._budget)
            self._report(later_fixes=fixes)
        self._report(done=True, cut_short=self._budget.meter.ran_out)

    def _report(self, **news: object) -> None:
        self.result = evolve(self.result, **news)  # type: ignore[arg-type]

    def _time_of(self, op: Op) -> int | None:
        return next((each.t for each in self._past if each.op is op and each.pod == self._pod), None)

    def _failed_at(self) -> int | None:
        """When the pod's hard gang timed out, if it has."""
        return next((each.t for each in self._past if each.app == self._app and each.state == "Failing"), None)

    def _search_for_waiting_pod(self, budget: Budget) -> Work[None]:
        failed_at = self._failed_at()
        moment = self.result.t
        if failed_at is not None:  # The cause can only be seen while the gang is still gathering.
            moment = failed_at - 1
        fork = yield from self._forks.at(moment, budget)
        if fork is None or not (yield from fork.unchanged.run_until(moment, budget)):
            return
        situation = situation_of(Checkpoint.of(fork.unchanged.simulation).restore(), self._pod)
        if situation is None:
            self._report(needed=False)
            return
        yield from self._look_ahead(fork.unchanged, budget.share(_SHARE_FOR_LOOKING_AHEAD))
        for maker in makers_for(situation):
            if not is_good_enough(self.result.found):
                yield from self._try_maker(maker, situation, budget, too_late_now=failed_at is not None)

    def _look_ahead(self, unchanged: Trial, budget: Budget) -> Work[None]:
        """Finds when the pod starts if nothing is changed."""
        yield from unchanged.run_until_success(self._within_the_run(self.result.t + _LOOK_AHEAD), budget)
        simulation = unchanged.simulation
        has_ended = simulation.finished and not simulation.endless and self._scenario.until is None
        has_failed = simulation.workload.jobs[self._app].failed
        never_starts = unchanged.starts_at is None and (has_ended or has_failed)
        looked_until = max(self.result.t, unchanged.known_until)
        self._report(starts_anyway_at=unchanged.starts_at, looked_until=looked_until, never_starts=never_starts)
        self._succeeds_anyway_at = unchanged.succeeded_at

    def _in_time(self) -> int:
        """The latest time at which a start counts as sooner than without a change."""
        result = self.result
        latest = self._within_the_run(result.t + _PATIENCE)
        if self._succeeds_anyway_at is not None:
            return min(latest, self._succeeds_anyway_at - 1)
        if result.never_starts or result.looked_until is None:
            return latest
        return min(latest, result.looked_until)

    def _within_the_run(self, time: int) -> int:
        """A remedy must work in the scenario as it is written, so nothing after its `until` counts."""
        if self._scenario.until is None:
            return time
        return min(time, self._scenario.until)

    def _try_maker(self, maker: Maker, situation: Situation, budget: Budget, *, too_late_now: bool) -> Work[None]:
        """Each maker gives at most one remedy, so that the remedies differ in kind."""
        for candidate in maker.make(situation):
            for time in self._times_to_try(candidate, situation, too_late_now=too_late_now):
                remedy = yield from self._try_candidate(candidate, situation, time, budget)
                if remedy is not None:
                    self._report(found=shortlist([*self.result.found, remedy], self.result.t))
                    return

    def _times_to_try(self, candidate: Candidate, situation: Situation, *, too_late_now: bool) -> list[int]:
        if candidate.timing is Timing.FROM_THE_START:
            return [0]
        times = []
        if not too_late_now:
            times.append(self.result.t)
        if candidate.timing is Timing.ANY_TIME and situation.waiting_since not in times:
            times.append(situation.waiting_since)
        return times

    def _try_candidate(
        self, candidate: Candidate, situation: Situation, time: int, budget: Budget
    ) -> Work[Remedy | None]:
        budget = budget.share(_SHARE_FOR_ONE_CANDIDATE)
        if time > self._in_time() or budget.forbids_more():
            return None
        fork = yield from self._forks.at(time, budget)
        if fork is None:
            return None
        attempt = Attempt(fork, situation, self._in_time(), budget)
        success = yield from attempt.smallest_success(candidate)
        self._report(tried=self.result.tried + attempt.trials)
        if success is None or not self._is_sooner(success.trial):
            return None
        return (yield from self._with_cost(success, fork))

    def _is_sooner(self, trial: Trial) -> bool:
        """A placeholder's gang can gather sooner, although the placeholder itself does not start sooner."""
        anyway = self.result.starts_anyway_at
        return trial.starts_at is not None and (anyway is None or trial.starts_at < anyway)

    def _with_cost(self, success: Success, fork: Fork) -> Work[Remedy]:
        trial = success.trial
        assert trial.starts_at is not None
        until = self._within_the_run(max(self.result.t, trial.starts_at) + _PATIENCE)
        yield from trial.run_until(until, self._budget.share(_SHARE_FOR_ONE_COST))
        yield from fork.unchanged.run_until(min(until, trial.known_until), self._budget.share(_SHARE_FOR_ONE_COST))
        cost = cost_of(trial, fork.unchanged, until)
        return Remedy(
            changes=success.changes,
            at=fork.at,
            events=success.events,
            starts_at=trial.starts_at,
            pods_ahead=trial.pods_ahead,
            cost=cost,
        )
