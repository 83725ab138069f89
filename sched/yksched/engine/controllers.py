"""The controllers of a cluster that has a node pool."""

from abc import ABC, abstractmethod
from typing import ClassVar

from yksched.cluster.agenda import Rank
from yksched.cluster.autoscaler import scan
from yksched.cluster.workload import Workload
from yksched.scheduler.admission import remove_unused_queues
from yksched.scheduler.marking import mark_pods
from yksched.scheduler.preemption.quota_deadlines import deadlines
from yksched.scheduler.state.asks import NEVER
from yksched.units import SECOND

# WAS engine.clock
# The grid on which the virtual clock moves. All times are milliseconds from the start of the run.

CYCLE_INTERVAL = 100  # When a cycle places nothing, the next one runs at the next multiple of this.


def next_multiple(interval: int, after: int) -> int:
    """The first multiple of `interval` that is later than `after`."""
    return (after // interval + 1) * interval


# WAS engine.controllers
# Periodic work. Each controller says when it next has anything to do, so the clock can jump over the rest.
#
# The simulation gives each controller its turns, and asks `next_wake` and `busy_until` before it moves the clock.
# `changes` is the run's count of the actions, and of the cycles that changed anything. Times are milliseconds.


class Controller(ABC):
    """It has a turn at every multiple of its `interval` after 0. It holds plain data only, so it can be copied.

    A turn can do something only if the run has changed since the last turn, or if the controller's `deadline` has come.
    """

    rank: ClassVar[Rank]  # Where its turn comes among the actions of the same instant.
    interval: ClassVar[int]  # The time between its turns.

    def __init__(self) -> None:
        self.changes_seen = -1  # The run's count of changes at its last turn.
        self.deadline = NEVER  # From this time it has work, even if nothing has changed.

    @abstractmethod
    def run(self, workload: Workload) -> bool:
        """Take a turn, and set `deadline`. Returns whether it changed anything that the scheduler can notice."""

    def is_on(self, workload: Workload) -> bool:
        """A controller that is off gets no turns."""
        return True

    def next_wake(self, workload: Workload, changes: int, after: int) -> int:
        """The first turn after this time that could do something."""
        if not self.is_on(workload):
            return NEVER
        if changes == self.changes_seen:
            after = max(after, self.deadline - 1)
        return next_multiple(self.interval, after)

    def busy_until(self, workload: Workload, last_activity: int) -> int:
        """A run without `until` goes on at least to this time, because the controller may still cause a decision."""
        return last_activity


class QuotaCheck(Controller):
    """Quota preemption: it preempts pods of each queue that is still above its maximum when its deadline has come."""

    rank = Rank.QUOTA_CHECK
    interval = SECOND

    def is_on(self, workload: Workload) -> bool:
        return workload.scheduler.quota_preemption and not workload.scheduler.rules.quota_check_in_cycle

    def run(self, workload: Workload) -> bool:
        from yksched.scheduler.preemption.quota import check_quotas  # Few runs need it, so the others do not load it.

        scheduler = workload.scheduler
        check_quotas(scheduler, scheduler.root)
        self.deadline = min(deadlines(scheduler), default=NEVER)
        return bool(scheduler.decisions)

    def busy_until(self, workload: Workload, last_activity: int) -> int:
        pending = deadlines(workload.scheduler)
        if not pending:
            return last_activity
        # A deadline that has passed can stay for ever, if the check never reaches its queue.
        to_come = [deadline for deadline in pending if deadline > last_activity]
        return max(to_come, default=last_activity) + SECOND


class Cleanup(Controller):
    """The removal of dynamic and draining queues that are empty."""

    rank = Rank.CLEANUP
    interval = 10 * SECOND

    def is_on(self, workload: Workload) -> bool:
        return workload.scheduler.may_remove_queues

    def run(self, workload: Workload) -> bool:
        return remove_unused_queues(workload.scheduler.root)


# WAS engine.scaling
# The controllers of a cluster that has a node pool.
#
# The simulation gives each a turn at every multiple of its `interval`, in milliseconds.
# Its `rank` says where that turn comes among the actions of the same instant.
# `run` takes the turn, and returns whether it decided anything.
# `busy_until` says how long a run without `until` must go on, so that the controller gets the turns that it needs.
# `deadline` is the time from which a controller has work even if nothing changes. For `Scan`, that is to remove a node.


class Marking(Controller):
    """YuniKorn marks the pods for which an autoscaler should add nodes."""

    rank = Rank.MARKING
    interval = SECOND

    def run(self, workload: Workload) -> bool:
        mark_pods(workload.scheduler)
        return bool(workload.scheduler.decisions)

    def busy_until(self, workload: Workload, last_activity: int) -> int:
        return next_multiple(self.interval, last_activity)


class Scan(Controller):
    """The autoscaler adds and removes nodes."""

    rank = Rank.SCAN
    interval = 10 * SECOND

    def run(self, workload: Workload) -> bool:
        scan(workload)
        removal_times = [workload.autoscaler.removal_time(name) for name in workload.autoscaler.empty_since]
        self.deadline = min((time for time in removal_times if time is not None), default=NEVER)
        return bool(workload.scheduler.decisions)

    def busy_until(self, workload: Workload, last_activity: int) -> int:
        if self.deadline != NEVER:
            last_activity = max(last_activity, self.deadline - 1)
        return next_multiple(self.interval, last_activity)
