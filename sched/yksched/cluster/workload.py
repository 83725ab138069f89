"""The stand-in for Kubernetes. It submits apps, creates their pods, and runs and ends them.

The actions on the agenda call `submit`, `arrive`, `end_as_planned` and `kill`.
After each step that decides anything, the simulation calls `react`, which plans what follows, such as a pod's end.
To *plan* is to put an action on the agenda. Actions that are due at the same time run in the order of their `Rank`.
A `spec` is the entry of the scenario for an app or a group of pods.
A group's `spec.after` names a group that must start before it. Its `spec.until` names one whose end also ends it.
"""

from __future__ import annotations

from typing import Any

from yksched.cluster import arrivals
from yksched.cluster.actions import Arrive, PodEnd, Rollout, ScenarioEvent, Submit, Timeout
from yksched.cluster.agenda import Agenda, Entry, Rank
from yksched.cluster.autoscaler.pools import Autoscaler
from yksched.cluster.jobs import Group, Job, Recreated
from yksched.decisions import Decision, Op, Why
from yksched.scenario.model import Scenario
from yksched.scheduler import updates
from yksched.scheduler.pending import remove_app
from yksched.scheduler.state.apps import State
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.scheduler import Scheduler
from yksched.sharing import Shared

# Looking up a member of an enum is slow, and these are used for every pod.
_ALLOCATE, _RELEASE, _STATE = Op.ALLOCATE, Op.RELEASE, Op.STATE
_TELLS_TO_LEAVE = (Op.PREEMPT, Op.EXPIRE, Op.REPLACE)
LOST = (Why.PREEMPTED, Why.NODE_REMOVED)  # A pod that ends for one of these reasons was stopped before it finished.


class Workload:
    """Pods go straight to the scheduler. The subclass in shim/workload.py adds the shim in between."""

    def __init__(self, scenario: Scenario, scheduler: Scheduler) -> None:
        self.scenario = scenario
        self.scheduler = scheduler
        self.jobs: dict[str, Job] = {}
        # Only these jobs may change. All others are *resting*: still to come, or over. Checkpoints share those.
        self.active_jobs: dict[str, Job] = {}
        self.pods: dict[str, Ask] = {}  # Those that have arrived and not ended.
        self.ends: dict[str, int] = {}  # When each pod ends, if that is known.
        self.running = 0  # How many pods have started and not ended.
        self.autoscaler = Autoscaler.of(list(scenario.pools))
        self.agenda = Agenda.of([*self._make_jobs(), *self._events()])
        self._job_ids = Shared(tuple(self.jobs))  # The keys of `jobs`, for `__setstate__`.

    def __getstate__(self) -> dict[str, Any]:
        """A checkpoint keeps the resting jobs in a tuple, which takes a fifth of the memory of a dict."""
        resting = self.jobs | dict.fromkeys(self.active_jobs)  # An active job becomes None, to keep the positions.
        return self.__dict__ | {"jobs": Shared(tuple(resting.values()))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self.jobs = dict(zip(self._job_ids.value, state["jobs"].value, strict=True))
        self.jobs.update(self.active_jobs)

    def job_to_change(self, app_id: str) -> Job:
        """The job, which is first copied if checkpoints may share it."""
        if app_id not in self.active_jobs:
            self.jobs[app_id] = self.active_jobs[app_id] = self.jobs[app_id].copy_for(self.scheduler)
        return self.active_jobs[app_id]

    def submit(self, job: Job) -> None:
        """Submit a new app, and plan the arrival of the groups that nothing holds back."""
        arrivals.admit(self, job, job.submission(first=True))
        job.make_groups(self.scheduler)
        for group in job.groups.values():
            exists_already = group.spec.ages and group.spec.after is None  # A pod with an age was created earlier.
            if group.spec.placeholder or exists_already:
                self.expect(job, group)
        if job.spec.gang is None:
            self.let_pods_come(job)

    def arrive(self, job: Job, group: Group, number: int) -> None:
        """A pod reaches the scheduler, and with it as many of the following ones as are just like it."""
        if job.id not in self.scheduler.apps:  # The app has completed, so this pod submits it again.
            arrivals.admit(self, job, job.submission(first=False))
            if job.stopped:
                return
        numbers = arrivals.numbers_arriving_with(number, group, self.scheduler)
        arrivals.hand_over(self, job, group, numbers, group.template)
        self.plan_rest_of_group(job, group, numbers.stop)

    def end_as_planned(self, ask: Ask) -> None:
        """End the pod for the reason for which it was told to leave. If it was not told to, it has finished."""
        self.end(ask, ask.leaving or Why.FINISHED)

    def end(self, ask: Ask, why: Why) -> None:
        """The pod is gone, whether it ran or was pending."""
        scheduler = self.scheduler
        # A pod that ran on a removed node no longer counts as `started`: `updates.remove_node` has taken it off.
        if ask.started or why is Why.NODE_REMOVED:
            text = why._value_  # All decisions share this one string, where str() would make one for each.
            scheduler.decisions.append(Decision(scheduler.now, _RELEASE, ask.name, ask.node, why=text))
            self.running -= 1
        updates.end_pod(scheduler, ask, why)
        job = self._delete(ask)
        group = job.groups[ask.template.group]
        duration = group.durations.pop(ask.name, None)
        if group.spec.restart and why in LOST and group.deletion is None:
            self.create_again(job, group, Recreated(scheduler.now, duration))
            return
        group.ended += 1
        if group.ended == group.spec.count:
            self.group_done(job, group)

    def kill(self, job: Job) -> None:
        job.killed = True
        for name in sorted(job.pods):
            self.end(self.pods[name], Why.KILLED)

    def react(self, decisions: list[Decision]) -> None:
        """Do what follows from the decisions that the scheduler has just made."""
        for decision in decisions:
            op = decision.op
            if op is _ALLOCATE:
                self._started(self.pods[decision.pod or ""])
            elif op is _STATE:
                self.state_changed(self.jobs[decision.app or ""], decision.state)
            elif op in _TELLS_TO_LEAVE:
                # In a swap it is the placeholder that leaves. Otherwise it is the decision's own pod.
                self.told_to_leave(self.pods[decision.placeholder or decision.subject])
        timers = self.scheduler.timers
        while timers:
            started = timers.pop()
            self.agenda.plan(started.due, Rank.TIMER, Timeout(started.app, started.timer))

    # The steps of a pod's life. `ShimWorkload` overrides some of them.

    def submission_time(self, job: Job) -> int:
        return job.submit_at

    def let_pods_come(self, job: Job) -> None:
        """Plan the arrival of the real pods. The app has no gang, or its gang has gathered or has timed out."""
        if job.gathered_at is not None:
            return
        job.gathered_at = self.scheduler.now
        for group in job.groups.values():
            if group.expected_at is None and group.spec.after is None:
                self.expect(job, group)

    def expect(self, job: Job, group: Group) -> None:
        """Nothing holds the group back any longer, so its pods arrive after their delay."""
        group.expected_at = self.scheduler.now
        self.plan_group(job, group)

    def plan_group(self, job: Job, group: Group) -> None:
        """Plan the arrival of a group's pods.

        If each pod has its own delay, all are planned. Otherwise only the first is, and `arrive` handles the rest.
        """
        count = group.spec.count if group.spec.delays else min(1, group.spec.count)
        times = [self.arrival_time(job, group, number) for number in range(count)]
        for number, time in enumerate(times):
            self.plan_arrival(job, group, number, time)
        group.arrives_at = min(times, default=self.scheduler.now)

    def plan_rest_of_group(self, job: Job, group: Group, number: int) -> None:
        """Plan the arrival of the pod with this number, if there is one and `plan_group` has not planned it."""
        if number < group.spec.count and not group.spec.delays:
            self.plan_arrival(job, group, number, self.arrival_time(job, group, number))

    def arrival_time(self, job: Job, group: Group, number: int) -> int:
        """When a pod whose time of creation is known reaches the scheduler."""
        created_at = group.created_at(number)
        assert created_at is not None
        return created_at + group.spec.age_of(number)  # A pod with an age was created that long before it arrives.

    def plan_arrival(self, job: Job, group: Group, number: int, time: int) -> None:
        rank = Rank.PINNED_ARRIVAL if job.spec.pinned and time == 0 else Rank.ARRIVAL
        self.agenda.plan(time, rank, Arrive(job.id, group.position, number, group.spec.name))

    def plan_run(self, job: Job, group: Group, ask: Ask) -> None:
        """Plan the end of a pod that has just started, if that is known."""
        spec = group.spec
        duration = group.durations[ask.name] if spec.durations else spec.duration
        if duration is not None:
            self.plan_end(ask, duration)
        elif spec.until is not None and job.groups[spec.until].done:
            self.plan_end(ask, 0)

    def plan_end(self, ask: Ask, delay: int) -> None:
        """This replaces any earlier plan for the pod's end."""
        time = self.ends[ask.name] = self.scheduler.now + delay
        self.agenda.plan(time, Rank.POD_END, PodEnd(0, ask.name))  # With 0 for all, ties go by the name of the pod.

    def told_to_leave(self, ask: Ask) -> None:
        """A running pod ends after its grace period. One that has not started is deleted at once."""
        if ask.started:
            self.plan_end(ask, self.grace_of(ask))
        else:
            self._delete(ask)

    def grace_of(self, ask: Ask) -> int:
        """How long the pod takes to leave."""
        grace = self.jobs[ask.app.id].groups[ask.template.group].spec.grace
        return self.scenario.grace if grace is None else grace

    def create_again(self, job: Job, group: Group, pod: Recreated) -> None:
        """Give a new pod the group's next number, and plan its arrival."""
        number = group.next_number
        group.next_number += 1
        group.recreated[number] = pod
        self.plan_arrival(job, group, number, self.arrival_time(job, group, number))

    def group_done(self, job: Job, done: Group) -> None:
        """All pods of the group `done` have ended. The running pods whose `until` names that group end now."""
        for ask in self.pods_lasting_until(job, done):
            if ask.started and not ask.leaving:
                self.plan_end(ask, 0)

    def pods_lasting_until(self, job: Job, done: Group) -> list[Ask]:
        groups = {name for name, group in job.groups.items() if group.spec.until == done.spec.name}
        if not groups:
            return []
        return [self.pods[name] for name in sorted(job.pods) if self.pods[name].template.group in groups]

    def state_changed(self, job: Job, state: str | None) -> None:
        """Follow a change of the app's state in the scheduler."""
        if state == State.FAILING:
            job.failed = True
        elif state == State.RESUMING:
            job.resuming = True
        elif state == State.ACCEPTED and job.resuming:
            self.let_pods_come(job)
        elif state in (State.COMPLETED, State.FAILED):
            remove_app(self.scheduler, self.scheduler.apps[job.id])
            self._put_to_rest(job)

    def _started(self, ask: Ask) -> None:
        """Plan the pod's end, and let the pods come that waited for its group or for its gang."""
        self.running += 1
        # The node is no longer empty. For the autoscaler, a pod with a required node does not count.
        if self.autoscaler.empty_since and not ask.template.required_node:
            self.autoscaler.empty_since.pop(ask.node or "", None)
        job = self.jobs[ask.app.id]
        group = job.groups[ask.template.group]
        group.started += 1
        self.plan_run(job, group, ask)
        if group.started == group.spec.count:
            for other in job.groups.values():
                if other.spec.after == group.spec.name:
                    self.expect(job, other)
        gang = job.spec.gang
        if group.spec.placeholder and gang and len(ask.app.placeholders) == gang.members:
            self.let_pods_come(job)

    def _delete(self, ask: Ask) -> Job:
        job = self.jobs[ask.app.id]
        job.pods.remove(ask.name)
        del self.pods[ask.name]
        self.ends.pop(ask.name, None)
        return job

    def _put_to_rest(self, job: Job) -> None:
        """The app has left its queue. If another pod of it arrives, `job_to_change` brings the job back."""
        if not job.pods:
            del self.active_jobs[job.id]
            for group in job.groups.values():
                self.scheduler.forget_shape(group.template.shape)

    def _make_jobs(self) -> list[Entry]:
        """Fill `jobs`, and return the agenda's entries that submit them."""
        submissions: list[Entry] = []
        for position, spec in enumerate(self.scenario.apps):
            for number, app_id in enumerate(spec.ids()):
                job = self.jobs[app_id] = Job(app_id, spec, spec.at + number * spec.every)
                rank = Rank.PINNED_SUBMISSION if spec.pinned and job.submit_at == 0 else Rank.SUBMISSION
                submissions.append((self.submission_time(job), rank, Submit(position, number, app_id)))
        return submissions

    def _events(self) -> list[Entry]:
        events = enumerate(self.scenario.events)
        entries: list[Entry] = [(event.at, Rank.EVENT, ScenarioEvent(position)) for position, event in events]
        if self.scenario.rollout:
            entries.append((0, Rank.ROLLOUT, Rollout()))
        return entries
