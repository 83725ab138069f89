"""The moment to ask about, when the user names none."""

from attrs import evolve, frozen

from yksched.cluster.jobs import Group, Job
from yksched.cluster.shim import ShimWorkload, waits_for_gang
from yksched.cluster.workload import Workload
from yksched.decisions import Decision, Op, Why
from yksched.engine.simulation import Simulation
from yksched.engine.time_machine import END, Checkpoint, Goal, TimeMachine
from yksched.explain import findings
from yksched.explain.admission import other_queue_of, rejection_of
from yksched.explain.autoscaler import growth_for
from yksched.explain.blockers import Blockers, above_largest_node
from yksched.explain.cycles import Eviction, record_extra_cycle
from yksched.explain.findings import Ended, Finding, PodAnswer, Preemption, Reason, Running, StuckHolder
from yksched.explain.gangs import gang_of
from yksched.explain.past import choice_in, eviction_in, replay_decision, successful_search_in
from yksched.explain.preemption import why_no_preemption
from yksched.reading.fields import suggestion
from yksched.resources import total
from yksched.rules.quirks import Quirk
from yksched.scenario.model import PodGroup
from yksched.scheduler.preemption.obstacles import Obstacle
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.nodes import Veto

# WAS explain.names
# Finds a pod in the scenario by its name, whether it has arrived or not.

_MOST_DIGITS = 11  # The most digits in a pod's number. No scenario has enough pods to need more.
# To suggest a name in place of a wrong one, at most this number of apps, and of pods in each group, is compared.
_APPS_TO_SUGGEST_FROM = 500
_PODS_TO_SUGGEST_FROM = 20


class UnknownPodError(LookupError):
    """The scenario has no such pod. The message suggests one."""


@frozen
class PodInScenario:
    """Which pod a name means: its app's job, its group, and its `number` in the group, counted from 0."""

    job: Job
    group: PodGroup
    number: int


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
    """Any other pod is called app/group-number."""
    app_id, _, rest = name.rpartition("/")
    group_name, _, digits = rest.rpartition("-")
    job = workload.jobs.get(app_id)
    is_number = digits.isdecimal() and len(digits) <= _MOST_DIGITS
    if job is None or not is_number or digits != str(int(digits)):  # A generated number has no leading zero.
        return None
    number = int(digits)
    for group in job.spec.all_groups:
        # A pod that replaces a lost one gets a new number, from `count` upwards.
        is_made_again = group.restart or (group.placeholder and workload.scenario.shim)
        can_exist = number < group.count or is_made_again
        # The first pods of a group have the names in `group.names`, if any, and get no generated name.
        if group.name == group_name and can_exist and number >= len(group.names):
            return PodInScenario(job, group, number)
    return None


def _hint(workload: Workload, name: str) -> str:
    """The end of the message for a wrong name: a name that is like it, or else an example."""
    app_id = name.rpartition("/")[0]
    jobs = [workload.jobs[each] for each in (app_id, name) if each in workload.jobs]
    names = []
    for job in jobs or list(workload.jobs.values())[:_APPS_TO_SUGGEST_FROM]:
        for group in job.spec.all_groups:
            names += group.pod_names(job.id, range(min(group.count, _PODS_TO_SUGGEST_FROM)))
    if not names:
        return ""
    if "/" not in name and (like_an_app := suggestion(name, list(workload.jobs)[:_APPS_TO_SUGGEST_FROM])):
        return like_an_app
    return suggestion(name, names) or f"; pods have names like '{names[0]}'"


# WAS explain.absent
# Why the scheduler does not have a pod: it is still to come, the shim holds it, or it was deleted before it ran.
#
# `explain_pod` calls `why_absent`, and gets a finding. `blockers` tells what stops a pending ask, such as a
# placeholder.
# A pod's `number` is its place in its group, from 0. A pod that replaces a lost one gets the group's `next_number`.


def why_absent(workload: Workload, blockers: Blockers, pod: PodInScenario) -> Finding:
    """The finding for a pod that the scheduler does not have.

    Call it only if the app was not rejected, and no decision shows that the pod has ended.
    """
    job, number = pod.job, pod.number
    group = job.groups.get(pod.group.name)
    if group is None:  # A job has no groups until it is submitted.
        return _before_submission(workload, job)
    if number >= group.next_number:
        return findings.NotArrived(restart=True)
    if job.killed and number in group.numbers_to_come():
        return findings.NotArrived(killed=True)
    if group.deletion:  # Kubernetes has deleted the pods of this group that had not started.
        return findings.Ended(why=group.deletion, at=group.deleted_at)
    if job.killed:
        return findings.Ended(why=Why.KILLED)
    if job.failed:
        return findings.GangFailed()
    if _is_held_for_gang(workload, pod, group):
        return _gathering(workload, blockers, job)
    if group.created_at(number) is not None:
        return _on_its_way(workload, pod, group)
    # Only one cause is left: the pod is created after another group has started.
    awaited = job.groups[pod.group.after or ""]
    return findings.NotArrived(after=awaited.spec.name, started=awaited.started, needed=awaited.spec.count)


def waiting_outside_since(workload: Workload, pod: PodInScenario) -> int | None:
    """For a pod that exists but that the shim has not given to the scheduler: when it was created. Otherwise None."""
    job, group = pod.job, pod.job.groups.get(pod.group.name)
    if not workload.scenario.shim or job.stopped:
        return None
    created_at = None
    if group is None and pod.group.after is None and not pod.group.placeholder:
        created_at = job.submit_at + pod.group.delay_of(pod.number)
    elif group is not None and not group.deletion and pod.number in group.numbers_to_come():
        created_at = group.created_at(pod.number)
    if created_at is None or created_at > workload.scheduler.now:
        return None
    return created_at


def _before_submission(workload: Workload, job: Job) -> Finding:
    if job.killed:
        return findings.NotArrived(killed=True)
    in_shim = workload.scenario.shim and job.submit_at <= workload.scheduler.now
    return findings.NotArrived(at=workload.submission_time(job), app_submitted=False, in_shim=in_shim)


def _is_held_for_gang(workload: Workload, pod: PodInScenario, group: Group) -> bool:
    """Whether the pod is kept from the scheduler because its gang has not gathered.

    With the shim, such a pod exists. Without it, the pod is not created until the gang has gathered.
    """
    job = pod.job
    if job.shim is None:
        # `expected_at` is None while the gang, or another group, holds this group back.
        return job.gathered_at is None and group.expected_at is None
    exists = waiting_outside_since(workload, pod) is not None
    return exists and job.shim.holds_pods and waits_for_gang(group, pod.number)


def _gathering(workload: Workload, blockers: Blockers, job: Job) -> Finding:
    """The finding for a pod whose gang is gathering, with what stops the first pending placeholder."""
    finding = findings.GangWaiting(in_shim=job.shim is not None)
    app = workload.scheduler.apps.get(job.id)
    if app is not None and app.pending:
        placeholder = app.pending[0]
        return evolve(finding, blocked=placeholder.name, blocker=blockers.of(placeholder))
    if job.shim is not None and job.shim.ready_at >= workload.scheduler.now:
        return evolve(finding, placeholders_at=job.shim.ready_at)
    return finding


def _on_its_way(workload: Workload, pod: PodInScenario, group: Group) -> Finding:
    """The finding for a pod whose time of creation is known, and that has not reached the scheduler yet."""
    in_shim = waiting_outside_since(workload, pod) is not None
    return findings.NotArrived(at=workload.arrival_time(pod.job, group, pod.number), in_shim=in_shim)


# WAS explain.pod_past
# What the decisions so far say of one pod: how it started, whom it preempted, and how it ended.
#
# `explain_pod` uses this for a pod that runs, has preempted or has ended.
# A decision does not record why it was made. To find that out, its step is run again on a copy of the run.
# `replay_decision` does that, and its `story` has all that the cycle looked at.
# In a decision, `by` is the pod for which a victim is preempted, and `placeholder` is the one that `pod` replaces.


class PodPast:
    """The decisions that name one pod, up to the moment that `simulation` has reached."""

    def __init__(self, time_machine: TimeMachine, simulation: Simulation, name: str) -> None:
        self._history = time_machine
        self._simulation = simulation
        self._name = name
        self._decisions: dict[int, Decision] = {}  # By their index in the history.
        for index, decision in enumerate(time_machine.decisions[: simulation.decision_count]):
            if name in (decision.pod, decision.by, decision.placeholder):
                self._decisions[index] = decision

    def running(self, ask: Ask) -> Running:
        """The finding for a pod that has started."""
        index = self._index_of_last(Op.ALLOCATE)
        assert index is not None and ask.node is not None
        finding = Running(
            node=ask.node, since=self._decisions[index].t or 0, leaving=ask.leaving, eviction=self._eviction()
        )
        workload = self._simulation.workload
        # An orphan is a pod that is leaving because its owner was deleted.
        if isinstance(workload, ShimWorkload) and ask.name in workload.orphans:
            finding = evolve(finding, leaving=Why.OWNER_DELETED)
        if expiry := self._last(Op.EXPIRE):
            finding = evolve(finding, cause=expiry.cause)
        swap_index = self._index_of_last(Op.REPLACE)
        if not _made_by_a_cycle(self._decisions[index]) and swap_index is not None:
            index = swap_index  # The node was chosen at the swap. The pod started when its placeholder had left.
        decision = self._decisions[index]
        if not _made_by_a_cycle(decision):
            return finding
        choice = choice_in(replay_decision(self._history, index).story, decision)
        return evolve(finding, placeholder=decision.placeholder, choice=choice)

    def ending(self) -> Ended | None:
        """The finding for a pod that has ended. None if no decision says that it has."""
        expiry = self._last(Op.EXPIRE)
        end = self._last(Op.RELEASE) or expiry
        if end is None:
            return None
        finding = Ended(why=end.why or Why.EXPIRED, at=end.t, node=end.node, eviction=self._eviction())
        if expiry and finding.why == Why.EXPIRED:
            return evolve(finding, cause=expiry.cause)
        successors = (each.pod for each in self._decisions.values() if each.placeholder == self._name)
        return evolve(finding, successor=next(successors, None))

    def own_preemption(self) -> Preemption | None:
        """The victims that this pod took. A pod preempts only once. None if it did so before an imported run began."""
        index = next((index for index, each in self._decisions.items() if each.by == self._name), None)
        if index is None:
            return None
        search = successful_search_in(replay_decision(self._history, index).story, self._name).search
        return Preemption(
            obstacle=Obstacle.ALREADY_PREEMPTED,
            at=self._decisions[index].t,
            node=search.node,
            victims=tuple(victim.pod for victim in search.victims),
            victims_leaving=sum(victim.pod in self._simulation.workload.pods for victim in search.victims),
            freed=total(victim.request for victim in search.victims),
            quirks=tuple(quirk for quirk in search.quirks if quirk is Quirk.TOO_FEW_VICTIMS),
        )

    def _eviction(self) -> Eviction | None:
        """Why this pod was preempted. None if it was not."""
        index = self._index_of_last(Op.PREEMPT)
        if index is None:
            return None
        return eviction_in(replay_decision(self._history, index), self._decisions[index])

    def _index_of_last(self, op: Op) -> int | None:
        for index, decision in reversed(self._decisions.items()):
            if decision.op is op and decision.pod == self._name:
                return index
        return None

    def _last(self, op: Op) -> Decision | None:
        index = self._index_of_last(op)
        if index is None:
            return None
        return self._decisions[index]


def _made_by_a_cycle(decision: Decision) -> bool:
    """Only a cycle's decisions have tried counts. The others come from actions."""
    return decision.apps_tried is not None


# WAS explain.pods
# Why a pod waits, runs where it does, or has ended.
#
# `explain_pod` finds the pod's state, and gathers the facts for that state into one `PodAnswer`.
# `Blockers` finds what stops a pending ask now. `PodPast` reads the decisions that name a pod, to tell its start or
# end.
# The finding `InLine` means that no check stops the pod. It is `starved` if no cycle will ever reach it.


def explain_pod(
    time_machine: TimeMachine, name: str, simulation: Simulation | None = None, at: int | None = None
) -> PodAnswer:
    """Explains a pod at the moment that `history` has reached, or in `simulation`, a copy of that run at any moment.

    `at` is the time to report. It may be after the run's last step, if nothing happens in between.
    It is ignored for an `endless` run, which was stopped because it made too many decisions.
    Raises UnknownPodError.
    """
    simulation = simulation or time_machine.simulation
    if at is None or simulation.endless:
        at = simulation.now
    return _Explainer(time_machine, simulation).answer(name, at)


class _Explainer:
    """Explains pods at one moment of a run."""

    def __init__(self, time_machine: TimeMachine, simulation: Simulation) -> None:
        self._history = time_machine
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


# WAS explain.moments
# The moment to ask about, when the user names none.


def seek_last_change(time_machine: TimeMachine) -> int | None:
    """Runs the history to its end, then goes back to the last time at which anything happened, and returns that time.

    A scenario's `until` is the time at which it ends. Without one, the run goes on for up to two idle hours,
    to be sure that no timer changes anything. Those hours must not count as part of any pod's wait.
    The history stays at the end, and the result is None, if the scenario has an `until` or the run is `endless`.
    An endless run is one that was stopped because it made too many decisions.
    """
    time_machine.seek(END)
    simulation = time_machine.simulation
    if simulation.scenario.until is not None or simulation.endless:
        return None
    times = [decision.t or 0 for decision in time_machine.decisions[-2:]]  # The very last is `end`, which has no time.
    times += [event.at for event in simulation.scenario.events]
    times += [ask.arrived for ask in simulation.workload.pods.values()]
    last_change = max(times)
    time_machine.seek(Goal("now", last_change))
    return last_change
