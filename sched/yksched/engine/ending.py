"""When a run without `until` is over, and when any run is stopped as endless."""

from yksched.scenario.model import Scenario
from yksched.scheduler.passes.reserved import RESERVATION_TIMEOUT
from yksched.scheduler.passes.try_nodes import RESERVE_AFTER
from yksched.scheduler.preemption.attempts import RETRY_AFTER
from yksched.scheduler.preemption.quota import next_deadline
from yksched.scheduler.state.scheduler import Scheduler
from yksched.units import SECOND

BASE_DECISIONS = 20_000
DECISIONS_PER_POD = 50


def decision_limit(scenario: Scenario) -> int:
    """For a whole run without `until`; for one instant of a run with it."""
    size = scenario.pod_count + sum(app.size for app in scenario.apps) + len(scenario.events)
    return BASE_DECISIONS + DECISIONS_PER_POD * size


def quiet_until(scheduler: Scheduler, last_change: int) -> int:
    """The time by which every wait has run out once, if nothing else happens."""
    deadline = next_deadline(scheduler)
    end = last_change if deadline is None else max(last_change, deadline) + SECOND
    for leaf in scheduler.root.subtree():
        if leaf.waiting:
            properties = leaf.properties
            wait = RESERVE_AFTER + properties.preemption_delay + RETRY_AFTER
            wait += 2 * properties.backoff_delay if properties.backoff_misses else 0
            wait += 2 * RESERVATION_TIMEOUT if scheduler.reservations else 0
            end = max(end, last_change + wait)
    return end
