"""The actions that a workload puts on its agenda."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, NamedTuple

from yksched.decisions import Decision, Op
from yksched.scenario.events import AddNodes, Cordon, Kill, Reconfigure, RemoveNode, ResizeNode, ResizePool
from yksched.scheduler import gangs, updates
from yksched.scheduler.configuration import configure, try_out
from yksched.scheduler.state.scheduler import Scheduler, Timer

if TYPE_CHECKING:
    from yksched.cluster.workload import Workload

BEFORE_ALL_ENDS: Final = -1  # The `turn` of a `PodEnd` is 0 or more.


class Submit(NamedTuple):
    position: int  # Among all apps of the scenario.
    app: str

    def is_cancelled(self, workload: Workload, time: int) -> bool:
        job = workload.jobs[self.app]
        return job.killed or job.planned_at > workload.last_creation

    def perform(self, workload: Workload) -> None:
        job = workload.job_to_change(self.app)
        workload.submit(job)
        workload.note_if_finished(job)  # It may have no pods.


class Arrival(NamedTuple):
    app: str
    position: int  # Of the group.
    number: int
    group: str

    def is_cancelled(self, workload: Workload, time: int) -> bool:
        job = workload.jobs[self.app]
        group = job.groups[self.group]
        return job.stopped or group.deletion is not None or self.number in group.cancelled

    def perform(self, workload: Workload) -> None:
        job = workload.job_to_change(self.app)
        workload.arrive(job, job.groups[self.group], self.number)


class PodEnd(NamedTuple):
    """A pod finishes, or has left after it was told to."""

    turn: int  # With the shim, how many pods started before it. Without, it is 0, and ties go by name.
    pod: str

    def is_cancelled(self, workload: Workload, time: int) -> bool:
        return workload.ends.get(self.pod) != time

    def perform(self, workload: Workload) -> None:
        workload.end_as_planned(workload.pods[self.pod])


class RanksFinish(NamedTuple):
    turn: int
    app: str

    def is_cancelled(self, workload: Workload, time: int) -> bool:
        ranks = workload.jobs[self.app].ranks
        return ranks is None or ranks.next_end() != time

    def perform(self, workload: Workload) -> None:
        ranks = workload.job_to_change(self.app).ranks
        assert ranks is not None
        for name in ranks.take_finished(workload.scheduler.now):
            workload.plan_end(workload.pods[name], 0)
        workload.plan_ranks(self.app, ranks)


class DeletePods(NamedTuple):
    """The app has failed."""

    turn: int
    app: str

    def is_cancelled(self, workload: Workload, time: int) -> bool:
        return not workload.jobs[self.app].pods

    def perform(self, workload: Workload) -> None:
        for name in sorted(workload.jobs[self.app].pods):
            workload.delete_orphan(workload.pods[name])


class Timeout(NamedTuple):
    app: str
    timer: Timer

    def is_cancelled(self, workload: Workload, time: int) -> bool:
        app = workload.scheduler.apps.get(self.app)
        if app is None:
            return True
        deadline = app.placeholder_deadline if self.timer is Timer.PLACEHOLDER else app.completing_deadline
        return deadline != time

    def perform(self, workload: Workload) -> None:
        scheduler = workload.scheduler
        if self.timer is Timer.PLACEHOLDER:
            gangs.placeholder_timeout(scheduler, scheduler.apps[self.app])
        else:
            gangs.completing_timeout(scheduler, scheduler.apps[self.app])


class Rollout(NamedTuple):
    def is_cancelled(self, workload: Workload, time: int) -> bool:
        return False

    def perform(self, workload: Workload) -> None:
        assert workload.scenario.rollout is not None
        configure(workload.scheduler, workload.scenario.rollout)
        workload.guarantees.note_all(workload.scheduler.root, 0, new_since=0)


class ScenarioEvent(NamedTuple):
    position: int  # Among the scenario's events.

    def is_cancelled(self, workload: Workload, time: int) -> bool:
        return False

    def perform(self, workload: Workload) -> None:
        """As in YuniKorn, a change to a node that does not exist at this time is ignored."""
        scheduler, nodes = workload.scheduler, workload.scheduler.nodes
        match workload.scenario.events[self.position].change:
            case AddNodes(group):
                workload.add_nodes(group, group.names(), cordoned=group.cordoned)
                updates.update_root_maximum(scheduler)
            case RemoveNode(name) if name in nodes.by_name:
                workload.remove_node(nodes.by_name[name])
            case Cordon(name, cordoned) if name in nodes.by_name:
                nodes.cordon(nodes.by_name[name], cordoned)
            case ResizeNode(name, capacity) if name in nodes.by_name:
                nodes.resize(nodes.by_name[name], capacity)
                updates.update_root_maximum(scheduler)
            case ResizePool() as resize:
                workload.autoscaler.resize_pool(resize)
            case Kill(app_id):
                workload.kill(workload.job_to_change(app_id))
            case Reconfigure() as change:
                workload.guarantees.note_all(scheduler.root, scheduler.now, new_since=0)
                _reconfigure(scheduler, change)
                workload.guarantees.note_all(scheduler.root, scheduler.now, new_since=scheduler.now)


def _reconfigure(scheduler: Scheduler, change: Reconfigure) -> None:
    if change.config:
        configure(scheduler, change.config)
    elif change.unbuildable_config:
        try_out(scheduler, change.unbuildable_config)  # Its limits may still take effect: Quirk.LIMITS_LOAD_TWICE.
    scheduler.decisions.append(Decision(scheduler.now, Op.RECONFIGURE if change.config else Op.REJECT_CONFIG))
