"""The one collector of results. It is told each decision in turn, and can give the figures at any moment."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from yksched.cluster.waits import Backlog, BacklogOf, PodStart, backlogs, pod_start
from yksched.decisions import Decision, Op, Why
from yksched.engine.simulation import Simulation
from yksched.resources import Resource
from yksched.results.fleet import SCALING_OPS, Fleet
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
from yksched.units import HOUR

if TYPE_CHECKING:
    from yksched.engine.cycle_log import CycleLog


# WAS results.meters
# Amounts that rise and fall during a run, with their peak and their mean over time.
#
# The mean is the *area* divided by the length of the run. An amount that is held from t1 to t2 adds amount * (t2 - t1).
# A meter subtracts amount * t1 when the amount is taken, and adds amount * t2 when it is given back.
# So it need not remember t1. An amount that is still held at the horizon is treated as given back at that time.


class _Level:
    """The use of one type of resource."""

    __slots__ = ("area", "current", "peak")

    def __init__(self) -> None:
        self.current = self.peak = self.area = 0


class UsageMeter:
    """The resources that one queue uses."""

    def __init__(self) -> None:
        self._levels: dict[str, _Level] = defaultdict(_Level)

    @property
    def current(self) -> Resource:
        return {name: level.current for name, level in self._levels.items()}

    @property
    def peak(self) -> Resource:
        return {name: level.peak for name, level in self._levels.items()}

    def take(self, request: Mapping[str, int], now: int) -> None:
        for name, amount in request.items():
            level = self._levels[name]
            level.current += amount
            level.area -= amount * now
            if level.current > level.peak:
                level.peak = level.current

    def give_back(self, request: Mapping[str, int], now: int) -> None:
        for name, amount in request.items():
            level = self._levels[name]
            level.current -= amount
            level.area += amount * now

    def mean(self, horizon: int) -> dict[str, float]:
        return {name: _mean(level.area, level.current, horizon) for name, level in self._levels.items()}


class NodeMeter:
    """The nodes that hold at least one pod."""

    def __init__(self) -> None:
        self.peak = 0
        self._pods_on: dict[str, int] = {}  # The number of pods on each node that is in use.
        self._area: dict[str, int] = {}  # For each node that has ever been in use.

    def add_pod(self, node: str, now: int) -> None:
        pods_on = self._pods_on
        if node in pods_on:
            pods_on[node] += 1
            return
        pods_on[node] = 1
        self._area[node] = self._area.get(node, 0) - now
        if len(pods_on) > self.peak:
            self.peak = len(pods_on)

    def remove_pod(self, node: str, now: int) -> None:
        if node not in self._pods_on:  # In a foreign trace, a pod may end on a node that it did not start on.
            return
        self._pods_on[node] -= 1
        if self._pods_on[node] == 0:
            del self._pods_on[node]
            self._area[node] += now

    def mean(self, horizon: int) -> float:
        return _mean(sum(self._area.values()), len(self._pods_on), horizon)

    def busy_ms(self, horizon: int) -> dict[str, int]:
        """How long each node has been in use."""
        busy = dict(self._area)
        for node in self._pods_on:
            busy[node] += horizon
        return busy


def _mean(area: int, current: int, horizon: int) -> float:
    """The mean from time 0 to the horizon. For a run that took no time, it is the current value."""
    if horizon == 0:
        return current
    return (area + current * horizon) / horizon


# WAS results.tallies
# The running counts for one app and for one queue, and the results that are made from them.
#
# The collector keeps the tallies, and updates them at each decision.
# A *backlog* holds the waits of an app's pods that have not started. The *ending* says why the figures end where they
# do.
# In a backlog, `waiting` pods may still start, `abandoned` ones never will, and `deleted` ones were not wanted any
# more.
# `Ending.SETTLED` means that nothing more can happen. `Ending.TRACE` means that only a trace is known, with no
# arrivals.

_MILLICORES_PER_CORE = 1000


def is_gpu(resource: str) -> bool:
    """True for `gpu`, `nvidia.com/gpu`, `amd.com/gpu` and the like."""
    return resource.rpartition("/")[2] == "gpu"


class AppTally:
    """What has happened to one app so far."""

    def __init__(self, submitted_at: int) -> None:
        self.submitted_at = submitted_at
        self.queue: str | None = None
        self.rejected = False
        self.failed = False
        self.first_start: int | None = None
        self.last_end: int | None = None
        # Numbers of pods. Only `preempted` includes placeholders.
        self.started = 0
        self.ended = 0
        self.preempted = 0
        self.waits: list[int] = []  # Of the pods that have started.
        self.lost = LostWork()
        self.setback = 0  # The running time that it has lost, in milliseconds.
        self._last_loss_at: int | None = None

    @property
    def running(self) -> int:
        return self.started - self.ended

    def lose(self, pod: PodStart, now: int) -> None:
        """Count the work of a pod that was preempted, or that lost its node or its driver."""
        hours = (now - pod.running_since) / HOUR
        cores = pod.request.get("vcore", 0) / _MILLICORES_PER_CORE
        gpus = sum(amount for name, amount in pod.request.items() if is_gpu(name))
        self.lost = self.lost.plus(LostWork(pods=1, core_hours=cores * hours, gpu_hours=gpus * hours))

        # Time that an earlier loss has already cost is not counted again.
        lost_since = pod.running_since
        if self._last_loss_at is not None:
            lost_since = max(lost_since, self._last_loss_at)
        self.setback += now - lost_since
        self._last_loss_at = now

    def wait_list(self, backlog: Backlog, ending: Ending) -> WaitList:
        """The waits of all its pods, whether they have started or not."""
        if ending is Ending.SETTLED:
            return WaitList(self.waits, unfinished=backlog.deleted, never=backlog.abandoned + backlog.waiting)
        return WaitList(self.waits, unfinished=backlog.deleted + backlog.waiting, never=backlog.abandoned)

    def result(self, backlog: Backlog, ending: Ending, horizon: int) -> AppResult:
        waits = self.wait_list(backlog, ending)
        outcome = self._outcome(backlog, ending)
        wait = None
        if ending is Ending.TRACE:
            wait = self._time_to_first_start(horizon)
        elif waits:
            # A restarted pod has several waits, but counts as one pod.
            wait = waits.mean(pods=max(1, len(waits) - backlog.restarts))
        submitted_ms = self.submitted_at
        if backlog.created_at is not None:
            submitted_ms = backlog.created_at
        finished_ms = None
        if outcome is Outcome.FINISHED:
            finished_ms = self.last_end
        return AppResult(
            queue=self.queue,
            outcome=outcome,
            submitted_ms=submitted_ms,
            started_ms=self.first_start,
            finished_ms=finished_ms,
            wait=wait,
            started=self.started,
            running=self.running,
            waiting=len(backlog.waiting),
            not_started=backlog.not_started,
            stuck=len(waits.never),
            preempted=self.preempted,
            restarts=backlog.restarts,
            lost=self.lost,
            setback_ms=self.setback,
        )

    def _outcome(self, backlog: Backlog, ending: Ending) -> Outcome:
        if self.rejected:
            return Outcome.REJECTED
        if self.failed or backlog.lost_its_driver:
            return Outcome.FAILED
        has_pods = backlog.not_started > 0 or ending is Ending.TRACE
        if self.started == 0 and has_pods:
            if ending is Ending.UNFINISHED and not backlog.killed:
                return Outcome.WAITING
            return Outcome.NEVER_STARTED
        if backlog.waiting:
            return Outcome.WAITING
        more_will_come = backlog.not_started > 0 and not backlog.killed and ending is not Ending.SETTLED
        if self.running or more_will_come:
            return Outcome.RUNNING
        return Outcome.FINISHED

    def _time_to_first_start(self, horizon: int) -> Wait:
        """The time from submission to the first start. It stands for the wait, since a trace has no arrivals."""
        if self.first_start is not None:
            return Wait(self.first_start - self.submitted_at)
        if self.failed or self.rejected:
            return Wait(horizon - self.submitted_at, Certainty.NEVER)
        return Wait(horizon - self.submitted_at, Certainty.AT_LEAST)


class QueueTally:
    """What a leaf counts for itself. Its other figures are the sums over its apps."""

    def __init__(self) -> None:
        self.usage = UsageMeter()
        self.last_end: int | None = None  # When a real pod last ended.

    def result(self, apps: Sequence[AppResult], waits: WaitList, horizon: int) -> QueueResult:
        """`apps` are the results of the leaf's apps, and `waits` are those of all their pods."""
        outcomes = Counter(app.outcome for app in apps)
        running = sum(app.running for app in apps)
        waiting = sum(app.waiting for app in apps)
        lost = LostWork()
        for app in apps:
            lost = lost.plus(app.lost)
        finished_ms = self.last_end
        if running or waiting or outcomes[Outcome.RUNNING]:
            finished_ms = None
        return QueueResult(
            outcomes=dict(outcomes),
            waits=waits.summed_up(),
            started=sum(app.started for app in apps),
            running=running,
            waiting=waiting,
            stuck=sum(app.stuck for app in apps),
            preempted=sum(app.preempted for app in apps),
            lost=lost,
            mean_usage=self.usage.mean(horizon),
            peak_usage=self.usage.peak,
            last_end_ms=self.last_end,
            finished_ms=finished_ms,
        )


# WAS results.collector
# The one collector of results. It is told each decision in turn, and can give the figures at any moment.
#
# To add a figure, update a meter or a count for it in `note`, and give it a field in `model.py`.
# A *backlog* holds the waits of an app's pods that have not started. A `PodStart` describes a pod when it gets a node.
# A *tally* here is the running figures of one app or one queue.

# Looking up a member of an enum is slow, and these are needed for every pod.
_ALLOCATE = Op.ALLOCATE
_RELEASE = Op.RELEASE
_STATE = Op.STATE
_WORK_IS_LOST = (Why.PREEMPTED, Why.NODE_REMOVED, Why.OWNER_DELETED)  # The ends that waste what a pod has done.

# It is called after every step, with the decisions of that step.
Listener = Callable[[Simulation, list[Decision]], None]


def _nothing() -> None:
    pass


class Collector:
    """Gathers the figures of one run."""

    def __init__(self) -> None:
        self.apps: dict[str, AppTally] = {}  # By app id.
        self.queues: dict[str, QueueTally] = {}  # By the path of the leaf.
        self.nodes = NodeMeter()
        self.scaling: list[Decision] = []  # The autoscaler's decisions, from which the cost of nodes is worked out.
        self.decisions = 0  # The number of decisions so far.
        self.last_decision_at = 0
        self._running_pods: dict[str | None, PodStart] = {}  # By name.

    def record(
        self, simulation: Simulation, log: CycleLog | None = None, listeners: Sequence[Listener] = ()
    ) -> Iterator[Decision]:
        """Run the simulation to its end. Each decision is noted, and then yielded. `log` gets figures on each cycle."""
        while not simulation.finished:
            decisions = simulation.step(log)
            if decisions:
                self._note_step(simulation, decisions)
            for listener in listeners:
                listener(simulation, decisions)
            yield from decisions

    def step(self, simulation: Simulation, log: CycleLog | None = None) -> list[Decision]:
        """Take one step of the simulation, and note its decisions."""
        decisions = simulation.step(log)
        self._note_step(simulation, decisions)
        return decisions

    def _note_step(self, simulation: Simulation, decisions: list[Decision]) -> None:
        workload = simulation.workload
        for decision in decisions:
            if decision.op is _ALLOCATE:
                self.note(decision, pod_start(workload, decision.pod or "", workload.scheduler.now))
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
            self.scaling.append(decision)

    def result(
        self, simulation: Simulation, horizon: int | None = None, now_and_then: Callable[[], None] = _nothing
    ) -> Result:
        """The figures of a simulation whose decisions have all been noted.

        A `horizon` after the end of the run lets waits and usage go on until then.
        For a large run this is slow. `now_and_then` is called often, and can cancel it by raising an exception.
        """
        ending = _ending_of(simulation)
        if horizon is None:
            horizon = self._own_horizon(simulation, ending)
        jobs = simulation.workload.jobs.values()
        result = self.result_with(backlogs(simulation.workload, horizon), ending, horizon, now_and_then)
        fleet = Fleet(simulation.scenario, self.scaling, self.nodes.busy_ms(horizon), horizon)
        return result._replace(
            nodes=fleet.total(),
            pools=fleet.by_group(),
            release=simulation.scenario.rules.release,
            crashes=tuple(simulation.crashes),
            cycles=simulation.cycle,
            running=simulation.workload.running,
            pending=simulation.pending,
            not_submitted=sum(job.admission is None and not job.killed for job in jobs),
        )

    def result_with(
        self, backlog_of: BacklogOf, ending: Ending, horizon: int, now_and_then: Callable[[], None] = _nothing
    ) -> Result:
        """The figures that need no simulation. `backlog_of` gives an app's backlog, by its id.

        The other fields, such as the cost of nodes, keep their defaults. `result` fills them in.
        """
        apps: dict[str, AppResult] = {}
        apps_in: dict[str | None, list[AppResult]] = defaultdict(list)
        waits_in: dict[str | None, WaitList] = defaultdict(WaitList)
        for app_id, tally in self.apps.items():
            backlog = backlog_of(app_id)
            apps[app_id] = tally.result(backlog, ending, horizon)
            apps_in[tally.queue].append(apps[app_id])
            waits_in[tally.queue].extend(tally.wait_list(backlog, ending))
            now_and_then()

        queues: dict[str, QueueResult] = {}
        for path in sorted(self.queues):
            queues[path] = self.queues[path].result(apps_in[path], waits_in[path], horizon)
            now_and_then()

        return Result(
            horizon_ms=horizon,
            ending=ending,
            apps=apps,
            queues=queues,
            cluster=ClusterResult(mean_nodes_in_use=self.nodes.mean(horizon), peak_nodes_in_use=self.nodes.peak),
            decisions=self.decisions,
        )

    def waits_by_queue(self, simulation: Simulation) -> dict[str | None, list[int]]:
        """Every pod's wait so far, whether it has started or not."""
        backlog_of = backlogs(simulation.workload, simulation.now)
        waits_in: dict[str | None, list[int]] = defaultdict(list)
        for app_id, tally in self.apps.items():
            backlog = backlog_of(app_id)
            waits_in[tally.queue] += tally.waits + backlog.waiting + backlog.abandoned + backlog.deleted
        return waits_in

    def _own_horizon(self, simulation: Simulation, ending: Ending) -> int:
        """The horizon if the caller names none.

        For a run that ended by itself, it is the last decision. The idle time that the simulator adds does not count.
        """
        if ending is Ending.UNFINISHED:
            return simulation.now
        if ending is Ending.UNTIL and simulation.scenario.until is not None:
            return simulation.scenario.until
        return self.last_decision_at

    def _note_submission(self, decision: Decision, now: int) -> None:
        """A completed app that gets another pod is submitted again. It stays one app here."""
        if decision.subject not in self.apps:
            self.apps[decision.subject] = AppTally(submitted_at=now)
        app = self.apps[decision.subject]
        app.rejected = decision.op is Op.REJECT
        if decision.queue:
            app.queue = decision.queue
            if decision.queue not in self.queues:
                self.queues[decision.queue] = QueueTally()

    def _note_start(self, decision: Decision, pod: PodStart, now: int) -> None:
        self._running_pods[decision.pod] = pod
        self.queues[pod.queue].usage.take(pod.request, now)
        if not pod.is_daemon:
            self.nodes.add_pod(decision.node or "", now)
        if pod.is_placeholder:
            return
        app = self.apps[pod.app]
        app.started += 1
        if app.first_start is None:
            app.first_start = now
        if pod.wait is not None:
            app.waits.append(pod.wait)

    def _note_release(self, decision: Decision, now: int) -> None:
        pod = self._running_pods.pop(decision.pod, None)
        if pod is None:  # A trace of a live cluster can begin after the pod did.
            return
        queue = self.queues[pod.queue]
        queue.usage.give_back(pod.request, now)
        if not pod.is_daemon:
            self.nodes.remove_pod(decision.node or "", now)
        if pod.is_placeholder:
            return
        app = self.apps[pod.app]
        app.ended += 1
        app.last_end = queue.last_end = now
        if decision.why in _WORK_IS_LOST:
            app.lose(pod, now)


def _ending_of(simulation: Simulation) -> Ending:
    if not simulation.finished:
        return Ending.UNFINISHED
    if simulation.endless:
        return Ending.ENDLESS
    if simulation.scenario.until is None:
        return Ending.SETTLED
    return Ending.UNTIL
