"""Queues that a placement rule creates for an app, and their removal once they are unused.

admission.py calls `open_leaf` for each app that is placed. A controller calls `remove_unused_queues` every 10 s.
"""

import json
import re

from yksched.config.model import GUARANTEE_TAG
from yksched.config.properties import read_properties
from yksched.resources import Resource, positive
from yksched.scheduler.placement import Submission
from yksched.scheduler.state.priorities import withdraw_child
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler
from yksched.units import INT64_MAX

MAX_QUEUE_DEPTH = 64
RECOVERY = "@recovery@"  # The queue for apps that are forced in although no rule places them.


class ImpossibleQueueError(Exception):
    """An app cannot have its queue. That is a fault of the scenario, and no rejection by YuniKorn."""


def is_recovery_queue(queue: Queue) -> bool:
    return queue.path == f"root.{RECOVERY}"


def open_leaf(scheduler: Scheduler, path: str, app: Submission) -> Queue:
    """The leaf at this path, which is created if it is missing. Upstream: PartitionContext.createQueue.

    The app's tags can overwrite the limits of a dynamic leaf, even of one that exists already.
    """
    queue = scheduler.nearest_queue(path)
    assert queue is not None
    if path.count(".") >= MAX_QUEUE_DEPTH:
        raise ImpossibleQueueError(f"its queue would be deeper than the limit of {MAX_QUEUE_DEPTH} levels")
    missing = path.lower().split(".")[len(queue.lineage) :]
    for depth, name in enumerate(missing, 1):
        queue = _add_dynamic_queue(queue, name, is_leaf=depth == len(missing))
        scheduler.may_remove_queues = True
    if not queue.configured and not is_recovery_queue(queue):
        _apply_tags(queue, app)
        scheduler.searches.forget()
    return queue


def set_resources(queue: Queue, maximum: Resource | None, guarantee: Resource | None) -> None:
    """Set the queue's maximum and guarantee. Upstream: Queue.setResources.

    One that has no amount above 0 counts as not set: Quirk.ZERO_MAXIMUM_LIMITS_NOTHING.
    """
    queue.maximum = _unless_all_zero(maximum)
    queue.guarantee = _unless_all_zero(guarantee)


def remove_unused_queues(queue: Queue) -> bool:
    """Remove the empty dynamic and draining queues below this one, children first. Returns whether any went.

    Upstream: partitionManager.cleanQueues.
    """
    removed = False
    for child in list(queue.children.values()):
        if child.children and remove_unused_queues(child):
            removed = True
        if not (child.apps or child.children) and (child.draining or not child.configured):
            queue.remove_child(child)
            # The child's priority no longer counts for that of its parent.
            withdraw_child(queue, child)
            removed = True
    return removed


def _unless_all_zero(amounts: Resource | None) -> Resource | None:
    if amounts and positive(amounts):
        return amounts
    return None


def _add_dynamic_queue(parent: Queue, name: str, *, is_leaf: bool) -> Queue:
    """A leaf gets its settings from the child template alone: Quirk.DYNAMIC_QUEUES_INHERIT_NO_PROPERTIES."""
    queue = parent.children[name] = Queue(name, parent, is_leaf, configured=False)
    template = parent.template
    if not is_leaf:
        queue.template = template
    elif template:
        set_resources(queue, template.maximum, template.guarantee)
        queue.max_apps = template.max_apps
        if not is_recovery_queue(queue):
            queue.written_properties = template.properties
    queue.properties = read_properties(queue.written_properties, queue.properties, queue.rules, is_leaf=is_leaf)
    queue.refresh()
    return queue


def _apply_tags(leaf: Queue, app: Submission) -> None:
    """The tags that an app has from its namespace overwrite the limits of a dynamic leaf."""
    max_apps = _count_in(app.tag("namespace.resourcemaxapps"))
    maximum = _resource_in(app.tag("namespace.resourcequota"))
    guarantee = _resource_in(app.tag(GUARANTEE_TAG))
    if max_apps:
        leaf.max_apps = max_apps
    if maximum or guarantee:
        set_resources(leaf, maximum, guarantee)
    if max_apps or maximum or guarantee:
        leaf.refresh()
        leaf.sort_afresh()
        leaf.memo.note_new_limits(leaf)


def _count_in(tag: str) -> int:
    """The number that the tag holds. 0 if it holds anything else."""
    if re.fullmatch(r"[0-9]{1,19}", tag):
        return int(tag)
    return 0


def _resource_in(tag: str) -> Resource | None:
    """Read JSON such as {"resources": {"vcore": {"value": 2000}}}. None if the tag holds anything else."""
    if not tag:
        return None
    try:
        amounts = {name: each.get("value", 0) for name, each in json.loads(tag)["resources"].items()}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    if all(type(amount) is int and amount <= INT64_MAX for amount in amounts.values()):
        return _unless_all_zero(amounts)
    return None
