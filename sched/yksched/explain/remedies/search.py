"""Searches for remedies for one pod, in short slices and within a budget. The run itself is never changed."""

from collections.abc import Iterable
from math import inf, isqrt
from time import perf_counter, thread_time

from attrs import evolve, frozen

from yksched.engine.simulation import Simulation
from yksched.engine.time_machine import Checkpoint, TimeMachine
from yksched.errors import InputError
from yksched.explain.pods import find_pod
from yksched.explain.remedies.candidates import Maker, follow_ups, makers_for
from yksched.explain.remedies.model import Candidate, Change, LaterFix, Remedies, Remedy, Timing, events_for
from yksched.explain.remedies.situation import Situation, situation_of
from yksched.explain.remedies.trials import Budget, Fate, Fork, Forks, Meter, Trial, Work, cost_of, fate_of
from yksched.rules.catalogue import RELEASE_QUIRKS
from yksched.rules.quirks import Quirk
from yksched.scenario.model import Event, Scenario
from yksched.units import HOUR

# WAS explain.remedies.attempts
# Tries one candidate: first whether it works at all, and then how small it can be.
#
# A candidate comes in sizes, such as the number of nodes to add. Each size is tested by a trial.
# An `Attempt` here is all the trials of one candidate. It has nothing to do with an attempt at preemption.
# A function that returns `Work` is a generator. It yields wherever the search may pause.
# The *budget* is the processor time that the trials may use. All other times are simulated.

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


# WAS explain.remedies.shortlist
# Which of the remedies that work are offered, and in which order.
#
# A *drastic* change more than doubles something, such as the number of nodes.

MOST_REMEDIES = 3


def shortlist(remedies: Iterable[Remedy], now: int) -> tuple[Remedy, ...]:
    """The best few. Remedies that are equally good stay in the order given. `now` is the time that was asked about."""
    kept: list[Remedy] = []
    for remedy in remedies:
        if not any(_makes_pointless(other, remedy) for other in kept):
            kept = [other for other in kept if not _makes_pointless(remedy, other)]
            kept.append(remedy)
    # The order is: ordinary remedies, those that had to be made before `now`, drastic ones, and those that end an app.
    kept.sort(key=lambda remedy: (_ends_an_app(remedy), _is_drastic(remedy), remedy.at < now))
    return tuple(kept[:MOST_REMEDIES])


def is_good_enough(remedies: tuple[Remedy, ...]) -> bool:
    """Whether the search can stop: the shortlist is full, and nothing on it is drastic."""
    return len(remedies) == MOST_REMEDIES and not any(map(_is_drastic, remedies))


def _makes_pointless(remedy: Remedy, other: Remedy) -> bool:
    """Whether `other` is not worth offering beside `remedy`.

    Either the two are the same, or `other` has the same kinds of change and more, but gains nothing.
    To gain is to start the pod sooner, or with fewer than half as many pods ahead of it.
    """
    if len(other.changes) <= len(remedy.changes):
        return other.changes == remedy.changes
    other_kinds = {type(change) for change in other.changes}
    does_the_same = all(type(change) in other_kinds for change in remedy.changes)
    gains = other.starts_at < remedy.starts_at or 2 * other.pods_ahead < remedy.pods_ahead
    return does_the_same and not gains


def _ends_an_app(remedy: Remedy) -> bool:
    return any(change.ends_an_app for change in remedy.changes)


def _is_drastic(remedy: Remedy) -> bool:
    return any(change.is_drastic for change in remedy.changes)


# WAS explain.remedies.later_fixes
# Whether a pod suffers from a quirk that a later release has fixed. The run is repeated with one quirk turned off.
#
# The search for remedies does this last. The pod's `fate` is what has become of it in the run as it is.
# `Work` is a generator that yields wherever the search may pause. The `budget` limits its processor time.
# A `Trial` runs a copy and watches the pod. Its `run_until` returns whether it reached the time, and its
# `run_until_success` returns whether the pod started by then.


def later_fixes(scenario: Scenario, pod: str, fate: Fate, in_time: int, budget: Budget) -> Work[tuple[LaterFix, ...]]:
    """Finds the quirks without which the pod starts by the simulated time `in_time`.

    For a pod that was preempted, it finds those without which the pod starts and is not preempted by that time.
    """
    was_victim = fate.preempted_at is not None
    if fate.started_at is not None and not was_victim:
        return ()
    fixes = []
    for quirk in RELEASE_QUIRKS:  # These are the quirks that only some releases have.
        if not scenario.rules.has(quirk) or budget.forbids_more():
            continue
        trial = _trial_without(quirk, scenario, pod)
        if trial is None:
            continue
        yield
        if was_victim:
            does_better = (yield from trial.run_until(in_time, budget)) and trial.preempted_at is None
        else:
            does_better = yield from trial.run_until_success(in_time, budget)
        if does_better and trial.starts_at is not None:
            fixes.append(LaterFix(quirk, starts_at=trial.starts_at, spared=was_victim))
    return tuple(fixes)


def _trial_without(quirk: Quirk, scenario: Scenario, pod: str) -> Trial | None:
    """A new run from time 0, with this quirk turned off. None if YuniKorn would then refuse the scenario's config."""
    try:
        return Trial(Simulation(scenario.with_rules(scenario.rules.switched(quirk))), pod)
    except InputError:
        return None


# WAS explain.remedies.waiting
# The steps of a search for a waiting pod: see what stops it, look ahead without a change, and try each maker.
#
# A *maker* proposes candidates of one kind. A *fork* is a moment at which a change is made, with a copy of the run
# there.
# A method that returns `Work` is a generator. It yields wherever the search may pause, and `yield from` gives its
# result.
# A *budget* limits the processor time of some work. All other times are simulated.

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


# WAS explain.remedies.search
# Searches for remedies for one pod, in short slices and within a budget. The run itself is never changed.
#
# `WaitingPodSearch` tries the candidates, on copies of the run that `Forks` makes. This file gives it the time to do
# so.
# A `Work` is a generator that yields after each small piece of work, so that the search can pause there.

DEFAULT_BUDGET = 3.0  # Seconds of processor time.
_SHARE_FOR_REMEDIES = 0.85  # The rest of the budget is kept for `later_fixes`.


def find_remedies(
    time_machine: TimeMachine, pod: str, at: int | None = None, budget: float = DEFAULT_BUDGET
) -> Remedies:
    """The whole search in one call. The arguments are those of `RemedySearch`."""
    search = RemedySearch(time_machine, pod, at, budget)
    search.advance(inf)
    return search.result


class RemedySearch:
    """A search for a pod at the moment that `history` has reached. To cancel it, stop calling `advance`.

    `at` is the simulated time to ask about. It may be after the run's last step, if nothing happens in between.
    It is ignored for an `endless` run, which was stopped because it made too many decisions.
    `budget` is in seconds of processor time.
    """

    def __init__(
        self, time_machine: TimeMachine, pod: str, at: int | None = None, budget: float = DEFAULT_BUDGET
    ) -> None:
        simulation = time_machine.simulation
        if at is None or simulation.endless:
            at = simulation.now
        app = find_pod(simulation.workload, pod).job.id
        self._pod = pod
        self._scenario = simulation.scenario
        self._fate = fate_of(pod, app, time_machine.decisions[: simulation.decision_count])
        self._budget = Budget(Meter(), whole=budget, ends_at=budget)
        forks = Forks(time_machine.checkpoints, simulation.now, pod)
        self._remedies = WaitingPodSearch(self._scenario, forks, self._fate, at)
        self._final_result: Remedies | None = None
        self._work = self._search()  # A generator. Nothing runs until `advance` is called.

    @property
    def result(self) -> Remedies:
        """What has been found so far."""
        return self._final_result or self._remedies.result

    def advance(self, seconds: float) -> bool:
        """Works for about this number of real seconds. Returns whether the search is done."""
        meter = self._budget.meter
        pause_at = perf_counter() + seconds
        # Between calls, this thread does other things. Their processor time must not count against the budget.
        used_by_others = thread_time() - meter.spent
        # Each turn of this loop does the next small piece of the search.
        for _ in self._work:
            meter.spent = thread_time() - used_by_others
            if perf_counter() >= pause_at:
                return False
        return True

    def _search(self) -> Work[None]:
        """Looks for remedies, and then for quirks that harm the pod and that a later release has fixed."""
        yield from self._remedies.run(self._budget.share(_SHARE_FOR_REMEDIES))
        cut_short = self._budget.meter.ran_out
        # `in_time` is the simulated time by which a remedy must start the pod. It is the deadline for a fix too.
        fixes = yield from later_fixes(self._scenario, self._pod, self._fate, self._remedies.in_time, self._budget)
        self._final_result = evolve(self._remedies.result, done=True, cut_short=cut_short, later_fixes=fixes)
