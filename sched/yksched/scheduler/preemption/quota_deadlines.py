"""When quota preemption is due. A queue that is above its maximum gets a deadline, and is cut down when that comes.

A deadline is set at a reload, or when a pod arrives that is running already. quota.py does the cutting.
Each flag of `rules` is a quirk that only some releases have.
"""

from yksched.config.properties import quota_delay_key
from yksched.resources import Resource, covers
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler


def update_deadline(queue: Queue, old_maximum: Resource | None, old_delay: int, now: int) -> None:
    """Set, move or clear the deadline at a reload. Upstream: Queue.setPreemptionTime.

    A queue without a deadline gets one if no type of its maximum went up, and either one went down or the delay is new.
    A deadline that is set already moves by as much as the delay has changed, unless it `stays`.
    A type that had no maximum counts as having had 0: Quirk.FIRST_MAXIMUM_IS_NOT_ENFORCED.
    """
    rules, delay = queue.rules, queue.properties.quota_delay
    has_written_delay = delay and quota_delay_key(rules) in queue.written_properties
    if rules.removed_property_sticks and not has_written_delay:
        return
    is_within_maximum = not _is_above_maximum(queue) and not rules.quota_deadline_ignores_usage
    if not delay or queue.maximum is None or is_within_maximum:
        queue.quota_deadline = None
        return

    old, new = old_maximum or {}, queue.maximum
    changes = [new.get(name, 0) - old.get(name, 0) for name in old | new]
    went_up, went_down = max(changes) > 0, min(changes) < 0
    if queue.quota_deadline is None:
        if not went_up and (went_down or not old_delay):
            queue.quota_deadline = now + delay
        return
    stays = went_up and (went_down or rules.raised_quota_ignores_new_delay)
    if not stays:
        queue.quota_deadline += delay - old_delay


def note_running_arrival(scheduler: Scheduler, leaf: Queue) -> None:
    """A pod has arrived running. Each queue on its path that is now above its maximum may get a deadline."""
    if not scheduler.quota_preemption or scheduler.rules.running_pod_sets_no_deadline:
        return
    for queue in leaf.lineage:
        delay = queue.properties.quota_delay
        if queue.configured and delay and queue.quota_deadline is None and _is_above_maximum(queue):
            queue.quota_deadline = scheduler.now + delay


def deadlines(scheduler: Scheduler) -> list[int]:
    """The deadlines of all queues, if quota preemption is on."""
    if not scheduler.quota_preemption:
        return []
    return [queue.quota_deadline for queue in scheduler.root.subtree() if queue.quota_deadline is not None]


def _is_above_maximum(queue: Queue) -> bool:
    return queue.maximum is not None and not covers(queue.maximum, queue.usage)
