"""Why a pod waits, runs where it does, or has ended, whether the scheduler has heard of it yet or not."""

from contextlib import closing

from attrs import evolve, frozen

from yksched.cluster.jobs import Deletion, Group, Job
from yksched.cluster.shim import waits_for_gang
from yksched.cluster.workload import Workload
from yksched.decisions import Op, Why
from yksched.engine.checkpoints import Checkpoint
from yksched.engine.simulation import Simulation
from yksched.engine.time_machine import END, Goal, TimeMachine
from yksched.explain.apps import gang_of, other_queue_of, over_quota, rejection_of
from yksched.explain.autoscaler import ScaleUps
from yksched.explain.blockers import Blockers
from yksched.explain.cycles import record_extra_cycle
from yksched.explain.findings import (
    Ended,
    Finding,
    GangFailed,
    GangWaiting,
    InLine,
    NoNode,
    NotArrived,
    PodAnswer,
    Reason,
    Swapping,
)
from yksched.explain.jobs import awaited_of, fatal_loss_of, together_of
from yksched.explain.nodes import above_largest_node
from yksched.explain.past import PodPast
from yksched.explain.preemption import Preemption, StuckHolder, why_no_preemption
from yksched.reading.scalars import did_you_mean, suggestion
from yksched.rules.quirks import Quirk
from yksched.scenario.apps import PodGroup
from yksched.scheduler.predicates import Veto
from yksched.scheduler.preemption.search import Obstacle
from yksched.scheduler.state.asks import Ask

_MOST_DIGITS = 11  # In a pod's number. No scenario has enough pods to need more.
# These keep the suggestion for a misspelt name quick.
_APPS_TO_SUGGEST_FROM = 500
_PODS_TO_SUGGEST_FROM = 20


class UnknownPodError(LookupError):
    """The scenario has no such pod. The message suggests one."""


@frozen
class PodInScenario:
    job: Job
    group: PodGroup
    number: int


def explain_pod(
    time_machine: TimeMachine, name: str, simulation: Simulation | None = None, at: int | None = None
) -> PodAnswer:
    """Explains a pod where the time machine stands, or in `simulation`, a copy of that run at any moment.

    Raises UnknownPodError.
    """
    simulation = simulation or time_machine.simulation
    return _Explainer(time_machine, simulation).answer(name, time_asked_about(simulation, at))


def time_asked_about(simulation: Simulation, at: int | None) -> int:
    """`at` may be after the run's last step, if nothing happens in between. An endless run may not have reached it."""
    return simulation.now if at is None or simulation.endless else at


def seek_last_change(time_machine: TimeMachine) -> int:
    """Goes to the end of the run, and returns its time.

    A run without `until` idles for up to two hours to be sure that no timer changes anything. That time is left out.
    """
    time_machine.seek(END)
    simulation = time_machine.simulation
    if simulation.scenario.until is not None or simulation.endless:
        return simulation.now
    last_change = simulation.active_at
    time_machine.seek(Goal("now", last_change))
    return last_change


class _Explainer:
    """Explains pods at one moment of a run."""

    def __init__(self, time_machine: TimeMachine, simulation: Simulation) -> None:
        self._time_machine = time_machine
        self._simulation = simulation
        self._workload = simulation.workload
        self._blockers = Blockers(simulation.scheduler)

    def answer(self, name: str, now: int) -> PodAnswer:
        pod = find_pod(self._workload, name)
        ask = self._workload.pods.get(name)
        answer = PodAnswer(
            pod=name,
            t=now,
            finding=self._why_absent(name, pod) if ask is None else self._why_present(ask),
            request=pod.group.resources,
            other_queue=other_queue_of(pod.job),
            gang=gang_of(self._workload, pod.job),
            together=together_of(pod.job, now) if pod.group.together else None,
            failure=fatal_loss_of(pod.job),
        )
        if ask is None:
            return self._with_facts_of_absent_pod(answer, pod)
        return answer if ask.node else self._with_facts_of_pending_pod(answer, ask)

    def _past(self, name: str) -> PodPast:
        return PodPast(self._time_machine, self._simulation, name)

    def _why_present(self, ask: Ask) -> Finding:
        if ask.node is None:
            finding = self._blockers.of(ask)
            is_next = isinstance(finding, InLine) and not finding.starved
            return self._with_pod_ahead(ask, finding) if is_next else finding
        if ask.started:
            return self._past(ask.name).running(ask)
        if ask.partner is None:  # The placeholder was preempted during the swap, so the swap never ends.
            return GangFailed(stranded=True, quirks=(Quirk.DAEMON_PREEMPTS_LEAVING_PLACEHOLDER,))
        placeholder = ask.partner.name
        return Swapping(placeholder=placeholder, node=ask.node, at=self._workload.ends.get(placeholder))

    def _with_pod_ahead(self, ask: Ask, finding: Finding) -> Finding:
        """Runs the next cycle on a copy, to see whether it serves another pod first."""
        assert isinstance(finding, InLine)
        with closing(Checkpoint.of(self._simulation).restore()) as copy:
            story = record_extra_cycle(copy)
        served = [each.pod for each in story.decisions if each.op in (Op.ALLOCATE, Op.REPLACE, Op.RESERVE)]
        if served:
            return finding if ask.name in served else evolve(finding, ahead=served[-1])
        visits = story.ask_visits()
        if visits and visits[-1].own_node and visits[-1].own_node.veto is Veto.TOO_SMALL:
            return evolve(finding, ahead=visits[-1].pod, starved=True, quirks=(Quirk.OVERSIZED_DAEMON_STARVES_ALL,))
        return finding

    def _with_facts_of_pending_pod(self, answer: PodAnswer, ask: Ask) -> PodAnswer:
        preemption = self._preemption(ask)
        return evolve(
            answer,
            waited=answer.t - ask.arrived,
            too_large=above_largest_node(self._workload, answer.request),
            preemption=preemption,
            holder=self._stuck_holder(preemption.shielded_by or _holder_of_nearest_node(answer.finding)),
            scale_up=ScaleUps(self._workload).of(ask),
        )

    def _preemption(self, ask: Ask) -> Preemption:
        status = why_no_preemption(self._blockers, ask)
        if status.obstacle is Obstacle.ALREADY_PREEMPTED:
            return self._past(ask.name).own_preemption() or status
        return status

    def _stuck_holder(self, name: str | None) -> StuckHolder | None:
        holder = self._workload.pods.get(name or "")
        if holder is None or not holder.has_preempted or self._blockers.of(holder).reason is Reason.IN_LINE:
            return None
        status = self._preemption(holder)
        if status.victims_leaving or not status.victims:
            return None
        return StuckHolder(holder.name, holder.request, status)

    def _why_absent(self, name: str, pod: PodInScenario) -> Finding:
        """For a pod that has ended, is still to come, is held by the shim, or was deleted before it ran."""
        job, number = pod.job, pod.number
        if ending := self._past(name).ending():
            return ending
        if job.admission and job.admission.refusal:
            return rejection_of(job)
        group = job.groups.get(pod.group.name)
        if group is None:
            return self._before_submission(job)
        if number >= group.next_number:
            return NotArrived(executor=True) if group.spec.spark else NotArrived(restart=True)
        if job.killed and number in group.numbers_to_come():
            return NotArrived(killed=True)
        if group.deletion:
            return Ended(why=group.deletion, at=group.deleted_at)
        if job.killed:
            return Ended(why=Why.KILLED)
        if job.failed:
            return GangFailed()
        if group.spec.spark and number not in group.numbers_to_come():
            return Ended(why=Deletion.WITHDRAWN)
        return self._still_to_come(pod, group)

    def _before_submission(self, job: Job) -> NotArrived:
        if job.killed:
            return NotArrived(killed=True)
        if awaited := awaited_of(self._workload, job, has_settled=self._has_settled()):
            return NotArrived(app_submitted=False, after_apps=awaited)
        in_shim = self._workload.scenario.shim and job.submit_at <= self._simulation.now
        return NotArrived(at=self._workload.submission_time(job), app_submitted=False, in_shim=in_shim)

    def _has_settled(self) -> bool:
        """Whether the run is known to make no further decision, and to end by itself."""
        simulation, decisions = self._simulation, self._time_machine.decisions
        is_last = bool(decisions) and decisions[-1].op is Op.END and simulation.decision_count >= len(decisions) - 1
        return is_last and simulation.scenario.until is None and not simulation.endless

    def _still_to_come(self, pod: PodInScenario, group: Group) -> Finding:
        job = pod.job
        if finding := over_quota(self._workload, job, group, pod.number, self._simulation.now):
            return finding
        in_shim = self._in_shim_since(pod) is not None
        if job.shim is None:  # Then a gang's pod is not even created until the gang has gathered.
            is_held_for_gang = job.gathered_at is None and group.expected_at is None
        else:
            is_held_for_gang = in_shim and job.shim.holds_pods and waits_for_gang(group, pod.number)
        if is_held_for_gang:
            return self._gathering(job)
        if job.after_driver is not None and not (pod.group.originator or pod.group.placeholder):
            return NotArrived(after=next(each.name for each in job.spec.pods if each.originator), needed=1)
        if group.created_at(pod.number) is not None:
            return NotArrived(at=self._workload.arrival_time(job, group, pod.number), in_shim=in_shim)
        awaited = job.groups[pod.group.after or ""]
        return NotArrived(after=awaited.spec.name, started=awaited.started, needed=awaited.size)

    def _gathering(self, job: Job) -> GangWaiting:
        in_shim = job.shim is not None
        app = self._simulation.scheduler.apps.get(job.id)
        if app is not None and app.pending:
            placeholder = app.pending[0]
            return GangWaiting(in_shim=in_shim, blocked=placeholder.name, blocker=self._blockers.of(placeholder))
        if job.shim is not None and job.shim.ready_at >= self._simulation.now:
            return GangWaiting(in_shim=True, placeholders_at=job.shim.ready_at)
        return GangWaiting(in_shim=in_shim)

    def _in_shim_since(self, pod: PodInScenario) -> int | None:
        """When the pod was created, if it exists and the shim has not handed it over yet."""
        job, group = pod.job, pod.job.groups.get(pod.group.name)
        if not self._workload.scenario.shim or job.stopped:
            return None
        if group is None and pod.group.after is None and not pod.group.placeholder:
            created_at: int | None = job.submit_at + pod.group.delay_of(pod.number)
        elif group is not None and not group.deletion and pod.number in group.numbers_to_come():
            created_at = group.created_at(pod.number)
        else:
            return None
        return created_at if created_at is not None and created_at <= self._simulation.now else None

    def _with_facts_of_absent_pod(self, answer: PodAnswer, pod: PodInScenario) -> PodAnswer:
        finding, workload = answer.finding, self._workload
        since = self._in_shim_since(pod)
        if since is not None:
            answer = evolve(answer, waited=answer.t - since)
        if finding.reason in (Reason.GANG_WAITING, Reason.GANG_FAILED):
            answer = evolve(answer, too_large=above_largest_node(workload, answer.request))
        if isinstance(finding, GangWaiting) and finding.blocked:
            answer = evolve(answer, scale_up=ScaleUps(workload).of(workload.pods[finding.blocked]))
        return answer


def _holder_of_nearest_node(finding: Finding) -> str | None:
    return finding.nearest.reserved_for if isinstance(finding, NoNode) and finding.nearest else None


def find_pod(workload: Workload, name: str) -> PodInScenario:
    """Raises UnknownPodError if the scenario can never have a pod of this name."""
    found = _by_listed_name(workload, name) or _by_generated_name(workload, name)
    if found is None:
        raise UnknownPodError(f"there is no pod called '{name}'{_hint(workload, name)}")
    return found


def _by_listed_name(workload: Workload, name: str) -> PodInScenario | None:
    """An imported pod keeps the name that it had in its cluster."""
    for job in workload.jobs.values():
        for group in job.spec.all_groups:
            if name in group.names:
                return PodInScenario(job, group, group.names.index(name))
    return None


def _by_generated_name(workload: Workload, name: str) -> PodInScenario | None:
    """Any other pod is called app/group-number, with no leading zero."""
    app_id, _, rest = name.rpartition("/")
    group_name, _, digits = rest.rpartition("-")
    job = workload.jobs.get(app_id)
    is_number = digits.isdecimal() and len(digits) <= _MOST_DIGITS
    if job is None or not is_number or digits != str(int(digits)):
        return None
    number = int(digits)
    for group in job.spec.all_groups:
        # A pod that replaces a lost one gets a new number, from `count` upwards.
        restarts = group.restart or job.spec.restart or group.spark
        can_exist = number < group.count or restarts or (group.placeholder and workload.scenario.shim)
        if group.name == group_name and can_exist and number >= len(group.names):
            return PodInScenario(job, group, number)
    return None


def _hint(workload: Workload, name: str) -> str:
    """The end of the message for a wrong name: a similar name, or else an example."""
    app_id = name.rpartition("/")[0]
    jobs = [workload.jobs[each] for each in (app_id, name) if each in workload.jobs]
    names = []
    for job in jobs or list(workload.jobs.values())[:_APPS_TO_SUGGEST_FROM]:
        for group in job.spec.all_groups:
            names += group.pod_names(job.id, range(min(group.count, _PODS_TO_SUGGEST_FROM)))
    if not names:
        return ""
    if run := next((each for each in workload.jobs if each.startswith(f"{name}-")), None):  # A run of that job.
        return did_you_mean(run)
    if "/" not in name and (similar_app := suggestion(name, list(workload.jobs)[:_APPS_TO_SUGGEST_FROM])):
        return similar_app
    return suggestion(name, names) or f"; pods have names like '{names[0]}'"
