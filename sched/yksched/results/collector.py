"""Collects the results of a run. It is told each decision in turn, and can give the figures at any moment."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from yksched.cluster.waits import Backlog, BacklogOf, PodStart, backlogs, pod_start
from yksched.decisions import Decision, Op, Why
from yksched.engine.cycle_log import CycleLog
from yksched.engine.simulation import Simulation
from yksched.results.fleet import SCALING_OPS, Fleet
from yksched.results.meters import NodeMeter, UsageMeter, WorkMeter
from yksched.results.model import (
    AppResult,
    Certainty,
    ClusterResult,
    Ending,
    LostWork,
    Outcome,
    QueueResult,
    Result,
    Wait,
    WaitList,
)
from yksched.units import HOUR, MILLICORES_PER_CORE

# Looking up a member of an enum is slow, and these are needed for every pod.
_ALLOCATE, _RELEASE, _STATE = Op.ALLOCATE, Op.RELEASE, Op.STATE
_WORK_IS_LOST = (Why.PREEMPTED, Why.NODE_REMOVED, Why.OWNER_DELETED)

Listener = Callable[[Simulation, list[Decision]], None]  # It is called after every step, with that step's decisions.


def is_gpu(resource: str) -> bool:
    """True for `gpu`, `nvidia.com/gpu`, `amd.com/gpu` and the like."""
    return resource.rpartition("/")[2] == "gpu"


class Collector:
    def __init__(self) -> None:
        self.apps: dict[str, _AppTally] = {}  # By app id.
        self._queues: dict[str, _QueueTally] = {}  # By the path of the leaf.
        self._nodes = NodeMeter()
        self.work = WorkMeter()
        self._scaling: list[Decision] = []  # The autoscaler's decisions, from which the cost of nodes is worked out.
        self.decisions = 0
        self.last_decision_at = 0
        self.waits_are_bounds = False  # While this is set, the wait of a pod that starts is only a lower bound.
        self._running_pods: dict[str | None, PodStart] = {}  # By name.

    def record(
        self, simulation: Simulation, log: CycleLog | None = None, listeners: Sequence[Listener] = ()
    ) -> Iterator[Decision]:
        """Run the simulation to its end. Each decision is noted, and then yielded. `log` gets figures on each cycle."""
        while not simulation.finished:
            decisions = simulation.step(log)
            self.note_step(simulation, decisions)
            for listener in listeners:
                listener(simulation, decisions)
            yield from decisions

    def step(self, simulation: Simulation, log: CycleLog | None = None) -> list[Decision]:
        """Take one step of the simulation, and note its decisions."""
        decisions = simulation.step(log)
        self.note_step(simulation, decisions)
        return decisions

    def note_step(self, simulation: Simulation, decisions: list[Decision]) -> None:
        """Count the step that the simulation has just taken."""
        if simulation.last_tried != self.work.tried:
            self.work.change_to(simulation.last_tried)
        self.work.cycles = simulation.cycle
        workload = simulation.workload
        for decision in decisions:
            if decision.op is _ALLOCATE:  # As `note` would, without its tests, since every pod comes here.
                self.decisions += 1
                self.last_decision_at = now = workload.scheduler.now
                self._note_start(decision, pod_start(workload, decision.pod or "", now), now)
            else:
                self.note(decision)

    def note(self, decision: Decision, start: PodStart | None = None) -> None:
        """Count one decision. `start` describes the pod of an `allocate`."""
        self.decisions += 1
        now = decision.t
        if now is None:  # Only the last decision, `end`, has no time.
            return
        self.last_decision_at = now
        op = decision.op
        if start is not None:
            self._note_start(decision, start, now)
        elif op is _RELEASE:
            self._note_release(decision, now)
        elif op is _STATE:
            if decision.state == "Failing" and decision.subject in self.apps:
                self.apps[decision.subject].failed = True
        elif op is Op.PREEMPT:
            if decision.pod in self._running_pods:
                self.apps[self._running_pods[decision.pod].app].preempted += 1
        elif op is Op.ACCEPT or op is Op.REJECT:
            self._note_submission(decision, now)
        elif op in SCALING_OPS:
            self._scaling.append(decision)

    def result(
        self, simulation: Simulation, horizon: int | None = None, now_and_then: Callable[[], None] = lambda: None
    ) -> Result:
        """The figures of a simulation whose decisions have all been noted.

        A `horizon` after the end of the run lets waits and usage go on until then.
        For a large run this is slow. `now_and_then` is called often, and can cancel it by raising an exception.
        """
        ending = ending_of(simulation)
        if horizon is None:
            horizon = self._own_horizon(simulation, ending)
        jobs = simulation.workload.jobs.values()
        result = self.result_with(backlogs(simulation.workload, horizon), ending, horizon, now_and_then)
        fleet = Fleet(simulation.scenario, self._scaling, self._nodes.busy_ms(horizon), horizon)
        return result._replace(
            nodes=fleet.total(),
            pools=fleet.by_group(),
            release=simulation.scenario.rules.release,
            crashes=tuple(simulation.crashes),
            cycles=simulation.cycle,
            work=self.work.work() if self.work.cycles == simulation.cycle else None,
            running=simulation.workload.running,
            pending=simulation.pending,
            not_submitted=sum(job.admission is None and not job.killed for job in jobs),
        )

    def result_with(
        self, backlog_of: BacklogOf, ending: Ending, horizon: int, now_and_then: Callable[[], None] = lambda: None
    ) -> Result:
        """The figures of the apps and the queues. Those that need a simulation, such as the cost, are left unset."""
        apps: dict[str, AppResult] = {}
        apps_in: dict[str | None, list[AppResult]] = defaultdict(list)
        waits_in: dict[str | None, WaitList] = defaultdict(WaitList)
        for app_id, tally in self.apps.items():
            backlog = backlog_of(app_id)
            waits = tally.wait_list(backlog, ending)
            apps[app_id] = tally.result(backlog, waits, ending, horizon)
            apps_in[tally.queue].append(apps[app_id])
            waits_in[tally.queue].extend(waits)
            now_and_then()

        queues: dict[str, QueueResult] = {}
        for path in sorted(self._queues):
            queues[path] = self._queues[path].result(apps_in[path], waits_in[path], horizon)
            now_and_then()

        return Result(
            horizon_ms=horizon,
            ending=ending,
            apps=apps,
            queues=queues,
            cluster=ClusterResult(mean_nodes_in_use=self._nodes.mean(horizon), peak_nodes_in_use=self._nodes.peak),
            decisions=self.decisions,
        )

    def waits_by_queue(self, simulation: Simulation) -> dict[str | None, list[int]]:
        """Every pod's wait so far, whether it has started or not."""
        backlog_of = backlogs(simulation.workload, simulation.now)
        waits_in: dict[str | None, list[int]] = defaultdict(list)
        for app_id, tally in self.apps.items():
            backlog = backlog_of(app_id)
            waits = tally.wait_list(backlog, Ending.UNFINISHED)
            waits_in[tally.queue] += waits.started + waits.unfinished + waits.never
        return waits_in

    def _own_horizon(self, simulation: Simulation, ending: Ending) -> int:
        """For a run that ended by itself, this is its last decision. The idle time after that does not count."""
        if ending is Ending.UNFINISHED:
            return simulation.now
        if ending is Ending.UNTIL and simulation.scenario.until is not None:
            return simulation.scenario.until
        return self.last_decision_at

    def _note_submission(self, decision: Decision, now: int) -> None:
        """A completed app that gets another pod is submitted again. It stays one app here."""
        if decision.subject not in self.apps:
            self.apps[decision.subject] = _AppTally(submitted_at=now)
        app = self.apps[decision.subject]
        app.rejected = decision.op is Op.REJECT
        if decision.queue:
            app.queue = decision.queue
            if decision.queue not in self._queues:
                self._queues[decision.queue] = _QueueTally()

    def _note_start(self, decision: Decision, pod: PodStart, now: int) -> None:
        self._running_pods[decision.pod] = pod
        self._queues[pod.queue].usage.take(pod.request, now)
        if not pod.is_daemon:
            self._nodes.add_pod(decision.node or "", now)
        if pod.is_placeholder:
            return
        app = self.apps[pod.app]
        app.started += 1
        if app.first_start is None:
            app.first_start = now
        if pod.wait is not None:
            waits = app.lower_bounds if self.waits_are_bounds else app.waits
            waits.append(pod.wait)

    def _note_release(self, decision: Decision, now: int) -> None:
        pod = self._running_pods.pop(decision.pod, None)
        if pod is None:  # A trace of a live cluster can begin after the pod did.
            return
        queue = self._queues[pod.queue]
        queue.usage.give_back(pod.request, now)
        if not pod.is_daemon:
            self._nodes.remove_pod(decision.node or "", now)
        if pod.is_placeholder:
            return
        app = self.apps[pod.app]
        app.ended += 1
        app.last_end = queue.last_end = now
        if decision.why in _WORK_IS_LOST:
            app.lose(pod, now)


def ending_of(simulation: Simulation) -> Ending:
    if not simulation.finished:
        return Ending.UNFINISHED
    if simulation.endless:
        return Ending.ENDLESS
    return Ending.SETTLED if simulation.scenario.until is None else Ending.UNTIL


class _AppTally:
    """What has happened to one app so far."""

    def __init__(self, submitted_at: int) -> None:
        self.submitted_at = submitted_at
        self.queue: str | None = None
        self.rejected = False
        self.failed = False
        self.first_start: int | None = None
        self.last_end: int | None = None
        # These three count pods. Only `preempted` includes placeholders.
        self.started = 0
        self.ended = 0
        self.preempted = 0
        self.waits: list[int] = []  # Of the pods that have started.
        self.lower_bounds: list[int] = []  # Of those that started while `Collector.waits_are_bounds` was set.
        self.lost = LostWork()
        self.setback_ms = 0
        self._last_loss_at: int | None = None

    @property
    def running(self) -> int:
        return self.started - self.ended

    def lose(self, pod: PodStart, now: int) -> None:
        """Count the work of a pod that was preempted, or that lost its node or its driver."""
        hours = (now - pod.running_since) / HOUR
        cores = pod.request.get("vcore", 0) / MILLICORES_PER_CORE
        gpus = sum(amount for name, amount in pod.request.items() if is_gpu(name))
        self.lost = self.lost.plus(LostWork(pods=1, core_hours=cores * hours, gpu_hours=gpus * hours))

        # Time that an earlier loss has already cost is not counted again.
        lost_since = pod.running_since if self._last_loss_at is None else max(pod.running_since, self._last_loss_at)
        self.setback_ms += now - lost_since
        self._last_loss_at = now

    def wait_list(self, backlog: Backlog, ending: Ending) -> WaitList:
        """The waits of all its pods, whether they have started or not."""
        bounds = self.lower_bounds + backlog.deleted
        if ending is Ending.SETTLED:
            return WaitList(self.waits, unfinished=bounds, never=backlog.abandoned + backlog.waiting)
        return WaitList(self.waits, unfinished=bounds + backlog.waiting, never=backlog.abandoned)

    def result(self, backlog: Backlog, waits: WaitList, ending: Ending, horizon: int) -> AppResult:
        outcome = self._outcome(backlog, ending)
        return AppResult(
            queue=self.queue,
            outcome=outcome,
            submitted_ms=self.submitted_at if backlog.created_at is None else backlog.created_at,
            started_ms=self.first_start,
            finished_ms=self.last_end if outcome is Outcome.FINISHED else None,
            wait=self._time_to_first_start(horizon) if ending is Ending.TRACE else _mean_wait(waits, backlog),
            started=self.started,
            running=self.running,
            waiting=len(backlog.waiting),
            not_started=backlog.not_started,
            stuck=len(waits.never),
            preempted=self.preempted,
            restarts=backlog.restarts,
            lost=self.lost,
            setback_ms=self.setback_ms,
        )

    def _outcome(self, backlog: Backlog, ending: Ending) -> Outcome:
        if self.rejected:
            return Outcome.REJECTED
        if self.failed or backlog.lost_its_driver:
            return Outcome.FAILED
        has_pods = backlog.not_started > 0 or ending is Ending.TRACE
        if self.started == 0 and has_pods:
            may_start = ending is Ending.UNFINISHED and not backlog.killed
            return Outcome.WAITING if may_start else Outcome.NEVER_STARTED
        if backlog.waiting:
            return Outcome.WAITING
        more_will_come = backlog.not_started > 0 and not backlog.killed and ending is not Ending.SETTLED
        return Outcome.RUNNING if self.running or more_will_come else Outcome.FINISHED

    def _time_to_first_start(self, horizon: int) -> Wait:
        """The time from submission to the first start. It stands for the wait, since a trace has no arrivals."""
        if self.first_start is not None:
            return Wait(self.first_start - self.submitted_at)
        certainty = Certainty.NEVER if self.failed or self.rejected else Certainty.AT_LEAST
        return Wait(horizon - self.submitted_at, certainty)


def _mean_wait(waits: WaitList, backlog: Backlog) -> Wait | None:
    """A restarted pod has several waits, but counts as one pod."""
    count = len(waits)
    return waits.mean(pods=max(1, count - backlog.restarts)) if count else None


class _QueueTally:
    """What a leaf counts for itself. Its other figures are the sums over its apps."""

    def __init__(self) -> None:
        self.usage = UsageMeter()
        self.last_end: int | None = None  # When a real pod last ended.

    def result(self, apps: Sequence[AppResult], waits: WaitList, horizon: int) -> QueueResult:
        outcomes = Counter(app.outcome for app in apps)
        running = sum(app.running for app in apps)
        waiting = sum(app.waiting for app in apps)
        lost = LostWork()
        for app in apps:
            lost = lost.plus(app.lost)
        has_pods_left = running or waiting or outcomes[Outcome.RUNNING]
        all_waits = waits.summed_up()
        are_all_known = len(waits) == len(waits.started)
        return QueueResult(
            outcomes=dict(outcomes),
            waits=all_waits,
            known_waits=all_waits if are_all_known else WaitList(waits.started).summed_up(),
            started=sum(app.started for app in apps),
            running=running,
            waiting=waiting,
            stuck=sum(app.stuck for app in apps),
            preempted=sum(app.preempted for app in apps),
            lost=lost,
            mean_usage=self.usage.mean(horizon),
            peak_usage=self.usage.peak,
            last_end_ms=self.last_end,
            finished_ms=None if has_pods_left else self.last_end,
        )
