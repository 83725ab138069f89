"""A trial is a copy of the run that goes on by itself, with or without a change, within a budget of processor time."""

from collections import defaultdict
from collections.abc import Callable, Collection, Generator, Iterable, Sequence
from functools import cached_property
from itertools import islice
from time import perf_counter
from typing import TypeVar

from attrs import define, evolve, frozen

from yksched.cluster.jobs import Group, Job
from yksched.decisions import Decision, Op
from yksched.engine.checkpoints import Checkpoint
from yksched.engine.simulation import Simulation
from yksched.engine.time_machine import Goal, TimeMachine
from yksched.errors import InputError
from yksched.explain.remedies.model import Cost, Loss
from yksched.explain.remedies.targets import Target
from yksched.scenario.events import Event
from yksched.scheduler.state.asks import Ask

_Result = TypeVar("_Result")
# Work that yields wherever the search may pause, and returns its result at the end.
Pausable = Generator[None, None, _Result]

_SHARE_FOR_A_TURN = 0.1
_SECONDS_BETWEEN_PAUSES = 0.001  # A pause costs as much as a step.
_ALLOCATE, _PREEMPT, _REJECT = Op.ALLOCATE, Op.PREEMPT, Op.REJECT  # Looking up a member of an enum is slow.


@define
class Meter:
    spent: float = 0.0  # Seconds of processor time.
    ran_out: bool = False  # Some work was left undone for lack of time.
    put_off: bool = False  # Some work waits for another turn.


@frozen
class Budget:
    """The processor time for one part of a search. All parts share one meter."""

    meter: Meter
    whole: float
    ends_at: float
    is_a_turn: bool = False  # The work can go on in a later turn.

    def share(self, of_the_whole: float) -> "Budget":
        """A smaller budget that begins now, so that one slow part cannot use up all the time."""
        return Budget(self.meter, self.whole, min(self.ends_at, self.meter.spent + of_the_whole * self.whole))

    def turn(self) -> "Budget":
        return evolve(self.share(_SHARE_FOR_A_TURN), is_a_turn=True)

    def forbids_more(self) -> bool:
        """A refusal is noted in the meter, so ask only if work remains."""
        if self.meter.spent < self.ends_at:
            return False
        if self.is_a_turn:
            self.meter.put_off = True
        else:
            self.meter.ran_out = True
        return True


class Trial:
    """Runs a copy and watches the target in it. Only what happens after the copy was made is noted."""

    def __init__(self, simulation: Simulation, target: Target) -> None:
        self.simulation = simulation
        self.known_until = simulation.now - 1  # Every step up to and including this time has been taken.
        self._target = target
        self.is_broken = False  # The scenario cannot go on, as when it puts a pod on a node that does not exist.

        self.starts_at: int | None = None
        self.started_before: list[str] = []  # Other pods that started ahead of the target.
        self.victims: set[str] = set()

        self.starts: defaultdict[tuple[str, str], list[int]] = defaultdict(list)  # By app and group.
        self.preemptions: defaultdict[str, list[int]] = defaultdict(list)  # By app.
        self.failures: dict[str, int] = {}  # When each app failed or was rejected.

    @property
    def _job(self) -> Job:
        """It is not stored, because a run replaces a job with a copy when it first changes it."""
        return self.simulation.workload.jobs[self._target.app]

    @property
    def succeeded_at(self) -> int | None:
        return None if self.starts_at is None else self._target.succeeded_at(self._job, self.starts_at)

    @property
    def is_hopeless(self) -> bool:
        """Whether the app has stopped, or nothing more can happen. A run that was cut off might have gone on."""
        simulation = self.simulation
        was_cut_off = simulation.endless or simulation.scenario.until is not None
        return self._job.stopped or (simulation.finished and not was_cut_off)

    def run_until_success(self, time: int, budget: Budget) -> Pausable[bool]:
        yield from self._run(time, budget, stop=lambda: self.succeeded_at is not None or self._job.stopped)
        return self.succeeded_at is not None and self.succeeded_at <= time

    def run_until(self, time: int, budget: Budget) -> Pausable[bool]:
        """Returns False if it had to stop before that time."""
        yield from self._run(time, budget, stop=lambda: False)
        return self.known_until >= time

    def run_until_finished(self, app: str, time: int, budget: Budget) -> Pausable[int | None]:
        """Returns when the app has finished, or None if it has not by this time."""
        jobs = self.simulation.workload.jobs
        yield from self._run(time, budget, stop=lambda: jobs[app].finished_at is not None or jobs[app].is_given_up)
        return jobs[app].finished_at

    def close(self) -> None:
        self.simulation.close()

    def _run(self, time: int, budget: Budget, stop: Callable[[], bool]) -> Pausable[None]:
        goal, pause_at = Goal("now", time), 0.0
        while cycles := goal.cycles_to_go(self.simulation):
            if self.is_broken or stop() or budget.forbids_more():
                self.known_until = max(self.known_until, self.simulation.now - 1)
                return
            self._step(cycles)
            if perf_counter() >= pause_at:
                yield
                pause_at = perf_counter() + _SECONDS_BETWEEN_PAUSES
        self.known_until = max(self.known_until, time)

    def _step(self, most_cycles: int) -> None:
        try:
            decisions = self.simulation.step(None, most_cycles)
        except InputError:
            self.is_broken = True
            return
        for decision in decisions:
            if decision.op is _ALLOCATE:  # A swap ends with this decision too.
                self._note_start(self.simulation.workload.pods[decision.subject], self.simulation.now)
            else:
                self._note_harm(decision, self._app_of)

    def _app_of(self, pod: str) -> str:
        return self.simulation.workload.pods[pod].app.id

    def _note_harm(self, decision: Decision, app_of: Callable[[str], str]) -> None:
        if decision.op is _PREEMPT:
            self.preemptions[app_of(decision.subject)].append(decision.t or 0)
            self.victims.add(decision.subject)
        elif decision.op is _REJECT or decision.state == "Failing":
            self.failures[decision.subject] = decision.t or 0

    def _note_start(self, ask: Ask, now: int) -> None:
        job, target = self.simulation.workload.jobs[ask.app.id], self._target
        if self.starts_at is None:
            is_of_its_app = job.id == target.app
            if is_of_its_app and target.starts_with(ask, job, now):
                self.starts_at = now
            elif not (is_of_its_app and target.is_own(job)):
                self.started_before.append(ask.name)
        group = job.groups[ask.template.group]
        if _does_new_work(group, group.started):
            self.starts[job.id, ask.template.group].append(now)


def _does_new_work(group: Group, number: int) -> bool:
    """Of the group's pod that is so many to start. A placeholder does no work, and a lost pod's replacement no new."""
    return not group.spec.placeholder and (group.spec.spark is not None or number <= group.size)


class Baseline(Trial):
    """A trial with no change. Where the run has been, it jumps to a checkpoint and reads the decisions in between."""

    def __init__(self, simulation: Simulation, target: Target, past: "_Past") -> None:
        super().__init__(simulation, target)
        self._past = past

    def run_until_success(self, time: int, budget: Budget) -> Pausable[bool]:
        """Only a step shows that the target starts, so the jump ends before its app has had enough starts for that."""
        past, app = self._past, self._target.app
        later = range(self.simulation.decision_count, len(past.starts))
        times = (past.decisions[i].t or 0 for i in later if (start := past.starts[i]) and start.app == app)
        earliest = next(islice(times, self._target.starts_needed(self._job) - 1, None), time)
        if self.starts_at is None:
            self._jump_towards(min(time, earliest))
        return super().run_until_success(time, budget)

    def run_until(self, time: int, budget: Budget) -> Pausable[bool]:
        """`starts_at` can be wrong after this."""
        self._jump_towards(time)
        return super().run_until(time, budget)

    def _jump_towards(self, time: int) -> None:
        checkpoint, first = self._past.checkpoint_before(time), self.simulation.decision_count
        if checkpoint.tick <= self.simulation.tick:
            return
        self.close()
        self.simulation = checkpoint.restore()
        starts: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
        for index in range(first, checkpoint.decision_count):
            decision, start = self._past.decisions[index], self._past.starts[index]
            if start:
                starts[start.app, start.group].append(decision.t or 0)
            else:
                self._note_harm(decision, self._past.app_of)
        for (app, name), times in starts.items():
            group = self.simulation.workload.jobs[app].groups[name]
            numbered = enumerate(times, group.started - len(times) + 1)
            self.starts[app, name] += [time for number, time in numbered if _does_new_work(group, number)]


class _Past:
    """What a time machine knows of its run, up to where it stands now."""

    def __init__(self, time_machine: TimeMachine) -> None:
        self.end, count = time_machine.simulation.now, time_machine.simulation.decision_count
        self.decisions, self.starts = time_machine.decisions[:count], time_machine.starts[:count]
        self._checkpoints = list(time_machine.checkpoints)

    def app_of(self, pod: str) -> str:
        """Of a pod that has started."""
        return self._app_by_pod[pod]

    @cached_property
    def _app_by_pod(self) -> dict[str, str]:
        return {each.subject: start.app for each, start in zip(self.decisions, self.starts, strict=True) if start}

    def checkpoint_before(self, time: int) -> Checkpoint:
        """The latest that is earlier than both `time` and the end, or else the first."""
        earlier = [each for each in self._checkpoints if each.now < min(time, self.end)]
        return earlier[-1] if earlier else self._checkpoints[0]


@frozen
class StartingPoint:
    """A copy of the run from just before `at`. An event added for that time acts as if it had always been there."""

    at: int
    target: Target
    checkpoint: Checkpoint
    baseline: Baseline

    def trial_with(self, events: Sequence[Event]) -> Trial:
        simulation = self.checkpoint.restore()
        simulation.add_events(events)
        simulation.expect_no_more_events()
        return Trial(simulation, self.target)


class StartingPoints:
    """Makes and caches the starting points of one run, from its checkpoints."""

    def __init__(self, time_machine: TimeMachine, target: Target) -> None:
        self._past = _Past(time_machine)
        self._target = target
        self._made: dict[int, StartingPoint] = {}

    def at(self, time: int, budget: Budget) -> Pausable[StartingPoint | None]:
        """None if the budget ends before the copy has run that far."""
        if time in self._made:
            return self._made[time]
        just_before = min(time, self._past.end) - 1  # A copy that has ended could take no further steps.
        replay = Trial(self._past.checkpoint_before(time).restore(), self._target)
        yield
        if not (yield from replay.run_until(just_before, budget)):
            return None
        baseline = Baseline(replay.simulation, self._target, self._past)
        self._made[time] = StartingPoint(time, self._target, Checkpoint.of(replay.simulation), baseline)
        yield
        return self._made[time]


def cost_of(trial: Trial, baseline: Trial, until: int, ended: Collection[str]) -> Cost:
    """Compares two trials from the same starting point, up to `until` or as far as both have run.

    To end the `ended` apps is the remedy itself, and so no cost.
    """
    until = min(until, trial.known_until, baseline.known_until)
    delays, not_started = _late_starts(trial, baseline, until)
    late_ends = _late_ends(trial, baseline, until)
    for app in late_ends:
        delays[app], not_started[app] = [], 0
    failed = [app for app, job in trial.simulation.workload.jobs.items() if job.failure]
    losses = []
    for app in sorted({*delays, *not_started, *trial.preemptions, *trial.failures, *failed}.difference(ended)):
        unchanged = baseline.simulation.workload.jobs[app]
        loss = Loss(
            app=app,
            queue=unchanged.admission.queue if unchanged.admission else "",
            fails=_has_failed(app, trial, until) and not _has_failed(app, baseline, until),
            preempted=max(
                0, len(_up_to(until, trial.preemptions[app])) - len(_up_to(until, baseline.preemptions[app]))
            ),
            not_started=not_started[app],
            delayed=len(delays[app]),
            longest_delay=max(delays[app], default=0),
            finishes_later=late_ends.get(app, 0),
            unfinished=app in late_ends and _end_of(trial.simulation.workload.jobs[app], until) == until,
        )
        if any(_severity(loss)):
            losses.append(loss)
    return Cost(until, tuple(sorted(losses, key=_severity, reverse=True)))


def _late_starts(trial: Trial, baseline: Trial, until: int) -> tuple[dict[str, list[int]], dict[str, int]]:
    """By app, the delay of each pod that starts later, and the number of pods that no longer start.

    The pods of a group are identical, so the first to start in one run is compared with the first in the other.
    """
    delays: dict[str, list[int]] = defaultdict(list)
    not_started: dict[str, int] = defaultdict(int)
    for (app, group), times in baseline.starts.items():
        before, after = _up_to(until, times), _up_to(until, trial.starts[app, group])
        delays[app] += [new - old for old, new in zip(before, after, strict=False) if new > old]
        not_started[app] += max(0, len(before) - len(after))
    return delays, not_started


def _late_ends(trial: Trial, baseline: Trial, until: int) -> dict[str, int]:
    """How much later, at least, each Spark job ends that has ended in either run.

    Such a job asks for pods by how far it has got, so the starts of its pods say less than its end does.
    """
    later = {}
    for app, job in trial.simulation.workload.jobs.items():
        unchanged = baseline.simulation.workload.jobs[app]
        if job.spark or unchanged.spark:
            before, after = _end_of(unchanged, until), _end_of(job, until)
            if min(before, after) < until:
                later[app] = max(0, after - before)
    return later


def _end_of(job: Job, until: int) -> int:
    return until if job.finished_at is None else min(until, job.finished_at)


def _up_to(until: int, times: Iterable[int]) -> list[int]:
    return [time for time in times if time <= until]


def _has_failed(app: str, trial: Trial, until: int) -> bool:
    failure = trial.simulation.workload.jobs[app].failure
    if failure is not None and failure.at <= until:
        return True
    return app in trial.failures and trial.failures[app] <= until


def _severity(loss: Loss) -> tuple[int, ...]:
    return loss.fails, loss.preempted, loss.not_started, max(loss.longest_delay, loss.finishes_later)
