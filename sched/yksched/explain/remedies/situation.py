"""What the makers of candidates need to know about a waiting pod.

`situation_of` works this out from a copy of the run. Each maker then proposes changes for the finding in it.
"""

from attrs import evolve, frozen

from yksched.cluster.jobs import Job
from yksched.engine.simulation import Simulation
from yksched.explain import findings
from yksched.explain.admission import rejection_of
from yksched.explain.blockers import Blockers
from yksched.explain.findings import Finding, Preemption, Reason
from yksched.explain.pods import find_pod
from yksched.explain.preemption import why_no_preemption
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler


@frozen(kw_only=True)
class Situation:
    """A pod that cannot start, and why. `simulation` is a copy of the run that takes no further steps."""

    simulation: Simulation
    job: Job
    finding: Finding  # For an app that is backed off: what its pod would meet if it were tried.
    backed_off: bool = False  # The pod's app is in a back-off.
    # The asks that must get a node first: the pod itself, or all that its gang lacks. Empty for a rejected app.
    needs: tuple[Ask, ...] = ()
    # Whether preemption will help `ask`, and if not, why. None for a rejected app.
    preemption: Preemption | None = None

    @property
    def scheduler(self) -> Scheduler:
        return self.simulation.scheduler

    @property
    def ask(self) -> Ask:
        """The ask that the finding is about."""
        return self.needs[0]

    @property
    def leaf(self) -> Queue:
        return self.ask.app.queue

    @property
    def waiting_since(self) -> int:
        """When the first of the needed asks arrived. An imported pod can be older than the run."""
        arrivals = (ask.arrived for ask in self.needs)
        return max(0, min(arrivals, default=self.job.submit_at))

    def rivals(self, inside: Queue) -> list[Ask]:
        """The other pending asks in the queue `inside`, or below it. The most likely to start first are listed first.

        The order is: those ahead in the pod's own leaf, those of other leaves, and those behind in its own leaf.
        """
        own_leaf = _pending_in(self.leaf)
        place = own_leaf.index(self.ask)
        asks = own_leaf[:place]
        for queue in inside.subtree():
            if queue is not self.leaf:
                asks += _pending_in(queue)
        asks += own_leaf[place:]
        needed = set(self.needs)
        return [ask for ask in asks if ask not in needed]

    def is_pending(self, pod: str) -> bool:
        ask = self.simulation.workload.pods.get(pod)
        return ask is not None and ask.node is None

    def is_like(self, other: "Situation") -> bool:
        """Whether the same kind of pod is stopped by the same check."""
        return self._blocker() == other._blocker()

    def _blocker(self) -> tuple[object, ...]:
        """What `is_like` compares. `groups` has the name of the first needed ask's group, or is empty."""
        groups = [ask.template.group for ask in self.needs[:1]]
        return (self.backed_off, _kind(self.finding), groups)


def _kind(finding: Finding) -> tuple[object, ...]:
    """The reason, with the queue if a limit stops the pod.

    A full cluster and a lack of nodes count as one reason, because the same changes help with both.
    """
    if finding.reason in (Reason.CLUSTER_FULL, Reason.NO_NODE):
        return (Reason.NO_NODE,)
    if isinstance(finding, findings.OverLimit | findings.MaxApplications):
        return (finding.reason, finding.queue)
    return (finding.reason,)


def _pending_in(queue: Queue) -> list[Ask]:
    asks: list[Ask] = []
    for app in queue.waiting:
        asks += app.pending
    return asks


def situation_of(simulation: Simulation, pod: str) -> Situation | None:
    """What stops the pod in this copy of the run. None if it waits for nothing that the scheduler could give it."""
    job = find_pod(simulation.workload, pod).job
    if job.admission and job.admission.refusal:
        return Situation(simulation=simulation, job=job, finding=rejection_of(job))
    needs = _needs(simulation, pod)
    if not needs:
        return None
    blockers = Blockers(simulation.scheduler)
    finding = blockers.of(needs[0])
    preemption = why_no_preemption(blockers, needs[0])
    situation = Situation(simulation=simulation, job=job, finding=finding, needs=needs, preemption=preemption)
    if isinstance(finding, findings.Backoff):
        return evolve(situation, finding=finding.otherwise, backed_off=True)
    return situation


def _needs(simulation: Simulation, name: str) -> tuple[Ask, ...]:
    """The pending asks that must get a node before this pod can start. Empty if it waits for none.

    For a pending real pod, that is the pod itself.
    For any other, it is the gang's pending placeholders, or else the pending pods of the group that it comes `after`.
    """
    pod = find_pod(simulation.workload, name)
    app = simulation.scheduler.apps.get(pod.job.id)
    if app is None or pod.job.stopped:
        return ()
    placeholders = tuple(ask for ask in app.pending if ask.template.placeholder)
    ask = simulation.workload.pods.get(name)
    if ask is not None and not ask.template.placeholder:
        return tuple(each for each in app.pending if each is ask)
    group = pod.job.groups[pod.group.name]
    if ask is None and (group.deletion or group.arrives_at is not None or pod.number >= pod.group.count):
        return ()  # The pod was deleted, or has a known time of arrival, or would only replace a lost pod.
    if placeholders:
        return placeholders
    return tuple(each for each in app.pending if each.template.group == pod.group.after)
