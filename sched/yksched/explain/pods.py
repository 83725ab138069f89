"""Why a pod waits, runs where it does, or has ended.

`explain_pod` finds the pod's state, and gathers the facts for that state into one `PodAnswer`.
`Blockers` finds what stops a pending ask now. `PodPast` reads the decisions that name a pod, to tell its start or end.
The finding `InLine` means that no check stops the pod. It is `starved` if no cycle will ever reach it.
"""

from attrs import evolve

from yksched.decisions import Op
from yksched.engine.checkpoints import Checkpoint
from yksched.engine.history import History
from yksched.engine.simulation import Simulation
from yksched.explain import findings
from yksched.explain.absent import waiting_outside_since, why_absent
from yksched.explain.admission import other_queue_of, rejection_of
from yksched.explain.blockers import Blockers
from yksched.explain.findings import Finding, PodAnswer, Reason
from yksched.explain.gangs import gang_of
from yksched.explain.growth import growth_for
from yksched.explain.names import PodInScenario, find_pod
from yksched.explain.node_misses import above_largest_node
from yksched.explain.pod_past import PodPast
from yksched.explain.preemption.prospects import why_no_preemption
from yksched.explain.preemption.status import Preemption, StuckHolder
from yksched.explain.recorder import record_extra_cycle
from yksched.rules import Quirk
from yksched.scheduler.preemption.obstacles import Obstacle
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.nodes import Veto


def explain_pod(history: History, name: str, simulation: Simulation | None = None, at: int | None = None) -> PodAnswer:
    """Explains a pod at the moment that `history` has reached, or in `simulation`, a copy of that run at any moment.

    `at` is the time to report. It may be after the run's last step, if nothing happens in between.
    It is ignored for an `endless` run, which was stopped because it made too many decisions.
    Raises UnknownPodError.
    """
    simulation = simulation or history.simulation
    if at is None or simulation.endless:
        at = simulation.now
    return _Explainer(history, simulation).answer(name, at)


class _Explainer:
    """Explains pods at one moment of a run."""

    def __init__(self, history: History, simulation: Simulation) -> None:
        self._history = history
        self._simulation = simulation
        self._workload = simulation.workload
        self._blockers = Blockers(simulation.scheduler)

    def answer(self, name: str, now: int) -> PodAnswer:
        pod = find_pod(self._workload, name)
        ask = self._workload.pods.get(name)  # None if the pod has not arrived, or has ended.
        answer = PodAnswer(
            pod=name,
            t=now,
            finding=self._finding(name, pod),
            request=pod.group.resources,
            other_queue=other_queue_of(pod.job),
            gang=gang_of(self._workload, pod.job),
        )
        if ask is None:
            return self._with_facts_of_absent_pod(answer, pod)
        if ask.node is None:
            return self._with_facts_of_pending_pod(answer, ask)
        return answer

    def _with_facts_of_pending_pod(self, answer: PodAnswer, ask: Ask) -> PodAnswer:
        preemption = self._preemption(ask)
        return evolve(
            answer,
            waited=answer.t - ask.arrived,
            too_large=above_largest_node(self._workload, answer.request),
            preemption=preemption,
            holder=self._stuck_holder(answer.finding, preemption),
            growth=growth_for(self._workload, ask),
        )

    def _with_facts_of_absent_pod(self, answer: PodAnswer, pod: PodInScenario) -> PodAnswer:
        finding = answer.finding
        since = waiting_outside_since(self._workload, pod)
        if since is not None:
            answer = evolve(answer, waited=answer.t - since)
        if finding.reason in (Reason.GANG_WAITING, Reason.GANG_FAILED):
            answer = evolve(answer, too_large=above_largest_node(self._workload, answer.request))
        if isinstance(finding, findings.GangWaiting) and finding.blocked:
            answer = evolve(answer, growth=growth_for(self._workload, self._workload.pods[finding.blocked]))
        return answer

    def _past(self, name: str) -> PodPast:
        return PodPast(self._history, self._simulation, name)

    def _finding(self, name: str, pod: PodInScenario) -> Finding:
        ask = self._workload.pods.get(name)
        if ask is None and pod.job.admission and pod.job.admission.refusal:
            return self._past(name).ending() or rejection_of(pod.job)
        if ask is None:
            return self._past(name).ending() or why_absent(self._workload, self._blockers, pod)
        if ask.node is None:
            return self._why_pending(ask)
        if ask.started:
            return self._past(name).running(ask)
        # The pod has a node and has not started, so it is in a swap. Its partner is the placeholder that must leave.
        if ask.partner is None:  # The placeholder was preempted during the swap, so the swap never ends.
            return findings.GangFailed(stranded=True, quirks=(Quirk.DAEMON_PREEMPTS_LEAVING_PLACEHOLDER,))
        placeholder = ask.partner.name
        return findings.Swapping(placeholder=placeholder, node=ask.node, at=self._workload.ends.get(placeholder))

    def _why_pending(self, ask: Ask) -> Finding:
        finding = self._blockers.of(ask)
        if isinstance(finding, findings.InLine) and not finding.starved:
            return self._with_ask_ahead(ask, finding)
        return finding

    def _with_ask_ahead(self, ask: Ask, finding: findings.InLine) -> Finding:
        """Adds the other pod that the next cycle serves first, if there is one. It runs that cycle on a copy."""
        story = record_extra_cycle(Checkpoint.of(self._simulation).restore())
        decided = [each.pod for each in story.decisions if each.op in (Op.ALLOCATE, Op.REPLACE, Op.RESERVE)]
        if ask.name in decided:
            return finding
        if decided:
            return evolve(finding, ahead=decided[-1])
        # The cycle placed nothing. A pod that is too large for its required node may have ended it.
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
        """The pod that has reserved the node that this one needs, if it has preempted and still cannot start.

        `finding` and `own` are about the pod that is explained, not about the holder.
        """
        name = own.shielded_by
        if name is None and isinstance(finding, findings.NoNode) and finding.nearest:
            name = finding.nearest.reserved_for
        holder = self._workload.pods.get(name or "")
        if holder is None or not holder.has_preempted:
            return None
        if self._blockers.of(holder).reason is Reason.IN_LINE:  # Nothing stops it.
            return None
        status = self._preemption(holder)
        if status.victims_leaving or not status.victims:
            return None
        return StuckHolder(holder.name, holder.request, status)
