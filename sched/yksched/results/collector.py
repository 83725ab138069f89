"""The one collector of results. It is told each decision in turn, and can give the figures at any moment.

To add a figure, update a meter or a count for it in `note`, and give it a field in `model.py`.
A *backlog* holds the waits of an app's pods that have not started. A `PodStart` describes a pod when it gets a node.
A *tally* here is the running figures of one app or one queue.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from yksched.cluster.waits import BacklogOf, PodStart, backlogs, pod_start
from yksched.decisions import Decision, Op, Why
from yksched.engine.simulation import Simulation
from yksched.results.fleet import SCALING_OPS, Fleet
from yksched.results.meters import NodeMeter
from yksched.results.model import AppResult, ClusterResult, Ending, QueueResult, Result
from yksched.results.tallies import AppTally, QueueTally
from yksched.results.waits import WaitList

if TYPE_CHECKING:
    from yksched.engine.cycle_log import CycleLog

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
