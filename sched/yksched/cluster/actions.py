"""The kinds of action. Each is a named tuple. Those of one kind and time run in the order of their fields.

When an action is due, the simulation calls its `perform`.
Before that, the agenda calls `is_cancelled` with the action's planned time, and drops the action if that is true.
So nothing has to be taken off the agenda when a plan changes.
Between the kinds, `Rank` in agenda.py gives the order.

`workload.job_to_change` gives a job that may be changed: it first copies one that checkpoints may share.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from yksched.cluster.events import apply_change
from yksched.scheduler import gangs
from yksched.scheduler.configuration import configure
from yksched.scheduler.state.scheduler import Timer

if TYPE_CHECKING:
    from yksched.cluster.workload import Workload


class Rollout(NamedTuple):
    """The scenario's `rollout` replaces its config."""

    def is_cancelled(self, workload: Workload, time: int) -> bool:
        return False

    def perform(self, workload: Workload) -> None:
        assert workload.scenario.rollout is not None
        configure(workload.scheduler, workload.scenario.rollout)


class ScenarioEvent(NamedTuple):
    """One of the scenario's events happens, such as the loss of a node."""

    position: int  # Among the scenario's events.

    def is_cancelled(self, workload: Workload, time: int) -> bool:
        return False

    def perform(self, workload: Workload) -> None:
        apply_change(workload, workload.scenario.events[self.position].change)


class PodEnd(NamedTuple):
    """A pod finishes, or has left after it was told to."""

    # With the shim, this is the number of pods that started before this one, so pods end in the order of their starts.
    # Without the shim it is 0, so pods end in the order of their names.
    turn: int
    pod: str

    def is_cancelled(self, workload: Workload, time: int) -> bool:
        # The pod has gone already, or its end has been planned again for another time.
        return workload.ends.get(self.pod) != time

    def perform(self, workload: Workload) -> None:
        workload.end_as_planned(workload.pods[self.pod])


class Timeout(NamedTuple):
    """One of the scheduler's timers fires."""

    app: str
    timer: Timer  # Either the timeout of the app's placeholders, or the end of its state Completing.

    def is_cancelled(self, workload: Workload, time: int) -> bool:
        app = workload.scheduler.apps.get(self.app)
        if app is None:
            return True
        if self.timer is Timer.PLACEHOLDER:
            return app.placeholder_deadline != time
        return app.completing_deadline != time

    def perform(self, workload: Workload) -> None:
        scheduler = workload.scheduler
        if self.timer is Timer.PLACEHOLDER:
            gangs.placeholder_timeout(scheduler, scheduler.apps[self.app])
        else:
            gangs.completing_timeout(scheduler, scheduler.apps[self.app])


class Submit(NamedTuple):
    """An app is submitted."""

    position: int  # Of its entry in the scenario.
    number: int  # Among the apps of that entry.
    app: str

    def is_cancelled(self, workload: Workload, time: int) -> bool:
        return workload.jobs[self.app].killed

    def perform(self, workload: Workload) -> None:
        workload.submit(workload.job_to_change(self.app))


class Arrive(NamedTuple):
    """A pod reaches the scheduler. The next pods of its group may come with it."""

    app: str
    position: int  # Of its group in the app, with the task groups first.
    number: int  # Of the pod in its group.
    group: str

    def is_cancelled(self, workload: Workload, time: int) -> bool:
        job = workload.jobs[self.app]
        return job.stopped or job.groups[self.group].deletion is not None

    def perform(self, workload: Workload) -> None:
        job = workload.job_to_change(self.app)
        workload.arrive(job, job.groups[self.group], self.number)
