"""The controllers of a cluster that has a node pool.

The simulation gives each a turn at every multiple of its `interval`, in milliseconds.
Its `rank` says where that turn comes among the actions of the same instant.
`run` takes the turn, and returns whether it decided anything.
`busy_until` says how long a run without `until` must go on, so that the controller gets the turns that it needs.
`deadline` is the time from which a controller has work even if nothing changes. For `Scan`, that is to remove a node.
"""

from yksched.cluster.agenda import Rank
from yksched.cluster.autoscaler.scan import scan
from yksched.cluster.workload import Workload
from yksched.engine.clock import next_multiple
from yksched.engine.controllers import Controller
from yksched.scheduler.marking import mark_pods
from yksched.scheduler.state.asks import NEVER
from yksched.units import SECOND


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
