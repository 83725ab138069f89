"""The stand-in for Kubernetes and the shim: it submits apps, creates their pods, and runs and ends them."""

from __future__ import annotations

from heapq import heappop, heappush

from attrs import define, field

from yksched.cluster.agenda import Action, Rank
from yksched.cluster.jobs import Group, Job
from yksched.decisions import Decision, Op, Why
from yksched.errors import InputError, Problem
from yksched.scenario.model import Scenario
from yksched.scheduler import admission, allocations, updates
from yksched.scheduler.app_states import Signal, count_as_starting, remove_app, signal
from yksched.scheduler.preemption.quota import note_running_arrival
from yksched.scheduler.reservations import reserve
from yksched.scheduler.state.apps import App, State
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.scheduler import Scheduler, Timer
from yksched.units import SECOND, duration_text

ARRIVAL_BATCH = 2000  # Keeps any one step short.
_ALLOCATE = Op.ALLOCATE


@define(eq=False, getstate_setstate=False)
class Workload:
    scenario: Scenario
    scheduler: Scheduler
    agenda: list[Action] = field(factory=list)
    jobs: dict[str, Job] = field(factory=dict)
    pods: dict[str, Ask] = field(factory=dict)  # Those that have arrived and not ended.
    ends: dict[str, int] = field(factory=dict)
    running: int = 0

    def __attrs_post_init__(self) -> None:
        for position, spec in enumerate(self.scenario.apps):
            for number, app_id in enumerate(spec.ids()):
                job = self.jobs[app_id] = Job(app_id, spec, spec.at + number * spec.every)
                rank = Rank.PINNED_SUBMISSION if spec.pinned and not job.submit_at else Rank.SUBMISSION
                heappush(self.agenda, (job.submit_at, rank, (position, number, app_id)))

    def next_action(self) -> Action | None:
        agenda = self.agenda
        while agenda and self._cancelled(*agenda[0]):
            heappop(agenda)
        return agenda[0] if agenda else None

    def _cancelled(self, time: int, rank: Rank, key: tuple[str, ...]) -> bool:
        match rank:
            case Rank.POD_END:
                return self.ends.get(key[0]) != time
            case Rank.TIMER:
                app = self.scheduler.apps.get(key[0])
                placeholder = key[1] is Timer.PLACEHOLDER  # type: ignore[comparison-overlap]
                return not app or time != (app.placeholder_deadline if placeholder else app.completing_deadline)
            case Rank.SUBMISSION | Rank.PINNED_SUBMISSION:
                return self.jobs[key[2]].killed
            case Rank.ARRIVAL | Rank.PINNED_ARRIVAL:
                return self.jobs[key[0]].stopped
        return False

    def submit(self, job: Job) -> None:
        self._admit(job, first=True)
        job.make_groups(self.scheduler)
        for group in job.groups.values():
            if group.spec.placeholder or (group.spec.ages and group.spec.after is None):
                self._expect(job, group)
        if job.spec.gang is None:
            self._open_gate(job)

    def _admit(self, job: Job, *, first: bool) -> None:
        try:
            job.admission = admission.submit(self.scheduler, job.submission(first=first))
        except admission.ImpossibleQueueError as error:
            raise InputError(Problem(self.scenario.file, str(error), job.spec.line, f"app {job.id}")) from None

    def arrive(self, job: Job, group: Group, number: int) -> None:
        scheduler, spec = self.scheduler, group.spec
        if job.id not in scheduler.apps:
            self._admit(job, first=False)
            if job.stopped:
                return
        restarted = number >= spec.count
        running_on = spec.running_on.of(number)
        reserved_on = None if restarted else spec.reserved_on.of(number - spec.running_on.pods)
        alone = restarted or running_on or reserved_on or len(spec.ages) > 1 or not scheduler.shortcuts.batch_arrivals
        after = number + 1 if alone else min(spec.count, number + ARRIVAL_BATCH)
        asks = self._create(job, group, range(number, after), spec.age_of(number))
        if running_on:
            self._arrive_running(asks[0], running_on, spec.line)
        else:
            allocations.add_asks(scheduler, asks)
        if reserved_on:
            self._arrive_reserved(asks[0], reserved_on)
        if job.spec.pinned:
            self._resume(job, asks[0])
        if after < spec.count:
            self._plan_arrival(job, group, after, scheduler.now)

    def _resume(self, job: Job, ask: Ask) -> None:
        """An imported app counts against maxapplications as it did in its cluster."""
        if job.spec.started and ask.app.state is State.ACCEPTED and not self.scheduler.now:
            signal(self.scheduler, ask.app, Signal.RUN)
        if ask.started or ask.reserved:
            count_as_starting(ask.app)

    def _create(self, job: Job, group: Group, numbers: range, age: int) -> list[Ask]:
        app, template = self.scheduler.apps[job.id], group.template
        arrived = self.scheduler.now - age
        created = arrived // SECOND * SECOND
        names = group.spec.pod_names(job.id, numbers)
        asks = [Ask(name, app, template, created, arrived) for name in names]
        for ask in asks if group.spec.has_preempted and numbers.start < group.spec.count else ():
            ask.has_preempted = True
        self.pods.update(zip(names, asks, strict=True))
        job.pods.update(names)
        group.arrived += len(asks)
        return asks

    def _arrive_running(self, ask: Ask, node_name: str, line: int) -> None:
        node = self.scheduler.nodes.by_name.get(node_name)
        if node is None:
            when = duration_text(self.scheduler.now)
            cause = f"{ask.name} arrives at {when} running on '{node_name}', which does not exist at that time"
            raise InputError(Problem(self.scenario.file, cause, line))
        allocations.add_running(self.scheduler, ask, node)
        note_running_arrival(self.scheduler, ask.app.queue)

    def _arrive_reserved(self, ask: Ask, node_name: str) -> None:
        """The reservation is made if the node can take one, as it could when it was recorded."""
        node = self.scheduler.nodes.by_name.get(node_name)
        holders = [*node.reservations.values(), ask] if node else []
        if node and (len(holders) == 1 or all(each.template.required_node for each in holders)):
            reserve(self.scheduler, ask, node)

    def end(self, ask: Ask, why: Why) -> None:
        if ask.started or why is Why.NODE_REMOVED:
            self.scheduler.write(Op.RELEASE, ask, ask.node, why=why.value)
            self.running -= 1
        updates.end_pod(self.scheduler, ask, why)
        job = self._delete(ask)
        group = job.groups[ask.template.group]
        if group.spec.restart and why in (Why.PREEMPTED, Why.NODE_REMOVED):
            self._plan_arrival(job, group, group.next_number, self.scheduler.now)
            group.next_number += 1
            return
        group.ended += 1
        if group.ended == group.spec.count:
            self._end_those_waiting_for(job, group)

    def kill(self, job: Job) -> None:
        job.killed = True
        for name in sorted(job.pods):
            self.end(self.pods[name], Why.KILLED)

    def react(self, decisions: list[Decision]) -> None:
        """Do what follows from the lines that the scheduler has just written."""
        for decision in decisions:
            if decision.op is _ALLOCATE:
                self._started(self.pods[decision.pod])  # type: ignore[index]
            elif decision.op in (Op.PREEMPT, Op.EXPIRE, Op.REPLACE):
                self._told_to_leave(self.pods[decision.placeholder or decision.subject])
            elif decision.op is Op.STATE:
                self._state_changed(self.jobs[decision.subject], State(decision.state or ""))
        timers = self.scheduler.timers
        while timers:
            time, app_id, timer = timers.pop()
            heappush(self.agenda, (time, Rank.TIMER, (app_id, timer)))

    def _started(self, ask: Ask) -> None:
        self.running += 1
        job = self.jobs[ask.app.id]
        group = job.groups[ask.template.group]
        spec = group.spec
        group.started += 1
        if spec.duration is not None:
            self._plan_end(ask, spec.duration)
        elif spec.until is not None and job.groups[spec.until].done:
            self._plan_end(ask, 0)
        if group.started == spec.count:
            self._all_started(job, group, ask.app)

    def _all_started(self, job: Job, group: Group, app: App) -> None:
        for other in job.groups.values():
            if other.spec.after == group.spec.name:
                self._expect(job, other)
        if group.spec.placeholder and job.spec.gang and len(app.placeholders) == job.spec.gang.members:
            self._open_gate(job)

    def _told_to_leave(self, ask: Ask) -> None:
        if ask.started:
            self._plan_end(ask, self.scenario.grace)
        else:
            self._delete(ask)

    def _state_changed(self, job: Job, state: State) -> None:
        if state is State.FAILING:
            job.failed = True
        elif state is State.RESUMING:
            job.resuming = True
        elif state is State.ACCEPTED and job.resuming:
            self._open_gate(job)
        elif state in (State.COMPLETED, State.FAILED):
            remove_app(self.scheduler, self.scheduler.apps[job.id])

    def _open_gate(self, job: Job) -> None:
        if job.gathered_at is None:
            job.gathered_at = self.scheduler.now
            for group in job.groups.values():
                if group.arrives_at is None and group.spec.after is None:
                    self._expect(job, group)

    def _expect(self, job: Job, group: Group) -> None:
        group.arrives_at = self.scheduler.now + group.spec.delay
        if group.spec.count:
            self._plan_arrival(job, group, 0, group.arrives_at)

    def _plan_arrival(self, job: Job, group: Group, number: int, time: int) -> None:
        rank = Rank.PINNED_ARRIVAL if job.spec.pinned and not time else Rank.ARRIVAL
        heappush(self.agenda, (time, rank, (job.id, group.position, number, group.spec.name)))

    def _plan_end(self, ask: Ask, delay: int) -> None:
        time = self.ends[ask.name] = self.scheduler.now + delay
        heappush(self.agenda, (time, Rank.POD_END, (ask.name,)))

    def _end_those_waiting_for(self, job: Job, done: Group) -> None:
        waiting = {name for name, group in job.groups.items() if group.spec.until == done.spec.name}
        for name in job.pods if waiting else ():
            ask = self.pods[name]
            if ask.template.group in waiting and ask.started and not ask.leaving:
                self._plan_end(ask, 0)

    def _delete(self, ask: Ask) -> Job:
        job = self.jobs[ask.app.id]
        job.pods.remove(ask.name)
        del self.pods[ask.name]
        self.ends.pop(ask.name, None)
        return job
