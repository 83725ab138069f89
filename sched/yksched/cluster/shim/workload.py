"""The life of apps and pods on a real cluster, where the shim stands between Kubernetes and the scheduler.

The simulation uses this class in place of `Workload`, unless the scenario has `shim: false`.
Each public method overrides one step of a pod's life. `Workload` and the actions on the agenda call them.
"""

from __future__ import annotations

from attrs import evolve

from yksched.cluster import arrivals
from yksched.cluster.actions import PodEnd
from yksched.cluster.agenda import Rank
from yksched.cluster.jobs import Group, Job
from yksched.cluster.shim import deletions, submissions
from yksched.cluster.shim.apps import PodId
from yksched.cluster.shim.ticks import next_tick
from yksched.cluster.workload import LOST, Workload
from yksched.decisions import Why
from yksched.scenario.model import Scenario
from yksched.scheduler.state.asks import Ask
from yksched.scheduler.state.scheduler import Scheduler


class ShimWorkload(Workload):
    """It changes when pods arrive and how they end. All else is as without the shim."""

    def __init__(self, scenario: Scenario, scheduler: Scheduler) -> None:
        super().__init__(scenario, scheduler)
        self.start_turns: dict[str, int] = {}  # For each running pod, how many pods had started before it.
        self.starts = 0  # The number of pods that have started so far.
        self.orphans: set[str] = set()  # Pods that are leaving because their owner was deleted.

    def submission_time(self, job: Job) -> int:
        return submissions.submission_time(job)

    def submit(self, job: Job) -> None:
        submissions.submit_first(self, job)

    def arrival_time(self, job: Job, group: Group, number: int) -> int:
        """The tick after the pod's creation. What is in the cluster already is not delayed."""
        assert job.shim is not None
        without_shim = super().arrival_time(job, group, number)
        if submissions.is_in_cluster_already(job, group, number, without_shim):
            return max(without_shim, self.scheduler.now)
        return max(next_tick(without_shim), job.shim.ready_at, self.scheduler.now)

    def arrive(self, job: Job, group: Group, number: int) -> None:
        """Hand the pod to the scheduler, unless it must wait for its gang or for a later tick."""
        pod, now = PodId(group.spec.name, number), self.scheduler.now
        if job.id not in self.scheduler.apps:  # The app has completed, so this pod submits it again.
            submissions.submit_again(self, job, pod)
            if job.stopped:
                return
        assert job.shim is not None
        arrives_at = self.arrival_time(job, group, number)
        if job.shim.holds_pods and submissions.waits_for_gang(group, number):
            job.shim.held.append(pod)
            group.arrives_at = None  # Not known until `let_pods_come` is called.
        elif arrives_at > now:
            self.plan_arrival(job, group, number, arrives_at)
        else:
            self._hand_over(job, group, pod)

    def let_pods_come(self, job: Job) -> None:
        """The pods that were held for the gang reach the scheduler at the next tick."""
        assert job.shim is not None
        if not job.shim.holds_pods:
            return
        now = job.gathered_at = self.scheduler.now
        job.shim.holds_pods = False
        job.shim.ready_at = max(job.shim.ready_at, next_tick(now))
        for pod in job.shim.held:
            group = job.groups[pod.group]
            group.arrives_at = job.shim.ready_at
            self.plan_arrival(job, group, pod.number, job.shim.ready_at)
        job.shim.held.clear()

    def plan_run(self, job: Job, group: Group, ask: Ask) -> None:
        self.start_turns[ask.name] = self.starts
        self.starts += 1
        if group.spec.until is None:
            super().plan_run(job, group, ask)  # For a pod with `until`, `group_done` plans the end.

    def plan_end(self, ask: Ask, delay: int) -> None:
        """Pods that are due to end at the same time end in the order in which they started."""
        time = self.ends[ask.name] = self.scheduler.now + delay
        self.agenda.plan(time, Rank.POD_END, PodEnd(self.start_turns[ask.name], ask.name))

    def grace_of(self, ask: Ask) -> int:
        """The shim makes placeholders with a grace period of 0. Upstream: newPlaceholder."""
        if ask.template.placeholder:
            return 0
        return super().grace_of(ask)

    def told_to_leave(self, ask: Ask) -> None:
        if ask.name not in self.orphans:  # The end of an orphan is planned already.
            super().told_to_leave(ask)

    def end_as_planned(self, ask: Ask) -> None:
        self._put_off_other_ends(ask)
        if ask.name in self.orphans:
            self.end(ask, Why.OWNER_DELETED)
        else:
            super().end_as_planned(ask)

    def end(self, ask: Ask, why: Why) -> None:
        self.start_turns.pop(ask.name, None)
        self.orphans.discard(ask.name)
        # It was preempted or lost its node. A killed app is not included, because all its pods end anyway.
        if why in LOST:
            deletions.delete_what_it_owns(self, ask)
        super().end(ask, why)

    def group_done(self, job: Job, done: Group) -> None:
        deletions.plan_end_of_followers(self, job, done)

    def _hand_over(self, job: Job, group: Group, pod: PodId) -> None:
        """The app's first pod is the scheduler's originator, so it has a template of its own."""
        shim, template = job.shim, group.template
        assert shim is not None
        numbers = arrivals.numbers_arriving_with(pod.number, group, self.scheduler)
        is_first = pod == shim.first_pod
        if is_first and not job.spec.pinned:
            numbers, template = numbers[:1], evolve(template, originator=True)
        first = arrivals.hand_over(self, job, group, numbers, template)[0]
        if is_first:
            shim.first_pod_name = first.name
        if group.spec.originator and shim.driver_name is None:
            shim.driver_name = first.name
        self.plan_rest_of_group(job, group, numbers.stop)

    def _put_off_other_ends(self, ask: Ask) -> None:
        """Delay the other pods that are due to end now, so that they end 1 ms apart.

        The scheduler then gives each pod's room to other pods before it hears of the next end.
        """
        delay = 1
        while entry := self.agenda.peek(self):
            time, _, action = entry
            if time > self.scheduler.now or not isinstance(action, PodEnd):
                return
            self.agenda.pop()
            if action.pod != ask.name:
                self.plan_end(self.pods[action.pod], delay)
                delay += 1
