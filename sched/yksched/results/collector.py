"""Collects the results of a run. It is told each decision in turn, and can give the figures at any moment."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Final

from yksched.cluster.waits import BacklogOf, PodStart, Unsubmitted, backlogs, pod_start, unsubmitted
from yksched.decisions import Decision, Op, Why
from yksched.engine.cycle_log import CycleLog
from yksched.engine.simulation import Simulation
from yksched.results.fleet import SCALING_OPS, Fleet
from yksched.results.meters import NodeMeter, WorkMeter
from yksched.results.model import AppResult, ClusterResult, Ending, QueueResult, Result, WaitList
from yksched.results.tallies import AppTally, QueueTally, result_of_unsubmitted
from yksched.scenario.model import Scenario
from yksched.scheduler.state.asks import NEVER

# Looking up a member of an enum is slow, and these are needed for every pod.
_ALLOCATE: Final = Op.ALLOCATE
_RELEASE: Final = Op.RELEASE
_STATE: Final = Op.STATE
_RESERVING_OPS: Final = frozenset((Op.RESERVE, Op.UNRESERVE))
_WORK_IS_LOST: Final = frozenset((Why.PREEMPTED, Why.EVICTED, Why.NODE_REMOVED, Why.OWNER_DELETED))

Listener = Callable[[Simulation, list[Decision]], None]  # It is called after every step, with that step's decisions.


class Collector:
    def __init__(self, scenario: Scenario) -> None:
        self.apps: dict[str, AppTally] = {}  # By app id.
        self._queues: dict[str, QueueTally] = {}  # By the path of the leaf.
        self._nodes = NodeMeter()
        self.work = WorkMeter()
        self._fleet = Fleet(scenario)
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
            if simulation.backed_off_at == simulation.tick and log is None and not listeners:
                self.work.add(simulation.skip_backoffs())

    def step(self, simulation: Simulation, log: CycleLog | None = None) -> list[Decision]:
        """Take one step of the simulation, and note its decisions."""
        decisions = simulation.step(log)
        self.note_step(simulation, decisions)
        if simulation.backed_off_at == simulation.tick and log is None:
            self.work.add(simulation.skip_backoffs())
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
        elif op in _RESERVING_OPS:  # They are many, and change no figure.
            return
        elif op is Op.PREEMPT or op is Op.EVICT:
            self._note_victim(decision)
        elif op is Op.ACCEPT or op is Op.REJECT:
            self._note_submission(decision, now)
        elif op in SCALING_OPS:
            self._fleet.note_scaling(decision, now)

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
        workload = simulation.workload
        # A pipeline that never begins has no decision, and so may be planned for after the horizon.
        followers = unsubmitted(workload, NEVER if ending is Ending.SETTLED else horizon)
        result = self.result_with(backlogs(workload, horizon), followers, ending, horizon, now_and_then)
        nodes, pools = self._fleet.bills(self._nodes.busy_ms(horizon), horizon)
        jobs = workload.jobs.values()
        return result._replace(
            nodes=nodes,
            pools=pools,
            costs=self._fleet.costs(nodes, result.queues, horizon),
            fairness=workload.guarantees.fairness(horizon),
            release=simulation.scenario.rules.release,
            crashes=tuple(simulation.crashes),
            cycles=simulation.cycle,
            work=self.work.work() if self.work.cycles == simulation.cycle else None,
            running=workload.running,
            pending=simulation.pending,
            not_submitted=sum(job.id not in result.apps and not job.killed for job in jobs),
        )

    def result_with(
        self,
        backlog_of: BacklogOf,
        followers: Sequence[Unsubmitted],
        ending: Ending,
        horizon: int,
        now_and_then: Callable[[], None] = lambda: None,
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
        for follower in followers:
            apps[follower.job.id] = result_of_unsubmitted(follower, ending, horizon)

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
            self.apps[decision.subject] = AppTally(submitted_at=now)
        app = self.apps[decision.subject]
        app.rejected = decision.op is Op.REJECT
        if decision.queue:
            app.queue = decision.queue
            if decision.queue not in self._queues:
                self._queues[decision.queue] = QueueTally()

    def _note_start(self, decision: Decision, pod: PodStart, now: int) -> None:
        self._running_pods[decision.pod] = pod
        self._queues[pod.queue].usage.take(pod.request, now)
        if self._fleet.has_prices:
            self._fleet.note_start(decision.subject, pod.queue, pod.request, decision.node or "", now)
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

    def _note_victim(self, decision: Decision) -> None:
        if decision.pod not in self._running_pods:
            return
        app = self.apps[self._running_pods[decision.pod].app]
        if decision.op is Op.PREEMPT:
            app.preempted += 1
            app.latest_cause = Why.PREEMPTED
        else:
            app.evicted += 1
            app.latest_cause = Why.EVICTED

    def _note_release(self, decision: Decision, now: int) -> None:
        pod = self._running_pods.pop(decision.pod, None)
        if pod is None:  # A trace of a live cluster can begin after the pod did.
            return
        queue = self._queues[pod.queue]
        queue.usage.give_back(pod.request, now)
        if self._fleet.has_prices:
            self._fleet.note_end(decision.subject, now)
        if not pod.is_daemon:
            self._nodes.remove_pod(decision.node or "", now)
        if pod.is_placeholder:
            return
        app = self.apps[pod.app]
        app.ended += 1
        app.last_end = queue.last_end = now
        if decision.why is not None and decision.why in _WORK_IS_LOST:
            app.lose(decision.subject, pod, decision.why, now)


def ending_of(simulation: Simulation) -> Ending:
    if not simulation.finished:
        return Ending.UNFINISHED
    if simulation.endless:
        return Ending.ENDLESS
    return Ending.SETTLED if simulation.scenario.until is None else Ending.UNTIL
