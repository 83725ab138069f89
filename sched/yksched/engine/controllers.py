"""Periodic work. Each controller says when it next has anything to do, so that the clock can jump over the rest."""

from abc import ABC, abstractmethod
from typing import Final

from yksched.cluster.agenda import Rank
from yksched.cluster.workload import Workload
from yksched.scheduler.admission import remove_unused_queues
from yksched.scheduler.marking import mark_pods
from yksched.scheduler.preemption.quota import check_quotas, deadlines
from yksched.scheduler.state.asks import NEVER
from yksched.sharing import Copyable
from yksched.units import SECOND

CYCLE_INTERVAL: Final = 100  # When a cycle places nothing, the next one runs at the next multiple of this.


class Controller(Copyable, ABC):
    """It has a turn at every multiple of its `interval` after 0, which must be whole seconds.

    A turn can do something only if the run has changed since the last turn, or if the `deadline` has come.
    """

    def __init__(self, rank: Rank, interval: int) -> None:
        self.rank = rank
        self.interval = interval
        self.changes_seen = -1  # The run's count of changes at its last turn.
        self.deadline = NEVER

    @abstractmethod
    def run(self, workload: Workload) -> bool:
        """Take a turn, and set `deadline`. Returns whether it changed anything that the scheduler can notice."""

    def is_on(self, workload: Workload) -> bool:
        return True

    def next_wake(self, workload: Workload, changes: int, after: int) -> int:
        """The first turn after this time that could do something."""
        if not self.is_on(workload):
            return NEVER
        return self._next_turn(max(after, self.deadline - 1) if changes == self.changes_seen else after)

    def busy_until(self, workload: Workload, last_activity: int) -> int:
        """A run without `until` goes on at least to this time, because the controller may still cause a decision."""
        return last_activity

    def _next_turn(self, after: int) -> int:
        return (after // self.interval + 1) * self.interval


def controllers_of(workload: Workload) -> list[Controller]:
    """In the order of their ranks."""
    controllers = [_QuotaCheck(Rank.QUOTA_CHECK, SECOND), _Cleanup(Rank.CLEANUP, 10 * SECOND)]
    if workload.autoscaler.pools:
        controllers += [_Marking(Rank.MARKING, SECOND), _Scan(Rank.SCAN, workload.autoscaler.interval)]
    return controllers


class _QuotaCheck(Controller):
    """YuniKorn preempts pods of each queue that is still above its maximum when its deadline has come."""

    def is_on(self, workload: Workload) -> bool:
        return workload.scheduler.quota_preemption and not workload.scheduler.rules.quota_check_in_cycle

    def run(self, workload: Workload) -> bool:
        scheduler = workload.scheduler
        check_quotas(scheduler, scheduler.root)
        self.deadline = min(deadlines(scheduler), default=NEVER)
        return bool(scheduler.decisions)

    def busy_until(self, workload: Workload, last_activity: int) -> int:
        pending = deadlines(workload.scheduler)
        if not pending:
            return last_activity
        # A deadline that has passed can stay for ever, if the check never reaches its queue.
        return max(last_activity, *pending) + SECOND


class _Cleanup(Controller):
    """YuniKorn removes the dynamic and draining queues that are empty."""

    def is_on(self, workload: Workload) -> bool:
        return workload.scheduler.may_remove_queues

    def run(self, workload: Workload) -> bool:
        return remove_unused_queues(workload.scheduler.root)


class _Marking(Controller):
    """YuniKorn marks the pods for which an autoscaler should add nodes."""

    def run(self, workload: Workload) -> bool:
        mark_pods(workload.scheduler)
        return bool(workload.scheduler.decisions)

    def busy_until(self, workload: Workload, last_activity: int) -> int:
        return self._next_turn(last_activity)


class _Scan(Controller):
    """The autoscaler adds and removes nodes."""

    def run(self, workload: Workload) -> bool:
        workload.autoscaler.take_turn(workload)
        self.deadline = workload.autoscaler.deadline
        return bool(workload.scheduler.decisions)

    def busy_until(self, workload: Workload, last_activity: int) -> int:
        return self._next_turn(last_activity if self.deadline == NEVER else max(last_activity, self.deadline - 1))
