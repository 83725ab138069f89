"""The cost of a remedy: the apps that do worse with it than without it."""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Sequence
from typing import NamedTuple, TypeVar

from attrs import define, frozen

from yksched.cluster.jobs import Job
from yksched.decisions import Decision, Op
from yksched.engine.simulation import Simulation
from yksched.engine.time_machine import Checkpoint, Goal
from yksched.errors import InputError
from yksched.explain.pods import find_pod
from yksched.explain.remedies.model import Cost, Loss
from yksched.scenario.model import Event

# WAS explain.remedies.budget
# How long a search may take. Work is written as generators, so that it can pause after every step of a run.
#
# The search here is the search for remedies, which tries changes on copies of a run.

Result = TypeVar("Result")
# Work that yields wherever it can pause, and returns its result at the end. Call it with `yield from`.
Work = Generator[None, None, Result]


@define
class Meter:
    """The seconds of processor time that a search has used. `RemedySearch.advance` updates it."""

    spent: float = 0.0
    ran_out: bool = False  # Some part of the work was left undone for lack of time.


@frozen
class Budget:
    """The processor time that one part of a search may use. All budgets of a search share one meter."""

    meter: Meter
    whole: float  # The seconds that the whole search may use.
    ends_at: float  # This part must stop when `meter.spent` reaches this value.

    def share(self, of_the_whole: float) -> "Budget":
        """A budget for a smaller part, which keeps one slow part from using up all the time.

        It begins now, and lasts for the fraction `of_the_whole` of `whole`. It never ends later than this budget.
        """
        return Budget(self.meter, self.whole, min(self.ends_at, self.meter.spent + of_the_whole * self.whole))

    def forbids_more(self) -> bool:
        """Whether the budget is used up. If so, it also sets `meter.ran_out`, so call it only if work remains."""
        if self.meter.spent < self.ends_at:
            return False
        self.meter.ran_out = True
        return True


# WAS explain.remedies.fates
# What has become of a pod so far.
#
# A search for remedies reads this from the decisions first, to know whether the pod still waits or was a victim.


@define
class Fate:
    """When the pod started, when it was preempted, and when its gang timed out and failed. None means not so far."""

    started_at: int | None = None
    preempted_at: int | None = None
    gang_failed_at: int | None = None


def fate_of(pod: str, app: str, decisions: Iterable[Decision]) -> Fate:
    fate = Fate()
    for decision in decisions:
        if decision.pod == pod and decision.op is Op.ALLOCATE:
            fate.started_at = decision.t
        elif decision.pod == pod and decision.op is Op.PREEMPT:
            fate.preempted_at = decision.t
        elif decision.app == app and decision.state == "Failing":
            fate.gang_failed_at = decision.t
    return fate


# WAS explain.remedies.trials
# A trial is a copy of the run that goes on by itself, while we note what happens to its pods.
#
# The search for remedies runs one trial for each change, and compares it with a trial that has no change.
# A method that returns `Work` is a generator. It yields after each step, so that the search can pause there.
# It also stops early when its `budget` of processor time is used up.


class GroupOfApp(NamedTuple):
    app: str
    group: str


class Trial:
    """Runs a copy, and watches one pod in it. Only what happens after the copy was made is noted."""

    def __init__(self, simulation: Simulation, pod: str) -> None:
        self.simulation = simulation
        self.known_until = simulation.now - 1  # The copy has taken every step up to and including this time.
        self.broken = False  # The scenario cannot go on, as when it puts a pod on a node that does not exist.

        self._pod = pod
        found = find_pod(simulation.workload, pod)
        self._app = found.job.id
        self._is_placeholder = found.group.placeholder
        self.starts_at: int | None = None  # When the watched pod started.
        self.preempted_at: int | None = None  # When the watched pod was preempted.
        self.started_before: list[str] = []  # Pods that have started before it, apart from those of its own gang.

        # What happens to all apps. costs.py compares these between two trials.
        self.starts: defaultdict[GroupOfApp, list[int]] = defaultdict(list)  # The times at which pods started.
        self.preemptions: defaultdict[str, list[int]] = defaultdict(list)  # By app, the time of each victim.
        self.failures: dict[str, int] = {}  # By app, when it failed or was rejected.

    @property
    def _job(self) -> Job:
        """The watched pod's job. It is not stored, because a run replaces a job by a copy when it first changes it."""
        return self.simulation.workload.jobs[self._app]

    @property
    def succeeded_at(self) -> int | None:
        """When the pod started, or None. A placeholder is useless alone, so for one it is when its gang gathered."""
        if self.starts_at is None or not self._is_placeholder:
            return self.starts_at
        if self._job.resuming:  # A soft gang that timed out goes on without having gathered.
            return None
        return self._job.gathered_at

    @property
    def is_hopeless(self) -> bool:
        """Whether further steps are useless: the app was killed, failed or was rejected, or nothing more can happen."""
        simulation = self.simulation
        # A run that was cut off, at its `until` or because it would never end, might still have started the pod.
        was_cut_off = simulation.endless or simulation.scenario.until is not None
        return self._job.stopped or (simulation.finished and not was_cut_off)

    def run_until_success(self, time: int, budget: Budget) -> Work[bool]:
        """Runs until the pod has started, but no further than `time`. Returns whether it started by then."""
        yield from self._run(time, budget, stop=lambda: self.succeeded_at is not None or self._job.stopped)
        return self.succeeded_at is not None and self.succeeded_at <= time

    def run_until(self, time: int, budget: Budget) -> Work[bool]:
        """Takes every step up to and including `time`. Returns False if it had to stop before that."""
        yield from self._run(time, budget, stop=lambda: False)
        return self.known_until >= time

    def _run(self, time: int, budget: Budget, stop: Callable[[], bool]) -> Work[None]:
        goal = Goal("now", time)
        # `cycles` is 0 at the goal, or at the run's end. Otherwise it limits how far one step may jump over idle time.
        while cycles := goal.cycles_to_go(self.simulation):
            if self.broken or stop() or budget.forbids_more():
                self.known_until = max(self.known_until, self.simulation.now - 1)
                return
            self._step(cycles)
            yield
        self.known_until = max(self.known_until, time)

    def _step(self, most_cycles: int) -> None:
        try:
            decisions = self.simulation.step(None, most_cycles)  # None means that no log of cycles is kept.
        except InputError:
            self.broken = True
            return
        for decision in decisions:
            self._note(decision)

    def _note(self, decision: Decision) -> None:
        now = self.simulation.now
        if decision.op is Op.ALLOCATE:  # A swap ends with this decision too.
            self._note_start(decision.subject)
        elif decision.op is Op.PREEMPT:
            victim = self.simulation.workload.pods[decision.subject]
            self.preemptions[victim.app.id].append(now)
            if victim.name == self._pod:
                self.preempted_at = now
        elif decision.op is Op.REJECT or decision.state == "Failing":
            self.failures[decision.subject] = now

    def _note_start(self, pod: str) -> None:
        """Notes that a pod has started. Any pod of the run comes here, not only the watched one.

        `starts` leaves out placeholders, which do no work, and pods that replace lost ones, which do no new work.
        """
        workload, now = self.simulation.workload, self.simulation.now
        if pod == self._pod:
            self.starts_at = now
        ask = workload.pods[pod]
        job = workload.jobs[ask.app.id]
        is_of_own_gang = job is self._job and job.spec.gang is not None
        if self.starts_at is None and not is_of_own_gang:
            self.started_before.append(pod)
        group = job.groups[ask.template.group]
        replaces_a_lost_pod = group.started > group.spec.count
        if not group.spec.placeholder and not replaces_a_lost_pod:
            self.starts[GroupOfApp(ask.app.id, ask.template.group)].append(now)


# WAS explain.remedies.forks
# A fork is a moment at which changes are made. Every trial of those changes begins as a copy of the run there.
#
# `Work` is a generator that yields wherever the search may pause. A budget limits its processor time.
# A `Trial` runs a copy and watches one pod in it. Its `run_until` returns False if it had to stop before that time.


@frozen
class Fork:
    """A copy of the run from just before the time `at`, when the changes are made.

    Because the copy is earlier, an event that is added for `at` acts as if the scenario had always had it.
    """

    at: int
    pod: str  # The name of the waiting pod, which each trial watches.
    checkpoint: Checkpoint
    unchanged: Trial  # How the run goes on from here without any change.

    def trial_with(self, events: Sequence[Event]) -> Trial:
        """A new trial that begins here, with these events added to the scenario."""
        simulation = self.checkpoint.restore()
        simulation.add_events(events)
        return Trial(simulation, self.pod)


class Forks:
    """Makes the forks of one run, and keeps each for the next use.

    `checkpoints` are those of the run's history, the earliest first. `reaches` is a time that the run has reached.
    """

    def __init__(self, checkpoints: Sequence[Checkpoint], reaches: int, pod: str) -> None:
        self._checkpoints = list(checkpoints)
        self._reaches = reaches
        self._pod = pod
        self._made: dict[int, Fork] = {}  # By time.

    def at(self, time: int, budget: Budget) -> Work[Fork | None]:
        """The fork for changes at this time. None if the budget ends before the copy has run that far."""
        if time in self._made:
            return self._made[time]
        just_before = min(time, self._reaches) - 1  # A copy that has ended could take no further steps.
        # Begin at the last checkpoint before that time, or else at the very first.
        earlier = [each for each in self._checkpoints if each.now <= just_before] or self._checkpoints[:1]
        replay = Trial(earlier[-1].restore(), self._pod)
        yield
        if not (yield from replay.run_until(just_before, budget)):
            return None
        checkpoint = Checkpoint.of(replay.simulation)
        self._made[time] = Fork(time, self._pod, checkpoint, unchanged=Trial(replay.simulation, self._pod))
        yield
        return self._made[time]


# WAS explain.remedies.costs
# The cost of a remedy: the apps that do worse with it than without it.
#
# `changed` is the trial with the remedy, and `unchanged` is the same run without it.
# A trial notes times: `starts` has them for each group of pods, and `preemptions` and `failures` for each app.
# Its `known_until` is the simulated time up to which it has run.


def cost_of(changed: Trial, unchanged: Trial, until: int) -> Cost:
    """Compares two trials that began at the same moment, up to `until` or as far as both have run."""
    until = min(until, changed.known_until, unchanged.known_until)
    jobs = changed.simulation.workload.jobs
    delays, not_started = _late_starts(changed, unchanged, until)
    losses = []
    for app in sorted({*delays, *not_started, *changed.preemptions, *changed.failures}):
        job = jobs[app]
        if job.killed and not unchanged.simulation.workload.jobs[app].killed:
            continue  # The remedy is to end this app, so that is not listed as a loss.
        more_preempted = _count(changed.preemptions[app], until) - _count(unchanged.preemptions[app], until)
        loss = Loss(
            app=app,
            queue=_queue_of(app, unchanged),
            fails=_has_failed(app, changed, until) and not _has_failed(app, unchanged, until),
            preempted=max(0, more_preempted),
            not_started=not_started[app],
            delayed=len(delays[app]),
            longest_delay=max(delays[app], default=0),
        )
        if any(_severity(loss)):
            losses.append(loss)
    return Cost(until, tuple(sorted(losses, key=_severity, reverse=True)))


def _late_starts(changed: Trial, unchanged: Trial, until: int) -> tuple[dict[str, list[int]], dict[str, int]]:
    """By app: the delay of each pod that starts later, and the number of pods that no longer start.

    The pods of a group are alike. So the first to start in one run is compared with the first in the other, and so on.
    """
    delays: dict[str, list[int]] = defaultdict(list)
    not_started: dict[str, int] = defaultdict(int)
    for group, times in unchanged.starts.items():
        before = [time for time in times if time <= until]
        after = [time for time in changed.starts[group] if time <= until]
        delays[group.app] += [new - old for old, new in zip(before, after, strict=False) if new > old]
        not_started[group.app] += max(0, len(before) - len(after))
    return delays, not_started


def _count(times: Iterable[int], until: int) -> int:
    return sum(time <= until for time in times)


def _has_failed(app: str, trial: Trial, until: int) -> bool:
    return app in trial.failures and trial.failures[app] <= until


def _queue_of(app: str, trial: Trial) -> str:
    admission = trial.simulation.workload.jobs[app].admission
    if admission is None:
        return ""
    return admission.queue


def _severity(loss: Loss) -> tuple[int, ...]:
    """A key to sort by, with the worst kind of loss first. It is all zeros if the app loses nothing."""
    return (loss.fails, loss.preempted, loss.not_started, loss.longest_delay)
