"""Searches for remedies for a pod or an app, in short slices and within a budget. The run itself is never changed."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from math import inf
from time import perf_counter, thread_time
from typing import NamedTuple

from attrs import define, evolve

from yksched.cluster.workload import LOST
from yksched.decisions import Decision, Op
from yksched.engine.checkpoints import Checkpoint
from yksched.engine.simulation import Simulation
from yksched.engine.time_machine import TimeMachine
from yksched.errors import InputError
from yksched.explain.findings import Reason
from yksched.explain.pods import find_pod, time_asked_about
from yksched.explain.remedies.candidates import EndApp, Strategy, strategies_for
from yksched.explain.remedies.events import can_be_saved, config_edit
from yksched.explain.remedies.model import Candidate, Change, Cost, Finish, LaterFix, Remedies, Remedy, Timing
from yksched.explain.remedies.sizing import Attempt, Sizer
from yksched.explain.remedies.targets import AppTarget, PodTarget, Situation, Target, situation_of
from yksched.explain.remedies.trials import (
    Baseline,
    Budget,
    Meter,
    Pausable,
    StartingPoint,
    StartingPoints,
    Trial,
    cost_of,
)
from yksched.explain.waits.profile import WaitProfile
from yksched.rules.catalogue import RELEASE_QUIRKS
from yksched.rules.quirks import Quirk
from yksched.units import HOUR

DEFAULT_BUDGET = 3.0  # Seconds of processor time.
_MOST_REMEDIES = 3

_LOOK_AHEAD = 24 * HOUR  # How far the run is followed without a change.
_PATIENCE = HOUR  # A remedy must work within this time, and its cost is counted for as long again.

# The most of the whole budget that each part may use. Costs, and looking past the patience, share the rest in turns.
_SHARE_FOR_REMEDIES = 0.85  # If there are fixes of later releases to try, the rest is kept for them.
_SHARE_FOR_LOOKING_AHEAD = 0.25
_SHARE_FOR_ONE_CANDIDATE = 0.55

_BEYOND_REMEDY = (
    *(None, Reason.NOT_ARRIVED, Reason.RESOURCE_QUOTA),
    *(Reason.SWAPPING, Reason.GANG_WAITING, Reason.GANG_FAILED),
)


class _Question(NamedTuple):
    target: Target
    now: int  # The time that was asked about.
    moment: int | None  # When the obstacle can be seen, which is earlier if the wait is over. None if there is none.
    is_too_late_then: bool = False  # A change at `moment` cannot help any more.
    was_preempted: bool = False
    finishing: str | None = None  # The app whose end each remedy tells.


def find_remedies(
    time_machine: TimeMachine, pod: str, at: int | None = None, budget: float = DEFAULT_BUDGET
) -> Remedies:
    return RemedySearch(time_machine, pod, at, budget).finish()


def find_app_remedies(
    time_machine: TimeMachine, app: str, profile: WaitProfile, budget: float = DEFAULT_BUDGET, last: str | None = None
) -> Remedies:
    """Changes that start all of the app's pods sooner. If it waits no longer, they are for its main wait so far.

    `last` is an app that comes after it. Each remedy tells when that ends, or else the app itself, where that matters.
    """
    question = _question_about_app(time_machine, app, profile)
    job = time_machine.simulation.workload.jobs[last or app]
    if job.id != app or job.spark or job.spec.deadline:
        question = question._replace(finishing=job.id)
    return _Search(time_machine, question, budget).finish()


def _question_about_pod(time_machine: TimeMachine, name: str, now: int) -> _Question:
    target = PodTarget(name, find_pod(time_machine.simulation.workload, name))
    decisions = _decisions_so_far(time_machine)
    ops = {decision.op for decision in decisions if decision.pod == name}
    if Op.ALLOCATE in ops:
        return _Question(target, now, None, was_preempted=Op.PREEMPT in ops)
    if (moment := _just_before_failure(decisions, target.app)) is not None:
        return _Question(target, now, moment, is_too_late_then=True)
    return _Question(target, now, now)


def _question_about_app(time_machine: TimeMachine, app: str, profile: WaitProfile) -> _Question:
    job, now = time_machine.simulation.workload.jobs[app], profile.until
    if (moment := _just_before_failure(_decisions_so_far(time_machine), app)) is not None:
        return _Question(AppTarget(job, moment, moment, None), now, moment, is_too_late_then=True)
    waits = [span for span in profile.waiting_spans(app=app) if span.cause and span.cause.reason not in _BEYOND_REMEDY]
    if not waits or any(span.end == now for span in waits):
        moment = cutoff = now
    else:
        main_cause = next(share.cause for share in profile.top(app=app) if share.cause.reason not in _BEYOND_REMEDY)
        waits = [span for span in waits if span.cause == main_cause]
        moment, cutoff = max(waits, key=lambda span: span.length).start, max(span.start for span in waits)
    return _Question(AppTarget(job, moment, cutoff, _restarted_at(profile, app, moment)), now, moment)


def _restarted_at(profile: WaitProfile, app: str, moment: int) -> int | None:
    """When the app last lost a pod before this moment, if it ever did."""
    pods = profile.records[app].pods if app in profile.records else []
    losses = [pod.ended for pod in pods if pod.why_ended in LOST and pod.ended is not None and pod.ended <= moment]
    return max(losses, default=None)


def _decisions_so_far(time_machine: TimeMachine) -> list[Decision]:
    return time_machine.decisions[: time_machine.simulation.decision_count]


def _just_before_failure(decisions: Sequence[Decision], app: str) -> int | None:
    """Why a gang has failed can be seen only while it is still gathering."""
    times = [each.t for each in decisions if each.app == app and each.state == "Failing" and each.t]
    return times[-1] - 1 if times else None


@define(eq=False)
class _Offer:
    """A remedy on the shortlist, with the two runs from which its cost is still being worked out."""

    remedy: Remedy
    trial: Trial
    baseline: Baseline


class _Search:
    """`result` grows while the search goes on. To cancel it, stop calling `advance`."""

    def __init__(self, time_machine: TimeMachine, question: _Question, budget: float) -> None:
        self._question = question
        self._scenario = time_machine.simulation.scenario
        self._starting_points = StartingPoints(time_machine, question.target)
        self._budget = Budget(Meter(), whole=budget, ends_at=budget)
        self._deadline = question.now  # A remedy must start the target by this time.
        self._offers: list[_Offer] = []
        self._work = self._search()
        self.result = Remedies(
            t=question.now, for_app=isinstance(question.target, AppTarget), needed=question.moment is not None
        )

    def advance(self, seconds: float) -> bool:
        """Works for about so many real seconds, and returns whether the search is done."""
        meter = self._budget.meter
        pause_at = perf_counter() + seconds
        used_by_others = thread_time() - meter.spent  # What this thread does between calls must not count.
        for _ in self._work:
            meter.spent = thread_time() - used_by_others
            if perf_counter() >= pause_at:
                return False
        return True

    def finish(self) -> Remedies:
        self.advance(inf)
        return self.result

    def _search(self) -> Pausable[None]:
        quirks = self._quirks_to_try()
        if self._question.moment is not None:
            budget = self._budget.share(_SHARE_FOR_REMEDIES) if quirks else self._budget
            yield from self._find_remedies(self._question.moment, budget)
        meter = self._budget.meter
        cut_short, meter.ran_out = meter.ran_out, False
        fixes = yield from self._later_fixes(quirks)
        self.result = evolve(
            self.result, done=True, cut_short=cut_short, later_fixes=fixes, later_fixes_cut_short=meter.ran_out
        )

    def _find_remedies(self, moment: int, budget: Budget) -> Pausable[None]:
        start = yield from self._starting_points.at(moment, budget)
        if start is None or not (yield from start.baseline.run_until(moment, budget)):
            return
        # The situation gets a copy of its own, because the baseline moves on.
        with closing(Checkpoint.of(start.baseline.simulation).restore()) as copy:
            situation = situation_of(copy, self._question.target)
            if situation is None:
                self.result = evolve(self.result, needed=False)
                return
            yield from self._find_deadline(start, budget.share(_SHARE_FOR_LOOKING_AHEAD))
            looks_further = not budget.meter.ran_out
            if looks_further:
                yield from self._look_ahead(start, _LOOK_AHEAD, budget.turn())
            for strategy in strategies_for(situation):
                if not _is_good_enough(self.result.found):
                    yield from self._try_strategy(strategy, situation, budget)
        while budget.meter.put_off and not budget.forbids_more():
            budget.meter.put_off = False
            for offer in self._offers:
                yield from self._weigh(offer, budget)
            self._publish()
            if looks_further:
                yield from self._look_ahead(start, _LOOK_AHEAD, budget.turn())
        for offer in self._offers:
            offer.trial.close()

    def _find_deadline(self, start: StartingPoint, budget: Budget) -> Pausable[None]:
        """A remedy must start the target sooner than it starts without one."""
        yield from self._look_ahead(start, _PATIENCE, budget)
        baseline = start.baseline
        self._deadline = self._within_the_run(self._question.now + _PATIENCE)
        if baseline.succeeded_at is not None:
            self._deadline = min(self._deadline, baseline.succeeded_at - 1)
        elif not baseline.is_hopeless:
            self._deadline = min(self._deadline, max(start.at, baseline.known_until))

    def _look_ahead(self, start: StartingPoint, length: int, budget: Budget) -> Pausable[None]:
        """Finds when the target starts if nothing is changed."""
        baseline = start.baseline
        yield from baseline.run_until_success(self._within_the_run(self._question.now + length), budget)
        is_settled = baseline.starts_at is not None or baseline.is_hopeless
        self.result = evolve(
            self.result,
            starts_anyway_at=baseline.starts_at,
            looked_until=None if is_settled else max(start.at, baseline.known_until),
            never_starts=baseline.is_hopeless and baseline.starts_at is None,
        )

    def _within_the_run(self, time: int) -> int:
        return time if self._scenario.until is None else min(time, self._scenario.until)

    def _try_strategy(self, strategy: Strategy, situation: Situation, budget: Budget) -> Pausable[None]:
        """Each strategy gives at most one remedy, so that the remedies differ in kind."""
        for candidate in strategy.candidates(situation):
            for time in self._times_to_try(candidate, situation):
                if offer := (yield from self._try(candidate, situation, time, budget)):
                    yield from self._add(offer, budget)
                    return

    def _add(self, offer: _Offer, budget: Budget) -> Pausable[None]:
        """Only a remedy that makes the shortlist is worth the time to weigh it."""
        offers = [*self._offers, offer]
        best = _shortlist([each.remedy for each in offers], self.result.t)
        self._offers = [each for remedy in best for each in offers if each.remedy is remedy]
        for each in offers:
            if each not in self._offers:
                each.trial.close()
        if offer in self._offers:
            yield from self._weigh(offer, budget)
        self._publish()

    def _publish(self) -> None:
        self.result = evolve(self.result, found=tuple(each.remedy for each in self._offers))

    def _times_to_try(self, candidate: Candidate, situation: Situation) -> list[int]:
        question = self._question
        assert question.moment is not None
        at_the_moment = [] if question.is_too_late_then else [question.moment]
        match candidate.timing:
            case Timing.FROM_THE_START:
                return [0]
            case Timing.NOW:
                times = at_the_moment
            case Timing.ANY_TIME if question.moment < question.now:
                times = [situation.waiting_since]
            case Timing.ANY_TIME:
                times = [*at_the_moment, situation.waiting_since]
        return [time for time in dict.fromkeys(times) if time <= self._deadline]

    def _try(self, candidate: Candidate, situation: Situation, time: int, budget: Budget) -> Pausable[_Offer | None]:
        own_budget = budget.share(_SHARE_FOR_ONE_CANDIDATE)
        if own_budget.forbids_more():
            return None
        start = yield from self._starting_points.at(time, own_budget)
        if start is None:
            return None
        sizer = Sizer(start, situation, self._deadline, own_budget)
        success = yield from sizer.largest_success(candidate)
        if success and not self._is_a_repeat(success, candidate):
            success = yield from sizer.smallest_like(success)
        self.result = evolve(self.result, tried=self.result.tried + sizer.trials)
        if success is None:
            return None
        trial = success.trial
        if (
            self._is_a_repeat(success, candidate)
            or not self._starts_sooner(trial)
            or not can_be_saved(self._scenario, success.events)
        ):
            trial.close()
            return None
        assert trial.starts_at is not None
        remedy = Remedy(
            changes=success.changes,
            at=start.at,
            events=success.events,
            edit=config_edit(self._scenario, success.changes, start.at),
            starts_at=trial.starts_at,
            pods_ahead=sum(map(situation.is_pending, trial.started_before)),
            cost=Cost(start.at, ()),
        )
        return _Offer(remedy, trial, start.baseline)

    def _is_a_repeat(self, success: Attempt, candidate: Candidate) -> bool:
        """Whether only its follow-ups are needed, and those are offered already."""
        offered = [_kinds(remedy.changes) for remedy in self.result.found]
        return success.parts[0].candidate is not candidate and _kinds(success.changes) in offered

    def _starts_sooner(self, trial: Trial) -> bool:
        """A placeholder's gang can gather sooner, while the placeholder itself starts no sooner."""
        anyway = self.result.starts_anyway_at
        return trial.starts_at is not None and (anyway is None or trial.starts_at < anyway)

    def _weigh(self, offer: _Offer, budget: Budget) -> Pausable[None]:
        """Runs on for a turn with and without the change, to see which apps it harms."""
        remedy, trial, now = offer.remedy, offer.trial, self._question.now
        waited_until = min(now, self.result.starts_anyway_at or now)
        until = self._within_the_run(max(waited_until, remedy.starts_at) + _PATIENCE)
        yield from trial.run_until(until, budget.turn())
        yield from offer.baseline.run_until(min(until, trial.known_until), budget.turn())
        ended = [change.app for change in remedy.changes if isinstance(change, EndApp)]
        cost = cost_of(trial, offer.baseline, until, ended)
        offer.remedy = evolve(remedy, cost=cost, finish=(yield from self._finish_in(trial, budget.turn())))

    def _finish_in(self, trial: Trial, budget: Budget) -> Pausable[Finish | None]:
        app = self._question.finishing
        if app is None:
            return None
        at = yield from trial.run_until_finished(app, self._within_the_run(self._question.now + _LOOK_AHEAD), budget)
        return None if at is None else Finish(app, at, trial.simulation.workload.jobs[app].due_at(self._scenario.start))

    def _quirks_to_try(self) -> list[Quirk]:
        question = self._question
        if not isinstance(question.target, PodTarget) or (question.moment is None and not question.was_preempted):
            return []
        return [quirk for quirk in RELEASE_QUIRKS if self._scenario.rules.has(quirk)]

    def _later_fixes(self, quirks: list[Quirk]) -> Pausable[tuple[LaterFix, ...]]:
        """Repeats the run with each quirk turned off, to see if a pod then starts in time, or is not preempted."""
        target, was_preempted, rules = self._question.target, self._question.was_preempted, self._scenario.rules
        fixes = []
        for quirk in quirks:
            if self._budget.forbids_more():
                break
            try:
                trial = Trial(Simulation(self._scenario.with_rules(rules.switched(quirk))), target)
            except InputError:  # Without the quirk, YuniKorn refuses the config.
                continue
            yield
            if was_preempted:
                assert isinstance(target, PodTarget)
                helps = (yield from trial.run_until(self._deadline, self._budget)) and target.name not in trial.victims
            else:
                helps = yield from trial.run_until_success(self._deadline, self._budget)
            if helps and trial.starts_at is not None:
                fixes.append(LaterFix(quirk, starts_at=trial.starts_at, spared=was_preempted))
            trial.close()
        return tuple(fixes)


class RemedySearch(_Search):
    """A search for one pod, where the time machine stands. `budget` is in seconds of processor time."""

    def __init__(
        self, time_machine: TimeMachine, pod: str, at: int | None = None, budget: float = DEFAULT_BUDGET
    ) -> None:
        now = time_asked_about(time_machine.simulation, at)
        super().__init__(time_machine, _question_about_pod(time_machine, pod, now), budget)


def _shortlist(remedies: Iterable[Remedy], now: int) -> tuple[Remedy, ...]:
    """The best few: ordinary ones, then those that come too late now, drastic ones, and those that end an app."""
    kept: list[Remedy] = []
    for remedy in remedies:
        if not any(_makes_pointless(other, remedy) for other in kept):
            kept = [other for other in kept if not _makes_pointless(remedy, other)]
            kept.append(remedy)
    kept.sort(key=lambda remedy: (_ends_an_app(remedy), _is_drastic(remedy), remedy.at < now))
    return tuple(kept[:_MOST_REMEDIES])


def _is_good_enough(remedies: tuple[Remedy, ...]) -> bool:
    return len(remedies) == _MOST_REMEDIES and not any(map(_is_drastic, remedies))


def _makes_pointless(remedy: Remedy, other: Remedy) -> bool:
    """Whether `other` is the same, or makes the same kinds of change and more without gaining anything."""
    if len(other.changes) <= len(remedy.changes):
        return other.changes == remedy.changes
    gains = other.starts_at < remedy.starts_at or 2 * other.pods_ahead < remedy.pods_ahead
    return _kinds(remedy.changes) <= _kinds(other.changes) and not gains


def _kinds(changes: Iterable[Change]) -> set[type[Change]]:
    return {type(change) for change in changes}


def _ends_an_app(remedy: Remedy) -> bool:
    return any(change.ends_an_app for change in remedy.changes)


def _is_drastic(remedy: Remedy) -> bool:
    return any(change.is_drastic for change in remedy.changes)
