"""Pods that Kubernetes deletes: those whose owner was deleted, and those whose job is over.

`ShimWorkload` calls this when a pod is lost, and when all pods of a group have ended.
A *follower* is a pod that runs `until` another group is done, as a driver runs until its executors are.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from yksched.cluster.agenda import Rank
from yksched.cluster.jobs import Deletion, Group, Job
from yksched.decisions import Why
from yksched.scheduler.state.asks import Ask

if TYPE_CHECKING:
    from yksched.cluster.shim.workload import ShimWorkload
    from yksched.cluster.workload import Workload

FOLLOWER_DELAY = 100  # The milliseconds that a running follower takes to notice that the other group is done.
# Actions of the rank POD_END that are due together are sorted by `turn`. That of a pod's end is 0 or more.
_BEFORE_ALL_ENDS = -1


class EndFollowers(NamedTuple):
    """The action that ends the followers of one group. It runs before the ends of pods that are due at that time."""

    turn: int
    app: str
    done_group: str

    def is_cancelled(self, workload: Workload, time: int) -> bool:
        return workload.jobs[self.app].killed

    def perform(self, workload: Workload) -> None:
        """A pod that has not started is deleted before any cycle can give it the room that has just come free."""
        job = workload.job_to_change(self.app)
        pods = workload.pods_lasting_until(job, job.groups[self.done_group])
        for group in _followers(job, self.done_group):
            _close(workload, job, group, Deletion.UNTIL_GROUP_DONE)
        for ask in pods:
            if not ask.started:
                workload.end(ask, Why.KILLED)
            elif ask.name not in workload.ends:  # It is running, and no end is planned for it yet.
                workload.plan_end(ask, FOLLOWER_DELAY)


def plan_end_of_followers(workload: Workload, job: Job, done: Group) -> None:
    if _followers(job, done.spec.name):
        action = EndFollowers(_BEFORE_ALL_ENDS, job.id, done.spec.name)
        workload.agenda.plan(workload.scheduler.now, Rank.POD_END, action)


def delete_what_it_owns(workload: ShimWorkload, owner: Ask) -> None:
    """Delete the pods that belong to this lost pod, as Kubernetes does.

    The app's first pod owns the placeholders. A driver owns the pods that were created after it.
    Nothing creates a driver again, and a driver that is gone creates no more pods.
    """
    job = workload.jobs[owner.app.id]
    assert job.shim is not None
    is_first_pod, is_driver = owner.name == job.shim.first_pod_name, owner.name == job.shim.driver_name
    if not (is_first_pod or is_driver):
        return
    for group in job.groups.values():
        is_owned = is_first_pod if group.spec.placeholder else is_driver
        if is_owned:
            _close(workload, job, group, Deletion.OWNER_DELETED)
    for name in sorted(job.pods):
        ask = workload.pods[name]
        if ask.template.placeholder:
            is_owned = is_first_pod
        else:
            is_owned = is_driver and _creation_order(job, ask) > _creation_order(job, owner)
        if is_owned:
            _delete_orphan(workload, ask)


def _creation_order(job: Job, ask: Ask) -> tuple[int, int, bool]:
    """Pods of the same instant are created in the order of the file. A driver is the first of its group."""
    assert job.shim is not None
    return ask.arrived, job.groups[ask.template.group].position, ask.name != job.shim.driver_name


def _delete_orphan(workload: ShimWorkload, ask: Ask) -> None:
    """Delete a pod whose owner is lost.

    A running pod leaves after its grace period. The scheduler does not know of that until the pod has gone.
    """
    if not ask.started:
        # `start_turns` holds the pods that have started and not ended. If this pod is there, its node is being removed.
        # `remove_node` in cluster/events.py will then end it.
        has_lost_its_node = ask.name in workload.start_turns
        if not has_lost_its_node:
            workload.end(ask, Why.OWNER_DELETED)
    elif not ask.leaving:
        workload.orphans.add(ask.name)
        workload.plan_end(ask, workload.grace_of(ask))


def _followers(job: Job, done_group: str) -> list[Group]:
    return [group for group in job.groups.values() if group.spec.until == done_group]


def _close(workload: Workload, job: Job, group: Group, deletion: Deletion) -> None:
    """The pods of the group that have not arrived never will. They count as ended."""
    if group.deletion:
        return
    group.deletion, group.deleted_at = deletion, workload.scheduler.now
    was_done = group.done
    group.ended += len(group.numbers_to_come())
    if group.done and not was_done:
        workload.group_done(job, group)
