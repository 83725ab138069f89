"""The two bounds by which simulation.py ends a run.

`longest_delay` says how long a run without `until`, the scenario's end time, goes on after its last activity.
`decision_limit` stops a run that would never end.
"""

from yksched.scenario.model import Scenario
from yksched.scheduler.passes.reserved import RESERVATION_TIMEOUT
from yksched.scheduler.passes.try_nodes import RESERVE_AFTER
from yksched.scheduler.preemption.attempts import RETRY_AFTER
from yksched.scheduler.state.scheduler import Scheduler

BASE_DECISIONS = 20_000  # Even the smallest scenario may make so many.
DECISIONS_PER_POD = 50


def decision_limit(scenario: Scenario) -> int:
    """The most decisions that a whole run without `until` may make. With `until`, that is the most for one instant."""
    size = scenario.pod_count + sum(app.size for app in scenario.apps) + len(scenario.events)
    return BASE_DECISIONS + DECISIONS_PER_POD * size


def longest_delay(scheduler: Scheduler) -> int:
    """How long it takes until each of the scheduler's delays has run out once for the pods that wait now."""
    longest = 0
    for leaf in scheduler.root.subtree():
        if not leaf.waiting:
            continue
        # A pod must be old enough to reserve a node and to preempt, and then be due for another attempt.
        delay = RESERVE_AFTER + leaf.properties.preemption_delay + RETRY_AFTER
        if leaf.properties.backoff_misses:
            delay += 2 * leaf.properties.backoff_delay
        if scheduler.reservations:
            delay += RESERVATION_TIMEOUT
        longest = max(longest, delay)
    return longest
