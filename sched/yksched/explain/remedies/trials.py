"""A trial is a copy of the run that goes on by itself, while we note what happens to its pods.

The search for remedies runs one trial for each change, and compares it with a trial that has no change.
A method that returns `Work` is a generator. It yields after each step, so that the search can pause there.
It also stops early when its `budget` of processor time is used up.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from yksched.cluster.jobs import Job
from yksched.decisions import Decision, Op
from yksched.engine.history import Goal
from yksched.engine.simulation import Simulation
from yksched.errors import InputError
from yksched.explain.names import find_pod
from yksched.explain.remedies.budget import Budget, Work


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
