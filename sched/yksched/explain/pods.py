"""Why a pod waits, runs where it does, or has ended."""

from attrs import evolve

from yksched.cluster.jobs import Job
from yksched.decisions import Op
from yksched.engine.checkpoints import Checkpoint
from yksched.engine.history import History
from yksched.engine.simulation import Simulation
from yksched.explain import findings
from yksched.explain.blockers import Blockers
from yksched.explain.findings import Finding, OtherQueue, PodAnswer, Reason
from yksched.explain.gangs import gang_of
from yksched.explain.names import PodInScenario, UnknownPodError, find_pod
from yksched.explain.node_misses import above_largest_node
from yksched.explain.pod_past import PodPast
from yksched.explain.preemption.prospects import why_no_preemption
from yksched.explain.preemption.status import Preemption, StuckHolder
from yksched.explain.recorder import record_extra_cycle
from yksched.rules import Quirk
from yksched.scheduler.preemption.search import Obstacle
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.nodes import Veto

__all__ = ["UnknownPodError", "explain_pod", "other_queue_of", "rejection_of"]


def explain_pod(history: History, name: str, simulation: Simulation | None = None, at: int | None = None) -> PodAnswer:
    """Explains a pod where the history stands, or in `simulation`, which is a copy of that run at another moment.

    `at` is a later time to report, by which nothing more has happened. Raises UnknownPodError.
    """
    simulation = simulation or history.simulation
    if at is None or simulation.endless:
        at = simulation.now
    return _Explainer(history, simulation).answer(name, at)


def rejection_of(job: Job) -> findings.Rejected:
    """The finding for an app that the scheduler has rejected."""
    assert job.admission is not None
    submission = job.submission(first=True)
    finding = findings.Rejected(admission=job.admission, user=submission.user, groups=submission.groups)
    if submission.gang:
        return evolve(finding, gang_total=submission.gang.total)
    return finding


def other_queue_of(job: Job) -> OtherQueue | None:
    """None unless the app asked for one queue and was placed in another."""
    admission, asked = job.admission, job.spec.queue
    if admission is None or admission.refusal or not admission.answers or not asked:
        return None
    rule = admission.answers[-1].rule
    if rule is not None and rule.name.lower() == "provided":  # The only rule that reads the app's request.
        return None
    if admission.queue in (asked.lower(), f"root.{asked.lower()}"):
        return None
    return OtherQueue(asked=asked, placed=admission.queue)


class _Explainer:
    """Explains pods at one moment of a run."""

    def __init__(self, history: History, simulation: Simulation) -> None:
        self._history = history
        self._simulation = simulation
        self._workload = simulation.workload
        self._blockers = Blockers(simulation.scheduler)

    def answer(self, name: str, now: int) -> PodAnswer:
        pod = find_pod(self._workload, name)
        ask = self._workload.pods.get(name)
        answer = PodAnswer(
            pod=name,
            t=now,
            finding=self._finding(name, pod),
            request=pod.group.resources,
            other_queue=other_queue_of(pod.job),
            gang=gang_of(self._workload, pod.job),
        )
        is_pending = ask is not None and ask.node is None
        if is_pending or answer.finding.reason in (Reason.GANG_WAITING, Reason.GANG_FAILED):
            answer = evolve(answer, too_large=above_largest_node(self._simulation.scheduler, answer.request))
        if ask is None or not is_pending:
            return answer
        preemption = self._preemption(ask)
        holder = self._stuck_holder(answer.finding, preemption)
        return evolve(answer, waited=now - ask.arrived, preemption=preemption, holder=holder)

    def _past(self, name: str) -> PodPast:
        return PodPast(self._history, self._simulation, name)

    def _finding(self, name: str, pod: PodInScenario) -> Finding:
        ask = self._workload.pods.get(name)
        if ask is None:
            return self._past(name).ending() or self._why_absent(pod)
        if ask.node is None:
            return self._why_pending(ask)
        if ask.started:
            return self._past(name).running(ask)
        if ask.partner is None:
            return findings.GangFailed(stranded=True, quirks=(Quirk.DAEMON_PREEMPTS_LEAVING_PLACEHOLDER,))
        placeholder = ask.partner.name
        return findings.Swapping(placeholder=placeholder, node=ask.node, at=self._workload.ends.get(placeholder))

    def _why_absent(self, pod: PodInScenario) -> Finding:
        """For a pod that does not exist, and that the trace does not show as ended."""
        job = pod.job
        if job.admission and job.admission.refusal:
            return rejection_of(job)
        group = job.groups.get(pod.group.name)
        if job.killed and group and pod.number < group.arrived:
            return findings.Ended(why="killed")
        if job.killed:
            return findings.NotArrived(killed=True)
        if group is None:
            return findings.NotArrived(at=job.submit_at, app_submitted=False)
        if job.failed:
            return findings.GangFailed()
        if pod.number >= pod.group.count:
            return findings.NotArrived(restart=True)
        if group.arrives_at is not None:
            return findings.NotArrived(at=group.arrives_at)
        if job.gathered_at is None:
            return self._why_gathering(job)
        awaited = job.groups[pod.group.after or ""]
        return findings.NotArrived(after=awaited.spec.name, started=awaited.started, needed=awaited.spec.count)

    def _why_gathering(self, job: Job) -> Finding:
        app = self._workload.scheduler.apps.get(job.id)
        if app is None or not app.pending:
            return findings.GangWaiting()
        placeholder = app.pending[0]
        return findings.GangWaiting(blocked=placeholder.name, blocker=self._blockers.of(placeholder))

    def _why_pending(self, ask: Ask) -> Finding:
        finding = self._blockers.of(ask)
        if isinstance(finding, findings.InLine) and not finding.starved:
            return self._with_ask_ahead(ask, finding)
        return finding

    def _with_ask_ahead(self, ask: Ask, finding: findings.InLine) -> Finding:
        """Runs the next cycle on a copy, to see which ask it ends on."""
        story = record_extra_cycle(Checkpoint.of(self._simulation).restore())
        decided = [each.pod for each in story.decisions if each.op in (Op.ALLOCATE, Op.REPLACE, Op.RESERVE)]
        if ask.name in decided:
            return finding
        if decided:
            return evolve(finding, ahead=decided[-1])
        visits = story.ask_visits()
        if visits and visits[-1].own_node and visits[-1].own_node.veto is Veto.TOO_SMALL:
            return evolve(finding, ahead=visits[-1].pod, starved=True, quirks=(Quirk.OVERSIZED_DAEMON_STARVES_ALL,))
        return finding

    def _preemption(self, ask: Ask) -> Preemption:
        status = why_no_preemption(self._blockers, ask)
        if status.obstacle is Obstacle.ALREADY_PREEMPTED:
            return self._past(ask.name).own_preemption() or status
        return status

    def _stuck_holder(self, finding: Finding, own: Preemption) -> StuckHolder | None:
        """The pod that has reserved the node that this one needs, if its own preemption did not free enough."""
        name = own.shielded_by
        if name is None and isinstance(finding, findings.NoNode) and finding.nearest:
            name = finding.nearest.reserved_for
        holder = self._workload.pods.get(name or "")
        if holder is None or not holder.has_preempted or self._blockers.of(holder).reason is Reason.IN_LINE:
            return None
        status = self._preemption(holder)
        if status.victims_leaving or not status.victims:
            return None
        return StuckHolder(holder.name, holder.request, status)
