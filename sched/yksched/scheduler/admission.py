"""Accepting an app into a queue, or rejecting it. Upstream: PartitionContext.AddApplication.

A placement rule may create a dynamic queue for the app, which is removed again once it is unused.
"""

import json
import re
from collections.abc import Iterator
from enum import StrEnum, auto
from typing import Final

from attrs import evolve, frozen

from yksched.config.model import GUARANTEE_TAG, USER_NAME
from yksched.config.properties import read_properties
from yksched.decisions import Decision, Op
from yksched.resources import Resource, least, positive, within
from yksched.scheduler.placement import REJECT_AT_ONCE, Answer, Outcome, Submission, ask_rule
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.queues import RECOVERY, Queue
from yksched.scheduler.state.scheduler import Scheduler
from yksched.units import INT64_MAX

_MAX_QUEUE_DEPTH: Final = 64
FORCE_TAG: Final = "application.create.force"  # If no rule places an app with this tag, it goes to the recovery queue.
_TRUE: Final = ("1", "t", "T", "true", "True", "TRUE")


class ImpossibleQueueError(Exception):
    """An app cannot have its queue. That is a fault of the scenario, and no rejection by YuniKorn."""


class Refusal(StrEnum):
    """Why an app is rejected."""

    INVALID_USER = auto()
    NO_RULES = auto()
    NOT_PLACED = auto()
    GANG_IN_FAIR_QUEUE = auto()
    GANG_ABOVE_MAXIMUM = auto()


@frozen
class Admission:
    """What each placement rule answered for an app, and the verdict. The app is accepted if there is no `refusal`."""

    answers: tuple[Answer, ...] = ()
    queue: str = ""
    refusal: Refusal | None = None
    ceiling: Resource | None = None  # The maximum that a gang is above.


def submit(scheduler: Scheduler, submission: Submission) -> Admission:
    """Find the app a queue, and add it there. Raises ImpossibleQueueError."""
    admission = _keep_in_queue(scheduler, submission) if submission.pinned else _place(scheduler, submission)
    if admission.refusal:
        scheduler.decisions.append(Decision(scheduler.now, Op.REJECT, app=submission.id))
    else:
        _add_app(scheduler, submission, admission.queue)
        scheduler.decisions.append(Decision(scheduler.now, Op.ACCEPT, app=submission.id, queue=admission.queue))
    return admission


def _add_app(scheduler: Scheduler, submission: Submission, path: str) -> None:
    leaf = scheduler.queue(path)
    assert leaf is not None
    age_stamp = scheduler.now - submission.age
    app = App(submission.id, leaf, submission.user, submission.groups, age_stamp, submission.gang)
    scheduler.apps[app.id] = leaf.apps[app.id] = app
    scheduler.caches.app_added(app)


def _keep_in_queue(scheduler: Scheduler, app: Submission) -> Admission:
    """A pinned app was placed before the run began, so no rule is asked."""
    nearest = scheduler.nearest_queue(app.queue)
    exists = scheduler.queue(app.queue) is not None
    if nearest is None or nearest.is_leaf != exists:  # It must be a leaf, or be missing below a parent.
        raise ImpossibleQueueError(f"it is pinned to {app.queue}, which the config does not allow as a leaf")
    return Admission(queue=_open_leaf(scheduler, app.queue, app).path)


def _place(scheduler: Scheduler, app: Submission) -> Admission:
    """Ask the rules in order. Upstream: AppPlacementManager.PlaceApplication."""
    # Upstream checks the user's name only if the app comes with groups.
    if app.given_groups and not USER_NAME.fullmatch(app.user):
        return Admission(refusal=Refusal.INVALID_USER)
    if not scheduler.placement_rules:
        return Admission(refusal=Refusal.NO_RULES)
    answers = []
    for answer in _answers(scheduler, app):
        answers.append(answer)
        if answer.outcome is Outcome.TAKEN:
            leaf = _open_leaf(scheduler, answer.path, app)
            return _check_gang(Admission(tuple(answers), leaf.path), leaf, app)
        if answer.outcome in REJECT_AT_ONCE:
            break
    return Admission(tuple(answers), refusal=Refusal.NOT_PLACED)


def _answers(scheduler: Scheduler, app: Submission) -> Iterator[Answer]:
    """The answer of each rule, and then that of the fallback: the recovery queue, or root.default if it exists."""
    for rule in scheduler.placement_rules:
        answer = ask_rule(scheduler, rule, app)
        if answer.outcome is Outcome.TAKEN:
            answer = Answer(answer.rule, _check_queue(scheduler, answer.path, app), answer.path)
        yield answer
    if app.tag(FORCE_TAG) in _TRUE:
        yield Answer(None, Outcome.TAKEN, f"root.{RECOVERY}")
    elif scheduler.queue("root.default"):
        yield Answer(None, _check_queue(scheduler, "root.default", app), "root.default")


def _check_queue(scheduler: Scheduler, path: str, app: Submission) -> Outcome:
    """TAKEN if the app may go to the queue that a rule has named. Otherwise the reason why it may not."""
    nearest = scheduler.nearest_queue(path)
    if nearest is None:
        return Outcome.OUTSIDE_ROOT  # Upstream crashes.
    exists = nearest.path == path.lower()
    if exists and not nearest.is_leaf:
        return Outcome.NOT_A_LEAF
    if not _may_submit(nearest, app):
        return Outcome.NO_ACCESS
    if exists and nearest.draining and not scheduler.rules.draining_leaf_takes_apps:
        return Outcome.DRAINING
    if not exists and (nearest.is_leaf or nearest.draining):
        return Outcome.CANNOT_CREATE
    return Outcome.TAKEN


def _may_submit(queue: Queue, app: Submission) -> bool:
    """Any submit or admin ACL on the path will do. Upstream: Queue.CheckSubmitAccess."""
    if queue.is_recovery:
        return False
    return any(acl.admits(app.user, app.groups) for each in queue.lineage for acl in each.acls)


def _check_gang(admission: Admission, leaf: Queue, app: Submission) -> Admission:
    """A gang needs a FIFO leaf whose maximum can hold all of it. The size of the cluster does not count."""
    if app.gang is None:
        return admission
    if not leaf.app_policy.takes_gangs:
        return evolve(admission, refusal=Refusal.GANG_IN_FAIR_QUEUE)
    ceiling = least(queue.maximum for queue in leaf.lineage if queue.parent)
    if not within(app.gang.total, ceiling):
        return evolve(admission, refusal=Refusal.GANG_ABOVE_MAXIMUM, ceiling=ceiling)
    return admission


def _open_leaf(scheduler: Scheduler, path: str, app: Submission) -> Queue:
    """The leaf at this path, which is created if it is missing. Upstream: PartitionContext.createQueue.

    The app's tags can overwrite the limits of a dynamic leaf, even of one that exists already.
    """
    queue = scheduler.nearest_queue(path)
    assert queue is not None
    if path.count(".") >= _MAX_QUEUE_DEPTH:
        raise ImpossibleQueueError(f"its queue would be deeper than the limit of {_MAX_QUEUE_DEPTH} levels")
    missing = path.lower().split(".")[len(queue.lineage) :]
    for depth, name in enumerate(missing, 1):
        queue = _add_dynamic_queue(queue, name, is_leaf=depth == len(missing))
        scheduler.may_remove_queues = True
        scheduler.caches.queue_added(queue)
    if not queue.configured and not queue.is_recovery:
        _apply_tags(scheduler, queue, app)
    return queue


def _add_dynamic_queue(parent: Queue, name: str, *, is_leaf: bool) -> Queue:
    """A leaf gets its settings from the child template alone: Quirk.DYNAMIC_QUEUES_INHERIT_NO_PROPERTIES."""
    queue = parent.add_child(name, is_leaf=is_leaf, configured=False)
    template = parent.template
    if not is_leaf:
        queue.template = template
    elif template:
        queue.set_resources(template.maximum, template.guarantee)
        queue.max_apps = template.max_apps
        if not queue.is_recovery:
            queue.written_properties = template.properties
    queue.set_properties(read_properties(queue.written_properties, queue.properties, queue.rules, is_leaf=is_leaf))
    queue.refresh()
    return queue


def _apply_tags(scheduler: Scheduler, leaf: Queue, app: Submission) -> None:
    """The tags that an app has from its namespace overwrite the limits of a dynamic leaf."""
    max_apps = _count_in(app.tag("namespace.resourcemaxapps"))
    maximum = resource_in(app.tag("namespace.resourcequota"))
    guarantee = resource_in(app.tag(GUARANTEE_TAG))
    if max_apps:
        leaf.max_apps = max_apps
    if maximum or guarantee:
        leaf.set_resources(maximum, guarantee)
    if max_apps or maximum or guarantee:
        leaf.refresh()
        leaf.sort_afresh()
        scheduler.caches.leaf_limits_changed(leaf)


def _count_in(tag: str) -> int:
    """The number that the tag holds. 0 if it holds anything else."""
    return int(tag) if re.fullmatch(r"[0-9]{1,19}", tag) else 0


def resource_in(tag: str) -> Resource | None:
    """Read JSON such as {"resources": {"vcore": {"value": 2000}}}. None if the tag holds anything else."""
    if not tag:
        return None
    try:
        amounts = {name: each.get("value", 0) for name, each in json.loads(tag)["resources"].items()}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    is_valid = all(type(amount) is int and amount <= INT64_MAX for amount in amounts.values())
    return amounts if is_valid and positive(amounts) else None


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
            removed = True
    return removed
