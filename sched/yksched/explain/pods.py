"""Why a pod waits, runs where it does, or has ended."""

from attrs import evolve

from yksched.cluster.jobs import Job
from yksched.decisions import Decision, Op, Why
from yksched.engine.checkpoints import Checkpoint
from yksched.engine.history import History
from yksched.engine.simulation import Simulation
from yksched.explain import findings
from yksched.explain.blockers import Blockers
from yksched.explain.findings import Finding, PodAnswer, Preemption
from yksched.explain.gangs import gang_of
from yksched.explain.past import choice_in, eviction_in, hunter_in, replay_decision
from yksched.explain.preemption import why_no_preemption
from yksched.explain.recorder import record_step
from yksched.explain.visits import Eviction
from yksched.reading.fields import suggestion
from yksched.resources import total
from yksched.rules.quirks import Quirk
from yksched.scenario.model import PodGroup
from yksched.scheduler.preemption.search import Obstacle
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.nodes import Veto


class UnknownPodError(LookupError):
    """The scenario has no such pod. The message suggests one."""


def explain_pod(history: History, name: str, simulation: Simulation | None = None, at: int | None = None) -> PodAnswer:
    """As of where the history stands, or a fork of it. `at` is a later time, by which nothing more has happened."""
    simulation = simulation or history.simulation
    return _Inquiry(history, simulation, name).answer(simulation.now if at is None or simulation.endless else at)


def rejection_of(job: Job) -> findings.Rejected:
    assert job.admission is not None
    submission = job.submission(first=True)
    gang_total = submission.gang.total if submission.gang else None
    return findings.Rejected(
        admission=job.admission, user=submission.user, groups=submission.groups, gang_total=gang_total
    )


def _locate(simulation: Simulation, name: str) -> tuple[Job, PodGroup, int]:
    jobs = simulation.workload.jobs
    for job in jobs.values():
        for group in job.spec.all_groups:
            if name in group.names:
                return job, group, group.names.index(name)
    app_id, _, rest = name.rpartition("/")
    stem, _, digits = rest.rpartition("-")
    for group in jobs[app_id].spec.all_groups if app_id in jobs and digits.isdecimal() and len(digits) < 12 else ():
        number = int(digits)
        exists = len(group.names) <= number and (number < group.count or group.restart)
        if group.name == stem and exists and str(number) == digits:
            return jobs[app_id], group, number
    near = [jobs[each] for each in (app_id, name) if each in jobs] or list(jobs.values())[:500]
    names = [
        pod
        for job in near
        for each in job.spec.all_groups
        for pod in each.pod_names(job.id, range(min(each.count, 20)))
    ]
    hint = suggestion(name, names) or (f"; pods have names like '{names[0]}'" if names else "")
    raise UnknownPodError(f"there is no pod called '{name}'{hint}")


class _Inquiry:
    def __init__(self, history: History, simulation: Simulation, name: str) -> None:
        self.history = history
        self.simulation = simulation
        self.workload = simulation.workload
        self.name = name
        self.job, self.group, self.number = _locate(simulation, name)
        self.blockers = Blockers(simulation.scheduler)
        past = enumerate(history.decisions[: simulation.decision_count])
        self.lines = [(index, each) for index, each in past if name in (each.pod, each.by, each.placeholder)]

    def answer(self, now: int) -> PodAnswer:
        ask = self.workload.pods.get(self.name)
        gang = gang_of(self.workload, self.job)
        if ask is None or ask.node is not None:
            finding = self._absent() if ask is None else self._placed(ask)
            return PodAnswer(self.name, now, finding, self.group.resources, gang=gang)
        finding = self.blockers.of(ask)
        if isinstance(finding, findings.InLine) and not finding.starved:
            finding = self._who_is_ahead(finding)
        status = self._preemption(ask, finding)
        holder = self._stuck_holder(finding, status)
        return PodAnswer(self.name, now, finding, ask.request, now - ask.arrived, status, gang, holder)

    def _stuck_holder(self, finding: Finding, own: Preemption) -> findings.StuckHolder | None:
        miss = finding.nearest if isinstance(finding, findings.NoNode) else None
        holder = self.workload.pods.get(own.shielded_by or (miss and miss.reserved_for) or "")
        if holder is None or not holder.has_preempted or isinstance(self.blockers.of(holder), findings.InLine):
            return None
        status = _Inquiry(self.history, self.simulation, holder.name)._preemption(holder, finding)
        return (
            None
            if status.victims_leaving or not status.victims
            else findings.StuckHolder(holder.name, holder.request, status)
        )

    def _last(self, op: Op) -> tuple[int, Decision] | None:
        return next((line for line in reversed(self.lines) if line[1].op is op and line[1].pod == self.name), None)

    def _placed(self, ask: Ask) -> Finding:
        assert ask.node is not None
        if not ask.started and ask.partner:
            placeholder = ask.partner.name
            return findings.Swapping(placeholder=placeholder, node=ask.node, at=self.workload.ends.get(placeholder))
        started = self._last(Op.ALLOCATE)
        assert started is not None
        index, decision = self._last(Op.REPLACE) or started if started[1].apps_tried is None else started
        by_cycle = decision.apps_tried is not None
        return findings.Running(
            node=ask.node,
            since=started[1].t or 0,
            placeholder=decision.placeholder,
            choice=choice_in(replay_decision(self.history, index).story, decision) if by_cycle else None,
            leaving=ask.leaving,
            eviction=self._eviction(),
        )

    def _eviction(self) -> Eviction | None:
        line = self._last(Op.PREEMPT)
        return eviction_in(replay_decision(self.history, line[0]), line[1]) if line else None

    def _absent(self) -> Finding:
        job = self.job
        if line := self._last(Op.RELEASE) or self._last(Op.EXPIRE):
            ended = line[1]
            successor = next((each.pod for _, each in self.lines if each.placeholder == self.name), None)
            why = ended.why or Why.EXPIRED
            return findings.Ended(why=why, at=ended.t, node=ended.node, successor=successor, eviction=self._eviction())
        if job.admission and job.admission.refusal:
            return rejection_of(job)
        group = job.groups.get(self.group.name)
        if job.killed:
            arrived = group and self.number < group.arrived
            return findings.Ended(why=Why.KILLED) if arrived else findings.NotArrived(killed=True)
        if group is None:
            return findings.NotArrived(at=job.submit_at, app_submitted=False)
        if job.failed:
            return findings.GangFailed()
        if self.number >= self.group.count:
            return findings.NotArrived(restart=True)
        if group.arrives_at is not None:
            return findings.NotArrived(at=group.arrives_at)
        if job.gathered_at is None:
            return self._gathering()
        awaited = job.groups[self.group.after or ""]
        return findings.NotArrived(after=awaited.spec.name, started=awaited.started, needed=awaited.spec.count)

    def _gathering(self) -> Finding:
        app = self.workload.scheduler.apps.get(self.job.id)
        if app and app.pending:
            return findings.GangWaiting(blocked=app.pending[0].name, blocker=self.blockers.of(app.pending[0]))
        return findings.GangWaiting()

    def _who_is_ahead(self, finding: findings.InLine) -> Finding:
        """Run the next cycle on a copy, and see which ask it ends on."""
        story = record_step(Checkpoint.of(self.simulation).restore(), one_more_cycle=True)
        visits = [ask for leaf in story.leaves for app in leaf.apps for ask in app.asks]
        decided = [each.pod for each in story.decisions if each.op in (Op.ALLOCATE, Op.REPLACE, Op.RESERVE)]
        if decided:
            return evolve(finding, ahead=None if decided[-1] == self.name else decided[-1])
        if visits and visits[-1].own_node and visits[-1].own_node[1] is Veto.TOO_SMALL:
            return evolve(finding, ahead=visits[-1].pod, starved=True, quirks=(Quirk.OVERSIZED_DAEMON_STARVES_ALL,))
        return finding

    def _preemption(self, ask: Ask, finding: Finding) -> Preemption:
        status = why_no_preemption(self.simulation.scheduler, ask, finding)
        lines = [line for line in self.lines if line[1].by == self.name]
        if status.obstacle is not Obstacle.ALREADY_PREEMPTED or not lines:
            return status
        hunt = hunter_in(replay_decision(self.history, lines[0][0]).story, self.name)[1].hunt
        assert hunt is not None
        return evolve(
            status,
            at=lines[0][1].t,
            node=hunt.node,
            victims=tuple(victim.pod for victim in hunt.victims),
            victims_leaving=sum(victim.pod in self.workload.pods for victim in hunt.victims),
            freed=total(victim.request for victim in hunt.victims),
            quirks=tuple(each for each in hunt.quirks if each is Quirk.TOO_FEW_VICTIMS),
        )
